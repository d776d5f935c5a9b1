"""How near each algorithm ends to the exact optimum with its default settings, over seeds, through the real command."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from common import command, run_parts, table

from rarediag.model.generate import random_scenario
from rarediag.model.scenario_file import scenario_text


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
    shipped = sweep("algo=glob(*) env=doctors5,doctors10 seed=range(10)")
    # Costs in hundredths, days or euros, and both readings of the chances.
    drawn = {
        f"{i}.yaml": random_scenario(900 + i, 8, 4 + i, ["per_visit", "once"][i % 2], 10.0 ** (i - 2)) for i in range(7)
    }
    random = sweep(f"algo=glob(*) env={','.join(drawn)}", {name: scenario_text(each) for name, each in drawn.items()})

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
    jobs = sweep("env=hpo algo=qrdqn,ppo seed=range(5)", before="build out=hpo").groupby("algo")
    rows = (
        [f"`{algo}`", within(own, 0.01), f"{own['mean'].mean():.3f}", f"{own['train_seconds'].median():.0f}"]
        for algo, own in jobs
    )
    table("On the default HPO scenario", ["algorithm", "within 1%", "mean", "seconds"], rows)


run_parts(algorithms, penalties, cartpole, hpo)
