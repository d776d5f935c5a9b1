"""`evaluate`: the outcomes of a trained policy or a typed order."""

from pathlib import Path
from typing import Any

from rarediag.api.calling.inputs import asked_objective, env_keys, given_policy, scenario_of
from rarediag.api.calling.keywords import takes
from rarediag.api.results.policies import described_policy
from rarediag.api.results.returned import Returned, Tables, folder_if, save
from rarediag.config.commands import EvaluateSettings
from rarediag.errors import UserError
from rarediag.evaluation.assessment import Assessment
from rarediag.evaluation.evaluate import evaluate as outcomes_of
from rarediag.evaluation.objective import Objective
from rarediag.model import Order
from rarediag.planning.yardstick import Yardstick, baseline
from rarediag.reports.blocks import Block, Text
from rarediag.reports.policies import tables, words
from rarediag.runs.folder import Settings
from rarediag.runs.integrity import finished_run


class Evaluated(Returned, Assessment):
    HEADLINE = ("cost.mean", "cost.std", "regret", "order")


@takes(EvaluateSettings)
def evaluate(config: EvaluateSettings, writes: bool = False) -> Evaluated | Any:
    """The outcomes of a run's policy or of an order, with the tables `diseases` and `diagnosed`.

    It writes nothing unless out= is given. With cases= it returns `EvaluatedCases`, and for a run outside scenarios of
    specialists, `EvaluatedEpisodes`.
    """
    if config.cases:
        from rarediag.api.special.evaluate_cases import evaluate_cases

        return evaluate_cases(config, Path(config.cases).expanduser(), writes)
    if (config.run is None) == (not config.order):
        raise UserError("evaluate needs either run=DIR or order=[a,b,…], or else cases=")
    run = finished_run(config.run) if config.run else None
    objective = asked_objective(config, run)
    if run and Settings.read(run).kind != "pathways":
        from rarediag.api.special.evaluate_episodes import evaluate_episodes

        return evaluate_episodes(config, run, objective, writes)
    return _evaluate_policy(config, run, objective, writes)


def _evaluate_policy(config: EvaluateSettings, run: Path | None, objective: Objective, writes: bool) -> Evaluated:
    if config.episodes or config.env.kwargs.plain() or config.env.wrappers:
        raise UserError("episodes=, env.kwargs and env.wrappers are for runs outside scenarios of specialists")
    scenario = scenario_of(config.env, run)
    policy = given_policy(config, scenario, run, objective=objective)

    with folder_if(writes, config.out, "evaluate") as folder:
        yardstick = Yardstick(scenario)
        assessment = yardstick.assess(policy, objective, objective.tail)
        by_disease = yardstick.by_disease(policy)
        shares = {"policy": yardstick.outcomes(policy).by_consultation}
        if run and config.stochastic:
            sampling = outcomes_of(scenario, given_policy(config, scenario, run, samples=True, objective=objective))
            assessment = assessment.but(sampling=baseline(sampling.cost, objective, objective.tail))
            shares["as it samples"] = sampling.by_consultation
        shares["wandering"] = yardstick.wandering.by_consultation
        cautions = words.cautions(assessment, env_keys(config.env, run))
        description: list[Block] = [
            described_policy("The {}", scenario, policy, assessment, folder),
            tables.against_optimum(assessment, "this order" if isinstance(policy, Order) else "this policy"),
            Text([words.regret(assessment), *words.worth_of_news(assessment), *cautions]),
            tables.about(tables.disease_table(by_disease), assessment),
            Text([words.who_gains(by_disease, assessment)]),
        ]
        columns = Tables(diseases=by_disease, diagnosed=tables.diagnosed_columns(shares))
        evaluated = Evaluated(**dict(assessment), folder=folder, tables=columns, description=description)
        save(evaluated, config)
    return evaluated
