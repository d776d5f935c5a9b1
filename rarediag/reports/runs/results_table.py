"""The tables of a report: the final policies on each scenario, and settings compared by their regret."""

import math

from rarediag.evaluation.assessment import Assessment
from rarediag.reports.blocks import Table
from rarediag.reports.numbers import number, percent
from rarediag.runs.aggregates import Comparison
from rarediag.runs.study import Standing, Study
from rarediag.stats import FEWEST_FOR_BOOTSTRAP, Estimate


def results_table(study: Study) -> Table:
    summary, standings = study.runs[0].summary, {group.label: group.standing for group in study.groups}
    if own := summary.assessment:
        columns = {"mean": "mean", "variance": "variance", "cvar": "worst 10%"}
        note = f"{_kind_of_costs(study, own)} of the final policies, averaged over seeds."
    else:
        columns = {"mean": "reward", "variance": "variance", "training_return": "while training"}
        note = f"{'Sampled' if summary.regret is None else 'Exact'} rewards of the final policies, averaged over seeds."
    header = ["", *columns.values()]
    rows = [[label, *(number(getattr(row, key)) for key in columns)] for label, row in standings.items()]
    if summary.regret is not None:
        header += ["regret", "optimal", "steps", "seconds"]
        rows = [cells + _against_optimum(row) for cells, row in zip(rows, standings.values(), strict=True)]
        note += _on_regret(study)
    if untrained := [group.label for group in study.groups if not all(run.summary.updates for run in group.runs)]:
        note += f" Untrained, since there were too few steps for one update: {', '.join(untrained)}."
    if gave_up := [group.label for group in study.groups if any(run.summary.gave_up for run in group.runs)]:
        note += f" Some seeds seem to have given up, for a sure failure has no spread: {', '.join(gave_up)}."
    return Table(f"Final policies on {study.name}", header, rows, note)


def _kind_of_costs(study: Study, own: Assessment) -> str:
    if own.log:
        return "The fitted model's own costs" if own.verdict else "Held-out estimates"
    if all(run.assessment.cost.exact for run in study.runs):
        return "Exact costs"
    return "Costs, some of them sampled,"


def _on_regret(study: Study) -> str:
    own = study.runs[0].summary.assessment
    aim = "each setting's own objective" if own else "the mean reward"
    note = f" Regret is against the optimum of {aim}{' in the network' if own and own.log else ''}."
    if len({run.judged_by for run in study.runs}) > 1:
        note += " The objectives differ, so it does not rank one against another."
    if any(_brackets(group.standing.regret_low, group.standing.regret_high) for group in study.groups):
        note += f" Where seeds differ, brackets give the {study.spreads}."
    note += " Steps and seconds are those after which the policy stays optimal: medians over the seeds that get there."
    if own and not all(run.is_proven for run in study.runs):
        note += f" Not every optimum is proven, so regret is against the best {own.kind} found."
    return note


def _brackets(low: float, high: float) -> str:
    """Seeds that agree say nothing of how far the next one might fall."""
    ends = [percent(end).rstrip("%") for end in (low, high)]
    if ends[0] == ends[1]:
        return ""
    between = " to " if low < 0 else "–"  # a dash would be lost beside a minus
    return f" ({between.join(ends)})"


def _against_optimum(row: Standing) -> list[str]:
    reached = [f"{row.reached_step:,.0f}", f"{row.reached_seconds:.2f}"] if row.share_reached else ["–", "–"]
    return [
        percent(row.regret) + _brackets(row.regret_low, row.regret_high),
        f"{round(row.share_reached * row.seeds)}/{row.seeds}",
        *reached,
    ]


def comparison_table(comparison: Comparison) -> Table:
    first, total = comparison.ranking[0], len(comparison.scenarios)
    chances = {each.over: each.probability for each in comparison.improvements if each.setting == first}
    rows = []
    for label in comparison.ranking:
        groups, mean = comparison.groups[label].values(), comparison.means.get(label)
        counts = f"{len(groups)}/{total}", f"{sum(len(group.runs) for group in groups):,}"
        regret = percent(mean.value) + _brackets(mean.low, mean.high) if mean else "–"
        rows.append([label, *counts, regret, _probability(chances[label]) if label in chances else "–"])
    title = f"Regret by the {comparison.objective.name}, on {', '.join(comparison.scenarios)}"
    return Table(title, ["", "scenarios", "runs", "IQM", "P(first is better)"], rows, _on_comparison(comparison))


def _probability(chance: Estimate) -> str:
    has_interval = not math.isnan(chance.low) and f"{chance.low:.2f}" != f"{chance.high:.2f}"
    return f"{chance.value:.2f}" + (f" ({chance.low:.2f}–{chance.high:.2f})" if has_interval else "")


def _on_comparison(comparison: Comparison) -> str:
    groups = [group for by_scenario in comparison.groups.values() for group in by_scenario.values()]
    runs = [run for group in groups for run in group.runs]
    sentences = [
        "IQM is the interquartile mean: that of the middle half of the runs, with scenarios weighing alike. P is the "
        f"probability that a run of {comparison.ranking[0]} has a lower regret than one of that row; a tie counts half."
    ]
    if any(len(group.runs) >= FEWEST_FOR_BOOTSTRAP for group in groups):
        sentences.append("Where seeds differ, brackets give the 95% stratified bootstrap interval.")
    if any(len(group.runs) < FEWEST_FOR_BOOTSTRAP for group in groups):
        sentences.append(f"Under {FEWEST_FOR_BOOTSTRAP} seeds on a scenario are too few for an interval.")
    if len(comparison.means) < len(comparison.groups):
        sentences.append("A setting that lacks a scenario has no IQM, and its P is over the scenarios of both.")
    if not all(run.is_proven for run in runs):
        sentences.append("Not every optimum is proven, so some regrets are against the best policy found.")
    if any(run.is_sampled for run in runs):
        sentences.append("Some regrets rest on sampled costs.")
    return " ".join(sentences)
