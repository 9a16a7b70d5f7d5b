"""The training rows as the classifiers and selectors see them."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
from scipy.linalg import orth

from gastudy.evaluation.splits import inner_splits, subsample
from gastudy.learning.losses import CrossEntropy, cross_entropy_for
from gastudy.model.imputation.column_model import CodedColumns, ColumnModel
from gastudy.model.imputation.training_imputer import TrainingImputer
from gastudy.outcome.outcome import Outcome

# Searches score thousands of candidates. More rows than this barely change which one wins, so they see a subsample.
SEARCH_ROWS = 2000
# The subsample grows until it holds this many rows of the rarest class, but never past `MOST_SEARCH_ROWS`.
SEARCH_ROWS_OF_RAREST = 150
MOST_SEARCH_ROWS = 20_000


@dataclass(frozen=True)
class Sample:
    """Training rows. By the time an estimator learns from them, no missing values are left in X.

    Attributes
    ----------
    X : array of shape (rows, columns)
    outcome : Outcome
    groups : int array of shape (rows,)
        The patient to whom each row belongs.
    blocks : dict
        For each feature, the columns of X that encode it. A categorical feature has several.
    imputations : tuple of arrays like X
        Proper multiple imputations, for a classifier that pools them. Without missing values there are none.
    centres : array of shape (rows,), optional
        Each row's centre, for a classifier whose ratios are to compare patients of the same centre.
    """

    X: np.ndarray
    outcome: Outcome
    groups: np.ndarray
    blocks: dict[str, list[int]]
    imputations: tuple[np.ndarray, ...] = ()
    centres: np.ndarray | None = None

    @cached_property
    def n_patients(self) -> int:
        return len(np.unique(self.groups))

    @property
    def repeats_patients(self) -> bool:
        """Whether any patient has several rows."""
        return self.n_patients < len(self)

    def __len__(self) -> int:
        return len(self.X)

    @cached_property
    def imputer(self) -> TrainingImputer:
        """A model of X's columns, each taken as a number."""
        return self._imputer_of(self.X)

    def column_model(self, columns: np.ndarray) -> ColumnModel:
        """The model that completes new rows of these columns."""
        if np.isnan(self.X).any() or len(columns) == 0:
            return self.imputer.without_outcome(columns.tolist())
        # Complete rows need no help from the other columns, and modelling a wide table takes longer than a fit.
        return self._imputer_of(self.X[:, columns]).without_outcome(range(len(columns)))

    def _imputer_of(self, X: np.ndarray) -> TrainingImputer:
        columns = CodedColumns(X, n_levels=np.zeros(X.shape[1], dtype=int))
        return TrainingImputer.fit(columns, self.outcome, self.groups)

    @property
    def y(self) -> np.ndarray:
        """The class codes, (rows, targets); -1 where a label is unknown."""
        return self.outcome.codes

    @property
    def n_classes(self) -> int:
        return self.outcome.n_classes

    @property
    def n_outputs(self) -> int:
        return self.outcome.n_outputs

    @property
    def y_true(self) -> np.ndarray:
        """The outputs that a model should give, (outputs, rows)."""
        return self.outcome.y_true

    @property
    def sample_weight(self) -> np.ndarray:
        """How much each entry of `y_true` counts, (outputs, rows)."""
        return self.outcome.sample_weight

    @property
    def cross_entropy(self) -> CrossEntropy:
        """The loss of a model that gives probabilities for this outcome."""
        return cross_entropy_for(self.n_classes)

    @cached_property
    def shares(self) -> np.ndarray:
        """The weighted mean of each output of `y_true`, which is its class's share of the rows: (outputs, 1)."""
        weighted_sums = (self.y_true * self.sample_weight).sum(axis=1)
        total_weights = self.sample_weight.sum(axis=1).clip(1e-9)
        return (weighted_sums / total_weights)[:, None]

    @property
    def entropy(self) -> float:
        """The mean cross-entropy of a model that knows only the class shares."""
        return self.cross_entropy.entropy(self.shares)

    @cached_property
    def class_weights(self) -> np.ndarray:
        """How much each row counts toward each class, (classes, rows). The outcome must have a single target."""
        row_weights = self.sample_weight[0]
        return self.cross_entropy.class_probabilities(self.y_true) * row_weights

    @cached_property
    def contrasts(self) -> np.ndarray:
        """Orthonormal columns that span the differences between the classes, scaled by row as `centred` does."""
        deviations = (self.y_true - self.shares) * np.sqrt(self.sample_weight)  # (outputs, rows)
        return orth(deviations.T, rcond=1e-8)

    @cached_property
    def inverse_design_effect(self) -> float:
        """The effective sample size as a share of the rows, by which log-likelihoods and test statistics are scaled.

        It is (patients / rows) · mean(w)² / mean(w²), for row weights w. The first factor counts all of a patient's
        rows as one observation. The second factor is Kish's correction for uneven weights.
        """
        weights = self.outcome.weights
        if weights is None:
            return self.n_patients / len(self)
        evenness = float(weights.mean() ** 2 / np.square(weights).mean())
        return evenness * self.n_patients / len(self)

    @cached_property
    def feature_of_column(self) -> np.ndarray:
        """For each column of X, the position in `blocks` of the feature that it encodes."""
        columns = list(chain.from_iterable(self.blocks.values()))
        block_sizes = [len(block) for block in self.blocks.values()]
        features = np.empty(self.X.shape[1], dtype=int)
        features[columns] = np.repeat(np.arange(len(self.blocks)), block_sizes)
        return features

    def take(self, rows: np.ndarray) -> Self:
        """The rows at these positions, or under this mask. Do not use `imputations` or `centres`, which keep all."""
        return replace(self, X=self.X[rows], outcome=self.outcome.take(rows), groups=self.groups[rows])

    def of_label(self, label: int) -> Self:
        """The same rows, with the target in this column as the only one."""
        return replace(self, outcome=self.outcome.of_target(label))

    def centred(self, values: np.ndarray) -> np.ndarray:
        """(rows, n) values, centred and scaled by row so that their sums of products are weighted covariances."""
        weights = np.ones(len(self)) if self.outcome.weights is None else self.outcome.weights
        row_shares = weights / weights.sum()
        means = row_shares @ values
        return (values - means) * np.sqrt(row_shares)[:, None]

    def search_rows(self, rng: np.random.Generator) -> np.ndarray:
        """The positions of the rows on which a search scores its candidates: all, or a stratified subsample."""
        if len(self) <= SEARCH_ROWS:
            return np.arange(len(self))
        class_counts = [np.bincount(codes[codes >= 0], minlength=2) for codes in self.y.T]
        rarest_share = min(counts.min() for counts in class_counts) / len(self)
        rows_needed = SEARCH_ROWS_OF_RAREST / (rarest_share + 1e-9)
        return subsample(self.y, int(np.clip(rows_needed, SEARCH_ROWS, MOST_SEARCH_ROWS)), rng)

    def inner_folds(self, folds: int, rng: np.random.Generator) -> np.ndarray:
        """Which rows each inner fold holds out, (folds, rows). It has no folds if the table is too small for any."""
        splits = inner_splits(self.y, self.groups, folds, rng)
        held_out = np.zeros((len(splits), len(self)), dtype=bool)
        for fold, (_, test_rows) in enumerate(splits):
            held_out[fold, test_rows] = True
        return held_out
