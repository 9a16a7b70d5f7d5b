"""A metric with its uncertainty, and the 95% interval that follows. docs/statistics.md gives the reasons."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betainc, betaincinv, stdtrit

from gastudy.evidence.level import ALPHA


@dataclass(frozen=True)
class Estimate:
    """A held-out metric, averaged over repeats.

    Attributes
    ----------
    value : float
        NaN where the metric is undefined.
    influence : ndarray of shape (repeats, patients)
        How far each patient moves each repeat's figure from `value`, to first order.
    repeats : int
        The repeats in which the metric is defined; the influence in the others is zero.
    patients, rows : float
        What one repeat's figure rests on. For a metric that is not a plain share, the size of an equally precise one.
    inflation : float
        The design's factor on one repeat's variance.
    single_test : bool
        Whether the interval is that of one test set, Clopper and Pearson's, and not Jeffreys's.
    bounds : (float, float) or None
        The metric's range, or None if it has none. Equal bounds mean that the value is known exactly.
    """

    value: float
    influence: np.ndarray
    repeats: int
    patients: float
    rows: float
    inflation: float
    single_test: bool
    bounds: tuple[float, float] | None = (0.0, 1.0)

    @cached_property
    def variance(self) -> float:
        """One repeat's variance times `inflation`. Repeats add no patients, so their number does not divide it."""
        return self.inflation * float(np.square(self.influence).sum()) / max(self.repeats, 1)

    def interval(self) -> tuple[float, float]:
        """Return the 95% limits: binomial at the effective size if bounded, else Student's."""
        if np.isnan(self.value):
            return np.nan, np.nan
        if self.bounds is None:
            margin = _t_quantile(self.patients) * np.sqrt(self.variance)
            return self.value - margin, self.value + margin
        floor, ceiling = self.bounds
        if floor == ceiling:
            return self.bounds
        successes, failures = self._effective_counts
        low = betaincinv(*self._beta_shapes(successes, failures), ALPHA / 2) if successes > 0 else 0.0
        high = 1 - betaincinv(*self._beta_shapes(failures, successes), ALPHA / 2) if failures > 0 else 1.0
        span = ceiling - floor
        return float(min(floor + low * span, self.value)), float(max(floor + high * span, self.value))

    def p_above(self, share: float) -> float:
        """Return the one-sided p-value for the hypothesis that a metric between 0 and 1 is at most `share`."""
        if self.bounds == (self.value, self.value):
            return float(self.value <= share)
        successes, failures = self._effective_counts
        return 1.0 if successes == 0 else float(betainc(*self._beta_shapes(successes, failures), share))

    def _beta_shapes(self, successes: float, failures: float) -> tuple[float, float]:
        """The beta distribution of the lower limit."""
        return (successes, failures + 1) if self.single_test else (successes + 0.5, failures + 0.5)

    @cached_property
    def _effective_counts(self) -> tuple[float, float]:
        """The successes and failures among independent patients that would give this value and this variance."""
        floor, ceiling = self.bounds or (0.0, 1.0)
        share = float(np.clip((self.value - floor) / (ceiling - floor), 0, 1))
        # One imagined error keeps the size finite: with no errors at all, it is the number of patients.
        one_error = 1 / self.patients
        variance = self.variance / (ceiling - floor) ** 2 + self.inflation * one_error**2
        size = (share * (1 - share) + one_error) / variance
        # A variance from a few patients with many rows each is itself uncertain.
        size *= (_t_quantile(self.rows) / _t_quantile(self.patients)) ** 2
        return share * size, (1 - share) * size


def _t_quantile(size: float) -> float:
    return float(stdtrit(max(size - 1, 1), 1 - ALPHA / 2))
