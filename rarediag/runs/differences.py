"""Where merged runs differ in more than the scenario, the algorithm, its objective and the seed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from rarediag.nested import typed
from rarediag.runs.finished import Run
from rarediag.runs.grouping import AIM_KEYS, default_of, makeup_of


class Difference(NamedTuple):
    key: str
    origins: dict[str, list[str]]  # for each value, the sweeps and single runs that have it


class _Use(NamedTuple):
    origin: str
    algo: str
    value: str


def differences(runs: Mapping[Run, str], scenarios: Mapping[str, Sequence[Run]]) -> list[Difference]:
    """`runs` gives each one's origin. A key that one sweep varied on purpose is compared, and is no difference."""
    keys, facts, chosen = defaultdict(list), defaultdict(list), set()
    for run, origin in runs.items():
        algo = run.settings.algo.name
        for key, value in makeup_of(run.settings).items():
            if key != "algo" and key not in AIM_KEYS:
                keys[key].append(_Use(origin, algo, value))
                if key not in chosen and value != typed(default_of(key, run.settings)):
                    chosen.add(key)
        for package, version in run.versions.items():
            facts[f"version of {package}"].append(_Use(origin, algo, str(version)))
    for scenario, alike in scenarios.items():
        for run in alike:
            if run.summary.assessment and not run.is_proven:  # another release's planner may have found a better one
                key = f"best {run.assessment.objective.name} found on {scenario}"
                facts[key].append(_Use(runs[run], "", f"{run.assessment.optimum.score:.9g}"))

    unplanned = {key: uses for key, uses in keys.items() if key in chosen and not _is_planned(uses)}
    found = (Difference(key, _origins(uses)) for key, uses in (unplanned | facts).items())
    return [difference for difference in found if len(difference.origins) > 1]


def _is_planned(uses: Sequence[_Use]) -> bool:
    """Whether merging adds nothing: all origins have the same values, or one has each algorithm's every value."""
    values, pairs = defaultdict(set), defaultdict(set)
    for origin, algo, value in uses:
        values[origin].add(value)
        pairs[origin].add((algo, value))
    all_agree = len({frozenset(own) for own in values.values()}) == 1
    every_pair = set().union(*pairs.values())
    return all_agree or every_pair in pairs.values()


def _origins(uses: Iterable[_Use]) -> dict[str, list[str]]:
    origins = defaultdict(list)
    for value, origin in dict.fromkeys((use.value, use.origin) for use in uses):
        origins[value].append(origin)
    return dict(origins)
