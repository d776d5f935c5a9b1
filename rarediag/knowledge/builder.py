"""The rule that turns a disease's signs into the specialties that it needs, and the scenario that follows."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from rarediag.errors import UserError, unknown
from rarediag.files.text import text_lines
from rarediag.knowledge.annotations import Annotated
from rarediag.knowledge.prevalence import Prevalence, orpha_code
from rarediag.model import Disease, Rule
from rarediag.model.sets import set_of
from rarediag.names import name_key

NEEDED_FREQUENCY = 0.8
MOST_NEEDED = 3


class Need(NamedTuple):
    specialty: int
    signs: dict[str, float]  # the disease's signs there

    @property
    def frequency(self) -> float:
        return max(self.signs.values())


class Filters(NamedTuple):
    include: set[int]  # empty for all
    exclude: set[int]
    signs: Mapping[str, set[str]]  # each presenting sign's name, and the terms that count as it


@dataclass
class Built:
    diseases: list[Disease] = field(default_factory=list)
    needs: list[list[Need]] = field(default_factory=list)
    dropped: list[tuple[str, str]] = field(default_factory=list)  # each with the reason


def needs_of(signs: Mapping[str, float], specialties: Iterable[set[str]]) -> list[Need]:
    """The specialties with a sign in most patients, at most three by summed frequency; with none, the best one."""
    found = [
        Need(i, {sign: signs[sign] for sign in sorted(signs.keys() & terms)}) for i, terms in enumerate(specialties)
    ]
    ranked = sorted((need for need in found if need.signs), key=lambda need: -round(sum(need.signs.values()), 9))
    needed = [need for need in ranked if need.frequency >= NEEDED_FREQUENCY]
    return needed[:MOST_NEEDED] or sorted(ranked, key=lambda need: -need.frequency)[:1]


def build(
    annotated: Mapping[int, Annotated],
    specialties: Mapping[str, set[str]],
    prevalence: Prevalence | None,
    filters: Filters,
) -> Built:
    built = Built()
    for code, (title, signs) in annotated.items():
        name, needs = f"{' '.join(title.split())} (ORPHA:{code})", needs_of(signs, specialties.values())
        shown = {
            sign: max((signs[term] for term in signs.keys() & terms), default=0)
            for sign, terms in filters.signs.items()
        }
        if filters.include and code not in filters.include:
            built.dropped.append((name, "not in include="))
        elif code in filters.exclude:
            built.dropped.append((name, "in exclude="))
        elif not needs:
            built.dropped.append((name, "no sign that the map gives to a specialty"))
        elif prevalence and code not in prevalence.weights:
            built.dropped.append((name, prevalence.unusable.get(code, "no usable prevalence")))
        elif absent := [sign for sign, frequency in shown.items() if not frequency]:
            built.dropped.append((name, f"not known to show {absent[0]}"))
        else:
            weight = (prevalence.weights[code] if prevalence else 1.0) * math.prod(shown.values())
            rule = Rule(set_of(need.specialty for need in needs), _rounded(math.prod(need.frequency for need in needs)))
            built.diseases.append(Disease(name, _rounded(weight), (rule,)))
            built.needs.append(needs)
    return built


def _rounded(value: float) -> float:
    return float(f"{value:.9g}")


def disease_codes(entries: Sequence[str], annotated: Mapping[int, Annotated], key: str) -> set[int]:
    """The diseases of include= or exclude=: codes and names, or one file that lists them."""
    by_name = {name_key(disease.name): code for code, disease in annotated.items()}

    def code_of(entry: str) -> int | None:
        first_field = entry.replace(";", ",").replace("\t", ",").partition(",")[0].strip('"')
        return by_name.get(name_key(entry.strip('",;\t'))) or orpha_code(first_field)

    if (
        len(entries) == 1
        and code_of(entries[0]) is None
        and (path := Path(entries[0]).expanduser()).suffix[1:].isalpha()
    ):
        entries = [line for line in text_lines(path) if line.strip('",;\t ') and not line.startswith("#")]
        while len(entries) > 1 and code_of(entries[0]) is None and _is_heading(entries[0], by_name):
            entries = entries[1:]
        if not entries:
            raise UserError(f"{key}: {path} lists no disease")
    codes = set()
    for entry in entries:
        if (code := code_of(entry)) is None:
            raise UserError(
                f"{key}: {unknown('disease', entry, (each.name for each in annotated.values()), listing=False)}"
            )
        if code not in annotated:
            raise UserError(f"{key}: the annotations have no ORPHA:{code}")
        codes.add(code)
    return codes


def _is_heading(line: str, names: Iterable[str]) -> bool:
    """A title or a column's name, and not a disease's name misspelt."""
    return not get_close_matches(name_key(line), names, n=1, cutoff=0.8)
