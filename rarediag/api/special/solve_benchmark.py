"""`solve` on an exploration benchmark: policy iteration, checked by value iteration."""

from collections.abc import Callable

import numpy as np

from rarediag.api.results.returned import Returned, folder_if
from rarediag.config.commands import SolveSettings
from rarediag.errors import UserError
from rarediag.files import store
from rarediag.model.benchmarks import BENCHMARKS
from rarediag.planning.dynamic_programming import DISCOUNT, policy_iteration, score_moments, value_iteration
from rarediag.reports.blocks import Block, Table
from rarediag.runs.finished import Moments


class SolvedBenchmark(Returned):
    HEADLINE = ("reward.mean", "actions")

    actions: list[int]  # by state
    values: list[float]
    reward: Moments  # of an episode
    proven: bool = True


def solve_benchmark(config: SolveSettings, writes: bool, announce: Callable[[list[Block]], None]) -> SolvedBenchmark:
    if config.alpha or config.cvar or config.first:
        raise UserError("alpha=, cvar= and first= are for scenarios of specialists")
    mdp = BENCHMARKS[config.env.name]()
    actions, values = policy_iteration(mdp)
    iterated = value_iteration(mdp).max(axis=1)
    mean, variance = score_moments(mdp, np.eye(mdp.legal.shape[1])[actions])
    rows = [
        [str(state), str(actions[state]), f"{values[state]:,.4f}", f"{iterated[state]:,.4f}"]
        for state in range(len(values))
    ]
    header = ["state", "action", "policy iteration", "value iteration"]
    note = f"It scores {mean:,.3f} an episode."
    description: list[Block] = [Table(f"The optimal policy and its values at γ = {DISCOUNT}", header, rows, note)]
    with folder_if(writes, config.out, "solve") as folder:
        reward = Moments(mean=mean, variance=variance)
        solved = SolvedBenchmark(
            actions=actions.tolist(), values=values.tolist(), reward=reward, folder=folder, description=description
        )
        if folder:
            store.write_record(folder / store.SUMMARY, solved.record())
    announce(description)
    return solved
