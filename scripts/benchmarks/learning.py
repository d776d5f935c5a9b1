"""How near each algorithm ends to the exact optimum with its default settings, over seeds, through the real command."""

import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from common import command, run_parts, table

from rarediag.agents import make_agent
from rarediag.agents.referrals import AgentPolicy
from rarediag.algorithms import describe_algorithm
from rarediag.envs.encoder import Encoder
from rarediag.evaluation.evaluate import evaluate
from rarediag.evaluation.objective import Objective
from rarediag.model import Scenario, load_scenario
from rarediag.model.generate import random_scenario, with_random_signs, with_random_waits
from rarediag.model.scenario_file import scenario_text
from rarediag.planning.budget import Budget
from rarediag.planning.planner import Planner

OBJECTIVES = [*map(Objective, (0, 0.5, 1, 1.5, 2, 3)), Objective(cvar=0.1), Objective(cvar=0.25)]


def sweep(line: str, files: dict[str, str] | None = None, before: str = "") -> pd.DataFrame:
    """A row for each job, with what its agent believes of the variance."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in (files or {}).items():
            Path(folder, name).write_text(content)
        if before:
            command(before, folder)
        command(f"train -m {line} evaluation.points=1 out=sweep", folder)
        jobs = pd.read_csv(Path(folder, "sweep/results.csv"))
        summaries = [json.loads(Path(folder, "sweep", job, "summary.json").read_bytes()) for job in jobs["job"]]
    return jobs.assign(learned_variance=[summary.get("learned", {}).get("variance") for summary in summaries])


def within(jobs: pd.DataFrame, share: float) -> str:
    return f"{(jobs['regret'] <= share).sum()}/{len(jobs)}"


def algorithms() -> None:
    every = "algo=glob(*,exclude=frontier_*)"  # those have a table of their own
    shipped = sweep(f"{every} env=doctors5,doctors10 seed=range(10)")
    # Costs in hundredths, days or euros, and both readings of the chances.
    drawn = {
        f"{i}.yaml": random_scenario(900 + i, 8, 4 + i, ["per_visit", "once"][i % 2], 10.0 ** (i - 2)) for i in range(7)
    }
    random = sweep(f"{every} env={','.join(drawn)}", {name: scenario_text(each) for name, each in drawn.items()})

    def row(algo: str) -> list[str]:
        five, ten = (shipped[(shipped["algo"] == algo) & (shipped["env"] == env)] for env in ("doctors5", "doctors10"))
        regrets = ten["regret"].mean(), random.loc[random["algo"] == algo, "regret"].median()
        return [
            f"`{algo}`",
            within(five, 0.01),
            within(ten, 0.01),
            *(f"{r:.1%}" for r in regrets),
            f"{ten['train_seconds'].median():.1f}",
        ]

    header = [
        "algorithm",
        "within 1% on doctors5",
        "on doctors10",
        "mean regret there",
        "median regret on random",
        "seconds",
    ]
    table("Final policies", header, map(row, shipped["algo"].unique()))
    ratios = (own := shipped.query("algo == 'qrdqn_var' and env == 'doctors10'"))["learned_variance"] / own["variance"]
    print(f"\nqrdqn_var on doctors10: learned variance / true variance is {ratios.min():.2f} to {ratios.max():.2f}")


def trees() -> None:
    shipped = sweep("algo=ppo,qrdqn_var env=signs10 seed=range(10)")
    drawn = {
        f"{i}.yaml": with_random_signs(random_scenario(800 + i, 8, 4 + i, ["per_visit", "once"][i % 2]), 800 + i)
        for i in range(7)
    }
    files = {name: scenario_text(each) for name, each in drawn.items()}
    random = sweep(f"algo=ppo,qrdqn_var env={','.join(drawn)}", files)
    assert random["optimum_proven"].all()
    rows = (
        [f"`{algo}`", within(own, 0.01), f"{own['regret'].median():.1%}", f"{others['regret'].median():.1%}"]
        for (algo, own), (_, others) in zip(shipped.groupby("algo"), random.groupby("algo"), strict=True)
    )
    table("Against the best tree", ["algorithm", "within 1% on signs10", "median regret there", "on random"], rows)


def penalties() -> None:
    def rows() -> Iterator[list[str]]:
        for alpha, jobs in sweep("algo=qrdqn_var alpha=0.5,1,2 seed=range(10)").groupby("alpha"):
            yield [f"{alpha:g}", within(jobs, 0.01), within(jobs, 0.04), f"{jobs['regret'].mean():.1%}"]

    table("qrdqn_var on doctors10", ["α", "within 1%", "within 4%", "mean regret"], rows())
    jobs = sweep("algo=ppo_var algo.max_variance=4.5 seed=range(10)")
    met = (jobs["variance"] <= 4.5) & (jobs["mean"] <= 6.5)
    print(f"\nppo_var, bound 4.5: {met.sum()}/10 within it at a mean ≤ 6.5; median mean {jobs['mean'].median():.2f}")


def cartpole() -> None:
    print(f"\nCartPole-v1, final mean return by seed: {sweep('experiment=cartpole seed=range(5)')['mean'].tolist()}")


def hpo() -> None:
    jobs = sweep("env=hpo algo=qrdqn,ppo seed=range(3)", before="build out=hpo").groupby("algo")
    rows = (
        [f"`{algo}`", within(own, 0.02), f"{own['mean'].mean():.3f}", f"{own['train_seconds'].median():.0f}"]
        for algo, own in jobs
    )
    table("On the default HPO scenario", ["algorithm", "within 2%", "mean", "seconds"], rows)


def frontier_rows(name: str, scenarios: list[Scenario], seeds: int) -> Iterator[list[str]]:
    """One default run for each scenario and seed, judged by every objective. It is in Python, to plan only once."""
    plans = [[Planner(each).solve(aim, budget=Budget(30))[0] for aim in OBJECTIVES] for each in scenarios]
    assert all(plan.proven for own in plans for plan in own)
    for algo in "frontier_q", "frontier_dqn":
        regrets, seconds = [], []
        for scenario, best in zip(scenarios, plans, strict=True):
            steps = describe_algorithm(algo).default_steps("pathways", scenario.n, bool(scenario.signs))
            for seed in range(seeds):
                started = time.process_time()
                agent = make_agent(algo, scenario, seed=seed).learn(steps)
                seconds.append(time.process_time() - started)
                for agent.objective, plan in zip(OBJECTIVES, best, strict=True):
                    cost = evaluate(scenario, AgentPolicy(agent, Encoder(scenario))).cost
                    regrets.append(max(agent.objective.score(cost) / plan.score - 1, 0))
        medians = np.median(np.reshape(regrets, (-1, len(OBJECTIVES))), axis=0)
        yield [name, f"`{algo}`", *(f"{100 * r:.2f}" for r in (*medians, max(regrets))), f"{np.median(seconds):.0f}"]


def frontier_table(*cases: tuple[str, list[Scenario], int]) -> None:
    aims = [f"CVaR {aim.cvar}" if aim.cvar else f"α = {aim.alpha}" for aim in OBJECTIVES]
    rows = (row for case in cases for row in frontier_rows(*case))
    table("Median regret in percent", ["scenario", "learner", *aims, "worst of all", "CPU seconds"], rows)


def frontier() -> None:
    frontier_table(*((f"`{name}`", [load_scenario(name)], 10) for name in ("doctors5", "doctors10")))


def frontier_random() -> None:
    def drawn(first: int, specialists: int) -> list[tuple[Scenario, int]]:
        return [(random_scenario(first + i, specialists, 4 + i, ["per_visit", "once"][i % 2]), i) for i in range(5)]

    frontier_table(
        ("random", [scenario for scenario, _ in drawn(700, 8)], 1),
        ("signs", [with_random_signs(*pair) for pair in drawn(710, 7)], 1),
        ("varying costs", [with_random_waits(*pair) for pair in drawn(720, 7)], 1),
        ("both", [with_random_waits(with_random_signs(scenario, i), i) for scenario, i in drawn(730, 5)], 1),
    )


def continuous() -> None:
    line = "algo=tqc_var env=gym env.id=InvertedPendulum-v5 steps=12000 evaluation.patients=5 seed=range(5)"
    print(f"\nInvertedPendulum-v5, final mean return by seed: {sweep(line)['mean'].tolist()}")


run_parts(algorithms, trees, penalties, frontier, frontier_random, cartpole, continuous, hpo)
