"""What both frontier learners do. A run has three stages:

1. learn the policy with the best mean, whose costs say where the targets belong;
2. learn a policy for every target, by Q-learning with the cost so far in the state;
3. stop learning and try each of those policies, so that the best for any objective can be picked.
"""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from rarediag.agents.choices import best_actions, masked
from rarediag.agents.frontier import kernels
from rarediag.agents.frontier.kernels import Steps
from rarediag.agents.frontier.record import Record
from rarediag.agents.frontier.sources import Source, source_of
from rarediag.agents.frontier.targets import Situations, Targets
from rarediag.agents.learner import Monitor
from rarediag.agents.limits import diverged
from rarediag.agents.traits import as_masks
from rarediag.errors import UserError
from rarediag.evaluation.objective import Objective

SCOUTING, LEARNING, TRYING = range(3)
GREEDY_SHARE = 0.15  # of the episodes of the first two stages, which keep the record up to date
MEMORY = 0.04  # of the run: how far back the record of a changing policy reaches
TRIAL_ROUNDS = 4  # a round of the last stage is as large as this many others
STEPS_PER_EPISODE_OF_A_ROUND = 500  # a short run has smaller rounds, so that it still has many


class Estimates(Protocol):
    """Holds the mean and the risk that `kernels` describes. `spread` is the std by which the targets were placed."""

    def estimates(self, situations: Situations, spread: float) -> np.ndarray:
        """(batch, actions, 2)."""

    def fit(self, situations: Situations, spread: float, actions: np.ndarray, goals: np.ndarray, left: float, /) -> int:
        """Move toward `goals`, with the share `left` of the learning still to come. Returns the updates made."""

    def weights(self) -> dict[str, np.ndarray]: ...

    def load_weights(self, weights: dict[str, np.ndarray]) -> None: ...

    def snapshot(self) -> dict[str, Any]:
        """What learning depends on beyond the weights."""

    def restore(self, state: dict[str, Any]) -> None: ...


class Round(NamedTuple):
    situations: list[Situations]  # for each step of the episodes that were still going
    steps: list[Steps]
    totals: np.ndarray


