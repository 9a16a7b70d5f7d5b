from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from gastudy.evaluation import curves
from gastudy.evaluation.metrics import auc_estimate, brier, observed_risk
from gastudy.outcome.follow_up import CENSORED, COMPETING, FollowUp


def draw(n):
    """Risks, times and status. The legacy generator's stream never changes, so references can be pinned to it."""
    rng = np.random.RandomState(0)
    risk = rng.uniform(0.05, 0.95, n)
    event, other, censor = rng.exponential(1 / -np.log1p(-risk)), rng.exponential(4, n), rng.exponential(1.5, n)
    return risk, np.min([censor, event, other], axis=0), np.argmin([censor, event, other], axis=0)


@pytest.fixture
def followed(one_event):
    def build(risk, times, status, horizon=1.0):
        follow_up = FollowUp(times, status, horizon)
        return replace(one_event(follow_up.codes == 1, risk), follow_up=follow_up)

    return build


def test_the_auc_and_brier_score_are_scikit_survivals(followed):
    # From cumulative_dynamic_auc and brier_score of scikit-survival 0.28.0, which knows no competing events.
    risk, times, status = draw(200)
    held_out = followed(risk, times, np.where(status == COMPETING, CENSORED, status))
    assert (auc_estimate(held_out).value, brier(held_out).value) == approx((0.8043686186872941, 0.17593747192457518))


def test_observed_risk_is_aalen_johansens_with_tied_times(followed):
    # From survfit of R's survival 3.8.12.
    risk, times, status = draw(200)
    held_out, at = followed(risk, np.ceil(times * 10) / 10, status), np.array([0.2, 0.5, 1])
    observed = observed_risk(held_out)
    assert (observed.value, np.sqrt(observed.variance)) == approx((0.4315150234, 0.04191759397))
    assert held_out.follow_up.incidence(at) == approx([0.1430409357, 0.2867490723, 0.4315150234])
    assert held_out.follow_up.at_risk(at).tolist() == [171, 98, 42]


def test_every_metric_and_curve_recovers_what_full_follow_up_would_show(metrics_of, followed):
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.05, 0.95, 20_000)
    event, censor = rng.exponential(1 / -np.log1p(-risk)), rng.exponential(1, len(risk))
    whole, censored = (followed(risk, np.minimum(event, end), 1 * (event <= end)) for end in (9, censor))
    for (_, name, truth), (_, _, found) in zip(metrics_of(whole), metrics_of(censored), strict=True):
        assert found.value == approx(truth.value, abs=3 * np.sqrt(truth.variance) + 1e-12), name
    for curve, y in ((curves.roc_curve, "tpr"), (curves.decision_curve, "treat_all")):
        assert curve(censored)[y][:60] == approx(curve(whole)[y][:60], abs=0.02)
    assert curves.calibration_curve(censored)["observed"] == approx(
        curves.calibration_curve(whole)["observed"], abs=0.04
    )


def test_the_variances_allow_for_the_fitted_weights_as_the_jackknife_does(metrics_of, followed):
    held_out = followed(*draw(150))
    left_out = [[one.value for *_, one in metrics_of(held_out.take(np.arange(150) != row))] for row in range(150)]
    for (_, name, estimate), jackknife in zip(metrics_of(held_out), 149 * np.var(left_out, axis=0), strict=True):
        assert np.sqrt(estimate.variance) == approx(np.sqrt(jackknife), rel=0.1), name


def test_patients_of_whom_none_reached_the_horizon_have_no_figures(metrics_of, followed):
    risk, times, status = draw(200)
    brief = followed(risk, np.minimum(times, 0.5), np.where(times > 0.5, CENSORED, status))
    assert [name for _, name, estimate in metrics_of(brief) if not np.isnan(estimate.value)] == ["expected_risk"]


@pytest.mark.parametrize("horizon", [0.5, 1.5])
def test_an_event_brings_its_own_horizon_to_the_same_follow_up(event_of, followed, horizon):
    at_one = followed(*draw(200))
    event = event_of(at_one, horizon)
    assert event.happened.sum() != at_one.happened.sum()
    expected = followed(*draw(200), horizon)
    for metric in (auc_estimate, brier, observed_risk):
        assert metric(event).to_row() == approx(metric(expected).to_row())
