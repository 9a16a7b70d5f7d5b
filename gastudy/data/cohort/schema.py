"""What each column of a study's table means. It is settled once, and every later table is read by it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from pydantic import TypeAdapter

from gastudy.data.cohort.expressions import Expression
from gastudy.data.cohort.patients import PatientSource
from gastudy.data.cohort.settings import ColumnSettings, ReadingSettings
from gastudy.outcome.target import Event, Target

Role = Literal["feature", "target", "id", "patient", "centre", "time", "unused"]
_NOTHING_SAID = ColumnSettings()


@dataclass(frozen=True)
class Spread:
    """Where a numeric column's values lie, in round figures: all of them, nine in ten, and the middle one."""

    low: float
    usual_low: float
    middle: float
    usual_high: float
    high: float


@dataclass(frozen=True)
class ColumnSchema:
    """One column, as the models see it.

    Attributes
    ----------
    role : str
    kind : {"number", "category"} or None
        Of a column that is read: a feature, one that a feature is derived from, or the follow-up time.
    levels : tuple of str
        Of a category, in their order if it is `ordered`. A number with only two values has them as its levels.
    reason : str or None
        Why the column is no feature.
    missing : tuple of str
        The codes that were found to mean missing in it.
    is_tick : bool
        Whether a blank is its first level, as in a column of ticks.
    written_unit : str
        The unit that the table itself gives.
    spread : Spread or None
    gaps : float
        The share of rows without a value.
    """

    role: Role
    kind: Literal["number", "category"] | None = None
    levels: tuple[str, ...] = ()
    reason: str | None = None
    ordered: bool = False
    missing: tuple[str, ...] = ()
    is_tick: bool = False
    written_unit: str = ""
    spread: Spread | None = None
    gaps: float = 0


@dataclass(frozen=True)
class Horizon:
    """The time by which an event counts, and the table's classes that end follow-up in another way."""

    time: float
    censored: tuple[str, ...]
    competing: tuple[str, ...] = ()


@dataclass(frozen=True)
class Schema:
    """What a table's columns mean.

    Attributes
    ----------
    reading : ReadingSettings
        How the file is opened.
    columns : dict
        In the table's order, with derived columns last.
    targets : tuple of Target
    patients : tuple of PatientSource
        The columns that name patients.
    dictionary, derive, where
        As in the config, under the table's own spelling of each name. ``data.classes`` is the targets' `recode`.
    horizon : Horizon or None
    """

    reading: ReadingSettings
    columns: dict[str, ColumnSchema]
    targets: tuple[Target, ...]
    patients: tuple[PatientSource, ...] = ()
    dictionary: dict[str, ColumnSettings] = field(default_factory=dict)
    derive: dict[str, str] = field(default_factory=dict)
    where: tuple[str, ...] = ()
    horizon: Horizon | None = None

    def entry(self, name: str) -> ColumnSettings:
        """What the dictionary says of a column."""
        return self.dictionary.get(name, _NOTHING_SAID)

    def label(self, name: str) -> str:
        """What to call a column."""
        return self.entry(name).label or name

    def unit(self, name: str) -> str:
        """The unit of a column's values as the models see them; empty if it is unknown."""
        entry, column = self.entry(name), self.columns.get(name)
        return entry.unit or (column.written_unit if column and entry.scale == 1 else "")

    def time_in_words(self, time: float) -> str:
        """A follow-up time with its unit or, where the dictionary has none, with its column's name."""
        column = self.named("time") or "time"
        return f"{time:,g} {self.unit(column) or f'({self.label(column)})'}"

    def named(self, role: Role) -> str | None:
        """The column with a role that only one can have, such as the time or the centre."""
        return next((name for name, column in self.columns.items() if column.role == role), None)

    @property
    def features(self) -> dict[str, ColumnSchema]:
        """The columns that may predict the targets."""
        return {name: column for name, column in self.columns.items() if column.role == "feature"}

    @property
    def left_out(self) -> dict[str, str]:
        """The reason for each column that is neither a feature nor a target."""
        return {name: column.reason for name, column in self.columns.items() if column.reason}

    @property
    def events(self) -> list[Event]:
        """Every yes/no event whose risk is reported."""
        horizon = self.horizon.time if self.horizon else None
        return [event for target in self.targets for event in target.events(horizon)]

    @property
    def written_targets(self) -> tuple[Target, ...]:
        """The targets with the classes that a table holds: with a horizon, the ways in which follow-up ends."""
        if self.horizon is None:
            return self.targets
        (target,) = self.targets
        return (replace(target, classes=(*self.horizon.censored, target.classes[1], *self.horizon.competing)),)

    def sources(self, name: str) -> list[str]:
        """The columns that a table must have for this one: itself, or those that it is derived from."""
        return [one for one in lineage(name, self.derive) if one not in self.derive]

    @property
    def identifiers(self) -> set[str | None]:
        """The columns that name rows or patients."""
        return {self.named("id"), *(source.column for source in self.patients)}

    def identifiers_in(self, condition: str) -> list[str]:
        """The columns of IDs that a condition reads. It is then about single patients of one table, and private."""
        read = (one for name in Expression(condition).columns for one in lineage(name, self.derive))
        return [name for name in dict.fromkeys(read) if name in self.identifiers]

    def subset(self, features: Collection[str]) -> Self:
        """What a model of these features needs to read a table, and to be tested on one."""
        outcome = [name for name, column in self.columns.items() if column.role in ("target", "time", "centre")]
        where = {text: Expression(text).columns for text in self.where if not self.identifiers_in(text)}
        read = dict.fromkeys(one for name in (*features, *outcome) for one in lineage(name, self.derive))
        named = {*read, *(one for names in where.values() for name in names for one in lineage(name, self.derive))}
        columns, used = {name: self.columns[name] for name in (*features, *read)}, set(features)
        return replace(
            self,
            columns={
                name: replace(column, role="unused") if column.role == "feature" and name not in used else column
                for name, column in columns.items()
            },
            dictionary={name: entry for name, entry in self.dictionary.items() if name in named},
            derive={name: text for name, text in self.derive.items() if name in named},
            where=tuple(where),
        )

    def to_dict(self) -> dict[str, Any]:
        """A form that JSON can hold."""
        return TypeAdapter(Schema).dump_python(self, mode="json", exclude_defaults=True)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        """The inverse of `to_dict`. Raises ValueError if `saved` is damaged."""
        return TypeAdapter(cls).validate_python(saved)


def lineage(name: str, derive: Mapping[str, str]) -> list[str]:
    """A column, then all that it is derived from, at any remove."""
    names = [name]
    for one in names:
        names += [source for source in Expression(derive[one]).columns if source not in names] if one in derive else []
    return names
