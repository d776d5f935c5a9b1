"""`rarediag recommend`: whom one patient should see next."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rarediag import store
from rarediag.commands import terminal
from rarediag.commands.compose import Config, Request
from rarediag.commands.shared import for_each_job, full_order, scenario_of
from rarediag.errors import UserError
from rarediag.exact.advice import Option, option, planned_options, posterior
from rarediag.exact.assessment import DEFAULT_TAIL, describe, regret
from rarediag.exact.budget import Budget
from rarediag.exact.objective import MEAN, Objective
from rarediag.model import RuleScenario
from rarediag.model.sets import set_of
from rarediag.report import tables, words
from rarediag.runs.folder import Settings, finished_run

if TYPE_CHECKING:
    from rarediag.runs.policy import Policy


def main(request: Request) -> None:
    for_each_job(request, _recommend)


def _recommend(config: Config) -> None:
    run = finished_run(config["run"]) if config["run"] else None
    scenario, objective = scenario_of(config, run), Objective(config["alpha"], config["cvar"])
    seen = scenario.indices(config["seen"])
    chances = posterior(scenario, seen)
    policy = None
    source: dict[str, Any]
    if run:
        if objective != MEAN:
            raise UserError("alpha= and cvar= are for the planner; a trained policy keeps the objective it learned")
        policy = _policy(run, scenario)
        options, settings = _policy_options(scenario, seen, policy), Settings.read(run)
        better = _better_option(options, Objective(settings.alpha))
        source = {"ranked_by": settings.label, "better": better and scenario.specialists[better.order[0]]}
    else:
        options, proven = planned_options(scenario, seen, objective, Budget(config["seconds"]))
        source = {"ranked_by": "planner", "objective": objective.name, "proven": proven}

    likeliest = [d for d in np.argsort(-chances, kind="stable") if chances[d] > 0]
    advice: dict[str, Any] = source | {
        "seen": scenario.names(seen),
        "tail": objective.cvar or DEFAULT_TAIL,
        "next": [_row(scenario, each, objective) | _opinion(policy, seen, each.order[0]) for each in options],
        "diseases": [{"disease": scenario.diseases[d], "probability": chances[d]} for d in likeliest],
        "notice": words.NOT_ADVICE,
    }
    folder = _write(config, advice, options, policy, seen) if config["out"] or config["figure"] else None
    if config["json"]:
        print(json.dumps({"format": store.FORMAT, **advice, "folder": folder and str(folder)}, indent=2))
        return
    terminal.show(tables.next_table(advice))
    terminal.show(tables.likely_table(advice["diseases"]))
    terminal.explain(words.NOT_ADVICE)
    if folder:
        terminal.show_folder(folder)


def _policy(run: Path, scenario: RuleScenario) -> "Policy":
    from rarediag.runs.policy import load_policy

    policy = load_policy(run)
    full_order(scenario, list(policy.specialists), "the run's policy")
    return policy.on(scenario)


def _policy_options(scenario: RuleScenario, seen: list[int], policy: "Policy") -> list[Option]:
    """In the agent's own order of preference, each followed by its greedy policy."""
    ranked = np.argsort(-policy.scores(np.array([set_of(seen)]))[0], kind="stable")[: scenario.n - len(seen)]
    return [option(scenario, seen, policy.order([*seen, int(i)])[len(seen) :]) for i in ranked]


def _better_option(options: list[Option], objective: Objective) -> Option | None:
    """One that does better than the agent's first choice, by the agent's own objective."""
    best = min(options, key=lambda each: objective.score(each.remaining))
    return best if regret(objective.score(options[0].remaining), objective.score(best.remaining)) else None


def _row(scenario: RuleScenario, each: Option, objective: Objective) -> dict[str, Any]:
    specialist, *then = scenario.names(each.order)
    remaining = describe(each.remaining, objective.cvar or DEFAULT_TAIL)
    return {"specialist": specialist, "chance": each.chance, "remaining": remaining, "then": then}


def _opinion(policy: "Policy | None", seen: list[int], specialist: int) -> dict[str, Any]:
    if policy is None:
        return {}
    if (learned := policy.learned_costs(set_of(seen))) is None:
        return {"agent": {"probability": policy.referrals(np.array([set_of(seen)]))[0, specialist]}}
    costs = learned[specialist]
    return {"agent": {"mean": costs.mean()} | ({"std": costs.std()} if len(costs) > 1 else {})}


def _write(
    config: Config, advice: dict[str, Any], options: list[Option], policy: "Policy | None", seen: list[int]
) -> Path:
    with store.new_folder(config["out"], "recommend") as folder:
        if config["figure"]:
            from rarediag.report.outcome_figures import distributions_figure

            learned = policy.learned_costs(set_of(seen)) if policy else None
            panels = {
                row["specialist"]: (each.remaining, None if learned is None else learned[each.order[0]])
                for row, each in zip(advice["next"], options, strict=True)
            }
            title = f"After {', '.join(advice['seen'])}" if seen else "The first visit"
            store.write(folder / "distributions.png", distributions_figure(title, panels))
        store.write_record(folder / store.SUMMARY, advice)
    return folder
