"""Row weights, soft labels and missing values, in every classifier that is not a published method."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from gastudy import BackpropClassifier, CommitteeClassifier, HyperplaneClassifier, InputError
from gastudy.learning.classifiers import baselines
from gastudy.learning.classifiers.baselines import Forest, Lasso, Logistic, Majority
from gastudy.outcome.outcome import Outcome

SMOOTH = [
    *(BackpropClassifier(trainer=trainer, hidden=3) for trainer in ("lm", "bayes", "gd", "rprop", "none")),
    HyperplaneClassifier(),
    CommitteeClassifier(hyperplanes=1, backprops=1),
    Logistic(),
    Lasso(),
]
ALL = [*SMOOTH, Majority(), Forest()]


@pytest.fixture(autouse=True)
def few_trees(monkeypatch):
    monkeypatch.setattr(baselines, "TREES", 20)


def fitted(model, X, outcome):
    return clone(model).set_params(random_state=0).fit(X, outcome)


@pytest.mark.parametrize("model", ALL, ids=str)
def test_weights_restore_the_risk_of_a_sample_that_lost_most_of_its_controls(model):
    rng = np.random.default_rng(0)
    X = rng.integers(-2, 3, (1200, 1)).astype(float)
    risk = expit(X[:, 0] - 1)
    y = (rng.random(1200) < risk).astype(int)
    kept = (y == 1) | (rng.random(1200) < 0.25)
    weighted, unweighted = (
        fitted(model, X[kept], Outcome(y[kept, None], weights)).predict_proba(X)[:, 1].mean()
        for weights in (np.where(y[kept], 1.0, 4.0), None)
    )
    assert weighted == pytest.approx(risk.mean(), abs=0.04)
    assert unweighted > risk.mean() + 0.15


def test_added_planes_follow_the_rows_that_weigh_most():
    rng = np.random.default_rng(0)
    X, is_heavy = rng.normal(size=(1000, 4)), np.arange(600) % 2 == 0
    xor = X[:, 0] * X[:, 1] > 0
    outcome = Outcome((xor[:600] == is_heavy).astype(int)[:, None], np.where(is_heavy, 9.0, 1.0))
    risk = fitted(HyperplaneClassifier(), X[:600], outcome).predict_proba(X[600:])[:, 1]
    assert roc_auc_score(xor[600:], risk) > 0.95
    assert np.median(risk[xor[600:]]) == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("model", [*SMOOTH, Forest()], ids=str)
def test_soft_labels_are_learnt_in_place_of_the_codes(model, n_classes):
    X = np.random.default_rng(0).integers(-2, 3, (240, 1)).astype(float)
    truth = softmax(0.6 * X * np.arange(n_classes), axis=1)
    outcome = Outcome(np.arange(240)[:, None] % n_classes, soft=truth.T[1:] if n_classes == 2 else truth.T)
    error = np.abs(fitted(model, X, outcome).predict_proba(X) - truth).mean()
    assert error < 0.25 * np.abs(1 / n_classes - truth).mean()


@pytest.mark.parametrize("model", ALL, ids=str)
def test_rows_without_a_label_or_a_weight_count_for_nothing(model):
    rng = np.random.default_rng(0)
    X, y, weights = rng.lognormal(size=(60, 3)), rng.integers(-1, 2, (60, 1)), rng.integers(3, size=60) * 1.0
    counts = (y[:, 0] >= 0) & (weights > 0)
    with_them = fitted(model, X, Outcome(y, weights))
    without = fitted(model, X[counts], Outcome(y[counts], weights[counts]))
    assert (with_them.predict_proba(X) == without.predict_proba(X)).all()


@pytest.mark.parametrize("kind", [BackpropClassifier, HyperplaneClassifier])
def test_the_published_methods_refuse_weights_and_learn_the_codes(kind):
    X, y = np.arange(10.0)[:, None], (np.arange(10) > 4).astype(int)
    model = kind(preset="paper", generations=2, random_state=0)
    assert kind().weighs_rows() and not model.weighs_rows()
    with pytest.raises(InputError, match="preset: tuned"):
        model.fit(X, Outcome(y[:, None], 1.0 + y))
    assert model.fit(X, Outcome(y[:, None], soft=1.0 - y[None])).score(X, y) == 1


@pytest.mark.parametrize("model", [HyperplaneClassifier(), BackpropClassifier()], ids=str)
def test_a_test_that_was_ordered_for_cases_tells_nothing(model):
    rng = np.random.default_rng(0)
    y = np.arange(2400) % 2
    X = np.where(rng.random((2400, 1)) < 0.1 + 0.8 * y[:, None], rng.normal(size=(2400, 1)), np.nan)
    risk = fitted(model, X[:400], y[:400]).predict_proba(np.r_[X[400:], [[np.nan]]])[:, 1]
    measured = ~np.isnan(X[400:, 0])
    assert np.median(risk[:-1][measured]) == pytest.approx(0.5, abs=0.15)
    assert risk[-1] == pytest.approx(0.5, abs=0.15)
