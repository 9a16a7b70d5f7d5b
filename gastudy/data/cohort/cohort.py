"""The patients of a study, ready for splitting."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gastudy.data.cohort.description import CohortDescription
from gastudy.data.cohort.schema import Schema
from gastudy.outcome.outcome import Outcome
from gastudy.outcome.target import Target


@dataclass(frozen=True, eq=False)
class Cohort:
    """The rows that have a target, with the columns that may predict it.

    Attributes
    ----------
    features : DataFrame
        Each column is float64 with NaN for missing, or of category dtype.
    schema : Schema
    outcome : Outcome
    rows : int array
        Each row's place among the file's data rows, from 1.
    ids : str array
        The ``data.id`` column, or empty strings.
    groups : int array
        An anonymous number for each row's patient or set. Rows that share one stay on one side of every split.
    subgroups : DataFrame
        The ``evaluation.subgroups`` columns, as text.
    description : CohortDescription
        How the whole file was read. It stays the same when rows are taken.
    centres : str array or None
        The ``data.centre`` column.
    comparators : dict of float arrays
        The columns of `Schema.comparators`, features or not.
    ingredients : DataFrame
        The columns that features are computed from, typed as features are. Some may be features too.
    """

    features: pd.DataFrame
    schema: Schema
    outcome: Outcome
    rows: np.ndarray
    ids: np.ndarray
    groups: np.ndarray
    subgroups: pd.DataFrame
    description: CohortDescription
    centres: np.ndarray | None = None
    comparators: dict[str, np.ndarray] = field(default_factory=dict)
    ingredients: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def targets(self) -> tuple[Target, ...]:
        """What is predicted."""
        return self.schema.targets

    @property
    def y(self) -> np.ndarray:
        """Class codes of shape (rows, targets), -1 where the label is unknown."""
        return self.outcome.codes

    @cached_property
    def measurements(self) -> pd.DataFrame:
        """All that a model reads: the features, and their ingredients."""
        further = [name for name in self.ingredients if name not in self.features]
        return pd.concat([self.features, self.ingredients[further]], axis=1) if further else self.features

    @cached_property
    def has_blanks(self) -> bool:
        """Whether any measurement or published score is missing in any row."""
        tables = (self.measurements, pd.DataFrame(self.comparators))
        return any(table.isna().to_numpy().any() for table in tables)

    def with_outcome(self, outcome: Outcome, targets: tuple[Target, ...] | None = None) -> "Cohort":
        """The same rows with other labels, perhaps of other targets."""
        return replace(self, outcome=outcome, schema=replace(self.schema, targets=targets or self.targets))

    def with_comparator_as_feature(self, name: str) -> "Cohort":
        """The same rows, as the model of that published score or formula sees them."""
        column = replace(self.schema.columns[name], role="feature", reason=None)
        schema = replace(self.schema, columns=self.schema.columns | {name: column})
        return replace(self, features=self.features.assign(**{name: self.comparators[name]}), schema=schema)

    def without_outcome(self) -> "Cohort":
        """The same rows, all of one class, so that nothing that is learnt from them can depend on their outcomes."""
        return self.with_outcome(Outcome(np.zeros_like(self.y)))

    def with_censoring_model(self) -> "Cohort":
        """The same rows, whose censoring weights may depend on the centre and on all that any model is given."""
        further: dict[str, np.ndarray | pd.Categorical] = dict(self.comparators)
        if self.centres is not None:
            further[self.schema.named("centre") or "centre"] = pd.Categorical(self.centres)
        columns = pd.concat([self.features, pd.DataFrame(further, index=self.features.index)], axis=1)
        return replace(
            self, outcome=self.outcome.with_censoring_predictors(columns.loc[:, ~columns.columns.duplicated()])
        )

    def take(self, index: np.ndarray) -> "Cohort":
        """The rows at these positions, or under this mask."""
        has_ingredients = len(self.ingredients.columns) > 0
        return replace(
            self,
            features=self.features.iloc[index].reset_index(drop=True),
            ingredients=self.ingredients.iloc[index].reset_index(drop=True) if has_ingredients else self.ingredients,
            outcome=self.outcome.take(index),
            rows=self.rows[index],
            ids=self.ids[index],
            groups=self.groups[index],
            centres=None if self.centres is None else self.centres[index],
            comparators={name: values[index] for name, values in self.comparators.items()},
            subgroups=self.subgroups.iloc[index].reset_index(drop=True),
        )
