from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy.stats import norm, ttest_ind
from sklearn.metrics import roc_auc_score

from gastudy.evidence.association import mean_differences
from gastudy.evidence.comparisons import best_corrected, holm, paired_difference, permutation_p_value, signal_p_values
from gastudy.evidence.metrics import auc_estimate
from gastudy.evidence.stability import nogueira_stability


def constant(held_out):
    return auc_estimate(replace(held_out, probabilities=np.full_like(held_out.probabilities, 0.5)))


def test_a_large_paired_comparison_is_delongs(one_test_set):
    rng = np.random.default_rng(0)
    actual = np.arange(2000) < 700
    shared = rng.normal(size=2000)
    risks = [(shared + shift * actual + rng.normal(0, 0.5, 2000)) / 20 + 0.5 for shift in (1.0, 0.9)]
    gain = np.subtract(*(1.0 * (risk[actual, None] > risk[~actual]) for risk in risks))
    margin = 1.96 * np.sqrt(gain.mean(axis=1).var() / 700 + gain.mean(axis=0).var() / 1300)
    found = paired_difference(*(auc_estimate(one_test_set(actual, risk)) for risk in risks))
    assert found.p == approx(2 * norm.sf(1.96 * abs(gain.mean()) / margin), abs=0.01)
    assert (found.low, found.difference, found.high) == approx(gain.mean() + np.array([-margin, 0, margin]), abs=1e-3)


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
