"""The tables of one policy: against its rivals, by disease, and along the frontier."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rarediag.evaluation.assessment import Assessment, Baseline, Cost, Optimum, Solution
from rarediag.reports.blocks import Table
from rarediag.reports.numbers import mean_of, number, percent

MOST_ROWS = 25
_IN_SAMPLE = " (the network's own figures)"
_ENDINGS = {"last_rule_share": "last rule only", "undiagnosed_share": "undiagnosed"}  # a scenario has one of them


def about(table: Table, summary: Assessment) -> Table:
    """A table of the scenario's own figures, whose title must say so if that scenario was fitted."""
    return table._replace(title=table.title + _IN_SAMPLE) if summary.log else table


def subject(env: str, summary: Assessment | None) -> str:
    """The scenario's name, for the title of a figure. An environment with no specialists has no `summary`."""
    name = Path(env).name
    return name + _IN_SAMPLE if summary and summary.log else name


def comparison(summary: Assessment, label: str, others: Mapping[str, Baseline | Optimum]) -> Table:
    """The assessed policy, under `label`, then the `others`, and then the baselines."""
    policies = _compared(summary, label, others)
    aim = summary.objective
    header = ["", "mean", "variance", "std", "median", "90th pct", f"worst {100 * aim.tail:g}%"]
    if aim.alpha or aim.cvar not in (None, aim.tail):  # no other column shows what was minimised
        header.append("score")
    rows = []
    for name, (cost, score) in policies.items():
        cells = map(number, [cost.variance, cost.std, cost.median, cost.p90, cost.cvar, score])
        rows.append([name if cost.exact else f"{name} (sampled)", mean_of(cost), *cells][: len(header)])
    is_exact = all(cost.exact for cost, _ in policies.values())
    note = "" if is_exact else "± is the standard error of the mean."
    table = Table("Total cost until diagnosis", header, rows, note)
    return about(table, summary) if summary.verdict else table


def _compared(
    summary: Assessment, label: str, others: Mapping[str, Baseline | Optimum]
) -> dict[str, tuple[Cost, float | None]]:
    """Each row's name, with its cost and its score."""
    rivals = dict(others)
    if summary.branches and summary.best_order:
        rivals["best order" if summary.best_order.proven else "best order found"] = summary.best_order
    rivals |= {"greedy": summary.greedy, "most needed first": summary.most_needed_first, "wandering": summary.wandering}
    policies: dict[str, tuple[Cost, float | None]] = {label: (summary.model_cost, summary.score)}
    policies |= {name: (rival.cost, rival.score) for name, rival in rivals.items()}
    if not summary.current_practice:
        return policies
    return {  # a scenario that was fitted in format 1
        f"{label}: held-out estimate": (summary.cost, None),
        "current practice: Kaplan–Meier": (summary.current_practice, None),
        **{f"in the network: {name}": policy for name, policy in policies.items()},
    }


def against_optimum(summary: Assessment, label: str) -> Table:
    """A policy, as it samples too if that is known, beside its objective's optimum and the baselines."""
    others: dict[str, Baseline | Optimum] = {"as it samples": summary.sampling} if summary.sampling else {}
    others["optimal" if summary.optimum.proven else "best found"] = summary.optimum
    return comparison(summary, label, others)


def rewards_table(summary: Mapping[str, Any]) -> Table:
    """For an environment with no specialists."""
    labels = {"reward": "learned", "optimal_reward": "optimal", "random_reward": "random"}
    rows = [
        [label, number(summary[key]["mean"]), number(summary[key]["variance"])]
        for key, label in labels.items()
        if key in summary
    ]
    rows.append(["while training", number(summary["training_return"]), ""])
    if summary["regret"] is None:
        note = f"Sampled over {summary['reward']['episodes']} episodes: nothing exact is known of this environment."
    else:
        note = f"Exact, but for the last row. It falls short of the optimum by {percent(summary['regret'])}."
    return Table("Reward per episode", ["", "mean", "variance"], rows, note)


def disease_table(columns: Mapping[str, Any]) -> Table:
    """From the columns of diseases.csv."""
    costs = {"mean": "mean", "p90": "90th pct", "wandering_mean": "wandering"}  # each key, with its heading
    mean = np.dot(columns["prevalence"], columns["mean"])
    best_mean = np.dot(columns["prevalence"], columns["mean_optimum_mean"])
    if mean > best_mean * (1 + 1e-9):
        costs["mean_optimum_mean"] = "with the best mean"
    ending = next(key for key in _ENDINGS if key in columns)
    rows = [
        [name, percent(columns["prevalence"][i]), *(number(columns[key][i]) for key in costs), percent(last)]
        for i, (name, last) in enumerate(zip(columns["disease"][:MOST_ROWS], columns[ending], strict=False))
    ]
    for row, error in zip(rows, columns.get("error", []), strict=False):
        row[2] += f" ± {error:.2g}"
    count = len(columns["disease"])
    note = f"The {MOST_ROWS} commonest of {count:,} diseases." if count > MOST_ROWS else ""
    return Table("Cost by disease", ["disease", "patients", *costs.values(), _ENDINGS[ending]], rows, note)


def frontier_table(columns: Mapping[str, Any], solution: Solution) -> Table:
    count = len(columns["mean"])
    shown = np.unique(np.linspace(0, count - 1, MOST_ROWS).round().astype(int))
    rows = [
        [
            *(number(columns[key][i]) for key in ("mean", "variance", "p90", "cvar")),
            "yes" if columns["dominated"][i] else "no",
        ]
        for i in shown
    ]
    title = (
        "Mean–variance frontier"
        if solution.frontier.complete
        else "Best trade-offs found (the frontier is too large to prove)"
    )
    note = f"{len(shown)} of {count:,} points. " if count > len(shown) else ""
    note += f"Dominated: at no point has it diagnosed more patients than the first {solution.kind}."
    return Table(title, ["mean", "variance", "90th pct", "worst 10%", "dominated"], rows, note)


def diagnosed_columns(by_consultation: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """For diagnosed.csv: the share diagnosed by each consultation, a column for each policy."""
    columns = {name.replace(" ", "_"): shares.cumsum() for name, shares in by_consultation.items()}
    return {"consultation": range(1, max(map(len, columns.values())) + 1), **columns}
