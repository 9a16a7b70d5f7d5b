"""What a config declares: the dictionary, the cohort, centres and follow-up."""

import json

import numpy as np
import pandas as pd
import pytest

from gastudy.data.cohort.published import PublishedRisk
from gastudy.data.cohort.schema import Schema
from gastudy.data.cohort.settings import DataSettings
from gastudy.data.intake import load_cohort
from gastudy.errors import InputError
from gastudy.outcome.follow_up import CENSORED, COMPETING, EVENT


def test_the_dictionary_overrides_the_proposal(clinic, load):
    table = clinic().assign(smokes=np.tile([1, 2, 9], 10), grade=np.repeat(["mid", "LOW", "high"], 10))
    columns = {
        "Smokes": {"recode": {"1": "never", "2": "ever"}, "missing": 9},
        "glucose": {"scale": 18, "unit": "mg/dL", "label": "Glucose"},
        "grade": {"levels": ["low", "mid", "high"]},
    }
    cohort = load(table, columns=columns)
    np.testing.assert_equal(cohort.features.smokes.tolist()[:3], ["never", "ever", np.nan])
    np.testing.assert_allclose(cohort.features.glucose, table.glucose * 18)
    assert cohort.features.grade.cat.ordered and cohort.schema.columns["grade"].levels == ("low", "mid", "high")
    assert (cohort.schema.label("glucose"), cohort.schema.unit("glucose")) == ("Glucose", "mg/dL")
    assert Schema.from_dict(json.loads(json.dumps(cohort.schema.to_dict()))).to_dict() == cohort.schema.to_dict()


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"levels": ["<=20", "20-50", ">50"]}, ["<=20", "<=20", "20-50", "20-50", ">50"]),
        ({"levels": ["<20", "20-49", "50+"]}, ["<20", "20-49", "20-49", "50+", "50+"]),
        ({"recode": {"<20": "s", "20 to <50": "m", ">=50": "l"}}, ["s", "m", "m", "l", "l"]),
    ],
)
def test_numbers_go_into_bands(entry, expected, clinic, load):
    cohort = load(clinic().assign(size=np.tile([3, 20, 21, 50, 51], 6)), columns={"size": entry})
    assert cohort.features["size"].tolist()[:5] == expected


def test_where_counts_each_step_and_spares_the_rows_that_it_left_out(clinic, load):
    table = clinic().assign(visit=[np.nan, *range(1, 30)], crp=["broken", *np.arange(29) * 1.5]).astype({"dx": object})
    table.loc[29, "dx"] = None
    cohort = load(
        table, where=["visit >= 3", "sex == 'female' or visit > 9"], columns={"crp": {"scale": 2}}, drop="visit"
    )
    men = int((table.sex[3:10] == "male").sum())
    assert [(step["rows"], step["rows_unknown"]) for step in cohort.description["exclusions"]] == [(3, 1), (men, 0)]
    is_kept = (table["visit"] >= 3) & ((table["sex"] == "female") | (table["visit"] > 9))
    kept = table[is_kept].dropna(subset="dx")
    assert cohort.rows.tolist() == (kept.index + 1).tolist()
    assert (cohort.description["rows_read"], cohort.description["rows_without_target"]) == (30, 1)


def test_classes_merge_and_rename(clinic, load):
    stage = np.tile([1, 2, 3, 4, 4], 6)
    cohort = load(clinic().assign(dx=stage), classes={"early": [1, 2], "advanced": [3, 4]}, positive="advanced")
    assert cohort.targets[0].classes == ("early", "advanced")
    assert cohort.y[:, 0].tolist() == (stage > 2).tolist()


def test_derived_columns_are_features_unless_they_hold_the_outcome(clinic, load):
    table = clinic().assign(insulin=np.linspace(2.5, 9.5, 30))
    derive = {"high": f"glucose > {table.glucose.median()}", "ratio": "glucose / insulin", "twice": "half * 4"}
    cohort = load(table, target="high", derive=derive | {"half": "insulin / 2"}, drop="dx")
    np.testing.assert_allclose(cohort.features.twice, 2 * table.insulin)
    assert cohort.schema.left_out["glucose"] == cohort.schema.left_out["ratio"] == "tied to 'high' by data.derive"
    assert cohort.schema.sources("twice") == ["insulin"]


def test_a_formula_sees_the_codes_that_were_found(clinic, load):
    table = clinic(100)
    table.loc[:9, "glucose"] = 999
    cohort = load(table, derive={"ratio": "glucose / age"})
    assert cohort.features.ratio.isna().tolist() == (table.glucose == 999).tolist()


