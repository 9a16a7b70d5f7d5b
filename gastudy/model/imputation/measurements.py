"""What is measured for a model's features: each feature itself or, for a formula, its ingredients."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.expressions import ColumnTerm, Expression, label_indicator
from gastudy.data.cohort.schema import Schema
from gastudy.data.cohort.stored import is_common
from gastudy.data.files.cells import meaning
from gastudy.data.files.labels import MISSING_LEVEL
from gastudy.model.encoder import OTHER_LEVEL, Category, Encoder, labels_and_codes, numeric_matrix
from gastudy.model.imputation.column_model import CodedColumns


@dataclass(frozen=True)
class Measurements:
    """Turns typed columns into the column model's matrix, and completed rows of that matrix into features.

    A formula is computed after its ingredients are imputed, so one missing ingredient does not waste the others.

    Attributes
    ----------
    schema : Schema
    ingredients : dict
        For each feature, the measurements that it is computed from; just itself if it is measured.
    training : Encoder
        Each measurement's range or levels in the training rows.
    """

    schema: Schema
    ingredients: dict[str, list[str]]
    training: Encoder

    @classmethod
    def fit(cls, rows: Cohort, encoder: Encoder) -> Self:
        """Describe the measurements behind the encoder's features, from these rows and no others."""
        ingredients = {}
        of_formulas: dict[str, None] = {}
        for feature in encoder.features:
            names = rows.schema.ingredients(feature)
            if names != [feature] and all(name in rows.ingredients for name in names):
                ingredients[feature] = names
                of_formulas |= dict.fromkeys(names)
            else:
                ingredients[feature] = [feature]
        described = encoder.features
        if of_formulas:
            pooled = {name: _with_rare_levels_pooled(rows.ingredients[name], rows.groups) for name in of_formulas}
            described = described | Encoder.fit(pd.DataFrame(pooled), rows.groups, rows.schema.informative).features
        return cls(rows.schema, ingredients, Encoder(described)).subset(encoder.features)

    def subset(self, features: Iterable[str]) -> Self:
        """The measurements of these features alone."""
        ingredients = {feature: self.ingredients[feature] for feature in features}
        names = dict.fromkeys(name for names in ingredients.values() for name in names)
        return type(self)(self.schema, ingredients, self.training.subset(names))

    @cached_property
    def modelled(self) -> list[str]:
        """The measurements that may be imputed. One whose being missing is informative is never imputed."""
        return [name for name, described in self.training.features.items() if not described.marks_missing]

    @cached_property
    def computed(self) -> list[str]:
        """The features that are formulas."""
        return [feature for feature, names in self.ingredients.items() if names != [feature]]

    def coded(self, table: pd.DataFrame) -> CodedColumns:
        """The modelled columns. A missing value, an unseen level and a column that the table lacks give NaN."""
        values = np.full((len(table), len(self.modelled)), np.nan)
        n_levels = np.zeros(len(self.modelled), dtype=int)
        present = set(table.columns.tolist())
        numbers = [name for name in self.modelled if name in self.training.numbers and name in present]
        values[:, [self._place[name] for name in numbers]] = numeric_matrix(table, numbers)
        for name, category in self.training.categories.items():
            if name in self._place:
                n_levels[self._place[name]] = len(category.levels)
                if name in present:
                    values[:, self._place[name]] = _codes(table[name], category)
        return CodedColumns(values, n_levels)

    def is_incomplete(self, table: pd.DataFrame, values: np.ndarray) -> np.ndarray:
        """Which rows need imputing, given their `coded` values."""
        is_missing = np.isnan(values)
        ready_made = self._ready_made(table)
        if not ready_made:
            return is_missing.any(axis=1)
        is_present = np.isin(self.modelled, table.columns)
        return is_missing[:, is_present].any(axis=1) | table[ready_made].isna().any(axis=1).to_numpy()

    def is_unknown(self, names: Sequence[str], table: pd.DataFrame) -> np.ndarray:
        """Which rows lack these modelled columns, (rows, names). A formula's result stands for absent ingredients."""
        is_unknown = np.isnan(self.coded(table).values)
        for feature in self._ready_made(table):
            absent = [
                self._place[name] for name in self.ingredients[feature] if name in self._place and name not in table
            ]
            is_unknown[:, absent] &= table[[feature]].isna().to_numpy()
        return is_unknown[:, [self._place[name] for name in names]]

    def is_blank(self, table: pd.DataFrame) -> pd.DataFrame:
        """Which of the table's own modelled columns, and formulas in place of them, each row leaves blank."""
        names = [name for name in self.modelled if name in table]
        return table[[*names, *self._ready_made(table)]].isna()

    def features_of(self, table: pd.DataFrame, completed: np.ndarray) -> pd.DataFrame:
        """The features of the table's rows, given their completions, (rows, draws, modelled): a line for each draw."""
        n_rows, n_draws, n_modelled = completed.shape
        source_rows = np.repeat(np.arange(n_rows), n_draws)
        typed = pd.DataFrame(completed.reshape(n_rows * n_draws, n_modelled), columns=self.modelled)
        changed: dict[str, object] = {}
        for name, described in self.training.features.items():
            if described.marks_missing:
                changed[name] = table[name].array[source_rows] if name in table else np.nan
            elif isinstance(described, Category):
                changed[name] = pd.Categorical.from_codes(typed[name].to_numpy(dtype=int), described.levels)
        typed = with_columns(typed, changed)

        if not self.computed:
            return typed
        given = table.iloc[source_rows]
        computed = {feature: self._number(feature, typed, given) for feature in self.computed}
        for feature in self._ready_made(table):
            own = given[feature].to_numpy(dtype=float)
            computed[feature] = np.where(np.isnan(own), computed[feature], own)
        return with_columns(typed, computed)[list(self.ingredients)]

    @cached_property
    def _place(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.modelled)}

    def _ready_made(self, table: pd.DataFrame) -> list[str]:
        """The formulas whose results the table gives in place of their ingredients."""
        return [feature for feature in self.computed if any(name not in table for name in self.ingredients[feature])]

    def _number(self, name: str, typed: pd.DataFrame, given: pd.DataFrame) -> np.ndarray:
        """A measurement or a formula, as a number for each line of `typed`. `given` has the lines before imputation."""
        if name in self.training.numbers:
            return typed[name].to_numpy(dtype=float)
        if name in self.training.categories:
            labels, codes = labels_and_codes(typed[name])
            return np.array([meaning(label)[1] for label in labels])[codes]

        def value_of(term: ColumnTerm) -> np.ndarray:
            if term.label is None:
                return self._number(term.column, typed, given)
            if term.column not in self.training.categories:
                numbers = self._number(term.column, typed, given)
                return np.where(np.isnan(numbers), np.nan, numbers == meaning(term.label)[1])
            has_label = label_indicator(pd.Categorical(typed[term.column]), term.label)
            if term.column in given:
                # The formula may name a label that is too rare to be a level of the column model.
                has_label[label_indicator(pd.Categorical(given[term.column]), term.label) == 1] = 1
            return has_label

        return Expression(self.schema.derive[name]).evaluate(value_of) * self.schema.entry(name).scale


