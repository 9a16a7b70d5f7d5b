"""Is a model better than guessing, than another model, and than its own luck in being picked?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtr

from gastudy.evaluation.estimate import UNBOUNDED, Estimate, Variance
from gastudy.evaluation.level import ALPHA

CHANCE_AUC = 0.5
BOOTSTRAP_SAMPLES = 1000
# Pairing cancels the luck of the test rows but not that of dealing the folds, which only repeats average away.
# benchmarks/coverage.py is the simulation behind this further share of one repeat's variance.
LUCK_OF_FOLDS = 0.5


@dataclass(frozen=True)
class Difference:
    """One estimate minus another, with its 95% interval and two-sided p-value."""

    difference: float
    low: float
    high: float
    p: float


def paired_difference(first: Estimate, second: Estimate) -> Difference:
    """Compare one metric of two models that were tested on the same splits of the same patients.

    The variance is that of each patient's influence on the one less that on the other: DeLong's, for two AUCs on one
    test set. Against a value known exactly, as the majority's AUC is, the interval is the other's own, shifted.
    """
    difference = first.value - second.value
    if np.isnan(difference):
        return Difference(np.nan, np.nan, np.nan, np.nan)
    if first.is_exact or second.is_exact:
        (first_low, first_high), (second_low, second_high) = first.interval(), second.interval()
        low, high = first_low - second_high, first_high - second_low
        # The standard error is read off the side of the interval that faces zero, so the two never disagree.
        error = (difference - (low if difference > 0 else high)) / ndtri(ALPHA / 2)
        return Difference(difference, low, high, _two_sided_p(difference, Variance(error**2)))

    inflation = first.inflation * (1 if first.design.single_test else 1 + LUCK_OF_FOLDS / first.repeats)
    paired = replace(first, influence=first.influence - second.influence, inflation=inflation, bounds=UNBOUNDED)
    # Two models that made no error may yet differ: allow for one, as far as they rank the patients differently.
    imagined = inflation * _unlikeness(first.ranks, second.ranks) / first.patients**2
    # A variance from a few patients with many rows each is itself uncertain.
    freedom = min(first.freedom, first.patients - 1 if first.rows > first.patients else np.inf)
    spreads = Variance(max(paired.variance, imagined), freedom), paired.between_centres
    margin, p = max(spread.margin for spread in spreads), max(_two_sided_p(difference, spread) for spread in spreads)
    widest = first.bounds[1] - first.bounds[0]
    return Difference(difference, max(difference - margin, -widest), min(difference + margin, widest), p)


def _two_sided_p(difference: float, spread: Variance) -> float:
    if spread.variance == 0:
        return float(difference == 0)
    return float(2 * stdtr(max(spread.freedom, 1), -abs(difference) / np.sqrt(spread.variance)))


def _unlikeness(first: np.ndarray, second: np.ndarray) -> float:
    """0 for the same centred ranks, and about 1 for unrelated ones."""
    return min(float(np.square(first - second).sum() / max(first @ first + second @ second, 1)), 1.0)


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
    constant = np.array([estimate.is_exact for estimate in aucs], dtype=bool)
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
