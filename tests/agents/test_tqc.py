import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import TQC

from rarediag.agents import make_agent
from rarediag.agents.tqc import VarianceTQC, penalised_value


@pytest.mark.parametrize("settings", [{}, {"ent_coef": 0.3, "n_steps": 3}])
def test_without_a_penalty_an_update_is_the_parents(settings):
    def updated(kind, **own):
        shapes = {"net_arch": [16, 12], "n_quantiles": 7, "n_critics": 3}
        common = {"batch_size": 20, "learning_starts": 60, "learning_rate": 0.01, "tau": 0.1, "seed": 3}
        agent = kind("MlpPolicy", "Pendulum-v1", policy_kwargs=shapes, **common, **settings, **own).learn(60)
        before = torch.nn.utils.parameters_to_vector(agent.policy.parameters()).detach()
        agent.train(2, 20)  # Adam's first step shows only the signs of a gradient
        assert not torch.equal(before, torch.nn.utils.parameters_to_vector(agent.policy.parameters()))
        return agent.policy.state_dict(), agent.log_ent_coef

    stock = updated(TQC)
    torch.testing.assert_close(updated(VarianceTQC, kappa=1), stock, rtol=0, atol=2e-6)
    with pytest.raises(AssertionError):
        torch.testing.assert_close(updated(VarianceTQC, kappa=1, alpha=1), stock, rtol=0, atol=1e-4)


def test_disagreement_between_critics_is_not_risk():
    quantiles = torch.tensor([[[0.0, 4.0], [10.0, 10.0]]])  # 2 ± 2, and a sure 10
    assert penalised_value(quantiles, 0.5).tolist() == [5.5]


class Stake(gymnasium.Env):
    """One bet of up to 1. Each unit staked wins 0.5 on average, with a std of 2."""

    observation_space, action_space = gymnasium.spaces.Box(0, 1, (1,)), gymnasium.spaces.Box(0, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.ones(1, dtype=np.float32), {}

    def step(self, action):
        return np.ones(1, dtype=np.float32), float(action[0] * self.np_random.choice([-1.5, 2.5])), True, False, {}


@pytest.mark.parametrize(("alpha", "stake"), [(0, 1), (1, 0)])
def test_the_penalty_turns_down_a_good_but_risky_bet(alpha, stake):
    quick = {"net_arch": [16], "batch_size": 64, "learning_starts": 500, "gradient_steps": 1, "learning_rate": 0.03}
    agent = make_agent("tqc_var", Stake(), alpha=alpha, seed=0, ent_coef=0.01, **quick).learn(700)
    assert agent.predict(np.ones(1), deterministic=True)[0][0] == pytest.approx(stake, abs=0.15)


def test_sb3s_archive_keeps_the_penalty(tmp_path):
    agent = make_agent("tqc_var", "Pendulum-v1", alpha=0.7, seed=0, learning_starts=10, batch_size=4).learn(12)
    agent.save(tmp_path / "agent")
    loaded = VarianceTQC.load(tmp_path / "agent", gymnasium.make("Pendulum-v1"))
    assert loaded.alpha == 0.7
    np.testing.assert_equal(loaded.weights(), agent.weights())
    assert loaded.learn(12).updates > agent.updates
