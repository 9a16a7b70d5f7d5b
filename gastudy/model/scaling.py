"""Column-by-column scalings, fitted on training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gastudy.quantiles import column_quantiles


@dataclass(frozen=True)
class _ByColumn:
    centre: np.ndarray
    gain: np.ndarray

    def of_columns(self, columns: np.ndarray) -> Self:
        return type(self)(self.centre[columns], self.gain[columns])


class Rescale(_ByColumn):
    """`(X - centre) * gain`. A constant column has gain 0, so nothing can depend on it."""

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


class Unskew(_ByColumn):
    """`asinh((X - centre) * gain)`: straight near the centre and logarithmic far from it."""

    @classmethod
    def fit(cls, X: np.ndarray) -> Self:
        """Around the median. The longer a column's tails, as laboratory values have, the sooner it bends."""
        standard = Rescale.standard(X)
        excess_kurtosis = np.square(np.square(standard.transform(X))).mean(axis=0) - 3
        return cls(column_quantiles(X, [0.5])[0], np.sqrt(2 * excess_kurtosis.clip(0)).clip(0.5, 2) * standard.gain)

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.arcsinh((X - self.centre) * self.gain)


def tamed(X: np.ndarray) -> tuple[np.ndarray, Rescale, Unskew]:
    """X with its tails pulled in and then standardised, and the two scalings that did it."""
    unskew = Unskew.fit(X)
    unskewed = unskew.transform(X)
    rescale = Rescale.standard(unskewed)
    return rescale.transform(unskewed), rescale, unskew


def network_inputs(X: np.ndarray, preset: str) -> tuple[np.ndarray, Rescale, Unskew | None]:
    """X as a backprop network of this preset sees it, and the scalings that did it."""
    if preset != "paper":
        return tamed(X)
    rescale = Rescale.to_unit_range(X)
    return rescale.transform(X), rescale, None


def with_bias(X: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    """X transposed, (columns + 1, rows), with a last row of ones for the bias."""
    inputs = np.ones((X.shape[1] + 1, len(X)), dtype=dtype)
    inputs[:-1] = X.T
    return inputs


def _inverse(spread: np.ndarray) -> np.ndarray:
    return np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
