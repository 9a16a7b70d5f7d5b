"""A metric with its uncertainty, and the 95% interval that follows. docs/statistics.md gives the reasons."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, betaincinv, gammaincinv, stdtrit

from gastudy.evaluation.design import Design
from gastudy.evaluation.level import ALPHA

Bounds = tuple[float, float]
SHARE, RATIO, UNBOUNDED = (0.0, 1.0), (0.0, np.inf), (-np.inf, np.inf)


class Variance(NamedTuple):
    """A variance, and the degrees of freedom with which it is known."""

    variance: float
    freedom: float = np.inf

    @property
    def margin(self) -> float:
        """Half the width of Student's 95% interval."""
        return _t_quantile(self.freedom) * float(np.sqrt(self.variance))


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
        The factor on one repeat's variance: the design's, and any of the metric's own.
    design : Design
    ranks : ndarray of shape (predictions,)
        The order in which the model put the rows of each fold, which tells how alike two models are.
    bounds : (float, float)
        The metric's range. Equal bounds mean that the value is known exactly.
    freedom : float
        The degrees of freedom of a paired difference, where its variance rests on so few patients that they matter.
    """

    value: float
    influence: np.ndarray
    repeats: int
    patients: float
    rows: float
    inflation: float
    design: Design
    ranks: np.ndarray
    bounds: Bounds = SHARE
    freedom: float = np.inf

    @property
    def is_exact(self) -> bool:
        return self.bounds[0] == self.bounds[1]

    @cached_property
    def variance(self) -> float:
        """One repeat's variance times `inflation`. Repeats add no patients, so their number does not divide it."""
        return self.inflation * float(np.square(self.influence).sum()) / max(self.repeats, 1)

    @cached_property
    def between_centres(self) -> Variance:
        """The jackknife's variance from testing these centres and not others; 0 unless they were left out."""
        centre = self.design.centre_of_patient
        if centre is None:
            return Variance(0.0)
        counts = np.bincount(centre, self.influence.any(axis=0)) > 0
        if (k := int(counts.sum())) < 2:
            return Variance(0.0)
        moved, patients = np.bincount(centre, self.influence.sum(axis=0))[counts], np.bincount(centre)[counts]
        left_out = moved / self.repeats / (1 - patients / patients.sum())
        # A few centres may look alike by chance, but cannot vary less than their patients make them.
        return Variance(max((k - 1) / k * float(np.square(left_out).sum()), self.variance / self.inflation), k - 1)

    def interval(self) -> Bounds:
        """Return the 95% limits: binomial at the effective size if bounded, Poisson's for a ratio, else Student's."""
        if np.isnan(self.value):
            return np.nan, np.nan
        if self.is_exact:
            return self.bounds
        if self.bounds == UNBOUNDED:
            margin = max(Variance(self.variance, self.patients - 1).margin, self.between_centres.margin)
            return self.value - margin, self.value + margin
        if self.bounds == RATIO:
            observed, expected = self.effective_events
            low, high = gammaincinv(observed + 0.5, [ALPHA / 2, 1 - ALPHA / 2]) / expected
            return min(float(low), self.value), float(high)
        floor, ceiling = self.bounds
        successes, failures = self.effective_counts
        low = betaincinv(*self._beta_shapes(successes, failures), ALPHA / 2) if successes > 0 else 0.0
        high = 1 - betaincinv(*self._beta_shapes(failures, successes), ALPHA / 2) if failures > 0 else 1.0
        span = ceiling - floor
        return float(min(floor + low * span, self.value)), float(max(floor + high * span, self.value))

    def to_row(self) -> dict[str, float]:
        """The value and its limits, as the result tables name them."""
        return dict(zip(("value", "low", "high"), (self.value, *self.interval()), strict=True))

    def p_above(self, share: float) -> float:
        """Return the one-sided p-value for the hypothesis that a metric between 0 and 1 is at most `share`."""
        if self.is_exact:
            return float(self.value <= share)
        successes, failures = self.effective_counts
        return 1.0 if successes == 0 else float(betainc(*self._beta_shapes(successes, failures), share))

    def _beta_shapes(self, successes: float, failures: float) -> tuple[float, float]:
        """The beta distribution of the lower limit: Clopper and Pearson's for a single test set, else Jeffreys's."""
        return (successes, failures + 1) if self.design.single_test else (successes + 0.5, failures + 0.5)

    @cached_property
    def effective_counts(self) -> tuple[float, float]:
        """The successes and failures among independent patients that would give this value and this variance."""
        floor, ceiling = self.bounds
        share = float(np.clip((self.value - floor) / (ceiling - floor), 0, 1))
        size = self._effective_size(share * (1 - share), ceiling - floor)
        return share * size, (1 - share) * size

    @property
    def effective_events(self) -> tuple[float, float]:
        """The observed and expected events among independent patients that would give this ratio and this variance."""
        expected = self._effective_size(self.value, 1)
        return self.value * expected, expected

    def _effective_size(self, variance_of_one: float, span: float) -> float:
        variance = max(self.variance, (self.between_centres.margin / _t_quantile(np.inf)) ** 2)
        # One imagined error keeps the size finite: with no errors at all, it is the number of patients.
        one_error = 1 / self.patients
        size = (variance_of_one + one_error) / (variance / span**2 + self.inflation * one_error**2)
        # A variance from a few patients with many rows each is itself uncertain.
        return size * (_t_quantile(self.rows - 1) / _t_quantile(self.patients - 1)) ** 2


def _t_quantile(freedom: float) -> float:
    return float(stdtrit(max(freedom, 1), 1 - ALPHA / 2))
