"""The terms of a regression: each column as it is, as its logarithm, or as a restricted cubic spline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from gastudy.learning.sample import Sample
from gastudy.model.predictors import Equation, Spline, cubes_past, logarithms

# Heuristic: `log: auto` takes a column that is more skewed than this, and has at most this share of zeros.
LEAST_SKEWNESS = 1.0
MOST_ZEROS = 0.1
# Harrell's quantiles for a spline's knots. Four suit most tables; a small one can afford only three.
FOUR_KNOTS = (0.05, 0.35, 0.65, 0.95)
THREE_KNOTS = (0.1, 0.5, 0.9)
FEWEST_ROWS_FOR_FOUR_KNOTS = 100
# With fewer distinct values than this, a column is a category in all but name.
FEWEST_VALUES_FOR_A_SPLINE = 5


@dataclass(frozen=True)
class SplineBasis:
    """The further terms that let one column's effect bend: cubic between the knots, and straight beyond them.

    The usual terms are nearly collinear. These span the same curves, and are uncorrelated with the column and with
    each other, so that a penalty and the check for separation treat them fairly.

    Attributes
    ----------
    column : int
    knots : ndarray of shape (knots,)
    mixing : ndarray of shape (1 + knots, knots - 2)
        Each term as a weighted sum of the column and of its `cubes_past` the knots.

    References
    ----------
    Harrell FE (2015). Regression Modeling Strategies, 2nd edition, section 2.4. Springer.
    """

    column: int
    knots: np.ndarray
    mixing: np.ndarray

    @classmethod
    def fit(cls, column: int, values: np.ndarray) -> Self:
        values = values[~np.isnan(values)]
        knots = _knots(values)
        *free, last_but_one, last = knots
        n_terms = len(free)
        # Harrell's term j is (x - tⱼ)₊³ plus multiples of the last two knots' cubes, which are chosen
        # so that the cubic and quadratic parts cancel past the last knot.
        restricted = np.eye(1 + len(knots), 1 + n_terms)
        restricted[-2, 1:] = (np.array(free) - last) / (last - last_but_one)
        restricted[-1, 1:] = (last_but_one - np.array(free)) / (last - last_but_one)

        usual_terms = _with_cubes(knots, values) @ restricted  # (rows, 1 + terms), the column itself first
        # If the centred terms are QR, then multiplying by R⁻¹ makes them orthonormal. The first is the column itself.
        triangle = np.linalg.qr(usual_terms - usual_terms.mean(axis=0), mode="r")
        return cls(column, knots, restricted @ np.linalg.inv(triangle)[:, 1:])

    @property
    def n_terms(self) -> int:
        return self.mixing.shape[1]

    def terms(self, inputs: np.ndarray) -> np.ndarray:
        return _with_cubes(self.knots, inputs[:, self.column]) @ self.mixing


def _with_cubes(knots: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.column_stack([values, cubes_past(knots, values)])


def _knot_quantiles(n_rows: int) -> tuple[float, ...]:
    return FOUR_KNOTS if n_rows >= FEWEST_ROWS_FOR_FOUR_KNOTS else THREE_KNOTS


def terms_a_spline_adds(n_rows: int) -> int:
    """How many more parameters a spline has than a straight line, unless ties leave it fewer knots."""
    return len(_knot_quantiles(n_rows)) - 2


def _knots(values: np.ndarray) -> np.ndarray:
    """A spline's knots: quantiles, rounded so that they can be printed and reveal no patient's own value."""
    distinct = np.unique(values)
    knots = np.unique(np.quantile(values, _knot_quantiles(len(values))))
    if len(knots) < len(THREE_KNOTS):
        # Most rows share one value, as where most have a count of 0.
        knots = np.quantile(distinct, THREE_KNOTS)
    return rounded_finely(knots, np.diff(knots).min())


def rounded_finely(values: np.ndarray, gap: float) -> np.ndarray:
    """Round to the second significant digit of `gap`: to whole numbers for a gap of 12, and to 0.01 for 0.3."""
    return values.round(1 - int(np.floor(np.log10(gap))))


@dataclass(frozen=True)
class Terms:
    """How columns become the terms that are fitted: one for each column, and then the splines' further ones.

    A column whose floor is above 0 enters as its base-2 logarithm, and any spline is one of that logarithm.
    """

    floors: np.ndarray
    bases: Sequence[SplineBasis]

    @classmethod
    def fit(cls, X: np.ndarray, wants_logarithm: np.ndarray, curved_columns: Sequence[int]) -> Self:
        """A column with too few values to gain by a logarithm or a spline enters as it is. NaN is missing."""
        has_three_values = ((np.nanmin(X, axis=0) < X) & (np.nanmax(X, axis=0) > X)).any(axis=0)
        floors = np.where(wants_logarithm & has_three_values, _floors(X), 0.0)
        inputs = logarithms(X, floors)
        curved = [column for column in curved_columns if can_bend(inputs[:, column])]
        return cls(floors, [SplineBasis.fit(column, inputs[:, column]) for column in curved])

    def of(self, X: np.ndarray) -> np.ndarray:
        """The terms of these rows, (rows, terms)."""
        inputs = logarithms(X, self.floors)
        if not self.bases:
            return inputs
        return np.hstack([inputs, *(basis.terms(inputs) for basis in self.bases)])

    @property
    def is_logged(self) -> np.ndarray:
        """Which columns enter as logarithms."""
        return self.floors > 0

    @property
    def column_of_term(self) -> np.ndarray:
        """The column from which each term is made."""
        further = [np.full(basis.n_terms, basis.column) for basis in self.bases]
        return np.concatenate([np.arange(len(self.floors)), *further])

    def equation(self, coefficients: np.ndarray, intercepts: np.ndarray) -> Equation:
        """The equation of these coefficients, (terms, outputs), with each spline as a plain sum of cubes."""
        n_columns = len(self.floors)
        weights = coefficients[:n_columns].copy()
        splines = []
        for basis in self.bases:
            is_own = self.column_of_term[n_columns:] == basis.column
            unmixed = basis.mixing @ coefficients[n_columns:][is_own]
            weights[basis.column] += unmixed[0]
            splines.append(Spline(basis.column, basis.knots, unmixed[1:]))
        return Equation(weights, intercepts, self.floors, splines)


def measured_values(sample: Sample) -> np.ndarray:
    """X with NaN for each constant that stands in for a blank. The next column of its feature marks those rows."""
    X = sample.X.copy()
    for number, indicator in (block for block in sample.blocks.values() if len(block) == 2):
        is_marked = X[:, indicator] == 1
        if np.array_equal(np.unique(X[:, indicator]), [0, 1]) and np.ptp(X[is_marked, number]) == 0:
            X[is_marked, number] = np.nan
    return X


def can_bend(values: np.ndarray) -> bool:
    """Whether a column has enough distinct values for a spline. NaN is missing."""
    return len(np.unique(values[~np.isnan(values)])) >= FEWEST_VALUES_FOR_A_SPLINE


def is_skewed_and_positive(X: np.ndarray) -> np.ndarray:
    """Which columns are skewed to the right, with no negative value and few zeros. NaN is missing."""
    third_moments = np.nanmean((X - np.nanmean(X, axis=0)) ** 3, axis=0)
    is_skewed = third_moments > LEAST_SKEWNESS * np.nanstd(X, axis=0) ** 3
    share_of_zeros = (X == 0).sum(axis=0) / (~np.isnan(X)).sum(axis=0)
    return is_skewed & ~(X < 0).any(axis=0) & (share_of_zeros <= MOST_ZEROS)


def _floors(X: np.ndarray) -> np.ndarray:
    """Each column's smallest positive value, rounded down to one digit; 0 if it has none."""
    smallest = np.where(X > 0, X, np.inf).min(axis=0)
    floors = np.zeros(len(smallest))
    for column in np.flatnonzero(smallest < np.inf):
        floors[column] = _round_down(smallest[column], leading_digits=range(1, 10))
    return floors


