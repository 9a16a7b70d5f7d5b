from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve as reference_roc

from gastudy.evaluation.calibration import recalibration, smooth_calibration
from gastudy.evaluation.curves import at_thresholds, calibration_curve, decision_curve, risk_distribution, roc_curve
from gastudy.evaluation.metrics import auc_estimate
from gastudy.evaluation.thresholds import choose_threshold

ROWS = st.lists(st.tuples(st.booleans(), st.integers(0, 10)), max_size=30).map(
    lambda rows: np.array([*rows, (True, 6), (False, 3)]).T
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(ROWS)
def test_youdens_threshold_is_the_best_point_of_the_roc_curve(rows):
    actual, risk = rows[0] == 1, rows[1] / 10
    fpr, tpr, _ = reference_roc(actual, risk)
    threshold = choose_threshold(actual, risk, "youden")
    if max(tpr - fpr) > 0:
        assert np.mean(risk[actual] >= threshold) - np.mean(risk[~actual] >= threshold) == approx(max(tpr - fpr))
    else:
        assert threshold == 0.5


@settings(derandomize=True, deadline=None, max_examples=60)
@given(ROWS, st.sampled_from([0.1, 0.5, 0.7, 0.9, 1.0]))
def test_a_required_sensitivity_is_reached_with_the_fewest_false_alarms(rows, required):
    actual, risk = rows[0] == 1, rows[1] / 10
    fpr, tpr, _ = reference_roc(actual, risk, drop_intermediate=False)
    called = risk >= choose_threshold(actual, risk, required)
    assert called[actual].mean() >= required
    # The chance that a new case lies at or above the lowest of those that were found.
    expected = np.round(tpr * actual.sum()) / (actual.sum() + 1)
    assert called[~actual].mean() == approx(fpr[(expected >= required) | (tpr == 1)].min())


def test_without_both_outcomes_the_threshold_stays_at_a_half():
    assert choose_threshold([], [], "youden") == choose_threshold([False, False], [0.1, 0.2], 0.9) == 0.5


def test_the_area_under_the_roc_curve_is_the_reported_auc(event_of, simulated):
    event = event_of(simulated())
    curve = roc_curve(event)
    assert np.trapezoid(curve["tpr"], curve["fpr"]) == approx(auc_estimate(event).value, abs=0.005)
    guessing = roc_curve(replace(event, probabilities=np.full_like(event.probabilities, 0.5)))
    assert guessing["tpr"] == approx(guessing["fpr"])


def test_true_risks_lie_on_the_calibration_diagonal(one_event):
    rng = np.random.default_rng(0)
    risk = rng.random(5000)
    curve = calibration_curve(one_event(rng.random(5000) < risk, risk))
    assert curve["n"].tolist() == [500] * 10
    assert curve["observed"] == approx(curve["predicted"], abs=0.05)
    assert (curve["low"] < curve["observed"]).all() and (curve["observed"] < curve["high"]).all()


def test_a_crisp_model_gets_a_calibration_point_for_each_answer(one_event):
    curve = calibration_curve(one_event([0] * 6 + [1] * 2 + [0, 1] * 2, [0] * 8 + [1] * 4))
    assert (curve["predicted"].tolist(), curve["observed"].tolist()) == ([0, 1], [0.25, 0.5])


def test_net_benefit_by_its_definition(one_event):
    curve = decision_curve(one_event([1, 1, 0, 0, 0], [0.9, 0.2, 0.2, 0.1, 0.6]))
    benefit = dict(zip(curve["threshold"], zip(curve["net_benefit"], curve["treat_all"], strict=True), strict=True))
    assert benefit[0.2] == approx((2 / 5 - 2 / 5 / 4, 2 / 5 - 3 / 5 / 4))
    assert benefit[0.95][0] == 0


def test_one_or_two_patients_join_the_nearest_bin(one_event):
    event = one_event([1] * 10 + [0] * 2, [0, 0, 0, 0.3, 0.3, 0.75, 1, 1, 1, 1, 0.5, 0.5])
    assert risk_distribution(event, event.happened)["share"].tolist() == [0.5, *[0] * 8, 0.5]
    assert len(risk_distribution(event, ~event.happened)["share"]) == 0
    assert calibration_curve(one_event([0, 1] * 5, [0] * 8 + [1] * 2))["n"].tolist() == [10]


def test_the_thresholds_listed_lie_about_the_risk_and_count_as_defined(one_event):
    rng = np.random.default_rng(0)
    risk = np.append(rng.beta(1, 15, 600).clip(max=0.29), [0.4, 0.5])
    actual = rng.random(602) < risk
    found = {(threshold, name): one.value for threshold, name, one in at_thresholds(one_event(actual, risk))}
    assert sorted({threshold for threshold, _ in found}) == [0.01, 0.02, 0.05, 0.1, 0.2]
    hits, false_alarms = np.sum(actual & (risk >= 0.1)), np.sum(~actual & (risk >= 0.1))
    assert found[0.1, "sensitivity"] == approx(hits / actual.sum())
    assert found[0.1, "specificity"] == approx(1 - false_alarms / np.sum(~actual))
    assert found[0.1, "ppv"] == approx(hits / (hits + false_alarms))
    assert found[0.1, "npv"] == approx(np.mean(~actual[risk < 0.1]))
    assert found[0.1, "net_benefit"] == approx((hits - false_alarms / 9) / 602)


def test_the_smooth_curve_follows_a_bend_that_no_slope_shows(one_event):
    def truth(risk):
        return expit(logit(risk) + 0.25 * logit(risk) ** 2)

    rng = np.random.default_rng(0)
    risk = expit(rng.uniform(-2, 2, 4000))
    curve = smooth_calibration(one_event(rng.random(4000) < truth(risk), risk))
    assert np.mean((curve["low"] < truth(curve["predicted"])) & (truth(curve["predicted"]) < curve["high"])) > 0.8
    assert (curve["high"] - curve["low"]).max() < 0.12
    assert len(smooth_calibration(one_event(np.arange(4000) < 9, risk))["observed"]) == 0


def test_recalibration_is_a_logistic_regression_on_the_log_odds(one_event):
    rng = np.random.default_rng(0)
    log_odds = rng.normal(0, 2, 300)
    actual = rng.random(300) < expit(0.5 * log_odds - 1)
    reference = LogisticRegression(C=np.inf, tol=1e-10).fit(log_odds[:, None], actual)
    found = [term.value for term in recalibration(one_event(actual, expit(log_odds)))]
    assert found == approx([*reference.intercept_, *reference.coef_[0]], abs=1e-5)
