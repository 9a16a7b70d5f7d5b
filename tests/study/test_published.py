"""A published formula or score, through whole studies of simulated patients."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import yaml
from scipy.special import expit, logit
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from gastudy import InputError, load_model, validate_model
from gastudy.data.cohort.questions import OpenQuestions
from gastudy.report.contents import DOCUMENT, compose
from gastudy.report.document import Paragraph, Table
from gastudy.report.run import Run
from gastudy.study.config.study import load_config
from gastudy.study.plan import prepare
from tests.frames import rows_with

FORMULA = "1 / (1 + exp(5 - 0.08 * age - 0.9 * (sex == 'male') + 0.2 * ln(crp)))"
THEIRS = {"type": "published", "risk": FORMULA}


def their_risk(table):
    return expit(-5 + 0.08 * table["age"] + 0.9 * (table["sex"] == "male") - 0.2 * np.log(table["crp"]))


def ward(rows=300, seed=0):
    """The formula is too extreme and too high here, and lacks the marker. `dead` is the first class by name."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"age": rng.normal(62, 12, rows).round(), "sex": rng.choice(["female", "male"], rows)})
    table["crp"] = rng.lognormal(table["age"] / 30, 0.5).round(1)
    table["marker"] = rng.normal(5, 1, rows).round(2)
    log_odds = 0.7 * logit(their_risk(table)) - 0.6 + 0.5 * (table["marker"] - 5)
    table["outcome"] = np.where(rng.random(rows) < expit(log_odds), "dead", "living")
    return table.assign(points=(table["age"] // 10 + rng.integers(2, size=rows)).clip(4, 9) - 4)


@pytest.fixture
def study(config, run):
    def go(table, data=None, evaluation=None, seed=0, **models):
        data = {"positive": "dead", "drop": ["points"]} | (data or {})
        return run(config(table, data=data, evaluation=evaluation, seed=seed, models=models))

    return go


@pytest.fixture
def prepared(config):
    def go(table, data=None, **models):
        data = {"positive": "dead", "drop": ["points"]} | (data or {})
        return prepare(load_config(config(table, data=data, models=models)))

    return go


def metric(results, model, name):
    return rows_with(results.metrics, model=model, metric=name, subgroup="").iloc[0]


def delong(is_case, *scores):
    """The AUCs and their covariance, from every pair of a case and a control."""
    wins = [(np.sign(np.subtract.outer(s[is_case], s[~is_case])) + 1) / 2 for s in map(np.asarray, scores)]
    by_case = np.cov([pairs.mean(axis=1) for pairs in wins]) / is_case.sum()
    by_control = np.cov([pairs.mean(axis=0) for pairs in wins]) / (~is_case).sum()
    return np.array([pairs.mean() for pairs in wins]), by_case + by_control


@pytest.mark.parametrize("evaluation", [{"repeats": 2}, {"folds": None, "test_size": 0.5, "repeats": 3}])
def test_fixed_models_get_delongs_interval_and_paired_test(study, evaluation):
    table = ward()
    old = {"type": "column", "column": "points"}
    results = study(table, evaluation=evaluation | {"compare": [["theirs", "old"]]}, theirs=THEIRS, old=old)
    tested = table.iloc[np.unique(results.predictions["row"]) - 1]
    aucs, covariance = delong((tested["outcome"] == "dead").to_numpy(), their_risk(tested), tested["points"])
    for place, model in enumerate(["theirs", "old"]):
        expected = [aucs[place], *norm.interval(0.95, aucs[place], np.sqrt(covariance[place, place]))]
        assert metric(results, model, "auc")[["value", "low", "high"]].tolist() == pytest.approx(expected, abs=1e-6)

    gap = aucs[0] - aucs[1]
    error = np.sqrt(np.array([1, -1]) @ covariance @ [1, -1])
    expected = [gap, *norm.interval(0.95, gap, error), 2 * norm.sf(abs(gap) / error)]
    paired = rows_with(results.tables["comparisons"], named=True).iloc[0]
    assert paired[["difference", "low", "high", "p"]].tolist() == pytest.approx(expected, abs=1e-6)

    line = sm.Logit(tested["outcome"] == "dead", sm.add_constant(logit(their_risk(tested)))).fit(disp=0, cov_type="HC0")
    slope = metric(results, "theirs", "calibration_slope")
    assert slope[["low", "high"]].tolist() == pytest.approx(line.conf_int().iloc[1].tolist(), abs=0.005)


def test_a_fixed_models_blanks_depend_on_no_outcome_and_no_seed(study):
    table = ward()
    complete = their_risk(table)
    table.loc[:59, "age"] = np.nan
    table.loc[60:79, "sex"] = np.nan
    shuffled = table.assign(outcome=np.random.default_rng(0).permutation(table["outcome"]))
    risks = []
    for seed, patients in enumerate([table, shuffled]):
        results = study(patients, {"drop": ["age", "sex"]}, seed=seed, theirs=THEIRS | {"direction": "higher"})
        risks.append(rows_with(results.predictions, model="theirs").sort_values("row")["p_dead"].to_numpy())
    assert risks[0] == pytest.approx(risks[1], abs=1e-12)
    assert risks[0][80:] == pytest.approx(complete[80:], abs=1e-8)
    # CRP tells the age, so the imputed rows keep much of their order.
    assert np.corrcoef(risks[0][:50], complete[:50])[0, 1] > 0.5
    assert results.model().predict(table)["p_dead"].to_numpy() == pytest.approx(risks[0])


def test_each_update_is_the_regression_on_the_published_log_odds(study, tmp_path):
    table = ward()
    results = study(
        table,
        level=THEIRS | {"update": "intercept"},
        line=THEIRS | {"update": "slope"},
        extended=THEIRS | {"add": "marker"},
        offset=THEIRS | {"update": "intercept", "add": ["marker"]},
    )
    terms = pd.DataFrame({"constant": 1.0, "log_odds": logit(their_risk(table)), "marker": table["marker"]})
    for model, fitted in {
        "level": ["constant"],
        "line": ["constant", "log_odds"],
        "extended": ["constant", "log_odds", "marker"],
        "offset": ["constant", "marker"],
    }.items():
        offset = None if "log_odds" in fitted else terms["log_odds"]
        expected = sm.GLM(table["outcome"] == "dead", terms[fitted], sm.families.Binomial(), offset=offset).fit()
        assert results.model(model).predict(table)["p_dead"].to_numpy() == pytest.approx(expected.mu, abs=1e-6)
        errors = rows_with(results.tables["equation"], model=model)["standard_error"].dropna()
        assert errors.to_numpy() == pytest.approx(expected.bse.to_numpy(), abs=1e-5)

    assert metric(results, "level_original", "calibration_intercept")["high"] < 0
    assert abs(metric(results, "line", "calibration_intercept")["value"]) < 0.05
    assert list(load_config(results.path / "config.yaml").models) == list(Run(results.folder).models)
    blocks = compose(Run(results.folder), DOCUMENT)
    assert any("0.08 × age" in block.text for block in blocks if isinstance(block, Paragraph))
    by_name = {block.name: block for block in blocks if isinstance(block, Table)}
    assert [row[0] for row in by_name["updating"].rows] == ["level_original", "level", "line", "extended", "offset"]
    assert [row[0] for row in by_name["odds_ratios_extended"].rows] == ["marker"]

    other = ward(seed=1)
    other.to_csv(tmp_path / "other.csv", index=False)
    validated = validate_model(results.path / "models/level_original.json", tmp_path / "other.csv", runs_dir=tmp_path)
    expected_auc = roc_auc_score(other["outcome"] == "dead", their_risk(other))
    assert metric(validated, "level_original", "auc")["value"] == pytest.approx(expected_auc)
    assert compose(Run(validated.folder), DOCUMENT)


def test_an_update_restores_the_risk_by_a_horizon_under_censoring(study):
    rng = np.random.default_rng(0)
    age = rng.normal(60, 10, 1500).round()
    hazard = 0.1 * np.exp(0.06 * (age - 60))
    event_time = rng.exponential(1 / hazard)
    censoring_time = rng.uniform(1, 12, len(age))
    table = pd.DataFrame({"age": age, "years": np.minimum(event_time, censoring_time).round(3)})
    table["outcome"] = np.where(event_time < censoring_time, "dead", "living")
    theirs = {"type": "published", "risk": "1 - 0.85 ** exp(0.1 * (age - 60))"}
    data = {"time": "years", "horizon": [2, 5], "drop": []}
    results = study(table, data, theirs=theirs, updated=theirs | {"update": "slope"})
    errors = {
        model: np.abs(results.model(model).predict(table)["p_dead"] + np.expm1(-5 * hazard)).mean()
        for model in ("theirs", "updated")
    }
    assert errors["updated"] < 0.03 and errors["theirs"] > 0.15


def test_a_stated_prevalence_moves_an_update_and_leaves_the_formula_as_published(study):
    table = ward()
    results = study(table, {"prevalence": 0.1}, theirs=THEIRS, updated=THEIRS | {"update": "slope"})
    assert results.model("theirs").predict(table)["p_dead"].to_numpy() == pytest.approx(their_risk(table), abs=1e-8)
    assert metric(results, "theirs", "calibration_intercept")["high"] < -1.5
    assert abs(metric(results, "updated", "calibration_intercept")["value"]) < 0.1


def test_a_patient_for_whom_the_formula_has_no_risk_gets_none(study):
    table = ward()
    model = study(table, theirs={"type": "published", "risk": "age / 110"}).model()
    predicted = model.predict(pd.DataFrame({"age": [55, 115]}))
    assert predicted["p_dead"].tolist() == pytest.approx([0.5, np.nan], nan_ok=True)


@pytest.mark.parametrize(
    "model", [{"type": "column", "column": "fitness", "cut": 3}, {"type": "published", "risk": "fitness / 7 + 0.1"}]
)
def test_a_score_that_runs_the_wrong_way_asks_and_each_answer_settles_it(study, prepared, model):
    table = ward().assign(fitness=lambda table: 5 - table["points"])
    with pytest.raises(OpenQuestions) as asked:
        prepared(table, old=model)
    turned, as_it_is, other_class = (yaml.safe_load(answer.line) for answer in asked.value.questions[0].answers)
    prepared(table, old=model | as_it_is)
    prepared(table, other_class, old=model)
    results = study(table, old=model | turned)
    is_dead = table["outcome"] == "dead"
    assert metric(results, "old", "auc")["value"] == pytest.approx(roc_auc_score(is_dead, table["points"]))
    if "cut" in model:
        assert metric(results, "old", "sensitivity")["value"] == pytest.approx((table["fitness"][is_dead] <= 3).mean())
        assert results.folder.manifest["models"][0]["threshold"] == {"outcome": 3}


def test_a_dropped_columns_missing_code_is_no_score(study, prepared):
    table = ward()
    table.loc[:39, "points"] = 99
    old = {"type": "column", "column": "points"}
    with pytest.raises(InputError, match="missing in 40 of the 300"):
        prepared(table, old=old)
    results = study(table, {"where": ["is_known(points)"]}, old=old)
    expected = roc_auc_score(table["outcome"][40:] == "dead", table["points"][40:])
    assert metric(results, "old", "auc")["value"] == pytest.approx(expected)
    cohort = prepared(table, theirs={"type": "published", "risk": "0.1 + points / 10"}).cohort
    assert cohort.ingredients["points"].isna().sum() == 40


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"risk": None}, "risk: is required"),
        ({"risk": "0.05 * age - 3"}, "no risk from 0 to 1"),
        ({"risk": "agee / 200"}, "Did you mean 'age'"),
        ({"risk": "log(age)"}, "is no arithmetic"),
        ({"risk": "first_known(age, 60) / 200"}, "belong in data.derive"),
        ({"risk": "0.1 + (outcome == 'dead') / 2"}, "part of the outcome"),
        ({"risk": "0.1 + (sex == 'mal') / 2"}, r"under `models:` for theirs.*\n +risk: "),
        ({"add": ["markr"]}, "add: 'markr' is none"),
        ({"add": ["marker"], "update": "none"}, "needs at least a new intercept"),
        ({"features": ["age"]}, "as it stands"),
    ],
)
def test_a_formula_that_cannot_be_tested_is_refused(prepared, settings, message):
    with pytest.raises(InputError, match=message):
        prepared(ward(80), theirs=THEIRS | settings)


def test_a_calculator_needs_labels_only_for_the_tables_own_columns(study, cli, tmp_path):
    columns = {"age": {"label": "Age", "unit": "years"}, "outcome": {"label": "Outcome"}}
    results = study(ward(80), {"columns": columns}, theirs={"type": "published", "risk": "age / 110"})
    assert cli("export", results.path, "--output", tmp_path / "theirs.html").code == 0


def test_a_logarithm_of_zero_is_refused_under_the_users_own_column(study, prepared):
    table = ward(100)
    with_zero = table.assign(crp=table["crp"].mask(table.index == 1, 0))
    theirs = {"type": "published", "risk": "1 / (1 + exp(1 - 0.2 * ln(crp)))", "direction": "higher"}
    with pytest.raises(InputError, match=r"data row 2 \(crp = 0"):
        prepared(with_zero, data={"columns": {"crp": {"as_is": True}}}, theirs=theirs)

    predictions = load_model(study(table, theirs=theirs).path).predict(with_zero[:2])
    assert predictions["p_dead"].isna().tolist() == [False, True]
    assert {flag.split(":")[0] for flag in predictions["flags"][1].split("; ")} == {"crp"}
