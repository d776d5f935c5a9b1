"""The text of --help and --cfg job."""

from collections.abc import Iterator
from typing import Any

import yaml

from rarediag.algorithms import algorithm_names, config_names, describe_algorithm, shipped_names
from rarediag.config import SETTINGS, overrides
from rarediag.config.compose import Request
from rarediag.config.hyperparameters import hyperparameters_of
from rarediag.config.keys import Keys, range_of
from rarediag.config.training import BENCHMARK_NAMES, RunKeys, kind_of


def keys(command: str, arguments: list[str]) -> str:
    settings = SETTINGS[command]
    parts = ["Keys and their defaults (a nested one is written env.draw=once):\n", *_lines(settings), ""]
    trains = issubclass(settings, RunKeys)
    if "env" in settings.declared():
        others = [*BENCHMARK_NAMES, "gym"] if trains else []
        parts.append(f"env: {', '.join([*shipped_names('env'), *others])}")
    if trains:
        parts += _training(*overrides.split(arguments))
    return "\n".join(parts)


def configs(request: Request[Any]) -> str:
    jobs = [job.plain() for job in request.jobs]
    return yaml.dump_all(jobs, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True)


def _training(texts: dict[str, str], for_hydra: list[str]) -> Iterator[str]:
    presets = config_names("experiment")
    if for_hydra:
        from rarediag.config.presets import Preset

        presets = Preset(None, for_hydra).names()
    yield f"experiment: {', '.join(presets)}"
    yield f"algo: {', '.join(algorithm_names())}"
    if "algo" not in texts:
        yield "\nAdd algo=NAME to --help to see that algorithm's own keys."
        return
    for name in overrides.choices("algo", texts["algo"], "hydra", may_sweep=True):
        yield f"\nKeys of algo={name} (written algo.gamma=0.9):\n"
        hyperparameters = hyperparameters_of(describe_algorithm(str(name)), kind_of(texts.get("env")))
        for key, field in hyperparameters.declared().items():
            if key != "name":
                yield _line(key, field.default, range_of(field).wanted)


def _lines(settings: type[Keys]) -> Iterator[str]:
    for name, field in settings.model_fields.items():
        if name in settings.sections():
            empty = "" if settings.sections()[name].model_fields else " {}"
            yield f"{name}:{empty}" + (f" # {field.description}" if field.description else "")
            yield from (f"  {line}" for line in _lines(settings.sections()[name]))
        else:
            yield _line(field.alias or name, field.default, range_of(field).choices, field.description)


def _line(key: str, default: Any, *remarks: str | None) -> str:
    value = yaml.safe_dump([default], default_flow_style=True, sort_keys=False, width=200).strip()[1:-1]
    remark = ": ".join(filter(None, remarks))
    return f"{key}: {value} # {remark}" if remark else f"{key}: {value}"
