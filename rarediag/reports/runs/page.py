"""Every table, figure and page of some runs and sweeps."""

import base64
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rarediag.evaluation.log_evidence import verdict_of
from rarediag.files import store
from rarediag.reports.blocks import Block, Table, Text
from rarediag.reports.drawing import Paper
from rarediag.reports.policies import words
from rarediag.reports.runs import results_words
from rarediag.reports.runs.figures import Figures, Plot, suffix
from rarediag.reports.runs.latex import latex_tables
from rarediag.reports.runs.results_table import comparison_table, results_table
from rarediag.reports.templating import render
from rarediag.runs.results import Results
from rarediag.runs.study import Study

LATEX = "results.tex"


class _Shown(NamedTuple):
    image: str  # a PNG in base 64
    remark: str


class _Section(NamedTuple):
    """Of the page: one scenario's `study`, or else a comparison across scenarios."""

    table: Table
    figures: dict[str, _Shown]
    study: Study | None = None


def report_files(results: Results, picked: Sequence[str], paper: Paper | None) -> dict[str, bytes | str]:
    """The page, its figures and the LaTeX tables, by their files' names. The page keeps figures made for a screen."""
    figures = Figures(results, picked)
    files: dict[str, bytes | str] = {}

    def drawn(plots: Mapping[str, Plot], ending: str) -> dict[str, _Shown]:
        shown = {}
        for name, plot in plots.items():
            files[f"{name}{ending}.png"] = png = plot.image()
            shown[name] = _Shown(base64.b64encode(png).decode(), plot.remark)
            if paper:
                files[f"{name}{ending}.{paper.format}"] = plot.image(paper)
        return shown

    sections, comparisons = [], []
    for position, study in enumerate(results.studies, start=1):
        shown = drawn(figures.of_study(study), suffix(study.name, position, len(results.studies)))
        sections.append(_Section(results_table(study), shown, study))
    for position, comparison in enumerate(results.comparisons, start=1):
        plots = figures.of_comparison(comparison) if paper or len(comparison.scenarios) > 1 else {}
        shown = drawn(plots, suffix(comparison.objective.name, position, len(results.comparisons)))
        comparisons.append(_Section(comparison_table(comparison), shown))

    if results.studies:
        cautions = [f"The runs differ in {line}" for line in results_words.differences(results)]
        files[LATEX] = latex_tables((part.table for part in sections + comparisons), cautions)
    files[store.PAGE] = render("page", sections=sections, comparisons=comparisons, results=results, say=results_words)
    return files


def described(results: Results) -> list[Block]:
    """What the terminal and a notebook show."""
    blocks: list[Block] = []
    for study in results.studies:
        blocks.append(results_table(study))
        if study.has_pathways and verdict_of(study.yardstick.scenario):
            blocks.append(Text(study.yardstick.scenario.notes))
        if study.has_pathways:
            blocks.append(Text([results_words.undrawn(each) for each in study.pathways if not each.policy]))
        if dominated := [group.label for group in study.groups if group.standing.share_dominated > 0]:
            sentence = (
                f"Some seeds of {', '.join(dominated)} are stochastically dominated: at no point have they diagnosed "
                f"more patients than the policy with the best mean. {words.plan_for_the_tail(study.env_keys)}"
            )
            blocks.append(Text([sentence]))
    blocks += [comparison_table(each) for each in results.comparisons if len(each.scenarios) > 1]
    blocks.append(Text(results_words.incomparable(results)))
    if differences := results_words.differences(results):
        lines = [f"- {each}" for each in differences]
        blocks.append(Text(["These runs differ in more than the compared keys:", *lines]))
    blocks.append(Text(results_words.repeats(results)))
    blocks.append(Text([f"Missing: {name}: {why}" for name, why in results.missing.items()]))
    return blocks
