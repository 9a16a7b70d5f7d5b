"""The logistic model's coefficients and standard errors, against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.interpolate import CubicSpline
from scipy.special import expit

from gastudy import InputError
from gastudy.learning.classifiers.logistic import LogisticClassifier
from gastudy.outcome.outcome import Outcome


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(60, 12, 300).round(), rng.random(300) < 0.4, rng.lognormal(2, 1, 300)]
    return X, (rng.random(300) < expit(0.04 * X[:, 0] + X[:, 1] + 0.5 * np.log2(X[:, 2]) - 4.5)) * 1


def with_intercept(X):
    return np.c_[X, np.ones(len(X))]


def assert_agrees(model, reference):
    coefficients = np.vstack([model.predictor_.weights, model.predictor_.intercepts])
    np.testing.assert_allclose(coefficients.squeeze(), reference.params, rtol=1e-6)
    np.testing.assert_allclose(model.errors_.squeeze(), reference.bse, rtol=1e-6)


def test_prespecified_features_get_the_plain_regression_in_their_own_units(table):
    X, y = table
    model = LogisticClassifier().fit(X, Outcome(y[:, None], soft=np.full((1, 300), 0.5)))
    assert_agrees(model, sm.Logit(y, with_intercept(X)).fit(disp=0))
    assert model.steps_.tolist() == [10, 1, 10]


def test_a_named_logarithm_gives_odds_by_doubling(table):
    X, y = table
    logged = np.c_[X[:, :2], np.log2(X[:, 2])]
    assert_agrees(LogisticClassifier(log=["x2"]).fit(X, y), sm.Logit(y, with_intercept(logged)).fit(disp=0))


def test_a_named_logarithm_takes_a_zero_and_refuses_a_negative_value(table):
    X, y = table
    X[0, 2] = 0
    assert LogisticClassifier(log=["x2"]).fit(X, y).predictor_.floors[2] > 0
    X[0, 2] = -0.1
    with pytest.raises(InputError, match="'x2'"):
        LogisticClassifier(log=["x2"]).fit(X, y)
    assert LogisticClassifier(inputs="all", random_state=0).fit(X, y).predictor_.floors[2] == 0


def test_repeated_patients_get_clustered_errors(table):
    X, y = table
    rows = np.random.default_rng(1).integers(300, size=500)
    reference = sm.Logit(y[rows], with_intercept(X[rows])).fit(disp=0, cov_type="cluster", cov_kwds={"groups": rows})
    assert_agrees(LogisticClassifier().fit(X[rows], y[rows], rows), reference)


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
def test_weighted_rows_get_sandwich_errors(table):
    X, y = table
    weights = np.random.default_rng(1).uniform(0.5, 3, 300)
    reference = sm.GLM(y, with_intercept(X), sm.families.Binomial(), var_weights=weights).fit(
        cov_type="cluster", cov_kwds={"groups": np.arange(300)}, tol=1e-12
    )
    assert_agrees(LogisticClassifier().fit(X, Outcome(y[:, None], weights)), reference)


def test_three_classes_get_the_multinomial_regression(table):
    X, y = table
    y = y + (np.random.default_rng(1).random(300) < 0.3)
    assert_agrees(LogisticClassifier().fit(X, y), sm.MNLogit(y, with_intercept(X)).fit(disp=0))


@pytest.mark.parametrize("classes", [2, 3])
def test_other_inputs_get_a_penalty_logarithms_and_no_errors(table, classes):
    X, y = table
    y = y + (classes - 2) * (X[:, 0] > np.random.default_rng(1).normal(70, 15, 300))
    model, plain = LogisticClassifier(inputs="all", random_state=0).fit(X, y), LogisticClassifier(log=["x2"]).fit(X, y)
    assert (model.predictor_.floors > 0).tolist() == [False, False, True]
    assert np.isnan(model.errors_).all()
    assert 0 < np.abs(model.predict_proba(X) - plain.predict_proba(X)).mean() < 0.03
    assert np.isnan(LogisticClassifier(inputs="selected", penalty="none").fit(X, y).errors_).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("fault", ["complete", "partial", "twice"])
def test_a_term_without_a_finite_estimate_is_named_and_held_in(table, fault):
    X, y = table
    further = {"complete": y + X[:, 0] / 200, "partial": y * (np.arange(300) < 20), "twice": 3 * X[:, 1]}[fault]
    model = LogisticClassifier().fit(np.c_[X, further], y)
    assert model.undetermined_[3]
    assert fault == "complete" or not model.undetermined_[0]
    assert np.isnan(model.errors_).all()
    assert model.predict_proba(np.c_[X, further]).min() > 1e-9


@pytest.mark.parametrize("is_clustered", [False, True])
def test_a_spline_and_its_joint_test_are_those_of_a_natural_cubic_basis(table, is_clustered):
    rows = np.random.default_rng(1).integers(300, size=500) if is_clustered else np.arange(300)
    X, y = table[0][rows], table[1][rows]
    model = LogisticClassifier(curved=["x2"]).fit(X, y, rows)
    (spline,) = model.predictor_.splines
    np.testing.assert_allclose(spline.knots, np.quantile(X[:, 2], [0.05, 0.35, 0.65, 0.95]), atol=0.05)

    natural = CubicSpline(spline.knots, np.eye(4)[:, 1:], bc_type="natural")
    within = X[:, 2].clip(*spline.knots[[0, -1]])
    basis = natural(within) + natural(within, 1) * (X[:, 2] - within)[:, None]
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": rows}} if is_clustered else {}
    reference = sm.Logit(y, with_intercept(np.c_[basis, X[:, :2]])).fit(disp=0, **robust)

    np.testing.assert_allclose(model.predict_proba(X)[:, 1], reference.predict(), atol=1e-6)
    np.testing.assert_allclose(model.errors_[:2, 0], reference.bse[3:5], rtol=1e-5)
    test = model.estimates_.joint_test(np.flatnonzero(model.terms_.column_of_term == 2), output=0)
    assert test.p == pytest.approx(reference.wald_test(np.eye(6)[:3], scalar=True).pvalue, rel=1e-4)


def test_knots_and_steps_follow_the_measured_values_where_blanks_are_marked():
    rng = np.random.default_rng(0)
    values = rng.gamma(12, 4, 1000)
    is_blank = rng.random(1000) < 0.8
    X = np.c_[np.where(is_blank, np.median(values), values), is_blank]
    model = LogisticClassifier(penalty="ridge", curved=["x"], feature_blocks={"x": [0, 1]}, random_state=0)
    model.fit(X, rng.random(1000) < expit((values - 48) / 14))
    (spline,) = model.predictor_.splines
    np.testing.assert_allclose(spline.knots, np.quantile(values[~is_blank], [0.05, 0.35, 0.65, 0.95]), atol=0.5)
    assert model.steps_.tolist() == [10, 1]
