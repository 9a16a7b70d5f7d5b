"""The first step of a model: what it makes of a new row's missing, unseen and impossible values."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from gastudy.model.checks import (
    MOST_GAPS_IF_USUAL,
    Check,
    EnoughKnownCheck,
    Flag,
    FormulaCheck,
    IngredientCheck,
    LevelCheck,
    Limits,
    MissingCheck,
    NumberCheck,
    limits_of,
    run_checks,
)
from gastudy.model.encoder import OTHER_LEVEL, Category, Encoder, NumericFeature
from gastudy.model.imputation.column_model import ColumnModel, in_batches
from gastudy.model.imputation.measurements import Measurements

_IMPUTED = "missing, imputed"
_NO_PUBLISHED_RISK = "the formula cannot be computed, as with the logarithm of 0 or a division by 0"


class Completions(NamedTuple):
    """Some incomplete rows, and their features with `N_DRAWS` lines for each."""

    rows: np.ndarray
    features: pd.DataFrame


@dataclass(frozen=True)
class MedianImputer:
    """A missing number takes the training median, and a missing or unseen level the commonest one.

    Model files of formats 1 and 2 have this imputer. Later formats use it only where a formula has no value.

    Attributes
    ----------
    encoder : Encoder
        The features in the training rows.
    ingredients : dict
        For each feature that is a formula, the measurements that it is computed from.
    ingredient_ranges : dict
        The training range of each numeric ingredient that is not itself a feature.
    """

    encoder: Encoder
    ingredients: Mapping[str, list[str]] = field(default_factory=dict)
    ingredient_ranges: Mapping[str, NumericFeature] = field(default_factory=dict)

    def fill(self, X: np.ndarray) -> np.ndarray:
        """The encoder's matrix without NaN, which it gives for a missing value or an unseen level."""
        is_missing = np.isnan(X)
        if not is_missing.any():
            return X
        typical_row = []
        for name, level in self.encoder.columns:
            feature = self.encoder.features[name]
            typical_row.append(level == feature.commonest if isinstance(feature, Category) else feature.median)
        return np.where(is_missing, typical_row, X)

    def is_incomplete(self, table: pd.DataFrame) -> np.ndarray:
        """Which rows have anything to fill in."""
        return np.isnan(self.encoder.transform(table)).any(axis=1)

    def completions(self, table: pd.DataFrame) -> Iterator[Completions]:
        """Yield nothing: this imputer makes no draws, and `fill` gives each missing value its one replacement."""
        return iter(())

    def checks(self) -> Iterator[Check]:
        """Only flag missing and unusual values, but withhold the risk if a formula lacks an ingredient.

        The formula's median would ignore the ingredients that are known.
        """
        for name, feature in self.encoder.features.items():
            if isinstance(feature, Category):
                yield from _category_checks(name, feature, can_impute=False)
                continue
            ingredients = tuple(self.ingredients.get(name, ()))
            if feature.marks_missing:
                yield MissingCheck(name, "missing")
            else:
                yield from (IngredientCheck(ingredient, name) for ingredient in ingredients)
                text = f"missing, taken as {feature.median:g}"
                yield FormulaCheck(name, ingredients, text, text) if ingredients else MissingCheck(name, text)
            yield NumberCheck(name, feature, Limits())
        for name, number in self.ingredient_ranges.items():
            yield NumberCheck(name, number, Limits())

    def flags(self, table: pd.DataFrame, vouched_for: Collection[str] = ()) -> Iterator[Flag]:
        """What the checks find in these rows."""
        return run_checks(self.checks(), table, vouched_for)


@dataclass(frozen=True, eq=False)
class ConditionalImputer:
    """Completes a row in many ways, drawn given the model's other measurements, for its risk to be averaged over.

    Attributes
    ----------
    encoder : Encoder
        The features in the training rows.
    measurements : Measurements
    fit_columns : callable
        Fits the model of `measurements.modelled`. It is called late, since complete test rows never need that model.
    """

    encoder: Encoder
    measurements: Measurements
    fit_columns: Callable[[], ColumnModel]

    @cached_property
    def column_model(self) -> ColumnModel:
        return self.fit_columns()

    def subset(self, features: Sequence[str]) -> "ConditionalImputer":
        """The imputer of these features, which looks at their measurements and no others."""
        measurements = self.measurements.subset(features)
        columns = [self.measurements.modelled.index(name) for name in measurements.modelled]
        return ConditionalImputer(
            self.encoder.subset(features), measurements, lambda: self.column_model.of_columns(columns)
        )

    def fill(self, X: np.ndarray) -> np.ndarray:
        """The matrix with typical values for whatever is still missing, as after a division by zero."""
        return MedianImputer(self.encoder).fill(X)

    def is_incomplete(self, table: pd.DataFrame) -> np.ndarray:
        """Which rows have anything to draw."""
        return self.measurements.is_incomplete(table, self.measurements.coded(table).values)

    def completions(self, table: pd.DataFrame) -> Iterator[Completions]:
        """The incomplete rows, in batches."""
        values = self.measurements.coded(table).values
        incomplete = np.flatnonzero(self.measurements.is_incomplete(table, values))
        for rows in in_batches(incomplete, values.shape[1]):
            completed = self.column_model.completions(values[rows])
            yield Completions(rows, self.measurements.features_of(table.iloc[rows], completed))

    def checks(self) -> Iterator[Check]:
        """Each measurement is checked, then each formula, and last whether enough is known."""
        for name, described in self.measurements.training.features.items():
            if isinstance(described, Category):
                yield from _category_checks(name, described, can_impute=not described.marks_missing)
                continue
            yield MissingCheck(name, "missing") if described.marks_missing else MissingCheck(name, _IMPUTED, True)
            yield NumberCheck(name, described, limits_of(described))
        for name in self.measurements.computed:
            number = self.encoder.numbers[name]
            ingredients = tuple(self.measurements.ingredients[name])
            is_published = self.measurements.schema.columns[name].is_published
            text = _NO_PUBLISHED_RISK if is_published else "cannot be computed from these values"
            yield FormulaCheck(name, ingredients, text, _IMPUTED, withholds=True, is_published=is_published)
            yield NumberCheck(name, number, limits_of(number), ingredients)
        columns = self.measurements.schema.columns
        usual = tuple(name for name in self.measurements.modelled if columns[name].gaps <= MOST_GAPS_IF_USUAL)
        if usual:
            yield EnoughKnownCheck(usual, partial(self.measurements.is_unknown, usual))

    def flags(self, table: pd.DataFrame, vouched_for: Collection[str] = ()) -> Iterator[Flag]:
        """What the checks find in these rows."""
        return run_checks(self.checks(), table, vouched_for)


Imputer = MedianImputer | ConditionalImputer


def _category_checks(name: str, category: Category, *, can_impute: bool) -> Iterator[Check]:
    treatment = "imputed" if can_impute else f"taken as {category.commonest}"
    yield MissingCheck(name, "missing" if category.marks_missing else f"missing, {treatment}", can_impute)
    if OTHER_LEVEL in category.levels:
        yield LevelCheck(name, category.levels, f"unseen, taken as {OTHER_LEVEL}")
    else:
        yield LevelCheck(name, category.levels, f"unseen, {treatment}", can_impute)
