"""Independent truth: the model as docs/scenarios.md states it, in plain Python, and awkward scenarios to try."""

from itertools import permutations

import numpy as np

from rarediag.model import Disease, Rule, RuleScenario


def awkward_scenario(seed, most=6):
    """Both draws, equal or unequal costs, chances of 0 and 1, twin diseases and diseases with no rule."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(1, most + 1))

    def rule():
        needs = rng.choice(n, rng.integers(1, min(n, 3) + 1), replace=False)
        return Rule(sum(1 << int(i) for i in needs), float(rng.choice([0, 1, 0.5, rng.random(), rng.random()])))

    diseases = [
        Disease(f"d{d}", float(rng.choice([1, rng.uniform(0.01, 3)])), tuple(rule() for _ in range(rng.integers(4))))
        for d in range(rng.integers(1, 5))
    ]
    if rng.random() < 0.3:
        diseases.append(diseases[0]._replace(name="twin"))
    costs = [np.ones(n), rng.integers(1, 4, n), rng.uniform(0.2, 5, n) * 10.0 ** rng.integers(-3, 5)][seed % 3]
    return RuleScenario([f"s{i}" for i in range(n)], costs.tolist(), diseases, ["per_visit", "once"][seed % 2])


def chance(scenario, disease, seen):
    if len(seen) == scenario.n:
        return 1.0
    mask = sum(1 << i for i in seen)
    return max((rule.chance for rule in disease.rules if rule.seen & mask == rule.seen), default=0.0)


def diagnosed_at(scenario, order):
    """The share of all patients who have each disease and are diagnosed at each visit: (diseases, visits)."""
    total = sum(disease.prevalence for disease in scenario.entries)
    table = []
    for disease in scenario.entries:
        waiting, row = 1.0, []
        for visit in range(1, len(order) + 1):
            c = chance(scenario, disease, order[:visit])
            after = 1 - c if scenario.draw == "once" else waiting * (1 - c)
            row.append((waiting - after) * disease.prevalence / total)
            waiting = after
        table.append(row)
    return np.array(table)


def moments(costs, shares):
    mean = float(np.dot(costs, shares))
    return mean, float(np.dot((costs - mean) ** 2, shares))


def worst_mean(costs, shares, worst):
    left, total = worst, 0.0
    for cost, share in zip(costs[::-1], shares[::-1], strict=True):
        total += cost * min(share, left)
        left -= min(share, left)
    return total / worst


def score(costs, shares, alpha=0.0, cvar=None):
    mean, variance = moments(costs, shares)
    return worst_mean(costs, shares, cvar) if cvar else mean + alpha * variance**0.5


def every_order(scenario, first=()):
    """(cumulative costs, shares diagnosed) of each order that opens with `first`."""
    for rest in permutations(set(range(scenario.n)) - set(first)):
        order = [*first, *rest]
        yield np.cumsum(scenario.costs[order]), diagnosed_at(scenario, order).sum(axis=0)
