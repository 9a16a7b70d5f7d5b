"""The points score, the logistic equation and a published column, through whole studies."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit
from sklearn.metrics import brier_score_loss, roc_auc_score

from gastudy import InputError, validate_model
from gastudy.report.document import Table
from gastudy.report.run import Run
from gastudy.report.sections import cards, equations
from gastudy.study.config.study import load_config
from gastudy.study.plan import prepare
from tests.frames import rows_with
from tests.report.printed_equation import printed_equation, worked

CLINICAL = {"type": "logistic", "features": ["age", "stage", "crp"]}


def ward(rows=400, seed=0, gaps=0.0):
    """`dead` is the first class by name, and the positive one."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"age": rng.normal(62, 12, rows).round(), "stage": rng.choice(["I", "II", "III"], rows)})
    table = table.assign(crp=rng.lognormal(3, 1, rows).round(1), smoker=rng.integers(2, size=rows))
    risk = expit(
        0.06 * (table["age"] - 62) + 1.5 * (table["stage"] == "III") + np.log(table["crp"]) + table["smoker"] - 4.5
    )
    table["outcome"] = np.where(rng.random(rows) < risk, "dead", "living")
    table[["crp", "stage"]] = table[["crp", "stage"]].mask(rng.random((rows, 2)) < gaps)
    return table.assign(risk=risk.round(4), points=(20 * risk).round())


@pytest.fixture
def study(config, run):
    def go(table, data=None, evaluation=None, **models):
        data = {"positive": "dead", "drop": ["risk", "points"]} | (data or {})
        return run(config(table, data=data, evaluation=evaluation, models=models))

    return go


def blocks_of(section, results):
    return list(section(Run(results.folder)))


def points_by_hand(card, patient, if_missing=min):
    total, name, unsettled, settled = 0, "", {}, set()
    for label, words, points, _ in (row for row in card.rows if row[1]):
        value, band = patient[name := label or name], words.removesuffix(", or missing")
        if words.endswith("missing"):
            settled.add(name)
        if pd.isna(value):
            unsettled.setdefault(name, []).append(points)
        if pd.isna(value) or band == "missing":
            total += points * (pd.isna(value) and words.endswith("missing"))
        elif "under" in band or "more" in band:
            low, high = re.fullmatch(r"(?:([\d.]+) (?:to |or more))?(?:under ([\d.]+))?", band).groups()
            total += points * (float(low or "-inf") <= value < float(high or "inf"))
        else:
            total += points * (band == "any value" or str(value) in band.split(" or "))
    return total + sum(if_missing(points) for name, points in unsettled.items() if name not in settled)


@pytest.mark.parametrize("informative", [False, True])
def test_working_the_printed_card_gives_the_predicted_risk(study, informative):
    table, new = ward(gaps=0.05), ward(80, seed=1, gaps=0.15)
    table.loc[table.index[table["outcome"] == "dead"][: 60 * informative], "crp"] = np.nan
    results = study(table, {"columns": {"crp": {"informative_missing": informative}}}, card={"type": "score"})
    _, card = blocks_of(cards.results, results)
    risks = {total: float(str(risk)[:-1]) / 100 for _, band, total, risk in card.rows if not band}
    predicted = results.model().predict(new)
    for patient, (_, line) in zip(new.to_dict("records"), predicted.iterrows(), strict=True):
        # The card says to add up twice, with the fewest and the most points for what is missing.
        totals = [points_by_hand(card, patient, if_missing) for if_missing in (min, max)]
        lowest, highest = (risks[total] for total in totals)
        assert lowest - 0.005 <= line["p_dead"] <= highest + 0.005
    assert 10 < predicted["risk_low"].notna().sum() < 60
    assert list(risks.values()) == sorted(risks.values()) and min(risks) == 0
    items = results.tables["score_items"]
    assert list(items) == ["model", "target", "item", "feature", "points"]
    assert len(items) <= 5 and items["points"].between(1, 3).all()
    assert "stage = III" in set(items["item"])


