"""From a log's rows to each patient's pathway: the distinct specialists seen, up to the diagnosis or the last visit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rarediag.cohort.log import Diagnoses, Labels, Log
from rarediag.errors import UserError, unknown
from rarediag.model.sets import MAX_SPECIALISTS, scramble
from rarediag.names import name_key


@dataclass(frozen=True)
class Cohort:
    """Pathways end to end in `specialist`. A patient who is not diagnosed at their last visit is censored."""

    specialists: Sequence[str]
    diseases: Sequence[str]
    specialist: np.ndarray  # (visits,)
    length: np.ndarray  # (patients,), at least 1
    diagnosed: np.ndarray
    disease: np.ndarray  # −1 where it is not named

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.length) - self.length

    @cached_property
    def patient(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.length)), self.length)

    @property
    def depth(self) -> np.ndarray:
        """The visits before each one."""
        return np.arange(len(self.specialist)) - self.starts[self.patient]

    @property
    def seen(self) -> np.ndarray:
        """The set before each visit. The running sum may wrap around, and its differences are still right."""
        bits = np.int64(1) << self.specialist
        running = np.cumsum(bits) - bits
        return running - running[self.starts][self.patient]

    @property
    def diagnosing(self) -> np.ndarray:
        """Whether each visit gave the diagnosis."""
        flags = np.zeros(len(self.specialist), dtype=bool)
        flags[self.starts + self.length - 1] = self.diagnosed
        return flags

    def take(self, patients: np.ndarray) -> "Cohort":
        length = self.length[patients]
        visits = np.repeat(self.starts[patients] - (np.cumsum(length) - length), length) + np.arange(length.sum())
        outcomes = self.diagnosed[patients], self.disease[patients]
        return Cohort(self.specialists, self.diseases, self.specialist[visits], length, *outcomes)

    def shuffled(self, rng: np.random.Generator) -> "Cohort":
        """In a random order that depends on the pathways alone: not on ids, nor on the order of the file's rows."""
        content = np.add.reduceat(scramble(self.depth * 64 + self.specialist), self.starts)
        return self.take(np.lexsort((self.diagnosed, self.disease, content))[rng.permutation(len(self.length))])


class Selection(NamedTuple):
    """Which specialists count, applied in this order."""

    groups: Mapping[str, Sequence[str]]
    exclude: Sequence[str]
    top: int | None


def pathways(log: Log, selection: Selection) -> tuple[Cohort, dict[str, int]]:
    """The cohort, and the flow: how many rows and patients went where."""
    flow = {"rows": len(log.patient)}
    kept = np.ones(len(log.patient), dtype=bool)

    def drop(reason: str, rows: np.ndarray) -> None:
        flow[reason] = int((kept & rows).sum())
        kept[rows] = False

    count = int(log.patient.max(initial=0)) + 1
    diagnosed_at, disease = _outcomes(log.diagnoses, count)
    specialist = _grouped(log.specialist, selection.groups)
    excluded = _positions(selection.exclude, specialist.names, "exclude")
    drop("blank", (log.patient < 0) & np.isnan(log.time) & (specialist.codes < 0))
    flow["rows"] -= flow.pop("blank")
    drop("no_patient", log.patient < 0)
    found = np.bincount(log.patient[kept], minlength=count) > 0
    drop("no_date", np.isnan(log.time))
    drop("no_specialist", specialist.codes < 0)
    drop("after_diagnosis", log.time > diagnosed_at[log.patient])
    drop("excluded", np.isin(specialist.codes, excluded))

    rows = _in_order(log, specialist, np.flatnonzero(kept))
    firsts = np.sort(np.unique(log.patient[rows].astype(np.int64) << 32 | specialist.codes[rows], return_index=True)[1])
    flow["repeats"], rows = len(rows) - len(firsts), rows[firsts]
    roster = _commonest(np.bincount(specialist.codes[rows], minlength=1), selection.top)
    common = np.isin(specialist.codes[rows], roster)
    flow["uncommon"], rows = int((~common).sum()), rows[common]

    patient, time = log.patient[rows], log.time[rows]
    used, length = np.unique(patient, return_counts=True)
    diagnosed = np.isfinite(diagnosed_at)
    flow |= {
        "visits": len(rows),
        "ties": int(((patient[1:] == patient[:-1]) & (time[1:] == time[:-1])).sum()),
        "unmatched_diagnoses": log.unmatched,
        "patients": int(found.sum()),
        "diagnosed": int((found & diagnosed).sum()),
        "censored": int((found & ~diagnosed).sum()),
        "without_visits": int(found.sum()) - len(used),
    }
    if not diagnosed[used].any():
        raise UserError("no patient has both a visit and a diagnosis, so there is nothing to learn from")
    names = [specialist.names[i] for i in roster]
    visits = roster.searchsorted(specialist.codes[rows]).astype(np.int8)
    return Cohort(names, log.diagnoses.disease.names, visits, length, diagnosed[used], disease[used]), flow


def _outcomes(diagnoses: Diagnoses, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each patient's first diagnosis (infinite if none), and the disease named there, or else on any other row."""
    patient, codes = diagnoses.patient, diagnoses.disease.codes
    first, dated = np.full(count, np.inf), (patient >= 0) & ~np.isnan(diagnoses.time)
    np.minimum.at(first, patient[dated], diagnoses.time[dated])
    disease, named = np.full(count, -1), (patient >= 0) & (codes >= 0)
    for rows in named, named & (diagnoses.time == first[patient]):
        disease[patient[rows]] = -1
        np.maximum.at(disease, patient[rows], codes[rows].astype(np.int64))
    return first, disease


def _positions(names: Sequence[str], known: Sequence[str], key: str) -> list[int]:
    position = {name_key(name): i for i, name in enumerate(known)}
    for name in names:
        if name_key(name) not in position:
            raise UserError(f"{key}: {unknown('specialist', name, known)}")
    return [position[name_key(name)] for name in names]


def _grouped(specialist: Labels, groups: Mapping[str, Sequence[str]]) -> Labels:
    renamed: dict[int, str] = {}
    for group, names in groups.items():
        for i in _positions(names, specialist.names, "groups"):
            if renamed.setdefault(i, group) != group:
                raise UserError(f"groups: {specialist.names[i]!r} is in two groups")
    names = [renamed.get(i, name) for i, name in enumerate(specialist.names)]
    shown = list(dict(sorted((name_key(name), name) for name in names)).values())
    return Labels(np.array([*_positions(names, shown, "groups"), -1], dtype=np.int32)[specialist.codes], shown)


def _in_order(log: Log, specialist: Labels, rows: np.ndarray) -> np.ndarray:
    """By patient and time. Among ties the diagnosing visit comes last, and a hash orders the rest.

    The file's own order would make results depend on how it was sorted, and the alphabet would favour some names.
    """
    moment = np.unique(log.time[rows], return_inverse=True)[1]
    lot = scramble(moment << 32 | specialist.codes[rows]) >> np.uint64(1)
    lot |= log.flagged[rows].astype(np.uint64) << np.uint64(63)
    return rows[np.lexsort((lot, log.patient[rows].astype(np.int64) << 32 | moment))]


def _commonest(patients: np.ndarray, top: int | None) -> np.ndarray:
    roster = np.sort(np.argsort(-patients, kind="stable")[: min(top or len(patients), np.count_nonzero(patients))])
    if len(roster) > MAX_SPECIALISTS:
        raise UserError(
            f"the log has {len(roster):,} specialists, over the limit of {MAX_SPECIALISTS}; use top= or groups="
        )
    return roster
