import numpy as np
import pytest
from scipy.optimize import approx_fprime

import gastudy
from gastudy.model.predictors import Network
from gastudy.model.sensitivity import sensitivities

BLOCKS = {"age": [0], "smoker": [1], "site": [2, 3], "weight": [4]}


@pytest.fixture
def X():
    rng = np.random.default_rng(0)
    return np.c_[
        np.linspace(0, 10, 90), rng.integers(2, size=90), np.eye(3)[rng.integers(3, size=90)][:, 1:], rng.random(90)
    ]


def test_a_linear_model_gives_the_values_worked_out_by_hand(X):
    slopes = np.array([[0.02, -0.01], [-0.1, 0.1], [0.05, 0], [0.15, 0.05], [0, 0]])
    result = sensitivities(Network([(slopes, np.array([0.3, 0.4]))], "clip"), X, BLOCKS)
    # Age moves by a tenth of its range of 10, and every switch by 1.
    np.testing.assert_allclose(result.mean, slopes, atol=1e-12)
    for measure in (result.min_abs, result.max_abs, result.mean_abs):
        np.testing.assert_allclose(measure, np.abs(slopes), atol=1e-12)
    np.testing.assert_allclose(result.overall, [0.015, 0.1, 0.025, 0.1, 0], atol=1e-12)
    np.testing.assert_allclose(result.per_sd, result.overall * X.std(axis=0), atol=1e-12)
    assert result.is_switch.tolist() == [False, True, True, True, False]


@pytest.mark.parametrize(
    "model",
    [
        gastudy.HyperplaneClassifier(preset="paper"),
        gastudy.BackpropClassifier(),
        gastudy.CommitteeClassifier(hyperplanes=1, backprops=2),
    ],
)
def test_the_batched_measures_are_those_of_shifting_each_column_in_turn(model, X):
    model.set_params(random_state=0).fit(X, (X[:, 0] > 5) + X[:, 3].astype(int))
    result = sensitivities(model.predictor_, X, BLOCKS)
    for block in BLOCKS.values():
        for column in block:
            before = X.copy()
            if result.is_switch[column]:
                before[:, block] = 0
            after = before + np.eye(5)[column] * (1 if result.is_switch[column] else 0.1 * np.ptp(X[:, column]))
            change = model.predict_proba(after) - model.predict_proba(before)
            expected = (
                np.abs(change).min(axis=0),
                np.abs(change).max(axis=0),
                change.mean(axis=0),
                np.abs(change).mean(axis=0),
            )
            actual = [measure[column] for measure in (result.min_abs, result.max_abs, result.mean, result.mean_abs)]
            np.testing.assert_allclose(actual, expected, atol=1e-10)


def test_a_small_shift_tends_to_the_analytic_derivative(X):
    rng = np.random.default_rng(1)
    first, second = rng.normal(0, 0.3, (5, 4)), rng.normal(size=(4, 1))
    network = Network([(first, np.zeros(4)), (second, np.zeros(1))], "sigmoid")
    risk = network.predict_proba(X)[:, 1]
    derivative = risk * (1 - risk) * ((1 - np.tanh(X @ first) ** 2) @ (first[0] * second[:, 0]))
    assert approx_fprime(X[0], lambda row: network.predict_proba(row[None])[0, 1])[0] == pytest.approx(
        derivative[0], rel=1e-4
    )
    errors = [
        abs(sensitivities(network, X, BLOCKS, c).mean[0, 1] / (10 * c) / derivative.mean() - 1)
        for c in (1e-1, 1e-3, 1e-6)
    ]
    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < 1e-4


def test_a_binary_and_a_continuous_column_of_equal_standardised_effect_rank_alike():
    importances = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = np.c_[rng.integers(2, size=1000), rng.normal(50, 10, 1000), rng.normal(size=1000)]
        y = rng.logistic(size=1000) < ((X - X.mean(axis=0)) / X.std(axis=0)) @ [0.8, 0.8, 0]
        predictor = gastudy.BackpropClassifier(random_state=seed).fit(X, y).predictor_
        importances.append(list(sensitivities(predictor, X, {"a": [0], "b": [1], "c": [2]}).importance.values()))
    binary, continuous, noise = np.mean(importances, axis=0)
    assert binary == pytest.approx(continuous, rel=0.15)
    assert noise < 0.2 * binary
