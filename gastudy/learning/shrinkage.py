"""Shrinkage that the training rows set, for a network that has learnt a reference model's probabilities.

The reference is too sure of itself on a small wide table, and too cautious about a strong signal. Inner folds show
which, and by how much. The network's log-odds are then rescaled, by one slope for all its outputs.

References
----------
van Houwelingen JC, le Cessie S. Predictive value of statistical models. Statistics in Medicine 1990;9(11):1303-1325.
"""

from dataclasses import replace

import numpy as np

from gastudy.learning.losses import CrossEntropy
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
MOST_SCALING_STEPS = 200
SCALING_TOLERANCE = 1e-4


def out_of_fold_log_odds(reference: ReferenceModel, sample: Sample, rng: np.random.Generator) -> np.ndarray | None:
    """Each row's centred log-odds from panels of 1, 2... columns that were made without it, (sizes, outputs, rows).

    In each fold the reference is refitted, and a forward search stands in for the genetic one. It is None unless there
    are soft labels, and rows enough for inner folds.
    """
    if reference.soft is None:
        return None
    folds = sample.inner_folds(FOLDS, rng)
    if len(folds) == 0:
        return None
    log_odds = np.zeros((MOST_COLUMNS, sample.n_outputs, len(sample)))
    for held_out in folds:
        training = reference.columns[~held_out]
        refitted = ReferenceModel.of_columns(training, sample.take(~held_out))
        centre = training.mean(axis=0)
        projected = _projections(training - centre, refitted.log_odds, reference.columns - centre)
        # A network learns the probabilities. Least squares is steeper where their log-odds curve, as a Cox model's do.
        fitted = projected[-1][:, ~held_out]
        steepness = _slope(sample.cross_entropy, fitted, refitted.probabilities, np.ones_like(fitted), VAGUE_PRIOR_SD)
        log_odds[..., held_out] = steepness * projected[..., held_out]
    return log_odds


def _projections(training: np.ndarray, responses: np.ndarray, new: np.ndarray) -> np.ndarray:
    """What each step of a forward least-squares search on centred columns predicts, (sizes, responses, new rows).

    Each step adds an *axis*: the part of the best column that is orthogonal to the earlier ones, of unit length.
    """
    loadings = np.zeros((MOST_COLUMNS, training.shape[1]))  # of each training column on each axis
    new_on_axes = np.zeros((MOST_COLUMNS, len(new)))
    coefficients = np.zeros((MOST_COLUMNS, len(responses), 1))
    cross_products = responses @ training
    squares = np.square(training).sum(axis=0)
    least_squares = LEAST_NEW_SHARE * len(training)  # The columns are standardised.
    for step in range(MOST_COLUMNS):
        gains = np.square(cross_products).sum(axis=0) / np.where(squares > least_squares, squares, np.inf)
        best = gains.argmax()
        if gains[best] == 0:
            break
        length = np.sqrt(squares[best])
        on_earlier_axes = loadings[:, best]
        new_on_axes[step] = (new[:, best] - on_earlier_axes @ new_on_axes) / length
        loadings[step] = (training[:, best] @ training - on_earlier_axes @ loadings) / length
        coefficients[step] = cross_products[:, [best]] / length
        cross_products -= coefficients[step] * loadings[step]
        squares -= np.square(loadings[step])
    return np.cumsum(coefficients * new_on_axes[:, None], axis=0)


def shrunken(network: Network, sample: Sample) -> Network:
    """The network that learnt this sample's soft labels, with a calibration line folded into its last layer.

    The intercepts keep the mean risks of the training rows at their prevalences. A sample without out-of-fold log-odds
    leaves the network as it is.
    """
    by_size = sample.outcome.out_of_fold
    if by_size is None:
        return network
    loss = sample.cross_entropy
    # A lone output comes as the second of two columns.
    risks = network.predict_proba(sample.X)[:, -sample.n_outputs :]
    log_odds = loss.activations(_within_floor(risks.T))
    # Censoring weights let other rows stand in for a censored one, whose completed label is the reference's guess.
    observed = replace(sample.outcome, soft=None).for_training()
    weights = observed.sample_weight * sample.inverse_design_effect

    # Weight decay makes the network flatter than a projection of the reference, so flatten those of the folds alike.
    flattening = max(_slope(loss, log_odds, sample.y_true, weights, VAGUE_PRIOR_SD), LEAST_SLOPE)
    out_of_fold = by_size[min(sample.X.shape[1], len(by_size)) - 1] / flattening
    slope = max(_slope(loss, out_of_fold, observed.y_true, weights, SLOPE_PRIOR_SD), LEAST_SLOPE)
    intercepts = _intercepts(loss, slope * log_odds, observed.y_true, weights)

    *earlier, (last_weights, last_bias) = network.layers
    return replace(network, layers=[*earlier, (slope * last_weights, slope * last_bias + intercepts)])


def _slope(loss: CrossEntropy, log_odds: np.ndarray, y_true: np.ndarray, weights: np.ndarray, prior_sd: float) -> float:
    """The slope of a logistic regression on the log-odds, with a normal prior around 1.

    Each output has a free intercept. Every array has the shape (outputs, rows).
    """
    slope = 0.0
    intercepts = np.zeros((len(log_odds), 1))
    for _ in range(MOST_NEWTON_STEPS):
        risks = loss.outputs(slope * log_odds + intercepts)
        residuals = weights * (y_true - risks)
        curvature = weights * loss.curvature(risks)
        total_curvature = curvature.sum(axis=1, keepdims=True) + VAGUE_PRIOR_SD**-2
        # About this centre, a step of the slope does not disturb the intercepts.
        centre = (curvature * log_odds).sum(axis=1, keepdims=True) / total_curvature
        centred = log_odds - centre
        gradient = np.vdot(residuals, centred) - (slope - 1) / prior_sd**2
        step = gradient / (np.vdot(weights, loss.curvature_along(risks, centred)) + prior_sd**-2)
        intercept_steps = residuals.sum(axis=1, keepdims=True) / total_curvature
        slope += step
        intercepts += intercept_steps - step * centre
        if max(abs(step), np.abs(intercept_steps).max()) < NEWTON_TOLERANCE:
            break
    return float(slope)


def _intercepts(loss: CrossEntropy, log_odds: np.ndarray, y_true: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """What to add to each output's log-odds, so that it expects as many cases as there were: by iterative scaling."""
    row_shares = weights / weights.sum(axis=1, keepdims=True).clip(PROBABILITY_FLOOR)

    def log_odds_of_mean(risks: np.ndarray) -> np.ndarray:
        return loss.activations(_within_floor((row_shares * risks).sum(axis=1)))

    observed = log_odds_of_mean(y_true)
    intercepts = np.zeros(len(log_odds))
    for _ in range(MOST_SCALING_STEPS):
        steps = observed - log_odds_of_mean(loss.outputs(log_odds + intercepts[:, None]))
        intercepts += steps
        if np.abs(steps).max() < SCALING_TOLERANCE:
            break
    return intercepts


def _within_floor(probabilities: np.ndarray) -> np.ndarray:
    return probabilities.clip(PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR)
