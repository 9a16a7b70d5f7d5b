"""Trainers for one network.

Each trainer is a generator that yields a point for every epoch, and returns its reason if it can go no further. `train`
draws the points, and decides when to stop.
"""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gastudy.learning.batch import Batch, rprop
from gastudy.learning.levenberg import Linearisation, linearised

Trainer = Literal["auto", "lm", "bayes", "gd", "rprop", "none"]

# MATLAB's defaults for Levenberg-Marquardt (LM), in which the damping is called μ.
FIRST_DAMPING = 1e-3
DAMPING_FACTOR = 10
MAX_DAMPING = 1e10
MIN_GRADIENT = 1e-7
# A damping that fell to zero could never be raised again.
MIN_DAMPING = 1e-20
# The evidence rule needs a decay to start from, and is kept from running off to zero or infinity.
FIRST_BAYESIAN_DECAY = 1e-3
BAYESIAN_DECAY_RANGE = (1e-10, 1e10)
# A penalised fit has converged when `PATIENCE` epochs lower its objective by less than the share `MIN_PROGRESS`.
PATIENCE = 10
MIN_PROGRESS = 1e-4
# A *rough* fit is one with a `tolerance`, and takes few steps. In LM it starts well damped, so that no step is wasted
# on overshooting, and it stops after only this many epochs without progress.
ROUGH_DAMPING = 1.0
ROUGH_PATIENCE = 2
# Gradient descent has diverged once its loss is this many times the first.
DIVERGED_RATIO = 1e6
# `auto` takes LM while one of its steps needs fewer multiplications than this: some tens of first-order steps.
CHEAP_STEP = 2e6


@dataclass(frozen=True)
class Training:
    """The trained weights, the error at each epoch from 0, and why training stopped."""

    weights: np.ndarray
    errors: np.ndarray
    stop_reason: str


class Point:
    """One network's weights, (1, weights), with its outputs and its summed loss on the training rows."""

    def __init__(self, batch: Batch, weights: np.ndarray) -> None:
        self.batch = batch
        self.weights = weights
        self.hidden, activations = batch.forward(weights)
        self.outputs = batch.outputs(activations)
        self.loss = float(batch.row_losses(activations).sum(dtype=float))

    def moved(self, change: np.ndarray) -> "Point":
        return Point(self.batch, self.weights + change)

    def objective(self, decay: float) -> float:
        """The loss, plus half of `decay` times the sum of the squared weights, measured from their prior mean."""
        if not decay:
            return self.loss
        return self.loss + 0.5 * float(np.vdot(self.batch.from_prior_mean(self.weights), self.shrinkage(decay)))

    def shrinkage(self, decay: float) -> np.ndarray:
        """The weight decay's gradient. The output biases are free, so that the class shares are never shrunk."""
        return decay * self.batch.from_prior_mean(self.weights) * self.batch.decays

    def gradient(self, decay: float) -> np.ndarray:
        """The gradient of `objective`."""
        errors = (self.outputs - self.batch.y_true) * self.batch.sample_weight
        return self.batch.backward(self.weights, self.hidden.copy(), errors) + self.shrinkage(decay)


Epochs = Generator[Point, None, str]


def lm_step_cost(n_residuals: int, n_weights: int) -> float:
    """Roughly the multiplications in one LM step, in the smaller of weight space and sample space."""
    return float(n_residuals) * min(n_residuals, n_weights) ** 2


def train(
    batch: Batch,
    weights: np.ndarray,
    trainer: Trainer,
    *,
    decay: float,
    goal: float,
    epochs: int,
    learning_rate: float,
    momentum: float,
    tolerance: float = 0,
) -> Training:
    """Train one network from these `weights`, until its error reaches `goal`, it converges or its `epochs` run out.

    The error is the mean squared error, or the mean cross-entropy. `learning_rate` and `momentum` are for `gd` alone.
    With a `tolerance`, the fit is rough: it also ends once a few epochs lower the summed objective by less than that.
    """
    point = Point(batch, weights[None])
    if trainer == "gd":
        points = gradient_descent(point, decay, learning_rate, momentum)
        # Plain descent creeps even far from the optimum, so small gains are no sign that it has arrived.
        patience = epochs
    elif trainer == "rprop":
        points = resilient_descent(point, decay)
        patience = PATIENCE
    else:
        damping = ROUGH_DAMPING if tolerance else FIRST_DAMPING
        points = levenberg_marquardt(point, decay, bayesian=trainer == "bayes", damping=damping)
        patience = ROUGH_PATIENCE

    loss_to_error = batch.loss.error_factor / batch.loss.n_terms(batch.sample_weight)
    errors = [point.loss * loss_to_error]
    objectives = [point.objective(decay)]

    def reason_to_stop() -> str | None:
        if len(objectives) > patience and np.ptp(objectives[-patience - 1 :]) < tolerance:
            return "converged"
        if errors[-1] <= goal:
            return "reached the error goal"
        if decay and _has_levelled_off(objectives):
            return "converged"
        if len(errors) > epochs:
            return "reached the epoch limit"
        return None

    while True:
        reason = reason_to_stop()
        if reason is not None:
            return Training(point.weights[0], np.array(errors), reason)
        try:
            point = next(points)
        except StopIteration as stop:
            return Training(point.weights[0], np.array(errors), stop.value)
        errors.append(point.loss * loss_to_error)
        objectives.append(point.objective(decay))


