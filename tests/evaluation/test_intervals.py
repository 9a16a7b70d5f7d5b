from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import binomtest

from benchmarks.coverage import Setting, measure
from gastudy.evaluation import curves
from gastudy.evaluation.calibration import smooth_calibration
from gastudy.evaluation.held_out import HeldOut
from gastudy.evaluation.metrics import accuracy, auc_estimate
from gastudy.outcome.follow_up import FollowUp


def width(estimate):
    return np.diff(estimate.interval()).item()


def repeated(held_out, times):
    """The same predictions again, as further repeats."""
    rows = np.tile(np.arange(len(held_out.actual)), times)
    copy = np.repeat(np.arange(times), len(held_out.actual))
    more = held_out.take(rows)
    return replace(more, repeat=more.repeat + copy * held_out.n_repeats, fit=more.fit + copy * (held_out.fit.max() + 1))


@pytest.mark.parametrize(("right", "rows"), [(0, 1), (1, 1), (0, 12), (5, 12), (12, 12), (999, 1000)])
def test_one_test_set_gets_the_exact_binomial_interval(one_test_set, right, rows):
    estimate = accuracy(one_test_set(np.ones(rows), np.arange(rows) < right))
    assert estimate.interval() == approx(tuple(binomtest(right, rows).proportion_ci()))


def test_auc_variance_is_delongs(one_test_set):
    rng = np.random.default_rng(0)
    actual = np.arange(300) < 100
    risk = (rng.random(300) * 0.7 + 0.3 * actual).round(1)
    wins = (np.sign(risk[actual, None] - risk[~actual]) + 1) / 2
    delong = wins.mean(axis=1).var(ddof=1) / 100 + wins.mean(axis=0).var(ddof=1) / 200
    assert auc_estimate(one_test_set(actual, risk)).variance == approx(delong)


@pytest.mark.parametrize("classes", [2, 3])
def test_every_variance_is_near_the_jackknifes_over_patients(metrics_of, simulated, classes):
    held_out = simulated(patients=70, classes=classes, folds=1, repeats=3)
    # The three repeats become three alike records of each patient in one test set.
    held_out = replace(held_out, repeat=0 * held_out.repeat, fit=0 * held_out.fit, cross_validated=False)
    left_out = [[one.value for *_, one in metrics_of(held_out.take(held_out.patient != n))] for n in range(70)]
    errors = [np.sqrt(estimate.variance) for *_, estimate in metrics_of(held_out)]
    assert errors == approx(np.sqrt(69 * np.var(left_out, axis=0)), rel=0.12)


@pytest.mark.parametrize("scheme", ["cv", "holdout", "external"])
def test_repeats_do_not_narrow_any_interval(metrics_of, simulated, scheme):
    once = replace(simulated(repeats=1), cross_validated=scheme == "cv")
    for (*_, first), (*_, second) in zip(metrics_of(once), metrics_of(repeated(once, 10)), strict=True):
        assert second.interval() == approx(first.interval())


def test_copies_of_a_patients_record_do_not_narrow_any_interval(metrics_of, simulated):
    once = simulated()
    copied = once.take(np.tile(np.arange(len(once.actual)), 6))
    for (*_, first), (*_, second) in zip(metrics_of(once), metrics_of(copied), strict=True):
        assert 0.99 * width(first) < width(second) < 1.06 * width(first)


def test_repeated_hold_out_gains_by_new_patients_only(simulated):
    everyone = replace(simulated(patients=400, repeats=40, folds=1), cross_validated=False)
    tested = everyone.take(np.random.default_rng(0).random(len(everyone.actual)) < 0.25)
    first, five, forty = (width(accuracy(tested.take(tested.repeat < repeats))) for repeats in (1, 5, 40))
    assert first > five > forty > width(accuracy(everyone))


def test_a_perfect_score_is_still_uncertain(simulated):
    few, many = (auc_estimate(simulated(patients=patients, signal=20)) for patients in (24, 400))
    assert few.value == many.value == few.interval()[1] == 1
    assert few.interval()[0] < 0.85 < 0.97 < many.interval()[0] < 1


@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    st.lists(st.tuples(*[st.integers(0, top) for top in (2, 4, 2, 1, 5)]), min_size=1, max_size=30),
    st.sampled_from([2, 3]),
    st.sampled_from(["cv", "holdout", "external", "centres"]),
    st.booleans(),
)
@pytest.mark.filterwarnings("error")
def test_any_predictions_give_an_ordered_interval_or_none(event_of, metrics_of, rows, classes, scheme, followed):
    actual, score, repeat, fold, patient = np.array(rows).T
    probabilities = np.column_stack([score / 4] + [(1 - score / 4) / (classes - 1)] * (classes - 1))
    predicted = probabilities.argmax(axis=1)
    held_out = HeldOut(actual % classes, predicted, probabilities, repeat, 2 * repeat + fold, patient, scheme == "cv")
    if scheme == "centres":
        held_out = replace(held_out, patient=2 * patient + fold, centre=fold, cross_validated=True)
    if followed:
        follow_up = FollowUp(patient + 0.0, actual, horizon=3)
        held_out = replace(held_out, actual=np.maximum(follow_up.codes, 0), follow_up=follow_up)
    for draw in (curves.roc_curve, curves.calibration_curve, curves.decision_curve, smooth_calibration):
        assert all(np.isfinite(column).all() for column in draw(event_of(held_out)).values())
    for _, name, estimate in [*metrics_of(held_out), *curves.at_thresholds(event_of(held_out))]:
        low, high = estimate.interval()
        floor, ceiling = estimate.bounds
        assert np.isnan([low, estimate.value, high]).all() or floor <= low <= estimate.value <= high <= ceiling, name


def test_intervals_cover_the_truth_in_simulation():
    noise, signal = (measure(Setting("", 100, best_auc, repeats=2, most_records=3), 100) for best_auc in (0.5, 0.9))
    for name in ("AUC, %", "accuracy, %"):
        assert 0.93 <= np.mean([noise[name], signal[name]]).round(9) <= 0.99
    assert noise["signal, %"] <= 0.05
    assert signal["signal, %"] >= 0.9


def test_five_cases_do_not_make_a_signal_of_noise():
    noise = measure(Setting("", 100, 0.5, repeats=1, prevalence=0.02), 150)
    assert noise["AUC, %"].mean() >= 0.93 and noise["signal, %"] <= 0.05
