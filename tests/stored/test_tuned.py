"""A search that a release stored opens in every later one. Its folder was written once, and is never written again."""

import shutil
from pathlib import Path

import pandas as pd
import yaml

STORED = Path(__file__).parent / "format2/tuned"
BEGUN = (
    "tune algo=qlearning env=doctors5 steps=400 repeats=2 confirm=6 evaluation.points=4 workers=1"
    " only=[] space.rate_exponent=0.15..1 space.planning_steps=0,3"
)


def test_a_stored_search_gives_its_result_its_preset_and_more_trials(rarediag, summary):
    shutil.copytree(STORED, "tuned")
    stored = summary(STORED)
    preset = yaml.safe_load(rarediag("train --config-dir tuned experiment=tuned --cfg job").out)
    assert preset["algo"].items() >= stored["best"]["settings"].items()
    rarediag(f"{BEGUN} trials=4 out=tuned")
    for key in "winner", "verdict", "trials":
        assert summary("tuned")[key] == stored[key]
    assert summary("tuned")["best"]["scores"] == stored["best"]["scores"]
    rarediag(f"{BEGUN} trials=6 out=tuned")
    trials = pd.read_csv("tuned/trials.csv")
    assert len(trials) == 6 and trials[:4].equals(pd.read_csv(STORED / "trials.csv"))
