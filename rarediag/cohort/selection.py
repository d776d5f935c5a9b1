"""Which of a log's specialists count, and under which names."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from rarediag.cohort.cells import Labels
from rarediag.errors import UserError, unknown
from rarediag.model.sets import MAX_SPECIALISTS
from rarediag.names import name_key


class Selection(NamedTuple):
    """Which specialists count, applied in this order."""

    groups: Mapping[str, Sequence[str]]
    exclude: Sequence[str]
    top: int | None


def positions_of(names: Sequence[str], known: Sequence[str], key: str) -> list[int]:
    position = {name_key(name): i for i, name in enumerate(known)}
    for name in names:
        if name_key(name) not in position:
            raise UserError(f"{key}: {unknown('specialist', name, known)}")
    return [position[name_key(name)] for name in names]


def grouped(specialist: Labels, groups: Mapping[str, Sequence[str]]) -> Labels:
    renamed: dict[int, str] = {}
    for group, names in _present(groups, specialist.names).items():
        for i in positions_of(names, specialist.names, "groups"):
            if renamed.setdefault(i, group) != group:
                raise UserError(f"groups: {specialist.names[i]!r} is in two groups")
    names = [renamed.get(i, name) for i, name in enumerate(specialist.names)]
    by_key = dict(sorted((name_key(name), name) for name in names))
    shown = list(by_key.values())
    new_code = np.array([*positions_of(names, shown, "groups"), -1], dtype=np.int32)  # the last is for the code −1
    return Labels(new_code[specialist.codes], shown)


def _present(groups: Mapping[str, Sequence[str]], known: Sequence[str]) -> dict[str, list[str]]:
    """A code list names more than one log holds. An absent name is a slip only if it resembles one left ungrouped."""
    listed = {name_key(name): name for names in groups.values() for name in names}
    in_log = {name_key(name): name for name in known}
    ungrouped = {key.lstrip("0"): name for key, name in in_log.items() if key not in listed}
    for key, name in listed.items():
        likeness = 1 if any(map(str.isdigit, key)) else 0.88  # codes all resemble each other
        if key not in in_log and (near := get_close_matches(key.lstrip("0"), ungrouped, 1, likeness)):
            raise UserError(f"groups: unknown specialist {name!r}; did you mean {ungrouped[near[0]]!r}?")
    if listed and not listed.keys() & in_log.keys():
        raise UserError(f"groups: {unknown('specialist', next(iter(listed.values())), known)}")
    return {group: [name for name in names if name_key(name) in in_log] for group, names in groups.items()}


def commonest(patients: np.ndarray, top: int | None) -> np.ndarray:
    """The positions of the `top` specialists by their number of `patients`, or of all who have any."""
    count = min(top or len(patients), np.count_nonzero(patients))
    roster = np.sort(np.argsort(-patients, kind="stable")[:count])
    if len(roster) > MAX_SPECIALISTS:
        raise UserError(
            f"the log has {len(roster):,} specialists, over the limit of {MAX_SPECIALISTS}; use top= or groups="
        )
    return roster
