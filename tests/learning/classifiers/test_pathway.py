"""The pathway as an estimator, on simulated patients."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from gastudy import InputError, PathwayClassifier

EFFECTS = np.array([1.6, 1.2, 0.9, 0.7, 0.5, 0, 0, 0])


def simulated(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, len(EFFECTS))) + 0.5 * rng.normal(size=(rows, 1))
    return X, (rng.random(rows) < expit(X @ EFFECTS - 1)).astype(int)


def youden(y, called):
    return called[y == 1].mean() - called[y == 0].mean()


def fitted(**parameters):
    return PathwayClassifier(random_state=0, **parameters).fit(*simulated(800, 0))


@pytest.fixture(scope="module")
def model():
    return fitted()


def test_it_decides_nearly_as_well_as_the_true_model_with_far_fewer_tests(model):
    X, y = simulated(20_000, 1)
    assert youden(y, model.predict(X)) > youden(y, expit(X @ EFFECTS - 1) >= y.mean()) - 0.02
    assert np.mean([len(tests) for tests in model.tests_used(X)]) < 0.65 * np.count_nonzero(EFFECTS)


def test_the_risks_at_each_stop_are_those_seen_in_new_patients():
    model = PathwayClassifier(random_state=0).fit(*simulated(6000, 0))
    X, y = simulated(60_000, 1)
    risks = model.predict_proba(X)[:, 1]
    stops = 2 * model.predictor_.walk_complete(X).last_stage + model.predict(X)
    for stop in np.flatnonzero(np.bincount(stops) > 1500):
        assert risks[stops == stop].mean() == pytest.approx(y[stops == stop].mean(), abs=0.04)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 1000), st.sampled_from([np.nan, -50.0, 0.0, 1e9]))
def test_a_value_that_was_not_ordered_changes_nothing_even_where_a_blank_is_imputed(model, seed, other):
    X, _ = simulated(30, seed)
    X[np.random.default_rng(seed).random(X.shape) < 0.2] = np.nan
    is_ordered = np.array([[f"x{column}" in tests for column in range(X.shape[1])] for tests in model.tests_used(X)])
    assert np.isnan(X[is_ordered]).any()
    np.testing.assert_array_equal(model.predict_proba(np.where(is_ordered, X, other)), model.predict_proba(X))


def test_free_and_forced_features_come_first_and_a_bundle_comes_whole_for_one_price():
    costs = {"x0": 50, "blood": {"cost": 5, "columns": ["x1", "x2"]}, "x4": 1, "x5": 9, "x6": 9, "x7": 9}
    model = fitted(costs=costs, always=["x5"], max_stages=3)
    assert {"x3", "x5"} <= set(model.stages_[0])
    assert 1 < len(model.stages_) <= 3
    assert any({"x1", "x2"} <= set(stage) for stage in model.stages_)
    assert "x0" not in model.stages_[0]
    prices = {"x0": 50, "x1": 5, "x4": 1, "x5": 9, "x6": 9, "x7": 9}
    assert model.predictor_.costs[-1] == sum(prices.get(name, 0) for name in model.used_)


@pytest.mark.parametrize("budget", [1, 1.5, 2.2])
def test_the_mean_budget_holds_and_is_used(budget):
    X, _ = simulated(800, 0)
    mean = np.mean([len(tests) for tests in fitted(mean_budget=budget).tests_used(X)])
    assert 0.85 * budget <= mean <= budget


def test_a_budget_that_buys_only_the_cheapest_test_buys_it():
    assert fitted(costs={f"x{column}": 8 - column for column in range(8)}, mean_budget=1).stages_ == [["x7"]]


def test_early_stops_lie_outside_the_undecided_zone_of_the_positive_class():
    X, y = simulated(800, 0)
    model = PathwayClassifier(thresholds=[0.1, 0.7], positive="ill", random_state=0).fit(X, np.where(y, "ill", "well"))
    last_stage, probabilities = model.predictor_.walk_complete(X)
    early = probabilities[last_stage < len(model.stages_) - 1, 0]
    assert (early < 0.1).any() and (early > 0.7).any()
    assert ((early < 0.1) | (early > 0.7)).all()
    assert youden(y, model.predict(X) == "ill") > 0.4


def test_breeding_loses_nothing_of_the_first_generation(model):
    bred, greedy = model.planner_.front, fitted(generations=0).planner_.front
    best_at_cost = bred.quality[np.searchsorted(bred.mean_cost, greedy.mean_cost + 1e-6) - 1]
    assert (best_at_cost >= greedy.quality - 1e-6).all() and (best_at_cost > greedy.quality + 1e-4).any()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({"mean_budget": 1.5, "always": ["x0", "x1"]}, "first stage costs 2"), ({"thresholds": [1.5]}, "thresholds")],
)
def test_what_cannot_be_met_is_refused(parameters, message):
    with pytest.raises(InputError, match=message):
        fitted(**parameters)


def test_memory_on_a_wide_table_grows_with_its_cells_and_not_with_the_square_of_its_width():
    X = np.random.default_rng(0).normal(size=(40, 4000))
    tracemalloc.start()
    try:
        PathwayClassifier(random_state=0, generations=0).fit(X, (X[:, 0] > 0).astype(int))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 50 * X.nbytes
