"""`rarediag recommend`: whom one patient should see next."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rarediag.commands import terminal
from rarediag.commands.compose import Request
from rarediag.commands.shared import for_each_job, pathway_run, policy_on, scenario_of
from rarediag.config.commands import RecommendSettings
from rarediag.errors import UserError
from rarediag.evaluation.log_evidence import SUPPORTED, held_out_cost, is_validated, support
from rarediag.evaluation.objective import MEAN, Objective
from rarediag.files import store
from rarediag.model import Scenario
from rarediag.model.sets import set_of
from rarediag.planning.advice import Option, option, planned_options, posterior
from rarediag.planning.assessment import regret
from rarediag.planning.budget import Budget
from rarediag.report import words
from rarediag.report.advice_tables import likely_table, next_table
from rarediag.runs.folder import Settings

if TYPE_CHECKING:
    from rarediag.runs.policy import Policy


def main(request: Request[RecommendSettings]) -> None:
    for_each_job(request, _recommend)


def _recommend(config: RecommendSettings) -> None:
    run = pathway_run(config)
    scenario, objective = scenario_of(config.env, run), Objective(config.alpha, config.cvar)
    seen = scenario.indices(config.seen)
    chances = posterior(scenario, seen)
    policy = None
    source: dict[str, Any]
    if run:
        if objective != MEAN:
            raise UserError("alpha= and cvar= are for the planner; a trained policy keeps the objective it learned")
        policy = policy_on(run, scenario)
        options, settings = _policy_options(scenario, seen, policy), Settings.read(run)
        better = _better_option(options, settings.objective)
        source = {"ranked_by": settings.label, "better": better and scenario.specialists[better.order[0]]}
    else:
        options, proven = planned_options(scenario, seen, objective, Budget(config.seconds))
        source = {"ranked_by": "planner", "objective": objective.name, "proven": proven}

    likeliest = [d for d in np.argsort(-chances, kind="stable") if chances[d] > 0]
    advice: dict[str, Any] = source | {
        "seen": scenario.names(seen),
        "tail": objective.tail,
        "next": [_row(scenario, seen, each, objective) | _opinion(policy, seen, each.order[0]) for each in options],
        "diseases": [{"disease": scenario.diseases[d], "probability": chances[d]} for d in likeliest],
        "notice": " ".join([*scenario.notes, words.NOT_ADVICE]),
    }
    folder = _write(config, advice, options, policy, seen) if config.out or config.figure else None
    if config.as_json:
        print(json.dumps({"format": store.FORMAT, **advice, "folder": folder and str(folder)}, indent=2))
        return
    terminal.show(next_table(advice))
    terminal.show(likely_table(advice["diseases"]))
    terminal.explain(advice["notice"])
    if folder:
        terminal.show_folder(folder)


def _policy_options(scenario: Scenario, seen: list[int], policy: "Policy") -> list[Option]:
    """In the agent's own order of preference, each followed by its greedy policy."""
    ranked = np.argsort(-policy.scores(np.array([set_of(seen)]))[0], kind="stable")[: scenario.n - len(seen)]
    return [option(scenario, seen, policy.order([*seen, int(i)])[len(seen) :]) for i in ranked]


def _better_option(options: list[Option], objective: Objective) -> Option | None:
    """One that does better than the agent's first choice, by the agent's own objective."""
    best = min(options, key=lambda each: objective.score(each.remaining))
    return best if regret(objective.score(options[0].remaining), objective.score(best.remaining)) else None


def _row(scenario: Scenario, seen: list[int], each: Option, objective: Objective) -> dict[str, Any]:
    specialist, *then = scenario.names(each.order)
    tail = objective.tail
    row: dict[str, Any] = {}
    if is_validated(scenario):
        order = [*seen, *each.order]
        patients = support(scenario, order)[len(seen)]
        row = {"patients": patients, "supported": patients >= SUPPORTED, "network_mean": each.remaining.mean}
        each = each._replace(remaining=held_out_cost(scenario, order, len(seen)))
    return {
        "specialist": specialist,
        "chance": each.chance,
        "remaining": each.remaining.described(tail),
        "then": then,
    } | row


def _opinion(policy: "Policy | None", seen: list[int], specialist: int) -> dict[str, Any]:
    if policy is None:
        return {}
    if (learned := policy.learned_costs(set_of(seen))) is None:
        return {"agent": {"probability": policy.referrals(np.array([set_of(seen)]))[0, specialist]}}
    costs = learned[specialist]
    return {"agent": {"mean": costs.mean()} | ({"std": costs.std()} if len(costs) > 1 else {})}


def _write(
    config: RecommendSettings, advice: dict[str, Any], options: list[Option], policy: "Policy | None", seen: list[int]
) -> Path:
    with store.new_folder(config.out, "recommend") as folder:
        if config.figure:
            from rarediag.report.outcome_figures import distributions_figure

            learned = policy.learned_costs(set_of(seen)) if policy else None
            panels = {
                row["specialist"]: (each.remaining, None if learned is None else learned[each.order[0]])
                for row, each in zip(advice["next"], options, strict=True)
            }
            title = f"After {', '.join(advice['seen'])}" if seen else "The first visit"
            title += " (the network's own figures)" if "patients" in advice["next"][0] else ""
            store.write(folder / "distributions.png", distributions_figure(title, panels))
        store.write_record(folder / store.SUMMARY, advice)
    return folder
