"""`data.prevalence`: a case-control sample, judged against the population that it was drawn from."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit, logit

from gastudy import api
from gastudy.data.cohort.questions import OpenQuestions
from gastudy.errors import InputError
from gastudy.evaluation.held_out import HeldOut
from gastudy.evaluation.metrics import negative_predictive_value, positive_predictive_value
from gastudy.outcome.target import Event, Target
from tests.frames import rows_with

PREVALENCE = 0.05
SHIFT = 1.5


def sample(cases, controls, seed, labels=("ill", "well")):
    is_case = np.random.default_rng(seed).permutation(cases + controls) < cases
    marker = np.random.default_rng(seed + 1).normal(SHIFT * is_case).round(4)
    return pd.DataFrame({"marker": marker, "outcome": np.where(is_case, *labels)})


def true_risk(marker):
    return expit(logit(PREVALENCE) + SHIFT * (marker - SHIFT / 2))


@pytest.mark.parametrize("labels", [("ill", "well"), ("sick", "healthy")])
def test_risks_and_metrics_hold_in_the_population(run, config, labels):
    positive, _ = labels
    models = {"equation": {"type": "logistic"}, "score": {"type": "score"}}
    models["planes"] = {"type": "hyperplane", "generations": 2}
    data = {"positive": positive, "prevalence": PREVALENCE}
    results = run(config(sample(400, 400, 0, labels), data=data, models=models))
    population = sample(500, 9500, 2, labels)
    is_case = population["outcome"] == positive

    for name in models:
        model = results.model(name)
        predicted = model.predict(population)
        called = predicted["predicted"] == positive
        metrics = rows_with(results.metrics, model=name, **{"class": ""}).set_index("metric")["value"]
        assert model.decisions[0].threshold == PREVALENCE
        assert predicted[f"p_{positive}"].mean() == approx(PREVALENCE, abs=0.012)
        assert metrics["ppv"] == approx(is_case[called].mean(), abs=0.03)
        assert metrics["npv"] == approx(1 - is_case[~called].mean(), abs=0.006)
        assert metrics["calibration_intercept"] == approx(0, abs=0.25)

    intercept, slope = results.tables["equation"]["coefficient"]
    risks = results.model("equation").predict(population)[f"p_{positive}"]
    assert risks.to_numpy() == approx(expit(intercept + slope * population["marker"]).to_numpy(), abs=1e-4)
    assert np.abs(risks - true_risk(population["marker"])).mean() < 0.01
    benefit = rows_with(results.tables["decision"], model="equation", threshold=0.1)["net_benefit"].item()
    assert benefit == approx(np.mean((risks >= 0.1) * np.where(is_case, 1, -1 / 9)), abs=0.005)
    assert results.tables["rule_agreement"]["agreement"].item() > 0.95


@pytest.mark.parametrize(
    ("metric", "sensitivity", "false_alarms", "truth"),
    [
        (positive_predictive_value, 0.8, 0.2, 0.04 / (0.04 + 0.19)),
        (positive_predictive_value, 0.8, 0.02, 0.04 / (0.04 + 0.019)),
        (negative_predictive_value, 0.9, 0.5, 0.475 / (0.475 + 0.005)),
    ],
)
def test_the_interval_of_a_predictive_value_covers_the_population_s(metric, sensitivity, false_alarms, truth):
    rng = np.random.default_rng(0)
    actual = np.repeat([0, 1], 100)
    zeros = np.zeros_like(actual)
    event = Event(Target("outcome", ("no", "yes"), "yes"), 1)
    covered = []
    for _ in range(300):
        called = (rng.random(200) < np.where(actual, sensitivity, false_alarms)).astype(int)
        held_out = HeldOut(actual, called, np.eye(2)[called], zeros, zeros, np.arange(200), cross_validated=False)
        weighted = held_out.in_population([1 - PREVALENCE, PREVALENCE])
        low, high = metric(weighted.of_event(event)).interval()
        covered.append(low <= truth <= high)
    assert 0.92 <= np.mean(covered) < 1


def test_a_prevalence_needs_two_classes(run, config, patients):
    table = patients().assign(outcome=np.resize(["mild", "moderate", "severe"], 60))
    with pytest.raises(InputError, match=r"data\.prevalence"):
        run(config(table, data={"prevalence": PREVALENCE}))


@pytest.mark.parametrize("kind", ["backprop", "hyperplane"])
def test_a_prevalence_is_refused_for_a_papers_network(kind, run, config):
    models = {"theirs": {"type": kind, "preset": "paper"}}
    with pytest.raises(InputError, match=r"models\.theirs: .* remove data\.prevalence"):
        run(config(data={"positive": "ill", "prevalence": PREVALENCE}, models=models))


def test_validation_asks_whether_a_table_is_a_case_control_sample_too(run, config, save, tmp_path):
    data = {"positive": "ill", "prevalence": PREVALENCE}
    study = run(config(sample(150, 150, 0), data=data, models={"equation": {"type": "logistic"}})).path

    def intercept(table, *overrides):
        metrics = api.validate_model(study, table, overrides, runs_dir=tmp_path).metrics
        return rows_with(metrics, metric="calibration_intercept")["value"].iloc[0]

    drawn_apart = save(sample(150, 150, 2), "apart.csv")
    with pytest.raises(OpenQuestions) as asked:
        intercept(drawn_apart)
    weighted, as_it_stands = (answer.option.removeprefix("--set ") for answer in asked.value.questions[0].answers)
    assert intercept(drawn_apart, weighted) == approx(0, abs=0.4)
    assert intercept(drawn_apart, as_it_stands) == approx(-logit(PREVALENCE), abs=0.4)
    assert intercept(save(sample(30, 570, 4), "cohort.csv")) == approx(0, abs=0.5)
