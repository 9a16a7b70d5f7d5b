"""One class a loss. Every array is (..., outputs, rows), and every gradient is `outputs - y_true`."""

from dataclasses import dataclass

import numpy as np

from gastudy.model.predictors import Link, sigmoid, softmax

LEAST_CURVATURE = 1e-6


@dataclass(frozen=True)
class Loss:
    """Cross-entropy, with a sigmoid output for each two-class label."""

    link: Link = "sigmoid"
    # The error that is shown, and that `goal` refers to, is this multiple of the mean loss.
    error_factor = 1

    def outputs(self, activations: np.ndarray) -> np.ndarray:
        return sigmoid(activations)

    def activations(self, outputs: np.ndarray) -> np.ndarray:
        """The inverse of `outputs`."""
        return np.log(outputs / (1 - outputs))

    def __call__(self, activations: np.ndarray, y_true: np.ndarray) -> np.ndarray:
        return np.log1p(np.exp(-np.abs(activations))) + np.maximum(activations, 0) - y_true * activations

    def curvature(self, outputs: np.ndarray) -> np.ndarray:
        """The second derivative by each activation."""
        return np.maximum(outputs * (1 - outputs), LEAST_CURVATURE)

    def bend(self, outputs: np.ndarray, change: np.ndarray) -> np.ndarray:
        """Each term of the second derivative along a `change` of all the activations."""
        return self.curvature(outputs) * change * change

    def n_terms(self, sample_weight: np.ndarray) -> float:
        """What the summed loss is divided by, to give its mean."""
        return float(sample_weight.sum())

    def noise(self, total: float, degrees_of_freedom: float) -> float:
        """The variance by which the summed loss is divided, to give minus the log-likelihood."""
        return 1

    def start_shrinkage(self, hidden: int) -> float:
        """Logits start small, so that no class is ruled out."""
        return np.sqrt(hidden)


class SoftmaxLoss(Loss):
    """Cross-entropy, with an output for each class."""

    def outputs(self, activations: np.ndarray) -> np.ndarray:
        return softmax(activations, axis=-2)

    def activations(self, outputs: np.ndarray) -> np.ndarray:
        return np.log(outputs)

    def bend(self, outputs: np.ndarray, change: np.ndarray) -> np.ndarray:
        return outputs * np.square(change - (outputs * change).sum(axis=-2, keepdims=True))

    def __call__(self, activations: np.ndarray, y_true: np.ndarray) -> np.ndarray:
        return -y_true * np.log(self.outputs(activations) + 1e-30)

    def n_terms(self, sample_weight: np.ndarray) -> float:
        return float(sample_weight.sum() / len(sample_weight))


class SquaredLoss(Loss):
    """Half the squared error of linear outputs, as in the papers."""

    error_factor = 2

    def outputs(self, activations: np.ndarray) -> np.ndarray:
        return activations

    def activations(self, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def __call__(self, activations: np.ndarray, y_true: np.ndarray) -> np.ndarray:
        return 0.5 * (activations - y_true) ** 2

    def curvature(self, outputs: np.ndarray) -> np.ndarray:
        return np.ones_like(outputs)

    def noise(self, total: float, degrees_of_freedom: float) -> float:
        return 2 * total / max(degrees_of_freedom, 1)

    def start_shrinkage(self, hidden: int) -> float:
        """None: the weights start between -1 and 1, as in MATLAB."""
        return 1


def loss_for(n_classes: int, *, squared: bool = False) -> Loss:
    if squared:
        return SquaredLoss("clip_shares" if n_classes > 2 else "clip")
    return SoftmaxLoss("softmax") if n_classes > 2 else Loss()
