"""The share of patients still undiagnosed at every set of specialists, where that depends on the set alone."""

import numpy as np

from rarediag.compiled import kernel
from rarediag.model import RuleScenario

_NOISE = 1e-13  # what rounding leaves of a share that is zero


def waiting_by_set(scenario: RuleScenario) -> np.ndarray:
    """For `draw: once`: (2ⁿ,), in about n·2ⁿ steps however many diseases there are."""
    by_chance = np.lexsort((-scenario.chances, scenario.rule_diseases))
    worth = (scenario.chances * scenario.prevalence[scenario.rule_diseases])[by_chance]
    table = _inclusion_exclusion(scenario.n, scenario.starts, scenario.needs[by_chance], worth)
    for bit in range(scenario.n):  # give each set the sum over its subsets
        halves = table.reshape(-1, 2, 1 << bit)
        halves[:, 1] += halves[:, 0]
    np.subtract(1, table, out=table)
    table[table < _NOISE] = table[-1] = 0
    return table


def table_work(scenario: RuleScenario) -> float:
    """A ceiling on the steps that `waiting_by_set` takes."""
    rules = np.diff(scenario.starts)
    return float(scenario.n * 2**scenario.n / 4 + rules @ 2.0 ** np.minimum(rules, scenario.n))


@kernel
def _inclusion_exclusion(n: int, starts: np.ndarray, needs: np.ndarray, worth: np.ndarray) -> np.ndarray:
    """Weights on sets whose sum over the subsets of S is the share diagnosed by S.

    A disease's rules come best first, and one counts where it holds and none before it does. "None so far" is a
    signed sum of terms "S contains this set", which each rule multiplies by 1 − "S contains the rule".
    """
    weights = np.zeros(1 << n)
    for disease in range(len(starts) - 1):
        none_so_far = {0: 1.0}
        for rule in range(starts[disease], starts[disease + 1]):
            for term, sign in list(none_so_far.items()):
                both = term | needs[rule]
                weights[both] += worth[rule] * sign
                none_so_far[both] = none_so_far.get(both, 0.0) - sign
    return weights
