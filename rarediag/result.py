"""The base of every typed result."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field


class Result(BaseModel):
    """Its attributes are the keys of a JSON object. Those that do not apply are None, and are left out of it."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    def record(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def but(self, **changes: Any) -> Self:
        """A copy with these changes, which are validated."""
        return type(self)(**dict(self) | changes)


def optional() -> Any:
    """The default of an attribute that may not apply."""
    return Field(None, exclude_if=lambda value: value is None)
