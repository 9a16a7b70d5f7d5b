"""The model of the columns: a Gaussian copula that says what a missing value may be, given the rest of its row.

Each column maps to *latent columns*, which are taken to be jointly normal: a number to its normal score, and a category
to an indicator for each level but the first. A *completion* is a row with its missing values drawn.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gastudy.model.imputation.joint_normal import JointNormal
from gastudy.model.imputation.marginals import LevelMarginal, Marginal, fit_marginals
from gastudy.outcome.outcome import Outcome

# A wider table is modelled in blocks of columns that correlate, so that the cost grows with the width and no faster.
MOST_COLUMNS_IN_BLOCK = 50
# Blocks are formed within stretches of this many columns, since that takes the correlation of every pair.
COLUMNS_COMPARED = 1000
# More rows than this hardly sharpen a correlation, so a longer table is thinned evenly.
MOST_ROWS_FITTED = 5000
# A new row is completed this many times. The second lowest and second highest of 60 draws span 95%.
N_DRAWS = 60
# Rows are completed in batches of about this many values, which bounds the memory.
VALUES_PER_BATCH = 2_000_000


class Precision(NamedTuple):
    """How far the correlations are shrunk, in prior rows for each column, and how far EM is taken."""

    prior_rows: float
    tolerance: float


# Shrinkage steadies predictions, but would bias an odds ratio.
FOR_PREDICTION = Precision(prior_rows=1.0, tolerance=0.02)
FOR_INFERENCE = Precision(prior_rows=0.1, tolerance=0.002)


class CodedColumns(NamedTuple):
    """A (rows, columns) matrix with NaN for a missing value. A column holds codes where `n_levels` is above 0."""

    values: np.ndarray
    n_levels: np.ndarray


class ColumnBlock(NamedTuple):
    """Some columns, and the joint distribution of their latent columns."""

    columns: np.ndarray
    normal: JointNormal


@dataclass(frozen=True)
class ColumnModel:
    """Each column's own distribution, and how the columns vary together. It holds no row.

    References
    ----------
    Hoff PD (2007). Extending the rank likelihood for semiparametric copula estimation. Ann Appl Stat 1:265-283.
    """

    marginals: Sequence[Marginal]
    blocks: Sequence[ColumnBlock]

    def of_columns(self, columns: Sequence[int]) -> Self:
        """The model of these columns alone, in this order."""
        new_place = np.full(len(self.marginals), -1)
        new_place[list(columns)] = np.arange(len(columns))
        blocks = []
        for block in self.blocks:
            is_kept = new_place[block.columns] >= 0
            if is_kept.any():
                latent_kept = np.flatnonzero(np.repeat(is_kept, self.widths[block.columns]))
                blocks.append(ColumnBlock(new_place[block.columns[is_kept]], block.normal.of_columns(latent_kept)))
        return type(self)([self.marginals[column] for column in columns], blocks)

    def completions(self, values: np.ndarray) -> np.ndarray:
        """Each row completed in `N_DRAWS` ways, (rows, draws, columns). They depend on that row alone."""
        return self.draw(values, fixed_percentiles(int(self.widths.sum()))[None])

    def draw(self, values: np.ndarray, percentiles: np.ndarray) -> np.ndarray:
        """Complete each row at these percentiles, (rows or 1, latent columns, draws): (rows, draws, columns)."""
        is_missing = np.isnan(values)
        completed = np.repeat(values[:, None, :], percentiles.shape[2], axis=1)
        for block in self.blocks:
            if not is_missing[:, block.columns].any():
                continue
            latent_columns = self.latent_columns(block.columns)
            latent = self.to_latent(values, block.columns)
            drawn = block.normal.draw(latent, self.category_widths[latent_columns], percentiles[:, latent_columns])
            by_column = np.split(drawn.transpose(0, 2, 1), self.widths[block.columns].cumsum()[:-1], axis=2)
            for column, own in zip(block.columns.tolist(), by_column, strict=True):
                rows = np.flatnonzero(is_missing[:, column])
                if len(rows):
                    completed[rows, :, column] = self.marginals[column].from_latent(own[rows])
        return completed

    def to_latent(self, values: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """These columns of `values` on the latent scale, (rows, their latent columns)."""
        return np.hstack([self.marginals[column].to_latent(values[:, column]) for column in columns.tolist()])

    def latent_columns(self, columns: np.ndarray) -> np.ndarray:
        """The places of these columns' latent columns among all."""
        ends = self.widths.cumsum()  # With widths of 1, 2 and 1, column 1 has the latent columns 1 and 2.
        return np.concatenate([np.arange(ends[column] - self.widths[column], ends[column]) for column in columns])

    @cached_property
    def widths(self) -> np.ndarray:
        """How many latent columns each column has."""
        return np.array([marginal.width for marginal in self.marginals], dtype=int)

    @cached_property
    def category_widths(self) -> np.ndarray:
        """For each latent column that is a category's first indicator, the category's number of indicators; else 0.

        A number, a category of three levels and another number give [0, 2, 0, 0].
        """
        is_category = np.array([isinstance(marginal, LevelMarginal) for marginal in self.marginals], dtype=bool) & (
            self.widths > 0
        )
        first_latent = self.widths.cumsum() - self.widths
        widths = np.zeros(self.widths.sum(), dtype=int)
        widths[first_latent[is_category]] = self.widths[is_category]
        return widths


