"""Closed-form measures of how much a set of features explains: of the classes, or of a model's log-odds.

With T = W + B the total sums of squares, the eigenvalues of T⁻¹B are the squared canonical correlations ρ². They give
the divergence tr(W⁻¹B) = Σ ρ² / (1 - ρ²) from matrices as small as the number of classes. Several labels are treated
as several responses.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from gastudy.learning.sample import Sample
from gastudy.model.scaling import Rescale

# From the gain that each feature would bring, and the features taken so far, to how much each is wanted.
Worth = Callable[[np.ndarray, list[int]], np.ndarray]


@dataclass(frozen=True)
class ForwardPath:
    """The features in the order added, the measure after each, and what every feature added or would add next."""

    order: list[int]
    reached: list[float]
    gains: np.ndarray


def divergence(explained: np.ndarray) -> np.ndarray:
    """Of orthonormal contrasts between the classes."""
    correlations = np.linalg.eigvalsh(explained).clip(0, 1 - 1e-12)
    return (correlations / (1 - correlations)).sum(axis=1)


def total(explained: np.ndarray) -> np.ndarray:
    return explained.trace(axis1=1, axis2=2)


class Scatter:
    """Regressions of some responses on sets of features, judged by a `measure` of the sums of squares explained."""

    def __init__(
        self,
        columns: np.ndarray,
        responses: np.ndarray,
        blocks: Iterable[Sequence[int]],
        ridge: float,
        measure: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        self.cross, self.measure = columns.T @ responses, measure
        if len(columns) > columns.shape[1]:
            # A square matrix with the same sums of squares and products, so long tables cost no more from here on.
            values, vectors = np.linalg.eigh(columns.T @ columns)
            columns = (vectors * np.sqrt(values.clip(0))).T
        self.columns = columns
        self.ridge = max(ridge, 1e-12)
        self.blocks = [np.array(block) for block in blocks]

    @classmethod
    def of_classes(cls, sample: Sample, ridge: float) -> Self:
        columns = sample.centred(Rescale.standard(sample.X).transform(sample.X))
        return cls(columns, sample.contrasts, sample.blocks.values(), ridge, divergence)

    def __call__(self, column_masks: np.ndarray) -> np.ndarray:
        """The measure of each mask over the matrix columns."""
        used = np.flatnonzero(column_masks.any(axis=0))
        gram = self.columns[:, used].T @ self.columns[:, used]
        # Masks of different sizes are padded with columns of zeros, to be solved together.
        picks = np.argsort(~column_masks[:, used], axis=1, kind="stable")[:, : column_masks.sum(axis=1).max()]
        real = np.take_along_axis(column_masks[:, used], picks, axis=1)[:, :, None]
        totals = gram[picks[:, :, None], picks[:, None, :]] * real * real.transpose(0, 2, 1)
        return self.measure(_explained(totals + self.ridge * np.eye(picks.shape[1]), self.cross[used][picks] * real))

    def forward(self, first: list[int], steps: int, worth: Worth | None = None) -> ForwardPath:
        """Take the `first` features, and then each time the one that raises the measure most, or has most `worth`.

        Each step takes the new feature out of all the others by a Cholesky update, so wide tables stay cheap.
        """
        widths = np.array([len(block) for block in self.blocks])
        alike = [np.flatnonzero(widths == width) for width in np.unique(widths)]
        places = [np.array([self.blocks[feature] for feature in features]) for features in alike]
        totals = [_grams(self.columns, place) + self.ridge * np.eye(place.shape[1]) for place in places]
        cross, factor = self.cross.copy(), np.empty((0, self.columns.shape[1]))
        explained = np.zeros((cross.shape[1], cross.shape[1]))
        order: list[int] = []
        reached, gains = [0.0], np.zeros(len(widths))
        while True:
            reachable = np.empty(len(widths))
            for features, place, gram in zip(alike, places, totals, strict=True):
                reachable[features] = self.measure(explained + _explained(gram, cross[place]))
            reachable[order] = -np.inf
            gains = np.where(np.isfinite(reachable), reachable - reached[-1], gains)
            wanted = reachable if worth is None else worth(reachable - reached[-1], order)
            if len(order) == min(steps, len(widths)) or (len(order) >= len(first) and wanted.max() == -np.inf):
                return ForwardPath(order, reached[1:], gains.clip(0))
            feature = first[len(order)] if len(order) < len(first) else int(wanted.argmax())
            order.append(feature)
            reached.append(float(reachable[feature]))
            for column in self.blocks[feature]:
                row = self.columns[:, column] @ self.columns - factor[:, column] @ factor
                pivot = np.sqrt(max(row[column], 0) + self.ridge)
                row /= pivot
                row[column] = 0
                added = cross[column] / pivot
                explained += np.outer(added, added)
                cross -= np.outer(row, added)
                factor = np.vstack([factor, row])
                for place, gram in zip(places, totals, strict=True):
                    gram -= _grams(row[None], place)


def _grams(matrix: np.ndarray, places: np.ndarray) -> np.ndarray:
    return np.einsum("rfi,rfj->fij", matrix[:, places], matrix[:, places])


def _explained(totals: np.ndarray, cross: np.ndarray) -> np.ndarray:
    return cross.transpose(0, 2, 1) @ np.linalg.solve(totals, cross)
