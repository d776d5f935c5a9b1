"""What the tables and figures of a sweep say of its runs."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from rarediag.cli import main
from rarediag.reports import drawing
from rarediag.runs.results import read_results
from rarediag.stats import spread

SERIAL = "train -m hydra/launcher=basic env=doctors5 steps=1536 evaluation.points=4"


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """A sweep's folder, and the lines of each of its figures by their labels."""
    folder, figures = tmp_path_factory.mktemp("swept"), {}

    def keep(sheet):
        figures[sheet._title] = {line.get_label(): line for line in sheet.panels[0].lines}

    keys = "algo=sarsa,qrdqn_var alpha=0,1,2 seed=0,1,2 algo.n_quantiles=5 evaluation.window=4"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(drawing.Canvas, "finish", keep)
        assert main([*f"{SERIAL} {keys}".split(), f"out={folder}"]) == 0
    return folder, figures


def test_a_setting_has_one_colour_and_a_seed_is_named(swept):
    _, figures = swept
    by_alpha = figures["Learning on doctors5, by α"]
    colours = {label: to_hex(line.get_color()) for label, line in by_alpha.items() if "α=" in label}
    assert len(set(colours.values())) == 3
    for title in "Learning on doctors5, by algorithm", "Learned policies on doctors5", "Patients diagnosed on doctors5":
        shown = {label.partition(",")[0]: line for label, line in figures[title].items() if "α=" in label}
        assert shown
        assert all(to_hex(line.get_color()) == colours[label] for label, line in shown.items())
    assert any(label.endswith("(best of 3 runs)") for label in figures["Patients diagnosed on doctors5"])


def test_algorithms_are_compared_with_no_penalty_and_end_at_the_tables_figure(swept):
    folder, figures = swept
    lines = figures["Learning on doctors5, by algorithm"]
    assert [label for label in lines if "α=" in label] == ["qrdqn_var α=0"]
    assert lines["sarsa"].get_xdata().tolist() == [384, 576, 768, 960]  # the middles of 384, 768, 1152 and 1536
    seeds = [pd.read_csv(path)["reward_mean"].mean() for path in folder.glob("algo-sarsa*/curves.csv")]
    assert lines["sarsa"].get_ydata()[-1] == pytest.approx(np.mean(seeds))
    dots = [line.get_ydata()[0] for line in lines.values() if list(line.get_xdata()) == [1536]]
    assert dots == pytest.approx(-pd.read_csv(folder / "results_by_setting.csv")["mean"][:2])


def test_few_seeds_give_their_range_and_no_interval(swept):
    folder, _ = swept
    jobs, settings = (pd.read_csv(folder / name) for name in ("results.csv", "results_by_setting.csv"))
    regrets = jobs["regret"].to_numpy().reshape(4, 3)
    np.testing.assert_allclose(settings[["regret_low", "regret_high"]].T, [regrets.min(axis=1), regrets.max(axis=1)])
    assert set(settings["regret_interval"]) == {"range of the seeds"}
    assert set(jobs["measure"]) == set(settings["measure"]) == {"cost"}
    assert "95% bootstrap" not in (folder / "report.html").read_text()
    # Of five draws from these, 0.03% are all 9, 0.7% hold four 9s, and 5.8% three or more.
    assert spread(np.array([0.0, 0, 0, 0, 9])) == pytest.approx([0, 5.4])


def test_the_pathway_shown_is_the_best_run_and_the_typical_one_the_median(swept):
    folder, _ = swept
    (study,) = read_results(folder).studies
    scores = sorted(json.loads(path.read_text())["score"] for path in folder.glob("*alpha-2*/summary.json"))
    assert (study.pathways[-1].run.assessment.score, study.groups[-1].typical.assessment.score) == tuple(scores[:2])


def test_a_distortion_is_in_the_label(rarediag):
    printed = rarediag(f"{SERIAL} algo=iqn algo.risk=mean,cvar out=s").out
    assert [group.label for group in read_results(Path("s")).groups] == ["iqn α=0", "iqn cvar η=0.1"]
    assert "iqn cvar η=0.1" in printed


def test_rewards_are_called_rewards(rarediag):
    rarediag(f"{SERIAL} algo=sarsa env=chain out=s")
    assert pd.read_csv("s/results.csv")["measure"].tolist() == ["reward"]
