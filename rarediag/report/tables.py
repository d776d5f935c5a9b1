"""Tables for people, as text cells that the terminal and the page both show."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

MOST_ROWS = 25
_BASELINES = ("greedy", "most_needed_first", "wandering")
_IN_SAMPLE = " (the network's own figures)"


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""

    def about(self, summary: Mapping[str, Any]) -> "Table":
        """A table of the scenario's own figures, which must say so if that scenario was fitted."""
        return self._replace(title=self.title + _IN_SAMPLE * ("log" in summary))


def subject(env: str, summary: Mapping[str, Any]) -> str:
    """The scenario's name, for the title of a figure."""
    return Path(env).name + _IN_SAMPLE * ("log" in summary)


def number(value: float | None) -> str:
    """Four figures or so, at any scale of costs."""
    if value is None or math.isnan(value):
        return "–"
    size = abs(value)
    if size >= 1e9 or 0 < size < 0.01:
        return f"{value:.3g}"
    return f"{value:,.{0 if size >= 1000 else 1 if size >= 100 else 2 if size >= 10 else 3}f}"


def percent(share: float) -> str:
    if 1e-6 <= share < 5e-4:  # one rare disease among thousands
        return f"{100 * share:.2g}%"
    return "–" if math.isnan(share) else f"{round(100 * share, 1) + 0:.1f}%"


def comparison(summary: Mapping[str, Any], policies: Mapping[str, Mapping[str, Any]]) -> Table:
    """`policies`, and then the baselines. Each has a `cost` and a `score`, as in summary.json."""
    policies = {**policies, **{key.replace("_", " "): summary[key] for key in _BASELINES}}
    objective = summary["objective"]
    header = ["", "mean", "variance", "std", "median", "90th pct", f"worst {100 * objective['tail']:g}%"]
    has_score = objective["alpha"] or objective["cvar"] not in (None, objective["tail"])
    if "log" in summary:
        own = next(iter(policies))
        in_sample = {**policies, own: {"cost": summary["network_cost"], "score": summary["score"]}}
        policies = {
            f"{own}: held-out estimate": {"cost": summary["cost"]},
            "current practice: Kaplan–Meier": {"cost": summary["current_practice"]},
            **{f"in the network: {label}": policy for label, policy in in_sample.items()},
        }
    rows = []
    for label, policy in policies.items():
        cells = [number(policy["cost"][key]) for key in ("mean", "variance", "std", "median", "p90", "cvar")]
        score = [number(policy.get("score"))]
        name = label if policy.get("exact", True) else f"{label} (sampled)"
        rows.append([name, *cells, *(score if has_score else [])])
    return Table("Total cost until diagnosis", [*header, "score"] if has_score else header, rows)


def against_optimum(summary: Mapping[str, Any], label: str) -> Table:
    """A policy, as it samples too if that is known, beside its objective's optimum and the baselines."""
    policies = {label: summary, "as it samples": summary.get("sampling")}
    policies["optimal" if summary["optimum"]["proven"] else "best found"] = summary["optimum"]
    return comparison(summary, {name: policy for name, policy in policies.items() if policy})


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
    mean, best = (np.dot(columns["prevalence"], columns[key]) for key in ("mean", "mean_optimum_mean"))
    with_mean_optimum = mean > best * (1 + 1e-9)
    keys = ["mean", "p90", "wandering_mean", *(["mean_optimum_mean"] if with_mean_optimum else [])]
    header = ["disease", "patients", "mean", "90th pct", "wandering", "best-mean order"][: 2 + len(keys)]
    rows = [
        [name, percent(columns["prevalence"][i]), *(number(columns[key][i]) for key in keys), percent(last)]
        for i, (name, last) in enumerate(zip(columns["disease"][:MOST_ROWS], columns["last_rule_share"], strict=False))
    ]
    count = len(columns["disease"])
    note = f"The {MOST_ROWS} commonest of {count:,} diseases." if count > MOST_ROWS else ""
    return Table("Cost by disease", [*header, "last rule only"], rows, note)


def frontier_table(columns: Mapping[str, Any], complete: bool) -> Table:
    count = len(columns["mean"])
    shown = np.unique(np.linspace(0, count - 1, MOST_ROWS).round().astype(int))
    rows = [
        [
            *(number(columns[key][i]) for key in ("mean", "variance", "p90", "cvar")),
            "yes" if columns["dominated"][i] else "no",
        ]
        for i in shown
    ]
    title = "Mean–variance frontier" if complete else "Best trade-offs found (the frontier is too large to prove)"
    note = f"{len(shown)} of {count:,} points. " if count > len(shown) else ""
    note += "Dominated: at no point has it diagnosed more patients than the first order."
    return Table(title, ["mean", "variance", "90th pct", "worst 10%", "dominated"], rows, note)


def diagnosed_columns(by_consultation: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """For diagnosed.csv: the share diagnosed by each consultation, a column for each policy."""
    columns = {name.replace(" ", "_"): shares.cumsum() for name, shares in by_consultation.items()}
    return {"consultation": range(1, max(map(len, columns.values())) + 1), **columns}
