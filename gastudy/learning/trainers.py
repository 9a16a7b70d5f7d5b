"""Trainers for one network. Each is a generator of ever better points; `train` decides when to stop."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gastudy.learning.batch import Batch, rprop
from gastudy.learning.levenberg import Linearisation, linearised

Trainer = Literal["auto", "lm", "bayes", "gd", "rprop", "none"]

# MATLAB's defaults for Levenberg-Marquardt.
FIRST_DAMPING, MAX_DAMPING, MIN_GRADIENT = 1e-3, 1e10, 1e-7
# A penalised fit has converged when this many epochs lower its objective by less than this share.
PATIENCE, MIN_PROGRESS = 10, 1e-4
# A rough fit has few steps, and cannot spend the first of them on overshooting.
ROUGH_DAMPING, ROUGH_PATIENCE = 1.0, 2
# `auto` takes LM while one of its steps needs fewer multiplications than this: some tens of first-order steps.
CHEAP_STEP = 2e6


@dataclass(frozen=True)
class Training:
    """The trained weights, the error at each epoch from 0, and why training stopped."""

    weights: np.ndarray
    errors: np.ndarray
    stop_reason: str


class Point:
    """One network's weights, (1, weights), with its outputs and loss on the training rows."""

    def __init__(self, batch: Batch, genes: np.ndarray) -> None:
        self.batch, self.genes = batch, genes
        self.hidden, activations = batch.forward(genes)
        self.outputs = batch.outputs(activations)
        self.loss = float(batch.row_losses(activations).sum(dtype=float))

    def objective(self, decay: float) -> float:
        return self.loss + 0.5 * float(np.vdot(self.genes, self.shrinkage(decay))) if decay else self.loss

    def shrinkage(self, decay: float) -> np.ndarray:
        """The weight decay's gradient. The output biases are free, so that the class shares are never shrunk."""
        return decay * self.genes * self.batch.decays

    def gradient(self, decay: float) -> np.ndarray:
        errors = (self.outputs - self.batch.y_true) * self.batch.sample_weight
        return self.batch.backward(self.genes, self.hidden.copy(), errors) + self.shrinkage(decay)


Steps = Generator[Point, None, str]


def lm_step_cost(n_residuals: int, n_weights: int) -> float:
    """Roughly the multiplications in one LM step, in the smaller space."""
    return float(n_residuals) * min(n_residuals, n_weights) ** 2


def train(
    batch: Batch,
    genes: np.ndarray,
    trainer: Trainer,
    *,
    decay: float,
    goal: float,
    epochs: int,
    learning_rate: float,
    momentum: float,
    tolerance: float = 0,
) -> Training:
    """Train from `genes`. The error is the mean squared error, or the mean cross-entropy.

    With a `tolerance`, the fit is rough: it also ends once a few epochs lower the summed objective by less than that.
    """
    point = Point(batch, genes[None])
    if trainer == "gd":
        steps = gradient_descent(point, decay, learning_rate, momentum)
    elif trainer == "rprop":
        steps = resilient_descent(point, decay)
    else:
        steps = levenberg_marquardt(
            point, decay, bayesian=trainer == "bayes", damping=ROUGH_DAMPING if tolerance else FIRST_DAMPING
        )
    to_error = batch.loss.error_factor / batch.loss.n_terms(batch.sample_weight)
    errors, objectives = [point.loss * to_error], [point.objective(decay)]
    # Plain descent creeps even far from the optimum, so small gains are no sign that it has arrived.
    window = {"gd": epochs, "rprop": PATIENCE}.get(trainer, ROUGH_PATIENCE)
    while not (reason := _reason_to_stop(errors, objectives if decay else [], goal, epochs)):
        try:
            point = next(steps)
        except StopIteration as stop:
            reason = stop.value
            break
        errors.append(point.loss * to_error)
        objectives.append(point.objective(decay))
        if len(objectives) > window and np.ptp(objectives[-window - 1 :]) < tolerance:
            reason = "converged"
            break
    return Training(point.genes[0], np.array(errors), reason)


def _reason_to_stop(errors: list[float], objectives: list[float], goal: float, epochs: int) -> str | None:
    if errors[-1] <= goal:
        return "reached the error goal"
    if len(objectives) > PATIENCE and np.ptp(objectives[-PATIENCE:]) < MIN_PROGRESS * objectives[-1]:
        return "converged"
    return "reached the epoch limit" if len(errors) > epochs else None


def levenberg_marquardt(point: Point, decay: float, *, bayesian: bool = False, damping: float = FIRST_DAMPING) -> Steps:
    """With `bayesian`, the decay is re-estimated at every step by MacKay's evidence rule."""
    batch = point.batch
    while True:
        local = linearised(batch, point.genes, point.hidden[0], point.outputs[0], 0 if bayesian else damping + decay)
        if bayesian:
            decay = _evidence_decay(local, point, decay or FIRST_DAMPING)
        if not decay and local.error_gradient_norm() < MIN_GRADIENT:
            return "the gradient vanished"
        shrinkage, to_beat = point.shrinkage(decay) if decay else None, point.objective(decay)
        while (
            not (trial := Point(batch, point.genes + local.step(damping + decay, shrinkage))).objective(decay) < to_beat
        ):
            damping *= 10
            if damping > MAX_DAMPING:
                return "no step lowers the error"
        point, damping = trial, max(damping / 10, 1e-20)
        yield point


def _evidence_decay(local: Linearisation, point: Point, decay: float) -> float:
    """The ratio α/β, with α = γ / 2E_W and β = (n - γ) / 2E_D; for cross-entropy, β is 1."""
    eigenvalues = np.linalg.eigvalsh(local.gram).clip(0)
    well_determined = float((eigenvalues / (eigenvalues + decay)).sum())
    noise = point.batch.loss.noise(point.loss, point.batch.sample_weight.sum() - well_determined)
    return float(np.clip(noise * well_determined / (np.vdot(point.genes, point.shrinkage(1)) + 1e-12), 1e-10, 1e10))


def gradient_descent(point: Point, decay: float, learning_rate: float, momentum: float) -> Steps:
    """Full-batch descent on the mean error, with momentum as MATLAB's `traingdm` has it."""
    rate = learning_rate * (1 - momentum) * point.batch.loss.error_factor / float(point.batch.sample_weight.sum())
    velocity, first_loss = np.zeros_like(point.genes), point.loss
    while True:
        velocity = momentum * velocity - rate * point.gradient(decay)
        point = Point(point.batch, point.genes + velocity)
        if not point.loss < 1e6 * first_loss:
            return "diverged: lower the learning rate"
        yield point


def resilient_descent(point: Point, decay: float) -> Steps:
    step = rprop(np.ones_like(point.genes))
    while True:
        point = Point(point.batch, point.genes + step(point.gradient(decay)))
        yield point
