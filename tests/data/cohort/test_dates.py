"""Dates in formulas, in the study's table and in later ones."""

import re

import numpy as np
import pandas as pd
import pytest

from gastudy import load_model
from gastudy.data.cohort.later_tables import load_new_rows
from gastudy.data.cohort.questions import OpenQuestions
from gastudy.data.cohort.schema import Schema
from gastudy.data.cohort.settings import TableSettings
from gastudy.data.later_intake import load_labelled
from gastudy.errors import InputError
from gastudy.model.export.calculator import calculator_of

N = 60
RNG = np.random.default_rng(0)
DAYS = RNG.integers(1, 2000, N)
DIED = RNG.integers(2, size=N)
AGE_IN_DAYS = RNG.integers(7000, 14000, N)
OPERATION = pd.Timestamp("2010-01-01") + pd.to_timedelta(pd.Series(RNG.integers(0, 1500, N)), unit="D")
END = OPERATION + pd.to_timedelta(DAYS, unit="D")
DATES = pd.DataFrame(
    {
        "born": OPERATION - pd.to_timedelta(AGE_IN_DAYS, unit="D"),
        "operation": OPERATION,
        "death": END.where(DIED == 1),
        "seen": END.where(DIED == 0),
    }
)
ALBUMIN = RNG.normal(38, 4, N).round(1)
DERIVE = {
    "died": "is_known(death)",
    "days": "first_known(death, seen) - operation",
    "age": "(operation - born) / 365.25",
}
STUDY = {"target": "died", "time": "days", "horizon": 700, "derive": DERIVE}


def written(spelling="%Y-%m-%d"):
    return DATES.apply(lambda dates: dates.dt.strftime(spelling)).assign(albumin=ALBUMIN)


def assert_is_read_rightly(cohort):
    np.testing.assert_array_equal(cohort.outcome.follow_up.times, DAYS)
    np.testing.assert_array_equal(cohort.outcome.follow_up.status, DIED)
    assert list(cohort.features) == ["albumin", "age"]
    np.testing.assert_allclose(cohort.features["age"], AGE_IN_DAYS / 365.25)


def saved(cohort):
    return Schema.from_dict(cohort.schema.subset(["albumin", "age"]).to_dict())


def age_in_days(schema, born, operation, **said):
    row = pd.DataFrame({"albumin": [40], "born": [born], "operation": [operation]})
    return round(load_new_rows(row, schema, TableSettings(**said)).measurements["age"][0] * 365.25)


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%d-%b-%y", "%d%b%Y"),
        *("%d %B %Y", "%B %d, %Y", "%Y-%m-%dT14:30:00Z", "%m/%d/%Y 2:30 PM", "%Y年%m月%d日"),
        *("%d%m%Y", "%m%d%Y", "%Y%m%d1430"),
    ],
)
def test_the_usual_spellings(load, spelling):
    assert_is_read_rightly(load(written(spelling), **STUDY))


@pytest.mark.parametrize("number_format", ["{:,.0f}", "{:.1f}"])
def test_compact_dates_that_were_formatted_as_numbers(load, number_format):
    dates = written("%Y%m%d")[list(DATES)].astype(float).map(number_format.format, na_action="ignore")
    assert_is_read_rightly(load(dates.assign(albumin=ALBUMIN), **STUDY))


@pytest.mark.parametrize("name", ["table.xlsx", "table.dta"])
def test_date_cells(load, tmp_path, name):
    table = DATES.assign(albumin=ALBUMIN)
    if name.endswith("xlsx"):
        table.to_excel(tmp_path / name, index=False)
    else:
        table.to_stata(tmp_path / name, write_index=False, convert_dates=dict.fromkeys(DATES, "td"))
    assert_is_read_rightly(load(tmp_path / name, **STUDY))


def test_a_derived_date_and_a_fixed_one(load):
    derive = DERIVE | {
        "end": "first_known(death, date('2020-12-31'))",
        "days": "min(end, operation + 1500) - operation",
    }
    cohort = load(written(), **STUDY | {"derive": derive})
    np.testing.assert_array_equal(cohort.outcome.follow_up.times, np.where(DIED, DAYS.clip(max=1500), 1500))
    assert cohort.schema.unit("days") == "days"


@pytest.mark.parametrize(
    ("spelling", "condition"), [("%d/%m/%Y", "operation >= date('2011-01-01')"), ("%Y%m%d", "operation >= 20110101")]
)
def test_conditions(load, spelling, condition):
    cohort = load(written(spelling), **STUDY, where=condition)
    np.testing.assert_array_equal(cohort.outcome.follow_up.times, DAYS[OPERATION.dt.year >= 2011])


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%Y%m%d"])
@pytest.mark.parametrize("formula", ["seen + operation", "2020 - born", "seen - albumin * born", "seen - 20100101"])
def test_dates_are_not_mixed_up_with_numbers(load, spelling, formula):
    with pytest.raises(InputError, match=r"date\('2024-12-31'\)"):
        load(written(spelling), **STUDY | {"derive": DERIVE | {"other": formula}})


@pytest.mark.parametrize(
    ("spelling", "cell"),
    [
        ("%Y%m%d", "20151317"),
        ("%Y-%m-%d", "2015-03"),
        ("%Y-%m-%d", "9999-12-31"),
        ("%d/%m/%Y", "03/25/2015"),
        ("%d/%m/%y", "25/03/67"),
        ("%Y-%m-%d", "alive"),
    ],
)
def test_a_cell_that_is_no_date_is_named_by_its_line(load, spelling, cell):
    table = written(spelling)
    table.loc[7, "death"] = cell
    with pytest.raises(InputError, match=f"line 9, column 'death': '{cell}'"):
        load(table, **STUDY)


