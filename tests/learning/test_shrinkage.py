from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LinearRegression

from gastudy import BackpropClassifier, GeneticSelector
from gastudy.learning.shrinkage import _projections
from gastudy.outcome.follow_up import FollowUp
from gastudy.outcome.outcome import Outcome


def with_and_without_shrinkage(n_rows, n_columns, effect, seed):
    """The log-odds of the training rows and then of 1,000 fresh ones; the true log-odds; and the labels."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows + 1000, n_columns))
    truth = effect * X[:, :3].sum(axis=1) - 0.7
    y = rng.binomial(1, expit(truth[:n_rows]))
    selector = GeneticSelector(random_state=seed).fit(X[:n_rows], y)
    panel = selector.transform(X)
    log_odds = []
    for outcome in selector.outcome_, replace(selector.outcome_, out_of_fold=None):
        network = BackpropClassifier(random_state=seed).fit(panel[:n_rows], outcome)
        log_odds.append(logit(network.predict_proba(panel)[:, 1]))
    return *log_odds, truth, y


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
    projections = _projections(X[:50], response, X[50:])
    for size in 1, 2, 3, 4:
        expected = LinearRegression().fit(X[:50, :size], response).predict(X[50:, :size])
        assert projections[size - 1] == pytest.approx(expected)


def test_follow_up_and_several_classes_are_left_as_they_are():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 4))
    follow_up = FollowUp(rng.exponential(np.exp(X[:, 0])), rng.binomial(1, 0.8, 90), horizon=1)
    for y in Outcome.by_horizon(follow_up), np.arange(90) % 3:
        assert GeneticSelector(random_state=0).fit(X, y).outcome_.out_of_fold is None
