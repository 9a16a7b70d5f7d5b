"""Follow-up tables whose event may be coded the other way, or whose patients have several rows."""

import numpy as np
import pandas as pd
import pytest
import yaml

from gastudy.data.cohort.questions import OpenQuestions
from gastudy.data.cohort.settings import TableSettings
from gastudy.data.later_intake import load_labelled
from gastudy.errors import InputError

FOLLOW_UP = {"time": "months", "horizon": 24}
VISITS = {"patient": "patient_id", "order": "tstart"}


@pytest.fixture
def followed():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "patient_id": np.arange(500, 580),
            "albumin": rng.normal(38, 4, 80).round(1),
            "months": rng.uniform(1, 60, 80).round(1),
            "dx": rng.integers(2, size=80),
        }
    )


def by_year(followed):
    """Start and stop times, in shuffled rows. The albumin is 20 lower after the first year."""
    rows = []
    for patient in followed.to_dict("records"):
        for start in np.arange(0, patient["months"], 12):
            stop = min(start + 12, patient["months"])
            status = patient["dx"] if stop == patient["months"] else 0
            albumin = patient["albumin"] - 20 * (start > 0)
            rows.append(patient | {"tstart": start, "months": stop, "dx": status, "albumin": albumin})
    return pd.DataFrame(rows).sample(frac=1, random_state=0)


def assert_is_cohort_of(cohort, followed):
    follow_up = cohort.outcome.follow_up
    read = zip(cohort.features["albumin"], follow_up.times, follow_up.status, strict=True)
    assert sorted(read) == sorted(followed[["albumin", "months", "dx"]].itertuples(index=False, name=None))


def setting_of(answer):
    return {answer.keys[0]: answer.value}


@pytest.mark.parametrize("name", ["censored", "alive", "CNSR", "event_free"])
def test_a_target_named_for_the_censored_is_asked_about(followed, asked, load, name):
    table = followed.assign(**{name: 1 - followed["dx"]}).drop(columns="dx")
    (question,) = asked(table, target=name, **FOLLOW_UP).questions
    assert_is_cohort_of(load(table, target=name, **FOLLOW_UP, **setting_of(question.answers[0])), followed)


def test_labels_that_say_which_is_the_event_are_not_asked_about(followed, load):
    table = followed.assign(alive=followed["dx"].map({0: "alive", 1: "dead"})).drop(columns="dx")
    assert_is_cohort_of(load(table, target="alive", **FOLLOW_UP), followed)


def test_a_closing_time_that_only_events_reach_is_asked_about(followed, asked, load):
    closed = followed.assign(months=followed["months"].clip(upper=48), dx=followed["dx"] * (followed["months"] < 48))
    assert_is_cohort_of(load(closed, **FOLLOW_UP), closed)
    (question,) = asked(closed.assign(dx=1 - closed["dx"]), **FOLLOW_UP).questions
    assert [answer.value for answer in question.answers] == ["0", "1"]


def test_the_offered_line_keeps_the_first_row_and_the_last_ending(followed, asked, load):
    table = by_year(followed)
    (question,) = asked(table, **FOLLOW_UP).questions
    merge, keep = question.answers
    cohort = load(table, **FOLLOW_UP, **setting_of(merge))
    assert_is_cohort_of(cohort, followed)
    assert list(cohort.features) == ["albumin"]
    assert cohort.description["later_visits"] == len(table) - len(followed)
    assert cohort.description["rows_without_target"] == 0
    assert len(load(table, **FOLLOW_UP, **setting_of(keep)).rows) == len(table)


def test_a_status_that_every_visit_repeats_ends_at_the_last(followed, load):
    table = by_year(followed).drop(columns="dx").merge(followed[["patient_id", "dx"]])
    assert_is_cohort_of(load(table, **FOLLOW_UP, visits=VISITS), followed)


def test_rows_after_an_event_do_not_undo_it(followed, load):
    afterwards = followed[followed["dx"] == 1].assign(tstart=70, months=80, dx=0)
    assert_is_cohort_of(load(pd.concat([by_year(followed), afterwards]), **FOLLOW_UP, visits=VISITS), followed)


def test_a_condition_is_about_the_first_row_and_leaves_the_ending(followed, load):
    cohort = load(by_year(followed), **FOLLOW_UP, visits=VISITS, where="albumin > 35")
    assert_is_cohort_of(cohort, followed[followed["albumin"] > 35])


def test_times_that_fall_from_visit_to_visit_are_refused(followed, load):
    with pytest.raises(InputError, match=r"line \d+, column 'months'"):
        load(by_year(followed), **FOLLOW_UP, visits={"patient": "patient_id"})


def test_a_validation_table_of_visits_is_asked_about_too(followed, load):
    schema = load(followed, **FOLLOW_UP).schema
    as_is = {"columns": {"albumin": {"as_is": True}}}
    with pytest.raises(OpenQuestions) as raised:
        load_labelled(by_year(followed), schema, TableSettings(**as_is))
    said = TableSettings(**setting_of(raised.value.questions[0].answers[0]))
    assert_is_cohort_of(load_labelled(by_year(followed), schema, said), followed)


def test_a_horizon_in_a_longer_unit_is_refused_with_the_time_column(followed, config, cli):
    table = followed.assign(days=followed["months"] * 30).drop(columns="months")
    result = cli("check", config(table, data={"target": "dx", "time": "days", "horizon": 2}))
    assert result.code == 2
    assert "unit of 'days'" in " ".join(result.err.split())


def test_a_row_that_was_entered_twice_is_named_and_is_no_visit(followed, asked, load):
    table = pd.concat([followed, followed.iloc[[3]]])
    (question,) = asked(table, **FOLLOW_UP).questions
    assert "the same in every cell, on line 82" in question.evidence
    cohort = load(table, **FOLLOW_UP, **setting_of(question.answers[0]))
    assert_is_cohort_of(cohort, followed)
    assert [cohort.description[key] for key in ("copies", "later_visits", "rows_without_target")] == [1, 0, 0]


def test_a_date_as_the_target_gets_a_config_that_works(followed, load):
    start = pd.Timestamp("2015-01-01") + pd.to_timedelta(followed.index * 3, "D")
    end = start + pd.to_timedelta((followed["months"].to_numpy() * 30).round(), "D")
    dates = {"START": start, "LAST SEEN": end, "Date of death": end.where(followed["dx"] == 1)}
    table = followed[["albumin"]].assign(**dates)
    with pytest.raises(InputError, match="holds dates") as raised:
        load(table, target="Date of death")
    _, config, _ = str(raised.value).split("\n\n")
    settings = yaml.safe_load(config)["data"]
    del settings["path"]
    follow_up = load(table, **settings).outcome.follow_up
    assert follow_up.status.tolist() == followed["dx"].tolist()
    np.testing.assert_allclose(follow_up.times, (end - start).days / 365.25)
