"""The training rows as the networks and selectors see them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import entr

from gastudy.quantiles import column_quantiles
from gastudy.splits import inner_splits, subsample

# Searches score thousands of candidates. More rows than this barely change which one wins, so they see a subsample.
# It grows, up to tenfold, until it holds enough rows of the rarest class.
SEARCH_ROWS, SEARCH_ROWS_OF_RAREST = 2000, 150


@dataclass(frozen=True)
class Sample:
    """Rows without gaps, their class codes (a column for each label, -1 if missing) and their groups."""

    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    blocks: dict[str, list[int]]

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray, groups: np.ndarray, blocks: dict[str, list[int]]) -> Self:
        """Fill each gap in X with its column's median."""
        gaps = np.isnan(X)
        if gaps.any():
            X = np.where(gaps, np.nan_to_num(column_quantiles(X, [0.5])), X)
        return cls(X, y, groups, blocks)

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, X=self.X[rows], y=self.y[rows], groups=self.groups[rows])

    def search_rows(self, rng: np.random.Generator) -> np.ndarray:
        if len(self) <= SEARCH_ROWS:
            return np.arange(len(self))
        rarest = min(np.bincount(labels[labels >= 0], minlength=2).min() for labels in self.y.T) / len(self)
        return subsample(
            self.y, int(np.clip(SEARCH_ROWS_OF_RAREST / (rarest + 1e-9), SEARCH_ROWS, 10 * SEARCH_ROWS)), rng
        )

    @cached_property
    def n_classes(self) -> int:
        """Of each label; a multi-label sample's labels have two."""
        return max(int(self.y.max()) + 1, 2)

    @property
    def n_outputs(self) -> int:
        return self.y.shape[1] if self.n_classes == 2 else self.n_classes

    @cached_property
    def desired(self) -> np.ndarray:
        """The right outputs, (outputs, rows): one 0/1 output for each two-class label, else one for each class."""
        return np.equal(self.y.T, 1 if self.n_classes == 2 else np.arange(self.n_classes)[:, None]).astype(float)

    @cached_property
    def known(self) -> np.ndarray:
        """Like `desired`, with 0 where the label is missing and 1 elsewhere."""
        return np.broadcast_to(self.y.T >= 0, self.desired.shape).astype(float)

    @cached_property
    def shares(self) -> np.ndarray:
        """The mean of each desired output, (outputs, 1)."""
        return (self.desired.sum(axis=1) / self.known.sum(axis=1).clip(1))[:, None]

    @property
    def entropy(self) -> float:
        """The cross-entropy, for each row, of a model that knows only the class shares."""
        return float(entr(self.shares).sum() + (entr(1 - self.shares).sum() if self.n_classes == 2 else 0))

    @cached_property
    def patient_share(self) -> float:
        """Groups per row. Evidence is scaled by it, as if a patient's records told no more than one of them."""
        return len(np.unique(self.groups)) / len(self)

    @cached_property
    def feature_of_column(self) -> np.ndarray:
        """For each matrix column, the place in `blocks` of the user's column that it encodes."""
        feature = np.empty(self.X.shape[1], dtype=int)
        for place, block in enumerate(self.blocks.values()):
            feature[block] = place
        return feature

    def inner_folds(self, folds: int, rng: np.random.Generator, repeats: int = 1) -> np.ndarray:
        """Which rows each inner fold holds out, (folds, rows); it has no folds if the table is too small for any."""
        splits = [split for _ in range(repeats) for split in inner_splits(self.y, self.groups, folds, rng)]
        held_out = np.zeros((len(splits), len(self)), dtype=bool)
        for fold, (_, test) in enumerate(splits):
            held_out[fold, test] = True
        return held_out
