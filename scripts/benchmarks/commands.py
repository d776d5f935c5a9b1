"""Every command as a user calls it, start-up included, on small and large inputs; and the planner alone."""

import json
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import permutations
from pathlib import Path

import numpy as np
from common import call, command, run_parts, table

from rarediag.algorithms import algorithm_names, describe_algorithm
from rarediag.envs.batched import BatchedPathways
from rarediag.model import load_scenario
from rarediag.model.generate import random_scenario, with_random_signs
from rarediag.model.scenario_file import scenario_text
from rarediag.planning.orders.planner import OrderPlanner

LARGE = {"once20.yaml": (20, 1000, "once"), "large.yaml": (50, 5000, "per_visit"), "wide.yaml": (50, 2000, "per_visit")}


def with_scenarios(folder: str) -> None:
    for name, size in LARGE.items():
        Path(folder, name).write_text(scenario_text(random_scenario(77, *size)))


def summary_of(folder: str, name: str) -> dict:
    return json.loads(Path(folder, name, "summary.json").read_bytes())


def commands() -> None:
    lines = [
        "train algo=qrdqn_var alpha=0.5 out=run",
        "solve",
        "evaluate run=run",
        "recommend seen=[neurologist]",
        "recommend run=run seen=[neurologist]",
        "report run=run",
        "simulate patients=40000 dropout=0.08 out=log",
        "fit log=log/visits.csv out=fit",
        "solve env=fit",
        "build out=hpo",
        "solve env=hpo",
        "recommend env=hpo seen=[neurology]",
        "solve env=once20.yaml out=once20",
        "solve env=wide.yaml out=wide",
        "recommend env=large.yaml",
        "simulate env=large.yaml patients=40000 dropout=0.08 out=big",
        "fit log=big/visits.csv",
        "estimators",
        "train init=run steps=20000",
        "train -m algo=sarsa env=doctors5 steps=2000 seed=range(200) out=many",
        "report run=many figures=pdf",
        "tune algo=sarsa env=doctors5 steps=2000 trials=12",
    ]
    calls = [
        "train(alpha=0.5)",
        "report(run='many')",
        "tune(algo='sarsa', env='doctors5', steps=2000, trials=12)",
        "solve()",
        "solve(env='signs10')",
        "solve(env='once20.yaml')",
        "solve(env='hpo')",
        "evaluate(run='run')",
        "recommend(seen=['neurologist'])",
        "recommend(run='run', seen=['neurologist'])",
        "recommend(env='hpo', seen=['neurology'])",
        "simulate(patients=40000, dropout=0.08)",
        "fit(log='log')",
        "fit(log='big')",
        "build()",
        "estimators()",
    ]
    with tempfile.TemporaryDirectory() as folder:
        with_scenarios(folder)

        def row(line: str, **environment: str) -> list[str]:
            seconds, memory = command(line, folder, **environment)
            return [
                f"`{line.partition(' out=')[0]}`{', first ever run' * bool(environment)}",
                f"{seconds:.1f}",
                f"{memory:,.0f}",
            ]

        def rows() -> Iterator[list[str]]:
            yield from map(row, lines)
            for number, line in enumerate(["train algo=qrdqn_var alpha=0.5", "solve"]):
                yield row(line, NUMBA_CACHE_DIR=f"{folder}/cache{number}")

        def call_row(expression: str) -> list[str]:
            first, second, memory = call(expression, folder)
            return [f"`{expression}`", f"{first:.1f}", f"{second:.2f}", f"{memory:,.0f}"]

        table("Commands", ["command", "seconds", "MB"], rows())
        table("Python functions", ["call", "the first time, s", "again, s", "MB"], map(call_row, calls))
        for name in "once20", "wide":
            plan = summary_of(folder, name)
            figures = f"mean {plan['score']:.2f}, bound {plan['lower_bound']:.2f}, greedy {plan['greedy']['score']:.2f}"
            print(f"{name}: proven {plan['proven']}, {figures}")


