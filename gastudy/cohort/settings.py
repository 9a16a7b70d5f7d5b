"""The ``data:`` section of a config."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator
from typing_extensions import TypedDict  # pydantic cannot read `typing`'s before Python 3.12


def _listed(value: Any) -> Any:
    """Let one name stand for a list of one."""
    if value is None or value == "":
        return []
    return [value] if isinstance(value, str | int | float) else value


Names = Annotated[list[str], BeforeValidator(_listed)]
Cost = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Name = TypeVar("Name")


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class GroupPattern(_Section):
    """A patient named by part of a column: the pattern's first bracket, or else all that it matches."""

    column: str
    pattern: str

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        try:
            re.compile(pattern)
        except re.error as error:
            raise ValueError(f"not a regular expression ({error})") from None
        return pattern


class Bundle(TypedDict, Generic[Name]):
    """Columns that one test yields, paid for once."""

    cost: Cost
    columns: Annotated[Sequence[Name], BeforeValidator(_listed), Field(min_length=1)]


class ReadingSettings(_Section):
    """How to read a file, whatever it is read for."""

    id: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    header: bool = True
    decimal: Literal["point", "comma"] | None = None
    missing: dict[str, Names] | Names = []

    def for_other_files(self) -> "ReadingSettings":
        """The settings that carry over to an external or a new table: not the sheet and the encoding."""
        return ReadingSettings(id=self.id, header=self.header, decimal=self.decimal, missing=self.missing)


class DataSettings(ReadingSettings):
    """Which table to study, and the role of its columns."""

    path: Path
    target: Annotated[Names, Field(min_length=1)]
    positive: dict[str, str] | Names = []
    group: Literal[False] | GroupPattern | str | None = None
    features: Names = []
    drop: Names = []
    include: Names = []
    categorical: Names = []
    costs: dict[str, Cost | Bundle[str]] = {}
    note: str | None = None

    @field_validator("group", mode="before")
    @classmethod
    def _switched_off(cls, value: Any) -> Any:
        return False if isinstance(value, str) and value.lower() in {"false", "no", "off"} else value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.target)) < len(self.target):
            raise ValueError("data.target names a column twice")
        if isinstance(self.positive, list) and len(self.positive) not in {0, 1, len(self.target)}:
            raise ValueError(f"data.positive needs one label, or one for each of the {len(self.target)} target(s)")
        return self
