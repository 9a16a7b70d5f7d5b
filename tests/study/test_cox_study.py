"""`type: cox` through whole studies."""

import re

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg

from gastudy import InputError, validate_model
from gastudy.report.run import Run
from gastudy.report.sections import equations, hazards
from tests.frames import rows_with
from tests.report.printed_equation import printed_equation, worked

FEATURES = ["age", "smoker", "crp"]


def registry(rows=500, seed=0, gaps=0.0, smoking_stops_mattering=np.inf):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"age": rng.normal(60, 10, rows).round(), "smoker": rng.integers(2, size=rows)})
    table["crp"] = rng.normal(10, 3, rows).round(1).clip(1)
    hazard = np.exp(0.05 * (table["age"] - 60) + 0.1 * (table["crp"] - 10)) / 10
    early = rng.exponential(1 / (hazard * np.exp(1.5 * table["smoker"])))
    late = smoking_stops_mattering + rng.exponential(1 / hazard)
    death = np.where(early < smoking_stops_mattering, early, late)
    last_seen = rng.uniform(1, 12, rows)
    table["crp"] = table["crp"].mask(rng.random(rows) < gaps)
    return table.assign(years=np.minimum(death, last_seen), outcome=np.where(death < last_seen, "died", "censored"))


@pytest.fixture
def study(config, run):
    def go(table, data=None, **settings):
        data = {"time": "years", "horizon": 5, "positive": "died"} | (data or {})
        return run(config(table, data=data, models={"own": {"type": "cox", "features": FEATURES, **settings}}))

    return go


def test_pooled_ratios_cover_the_truth_and_those_of_complete_cases_are_statsmodels(study):
    table = registry(gaps=0.25)
    results = study(table)
    terms = results.tables["equation"][1:]
    assert np.exp([0.05, 1.5, 0.1] * terms["step"]).between(terms["low"], terms["high"]).all()
    assert terms["odds_ratio"].isna().all()
    assert (terms["imputations"] >= 20).all()

    complete = table.dropna()
    died = (complete["outcome"] == "died") & (complete["years"] <= 5)
    reference = PHReg(complete["years"], complete[FEATURES], died).fit()
    np.testing.assert_allclose(terms["complete_hazard_ratio"], np.exp(reference.params * terms["step"]), rtol=1e-4)
    assert (results.tables["proportional_hazards"]["p"] > 0.01).all()
    (supplement,) = equations.complete_cases(Run(results.folder))
    assert [row[-1].value for row in supplement.rows] == pytest.approx(terms["complete_hazard_ratio"].tolist())


def test_the_printed_equation_gives_the_risks_of_the_saved_model_which_validates(study, tmp_path):
    results = study(registry(), {"horizon": [2, 5]}, curved=["age"])
    new = registry(300, seed=1)
    _, formula, paragraph, *_ = equations.results(Run(results.folder))
    scores = worked(printed_equation([formula]), new)
    predicted = results.model().predict(new)
    for horizon in (2, 5):
        baseline = float(re.search(rf"([\d.]+) by {horizon}", paragraph.text)[1])
        np.testing.assert_allclose(1 - (1 - baseline) ** np.exp(scores), predicted[f"risk_{horizon}"], atol=3e-4)

    new.to_csv(tmp_path / "new.csv", index=False)
    validated = validate_model(results.path, tmp_path / "new.csv", runs_dir=tmp_path, quiet=True)
    assert rows_with(validated.metrics, metric="auc")["value"].iloc[0] > 0.75


def test_an_effect_that_fades_is_named(study):
    results = study(registry(1000, smoking_stops_mattering=1))
    tests = results.tables["proportional_hazards"].fillna({"feature": ""}).set_index("feature")["p"]
    assert tests[tests < 0.01].index.tolist() == ["smoker", ""]
    run = Run(results.folder)
    assert "smoker" in hazards.assumption_sentence(run, "own", run.targets[0])


def test_competing_events_give_the_cumulative_incidence_and_say_which_ratio(study):
    table = registry(800)
    other_death = np.random.default_rng(1).exponential(4, 800)
    table.loc[other_death < table["years"], "outcome"] = "transplant"
    table["years"] = np.minimum(table["years"], other_death)
    results = study(table, {"competing": ["transplant"]})
    groups = results.tables["risk_groups"]
    assert groups["expected"].between(groups["low"], groups["high"]).all()
    (ratios,) = equations.odds_ratios(Run(results.folder))
    assert ratios.caption.startswith("Subdistribution")


def test_it_is_refused_without_follow_up(config, run):
    with pytest.raises(InputError, match=r"data\.time"):
        run(config(models={"cox": None}))
