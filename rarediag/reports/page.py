"""Every table, figure and page of a run or a sweep."""

import base64
import re
from pathlib import Path
from typing import Any

import pandas as pd

from rarediag.files import store
from rarediag.reports import tables
from rarediag.reports.curve_figures import group_curves
from rarediag.reports.drawing import Look, looks_of
from rarediag.reports.outcome_figures import diagnosed_figure, frontier_figure
from rarediag.reports.results_table import results_table
from rarediag.reports.templating import render
from rarediag.runs.results import Group, Results, Study

PAGE = "report.html"


def write_report(results: Results, folder: Path) -> None:
    """The page and its figures are made before anything is written, so a failure leaves an earlier report whole."""
    looks = looks_of(dict.fromkeys(group.label for group in results.groups))
    files: dict[str, bytes | str] = {}
    sections = []
    for position, study in enumerate(results.studies, start=1):
        figures = _figures(study, looks)
        slug = re.sub(r"\W+", "-", Path(study.name).stem)[:40]
        suffix = f"_{position}_{slug}" if len(results.studies) > 1 else ""
        files |= {f"{name}{suffix}.png": png for name, png in figures.items()}
        images = {name: base64.b64encode(png).decode() for name, png in figures.items()}
        sections.append(
            {"study": study, "name": Path(study.name).name, "images": images, "table": results_table(study)}
        )
    files[PAGE] = render("page", sections=sections, missing=results.missing)

    if results.studies:
        _write_frame(folder / "all_curves.csv", results.all_curves())
        _write_frame(folder / "results.csv", results.by_job())
        _write_frame(folder / "results_by_setting.csv", results.by_setting())
    for name, content in files.items():
        store.write(folder / name, content)


def _write_frame(path: Path, frame: pd.DataFrame) -> None:
    store.write_table(path, {str(name): column.tolist() for name, column in frame.items()})


def _figures(study: Study, looks: dict[str, Look]) -> dict[str, bytes]:
    name = tables.subject(study.name, study.groups[0].typical.summary)
    figures = {
        "curves_by_algorithm": group_curves(f"Learning on {name}, by algorithm", _one_alpha_each(study.groups), looks)
    }
    if penalised := {group.algo for group in study.groups if group.alpha}:
        groups = [group for group in study.groups if group.algo in penalised]
        figures["curves_by_alpha"] = group_curves(f"Learning on {name}, by α", groups, looks)
    if not study.has_pathways:
        return figures
    marks: dict[str, Any] = {
        group.label: [(run.assessment.model_cost.mean, run.assessment.model_cost.variance) for run in group.runs]
        for group in study.groups
    }
    marks["wandering"] = [(study.yardstick.wandering.cost.mean, study.yardstick.wandering.cost.variance)]
    looks = looks | {pathway.caption: looks[pathway.label] for pathway in study.pathways}
    return figures | {
        "frontier": frontier_figure(
            f"Learned policies on {name}", study.frontier, marks, looks, study.learned_frontiers
        ),
        "diagnosed": diagnosed_figure(f"Patients diagnosed on {name}", study.by_consultation(), looks),
    }


def _one_alpha_each(groups: list[Group]) -> list[Group]:
    """An algorithm that was swept over α stands for itself at the lowest, which is nearest to the others' aim."""
    lowest = {group.algo: min(other.alpha for other in groups if other.algo == group.algo) for group in groups}
    return [group for group in groups if group.alpha == lowest[group.algo]]
