"""Choose the probability at which a patient is called positive."""

import numpy as np

EVEN_ODDS = 0.5


def choose_threshold(
    is_positive: np.ndarray, probability: np.ndarray, rule: str | float, weights: np.ndarray | None = None
) -> float:
    """Return a threshold from out-of-fold probabilities of training rows; positive means probability >= threshold.

    The threshold lies half-way between two observed probabilities, so that rounding moves no row across it.
    With only one outcome, or no cut that beats guessing under Youden's rule, it is 0.5.

    Parameters
    ----------
    is_positive : ndarray of bool, shape (rows,)
    probability : ndarray of shape (rows,)
        The probability of the positive class.
    rule : "youden" or float
        Maximise sensitivity + specificity, or take the highest threshold that reaches this sensitivity.
    weights : ndarray of shape (rows,), optional
    """
    is_positive = np.asarray(is_positive, dtype=bool)
    if is_positive.all() or not is_positive.any():
        return EVEN_ODDS
    levels, true_positives, false_positives = counts_at_cuts(is_positive, probability, weights)
    n_positive, n_negative = true_positives[-1], false_positives[-1]
    cuts = (levels + np.append(levels[1:], 0)) / 2
    if rule != "youden":
        reached = true_positives / n_positive >= float(rule)
        # When every row must be called positive, so must a new one with a still lower probability.
        return float(np.append(cuts[:-1], 0)[reached.argmax()])

    youden = true_positives * n_negative - false_positives * n_positive  # Not divided, so that ties are exact.
    if youden.max() <= 0:
        return EVEN_ODDS
    best = cuts[youden == youden.max()]
    # For calibrated probabilities, Youden's threshold is the prevalence.
    return float(best[np.abs(best - n_positive / (n_positive + n_negative)).argmin()])


def counts_at_cuts(
    is_positive: np.ndarray, probability: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the distinct probabilities, falling, and the weight of the positive and negative rows that reach each."""
    negated, level = np.unique(-np.asarray(probability, dtype=float), return_inverse=True)
    reaching = np.bincount(2 * level + is_positive, weights, 2 * len(negated)).reshape(-1, 2).cumsum(axis=0)
    return -negated, reaching[:, 1], reaching[:, 0]
