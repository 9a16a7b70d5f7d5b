from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from benchmarks.coverage import Setting, measure_width
from gastudy.evaluation.comparisons import paired_difference
from gastudy.evaluation.held_out import HeldOut
from gastudy.evaluation.instability import instability, training_turnover
from gastudy.evaluation.metrics import auc_estimate, brier, observed_risk, sensitivity

PATIENTS, REPEATS = 300, 4


def deal(folds, repeats=REPEATS, patients=PATIENTS):
    rng = np.random.default_rng(0)
    return np.array([rng.permutation(patients) % folds for _ in range(repeats)])


def predictions(score):
    """Five-fold predictions from scores of shape (repeats, patients). Every third patient is a case."""
    repeat, patient = np.indices(score.shape).reshape(2, -1)
    risk = 1 / (1 + np.exp(-score.ravel()))
    fit = 5 * repeat + deal(5, len(score)).ravel()
    return HeldOut(
        1 * (patient % 3 == 0), 1 * (risk > 0.5), np.column_stack([1 - risk, risk]), repeat, fit, patient, True
    )


def scores(wobble, seed=0, repeats=REPEATS):
    rng = np.random.default_rng(seed)
    steady = rng.normal(np.arange(PATIENTS) % 3 == 0)
    return steady + rng.normal(0, wobble, (repeats, PATIENTS))


@pytest.mark.parametrize("folds", [2, 5, 10])
def test_turnover_is_the_share_of_a_training_set_that_is_replaced(folds):
    first, second = fold = deal(folds, repeats=2, patients=100)
    replaced = [np.mean(second[first != first[patient]] == second[patient]) for patient in range(100)]
    assert training_turnover(fold) == approx(np.mean(replaced))
    assert training_turnover(fold) == approx(1 / folds, rel=0.12)


def test_the_same_folds_under_other_numbers_replace_nobody():
    assert training_turnover(deal(PATIENTS)) == 0


@pytest.mark.parametrize("folds", [3, 10])
@pytest.mark.parametrize("share", [0.1, 1.0])
def test_instability_finds_the_share_of_variance_that_the_training_set_causes(folds, share):
    rng, fold = np.random.default_rng(0), deal(folds)
    is_training = fold[:, :, None] != fold[:, None, :]  # (repeats, tested, others)
    learnt = (is_training * rng.normal(size=(PATIENTS, PATIENTS))).sum(axis=2) / np.sqrt(is_training.sum(axis=2))
    parts = np.sqrt(share) * learnt + np.sqrt(1 - share) * rng.normal(size=PATIENTS)
    assert instability(parts, training_turnover(fold)) == approx(share, rel=0.2)


@pytest.mark.parametrize("metric", [auc_estimate, brier])
def test_the_factor_grows_with_the_disagreement_between_repeats(metric):
    fixed, steady, unstable, wild = (metric(predictions(scores(wobble))).inflation for wobble in (0, 0.1, 1, 5))
    assert fixed == approx(1, abs=0.02)
    assert fixed < steady < 1.2 < 1.6 < unstable == wild


def test_one_repeat_cannot_show_stability_and_gets_the_widest_interval():
    once = auc_estimate(predictions(scores(0, repeats=1)))
    assert once.inflation > auc_estimate(predictions(scores(5))).inflation


def test_each_metric_is_judged_for_its_own_stability(event_of):
    steady = predictions(scores(0))
    threshold = np.random.default_rng(0).uniform(0.3, 0.8, 5 * REPEATS)[steady.fit]
    event = event_of(replace(steady, predicted=1 * (steady.probabilities[:, 1] > threshold)))
    assert sensitivity(event).inflation > 1.6
    assert auc_estimate(event).inflation < 1.02
    assert observed_risk(event_of(predictions(scores(5)))).inflation == approx(1)


def test_a_difference_is_judged_for_its_own_stability():
    def factor(first, second):
        first, second = (auc_estimate(predictions(score)) for score in (first, second))
        gain = paired_difference(first, second)
        plain_variance = np.square(first.influence - second.influence).sum() / REPEATS
        return ((gain.high - gain.difference) / 1.96) ** 2 / plain_variance

    assert factor(scores(0.1), scores(0.1, seed=1)) < 1.2
    assert factor(scores(0.1), scores(0)) > 1.6


def test_a_small_equations_interval_is_about_as_wide_as_it_needs_to_be():
    found = measure_width(Setting("", 400, 0.8, repeats=2, features=6), 200)
    assert found["factor"] < 1.25
    assert 0.9 < found["width / needed"] < 1.2
