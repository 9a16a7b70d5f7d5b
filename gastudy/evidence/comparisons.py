"""Is a model better than guessing, than another model, and than its own luck in being picked?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from gastudy.evidence.estimate import Estimate
from gastudy.evidence.level import ALPHA

CHANCE_AUC = 0.5
BOOTSTRAP_SAMPLES = 1000


@dataclass(frozen=True)
class Difference:
    """One estimate minus another, with its 95% interval and two-sided p-value."""

    difference: float
    low: float
    high: float
    p: float


def paired_difference(first: Estimate, second: Estimate) -> Difference:
    """Compare one metric of two models that were tested on the same splits of the same patients.

    The interval is recovered from the two estimates' own limits and their correlation over patients, so it stays
    sensible at an AUC of 1, and against the majority's exact 0.5 it is the AUC's own interval, shifted.
    """
    difference = first.value - second.value
    if np.isnan(difference):
        return Difference(np.nan, np.nan, np.nan, np.nan)
    correlation = _correlation(first, second)
    first_below, first_above = np.abs(np.subtract(first.interval(), first.value))
    second_below, second_above = np.abs(np.subtract(second.interval(), second.value))
    below, above = (
        float(np.sqrt(max(one**2 + other**2 - 2 * correlation * one * other, 0)))
        for one, other in ((first_below, second_above), (first_above, second_below))
    )
    # The standard error is read off the side of the interval that faces zero, so the two never disagree.
    error = (below if difference > 0 else above) / -ndtri(ALPHA / 2)
    p = 2 * ndtr(-abs(difference) / error) if difference else 1.0
    return Difference(difference, difference - below, difference + above, float(p))


def _correlation(first: Estimate, second: Estimate) -> float:
    """Correlate two estimates over patients, with the imagined error of each taken as its own."""
    covariance = float((first.influence * second.influence).sum()) / first.repeats
    spreads = [part.variance / part.inflation + part.patients**-2 for part in (first, second)]
    return covariance / float(np.sqrt(np.prod(spreads)))


def holm(p_values: Sequence[float] | np.ndarray) -> np.ndarray:
    """Return Holm's adjusted p-values. NaN stays NaN and does not count as a test."""
    raw = np.asarray(p_values, dtype=float)
    order = np.argsort(raw, kind="stable")[: np.count_nonzero(~np.isnan(raw))]
    adjusted = np.full(len(raw), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(raw[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def signal_p_values(aucs: Sequence[Estimate]) -> np.ndarray:
    """Test every AUC of a study against guessing, corrected for their number; a signal is a p-value below `ALPHA`.

    The one-sided p-value is doubled, so that no signal is claimed while the 95% interval still holds 0.5.
    A constant predictor has p = 1 and is not counted, since it could never make a claim.
    """
    constant = np.array([estimate.bounds == (CHANCE_AUC, CHANCE_AUC) for estimate in aucs], dtype=bool)
    raw = np.array([np.nan if np.isnan(estimate.value) else 2 * estimate.p_above(CHANCE_AUC) for estimate in aucs])
    return np.where(constant, 1.0, holm(np.where(constant, np.nan, raw)))


def best_corrected(candidates: Sequence[Estimate], rng: np.random.Generator) -> tuple[int, Estimate]:
    """Return the index of the highest estimate, and that estimate less the luck of having picked it (BBC-CV).

    Each bootstrap sample of patients picks its own winner, which is scored on the patients that it left out.
    The scores are first-order in the patients' influence, so the cost does not grow with folds or repeats.
    """
    values = np.array([candidate.value for candidate in candidates])
    best = int(values.argmax())
    if len(candidates) == 1:
        return best, candidates[best]
    influence = np.array([candidate.influence.sum(axis=0) / candidate.repeats for candidate in candidates])
    n_patients = influence.shape[1]
    losses = []
    for _ in range(BOOTSTRAP_SAMPLES):
        draws = np.bincount(rng.integers(n_patients, size=n_patients), minlength=n_patients)
        left_out = draws == 0
        if left_out.any():
            winner = (values + influence @ draws).argmax()
            scores = values + influence @ left_out / left_out.mean()
            losses.append(scores[best] - scores[winner])
    optimism = max(float(np.mean(losses)), 0.0) if losses else 0.0
    return best, replace(candidates[best], value=values[best] - optimism)


def permutation_p_value(observed: float, shuffled: np.ndarray) -> float:
    """Return the share of runs, the real one included, that scored at least as well as the real one."""
    if np.isnan(observed):
        return np.nan
    # Equal AUCs can differ in their last digits, having been summed in another order.
    return (1 + int((shuffled >= observed - 1e-12).sum())) / (1 + len(shuffled))
