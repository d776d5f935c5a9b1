"""The text of --help and --cfg job."""

from importlib.resources import files
from pathlib import Path

import yaml

from rarediag.algorithms import describe_algorithm
from rarediag.commands.compose import GROUPS, Request
from rarediag.commands.overrides import split

_CONF = Path(str(files("rarediag.conf")))


def keys(command: str, arguments: list[str]) -> str:
    """A command's config file explains its keys, so it is the help."""
    own = (_CONF / f"{command}.yaml").read_text(encoding="utf-8").split("\n\n")[-1]
    parts = [f"Keys and their defaults (a nested one is written env.draw=once):\n\n{own}"]
    if "env:" in own:
        parts.append(
            f"env: {_options('env')}" + (", chain, loop, riverswim, sixarms, gym" if command == "train" else "")
        )
    parts += [f"{group}: {_options(group)}" for group in GROUPS.get(command, ())]
    if command in GROUPS:
        if name := split(arguments)[0].get("algo"):
            defaults = yaml.safe_dump(describe_algorithm(name).defaults("pathways"), sort_keys=False)
            parts.append(f"\nKeys of algo={name} (written algo.gamma=0.9):\n\n{defaults}")
        else:
            parts.append("\nAdd algo=NAME to --help to see that algorithm's own keys.")
    return "\n".join(parts)


def configs(request: Request) -> str:
    return yaml.safe_dump_all(request.jobs, sort_keys=False, allow_unicode=True)


def _options(group: str) -> str:
    return ", ".join(sorted(path.stem for path in (_CONF / group).glob("*.yaml")))