def ratio_steps(sample: Sample, is_logged: np.ndarray, given: Mapping[str, float]) -> np.ndarray:
    """The rise in each column's term that its ratio is for. In a base-2 logarithm it is 1: a doubling."""
    steps = np.array([_round_step(values[~np.isnan(values)]) for values in measured_values(sample).T])
    for name, step in given.items():
        # A selector may have dropped the feature.
        if name in sample.blocks:
            steps[sample.blocks[name][0]] = step
    steps[is_logged] = 1
    return steps


def _round_step(values: np.ndarray) -> float:
    """The gap between the values of a two-valued column. For others, the SD rounded down to 1, 5, 10, 50 and so on."""
    distinct = np.unique(values)
    if len(distinct) == 1:
        return 1.0
    if len(distinct) == 2:
        return distinct[1] - distinct[0]
    step = _round_down(values.std(), leading_digits=(1, 5))
    holds_whole_numbers = (distinct == distinct.round()).all()
    return max(step, 1.0) if holds_whole_numbers else step


def _round_down(value: float, leading_digits: Sequence[int]) -> float:
    """The largest number up to `value` that is one of these digits times a power of ten."""
    # Going through text gives the very float that the printed number is read as.
    mantissa, exponent = f"{value:.9e}".split("e")
    leading = max(digit for digit in leading_digits if digit <= float(mantissa))
    return float(f"{leading}e{exponent}")
