"""Which figures a report has, and what each shows."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rarediag.reports.drawing import Look, Paper, looks_of
from rarediag.reports.policies import tables
from rarediag.reports.policies.outcome_figures import diagnosed_figure, frontier_figure
from rarediag.reports.runs.curve_figures import group_curves
from rarediag.reports.runs.regret_figures import aggregate_figure, profile_figure, regret_by_seconds, regret_by_steps
from rarediag.runs.aggregates import Comparison
from rarediag.runs.results import Results
from rarediag.runs.study import Group, Study

MOST_CURVES = 24  # in one figure, unless the user picks more


class Plot(NamedTuple):
    """A figure that has yet to be drawn, for the screen or on paper."""

    draw: Callable[..., bytes]
    remark: str = ""  # on what it leaves out

    def image(self, paper: Paper | None = None) -> bytes:
        return self.draw(paper=paper)


class Figures:
    """`picked` are the settings to draw, or none for the usual ones. A setting's look does not depend on them."""

    def __init__(self, results: Results, picked: Sequence[str]) -> None:
        self._looks, self._picked = looks_of(results.labels), picked

    def of_study(self, study: Study) -> dict[str, Plot]:
        by_label = {group.label: group for group in study.groups}
        groups = [by_label[label] for label in self._chosen(list(by_label))]
        if not groups:
            return {}
        name = study.name + tables.subject("", study.runs[0].summary.assessment)
        penalised = {group.algo for group in groups if group.alpha}
        regrets = [group for group in groups if group.regret.is_known]
        timed = [group for group in regrets if group.regret.seconds is not None]
        planned = [
            ("curves_by_algorithm", group_curves, f"Learning on {name}, by algorithm", self._one_alpha_each(groups)),
            ("curves_by_alpha", group_curves, f"Learning on {name}, by α", [g for g in groups if g.algo in penalised]),
            ("regret_by_steps", regret_by_steps, f"Regret on {name}, by steps", regrets),
            ("regret_by_seconds", regret_by_seconds, f"Regret on {name}, by seconds", timed),
        ]
        if study.has_pathways:
            planned.append(("frontier", partial(_frontier, study), f"Learned policies on {name}", groups))
        plots = {key: self._plot(draw, title, shown) for key, draw, title, shown in planned if shown}
        for key, shown in ("regret_by_steps", regrets), ("regret_by_seconds", timed):
            lacking = [group.label for group in groups if group not in shown]
            if shown and lacking:
                remark = f"{plots[key].remark} Left out, since their runs did not record it: {', '.join(lacking)}."
                plots[key] = plots[key]._replace(remark=remark)
        if study.has_pathways:
            plots["diagnosed"] = self._diagnosed(study, groups, f"Patients diagnosed on {name}")
        return plots

    def of_comparison(self, comparison: Comparison) -> dict[str, Plot]:
        wanted = self._chosen(list(comparison.means))
        labels = [label for label in comparison.means if label in wanted]
        if not labels:
            return {}
        subject = f"regret by the {comparison.objective.name}"
        return {
            "aggregate": self._plot(partial(aggregate_figure, comparison), f"Final {subject}", labels),
            "profile": self._plot(partial(profile_figure, comparison), f"Profiles of {subject}", labels),
        }

    def _diagnosed(self, study: Study, groups: list[Group], title: str) -> Plot:
        pathways = study.pathways_of(groups) if self._picked else study.pathways
        looks = self._looks | {pathway.caption: self._looks[pathway.label] for pathway in pathways}
        return Plot(partial(diagnosed_figure, title, study.by_consultation(pathways), looks))

    def _chosen(self, labels: list[str]) -> list[str]:
        return [label for label in self._picked if label in labels] if self._picked else labels

    def _plot(self, draw: Callable[..., bytes], title: str, shown: Sequence[Group | str]) -> Plot:
        if self._picked or len(shown) <= MOST_CURVES:
            return Plot(partial(draw, title, shown, self._looks))
        remark = f"It shows the first {MOST_CURVES} of {len(shown):,} settings; curves= picks others."
        return Plot(partial(draw, title, shown[:MOST_CURVES], self._looks), remark)

    def _one_alpha_each(self, groups: list[Group]) -> list[Group]:
        """An algorithm that was swept over α stands for itself at the lowest, which is nearest to the others' aim."""
        lowest = {group.algo: group.alpha for group in sorted(groups, key=lambda group: -group.alpha)}
        return [group for group in groups if self._picked or group.alpha == lowest[group.algo]]


def suffix(name: str, position: int, among: int) -> str:
    """What tells the files of one scenario, or one objective, from the others'."""
    slug = re.sub(r"\W+", "-", Path(name).name.removesuffix(".yaml").removesuffix(".yml"))[:40]
    return f"_{position}_{slug}" if among > 1 else ""


def _frontier(
    study: Study, title: str, groups: Sequence[Group], looks: Mapping[str, Look], paper: Paper | None
) -> bytes:
    costs = {group.label: [run.assessment.model_cost for run in group.runs] for group in groups}
    marks = {label: [(cost.mean, cost.variance) for cost in seeds] for label, seeds in costs.items()}
    marks["wandering"] = [(study.yardstick.wandering.cost.mean, study.yardstick.wandering.cost.variance)]
    learners = {re.sub(r" (α|cvar)=\S+", "", group.label): group for group in reversed(groups)}
    learned, looks = {}, dict(looks)
    for name, group in learners.items():
        if points := group.typical.summary.learned_frontier:
            label = f"{name}, every α of seed {group.typical.settings.seed}"
            learned[label] = [(point.mean, point.variance) for point in points]
            looks[label] = looks[group.label]
    return frontier_figure(title, study.frontier, marks, looks, learned, paper)
