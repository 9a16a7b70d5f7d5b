"""Closed-form measures of how much a set of features explains: of the classes, or of a model's log-odds.

A scatter matrix holds sums of squares and products. With T = W + B the total scatter, within and between the classes,
the eigenvalues of T⁻¹B are the squared canonical correlations ρ². They give the divergence
tr(W⁻¹B) = Σ ρ² / (1 - ρ²), the Lawley-Hotelling trace, from matrices as small as the number of classes. Several labels
are treated as several responses.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from gastudy.learning.sample import Sample
from gastudy.model.scaling import Rescale

# Even with no ridge asked for, this much keeps a duplicated column from making the scatter singular.
LEAST_RIDGE = 1e-12
# A perfect separation would have an infinite divergence.
HIGHEST_SQUARED_CORRELATION = 1 - 1e-12

# Turns explained scatter matrices, (candidates, responses, responses), into a score for each candidate.
Measure = Callable[[np.ndarray], np.ndarray]
# Turns the gain that each feature would bring, and the features taken so far, into how much each is wanted.
Priority = Callable[[np.ndarray, list[int]], np.ndarray]


@dataclass(frozen=True)
class ForwardPath:
    """The features in the order added, the measure after each, and what every feature added or would add next."""

    order: list[int]
    reached: list[float]
    gains: np.ndarray


def divergence(explained: np.ndarray) -> np.ndarray:
    """The measure tr(W⁻¹B), where the responses are orthonormal contrasts between the classes."""
    squared_correlations = np.linalg.eigvalsh(explained).clip(0, HIGHEST_SQUARED_CORRELATION)
    return (squared_correlations / (1 - squared_correlations)).sum(axis=1)


def explained_variance(explained: np.ndarray) -> np.ndarray:
    """The measure that adds up the explained sums of squares of all the responses."""
    return explained.trace(axis1=1, axis2=2)


class Scatter:
    """Ridge regressions of some responses on sets of features, judged by a measure of the scatter that they explain.

    Parameters
    ----------
    columns, responses : arrays of shape (rows, columns) and (rows, responses)
        Both centred.
    blocks : iterable of sequences of int
        The columns of each feature.
    ridge : float
        Added to the diagonal of the columns' scatter.
    measure : callable
    """

    def __init__(
        self,
        columns: np.ndarray,
        responses: np.ndarray,
        blocks: Iterable[Sequence[int]],
        ridge: float,
        measure: Measure,
    ) -> None:
        self.cross = columns.T @ responses  # (columns, responses)
        n_rows, n_columns = columns.shape
        if n_rows > n_columns:
            # A square matrix with the same sums of squares and products, so long tables cost no more from here on.
            eigenvalues, eigenvectors = np.linalg.eigh(columns.T @ columns)
            columns = (eigenvectors * np.sqrt(eigenvalues.clip(0))).T
        self.columns = columns
        self.blocks = [np.array(block) for block in blocks]
        self.ridge = max(ridge, LEAST_RIDGE)
        self.measure = measure

    @classmethod
    def of_classes(cls, sample: Sample, ridge: float) -> Self:
        """For the divergence between a sample's classes."""
        standardised = Rescale.standard(sample.X).transform(sample.X)
        return cls(sample.centred(standardised), sample.contrasts, sample.blocks.values(), ridge, divergence)

    def __call__(self, column_masks: np.ndarray) -> np.ndarray:
        """The measure of each of these masks, (masks, columns)."""
        used = np.flatnonzero(column_masks.any(axis=0))
        masks = column_masks[:, used]
        gram = self.columns[:, used].T @ self.columns[:, used]

        # To be solved together, all masks are padded to the size of the largest, with columns that are then zeroed.
        size = masks.sum(axis=1).max()
        # With a size of 3, the mask [0, 1, 0, 1] has the picks [1, 3, 0], of which the last is padding.
        picks = np.argsort(~masks, axis=1, kind="stable")[:, :size]  # (masks, size), each mask's own columns first
        is_own = np.take_along_axis(masks, picks, axis=1)[:, :, None]
        both_are_own = is_own & is_own.transpose(0, 2, 1)
        totals = np.where(both_are_own, gram[picks[:, :, None], picks[:, None, :]], 0)  # (masks, size, size)
        cross = np.where(is_own, self.cross[used][picks], 0)  # (masks, size, responses)
        return self.measure(_explained(totals + self.ridge * np.eye(size), cross))

    def forward(self, first: list[int], steps: int, priority: Priority | None = None) -> ForwardPath:
        """A forward search: take the `first` features, and then each time the one that raises the measure most.

        With `priority`, it takes the one that this ranks highest, and never one that it gives -inf.
        """
        n_features = len(self.blocks)
        remainder = _Remainder(self)
        order: list[int] = []
        reached: list[float] = []
        gains = np.zeros(n_features)
        while True:
            reachable = remainder.measure_with_each_feature()
            reachable[order] = -np.inf
            next_gains = reachable - (reached[-1] if reached else 0.0)
            # A feature that is already taken keeps the gain that it brought.
            gains = np.where(np.isfinite(reachable), next_gains, gains)
            if len(order) == min(steps, n_features):
                break

            if len(order) < len(first):
                feature = first[len(order)]
            else:
                wanted = reachable if priority is None else priority(next_gains, order)
                if wanted.max() == -np.inf:
                    break
                feature = int(wanted.argmax())
            order.append(feature)
            reached.append(float(reachable[feature]))
            for column in self.blocks[feature]:
                remainder.partial_out(column)
        return ForwardPath(order, reached, gains.clip(0))


