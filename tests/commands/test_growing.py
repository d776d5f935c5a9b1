"""A sweep takes more jobs, and a run goes on from another."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from rarediag.api.jobs import running
from rarediag.errors import Stopped
from rarediag.files.arrays import read_arrays
from rarediag.runs import training

pytestmark = pytest.mark.usefixtures("unrendered")

SWEEP = "train -m hydra/launcher=basic env=doctors5 steps=2048 evaluation.points=8"
RUN = "train env=doctors5 evaluation.points=8"
STORED = Path(__file__).parents[1] / "stored" / "format1"
SCENARIO = "specialists: [a, b, c]\ndiseases: [{name: d, prevalence: 1, rules: [{seen: [b], chance: 0.9}]}]"


def stamps(folder, pattern="*/*"):
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in Path(folder).glob(pattern) if path.is_file()}


def test_a_grown_sweep_equals_a_whole_one_and_touches_no_finished_job(rarediag):
    whole = f"{SWEEP} algo=qrdqn_var,sarsa alpha=0,1 seed=0,1 algo.n_quantiles=5"
    rarediag(f"{SWEEP} algo=qrdqn_var alpha=1 seed=1 algo.n_quantiles=5 out=grown")
    for line, finished in (f"{SWEEP} algo=sarsa seed=1", ""), (whole, "2 of 6 jobs have finished"):
        before = stamps("grown")
        assert finished in rarediag(f"{line} out=grown").err
        assert stamps("grown").items() > before.items()
    rarediag(f"{whole} out=whole")
    grown, whole = (pd.read_csv(f"{name}/all_curves.csv").drop(columns="job") for name in ("grown", "whole"))
    assert len(whole) == 6 * 8
    pd.testing.assert_frame_equal(grown, whole)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("steps=4096", "steps=2048, not 4096"),
        ("algo.epsilon=0.5", "algo.epsilon="),
        ("env=doctors10", "env=doctors5, not doctors10"),
        ("env.draw=once", "env.draw=null, not once"),
        ("evaluation.window=3", "evaluation.window=null, not 3"),
        ("algo=qlearning,sarsa evaluation.patients=5", "evaluation.patients=20, not 5"),
    ],
)
def test_a_changed_setting_is_refused_with_more_seeds_too(rarediag, refusal, change, message):
    rarediag(f"{SWEEP} algo=sarsa seed=0 out=s")
    before = stamps("s", "**/[!.]*")
    assert f"started with {message}" in refusal(f"{SWEEP} algo=sarsa seed=0,1 {change} out=s")
    assert stamps("s", "**/[!.]*") == before


def test_any_key_grows_once_it_is_swept(rarediag):
    rarediag(f"{SWEEP} algo=sarsa algo.epsilon=0.1 out=s")
    assert "1 of 2 jobs have" in rarediag(f"{SWEEP} algo=sarsa algo.epsilon=0.1,0.5 out=s").err
    rarediag(f"{SWEEP} algo=sarsa algo.epsilon=0.9 out=s")
    assert sorted(pd.read_csv("s/results.csv")["algo.epsilon"]) == [0.1, 0.5, 0.9]


def test_new_jobs_do_not_join_on_an_edited_scenario(rarediag, refusal):
    Path("c.yaml").write_text(SCENARIO)
    rarediag(f"{SWEEP} env=c.yaml algo=sarsa seed=0 out=s")
    Path("c.yaml").write_text(SCENARIO.replace("0.9", "0.5"))
    assert "c.yaml has changed" in refusal(f"{SWEEP} env=c.yaml algo=sarsa seed=1 out=s")
    assert [path.name for path in Path("s").glob("seed*")] == ["seed-0"]


def test_a_job_that_failed_earlier_does_not_fail_a_command_that_leaves_it_out(rarediag):
    rarediag(f"{SWEEP} algo=dqn algo.learning_rate=1e38,0.01 out=s", ok=False)
    assert "Missing: learning_rate-1e-38" in rarediag(f"{SWEEP} algo=dqn algo.learning_rate=0.01 seed=1 out=s").out


def test_a_sweep_of_format_1_grows(rarediag):
    shutil.copytree(STORED / "sweep", "s")
    before = stamps("s", "*_seed-0/*")
    line = "train -m hydra/launcher=basic env=doctors5 steps=3072 evaluation.points=6 algo.net_arch=[8]"
    rarediag(f"{line} algo=a2c,qlearning seed=0,1,2 out=s")
    assert pd.read_csv("s/results_by_setting.csv")["seeds"].tolist() == [3, 3]
    assert stamps("s", "*_seed-0/*") == before


@pytest.mark.parametrize("algo", ["qrdqn_var", "ppo", "frontier_q"])
def test_init_starts_from_the_runs_policy(rarediag, summary, trained, algo):
    """The first point of the curve comes before any update."""
    first = trained(algo)
    before = stamps(first, "*")
    rarediag(f"train init={first} steps=2048 evaluation.points=256 out=more")
    earlier, later = (pd.read_csv(f"{folder}/curves.csv")["exact_reward_mean"] for folder in (first, "more"))
    assert later.iloc[0] == earlier.iloc[-1] != earlier.iloc[0]
    assert [summary("more")[key] for key in ("algo", "steps", "earlier_steps")] == [algo, 2048, 25_600]
    assert stamps(first, "*") == before


def test_a_table_goes_on_at_the_rates_that_it_had_reached(rarediag, summary, trained):
    rarediag(f"train init={trained('qlearning')} steps=300 out=more")
    before, after = (read_arrays(run / "policy.safetensors")["weights"] for run in (trained("qlearning"), Path("more")))
    assert (before["visits"].sum(), after["visits"].sum()) == (25_600, 25_900)
    assert summary("more")["learned"]["mean"] == pytest.approx(
        summary(trained("qlearning"))["learned"]["mean"], rel=0.03
    )


def test_init_keeps_the_keys_that_are_not_given(rarediag, summary):
    Path("c.yaml").write_text(SCENARIO)
    rarediag(f"{RUN} env=c.yaml algo=qrdqn cvar=0.5 algo.n_quantiles=7 steps=1280 seed=4 out=a")
    Path("c.yaml").unlink()
    rarediag("train init=a out=b")
    assert (summary("b")["objective"]["cvar"], summary("b")["order"][0] in "abc") == (0.5, True)
    rarediag("train -m hydra/launcher=basic init=b algo=qrdqn_var alpha=1,2 out=c")
    assert (summary("c/alpha-2")["objective"]["alpha"], summary("c/alpha-2")["earlier_steps"]) == (2, 2560)
    start, policy = (
        read_arrays(Path(name))["weights"] for name in ("c/alpha-2/init.safetensors", "b/policy.safetensors")
    )
    assert all((start[name] == policy[name]).all() for name in policy)


def test_init_refuses_what_does_not_fit(rarediag, refusal, trained):
    assert "does not fit this dqn" in refusal(f"train init={trained('ppo')} algo=dqn out=x")
    assert "does not fit this ppo" in refusal(f"train init={trained('ppo')} algo.net_arch=[8] out=x")
    assert "does not fit this wql_gaussian" in refusal(f"train init={trained('qlearning')} algo=wql_gaussian out=x")
    assert "no run at nowhere" in refusal("train init=nowhere out=x")
    Path("c.yaml").write_text(SCENARIO)
    Path("swapped.yaml").write_text(SCENARIO.replace("[a, b, c]", "[c, b, a]"))
    rarediag(f"{RUN} env=c.yaml algo=sarsa steps=100 out=a")
    assert "other specialists" in refusal("train init=a env=swapped.yaml out=x")
    assert "started with init=null, not a" in refusal("train init=a env=c.yaml out=a")
    assert not Path("x").exists()


def test_init_imports_no_wrapper_that_only_the_run_names(rarediag, refusal):
    wrapper = "env.wrappers=[gymnasium.core.Wrapper]"
    rarediag(f"train env=gym env.id=FrozenLake-v1 {wrapper} algo=sarsa steps=50 evaluation.points=1 out=a")
    assert "names code to run" in refusal("train init=a out=b")
    rarediag(f"train init=a {wrapper} out=b")


def test_another_path_to_the_same_scenario_or_policy_is_the_same_job(rarediag):
    Path("c.yaml").write_text(SCENARIO)
    rarediag(f"{RUN} env=c.yaml algo=sarsa steps=100 out=a")
    assert "nothing was trained" in rarediag(f"{RUN} env={Path('c.yaml').absolute()} algo=sarsa steps=100 out=a").err
    rarediag("train init=a out=b")
    assert "nothing was trained" in rarediag("train init=./a/ out=b").err
    rarediag("train -m hydra/launcher=basic init=a,b out=s")
    assert "2 of 4 jobs have" in rarediag("train -m hydra/launcher=basic init=b/,./a seed=0,1 out=s").err
    assert sorted(pd.read_csv("s/results.csv")["init"]) == ["a", "a", "b", "b"]


def test_the_order_of_an_environments_arguments_makes_no_new_job(rarediag):
    line = f"{SWEEP} env=gym env.id=FrozenLake-v1 algo=sarsa steps=50 evaluation.points=1 out=s"
    rarediag(f"{line} env.kwargs.map_name=8x8 env.kwargs.is_slippery=false")
    assert "1 of 1 jobs have" in rarediag(f"{line} env.kwargs.is_slippery=false env.kwargs.map_name=8x8").err


def test_a_new_algorithm_joins_only_on_the_same_budget(rarediag, refusal):
    rarediag(f"{SWEEP} algo=sarsa out=s")
    assert "steps=2048, not 999" in refusal(f"{SWEEP} algo=qlearning steps=999 out=s")
    assert "steps=2048, not 4000000" in refusal("train -m env=doctors5 evaluation.points=8 algo=qlearning out=s")
    assert "evaluation.points=8, not 3" in refusal(f"{SWEEP} algo=qlearning evaluation.points=3 out=s")


def test_a_new_algorithm_may_bring_its_own_default_steps(rarediag):
    Path("mine/algo").mkdir(parents=True)
    for name, steps in ("short", 100), ("long", 300):
        Path(f"mine/algo/{name}.yaml").write_text(f"defaults: [sarsa, _self_]\nabout: {{steps: {steps}}}")
        rarediag(f"{RUN} -m hydra/launcher=basic --config-dir mine algo={name} out=s")
    assert pd.read_csv("s/all_curves.csv").groupby("algo")["step"].max().to_dict() == {"short": 100, "long": 300}


@pytest.mark.parametrize("home", ["p/s", "p"])
def test_figures_from_before_a_sweep_grew_are_set_aside(rarediag, home):
    def files(folder):
        return {path.name for path in Path(folder).glob("*.*") if path.is_file()}

    Path("c.yaml").write_text(SCENARIO)
    rarediag(f"{SWEEP} algo=sarsa out=p/s")
    rarediag(f"report run={home} figures=svg")
    Path(home, "notes.svg").write_text("mine")
    rarediag(f"report run={home}")
    before = files(home)
    assert "frontier.svg" in before

    rarediag(f"{SWEEP} algo=sarsa env=doctors5,c.yaml out=p/s")
    rarediag(f"report run={home}")
    rarediag(f"report run={home} out=fresh")
    assert files(home) - {".report.json", "sweep.json"} == files("fresh") | {"notes.svg"}
    assert files(f"{home}/outdated") == before - files(home)


def test_a_preset_grows_by_a_variant_with_a_budget_of_its_own(rarediag):
    preset = Path("mine/experiment/own.yaml")
    preset.parent.mkdir(parents=True)
    line = f"{RUN} -m --config-dir mine experiment=own hydra/launcher=basic out=s"
    preset.write_text("variants: [algo=sarsa steps=100]")
    rarediag(line)
    preset.write_text("variants: [algo=sarsa steps=100, algo=qlearning steps=200]")
    assert "1 of 2 jobs have" in rarediag(line).err


def test_a_run_that_goes_on_from_another_resumes_exactly(rarediag, monkeypatch, trained):
    line = f"train init={trained('qrdqn_var')} steps=2560 evaluation.points=4"
    rarediag(f"{line} out=whole")
    shutil.copytree("whole", "broken", ignore=shutil.ignore_patterns("*.json", "*.csv", "policy.*"))
    monkeypatch.setattr(training, "WATCH_SECONDS", 0)
    with pytest.raises(Stopped):
        running.complete(Path("broken"), lambda steps: steps < 1500, tensorboard=False)
    rarediag(f"{line} out=broken")
    assert Path("broken/policy.safetensors").read_bytes() == Path("whole/policy.safetensors").read_bytes()
