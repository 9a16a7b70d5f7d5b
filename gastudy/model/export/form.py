"""The input side of a calculator: the fields to fill in, and the operations from them to the encoder's matrix."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from gastudy.data.cohort.expressions import Expression
from gastudy.data.cohort.schema import Schema, Spread
from gastudy.data.cohort.synonyms import synonyms
from gastudy.data.files.cells import meaning
from gastudy.data.files.levels import level_key
from gastudy.model.encoder import Encoder, NumericFeature
from gastudy.model.export.derived import ExpressionCompiler
from gastudy.model.export.operations import Program, Value
from gastudy.model.imputation.imputers import MedianImputer
from gastudy.model.rule import plain

# A numeric column with just these values is chosen from a list, and each value is its own position in that list.
_INDICATOR_LEVELS = ("0", "1")


class TrainingRange(NamedTuple):
    """The limits of a numeric column in the training rows."""

    low: float
    high: float


@dataclass(frozen=True)
class Field:
    """A column that the user fills in: one of `levels` or, if there are none, a number."""

    name: str
    label: str
    unit: str
    levels: tuple[str, ...]
    limits: TrainingRange | None
    hint: str


@dataclass(frozen=True)
class Check:
    """What to say of a column, entered or derived, when its value is missing or outside `limits`."""

    name: str
    label: str
    value: Value
    limits: TrainingRange | None
    if_missing: str
    if_outside: str


class Form:
    """Collects the fields and checks, by column name. Each is added when its column is first needed.

    Parameters
    ----------
    program : Program
        Receives the operations.
    schema : Schema
    encoders : dict
        For each of the model's features, an encoder that holds it.
    """

    def __init__(self, program: Program, schema: Schema, encoders: dict[str, Encoder]) -> None:
        self._program = program
        self._schema = schema
        self._encoders = encoders
        self.fields: dict[str, Field] = {}
        self.checks: dict[str, Check] = {}

    def encoded_row(self, encoder: Encoder) -> list[Value]:
        """What a predictor sees of the form's one patient, after imputation and encoding."""
        row = []
        for name in encoder.features:
            row += self._encoded_feature(name, encoder.subset([name]))
        return row

    def _encoded_feature(self, name: str, encoder: Encoder) -> list[Value]:
        """One feature's columns of the matrix. Its encoder is asked what it makes of each level, and of no value."""
        imputer = MedianImputer(encoder)
        columns: list[Value] = []
        if isinstance(encoder.features[name], NumericFeature):
            number = self._number(name)
            for _, level in encoder.columns:
                if level is None:
                    columns.append(number)
                else:
                    # The missing indicator: 0 for any number, and missing, to be filled below, without one.
                    columns.append(self._program.apply("times", number, 0))
        else:
            every_level = self._frame(name, self._levels(name))
            by_level = encoder.transform(imputer.fill(every_level))  # (levels, columns)
            for choices in by_level.T:
                columns.append(self._program.apply("pick", self._value(name), *choices))

        no_value = self._frame(name, [None])
        imputed_row = encoder.transform(imputer.fill(no_value))[0]
        return [
            self._program.apply("fill", column, imputed) for column, imputed in zip(columns, imputed_row, strict=True)
        ]

    def _value(self, name: str) -> Value:
        """A column's number, or the position of its level."""
        if name not in self.checks:
            self._add_column(name)
        return self.checks[name].value

    def _add_column(self, name: str) -> None:
        """Compute a column from others or else ask for it, and add its check."""
        label = self._schema.label(name)
        limits = self._training_range(name)
        span = "" if limits is None else f"{plain(limits.low)} to {plain(limits.high)}"

        expression = self._expression_to_compute(name)
        if expression is None:
            value = self._next_input(name)
            hint = "" if limits is None else f"Training range {span}"
            self.fields[name] = Field(name, label, self._schema.unit(name), self._levels(name), limits, hint)
        else:
            unscaled = ExpressionCompiler(self._program, expression, self._term).compile()
            value = self._program.weighted_sum([self._schema.entry(name).scale], [unscaled])

        self.checks[name] = Check(
            name, label, value, limits, self._missing_flag(name), if_outside=f"outside the training range {span}"
        )

    def _expression_to_compute(self, name: str) -> Expression | None:
        """A derived column's expression. One that is renamed, recoded, banded or made from dates is asked for."""
        if name not in self._schema.derive or not self._schema.is_arithmetic(name):
            return None
        expression = Expression(self._schema.derive[name])
        if expression.copied or self._schema.entry(name).recode or self._is_category(name):
            return None
        return expression

    def _next_input(self, name: str) -> Value:
        """The value of the field that is about to be added, read as the study read its column."""
        value: Value = self._program.apply("input", len(self.fields))
        if self._levels(name):
            is_tick = self._schema.columns[name].is_tick
            # A tick box that is left blank has its first level.
            return self._program.apply("fill", value, 0) if is_tick else value

        for code in self._missing_codes(name):
            is_real = self._program.complement(self._program.apply("equal", value, code))
            # Dividing by 1 keeps the value, and dividing by 0 makes it missing.
            value = self._program.apply("over", value, is_real)
        return value

    def _missing_codes(self, name: str) -> list[float]:
        """The numbers, such as 999, that stood for a missing value in this column of the study."""
        of_table = self._schema.reading.missing
        general = of_table.get(name, []) if isinstance(of_table, dict) else of_table
        texts = [*general, *self._schema.columns[name].missing, *self._schema.entry(name).missing]
        numbers = {_as_number(text) for text in texts}
        return sorted(number for number in numbers if math.isfinite(number))

    def _number(self, name: str) -> Value:
        """A column's value as a number, even where it is chosen from a list of levels."""
        value = self._value(name)
        levels = self._levels(name)
        is_chosen = name in self.fields and len(levels) > 0
        if is_chosen and levels != _INDICATOR_LEVELS:
            numbers = [_as_number(level) for level in levels]
            return self._program.apply("pick", value, *numbers)
        return value

    def _term(self, name: str, label: str | None) -> Value:
        """A term of an expression: a column's number or, with a label, whether the column has that label."""
        if label is None:
            return self._number(name)
        if self._is_category(name):
            levels = self._levels(name)
            level_meant = synonyms([label], levels).get(label, label)
            matches = [level_key(level) == level_key(level_meant) for level in levels]
            return self._program.apply("pick", self._value(name), *matches)

        number = _as_number(label)
        if not math.isfinite(number):
            # A numeric column never equals a word.
            return 0.0
        return self._program.apply("equal", self._number(name), number)

    def _is_category(self, name: str) -> bool:
        return self._schema.columns[name].kind == "category"

    def _levels(self, name: str) -> tuple[str, ...]:
        """What there is to choose from; nothing for a number that is typed in."""
        levels = self._schema.columns[name].levels
        if self._is_category(name) or levels == _INDICATOR_LEVELS:
            return levels
        return ()

    def _training_range(self, name: str) -> TrainingRange | None:
        """The encoder knows the range of a feature, and the schema that of a column that is only derived from."""
        if self._levels(name):
            return None
        summary = self._encoders[name].features[name] if name in self._encoders else self._schema.columns[name].spread
        if isinstance(summary, NumericFeature | Spread):
            return TrainingRange(summary.low, summary.high)
        return None

    def _missing_flag(self, name: str) -> str:
        """What `predict` says of a patient who lacks this column, without the column's name."""
        if name not in self._encoders:
            return "missing"
        imputer = MedianImputer(self._encoders[name].subset([name]))
        (flag,) = imputer.flags(self._frame(name, [None]))
        return flag.text

    def _frame(self, name: str, levels: Sequence[str | None]) -> pd.DataFrame:
        """A table of one column to show to an encoder: a category's `levels`, or one missing number."""
        values = pd.Categorical(levels) if self._is_category(name) else [np.nan]
        return pd.DataFrame({name: values})


def _as_number(text: str) -> float:
    """The number that a text spells with a decimal point, or NaN."""
    return meaning(text)[1]
