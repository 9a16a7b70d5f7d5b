"""Column-by-column scalings, fitted on training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gastudy.data.quantiles import column_quantiles

# A column is transformed only if that raises its normal log-likelihood by this much a row. A log-normal column passes
# once its coefficient of variation is about a quarter.
LEAST_GAIN = 0.05
# The logarithm turns straight below half of this quantile of the positive values.
LOW_QUANTILE = 0.05
# Long tails are pulled in from this many mean absolute deviations outward.
TAIL_START = 0.7
NORMAL_KURTOSIS = 3
PREPROCESSING_IN_WORDS = "log-transformed (asinh) where skewed or long-tailed, and standardised"


@dataclass(frozen=True)
class _ByColumn:
    centre: np.ndarray
    gain: np.ndarray

    def of_columns(self, columns: np.ndarray) -> Self:
        """The same scaling for a matrix of these columns alone."""
        return type(self)(self.centre[columns], self.gain[columns])


class Rescale(_ByColumn):
    """`(X - centre) * gain`. A constant column has gain 0, so nothing can depend on it."""

    @classmethod
    def standard(cls, X: np.ndarray) -> Self:
        """To mean 0 and standard deviation 1."""
        # Rounding can give a constant column a tiny deviation.
        deviation = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 0)
        return cls(X.mean(axis=0), _inverse_or_zero(deviation))

    @classmethod
    def to_unit_range(cls, X: np.ndarray) -> Self:
        """To the range from -1 to 1."""
        low = X.min(axis=0)
        high = X.max(axis=0)
        return cls((low + high) / 2, _inverse_or_zero((high - low) / 2))

    def transform(self, X: np.ndarray) -> np.ndarray:
        return (X - self.centre) * self.gain

    @property
    def varies(self) -> np.ndarray:
        """Which columns were not constant in the training rows."""
        return self.gain > 0

    def absorb(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Turn rows of (weights on rescaled columns, bias) into weights and offsets in the columns' own units."""
        # w · (x - centre) · gain + bias = (w · gain) · x + (bias - w · gain · centre)
        slopes = weights[:, :-1] * self.gain
        offsets = weights[:, -1] - slopes @ self.centre
        return slopes, offsets


class AsinhTransform(_ByColumn):
    """`asinh((X - centre) * gain)`, straight near the centre and logarithmic far from it. Gain 0 leaves X as it is.

    References
    ----------
    Box GEP, Cox DR (1964). An analysis of transformations. J R Stat Soc B 26:211-252.
    """

    @classmethod
    def fit(cls, X: np.ndarray) -> Self:
        """Whichever makes each column most nearly normal: no change, its logarithm, or both tails pulled in."""
        low = X.min(axis=0)
        has_three_values = ((low < X) & (X.max(axis=0) > X)).any(axis=0)
        standard = Rescale.standard(X)
        z = standard.transform(X)
        squares = z * z
        sum_of_cubes = np.einsum("ij,ij->j", squares, z)
        sum_of_fourth_powers = np.einsum("ij,ij->j", squares, squares)
        is_long_tailed = sum_of_fourth_powers > NORMAL_KURTOSIS * len(X)
        is_skewed = (low >= 0) & (sum_of_cubes > 0)

        centre = np.zeros(X.shape[1])
        gain = np.zeros(X.shape[1])
        # An untransformed column's log-likelihood is minus the logarithm of its standard deviation.
        to_beat = LEAST_GAIN + np.log(np.where(has_three_values, standard.gain, 1))
        for centre_and_width, may_suit in ((_both_tails, is_long_tailed), (_logarithm, is_skewed)):
            tried = np.flatnonzero(may_suit & has_three_values)
            candidate = cls._rounded(*centre_and_width(X[:, tried]))
            likelihood = candidate._log_likelihood(X[:, tried])
            is_better = likelihood > to_beat[tried]
            improved = tried[is_better]
            centre[improved] = candidate.centre[is_better]
            gain[improved] = candidate.gain[is_better]
            to_beat[improved] = likelihood[is_better]
        return cls(centre, gain)

    @classmethod
    def _rounded(cls, centre: np.ndarray, width: np.ndarray) -> Self:
        """With constants of two digits, which can be printed and are no patient's own values."""
        last_digit = 10 ** np.floor(np.log10(width) - 1)
        centre = np.round(centre / last_digit) * last_digit
        width = np.round(width / last_digit) * last_digit
        return cls(centre, 1 / width)

    def _log_likelihood(self, X: np.ndarray) -> np.ndarray:
        """Box and Cox's log-likelihood per row of each column: mean(log f′(x)) - log SD(f(x)), for the transform f."""
        z = (X - self.centre) * self.gain
        return np.log(self.gain / np.arcsinh(z).std(axis=0)) - 0.5 * np.log1p(z * z).mean(axis=0)

    def transform(self, X: np.ndarray) -> np.ndarray:
        columns = np.flatnonzero(self.gain)
        transformed = X.astype(float, order="C")
        transformed[:, columns] = np.arcsinh((X[:, columns] - self.centre[columns]) * self.gain[columns])
        return transformed


def _both_tails(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A centre and width from the median and the mean deviation, which one wild value hardly moves."""
    median = column_quantiles(X, [0.5])[0]
    return median, TAIL_START * np.abs(X - median).mean(axis=0)


def _logarithm(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centre 0, and a width just below the lowest values, so that a new zero lies near them.

    Where zeros are common the width is larger, or the gap between zero and the rest would dominate the column.
    """
    lowest, typical = column_quantiles(np.where(X > 0, X, np.nan), [LOW_QUANTILE, 0.5])
    share_of_zeros = (X == 0).mean(axis=0)
    return np.zeros(X.shape[1]), lowest / 2 + share_of_zeros * typical


def asinh_standardised(X: np.ndarray) -> tuple[np.ndarray, Rescale, AsinhTransform]:
    """X made less skewed and then standardised, and the two scalings that did it."""
    asinh = AsinhTransform.fit(X)
    transformed = asinh.transform(X)
    rescale = Rescale.standard(transformed)
    return rescale.transform(transformed), rescale, asinh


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


def _inverse_or_zero(spread: np.ndarray) -> np.ndarray:
    return np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
