"""The first step of a model: what it makes of a new row's missing, unseen and impossible values."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from gastudy.model.encoder import OTHER_LEVEL, Category, Encoder, NumericFeature, labels_and_codes, numeric_matrix
from gastudy.model.imputation.column_model import ColumnModel, in_batches
from gastudy.model.imputation.measurements import Measurements, with_columns

# A value is taken for a slip of unit or typing if it lies outside the training range by this many times its width.
WIDTHS_TO_IMPOSSIBLE = 2


class Flag(NamedTuple):
    """A remark on one value. One that `withholds` is the reason why its row gets no risk."""

    row: int
    column: str
    text: str
    withholds: bool = False


class Completions(NamedTuple):
    """Some incomplete rows, and their features with `N_DRAWS` lines for each."""

    rows: np.ndarray
    features: pd.DataFrame


@dataclass(frozen=True)
class MedianImputer:
    """A missing number takes the training median, and a missing or unseen level the commonest one.

    Model files of formats 1 and 2 have this imputer. Later ones need it only where a formula has no value.

    Attributes
    ----------
    encoder : Encoder
        The features in the training rows.
    ingredients : dict
        Of each feature that is a formula.
    """

    encoder: Encoder
    ingredients: Mapping[str, list[str]] = field(default_factory=dict)

    def fill(self, table: pd.DataFrame) -> pd.DataFrame:
        """These rows with nothing left for the encoder to give NaN for."""
        changed: dict[str, object] = {}
        names = list(self.encoder.numbers)
        values = numeric_matrix(table, names)
        is_missing = np.isnan(values)
        for column in np.flatnonzero(is_missing.any(axis=0)):
            number = self.encoder.numbers[names[column]]
            if not number.marks_missing:
                changed[names[column]] = np.where(is_missing[:, column], number.median, values[:, column])
        for name, category in self.encoder.categories.items():
            labels, codes = labels_and_codes(table[name])
            read_as = [label if label in category.levels else category.commonest for label in labels]
            if any(read_as[code] != labels[code] for code in np.unique(codes)):
                changed[name] = pd.Categorical(np.array(read_as, dtype=object)[codes])
        return with_columns(table, changed)

    def completions(self, table: pd.DataFrame) -> Iterator[Completions]:
        """None, since `fill` has the only answer."""
        return iter(())

    def flags(self, table: pd.DataFrame, vouched_for: Collection[str] = ()) -> Iterator[Flag]:
        """What is missing, unseen or out of range. A formula's median would waste its other ingredients: no risk."""
        for name, feature in self.encoder.features.items():
            if isinstance(feature, Category):
                yield from _level_flags(table[name], feature, f"taken as {feature.commonest}")
                continue
            is_missing = table[name].isna().to_numpy()
            for ingredient in self.ingredients.get(name, []):
                if ingredient in table and not feature.marks_missing:
                    lacks_it = is_missing & table[ingredient].isna().to_numpy()
                    yield from _flags_where(lacks_it, ingredient, f"missing, and {name} needs it", withholds=True)
            is_missing = is_missing & ~_lacks_any(table, self.ingredients.get(name, []))
            yield from _flags_where(is_missing, name, _missing_in_words(feature, f"taken as {feature.median:g}"))
            yield from _range_flags(table[name], feature, may_withhold=False)