def _has_levelled_off(objectives: list[float]) -> bool:
    if len(objectives) <= PATIENCE:
        return False
    return bool(np.ptp(objectives[-PATIENCE:]) < MIN_PROGRESS * objectives[-1])


def levenberg_marquardt(
    point: Point, decay: float, *, bayesian: bool = False, damping: float = FIRST_DAMPING
) -> Epochs:
    """Each epoch raises the damping until a step lowers the objective, takes that step, and lowers the damping again.

    With `bayesian`, the decay is re-estimated at every epoch by MacKay's evidence rule.
    """
    while True:
        # The evidence rule needs exact eigenvalues. Promising no damping keeps `linearised` in full precision.
        least_damping = 0 if bayesian else damping + decay
        local = linearised(point.batch, point.weights, point.hidden[0], point.outputs[0], least_damping)
        if bayesian:
            decay = _evidence_decay(local, point, decay or FIRST_BAYESIAN_DECAY)
        if not decay and local.error_gradient_norm() < MIN_GRADIENT:
            return "the gradient vanished"

        shrinkage = point.shrinkage(decay) if decay else None
        objective_to_beat = point.objective(decay)
        while True:
            trial = point.moved(local.step(damping + decay, shrinkage))
            if trial.objective(decay) < objective_to_beat:
                break
            damping *= DAMPING_FACTOR
            if damping > MAX_DAMPING:
                return "no step lowers the error"

        damping = max(damping / DAMPING_FACTOR, MIN_DAMPING)
        point = trial
        yield point


def _evidence_decay(local: Linearisation, point: Point, decay: float) -> float:
    """The next decay, α/β, with α = γ / 2E_W and β = (n - γ) / 2E_D. For cross-entropy, β is 1.

    References
    ----------
    MacKay DJC. Bayesian interpolation. Neural Computation 1992;4(3):415-447.
    """
    eigenvalues = np.linalg.eigvalsh(local.gram).clip(0)
    well_determined = float((eigenvalues / (eigenvalues + decay)).sum())  # γ
    degrees_of_freedom = point.batch.sample_weight.sum() - well_determined  # n - γ
    noise_variance = point.batch.loss.noise_variance(point.loss, degrees_of_freedom)  # 1 / β
    squared_weights = np.vdot(point.batch.from_prior_mean(point.weights), point.shrinkage(1))  # 2E_W
    next_decay = noise_variance * well_determined / (squared_weights + 1e-12)
    return float(np.clip(next_decay, *BAYESIAN_DECAY_RANGE))


def gradient_descent(point: Point, decay: float, learning_rate: float, momentum: float) -> Epochs:
    """Full-batch descent on the mean error, with momentum as MATLAB's `traingdm` has it."""
    total_weight = float(point.batch.sample_weight.sum())
    rate = learning_rate * (1 - momentum) * point.batch.loss.error_factor / total_weight
    velocity = np.zeros_like(point.weights)
    diverged_loss = DIVERGED_RATIO * point.loss
    while True:
        velocity = momentum * velocity - rate * point.gradient(decay)
        point = point.moved(velocity)
        # Written with `not`, so that a loss of NaN counts too.
        if not point.loss < diverged_loss:
            return "diverged: lower the learning rate"
        yield point


def resilient_descent(point: Point, decay: float) -> Epochs:
    """Full-batch Rprop."""
    step = rprop(np.ones_like(point.weights))
    while True:
        point = point.moved(step(point.gradient(decay)))
        yield point
