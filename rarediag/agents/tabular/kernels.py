"""The one update and the ways of acting that all tabular learners share.

A cell holds a few parameters: a value, a Gaussian's mean and standard deviation, or sorted particles. In the
Wasserstein metric all of them average parameter by parameter, so one temporal-difference update serves: a cell moves
toward reward · `shift` + γ · (a weighted sum of the next state's cells).
"""

import math
from typing import NamedTuple

import numpy as np

from rarediag.compiled import inlined, kernel, lean_kernel
from rarediag.model.mdp import TERMINAL, Mdp, draw_index, draw_outcome

# Whose cells the target takes, and how actions are chosen.
MEAN, OPTIMISTIC, POSTERIOR, NEXT_ACTION = range(4)
# Positions in `Memory.counters`.
STATE, CASE, ACTION, EPISODE_STEPS, STEPS, EPISODES, UPDATES = range(7)
NONE = -1

_GAUSS_POINTS = np.linspace(-5.5, 5.5, 61)
_GAUSS_WEIGHTS = np.exp(-(_GAUSS_POINTS**2) / 2)


class UpdateRule(NamedTuple):
    shift: np.ndarray  # (parameters,): 1 for a location, 0 for a spread
    upper: tuple[int, float]  # the optimistic bound is cell[index] + factor · cell[1]
    is_gaussian: bool
    estimator: int
    exploration: int
    gamma: float
    rate: tuple[float, float, float]  # (a, b, p): the learning rate after n visits is a / (b + n)^p
    epsilon: tuple[float, float]  # (ε, p): a random action with chance ε / (visits of the state)^p
    floor: float  # the PAC variant keeps σ above its own average by floor / √(b + n)
    trace_decay: float
    planning_steps: int


class Memory(NamedTuple):
    cells: np.ndarray  # (states, actions, parameters)
    summaries: np.ndarray  # (2, states, actions): each cell's mean and upper bound, and −∞ where it is illegal
    visits: np.ndarray  # (states, actions)
    rates: np.ndarray  # (states, actions): the latest learning rate
    state_visits: np.ndarray
    recent: np.ndarray  # a ring of (state, action, next state), for traces and for planning
    recent_rewards: np.ndarray
    counters: np.ndarray
    totals: np.ndarray  # the reward of the current episode, and of the finished ones
    weights: np.ndarray  # (actions,), scratch


@inlined
def _best(summaries: np.ndarray, kind: int, state: int, rng: np.random.Generator) -> int:
    """Ties are broken at random."""
    best, ties, top = 0, 0, -np.inf
    for action in range(summaries.shape[2]):
        value = summaries[kind, state, action]
        if value > top:
            best, ties, top = action, 1, value
        elif value == top and top > -np.inf:
            ties += 1
            best = action if rng.random() * ties < 1 else best
    return best


@inlined
def _act(rule: UpdateRule, memory: Memory, state: int, rng: np.random.Generator) -> int:
    cells, summaries = memory.cells, memory.summaries
    memory.state_visits[state] += 1
    explores = rule.epsilon[0] > 0 and rng.random() < rule.epsilon[0] * memory.state_visits[state] ** -rule.epsilon[1]
    if not explores and rule.exploration != POSTERIOR:
        return _best(summaries, rule.exploration, state, rng)
    best, top, top_lot = 0, -np.inf, 0.0
    for action in range(cells.shape[1]):
        if summaries[MEAN, state, action] > -np.inf:
            value, lot = 0.0, rng.random()
            if not explores and rule.is_gaussian:
                value = cells[state, action, 0] + cells[state, action, 1] * rng.standard_normal()
            elif not explores:
                value, lot = cells[state, action, int(lot * cells.shape[2])], lot * cells.shape[2] % 1
            if value > top or (value == top and lot > top_lot):
                best, top, top_lot = action, value, lot
    return best


@kernel
def gaussian_weights(cells: np.ndarray, means: np.ndarray, weights: np.ndarray) -> None:
    """The chance that each action is best, by quadrature. `cells` is (actions, parameters); a mean of −∞ is illegal."""
    for a in range(len(cells)):
        weights[a] = 0.0
        if means[a] == -np.inf:
            continue
        for k in range(len(_GAUSS_POINTS) - 1, -1, -1):
            beats_all, drawn = 1.0, cells[a, 0] + cells[a, 1] * _GAUSS_POINTS[k]
            for b in range(len(cells)):
                lead = (drawn - cells[b, 0]) / max(cells[b, 1], 1e-12)
                if b != a and means[b] > -np.inf and lead < 6:
                    beats_all *= 0.5 * math.erfc(-lead / math.sqrt(2))
            weights[a] += _GAUSS_WEIGHTS[k] * beats_all
            if beats_all < 1e-8:  # and lower draws do no better
                break
    weights /= weights.sum()


