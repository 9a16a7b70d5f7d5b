"""Column-by-column scalings, fitted on training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Rescale:
    """`(X - centre) * gain`. A constant column has gain 0, so nothing can depend on it."""

    centre: np.ndarray
    gain: np.ndarray

    @classmethod
    def standard(cls, X: np.ndarray) -> Self:
        """To mean 0 and standard deviation 1."""
        return cls(X.mean(axis=0), _inverse(np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 0)))

    @classmethod
    def to_unit_range(cls, X: np.ndarray) -> Self:
        """To the range from -1 to 1."""
        low, high = X.min(axis=0), X.max(axis=0)
        return cls((low + high) / 2, _inverse((high - low) / 2))

    def transform(self, X: np.ndarray) -> np.ndarray:
        return (X - self.centre) * self.gain

    def absorb(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Turn rows of (weights on rescaled columns, bias) into weights and offsets in the columns' own units."""
        slopes = weights[:, :-1] * self.gain
        return slopes, weights[:, -1] - slopes @ self.centre


@dataclass(frozen=True)
class Unskew:
    """`asinh((X - origin) * gain)`: straight near the origin and logarithmic far from it."""

    origin: np.ndarray
    gain: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray) -> Self:
        rescale = Rescale.standard(X)
        return cls(np.median(X, axis=0), rescale.gain)

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.arcsinh((X - self.origin) * self.gain)


def with_bias(X: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    """X transposed, (columns + 1, rows), with a last row of ones for the bias."""
    inputs = np.ones((X.shape[1] + 1, len(X)), dtype=dtype)
    inputs[:-1] = X.T
    return inputs


def _inverse(spread: np.ndarray) -> np.ndarray:
    return np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
