"""The points of the ROC, calibration, decision and risk figures, each for the two-class problem of code 1.

They lie on fixed grids or in bins of several patients, so their size does not grow with the cohort.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import logit

from gastudy.data.small_groups import FEWEST_PATIENTS
from gastudy.evaluation.estimate import Estimate
from gastudy.evaluation.held_out import HeldOut
from gastudy.evaluation.metrics import net_benefit, observed_risk
from gastudy.evaluation.thresholds import counts_at_cuts

Columns = dict[str, np.ndarray]

_PERCENTS = np.arange(101) / 100
_RISK_EDGES = np.arange(11) / 10
_MAX_CALIBRATION_BINS = 10
_PATIENTS_PER_BIN = 15
_ROUND_THRESHOLDS = np.array([1, 2, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95]) / 100
_THRESHOLDS_LISTED = 6


def roc_curve(held_out: HeldOut) -> Columns:
    """Average the folds' ROC curves at each false-positive rate, so that the area is the reported AUC."""
    say = held_out.foldwise_auc.say
    if not say.any():
        return {"fpr": np.empty(0), "tpr": np.empty(0)}
    curves = []
    for rows in np.split(np.argsort(held_out.fit, kind="stable"), np.bincount(held_out.fit).cumsum()[:-1]):
        if len(rows) and say[held_out.fit[rows[0]]]:
            is_case, risk = held_out.actual[rows] == 1, held_out.probabilities[rows, 1]
            _, hits, false_alarms = counts_at_cuts(is_case, risk, held_out.weights[rows])
            curves.append(
                np.interp(_PERCENTS, np.append(0, false_alarms / false_alarms[-1]), np.append(0, hits / hits[-1]))
            )
    return {"fpr": np.append(0, _PERCENTS), "tpr": np.append(0, np.average(curves, axis=0, weights=say[say > 0]))}


def calibration_curve(held_out: HeldOut) -> Columns:
    """Compare predicted with observed risk in bins of equal size; `n` is a bin's rows in an average repeat."""
    risk = held_out.probabilities[:, 1]
    patients, _ = held_out.size()
    n_bins = 1 if held_out.is_constant else int(np.clip(patients // _PATIENTS_PER_BIN, 2, _MAX_CALIBRATION_BINS))
    points = []
    for in_bin in large_enough(held_out, equal_bins(risk, n_bins)).values():
        observed, predicted = held_out.mean(held_out.actual, in_bin), held_out.mean(risk, in_bin)
        points.append((predicted.value, observed.value, *observed.interval(), in_bin.sum() / held_out.n_repeats))
    return dict(zip(("predicted", "observed", "low", "high", "n"), np.reshape(points, (-1, 5)).T, strict=True))


def decision_curve(held_out: HeldOut) -> Columns:
    """Give the net benefit of treating those whose risk reaches each threshold, and of treating everyone."""
    thresholds = _PERCENTS[1:-1] if held_out.known.any() else np.empty(0)
    shares = held_out.weights / max(held_out.weights.sum(), 1)
    levels, hits, false_alarms = counts_at_cuts(held_out.actual == 1, held_out.probabilities[:, 1], shares)
    treated = np.searchsorted(-levels, -thresholds, side="right")
    hits, false_alarms = np.append(0, hits), np.append(0, false_alarms)
    odds = thresholds / (1 - thresholds)
    return {
        "threshold": thresholds,
        "net_benefit": hits[treated] - odds * false_alarms[treated],
        "treat_all": hits[-1] - odds * false_alarms[-1],
    }


def risk_distribution(held_out: HeldOut, among: np.ndarray) -> Columns:
    """Give the share of some rows' predicted risks in each tenth of the range; nothing if they are too few."""
    tenths = np.digitize(held_out.probabilities[:, 1], _RISK_EDGES[1:-1])
    bins = large_enough(held_out, tenths, among)
    weights = np.bincount(list(bins), [held_out.weights[in_bin].sum() for in_bin in bins.values()], 10)
    shown = slice(None if bins else 0)
    return {
        "bin_low": _RISK_EDGES[:-1][shown],
        "bin_high": _RISK_EDGES[1:][shown],
        "share": weights[shown] / weights.sum(),
    }


def at_thresholds(held_out: HeldOut) -> Iterator[tuple[float, str, Estimate]]:
    """Yield (threshold, metric, estimate) for the round thresholds nearest to the observed risk.

    A threshold is left out unless several patients lie above it, and between it and the last.
    """
    risk, is_case = held_out.probabilities[:, 1], held_out.actual == 1
    distance = np.abs(logit(_ROUND_THRESHOLDS) - logit(observed_risk(held_out).value))
    last = 0.0
    for threshold in np.sort(_ROUND_THRESHOLDS[np.argsort(distance)[:_THRESHOLDS_LISTED]]).tolist():
        flagged = risk >= threshold
        if min(held_out.patients(flagged), held_out.patients(~flagged & (risk >= last))) >= FEWEST_PATIENTS:
            last = threshold
            yield threshold, "flagged", held_out.mean(flagged)
            yield threshold, "sensitivity", held_out.mean(flagged, is_case)
            yield threshold, "specificity", held_out.mean(~flagged, ~is_case)
            yield threshold, "ppv", held_out.mean(is_case, flagged)
            yield threshold, "npv", held_out.mean(~is_case, ~flagged)
            yield threshold, "net_benefit", net_benefit(held_out, threshold)


def equal_bins(values: np.ndarray, n_bins: int) -> np.ndarray:
    """Bin by mid-rank, so that equal values stay together and a crisp model's two values still get two bins."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ((counts.cumsum() - counts / 2) * n_bins // len(values)).astype(int)[level]


def large_enough(held_out: HeldOut, bins: np.ndarray, among: np.ndarray | bool = True) -> dict[int, np.ndarray]:
    """Return the mask of each bin of `among`, after those with too few patients have joined the nearest other."""
    if held_out.patients(among) < FEWEST_PATIENTS:
        return {}
    patients = np.array([held_out.patients(among & (bins == number)) for number in range(bins.max() + 1)])
    kept = np.flatnonzero(patients >= FEWEST_PATIENTS)
    if not len(kept):
        kept = np.array([np.median(bins[among & held_out.known])], dtype=int)
    joined = kept[np.abs(np.arange(len(patients))[:, None] - kept).argmin(axis=1)][bins]
    return {int(number): among & (joined == number) for number in kept}
