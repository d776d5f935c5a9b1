"""`rarediag evaluate cases=`: real patients under the planner, a given policy, the best order and wandering."""

from pathlib import Path

from rarediag.api.inputs import asked_objective, given_policy, pathway_run, scenario_of
from rarediag.commands import terminal
from rarediag.config.commands import EvaluateSettings
from rarediag.errors import UserError
from rarediag.files import store
from rarediag.knowledge.cases import NO_SIGN, UNREADABLE, Cases, Unused
from rarediag.knowledge.replay import PLANNER, Replay, Replayed
from rarediag.model.phenotypes.scenario import PhenotypeScenario
from rarediag.planning.sampled import planner_for
from rarediag.reports import replay_tables

MOST_NAMED = 10  # faulty files, in the terminal


def evaluate_cases(config: EvaluateSettings, path: Path) -> Replayed:
    if config.run and config.order:
        raise UserError("give run=DIR or order=[a,b,…], not both")
    run = pathway_run(config)
    scenario, objective = scenario_of(config.env, run), asked_objective(config, run)
    if not isinstance(scenario, PhenotypeScenario):
        raise UserError("cases= needs a scenario of real diseases; make one with `rarediag build catalogue=omim`")
    given = {}
    if run or config.order:
        given["agent" if run else "given_order"] = given_policy(config, scenario, run, objective=objective)
    if run and config.stochastic:
        given["agent_as_it_samples"] = given_policy(config, scenario, run, samples=True)
    cases = Cases.read(path, scenario)
    _name_faults(cases.unused)

    with store.new_folder(config.out, "evaluate") as folder:
        plan, order = planner_for(scenario).solve(objective)
        baselines = {PLANNER: plan.policy, "best_order": order.policy, "wandering": scenario.wandering}
        replay = Replay(scenario, cases, given | baselines)
        replayed = replay.summary()
        store.write_record(folder / store.CONFIG, config.plain())
        store.write_table(folder / "cases.csv", replay.columns())
        unused = {field: [getattr(case, field) for case in cases.unused] for field in Unused._fields}
        store.write_table(folder / "unused.csv", unused)
        store.write_record(folder / store.SUMMARY, replayed.record())
    _print(replayed)
    terminal.show_folder(folder)
    return replayed


def _name_faults(unused: list[Unused]) -> None:
    faulty = [case for case in unused if case.reason in (UNREADABLE, NO_SIGN)]
    for case in faulty[:MOST_NAMED]:
        terminal.note(f"Passed over: {case.file} {case.detail}")
    if len(faulty) > MOST_NAMED:
        terminal.note(f"Passed over: {len(faulty) - MOST_NAMED:,} more such files")


def _print(replayed: Replayed) -> None:
    terminal.show(replay_tables.ranking_table(replayed))
    groups = replay_tables.groups_of(replayed)
    for name, group in groups.items():
        terminal.show(replay_tables.referrals_table(name, group))
    verdicts = replay_tables.verdicts(*next(iter(groups.items())))
    terminal.explain(*verdicts, *replay_tables.what_was_left_out(replayed), replay_tables.CITED, *replayed.notes)
