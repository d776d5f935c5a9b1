"""`tune`: search an algorithm's hyperparameters, confirm the winner on fresh seeds, and write it as a preset."""

import shlex
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any

from rarediag import plugins
from rarediag.algorithms import config_names
from rarediag.api.calling.audience import Audience
from rarediag.api.calling.keywords import takes
from rarediag.api.jobs.preparing import prepare
from rarediag.api.results.returned import Returned, Tables, beside
from rarediag.config.tuning import TuneSettings
from rarediag.files import store
from rarediag.model import Scenario
from rarediag.model.files import shipped_scenarios
from rarediag.reports.tuning_tables import describe_tuning
from rarediag.runs.folder import Settings
from rarediag.tuning.confirmation import Confirmation, confirmed
from rarediag.tuning.folder import Ledger, bind_search
from rarediag.tuning.search import Search, Workers
from rarediag.tuning.space import space_of
from rarediag.tuning.trials import with_values


class Tuning(Returned, Confirmation):
    HEADLINE = ("verdict", "best.score", "default.score", "best.settings")

    command: str = beside("")  # that trains with the winner


@takes(TuneSettings)
def tune(config: TuneSettings, audience: Audience | None = None) -> Tuning:
    """Search an algorithm's hyperparameters, and confirm the winner against its defaults on fresh seeds.

    Called again with the same `out`, it goes on where it stopped, and more `trials` extend the search.
    """
    audience = audience or Audience()
    prepared = prepare([config])
    space = space_of(config)
    (base,) = prepared.jobs
    for sentence in prepared.omissions:
        audience.warn(sentence)
    scenario = prepared.scenario_of(base)
    folder = store.folder_for(config.out, "tune")
    with store.holding(folder):
        bind_search(folder, base, space, config.repeats, prepared.copies(base))
        ledger = Ledger(folder, space, base)
        with closing(_workers(base, scenario, config.workers)) as workers:
            search = Search(base, space, ledger, workers, audience.progress)
            search.run_trials(config.trials, config.repeats)
            fresh = search.run_fresh(config.confirm)
        ledger.save()  # a kill may have come between its two files
        summary = confirmed(search, fresh, scenario)
        command = _write_preset(folder, with_values(base, summary.best.settings))
        store.write_record(folder / store.SUMMARY, summary.record())
    description = describe_tuning(summary, base.env_label, command)
    tables = Tables(trials=ledger.columns())
    return Tuning(**dict(summary), command=command, folder=folder, tables=tables, description=description)


def _workers(base: Settings, scenario: Scenario | None, asked: int | None) -> Workers:
    from joblib import cpu_count

    from rarediag.api.jobs.trial_workers import InProcess, Processes

    wanted = asked or cpu_count()
    return InProcess(base, scenario) if wanted == 1 else Processes(base, scenario, wanted)


def _write_preset(folder: Path, settings: Settings) -> str:
    """Returns the command that runs it. The preset holds every hyperparameter, so a later default cannot change it."""
    values = {key: value for key, value in settings.plain().items() if key not in ("seed", "evaluation", "init")}
    if settings.kind == "pathways" and settings.env.name not in shipped_scenarios():
        values["env"]["name"] = str(Path(settings.env.name).expanduser().resolve())
    home, own = folder.resolve(), plugins.named_folder()
    name, arguments = "tuned", ["--config-dir", str(home)]
    if own and not settings.algorithm.is_shipped:  # its class needs the user's folder, whose presets come first
        names = (f"tuned_{number}" if number > 1 else "tuned" for number in count(1))
        name = next(name for name in names if name not in config_names("experiment"))
        arguments = ["--config-dir", str(own.path), f'hydra.searchpath=["file://{home}"]']
    (folder / "experiment").mkdir(exist_ok=True)
    store.write(folder / "experiment" / f"{name}.yaml", _preset_text(values))
    return shlex.join(["rarediag", "train", *arguments, f"experiment={name}"])


def _preset_text(values: dict[str, Any]) -> str:
    from omegaconf import OmegaConf

    return "# @package _global_\n" + OmegaConf.to_yaml(values).replace("${", r"\${")
