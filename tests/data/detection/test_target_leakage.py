"""What is only known after the outcome is left out, asked about or named."""

import numpy as np
import pytest

from gastudy.study.runfolder import tables
from gastudy.study.runfolder.folder import RunFolder


@pytest.fixture
def trial(clinic):
    """Deaths, with the time to death or to the end of the study in `w`."""
    rng = np.random.default_rng(0)
    death, end = rng.exponential(900, 300), rng.uniform(500, 1500, 300)
    return clinic(300).assign(dx=(death < end).astype(int), w=np.ceil(np.minimum(death, end)))


@pytest.mark.parametrize("name", ["followup_days", "futime", "OS (months)", "TimeToDeath", "time"])
def test_a_follow_up_time_is_left_out_with_advice(name, trial, load):
    table = trial.rename(columns={"w": name})
    cohort = load(table)
    assert "follow-up time" in cohort.schema.left_out[name]
    assert f"set data.time to '{name}' and data.horizon" in " ".join(cohort.description["notes"])
    assert name in load(table, include=name).features
    assert load(table, time=name, horizon=700).schema.named("time") == name


@pytest.mark.parametrize("name", ["w", "days_in_care"])
def test_one_that_only_behaves_so_is_asked_about(name, trial, asked, answered):
    (question,) = asked(trial.rename(columns={"w": name})).questions
    assert [name in answered(answer).features for answer in question.answers] == [False, True]


def test_so_is_one_that_ends_on_the_day_the_study_closed(trial, asked):
    last_seen = np.where(trial.dx, 11_000 - trial.w % 900, 11_000)
    assert [question.column for question in asked(trial.assign(w=last_seen)).questions] == ["w"]


def test_so_is_a_duration_of_nobody_knows_what(trial, asked):
    table = trial.rename(columns={"w": "duration"}).assign(dx=trial.dx.to_numpy()[::-1])
    assert [question.column for question in asked(table).questions] == ["duration"]


@pytest.mark.parametrize("settings", [{}, {"drop": "futime"}, {"time": "futime", "horizon": 700}])
def test_a_follow_up_time_in_another_form_goes_with_it(settings, trial, load):
    table = trial.rename(columns={"w": "futime"}).assign(y=np.log(trial.w), m=(trial.w / 30).round())
    assert list(load(table, **settings).schema.left_out) == ["futime", "y", "m"]


def test_other_times_stay(trial, load):
    rng = np.random.default_rng(1)
    times = {
        "prothrombin time": rng.normal(13 - trial.dx, 1).round(1),
        "EF-TTE": rng.normal(55 - 10 * trial.dx, 8).round(),
        "diabetes_years": rng.gamma(2, 3 + 2 * trial.dx).round(),
        "time_to_needle": rng.gamma(2, 30, 300).round(),
        "gcs": np.where(rng.random(300) < 0.8 - 0.6 * trial.dx, 15, rng.integers(3, 15, 300)),
        "grade": np.where(trial.dx & (rng.random(300) < 0.6), 10, rng.integers(0, 10, 300)),
        "cd4": rng.gamma(2, 250 - 150 * trial.dx).round(),
    }
    assert set(times) <= set(load(trial.drop(columns="w").assign(**times)).features)


def test_redcap_s_own_fields_are_no_features(clinic, load):
    table = clinic(60).assign(redcap_data_access_group=["a", "b"] * 30, discharge_complete=[0, 2, 2] * 20)
    cohort = load(table.assign(chemo_complete=[0, 0, 1] * 20))
    assert list(cohort.schema.left_out) == ["redcap_data_access_group", "discharge_complete"]


def test_a_column_filled_only_where_the_target_is_not_says_so(clinic, load):
    table = clinic(60).assign(dx=["sick", "", "normal", ""] * 15, hb=[None, 12.5, None, 13.5] * 15)
    assert load(table).schema.left_out == {"hb": "filled in only on rows that have no target"}


@pytest.mark.parametrize(("shift", "named"), [(0, ["a"]), (2, [])])
def test_a_column_is_named_if_the_others_tell_little(shift, named, patients, load):
    table = patients(200, shift=2)
    table["b"] = np.random.default_rng(1).normal(shift * (table.outcome == "ill"))
    assert [entry["column"] for entry in load(table, target="outcome").description["dominant"]] == named


def test_a_level_with_one_exception_in_a_long_table_is_not_called_pure(patients, load):
    table = patients(6000).assign(w=lambda t: (t.outcome == "ill") & (np.arange(6000) % 2 == 0))
    assert load(table, target="outcome").description["dominant"][0]["patients"] == table.w.sum()
    table.loc[(table.outcome == "well").idxmax(), "w"] = True
    assert load(table, target="outcome").description["dominant"] == []


def test_a_level_of_one_class_is_named_everywhere_with_the_auc_without_it(patients, config, cli, tmp_path):
    table = patients(120, shift=0)
    table["treatment"] = np.where((table.outcome == "ill") & (np.arange(120) % 4 > 0), "surgery", "pills")
    select = {"method": "divergence", "always": ["treatment"], "n_features": 6}
    models = {"planes": {"type": "hyperplane", "generations": 2, "select": select}}
    file = config(table, models=models, evaluation={"panel_curve": False})
    shown = [cli("init", "table.csv", "--target", "outcome").err, cli("check", file).out]
    ran = cli("run", file, "--jobs", 1)
    for text in (*shown, ran.out + ran.err):
        assert "patients with 'surgery'" in " ".join(text.split())
    (folder,) = (RunFolder.open(path.parent) for path in tmp_path.glob("runs/*/run.json"))
    (row,) = folder.table(tables.WITHOUT).to_dict("records")
    assert (row["model"], row["without"]) == ("planes", "treatment")
    assert row["low"] < 0.5 < row["high"] < 0.8 < folder.table(tables.SIGNAL)["auc"][0]
    assert f"Without treatment: planes has a held-out AUC of {row['auc']:.3f}" in " ".join(ran.out.split())
