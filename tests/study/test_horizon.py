import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import CensoredData, ecdf

import gastudy
from gastudy.errors import InputError
from gastudy.evaluation.metrics import auc_estimate, observed_risk
from gastudy.outcome.target import Target
from gastudy.study.config.study import load_config
from gastudy.study.pipeline import train
from gastudy.study.plan import prepare
from gastudy.study.scoring import held_out_of
from tests.frames import rows_with

DATA = {"time": "years", "horizon": 2, "positive": "dead", "drop": ["risk", "site"]}
NETWORK = {"type": "backprop", "population": 8, "generations": 3}


def kaplan_meier(table, horizon=2):
    return 1 - ecdf(CensoredData.right_censored(table["years"], table["outcome"] == "alive")).sf.evaluate(horizon)


def test_a_study_predicts_the_observed_risk_and_can_be_recomputed_from_its_predictions(run, config, followed_patients):
    table = followed_patients(1500)
    results = run(config(table, data=DATA, models={"net": NETWORK}, evaluation={"permutations": 5}))
    metrics = rows_with(results.metrics, class_="").pivot(index="metric", columns="model", values="value")
    assert metrics.loc["observed_risk"].tolist() == approx([kaplan_meier(table)] * 2)
    assert metrics.loc["expected_risk"].tolist() == approx([kaplan_meier(table)] * 2, abs=0.015)
    assert metrics.loc["auc", "majority"] == metrics.loc["c_index", "majority"] == 0.5
    assert 0.7 < metrics.loc["c_index", "net"] < metrics.loc["auc", "net"]
    assert results.tables["permutations"]["null_mean"][0] == approx(0.5, abs=0.035)
    assert results.tables["class_counts"]["no_information_rate"][0] == approx(
        metrics.loc["accuracy", "majority"], abs=0.04
    )

    lines = rows_with(results.predictions, model="net").sort_values("row")
    is_lost = (table["outcome"] == "alive") & (table["years"] < 2)
    assert (lines["actual"] == "").tolist() == is_lost.tolist()
    assert lines["follow_up_time"].tolist() == table["years"].tolist()
    assert lines["follow_up_status"].tolist() == (table["outcome"] == "dead").tolist()
    # Leaving the censored patients out would overstate the risk by far more than the tolerance above.
    assert (lines["actual"] == "dead").sum() / (~is_lost).sum() > kaplan_meier(table) + 0.1

    cuts = results.tables["risk_groups"]["cut"].dropna()
    assert cuts.tolist() == cuts.round(2).tolist()
    assert results.tables["risk_groups"]["n_patients"].tolist() == approx([500] * 3, abs=45)
    groups = table.groupby(np.digitize(lines["p_dead"], cuts))
    assert results.tables["risk_groups"]["observed"].tolist() == approx([kaplan_meier(part) for _, part in groups])
    at_horizon = rows_with(results.tables["incidence"], time=2)
    assert at_horizon["at_risk"].tolist() == [(part["years"] >= 2).sum() for _, part in groups]
    assert at_horizon["incidence"].tolist() == approx(results.tables["risk_groups"]["observed"].tolist())


def test_stated_cuts_make_the_groups_of_a_model_of_a_score_and_of_its_validation(
    run, config, followed_patients, tmp_path
):
    table, cuts = followed_patients(600), [0.25, 0.5, 0.75]
    models = {"equation": {"type": "logistic"}, "card": {"type": "score"}}
    results = run(config(table, data=DATA, models=models, evaluation={"risk_groups": cuts[::-1]}))
    risks = rows_with(results.predictions, model="equation").sort_values("row")["p_dead"]
    groups = rows_with(results.tables["risk_groups"], model="equation")
    assert groups["observed"].tolist() == approx(
        [kaplan_meier(part) for _, part in table.groupby(np.digitize(risks, cuts))]
    )

    card = results.tables["score_risks"]
    totals = card.groupby(np.digitize(card["risk"], cuts))["total"]
    bands = rows_with(results.tables["risk_groups"], model="card")
    assert bands["first_total"].tolist() == totals.min().tolist()
    assert bands["last_total"].tolist() == totals.max().tolist()

    followed_patients(400, seed=1).to_csv(tmp_path / "later.csv", index=False)
    later = gastudy.validate_model(
        results.path, tmp_path / "later.csv", model="card", runs_dir=tmp_path / "validations"
    )
    edges = ["cut", "first_total", "last_total"]
    assert later.tables["risk_groups"][edges].to_numpy() == approx(bands[edges].to_numpy(), nan_ok=True)