@dataclass(frozen=True)
class TrainingImputer:
    """Imputes training rows from their other values and their outcome.

    Leaving the outcome out would bias a predictor's effect toward zero, and credit it to correlated predictors. Imputed
    values are random draws, since many equal means would let a model recognise who was not measured.

    Attributes
    ----------
    values : ndarray of shape (rows, columns + outcome columns)
    model : ColumnModel
        Of all of `values`. The outcome is in every block.
    n_columns : int
    weights : ndarray of shape (rows,)
    groups : int array of shape (rows,)
    precision : Precision

    References
    ----------
    Moons KGM et al. (2006). Using the outcome for imputation of missing predictor values was preferred.
    J Clin Epidemiol 59:1092-1101.
    Honaker J, King G (2010). What to do about missing values in time-series cross-section data.
    Am J Polit Sci 54:561-581.
    """

    values: np.ndarray
    model: ColumnModel
    n_columns: int
    weights: np.ndarray
    groups: np.ndarray
    precision: Precision

    @classmethod
    def fit(
        cls, columns: CodedColumns, outcome: Outcome, groups: np.ndarray, precision: Precision = FOR_PREDICTION
    ) -> Self:
        """Model these rows, and no others."""
        outcome_values, outcome_levels = outcome.imputation_columns()
        values = np.hstack([columns.values, outcome_values])
        n_levels = np.append(columns.n_levels, outcome_levels)
        fitted = _fitted_rows(len(values))
        marginals = fit_marginals(values[fitted], n_levels, len(np.unique(groups[fitted])))
        n_columns = columns.values.shape[1]
        weights = np.ones(len(values)) if outcome.weights is None else outcome.weights
        unfitted = cls(values, ColumnModel(marginals, []), n_columns, weights, groups, precision)
        outcome_columns = np.arange(n_columns, values.shape[1])
        blocks = [np.append(block, outcome_columns) for block in _correlated_blocks(columns.values[fitted])]
        return unfitted._fitted(blocks, unfitted.weights)

    def without_outcome(self, columns: Sequence[int]) -> ColumnModel:
        """The model that completes new rows of these columns, whose outcome is unknown."""
        return self.model.of_columns(columns)

    def imputed(self, rng: np.random.Generator) -> np.ndarray:
        """The training rows, completed once."""
        shape = (len(self.values), int(self.model.widths.sum()), 1)
        percentiles = rng.random(shape).clip(1e-12)
        return self.model.draw(self.values, percentiles)[:, 0, : self.n_columns]

    def bootstrapped(self, rng: np.random.Generator) -> Self:
        """With parameters from a Bayesian bootstrap of the patients, which makes multiple imputation proper."""
        patient_weights = rng.standard_exponential(self.groups.max() + 1)
        return self._fitted([block.columns for block in self.model.blocks], self.weights * patient_weights[self.groups])

    def _fitted(self, blocks: list[np.ndarray], weights: np.ndarray) -> Self:
        rows = _fitted_rows(len(self.values))
        fitted = []
        for columns in blocks:
            latent = self.model.to_latent(self.values[rows], columns)
            prior_rows = self.precision.prior_rows * latent.shape[1]
            normal = JointNormal.fit(latent, weights[rows], prior_rows, self.precision.tolerance)
            fitted.append(ColumnBlock(columns, normal))
        return replace(self, model=ColumnModel(self.model.marginals, fitted))