@dataclass(frozen=True, eq=False)
class ConditionalImputer:
    """Completes a row in many ways, drawn given the model's other measurements, for its risk to be averaged over.

    Attributes
    ----------
    encoder : Encoder
        The features in the training rows.
    measurements : Measurements
    fit_columns : callable
        Gives the model of `measurements.modelled`. A tested fit of a complete table never needs it.
    """

    encoder: Encoder
    measurements: Measurements
    fit_columns: Callable[[], ColumnModel]

    @cached_property
    def column_model(self) -> ColumnModel:
        return self.fit_columns()

    def fill(self, table: pd.DataFrame) -> pd.DataFrame:
        """These rows with typical values for what is left, as after a formula's division by zero."""
        return MedianImputer(self.encoder).fill(table)

    def completions(self, table: pd.DataFrame) -> Iterator[Completions]:
        """The incomplete rows, in batches."""
        values = self.measurements.coded(table).values
        incomplete = np.flatnonzero(self.measurements.is_incomplete(table, values))
        for rows in in_batches(incomplete, values.shape[1]):
            completed = self.column_model.completions(values[rows])
            yield Completions(rows, self.measurements.features_of(table.iloc[rows], completed))

    def flags(self, table: pd.DataFrame, vouched_for: Collection[str] = ()) -> Iterator[Flag]:
        """What is missing, unseen or out of range. An impossible value gets no risk, unless the user vouches for it."""
        for name, described in self.measurements.training.features.items():
            if name not in table:
                continue
            if isinstance(described, Category):
                treatment = f"taken as {described.commonest}" if described.marks_missing else "imputed"
                yield from _level_flags(table[name], described, treatment)
            else:
                yield from _flags_where(table[name].isna(), name, _missing_in_words(described, "imputed"))
                yield from _range_flags(table[name], described, may_withhold=name not in vouched_for)
        for name in self.measurements.computed:
            yield from self._formula_flags(table, name, vouched_for)

    def _formula_flags(self, table: pd.DataFrame, name: str, vouched_for: Collection[str]) -> Iterator[Flag]:
        number = self.encoder.numbers[name]
        ingredients = self.measurements.ingredients[name]
        is_missing = table[name].isna().to_numpy()
        is_ready_made = any(ingredient not in table for ingredient in ingredients)
        if is_ready_made:
            yield from _flags_where(is_missing, name, "missing, imputed")
        else:
            is_undefined = is_missing & ~_lacks_any(table, ingredients)
            yield from _flags_where(is_undefined, name, f"cannot be computed, taken as {number.median:g}")
        yield from _range_flags(table[name], number, may_withhold=is_ready_made and name not in vouched_for)


Imputer = MedianImputer | ConditionalImputer


def possible_range(number: NumericFeature) -> tuple[float, float]:
    """The values that may be a real patient's. A measurement that was never negative cannot be."""
    margin = WIDTHS_TO_IMPOSSIBLE * (number.high - number.low)
    if margin == 0:
        return -np.inf, np.inf
    lowest = number.low - margin
    return max(lowest, 0) if number.low >= 0 else lowest, number.high + margin


def _flags_where(mask: np.ndarray, column: str, text: str, *, withholds: bool = False) -> Iterator[Flag]:
    return (Flag(row, column, text, withholds) for row in np.flatnonzero(mask).tolist())


def _lacks_any(table: pd.DataFrame, names: list[str]) -> np.ndarray:
    """Which rows have a missing value in any of these columns that the table has."""
    return table[[name for name in names if name in table]].isna().any(axis=1).to_numpy()


def _missing_in_words(feature: NumericFeature | Category, treatment: str) -> str:
    return "missing" if feature.marks_missing else f"missing, {treatment}"


def _range_flags(column: pd.Series, number: NumericFeature, *, may_withhold: bool) -> Iterator[Flag]:
    values = column.to_numpy(dtype=float)
    lowest, highest = possible_range(number)
    for row in np.flatnonzero((values < number.low) | (values > number.high)).tolist():
        withholds = may_withhold and not lowest <= values[row] <= highest
        how_far = "too far outside" if withholds else "outside"
        text = f"{values[row]:g} is {how_far} the training range {number.low:g} to {number.high:g}"
        yield Flag(row, column.name, text, withholds)


def _level_flags(column: pd.Series, category: Category, treatment: str) -> Iterator[Flag]:
    labels, codes = labels_and_codes(column)
    if_unseen = f"taken as {OTHER_LEVEL}" if OTHER_LEVEL in category.levels else treatment
    yield from _flags_where(codes == 0, column.name, _missing_in_words(category, treatment))
    for code, label in enumerate(labels[1:], start=1):
        if label not in category.levels:
            yield from _flags_where(codes == code, column.name, f"'{label}' is unseen, {if_unseen}")
