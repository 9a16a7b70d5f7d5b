"""The ``data:`` section of a config."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)
from typing_extensions import TypedDict  # pydantic cannot read `typing`'s before Python 3.12

from gastudy.data.cohort.expressions import Expression
from gastudy.data.files.dates import DateOrder
from gastudy.errors import InputError
from gastudy.outcome.kind import Need, OutcomeKind

# Each horizon takes a column of the score card, and a line of the calculator.
MOST_HORIZONS = 6


def _listed(value: object) -> object:
    """Let one name stand for a list of one."""
    if value is None or value == "":
        return []
    return [value] if isinstance(value, str | int | float) else value


def _check_formula(text: str) -> str:
    Expression(text)  # Raises ValueError if it cannot be parsed.
    return text


def _check_condition(text: str) -> str:
    if not Expression(text).is_condition:
        raise ValueError(f"'{text}' is neither true nor false of a row. Compare it, as in age >= 18.")
    return text


def _check_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression ({error})") from None
    return pattern


Names = Annotated[list[str], BeforeValidator(_listed)]
Cost = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Formula = Annotated[str, AfterValidator(_check_formula)]
Condition = Annotated[str, AfterValidator(_check_condition)]
Pattern = Annotated[str, AfterValidator(_check_pattern)]
# How a bundle refers to its columns: by name or, in an estimator, also by position.
Name = TypeVar("Name")


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class GroupPattern(_Section):
    """A patient named by part of a column: the pattern's first group, or else all that it matches."""

    column: str
    pattern: Pattern


class VisitSettings(_Section):
    """Rows that are visits: the column that names their patient, and the one that puts them in order.

    `pattern` finds the patient's part of a cell, and `within` names the centres if each numbers its patients afresh.
    """

    patient: str
    pattern: Pattern | None = None
    within: str | None = None
    order: str | None = None


class Bundle(TypedDict, Generic[Name]):
    """Columns that one test yields, paid for once."""

    cost: Cost
    columns: Annotated[Sequence[Name], BeforeValidator(_listed), Field(min_length=1)]


class ColumnSettings(_Section):
    """One entry of the data dictionary. `as_is` is the user's word that the values are right as they stand."""

    label: str | None = None
    unit: str | None = None
    level_labels: dict[str, str] = {}
    levels: Names = []
    missing: Names = []
    absent: Names = []
    recode: dict[str, str | None] = {}
    scale: Positive = 1
    informative_missing: bool = False
    as_is: bool = False

    @field_validator("levels")
    @classmethod
    def _check_levels(cls, levels: list[str]) -> list[str]:
        if len(set(levels)) < len(levels):
            raise ValueError("names a level twice. Keep one.")
        return levels

    @property
    def gives_scale(self) -> bool:
        """Whether the user wrote a `scale`, even one of 1."""
        return "scale" in self.model_fields_set

    def with_classes(self, classes: dict[str, list[str]]) -> Self:
        """A target's entry, with ``data.classes`` as part of its `recode`."""
        class_of_label: dict[str, str] = {}
        for name, labels in classes.items():
            class_of_label |= dict.fromkeys(labels, name)
        return self.model_copy(update={"recode": class_of_label | self.recode})


class ReadingSettings(_Section):
    """How to read a file, whatever it is read for."""

    id: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    header: bool = True
    decimal: Literal["point", "comma"] | None = None
    dates: DateOrder | None = None
    missing: dict[str, Names] | Names = []

    def for_other_files(self) -> "ReadingSettings":
        """The settings that carry over to an external or a new table: not the sheet, encoding or date order."""
        return ReadingSettings(id=self.id, header=self.header, decimal=self.decimal, missing=self.missing)