def test_risk_by_total_is_of_held_out_rows_and_exact_in_an_external_test(study, tmp_path):
    (other := ward(300, seed=2)).to_csv(tmp_path / "other.csv", index=False)
    results = study(ward(), evaluation={"test_path": "other.csv", "folds": None}, card={"type": "score"}, all=CLINICAL)
    _, card = blocks_of(cards.results, results)
    totals = pd.Series([points_by_hand(card, patient) for patient in other.to_dict("records")])
    groups = results.tables["score_totals"]
    assert groups["n"].sum() == 300 and groups["n"].min() >= 15 and len(groups) > 3
    for group in groups.itertuples():
        within = totals.between(group.first_total, group.last_total)
        assert group.observed == pytest.approx((other["outcome"][within] == "dead").mean())
    validated = validate_model(results.path, tmp_path / "other.csv", runs_dir=tmp_path)
    pd.testing.assert_frame_equal(validated.tables["score_totals"], groups)
    assert blocks_of(cards.results, validated)[1].rows == card.rows
    aucs = results.tables["signal"].set_index("model")["auc"]
    assert results.tables["score_differences"]["difference"].item() == pytest.approx(aucs["card"] - aucs["all"])


def test_observed_risk_by_total_allows_for_censoring(config, run, followed_patients):
    table = followed_patients(1500)
    data = {"time": "years", "horizon": 2, "drop": ["risk"]}
    groups = run(config(table, data=data, models={"card": {"type": "score"}})).tables["score_totals"]
    assert np.average(groups["observed"], weights=groups["n"]) == pytest.approx(table["risk"].mean(), abs=0.03)


@pytest.mark.parametrize("model", [CLINICAL, {"type": "logistic", "select": {"method": "genetic", "n_features": 3}}])
def test_working_the_printed_equation_gives_the_predicted_risk(study, model):
    results, new = study(ward(gaps=0.01), evaluation={"panel_curve": False}, own=model), ward(40, seed=1)
    *paragraphs, table = blocks_of(equations.results, results)
    formula = printed_equation(paragraphs)
    by_hand = expit(worked(formula, new))
    np.testing.assert_allclose(by_hand, results.model().predict(new)["p_dead"], atol=5e-4)
    assert ("log₂" in formula) == ("No intervals" in table.note) == ("select" in model)


def test_odds_ratios_and_intervals_are_those_of_statsmodels(study):
    table = ward()
    terms = study(table, own=CLINICAL | {"steps": {"crp": 25}}).tables["equation"][1:]
    reference = smf.logit("dead ~ age + stage + crp", table.assign(dead=(table["outcome"] == "dead") * 1)).fit(disp=0)
    names = ["age", "stage[T.II]", "stage[T.III]", "crp"]
    expected = np.exp(np.c_[reference.params[names], reference.conf_int().loc[names]] * [[10], [1], [1], [25]])
    np.testing.assert_allclose(terms[["odds_ratio", "low", "high"]], expected, rtol=1e-6)
    np.testing.assert_allclose(terms["p"], reference.pvalues[names], rtol=1e-5)


def test_intervals_that_would_mislead_are_withheld_with_the_reason(study):
    table, fault = ward(), "no single finite estimate for stage"
    table.loc[table.index[table["outcome"] == "dead"][:6], "stage"] = "IV"
    results = study(table, own=CLINICAL)
    assert results.tables["equation"]["low"].isna().all()
    assert fault in blocks_of(equations.odds_ratios, results)[0].note


