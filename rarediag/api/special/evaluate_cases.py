"""`evaluate cases=`: real patients under the planner, a given policy, the best order and wandering."""

from pathlib import Path

from rarediag.api.calling.inputs import asked_objective, given_policy, pathway_run, scenario_of
from rarediag.api.results.returned import Returned, Tables, folder_if, save
from rarediag.config.commands import EvaluateSettings
from rarediag.errors import UserError
from rarediag.knowledge.cases import NO_SIGN, UNREADABLE, Cases, Unused
from rarediag.knowledge.replay import PLANNER, Replay, Replayed
from rarediag.model.phenotypes.scenario import PhenotypeScenario
from rarediag.planning.sampled import planner_for
from rarediag.reports.blocks import Block, Notes, Text
from rarediag.reports.patients import replay_tables

MOST_NAMED = 10  # faulty files


class EvaluatedCases(Returned, Replayed):
    """Its tables are `cases` and `unused`."""

    HEADLINE = ("used", "shortlist")


def evaluate_cases(config: EvaluateSettings, path: Path, writes: bool) -> EvaluatedCases:
    if config.run and config.order:
        raise UserError("give run=DIR or order=[a,b,…], not both")
    run = pathway_run(config)
    scenario = scenario_of(config.env, run)
    objective = asked_objective(config, run)
    if not isinstance(scenario, PhenotypeScenario):
        raise UserError("cases= needs a scenario of real diseases; make one with `rarediag build catalogue=omim`")
    given = {}
    if run or config.order:
        given["agent" if run else "given_order"] = given_policy(config, scenario, run, objective=objective)
    if run and config.stochastic:
        given["agent_as_it_samples"] = given_policy(config, scenario, run, samples=True)
    cases = Cases.read(path, scenario)

    with folder_if(writes, config.out, "evaluate") as folder:
        plan, order = planner_for(scenario).solve(objective)
        baselines = {PLANNER: plan.policy, "best_order": order.policy, "wandering": scenario.wandering}
        replay = Replay(scenario, cases, given | baselines)
        replayed = replay.summary()
        unused = {field: [getattr(case, field) for case in cases.unused] for field in Unused._fields}
        evaluated = EvaluatedCases(
            **dict(replayed),
            folder=folder,
            tables=Tables(cases=replay.columns(), unused=unused),
            description=[_faults(cases.unused), *_described(replayed)],
        )
        save(evaluated, config)
    return evaluated


def _faults(unused: list[Unused]) -> Notes:
    faults = [f"{case.file} {case.detail}" for case in unused if case.reason in (UNREADABLE, NO_SIGN)]
    if len(faults) > MOST_NAMED:
        faults[MOST_NAMED:] = [f"{len(faults) - MOST_NAMED:,} more such files"]
    return Notes([f"Passed over: {fault}" for fault in faults])


def _described(replayed: Replayed) -> list[Block]:
    groups = replay_tables.groups_of(replayed)
    verdicts = replay_tables.verdicts(*next(iter(groups.items())))
    return [
        replay_tables.ranking_table(replayed),
        *(replay_tables.referrals_table(name, group) for name, group in groups.items()),
        Text([*verdicts, *replay_tables.what_was_left_out(replayed), replay_tables.CITED, *replayed.notes]),
    ]
