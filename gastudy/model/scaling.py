"""Column-by-column scalings, fitted on training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gastudy.data.quantiles import column_quantiles

# A column is bent only if that raises its normal log-likelihood by this much a row. A log-normal column passes once its
# coefficient of variation is about a quarter.
LEAST_GAIN = 0.05
LOW_QUANTILE, TAIL_START, NORMAL_KURTOSIS = 0.05, 0.7, 3
PREPROCESSING_IN_WORDS = "log-transformed (asinh) where skewed or long-tailed, and standardised"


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


class AsinhTransform(_ByColumn):
    """`asinh((X - centre) * gain)`, straight near the centre and logarithmic far from it. Gain 0 leaves X as it is."""

    @classmethod
    def fit(cls, X: np.ndarray) -> Self:
        """Whichever makes each column most nearly normal: no change, its logarithm, or both tails pulled in.

        The constants have two digits, so that they can be printed and are no patient's own values.
        """
        low, standard = X.min(axis=0), Rescale.standard(X)
        has_three_values = ((low < X) & (X.max(axis=0) > X)).any(axis=0)
        z = standard.transform(X)
        squares = z * z
        is_long_tailed = np.einsum("ij,ij->j", squares, squares) > NORMAL_KURTOSIS * len(X)
        is_skewed = (low >= 0) & (np.einsum("ij,ij->j", squares, z) > 0)
        centre, gain = np.zeros((2, X.shape[1]))
        to_beat = LEAST_GAIN + np.log(np.where(has_three_values, standard.gain, 1))
        for shape, may_suit in ((_both_tails, is_long_tailed), (_logarithm, is_skewed)):
            columns = np.flatnonzero(may_suit & has_three_values)
            middle, width = shape(X[:, columns])
            digit = 10 ** np.floor(np.log10(width) - 1)
            curve = cls(np.round(middle / digit) * digit, 1 / (np.round(width / digit) * digit))
            likelihood = curve._likelihood(X[:, columns])
            wins = likelihood > to_beat[columns]
            won = columns[wins]
            centre[won], gain[won], to_beat[won] = curve.centre[wins], curve.gain[wins], likelihood[wins]
        return cls(centre, gain)

    def _likelihood(self, X: np.ndarray) -> np.ndarray:
        """Box and Cox's: the mean log of the curve's slope, less the log of the result's spread."""
        z = (X - self.centre) * self.gain
        return np.log(self.gain / np.arcsinh(z).std(axis=0)) - 0.5 * np.log1p(z * z).mean(axis=0)

    def transform(self, X: np.ndarray) -> np.ndarray:
        bent, unskewed = np.flatnonzero(self.gain), X.astype(float, order="C")
        unskewed[:, bent] = np.arcsinh((X[:, bent] - self.centre[bent]) * self.gain[bent])
        return unskewed


def _both_tails(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A centre and width from the median and the mean deviation, which one wild value hardly moves."""
    median = column_quantiles(X, [0.5])[0]
    return median, TAIL_START * np.abs(X - median).mean(axis=0)


def _logarithm(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centre 0, and a width just below the lowest values, so that a new zero lies near them.

    Where zeros are common it is wider, or the column would tell little but whether it is zero.
    """
    lowest, typical = column_quantiles(np.where(X > 0, X, np.nan), [LOW_QUANTILE, 0.5])
    return np.zeros(X.shape[1]), lowest / 2 + (X == 0).mean(axis=0) * typical


def asinh_standardised(X: np.ndarray) -> tuple[np.ndarray, Rescale, AsinhTransform]:
    """X made less skewed and then standardised, and the two scalings that did it."""
    asinh = AsinhTransform.fit(X)
    unskewed = asinh.transform(X)
    rescale = Rescale.standard(unskewed)
    return rescale.transform(unskewed), rescale, asinh


def network_inputs(X: np.ndarray, preset: str) -> tuple[np.ndarray, Rescale, AsinhTransform | None]:
    """X as a backprop network of this preset sees it, and the scalings that did it."""
    if preset != "paper":
        return asinh_standardised(X)
    rescale = Rescale.to_unit_range(X)
    return rescale.transform(X), rescale, None


def with_bias(X: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    """X transposed, (columns + 1, rows), with a last row of ones for the bias."""
    inputs = np.ones((X.shape[1] + 1, len(X)), dtype=dtype)
    inputs[:-1] = X.T
    return inputs


def _inverse(spread: np.ndarray) -> np.ndarray:
    return np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
