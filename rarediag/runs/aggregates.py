"""Settings compared across scenarios by their final regret. Only those with one objective are compared."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from rarediag.evaluation.objective import MEAN, Objective
from rarediag.runs.study import Group, Study
from rarediag.stats import Estimate, improvement, interquartile_mean, profile

MOST_PAIRED = 30  # of more settings, only the first is set against each of the others
MOST_THRESHOLDS = 200  # of a profile
_DECIMALS = 10  # regrets that agree this far are a tie


class Improvement(NamedTuple):
    """The probability that a run of `setting` has a lower regret than one of `over`, on the scenarios of both."""

    setting: str
    over: str
    scenarios: int
    probability: Estimate


@dataclass(frozen=True)
class Comparison:
    objective: Objective
    scenarios: list[str]
    groups: dict[str, dict[str, Group]]  # by label, and then by scenario

    @cached_property
    def means(self) -> dict[str, Estimate]:
        """The interquartile mean, lowest first. A setting that lacks a scenario has none: it would not compare."""
        complete = [label for label, groups in self.groups.items() if len(groups) == len(self.scenarios)]
        means = {label: interquartile_mean(self._strata(label, self.scenarios)) for label in complete}
        return dict(sorted(means.items(), key=lambda item: round(item[1].value, _DECIMALS)))

    @property
    def ranking(self) -> list[str]:
        """The settings by that mean, and then those that have none."""
        return list(dict.fromkeys([*self.means, *self.groups]))

    @cached_property
    def improvements(self) -> list[Improvement]:
        ranking = self.ranking
        first, *others = ranking
        pairs = combinations(ranking, 2) if len(ranking) <= MOST_PAIRED else ((first, other) for other in others)
        return [found for one, other in pairs if (found := self.improvement(one, other))]

    def improvement(self, one: str, other: str) -> Improvement | None:
        shared = [name for name in self.scenarios if name in self.groups[one] and name in self.groups[other]]
        if not shared:
            return None
        return Improvement(one, other, len(shared), improvement(self._strata(one, shared), self._strata(other, shared)))

    @cached_property
    def thresholds(self) -> np.ndarray:
        """The regrets at which some profile rises, and 0; if they are many, evenly chosen ones of them."""
        strata = [stratum for label in self.means for stratum in self._strata(label, self.scenarios)]
        regrets = np.unique(np.concatenate([[0], *strata]))
        places = np.linspace(0, len(regrets) - 1, MOST_THRESHOLDS).round().astype(int)
        return regrets[np.unique(places)]

    @cached_property
    def profiles(self) -> dict[str, np.ndarray]:
        """Of the settings with a mean: the share of runs within each threshold, its low and its high."""
        return {label: profile(self._strata(label, self.scenarios), self.thresholds) for label in self.means}

    def _strata(self, label: str, scenarios: Sequence[str]) -> list[np.ndarray]:
        """Sorted, so that no interval depends on the order in which runs were found."""
        regrets = ([run.summary.regret for run in self.groups[label][name].runs] for name in sorted(scenarios))
        return [np.sort(np.array(each, dtype=float).round(_DECIMALS)) for each in regrets]


def why_incomparable(group: Group) -> str | None:
    """What keeps a setting's regret on one scenario out of the comparisons."""
    if group.runs[0].summary.regret is None:
        return "no optimum is known"
    if group.runs[0].judged_by != group.objective:
        return "the regret is not by the setting's own objective"
    if any(run.excess_variance for run in group.runs):
        return "some seeds miss their bound on the variance"
    return None


def comparisons(studies: Sequence[Study]) -> list[Comparison]:
    """One for each objective that has several settings, or one setting on several scenarios."""
    cells: dict[Objective, list[tuple[str, Group]]] = defaultdict(list)
    for study in studies:
        for group in study.groups:
            if not why_incomparable(group):
                cells[group.objective].append((study.name, group))
    objectives = sorted(cells, key=lambda each: (each != MEAN, each.alpha))
    return [found for objective in objectives if (found := _comparison(objective, cells[objective]))]


def _comparison(objective: Objective, cells: Sequence[tuple[str, Group]]) -> Comparison | None:
    """Of several settings, a scenario that only one ran on compares nothing, and is left out."""
    settings_on = Counter(scenario for scenario, _ in cells)
    is_alone = len({group.label for _, group in cells}) == 1
    scenarios = [scenario for scenario, count in settings_on.items() if count > 1 or is_alone]
    groups: dict[str, dict[str, Group]] = defaultdict(dict)
    for scenario, group in cells:
        if scenario in scenarios:
            groups[group.label][scenario] = group
    return Comparison(objective, scenarios, dict(groups)) if scenarios and len(cells) > 1 else None