class FrontierLearner(ABC):
    """Its `objective` has no part in learning, and may be changed at any time. The agent is its own `policy`."""

    reads_cost = True

    def __init__(
        self,
        env: Any,
        seed: int | None,
        *,
        objective: Objective,
        n_targets: int,
        n_thresholds: int,
        episodes: int,
        mean_share: float,
        trial_share: float,
        gamma: float,
        trace_decay: float,
        exploration_initial_eps: float,
        exploration_final_eps: float,
        **own: Any,
    ) -> None:
        self.policy, self.objective = self, objective
        self._source, self._rng = source_of(env), np.random.default_rng(seed)
        self._estimator = self._new_estimator(self._source, int(self._rng.integers(2**63)), **own)
        self._targets = Targets(n_targets, n_thresholds)
        self._record = Record(len(self._targets))
        self._round_size, self._gamma, self._trace_decay = episodes, gamma, trace_decay
        self._stage_bounds = 0.0, mean_share, 1 - trial_share
        self._epsilons = exploration_initial_eps, exploration_final_eps
        self._unit = 0.0  # of cost, in which the estimator works; the first round sets it
        self._stage = SCOUTING
        self._chosen: dict[Objective, int] = {}
        self.num_timesteps = self.updates = self.episodes = 0
        self._total_cost = 0.0
        self._fitted: tuple[Situations, np.ndarray, np.ndarray] | None = None  # the latest round's actions and goals

    @abstractmethod
    def _new_estimator(self, source: Source, seed: int, **settings: Any) -> Estimates: ...

    # Learning

    def learn(self, total_timesteps: int) -> Self:
        """Take that many more steps. The stages are shares of all the steps so far."""
        self.learn_until(self.num_timesteps + total_timesteps, None)
        return self

    def learn_until(self, steps: int, monitor: Monitor | None) -> None:
        while self.num_timesteps < steps:
            self._take_round(steps, monitor)
            if monitor:
                monitor.pause()
        if not self.updates:
            raise UserError(f"no round of episodes ended within steps={steps}, so nothing was learned; raise steps")

    def _take_round(self, steps: int, monitor: Monitor | None) -> None:
        progress = self.num_timesteps / steps
        self._enter_stage(progress)
        count = min(self._round_size, max(steps // STEPS_PER_EPISODE_OF_A_ROUND, 1))
        played, aims, is_trial = self._play(count, self._epsilon(progress), steps)
        if monitor:
            monitor.measure_before(self.num_timesteps)
        if played is None:
            return
        self.episodes += len(aims)
        self._total_cost += float(played.totals.sum())
        if self._stage != TRYING:
            self._fit(played, left=1 - progress / self._stage_bounds[TRYING])
            self._record.fade(-np.expm1((progress - self.num_timesteps / steps) / MEMORY))
        self._record.add(aims[is_trial], (played.totals[is_trial] - self._targets.centre) / self._unit, self._spread)
        self._chosen.clear()

    def _enter_stage(self, progress: float) -> None:
        due = sum(progress >= bound for bound in self._stage_bounds[1:])
        stage = min(due, self._stage + 1) if self.updates else SCOUTING
        if stage == self._stage:
            return
        if stage != SCOUTING and not self._targets.are_placed:
            means, variances = self._record.moments()
            centre = float(means[0]) if means[0] < np.inf else 0.0
            spread = float(variances[0]) ** 0.5 if variances[0] > 1e-12 else 1.0
            self._targets.centre, self._targets.spread = centre * self._unit, spread * self._unit
            self._record.fade(1.0)
        self._record.fade(1 - 1e-9)  # it still ranks the policies until the first new episodes outweigh it
        self._stage = stage

    def _epsilon(self, progress: float) -> float:
        """It falls through each of the two stages that learn."""
        if self._stage == TRYING:
            return 0.0
        bounds = self._stage_bounds[self._stage : self._stage + 2]
        first, last = self._epsilons
        return float(np.interp(progress, bounds, (1.0 if self._stage == SCOUTING else first, last)))

    def _play(self, count: int, epsilon: float, limit: int) -> tuple[Round | None, np.ndarray, np.ndarray]:
        """A round, each episode's loss, and whether it was greedy throughout. There is no round if the steps run out:
        its finished episodes would be the short ones."""
        lucks = np.arange(count)
        if self._stage == TRYING:  # every policy meets the same patients, and larger rounds cost less
            lucks = np.arange(max(TRIAL_ROUNDS * count // len(self._targets), 1)).repeat(len(self._targets))
        sight = self._source.begin(lucks, self._rng)
        going = np.arange(len(sight.masks))
        aims = (self.episodes + going) % (1 if self._stage == SCOUTING else len(self._targets))
        epsilons = np.where(self._rng.random(len(going)) < GREEDY_SHARE, 0.0, epsilon)
        played = Round([], [], np.zeros(len(going)))
        while len(going):
            if self.num_timesteps + len(going) > limit:
                self.num_timesteps = limit
                return None, aims, epsilons == 0
            situations = self._situations(sight.observations, aims[going], played.totals[going])
            estimates = self._estimator.estimates(situations, self._spread)
            actions, *choice = kernels.choose(estimates, *situations[2:], sight.masks, epsilons[going], self._rng)
            costs, rows, sight = self._source.step(actions, self._rng)
            played.situations.append(situations)
            played.steps.append(Steps(going, actions, costs, *choice))
            played.totals[going] += costs
            self.num_timesteps += len(going)
            going = going[rows]
        return played, aims, epsilons == 0

    def _fit(self, played: Round, left: float) -> None:
        situations = Situations(*map(np.concatenate, zip(*played.situations, strict=True)))
        steps = Steps(*map(np.concatenate, zip(*played.steps, strict=True)))
        self._unit = self._unit or _typical_size(played.totals)
        steps = steps._replace(costs=steps.costs / self._unit)
        goals = kernels.returns(steps, *situations[2:], self._gamma, self._trace_decay)
        if not np.isfinite(goals).all():
            raise diverged()
        self.updates += self._estimator.fit(situations, self._spread, steps.actions, goals, max(left, 0))
        self._fitted = situations, steps.actions, goals

    def latest_loss(self) -> float:
        """The mean squared error that is left on the latest round."""
        if self._fitted is None:
            return np.nan
        situations, actions, goals = self._fitted
        estimates = self._estimator.estimates(situations, self._spread)[np.arange(len(actions)), actions]
        return float(np.mean((estimates - goals) ** 2))

    def _situations(self, observations: np.ndarray, aims: np.ndarray, spent: np.ndarray) -> Situations:
        overshoots = self._targets.overshoots(aims, spent) / (self._unit or 1)
        return Situations(observations, self._source.keys(observations), self._targets.kinds[aims], overshoots)

    @property
    def _spread(self) -> float:
        return self._targets.spread / self._unit if self._targets.are_placed else 1.0

    @property
    def training_return(self) -> float | None:
        return -self._total_cost / self.episodes if self.episodes else None

    # Acting

    @property
    def aim(self) -> int:
        """The number of the loss whose policy is best for `objective`."""
        if self.objective not in self._chosen:
            self._chosen[self.objective] = self._record.best(self.objective)
        return self._chosen[self.objective]

    def scores(self, observations: np.ndarray, masks: Any = None, spent: Any = None) -> np.ndarray:
        """Minus each action's expected loss, and −∞ where it is illegal. `spent` is minus the reward so far."""
        situations = self._asked(observations, spent)
        losses = kernels.expected_losses(self._estimator.estimates(situations, self._spread), *situations[2:])
        legal = self._source.implied_masks(observations) if masks is None else as_masks(masks, *losses.shape)
        return masked(-losses, legal)

    def returns(self, observations: np.ndarray, spent: Any = None) -> np.ndarray:
        """The mean reward still to come: (batch, actions, 1)."""
        return self._estimator.estimates(self._asked(observations, spent), self._spread)[..., :1] * -self._unit

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
        spent: Any = None,
    ) -> tuple[np.ndarray, Any]:
        """The best legal action, for one observation or a batch. It never explores."""
        scores_of = partial(self.scores, masks=action_masks, spent=spent)
        return best_actions(scores_of, observation, self._source.observation_ndim), state

    def _asked(self, observations: np.ndarray, spent: Any) -> Situations:
        if spent is None:
            spent = self._source.implied_costs(observations)
        if spent is None and self.aim:
            raise UserError("this policy depends on the cost so far: pass spent=, minus the episode's reward up to now")
        aims = np.full(len(observations), self.aim)
        return self._situations(observations, aims, np.asarray(0.0 if spent is None else spent))

    # State

    def weights(self) -> dict[str, np.ndarray]:
        scales = np.array([self._unit, self._targets.centre, self._targets.spread])
        return self._estimator.weights() | {"record": self._record.bins.copy(), "scales": scales}

    def load_weights(self, weights: dict[str, np.ndarray]) -> None:
        self._estimator.load_weights(weights)
        self._record.bins[:] = weights["record"]
        self._unit, self._targets.centre, self._targets.spread = weights["scales"].tolist()
        self._chosen.clear()

    def snapshot(self) -> dict[str, Any]:
        return {
            "weights": self.weights(),
            "estimator": self._estimator.snapshot(),
            "progress": [self._stage, self.num_timesteps, self.updates, self.episodes, self._total_cost],
            "rng": self._rng.bit_generator.state,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.load_weights(state["weights"])
        self._estimator.restore(state["estimator"])
        self._stage, self.num_timesteps, self.updates, self.episodes, self._total_cost = state["progress"]
        self._rng.bit_generator.state = state["rng"]


def _typical_size(totals: np.ndarray) -> float:
    """Their std or, where that is nothing, their size."""
    size = float(np.abs(totals).mean())
    return float(totals.std()) if totals.std() > 1e-6 * size else size or 1.0
