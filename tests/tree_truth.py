"""Independent truth for scenarios with findings: a plain recursion over every history, with nothing merged."""

from collections import defaultdict
from functools import cache
from itertools import product

import numpy as np

from rarediag.model import History, Sign
from tests import truth


def branching_scenario(seed, most=4):
    """The bits of `seed` pick the draw and each new key, so that 32 seeds give every mix."""
    rng = np.random.default_rng(seed)
    plain = next(s for i in range(99) if (s := truth.awkward_scenario(1000 * i + seed, most)).n > 2 or i > seed % 9)
    changes = {"draw": ["per_visit", "once"][seed & 1], "last_rule": not seed & 2}
    if seed & 4:
        count = int(rng.integers(1, 4))
        changes["signs"] = [Sign(f"f{i}", int(rng.integers(1, 2**plain.n))) for i in range(count)]
        changes["background"] = float(rng.choice([0, 0.1]))
        changes["entries"] = [
            d._replace(signs=tuple((i, float(rng.choice([1, 0.7, 0.4]))) for i in range(count) if rng.random() < 0.5))
            for d in plain.entries
        ]
    if seed & 8:
        factors = [[1, 1, 6], [1, 2.5], [1]]
        changes["costs"] = [cost * np.array(factors[(i + seed) % 3]) for i, cost in enumerate(plain.costs)]
    if seed & 16:
        changes["adherence"] = float(rng.choice([0.8, 0.3]))
    return plain.changed(**changes)


def start(scenario):
    """A state is the visits, what each sign turned out to be, the cost so far and each disease's undiagnosed share."""
    return (), {}, 0.0, scenario.prevalence


def visit(scenario, state, specialist):
    """(total, the shares that end there, those of them that no rule diagnosed, the next state or None)."""
    visits, known, spent, shares = state
    after = (*visits, specialist)
    missed = _missed(scenario, visits, specialist)
    new = [i for i, sign in enumerate(scenario.signs.entries) if sign.finders >> specialist & 1 and i not in known]
    costs = scenario.visit_costs.listed[specialist].tolist()
    for cost, results in product(set(costs), product([False, True], repeat=len(new))):
        here = shares * costs.count(cost) / len(costs)
        for sign, present in zip(new, results, strict=True):
            chances = np.array([dict(disease.signs).get(sign, scenario.background) for disease in scenario.entries])
            here = here * (chances if present else 1 - chances)
        left = here * missed
        if len(after) == scenario.n:
            yield spent + cost, here, left, None
        else:
            following = after, known | dict(zip(new, results, strict=True)), spent + cost, left
            yield spent + cost, here - left, 0 * left, following if left.any() else None


@cache
def _missed(scenario, visits, specialist):
    """Each disease's chance that the visit gives no diagnosis."""
    missed = []
    for disease in scenario.entries:
        was, now = _chance(disease, visits), _chance(disease, (*visits, specialist))
        if scenario.draw == "per_visit":
            missed.append(1 - now)
        else:
            missed.append((1 - now) / (1 - was) if was < 1 else 0)
    return np.array(missed)


def _chance(disease, seen):
    mask = sum(1 << i for i in seen)
    return max((rule.chance for rule in disease.rules if rule.seen & mask == rule.seen), default=0.0)


def unseen(scenario, state):
    return [i for i in range(scenario.n) if i not in state[0]]


def least_loss(scenario, losses, state=None, first=()):
    """The least expected value of each of `losses`, a function from a total to an array."""
    state = state or start(scenario)
    options = {
        i: sum(
            ended.sum() * losses(total) + (least_loss(scenario, losses, following, first) if following else 0)
            for total, ended, _, following in visit(scenario, state, i)
        )
        for i in unseen(scenario, state)
    }
    allowed = [i for i in first if i in options][:1] if len(state[0]) < len(first) else options
    best = np.min([options[i] for i in allowed], axis=0)
    return scenario.adherence * best + (1 - scenario.adherence) * np.mean(list(options.values()), axis=0)


def best_cvar(scenario, worst, first=()):
    totals = np.array(sorted({total for total, *_ in endings(scenario, scenario.wandering)}))
    return (totals + least_loss(scenario, lambda total: np.maximum(total - totals, 0), first=first) / worst).min()


def best_penalised(scenario, alpha, first=()):
    """The least mean + α·std, from the corners of every policy's (mean, mean square), carried back whole."""
    mean, square = _corners(scenario, start(scenario), first).T
    return (mean + alpha * np.sqrt(np.maximum(square - mean**2, 0))).min()


def _corners(scenario, state, first):
    options = {}
    for i in unseen(scenario, state):
        options[i] = np.zeros((1, 2))
        for total, ended, _, following in visit(scenario, state, i):
            rest = _corners(scenario, following, first) if following else np.zeros((1, 2))
            options[i] = _sums(options[i], rest + ended.sum() * np.array([total, total**2]))
    referred = []
    for referral in [i for i in first if i in options][:1] if len(state[0]) < len(first) else options:
        points = np.zeros((1, 2))
        for i, option in options.items():
            points = _sums(
                points, option * (scenario.adherence * (i == referral) + (1 - scenario.adherence) / len(options))
            )
        referred.append(points)
    return _lower_hull(np.concatenate(referred))


def _sums(one, other):
    return _lower_hull((one[:, None] + other).reshape(-1, 2))


def _lower_hull(points):
    hull = []
    for x, y in sorted(set(map(tuple, points.tolist()))):
        while len(hull) > 1 and (hull[-1][0] - hull[-2][0]) * (y - hull[-2][1]) <= (hull[-1][1] - hull[-2][1]) * (
            x - hull[-2][0]
        ):
            hull.pop()
        hull.append((x, y))
    return np.array(hull)


def history_of(scenario, state):
    visits, known, spent, _ = state
    return History(
        np.array([[*visits, *[-1] * (scenario.n - len(visits))]], dtype=np.int8),
        np.array([sum(1 << i for i in visits)]),
        np.array([[known.get(i, False) for i in range(len(scenario.signs))]], dtype=bool),
        np.array([spent]),
    )


def endings(scenario, policy, state=None):
    """(total, visits, the shares that end there, those of them that no rule diagnosed) under a policy."""
    state = state or start(scenario)
    referrals, choices = policy.referrals(history_of(scenario, state))[0], unseen(scenario, state)
    for i in choices:
        if chance := scenario.adherence * referrals[i] + (1 - scenario.adherence) / len(choices):
            for total, ended, unexplained, following in visit(scenario, (*state[:3], chance * state[3]), i):
                yield total, len(state[0]) + 1, ended, unexplained
                if following:
                    yield from endings(scenario, policy, following)


def distribution(scenario, policy, state=None):
    shares = defaultdict(float)
    for total, _, ended, _ in endings(scenario, policy, state):
        shares[total] += ended.sum()
    costs, weights = np.array(sorted(shares.items())).T
    return costs, weights / weights.sum()