def test_a_column_is_scored_as_it_stands_and_is_not_the_model_to_save(study):
    table = ward().assign(turned=lambda table: -1e6 * table["points"])
    columns = {name: {"type": "column", "column": name} for name in ("risk", "points", "turned")}
    columns["points"]["cut"] = 8
    columns["turned"]["direction"] = "higher"
    results = study(
        table,
        {"drop": list(columns)},
        {"compare": [["weak", "points"]]},
        weak={"type": "logistic", "features": ["age"]},
        **columns,
    )
    metrics = (
        rows_with(results.metrics, subgroup="")
        .drop_duplicates(["model", "metric"])
        .set_index(["model", "metric"])["value"]
    )
    is_dead = table["outcome"] == "dead"
    for name in columns:
        assert metrics[name, "auc"] == pytest.approx(roc_auc_score(is_dead, table[name]))
    assert metrics["turned", "auc"] < 0.25
    assert metrics["risk", "brier"] == pytest.approx(brier_score_loss(is_dead, table["risk"]))
    assert not {"brier", "calibration_slope"} & set(metrics["points"].index)
    assert metrics["points", "sensitivity"] == pytest.approx((table["points"][is_dead] >= 8).mean())
    assert rows_with(results.tables["comparisons"], named=True)["metric"].tolist() == ["auc"]
    assert results.tables["best"]["model"].item() == results.model().name == "weak"
    assert {entry["name"]: entry["threshold"] for entry in results.folder.manifest["models"]}["points"] == {
        "outcome": 8
    }
    with pytest.raises(InputError, match="no model file"):
        results.model("risk")


def test_the_advice_on_a_columns_gaps_can_be_followed(study):
    table = ward().assign(points=lambda table: table["points"].mask(table.index < 30))
    with pytest.raises(InputError, match="missing in 30 of the 400") as refusal:
        study(table, old={"type": "column", "column": "points"})
    where = re.search(r'add "(.*)" to data.where', str(refusal.value))[1]
    assert (
        len(rows_with(study(table, {"where": [where]}, old={"type": "column", "column": "points"}).fits, model="old"))
        == 3
    )
    assert study(table, old={"type": "column", "column": "points", "missing": "median"}).status == "complete"


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"type": "column"}, "column: is required"),
        ({"type": "column", "column": "pints"}, "points"),
        ({"type": "column", "column": "points", "probability": True}, "scale: 0.01"),
        ({"type": "column", "column": "points", "select": "genetic"}, "as it stands"),
        ({"type": "score", "always": ["agee"]}, "Did you mean 'age'"),
        ({"type": "score", "always": ["age"], "select": "genetic"}, "under `select` too"),
        ({"type": "score", "budget": 3}, "needs prices"),
        ({"type": "logistic", "log": ["cpr"]}, "not one of the features"),
    ],
)
def test_what_cannot_be_fitted_is_refused_before_the_run(config, model, message):
    with pytest.raises(InputError, match=message):
        prepare(load_config(config(ward(60), data={"positive": "dead"}, models={"own": model})))


def test_three_classes_go_without_the_default_score_and_are_told_how_to_have_one(config, cli, tmp_path):
    table = ward(90).drop(columns=["outcome", "risk", "points"])
    file = config(table, data={"target": "stage"}, models=None)
    for overrides in ([], ["models.gabp.hidden=2"]):
        assert list(prepare(load_config(file, overrides)).config.models) == ["gabp", "hyperplane"]
    with pytest.raises(InputError, match=r"data\.classes") as refusal:
        prepare(load_config(file, ["models.score.max_items=3"]))
    merged = re.search(r"such as (.*)\.$", str(refusal.value))[1]
    assert "score" in prepare(load_config(file, [f"data.classes={merged}"])).config.models
    for target, has_score in (("stage", False), ("smoker", True)):
        assert cli("init", "table.csv", "--target", target).code == 0
        assert ("score" in load_config(tmp_path / "table.yaml").models) == has_score
        (tmp_path / "table.yaml").unlink()


def test_several_labels_get_a_card_each(study):
    results = study(
        ward(200), {"target": ["outcome", "smoker"], "positive": {"outcome": "dead"}}, card={"type": "score"}
    )
    assert len({block.name for block in blocks_of(cards.results, results) if isinstance(block, Table)}) == 2
    assert len(json.loads((results.path / "models" / "card.json").read_bytes())["parts"]) == 2
