"""Every held-out metric of one model and target, each as an estimate with an interval."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gastudy.evaluation.calibration import calibration_intercept, calibration_slope
from gastudy.evaluation.estimate import RATIO, SHARE, UNBOUNDED, Estimate
from gastudy.evaluation.held_out import HeldOut
from gastudy.outcome.target import ranked_classes

# With fewer patients in a class, DeLong's test finds differences in noise up to twice as often as it should.
FEWEST_FOR_DELONG = 10
# The metrics that mean nothing for a score which only ranks the patients.
NEED_PROBABILITIES = frozenset(
    {"brier", "net_benefit", "calibration_slope", "calibration_intercept", "expected_risk", "observed_expected"}
)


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
        yield from _overall_calibration(held_out.against_rest(positive), None)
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
        yield from _overall_calibration(one_class, code)
        if not two_classes:
            yield code, "calibration_slope", calibration_slope(one_class)
            yield code, "auc", auc_estimate(one_class)
            yield code, "specificity", recall(one_class, 0)
            yield code, "npv", precision(one_class, 0)


def _overall_calibration(one_class: HeldOut, code: int | None) -> Iterator[tuple[int | None, str, Estimate]]:
    for metric in (calibration_intercept, observed_risk, expected_risk, observed_expected):
        yield code, metric.__name__, metric(one_class)


def auc_estimate(held_out: HeldOut) -> Estimate:
    """Estimate the AUC within each test fold, averaged over the folds that have one."""
    fit, result = held_out.fit, held_out.foldwise_auc
    if np.isnan(result.value):
        return held_out.undefined()
    deviations = result.deviations
    if held_out.centre is not None:
        # A centre's cases and its controls each carry all of its distance from the mean, which must count only once.
        deviations = deviations - (np.bincount(fit, deviations) / 2 / np.maximum(np.bincount(fit), 1))[fit]
    repeat_of_fit = np.zeros(len(result.say), dtype=int)
    repeat_of_fit[fit] = held_out.repeat
    say_of_repeat = np.bincount(repeat_of_fit, result.say, held_out.n_repeats)
    deviations = deviations * result.say[fit] / np.where(say_of_repeat > 0, say_of_repeat, 1)[held_out.repeat]

    counted = result.say[fit] > 0
    class_sizes = np.array([held_out.size(counted & (held_out.actual == code)) for code in range(held_out.n_classes)])
    sizes = []
    for code in ranked_classes(held_out.n_classes):
        cases, controls = class_sizes[code], held_out.size(counted & (held_out.actual != code))
        if cases.all():
            # Mann-Whitney's variance by chance, (m + n + 1) / 12mn, is that of a share among this many patients.
            sizes.append(3 * cases * controls / (cases + controls + 1))
    patients = class_sizes[:, 0]
    if not held_out.cross_validated:
        # DeLong divides by one less than each class's size.
        deviations = deviations * np.sqrt(patients / np.maximum(patients - 1, 1))[held_out.actual]
    value, bounds = (0.5, (0.5, 0.5)) if held_out.is_constant else (result.value, SHARE)
    estimate = held_out.estimate(value, deviations, say_of_repeat > 0, _harmonic_mean(sizes), bounds)
    # A variance from a few cases is itself uncertain.
    freedom = _welch_freedom(patients[patients > 0])
    if patients[patients > 0].min() < FEWEST_FOR_DELONG:
        estimate = replace(estimate, freedom=freedom)
    if not held_out.cross_validated:
        # The other schemes' intervals are Clopper and Pearson's or near them, and wide enough as they are.
        return estimate
    variance_of_t = max(freedom, 3) / (max(freedom, 3) - 2)
    return replace(estimate, inflation=estimate.inflation * variance_of_t)


def _welch_freedom(patients: np.ndarray) -> float:
    return float((1 / patients).sum() ** 2 / (patients**-2 / np.maximum(patients - 1, 1)).sum())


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
    recalls = [recall(held_out, int(code)) for code in np.unique(held_out.actual[held_out.known])]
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
    counts = np.maximum(held_out.by_repeat(True), 1)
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
    deviations = held_out.weights * shift / (room * counts)[repeat]
    # An error costs kappa 1 / (patients x room); on a range of 2, that is one error among twice as many.
    size = 2 * held_out.size() * room[defined].mean()
    return held_out.estimate(kappas[defined].mean(), deviations, defined, size, (-1.0, 1.0))


def brier(held_out: HeldOut) -> Estimate:
    """Estimate the mean squared error of the probabilities: 0 to 1 for two classes, 0 to 2 summed over more."""
    errors = held_out.probabilities - np.eye(held_out.n_classes)[held_out.actual]
    half = held_out.mean(np.square(errors).sum(axis=1) / 2)
    if held_out.n_classes == 2:
        return half
    return replace(half, value=2 * half.value, influence=2 * half.influence, bounds=(0.0, 2.0))


def net_benefit(held_out: HeldOut, threshold: float, code: int = 1) -> Estimate:
    """Estimate the true positives a patient, less the false positives at the threshold's odds, for one class."""
    worth = np.where(held_out.actual == code, 1, -threshold / (1 - threshold))
    return held_out.mean(worth * (held_out.probabilities[:, code] >= threshold), bounds=UNBOUNDED)


def observed_risk(held_out: HeldOut) -> Estimate:
    """Estimate the share of code 1. With follow-up it is Kaplan and Meier's, or Aalen and Johansen's."""
    return held_out.mean(held_out.actual)


def expected_risk(held_out: HeldOut) -> Estimate:
    """Estimate the mean probability of code 1. It is known for the rows that were lost too, so it takes no weights."""
    return replace(held_out, follow_up=None).mean(held_out.probabilities[:, 1])


def observed_expected(held_out: HeldOut) -> Estimate:
    """Estimate observed over expected risk: 1 is ideal, and more means that the risks are too low."""
    observed, expected = observed_risk(held_out), expected_risk(held_out)
    if expected.value == 0:
        return held_out.undefined()
    ratio = observed.value / expected.value
    influence = (observed.influence - ratio * expected.influence) / expected.value
    # One event moves the ratio by one over the number expected.
    patients, rows = observed.patients * expected.value, observed.rows * expected.value
    return replace(observed, value=ratio, influence=influence, patients=patients, rows=rows, bounds=RATIO)


def _harmonic_mean(sizes: list[np.ndarray]) -> np.ndarray:
    return 1 / np.mean(1 / np.array(sizes), axis=0)
