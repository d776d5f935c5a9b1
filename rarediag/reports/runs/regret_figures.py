"""Exact regret: as it falls during training, and at the end, across scenarios."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from rarediag.reports.drawing import GREY, Look, Paper, canvas
from rarediag.reports.runs.curve_figures import fit_lengths, steps_axis
from rarediag.runs.aggregates import Comparison
from rarediag.runs.study import Group
from rarediag.stats import Estimate

_LINEAR_BELOW = 0.01  # a regret can be 0, which a logarithmic axis lacks
_ROW_LETTERS = 50


def regret_by_steps(title: str, groups: Sequence[Group], looks: Mapping[str, Look], paper: Paper | None) -> bytes:
    with canvas(title, paper=paper) as drawing:
        (panel,) = drawing.panels
        steps_axis(panel, [group.steps[-1] for group in groups])
        _draw_regrets(panel, {group: group.regret.steps for group in groups}, looks)
    return drawing.image


def regret_by_seconds(title: str, groups: Sequence[Group], looks: Mapping[str, Look], paper: Paper | None) -> bytes:
    seconds = {group: group.regret.seconds for group in groups if group.regret.seconds is not None}
    with canvas(title, paper=paper) as drawing:
        (panel,) = drawing.panels
        fit_lengths(panel, [each[-1] for each in seconds.values()])
        panel.set_xlabel("seconds of learning")
        _draw_regrets(panel, seconds, looks)
    return drawing.image


def _draw_regrets(panel: Axes, places: Mapping[Group, np.ndarray], looks: Mapping[str, Look]) -> None:
    for position, (group, along) in enumerate(places.items()):
        look, band = looks[group.label], group.regret.band
        line = look.line(len(along), position / len(places))
        if np.isnan(band.mean).any():  # a point between two gaps would not show
            line |= {"markevery": 1, "markersize": 2.5}
        panel.plot(along, band.mean, label=group.label, **line)
        panel.fill_between(along, band.low, band.high, color=look.colour, alpha=0.15, linewidth=0)
    name = "regret" if all(group.standing.optimum_proven for group in places) else "regret against the best found"
    is_mixed = len({group.runs[0].judged_by for group in places}) > 1
    panel.set_ylabel(name + (",\neach by its own objective" if is_mixed else ""))
    _regret_axis(panel, "y", panel.dataLim.y0, panel.dataLim.y1)


def _regret_axis(panel: Axes, axis: str, lowest: float, highest: float) -> None:
    """In per cent, from 0. Where the regrets span more than a factor of ten, it is logarithmic above 1%."""
    ticks = panel.xaxis if axis == "x" else panel.yaxis
    if highest > 5 * _LINEAR_BELOW and lowest < highest / 10:
        set_scale = panel.set_xscale if axis == "x" else panel.set_yscale
        set_scale("symlog", linthresh=_LINEAR_BELOW, linscale=0.4)
        marks = _LINEAR_BELOW * np.outer(10.0 ** np.arange(6), [1, 3]).ravel()
        ticks.set_ticks([*-marks[marks <= -lowest], 0, *marks[marks <= 1.2 * highest]])
        panel.set(**{f"{axis}lim": (min(1.2 * lowest, 0) - _LINEAR_BELOW / 8, 1.2 * highest)})
    else:
        margin = 0.04 * max(highest - min(lowest, 0), _LINEAR_BELOW / 10)
        ticks.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        panel.set(**{f"{axis}lim": (min(lowest, 0) - margin, max(highest + margin, _LINEAR_BELOW / 10))})
    ticks.set_major_formatter(lambda share, _: f"{round(100 * share, 6) + 0:g}%".replace("-", "−"))


def profile_figure(
    comparison: Comparison, title: str, labels: Sequence[str], looks: Mapping[str, Look], paper: Paper | None
) -> bytes:
    thresholds = np.append(comparison.thresholds, 1.1 * max(comparison.thresholds[-1], _LINEAR_BELOW / 10))
    with canvas(title, paper=paper) as drawing:
        (panel,) = drawing.panels
        for position, label in enumerate(labels):
            look = looks[label]
            share, low, high = np.pad(comparison.profiles[label], [(0, 0), (0, 1)], mode="edge")
            line = look.line(len(thresholds), position / len(labels))
            panel.plot(thresholds, share, drawstyle="steps-post", label=label, **line)
            panel.fill_between(thresholds, low, high, step="post", color=look.colour, alpha=0.15, linewidth=0)
        panel.set(xlabel="regret τ", ylabel="runs with a regret ≤ τ", ylim=(-0.03, 1.03))
        panel.yaxis.set_major_formatter(PercentFormatter(1))
        _regret_axis(panel, "x", thresholds[0], thresholds[-1])
    return drawing.image


def aggregate_figure(
    comparison: Comparison, title: str, labels: Sequence[str], looks: Mapping[str, Look], paper: Paper | None
) -> bytes:
    """A row for each setting: its interquartile mean, and the probability that the first one improves on it."""
    first, *others = labels
    improvements = {other: comparison.improvement(first, other) for other in others}
    chances = {other: found.probability for other, found in improvements.items() if found}
    lines = max(len(textwrap.wrap(label, _ROW_LETTERS)) for label in labels)
    size = (5.5, 1.3 + (0.3 + 0.27 * lines) * len(labels))
    with canvas(title, columns=2 if chances else 1, size=size, paper=paper) as drawing:
        means = drawing.panels[0]
        _draw_estimates(means, labels, {label: comparison.means[label] for label in labels}, looks)
        means.set_xlabel("interquartile mean of the regret")
        _regret_axis(means, "x", means.dataLim.x0, means.dataLim.x1)
        for panel in drawing.panels[1:]:
            _draw_estimates(panel, labels, chances, looks)
            panel.axvline(0.5, color=GREY, linestyle=":", linewidth=1.2)
            panel.set(xlabel=textwrap.fill(f"P({first} does better)", _ROW_LETTERS), xlim=(-0.04, 1.04))
    return drawing.image


def _draw_estimates(
    panel: Axes, rows: Sequence[str], estimates: Mapping[str, Estimate], looks: Mapping[str, Look]
) -> None:
    for label, (value, low, high) in estimates.items():
        colour, _, marker = looks[label]
        panel.plot([low, high], [rows.index(label)] * 2, color=colour, alpha=0.5, linewidth=6, solid_capstyle="butt")
        panel.plot(value, rows.index(label), marker, color=colour, markersize=8)
        name = textwrap.fill(label, _ROW_LETTERS)
        place = panel.get_yaxis_transform()
        panel.text(0.01, rows.index(label) - 0.17, name, transform=place, va="bottom", in_layout=False)
    panel.set(yticks=np.arange(len(rows)) + 0.25, ylim=(len(rows) - 0.75, -0.75))  # the grid parts the rows
    panel.tick_params(axis="y", left=False, labelleft=False)
    panel.spines["left"].set_visible(False)
