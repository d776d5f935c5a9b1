"""The commands that call their function and print its result. Each imports only its own, so that it starts fast."""

import json

from rarediag.api.results.returned import Returned
from rarediag.commands import terminal
from rarediag.config.commands import (
    BuildSettings,
    EstimatorsSettings,
    EvaluateSettings,
    FitSettings,
    RecommendSettings,
    SimulateSettings,
    SolveSettings,
)
from rarediag.config.reporting import ReportSettings
from rarediag.files import store
from rarediag.reports.blocks import Notes


def solve(config: SolveSettings) -> None:
    from rarediag.api.solve import solve

    result = solve(config, writes=True, announce=terminal.tell)
    terminal.show_folder(result.folder)


def evaluate(config: EvaluateSettings) -> None:
    from rarediag.api.evaluate import evaluate

    show(evaluate(config, writes=True))


def recommend(config: RecommendSettings) -> None:
    from rarediag.api.recommend import recommend
    from rarediag.api.results.recommended import PAGE

    result = recommend(config)
    folder = result.folder
    if config.as_json:
        terminal.tell(block for block in result.description if isinstance(block, Notes))
        print(json.dumps({"format": store.FORMAT, **result.record(), "folder": folder and str(folder)}, indent=2))
        return
    terminal.tell(result.description)
    if folder:
        terminal.show_folder(folder / PAGE if result.prospects else folder)


def report(config: ReportSettings) -> None:
    from rarediag.api.report import report

    show_with_page(report(config))


def simulate(config: SimulateSettings) -> None:
    from rarediag.api.simulate import simulate
    from rarediag.cohort.simulation import LOG_FILE

    result = simulate(config)
    terminal.tell(result.description)
    terminal.show_folder(result.folder and result.folder / LOG_FILE)


def fit(config: FitSettings) -> None:
    from rarediag.api.fit import fit

    show_with_page(fit(config))


def build(config: BuildSettings) -> None:
    from rarediag.api.build import build

    show(build(config))


def estimators(config: EstimatorsSettings) -> None:
    from rarediag.api.estimators import estimators

    show(estimators(config))


def show(result: Returned) -> None:
    terminal.tell(result.description)
    terminal.show_folder(result.folder)


def show_with_page(result: Returned) -> None:
    terminal.tell(result.description)
    terminal.show_folder(f"{result.folder} (open {store.PAGE})")
