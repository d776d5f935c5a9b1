"""Learning curves, in rewards as in the thesis: of one run, and of groups of seeds."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from rarediag.report.drawing import BLACK, BLUE, GREY, VERMILION, line_styles, sheet

if TYPE_CHECKING:
    from rarediag.runs.results import Group

_PANELS = (("mean", -1, "mean reward (minus the cost)"), ("variance", 1, "variance of the reward"))
_PANEL_SIZE = (5.5, 4.2)


def run_curves(title: str, curves: Mapping[str, Any], summary: Mapping[str, Any]) -> bytes:
    optimum = summary["optimum"]
    with sheet(title, columns=2, size=_PANEL_SIZE) as drawing:
        for panel, (moment, sign, name) in zip(drawing.panels, _PANELS, strict=True):
            panel.plot(
                curves["step"], curves[f"reward_{moment}_smooth"], color=BLUE, linewidth=2.2, label="sampled, smoothed"
            )
            panel.plot(curves["step"], curves[f"exact_reward_{moment}"], color=VERMILION, linewidth=0.6, label="exact")
            label = f"{'optimum' if optimum['proven'] else 'best found'} for {summary['objective']['name']}"
            panel.axhline(sign * optimum["cost"][moment], color=BLACK, linestyle="--", linewidth=1, label=label)
            panel.axhline(sign * summary["wandering"]["cost"][moment], color=GREY, linestyle=":", label="wandering")
            _label(panel, name)
    return drawing.png


def group_curves(title: str, groups: Sequence["Group"]) -> bytes:
    """The smoothed curves' mean over seeds, with its 95% interval. A star marks the optimum of a group's objective."""
    with sheet(title, columns=2, size=_PANEL_SIZE) as drawing:
        for panel, (moment, sign, name) in zip(drawing.panels, _PANELS, strict=True):
            for group, style in zip(groups, line_styles(), strict=False):
                steps, mean, (low, high) = group.band(f"reward_{moment}_smooth")
                panel.plot(steps, mean, label=group.label, linewidth=1.4, **style)
                panel.fill_between(steps, low, high, color=style["color"], alpha=0.18, linewidth=0)
                if group.alpha:
                    optimum = group.typical.summary["optimum"]["cost"][moment]
                    panel.plot(1.04 * steps[-1], sign * optimum, "*", color=style["color"], markersize=9)
            summary = groups[0].typical.summary
            best = summary["mean_optimum"]
            label = "optimum for the mean" if best["proven"] else "best found for the mean"
            panel.axhline(sign * best["cost"][moment], color=BLACK, linestyle="--", linewidth=1, label=label)
            if penalised := [group.typical.summary["optimum"]["proven"] for group in groups if group.alpha]:
                panel.plot([], [], "*", color=GREY, label=f"{'optimum' if all(penalised) else 'best found'} for that α")
            panel.axhline(sign * summary["wandering"]["cost"][moment], color=GREY, linestyle=":", label="wandering")
            _label(panel, name)
    return drawing.png


def _label(panel: Axes, name: str) -> None:
    panel.set(xlabel="training steps", ylabel=name)
    panel.xaxis.set_major_formatter(EngFormatter(sep=""))
