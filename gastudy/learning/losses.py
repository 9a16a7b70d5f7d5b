"""The loss functions that models are trained on, one class for each.

Every array has the shape (..., outputs, rows). An *activation* is an output before its link function, such as a
log-odds. Each loss is paired with its canonical link, so its gradient by the activations is always `outputs - y_true`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import entr, rel_entr

from gastudy.model.predictors import Link, sigmoid, softmax

# Newton steps divide by the curvature, which would vanish where a probability reaches 0 or 1.
LEAST_CURVATURE = 1e-6


@dataclass(frozen=True)
class Loss(ABC):
    """A loss function, and the link that turns activations into outputs."""

    link: Link
    # The error that is shown, and that `goal` refers to, is this multiple of the mean loss.
    error_factor: ClassVar[int] = 1

    @abstractmethod
    def __call__(self, activations: np.ndarray, y_true: np.ndarray) -> np.ndarray:
        """The loss of each output on each row."""

    @abstractmethod
    def outputs(self, activations: np.ndarray) -> np.ndarray:
        """The model's outputs at these activations."""

    @abstractmethod
    def activations(self, outputs: np.ndarray) -> np.ndarray:
        """The inverse of `outputs`."""

    @abstractmethod
    def curvature(self, outputs: np.ndarray) -> np.ndarray:
        """The second derivative of the loss by each activation: the diagonal of the Hessian."""

    @abstractmethod
    def noise_variance(self, summed_loss: float, degrees_of_freedom: float) -> float:
        """What the summed loss is divided by, to give minus the log-likelihood."""

    @abstractmethod
    def start_shrinkage(self, hidden: int) -> float:
        """What the random starting weights of a network's output layer are divided by."""

    def curvature_along(self, outputs: np.ndarray, change: np.ndarray) -> np.ndarray:
        """The terms of the loss's second derivative in the direction of a `change` of all the activations."""
        return self.curvature(outputs) * change * change

    def n_terms(self, sample_weight: np.ndarray) -> float:
        """What the summed loss is divided by, to give its mean."""
        return float(sample_weight.sum())


class CrossEntropy(Loss):
    """Minus the log-likelihood of outputs that are probabilities."""

    @abstractmethod
    def class_probabilities(self, outputs: np.ndarray) -> np.ndarray:
        """The (outputs, rows) of a single target as (classes, rows)."""

    @abstractmethod
    def entropy(self, shares: np.ndarray) -> float:
        """The loss that a row is expected to have if only the class shares, (outputs, 1), are known."""

    @abstractmethod
    def relative_entropy(self, outputs: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Each output's part of the Kullback-Leibler divergence of the class shares from each row's probabilities."""

    def curvature(self, outputs: np.ndarray) -> np.ndarray:
        return np.maximum(outputs * (1 - outputs), LEAST_CURVATURE)

    def noise_variance(self, summed_loss: float, degrees_of_freedom: float) -> float:
        return 1

    def start_shrinkage(self, hidden: int) -> float:
        # Logits start small, so that no class is ruled out.
        return np.sqrt(hidden)


class SigmoidLoss(CrossEntropy):
    """Binary cross-entropy, with one output for each two-class label."""

    def __call__(self, activations: np.ndarray, y_true: np.ndarray) -> np.ndarray:
        # This is log(1 + exp(a)) - y·a, in a form that cannot overflow.
        return np.log1p(np.exp(-np.abs(activations))) + np.maximum(activations, 0) - y_true * activations

    def outputs(self, activations: np.ndarray) -> np.ndarray:
        return sigmoid(activations)

    def activations(self, outputs: np.ndarray) -> np.ndarray:
        return np.log(outputs / (1 - outputs))

    def class_probabilities(self, outputs: np.ndarray) -> np.ndarray:
        return np.vstack([1 - outputs, outputs])

    def entropy(self, shares: np.ndarray) -> float:
        return float(entr(shares).sum() + entr(1 - shares).sum())

    def relative_entropy(self, outputs: np.ndarray, shares: np.ndarray) -> np.ndarray:
        return rel_entr(outputs, shares) + rel_entr(1 - outputs, 1 - shares)


class SoftmaxLoss(CrossEntropy):
    """Categorical cross-entropy, with one output for each class."""

    def __call__(self, activations: np.ndarray, y_true: np.ndarray) -> np.ndarray:
        return -y_true * np.log(self.outputs(activations) + 1e-30)

    def outputs(self, activations: np.ndarray) -> np.ndarray:
        return softmax(activations, axis=-2)

    def activations(self, outputs: np.ndarray) -> np.ndarray:
        return np.log(outputs)

    def curvature_along(self, outputs: np.ndarray, change: np.ndarray) -> np.ndarray:
        # Raising every activation alike changes no probability, so only the spread of the change counts.
        mean_change = (outputs * change).sum(axis=-2, keepdims=True)
        return outputs * np.square(change - mean_change)

    def n_terms(self, sample_weight: np.ndarray) -> float:
        # The outputs of one row make up a single term.
        n_outputs = len(sample_weight)
        return float(sample_weight.sum() / n_outputs)

    def class_probabilities(self, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def entropy(self, shares: np.ndarray) -> float:
        return float(entr(shares).sum())

    def relative_entropy(self, outputs: np.ndarray, shares: np.ndarray) -> np.ndarray:
        # The second term sums to zero over the classes, and keeps each class's own part from being negative.
        return rel_entr(outputs, shares) + (shares - outputs)


class SquaredLoss(Loss):
    """Half the squared error of linear outputs, as in the papers."""

    error_factor = 2

    def __call__(self, activations: np.ndarray, y_true: np.ndarray) -> np.ndarray:
        return 0.5 * (activations - y_true) ** 2

    def outputs(self, activations: np.ndarray) -> np.ndarray:
        return activations

    def activations(self, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def curvature(self, outputs: np.ndarray) -> np.ndarray:
        return np.ones_like(outputs)

    def noise_variance(self, summed_loss: float, degrees_of_freedom: float) -> float:
        return 2 * summed_loss / max(degrees_of_freedom, 1)

    def start_shrinkage(self, hidden: int) -> float:
        # The weights start between -1 and 1, as in MATLAB.
        return 1


def cross_entropy_for(n_classes: int) -> CrossEntropy:
    """The cross-entropy of targets that have this many classes."""
    return SoftmaxLoss("softmax") if n_classes > 2 else SigmoidLoss("sigmoid")


def loss_for(n_classes: int, *, squared: bool = False) -> Loss:
    """The cross-entropy of targets that have this many classes or, with `squared`, the squared error."""
    if squared:
        return SquaredLoss("clip_shares" if n_classes > 2 else "clip")
    return cross_entropy_for(n_classes)
