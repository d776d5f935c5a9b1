"""Forward sampling of a log, and its two layouts on disk."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from rarediag.cohort.cells import cell_of, name_in
from rarediag.cohort.pathways import Cohort
from rarediag.errors import UserError
from rarediag.files import store
from rarediag.model import Policy, Scenario
from rarediag.model.patients import simplified, walk
from rarediag.model.policy import Wandering
from rarediag.model.sets import members, scramble
from rarediag.rows import distinct_rows

LOG_FILE = "visits.csv"

_BLOCK = 2**14  # patients at a time, which keeps the arrays in the cache and the memory flat
_FIRST_DAY, _DAYS_APART = np.datetime64("2020-01-01"), 30


def random_referrals(n: int, seed: int) -> Wandering:
    """A transition table with each row drawn uniformly from all distributions, by a hash, so that none is stored."""

    def referrals(seen: np.ndarray) -> np.ndarray:
        bits = scramble(scramble(scramble(seen) + np.uint64(seed))[:, None] + np.arange(n, dtype=np.uint64))
        uniform = ((bits >> np.uint64(12)) + 0.5) / 2.0**52
        weights = -np.log(uniform)  # exponential weights, once they sum to 1, are uniform over distributions
        weights[members(seen, n)] = 0
        return weights / weights.sum(axis=1, keepdims=True)

    return Wandering(referrals)


class Block(NamedTuple):
    cohort: Cohort
    details: dict[str, pa.Array]  # more columns of the log, with an entry for each visit


def simulate(
    scenario: Scenario, policy: Policy, patients: int, seed: int, dropout: float = 0.0, naming: str = "diagnosed"
) -> Iterator[Cohort]:
    return (block.cohort for block in sampled_blocks(scenario, policy, patients, seed, dropout, naming))


def sampled_blocks(
    scenario: Scenario, policy: Policy, patients: int, seed: int, dropout: float, naming: str
) -> Iterator[Block]:
    """Each patient is lost with chance `dropout` after every visit that gives no diagnosis."""
    rng, policy = np.random.default_rng(seed), simplified(scenario, policy)
    if isinstance(policy, Wandering) and 2**scenario.n <= min(patients, 2**16):  # fewer sets than patients
        table = policy.chances(np.arange(scenario.everyone))
        policy = Wandering(lambda seen: table.take(seen, axis=0))
    for start in range(0, patients, _BLOCK):
        drawn = scenario.draw_patients(min(_BLOCK, patients - start), rng)
        shape = scenario.n, len(drawn.disease)
        grid, costs = np.full(shape, -1, dtype=np.int8), np.zeros(shape)
        diagnosed = np.zeros(len(drawn.disease), dtype=bool)
        for depth, (positions, visit) in enumerate(walk(scenario, policy, drawn, rng, dropout)):
            grid[depth, positions], costs[depth, positions] = visit.specialist, visit.cost
            diagnosed[positions] = scenario.diagnoses(visit)
        is_named = diagnosed if naming == "diagnosed" else naming == "all"
        named = np.where(is_named, drawn.disease, -1)
        made = grid.T >= 0
        cohort = Cohort(scenario.specialists, scenario.diseases, grid.T[made], made.sum(axis=1), diagnosed, named)
        details = {"cost": pa.array(costs.T[made])} if scenario.visit_costs.vary else {}
        if scenario.has_signs:
            details["signs"] = _signs_found(scenario, drawn.signs[cohort.patient], cohort.specialist)
        yield Block(cohort, details)


def _signs_found(scenario: Scenario, signs: np.ndarray, specialist: np.ndarray) -> pa.Array:
    """For each visit, the names of the patient's `signs` that its specialist can find."""
    found = scenario.findable(signs, specialist)
    keys = np.packbits(found, axis=1) if found.dtype == bool else found  # fewer columns sort faster
    firsts, codes = distinct_rows(*keys.T)
    names = ["; ".join(row) for row in scenario.sign_names(found[firsts])]
    return _texts(names, np.where(np.array(names, dtype=object)[codes] != "", codes, -1))


