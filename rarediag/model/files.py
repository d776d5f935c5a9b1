"""Find a scenario by name or path, and give the file that stores one, whichever kind it is."""

import re
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from types import ModuleType
from typing import Any

from rarediag.errors import DamagedFile, UserError, unknown
from rarediag.files import store
from rarediag.files.arrays import encode_arrays, read_arrays
from rarediag.model.benchmarks import BENCHMARKS
from rarediag.model.fitted import FittedScenario, HazardCounts, NetworkTables, TakenSteps, Verdict
from rarediag.model.held_out import OUTDATED, Forest, HeldOut
from rarediag.model.rules import RuleScenario
from rarediag.model.scenario import Scenario
from rarediag.model.scenario_file import parse_scenario, read_scenario, scenario_text

# Within an output folder.
RULES_FILE = "scenario.yaml"
NETWORK_FILE = "network.safetensors"
PHENOTYPES_FILE = "phenotypes.safetensors"
SCENARIO_FILES = NETWORK_FILE, PHENOTYPES_FILE, RULES_FILE


def shipped_scenarios() -> dict[str, Path]:
    folder = Path(str(files("rarediag.conf"))) / "env"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_scenario(source: str | Path, draw: str | None = None) -> Scenario:
    """Load a shipped scenario by name, a scenario file, or an output folder's. `draw` overrides the file's."""
    path = _locate(source)
    if path.name in SCENARIO_FILES and not _is_as_copied(path):
        raise damaged_copy(path)
    if path.suffix != ".safetensors":
        return read_scenario(path, draw)
    if draw:
        raise UserError(f"env.draw is for scenarios written as rules, and {source} is not one")
    try:
        record = read_arrays(path)
        is_built = "terms" in record  # the file has no key for its kind, and a user may have renamed it
        return _phenotypes().scenario_from(record) if is_built else _network_of(record)
    except (KeyError, TypeError):
        raise UserError(f"{path} holds no scenario") from None


def stored_form(scenario: Scenario) -> tuple[str, bytes]:
    """The name and the content of the scenario's file in an output folder."""
    if isinstance(scenario, RuleScenario):
        return RULES_FILE, scenario_text(scenario).encode()
    if isinstance(scenario, FittedScenario):
        return NETWORK_FILE, encode_arrays(_record_of(scenario))
    return PHENOTYPES_FILE, encode_arrays(_phenotypes().record_of(scenario))


def _record_of(scenario: FittedScenario) -> dict[str, Any]:
    record = {
        "specialists": scenario.specialists,
        "diseases": scenario.diseases,
        "prevalence": scenario.prevalence,
        "steps": _plain(scenario.steps),
        "tables": _plain(scenario.tables),
        "prior": scenario.prior and scenario_text(scenario.prior),
        "held_out": _plain(scenario.held_out),
    }
    if not scenario.held_out:  # a copy of a network of format 1 keeps to that format's keys
        record["costs"] = [each.tolist() for each in scenario.visit_costs.listed]
        record["verdict"] = _plain(scenario.verdict)
    return record


def _phenotypes() -> ModuleType:
    """It needs SciPy, which the other scenarios are spared."""
    from rarediag.model.phenotypes import stored

    return stored


def _plain(value: Any) -> Any:
    """Named tuples become dicts, at any depth."""
    if not hasattr(value, "_asdict"):
        return value
    return {key: _plain(item) for key, item in value._asdict().items()}


def _network_of(record: dict[str, Any]) -> FittedScenario:
    counts = {key: HazardCounts(**record["tables"][key]) for key in ("by_set", "by_step")}
    network = FittedScenario(
        specialists=record["specialists"],
        diseases=record["diseases"],
        weights=record["prevalence"],
        steps=TakenSteps(**record["steps"]),
        tables=NetworkTables(**(record["tables"] | counts)),
        prior=parse_scenario(record["prior"].encode()) if record["prior"] else None,
        costs=record.get("costs", ()),
    )
    if held_out := record["held_out"]:
        network.held_out = HeldOut(**held_out | {"forest": Forest(**held_out["forest"])})
        network.last_rule, network.notes = True, (OUTDATED,)
    elif verdict := record["verdict"]:
        network.carry(Verdict(**verdict))
    return network


def damaged_copy(path: Path) -> DamagedFile:
    return DamagedFile(path, "delete it and repeat the train command, which copies it again")


def _is_as_copied(path: Path) -> bool:
    """A run lists the checksum of its copy of a scenario. Other scenarios are their users' to edit."""
    for name in store.CONFIG, store.SUMMARY:
        with suppress(UserError, OSError, AttributeError):  # a user's folder may hold other files of these names
            if not store.is_intact(path, store.read_record(path.with_name(name))):
                return False
    return True


def _locate(source: str | Path) -> Path:
    shipped = shipped_scenarios()
    if isinstance(source, str) and source in shipped:
        return shipped[source]
    path = Path(source).expanduser()
    if path.is_dir():
        path /= next((name for name in SCENARIO_FILES if (path / name).exists()), RULES_FILE)
    if path.is_file():
        return path
    if source in (*BENCHMARKS, "gym"):
        raise UserError(f"env={source} has no specialists, so this command cannot use it")
    if re.fullmatch(r"[\w./:-]+-v\d+", str(source)):
        raise UserError(
            f"no scenario named {source}; to train on a Gymnasium environment, write env=gym env.id={source}"
        )
    if path.suffix or len(path.parts) > 1:
        raise UserError(f"no scenario file at {path}")
    raise UserError(
        f"{unknown('scenario', str(source), [*shipped, *BENCHMARKS])} (env= also takes the path of a scenario file)"
    )
