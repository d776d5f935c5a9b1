"""The map from specialties to the signs that they look at."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, ConfigDict

from rarediag.errors import UserError
from rarediag.files.yaml_file import Document, Form, Name
from rarediag.model.phenotypes.terms import Terms
from rarediag.model.sets import MAX_SPECIALISTS

SHIPPED_MAP = Path(str(files("rarediag.conf"))) / "specialties.yaml"


class _Subtree(Form):
    model_config = ConfigDict(title="an entry")

    under: Name
    unless: Name | None = None


def _as_branch(typed: Any) -> Any:
    return {"under": typed} if isinstance(typed, str) else typed


def read_specialties(path: Path, terms: Terms) -> dict[str, np.ndarray]:
    """Each specialty, with flags for the terms that it can find."""
    try:
        return _specialties(Document(path.read_bytes()), terms)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def _specialties(document: Document, terms: Terms) -> dict[str, np.ndarray]:
    listed = document.read_as(dict[Name, list[Annotated[_Subtree, BeforeValidator(_as_branch)]]])
    if not 1 <= len(listed) <= MAX_SPECIALISTS:
        document.refuse([], f"the map must list 1 to {MAX_SPECIALISTS} specialties")
    specialties = {name: np.zeros(len(terms), dtype=bool) for name in listed}
    for name, branches in listed.items():
        for place, branch in enumerate(branches):
            with document.blaming(name, place):
                excepted = [terms.find(branch.unless)] if branch.unless else []
                specialties[name] |= terms.below([terms.find(branch.under)]) & ~terms.below(excepted)
    return specialties
