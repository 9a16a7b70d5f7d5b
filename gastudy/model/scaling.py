"""Column-by-column scalings, fitted on training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gastudy.quantiles import column_quantiles

# A column is bent only if that raises its normal log-likelihood by this much a row. A log-normal column passes once its
# coefficient of variation is about a quarter.
LEAST_GAIN = 0.05
# A logarithm straightens out below half of this quantile of the positive values, so that zero lies near the rest.
# Where zeros are common it does so sooner, or the column would tell little but whether it is zero.
LOW_QUANTILE = 0.05
# Tails are pulled in from this many mean deviations from the median, which one wild value hardly moves.
TAIL_START = 0.7
TAMED_IN_WORDS = "log-transformed (asinh) where skewed or long-tailed, and standardised"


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
    """`asinh((X - centre) * gain)`, straight near the centre and logarithmic far from it. Gain 0 leaves X as it is."""

    @classmethod
    def fit(cls, X: np.ndarray) -> Self:
        """Whichever makes each column most nearly normal: no change, its logarithm, or both tails pulled in.

        The constants have two digits, so that they can be printed and are no patient's own values.
        """
        centre, gain = np.zeros((2, X.shape[1]))
        low, high = X.min(axis=0), X.max(axis=0)
        columns = np.flatnonzero(((low < X) & (high > X)).any(axis=0))
        X = X[:, columns]
        deviations, median = X - X.mean(axis=0), column_quantiles(X, [0.5])[0]
        is_skewed = (low[columns] >= 0) & ((deviations * deviations * deviations).sum(axis=0) > 0)
        lowest, typical = column_quantiles(np.where(X > 0, X, np.nan), [LOW_QUANTILE, 0.5])
        knee = np.where(is_skewed, lowest / 2 + (X == 0).mean(axis=0) * typical, 1)
        both_tails, logarithm = (True, median, TAIL_START * np.abs(X - median).mean(axis=0)), (is_skewed, 0, knee)
        best = LEAST_GAIN - np.log(X.std(axis=0))
        for allowed, middle, width in (both_tails, logarithm):
            digit = 10 ** np.floor(np.log10(width) - 1)
            middle, steepness = np.round(middle / digit) * digit, 1 / (np.round(width / digit) * digit)
            z = (X - middle) * steepness
            # The likelihood of Box and Cox: the mean log of the curve's slope, less the log of the result's spread.
            likelihood = np.log(steepness / np.arcsinh(z).std(axis=0)) - 0.5 * np.log1p(z * z).mean(axis=0)
            wins = allowed & (likelihood > best)
            centre[columns[wins]], gain[columns[wins]], best[wins] = middle[wins], steepness[wins], likelihood[wins]
        return cls(centre, gain)

    def transform(self, X: np.ndarray) -> np.ndarray:
        bent, unskewed = np.flatnonzero(self.gain), X.astype(float, order="C")
        unskewed[:, bent] = np.arcsinh((X[:, bent] - self.centre[bent]) * self.gain[bent])
        return unskewed


def tamed(X: np.ndarray) -> tuple[np.ndarray, Rescale, Unskew]:
    """X made less skewed and then standardised, and the two scalings that did it."""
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
