import numpy as np
import pytest
from scipy.special import expit, logsumexp
from sklearn.linear_model import LogisticRegression

from benchmarks.planted import planted, shifted
from gastudy import BackpropClassifier
from gastudy.learning import sparsity
from gastudy.learning.reference import ReferenceModel
from gastudy.learning.sample import Sample
from gastudy.outcome.outcome import Outcome


def sample_of(X, y, groups=None, weights=None):
    groups = np.arange(len(X)) if groups is None else groups
    return Sample(X, Outcome(y.reshape(len(X), -1), weights), groups, {f"x{j}": [j] for j in range(X.shape[1])})


def products(X, y, generations=8, **how):
    return ReferenceModel.fit(sample_of(X, y, **how), generations, np.random.default_rng(0)).products


@pytest.mark.parametrize("width", [6, 50])
def test_the_closed_form_is_the_posterior_that_dense_algebra_gives(width, monkeypatch):
    monkeypatch.setattr(sparsity, "MOST_LARGE", 1)
    X, y = shifted(30, width, 1, 1.5, seed=0)
    X, y = (X - X.mean(axis=0)) / X.std(axis=0), 2 * y - 1.0

    def log_likelihood(variances):
        covariance = np.eye(30) + (X * variances) @ X.T
        return -np.linalg.slogdet(covariance)[1] / 2 - 29 / 2 * np.log(y @ np.linalg.solve(covariance, y))

    large = np.vstack([np.zeros(width), sparsity.LARGE_VARIANCE * np.eye(width)])
    evidence = np.array([[log_likelihood(total / width + one) for one in large] for total in sparsity.BACKGROUNDS])
    evidence[:, 1:] += np.log(sparsity.FURTHER_ODDS / width)
    chances = np.exp(evidence - logsumexp(evidence))
    background, is_large, _ = sparsity._posterior(X, y[:, None], 30)
    assert background == pytest.approx(chances.sum(axis=1) @ sparsity.BACKGROUNDS)
    assert is_large == pytest.approx(chances.sum(axis=0)[1:])


@pytest.mark.parametrize(("informative", "weight", "lead"), [(3, 1.0, 0.05), (40, 0.25, -0.06)])
def test_it_beats_the_best_ridge_where_few_columns_matter_and_is_near_it_where_all_do(informative, weight, lead):
    leads = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(400, 40))
        truth = weight * X[:, :informative].sum(axis=1)
        y = (rng.random(400) < expit(truth)).astype(int)
        ridges = [LogisticRegression(C=C).fit(X, y).decision_function(X) for C in (0.01, 0.1, 1)]
        ours, *theirs = np.corrcoef([truth, ReferenceModel.linear(sample_of(X, y)).log_odds[0], *ridges])[0, 1:]
        leads.append(ours - max(theirs))
    assert np.mean(leads) > lead


@pytest.mark.parametrize(
    ("shape", "expected"), [("xor", [[0, 1]]), ("ring", [[0, 0], [1, 1]]), ("three-way", [[0, 1, 2]])]
)
def test_planted_products_are_found(shape, expected):
    assert sorted(products(*planted(shape, 400, 12, seed=0))[: len(expected)]) == expected


def test_noise_yields_no_product_even_with_rare_cases_and_repeated_records():
    found = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, y = np.c_[rng.normal(size=(150, 8)), rng.random((150, 8)) < 0.1], (rng.random(150) < 0.1).astype(int)
        rows = np.arange(150).repeat(3)
        found += len(products(X[rows], y[rows], groups=rows))
    assert found <= 1


def test_a_patients_records_count_once_and_a_weight_counts_as_copies():
    X, y = shifted(120, 10, 3, 0.7, seed=0)
    rows = np.arange(120).repeat(4)
    alone, repeated = ReferenceModel.linear(sample_of(X, y)), ReferenceModel.linear(sample_of(X[rows], y[rows], rows))
    assert repeated.probabilities[:, ::4] == pytest.approx(alone.probabilities, abs=0.01)
    weights = np.where(y, 1.5, 0.5)
    weighted = ReferenceModel.linear(sample_of(X, y, weights=weights)).probabilities[0]
    assert np.average(weighted, weights=weights) == pytest.approx(0.75, abs=0.002)


@pytest.mark.parametrize("width", [1, 3, 15])
def test_a_network_learns_soft_labels_in_place_of_the_labels(width):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, width))
    risks = expit(X.sum(axis=1) / np.sqrt(width) - 1)
    outcome = Outcome(rng.integers(2, size=(300, 1)), soft=risks[None])
    learnt = BackpropClassifier(random_state=0).fit(X, outcome).predict_proba(X)[:, 1]
    assert np.abs(learnt - risks).mean() < 0.03
