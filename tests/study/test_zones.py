"""Zones and required sensitivities, from the config to `predict`, `validate` and the verdict."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from gastudy.errors import InputError
from gastudy.evaluation.estimate import patients_to_show
from gastudy.evaluation.thresholds import LabelledRisks, bound_for_sensitivity, choose_threshold
from gastudy.model.export.about import about
from gastudy.report.run import Run
from gastudy.report.sections import cards, zones
from gastudy.study.runfolder.folder import RunFolder
from tests.frames import rows_with

ILL = {"positive": "ill"}
EQUATION = {"equation": {"type": "logistic"}}
AIMS = {"rule_out": {"sensitivity": 0.95}, "rule_in": {"specificity": 0.95}}


def signs(cases_without_a_sign):
    """Two signs. Of 100 cases, this many have neither, and so share the lowest risk with most controls."""
    counts = {(0, 0, "well"): 200, (1, 0, "well"): 40, (0, 1, "well"): 40, (1, 1, "well"): 10}
    counts |= {(0, 0, "ill"): cases_without_a_sign, (1, 0, "ill"): 25, (0, 1, "ill"): 25}
    counts[1, 1, "ill"] = 50 - cases_without_a_sign
    rows = [row for row, count in counts.items() for _ in range(count)]
    return pd.DataFrame(rows, columns=["vomits", "amnesia", "outcome"]).sample(frac=1, random_state=0)


@pytest.mark.parametrize(("required", "cases"), [(0.9, 30), (0.98, 110)])
def test_a_threshold_reaches_its_sensitivity_in_new_cases_on_average(required, cases):
    rng = np.random.default_rng(0)
    happened = np.arange(2 * cases) < cases
    # Risks are uniform, so a threshold is also the share of new cases that it misses.
    missed = np.mean([choose_threshold(happened, rng.random(2 * cases), required) for _ in range(1000)])
    assert required <= 1 - missed <= required + 1 / cases


def test_cases_that_tie_just_under_the_out_of_fold_threshold_are_not_lost():
    happened = np.arange(200) < 100
    own = LabelledRisks(happened, np.repeat([0.02, 0.6, 0.01], [5, 95, 100]), np.ones(200))
    out_of_fold = own._replace(risk=np.repeat([0.04, 0.6, 0.01], [5, 95, 100]))
    assert out_of_fold.threshold(0.98) > 0.02
    assert 0.01 < bound_for_sensitivity(0.98, own, out_of_fold) < 0.02


def test_the_cases_needed_follow_the_exact_binomial_limit():
    assert patients_to_show(0.98, share=1.0) == np.ceil(np.log(0.025) / np.log(0.98)) == 183
    assert patients_to_show(0.98, share=0.99) > 183
    assert patients_to_show(0.98, share=0.98) is None


@pytest.mark.parametrize("scheme", ["cv", "holdout"])
def test_a_published_score_has_the_zones_of_its_own_patients(run, config, scheme):
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.01, 0.99, 120).round(3)
    is_ill = rng.random(120) < risk
    table = pd.DataFrame({"risk": risk, "age": rng.normal(60, 9, 120), "outcome": np.where(is_ill, "ill", "well")})
    evaluation = {"scheme": scheme, "repeats": 2, "rule_out": 0.2, "rule_in": 0.8}
    results = run(config(table, data=ILL, evaluation=evaluation, models={"old": {"type": "column", "column": "risk"}}))

    patients = rows_with(results.predictions, model="old").drop_duplicates("row")
    observed = (patients["actual"] == "ill").groupby(patients["zone"]).mean()
    reported = rows_with(results.tables["zones"], model="old").set_index("zone")["risk"]
    assert reported.to_dict() == approx(observed.to_dict())


def test_zones_reach_the_tables_the_card_predict_and_validate(run, cli, config, patients, save):
    table = patients(rows=300, noise=0, shift=1)
    results = run(config(table, data=ILL, evaluation=AIMS, models={"score": {"type": "score"}}))
    lines = rows_with(results.predictions, model="score")
    is_ill = lines["actual"] == "ill"
    assert len(results.tables["zones"]) == 3
    for row in results.tables["zones"].itertuples():
        in_zone = lines["zone"] == row.zone
        assert [row.share, row.share_of_cases, row.risk] == approx(
            [in_zone.mean(), in_zone[is_ill].mean(), is_ill[in_zone].mean()]
        )
        assert row.low <= row.risk <= row.high

    model = results.model("score")
    own = model.predict(table)
    assert np.mean(own["zone"][table["outcome"] == "ill"] == "rule out") <= 0.05
    assert np.mean(own["zone"][table["outcome"] == "well"] == "rule in") <= 0.05
    assert set(rows_with(own, zone="rule out")["predicted"]) == {"well"}
    assert set(rows_with(own, zone="rule in")["predicted"]) == {"ill"}

    report = Run(RunFolder.open(results.path))
    (card,) = cards.cards(report)
    on_card = [row[-1] for row in card.rows if row[-1]]
    assert list(dict.fromkeys(on_card)) == ["rule out", "undecided", "rule in"]
    assert zones.rule_out_answer(report, "score", report.targets[0]).word != "Yes"

    fresh = patients(rows=200, noise=0, shift=1, seed=1)
    validation = RunFolder.open(cli("validate", results.path, save(fresh, "fresh.csv")).out.splitlines()[-1])
    shares = pd.read_csv(validation.path / "tables/zones.csv").set_index("zone")["share"]
    assert shares.to_dict() == approx(model.predict(fresh)["zone"].value_counts(normalize=True).to_dict())


def test_aims_that_were_set_on_blanks_hold_and_are_reported_for_measured_patients(run, config, patients):
    table = patients(rows=1500, noise=0, shift=1)
    is_blank = np.random.default_rng(1).random(len(table)) < 0.5
    table.loc[is_blank, "a"] = np.nan
    aims = {"rule_out": {"sensitivity": 0.9}, "rule_in": {"specificity": 0.9}}
    results = run(config(table, data=ILL, evaluation=aims, models={"one": {"type": "logistic", "features": ["a"]}}))

    fresh = patients(rows=10_000, noise=0, shift=1, seed=1)
    zone = results.model().predict(fresh)["zone"]
    assert np.mean(zone[fresh["outcome"] == "ill"] != "rule out") == approx(0.9, abs=0.04)
    assert np.mean(zone[fresh["outcome"] == "well"] != "rule in") == approx(0.9, abs=0.04)

    lines = rows_with(results.predictions, model="one", actual="ill")
    assert lines["imputed"].tolist() == is_blank[lines["row"] - 1].tolist()
    of_measured = np.mean(rows_with(lines, imputed=0)["zone"] != "rule out")
    report = Run(RunFolder.open(results.path))
    answer = zones.rule_out_answer(report, "one", report.targets[0])
    assert answer.figure == f"sensitivity {of_measured:.1%}"
    assert f"have all its measurements, the sensitivity is {of_measured:.1%}" in answer.reasons
    assert "Sensitivity in patients with every measurement" in str(about(results.model()).tables)


def test_a_zone_that_takes_both_classes_alike_rules_nothing_out(run, config, patients):
    results = run(config(patients(rows=200, shift=0), data=ILL, evaluation={"rule_out": 0.7}, models=EQUATION))
    report = Run(RunFolder.open(results.path))
    assert zones.rule_out_answer(report, "equation", report.targets[0]).word == "Not shown"


def test_a_given_risk_is_the_bound_and_one_zone_may_stand_alone(run, config, patients):
    results = run(config(patients(rows=400), data=ILL, evaluation={"rule_out": 0.1}, models=EQUATION))
    report = Run(RunFolder.open(results.path))
    assert zones.rule_out_answer(report, "equation", report.targets[0]).word == "Yes"
    assert zones.rule_in_answer(report, "equation", report.targets[0]) is None
    lines = rows_with(results.predictions, model="equation")
    assert lines["zone"].tolist() == np.where(lines["p_ill"] < 0.1, "rule out", "undecided").tolist()


def test_bounds_that_cross_become_one_cut_that_keeps_both_aims(run, config, patients):
    aims = {"rule_out": {"sensitivity": 0.7}, "rule_in": {"specificity": 0.7}}
    table = patients(rows=150)
    zone = run(config(table, data=ILL, evaluation=aims, models=EQUATION)).model().predict(table)["zone"]
    assert set(zone) == {"rule out", "rule in"}
    assert (zone == "rule in").groupby(table["outcome"]).mean().to_dict() == approx(
        {"ill": 0.85, "well": 0.15}, abs=0.15
    )


@pytest.mark.parametrize(("without_a_sign", "is_empty"), [(0, False), (6, True)])
def test_a_model_that_keeps_its_aim_only_by_deciding_nothing_says_so(run, config, without_a_sign, is_empty):
    table = signs(without_a_sign)
    aims = {"threshold": {"sensitivity": 0.98}, "rule_out": {"sensitivity": 0.98}}
    results = run(config(table, data=ILL, evaluation=aims, models=EQUATION))
    called = results.model().predict(table)["predicted"].to_numpy() == "ill"
    assert called[table["outcome"] == "ill"].all()
    assert called.all() == is_empty
    assert any("everybody" in sentence for sentence in results.model().describe()) == is_empty
    assert bool(list(zones.warnings(Run(RunFolder.open(results.path))))) == is_empty


@pytest.mark.parametrize(
    ("sections", "advice"),
    [
        ({"evaluation": {"rule_out": 0.5, "rule_in": 0.1}, "data": ILL}, "Swap"),
        ({"evaluation": {"rule_in": {"sensitivity": 0.9}}, "data": ILL}, "rule_in"),
        ({"evaluation": {"rule_out": 0.1}}, "data.positive"),
    ],
)
def test_zones_that_make_no_sense_are_refused(run, config, patients, sections, advice):
    table = patients().replace({"ill": "ASD", "well": "VSD"}) if "data" not in sections else patients()
    with pytest.raises(InputError, match=advice):
        run(config(table, **sections))


def test_the_share_in_a_zone_counts_censored_patients(run, config):
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.1, 0.9, 200).round(3)
    event = rng.exponential(-5 / np.log(1 - risk))
    lost = rng.uniform(1, 12, 200)
    # Only three patients are ruled out, and they all leave early.
    risk[:3] = 0.01
    lost[:3] = 0.001
    table = pd.DataFrame({"risk": risk, "age": rng.normal(60, 9, 200), "years": np.minimum(event, lost)})
    table["outcome"] = np.where(event < lost, "ill", "well")
    data = ILL | {"time": "years", "horizon": 5}
    models = {"old": {"type": "column", "column": "risk"}}
    results = run(config(table, data=data, evaluation={"rule_out": 0.05, "rule_in": 0.7}, models=models))

    shares = rows_with(results.tables["zones"], model="old").set_index("zone")["share"]
    assert shares["rule out"] == approx(3 / 200)
    assert shares["rule in"] == approx(np.mean(risk > 0.7))
    report = Run(RunFolder.open(results.path))
    assert zones.rule_out_answer(report, "old", report.targets[0]).word == "No"
