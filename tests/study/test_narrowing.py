"""A reviewer's sensitivity analyses, each by one `--set`."""

import numpy as np
import pytest

from gastudy.errors import InputError
from gastudy.study.config.study import load_config, table_settings
from gastudy.study.plan import prepare

MARKER = "CEA (ng/mL)"
EQUATION = {"type": "logistic", "features": ["a", "sex", MARKER], "log": [MARKER], "steps": {MARKER: 5, "a": 2}}


@pytest.fixture
def table(patients):
    table = patients(120).assign(sex=np.resize(["female", "male"], 120))
    table[MARKER] = np.exp(table["b"]).round(2).mask(table.index % 30 == 1)
    table["noise_0"] = table["noise_0"].mask(table.index % 7 == 0)
    return table


@pytest.fixture
def study(config, table):
    def make(*overrides, models=None, **data):
        file = config(table, data={"where": "a > -1", "drop": "b"} | data, models=models or {"eq": EQUATION})
        return prepare(load_config(file, overrides))

    return make


def rows_of(is_kept):
    return (np.flatnonzero(is_kept) + 1).tolist()


def test_a_subgroup_keeps_the_exclusions_and_loses_its_constant_predictor(study, table):
    women = study("data.where+=sex == 'female'", "data.where += {CEA (ng/mL)} < 3")
    assert women.cohort.rows.tolist() == rows_of((table["a"] > -1) & (table["sex"] == "female") & (table[MARKER] < 3))
    assert women.config.models["eq"].features == ("a", MARKER)
    (remark,) = women.config.remarks
    assert "'sex'" in remark


@pytest.mark.parametrize(
    ("override", "lost"),
    [("data.where=[a < 2]", "'a > -1'"), ("data.where=null", "'a > -1'"), ("data.drop=noise_1", "'b'")],
)
def test_replacing_an_exclusion_says_what_comes_back(study, override, lost):
    first, *_ = study(override).introduction()
    assert lost in first and "+=" in first


def test_repeating_the_exclusions_needs_no_remark(study):
    assert not study("data.where=[a > -1, a < 2]").config.remarks


def test_a_dropped_predictor_leaves_every_list_that_names_it(study):
    panel = {"type": "logistic", "select": {"method": "genetic", "always": MARKER}}
    fewer = study(f"data.drop+={MARKER}", models={"eq": EQUATION, "panel": panel}, include=MARKER)
    assert {MARKER, "b"}.isdisjoint(fewer.cohort.features)
    assert fewer.config.models["eq"].named_columns == {"a", "sex"}
    assert MARKER not in fewer.config.models["panel"].named_columns
    assert fewer.config.models["eq"].classifier.settings["steps"] == {"a": 2}


def test_a_model_never_loses_all_its_features_nor_one_that_the_file_drops(study):
    with pytest.raises(InputError, match="'a' was left out"):
        study("data.drop+=a", models={"eq": {"type": "logistic", "features": "a"}})
    with pytest.raises(InputError, match="'sex' was left out"):
        study(drop="sex")


def test_complete_cases_are_complete_in_what_the_models_use(study, table, tmp_path):
    complete = study("data.complete_cases=true")
    assert complete.cohort.rows.tolist() == rows_of((table["a"] > -1) & table[MARKER].notna())
    of_all = study("data.complete_cases=true", models={"eq": {"type": "logistic"}})
    assert of_all.cohort.rows.tolist() == rows_of((table["a"] > -1) & table.notna().all(axis=1))

    # A run folder's config gives the same study again.
    (tmp_path / "again.yaml").write_text(complete.config.to_yaml(tmp_path), encoding="utf-8")
    assert prepare(load_config(tmp_path / "again.yaml")).config.sha256() == complete.config.sha256()


def test_a_later_table_takes_braces_but_cannot_add_to_conditions_that_it_replaces():
    assert table_settings(["data.where={a b} > 1 and c != '{d}'"]).where == ["`a b` > 1 and c != '{d}'"]
    with pytest.raises(InputError, match="Give them all"):
        table_settings(["data.where+=a > 1"])
