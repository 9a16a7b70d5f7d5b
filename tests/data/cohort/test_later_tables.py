"""A later table fits the study's schema, or is asked about."""

import shlex

import numpy as np
import pandas as pd
import pytest

from gastudy.data.cohort.later_tables import load_new_rows
from gastudy.data.cohort.questions import OpenQuestions
from gastudy.data.cohort.schema import Schema
from gastudy.data.later_intake import load_labelled
from gastudy.errors import InputError
from gastudy.study.config.study import table_settings


@pytest.fixture
def ward(clinic):
    def make(rows=60, seed=0):
        rng = np.random.default_rng(seed + 100)
        return clinic(rows, seed).assign(
            smoker=rng.choice(["no", "yes"], rows),
            diabetes=rng.integers(2, size=rows),
            tick=rng.choice([1, np.nan], rows),
            size=rng.choice(["<=20", "20-50", ">50"], rows),
        )

    return make


@pytest.fixture
def saved(ward, load):
    """The schema as a model file holds it."""

    def make(table=None, features=None, **settings):
        schema = load(ward() if table is None else table, **settings).schema
        return Schema.from_dict(schema.subset(features or list(schema.features)).to_dict())

    return make


def read(table, schema, *overrides):
    return load_new_rows(table, schema, table_settings(overrides))


def questions_of(table, schema):
    with pytest.raises(OpenQuestions) as raised:
        read(table, schema)
    return {question.column: question for question in raised.value.questions}


def given(answer):
    return shlex.split(answer.option)[1]


def test_plain_synonyms_are_mapped_and_shown(ward, saved):
    table, schema = ward(seed=1), saved()
    other = table.assign(
        sex=table.sex.str[0].str.upper(),
        smoker=(table.smoker == "yes") * 1,
        diabetes=table.diabetes == 1,
        tick=table.tick.fillna(0),
    )
    new = read(other, schema)
    pd.testing.assert_frame_equal(new.measurements, read(table, schema).measurements)
    assert "In 'sex', gastudy read 'F' as 'female', 'M' as 'male'." in new.notes
    assert (new.measurements.tick == "1").tolist() == table.tick.notna().tolist()


def test_every_schema_violation_is_asked_at_once_and_the_answers_settle_it(ward, saved):
    table, schema = ward(seed=1), saved()
    other = table.assign(
        glucose=table.glucose / 18,
        crp=np.nan,
        smoker=(table.smoker == "yes") + 1,
        diabetes=table.diabetes + 1,
        size=table["size"].map({"<=20": 20, "20-50": 50, ">50": 50.5}),
    )
    asked = questions_of(other, schema)
    assert set(asked) == {"glucose", "crp", "smoker", "diabetes", "size"}
    first = {name: given(question.answers[0]) for name, question in asked.items()}
    answers = [first["glucose"].replace("FACTOR", "18"), first["crp"], first["size"]]
    answers += [first["smoker"].replace("LEVEL", "no", 1).replace("LEVEL", "yes")]
    answers += ["data.columns.diabetes.recode={1: 0, 2: 1}"]
    pd.testing.assert_frame_equal(
        read(other, schema, *answers).measurements, read(table, schema).measurements.assign(crp=np.nan)
    )


def test_another_written_unit_is_asked_about_even_for_one_patient(ward, saved):
    schema = saved(ward().assign(glucose=lambda table: table.glucose.astype(str) + " mg/L"), ["glucose"])
    new = pd.DataFrame({"glucose": ["8 mg/dL"]})
    assert "mg/dL here, and was in mg/L" in questions_of(new, schema)["glucose"].evidence
    assert read(new, schema, "data.columns.glucose.scale=10").measurements.glucose.tolist() == [80]


@pytest.mark.parametrize("rows", [1, 3, 10, 40])
def test_other_patients_and_one_odd_one_raise_no_question(rows, ward, saved):
    schema = saved()
    for seed in range(1, 6):
        table = ward(rows, seed).assign(age=lambda table: table.age + 10)
        table.loc[0, ["glucose", "sex", "crp"]] = [5.5, "other", np.nan]
        assert len(read(table, schema).measurements) == rows


