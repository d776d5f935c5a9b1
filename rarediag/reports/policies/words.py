"""What a result means, in sentences that the terminal and the page share."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from rarediag.evaluation.assessment import Assessment, Solution
from rarediag.model import RuleScenario, Scenario
from rarediag.reports.logs import log_words
from rarediag.reports.numbers import number, percent

NOT_ADVICE = "This is a research model, not medical advice."


def aim(summary: Assessment) -> str:
    """A heading for what a policy was trained to do."""
    objective = summary.objective
    if objective.alpha and not objective.cvar:
        return f"Trading the average against the spread, α = {objective.alpha:g}"
    if objective.name == "mean":
        return "Aiming at the shortest average"
    return f"Aiming at the lowest {objective.name}"


def regret(summary: Assessment) -> str:
    optimum, name, kind = summary.optimum, _objective(summary), summary.kind
    bound = summary.objective.max_variance
    if bound is not None and summary.model_cost.variance > bound:
        return _bound_missed(summary, bound)
    figure = f"Regret {100 * summary.regret:.3g}%"
    if not summary.model_cost.exact or not optimum.cost.exact:
        figure = f"Regret about {100 * summary.regret:.1f}%, by sampled figures"
    elif optimum.proven and summary.regret == 0:
        return f"Regret 0%: no {kind} has a lower {name}."
    if optimum.proven:
        return f"{figure}: its {name} is {_pair(summary.score, optimum.score)} at best."
    return (
        f"{figure} against the best {kind} found, which is not proven optimal: "
        f"its {name} is {_pair(summary.score, optimum.score)}, and no {kind} is below {number(optimum.lower_bound)}."
    )


def _bound_missed(summary: Assessment, bound: float) -> str:
    best, kind = summary.optimum.cost, summary.kind
    text = (
        f"No feasible policy was found: this {kind}, the nearest, has a variance of "
        f"{number(summary.model_cost.variance)}, above the bound of {bound:g}."
    )
    if best.variance <= bound:
        return f"{text} The planner knows one within it, with a mean of {number(best.mean)}."
    return f"{text} No {kind} has one below {number(best.variance)}." if summary.optimum.proven else text


def proof(solution: Solution) -> str:
    """What `solve` has shown, and what a fixed opening costs."""
    name, kind = _objective(solution), solution.kind
    rivals = f"no {kind} with this opening" if solution.first else f"no {kind}"
    if solution.proven:
        text = f"Proven: its {name} is {number(solution.score)}, and {rivals} has a lower one."
    else:
        score, bound = number(solution.score), number(solution.lower_bound)
        text = f"Not proven optimal: its {name} is {score}, and {rivals} is below {bound}."
    if solution.first:
        extra = solution.regret * solution.optimum.score
        rival = f"the best {kind}" if solution.optimum.proven else f"the best {kind} found"
        text += f" Fixing the opening costs {number(extra)} ({percent(solution.regret)}) against {rival}."
    return text


def worth_of_news(summary: Assessment) -> list[str]:
    """What a tree gains over the best order, where it can gain anything."""
    order = summary.best_order
    if not summary.branches or not order:
        return []
    rival = "the best fixed order" if order.proven else "the best fixed order found"
    gain = 1 - summary.optimum.score / order.score
    noise = 2 * math.hypot(order.cost.error or 0, summary.optimum.cost.error or 0) / order.score
    if 1e-9 < gain <= noise:
        return [f"The sample cannot tell the best tree found from {rival}."]
    if gain <= 1e-9:
        return [f"Here {rival} does as well as {'any tree' if summary.optimum.proven else 'the trees tried'}."]
    return [
        f"Heeding what happens on the way is worth {percent(gain)}: {rival} has a {_objective(summary)} of "
        f"{_pair(order.score, summary.optimum.score)} for the best tree{'' if summary.optimum.proven else ' found'}."
    ]


def _objective(summary: Assessment) -> str:
    return summary.objective.name + (" in the network" if summary.log else "")


def _pair(own: float, other: float) -> str:
    return f"{number(own)}, against {number(other)}"


def cautions(summary: Assessment, env: str) -> list[str]:
    """`env` is the keys that name the scenario on a command line."""
    own = [_dominated(summary, env), _unexplained(summary)]
    texts = [*log_words.on_a_policy(summary), *own] if summary.log else [*own, " ".join(summary.notes)]
    return [text for text in texts if text]


def plan_for_the_tail(env: str) -> str:
    return f"To shorten the longest pathways, plan with `rarediag solve {env} cvar=0.1`."


def _dominated(summary: Assessment, env: str) -> str:
    if not summary.dominated:
        return ""
    cost, best, kind = summary.model_cost, summary.mean_optimum.cost, summary.kind
    text = (
        f"This {kind} is stochastically dominated: at no point has it diagnosed more patients than the {kind} with the "
        f"best mean, and it costs {number(cost.mean - best.mean)} more per patient "
        f"({percent(cost.mean / best.mean - 1)})."
    )
    if cost.variance < best.variance:
        text += " Its variance is lower only because it makes easy patients wait."
    return f"{text} {plan_for_the_tail(env)}"


def _unexplained(summary: Assessment) -> str:
    if summary.undiagnosed_share:
        return f"{percent(summary.undiagnosed_share)} of patients see every specialist and stay undiagnosed."
    if not summary.last_rule_share:
        return ""
    return (
        f"{percent(summary.last_rule_share)} of patients are diagnosed only by the model's rule that the last "
        "specialist diagnoses everyone."
    )


def who_gains(by_disease: Mapping[str, Any], summary: Assessment) -> str:
    if summary.log:
        return "A log cannot say which diseases would gain: these figures are the fitted model's own."
    share, mean, wandering = (np.array(by_disease[key]) for key in ("prevalence", "mean", "wandering_mean"))
    gains, waits = mean < wandering * (1 - 1e-9), mean > wandering * (1 + 1e-9)
    text = (
        f"Compared with wandering, the average cost falls for {gains.sum():,} of {len(share):,} diseases "
        f"({percent(share @ gains)} of patients) and rises for {waits.sum():,} ({percent(share @ waits)})."
    )
    if not summary.model_cost.exact:
        return f"{text} These figures are sampled, and rough for a rare disease."
    if waits.any():
        worst = int(np.argmax(mean - wandering))
        text += f" It rises most for {by_disease['disease'][worst]}: {_pair(mean[worst], wandering[worst])}."
    return text


def costs(scenario: Scenario) -> str:
    prices = scenario.visit_costs
    if (scenario.costs == 1).all() and not prices.vary:
        return "Cost is the number of consultations."
    rates = [
        f"{name} {mean:g}" if low == high else f"{name} {low:g} to {high:g} (mean {mean:.4g})"
        for name, low, high, mean in zip(scenario.specialists, prices.lowest, prices.highest, prices.mean, strict=True)
    ]
    return f"Cost is the sum over the consultations, at these rates: {', '.join(rates)}."


def assumptions(scenario: Scenario) -> list[str]:
    return _of_hazards(scenario) if scenario.has_hazards else _of_real_diseases()


def _of_real_diseases() -> list[str]:
    return [
        "Each patient has exactly one of the listed diseases, and presents with some sign.",
        "A specialist finds all of the patient's signs in their specialty. Signs can be vague or incidental.",
        "Patients are simulated from the diseases' annotations, and are not a clinic's.",
        "Every patient goes where they are referred. No specialist is seen twice, and no patient drops out.",
        "A patient whose disease never reaches the shortlist sees every specialist and stays undiagnosed.",
    ]


def _of_hazards(scenario: Scenario) -> list[str]:
    draws = {
        "per_visit": "Once the right specialists have been seen, every further visit is a fresh chance of a diagnosis.",
        "once": "Seeing the right specialists gives one chance of a diagnosis; visits to others add nothing to it.",
    }
    news = "A consultation tells only whether there is a diagnosis. No sign or test result changes the next referral."
    if scenario.signs:
        news = "Given the disease, signs are independent and do not change. A specialist never misses one of theirs."
    heeding = "Every patient goes where they are referred."
    if scenario.adherence < 1:
        heeding = f"At each referral, {percent(1 - scenario.adherence)} of patients wander instead."
    ending = (
        "A patient who has seen every specialist counts as diagnosed. “Last rule only” is the share who rest on that."
    )
    if not scenario.last_rule:
        ending = "A patient who has seen every specialist in vain stays undiagnosed, and their cost stops there."
    return [
        "Each patient has exactly one of the listed diseases. Prevalences, chances and costs are taken as true.",
        news,
        draws[scenario.draw] if isinstance(scenario, RuleScenario) else log_words.NO_CONFOUNDING,
        heeding,
        "No specialist is seen twice, no diagnosis is wrong, and no patient drops out.",
        ending,
    ]