@kernel
def particle_weights(cells: np.ndarray, means: np.ndarray, weights: np.ndarray) -> None:
    """As `gaussian_weights`, exactly and with ties split fairly, by one sweep down from the highest particle.

    At a value that several actions share, a wins with chance ∫ Π_{b≠a} (below_b + t · equal_b) dt over [0, 1].
    """
    actions, count = cells.shape
    scratch = np.zeros((4, actions))
    below, equal, heads, polynomial = scratch[0], scratch[1], scratch[2], scratch[3]
    for a in range(actions):
        weights[a], below[a], heads[a] = 0.0, count, cells[a, count - 1] if means[a] > -np.inf else -np.inf
    ways = float(count) ** actions  # the product of `below`; at 0, some action is certain to be above all that is left
    while ways:
        top, value, second = 0, -np.inf, -np.inf
        for a in range(actions):
            top, value, second = a if heads[a] > value else top, max(value, heads[a]), max(second, min(value, heads[a]))
        if value > second:  # no tie, so the integrand is a constant
            others = ways / below[top]
            taken = _take(cells, top, value, below, heads)
            weights[top] += taken * others
            ways = below[top] * others
            continue
        ways = 1.0
        for a in range(actions):
            equal[a] = 0 if heads[a] < value else _take(cells, a, value, below, heads)
            ways *= below[a]
        for a in range(actions):
            if equal[a]:
                weights[a] += _share_of_tie(a, below, equal, polynomial)
    weights /= weights.sum()


@inlined
def _take(cells: np.ndarray, action: int, value: float, below: np.ndarray, heads: np.ndarray) -> int:
    """Pass the action's particles at `value`, and count them."""
    before = int(below[action])
    left = before - 1
    while left and not cells[action, left - 1] < value:
        left -= 1
    below[action], heads[action] = left, cells[action, left - 1]
    return before - left


@inlined
def _share_of_tie(action: int, below: np.ndarray, equal: np.ndarray, polynomial: np.ndarray) -> float:
    polynomial[0], degree, share = equal[action], 0, 0.0
    for b in range(len(below)):
        if b != action:
            if equal[b]:
                degree += 1
                polynomial[degree] = 0.0
            for k in range(degree, -1, -1):
                polynomial[k] = polynomial[k] * below[b] + (polynomial[k - 1] * equal[b] if k else 0.0)
    for k in range(degree + 1):
        share += polynomial[k] / (k + 1)
    return share


@inlined
def _summarise(rule: UpdateRule, memory: Memory, state: int, action: int) -> None:
    cells, total = memory.cells, 0.0
    if memory.summaries[MEAN, state, action] == -np.inf:  # it has become illegal since it was taken
        return
    for p in range(1 if rule.is_gaussian else cells.shape[2]):
        total += cells[state, action, p]
    memory.summaries[MEAN, state, action] = total if rule.is_gaussian else total / cells.shape[2]
    spread = rule.upper[1] * cells[state, action, 1] if rule.is_gaussian else 0.0
    memory.summaries[OPTIMISTIC, state, action] = cells[state, action, rule.upper[0]] + spread


@inlined
def _update(rule: UpdateRule, memory: Memory, state: int, action: int, reward: float, after: int, chosen: int) -> float:
    """Move a cell toward its target: the cell `chosen` at `after`, or their barycenter. Returns the TD error."""
    cells, weights, rate = memory.cells, memory.weights, memory.rates[state, action]
    if after != TERMINAL and rule.estimator == POSTERIOR:
        if rule.is_gaussian:
            gaussian_weights(cells[after], memory.summaries[MEAN, after], weights)
        else:
            particle_weights(cells[after], memory.summaries[MEAN, after], weights)
    floor = rule.floor / math.sqrt(rule.rate[1] + memory.visits[state, action]) if rule.floor else 0.0
    error = 0.0
    for p in range(len(rule.shift)):
        target = reward * rule.shift[p]
        if after != TERMINAL and rule.estimator == POSTERIOR:
            for a in range(len(weights)):
                target += rule.gamma * weights[a] * cells[after, a, p]
        elif after != TERMINAL:
            target += rule.gamma * cells[after, chosen, p]
        own = 2 if rule.floor and p == 1 else p  # the PAC variant averages σ apart from its floor
        error = target - cells[state, action, own]
        cells[state, action, own] += rate * error
    if rule.floor:
        cells[state, action, 1] = cells[state, action, 2] + floor
    _summarise(rule, memory, state, action)
    memory.counters[UPDATES] += 1
    return error


