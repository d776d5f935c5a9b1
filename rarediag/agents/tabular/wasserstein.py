"""Wasserstein Q-learning: Metelli, Likmeta and Restelli, "Propagating Uncertainty in Reinforcement Learning via
Wasserstein Barycenters". A cell is a posterior over the action's mean value."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np

from rarediag.agents.priors import require_posterior_settings, upper_particle, value_range
from rarediag.agents.tabular.agent import TabularAgent
from rarediag.agents.tabular.kernels import MEAN, OPTIMISTIC, POSTERIOR, UpdateRule
from rarediag.errors import UserError

_KINDS = {"mean": MEAN, "optimistic": OPTIMISTIC, "posterior": POSTERIOR}


def _rule(shift: np.ndarray, upper: tuple[int, float], settings: dict[str, Any]) -> UpdateRule:
    return UpdateRule(
        shift=shift,
        upper=upper,
        is_gaussian=not shift.all(),
        estimator=_KINDS[settings["estimator"]],
        exploration=_KINDS[settings["exploration"]],
        gamma=float(settings["gamma"]),
        rate=(1.0, 0.0, float(settings["rate_exponent"])),
        epsilon=(0.0, 0.0),
        floor=0.0,
        trace_decay=0.0,
        planning_steps=0,
    )


def _check(
    delta: float, estimator: str, exploration: str, gamma: float, rate_exponent: float, q_min: Any, q_max: Any
) -> None:
    """Its signature refuses any other setting."""
    require_posterior_settings(estimator, exploration, delta)


def require_pac_settings(settings: dict[str, Any]) -> None:
    if settings["gamma"] == 1 or {settings["estimator"], settings["exploration"]} != {"optimistic"}:
        raise UserError("algo.pac_steps needs algo.gamma below 1, and the optimistic estimator and exploration")


class GaussianWql(TabularAgent):
    """`pac_steps` switches to the modified update of the paper's PAC analysis, for a budget of that many steps.

    Its constants have not been checked against the theorems, so it comes with no guarantee, and it learns very slowly.
    """

    def __init__(self, env: Any, seed: int | None, delta: float, pac_steps: int | None, **settings: Any) -> None:
        super().__init__(env, seed)
        _check(delta, **settings)
        low, high = value_range(self.q_range, settings["q_min"], settings["q_max"])
        z = NormalDist().inv_cdf(1 - delta)
        rule = _rule(np.array([1.0, 0.0]), (0, z), settings)
        if pac_steps is None:
            self.begin(rule, np.array([(low + high) / 2, (high - low) / math.sqrt(12)]))
            return
        require_pac_settings(settings)
        a = (2 + rule.gamma) / (2 * (1 - rule.gamma))
        floor = rule.gamma * (high - low) / z * math.sqrt(a * math.log(self.legal.size * pac_steps / delta))
        self.begin(rule._replace(rate=(a, a - 1, 1.0), floor=floor), np.array([high, floor, 0.0]))


class ParticleWql(TabularAgent):
    def __init__(self, env: Any, seed: int | None, delta: float, n_particles: int, **settings: Any) -> None:
        super().__init__(env, seed)
        _check(delta, **settings)
        prior = np.linspace(*value_range(self.q_range, settings["q_min"], settings["q_max"]), n_particles)
        self.begin(_rule(np.ones(n_particles), (upper_particle(delta, n_particles), 0.0), settings), prior)
