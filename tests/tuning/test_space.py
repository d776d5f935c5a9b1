import pytest

from rarediag.algorithms import algorithm_names
from rarediag.config.tuning import TuneSettings
from rarediag.tuning.space import Between, size, space_of


def space(**keys):
    return {name: str(each) for name, each in space_of(TuneSettings.of(keys)).items()}


@pytest.mark.parametrize("env", ["doctors5", "chain"])
@pytest.mark.parametrize("algo", algorithm_names())
def test_a_default_space_holds_the_defaults_and_leaves_the_objective_alone(algo, env):
    asked = TuneSettings.of(algo=algo, env=env)
    searched = space_of(asked)
    assert all(asked.algo.get(name) in each for name, each in searched.items())
    assert not searched.keys() & {"risk", "eta", "max_variance"}
    assert ("gamma" in searched) == (env == "chain" and algo != "ppo_var")


def test_the_notation():
    written = {
        "learning_rate": "1e-4 .. .5",
        "batch_size": "32,100",
        "buffer_size": "1e3..5000",
        "net_arch": "[[8],[4,4]]",
        "n_steps": ["0.1x", "1x", "3x"],
        "tau": "0.25x..1",
        "max_grad_norm": "[null,2]",
    }
    assert space(algo="dqn", only=[], space=written) == {
        "learning_rate": "0.0001..0.5",
        "batch_size": "[32,100]",
        "buffer_size": "1000..5000",
        "net_arch": "[[8],[4,4]]",
        "n_steps": "[1,3]",
        "tau": "0.25..1",
        "max_grad_norm": "[null,2]",
    }


def test_a_space_is_narrowed_and_extended():
    whole = space(algo="dqn")
    assert whole.keys() - space(algo={"name": "dqn", "batch_size": 256}).keys() == {"batch_size"}
    assert space(algo="dqn", space={"huber": "false,true"}) == whole | {"huber": "[false,true]"}
    assert space(algo="dqn", only=["double_q"]) == {"double_q": "[false,true]"}


def test_scales_and_sizes():
    assert [Between(0.0003, 0.003).is_log, Between(0.5, 1.0).is_log, Between(0.0, 1.0).is_log] == [True, False, False]
    assert Between(1e-5, 1.0).tidied(0.000123456) == 0.000123
    assert Between(0.99, 0.9999).tidied(0.99123456) == 0.99123
    assert Between(0.012345, 1.0).tidied(0.012346) == 0.012345
    assert size({"a": Between(2, 4), "b": Between(1, 5)}) == 15


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("only=[]", "the search space of dqn is empty"),
        ("algo=qlearning algo.rate_exponent=1 algo.epsilon_exponent=1", "the search space of qlearning is empty"),
        ("space.learning_rate=0..1", "algo.learning_rate must be a positive number, not 0"),
        ("space.batch_size=64,1", "algo.batch_size must be a whole number from 2"),
        ("space.batch_size=2.5..9", "algo.batch_size must be a whole number from 2"),
        ("space.gamma=0.9..0.5", "from its lower end"),
        ("space.gamma=0.9", "write a range"),
        ("space.gamma=[]", "write a range"),
        ("space.double_q=0..1", "true or false"),
        ("space.max_grad_norm=1x..2x", "the default, and that is null"),
        ("space.learning_rat=0.1..1", "did you mean 'learning_rate'"),
        ("only=[buffer_size]", "give its values with space.buffer_size="),
        ("hydra/launcher=submitit_local", "runs on this machine"),
        ("algo.tau=0.5 space.tau=0.1..1", "cannot be searched too"),
    ],
)
def test_a_bad_space_is_refused_before_anything_is_written(refusal, tmp_path, keys, message):
    assert message in refusal(f"tune algo=dqn {keys}")
    assert not list(tmp_path.iterdir())