class TableSettings(ReadingSettings):
    """What can be said of any table. For a later table, each key that is given replaces the study's."""

    target: Names = []
    positive: dict[str, str] | Names = []
    prevalence: Annotated[float, Field(gt=0, lt=1)] | None = None
    classes: dict[str, Names] = {}
    time: str | None = None
    competing: Names = []
    centre: str | None = None
    group: Literal[False] | GroupPattern | str | None = None
    visits: Literal[False] | VisitSettings | None = None
    where: Annotated[list[Condition], BeforeValidator(_listed)] = []
    derive: dict[str, Formula] = {}
    columns: dict[str, ColumnSettings] = {}
    note: str | None = None

    @classmethod
    def of(cls, data: "Mapping[str, Any] | TableSettings", **overrides: object) -> "TableSettings":
        """Validate a program's own values, and add those of `overrides` that are not None."""
        try:
            settings = TableSettings.model_validate(data)
        except ValidationError as error:
            problem = error.errors()[-1]
            key = ".".join(str(part) for part in problem["loc"])
            raise InputError(f"data.{key}: {problem['msg']}.") from None
        return settings.model_copy(update={key: value for key, value in overrides.items() if value is not None})

    @property
    def follow_up_keys(self) -> list[str]:
        """The keys in use that mean something only in a study with follow-up."""
        return [key for key in ("time", "competing", "visits") if getattr(self, key)]

    def positive_label(self, index: int, target: str, default: str) -> str:
        """The `positive` label of the target at this index: by its name, or by its place in a list."""
        if isinstance(self.positive, dict):
            return self.positive.get(target, default)
        if not self.positive:
            return default
        # The last label serves any further targets, so that one can stand for all.
        return self.positive[min(index, len(self.positive) - 1)]

    @field_validator("group", "visits", mode="before")
    @classmethod
    def _read_words_for_off(cls, value: object) -> object:
        return False if isinstance(value, str) and value.lower() in {"false", "no", "off"} else value

    @field_validator("classes")
    @classmethod
    def _check_classes(cls, classes: dict[str, list[str]]) -> dict[str, list[str]]:
        counts = Counter(chain.from_iterable(classes.values()))
        for label, count in counts.items():
            if count > 1:
                raise ValueError(f"lists '{label}' twice. Put it in one class.")
        return classes


class _Located(_Section):
    """A base class of its own, so that `path` comes first among the fields of `DataSettings`."""

    path: Path


class DataSettings(TableSettings, _Located):
    """Which table to study, and the role of its columns."""

    target: Annotated[Names, Field(min_length=1)]
    horizon: Positive | Annotated[list[Positive], Field(min_length=1, max_length=MOST_HORIZONS)] | None = None
    complete_cases: bool | None = None
    features: Names = []
    drop: Names = []
    include: Names = []
    categorical: Names = []
    costs: dict[str, Cost | Bundle[str]] = {}

    @property
    def horizons(self) -> list[float]:
        """The distinct horizons in rising order; none without follow-up."""
        given = [self.horizon] if isinstance(self.horizon, float) else self.horizon or []
        return sorted(set(given))

    @field_validator("horizon", mode="wrap")
    @classmethod
    def _explain_horizon(cls, value: object, validate: ValidatorFunctionWrapHandler) -> object:
        if isinstance(value, list) and len(value) > MOST_HORIZONS:
            raise ValueError(f"lists {len(value)} horizons. Keep at most {MOST_HORIZONS}.")
        try:
            return validate(value)
        except ValidationError:
            raise ValueError(
                "must be a number above 0, such as 1825, or a list of them, such as [365, 1825]. Give it in the unit "
                "of data.time, and write neither the unit nor a thousands separator."
            ) from None

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if len(set(self.target)) < len(self.target):
            raise ValueError("data.target names a column twice")
        if isinstance(self.positive, list) and len(self.positive) not in {0, 1, len(self.target)}:
            raise ValueError(f"data.positive needs one label, or one for each of the {len(self.target)} target(s)")
        if (self.time is None) != (self.horizon is None):
            raise ValueError(
                "`time` and `horizon` go together: the column of follow-up times, and the time by which an event "
                "counts, in the same unit. Give both."
            )
        kind = OutcomeKind(n_targets=len(self.target), horizons=self.horizons)
        for key in self.follow_up_keys:
            kind.require(Need.FOLLOW_UP, refusal=f"`{key}` needs a follow-up time. Add `time` and `horizon`.")
        kind.require_supported(refusal="`time` is the follow-up of one target. Study the targets one at a time.")
        return self
