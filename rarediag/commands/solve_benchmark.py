"""`rarediag solve` on an exploration benchmark: policy iteration, checked by value iteration."""

import numpy as np

from rarediag.commands import terminal
from rarediag.config.commands import SolveSettings
from rarediag.errors import UserError
from rarediag.files import store
from rarediag.model.benchmarks import BENCHMARKS
from rarediag.planning.dynamic_programming import DISCOUNT, policy_iteration, score_moments, value_iteration
from rarediag.reports import tables


def solve_benchmark(config: SolveSettings) -> None:
    if config.alpha or config.cvar or config.first:
        raise UserError("alpha=, cvar= and first= are for scenarios of specialists")
    mdp = BENCHMARKS[config.env.name]()
    (actions, values), iterated = policy_iteration(mdp), value_iteration(mdp).max(axis=1)
    mean, variance = score_moments(mdp, np.eye(mdp.legal.shape[1])[actions])
    with store.new_folder(config.out, "solve") as folder:
        solution = {
            "actions": actions.tolist(),
            "values": values.tolist(),
            "reward": {"mean": mean, "variance": variance},
        }
        store.write_record(folder / store.SUMMARY, solution | {"proven": True})
    rows = [
        [str(state), str(actions[state]), f"{values[state]:,.4f}", f"{iterated[state]:,.4f}"]
        for state in range(len(values))
    ]
    header, note = ["state", "action", "policy iteration", "value iteration"], f"It scores {mean:,.3f} an episode."
    terminal.show(tables.Table(f"The optimal policy and its values at γ = {DISCOUNT}", header, rows, note))
    terminal.show_folder(folder)
