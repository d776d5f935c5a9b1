"""How near `fit` comes to the truth on simulated logs, how often it finds a gain, and how it scales."""

import tempfile
import time
from dataclasses import replace

import numpy as np
from common import command, run_parts, table

from rarediag.cohort.network import Estimator
from rarediag.cohort.pathways import Cohort
from rarediag.cohort.recovery import parameter_errors
from rarediag.cohort.simulation import joined, simulate
from rarediag.cohort.study import study
from rarediag.evaluation.objective import MEAN
from rarediag.evaluation.orders import order_cost
from rarediag.model import RuleScenario, Scenario, load_scenario
from rarediag.model.generate import random_scenario
from rarediag.planning.yardstick import Yardstick

DOCTORS10 = load_scenario("doctors10")


def log_of(scenario: Scenario, patients: int, seed: int) -> Cohort:
    return joined(simulate(scenario, scenario.wandering, patients, seed, dropout=0.08, naming="none"))


def accuracy() -> None:
    def errors(scenario: Scenario, seed: int) -> list[float]:
        summary, truth = study(log_of(scenario, 40_000, seed), Estimator()).summary, Yardstick(scenario)
        plan = order_cost(scenario, scenario.indices(summary["order"])).mean
        ratios = [
            plan / truth.optimum(MEAN).score,
            summary["plan"]["mean"] / plan,
            summary["current_practice"]["mean"] / truth.wandering.cost.mean,
        ]
        covered = summary["gain"]["low"] <= truth.wandering.cost.mean - plan <= summary["gain"]["high"]
        return [
            *(100 * abs(ratio - 1) for ratio in ratios),
            100 * (summary["plan"]["network_mean"] / plan - 1),
            covered,
        ]

    def counted(seed: int) -> Scenario:
        drawn = random_scenario(500 + seed, 10 - seed % 4, 4 + seed % 5, ["per_visit", "once"][seed // 5])
        return RuleScenario(drawn.specialists, [1] * drawn.n, drawn.entries, drawn.draw)

    def row(name: str, scenarios: list[Scenario]) -> list[str]:
        found = np.array([errors(scenario, seed) for seed, scenario in enumerate(scenarios)])
        return [name, *(f"{value:.1f}%" for value in np.median(found[:, :4], axis=0)), f"{found[:, 4].sum():.0f}/10"]

    header = ["", "plan above optimum", "error of plan.mean", "of current practice", "of the network", "gain covered"]
    sets = {"doctors10": [DOCTORS10] * 10, "random": [counted(seed) for seed in range(10)]}
    table("Medians over 10 logs of 40,000 patients", header, (row(*item) for item in sets.items()))


def gains() -> None:
    def noise(cohort: Cohort, seed: int) -> Cohort:
        orders = np.random.default_rng([seed, 1]).random((len(cohort.length), 10)).argsort(axis=1)
        return replace(cohort, specialist=orders[cohort.patient, cohort.depth])

    def found(noisy: bool) -> int:
        logs = (noise(log, seed) if noisy else log for seed in range(100) for log in [log_of(DOCTORS10, 5000, seed)])
        return sum(study(log, Estimator()).summary["gain"]["low"] > 0 for log in logs)

    rows = ([name, found(noisy)] for name, noisy in {"specialists replaced by noise": True, "doctors10": False}.items())
    table("Logs of 5,000 patients with gain.low above zero", ["", "of 100"], rows)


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

    def row(patients: int) -> list[str]:
        with tempfile.TemporaryDirectory() as folder:
            writing, _ = command(f"simulate patients={patients} dropout=0.08 out=log", folder)
            fitting, memory = command("fit log=log/visits.csv out=fit", folder)
            return [f"{patients:,}", f"{writing:.1f}", f"{fitting:.1f}", f"{memory:,.0f}"]

    header = ["patients", "simulate, s", "fit, s", "fit, MB"]
    table("A million rows and ten million, with disease names", header, map(row, (171_000, 1_710_000)))


run_parts(accuracy, gains, recovery, scale)
