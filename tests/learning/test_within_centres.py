"""Ratios within centres, against statsmodels, on simulated centres that differ in risk and in their assay."""

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy.special import expit
from statsmodels.discrete.conditional_models import ConditionalLogit

from gastudy.learning.classifiers.cox import CoxClassifier
from gastudy.learning.classifiers.logistic import LogisticClassifier
from gastudy.outcome.follow_up import FollowUp
from gastudy.outcome.outcome import Outcome


def simulated(sizes):
    """Two measurements, each row's centre, its true score, and a generator for the outcome."""
    rng = np.random.default_rng(0)
    centres = np.repeat(np.arange(len(sizes)), sizes)
    level = rng.normal(size=len(sizes))[centres]
    X = rng.normal(size=(len(centres), 2))
    return X + np.outer(level, [0, 1]), centres, 0.6 * X[:, 0] + level - 0.5, rng


def fitted(classifier, X, outcome, centres):
    return classifier.fit_imputed(X, outcome, np.arange(len(X)), centres=centres)


@pytest.mark.parametrize(("sizes", "tolerance"), [([2] * 150, 1e-3), ([1, 3, 5, 8] * 20, 0.03), ([100, 60], 0.002)])
def test_odds_ratios_are_those_of_conditional_logistic_regression(sizes, tolerance):
    X, centres, score, rng = simulated(sizes)
    y = (rng.random(len(X)) < expit(score)).astype(int)
    model = fitted(LogisticClassifier(), X, Outcome(y[:, None]), centres)

    has_both = np.array([np.ptp(y[centres == centre]) > 0 for centre in centres])
    reference = ConditionalLogit(y[has_both], X[has_both], groups=centres[has_both]).fit(method="newton", disp=0)
    assert model.ratio_equation_.weights[:, 0] == approx(reference.params, abs=tolerance)
    assert model.errors_[:2, 0] == approx(reference.bse, abs=tolerance)
    assert model.predictor_.predict_proba(X) == approx(LogisticClassifier().fit(X, y).predict_proba(X))


def test_hazard_ratios_are_those_of_a_stratified_regression():
    X, centres, score, rng = simulated([1, 2, 10, 40, 100])
    times = np.ceil(5 * rng.exponential(np.exp(-score)))
    died = (rng.random(len(X)) < 0.7) & (centres != 2)
    outcome = Outcome.by_horizon(FollowUp(times, died.astype(int), times.max()))
    model = fitted(CoxClassifier(), X, outcome, centres)

    reference = sm.PHReg(times, X, died, strata=centres, ties="efron").fit()
    assert model.ratio_equation_.weights[:, 0] == approx(reference.params, rel=1e-4)
    assert model.errors_[:2, 0] == approx(reference.bse, rel=1e-4)
    assert model.predictor_.predict_proba(X) == approx(CoxClassifier().fit(X, outcome).predict_proba(X))


def test_three_classes_get_an_intercept_for_each_centre():
    X, centres, score, rng = simulated([300, 200, 200])
    y = np.digitize(score + rng.logistic(size=len(X)), [-1, 0.5])
    model = fitted(LogisticClassifier(), X, Outcome(y[:, None]), centres)
    reference = sm.MNLogit(y, np.c_[X, np.eye(3)[centres]]).fit(disp=0)
    assert model.ratio_equation_.weights == approx(reference.params[:2], rel=0.01)
    assert model.errors_[:2] == approx(reference.bse[:2], rel=0.01)


def test_centres_that_hold_one_class_each_tell_no_ratio():
    X, centres, _, _ = simulated([40, 40])
    model = fitted(LogisticClassifier(), X, Outcome(centres[:, None]), centres)
    assert model.centres_ == 0 and model.between_centres_.all() and np.isnan(model.errors_).all()
