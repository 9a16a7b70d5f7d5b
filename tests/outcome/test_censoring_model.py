import numpy as np
import pandas as pd
import pytest
from pytest import approx

from gastudy.outcome.follow_up import FollowUp
from gastudy.outcome.outcome import Outcome

HORIZON = 3
ROWS = 4000


def enrolment(rng, rows=ROWS):
    """When each patient came, in standard deviations, and the time from then to the end of the study."""
    year = rng.uniform(0, 6, rows)
    return (year - 3) / np.sqrt(3), 6.5 - year


def outcome_of(columns, event_time, end):
    follow_up = FollowUp(np.minimum(event_time, end), 1 * (event_time <= end), HORIZON)
    return Outcome.by_horizon(follow_up).with_censoring_predictors(pd.DataFrame(columns))


def risk(follow_up, among):
    return np.average(follow_up.had_event[among], weights=follow_up.weights[among])


@pytest.mark.parametrize("sign", ["level", "blank", "number", "number among 300"])
def test_what_came_late_is_no_risk_factor(sign):
    rng = np.random.default_rng(0)
    lateness, end = enrolment(rng)
    marker = lateness + rng.normal(0, 1.5, ROWS)
    came_late = marker > 0.5
    columns = {
        "level": {"stent": pd.Categorical(np.where(came_late, "new", "old"))},
        "blank": {"assay": np.where(came_late, np.nan, rng.normal(size=ROWS))},
        "number": {"age": marker, "constant": np.ones(ROWS), "empty": np.full(ROWS, np.nan)},
        "number among 300": np.column_stack([marker, rng.normal(size=(ROWS, 299))]),
    }[sign]
    event_time = rng.exponential(10, ROWS)
    modelled = outcome_of(columns, event_time, end).follow_up
    plain = FollowUp(modelled.times, modelled.status, HORIZON)
    for horizon in (2, HORIZON):
        fixed = modelled.for_scoring().at_horizon(horizon)
        for among in (came_late, ~came_late):
            truth = np.mean(event_time[among] <= horizon)
            assert risk(fixed, among) == approx(truth, abs=0.02)
    assert risk(plain, came_late) - risk(plain, ~came_late) > 0.08


@pytest.mark.parametrize("kind", ["cause of death", "case-cohort marker"])
def test_a_blank_that_the_final_status_set_leaves_the_risk_as_it_is(kind):
    rng = np.random.default_rng(0)
    marker = rng.normal(size=ROWS)
    event_time, end = rng.exponential(8 * np.exp(-marker / 2)), rng.uniform(0, 7, ROWS)
    died = event_time <= end
    column = {
        "cause of death": pd.Categorical(np.where(died, rng.choice(["heart", "cancer"], ROWS), None)),
        "case-cohort marker": np.where(died | (rng.random(ROWS) < 0.2), marker, np.nan),
    }[kind]
    follow_up = outcome_of({kind: column}, event_time, end).follow_up
    assert risk(follow_up, slice(None)) == approx(np.mean(event_time <= HORIZON), abs=0.015)


def test_many_columns_that_each_drift_a_little_are_allowed_for():
    rng = np.random.default_rng(0)
    lateness, end = enrolment(rng, 1000)
    columns = rng.normal(size=(1000, 200)) + 0.06 * lateness[:, None]
    scores = outcome_of(columns, rng.exponential(10, 1000), end).follow_up.censoring_scores
    assert np.corrcoef(scores.by_period.sum(axis=1), lateness)[0, 1] > 0.2


def test_columns_of_noise_leave_kaplan_and_meiers_weights():
    rng = np.random.default_rng(0)
    follow_up = outcome_of(rng.normal(size=(150, 2000)), rng.exponential(10, 150), enrolment(rng, 150)[1]).follow_up
    assert follow_up.weights == approx(FollowUp(follow_up.times, follow_up.status, HORIZON).weights)


def test_the_training_rows_alone_fit_the_model_of_censoring():
    rng = np.random.default_rng(0)
    lateness, end = enrolment(rng, 600)
    age, event_time, training = lateness + rng.normal(size=600), rng.exponential(10, 600), np.arange(400)
    taken = outcome_of({"age": age}, event_time, end).take(training).for_training()
    alone = outcome_of({"age": age[training]}, event_time[training], end[training]).for_training()
    assert taken.weights.tolist() == alone.weights.tolist()
    assert np.corrcoef(taken.weights[taken.weights > 0], age[training][taken.weights > 0])[0, 1] > 0.25


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("level", "whose 'stent' is 'new'"),
        ("blank", "whose 'assay' is blank"),
        ("number", "whose 'year' is above 0.2"),
        ("several", "and other columns together"),
    ],
)
def test_a_kind_that_is_never_followed_is_named_with_a_horizon_that_works(kind, words):
    rng = np.random.default_rng(0)
    lateness, end = enrolment(rng, 1000)
    columns = {
        "level": {"stent": pd.Categorical(np.where(end < 2.5, "new", "old"))},
        "blank": {"assay": np.where(end < 2.5, np.nan, rng.normal(size=1000))},
        "number": {"year": lateness},
        "several": rng.normal(size=(1000, 40)) + 0.4 * lateness[:, None],
    }[kind]
    outcome, patients = outcome_of(columns, rng.exponential(10, 1000), end), np.arange(1000)
    shortfall = outcome.horizon_shortfall(patients)
    assert words in shortfall.kind.in_words()
    assert shortfall.supported > 0.8
    assert Outcome.by_horizon(outcome.follow_up.at_horizon(shortfall.supported)).horizon_shortfall(patients) is None


def test_a_kind_that_is_gone_through_its_events_is_no_shortfall():
    rng = np.random.default_rng(0)
    is_advanced = rng.random(1000) < 0.3
    event_time = rng.exponential(np.where(is_advanced, 0.4, 10))
    outcome = outcome_of({"advanced": pd.Categorical(is_advanced)}, event_time, rng.uniform(0, 6, 1000))
    assert outcome.follow_up.times[is_advanced].max() < HORIZON
    assert outcome.horizon_shortfall(np.arange(1000)) is None
