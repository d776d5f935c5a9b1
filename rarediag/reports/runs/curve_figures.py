"""Learning curves, in rewards as in the thesis: of one run, and of groups of seeds."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, NullFormatter

from rarediag.evaluation.assessment import Cost
from rarediag.reports.drawing import BLACK, BLUE, GREY, VERMILION, Look, Paper, canvas
from rarediag.runs.finished import Summary
from rarediag.stats import trailing_mean

if TYPE_CHECKING:
    from rarediag.runs.study import Group

_MOMENTS = ("mean", "variance")
_PANEL_SIZE = (5.5, 4.2)


def run_curves(title: str, curves: Mapping[str, Any], summary: Summary, window: int) -> bytes:
    with canvas(title, columns=2, size=_PANEL_SIZE) as drawing:
        for panel, moment in zip(drawing.panels, _MOMENTS, strict=True):
            steps = curves["step"]
            smooth, exact = curves[f"reward_{moment}_smooth"], curves[f"exact_reward_{moment}"]
            label = f"sampled, mean of {window} points" if window > 1 else "sampled"
            panel.plot(_middles(steps, window), smooth, color=BLUE, linewidth=2.2, label=label)
            if not np.isnan(exact).all():
                panel.plot(steps, exact, color=VERMILION, linewidth=0.6, label="exact")
            steps_axis(panel, [steps[-1]])
            _finish(panel, moment, summary, own_objective=True)
    return drawing.image


def group_curves(title: str, groups: Sequence["Group"], looks: Mapping[str, Look], paper: Paper | None = None) -> bytes:
    """The smoothed curves' mean over seeds, with its spread. A dot marks the final policies, a star their optimum."""
    assessments = {group: group.typical.summary.assessment for group in groups}
    optima = {group: own.optimum for group, own in assessments.items() if own and own.objective.name != "mean"}
    with canvas(title, columns=2, size=_PANEL_SIZE, paper=paper) as drawing:
        for panel, moment in zip(drawing.panels, _MOMENTS, strict=True):
            for position, group in enumerate(groups):
                look, band, end = looks[group.label], group.smoothed[moment], group.steps[-1]
                middles = _middles(group.steps, group.window)
                panel.plot(middles, band.mean, label=group.label, **look.line(len(middles), position / len(groups)))
                panel.plot(end, group.final(f"reward_{moment}"), look.marker, color=look.colour, markersize=5)
                panel.fill_between(middles, band.low, band.high, color=look.colour, alpha=0.18, linewidth=0)
                if group in optima:
                    panel.plot(1.04 * end, _as_reward(optima[group].cost, moment), "*", color=look.colour, markersize=9)
            panel.plot([], [], "o", color=GREY, markersize=5, label="final policies")
            if optima:
                proven = all(optimum.proven for optimum in optima.values())
                panel.plot([], [], "*", color=GREY, label=f"{'optimum' if proven else 'best found'} for its own aim")
            steps_axis(panel, [group.steps[-1] for group in groups])
            _finish(panel, moment, groups[0].typical.summary, own_objective=False)
    return drawing.image


def steps_axis(panel: Axes, lengths: Sequence[float]) -> None:
    fit_lengths(panel, lengths)
    panel.set_xlabel("training steps")
    panel.xaxis.set_major_formatter(EngFormatter(sep=""))


def fit_lengths(panel: Axes, lengths: Sequence[float]) -> None:
    """Curves of very different lengths get a logarithmic axis, whose default labels would be mathtext."""
    if max(lengths) > 4 * min(lengths):
        panel.set_xscale("log")
        panel.xaxis.set_major_formatter("{x:g}")
        panel.xaxis.set_minor_formatter(NullFormatter())


def _middles(steps: Any, window: int) -> np.ndarray:
    """Where a smoothed point belongs: amid the steps that it averages. At the last of them it would lag the policy."""
    return trailing_mean(np.asarray(steps), window)


def _finish(panel: Axes, moment: str, summary: Summary, own_objective: bool) -> None:
    """The optimum and the baseline, where they are known, and the labels."""
    lines = {}
    if own := summary.assessment:
        best, aim = (own.optimum, own.objective.name) if own_objective else (own.mean_optimum, "mean")
        label = f"{'optimum' if best.proven else 'best found'} for the {aim}"
        lines = {label: _as_reward(best.cost, moment), "wandering": _as_reward(own.wandering.cost, moment)}
    elif summary.optimal_reward:
        lines = {"optimum": getattr(summary.optimal_reward, moment), "random": getattr(summary.random_reward, moment)}
    for (label, height), colour, dashes in zip(lines.items(), (BLACK, GREY), ("--", ":"), strict=False):
        panel.axhline(height, color=colour, linestyle=dashes, linewidth=1.2, label=label)
    mean_label = "mean reward" + (" (−cost)" if own else "")
    panel.set_ylabel(mean_label if moment == "mean" else "variance of the reward")
    panel.ticklabel_format(axis="y", scilimits=(-3, 4))


def _as_reward(cost: Cost, moment: str) -> float:
    return -cost.mean if moment == "mean" else cost.variance
