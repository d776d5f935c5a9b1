"""Learning curves, in rewards as in the thesis: of one run, and of groups of seeds."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from rarediag.reports.drawing import BLACK, BLUE, GREY, VERMILION, Look, sheet
from rarediag.stats import trailing_mean

if TYPE_CHECKING:
    from rarediag.runs.results import Group

Summary = Mapping[str, Any]

_MOMENTS = ("mean", "variance")
_PANEL_SIZE = (5.5, 4.2)


def run_curves(title: str, curves: Mapping[str, Any], summary: Summary, window: int) -> bytes:
    with sheet(title, columns=2, size=_PANEL_SIZE) as drawing:
        for panel, moment in zip(drawing.panels, _MOMENTS, strict=True):
            steps, smooth, exact = curves["step"], curves[f"reward_{moment}_smooth"], curves[f"exact_reward_{moment}"]
            label = f"sampled, mean of {window} points" if window > 1 else "sampled"
            panel.plot(_middles(steps, window), smooth, color=BLUE, linewidth=2.2, label=label)
            if not np.isnan(exact).all():
                panel.plot(steps, exact, color=VERMILION, linewidth=0.6, label="exact")
            _finish(panel, moment, summary, own_objective=True)
    return drawing.png


def group_curves(title: str, groups: Sequence["Group"], looks: Mapping[str, Look]) -> bytes:
    """The smoothed curves' mean over seeds, with its spread. A dot marks the final policies, a star their optimum."""
    lengths = [group.typical.settings.steps for group in groups]
    starred = [group for group in groups if group.typical.summary.get("objective", {}).get("name", "mean") != "mean"]
    with sheet(title, columns=2, size=_PANEL_SIZE) as drawing:
        for panel, moment in zip(drawing.panels, _MOMENTS, strict=True):
            for group in groups:
                colour, dashes, _ = looks[group.label]
                steps, mean, (low, high) = group.band(f"reward_{moment}_smooth")
                middles = _middles(steps, group.typical.settings.window)
                panel.plot(middles, mean, label=group.label, linewidth=1.4, color=colour, linestyle=dashes)
                panel.plot(steps[-1], group.final(f"reward_{moment}"), "o", color=colour, markersize=5)
                panel.fill_between(middles, low, high, color=colour, alpha=0.18, linewidth=0)
                if any(group is other for other in starred):
                    optimum = _as_reward(group.typical.summary["optimum"], moment)
                    panel.plot(1.04 * steps[-1], optimum, "*", color=colour, markersize=9)
            panel.plot([], [], "o", color=GREY, markersize=5, label="final policies")
            if starred:
                proven = all(group.typical.summary["optimum"]["proven"] for group in starred)
                panel.plot([], [], "*", color=GREY, label=f"{'optimum' if proven else 'best found'} for its own aim")
            if max(lengths) > 4 * min(lengths):
                panel.set_xscale("log")
            _finish(panel, moment, groups[0].typical.summary, own_objective=False)
    return drawing.png


def _middles(steps: Any, window: int) -> np.ndarray:
    """Where a smoothed point belongs: amid the steps that it averages. At the last of them it would lag the policy."""
    return trailing_mean(np.asarray(steps), window)


def _finish(panel: Axes, moment: str, summary: Summary, own_objective: bool) -> None:
    """The optimum and the baseline, where they are known, and the labels."""
    lines = {}
    if "optimum" in summary:
        best, aim = (
            (summary["optimum"], summary["objective"]["name"]) if own_objective else (summary["mean_optimum"], "mean")
        )
        label = f"{'optimum' if best['proven'] else 'best found'} for the {aim}"
        lines = {label: _as_reward(best, moment), "wandering": _as_reward(summary["wandering"], moment)}
    elif "optimal_reward" in summary:
        lines = {"optimum": summary["optimal_reward"][moment], "random": summary["random_reward"][moment]}
    for (label, height), colour, dashes in zip(lines.items(), (BLACK, GREY), ("--", ":"), strict=False):
        panel.axhline(height, color=colour, linestyle=dashes, linewidth=1.2, label=label)
    mean_label = "mean reward" + (" (minus the cost)" if "optimum" in summary else "")
    panel.set(xlabel="training steps", ylabel=mean_label if moment == "mean" else "variance of the reward")
    panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    panel.ticklabel_format(axis="y", scilimits=(-3, 4))


def _as_reward(policy: Summary, moment: str) -> float:
    return policy["cost"][moment] * (-1 if moment == "mean" else 1)
