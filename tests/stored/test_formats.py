"""What a release stored must open in every later one. These folders were written once, and are never written again."""

import json
import shutil
from pathlib import Path

import pytest

from rarediag.runs.loading import load_policy

STORED = Path(__file__).parent / "format1"


@pytest.mark.parametrize("algo", ["qrdqn_var", "ppo", "qlearning"])
def test_a_stored_run_opens(rarediag, summary, algo):
    shutil.copytree(STORED / algo, "run")
    policy = load_policy("run")
    assert [policy.specialists[i] for i in policy.order()] == summary("run")["order"]
    rarediag("evaluate run=run out=again")
    assert summary("again")["cost"] == pytest.approx(summary("run")["cost"])
    assert "Final policies" in rarediag("report run=run").out


def test_a_stored_network_opens(rarediag, summary):
    fit = summary(STORED / "fit")
    rarediag(f"evaluate 'env={STORED / 'fit'}' order=[{','.join(fit['order'])}] out=again")
    assert summary("again")["cost"]["mean"] == pytest.approx(fit["plan"]["mean"])
    assert summary("again")["network_cost"]["mean"] == pytest.approx(fit["plan"]["network_mean"])


def test_a_later_format_asks_for_an_upgrade(refusal, summary):
    shutil.copytree(STORED / "ppo", "run")
    Path("run/summary.json").write_text(json.dumps(summary("run") | {"format": 2}))
    assert "upgrade rarediag" in refusal("evaluate run=run")
