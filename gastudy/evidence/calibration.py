"""Calibration slope and intercept: logistic regressions of the outcome on the log-odds of the prediction."""

import numpy as np
from scipy.special import expit, logit

from gastudy.evidence.estimate import Estimate
from gastudy.evidence.held_out import HeldOut

# A probability of exactly 0 or 1 has no log-odds.
PROBABILITY_FLOOR = 1e-6
_MAX_STEPS = 100
_TOLERANCE = 1e-9


def calibration_slope(held_out: HeldOut) -> Estimate:
    """Estimate the slope for two classes: 1 is ideal, and less means that the probabilities are too extreme.

    It is undefined for constant predictions, and when they separate the classes in some repeat.
    """
    log_odds = _log_odds(held_out)
    lowest, highest = np.full((2, held_out.n_repeats), np.inf), np.full((2, held_out.n_repeats), -np.inf)
    np.minimum.at(lowest, (held_out.actual, held_out.repeat), log_odds)
    np.maximum.at(highest, (held_out.actual, held_out.repeat), log_odds)
    overlapping = highest.min(axis=0) > lowest.max(axis=0)
    if held_out.is_constant or not overlapping[_has_both_classes(held_out)].all():
        return held_out.undefined()
    return _last_coefficient(held_out, np.column_stack([np.ones_like(log_odds), log_odds]), np.zeros_like(log_odds))


def calibration_intercept(held_out: HeldOut) -> Estimate:
    """Estimate the intercept with the slope held at 1: 0 is ideal, and more means that code 1's risk is too low."""
    return _last_coefficient(held_out, np.ones((len(held_out.actual), 1)), _log_odds(held_out))


def _log_odds(held_out: HeldOut) -> np.ndarray:
    return logit(np.clip(held_out.probabilities[:, 1], PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR))


def _has_both_classes(held_out: HeldOut) -> np.ndarray:
    return (held_out.by_repeat(held_out.actual) > 0) & (held_out.by_repeat(1 - held_out.actual) > 0)


def _last_coefficient(held_out: HeldOut, design: np.ndarray, offset: np.ndarray) -> Estimate:
    """Fit one logistic regression a repeat and average its last coefficient, with the sandwich's influence."""
    defined = _has_both_classes(held_out)
    if not defined.any():
        return held_out.undefined()
    values, deviations = [], np.zeros(len(offset))
    for repeat in np.flatnonzero(defined):
        rows = np.flatnonzero(held_out.repeat == repeat)
        coefficients, influence = _logistic_regression(design[rows], offset[rows], held_out.actual[rows])
        values.append(coefficients[-1])
        deviations[rows] = influence[:, -1]
    size = held_out.size(defined[held_out.repeat])
    return held_out.estimate(float(np.mean(values)), deviations, defined, size, bounds=None)


def _logistic_regression(design: np.ndarray, offset: np.ndarray, outcome: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the maximum-likelihood coefficients, by Newton's method, and each row's influence on them."""
    coefficients = np.zeros(design.shape[1])
    for _ in range(_MAX_STEPS):
        fitted = expit(design @ coefficients + offset)
        information = (design.T * (fitted * (1 - fitted))) @ design
        influence = (design * (outcome - fitted)[:, None]) @ np.linalg.pinv(information, hermitian=True)
        step = influence.sum(axis=0)
        if np.abs(step).max() < _TOLERANCE:
            break
        # Full steps overshoot when confident predictions are wrong; the offset alone can saturate every row.
        coefficients += step / max(1.0, np.abs(step).max() / (1 + np.abs(coefficients).max() / 4))
    return coefficients, influence
