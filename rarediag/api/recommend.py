"""`recommend`: whom one patient should see next."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rarediag.api.calling.inputs import agent_of, asked_objective, pathway_run, scenario_of
from rarediag.api.calling.keywords import takes
from rarediag.api.results.recommended import Recommended
from rarediag.config.commands import RecommendSettings
from rarediag.errors import UserError
from rarediag.evaluation.assessment import Cost
from rarediag.evaluation.evaluate import WORK
from rarediag.evaluation.log_evidence import SUPPORTED, held_out_cost, planned_next, support, verdict_of
from rarediag.evaluation.objective import MEAN, Objective
from rarediag.evaluation.recommendation import Advice, LikelyDisease, Opinion, Referral
from rarediag.files import store
from rarediag.model.fitted import FittedScenario
from rarediag.model.translation import Translated
from rarediag.planning.advice import Case, Option, better_option, options_under, planned_options
from rarediag.planning.budget import Budget
from rarediag.reports.blocks import Text
from rarediag.reports.patients.advice_tables import likely_table, next_table
from rarediag.reports.policies import words
from rarediag.runs.folder import Settings


class _Ranking(NamedTuple):
    options: list[Option]  # the best first
    source: dict[str, Any]  # the keys of `Advice` that say who ranked them
    opinions: dict[int, Opinion]  # an agent's, by specialist
    learned: np.ndarray | None = None  # its equally likely costs for each


@takes(RecommendSettings)
def recommend(config: RecommendSettings) -> Recommended:
    """Whom one patient should see next, and their likely diseases, with the tables `next` and `diseases`.

    It writes nothing unless out= or figure= is given.
    """
    run = pathway_run(config)
    takes_any = not run or Settings.read(run).learns_frontier
    scenario = scenario_of(config.env, run)
    objective = asked_objective(config, run if takes_any else None)
    if not takes_any and objective != MEAN:
        raise UserError("alpha= and cvar= are for the planner and the frontier learners; this run keeps its objective")
    if config.patient or not scenario.has_hazards:
        from rarediag.api.special.recommend_signs import recommend_by_signs

        return recommend_by_signs(config, scenario, run, objective)
    budget = Budget(config.seconds)
    case = Case.of(scenario, config.seen, config.signs, config.absent, config.spent)
    chances = case.posterior
    ranking = _by_agent(case, run, objective) if run else _by_planner(case, objective, budget)

    likeliest = [d for d in np.argsort(-chances, kind="stable") if chances[d] > 0]
    verdict = verdict_of(scenario)
    advice = Advice(
        **ranking.source,
        seen=scenario.names(case.seen),
        signs=scenario.signs.named(case.present),
        absent=scenario.signs.named(case.known & ~case.present),
        spent=case.spent,
        tail=objective.tail,
        next=[_referral(case, each, objective, ranking.opinions.get(each.order[0])) for each in ranking.options],
        diseases=[LikelyDisease(disease=scenario.diseases[d], probability=chances[d]) for d in likeliest],
        verdict=verdict.sentence if verdict else None,
        notice=" ".join([*scenario.notes, words.NOT_ADVICE]),
    )
    folder = _write(config, advice, ranking) if config.out or config.figure else None
    return Recommended.of(advice, [next_table(advice), likely_table(advice.diseases), Text([advice.notice])], folder)


def _by_planner(case: Case, objective: Objective, budget: Budget) -> _Ranking:
    options, proven = planned_options(case, objective, budget)
    source = {"ranked_by": "planner", "objective": objective.name, "proven": proven}
    if objective.is_mean and (planned := planned_next(case.scenario, case.seen)):
        source["by_plan"] = case.ahead.specialists[options[0].order[0]] != planned
        options.sort(key=lambda option: case.ahead.specialists[option.order[0]] != planned)
    return _Ranking(options, source, {})


def _by_agent(case: Case, run: Path, objective: Objective) -> _Ranking:
    """In the agent's own order of preference, each followed by its policy."""
    settings = Settings.read(run)
    agent, own = agent_of(run, case.scenario, objective=objective)
    if settings.learns_frontier:
        settings = settings.but(alpha=objective.alpha, cvar=objective.cvar)
    policy = Translated(agent, own, case.ahead, case.history_in(own))
    now = policy.translate(case.ahead.blank())
    left = own.indices(case.ahead.specialists)
    options = options_under(case.ahead, policy, 2 * WORK)
    options = [options[i] for i in np.argsort(-agent.scores(now)[0, left], kind="stable")]
    # A frontier learner weighs the risk of the whole pathway, which the cost that remains does not tell.
    is_comparable = objective.is_mean or not settings.learns_frontier
    better = better_option(case, options, settings.objective) if is_comparable else None
    source = {"ranked_by": settings.label, "better": better and case.ahead.specialists[better.order[0]]}
    if agent.is_actor:
        opinions = [Opinion(probability=chance) for chance in agent.probabilities(now)[0, left]]
        return _Ranking(options, source, dict(enumerate(opinions)))
    learned = agent.learned_costs(now)[0, left]
    opinions = [Opinion(mean=costs.mean(), std=costs.std() if len(costs) > 1 else None) for costs in learned]
    return _Ranking(options, source, dict(enumerate(opinions)), learned)


def _referral(case: Case, option: Option, objective: Objective, opinion: Opinion | None) -> Referral:
    names = case.ahead.names(option.order)
    specialist, *then = names
    remaining = Cost.of(option.remaining, objective.tail)
    referral = Referral(specialist=specialist, chance=option.chance, remaining=remaining, then=then, agent=opinion)
    if not isinstance(case.scenario, FittedScenario):
        return referral
    order = [*case.seen, *case.scenario.indices(names)]
    patients = support(case.scenario, order)[len(case.seen)]
    referral = referral.but(patients=patients, supported=patients >= SUPPORTED, network_mean=remaining.mean)
    if not case.scenario.held_out:
        return referral
    held_out = held_out_cost(case.scenario.held_out, order, len(case.seen))
    return referral.but(chance=held_out.shares[0], remaining=Cost.of(held_out, objective.tail))


def _write(config: RecommendSettings, advice: Advice, ranking: _Ranking) -> Path:
    with store.new_folder(config.out, "recommend") as folder:
        if config.figure:
            from rarediag.reports.policies.outcome_figures import distributions_figure

            panels = {
                row.specialist: (each.remaining, None if ranking.learned is None else ranking.learned[each.order[0]])
                for row, each in zip(advice.next, ranking.options, strict=True)
            }
            title = f"After {', '.join(advice.seen)}" if advice.seen else "The first visit"
            title += "" if advice.next[0].patients is None else " (the network's own figures)"
            store.write(folder / "distributions.png", distributions_figure(title, panels))
        store.write_record(folder / store.SUMMARY, advice.record())
    return folder
