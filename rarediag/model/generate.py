"""Random scenarios, for tests and benchmarks that must not depend on the shipped ones."""

import numpy as np

from rarediag.model.rules import Disease, Rule, RuleScenario
from rarediag.model.sets import set_of


def random_scenario(
    seed: int, specialists: int, diseases: int, draw: str = "per_visit", cost_unit: float = 1.0
) -> RuleScenario:
    """Costs of 1 to 5 units, and diseases of unequal prevalence with one or two rules of up to three specialists."""
    rng = np.random.default_rng(seed)

    def rule() -> Rule:
        size = rng.integers(1, min(specialists, 3) + 1)
        return Rule(set_of(rng.choice(specialists, size, replace=False)), round(rng.uniform(0.2, 0.95), 2))

    entries = [
        Disease(f"disease {d + 1}", rng.uniform(0.2, 1), tuple(rule() for _ in range(rng.integers(1, 3))))
        for d in range(diseases)
    ]
    costs = cost_unit * rng.uniform(1, 5, specialists).round(1)
    return RuleScenario([f"specialist {i + 1}" for i in range(specialists)], costs.tolist(), entries, draw)
