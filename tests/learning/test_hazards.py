"""Learning from follow-up, on simulated patients whose true risk by time 1 is known."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.studies import study_of
from gastudy import BackpropClassifier, GeneticSelector, HyperplaneClassifier, ScoreClassifier
from gastudy.evaluation.auc import auc
from gastudy.learning.classifiers.baselines import Logistic
from gastudy.learning.reference import ReferenceModel
from gastudy.learning.sample import Sample
from gastudy.outcome.follow_up import FollowUp
from gastudy.outcome.outcome import Outcome
from gastudy.study.pipeline import train

CLASSIFIERS = [HyperplaneClassifier, BackpropClassifier, ScoreClassifier, Logistic]


def outcome_of(event_time, censoring_time, competing_time=np.inf):
    endings = np.array(np.broadcast_arrays(censoring_time, event_time, competing_time))
    return Outcome.by_horizon(FollowUp(endings.min(axis=0), endings.argmin(axis=0), horizon=1))


def two_groups(rng, n_rows=4000):
    return np.column_stack([np.arange(n_rows) % 2, rng.normal(size=n_rows)])


def risks_of_groups(classifier, X, outcome):
    risks = classifier(random_state=0).fit(X, outcome).predict_proba(X)[:, 1]
    return [risks[X[:, 0] == group].mean() for group in (0, 1)]


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_treatment_that_came_late_is_no_risk_factor(classifier):
    rng = np.random.default_rng(0)
    X = two_groups(rng)
    censoring = rng.uniform(0, np.where(X[:, 0] == 1, 1.1, 5))
    outcome = outcome_of(rng.exponential(1 / 0.3, len(X)), censoring)
    assert risks_of_groups(classifier, X, outcome) == pytest.approx([1 - np.exp(-0.3)] * 2, abs=0.025)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_column_that_only_hastens_a_competing_event_lowers_the_incidence(classifier):
    rng = np.random.default_rng(0)
    X = two_groups(rng)
    competing = np.array([0.1, 2])
    times = rng.exponential(1 / 0.6, len(X))
    outcome = outcome_of(times, rng.exponential(2, len(X)), rng.exponential(1 / competing[X[:, 0].astype(int)]))
    aalen_johansen = [outcome.follow_up.take(X[:, 0] == group).incidence(np.ones(1))[0] for group in (0, 1)]
    assert aalen_johansen[0] > 1.8 * aalen_johansen[1]
    assert risks_of_groups(classifier, X, outcome) == pytest.approx(aalen_johansen, abs=0.01)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_an_effect_that_fades_is_not_carried_on_to_the_horizon(classifier):
    """Most patients are censored, so one hazard ratio would be mostly the early one, and give about 38% and 70%."""
    rng = np.random.default_rng(0)
    X = two_groups(rng, 6000)
    early = np.where(X[:, 0] == 1, rng.exponential(1 / 2, len(X)), np.inf)
    times = np.minimum(rng.exponential(1 / 0.6, len(X)), np.where(early < 0.2, early, np.inf))
    outcome = outcome_of(times, rng.exponential(0.6, len(X)))
    assert risks_of_groups(classifier, X, outcome) == pytest.approx(1 - np.exp([-0.6, -1.0]), abs=0.03)


def test_an_interaction_without_main_effects_is_found():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2600, 8))
    times = rng.exponential(np.where(X[:, 2] * X[:, 5] > 0, 0.6, 6))
    outcome = outcome_of(times[:600], rng.exponential(1.5, 600))
    assert sorted(GeneticSelector(random_state=0).fit(X[:600], outcome).path_[2]) == ["x2", "x5"]
    # On censoring weights, the two networks reach 0.81 and 0.73 here; a linear model reaches 0.5.
    for classifier, least in ((HyperplaneClassifier, 0.8), (BackpropClassifier, 0.72)):
        risks = classifier(random_state=0).fit(X[:600], outcome).predict_proba(X[600:])[:, 1]
        assert auc(1 * (times[600:] <= 1), risks) > least


@pytest.mark.parametrize("seed", range(4))
def test_no_product_is_found_where_there_is_none(seed):
    rng = np.random.default_rng(seed)
    X = two_groups(rng)
    outcome = outcome_of(rng.exponential(1 / 0.6, len(X)), rng.exponential(2, len(X)), rng.exponential(1, len(X)))
    assert ReferenceModel.fit(Sample(X, outcome, np.arange(len(X)), {"a": [0], "b": [1]}), 0, rng).products == ()


def test_imputation_sees_the_event_and_the_nelson_aalen_hazard():
    follow_up = FollowUp(np.array([1.0, 2, 2, 3, 4]), np.array([1, 1, 0, 2, 0]), horizon=3)
    values, n_levels = Outcome.by_horizon(follow_up).imputation_columns()
    assert n_levels.tolist() == [2, 0, 2, 0]
    expected = [[1, 1, 0, 0, 0], [0.2, 0.45, 0.45, 0.45, 0.45], [0, 0, 0, 1, 0], [0, 0, 0, 0.5, 0.5]]
    np.testing.assert_allclose(values.T, expected)


@pytest.mark.parametrize("model", ["hyperplane", "gabp", "equation"])
def test_a_study_imputes_the_censored_too_and_its_threshold_is_the_true_risk(model):
    rng = np.random.default_rng(0)
    marker = rng.normal(size=2000)
    times = rng.exponential(np.exp(-marker) / 0.3)
    features = pd.DataFrame({"marker": np.where(rng.random(2000) < 0.3, np.nan, marker), "noise": rng.random(2000)})
    models = {"hyperplane": {}, "gabp": {"type": "backprop", "select": "genetic"}, "equation": {"type": "logistic"}}
    study = study_of(features, outcome_of(times, rng.exponential(1.2, 2000)), models=models)
    (trained,) = train(study, study.config.recipes[model], study.cohort, seed=0)

    assert trained.X.shape[0] == 2000
    assert trained.part.decisions[0].threshold == pytest.approx(np.mean(times <= 1), abs=0.025)
    new = pd.DataFrame({"marker": [-1.0, 0, 1], "noise": 0.5})
    truth = 1 - np.exp(-0.3 * np.exp(new["marker"]))
    assert trained.part.probabilities(new)[0][:, 1] == pytest.approx(truth, abs=0.05)