def test_a_risk_group_that_is_gone_before_the_horizon_keeps_its_last_risk(run, config, followed_patients):
    table = followed_patients().drop(columns=["b", "noise"])
    outlasting = table.index[(table["a"] > 0) & (table["years"] > 1)]
    table.loc[outlasting, ["years", "outcome"]] = [0.9, "dead"]
    table.loc[table.loc[outlasting, "a"].nlargest(4).index, ["years", "outcome"]] = [1, "alive"]
    results = run(config(table, data=DATA, models={"net": NETWORK}))
    curve = rows_with(results.tables["incidence"], group=3)
    assert curve["time"].max() == approx(1)
    assert results.tables["risk_groups"]["observed"].iloc[-1] == approx(curve["incidence"].iloc[-1])


def test_a_centre_that_is_never_followed_to_the_horizon_is_named(config, followed_patients):
    table = followed_patients(800)
    table.loc[(table["site"] == "east") & (table["years"] > 1), ["years", "outcome"]] = [1, "alive"]
    data = DATA | {"drop": ["risk"], "centre": "site"}
    with pytest.raises(InputError, match=r"whose 'site' is 'east', fewer than 3 were followed to 2.* up to") as refusal:
        prepare(load_config(config(table, data=data)))
    offered = float(str(refusal.value).split()[-1].rstrip("."))
    assert 0.9 < offered <= 1
    prepare(load_config(config(table, data=data | {"horizon": offered})))


def test_a_stent_that_came_late_is_no_risk_factor_and_the_folder_keeps_the_weights(run, config):
    rng = np.random.default_rng(0)
    enrolled, event_time = rng.uniform(0, 6, 1500), rng.exponential(10, 1500)
    table = pd.DataFrame(
        {
            "age": rng.normal(65, 10, 1500).round(2),
            "stent": np.where(enrolled + rng.logistic(0, 0.8, 1500) > 3.5, "new", "old"),
            "years": np.minimum(event_time, 6.5 - enrolled).round(3),
            "outcome": np.where(event_time < 6.5 - enrolled, "dead", "alive"),
        }
    )
    data = {"time": "years", "horizon": 3, "positive": "dead"}
    results = run(config(table, data=data, models={"equation": {"type": "logistic", "features": ["stent"]}}))
    lines = rows_with(results.predictions, model="equation")
    risks = lines.groupby(table["stent"].to_numpy()[lines["row"] - 1])["p_dead"].mean()
    assert risks["new"] == approx(risks["old"], abs=0.04)
    signal = rows_with(results.tables["signal"], model="equation").iloc[0]
    assert not signal["beats_chance"]

    target = Target("outcome", ("alive", "dead"), "dead")
    assert auc_estimate(held_out_of(lines, target, cross_validated=True)).value == approx(signal["auc"])
    as_in_format_2 = held_out_of(lines.filter(regex="^(?!follow_up_censoring)"), target, cross_validated=True)
    observed = observed_risk(as_in_format_2.of_event(target.events()[0]))
    assert observed.value == approx(kaplan_meier(table, 3))


@pytest.mark.parametrize("threshold", ["prevalence", "youden"])
def test_a_test_patients_follow_up_never_reaches_training(config, followed_patients, threshold):
    def fitted(table):
        study = prepare(
            load_config(config(table, data=DATA, models={"net": NETWORK}, evaluation={"threshold": threshold}))
        )
        (trained,) = train(study, study.config.models["net"], study.cohort.take(np.arange(160)), seed=0)
        return trained.part.decisions[0].threshold, trained.part.probabilities(study.cohort.features)[0].tolist()

    table = followed_patients()
    changed = table.assign(years=np.where(table.index < 160, table["years"], table["years"] / 9))
    assert fitted(table) == fitted(changed)
    if threshold == "prevalence":
        assert fitted(table)[0] == approx(kaplan_meier(table[:160]))


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"data": DATA | {"horizon": 30}}, "data.horizon: 0 of the 240 patients .* followed to 30"),
        ({"models": {"old": {"type": "backprop", "preset": "paper"}}}, "models.old: a `paper` preset"),
        (
            {"models": {"old": {"type": "backprop", "select": {"method": "genetic", "preset": "paper"}}}},
            "a `paper` preset",
        ),
        ({"evaluation": {"risk_groups": [10, 20]}}, "risk_groups: must list up to 5 risks between 0 and 1"),
        ({"evaluation": {"folds": None, "train_per_class": 7}}, "train_per_class: a censored patient"),
    ],
)
def test_what_cannot_allow_for_censoring_is_refused(config, followed_patients, sections, message):
    with pytest.raises(InputError, match=message):
        prepare(load_config(config(followed_patients(), **{"data": DATA} | sections)))


@pytest.mark.parametrize("rows", [240, 3000])
def test_the_horizon_that_a_refusal_offers_is_accepted(config, followed_patients, rows):
    table = followed_patients(rows)
    with pytest.raises(InputError, match="supports one of up to") as refusal:
        prepare(load_config(config(table, data=DATA | {"horizon": 3.45})))
    offered = float(str(refusal.value).split()[-1].rstrip("."))
    assert offered > 2.3
    prepare(load_config(config(table, data=DATA | {"horizon": offered})))