@inlined
def _learn(
    rule: UpdateRule, memory: Memory, state: int, action: int, reward: float, after: int, rng: np.random.Generator
) -> float:
    """Learn from one real step, and then from any remembered ones. Returns the size of the last TD error."""
    counters, recent = memory.counters, memory.recent
    memory.visits[state, action] += 1
    memory.rates[state, action] = rule.rate[0] * (rule.rate[1] + memory.visits[state, action]) ** -rule.rate[2]
    latest = counters[STEPS]
    counters[STEPS] += 1
    counters[EPISODE_STEPS] += 1
    counters[ACTION] = NONE
    memory.totals[0] += reward
    if len(recent):
        slot = latest % len(recent)
        recent[slot, 0], recent[slot, 1], recent[slot, 2], memory.recent_rewards[slot] = state, action, after, reward
    for planned in range(1 + rule.planning_steps):
        if planned:  # Dyna: the remembered steps are the model
            slot = int(rng.random() * min(latest + 1, len(recent)))
            state, action, after, reward = (
                recent[slot, 0],
                recent[slot, 1],
                recent[slot, 2],
                memory.recent_rewards[slot],
            )
        chosen = 0
        if after != TERMINAL and rule.estimator == NEXT_ACTION:
            chosen = counters[ACTION] = _act(rule, memory, after, rng)
        elif after != TERMINAL and rule.estimator != POSTERIOR:
            chosen = _best(memory.summaries, rule.estimator, after, rng)
        error = _update(rule, memory, state, action, reward, after, chosen)
    size = abs(error)
    for age in range(1, min(counters[EPISODE_STEPS], len(recent)) if rule.trace_decay else 0):
        error *= rule.gamma * rule.trace_decay
        slot = (latest - age) % len(recent)
        state, action = recent[slot, 0], recent[slot, 1]
        memory.cells[state, action, 0] += memory.rates[state, action] * error
        _summarise(rule, memory, state, action)
    return size


@inlined
def _end_episode(memory: Memory) -> None:
    memory.counters[STATE] = memory.counters[ACTION] = NONE
    memory.counters[EPISODE_STEPS] = 0
    memory.counters[EPISODES] += 1
    memory.totals[1] += memory.totals[0]
    memory.totals[0] = 0.0


@inlined
def _next_action(rule: UpdateRule, memory: Memory, state: int, rng: np.random.Generator) -> int:
    """SARSA has chosen already."""
    return memory.counters[ACTION] if memory.counters[ACTION] != NONE else _act(rule, memory, state, rng)


@lean_kernel
def run(rule: UpdateRule, memory: Memory, mdp: Mdp, steps: int, rng: np.random.Generator) -> float:
    """Returns the sum of the TD errors' sizes."""
    counters, errors = memory.counters, 0.0
    for _ in range(steps):
        if counters[STATE] == NONE:
            counters[CASE], counters[STATE] = draw_index(mdp.cases, rng), draw_index(mdp.starts, rng)
        state = counters[STATE]
        action = _next_action(rule, memory, state, rng)
        outcome = draw_outcome(mdp.thresholds, counters[CASE], state, action, rng.random())
        after = counters[STATE] = mdp.successors[state, action, outcome]
        errors += _learn(rule, memory, state, action, mdp.rewards[state, action, outcome], after, rng)
        if after == TERMINAL or counters[EPISODE_STEPS] == mdp.horizon:
            _end_episode(memory)
    return errors


# For an environment that is stepped from Python.


@lean_kernel
def choose(rule: UpdateRule, memory: Memory, state: int, rng: np.random.Generator) -> int:
    return _next_action(rule, memory, state, rng)


@lean_kernel
def observe(
    rule: UpdateRule,
    memory: Memory,
    state: int,
    action: int,
    reward: float,
    after: int,
    ends: bool,
    rng: np.random.Generator,
) -> float:
    memory.counters[STATE] = after
    error = _learn(rule, memory, state, action, reward, after, rng)
    if ends:
        _end_episode(memory)
    return error


@lean_kernel
def allow(rule: UpdateRule, memory: Memory, state: int, mask: np.ndarray) -> None:
    """From now on only the actions in `mask` are chosen at `state`, or lend it their value."""
    for action in range(len(mask)):
        memory.summaries[MEAN, state, action] = 0.0 if mask[action] else -np.inf
        memory.summaries[OPTIMISTIC, state, action] = -np.inf
        _summarise(rule, memory, state, action)


@kernel
def summarise_all(rule: UpdateRule, memory: Memory, legal: np.ndarray) -> None:
    for state in range(len(legal)):
        allow(rule, memory, state, legal[state])