def fixed_percentiles(n_latent: int) -> np.ndarray:
    """Where each latent column's draws lie, (latent columns, draws): a Latin hypercube in antithetic pairs.

    Saved models' predictions depend on it, so it uses the generator whose stream numpy promises never to change.
    """
    uniform = np.random.RandomState(0).random_sample((n_latent, 2, N_DRAWS // 2))
    # The draws take each of 60 equal strata once. The first 30 take strata 0 to 29 in random order, each swapped for
    # its mirror image (59 - stratum) at the toss of a coin. The last 30 take the mirror images of the first 30.
    strata = uniform[:, 0].argsort(axis=1)
    first_half = np.where(uniform[:, 1] < 0.5, strata, N_DRAWS - 1 - strata)
    return (np.hstack([first_half, N_DRAWS - 1 - first_half]) + 0.5) / N_DRAWS


def in_batches(rows: np.ndarray, n_columns: int) -> Iterator[np.ndarray]:
    """These row numbers, as many at a time as can be completed together."""
    rows_per_batch = max(VALUES_PER_BATCH // (N_DRAWS * max(n_columns, 1)), 1)
    for start in range(0, len(rows), rows_per_batch):
        yield rows[start : start + rows_per_batch]


def range_of_draws(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the 95% range of (rows, draws, ...) values."""
    ordered = np.sort(values, axis=1)
    return ordered[:, 1], ordered[:, -2]


def _fitted_rows(n_rows: int) -> slice:
    return slice(None, None, math.ceil(n_rows / MOST_ROWS_FITTED))


def _correlated_blocks(values: np.ndarray) -> list[np.ndarray]:
    """Split the columns into blocks, by cutting a chain in which correlated columns follow each other."""
    columns = np.arange(values.shape[1])
    if len(columns) <= MOST_COLUMNS_IN_BLOCK:
        return [columns]
    blocks = []
    for stretch in np.array_split(columns, math.ceil(len(columns) / COLUMNS_COMPARED)):
        chain = stretch[_by_strongest_link(values[:, stretch])]
        blocks += [np.sort(block) for block in np.array_split(chain, math.ceil(len(chain) / MOST_COLUMNS_IN_BLOCK))]
    return blocks


def _by_strongest_link(values: np.ndarray) -> list[int]:
    """The columns in Prim's order: next comes the one that correlates most with any that has come before."""
    directions = unit_columns(values)
    strength = np.abs(directions.T @ directions)
    order = [0]
    strongest_link = strength[0].copy()
    has_come = np.zeros(len(strength), dtype=bool)
    while len(order) < len(strength):
        has_come[order[-1]] = True
        order.append(int(np.where(has_come, -1, strongest_link).argmax()))
        np.maximum(strongest_link, strength[order[-1]], out=strongest_link)
    return order


def unit_columns(values: np.ndarray) -> np.ndarray:
    """Columns centred and scaled so that their products are rough correlations. A missing value counts as the mean."""
    is_known = ~np.isnan(values)
    means = np.nansum(values, axis=0) / is_known.sum(axis=0).clip(1)
    centred = np.where(is_known, values - means, 0)
    return centred / np.linalg.norm(centred, axis=0).clip(1e-300)