def test_a_model_repeats_the_study_s_own_reading(ward, saved):
    table = ward().assign(sex=lambda table: (table.sex == "male") + 1, glucose=lambda table: table.glucose / 18)
    columns = {"sex": {"recode": {1: "female", 2: "male"}}, "glucose": {"scale": 18}}
    schema = saved(table, ["sex", "ratio"], columns=columns, derive={"ratio": "glucose / age"}, where="age > 30")
    expected = pd.DataFrame({"sex": ward().sex, "ratio": ward().glucose / ward().age})
    for new, overrides in [
        (table[["sex", "glucose", "age"]], []),
        (expected, []),
        (ward().rename(columns={"age": "years"}), ["data.derive.age=years", "data.columns.glucose.scale=1"]),
    ]:
        features = read(new, schema, *overrides).measurements
        assert features.sex.tolist() == expected.sex.tolist()
        np.testing.assert_allclose(features.ratio, expected.ratio)
    assert set(questions_of(ward(), schema)) == {"glucose"}
    assert len(load_labelled(table, schema, table_settings([])).y) == (table.age > 30).sum()


def test_the_study_s_encoding_is_known(ward, save, saved):
    table = ward().replace({"no": "否", "yes": "是"})
    file = save(table.to_csv(index=False).encode("gb18030"))
    schema = saved(file, encoding="gb18030")
    for new in (file, save(table, "utf8.csv")):
        assert read(new, schema).measurements.smoker.tolist() == table.smoker.tolist()


def test_a_validation_table_may_name_and_code_its_follow_up_otherwise(ward, saved):
    days = np.arange(1, 61) * 30.0
    schema = saved(ward().assign(days=days), time="days", horizon=900, positive="sick")
    table = ward(seed=1)
    other = table.drop(columns="dx").assign(status=(table.dx == "sick") + 1, years=days / 360)
    assert len(read(table.drop(columns="dx"), schema).measurements) == 60
    with pytest.raises(OpenQuestions, match=r"(?s)--set data.target=COLUMN.*--set data.time=COLUMN"):
        load_labelled(other, schema, table_settings([]))
    names = ["data.target=status", "data.time=years"]
    with pytest.raises(OpenQuestions) as raised:
        load_labelled(other, schema, table_settings(names))
    assert [question.column for question in raised.value.questions] == ["dx", "days"]
    cohort = load_labelled(other, schema, table_settings([*names, "data.positive=2", "data.columns.years.scale=360"]))
    assert (
        cohort.y[:, 0].tolist()
        == np.where(days >= 900, (days == 900) & (table.dx == "sick"), np.where(table.dx == "sick", 1, -1)).tolist()
    )


@pytest.mark.parametrize(("key", "value"), [("time", "age"), ("competing", "well"), ("visits", "{patient: age}")])
def test_follow_up_cannot_be_set_if_the_study_had_none(key, value, ward, saved):
    with pytest.raises(InputError, match=f"no follow-up time, so `{key}` does not apply"):
        load_labelled(ward(seed=1), saved(), table_settings([f"data.{key}={value}"]))


@pytest.mark.parametrize(("key", "value"), [("competing", "well"), ("visits", {"patient": "age"})])
def test_a_study_without_a_time_has_no_other_keys_of_follow_up(key, value, ward, load):
    with pytest.raises(ValueError, match=f"`{key}` needs a follow-up time"):
        load(ward(), **{key: value})


@pytest.mark.parametrize("override", ["data.horizon=5", "seed=1", "data.columns.nope.scale=2", "data.scale=2"])
def test_only_the_reading_of_the_table_can_be_set(override, ward, saved):
    with pytest.raises(InputError, match=r"has settled|no column 'nope'|unknown key"):
        read(ward(), saved(), override)


@pytest.mark.parametrize(("rows", "unit"), [(1, "%"), (30, "")])
def test_fractions_are_not_scored_as_percentages(rows, unit, ward, saved):
    shares = np.resize([60, 0, 0, 45, 80, 100], 60)
    schema = saved(ward().assign(stenosis=[f"{share}{unit}" for share in shares]), columns={"stenosis": {"as_is": 1}})
    table = ward().assign(stenosis=shares / 100).head(rows)
    assert list(questions_of(table, schema)) == ["stenosis"]
    assert read(table, schema, "data.columns.stenosis.scale=100").measurements.stenosis[0] == 60
