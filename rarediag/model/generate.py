"""Random scenarios, for tests and benchmarks that must not depend on the shipped ones."""

import numpy as np

from rarediag.model.findings import Sign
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


def with_random_signs(scenario: RuleScenario, seed: int, each: int = 1) -> RuleScenario:
    """`each` signs a specialist. A disease tends to show those of the specialists that it needs, and one other."""
    rng = np.random.default_rng(seed)
    signs = [Sign(f"sign {i + 1}", 1 << i % scenario.n) for i in range(each * scenario.n)]

    def shown(disease: Disease) -> tuple[tuple[int, float], ...]:
        needed = [i for i, sign in enumerate(signs) if any(sign.finders & rule.seen for rule in disease.rules)]
        listed = {*needed, int(rng.integers(len(signs)))}
        return tuple((i, round(rng.uniform(0.3, 0.9), 2)) for i in sorted(listed))

    entries = [disease._replace(signs=shown(disease)) for disease in scenario.entries]
    return scenario.changed(entries=entries, signs=signs, background=0.05)


def with_random_waits(scenario: RuleScenario, seed: int) -> RuleScenario:
    """About half of the specialists cost 2 to 4 times as much on one visit in three."""
    rng = np.random.default_rng(seed)
    costs = [[cost, cost, cost * rng.integers(2, 5)] if rng.random() < 0.5 else cost for cost in scenario.costs]
    return scenario.changed(costs=costs)
