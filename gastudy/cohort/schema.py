"""What each column of a study's table means. It is settled once, and every later table is read by it."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import TypeAdapter

from gastudy.cohort.patients import PatientSource
from gastudy.cohort.settings import ReadingSettings
from gastudy.outcome import Target

Role = Literal["feature", "target", "id", "patient", "centre", "time", "unused"]


@dataclass(frozen=True)
class ColumnSchema:
    """One column. Only a feature has a `kind` and `levels`; `reason` says why any other but a target is none."""

    role: Role
    kind: Literal["number", "category"] | None = None
    levels: tuple[str, ...] = ()
    reason: str | None = None


@dataclass(frozen=True)
class Schema:
    """How the file is opened, its columns in their order, the targets, and the columns that name patients."""

    reading: ReadingSettings
    columns: dict[str, ColumnSchema]
    targets: tuple[Target, ...]
    patients: tuple[PatientSource, ...] = ()

    @property
    def features(self) -> dict[str, ColumnSchema]:
        """The columns that may predict the targets."""
        return {name: column for name, column in self.columns.items() if column.role == "feature"}

    @property
    def left_out(self) -> dict[str, str]:
        """The reason for each column that is neither a feature nor a target."""
        return {name: column.reason for name, column in self.columns.items() if column.reason}

    def to_dict(self) -> dict[str, Any]:
        """A form that JSON can hold."""
        return TypeAdapter(Schema).dump_python(self, mode="json", exclude_defaults=True)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        """The inverse of `to_dict`. Raises ValueError if `saved` is damaged."""
        return TypeAdapter(cls).validate_python(saved)
