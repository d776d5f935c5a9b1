"""Figures of what happens to patients."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator, PercentFormatter

from rarediag.evaluation.distribution import Distribution
from rarediag.planning.plan import Frontier
from rarediag.reports.drawing import BLACK, BLUE, GREY, VERMILION, Look, Paper, canvas, looks_of, shortened

MOST_PANELS = 12


def frontier_figure(
    title: str,
    frontier: Frontier,
    marks: Mapping[str, Sequence[tuple[float, float]]],
    looks: Mapping[str, Look] | None = None,
    learned: Mapping[str, Sequence[tuple[float, float]]] | None = None,
    paper: Paper | None = None,
) -> bytes:
    """`marks` are labelled lists of (mean, variance), and so are the `learned` frontiers."""
    looks = looks or looks_of([*marks, *(learned or {})])
    best = frontier.points[0].cost
    points = np.array([(point.cost.mean, point.cost.variance) for point in frontier.points])
    dominated = np.array([best.dominates(point.cost) for point in frontier.points])
    with canvas(title, paper=paper) as drawing:
        (panel,) = drawing.panels
        name = "exact frontier" if frontier.complete else "best trade-offs found"
        panel.plot(*points.T, color=GREY, linewidth=0.8, drawstyle="steps-post")
        panel.plot(*points[~dominated].T, "o", color=BLACK, markersize=4, label=name)
        if dominated.any():
            panel.plot(*points[dominated].T, "x", color=GREY, markersize=4, label="on it, but dominated")
        for label, places in (learned or {}).items():
            colour = looks[label].colour
            panel.plot(*np.transpose(sorted(places)), "o-", color=colour, alpha=0.35, linewidth=4, ms=8, label=label)
        for label, places in marks.items():
            colour, _, marker = looks[label]
            style: dict[str, Any] = {"markersize": 9, "markerfacecolor": "none", "markeredgewidth": 1.5}
            panel.plot(*np.transpose(places), marker, color=colour, label=label, **style)
        panel.set(xlabel="mean cost", ylabel="variance of the cost")
    return drawing.image


def diagnosed_figure(
    title: str,
    by_consultation: Mapping[str, np.ndarray],
    looks: Mapping[str, Look] | None = None,
    paper: Paper | None = None,
) -> bytes:
    """The first curve is drawn broad and pale, so that one which equals it stays visible."""
    looks = looks or looks_of(by_consultation)
    with canvas(title, paper=paper) as drawing:
        (panel,) = drawing.panels
        for i, (label, shares) in enumerate(by_consultation.items()):
            colour, dashes, marker = looks.get(label, Look(BLACK))
            if i == 0:
                style: dict[str, Any] = {"color": colour, "alpha": 0.25, "linewidth": 6}
            else:
                style = {"color": colour, "linestyle": dashes, "marker": marker if len(shares) < 25 else "", "ms": 4}
            panel.plot(np.arange(len(shares) + 1), np.append(0, shares.cumsum()), label=label, **style)
        panel.set(xlabel="consultation k", ylabel="share diagnosed by k", ylim=(0, 1.02))
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
        panel.yaxis.set_major_formatter(PercentFormatter(1))
    return drawing.image


def distributions_figure(title: str, options: Mapping[str, tuple[Distribution, np.ndarray | None]]) -> bytes:
    """The thesis's Figure 7: for each next specialist, the true cost that remains and the agent's learned outcomes."""
    shown = list(options.items())[:MOST_PANELS]
    columns = min(len(shown), 3)
    highest = max(true.costs[-1] for _, (true, _) in shown)
    rows = math.ceil(len(shown) / columns)
    with canvas(title, columns, rows, size=(max(3.8, 7 / columns), 3.2)) as drawing:
        for panel, (name, (true, learned)) in zip(drawing.panels, shown, strict=False):
            width = np.diff(true.costs, prepend=0).min()
            panel.bar(true.costs, true.shares, 0.8 * width, color=BLUE, alpha=0.45, label="true")
            if learned is not None and len(learned) > 1:
                nearest = np.abs(learned[:, None] - true.costs).argmin(axis=1)
                shares = np.bincount(nearest, minlength=len(true.costs)) / len(learned)
                panel.plot(true.costs, shares, "D", color=VERMILION, label="learned, at the nearest cost")
                rug: dict[str, Any] = {"color": BLACK, "alpha": 0.5, "transform": panel.get_xaxis_transform()}
                panel.plot(learned, np.full(len(learned), 0.035), "|", label="learned quantiles", **rug)
            elif learned is not None:
                panel.axvline(learned[0], color=VERMILION, label="learned mean")
            panel.set(title=shortened(name, 36), xlabel="cost that remains", xlim=(0, highest + width))
        tallest = max(panel.dataLim.y1 for panel in drawing.panels)
        for i, panel in enumerate(drawing.panels):
            panel.set(ylim=(-0.1 * tallest, 1.08 * tallest), ylabel="" if i % columns else "share of patients")
            panel.tick_params(labelleft=i % columns == 0)
        for panel in drawing.panels[len(shown) :]:
            panel.set_visible(False)
    return drawing.image