def trees() -> None:
    scenarios = {
        "signs13.yaml": with_random_signs(random_scenario(77, 13, 50, "once"), 77),
        "signs25.yaml": with_random_signs(random_scenario(77, 25, 200, "once"), 77, each=2),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, scenario in scenarios.items():
            Path(folder, name).write_text(scenario_text(scenario))

        def row(number: int, line: str) -> list[object]:
            seconds, memory = command(f"{line} out={number}", folder)
            result = summary_of(folder, str(number))
            means = (f"{policy['cost']['mean']:.2f}" for policy in (result, result["best_order"]))
            return [f"`{line}`", *means, result.get("proven", ""), f"{seconds:.1f}", f"{memory:,.0f}"]

        lines = [f"solve env={name}" for name in ("signs10", *scenarios)]
        lines += [f"train env=signs10 algo={algo}" for algo in ("ppo", "qrdqn_var")]
        header = ["command", "mean", "best order", "proven", "seconds", "MB"]
        table("Trees", header, (row(*numbered) for numbered in enumerate(lines)))


def large() -> None:
    with tempfile.TemporaryDirectory() as folder:
        with_scenarios(folder)

        def rows() -> Iterator[list[str]]:
            seconds, memory = command("solve env=large.yaml out=plan", folder)
            plan = summary_of(folder, "plan")
            yield ["`solve`", f"{plan['score']:.1f}", f"{seconds:.0f}", f"{memory:,.0f}"]
            for name in "greedy", "most_needed_first", "wandering":
                yield [name.replace("_", " "), f"{plan[name]['score']:.1f}", "", ""]
            yield ["lower bound", f"{plan['lower_bound']:.1f}", "", ""]
            for algo in "ppo", "qrdqn":
                seconds, memory = command(f"train env=large.yaml algo={algo} out={algo}", folder)
                yield [f"`{algo}`", f"{summary_of(folder, algo)['score']:.1f}", f"{seconds:.0f}", f"{memory:,.0f}"]

        table("50 specialists and 5,000 diseases", ["", "mean cost", "seconds", "MB"], rows())

    def step_time(diseases: int) -> float:
        env = BatchedPathways(random_scenario(77, 50, diseases), 64)
        seen, started = env.reset(), time.perf_counter()
        for _ in range(5000):
            seen = env.step(seen.argmin(axis=1))[0]
        return time.perf_counter() - started

    few, many = np.min([[step_time(50), step_time(5000)] for _ in range(3)], axis=0)
    print(f"\nAn environment step with 5,000 diseases costs {many / few:.2f} times one with 50")


def algorithms() -> None:
    with tempfile.TemporaryDirectory() as folder:
        with_scenarios(folder)

        def row(algo: str) -> list[str]:
            small, _ = command(f"train algo={algo} out={algo}", folder)
            cells = [f"`{algo}`", f"{small:.1f}", f"{summary_of(folder, algo)['train_seconds']:.1f}"]
            if describe_algorithm(algo).is_tabular:
                return [*cells, "", ""]
            seconds, memory = command(f"train algo={algo} env=large.yaml steps=25600 evaluation.points=25", folder)
            return [*cells, f"{seconds:.1f}", f"{memory:,.0f}"]

        header = ["algorithm", "default run, s", "of which learning", "25,600 steps of 50 × 5,000, s", "MB"]
        names = [name for name in algorithm_names() if not describe_algorithm(name).is_continuous]
        table("Each algorithm's whole command", header, map(row, names))


def sweep() -> None:
    """The two take turns, three times, since a shared machine's speed drifts within minutes."""

    def rows() -> Iterator[list[object]]:
        for _ in range(3):
            with tempfile.TemporaryDirectory() as folder:
                serial, _ = command("train -m seed=range(20) hydra/launcher=basic out=serial", folder)
                parallel, _ = command("train -m seed=range(20) out=parallel", folder)
                curves = {Path(folder, name, "all_curves.csv").read_bytes() for name in ("serial", "parallel")}
                alone, together = (
                    sum(summary_of(folder, f"{name}/seed-{seed}")["train_seconds"] for seed in range(20))
                    for name in ("serial", "parallel")
                )
            ratios = f"{parallel / serial:.2f}", f"{together / alone:.2f}"
            yield [f"{serial:.0f}", f"{parallel:.0f}", *ratios, len(curves) == 1]

    header = ["in turn, s", "at once, s", "ratio", "a job's own slowdown", "same curves"]
    table("A sweep of 20 jobs", header, rows())


def planner() -> None:
    scenario = load_scenario("doctors10")

    def enumerate_orders() -> float:
        """One block of orders for each opening, with the misses looked up by set."""
        sets = np.arange(1024)
        missed = 1 - scenario.hazards(sets & (sets - 1), np.bitwise_count((sets & -sets) - 1).astype(np.int64))
        rests, best = np.array(list(permutations(range(9)))), np.inf
        for first in range(10):
            seen, waiting, mean = np.full(len(rests), 1 << first), scenario.prevalence, 1.0
            for column in np.delete(np.arange(10), first)[rests].T:
                waiting = waiting * missed[seen]
                mean, seen = mean + waiting.sum(axis=1), seen | 1 << column
            best = min(best, np.min(mean))
        return best

    def timed(solve: Callable[[], float]) -> tuple[float, float]:
        started = time.perf_counter()
        return solve(), time.perf_counter() - started

    ours = min((timed(lambda: OrderPlanner(scenario).solve().score) for _ in range(5)), key=lambda each: each[1])
    brute = timed(enumerate_orders)
    print(f"\ndoctors10: {ours[0]:.6f} in {1000 * ours[1]:.1f} ms; enumeration {brute[0]:.6f} in {brute[1]:.1f} s")


run_parts(commands, trees, large, algorithms, sweep, planner)