def test_follow_up_and_centres_are_read_and_are_no_features(clinic, load):
    status = np.tile(["alive", "dead", "transplant"], 10)
    table = clinic().assign(dx=status, days=np.arange(30) * 10.5, site=np.repeat([7, 8, 9], 10))
    cohort = load(table, time="days", horizon=100, positive="dead", competing="transplant", centre="site")
    assert cohort.outcome.follow_up.status[:3].tolist() == [CENSORED, EVENT, COMPETING]
    assert cohort.y[:12, 0].tolist() == [-1, 1, 0] * 3 + [-1, 0, 0]
    assert cohort.targets[0].classes == ("no event", "dead")
    assert cohort.take(np.array([0, 29])).centres.tolist() == ["7", "9"]
    assert not {"days", "site"} & set(cohort.features) and cohort.description["n_patients"] == 30


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"columns": {"glucos": {"scale": 2}}}, r"no column 'glucos' \(data.columns\). Did you mean 'glucose'"),
        ({"columns": {"sex": {"levels": ["male", "other"]}}}, "'female' is none of its `levels`"),
        ({"columns": {"days": {"levels": ["0-10", "10-99"]}}, "where": "days >= 0"}, "'10.0' lies in two of the bands"),
        ({"derive": {"glucose": "days * 2"}}, "has a column 'glucose' already"),
        ({"derive": {"x": "y + 1", "y": "x + 1"}}, "made from itself"),
        ({"where": "sex == male"}, "no column 'male'.*needs 'quotes'"),
        ({"where": "days > 99"}, "no row is left"),
        ({"classes": {"ill": "sik"}}, "no class 'sik'.*Did you mean 'sick'"),
        ({"time": "days", "horizon": 5, "positive": "sick"}, "line 2.*no follow-up time"),
        ({"centre": "days"}, "line 2.*which centre"),
    ],
)
def test_refusals(settings, message, clinic, load):
    with pytest.raises(InputError, match=message):
        load(clinic().assign(days=[np.nan, *range(29)]), **settings)


def test_a_schema_holds_nothing_of_one_patient(clinic, load):
    table = clinic().assign(ferritin=[4321.7, *np.linspace(11.3, 290.1, 29)], stage=["Fabry", *["I", "II"] * 14, "I"])
    table = pd.concat([table.assign(mrn=np.arange(30))] * 3)
    saved = json.dumps(load(table, group="mrn").schema.to_dict())
    assert not any(text in saved for text in ("Fabry", "4321", "11.3"))
    assert '"high": 4500' in saved


def test_a_patient_who_is_left_out_by_name_is_not_named_in_the_description(clinic, load):
    table = clinic().assign(name=[f"Ann Lee-{chr(65 + row % 26) * (1 + row // 26)}" for row in range(30)])
    cohort = load(
        table, where=["name != 'Ann Lee-C'", "age >= 18", "name != 'Bo Lee'"], columns={"name": {"absent": "Bo Lee"}}
    )
    assert [step["condition"] for step in cohort.description["exclusions"]][:2] == ["chosen by `name`", "age >= 18"]
    assert "Lee" not in json.dumps([cohort.description, cohort.schema.subset(["age"]).to_dict()])


def test_a_positive_class_among_three_is_said_to_have_no_effect(clinic, load):
    table = clinic(60).assign(dx=["mild", "severe", "well"] * 20)

    def is_noted(**settings):
        return any("data.positive" in note for note in load(table, **settings).description["notes"])

    assert is_noted(positive="severe")
    assert not is_noted()
    assert not is_noted(positive="severe", classes={"other": ["mild", "well"]})
    # With follow-up it names the event among the three statuses.
    assert not is_noted(positive="severe", time="cost", horizon=1500)


def test_a_formula_that_only_feeds_a_published_risk_is_no_feature(clinic, save):
    settings = DataSettings(path=save(clinic()), target="dx", derive={"lp": "crp / 10 - age / 50"})
    published = [PublishedRisk("old", "1 / (1 + exp(-lp))")]
    cohort = load_cohort(settings, comparators=published)
    assert "lp" not in cohort.features
    assert sum(column["missing"] for column in cohort.description["columns"]) == clinic()["crp"].isna().sum()
    assert cohort.schema.ingredients("log-odds by old") == ["crp", "age"]
    assert "lp" in load_cohort(settings, comparators=published, named_by_models=["lp"]).features
