from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime, least_squares, minimize
from sklearn.linear_model import LogisticRegression

from gastudy.learning.batch import Batch
from gastudy.learning.classifiers.hyperplane.soft_regions import SoftRegions
from gastudy.learning.levenberg import SampleSpace, WeightSpace
from gastudy.learning.sample import Sample
from gastudy.learning.trainers import Point, train
from gastudy.model.scaling import with_bias
from gastudy.outcome.outcome import Outcome

KINDS = {"binary": (0, 2, 1), "classes": (0, 4, 1), "missing labels": (-1, 2, 3)}
LIMITS = {"goal": 0, "learning_rate": 0.1, "momentum": 0.9}


def problem(kind, *, hidden=3, squared=False, rows=30):
    rng = np.random.default_rng(0)
    low, high, labels = KINDS[kind]
    sample = Sample(rng.normal(size=(rows, 4)), Outcome(rng.integers(low, high, (rows, labels))), np.arange(rows), {})
    batch = Batch.of(sample.X, sample, hidden, squared=squared, dtype=np.float64)
    return batch, rng.normal(0, 0.5, (1, batch.n_weights))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize("hidden", [0, 3])
def test_network_gradients_match_finite_differences(kind, squared, hidden):
    batch, weights = problem(kind, hidden=hidden, squared=squared)
    numeric = approx_fprime(weights[0], lambda trial: Point(batch, trial[None]).objective(0.3), 1e-7)
    np.testing.assert_allclose(Point(batch, weights).gradient(0.3)[0], numeric, atol=1e-4)
    in_batch = batch.gradient(np.vstack([weights * 2, weights]), batch.sample_weight)[1]
    np.testing.assert_allclose(in_batch, Point(batch, weights).gradient(0)[0], atol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
def test_decay_toward_a_prior_mean_has_the_right_gradient_and_is_zero_there(kind):
    plain, weights = problem(kind, hidden=3)
    batch = replace(plain, own_output_weight=2.0)
    numeric = approx_fprime(weights[0], lambda moved: Point(batch, moved[None]).objective(0.3), 1e-7)
    np.testing.assert_allclose(Point(batch, weights).gradient(0.3)[0], numeric, atol=1e-4)
    at_prior_mean = Point(batch, batch.prior_mean)
    assert batch.prior_mean.sum() == 3 * 2.0
    assert at_prior_mean.objective(0.3) == at_prior_mean.loss


def test_the_soft_regions_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    inputs, weights = with_bias(rng.normal(size=(50, 3))), rng.random((3, 50))
    network = SoftRegions(
        rng.normal(size=(3, 4)), rng.random((3, 4)), rng.random((5, 3)) < 0.5, rng.dirichlet([1] * 3, 5)
    )
    numeric = approx_fprime(
        network.planes.ravel(),
        lambda planes: -replace(network, planes=planes.reshape(3, 4)).log_likelihood(inputs, weights),
    )
    np.testing.assert_allclose(network.gradient_and_counts(inputs, weights)[0].ravel(), numeric, atol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize("decay", [0, 0.5])
@pytest.mark.parametrize("hidden", [1, 3])
def test_both_forms_of_lm_take_the_same_step(kind, squared, decay, hidden):
    batch, weights = problem(kind, hidden=hidden, squared=squared)
    batch = replace(batch, sample_weight=batch.sample_weight * np.linspace(0.2, 3, 30))
    point = Point(batch, weights)
    forms = [space(batch, weights, point.hidden[0], point.outputs[0]) for space in (SampleSpace, WeightSpace)]
    steps = [form.step(0.01 + decay, point.shrinkage(decay) if decay else None) for form in forms]
    np.testing.assert_allclose(*steps, atol=1e-9)
    for form in forms:
        assert form.error_gradient_norm() == pytest.approx(np.linalg.norm(point.gradient(0)))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("hidden", [1, 3])
def test_the_rough_step_of_large_networks_is_the_exact_one_to_four_digits(kind, hidden):
    batch, weights = problem(kind, hidden=hidden, squared=True)
    point = Point(batch, weights)
    exact, rough = (
        WeightSpace(batch, weights, point.hidden[0], point.outputs[0], single_precision=r) for r in (False, True)
    )
    assert rough.gram.dtype == np.float32
    np.testing.assert_allclose(rough.step(0.1, None), exact.step(0.1, None), atol=1e-4)


def test_the_lm_step_is_the_textbook_one_with_a_numeric_jacobian():
    batch, weights = problem("classes", squared=True)
    point = Point(batch, weights)
    jacobian = approx_fprime(weights[0], lambda trial: batch.activations(trial[None]).ravel())
    expected = np.linalg.solve(
        jacobian.T @ jacobian + np.eye(weights.size), jacobian.T @ (batch.y_true - point.outputs).ravel()
    )
    np.testing.assert_allclose(
        SampleSpace(batch, weights, point.hidden[0], point.outputs[0]).step(1, None)[0], expected, atol=1e-5
    )


def test_lm_ends_at_the_residual_that_minpack_finds():
    batch, teacher = problem("binary", hidden=2, squared=True, rows=200)
    rng = np.random.default_rng(1)
    batch = replace(batch, y_true=batch.activations(2 * teacher)[0] + rng.normal(0, 0.05, (1, 200)))
    start = 2 * teacher[0] + rng.normal(0, 0.2, teacher.size)
    reference = least_squares(lambda trial: (batch.activations(trial[None]) - batch.y_true).ravel(), start, method="lm")
    training = train(batch, start, "lm", decay=0, epochs=200, **LIMITS)
    assert training.errors[-1] * 200 == pytest.approx(2 * reference.cost, rel=1e-7)
    assert training.stop_reason in ("the gradient vanished", "no step lowers the error")


@pytest.mark.parametrize("trainer", ["lm", "rprop", "gd"])
def test_every_trainer_reaches_the_penalised_optimum_that_scipy_finds(trainer):
    batch, weights = problem("binary", rows=80)
    batch = replace(batch, y_true=(batch.inputs[:1] + batch.inputs[1] > 0).astype(float))
    reference = minimize(lambda trial: Point(batch, trial[None]).objective(2), weights[0])
    training = train(batch, weights[0], trainer, decay=2, epochs=3000, **LIMITS)
    assert Point(batch, training.weights[None]).objective(2) == pytest.approx(reference.fun, rel=0.01)


def test_batched_training_without_hidden_units_is_ridge_logistic_regression():
    batch, _ = problem("binary", hidden=0, rows=120)
    trains_on = np.arange(120) < np.array([[120], [60]])
    free = batch.by_weight(np.array([[1, 1, 1, 1], [1, 0, 1, 1]]))
    weights = batch.train(0 * free, steps=200, trains_on=trains_on, decay=2 * batch.decays.repeat(2, axis=0), free=free)
    for found, rows, columns in zip(weights, trains_on, free[:, :-1], strict=True):
        reference = LogisticRegression(C=0.5, tol=1e-10).fit(
            (batch.inputs[:-1].T * columns)[rows], batch.y_true[0, rows]
        )
        np.testing.assert_allclose(found, np.r_[reference.coef_[0], reference.intercept_], atol=1e-4)


def test_divergent_descent_stops_with_finite_weights_and_says_so():
    batch, weights = problem("binary", squared=True)
    training = train(batch, weights[0], "gd", decay=0, goal=0, epochs=500, learning_rate=500, momentum=0)
    assert training.stop_reason.startswith("diverged")
    assert np.isfinite(training.weights).all()


def test_nguyen_widrow_rows_have_the_published_length():
    batch, _ = problem("binary", hidden=9)
    first = batch.layers(batch.nguyen_widrow(2, np.random.default_rng(0)))[0]
    np.testing.assert_allclose(np.linalg.norm(first[..., :-1], axis=2), 0.7 * 9**0.25)
    assert np.ptp(np.diff(first[0, :, -1])) < 1e-12
