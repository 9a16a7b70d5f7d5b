"""Shrinkage that the training rows set, for a network that has learnt a reference model's probabilities.

The reference is too sure of itself on a small wide table, and too cautious about a strong signal. Inner folds show
which, and by how much. The network's log-odds are then rescaled, which leaves the order of its risks as it was.

References
----------
van Houwelingen JC, le Cessie S. Predictive value of statistical models. Statistics in Medicine 1990;9(11):1303-1325.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from gastudy.learning.reference import ReferenceModel
from gastudy.learning.sample import Sample
from gastudy.model.predictors import PROBABILITY_FLOOR, Network

FOLDS = 5
# A panel of more columns than this reproduces the reference hardly better, and is shrunk as one of this many.
MOST_COLUMNS = 24
# A column adds nothing to a panel that leaves less than this share of its sum of squares unexplained.
LEAST_NEW_SHARE = 1e-6
# Few patients say little about a slope, so it has a normal prior around 1. Set on simulated and development tables.
SLOPE_PRIOR_SD = 0.35
# This prior only keeps a slope defined where the log-odds are constant.
VAGUE_PRIOR_SD = 1000.0
# A slope of 0 or less would erase or reverse the order of the risks.
LEAST_SLOPE = 0.1
MOST_NEWTON_STEPS = 25
NEWTON_TOLERANCE = 1e-3


def out_of_fold_log_odds(reference: ReferenceModel, sample: Sample, rng: np.random.Generator) -> np.ndarray | None:
    """Each row's centred log-odds from panels of 1, 2... columns that were made without it, (sizes, rows).

    In each fold the reference is refitted, and a forward search stands in for the genetic one. It is None unless there
    are soft labels for one target of two classes, without follow-up, and rows enough for inner folds.
    """
    if reference.soft is None or sample.n_outputs > 1 or sample.outcome.follow_up is not None:
        return None
    folds = sample.inner_folds(FOLDS, rng)
    if len(folds) == 0:
        return None
    log_odds = np.zeros((MOST_COLUMNS, len(sample)))
    for held_out in folds:
        training = reference.columns[~held_out]
        (fitted,) = ReferenceModel.of_columns(training, sample.take(~held_out)).log_odds
        centre = training.mean(axis=0)
        log_odds[:, held_out] = _projections(training - centre, fitted, reference.columns[held_out] - centre)
    return log_odds


def _projections(training: np.ndarray, response: np.ndarray, new: np.ndarray) -> np.ndarray:
    """What each step of a forward least-squares search on centred columns predicts for new rows, (sizes, new rows).

    Each step adds an *axis*: the part of the best column that is orthogonal to the earlier ones, of unit length.
    """
    loadings = np.zeros((MOST_COLUMNS, training.shape[1]))  # of each training column on each axis
    new_on_axes = np.zeros((MOST_COLUMNS, len(new)))
    coefficients = np.zeros((MOST_COLUMNS, 1))
    cross_products = response @ training
    squares = np.square(training).sum(axis=0)
    least_squares = LEAST_NEW_SHARE * len(training)  # The columns are standardised.
    for step in range(MOST_COLUMNS):
        gains = np.square(cross_products) / np.where(squares > least_squares, squares, np.inf)
        best = gains.argmax()
        if gains[best] == 0:
            break
        length = np.sqrt(squares[best])
        on_earlier_axes = loadings[:, best]
        new_on_axes[step] = (new[:, best] - on_earlier_axes @ new_on_axes) / length
        loadings[step] = (training[:, best] @ training - on_earlier_axes @ loadings) / length
        coefficients[step] = cross_products[best] / length
        cross_products -= coefficients[step] * loadings[step]
        squares -= np.square(loadings[step])
    return np.cumsum(coefficients * new_on_axes, axis=0)


def shrunken(network: Network, sample: Sample) -> Network:
    """The network that learnt this sample's soft labels, with a calibration line folded into its last layer.

    The intercept keeps the mean risk of the training rows at their prevalence. A sample without out-of-fold log-odds
    leaves the network as it is.
    """
    by_size = sample.outcome.out_of_fold
    if by_size is None:
        return network
    log_odds = logit(network.predict_proba(sample.X)[:, 1].clip(PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR))
    labels = sample.y[:, 0]
    weights = sample.sample_weight[0] * sample.inverse_design_effect

    # Weight decay makes the network flatter than a projection of the reference, so flatten those of the folds alike.
    flattening = max(_slope(log_odds, sample.y_true[0], weights, VAGUE_PRIOR_SD), LEAST_SLOPE)
    out_of_fold = by_size[min(sample.X.shape[1], len(by_size)) - 1] / flattening
    slope = max(_slope(out_of_fold, labels, weights, SLOPE_PRIOR_SD), LEAST_SLOPE)
    intercept = _intercept(slope * log_odds, labels, weights)

    *earlier, (last_weights, last_bias) = network.layers
    return replace(network, layers=[*earlier, (slope * last_weights, slope * last_bias + intercept)])


def _slope(log_odds: np.ndarray, y_true: np.ndarray, weights: np.ndarray, prior_sd: float) -> float:
    """The slope of a logistic regression on the log-odds, with a free intercept and a normal prior around 1."""
    design = np.vstack([np.ones(len(log_odds)), log_odds])
    precision = np.diag([VAGUE_PRIOR_SD**-2, prior_sd**-2])
    prior_mean = np.array([0.0, 1.0])
    line = np.zeros(2)
    for _ in range(MOST_NEWTON_STEPS):
        risks = expit(line @ design)
        gradient = design @ (weights * (y_true - risks)) - precision @ (line - prior_mean)
        information = (design * (weights * risks * (1 - risks))) @ design.T + precision
        step = np.linalg.solve(information, gradient)
        line += step
        if np.abs(step).max() < NEWTON_TOLERANCE:
            break
    return float(line[1])


def _intercept(log_odds: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """What to add to the log-odds, so that they expect as many cases as there were."""
    cases = weights @ labels
    # Beyond this on either side, every risk is within the floor of 0, or of 1.
    reach = np.abs(log_odds).max() - logit(PROBABILITY_FLOOR)
    return brentq(lambda shift: weights @ expit(log_odds + shift) - cases, -reach, reach)