class _SameWidth(NamedTuple):
    """Features with equally many columns, which can be solved as one stack."""

    features: np.ndarray  # (features,)
    columns: np.ndarray  # (features, width)
    totals: np.ndarray  # each feature's own scatter, (features, width, width)


class _Remainder:
    """What is left of a scatter once the columns that a forward search has taken are partialled out of the rest.

    Each column is taken out by one step of a Cholesky factorisation, so wide tables stay cheap.
    """

    def __init__(self, scatter: Scatter) -> None:
        self.scatter = scatter
        n_columns, n_responses = scatter.cross.shape
        self.cross = scatter.cross.copy()
        self.explained = np.zeros((n_responses, n_responses))
        self.factor = np.empty((0, n_columns))  # a row for each column taken

        self.stacks = []
        widths = np.array([len(block) for block in scatter.blocks])
        for width in np.unique(widths):
            features = np.flatnonzero(widths == width)
            columns = np.array([scatter.blocks[feature] for feature in features])
            totals = _scatter_of_each(scatter.columns, columns) + scatter.ridge * np.eye(width)
            self.stacks.append(_SameWidth(features, columns, totals))

    def measure_with_each_feature(self) -> np.ndarray:
        """The measure of the columns taken so far together with each feature in turn, (features,)."""
        measures = np.empty(len(self.scatter.blocks))
        for stack in self.stacks:
            added = _explained(stack.totals, self.cross[stack.columns])
            measures[stack.features] = self.scatter.measure(self.explained + added)
        return measures

    def partial_out(self, column: int) -> None:
        all_columns = self.scatter.columns
        factor_row = all_columns[:, column] @ all_columns - self.factor[:, column] @ self.factor
        pivot = np.sqrt(max(factor_row[column], 0) + self.scatter.ridge)
        factor_row /= pivot
        factor_row[column] = 0
        self.factor = np.vstack([self.factor, factor_row])

        of_responses = self.cross[column] / pivot
        self.explained += np.outer(of_responses, of_responses)
        self.cross -= np.outer(factor_row, of_responses)
        for stack in self.stacks:
            stack.totals[:] -= _scatter_of_each(factor_row[None], stack.columns)


def _scatter_of_each(matrix: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The sums of squares and products among each feature's `columns`, (features, width), of a matrix."""
    by_feature = matrix[:, columns]  # (rows, features, width)
    return np.einsum("rfi,rfj->fij", by_feature, by_feature)


def _explained(totals: np.ndarray, cross: np.ndarray) -> np.ndarray:
    """The scatter of the responses that each regression of a stack explains: YᵀX (XᵀX)⁻¹ XᵀY."""
    return cross.transpose(0, 2, 1) @ np.linalg.solve(totals, cross)
