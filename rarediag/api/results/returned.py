"""What every function returns: its summary's keys, with its folder, its tables and its description beside them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field, PrivateAttr, SkipValidation

from rarediag.config.keys import Keys
from rarediag.errors import UserError, unknown
from rarediag.evaluation.outline import Branch
from rarediag.files import store
from rarediag.reports.blocks import Block, Tree
from rarediag.result import Result

if TYPE_CHECKING:
    import pandas as pd

Columns = Mapping[str, Any]


class Tables:
    """A command's CSV files as DataFrames: diseases.csv is `tables.diseases`, or `tables["diseases"]`.

    Each is given as its columns, or else as what makes it, and is then not written. Only its use imports pandas.
    """

    def __init__(self, **sources: Columns | Callable[[], "pd.DataFrame"]) -> None:
        self._sources = sources
        self._frames: dict[str, pd.DataFrame] = {}

    def write(self, folder: Path) -> None:
        for name, source in self._sources.items():
            if not callable(source):
                store.write_table(folder / f"{name}.csv", source)

    def __getitem__(self, name: str) -> "pd.DataFrame":
        if name not in self._frames:
            source = self._sources[name]
            import pandas as pd

            self._frames[name] = source() if callable(source) else pd.DataFrame(source)
        return self._frames[name]

    def __getattr__(self, name: str) -> "pd.DataFrame":
        if name.startswith("_"):  # as pickle and notebooks ask
            raise AttributeError(name)
        if name not in self._sources:
            raise AttributeError(unknown("table", name, self._sources, listing=bool(self._sources)))
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._sources)

    def __dir__(self) -> list[str]:
        return list(self._sources)

    def __repr__(self) -> str:
        return f"Tables({', '.join(self._sources)})"


def rows_of(items: Sequence[Result]) -> Callable[[], "pd.DataFrame"]:
    """For `Tables`: a list in the summary, with a column for each key, such as `remaining.mean`."""
    return partial(_flattened, items)


def _flattened(items: Sequence[Result]) -> "pd.DataFrame":
    import pandas as pd

    return pd.json_normalize([item.record() for item in items])


def beside(default: Any = None) -> Any:
    """An attribute that is no key of summary.json."""
    return Field(default, exclude=True)


class Returned(Result, arbitrary_types_allowed=True):
    """A function's result derives from this, and then from the type of its summary."""

    HEADLINE: ClassVar[tuple[str, ...]] = ()  # the keys that `repr` shows, such as "cost.mean"

    folder: Path | None = beside()  # None if nothing was written
    tables: Tables = beside(Tables())
    description: SkipValidation[list[Block]] = beside([])  # what the command prints
    _working_folder: Path = PrivateAttr(default_factory=Path.cwd)  # to which `folder` may be relative

    @property
    def tree(self) -> Branch | None:
        """The first referral, with its likeliest branches. None if the policy is an order, or if there is no policy."""
        return next((block.root for block in self.description if isinstance(block, Tree)), None)

    def __fspath__(self) -> str:
        """So that it can be another function's run= or env=."""
        if self.folder is None:
            raise UserError("this result has no folder; give out= to the function that returned it")
        return str(self._working_folder / self.folder)  # whole, so that a folder named doctors5 is not that scenario

    def __repr__(self) -> str:
        values: dict[str, Any] = {key: reduce(getattr, key.split("."), self) for key in self.HEADLINE}
        values["folder"] = self.folder and str(self.folder)
        shown = [f"{key}={_brief(value)}" for key, value in values.items() if value is not None]
        return f"{type(self).__name__}({', '.join(shown)})"

    __str__ = __repr__

    def _repr_html_(self) -> str:
        from rarediag.reports.templating import notebook_html

        return notebook_html(self.description, self.folder)


def _brief(value: Any) -> str:
    if isinstance(value, list) and len(value) > 3:
        return f"[{', '.join(map(repr, value[:3]))}, …]"
    return f"{value:.6g}" if isinstance(value, float) else repr(value)


def folder_if(is_wanted: bool, out: str | None, command: str) -> AbstractContextManager[Path | None]:
    """A new folder if it is wanted or `out` names one."""
    return store.new_folder(out, command) if is_wanted or out is not None else nullcontext()


def save(result: Returned, config: Keys) -> None:
    """To the result's folder, if it has one. The summary comes last, since it marks the folder as complete."""
    if result.folder:
        store.write_record(result.folder / store.CONFIG, config.plain())
        result.tables.write(result.folder)
        store.write_record(result.folder / store.SUMMARY, result.record())
