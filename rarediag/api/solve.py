"""`solve`: the best policy, beside simpler ones and on the mean–variance frontier."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from rarediag.api.calling.inputs import env_keys, scenario_of
from rarediag.api.calling.keywords import takes
from rarediag.api.results.policies import described_policy
from rarediag.api.results.returned import Returned, Tables, folder_if, save
from rarediag.api.special.solve_benchmark import solve_benchmark
from rarediag.config.commands import SolveSettings
from rarediag.evaluation.assessment import FrontierSize, Solution
from rarediag.evaluation.log_evidence import verdict_of
from rarediag.evaluation.objective import MEAN, Objective
from rarediag.evaluation.outcomes import Outcomes
from rarediag.files import store
from rarediag.model.benchmarks import BENCHMARKS
from rarediag.planning.budget import Budget
from rarediag.planning.plan import Frontier, Plan, improved
from rarediag.planning.yardstick import Yardstick
from rarediag.reports.blocks import Block, Text
from rarediag.reports.policies import tables, words

SIDE_SHARE = 0.1  # of `seconds`, for each search but the one asked for


class Solved(Returned, Solution):
    HEADLINE = ("cost.mean", "cost.std", "proven", "order")


@takes(SolveSettings)
def solve(
    config: SolveSettings, writes: bool = False, announce: Callable[[list[Block]], None] = lambda _: None
) -> Solved | Any:
    """The best policy of a scenario, with the tables `frontier`, `diseases` and `diagnosed`.

    It writes nothing unless out= is given. On an exploration benchmark it returns a `SolvedBenchmark`.
    """
    if config.env.name in BENCHMARKS:
        return solve_benchmark(config, writes, announce)
    objective = Objective.chosen(config.alpha, config.cvar)
    scenario = scenario_of(config.env)
    verdict = verdict_of(scenario)
    planned = verdict.first if verdict and objective.is_mean else []
    first = scenario.indices(config.first or planned)
    yardstick = Yardstick(scenario)
    with folder_if(writes, config.out, "solve") as folder:
        plan, frontier = _search(yardstick, objective, first, config.seconds)
        solution = Solution(
            **dict(yardstick.assess(plan.policy, objective, objective.tail)),
            proven=plan.proven,
            lower_bound=yardstick.planner.lower_bound(plan, objective),
            first=scenario.names(first),
            frontier=FrontierSize(points=len(frontier.points), complete=frontier.complete),
        )
        points = _frontier_columns(yardstick, frontier)
        policy = described_policy(
            "Best {}" if plan.proven else "Best {} found", scenario, plan.policy, solution, folder
        )
        description = [policy, *_described(solution, points, env_keys(config.env))]
        announce(description)  # before the figures, which take as long as all the rest

        shown = _shown(yardstick, plan, objective)
        diagnosed = tables.diagnosed_columns({name: outcomes.by_consultation for name, outcomes in shown.items()})
        columns = Tables(frontier=points, diseases=yardstick.by_disease(plan.policy), diagnosed=diagnosed)
        solved = Solved(**dict(solution), folder=folder, tables=columns, description=description)
        if folder:
            _draw(folder, tables.subject(config.env.name, solution), frontier, shown)
        save(solved, config)
    return solved


def _search(yardstick: Yardstick, objective: Objective, first: list[int], seconds: float) -> tuple[Plan, Frontier]:
    """The plan asked for and the frontier. The yardstick gets the best free plans that these searches found."""
    planner, side = yardstick.planner, seconds * SIDE_SHARE
    asked = planner.solve(objective, first, Budget(seconds))
    hints = [asked[1].order]
    plans = {} if first else {objective: asked}
    for other in dict.fromkeys([objective, MEAN]):
        if other not in plans:
            plans[other] = planner.solve(other, (), Budget(side if plans else 3 * side), hints)
            hints.append(plans[other][1].order)
    frontier = planner.frontier(Budget(2 * side), hints, [asked[0], *(plan for plan, _ in plans.values())])

    # A search that ran out of time can be beaten by what another has found since.
    found = [*frontier.points, *(plan for pair in (asked, *plans.values()) for plan in pair)]
    for other, pair in plans.items():
        yardstick.plans[other] = improved(pair, other, found)
    return asked[0] if first else yardstick.optimum(objective), frontier


def _shown(yardstick: Yardstick, plan: Plan, objective: Objective) -> dict[str, Outcomes]:
    shown = {"the plan": yardstick.outcomes(plan.policy)}
    if not yardstick.planner.orders_suffice(objective):
        shown["best order"] = yardstick.outcomes(yardstick.best_order(objective).policy)
    shown |= {name.replace("_", " "): outcomes for name, (_, outcomes) in yardstick.heuristics.items()}
    return shown | {"wandering": yardstick.wandering}


def _draw(folder: Path, subject: str, frontier: Frontier, policies: dict[str, Outcomes]) -> None:
    from rarediag.reports.policies.outcome_figures import diagnosed_figure, frontier_figure

    marks = {name: [(outcomes.cost.mean, outcomes.cost.variance)] for name, outcomes in policies.items()}
    shares = {name: outcomes.by_consultation for name, outcomes in policies.items()}
    store.write(folder / "frontier.png", frontier_figure(f"Mean and variance on {subject}", frontier, marks))
    store.write(folder / "diagnosed.png", diagnosed_figure(f"Patients diagnosed on {subject}", shares))


def _frontier_columns(yardstick: Yardstick, frontier: Frontier) -> dict[str, list[Any]]:
    best = frontier.points[0].cost
    rows = [
        point.cost.described()
        | {"dominated": best.dominates(point.cost), "order": " > ".join(yardstick.scenario.names(point.order))}
        for point in frontier.points
    ]
    return {key: [row[key] for row in rows] for key in rows[0]}


def _described(solution: Solution, frontier: dict[str, list[Any]], env: str) -> list[Block]:
    free = {"with a free opening": solution.optimum} if solution.first else {}
    return [
        tables.comparison(solution, "the plan", free),
        Text([words.proof(solution), *words.worth_of_news(solution), *words.cautions(solution, env)]),
        tables.about(tables.frontier_table(frontier, solution), solution),
    ]
