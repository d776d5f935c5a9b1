"""The thesis's four algorithms after equal tuning: the same searches, trials, steps and seeds for each.

Two searches can find winners that differ by more than the algorithms do. So each algorithm gets several, and the
intervals are over those.
"""

import tempfile
from collections.abc import Iterator
from itertools import product

import numpy as np
from common import run_parts, table
from joblib import Parallel, delayed

import rarediag
from rarediag.tuning.confirmation import Confirmation, interval

ALGORITHMS = "qrdqn", "ppo", "dqn", "a2c"  # in the thesis's order
SEARCHES, TRIALS, FRESH_SEEDS = 5, 20, 8


def tuned(algo: str, steps: int, seed: int) -> Confirmation:
    with tempfile.TemporaryDirectory() as out:
        found = rarediag.tune(algo=algo, steps=steps, seed=seed, trials=TRIALS, confirm=FRESH_SEEDS, workers=1, out=out)
    assert found.exact and found.optimum.proven and not found.best.failed + found.default.failed
    return Confirmation(**found.record())


def rows(searches: dict[str, list[Confirmation]]) -> Iterator[list[str]]:
    regrets = {algo: np.array([100 * each.best.regret for each in found]) for algo, found in searches.items()}
    ranked = sorted(searches, key=lambda algo: regrets[algo].mean())
    for algo in ranked:
        own, found = interval(regrets[algo]), searches[algo]
        leads = {other: interval(regrets[other] - regrets[algo]) for other in ranked}
        beaten = [f"`{other}` ({lead.low:.1f} to {lead.high:.1f})" for other, lead in leads.items() if lead.low > 0]
        yield [
            f"`{algo}`",
            f"{np.mean([each.default.regret for each in found]):.1%}",
            f"{own.estimate:.1f}% ({max(own.low, 0):.1f} to {own.high:.1f})",
            f"{sum(each.best.at_optimum for each in found)}/{SEARCHES * FRESH_SEEDS}",
            ", ".join(beaten),
        ]


def compare(steps: int) -> None:
    found = iter(
        Parallel(n_jobs=-1, batch_size=1)(
            delayed(tuned)(algo, steps, seed) for algo, seed in product(ALGORITHMS, range(SEARCHES))
        )
    )
    searches = {algo: [next(found) for _ in range(SEARCHES)] for algo in ALGORITHMS}
    header = ["Algorithm", "Regret, defaults", "Regret, tuned", "Tuned runs at the optimum", "Shown to beat, by points"]
    table(f"doctors10, {steps:,} steps", header, rows(searches))


def short() -> None:
    compare(4096)


def long() -> None:
    compare(12_288)


if __name__ == "__main__":
    run_parts(short, long)
