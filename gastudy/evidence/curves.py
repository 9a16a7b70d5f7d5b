"""The points of the ROC, calibration, decision and risk figures, each for the two-class problem of code 1.

They lie on fixed grids or in bins, so their size does not grow with the cohort and no point is one patient's.
"""

import numpy as np

from gastudy.evidence.held_out import HeldOut
from gastudy.evidence.thresholds import counts_at_cuts

Columns = dict[str, np.ndarray]

_PERCENTS = np.arange(101) / 100
_RISK_EDGES = np.arange(11) / 10
_MAX_CALIBRATION_BINS = 10
_PATIENTS_PER_BIN = 15


def roc_curve(held_out: HeldOut) -> Columns:
    """Average the folds' ROC curves at each false-positive rate, so that the area is the reported AUC."""
    order = np.argsort(held_out.fit, kind="stable")
    curves = []
    for rows in np.split(order, np.flatnonzero(np.diff(held_out.fit[order])) + 1):
        is_case = held_out.actual[rows] == 1
        if is_case.any() and not is_case.all():
            _, hits, false_alarms = counts_at_cuts(is_case, held_out.probabilities[rows, 1])
            curves.append(
                np.interp(_PERCENTS, np.append(0, false_alarms / false_alarms[-1]), np.append(0, hits / hits[-1]))
            )
    if not curves:
        return {"fpr": np.empty(0), "tpr": np.empty(0)}
    return {"fpr": np.append(0, _PERCENTS), "tpr": np.append(0, np.mean(curves, axis=0))}


def calibration_curve(held_out: HeldOut) -> Columns:
    """Compare predicted with observed risk in bins of equal size; `n` is a bin's rows in an average repeat."""
    risk = held_out.probabilities[:, 1]
    patients, _ = held_out.size(np.ones(len(risk), dtype=bool))
    n_bins = 1 if held_out.is_constant else int(np.clip(patients // _PATIENTS_PER_BIN, 2, _MAX_CALIBRATION_BINS))
    # Binned by mid-rank, so that equal risks stay together and a crisp model's two values still get two bins.
    _, level, counts = np.unique(risk, return_inverse=True, return_counts=True)
    bins = ((counts.cumsum() - counts / 2) * n_bins // len(risk))[level]
    points = []
    for number in np.unique(bins):
        in_bin = held_out.take(bins == number)
        observed = in_bin.mean(in_bin.actual)
        predicted = in_bin.mean(in_bin.probabilities[:, 1])
        points.append((predicted.value, observed.value, *observed.interval(), len(in_bin.actual) / held_out.n_repeats))
    return dict(zip(("predicted", "observed", "low", "high", "n"), np.transpose(points), strict=True))


def decision_curve(held_out: HeldOut) -> Columns:
    """Give the net benefit of treating those whose risk reaches each threshold, and of treating everyone."""
    thresholds = _PERCENTS[1:-1]
    levels, hits, false_alarms = counts_at_cuts(held_out.actual == 1, held_out.probabilities[:, 1])
    treated = np.searchsorted(-levels, -thresholds, side="right")
    hits, false_alarms = np.append(0, hits) / len(held_out.actual), np.append(0, false_alarms) / len(held_out.actual)
    odds = thresholds / (1 - thresholds)
    return {
        "threshold": thresholds,
        "net_benefit": hits[treated] - odds * false_alarms[treated],
        "treat_all": hits[-1] - odds * false_alarms[-1],
    }


def risk_distribution(risk: np.ndarray) -> Columns:
    """Give the share of some rows' predicted risks in each tenth of the range."""
    counts, _ = np.histogram(np.clip(risk, 0, 1), _RISK_EDGES)
    return {"bin_low": _RISK_EDGES[:-1], "bin_high": _RISK_EDGES[1:], "share": counts / len(risk)}
