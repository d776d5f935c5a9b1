"""A scenario as a Bayesian network in the BIF format, which pgmpy, pyAgrum and bnlearn read.

DoctorK is the set of the first K specialists together with the last of them. DiagnosedK says whether there is a
diagnosis by then. Every patient's referrals go on to the end, and those after the diagnosis change nothing.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from rarediag.model import Policy, Scenario
from rarediag.model.sets import members

MAX_SPECIALISTS, MAX_DISEASES = 7, 50


def fits_bif(scenario: Scenario) -> bool:
    """The network has no node for a sign or a cost."""
    has_more = scenario.has_signs or scenario.visit_costs.vary
    return not has_more and scenario.n <= MAX_SPECIALISTS and len(scenario.diseases) <= MAX_DISEASES


def bif_text(scenario: Scenario, policy: Policy) -> str:
    history = scenario.blank(scenario.everyone)
    history.seen[:] = range(scenario.everyone)
    destinations = scenario.destinations(policy.referrals(history), history.seen)
    specialists, diseases = np.array(_words(scenario.specialists, "s")), _words(scenario.diseases, "d")
    seen, last = np.nonzero(~members(np.arange(scenario.everyone), scenario.n))
    variables = [_variable("Disease", diseases)]
    tables = [_table("Disease", [], [([], scenario.prevalence)])]
    sources: list[tuple[list[str], int]] = [([], 0)]  # the parent's states, with the set that each stands for
    for k in range(1, scenario.n + 1):
        is_kth = np.bitwise_count(seen) == k - 1
        before, added = seen[is_kth], last[is_kth]
        states = [
            "__".join([*specialists[row], specialists[i]])
            for row, i in zip(members(before, scenario.n), added, strict=True)
        ]
        variables += [_variable(f"Doctor{k}", states), _variable(f"Diagnosed{k}", ["no", "yes"])]
        moves = ((state, np.where(before == source, destinations[source, added], 0.0)) for state, source in sources)
        tables.append(_table(f"Doctor{k}", [f"Doctor{k - 1}"] if k > 1 else [], moves))
        tables.append(_diagnosis_table(k, states, diseases, scenario.hazards(before, added, scenario.last_rule)))
        sources = [([state], after) for state, after in zip(states, (before | 1 << added).tolist(), strict=True)]
    return "".join(["network pathway {\n}\n", *variables, *tables])


def _diagnosis_table(k: int, states: Sequence[str], diseases: Sequence[str], hazards: np.ndarray) -> str:
    """`hazards` is (states, diseases). A patient who had a diagnosis before visit k keeps it."""
    rows = []
    for state, by_disease in zip(states, hazards, strict=True):
        for disease, hazard in zip(diseases, by_disease, strict=True):
            if k == 1:
                rows.append(([disease, state], (1 - hazard, hazard)))
            else:
                rows.append(([disease, state, "no"], (1 - hazard, hazard)))
                rows.append(([disease, state, "yes"], (0.0, 1.0)))
    earlier = [f"Diagnosed{k - 1}"] if k > 1 else []
    return _table(f"Diagnosed{k}", ["Disease", f"Doctor{k}", *earlier], rows)


def _words(names: Sequence[str], prefix: str) -> list[str]:
    """BIF takes plain identifiers. A number keeps them distinct, and none of them a keyword."""
    plain = (unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode() for name in names)
    return ["_".join([f"{prefix}{i}", *re.findall(r"[A-Za-z0-9]+", name)]) for i, name in enumerate(plain, start=1)]


def _variable(name: str, states: Sequence[str]) -> str:
    return f"variable {name} {{\n  type discrete [ {len(states)} ] {{ {', '.join(states)} }};\n}}\n"


def _table(name: str, parents: list[str], rows: Iterable[tuple[list[str], Iterable[float]]]) -> str:
    def line(given: list[str], row: Iterable[float]) -> str:
        numbers = ", ".join(np.format_float_positional(p, precision=12, trim="0") for p in row)
        return f"  ({', '.join(given)}) {numbers};\n" if given else f"  table {numbers};\n"

    head = f"{name} | {', '.join(parents)}" if parents else name
    body = "".join(line(given, row) for given, row in rows)
    return f"probability ( {head} ) {{\n{body}}}\n"
