from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from gastudy.evaluation import concordance, curves
from gastudy.evaluation.metrics import auc_estimate, brier, c_index, observed_risk
from gastudy.outcome.censoring import N_PERIODS, CensoringScores
from gastudy.outcome.follow_up import CENSORED, COMPETING, EVENT, FollowUp


def draw(n):
    """Risks, times and status. The legacy generator's stream never changes, so references can be pinned to it."""
    rng = np.random.RandomState(0)
    risk = rng.uniform(0.05, 0.95, n)
    event, other, censor = rng.exponential(1 / -np.log1p(-risk)), rng.exponential(4, n), rng.exponential(1.5, n)
    return risk, np.min([censor, event, other], axis=0), np.argmin([censor, event, other], axis=0)


@pytest.fixture
def followed(one_event):
    def build(risk, times, status, horizon=1.0, scores=None):
        fixed = None if scores is None else CensoringScores(np.column_stack([scores] * N_PERIODS), horizon)
        follow_up = FollowUp(times, status, horizon, fixed_scores=fixed)
        return replace(one_event(follow_up.codes == 1, risk), follow_up=follow_up)

    return build


def test_the_auc_and_brier_score_are_scikit_survivals(followed):
    # From cumulative_dynamic_auc and brier_score of scikit-survival 0.28.0, which knows no competing events.
    risk, times, status = draw(200)
    held_out = followed(risk, times, np.where(status == COMPETING, CENSORED, status))
    assert (auc_estimate(held_out).value, brier(held_out).value) == approx((0.8043686186872941, 0.17593747192457518))


def enrolled(*, with_competing):
    """A table that R can build too, in which the patients who came late have higher risks and are censored sooner."""
    uniform = np.outer(np.sqrt([2, 3, 5, 7, 11]), np.arange(1, 401)) % 1
    late = uniform[0] < 0.5
    risk = np.round(0.05 + 0.6 * uniform[1] + 0.3 * late, 2)
    rates = [0.3 * np.exp(1.0 * late), -np.log1p(-risk), np.full(400, 0.25)]
    ends = -np.log(uniform[[4, 2, 3]]) / rates
    status = ends.argmin(axis=0)
    return late, risk, ends.min(axis=0), status if with_competing else 1 * (status == EVENT)


# From Score of R's riskRegression 2026.3.11, with cens.model "km", or "cox" on `late`, whose coefficient is given.
# That takes the baseline hazard from Breslow, so the agreement is close and not exact.
@pytest.mark.parametrize(
    ("with_competing", "coefficient", "auc", "auc_error", "score", "score_error"),
    [
        (False, 0, 0.8317172384, 0.02714888544, 0.1694901554, 0.01163401343),
        (True, 0, 0.8002064404, 0.02560817542, 0.182561167, 0.01066623594),
        (False, 0.7574561136, 0.8063181672, 0.03045743198, 0.1808501319, 0.01309372204),
        (True, 1.097324363, 0.783192856, 0.02720354806, 0.1917818673, 0.01149562992),
    ],
)
def test_the_auc_and_brier_score_are_riskregressions(
    followed, with_competing, coefficient, auc, auc_error, score, score_error
):
    late, *table = enrolled(with_competing=with_competing)
    held_out = followed(*table, scores=coefficient * late)
    found = auc_estimate(held_out), brier(held_out)
    assert [one.value for one in found] == approx([auc, score], abs=0.001 if coefficient else 1e-9)
    assert [np.sqrt(one.variance) for one in found] == approx([auc_error, score_error], rel=0.05)


@pytest.mark.parametrize(
    ("is_tied", "value", "error"), [(False, 0.7238350864, 0.020099), (True, 0.7265371134, 0.020449)]
)
def test_the_c_index_is_unos(followed, is_tied, value, error):
    # From concordance(reverse = TRUE, ymax = 1, timewt = "n/G2") of R's survival 3.8.12.
    _, risk, times, status = enrolled(with_competing=False)
    estimate = c_index(followed(risk, np.ceil(times * 20) / 20 if is_tied else times, status))
    assert estimate.value == approx(value)
    assert np.sqrt(estimate.variance) == approx(error, rel=0.02)


def test_the_c_index_recovers_the_pairs_of_full_follow_up_with_competing_events_and_uneven_censoring(followed):
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.05, 0.95, 4000)
    event, other = rng.exponential(1 / -np.log1p(-risk)), rng.exponential(3, 4000)
    is_case = (event < other) & (event <= 1)
    is_pair = (event[is_case, None] < event) | (other < event)
    truth = (risk[is_case, None] > risk)[is_pair].mean()

    scores = 3 * (risk - 0.5)
    ends = [rng.exponential(np.exp(-scores) / 0.5), event, other]
    assert c_index(followed(risk, np.min(ends, axis=0), np.argmin(ends, axis=0), scores=scores)).value == approx(
        truth, abs=0.008
    )


def test_joining_neighbouring_times_hardly_moves_the_c_index(followed, monkeypatch):
    held_out = followed(*draw(1000))
    monkeypatch.setattr(concordance, "_MOST_CELLS", 10**9)
    exact = c_index(held_out).value
    monkeypatch.setattr(concordance, "_MOST_CELLS", 0)
    assert 0 < abs(c_index(held_out).value - exact) < 0.002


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
