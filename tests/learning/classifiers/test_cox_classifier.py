"""The pinned values are those of R's survival and cmprsk packages, on follow-up that was cut at the horizon."""

import numpy as np
import pytest

from gastudy.learning.classifiers.cox import CoxClassifier
from gastudy.outcome.cox import fit_cox
from gastudy.outcome.fine_gray import SubdistributionRiskSets
from gastudy.outcome.follow_up import CENSORED, COMPETING, EVENT, FollowUp
from gastudy.outcome.outcome import Outcome

ROW = np.arange(240)
AGE = 30 + ROW * 37 % 53
X = np.column_stack([AGE, ROW % 3 == 0, np.sin(ROW * 1.7)])
HAZARDS = np.exp(((AGE - 50) / 25) ** 2 + X[:, 1:] @ [0.5, 0.3]) / 20
TIMES = np.ceil(-np.log((ROW * 101 % 241 + 0.5) / 241) / HAZARDS)
STATUS = np.array([1, 0, 1, 2, 1, 1, 0])[ROW % 7]
ONE_KIND = Outcome.by_horizon(FollowUp(TIMES, (STATUS == EVENT).astype(int), 25))
TWO_KINDS = Outcome.by_horizon(FollowUp(TIMES, STATUS, 25))


def chi_square(test):
    return test.statistic * test.degrees


def trend_statistics(model):
    columns = model.terms_.column_of_term
    terms = [*(np.flatnonzero(columns == column) for column in range(3)), np.arange(len(columns))]
    return [chi_square(model.proportional_hazards_test(own)) for own in terms]


def first_risks(model):
    """The first row's risks by 10 and by 25."""
    score = model.predictor_.activations(X[:1]).item()
    risks = 1 - np.exp(-model.baseline_hazard([10, 25]) * np.exp(score))
    assert model.predict_proba(X[:1])[0, 1] == pytest.approx(risks[1])
    return risks


def test_ratios_errors_risks_and_trends_are_those_of_coxph_survfit_and_cox_zph():
    model = CoxClassifier().fit(X, ONE_KIND)
    assert model.predictor_.weights[:, 0] == pytest.approx([0.01698752, 0.2629022, 0.2375357], rel=1e-5)
    assert model.errors_[:3, 0] == pytest.approx([0.006798014, 0.1960375, 0.1311859], rel=1e-5)
    assert first_risks(model) == pytest.approx([0.3202544, 0.583313], rel=1e-5)
    assert trend_statistics(model) == pytest.approx([0.8154089, 0.6092522, 0.9691166, 2.589484], rel=1e-5)

    clustered = CoxClassifier().fit(X, ONE_KIND, ROW // 2)
    assert clustered.errors_[:3, 0] == pytest.approx([0.007046401, 0.2207048, 0.1364143], rel=1e-5)


def test_a_spline_is_that_of_coxph_with_a_natural_spline_at_the_same_knots():
    model = CoxClassifier(curved=["x0"]).fit(X, ONE_KIND)
    assert model.predictor_.splines[0].knots.tolist() == [32, 48, 64, 80]
    assert model.predictor_.weights[1:, 0] == pytest.approx([0.2929255, 0.2690002], rel=1e-5)
    assert chi_square(model.estimates_.joint_test(np.array([0, 3, 4]), 0)) == pytest.approx(19.44165, rel=1e-5)
    assert trend_statistics(model) == pytest.approx([0.2971724, 0.52222, 1.055807, 1.972542], rel=1e-5)


def test_competing_events_get_the_fit_of_finegray_with_coxph():
    model = CoxClassifier().fit(X, TWO_KINDS)
    assert model.predictor_.weights[:, 0] == pytest.approx([0.01236487, 0.2267702, 0.2337629], rel=1e-5)
    assert model.errors_[:3, 0] == pytest.approx([0.006860809, 0.2015118, 0.1299046], rel=1e-5)
    assert first_risks(model) == pytest.approx([0.3281457, 0.5420059], rel=1e-5)


def test_competing_events_without_ties_get_the_fit_of_crr():
    follow_up = FollowUp(TIMES + ROW / 1000, STATUS, 25)
    model = CoxClassifier().fit(X, Outcome.by_horizon(follow_up))
    assert model.predictor_.weights[:, 0] == pytest.approx([0.01427832, 0.2268473, 0.2403256], rel=1e-5)
    assert first_risks(model)[1] == pytest.approx(0.5129213, rel=1e-5)
    # crr also allows for the estimation of its weights.
    assert model.errors_[:3, 0] == pytest.approx([0.00694391, 0.2031435, 0.1308894], rel=2e-3)

    with_cengroup = fit_cox(X, SubdistributionRiskSets(follow_up, strata=X[:, 1]))
    assert with_cengroup.coefficients == pytest.approx([0.01423454, 0.2332943, 0.2413309], rel=1e-5)


def test_what_only_shortens_follow_up_does_not_change_the_cumulative_incidence():
    rng = np.random.default_rng(0)
    is_recent = rng.random(8000) < 0.5
    event, death = rng.exponential([[5], [2]], (2, 8000))
    last_seen = np.where(is_recent, rng.uniform(0, 3, 8000), rng.uniform(4, 8, 8000))
    status = np.array([EVENT, COMPETING, CENSORED])[np.argmin([event, death, last_seen], axis=0)]
    follow_up = FollowUp(np.min([event, death, last_seen], axis=0), status, 4)
    model = CoxClassifier().fit(np.c_[is_recent, rng.normal(size=8000)], Outcome.by_horizon(follow_up))
    true_risk = 0.2 / 0.7 * (1 - np.exp(-0.7 * 4))
    assert model.predict_proba([[0, 0], [1, 0]])[:, 1] == pytest.approx(true_risk, abs=0.02)


def test_ridge_shrinks_noise_and_has_no_errors():
    noise = np.random.default_rng(0).normal(size=(240, 300))
    signal = np.log(TIMES) + noise[:, :20].T
    model = CoxClassifier(inputs="all", random_state=0).fit(noise, ONE_KIND)
    assert model.predict_proba(noise)[:, 1].std() < 0.05
    assert np.isnan(model.errors_).all()
    assert CoxClassifier(inputs="all", random_state=0).fit(signal.T, ONE_KIND).predict_proba(signal.T)[:, 1].std() > 0.2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("further", [(STATUS != EVENT) & (ROW < 60), 3 * X[:, 1]], ids=["no events", "twice"])
def test_a_term_without_a_finite_estimate_is_named_and_held_in(further):
    model = CoxClassifier().fit(np.c_[X, further], ONE_KIND)
    assert model.undetermined_[[0, 3]].tolist() == [False, True]
    assert np.abs(model.predictor_.weights).max() < 10
