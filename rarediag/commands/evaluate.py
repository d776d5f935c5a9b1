"""`rarediag evaluate`: the outcomes of a trained policy or a typed order."""

from pathlib import Path

from rarediag.api.inputs import asked_objective, env_keys, given_policy, scenario_of
from rarediag.commands import terminal
from rarediag.commands.jobs import for_each_job
from rarediag.commands.showing import show_policy
from rarediag.config.commands import EvaluateSettings
from rarediag.config.compose import Request
from rarediag.errors import UserError
from rarediag.evaluation.evaluate import evaluate
from rarediag.files import store
from rarediag.model import Order
from rarediag.planning.yardstick import Yardstick, baseline
from rarediag.reports import tables, words
from rarediag.runs.folder import Settings
from rarediag.runs.integrity import finished_run


def main(request: Request[EvaluateSettings]) -> None:
    for_each_job(request, _evaluate)


def _evaluate(config: EvaluateSettings) -> None:
    if config.cases:
        from rarediag.commands.evaluate_cases import evaluate_cases

        evaluate_cases(config, Path(config.cases).expanduser())
        return
    if (config.run is None) == (not config.order):
        raise UserError("evaluate needs either run=DIR or order=[a,b,…], or else cases=")
    run = finished_run(config.run) if config.run else None
    objective = asked_objective(config, run)
    if run and Settings.read(run).kind != "pathways":
        from rarediag.commands.evaluate_episodes import evaluate_episodes

        return evaluate_episodes(config, run, objective)
    if config.episodes or config.env.kwargs.plain() or config.env.wrappers:
        raise UserError("episodes=, env.kwargs and env.wrappers are for runs outside scenarios of specialists")
    scenario = scenario_of(config.env, run)
    policy = given_policy(config, scenario, run, objective=objective)

    with store.new_folder(config.out, "evaluate") as folder:
        yardstick = Yardstick(scenario)
        assessment, by_disease = yardstick.assess(policy, objective, objective.tail), yardstick.by_disease(policy)
        shares = {"policy": yardstick.outcomes(policy).by_consultation}
        if run and config.stochastic:
            sampling = evaluate(scenario, given_policy(config, scenario, run, samples=True, objective=objective))
            assessment = assessment.but(sampling=baseline(sampling.cost, objective, objective.tail))
            shares["as it samples"] = sampling.by_consultation
        shares["wandering"] = yardstick.wandering.by_consultation
        store.write_record(folder / store.CONFIG, config.plain())
        store.write_table(folder / "diseases.csv", by_disease)
        store.write_table(folder / "diagnosed.csv", tables.diagnosed_columns(shares))
        show_policy("The {}", scenario, policy, assessment, folder)
        store.write_record(folder / store.SUMMARY, assessment.record())

    terminal.show(tables.against_optimum(assessment, "this order" if isinstance(policy, Order) else "this policy"))
    cautions = words.cautions(assessment, env_keys(config.env, run))
    terminal.explain(words.regret(assessment), *words.worth_of_news(assessment), *cautions)
    terminal.show(tables.disease_table(by_disease).about(assessment))
    terminal.explain(words.who_gains(by_disease, assessment))
    terminal.show_folder(folder)
