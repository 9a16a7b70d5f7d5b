"""The training rows as the networks and selectors see them."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import Self

import numpy as np
from scipy.linalg import orth
from scipy.special import entr

from gastudy.evaluation.splits import inner_splits, subsample
from gastudy.outcome.outcome import Outcome

# Searches score thousands of candidates. More rows than this barely change which one wins, so they see a subsample.
# It grows, up to tenfold, until it holds enough rows of the rarest class.
SEARCH_ROWS, SEARCH_ROWS_OF_RAREST = 2000, 150


@dataclass(frozen=True)
class Sample:
    """Rows without gaps, their outcome, their groups, and the columns of X that make up each feature."""

    X: np.ndarray
    outcome: Outcome
    groups: np.ndarray
    blocks: dict[str, list[int]]

    y = property(attrgetter("outcome.codes"))
    n_classes = property(attrgetter("outcome.n_classes"))
    n_outputs = property(attrgetter("outcome.n_outputs"))
    y_true = property(attrgetter("outcome.y_true"))
    sample_weight = property(attrgetter("outcome.sample_weight"))

    def __len__(self) -> int:
        return len(self.X)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, X=self.X[rows], outcome=self.outcome.take(rows), groups=self.groups[rows])

    def of_label(self, label: int) -> Self:
        """With one of several labels as the only target."""
        soft = self.outcome.soft
        alone = replace(self.outcome, codes=self.y[:, [label]], soft=None if soft is None else soft[[label]])
        return replace(self, outcome=alone)

    def centred(self, values: np.ndarray) -> np.ndarray:
        """(rows, n) values, centred and scaled by row so that their sums of products are weighted covariances."""
        weights = np.ones(len(self)) if self.outcome.weights is None else self.outcome.weights
        shares = weights / weights.sum()
        return (values - shares @ values) * np.sqrt(shares)[:, None]

    @cached_property
    def contrasts(self) -> np.ndarray:
        """Orthonormal columns, scaled by row as `centred` does, that span the differences between the classes."""
        return orth(((self.y_true - self.shares) * np.sqrt(self.sample_weight)).T, rcond=1e-8)

    def search_rows(self, rng: np.random.Generator) -> np.ndarray:
        if len(self) <= SEARCH_ROWS:
            return np.arange(len(self))
        rarest = min(np.bincount(labels[labels >= 0], minlength=2).min() for labels in self.y.T) / len(self)
        return subsample(
            self.y, int(np.clip(SEARCH_ROWS_OF_RAREST / (rarest + 1e-9), SEARCH_ROWS, 10 * SEARCH_ROWS)), rng
        )

    @cached_property
    def shares(self) -> np.ndarray:
        """The mean of each y_true output, (outputs, 1)."""
        return ((self.y_true * self.sample_weight).sum(axis=1) / self.sample_weight.sum(axis=1).clip(1e-9))[:, None]

    @property
    def entropy(self) -> float:
        """The cross-entropy, for each row, of a model that knows only the class shares."""
        return float(entr(self.shares).sum() + (entr(1 - self.shares).sum() if self.n_classes == 2 else 0))

    @cached_property
    def inverse_design_effect(self) -> float:
        """Groups per row. Evidence is scaled by it, as if a patient's records told no more than one of them.

        Uneven row weights lower it further, to Kish's effective sample size.
        """
        weights = self.outcome.weights
        evenness = 1 if weights is None else float(weights.mean() ** 2 / np.square(weights).mean())
        return evenness * len(np.unique(self.groups)) / len(self)

    @cached_property
    def class_weights(self) -> np.ndarray:
        """Of a single target: how much each row counts toward each class, (classes, rows)."""
        return (np.vstack([1 - self.y_true, self.y_true]) if self.n_classes == 2 else self.y_true) * self.sample_weight[
            0
        ]

    @cached_property
    def feature_of_column(self) -> np.ndarray:
        """For each matrix column, the place in `blocks` of the user's column that it encodes."""
        feature = np.empty(self.X.shape[1], dtype=int)
        blocks = self.blocks.values()
        feature[list(chain.from_iterable(blocks))] = np.repeat(np.arange(len(blocks)), list(map(len, blocks)))
        return feature

    def inner_folds(self, folds: int, rng: np.random.Generator) -> np.ndarray:
        """Which rows each inner fold holds out, (folds, rows); it has no folds if the table is too small for any."""
        splits = inner_splits(self.y, self.groups, folds, rng)
        held_out = np.zeros((len(splits), len(self)), dtype=bool)
        for fold, (_, test) in enumerate(splits):
            held_out[fold, test] = True
        return held_out
