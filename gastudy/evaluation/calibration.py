"""Calibration as logistic regressions of the outcome on the log-odds of the prediction, for two classes."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from gastudy.data.small_groups import FEWEST_PATIENTS
from gastudy.evaluation.estimate import UNBOUNDED, Estimate
from gastudy.evaluation.held_out import HeldOut

# A probability of exactly 0 or 1 has no log-odds.
PROBABILITY_FLOOR = 1e-6
_MAX_STEPS = 100
_TOLERANCE = 1e-9
# The patients that the smaller class needs for a spline, and then its knots as Harrell's quantiles.
_KNOTS = {100: (0.05, 0.35, 0.65, 0.95), 10: (0.1, 0.5, 0.9)}
_CURVE_POINTS = 40


def recalibration(held_out: HeldOut) -> list[Estimate]:
    """Estimate the intercept and slope that turn the predicted log-odds of code 1 into calibrated ones.

    They are undefined for constant predictions, and when those separate the classes in some repeat.
    """
    log_odds = _log_odds(held_out)
    if not _has_slope(held_out, log_odds):
        return [held_out.undefined()] * 2
    return _coefficients(held_out, np.column_stack([np.ones_like(log_odds), log_odds]), np.zeros_like(log_odds))


def calibration_slope(held_out: HeldOut) -> Estimate:
    """Estimate the slope: 1 is ideal, and less means that the probabilities are too extreme."""
    return recalibration(held_out)[1]


def calibration_intercept(held_out: HeldOut) -> Estimate:
    """Estimate the intercept with the slope held at 1: 0 is ideal, and more means that code 1's risk is too low."""
    return _coefficients(held_out, np.ones((len(held_out.actual), 1)), _log_odds(held_out))[0]


def smooth_calibration(held_out: HeldOut) -> dict[str, np.ndarray]:
    """Give the observed risk, with its 95% band, as a restricted cubic spline of the predicted log-odds.

    There is no curve for a handful of cases or of distinct risks. It stops short of the most extreme patients.
    """
    log_odds = _log_odds(held_out)
    cases = min(held_out.size(held_out.actual == code)[0] for code in (0, 1))
    knots = np.quantile(log_odds, next((shares for needed, shares in _KNOTS.items() if cases >= needed), ()))
    if len(knots) == 0 or np.diff(knots).min() < _TOLERANCE or not _has_slope(held_out, log_odds):
        return dict.fromkeys(("predicted", "observed", "low", "high"), np.empty(0))
    terms = _coefficients(held_out, _spline(log_odds, knots), np.zeros_like(log_odds))
    values, influences = np.array([term.value for term in terms]), np.stack([term.influence for term in terms], axis=2)
    tail = max(0.01, FEWEST_PATIENTS / held_out.size()[0])
    lowest, highest = np.quantile(log_odds, [tail, 1 - tail])
    grid = np.linspace(lowest, highest, _CURVE_POINTS)
    points = [replace(terms[0], value=values @ at, influence=influences @ at) for at in _spline(grid, knots)]
    observed, low, high = expit([(point.value, *point.interval()) for point in points]).T
    return {"predicted": expit(grid), "observed": observed, "low": low, "high": high}


def _spline(x: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """The basis of a cubic spline that is straight beyond its outer knots, with the constant first."""
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    bends = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([np.ones_like(x), x, (bends[:, :-1] - bends[:, -1:]) / (knots[-1] - knots[0])])


def _log_odds(held_out: HeldOut) -> np.ndarray:
    return logit(np.clip(held_out.probabilities[:, 1], PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR))


def _has_both_classes(held_out: HeldOut) -> np.ndarray:
    return (held_out.by_repeat(held_out.actual) > 0) & (held_out.by_repeat(1 - held_out.actual) > 0)


def _has_slope(held_out: HeldOut, log_odds: np.ndarray) -> bool:
    lowest, highest = np.full((2, held_out.n_repeats), np.inf), np.full((2, held_out.n_repeats), -np.inf)
    cell = held_out.actual[held_out.known], held_out.repeat[held_out.known]
    np.minimum.at(lowest, cell, log_odds[held_out.known])
    np.maximum.at(highest, cell, log_odds[held_out.known])
    overlapping = highest.min(axis=0) > lowest.max(axis=0)
    return not held_out.is_constant and bool(overlapping[_has_both_classes(held_out)].all())


def _coefficients(held_out: HeldOut, design: np.ndarray, offset: np.ndarray) -> list[Estimate]:
    """Fit one logistic regression a repeat and average its coefficients, with the sandwich's influence."""
    defined = _has_both_classes(held_out)
    if not defined.any():
        return [held_out.undefined()] * design.shape[1]
    total, deviations = np.zeros(design.shape[1]), np.zeros(design.shape)
    for repeat in np.flatnonzero(defined):
        rows = np.flatnonzero(held_out.repeat == repeat)
        coefficients, deviations[rows] = _logistic_regression(
            design[rows], offset[rows], held_out.actual[rows], held_out.weights[rows]
        )
        total += coefficients
    size = held_out.size(defined[held_out.repeat])
    return [
        held_out.estimate(value, influence, defined, size, UNBOUNDED)
        for value, influence in zip(total / defined.sum(), deviations.T, strict=True)
    ]


def _logistic_regression(
    design: np.ndarray, offset: np.ndarray, outcome: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the maximum-likelihood coefficients, by Newton's method, and each row's influence on them."""
    coefficients = np.zeros(design.shape[1])
    for _ in range(_MAX_STEPS):
        fitted = expit(design @ coefficients + offset)
        information = (design.T * (weights * fitted * (1 - fitted))) @ design
        influence = (design * (weights * (outcome - fitted))[:, None]) @ np.linalg.pinv(information, hermitian=True)
        step = influence.sum(axis=0)
        if np.abs(step).max() < _TOLERANCE:
            break
        # Full steps overshoot when confident predictions are wrong; the offset alone can saturate every row.
        coefficients += step / max(1.0, np.abs(step).max() / (1 + np.abs(coefficients).max() / 4))
    return coefficients, influence
