"""What a result means, in sentences that the terminal and the page share. Each reads a summary.json."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rarediag.model import RuleScenario, Scenario
from rarediag.report import log_words
from rarediag.report.tables import number, percent

NOT_ADVICE = "This is a research model, not medical advice."

Summary = Mapping[str, Any]


def regret(summary: Summary) -> str:
    optimum, name = summary["optimum"], _objective(summary)
    if (bound := summary["objective"]["max_variance"]) and model_cost(summary)["variance"] > bound:
        return _bound_missed(summary, bound)
    if optimum["proven"]:
        if summary["regret"] == 0:
            return f"Regret 0%: no order has a lower {name}."
        return (
            f"Regret {100 * summary['regret']:.3g}%: its {name} is {_pair(summary['score'], optimum['score'])} at best."
        )
    return (
        f"Regret {100 * summary['regret']:.3g}% against the best order found, which is not proven optimal: "
        f"its {name} is {_pair(summary['score'], optimum['score'])}, "
        f"and no order is below {number(optimum['lower_bound'])}."
    )


def _bound_missed(summary: Summary, bound: float) -> str:
    best = summary["optimum"]["cost"]
    text = (
        f"No feasible policy was found: this order, the nearest, has a variance of "
        f"{number(model_cost(summary)['variance'])}, above the bound of {bound:g}."
    )
    if best["variance"] <= bound:
        return f"{text} The planner knows an order within it, with a mean of {number(best['mean'])}."
    return f"{text} No order has one below {number(best['variance'])}." if summary["optimum"]["proven"] else text


def proof(summary: Summary) -> str:
    """What `solve` has shown, and what a fixed opening costs."""
    name, score = _objective(summary), number(summary["score"])
    rivals = "no order with this opening" if summary["first"] else "no order"
    if summary["proven"]:
        text = f"Proven: its {name} is {score}, and {rivals} has a lower one."
    else:
        text = f"Not proven optimal: its {name} is {score}, and {rivals} is below {number(summary['lower_bound'])}."
    if summary["first"]:
        extra = summary["regret"] * summary["optimum"]["score"]
        rival = "the best order" if summary["optimum"]["proven"] else "the best order found"
        text += f" Fixing the opening costs {number(extra)} ({percent(summary['regret'])}) against {rival}."
    return text


def _objective(summary: Summary) -> str:
    return summary["objective"]["name"] + (" in the network" if "log" in summary else "")


def _pair(own: float, other: float) -> str:
    return f"{number(own)}, against {number(other)}"


def cautions(summary: Summary) -> list[str]:
    fitted = [log_words.NETWORK_FIGURES, *log_words.limits(summary)] if "log" in summary else []
    return [text for text in (*fitted, _dominated(summary), _last_rule(summary), " ".join(summary["notes"])) if text]


def model_cost(summary: Summary) -> Mapping[str, float]:
    """The order's cost in the scenario itself, which on a fitted one is not the held-out `cost`."""
    return summary.get("network_cost", summary["cost"])


def _dominated(summary: Summary) -> str:
    if not summary["dominated"]:
        return ""
    cost, best = model_cost(summary), summary["mean_optimum"]["cost"]
    text = (
        "This order is stochastically dominated: at no point has it diagnosed more patients than the order with the "
        f"best mean, and it costs {number(cost['mean'] - best['mean'])} more per patient "
        f"({percent(cost['mean'] / best['mean'] - 1)})."
    )
    if cost["variance"] < best["variance"]:
        text += " Its variance is lower only because it makes easy patients wait."
    return f"{text} To shorten the longest pathways, plan with `rarediag solve cvar=0.1`."


def _last_rule(summary: Summary) -> str:
    if not summary["last_rule_share"]:
        return ""
    return (
        f"{percent(summary['last_rule_share'])} of patients are diagnosed only by the model's rule that the last "
        "specialist diagnoses everyone."
    )


def who_gains(by_disease: Mapping[str, Any]) -> str:
    share, mean, wandering = (np.array(by_disease[key]) for key in ("prevalence", "mean", "wandering_mean"))
    gains, waits = mean < wandering * (1 - 1e-9), mean > wandering * (1 + 1e-9)
    text = (
        f"Compared with wandering, the average cost falls for {gains.sum():,} of {len(share):,} diseases "
        f"({percent(share @ gains)} of patients) and rises for {waits.sum():,} ({percent(share @ waits)})."
    )
    if waits.any():
        worst = int(np.argmax(mean - wandering))
        text += f" It rises most for {by_disease['disease'][worst]}: {_pair(mean[worst], wandering[worst])}."
    return text


def costs(scenario: Scenario) -> str:
    if (scenario.costs == 1).all():
        return "Cost is the number of consultations."
    listed = ", ".join(f"{name} {cost:g}" for name, cost in zip(scenario.specialists, scenario.costs, strict=True))
    return f"Cost is the sum over the consultations, at these rates: {listed}."


def assumptions(scenario: Scenario) -> list[str]:
    draws = {
        "per_visit": "Once the right specialists have been seen, every further visit is a fresh chance of a diagnosis.",
        "once": "Seeing the right specialists gives one chance of a diagnosis; visits to others add nothing to it.",
    }
    return [
        "Each patient has exactly one of the listed diseases. Prevalences, chances and costs are taken as true.",
        "A consultation tells only whether there is a diagnosis. No sign or test result changes the next referral.",
        draws[scenario.draw] if isinstance(scenario, RuleScenario) else log_words.NO_CONFOUNDING,
        "No specialist is seen twice, no diagnosis is wrong, and no patient drops out.",
        "A patient who has seen every specialist counts as diagnosed. “Last rule only” is the share who rest on that.",
    ]
