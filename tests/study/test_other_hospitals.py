"""Missing values and later tables, through whole studies."""

import json
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

from gastudy import load_model
from gastudy.data.cohort.questions import OpenQuestions
from gastudy.errors import InputError
from gastudy.report.run import Run
from gastudy.report.sections import missing_values
from gastudy.study.config.study import load_config
from gastudy.study.plan import prepare
from gastudy.study.runfolder.folder import RunFolder
from gastudy.study.summaries.missing_values import missing_by_class
from tests.frames import rows_with

BACKPROP = {"net": {"type": "backprop"}}


def held_out_auc(results):
    metrics = pd.read_csv(results.path / "metrics.csv", keep_default_na=False)
    return rows_with(metrics, metric="auc", class_="").set_index("model")["value"].astype(float)


@pytest.mark.parametrize("informative", [False, True])
def test_no_model_gains_from_a_gap_unless_it_is_allowed(informative, patients, config, run):
    table, rng = patients(400, noise=1, shift=0), np.random.default_rng(0)
    ordered = rng.random(400) < np.where(table.outcome == "ill", 0.92, 0.09)
    table["troponin"] = np.where(ordered, rng.lognormal(size=400).round(2), np.nan)
    table["site"] = np.where(ordered, rng.choice(["local", "distant"], 400), "")
    data = {"positive": "ill", "columns": {"troponin": {"informative_missing": informative}}}
    results = run(config(table, data=data, models=BACKPROP, baselines=["logistic"], evaluation={"repeats": 2}))
    assert (held_out_auc(results) > 0.85).all() if informative else (abs(held_out_auc(results) - 0.5) < 0.1).all()
    gaps = results.tables["missing"].set_index(["feature", "class"])
    assert gaps.loc[("troponin", "ill"), "share"] == pytest.approx(1 - ordered[table.outcome == "ill"].mean(), abs=1e-5)
    said = " ".join(f"{block.lead} {block.text}" for block in missing_values.remark(Run(RunFolder.open(results.path))))
    assert "Values of troponin" in said and ("were allowed" in said) == informative


def test_whether_gaps_tell_the_class_is_fisher_s_test(clinic, load):
    table = clinic(120).assign(age=lambda table: table.age.mask(table.index == 0))
    table.loc[table.index[table.dx == "sick"][:7], "crp"] = np.nan
    rows = pd.DataFrame(missing_by_class(load(table))).set_index("feature")
    counts = pd.crosstab(table.dx, table.crp.isna())
    tails = [fisher_exact(counts, alternative=side).pvalue for side in ("less", "greater")]
    assert rows.p["crp"].tolist() == pytest.approx([min(1, 2 * 2 * min(tails))] * 2)
    assert rows.tells_class.tolist() == [False, False, True, True] and rows.missing["age"].isna().all()


def test_the_config_says_how_the_external_table_differs(patients, config, run, tmp_path):
    def positive(table):
        return table.assign(a=100 + 10 * table.a)

    other = positive(patients(seed=1))
    other.to_csv(tmp_path / "same.csv", index=False)
    other.assign(a=other.a / 16, outcome=other.outcome.str[0]).to_csv(tmp_path / "other.csv", index=False)

    def study(**evaluation):
        return config(positive(patients()), evaluation=evaluation)

    with pytest.raises(OpenQuestions, match=r"(?s)under `evaluation.test_data:`.*'outcome'.*columns: {a: {scale:"):
        run(study(test_path="other.csv"))
    said = {"columns": {"a": {"scale": 16}}, "classes": {"ill": "i", "well": "w"}}
    results = run(file := study(test_path="other.csv", test_data=said))
    assert load_config(results.path / "config.yaml").scheme.test_data.model_fields_set == set(said)
    assert load_config(results.path / "config.yaml").sha256() == load_config(file).sha256()
    assert held_out_auc(results).equals(held_out_auc(run(study(test_path="same.csv"))))


def test_a_saved_model_derives_its_columns_and_takes_overrides(patients, config, run, cli, tmp_path):
    table = patients().assign(a=lambda table: 100 + 10 * table.a)
    models = {"net": {"type": "backprop", "features": ["gap"]}}
    path = run(config(table, data={"derive": {"gap": "a / 10 - b"}}, models=models)).path
    model = load_model(path)
    assert model.features == ["a", "b"]
    assert "noise_0" not in json.dumps(model.to_dict()["schema"])
    assert "noise_0" in json.loads((path / "run.json").read_bytes())["schema"]["columns"]
    other = table[["a", "b"]].assign(a=table.a / 16)
    expected = model.predict(table).p_ill
    np.testing.assert_allclose(model.predict(other, data={"columns": {"a": {"scale": 16}}}).p_ill, expected)
    other.to_csv(tmp_path / "new.csv", index=False)
    asked = cli("predict", path, "new.csv")
    assert asked.code == 2 and "--set data.columns.a.scale=FACTOR" in asked.err
    assert cli("predict", path, "new.csv", "--set", "data.columns.a.scale=16", "-o", "out.csv").code == 0
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv").p_ill, expected, atol=1e-5)


@pytest.mark.parametrize(("budget", "affordable"), [(7, True), (6, False)])
def test_a_derived_column_costs_what_it_is_made_from(budget, affordable, config):
    data = {
        "derive": {"gap": "a - b"},
        "drop": "b",
        "costs": {"a": 3, "panel": {"cost": 4, "columns": ["b", "noise_0"]}},
    }
    select = {"method": "genetic", "always": ["gap", "a"], "budget": budget}
    file = config(data=data, models={"net": {"type": "backprop", "select": select}})
    with nullcontext() if affordable else pytest.raises(InputError, match="cost 7, which is over"):
        prepare(load_config(file))