def joined(blocks: Iterable[Cohort]) -> Cohort:
    parts = list(blocks)
    return Cohort(
        parts[0].specialists,
        parts[0].diseases,
        specialist=np.concatenate([part.specialist for part in parts]),
        length=np.concatenate([part.length for part in parts]),
        diagnosed=np.concatenate([part.diagnosed for part in parts]),
        disease=np.concatenate([part.disease for part in parts]),
    )


def write_log(path: Path, blocks: Iterable[Block], layout: str, with_diseases: bool) -> dict[str, int]:
    """Write the blocks as they come, and count what they held."""
    counts = {"patients": 0, "diagnosed": 0, "visits": 0}
    with store.replacing(path) as draft, draft.open("wb") as file:
        for block, details in blocks:
            offset = counts["patients"]
            columns = (_long(block, offset) | details) if layout == "long" else _wide(block, offset)
            if not with_diseases:
                del columns["disease"]
            table = pa.table(columns)
            if not counts["patients"]:
                file.write(f"{','.join(table.column_names)}\n".encode())
            names = "".join([*block.specialists, *block.diseases])
            plain = layout == "long" and "signs" not in details and not set('",') & set(names)
            options = pa.csv.WriteOptions(include_header=False, quoting_style="none" if plain else "needed")
            pa.csv.write_csv(table, file, options)
            counts["patients"] += len(block.length)
            counts["diagnosed"] += int(block.diagnosed.sum())
            counts["visits"] += len(block.specialist)
    return counts


def read_log(path: Path) -> pd.DataFrame:
    """What `write_log` wrote. Names stay text, even such as 007 or NA, and lose the marks that `cell_of` gave them."""
    header = pd.read_csv(path, nrows=0).columns
    named = [name for name in header if name in ("specialist", "disease", "signs") or name.startswith("Doctor")]
    dates = [name for name in header if name == "date"]
    log = pd.read_csv(
        path, dtype=dict.fromkeys(named, "category"), keep_default_na=False, na_values=[""], parse_dates=dates
    )
    return log.assign(**{name: log[name].cat.rename_categories(name_in) for name in named})


def _texts(names: Iterable[str], codes: np.ndarray) -> pa.Array:
    return pa.array([cell_of(name) for name in names]).take(pa.array(codes, mask=codes < 0))


def _long(cohort: Cohort, offset: int) -> dict[str, object]:
    depth = cohort.depth
    is_last = depth == cohort.length[cohort.patient] - 1
    return {
        "patient": cohort.patient + offset + 1,
        "date": _FIRST_DAY + (cohort.patient + offset) % 365 + _DAYS_APART * depth,
        "specialist": _texts(cohort.specialists, cohort.specialist),
        "diagnosed": cohort.diagnosing.view(np.int8),
        "disease": _texts(cohort.diseases, np.where(is_last, cohort.disease[cohort.patient], -1)),
    }


def _wide(cohort: Cohort, offset: int) -> dict[str, object]:
    if any("," in name for name in cohort.specialists):
        raise UserError("layout=table joins names with commas, so no specialist's name may hold one")
    after, names = cohort.seen | np.int64(1) << cohort.specialist, np.array(cohort.specialists)
    columns: dict[str, object] = {"patient": np.arange(len(cohort.length)) + offset + 1}
    for k in range(len(names)):
        absent = cohort.length <= k
        sets, codes = np.unique(after[np.where(absent, 0, cohort.starts + k)], return_inverse=True)
        listings = (",".join(names[row]) for row in members(sets, len(names)))
        columns[f"Doctor{k + 1}"] = _texts(listings, np.where(absent, -1, codes))
        diagnosed_here = cohort.diagnosed & (cohort.length == k + 1)
        columns[f"Diagnosed{k + 1}"] = pa.array(diagnosed_here.view(np.int8), mask=absent)
    return columns | {"disease": _texts(cohort.diseases, cohort.disease)}
