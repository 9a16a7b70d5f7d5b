from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit, softmax
from sklearn.linear_model import LinearRegression

from gastudy import BackpropClassifier, GeneticSelector
from gastudy.learning.losses import cross_entropy_for
from gastudy.learning.shrinkage import _projections, _slope
from gastudy.outcome.follow_up import FollowUp
from gastudy.outcome.outcome import Outcome


def risks_with_and_without_shrinkage(X, y, seed):
    """For every row of X, from a panel that was trained on the first rows, whose outcome is `y`."""
    selector = GeneticSelector(random_state=seed).fit(X[: len(y)], y)
    panel = selector.transform(X)
    outcomes = selector.outcome_, replace(selector.outcome_, out_of_fold=None)
    networks = [BackpropClassifier(random_state=seed).fit(panel[: len(y)], outcome) for outcome in outcomes]
    return np.array([network.predict_proba(panel) for network in networks])


def with_and_without_shrinkage(n_rows, n_columns, effect, seed):
    """The log-odds of the training rows and then of 1,000 fresh ones; the true log-odds; and the labels."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows + 1000, n_columns))
    truth = effect * X[:, :3].sum(axis=1) - 0.7
    y = rng.binomial(1, expit(truth[:n_rows]))
    return *logit(risks_with_and_without_shrinkage(X, y, seed)[..., 1]), truth, y


@pytest.mark.parametrize(("n_rows", "n_columns", "effect"), [(60, 500, 0.3), (200, 20, 1.5)])
def test_risks_come_nearer_the_truth_on_a_wide_table_and_on_a_strong_signal(n_rows, n_columns, effect):
    errors = np.zeros(2)
    for seed in range(8):
        *log_odds, truth, _ = with_and_without_shrinkage(n_rows, n_columns, effect, seed)
        errors += np.square(expit(log_odds) - expit(truth))[:, n_rows:].mean(axis=1)
    assert errors[0] < 0.8 * errors[1]


@pytest.mark.parametrize("effect", [0, 1.5])
def test_the_order_of_the_risks_stays_and_their_mean_is_the_prevalence(effect):
    after, before, _, y = with_and_without_shrinkage(80, 100, effect, seed=0)
    assert np.corrcoef(after, before)[0, 1] == pytest.approx(1)
    assert expit(after[:80]).mean() == pytest.approx(y.mean(), abs=1e-4)


def test_projections_are_least_squares_fits_and_pass_over_a_copied_column():
    X = np.random.default_rng(0).normal(size=(60, 3))
    X = X[:, [0, 1, 2, 0]] - X[:50, [0, 1, 2, 0]].mean(axis=0)
    response = X[:50, :3] @ [9, 3, 1]
    projections = _projections(X[:50], response[None], X[50:])[:, 0]
    for size in 1, 2, 3, 4:
        expected = LinearRegression().fit(X[:50, :size], response).predict(X[50:, :size])
        assert projections[size - 1] == pytest.approx(expected)


def test_risks_by_a_horizon_come_nearer_the_truth_on_a_wide_table():
    errors = np.zeros(2)
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(1100, 100))
        rate = 0.4 * np.exp(X @ rng.normal(0, 0.18, 100))
        time, censoring = rng.exponential(1 / rate[:100]), rng.exponential(2, 100)
        follow_up = FollowUp(np.minimum(time, censoring), 1 * (time <= censoring), horizon=1)
        risks = risks_with_and_without_shrinkage(X, Outcome.by_horizon(follow_up), seed)[:, 100:, 1]
        errors += np.square(risks - (1 - np.exp(-rate[100:]))).mean(axis=1)
    assert errors[0] < 0.95 * errors[1]


def test_risks_of_three_classes_come_nearer_the_truth_and_keep_their_shares():
    errors = np.zeros(2)
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(1100, 100))
        truth = softmax(X @ rng.normal(0, 0.15, (100, 3)), axis=1)
        y = (rng.random((100, 1)) > truth[:100].cumsum(axis=1)).sum(axis=1)
        after, before = risks_with_and_without_shrinkage(X, y, seed)
        assert after[:100].mean(axis=0) == pytest.approx(np.bincount(y) / 100, abs=1e-3)
        errors += np.square([after - truth, before - truth])[:, 100:].mean(axis=(1, 2))
    assert errors[0] < 0.95 * errors[1]


def test_the_slope_of_several_classes_is_the_factor_by_which_their_log_odds_are_too_flat():
    log_odds = np.random.default_rng(0).normal(size=(4, 200))
    truth = softmax(1.7 * log_odds + np.array([[1], [0], [-2], [0.5]]), axis=0)
    slope = _slope(cross_entropy_for(4), log_odds, truth, np.ones_like(truth), prior_sd=1000)
    assert slope == pytest.approx(1.7, abs=0.005)
