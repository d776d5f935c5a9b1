"""How settings are declared: a class of `Keys`, with one `key(default, help, range)` a line."""

from collections.abc import Mapping
from functools import cache
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from rarediag.config.ranges import Range, range_like
from rarediag.errors import UserError, unknown
from rarediag.nested import flatten, typed


def key(default: Any, help: str = "", within: Range | None = None, alias: str | None = None) -> Any:
    """A key may be null only if its default is. `alias` is what users type, where that cannot be the attribute."""
    within = within or range_like(default)
    field: Any = Field(default, description=help, alias=alias)
    field.metadata.append(within.or_null() if default is None else within)
    return field


def section(help: str = "") -> Any:
    """Keys within a key, as `draw` is in env.draw."""
    return Field({}, description=help)


def range_of(field: FieldInfo) -> Range:
    return next(item for item in field.metadata if isinstance(item, Range))


class Keys(BaseModel):
    # Deferred, so that a command builds no validator but its own.
    model_config = ConfigDict(
        frozen=True, extra="forbid", validate_default=True, defer_build=True, protected_namespaces=()
    )

    @classmethod
    def of(cls, given: Mapping[str, Any] | None = None, /, **more: Any) -> Self:
        """From keys as users write them: dotted or nested, and with `env=…` short for `env.name=…`."""
        try:
            return cls.model_validate({**(given or {}), **more})
        except ValidationError as error:
            raise UserError(cls._explained(error.errors()[0])) from None

    def plain(self) -> dict[str, Any]:
        """As nested dicts, for a file."""
        return self.model_dump(by_alias=True)

    def flat(self) -> dict[str, Any]:
        """By the keys that users type, such as `algo` and `algo.batch_size`."""
        return flatten(self.plain())

    def but(self, **changes: Any) -> Self:
        """A copy with other values, which are not checked."""
        return self.model_copy(update=changes)

    @classmethod
    @cache
    def sections(cls) -> dict[str, type["Keys"]]:
        kinds = {name: field.annotation for name, field in cls.model_fields.items()}
        return {name: kind for name, kind in kinds.items() if isinstance(kind, type) and issubclass(kind, Keys)}

    @classmethod
    @cache
    def declared(cls) -> dict[str, FieldInfo]:
        """Every key, by what users type."""
        keys: dict[str, FieldInfo] = {}
        for name, field in cls.model_fields.items():
            if name in cls.sections():
                inner = cls.sections()[name].declared()
                keys |= {f"{name}.{own}".removesuffix(".name"): item for own, item in inner.items()}
            else:
                keys[field.alias or name] = field
        return keys

    @model_validator(mode="before")
    @classmethod
    def _nested(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        nested: dict[str, Any] = {}
        for name, value in given.items():
            outer, _, inner = str(name).partition(".")
            if outer not in cls.sections():
                nested[name] = value
                continue
            if inner:
                value = {inner: value}
            elif isinstance(value, Keys):
                value = value.plain()
            elif not isinstance(value, Mapping):
                value = {"name": value}
            nested[outer] = {**nested.get(outer, {}), **value}
        return cls._settled(nested)

    @classmethod
    def _settled(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Where a class fills in the defaults that depend on other keys."""
        return given

    @classmethod
    def _explained(cls, error: ErrorDetails) -> str:
        name = ".".join(map(str, error["loc"])).removesuffix(".name")
        if error["type"] == "value_error":
            return str(error["ctx"]["error"])
        if error["type"] == "range":
            return f"{name} must be {error['msg']}, not {_shown(error['input'])}"
        return unknown("key", name, cls.declared())


def _shown(value: Any) -> str:
    """An object that no command line can give is only named: it might be a table of patients."""
    if isinstance(value, str) and value.replace(".", "", 1).isdecimal():
        return f"the text {value!r}"
    is_typed = value is None or isinstance(value, str | int | float | list | dict)
    return typed(value) if is_typed else f"a {type(value).__name__}"
