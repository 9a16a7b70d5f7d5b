"""Choose the risk at which a patient is called positive."""

from typing import NamedTuple

import numpy as np

from gastudy.evaluation.auc import cases_and_controls
from gastudy.outcome.target import EVEN_ODDS

# A threshold that calls no more than this share of the controls negative is useless, and is replaced by 0.
LEAST_SHARE_CLEARED = 0.01
# Floating point can put sensitivity × cases just above a whole number, which must not demand one more case.
_ROUNDING_ERROR = 1e-9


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
        Maximise sensitivity + specificity, or take the highest threshold that is expected to reach this sensitivity in
        new patients. With too few cases to expect that of any, it is the highest that misses none.
    weights : ndarray of shape (rows,), optional

    References
    ----------
    Youden WJ (1950). Index for rating diagnostic tests. Cancer 3:32-35.

    Wilks SS (1941). Determination of sample sizes for setting tolerance limits. Annals of Mathematical Statistics
    12:91-96.
    """
    happened = np.asarray(happened, dtype=bool)
    if happened.all() or not happened.any():
        return EVEN_ODDS
    counts = counts_at_cuts(happened, risk, weights)
    next_lower_risks = np.append(counts.risks[1:], 0)
    cuts = (counts.risks + next_lower_risks) / 2
    if rule == "youden":
        return _youden_threshold(counts, cuts)
    case_weights = np.ones(happened.sum()) if weights is None else weights[happened]
    return _threshold_for_sensitivity(counts, cuts, float(rule), case_weights)


def _youden_threshold(counts: CutCounts, cuts: np.ndarray) -> float:
    # Youden's index times cases times controls. It is not divided, so that ties are exact.
    youden = counts.true_positives * counts.controls - counts.false_positives * counts.cases
    if youden.max() <= 0:
        return EVEN_ODDS
    best_cuts = cuts[youden == youden.max()]
    # For calibrated risks, Youden's threshold is the prevalence. So that breaks a tie.
    prevalence = counts.cases / (counts.cases + counts.controls)
    return float(best_cuts[np.abs(best_cuts - prevalence).argmin()])


def _threshold_for_sensitivity(counts: CutCounts, cuts: np.ndarray, required: float, case_weights: np.ndarray) -> float:
    # A new case falls below the k-th lowest of n cases with a chance of k / (n + 1). So the sensitivity must hold with
    # one more case, which counts as missed. That case has the weighted mean of the cases' weights.
    one_case = np.average(case_weights, weights=case_weights)
    to_find = min(required * (counts.cases + one_case), counts.cases)
    is_reached = counts.true_positives >= to_find - _ROUNDING_ERROR
    first_to_reach = is_reached.argmax()
    if first_to_reach == len(cuts) - 1:
        # When every row must be called positive, so must a new one with a still lower risk.
        return 0.0
    return float(cuts[first_to_reach])


class LabelledRisks(NamedTuple):
    """Some training rows' risks of an event, whether each had it, and how much each counts."""

    happened: np.ndarray
    risk: np.ndarray
    weights: np.ndarray

    def threshold(self, rule: str | float) -> float:
        """The threshold that `choose_threshold` gives these rows."""
        return choose_threshold(self.happened, self.risk, rule, self.weights)

    def mirrored(self) -> "LabelledRisks":
        """These rows with event and non-event exchanged, so that sensitivity becomes specificity."""
        return LabelledRisks(~self.happened, 1 - self.risk, self.weights)


def bound_for_sensitivity(required: float, own: LabelledRisks, *others: LabelledRisks) -> float:
    """Return a threshold that keeps a sensitivity under the model's own risks and the others, as those out of fold.

    Out-of-fold risks are not overfitted, but come from other fits. Under the final model, many cases may share a risk
    just below the out-of-fold threshold. The result is 0 if it would call practically every training control positive.
    """
    threshold = min(risks.threshold(required) for risks in (own, *others))
    controls = own.weights[~own.happened].sum()
    cleared = own.weights[~own.happened & (own.risk < threshold)].sum()
    return threshold if cleared > LEAST_SHARE_CLEARED * controls else 0.0


def bound_for_specificity(required: float, own: LabelledRisks, *others: LabelledRisks) -> float:
    """The mirror image of `bound_for_sensitivity`. It is 1 if practically no training case would lie above it."""
    return 1 - bound_for_sensitivity(required, own.mirrored(), *(risks.mirrored() for risks in others))
