import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from gastudy.learning import linear
from gastudy.learning.classifiers.baselines import Lasso, Logistic, Majority
from gastudy.model.scaling import asinh_standardised


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
def test_the_stored_logistic_model_is_scikit_learns(load, monkeypatch):
    X, y = load(return_X_y=True)
    monkeypatch.setattr(linear, "PENALTIES", np.full(len(linear.PENALTIES), 10))
    scaled = asinh_standardised(X)[0]
    reference = LogisticRegression(C=0.1, tol=1e-10).fit(scaled, y)
    np.testing.assert_allclose(Logistic().fit(X, y).predict_proba(X), reference.predict_proba(scaled), atol=1e-5)


def test_tuning_shrinks_noise_and_spares_signal():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 40)), rng.integers(2, size=400)
    assert Logistic(random_state=0).fit(X[:80], y[:80]).predict_proba(X[80:])[:, 1].std() < 0.1
    X, y = load_breast_cancer(return_X_y=True)
    assert log_loss(y[1::2], Logistic(random_state=0).fit(X[::2], y[::2]).predict_proba(X[1::2])) < 0.15


def test_tuning_keeps_a_patients_records_together():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), 5)
    X, y = rng.normal(size=(30, 60))[groups], (np.arange(30) % 2)[groups]
    confidence = [
        Logistic(random_state=0).fit(X, y, given).predict_proba(X).max(axis=1).mean() for given in (groups, None)
    ]
    assert confidence[0] < 0.8 < 0.95 < confidence[1]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_lasso_needs_only_the_columns_that_it_uses(n_classes):
    rng = np.random.default_rng(1)
    y = np.arange(150) % n_classes
    X = rng.normal(size=(150, 20))
    X[:, 3] += 2 * y
    lasso = Lasso(random_state=0).fit(X, y)
    assert "x3" in lasso.used_ and len(lasso.used_) < 20
    columns = [int(name[1:]) for name in lasso.used_]
    np.testing.assert_allclose(lasso.restricted_predictor().predict_proba(X[:, columns]), lasso.predict_proba(X))


@pytest.mark.parametrize("counts", [(3, 7), (2, 5, 3)])
def test_majority_gives_the_class_shares(counts):
    y = np.repeat(np.arange(len(counts)), counts)
    X = np.arange(10.0)[:, None]
    np.testing.assert_allclose(Majority().fit(X, y).predict_proba(X), np.tile(counts, (10, 1)) / 10)