def test_a_negative_follow_up_is_named_by_its_line(load):
    table = written()
    table.loc[[3, 20], "operation"] = "2024-01-01"
    with pytest.raises(InputError, match=r"line 5, column 'days'.*line 22"):
        load(table, **STUDY)


def test_dates_that_a_spreadsheet_swapped_are_refused(load):
    table = written("%d/%m/%Y")
    table["operation"] = table["operation"].where(OPERATION.dt.day > 12, OPERATION.dt.strftime("%Y-%d-%m"))
    with pytest.raises(InputError, match="swapped"):
        load(table, **STUDY)


def test_day_and_month_that_could_be_either_way_are_asked_about(load):
    table = pd.DataFrame({"dx": DIED, "albumin": ALBUMIN, "start": "01/01/2015"})
    table["end"] = [f"02/{month:02}/2015" for month in DAYS % 2 + 3]
    derive = {"stay": "end - start"}
    with pytest.raises(OpenQuestions) as raised:
        load(table, derive=derive)
    assert [answer.line for answer in raised.value.questions[0].answers] == ["dates: day_first", "dates: month_first"]
    assert set(load(table, derive=derive, dates="day_first").features["stay"]) == {60, 91}
    assert set(load(table, derive=derive, dates="month_first").features["stay"]) == {33, 34}


def test_a_later_table_may_spell_its_dates_otherwise(load):
    schema = saved(load(written("%Y%m%d"), **STUDY))
    for spelling in ("%m/%d/%Y", "%d%m%Y"):
        assert_is_read_rightly(load_labelled(written(spelling), schema, TableSettings()))
    assert age_in_days(schema, 19900101, 19900201) == 31
    assert all(column.spread is None and not column.levels for column in schema.columns.values() if column.is_date)


def test_one_row_takes_the_order_from_the_study_only_where_that_is_safe(load):
    schema = saved(load(written("%d/%m/%Y"), **STUDY))
    assert age_in_days(schema, "01.01.1990", "01.02.1990") == 31
    assert age_in_days(schema, "01/02/1990", "01/25/1990") == 23
    assert age_in_days(schema, "01/01/1990", "01/02/1990", dates="month_first") == 1
    with pytest.raises(OpenQuestions):
        age_in_days(schema, "01/01/1990", "01/02/1990")


def test_known_words_and_numbers(load):
    table = pd.DataFrame({"dx": DIED, "cause": np.where(DAYS > 900, "stroke", ""), "second": ALBUMIN})
    table["first"] = np.where(DAYS % 2, ALBUMIN + 1, np.nan)
    cohort = load(table, derive={"has_cause": "is_known(cause)", "albumin": "first_known(first, second)"})
    np.testing.assert_array_equal(cohort.features["has_cause"], DAYS > 900)
    np.testing.assert_allclose(cohort.features["albumin"], ALBUMIN + DAYS % 2)


def test_only_the_start_of_follow_up_may_go_into_a_feature(load):
    derive = {"start": "max(born, operation)", **DERIVE, "days": "first_known(death, seen) - start"}
    assert_is_read_rightly(load(written(), **STUDY | {"derive": derive | {"age_when_seen": "seen - born"}}))


def test_visits_in_the_order_of_their_dates(load):
    first = written("%d/%m/%Y").assign(patient_id=range(N), visit_date=lambda table: table["operation"])
    later = first.assign(visit_date=END.dt.strftime("%d/%m/%Y"), albumin=20)
    with pytest.raises(OpenQuestions) as raised:
        load(pd.concat([later, first]), **STUDY)
    visits = raised.value.questions[0].answers[0].value
    np.testing.assert_array_equal(load(pd.concat([later, first]), **STUDY, visits=visits).features["albumin"], ALBUMIN)


def test_a_model_takes_dates_and_its_calculator_asks_for_the_age(config, run):
    models = {"equation": {"type": "logistic"}}
    model = load_model(run(config(written(), data=STUDY, models=models)).path, "equation")
    from_dates = model.predict(written().drop(columns=["death", "seen"]))
    from_ages = model.predict(pd.DataFrame({"albumin": ALBUMIN, "age": AGE_IN_DAYS / 365.25}))
    np.testing.assert_allclose(from_dates["p_1"], from_ages["p_1"])
    assert {field.name: field.levels for field in calculator_of(model).fields} == {"albumin": (), "age": ()}


@pytest.mark.parametrize("for_the_living", ["", "NA"])
def test_a_death_on_an_unknown_date_is_not_taken_for_survival(load, for_the_living):
    table = written().fillna({"death": for_the_living})
    assert_is_read_rightly(study := load(table, **STUDY))
    table.loc[np.flatnonzero(DIED == 0)[:3], "death"] = "Unknown"
    with pytest.raises(OpenQuestions):
        load_labelled(table, study.schema, TableSettings())
    with pytest.raises(OpenQuestions) as raised:
        load(table, **STUDY)
    (answer,) = raised.value.questions[0].answers
    assert_is_read_rightly(load(table, **STUDY, columns={"death": {"missing": answer.value}}))


def test_unusable_times_are_traced_to_their_cells_with_the_bias_of_leaving_them_out(load):
    table = written()
    table.loc[np.flatnonzero(DIED == 0)[:10], "seen"] = None
    table.loc[np.flatnonzero(DIED)[0], "death"] = "2001-01-01"
    with pytest.raises(InputError) as error:
        load(table, **STUDY)
    blank, negative = str(error.value).splitlines()
    assert "'death' (blank), 'seen' (blank)" in blank
    assert re.search(r"10 rows, 0 had the event.*'is_known\(`days`\)'.*too high.*first_known", blank)
    assert re.search(r"before it starts.*'death' \(2001-01-01\).*'`days` >= 0'", negative)
