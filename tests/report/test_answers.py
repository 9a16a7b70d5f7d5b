"""Each answer needs evidence, and is the same wherever it is given."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from benchmarks.verdict import calibration_answers
from gastudy.model.calibration_verdict import Calibration, Measured
from gastudy.model.export.about import about
from gastudy.report.sections import centres, flow, risks, sample_size
from gastudy.report.sections.verdict import verdict
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.folder import model_file
from gastudy.study.runfolder.models import load_model

EQUATION = {"equation": {"type": "logistic"}}


def judged(section, run):
    return section.answer(run, "equation", run.targets[0])


def hospitals(make_run, shifts, sizes, **evaluation):
    """A study of centres whose log-odds are shifted by these amounts."""
    rng = np.random.default_rng(0)
    centre = np.repeat(np.arange(len(sizes)), sizes)
    x = rng.normal(size=len(centre))
    y = rng.binomial(1, expit(1.2 * x - 1 + np.array(shifts)[centre]))
    table = pd.DataFrame({"x": x.round(3), "site": np.array(list("ABCDEFGH"))[centre], "died": y})
    evaluation = evaluation or {"scheme": "centres", "folds": None}
    return make_run(table, {"target": "died", "centre": "site"}, evaluation, models=EQUATION, baselines=[])


@pytest.fixture(scope="module")
def step(make_run):
    """The risk jumps at one value, which a straight line cannot follow, though its slope is right."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2000, 2)).round(3), columns=["x", "noise"])
    table["died"] = rng.binomial(1, np.where(table["x"] > 0.5, 0.6, 0.07))
    return make_run(table, {"target": "died"}, models=EQUATION)


@pytest.mark.parametrize(("truth", "n_patients", "wrong"), [("slope 0.75", 300, "Yes"), ("right", 80, "No")])
def test_a_wrong_answer_on_calibration_is_rare(truth, n_patients, wrong):
    assert calibration_answers(truth, n_patients, n_studies=100)[wrong] <= 10


@pytest.mark.parametrize(("truth", "right"), [("slope 0.75", "No"), ("right", "Yes")])
def test_a_large_validation_gets_an_answer(truth, right):
    assert calibration_answers(truth, 3000, n_studies=20)[right] >= 16


def test_a_departure_too_small_to_matter_is_no_fault_however_certain():
    assert Calibration(Measured(0.96, 0.95, 0.97), Measured(0.05, 0.04, 0.06)).answer == "Yes"


def test_a_bent_curve_is_wrong_in_the_report_the_model_file_and_the_calculator(step):
    assert step.metric("equation", step.targets[0], "calibration_slope").value == pytest.approx(1, abs=0.1)
    (evidence,) = step.calibration("equation", step.targets[0]).values()
    model = load_model(model_file(step.folder.path, "equation"))
    assert judged(risks, step).word == "No"
    assert not model.calibrated
    assert evidence.faults
    for fault in evidence.faults:
        assert fault in judged(risks, step).reasons
        assert fault in " ".join(about(model).sentences)


def test_a_regression_is_not_compared_with_itself(step):
    assert not any("logistic regression" in paragraph.lead for paragraph in verdict(step))


def test_a_precise_auc_is_not_too_small_whatever_was_planned(step):
    step.frame(tables.SAMPLE_SIZE)["needed"] = 50_000
    step._columns.clear()
    assert judged(sample_size, step).word == "No"
    assert "50,000" in judged(sample_size, step).reasons


@pytest.mark.parametrize("evaluation", [{}, {"scheme": "cv"}])
def test_a_centre_without_cases_counts_against_the_model(make_run, evaluation):
    run = hospitals(make_run, [0] * 5 + [-20], [400] * 5 + [80], **evaluation)
    assert run.row(tables.CENTRES, centre="F", metric="observed_expected")["value"] == 0
    assert judged(centres, run).word == "No"


def test_like_centres_hold_and_unlike_ones_leave_a_new_centres_risks_in_doubt(make_run):
    run = hospitals(make_run, [0] * 6, [500] * 6)
    assert judged(centres, run).word == judged(risks, run).word == "Yes"
    assert load_model(model_file(run.folder.path, "equation")).calibrated
    table = run.frame(tables.CENTRES)
    table.loc[table["metric"] == "observed_expected_prediction", ["low", "high"]] = [0.5, 2]
    run._columns.clear()
    assert judged(centres, run).word == "Partly"


def test_two_unlike_centres_give_a_slope_within_them_and_no_absurd_interval(make_run):
    run = hospitals(make_run, [1.5, -1.5, 0], [200, 400, 3])
    assert run.metric("equation", run.targets[0], "calibration_slope").value == pytest.approx(1, abs=0.3)
    (table,) = centres.details(run)
    assert table.rows[-2][-1] == centres.NOT_ESTIMABLE
    assert "3 to 400" in flow.split_in_words(run)
