"""Random-effects pooling of one metric over centres."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from gastudy.evaluation.estimate import RATIO, SHARE, UNBOUNDED, Bounds, Estimate, Variance
from gastudy.evaluation.held_out import HeldOut

# A count of zero has no logarithm, so no count is taken as less than this.
_CONTINUITY_CORRECTION = 0.5
# Two centres say next to nothing about what a third would show.
_FEWEST_CENTRES_FOR_PREDICTION = 3
_NO_INTERVAL = (np.nan, np.nan)


class Pooled(NamedTuple):
    """The average centre's value with its 95% interval, and the 95% prediction interval for a new centre's value."""

    value: float
    interval: Bounds
    prediction: Bounds


def of_one_centre(held_out: HeldOut, is_in_centre: np.ndarray) -> HeldOut:
    """One centre's predictions, as a test set of their own.

    The variance that cross-validation adds comes from the models, which all centres share. Counted in each centre, it
    would pass off real differences between them as chance.
    """
    return replace(held_out.take(is_in_centre), cross_validated=False, centre=None)


def pool(estimates: Sequence[Estimate]) -> Pooled:
    """Pool the estimates that are defined: an AUC as log-odds, a ratio as its logarithm, a slope as it is.

    References
    ----------
    Snell KIE, Ensor J, Debray TPA, Moons KGM, Riley RD (2018). Meta-analysis of prediction model performance across
    multiple studies: which scale helps ensure between-study normality for the C-statistic and calibration measures?
    Statistical Methods in Medical Research 27:3505-3522.
    """
    defined = [estimate for estimate in estimates if not np.isnan(estimate.value)]
    if len(defined) < 2:
        return Pooled(np.nan, _NO_INTERVAL, _NO_INTERVAL)
    first = defined[0]
    if all(estimate.is_exact for estimate in defined):
        return Pooled(first.value, first.bounds, first.bounds)

    values, variances = np.transpose([_on_unbounded_scale(estimate) for estimate in defined])
    pooled = random_effects(values, variances)

    transform_back = _inverse_transform(first.bounds)
    low, high = map(transform_back, pooled.interval)
    lowest, highest = map(transform_back, pooled.prediction)
    return Pooled(transform_back(pooled.value), (low, high), (lowest, highest))


def random_effects(values: np.ndarray, variances: np.ndarray) -> Pooled:
    """Pool with Paule and Mandel's variance between centres, and Student's t. A prediction needs three centres.

    References
    ----------
    Paule RC, Mandel J (1982). Consensus values and weighting factors. Journal of Research of the National Bureau of
    Standards 87:377-385.

    Knapp G, Hartung J (2003). Improved tests for a random effects meta-regression with a single covariate. Statistics
    in Medicine 22:2693-2710.
    """
    # Imported here, since it is slow to load and most validations have no centres.
    from scipy.optimize import brentq

    degrees_of_freedom = len(values) - 1

    def excess_heterogeneity(between_centres: float) -> float:
        """Cochran's Q less its expected value, were this the variance between centres."""
        weights = 1 / (variances + between_centres)
        residuals = values - np.average(values, weights=weights)
        return float(weights @ np.square(residuals)) - degrees_of_freedom

    between_centres = 0.0
    if excess_heterogeneity(0) > 0:
        # The root cannot exceed the variance of the values, so twice that brackets it.
        between_centres = brentq(excess_heterogeneity, 0, 2 * values.var(ddof=1))

    weights = 1 / (variances + between_centres)
    mean = float(np.average(values, weights=weights))
    variance_of_mean = 1 / weights.sum()

    def interval(variance: float) -> Bounds:
        margin = Variance(variance, degrees_of_freedom).margin
        return mean - margin, mean + margin

    if len(values) < _FEWEST_CENTRES_FOR_PREDICTION:
        return Pooled(mean, interval(variance_of_mean), _NO_INTERVAL)
    return Pooled(mean, interval(variance_of_mean), interval(variance_of_mean + between_centres))


def _on_unbounded_scale(estimate: Estimate) -> tuple[float, float]:
    """An estimate and its variance: as it is if unbounded, as a logarithm if a ratio, and otherwise as log-odds."""
    if estimate.bounds == UNBOUNDED:
        return estimate.value, estimate.variance
    if estimate.bounds == RATIO:
        observed, expected = estimate.effective_events
        observed = max(observed, _CONTINUITY_CORRECTION)
        return np.log(observed / expected), 1 / observed
    # An exact AUC, such as a constant model's, has equal bounds. Give it the range 0 to 1, to pool it like the others.
    as_share = replace(estimate, bounds=SHARE)
    successes, failures = np.maximum(as_share.effective_counts, _CONTINUITY_CORRECTION)
    # By the delta method, the variance of log-odds is 1 / successes + 1 / failures.
    return np.log(successes / failures), 1 / successes + 1 / failures


def _inverse_transform(bounds: Bounds) -> Callable[[float], float]:
    """The function that undoes `_on_unbounded_scale` for a metric with these bounds."""
    if bounds == UNBOUNDED:
        return float
    if bounds == RATIO:
        return np.exp
    return expit
