from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy.stats import ttest_ind, ttest_rel
from sklearn.metrics import roc_auc_score

from gastudy.evaluation.comparisons import (
    Difference,
    best_corrected,
    holm,
    paired_difference,
    permutation_p_value,
    signal_p_values,
)
from gastudy.evaluation.feature_statistics import mean_differences, nogueira_stability
from gastudy.evaluation.metrics import accuracy, auc_estimate, brier


def constant(held_out):
    return auc_estimate(replace(held_out, probabilities=np.full_like(held_out.probabilities, 0.5)))


def test_wfns_against_s100b_is_procs_delong_test(one_test_set):
    # The aSAH data (Turck and others, 2010): 100 x s100b by outcome and WFNS grade. The values are pROC 1.19.1's.
    s100b = {
        (0, 1): "4 4 4 4 5 5 6 6 7 7 7 7 8 8 8 8 9 9 9 9 10 10 10 10 11 11 13 13 14 14 14 15 16 18 19 48 50",
        (0, 2): "4 7 8 8 9 9 10 10 10 11 11 13 14 15 15 15 16 17 19 43",
        (0, 3): "5 7 33",
        (0, 4): "16 17 28 32 34 38 45 47",
        (0, 5): "24 46 47 50",
        (1, 1): "7 8",
        (1, 2): "7 7 9 9 10 10 11 14 25 30 41 58",
        (1, 3): "13",
        (1, 4): "13 16 23 26 27 48 71 96",
        (1, 5): "3 12 22 32 33 35 44 44 49 52 56 70 71 74 77 82 86 207",
    }
    poor, *markers = np.array([(*key, int(value)) for key, values in s100b.items() for value in values.split()]).T
    found = paired_difference(*(auc_estimate(one_test_set(poor, marker / 300)) for marker in markers))
    assert (found.low, found.high, found.p) == approx((0.01040617696, 0.17421441925, 0.02717578))


@pytest.mark.parametrize("metric", [auc_estimate, accuracy, brier])
@pytest.mark.parametrize("signal", [0.6, 20.0])
def test_a_model_differs_from_itself_by_exactly_nothing(simulated, metric, signal):
    assert paired_difference(*(metric(simulated(signal=signal)) for _ in range(2))) == Difference(0, 0, 0, 1)


def test_the_difference_in_brier_score_is_a_paired_test(one_test_set):
    rng = np.random.default_rng(0)
    actual, risks = rng.random(500) < 0.3, rng.random((2, 500))
    found = paired_difference(*(brier(one_test_set(actual, risk)) for risk in risks))
    reference = ttest_rel(*(risks - actual) ** 2)
    assert (found.low, found.high) == approx(tuple(reference.confidence_interval()), abs=2e-4)


@pytest.mark.parametrize("signal", [0.0, 0.6, 1.2, 20.0])
def test_the_p_value_agrees_with_the_interval_in_either_order(simulated, signal):
    first, second = auc_estimate(simulated(signal=signal, model=1)), auc_estimate(simulated(signal=0.5))
    ahead, behind = paired_difference(first, second), paired_difference(second, first)
    assert (ahead.p < 0.05) == (not ahead.low <= 0 <= ahead.high)
    assert (behind.low, behind.high, behind.p) == approx((-ahead.high, -ahead.low, ahead.p))


def test_two_perfect_models_are_not_known_to_be_equal(simulated):
    found = paired_difference(*(auc_estimate(simulated(patients=40, signal=20, model=model)) for model in (0, 1)))
    assert found.low < found.difference == 0 < found.high
    assert found.p == 1


def test_the_difference_from_the_majority_is_the_aucs_own_interval(simulated):
    model, majority = auc_estimate(simulated(signal=0.6)), constant(simulated())
    found = paired_difference(model, majority)
    assert (found.low + 0.5, found.high + 0.5) == approx(model.interval())
    assert signal_p_values([model, majority]).tolist() == [2 * model.p_above(0.5), 1]


def test_holm():
    assert holm([0.01, 0.04, np.nan, 0.03, 0.005]) == approx([0.03, 0.06, np.nan, 0.06, 0.02], nan_ok=True)


def test_more_models_need_more_evidence_and_worse_than_chance_is_no_signal(simulated):
    model, backwards = auc_estimate(simulated(signal=0.6)), auc_estimate(simulated(signal=-2))
    assert signal_p_values([model, backwards, backwards]) == approx([3 * signal_p_values([model])[0], 1, 1])


def test_the_corrected_best_agrees_with_the_plain_bootstrap(one_test_set):
    rng = np.random.default_rng(0)
    actual, risks = np.arange(100) < 40, rng.random((10, 100))
    wins = risks[:, actual, None] > risks[:, None, ~actual]
    scores = []
    for draws in rng.multinomial(100, np.full(100, 0.01), 2000):
        winner = (draws[actual] @ wins @ draws[~actual]).argmax()
        scores.append(wins[winner][draws[actual] == 0][:, draws[~actual] == 0].mean())
    best, corrected = best_corrected([auc_estimate(one_test_set(actual, risk)) for risk in risks], rng)
    naive = [roc_auc_score(actual, risk) for risk in risks]
    assert best == np.argmax(naive)
    assert corrected.value == approx(np.mean(scores), abs=0.01)
    assert corrected.value < max(naive) - 0.03


def test_a_clear_winner_is_not_corrected(simulated):
    candidates = [auc_estimate(simulated(signal=signal, model=model)) for model, signal in enumerate([0, 3])]
    best, corrected = best_corrected(candidates, np.random.default_rng(0))
    assert (best, corrected.value) == (1, candidates[1].value)


def test_a_permutation_p_value_counts_the_real_run_and_ties():
    assert permutation_p_value(0.9, np.full(19, 0.5)) == 0.05
    assert permutation_p_value(0.1 + 0.2, np.array([0.3, 0.2, 0.4])) == 0.75


@pytest.mark.parametrize(
    ("masks", "phi"),
    [(["110", "110", "110"], 1), (["110", "011", "101"], -0.5), (["111", "111"], np.nan), (["110"], np.nan)],
)
def test_nogueiras_stability(masks, phi):
    frequencies = np.mean([[int(bit) for bit in mask] for mask in masks], axis=0)
    assert nogueira_stability(frequencies, len(masks)) == approx(phi, nan_ok=True)


@pytest.mark.filterwarnings("error")
def test_mean_differences_are_welchs_test_over_patients():
    rng = np.random.default_rng(0)
    in_class = np.arange(30) < 9
    X = rng.normal(in_class[:, None], 1 + in_class[:, None], (30, 4)) * [1, 1e-6, 1e6, 1]
    X[rng.random(X.shape) < 0.1] = np.nan
    welch = ttest_ind(X[in_class], X[~in_class], equal_var=False, nan_policy="omit").pvalue
    thrice = np.tile(np.arange(30), 3)
    assert mean_differences(X[thrice], in_class[thrice], thrice)[1] == approx(welch)

    constant_empty_and_separating = np.column_stack([np.full(30, 0.1), np.full(30, np.nan), in_class])
    assert mean_differences(constant_empty_and_separating, in_class, np.arange(30))[1] == approx([1, 1, 0])


def test_four_cases_do_not_make_a_difference_of_noise(one_test_set):
    rng, actual = np.random.default_rng(0), np.arange(60) < 4
    studies = ([auc_estimate(one_test_set(actual, risk)) for risk in rng.random((2, 60))] for _ in range(500))
    assert np.mean([paired_difference(*aucs).p < 0.05 for aucs in studies]) <= 0.06
