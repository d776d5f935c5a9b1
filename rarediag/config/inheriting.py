"""With init=, a key that is not given keeps the value that it had in that run."""

from pathlib import Path
from typing import Any

from rarediag.algorithms import algorithm_names, shipped_names
from rarediag.config.training import RunKeys, kind_of
from rarediag.errors import UserError
from rarediag.files import store
from rarediag.nested import flatten


def inherited(init: str, given: dict[str, Any]) -> dict[str, Any]:
    """The run's flat settings, less those that something in `given` takes the place of."""
    path = Path(init).expanduser() / store.CONFIG
    record = store.read_record(path) if path.is_file() else {}
    if "algo" not in record:
        raise UserError(f"init: no run at {init}; of a sweep, give one job's folder")
    values = flatten({key: value for key, value in record.items() if key in RunKeys.model_fields})
    name = values["algo"]
    if "algo" not in given and name not in algorithm_names():
        raise UserError(f"init: {init} learned by {name}; add --config-dir with the folder that holds algo/{name}.yaml")
    if kind_of(values.get("env")) == "pathways" and values.get("env") not in shipped_names("env"):
        values |= {"env": init, "env.draw": None}  # its own copy, since the file may have changed or moved
    replaced: list[str] = []
    if "env" in given:
        replaced += ["env."]
    if "env.id" in given:
        replaced += ["env.kwargs", "env.wrappers"]
    if given.keys() & {"alpha", "cvar", "algo.risk"}:
        replaced += ["alpha", "cvar", "algo.risk", "algo.eta"]
    return {key: value for key, value in values.items() if not key.startswith(tuple(replaced))}