def with_columns(table: pd.DataFrame, changed: Mapping[str, object]) -> pd.DataFrame:
    """A table with some columns replaced or added. Setting them one by one is slow on a wide table."""
    if not changed:
        return table
    new = pd.DataFrame(changed, index=table.index)
    order = list(dict.fromkeys([*table.columns.tolist(), *changed]))
    return pd.concat([table.drop(columns=new.columns, errors="ignore"), new], axis=1)[order]


def _codes(column: pd.Series, category: Category) -> np.ndarray:
    """Each row's place among the levels. Another label counts as `OTHER_LEVEL` where that is one, or else as NaN."""
    place: dict[str, float] = {level: code for code, level in enumerate(category.levels)}
    if_unseen = place.get(OTHER_LEVEL, np.nan)
    (_, *labels), codes = labels_and_codes(column)
    return np.array([np.nan, *(place.get(label, if_unseen) for label in labels)])[codes]


def _with_rare_levels_pooled(column: pd.Series, groups: np.ndarray) -> Collection[object]:
    """Pool the rare labels as `OTHER_LEVEL`. As missing values, they might be imputed as a label that they are not."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return column
    labels, codes = labels_and_codes(column)
    pooled = np.where(is_common(codes, groups, len(labels)), np.array(labels, dtype=object), OTHER_LEVEL)
    pooled[labels.index(MISSING_LEVEL)] = None
    return pd.Categorical(pooled[codes])
