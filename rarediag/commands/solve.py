"""`rarediag solve`: the best order, beside simpler ones and on the mean–variance frontier."""

from pathlib import Path
from typing import Any

from rarediag.commands import terminal
from rarediag.commands.compose import Request
from rarediag.commands.shared import for_each_job, scenario_of
from rarediag.commands.solve_benchmark import solve_benchmark
from rarediag.config.commands import SolveSettings
from rarediag.evaluation.objective import MEAN, Objective
from rarediag.evaluation.outcomes import Outcomes, order_outcomes
from rarediag.files import store
from rarediag.model.benchmarks import BENCHMARKS
from rarediag.planning.assessment import Yardstick
from rarediag.planning.budget import Budget
from rarediag.planning.orders.planner import Frontier, Plan
from rarediag.report import tables, words

SIDE_SHARE = 0.1  # of `seconds`, for each search but the one asked for


def main(request: Request[SolveSettings]) -> None:
    for_each_job(request, _solve)


def _solve(config: SolveSettings) -> None:
    if config.env.name in BENCHMARKS:
        return solve_benchmark(config)
    objective, scenario = Objective(config.alpha, config.cvar), scenario_of(config.env)
    first, yardstick = scenario.indices(config.first), Yardstick(scenario)
    with store.new_folder(config.out, "solve") as folder:
        plan, frontier = _search(yardstick, objective, first, config.seconds)
        summary = yardstick.summary(plan.order, objective, objective.tail) | {
            "proven": plan.proven,
            "lower_bound": plan.lower_bound,
            "first": scenario.names(first),
            "frontier": {"points": len(frontier.points), "complete": frontier.complete},
        }
        orders = {"the_plan": plan.order} | yardstick.heuristics
        shown = {name.replace("_", " "): order_outcomes(scenario, order) for name, order in orders.items()}
        columns = _frontier_columns(yardstick, frontier)
        _print(summary, columns)  # before the figures, which take as long as all the rest

        store.write_record(folder / store.CONFIG, config.plain())
        store.write_table(folder / "frontier.csv", columns)
        store.write_table(folder / "diseases.csv", yardstick.by_disease(plan.order))
        _draw(folder, tables.subject(config.env.name, summary), frontier, shown | {"wandering": yardstick.wandering})
        store.write_record(folder / store.SUMMARY, summary)
    terminal.show_folder(folder)


def _draw(folder: Path, subject: str, frontier: Frontier, policies: dict[str, Outcomes]) -> None:
    from rarediag.report.outcome_figures import diagnosed_figure, frontier_figure

    marks = {name: [(outcomes.cost.mean, outcomes.cost.variance)] for name, outcomes in policies.items()}
    shares = {name: outcomes.by_consultation for name, outcomes in policies.items()}
    store.write_table(folder / "diagnosed.csv", tables.diagnosed_columns(shares))
    store.write(folder / "frontier.png", frontier_figure(f"Mean and variance on {subject}", frontier, marks))
    store.write(folder / "diagnosed.png", diagnosed_figure(f"Patients diagnosed on {subject}", shares))


def _search(yardstick: Yardstick, objective: Objective, first: list[int], seconds: float) -> tuple[Plan, Frontier]:
    """The plan asked for and the frontier. The yardstick gets the best free orders that these searches found."""
    planner, side = yardstick.planner, seconds * SIDE_SHARE
    best_mean = planner.solve(MEAN, budget=Budget(side)) if first or objective != MEAN else None
    hints = [best_mean.order] if best_mean else []
    plan = free = planner.solve(objective, first, Budget(seconds), hints)
    hints.append(plan.order)
    if first:
        free = planner.solve(objective, (), Budget(side), hints)
    yardstick.plans |= {MEAN: best_mean or free, objective: free}
    return plan, planner.frontier(Budget(2 * side), [*hints, free.order])


def _frontier_columns(yardstick: Yardstick, frontier: Frontier) -> dict[str, list[Any]]:
    best = frontier.points[0].cost
    rows = [
        cost.described() | {"dominated": best.dominates(cost), "order": " > ".join(yardstick.scenario.names(order))}
        for order, cost in frontier.points
    ]
    return {key: [row[key] for row in rows] for key in rows[0]}


def _print(summary: dict[str, Any], frontier: dict[str, list[Any]]) -> None:
    terminal.show_order("Best order" if summary["proven"] else "Best order found", summary["order"])
    policies = {"the plan": summary} | ({"with a free opening": summary["optimum"]} if summary["first"] else {})
    terminal.show(tables.comparison(summary, policies))
    terminal.explain(words.proof(summary), *words.cautions(summary))
    terminal.show(tables.frontier_table(frontier, summary["frontier"]["complete"]).about(summary))
