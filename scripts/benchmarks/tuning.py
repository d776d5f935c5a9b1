"""The thesis's four algorithms after equal tuning: the same trials, steps and seeds for each. See docs/thesis.md."""

import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
from common import run_parts, table

import rarediag
from rarediag.tuning.confirmation import Confirmation, interval

ALGORITHMS = "qrdqn", "ppo", "dqn", "a2c"  # in the thesis's order
TRIALS = 30
# Wider than the default spaces, at more computing for each step. A2C has no such key: it learns from a rollout once.
MORE_UPDATES = {
    "qrdqn": {"gradient_steps": [1, 2, 4, 8]},
    "dqn": {"gradient_steps": [1, 2, 4, 8]},
    "ppo": {"n_epochs": [2, 4, 8, 16]},
}


def tuned(algo: str, env: str, steps: int, space: dict[str, Any]) -> Confirmation:
    with tempfile.TemporaryDirectory() as out:
        found = rarediag.tune(algo=algo, env=env, steps=steps, trials=TRIALS, space=space, out=out)
    assert found.exact and found.optimum.proven and not found.best.failed + found.default.failed
    return found


def regrets(found: Confirmation) -> np.ndarray:
    """Of the winner, by fresh seed, in percent."""
    return 100 * (np.array(found.best.scores) / found.optimum.score - 1).round(9)


def rows(found: dict[str, Confirmation]) -> Iterator[list[str]]:
    by_seed = {algo: regrets(each) for algo, each in found.items()}
    ranked = sorted(found, key=lambda algo: by_seed[algo].mean())
    for algo in ranked:
        own, each = interval(by_seed[algo]), found[algo]
        leads = {other: interval(by_seed[other] - by_seed[algo]) for other in ranked}
        beaten = [f"`{other}` ({lead.low:.1f} to {lead.high:.1f})" for other, lead in leads.items() if lead.low > 0]
        yield [
            f"`{algo}`",
            f"{each.default.regret:.1%}",
            f"{own.estimate:.1f}% ({max(own.low, 0):.1f} to {own.high:.1f})",
            f"{each.best.at_optimum}/{len(each.seeds)}",
            f"{each.best.steps_to_optimum:,.0f}" if each.best.steps_to_optimum else "",
            ", ".join(beaten),
        ]


def compare(env: str, steps: int, spaces: dict[str, dict[str, Any]] | None = None) -> None:
    found = {algo: tuned(algo, env, steps, (spaces or {}).get(algo, {})) for algo in ALGORITHMS}
    header = ["", "Regret, defaults", "Regret, tuned", "Seeds at the optimum", "Median steps to it", "Beats, by points"]
    table(f"{env}, {steps:,} steps{', with more updates' if spaces else ''}", header, rows(found))


def short() -> None:
    compare("doctors10", 4096)


def long() -> None:
    compare("doctors10", 16_384)


def signs() -> None:
    compare("signs10", 16_384)


def updates() -> None:
    compare("doctors10", 4096, MORE_UPDATES)


if __name__ == "__main__":
    run_parts(short, long, signs, updates)
