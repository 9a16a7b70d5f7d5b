"""Each column's own distribution, as a map between its values and the latent scale on which columns are modelled."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from gastudy.data.small_groups import FEWEST_PATIENTS

# A number's distribution is kept as quantiles, one for about this many patients, so that no patient can be traced.
PATIENTS_PER_QUANTILE = 5
MOST_QUANTILES = 21
# The quantiles are evenly spaced in normal scores, out to this score at most: the 0.5th and 99.5th percentiles.
FURTHEST_SCORE = 2.6
# The quantiles are rounded to this many significant digits of their range.
DIGITS_KEPT = 3
# Draws get as many decimals as the column's real values, up to this many. Extra digits would mark a value as imputed.
MOST_DECIMALS = 2


@dataclass(frozen=True)
class LevelMarginal:
    """A category's codes, or a number's only one or two values. Each but the first has a 0/1 latent column."""

    values: np.ndarray

    @property
    def width(self) -> int:
        return len(self.values) - 1

    @property
    def boundaries(self) -> np.ndarray:
        """The midpoints between neighbouring values, by which any other value is assigned to the nearest."""
        return (self.values[:-1] + self.values[1:]) / 2

    def to_latent(self, column: np.ndarray) -> np.ndarray:
        """(rows,) values as (rows, width) indicators, with NaN for a missing value."""
        place = self.boundaries.searchsorted(column)
        indicators = place[:, None] == np.arange(1, len(self.values))
        return np.where(np.isnan(column)[:, None], np.nan, indicators)

    def from_latent(self, indicators: np.ndarray) -> np.ndarray:
        """(..., width) indicators as values. At most one of them is set."""
        values = np.full(indicators.shape[:-1], self.values[0])
        for place in range(self.width):
            values[indicators[..., place] > 0.5] = self.values[place + 1]
        return values


@dataclass(frozen=True)
class NumberMarginal:
    """A number's rounded quantiles. Its latent column is its normal score.

    Attributes
    ----------
    values : ndarray of shape (quantiles,)
        Distinct and rising.
    scores : ndarray of shape (quantiles,)
        The normal score of each value, standardised over the training rows.
    edges : ndarray of shape (quantiles, 2)
        The normal scores between which a draw takes each value. They lie apart for a value that many patients share.
    decimals : int, optional
        To which a draw is rounded.
    """

    values: np.ndarray
    scores: np.ndarray
    edges: np.ndarray
    decimals: int | None

    width = 1

    def to_latent(self, column: np.ndarray) -> np.ndarray:
        """(rows,) values as (rows, 1) normal scores, with NaN for a missing value."""
        return np.interp(column, self.values, self.scores)[:, None]

    def from_latent(self, scores: np.ndarray) -> np.ndarray:
        """(..., 1) normal scores as values."""
        values = np.interp(scores[..., 0], self.edges.ravel(), np.repeat(self.values, 2))
        if self.decimals is None:
            return values
        scale = 10**self.decimals
        return np.floor(values * scale + 0.5) / scale


Marginal = LevelMarginal | NumberMarginal


def fit_marginals(values: np.ndarray, n_levels: np.ndarray, n_patients: int) -> list[Marginal]:
    """The marginal of each column of `values`, which holds numbers, or codes where `n_levels` is above 0."""
    numbers = iter(_fit_numbers(values[:, n_levels == 0], n_patients))
    return [LevelMarginal(np.arange(float(count))) if count else next(numbers) for count in n_levels.tolist()]


def _fit_numbers(values: np.ndarray, n_patients: int) -> list[Marginal]:
    ordered = np.sort(values.T)  # (columns, rows), with the missing values last
    n_known = np.count_nonzero(~np.isnan(ordered), axis=1)
    quantiles = _quantiles(ordered, n_known, n_patients)
    last_digit = _last_digit_kept(quantiles)
    quantiles = _rounded(quantiles, last_digit)
    ordered = _rounded(ordered, last_digit)
    decimals = _decimals(values)
    return [
        _fit_number(ordered[column, :count], np.unique(quantiles[column]), decimals[column])
        for column, count in enumerate(n_known.tolist())
    ]


def _fit_number(known: np.ndarray, quantiles: np.ndarray, decimals: int | None) -> Marginal:
    """`known` holds the column's values, in rising order."""
    if len(quantiles) == 1:
        return LevelMarginal(quantiles)
    n_below = known.searchsorted(quantiles, side="left")
    n_up_to = known.searchsorted(quantiles, side="right")
    if len(quantiles) == 2 and (n_up_to - n_below).sum() == len(known):
        return LevelMarginal(quantiles)
    # A share of 0 or 1 would have an infinite score.
    n_known = len(known)
    shares = np.array([n_below, n_up_to]).clip(0.5, n_known - 0.5) / n_known
    scores = ndtri((shares[0] + shares[1]) / 2)
    of_rows = np.interp(known, quantiles, scores)
    # Spelt out, since numpy's `mean` and `std` are slow to call for each of thousands of columns.
    mean = of_rows.sum() / n_known
    deviation = math.sqrt(np.square(of_rows - mean).sum() / n_known)
    return NumberMarginal(quantiles, (scores - mean) / deviation, ndtri(shares.T.copy()), decimals)


def _quantiles(ordered: np.ndarray, n_known: np.ndarray, n_patients: int) -> np.ndarray:
    """(columns, quantiles), with a few patients beyond each end. A column that too few patients have gets zeros."""
    n_quantiles = int(np.clip(n_patients // PATIENTS_PER_QUANTILE, 3, MOST_QUANTILES))
    patients_known = n_known * n_patients / ordered.shape[1]
    outer_share = np.minimum((FEWEST_PATIENTS - 0.5) / patients_known.clip(1), 0.5)
    furthest = np.minimum(-ndtri(outer_share), FURTHEST_SCORE)
    shares = ndtr(np.outer(furthest, np.linspace(-1, 1, n_quantiles)))
    places = (shares * n_known[:, None]).astype(int)
    quantiles = np.take_along_axis(ordered, places, axis=1)
    quantiles[patients_known < FEWEST_PATIENTS] = 0
    return quantiles


def _last_digit_kept(quantiles: np.ndarray) -> np.ndarray:
    """For each column, the power of ten to which its values are rounded."""
    middle = quantiles.shape[1] // 2
    # The shorter half of the range, so that a long tail does not blur the bulk.
    halves = np.column_stack([quantiles[:, middle] - quantiles[:, 0], quantiles[:, -1] - quantiles[:, middle]])
    width = np.where(halves.min(axis=1) > 0, halves.min(axis=1), halves.max(axis=1))
    width = np.where(width > 0, width, np.abs(quantiles[:, middle]))
    return np.floor(np.log10(np.where(width > 0, width, 1))).clip(-100, 100) + 1 - DIGITS_KEPT


def _rounded(values: np.ndarray, last_digit: np.ndarray) -> np.ndarray:
    # Dividing by 10 gives 0.3, where multiplying by 0.1 would not.
    up = 10 ** last_digit.clip(0)[:, None]
    down = 10 ** (-last_digit).clip(0)[:, None]
    return np.round(values / up * down) * up / down


def _decimals(values: np.ndarray) -> list[int | None]:
    """The fewest decimals that write all of each column's values; None if that takes more than `MOST_DECIMALS`."""
    fewest: list[int | None] = [None] * values.shape[1]
    for decimals in reversed(range(MOST_DECIMALS + 1)):
        is_exact = (values.round(decimals) == values) | np.isnan(values)
        for column in np.flatnonzero(is_exact.all(axis=0)):
            fewest[column] = decimals
    return fewest
