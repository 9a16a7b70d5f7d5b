"""Choose the risk at which a patient is called positive."""

from typing import NamedTuple

import numpy as np

from gastudy.evaluation.auc import cases_and_controls

EVEN_ODDS = 0.5


class CutCounts(NamedTuple):
    """The distinct risks in falling order, and the weight of the cases and of the controls that reach each."""

    risks: np.ndarray
    true_positives: np.ndarray
    false_positives: np.ndarray

    @property
    def cases(self) -> float:
        """The weight of all the cases, since every row reaches the lowest risk."""
        return self.true_positives[-1]

    @property
    def controls(self) -> float:
        """The weight of all the controls."""
        return self.false_positives[-1]


def counts_at_cuts(happened: np.ndarray, risk: np.ndarray, weights: np.ndarray | None = None) -> CutCounts:
    """Count the true and false positives that each distinct risk would give as a threshold."""
    # Negated, because `unique` sorts in rising order.
    negated_risks, level = np.unique(-np.asarray(risk, dtype=float), return_inverse=True)
    cases, controls = cases_and_controls(level, happened, weights, len(negated_risks))
    return CutCounts(-negated_risks, cases.cumsum(), controls.cumsum())


def choose_threshold(
    happened: np.ndarray, risk: np.ndarray, rule: str | float, weights: np.ndarray | None = None
) -> float:
    """Return a threshold from the out-of-fold risks of training rows; positive means risk >= threshold.

    The threshold lies half-way between two observed risks, so that rounding moves no row across it.
    With only one outcome, or no cut that beats guessing under Youden's rule, it is 0.5.

    Parameters
    ----------
    happened : ndarray of bool, shape (rows,)
        Whether each row had the event.
    risk : ndarray of shape (rows,)
        The predicted probability of the event.
    rule : "youden" or float
        Maximise sensitivity + specificity, or take the highest threshold that reaches this sensitivity.
    weights : ndarray of shape (rows,), optional

    References
    ----------
    Youden WJ (1950). Index for rating diagnostic tests. Cancer 3:32-35.
    """
    happened = np.asarray(happened, dtype=bool)
    if happened.all() or not happened.any():
        return EVEN_ODDS
    counts = counts_at_cuts(happened, risk, weights)
    next_lower_risks = np.append(counts.risks[1:], 0)
    cuts = (counts.risks + next_lower_risks) / 2
    if rule == "youden":
        return _youden_threshold(counts, cuts)
    return _threshold_for_sensitivity(counts, cuts, float(rule))


def _youden_threshold(counts: CutCounts, cuts: np.ndarray) -> float:
    # Youden's index times cases times controls. It is not divided, so that ties are exact.
    youden = counts.true_positives * counts.controls - counts.false_positives * counts.cases
    if youden.max() <= 0:
        return EVEN_ODDS
    best_cuts = cuts[youden == youden.max()]
    # For calibrated risks, Youden's threshold is the prevalence. So that breaks a tie.
    prevalence = counts.cases / (counts.cases + counts.controls)
    return float(best_cuts[np.abs(best_cuts - prevalence).argmin()])


def _threshold_for_sensitivity(counts: CutCounts, cuts: np.ndarray, required: float) -> float:
    is_reached = counts.true_positives / counts.cases >= required
    first_to_reach = is_reached.argmax()
    if first_to_reach == len(cuts) - 1:
        # When every row must be called positive, so must a new one with a still lower risk.
        return 0.0
    return float(cuts[first_to_reach])
