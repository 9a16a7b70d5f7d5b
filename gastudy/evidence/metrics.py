"""Every held-out metric of one model and target, each as an estimate with an interval."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gastudy.evidence.auc import foldwise_auc, ranked_classes
from gastudy.evidence.calibration import calibration_intercept, calibration_slope
from gastudy.evidence.estimate import Estimate
from gastudy.evidence.held_out import HeldOut


def all_metrics(held_out: HeldOut, positive: int | None) -> Iterator[tuple[int | None, str, Estimate]]:
    """Yield (class code, or None for an overall figure; metric; estimate).

    Sensitivity, specificity, PPV and NPV are overall figures only for two classes of which one is `positive`.
    """
    yield None, "auc", auc_estimate(held_out)
    yield None, "accuracy", accuracy(held_out)
    yield None, "balanced_accuracy", balanced_accuracy(held_out)
    yield None, "kappa", kappa(held_out)
    yield None, "brier", brier(held_out)
    two_classes = held_out.n_classes == 2
    if two_classes:
        yield None, "calibration_slope", calibration_slope(held_out)
    if two_classes and positive is not None:
        yield None, "calibration_intercept", calibration_intercept(held_out.against_rest(positive))
        yield None, "sensitivity", recall(held_out, positive)
        yield None, "specificity", recall(held_out, 1 - positive)
        yield None, "ppv", precision(held_out, positive)
        yield None, "npv", precision(held_out, 1 - positive)
    for code in range(held_out.n_classes):
        yield code, "recall", recall(held_out, code)
        yield code, "precision", precision(held_out, code)
        if two_classes and positive is not None:
            continue
        one_class = held_out.against_rest(code)
        yield code, "calibration_intercept", calibration_intercept(one_class)
        if not two_classes:
            yield code, "calibration_slope", calibration_slope(one_class)
            yield code, "auc", auc_estimate(one_class)
            yield code, "specificity", recall(one_class, 0)
            yield code, "npv", precision(one_class, 0)


def auc_estimate(held_out: HeldOut) -> Estimate:
    """Estimate the AUC within each test fold, averaged over the folds that have one."""
    result = foldwise_auc(held_out.actual, held_out.probabilities, held_out.fit)
    if np.isnan(result.value):
        return held_out.undefined()
    repeat_of_fit = np.zeros(len(result.scored), dtype=int)
    repeat_of_fit[held_out.fit] = held_out.repeat
    folds = np.bincount(repeat_of_fit, result.scored, held_out.n_repeats)
    deviations = result.deviations / np.maximum(folds, 1)[held_out.repeat]

    counted = result.scored[held_out.fit]
    sizes = []
    for code in ranked_classes(held_out.n_classes):
        is_case = held_out.actual == code
        cases, controls = held_out.size(counted & is_case), held_out.size(counted & ~is_case)
        if cases.all():
            # Mann-Whitney's variance by chance, (m + n + 1) / 12mn, is that of a share among this many patients.
            sizes.append(3 * cases * controls / (cases + controls + 1))
    bounds = (0.5, 0.5) if held_out.is_constant else (0.0, 1.0)
    estimate = held_out.estimate(result.value, deviations, folds > 0, _harmonic_mean(sizes), bounds)
    if not held_out.cross_validated:
        # The other schemes' intervals are Clopper and Pearson's or near them, and wide enough as they are.
        return estimate
    return replace(estimate, inflation=estimate.inflation * _small_class_factor(held_out, counted))


def _small_class_factor(held_out: HeldOut, counted: np.ndarray) -> float:
    """The variance of Student's t at Welch's degrees of freedom: a variance from a few cases is itself uncertain."""
    codes = np.unique(held_out.actual[counted])
    patients = np.array([held_out.size(counted & (held_out.actual == code))[0] for code in codes])
    freedom = max((1 / patients).sum() ** 2 / (patients**-2 / np.maximum(patients - 1, 1)).sum(), 3)
    return float(freedom / (freedom - 2))


def accuracy(held_out: HeldOut) -> Estimate:
    """Estimate the share of rows that are classed rightly."""
    return held_out.mean(held_out.predicted == held_out.actual)


def recall(held_out: HeldOut, code: int) -> Estimate:
    """Estimate the share of a class's rows that are called by its name."""
    return held_out.mean(held_out.predicted == code, held_out.actual == code)


def precision(held_out: HeldOut, code: int) -> Estimate:
    """Estimate the share of the rows called by a class's name that belong to it."""
    return held_out.mean(held_out.actual == code, held_out.predicted == code)


def balanced_accuracy(held_out: HeldOut) -> Estimate:
    """Estimate the mean recall of the classes that were tested; undefined for a single class."""
    recalls = [recall(held_out, int(code)) for code in np.unique(held_out.actual)]
    if len(recalls) < 2:
        return held_out.undefined()
    repeats = max(part.repeats for part in recalls)
    # A class that some repeats lack keeps its whole variance.
    influence = np.mean([part.influence * np.sqrt(repeats / part.repeats) for part in recalls], axis=0)
    patients, rows = len(recalls) * _harmonic_mean([np.array([part.patients, part.rows]) for part in recalls])
    value = float(np.mean([part.value for part in recalls]))
    return replace(recalls[0], value=value, influence=influence, repeats=repeats, patients=patients, rows=rows)


def kappa(held_out: HeldOut) -> Estimate:
    """Estimate Cohen's kappa, the agreement with the true class beyond what the class shares give by chance."""
    repeat, codes = held_out.repeat, range(held_out.n_classes)
    everyone = np.ones(len(repeat), dtype=bool)
    counts = np.maximum(held_out.by_repeat(everyone), 1)
    actual_shares = np.array([held_out.by_repeat(held_out.actual == code) for code in codes]) / counts
    predicted_shares = np.array([held_out.by_repeat(held_out.predicted == code) for code in codes]) / counts
    defined = np.count_nonzero(actual_shares, axis=0) > 1
    if not defined.any():
        return held_out.undefined()
    right = held_out.actual == held_out.predicted
    agreement, chance = held_out.by_repeat(right) / counts, (actual_shares * predicted_shares).sum(axis=0)
    room = np.where(defined, 1 - chance, np.inf)
    kappas = (agreement - chance) / room
    chance_shift = actual_shares[held_out.predicted, repeat] + predicted_shares[held_out.actual, repeat]
    shift = right - agreement[repeat] - (1 - kappas[repeat]) * (chance_shift - 2 * chance[repeat])
    deviations = shift / (room * counts)[repeat]
    # An error costs kappa 1 / (patients x room); on a range of 2, that is one error among twice as many.
    size = 2 * held_out.size(everyone) * room[defined].mean()
    return held_out.estimate(kappas[defined].mean(), deviations, defined, size, (-1.0, 1.0))


def brier(held_out: HeldOut) -> Estimate:
    """Estimate the mean squared error of the probabilities: 0 to 1 for two classes, 0 to 2 summed over more."""
    errors = held_out.probabilities - np.eye(held_out.n_classes)[held_out.actual]
    half = held_out.mean(np.square(errors).sum(axis=1) / 2)
    if held_out.n_classes == 2:
        return half
    return replace(half, value=2 * half.value, influence=2 * half.influence, bounds=(0.0, 2.0))


def _harmonic_mean(sizes: list[np.ndarray]) -> np.ndarray:
    return 1 / np.mean(1 / np.array(sizes), axis=0)
