"""GA4GH phenopackets in JSON: one file, or a folder or zip of them."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from importlib.resources.abc import Traversable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from rarediag.errors import UserError
from rarediag.knowledge.catalogues import CATALOGUES
from rarediag.model.phenotypes.terms import Terms

MAX_BYTES = 2**24  # of one phenopacket
MAX_SIGNS = 500


class _Message(BaseModel):
    """Protobuf's JSON may name a field in either style."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, defer_build=True)


class _Named(_Message):
    id: str


class _Feature(_Message):
    type: _Named
    excluded: bool | None = Field(None, validation_alias=AliasChoices("excluded", "negated"))  # version 1's name


class _Disease(_Message):
    term: _Named
    excluded: bool | None = None


class _Diagnosis(_Message):
    disease: _Named | None = None


class _Interpretation(_Message):
    diagnosis: _Diagnosis | None = None


class _Reference(_Message):
    id: str = ""


class _MetaData(_Message):
    external_references: list[_Reference] | None = None


class Findings(NamedTuple):
    present: list[int]
    absent: list[int]
    unknown: list[str]  # for each term that could not be used, why

    @property
    def lack(self) -> str:
        """What to say of a patient with none present."""
        return f"no usable sign: {self.unknown[0]}" if self.unknown else "no sign that is present"


class Phenopacket(_Message):
    id: str = ""
    phenotypic_features: list[_Feature] | None = None
    diseases: list[_Disease] | None = None
    interpretations: list[_Interpretation] | None = None
    meta_data: _MetaData | None = None

    @property
    def diagnoses(self) -> list[str]:
        """The ids of its diseases, spelt as in the annotations."""
        ids = [disease.term.id for disease in self.diseases or [] if not disease.excluded]
        solved = (each.diagnosis.disease for each in self.interpretations or [] if each.diagnosis)
        return [_respelt(text) for text in ids or [disease.id for disease in solved if disease]]

    @property
    def papers(self) -> set[str]:
        references = self.meta_data and self.meta_data.external_references
        return {"".join(reference.id.upper().split()) for reference in references or []}

    def findings(self, terms: Terms) -> Findings:
        """An obsolete term gives way to its replacement. A sign that was ever present is not absent."""
        present, absent, unknown = [], [], []
        for feature in self.phenotypic_features or []:
            if (term := terms.current(feature.type.id)) is None:
                unknown.append(terms.why_not(feature.type.id))
            elif feature.excluded:
                absent.append(term)
            else:
                present.append(term)
        absent = terms.not_implied(dict.fromkeys(absent), present)
        return Findings(list(dict.fromkeys(present)), absent, unknown)


def read_phenopacket(path: Traversable) -> Phenopacket:
    """The error says what is wrong with the file, and leaves it to the caller to name it."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, EOFError, zipfile.BadZipFile, RuntimeError, zlib.error) as error:
        raise UserError(f"cannot be read: {getattr(error, 'strerror', None) or 'it is damaged or locked'}") from None
    if len(content) > MAX_BYTES:
        raise UserError(f"is over {MAX_BYTES >> 20} MB, which no phenopacket is")
    try:
        document = json.loads(content)
    except json.JSONDecodeError as error:
        raise UserError(f"is not valid JSON (line {error.lineno})") from None
    except (ValueError, RecursionError):
        raise UserError("is not JSON in UTF-8") from None
    if isinstance(document, dict) and document.keys() & {"members", "proband"}:
        raise UserError("holds a cohort or a family; give each phenopacket a file of its own")
    try:
        packet = Phenopacket.model_validate(document)
    except ValidationError as errors:
        place = ".".join(map(str, errors.errors()[0]["loc"])) or "its top level"
        raise UserError(f"is no phenopacket: {place} is missing or malformed") from None
    if not packet.model_fields_set - {"id"}:
        raise UserError("is no phenopacket: it has no phenotypicFeatures")
    if len(packet.phenotypic_features or []) > MAX_SIGNS:
        raise UserError(f"lists more than {MAX_SIGNS} signs")
    return packet


def phenopacket_files(path: Path) -> Iterator[tuple[str, Traversable]]:
    """Each JSON file at `path`, with its name there. Hidden files and folders are passed over."""
    if not path.exists():
        raise UserError(f"no file or folder at {path}")
    if path.is_dir():
        for file in sorted(path.rglob("*")):
            if _is_json(name := file.relative_to(path).as_posix()) and file.is_file():
                yield name, file
    elif path.suffix.lower() == ".zip":
        try:
            archive = zipfile.ZipFile(path)
        except zipfile.BadZipFile:
            raise UserError(f"{path} is cut short, or is no zip") from None
        with archive:
            for name in sorted(filter(_is_json, archive.namelist())):
                yield name, zipfile.Path(archive, name)
    else:
        yield path.name, path


def _is_json(name: str) -> bool:
    return name.lower().endswith(".json") and not any(part.startswith(".") for part in PurePosixPath(name).parts)


def _respelt(text: str) -> str:
    if text.strip().isdigit():  # of either catalogue
        return text
    return next(filter(None, (catalogue.id_of(text) for catalogue in CATALOGUES.values())), text)
