import numpy as np
import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from rarediag.algorithms import algorithm_names
from rarediag.runs.board import Board

pytestmark = pytest.mark.usefixtures("unrendered")


def scalars(run):
    events = EventAccumulator(f"{run}/tensorboard").Reload()
    return {tag: {event.step: event.value for event in events.Scalars(tag)} for tag in events.Tags()["scalars"]}


@pytest.mark.parametrize("algo", [name for name in algorithm_names() if name != "tqc_var"])
def test_every_agent_logs_its_loss_its_returns_and_its_regret(rarediag, summary, algo):
    rarediag(f"train env=doctors5 algo={algo} steps=6144 evaluation.points=3 tensorboard=true out=run")
    logged, best = scalars("run"), summary("run")["optimum"]["cost"]["mean"]
    regrets = -pd.read_csv("run/curves.csv")["exact_reward_mean"] / best - 1
    assert logged["eval/regret"] == pytest.approx(dict(zip([2048, 4096, 6144], regrets, strict=True)), abs=1e-6)
    assert all(-5 <= value <= -1 for value in logged["rollout/ep_rew_mean"].values())
    assert len(set(logged["train/loss"].values())) >= 2
    assert np.isfinite(list(logged["train/loss"].values())).all()


def test_continuous_actions_have_a_loss_and_no_regret(rarediag):
    keys = "env=gym env.id=Pendulum-v1 env.kwargs.max_episode_steps=5"
    keys += " algo=tqc_var algo.learning_starts=8 algo.net_arch=[4]"
    rarediag(f"train {keys} steps=32 evaluation.points=2 evaluation.patients=2 n_envs=1 tensorboard=true out=run")
    assert {"train/loss", "rollout/ep_rew_mean"} <= scalars("run").keys()
    assert "eval/regret" not in scalars("run")


def test_the_return_is_of_the_episodes_since_the_last_point(tmp_path):
    class Agent:
        episodes, training_return = 2, -9.0

        def latest_loss(self):
            return np.nan

    board = Board(tmp_path, agent := Agent())
    agent.episodes, agent.training_return = 5, -6.0
    board.log(10, {})
    board.log(20, {})
    board.close()
    assert scalars(tmp_path) == {"rollout/ep_rew_mean": {10: (5 * -6 - 2 * -9) / 3}}
