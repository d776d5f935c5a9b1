"""TRPO: Schulman et al., "Trust Region Policy Optimization". The update is sb3-contrib's own."""

import math
from typing import Any

import numpy as np
from sb3_contrib import TRPO
from stable_baselines3.common.type_aliases import RolloutBufferSamples

from rarediag.agents.limits import diverged
from rarediag.agents.policy.agent import OnPolicyAgent
from rarediag.agents.policy.rollouts import MaskedRollouts
from rarediag.agents.traits import States
from rarediag.errors import UserError


class StateRollouts(MaskedRollouts):
    """Its samples hold `States` for observations. The parent hands them on to the policy, and so the masks too."""

    def _get_samples(self, batch_inds: np.ndarray, env: Any = None) -> RolloutBufferSamples:
        envs, steps = np.divmod(batch_inds, self.buffer_size)
        states: Any = States(self.observations[batch_inds], self.masks[steps, envs], batch_inds)
        return super()._get_samples(batch_inds, env)._replace(observations=states)


class MaskedTRPO(OnPolicyAgent, TRPO):
    """It descends no single loss, so `train/loss` is the critic's squared error less the actor's objective."""

    buffer_class = StateRollouts

    def _setup_model(self) -> None:
        if type(self).loss is not OnPolicyAgent.loss:
            raise UserError("TRPO's update is a constrained step, and takes no other loss")
        super()._setup_model()

    def train(self) -> None:
        try:
            super().train()
        except ValueError as error:  # torch's, for logits that are not finite
            raise diverged("a higher algo.cg_damping, or a lower algo.target_kl") from error
        finally:
            self.policy.set_training_mode(False)
        self.updates += self.n_critic_updates * math.ceil(self.n_steps * self.n_envs / self.batch_size)
        recorded = self.logger.name_to_value
        self.logger.record("train/loss", recorded["train/value_loss"] - recorded["train/policy_objective"])
