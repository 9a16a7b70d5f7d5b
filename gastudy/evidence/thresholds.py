"""Choose the probability at which a patient is called positive."""

import numpy as np

EVEN_ODDS = 0.5


def choose_threshold(is_positive: np.ndarray, probability: np.ndarray, rule: str | float) -> float:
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
    """
    is_positive = np.asarray(is_positive, dtype=bool)
    n_positive, n_negative = int(is_positive.sum()), int((~is_positive).sum())
    if not n_positive or not n_negative:
        return EVEN_ODDS
    levels, true_positives, false_positives = counts_at_cuts(is_positive, probability)
    cuts = (levels + np.append(levels[1:], 0)) / 2
    if rule != "youden":
        reached = true_positives / n_positive >= float(rule)
        # When every row must be called positive, so must a new one with a still lower probability.
        return float(np.append(cuts[:-1], 0)[reached.argmax()])

    youden = true_positives * n_negative - false_positives * n_positive  # In whole numbers, so that ties are exact.
    if youden.max() <= 0:
        return EVEN_ODDS
    best = cuts[youden == youden.max()]
    # For calibrated probabilities, Youden's threshold is the prevalence.
    return float(best[np.abs(best - is_positive.mean()).argmin()])


def counts_at_cuts(is_positive: np.ndarray, probability: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the distinct probabilities, falling, and how many positive and negative rows reach each."""
    negated, level = np.unique(-np.asarray(probability, dtype=float), return_inverse=True)
    reaching = np.bincount(2 * level + is_positive, minlength=2 * len(negated)).reshape(-1, 2).cumsum(axis=0)
    return -negated, reaching[:, 1], reaching[:, 0]
