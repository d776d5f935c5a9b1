"""The rewards of sampled episodes, for people."""

from collections.abc import Mapping
from typing import Any

from rarediag.evaluation.rewards import PERCENTILES
from rarediag.reports.blocks import Table
from rarediag.reports.numbers import number

GAVE_UP = (
    "Warning: the agent seems to have given up. Its episodes are as bad as the worst of random play, though it did"
    " better while training. A sure failure has no spread, so shunning risk can favour it: try a lower alpha or a"
    " higher cvar."
)


def sampled_rewards_table(env: str, reward: Mapping[str, Any]) -> Table:
    labels = {"mean": "mean", "variance": "variance", "std": "std", "cvar": f"worst {100 * reward['tail']:g}%, mean"}
    labels |= {f"p{level}": f"percentile {level}" for level in PERCENTILES}
    rows = [[label, number(reward[key]), number(reward["errors"][key])] for key, label in labels.items()]
    note = f"Sampled over {reward['episodes']:,} episodes. Standard errors are by the bootstrap."
    return Table(f"Reward per episode on {env}", ["", "estimate", "standard error"], rows, note)
