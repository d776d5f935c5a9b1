"""How near `fit` comes to the truth on simulated logs, how often it claims a gain, and how it scales."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from common import command, run_parts, table
from log_designs import GAIN, NO_GAIN, Clinic

from rarediag.api.fit import fitted
from rarediag.cohort.recovery import parameter_errors
from rarediag.cohort.results import Fit, Interval
from rarediag.cohort.simulation import sampled_blocks, simulate, write_log
from rarediag.config.commands import Columns, FitSettings
from rarediag.evaluation.evaluate import evaluate
from rarediag.evaluation.objective import MEAN
from rarediag.evaluation.orders import order_cost
from rarediag.model import RuleScenario, Scenario, load_scenario
from rarediag.model.generate import random_scenario
from rarediag.model.policy import Opened
from rarediag.planning.yardstick import Yardstick

DOCTORS10 = load_scenario("doctors10")
LOGS, SIZES = 100, (300, 2000)


def fit_of(clinic: Clinic, patients: int, seed: int) -> Fit:
    with tempfile.TemporaryDirectory() as folder:
        pa.csv.write_csv(pa.table(clinic.log(patients, seed)), f"{folder}/log.csv")
        return fitted(FitSettings(log=f"{folder}/log.csv", columns=Columns(cost="price")))[1]


def verdicts() -> None:
    def holds(interval: Interval, truth: float) -> bool:
        return interval.low - 1e-6 <= truth <= interval.high + 1e-6

    def outcome(clinic: Clinic, fit: Fit) -> list[bool]:
        def truth(opening: list[str]) -> dict[str, float]:
            return clinic.gain([int(name[1:]) for name in opening])

        claims = fit.finding == "gain"
        return [
            claims,
            claims and fit.order[0] == "s3",
            fit.order[0] == "s3",
            *(holds(means.gain, truth(fit.plan.opening)[name]) for name, means in fit.measures.items()),
            all(holds(each.gain, truth(each.opening)["days"]) for each in fit.openings),
        ]

    def row(name: str, clinic: Clinic) -> list[str]:
        counts = [np.sum([outcome(clinic, fit_of(clinic, size, seed)) for seed in range(LOGS)], 0) for size in SIZES]
        return [name, *(" / ".join(map(str, pair)) for pair in zip(*counts, strict=True))]

    header = ["", "gain claimed", "for s3", "s3 first", "holds: specialists", "visits", "days", "money", "all openings"]
    title = f"Of {LOGS} logs of {' / '.join(f'{size:,}' for size in SIZES)} patients"
    table(title, header, (row(*item) for item in (NO_GAIN | GAIN).items()))


def accuracy() -> None:
    def errors(scenario: Scenario, seed: int) -> list[float]:
        with tempfile.TemporaryDirectory() as folder:
            blocks = sampled_blocks(scenario, scenario.wandering, 40_000, seed, 0.08, "none")
            write_log(Path(folder, "log.csv"), blocks, "long", with_diseases=False)
            fit, truth = fitted(FitSettings(log=f"{folder}/log.csv"))[1], Yardstick(scenario)
        plan = evaluate(scenario, Opened(scenario.wandering, scenario.indices(fit.plan.opening))).cost.mean
        order = order_cost(scenario, scenario.indices(fit.order)).mean
        ratios = [
            fit.plan.mean / plan,
            fit.current_practice.mean / truth.wandering.cost.mean,
            order / truth.optimum(MEAN).score,
            fit.plan.network_mean / order,
        ]
        covered = fit.gain.low <= truth.wandering.cost.mean - plan <= fit.gain.high
        return [*(100 * abs(ratio - 1) for ratio in ratios), covered]

    def counted(seed: int) -> Scenario:
        drawn = random_scenario(500 + seed, 10 - seed % 4, 4 + seed % 5, ["per_visit", "once"][seed // 5 % 2])
        return RuleScenario(drawn.specialists, [1] * drawn.n, drawn.entries, drawn.draw)

    def row(name: str, scenarios: list[Scenario]) -> list[str]:
        found = np.array([errors(scenario, seed) for seed, scenario in enumerate(scenarios)])
        cells = [f"{np.median(column):.1f}% ({column.max():.1f}%)" for column in found.T[:4]]
        return [name, *cells, f"{found[:, 4].sum():.0f}"]

    header = ["", "error of plan.mean", "of current practice", "order above the best", "error of the model", "held"]
    sets = {"doctors10": [DOCTORS10] * 30, "random": [counted(seed) for seed in range(30)]}
    table("The median (and worst) of 30 logs of 40,000 patients", header, (row(*item) for item in sets.items()))


def recovery() -> None:
    sizes = [10_000, 40_000, 160_000, 640_000]
    columns = parameter_errors(load_scenario("doctors5"), sizes, 3, 0.08, 0)
    errors = columns["diagnosis_error"].reshape(len(sizes), 3, -1).mean(axis=1)
    rows = ([f"{size:,}", *(f"{error:.3f}" for error in row)] for size, row in zip(sizes, errors, strict=True))
    table("L2 error on doctors5, with names for the diagnosed only", ["patients", *columns["estimator"][:3]], rows)


def scale() -> None:
    for _ in range(2):  # the first time compiles
        started = time.perf_counter()
        patients = sum(len(block.length) for block in simulate(DOCTORS10, DOCTORS10.wandering, 2_000_000, 0))
    print(f"\nSimulation before writing: {patients / (time.perf_counter() - started):,.0f} patients a second")

    def row(patients: int, specialists: int) -> list[str]:
        with tempfile.TemporaryDirectory() as folder:
            if specialists == DOCTORS10.n:
                command(f"simulate patients={patients} dropout=0.08 out=log", folder)
            else:
                wide_log(patients, specialists, Path(folder, "log"))
            seconds, memory = command("fit log=log/visits.csv out=fit", folder)
            size = sum(path.stat().st_size for path in Path(folder, "fit").iterdir()) / 1e6
            return [f"{patients:,}", str(specialists), f"{seconds:.1f}", f"{memory:,.0f}", f"{size:.1f}"]

    header = ["patients", "specialists", "seconds", "memory, MB", "folder, MB"]
    sizes = (171_000, 10), (1_710_000, 10), (104_000, 62)
    table("fit on a million rows, ten million, and a million with covariates", header, (row(*size) for size in sizes))


def wide_log(patients: int, specialists: int, folder: Path) -> None:
    """Random referrals at real dates, with three covariates and 300 diseases."""
    rng = np.random.default_rng(0)
    length = rng.geometric(0.104, patients).clip(max=specialists)
    patient, depth = np.nonzero(np.arange(specialists) < length[:, None])
    found = (depth == length[patient] - 1) & (rng.random(patients) < 0.7)[patient]
    traits = {
        "age": rng.integers(0, 90, patients),
        "sex": rng.integers(0, 2, patients),
        "site": rng.integers(0, 8, patients),
    }
    columns = {
        "patient": patient,
        "date": np.datetime64("2020-01-01") + 60 * depth + rng.integers(0, 50, len(depth)),
        "specialist": rng.random((patients, specialists)).argsort(axis=1)[patient, depth],
        "diagnosed": found,
        "disease": pd.Series(rng.integers(0, 300, len(depth))).map("disease {}".format).where(found),
    }
    folder.mkdir()
    pa.csv.write_csv(pa.table(columns | {name: each[patient] for name, each in traits.items()}), folder / "visits.csv")


run_parts(verdicts, accuracy, recovery, scale)
