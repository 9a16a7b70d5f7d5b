"""Random-effects pooling of one metric over centres."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from gastudy.evaluation.estimate import RATIO, SHARE, UNBOUNDED, Bounds, Estimate, Variance


class Pooled(NamedTuple):
    """The average centre's value with its 95% interval, and the range that holds a new centre's own value."""

    value: float
    interval: Bounds
    prediction: Bounds


def pool(estimates: Sequence[Estimate]) -> Pooled:
    """Pool the estimates that are defined: an AUC as log-odds, a ratio as its logarithm, a slope as it is."""
    defined = [estimate for estimate in estimates if not np.isnan(estimate.value)]
    if len(defined) < 2:
        return Pooled(np.nan, (np.nan, np.nan), (np.nan, np.nan))
    if all(estimate.is_exact for estimate in defined):
        return Pooled(defined[0].value, defined[0].bounds, defined[0].bounds)
    undo: dict[Bounds, Callable[[float], float]] = {UNBOUNDED: float, RATIO: np.exp}
    back = undo.get(defined[0].bounds, expit)
    value, (low, high), (lowest, highest) = random_effects(*np.transpose([_unbounded(one) for one in defined]))
    return Pooled(back(value), (back(low), back(high)), (back(lowest), back(highest)))


def random_effects(values: np.ndarray, variances: np.ndarray) -> Pooled:
    """Pool with Paule and Mandel's variance between centres, and Student's t. A prediction needs three centres."""
    k = len(values)

    def excess_scatter(between: float) -> float:
        weights = 1 / (variances + between)
        return float(weights @ np.square(values - np.average(values, weights=weights))) - (k - 1)

    between = brentq(excess_scatter, 0, 2 * values.var(ddof=1)) if excess_scatter(0) > 0 else 0.0
    weights = 1 / (variances + between)
    mean, variance = float(np.average(values, weights=weights)), 1 / weights.sum()
    margin, reach = Variance(variance, k - 1).margin, Variance(variance + between, k - 1).margin if k > 2 else np.nan
    return Pooled(mean, (mean - margin, mean + margin), (mean - reach, mean + reach))


def _unbounded(estimate: Estimate) -> tuple[float, float]:
    """An estimate and its variance on a scale without bounds. A count of none is taken as a half."""
    if estimate.bounds == UNBOUNDED:
        return estimate.value, estimate.variance
    if estimate.bounds == RATIO:
        observed, expected = np.maximum(estimate.effective_events, (0.5, 0))
        return np.log(observed / expected), 1 / observed
    successes, failures = np.maximum(replace(estimate, bounds=SHARE).effective_counts, 0.5)
    return np.log(successes / failures), 1 / successes + 1 / failures
