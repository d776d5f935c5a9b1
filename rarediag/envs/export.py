"""A scenario's dynamics as tables, for tabular learners.

A state is the set seen with the signs found, and the hidden case is the disease. Under `draw: once` the mix of diseases
in a state is fixed, so one case serves.
"""

from typing import NamedTuple

import numpy as np

from rarediag.envs.encoder import Encoder
from rarediag.errors import UserError
from rarediag.model import History, RuleScenario, Scenario
from rarediag.model.findings import every_result, result_number
from rarediag.model.mdp import TERMINAL, Mdp
from rarediag.model.sets import members
from rarediag.planning.orders.set_tables import waiting_by_set

MAX_SPECIALISTS = 16
MAX_CELLS = 2**21  # states × specialists
MAX_CHANCES = 2**26  # 540 MB


class StateNumbers:
    """A set's states stand together, in the order of their `result_number`. With no signs a state is its set."""

    def __init__(self, scenario: Scenario) -> None:
        self._signs = scenario.signs
        self.asked = scenario.signs.looked_for(np.arange(scenario.everyone + 1))
        self._starts = np.append(0, (1 << self.asked.sum(axis=1)).cumsum())

    def of(self, history: History) -> np.ndarray:
        return self.at(history.seen, history.found)

    def at(self, seen: np.ndarray, found: np.ndarray) -> np.ndarray:
        return self._starts[seen] + result_number(self.asked[seen], found) if self._signs else seen


class _Visits(NamedTuple):
    """What a visit to one specialist brings in each state: first the pathway's end, then each result of its signs."""

    successors: np.ndarray  # (states, outcomes)
    rewards: np.ndarray  # (states, outcomes)
    chances: np.ndarray  # (cases, states, outcomes)


def require_few_specialists(scenario: Scenario) -> None:
    if not scenario.has_hazards:
        raise UserError("this scenario has too many signs for a tabular learner; use ppo or qrdqn")
    if (n := scenario.n) > MAX_SPECIALISTS:
        raise UserError(f"tabular learners take at most {MAX_SPECIALISTS} specialists, and this scenario has {n}")


def require_exportable(scenario: Scenario) -> None:
    require_few_specialists(scenario)
    n, advice = scenario.n, "for a tabular learner; use ppo or qrdqn"
    states = (2.0 ** scenario.signs.looked_for(np.arange(scenario.everyone + 1)).sum(axis=1)).sum()
    if states * n > MAX_CELLS:
        raise UserError(f"this scenario has too many signs {advice}")
    outcomes = _width(scenario) * (n if scenario.adherence < 1 else 1)
    if states * n * outcomes > MAX_CHANCES / 2:
        raise UserError(f"signs, costs and straying give this scenario's visits too many outcomes {advice}")
    for_each_disease = states * n * (outcomes - 1)
    if _is_markov(scenario):
        for_each_disease = states if scenario.signs else 0
    if for_each_disease * len(scenario.merged[0].diseases) > MAX_CHANCES:
        raise UserError(f"this scenario has too many diseases and specialists {advice}")


def _width(scenario: Scenario) -> int:
    """The most outcomes that a visit to one specialist can have."""
    results = 2 ** scenario.signs.looked_for(1 << np.arange(scenario.n)).sum(axis=1)
    return int((scenario.visit_costs.counts * (1 + results)).max())


def exported(scenario: Scenario) -> Mdp:
    require_exportable(scenario)
    scenario = scenario.merged[0]
    numbers = StateNumbers(scenario)
    seen, found = every_result(numbers.asked)
    waiting = _waiting(scenario, seen, found) if _is_markov(scenario) else None
    visits = [_visits(scenario, numbers, seen, found, i, waiting) for i in range(scenario.n)]
    successors, rewards, chances = (np.stack(column, axis=-2) for column in zip(*visits, strict=True))
    if scenario.adherence < 1:  # a referral to anyone can end in a visit to anyone
        strays = (1 - scenario.adherence) * scenario.unguided(np.minimum(seen, scenario.everyone - 1))
        destinations = scenario.adherence * np.eye(scenario.n) + strays[:, None]
        chances = (chances[:, :, None] * destinations[..., None]).reshape(*chances.shape[:3], -1)
        successors, rewards = (
            np.tile(each.reshape(len(seen), 1, -1), (scenario.n, 1)) for each in (successors, rewards)
        )
    return Mdp(
        successors=successors,
        rewards=rewards,
        thresholds=chances[..., :-1].cumsum(axis=-1),
        legal=~members(seen, scenario.n),
        starts=np.ones(len(seen)),
        cases=np.ones(1) if _is_markov(scenario) else scenario.cumulative_prevalence,
        horizon=scenario.n,
        q_range=Encoder(scenario).q_range,
    )


def _visits(
    scenario: Scenario,
    numbers: StateNumbers,
    seen: np.ndarray,
    found: np.ndarray,
    specialist: int,
    waiting: np.ndarray | None,
) -> _Visits:
    """Outcomes are padded to one number with ones that cannot happen."""
    before, reached = seen & ~(1 << specialist), seen | 1 << specialist
    asked = numbers.asked[reached] & ~numbers.asked[seen]
    state, present = every_result(asked)
    successor = numbers.at(reached[state], found[state] | present)
    if waiting is None:
        missed = 1 - scenario.hazards(before, np.full(len(seen), specialist))
        goes_on = (missed[state] * np.exp(scenario.signs.log_likelihood(asked[state], present))).T
    else:
        goes_on = np.divide(waiting[successor], waiting[state], out=np.zeros(len(state)), where=waiting[state] > 0)[
            None
        ]

    column = 1 + result_number(asked[state], present)
    successors = np.full((len(seen), column.max() + 1), TERMINAL, dtype=np.int32)
    chances = np.zeros((len(goes_on), *successors.shape))
    successors[state, column], chances[:, state, column] = successor, goes_on
    chances[..., 0] = 1 - chances.sum(axis=-1)

    count = scenario.visit_costs.counts[specialist]
    costs, odds = scenario.visit_costs.values[specialist, :count], scenario.visit_costs.chances[specialist, :count]
    padding = (0, _width(scenario) - count * successors.shape[1])
    return _Visits(
        np.pad(np.tile(successors, count), [(0, 0), padding], constant_values=TERMINAL),
        np.tile(np.pad(-costs.repeat(successors.shape[1]), padding, mode="edge"), (len(seen), 1)),
        np.pad(np.kron(odds, chances), [(0, 0), (0, 0), padding]),
    )


def _waiting(scenario: Scenario, seen: np.ndarray, found: np.ndarray) -> np.ndarray:
    """The share of patients who would be undiagnosed in each state."""
    assert isinstance(scenario, RuleScenario)
    if not scenario.signs:
        return waiting_by_set(scenario)
    sets = np.arange(1, scenario.everyone + 1)
    one_member = np.bitwise_count((sets & -sets) - 1).astype(np.int64)
    afresh = scenario.changed(draw="per_visit")  # whose hazard is the chance of the set reached
    undiagnosed = np.vstack([np.ones(len(scenario.diseases)), 1 - afresh.hazards(sets ^ 1 << one_member, one_member)])
    likelihood = np.exp(scenario.signs.log_likelihood(scenario.signs.looked_for(seen), found))
    return (undiagnosed[seen] * likelihood) @ scenario.prevalence


def _is_markov(scenario: Scenario) -> bool:
    return isinstance(scenario, RuleScenario) and scenario.draw == "once"
