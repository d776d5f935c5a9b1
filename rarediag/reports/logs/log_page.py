"""The page of a fitted folder. It is made from the summary alone."""

import base64
from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.ticker import MaxNLocator, PercentFormatter

from rarediag.cohort.results import Beginning, Curve, Fit
from rarediag.reports.blocks import Table
from rarediag.reports.drawing import BLUE, VERMILION, canvas, shortened
from rarediag.reports.logs import log_tables, log_words
from rarediag.reports.templating import render

_AXES = {"specialists": "distinct specialists seen", "days": "days since the first visit"}
_MOST_COLUMNS = 10  # of numbers at risk


class _MapNode(NamedTuple):
    pathway: Beginning
    branches: list["_MapNode"]


class _Survival(NamedTuple):
    axis: str
    image: str  # a PNG in base 64
    at_risk: Table


def fit_page(fit: Fit) -> str:
    figures = []
    for measure, axis in _AXES.items():
        if curves := [curve for curve in fit.curves if curve.measure == measure]:
            marks = _marks(curves)
            image = base64.b64encode(_figure(curves, axis, marks)).decode()
            figures.append(_Survival(axis, image, _at_risk(curves, axis, marks)))
    return render(
        "log_page", fit=fit, figures=figures, map=_tree(fit.pathways, []), log_tables=log_tables, log_words=log_words
    )


def _tree(pathways: Sequence[Beginning], start: list[str]) -> list[_MapNode]:
    return [_MapNode(each, _tree(pathways, each.specialists)) for each in pathways if each.specialists[:-1] == start]


def _marks(curves: Sequence[Curve]) -> list[float]:
    times = max((curve.times for curve in curves), key=len)
    step = next(step for step in (1, 2, 5, 10) if len(times) <= step * _MOST_COLUMNS)
    return times[::step]


def _figure(curves: Sequence[Curve], axis: str, marks: list[float]) -> bytes:
    with canvas(f"Patients diagnosed, by {axis}", size=(7.5, 3.6)) as drawing:
        (panel,) = drawing.panels
        for curve, colour, dashes in zip(curves, (BLUE, VERMILION), ("-", "--"), strict=False):
            label = shortened(curve.label, 60)
            panel.step(curve.times, curve.diagnosed, where="post", color=colour, linestyle=dashes, label=label)
            panel.fill_between(curve.times, curve.low, curve.high, step="post", color=colour, alpha=0.18, linewidth=0)
        panel.set(xlabel=axis, ylabel="diagnosed", ylim=(0, 1.02), xticks=marks)
        panel.yaxis.set_major_locator(MaxNLocator(5))
        panel.yaxis.set_major_formatter(PercentFormatter(1))
    return drawing.image


def _at_risk(curves: Sequence[Curve], axis: str, marks: list[float]) -> Table:
    def row(curve: Curve) -> list[str]:
        counts = dict(zip(curve.times, curve.at_risk, strict=True))
        return [curve.label, *(f"{counts[mark]:,}" if mark in counts else "–" for mark in marks)]

    return Table("Numbers at risk", [axis, *(f"{mark:,.0f}" for mark in marks)], list(map(row, curves)))
