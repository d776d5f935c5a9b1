"""The keys of `report`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml
from pydantic_core import core_schema as schemas

from rarediag.config.common import out_key
from rarediag.config.keys import Keys, key
from rarediag.config.ranges import ONE_OR_MORE_NAMES, TEXT, Range, one_of, real

WIDTHS = {"column": 3.3, "full": 6.9}  # inches


def _folders(value: Any) -> Any:
    """A folder's own name may look like a list."""
    is_list = isinstance(value, str) and value.startswith("[") and not Path(value).exists()
    return _parsed(value) if is_list else value


def _pairs(value: Any) -> Any:
    """From the command line: YAML, or Hydra's {old:new}, in which no space follows the colon."""
    if not isinstance(value, str):
        return value
    pairs = _parsed(value if value.lstrip().startswith("{") else f"{{{value}}}")
    return dict(old.split(":", 1) if new == "" else (old, new) for old, new in pairs.items())


def _parsed(text: str) -> Any:
    try:
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError(text) from error


_NAME = schemas.str_schema(min_length=1, strip_whitespace=True)
_FOLDERS = Range(
    "a folder, or a list of them such as [outputs/a,outputs/b]",
    schemas.no_info_before_validator_function(
        _folders, schemas.union_schema([TEXT.schema, schemas.list_schema(TEXT.schema, min_length=1)])
    ),
    "path",
)
_LABELS = Range(
    "pairs of names such as '{ppo: PPO, qrdqn_var alpha=0.5: \"Ours, α = 0.5\"}'",
    schemas.no_info_before_validator_function(_pairs, schemas.dict_schema(_NAME, _NAME)),
    "text",
)
_CURVES = replace(ONE_OR_MORE_NAMES, spelling="names")
_WIDTH = Range(
    "column, full, or inches from 2 to 20",
    schemas.union_schema([one_of(*WIDTHS).schema, real("", ge=2, le=20).schema]),
)


class ReportSettings(Keys):
    run: str | list[str] | None = key(
        None, "the folder of a run, a sweep or a fit; to merge runs and sweeps, a folder above them or [a,b]", _FOLDERS
    )
    figures: str | None = key(None, "also draw the figures for a paper", one_of("png", "pdf", "svg"))
    width: str | float = key("column", "of those figures: column (3.3 in), full (6.9 in), or inches", _WIDTH)
    curves: str | list[str] | None = key(None, "the settings to draw, as in [ppo,dqn]; by default all", _CURVES)
    labels: dict[str, str] | None = key(None, "new names for settings and scenarios, as in '{ppo: PPO}'", _LABELS)
    out: str | None = out_key("by default that same folder, whose earlier report is rebuilt; for a list, a new one")

    @property
    def inches(self) -> float:
        return WIDTHS[self.width] if isinstance(self.width, str) else self.width
