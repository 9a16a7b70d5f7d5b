"""Missing values through whole studies: they neither invent an effect nor hide one."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from gastudy import BackpropClassifier, InputError, validate_model
from gastudy.evaluation.rubin import pooled_by_rubins_rules
from gastudy.report.run import Run
from gastudy.report.sections import conclusions, equations, missing_values
from gastudy.study.config.study import load_config
from gastudy.study.fitting import run_fit
from gastudy.study.plan import Fit, prepare

ROOT = Path(__file__).parents[2]


def equation(*features, **settings):
    return {"equation": {"type": "logistic", "features": list(features), **settings}}


def with_useless_marker(rows, seed=0):
    """Only `severity` matters, with log-odds of 1.5 a unit, and `marker` follows it."""
    rng = np.random.default_rng(seed)
    severity = rng.normal(size=rows)
    table = pd.DataFrame({"severity": severity, "marker": 0.85 * severity + 0.5 * rng.normal(size=rows)}).round(3)
    return table.assign(outcome=np.where(rng.random(rows) < expit(1.5 * severity), "yes", "no"))


def test_rubins_rules_are_those_of_mice():
    """`pool.scalar(c(1.1, .9, 1.4, 1), c(.3, .25, .35, .3)^2, n = 53, k = 3)` in mice 3.19."""
    pooled = pooled_by_rubins_rules(np.array([1.1, 0.9, 1.4, 1]), np.array([0.3, 0.25, 0.35, 0.3]), 50)
    assert pooled == pytest.approx([1.1, 0.386760046196, 11.797482405528])


def test_pooled_ratios_are_those_of_mice_and_stand_beside_the_complete_cases(config, run):
    """The reference is mice 3.19 with its defaults and 200 imputations."""
    from_mice = pd.DataFrame(
        {
            "age": [0.0393960, 0.0125168],
            "albumin": [-1.1198070, 0.3394007],
            "bilirubin": [0.1120731, 0.1112834],
            "urine_copper": [0.1593059, 0.1539499],
            "hepatomegaly": [1.5756130, 0.3175667],
            "platelets": [-0.0039542, 0.0013756],
        }
    )
    table = pd.read_csv(ROOT / "datasets/liver_pbc.csv").dropna(subset="stage")
    table = table[list(from_mice)].assign(outcome=1 * (table["stage"] == 4))
    models = equation(*from_mice, log=["bilirubin", "urine_copper"])
    # One study's 30 imputations leave a Monte Carlo error of a tenth of a standard error, so four are averaged.
    studies = [run(config(table, models=models, seed=seed)) for seed in range(4)]
    estimates = np.mean([study.tables["equation"]["coefficient"][1:] for study in studies], axis=0)
    results = studies[0]
    terms = results.tables["equation"][1:]
    coefficients, errors = from_mice.to_numpy()
    assert np.abs((estimates - coefficients) / errors).max() < 0.25
    np.testing.assert_allclose(terms["standard_error"], errors, rtol=0.1)

    complete = smf.logit(
        "outcome ~ hepatomegaly + age + albumin + np.log2(bilirubin) + np.log2(urine_copper) + platelets", table
    )
    copper = terms.set_index("feature").loc["urine_copper"]
    assert copper["complete_odds_ratio"] == pytest.approx(np.exp(complete.fit(disp=0).params.iloc[5]))
    assert copper["complete_rows"] == len(table.dropna())
    (beside,) = equations.complete_cases(Run(results.folder))
    assert len(beside.rows) == 6 and "imputations (30 for" in missing_values.in_methods(Run(results.folder))


def test_a_useless_marker_does_not_inherit_the_effect_of_an_incomplete_predictor(config, run):
    table = with_useless_marker(2000)
    chance = np.where(table["outcome"] == "yes", 0.5, 0.15)
    table.loc[np.random.default_rng(1).random(2000) < chance, "severity"] = np.nan
    results = run(config(table, models=equation("severity", "marker"), baselines=["logistic"]))
    terms = results.tables["equation"].set_index("feature")
    for feature, truth in (("severity", 1.5), ("marker", 0)):
        assert abs(terms["coefficient"][feature] - truth) < 2 * terms["standard_error"][feature] < 0.4
    fresh = with_useless_marker(500, seed=2)
    log_odds = logit(results.model("logistic").predict(fresh)["p_yes"])
    assert np.polyfit(fresh["severity"], log_odds, 1)[0] == pytest.approx(1.5, abs=0.15)


def test_a_new_patients_risk_is_averaged_over_what_the_missing_value_may_be(config, run):
    table = with_useless_marker(3000)
    model = run(config(table, models=equation("severity", "marker"))).model()
    new = pd.DataFrame({"severity": [np.nan, np.nan, 1.0], "marker": [1.5, -1.0, 0.8]})
    predicted = model.predict(new)
    # Severity given the marker is normal.
    variance = 0.85**2 + 0.25
    possible = (
        0.85 / variance * new["marker"][:2].to_numpy()
        + np.sqrt(0.25 / variance) * np.c_[np.random.default_rng(0).normal(size=20_000)]
    )
    risks = expit(1.5 * possible)
    np.testing.assert_allclose(predicted["p_yes"][:2], risks.mean(axis=0), atol=0.025)
    np.testing.assert_allclose(
        predicted[["risk_low", "risk_high"]][:2].T, np.quantile(risks, [0.025, 0.975], 0), atol=0.04
    )
    assert predicted.loc[2, ["risk_low", "risk_high"]].isna().all()
    assert model.predict(new[1:2])["p_yes"][0] == pytest.approx(predicted["p_yes"][1], abs=1e-12)


def test_an_estimator_does_the_same_for_a_matrix():
    table = with_useless_marker(1500)
    X = table[["severity", "marker"]].to_numpy(copy=True)
    X[::4, 0] = np.nan
    model = BackpropClassifier(random_state=0).fit(X, table["outcome"])
    risks = model.predict_proba([[np.nan, 1.5], [1, 0.85], [-1, -0.85]])[:, 1]
    assert risks == pytest.approx([0.85, expit(1.5), expit(-1.5)], abs=0.05)


def test_tested_rows_get_what_predict_gives_whatever_their_outcome(config, run, tmp_path):
    table, other = with_useless_marker(200), with_useless_marker(80, seed=1)
    table.loc[::3, "severity"] = other.loc[::2, "severity"] = np.nan
    other["outcome"] = np.random.default_rng(0).permutation(other["outcome"])
    other.to_csv(tmp_path / "other.csv", index=False)
    results = run(
        config(table, evaluation={"test_path": "other.csv", "folds": None}, models={"net": {"type": "backprop"}})
    )
    tested = results.predictions[results.predictions["model"] == "net"]
    np.testing.assert_allclose(tested["p_yes"], results.model().predict(other.drop(columns="outcome"))["p_yes"])


def with_index(rows=600):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"age": rng.normal(60, 12, rows), "sbp": rng.normal(135, 20, rows), "bmi": rng.normal(27, 4, rows)}
    ).round()
    table["stage"] = rng.choice(["I", "II", "III"], rows)
    log_odds = table[["age", "sbp", "bmi"]] @ [0.08, 0.035, 0.03] + (table["stage"] == "III") - 11.5
    return table.assign(outcome=np.where(rng.random(rows) < expit(log_odds), "yes", "no"))


INDEX = {"derive": {"points": "0.08 * age + 0.035 * sbp", "index": "points + 0.03 * bmi", "late": "stage == 'III'"}}


def test_a_formulas_ingredients_are_imputed_and_checked(config, run):
    table = with_index()
    table.loc[::10, "bmi"] = np.nan
    model = run(config(table, data=INDEX, models=equation("index", "late"))).model()
    new = pd.DataFrame(
        {"age": 78, "sbp": 180, "bmi": [27, np.nan, 270, 27, 27], "stage": ["I", "I", "I", "IIIA", "III"]}
    )
    predicted = model.predict(new)
    early, no_bmi, impossible, unseen, late = predicted["p_yes"]
    assert early > 0.7 and no_bmi == pytest.approx(early, abs=0.01)
    assert np.isnan(impossible) and pd.isna(predicted["predicted"][2])
    assert early + 0.01 < unseen < late - 0.01
    assert [flags.split(":")[0] for flags in predicted["flags"]] == ["", "bmi", "bmi", "stage", ""]
    assert model.predict(new, data={"columns": {"bmi": {"as_is": True}}})["p_yes"][2] > 0.99

    ready_made = model.predict(pd.DataFrame({"index": [0.08 * 78 + 0.035 * 180 + 0.03 * 27], "stage": ["I"]}))
    assert ready_made["p_yes"][0] == pytest.approx(early) and ready_made["flags"][0] == ""


def test_a_formula_needs_its_ingredients_and_a_helper_column_is_no_predictor(config, run):
    data = INDEX | {"drop": ["age", "sbp", "bmi"]}
    results = run(config(with_index(), data=data, models={"card": {"type": "score", "max_items": 1}}))
    report = Run(results.folder)
    assert report.features == ["stage", "index", "late"]
    assert "points" not in set(results.tables["cohort"]["feature"])
    assert results.fits.loc[results.fits["model"] == "card", "n_measurements"].tolist() == [3, 3, 3]
    _, needs = conclusions.unmeasured(report)
    assert "3 measurements: age, sbp and bmi" in needs.items[0]
    assert "points" in prepare(load_config(config(with_index(), data=data, models=equation("points")))).cohort.features


def test_a_model_of_format_2_gives_no_risk_without_an_ingredient(config, run, tmp_path):
    table = with_index()
    saved = run(config(table, data=INDEX, models=equation("index"))).model()
    content = saved.to_dict()
    del content["parts"][0]["imputer"]
    old = type(saved).from_dict(content)
    table.loc[::2, "bmi"] = np.nan
    assert old.predict(table)["p_yes"].isna().tolist() == table["bmi"].isna().tolist()

    (tmp_path / "old.json").write_text(json.dumps(old.to_dict()))
    table.to_csv(tmp_path / "other.csv", index=False)
    with pytest.raises(InputError, match="300 rows lack 'bmi'"):
        validate_model(tmp_path / "old.json", tmp_path / "other.csv", runs_dir=tmp_path)


EVERY_TYPE = {
    "planes": {"type": "hyperplane"},
    "published": {"type": "hyperplane", "preset": "paper", "generations": 3, "max_planes": 6},
    "gabp": {"type": "backprop", "select": "genetic"},
    "committee": {"type": "committee", "hyperplanes": 1, "backprops": 1},
    "score": {"type": "score"},
    **equation("age", "troponin", "nodes", "scan"),
}


@pytest.mark.parametrize("share_of_controls_measured", [0, 0.15])
def test_being_measured_tells_no_model_anything(config, share_of_controls_measured):
    rng = np.random.default_rng(0)
    is_ill = rng.random(1200) < 0.4
    tests = {
        "troponin": rng.lognormal(2, 1, 1200).round(1),
        "nodes": rng.poisson(0.7, 1200),
        "scan": rng.choice(list("abc"), 1200),
    }
    is_measured = rng.random(1200) < np.where(is_ill, 0.9, share_of_controls_measured)
    table = pd.DataFrame(tests)[is_measured].reindex(range(1200))
    table = table.assign(age=rng.normal(60, 10, 1200).round(2), outcome=np.where(is_ill, "ill", "well"))
    data = {"features": ["age", *tests], "group": False}
    study = prepare(
        load_config(
            config(
                table,
                data=data,
                evaluation={"folds": 2, "panel_curve": False},
                models=EVERY_TYPE,
                baselines=["logistic", "lasso"],
            )
        )
    )
    for name in study.config.recipes:
        aucs = []
        for fold in (1, 2):
            scores = run_fit(study, Fit(name, 0, 1, fold))["scores"]
            risks, was_measured = scores.probabilities[0][:, 0], is_measured[scores.rows]
            assert risks[was_measured].mean() == pytest.approx(risks[~was_measured].mean(), abs=0.03), name
            aucs.append(roc_auc_score(is_ill[scores.rows], risks))
        # The published network has a few distinct risks, so any one value for the unmeasured ranks apart from them.
        if name != "published":
            assert np.mean(aucs) == pytest.approx(0.5, abs=0.08), name
