"""A report's CSV files."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rarediag.files import store
from rarediag.nested import typed
from rarediag.runs.finished import Run
from rarediag.runs.folder import CURVES
from rarediag.runs.results import Results
from rarediag.runs.study import Group, Study

Row = dict[str, Any]

_OF_COSTS = ("p90", "cvar", "share_dominated")


def result_tables(results: Results) -> dict[str, str]:
    """The text of each, by its name. One with no row is left out."""
    tables = {
        "results": list(_by_job(results)),
        "results_by_setting": list(_by_setting(results)),
        "regret_curves": list(_regret_curves(results)),
        "aggregates": list(_aggregates(results)),
        "improvements": list(_improvements(results)),
        "profiles": list(_profiles(results)),
    }
    texts = {name: _table(rows) for name, rows in tables.items() if rows}
    if texts:
        texts["all_curves"] = _all_curves(results)
    return texts


def _all_curves(results: Results) -> str:
    """Each line of each job's curves.csv, behind that job's keys. Copying the text spares formatting every number."""
    parts: list[str] = []
    for _, group in _placed(results):
        for run in group.runs:
            header, *lines = (run.folder / CURVES).read_text(encoding="utf-8").splitlines(keepends=True)
            keys = _job_keys(results, run)
            if not parts:
                parts.append(store.table_text([[*keys, ""]]).removesuffix("\n") + header)
            prefix = store.table_text([[*keys.values(), ""]]).removesuffix("\n")
            parts.append(prefix + prefix.join(lines))
    return "".join(parts)


def _placed(results: Results) -> Iterator[tuple[Study, Group]]:
    return ((study, group) for study in results.studies for group in study.groups)


def _keys(results: Results, run: Run) -> Row:
    flat = run.settings.flat()
    return {key: typed(flat[key]) if key in flat else "" for key in results.keys}


def _job_keys(results: Results, run: Run) -> Row:
    return {"job": run.name, **_keys(results, run), "seed": run.settings.seed}


def _names(study: Study, group: Group) -> Row:
    return {"scenario": study.name, "setting": group.label, "objective": group.runs[0].judged_by.name}


def _by_job(results: Results) -> Iterator[Row]:
    for study, group in _placed(results):
        for run in group.runs:
            yield _job_keys(results, run) | {"measure": run.measure} | run.figures | _names(study, group)


def _by_setting(results: Results) -> Iterator[Row]:
    for study, group in _placed(results):
        figures = group.standing._asdict()
        figures = {key: value for key, value in figures.items() if study.has_pathways or key not in _OF_COSTS}
        yield _keys(results, group.runs[0]) | figures | _names(study, group)


def _regret_curves(results: Results) -> Iterator[Row]:
    for study, group in _placed(results):
        if group.regret.is_known:
            steps, seconds, band = group.regret
            if seconds is None:
                seconds = np.full(len(steps), np.nan)
            points = np.column_stack([steps, seconds, *band])
            names = _names(study, group)
            for point in points.tolist():
                yield names | dict(zip(("step", "seconds", "regret", "low", "high"), point, strict=True))


def _aggregates(results: Results) -> Iterator[Row]:
    for comparison in results.comparisons:
        for label in comparison.ranking:
            groups = comparison.groups[label].values()
            runs = [run for group in groups for run in group.runs]
            mean = comparison.means.get(label, (np.nan,) * 3)
            yield {
                "objective": comparison.objective.name,
                "setting": label,
                "scenarios": len(groups),
                "runs": len(runs),
                **dict(zip(("iqm", "low", "high"), mean, strict=True)),
                "optimum_proven": all(run.is_proven for run in runs),
            }


def _improvements(results: Results) -> Iterator[Row]:
    for comparison in results.comparisons:
        for setting, over, scenarios, chance in comparison.improvements:
            names = {"objective": comparison.objective.name, "setting": setting, "over": over, "scenarios": scenarios}
            yield names | {"probability": chance.value, "low": chance.low, "high": chance.high}


def _profiles(results: Results) -> Iterator[Row]:
    for comparison in results.comparisons:
        for label, profile in comparison.profiles.items():
            names = {"objective": comparison.objective.name, "setting": label}
            for regret, (share, low, high) in zip(comparison.thresholds.tolist(), profile.T.tolist(), strict=True):
                yield names | {"regret": regret, "share": share, "low": low, "high": high}


def _table(rows: list[Row]) -> str:
    """A cell that a row lacks stays empty."""
    header = dict.fromkeys(key for row in rows for key in row)
    return store.table_text([header, *([row.get(key, "") for key in header] for row in rows)])
