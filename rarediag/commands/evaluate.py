"""`rarediag evaluate`: the exact outcomes of a trained policy or a typed order."""

from rarediag.commands import terminal
from rarediag.commands.compose import Request
from rarediag.commands.shared import for_each_job, given_order, pathway_run, policy_on, scenario_of
from rarediag.config.commands import EvaluateSettings
from rarediag.errors import UserError
from rarediag.evaluation.objective import Objective
from rarediag.evaluation.outcomes import order_outcomes, stochastic_outcomes
from rarediag.files import store
from rarediag.planning.assessment import Yardstick
from rarediag.report import tables, words
from rarediag.runs.folder import Settings


def main(request: Request[EvaluateSettings]) -> None:
    for_each_job(request, _evaluate)


def _evaluate(config: EvaluateSettings) -> None:
    if (config.run is None) == (not config.order):
        raise UserError("evaluate needs either run=DIR or order=[a,b,…]")
    run = pathway_run(config)
    scenario = scenario_of(config.env, run)
    order, objective = given_order(config, scenario, run), Objective(config.alpha or 0.0, config.cvar)
    if run and config.alpha is None and config.cvar is None:
        objective = Settings.read(run).objective

    with store.new_folder(config.out, "evaluate") as folder:
        yardstick = Yardstick(scenario)
        summary, by_disease = yardstick.summary(order, objective, objective.tail), yardstick.by_disease(order)
        shares = {"policy": order_outcomes(scenario, order).by_consultation}
        if run and config.stochastic:
            sampling = stochastic_outcomes(scenario, policy_on(run, scenario).referrals)
            summary["sampling"] = yardstick.baseline(sampling, objective, objective.tail)
            shares["as it samples"] = sampling.by_consultation
        shares["wandering"] = yardstick.wandering.by_consultation
        store.write_record(folder / store.CONFIG, config.plain())
        store.write_table(folder / "diseases.csv", by_disease)
        store.write_table(folder / "diagnosed.csv", tables.diagnosed_columns(shares))
        store.write_record(folder / store.SUMMARY, summary)

    terminal.show_order("Order", summary["order"])
    terminal.show(tables.against_optimum(summary, "this order"))
    terminal.explain(words.regret(summary), *words.cautions(summary))
    terminal.show(tables.disease_table(by_disease).about(summary))
    terminal.explain(words.who_gains(by_disease))
    terminal.show_folder(folder)
