"""Closed-form measures of how well a set of features separates the classes.

With T = W + B the total sums of squares, the eigenvalues of T⁻¹B are the squared canonical correlations ρ². They give
both the divergence tr(W⁻¹B) = Σ ρ² / (1 - ρ²) and Wilks' lambda = Π (1 - ρ²), from matrices as small as the number of
classes. Several labels are treated as several responses.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import orth

from gastudy.learning.sample import Sample


@dataclass(frozen=True)
class ForwardPath:
    """The features in the order added, the divergence after each, and what every feature added or would add next."""

    order: list[int]
    divergences: list[float]
    gains: np.ndarray


class Scatter:
    def __init__(self, scaled: np.ndarray, sample: Sample, ridge: float) -> None:
        contrasts = orth(((sample.desired - sample.shares) * sample.known).T, rcond=1e-8)
        columns = scaled / np.sqrt(len(scaled))
        self.cross = columns.T @ contrasts
        if len(columns) > columns.shape[1]:
            # A square matrix with the same sums of squares and products, so long tables cost no more from here on.
            values, vectors = np.linalg.eigh(columns.T @ columns)
            columns = (vectors * np.sqrt(values.clip(0))).T
        self.columns = columns
        self.ridge = max(ridge, 1e-12)
        self.blocks = [np.array(block) for block in sample.blocks.values()]

    def squared_correlations(self, column_masks: np.ndarray) -> np.ndarray:
        """ρ² for each mask over the matrix columns: (masks, contrasts)."""
        used = np.flatnonzero(column_masks.any(axis=0))
        gram = self.columns[:, used].T @ self.columns[:, used]
        # Masks of different sizes are padded with columns of zeros, to be solved together.
        picks = np.argsort(~column_masks[:, used], axis=1, kind="stable")[:, : column_masks.sum(axis=1).max()]
        real = np.take_along_axis(column_masks[:, used], picks, axis=1)[:, :, None]
        totals = gram[picks[:, :, None], picks[:, None, :]] * real * real.transpose(0, 2, 1)
        return _eigenvalues(_explained(totals + self.ridge * np.eye(picks.shape[1]), self.cross[used][picks] * real))

    def forward(self, first: list[int], steps: int) -> ForwardPath:
        """Take the `first` features, and then each time the one that raises the divergence most.

        Each step takes the new feature out of all the others by a Cholesky update, so wide tables stay cheap.
        """
        widths = np.array([len(block) for block in self.blocks])
        alike = [np.flatnonzero(widths == width) for width in np.unique(widths)]
        places = [np.array([self.blocks[feature] for feature in features]) for features in alike]
        totals = [_grams(self.columns, place) + self.ridge * np.eye(place.shape[1]) for place in places]
        cross, factor = self.cross.copy(), np.empty((0, self.columns.shape[1]))
        explained = np.zeros((cross.shape[1], cross.shape[1]))
        order: list[int] = []
        divergences, gains = [0.0], np.zeros(len(widths))
        while True:
            reachable = np.empty(len(widths))
            for features, place, total in zip(alike, places, totals, strict=True):
                correlations = _eigenvalues(explained + _explained(total, cross[place]))
                reachable[features] = (correlations / (1 - correlations)).sum(axis=1)
            reachable[order] = -np.inf
            gains = np.where(np.isfinite(reachable), reachable - divergences[-1], gains)
            if len(order) == min(steps, len(widths)):
                return ForwardPath(order, divergences[1:], gains.clip(0))
            feature = first[len(order)] if len(order) < len(first) else int(reachable.argmax())
            order.append(feature)
            divergences.append(float(reachable[feature]))
            for column in self.blocks[feature]:
                row = self.columns[:, column] @ self.columns - factor[:, column] @ factor
                pivot = np.sqrt(max(row[column], 0) + self.ridge)
                row /= pivot
                row[column] = 0
                added = cross[column] / pivot
                explained += np.outer(added, added)
                cross -= np.outer(row, added)
                factor = np.vstack([factor, row])
                for place, total in zip(places, totals, strict=True):
                    total -= _grams(row[None], place)


def _grams(matrix: np.ndarray, places: np.ndarray) -> np.ndarray:
    return np.einsum("rfi,rfj->fij", matrix[:, places], matrix[:, places])


def _explained(totals: np.ndarray, cross: np.ndarray) -> np.ndarray:
    return cross.transpose(0, 2, 1) @ np.linalg.solve(totals, cross)


def _eigenvalues(explained: np.ndarray) -> np.ndarray:
    return np.linalg.eigvalsh(explained).clip(0, 1 - 1e-12)
