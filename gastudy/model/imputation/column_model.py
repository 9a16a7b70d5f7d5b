"""The model of the columns: a Gaussian copula that says what a missing value may be, given the rest of its row.

Each column maps to *latent columns*, which are taken to be jointly normal: a number to its normal score, and a category
to an indicator for each level but the first. A *completion* is a row with its missing values drawn.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gastudy.model.imputation.joint_normal import JointNormal
from gastudy.model.imputation.marginals import LevelMarginal, Marginal

# A new row is completed this many times. The second lowest and second highest of 60 draws span 95%.
N_DRAWS = 60
# Rows are completed in batches of about this many values, which bounds the memory.
VALUES_PER_BATCH = 2_000_000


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
