"""Runs and trains many networks of one shape at once, with one matrix product a layer for them all.

`weights` is always an array of shape (networks, weights). A network's row holds its first layer, (hidden, inputs + 1),
and then its second, (outputs, hidden + 1), each with the bias last. A network with no hidden units is linear: its
first layer is (outputs, inputs + 1), and its second is empty.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gastudy.learning.losses import Loss, loss_for
from gastudy.learning.sample import Sample
from gastudy.model.predictors import Network
from gastudy.model.scaling import AsinhTransform, Rescale, with_bias

# Networks are trained in chunks of about this many activations, which stay in the processor's cache.
CHUNK_ACTIVATIONS = 120_000
# Nguyen and Widrow's factor. It is below 1 so that the active ranges of neighbouring hidden units overlap.
NGUYEN_WIDROW_FACTOR = 0.7
# Rprop's step for each weight, at first and at most. Both suit inputs with a standard deviation of about 1.
FIRST_RPROP_STEP = 0.05
LARGEST_RPROP_STEP = 1


def count_weights(n_inputs: int, hidden: int, n_outputs: int) -> int:
    """The number of weights in a network, biases included."""
    if hidden == 0:
        return n_outputs * (n_inputs + 1)
    return hidden * (n_inputs + 1) + n_outputs * (hidden + 1)


class UnorderedPairs(NamedTuple):
    """Every pair of indices i ≤ j. Pair k is `(first[k], second[k])`, and `position[i, j]` is its k, in any order."""

    first: np.ndarray
    second: np.ndarray
    position: np.ndarray


def pairs_of(count: int) -> UnorderedPairs:
    first, second = np.triu_indices(count)
    position = np.empty((count, count), dtype=int)
    position[first, second] = np.arange(len(first))
    position[second, first] = np.arange(len(first))
    return UnorderedPairs(first, second, position)


@dataclass(frozen=True)
class Batch:
    """A network's shape and the rows that it learns.

    Attributes
    ----------
    inputs : array of shape (inputs + 1, rows)
        The last input is all ones, for the bias.
    y_true, sample_weight : arrays of shape (outputs, rows)
    hidden : int
        The number of tanh units.
    loss : Loss
    own_output_weight : float
        If it is not 0, the hidden units are dealt out in turn among the outputs, and a unit's weight to its own
        output decays toward this value. Every other weight decays toward 0.
    """

    inputs: np.ndarray
    y_true: np.ndarray
    sample_weight: np.ndarray
    hidden: int
    loss: Loss
    own_output_weight: float = 0.0

    @classmethod
    def of(
        cls,
        scaled: np.ndarray,
        sample: Sample,
        hidden: int,
        *,
        squared: bool = False,
        dtype: type = np.float32,
        own_output_weight: float = 0.0,
    ) -> Self:
        """With `squared`, linear outputs and squared error as in the papers; otherwise cross-entropy."""
        return cls(
            inputs=with_bias(scaled, dtype),
            y_true=sample.y_true.astype(dtype),
            sample_weight=sample.sample_weight.astype(dtype),
            hidden=hidden,
            loss=loss_for(sample.n_classes, squared=squared),
            own_output_weight=own_output_weight,
        )

    @cached_property
    def n_inputs(self) -> int:
        """The number of inputs, not counting the bias."""
        return len(self.inputs) - 1

    @cached_property
    def n_outputs(self) -> int:
        return len(self.y_true)

    @cached_property
    def n_weights(self) -> int:
        return count_weights(self.n_inputs, self.hidden, self.n_outputs)

    @cached_property
    def first_shape(self) -> tuple[int, int]:
        """The shape of the first layer's weights: (units, inputs + 1)."""
        n_units = self.hidden if self.hidden else self.n_outputs
        return n_units, self.n_inputs + 1

    @cached_property
    def decays(self) -> np.ndarray:
        """1 for each weight that decays, and 0 for the output biases: (1, weights)."""
        return self.by_weight(np.ones((1, self.n_inputs)), output_bias=0)

    @cached_property
    def prior_mean(self) -> np.ndarray:
        """The weights toward which the decay pulls, (1, weights)."""
        weights = np.zeros((1, self.n_weights), dtype=self.inputs.dtype)
        _, second = self.layers(weights)
        units = np.arange(self.hidden)
        second[0, units % self.n_outputs, units] = self.own_output_weight
        return weights

    def from_prior_mean(self, weights: np.ndarray) -> np.ndarray:
        """How far each weight is from `prior_mean`, which is what the decay penalises."""
        return weights - self.prior_mean if self.own_output_weight else weights

    @cached_property
    def input_gram(self) -> np.ndarray:
        """The dot products between the rows' inputs, (rows, rows)."""
        return self.inputs.T @ self.inputs

    @cached_property
    def input_products(self) -> np.ndarray:
        """The product of every pair of inputs in single precision, (pairs, rows)."""
        pairs = pairs_of(len(self.inputs))
        return np.multiply(self.inputs[pairs.first], self.inputs[pairs.second], dtype=np.float32)

    def layers(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first and second layers as views, so that writing to them writes to `weights`."""
        n_networks = len(weights)
        n_units, width = self.first_shape
        first = weights[:, : n_units * width].reshape(n_networks, n_units, width)
        second = weights[:, n_units * width :].reshape(n_networks, self.n_outputs, -1)
        return first, second

    def of_inputs(self, weights: np.ndarray, used: np.ndarray) -> np.ndarray:
        """The same networks with only the inputs under the mask `used`."""
        n_networks = len(weights)
        first, second = self.layers(weights)
        used_and_bias = np.append(used, True)
        narrowed = first[..., used_and_bias]
        return np.hstack([narrowed.reshape(n_networks, -1), second.reshape(n_networks, -1)])

    def nguyen_widrow(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Starting weights that spread the hidden units' active ranges over inputs between -1 and 1.

        References
        ----------
        Nguyen D, Widrow B. Improving the learning speed of 2-layer neural networks by choosing initial values of the
        adaptive weights. International Joint Conference on Neural Networks, 1990.
        """
        weights = rng.uniform(-1, 1, (count, self.n_weights)).astype(self.inputs.dtype)
        first, second = self.layers(weights)
        # Each hidden unit keeps its random direction, and gets the length 0.7 · hidden^(1 / inputs).
        length = NGUYEN_WIDROW_FACTOR * self.hidden ** (1 / self.n_inputs)
        random_lengths = np.sqrt(np.square(first[..., :-1]).sum(axis=2, keepdims=True))
        first[..., :-1] *= length / random_lengths
        # The biases are evenly spaced between -length and +length.
        first[..., -1] = length * np.arange(1 - self.hidden, self.hidden, 2) / (self.hidden + 1)
        second /= self.loss.start_shrinkage(self.hidden)
        return weights + self.prior_mean

    def by_weight(self, by_input: np.ndarray, others: float = 1, output_bias: float = 1) -> np.ndarray:
        """A value for every weight, such as its decay: (networks, weights).

        The weights that leave an input get its entry in `by_input`, (networks, inputs). The biases of the outputs get
        `output_bias`, and all the rest `others`.
        """
        values = np.full((len(by_input), self.n_weights), others, dtype=self.inputs.dtype)
        first, second = self.layers(values)
        first[..., :-1] = by_input[:, None, :]
        output_layer = second if self.hidden else first
        output_layer[..., -1] = output_bias
        return values

    def forward(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The hidden units' outputs, (networks, hidden, rows), and the activations, (networks, outputs, rows)."""
        first, second = self.layers(weights)
        all_units = first.reshape(-1, len(self.inputs))  # (networks × units, inputs + 1)
        first_activations = (all_units @ self.inputs).reshape(*first.shape[:2], -1)
        if not self.hidden:
            return first_activations, first_activations
        hidden = np.tanh(first_activations, out=first_activations)
        activations = second[..., :-1] @ hidden
        activations += second[..., -1:]
        return hidden, activations

    def activations(self, weights: np.ndarray) -> np.ndarray:
        """The outputs before the link function, (networks, outputs, rows)."""
        by_chunk = []
        for chunk in self._chunks(len(weights)):
            _, activations = self.forward(weights[chunk])
            by_chunk.append(activations)
        return np.concatenate(by_chunk)

    def _chunks(self, n_networks: int) -> list[slice]:
        n_units, _ = self.first_shape
        n_rows = self.inputs.shape[1]
        chunk_size = max(CHUNK_ACTIVATIONS // (n_units * n_rows), 1)
        return [slice(start, start + chunk_size) for start in range(0, n_networks, chunk_size)]

    def outputs(self, activations: np.ndarray) -> np.ndarray:
        return self.loss.outputs(activations)

    def row_losses(self, activations: np.ndarray) -> np.ndarray:
        """Each network's weighted loss on each row, (networks, rows)."""
        return (self.loss(activations, self.y_true) * self.sample_weight).sum(axis=-2)

    def backward(self, weights: np.ndarray, hidden: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """Backpropagation: the loss's gradient by the weights, from `errors`, its gradient by the activations.

        To save memory, it overwrites `hidden`.
        """
        gradient = np.empty_like(weights)
        first_gradient, second_gradient = self.layers(gradient)
        first_errors = errors
        if self.hidden:
            second_gradient[..., :-1] = errors @ hidden.transpose(0, 2, 1)
            second_gradient[..., -1] = errors.sum(axis=2)
            first_errors = self._hidden_errors(weights, hidden, errors)
        all_units = first_errors.reshape(-1, first_errors.shape[2])  # (networks × units, rows)
        first_gradient[:] = (all_units @ self.inputs.T).reshape(first_gradient.shape)
        return gradient

    def _hidden_errors(self, weights: np.ndarray, hidden: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """The loss's gradient by the hidden units' activations, written over `hidden`."""
        _, second = self.layers(weights)
        to_outputs = second[..., :-1].transpose(0, 2, 1)  # (networks, hidden, outputs)
        # The slope of tanh is 1 - tanh².
        np.square(hidden, out=hidden)
        np.subtract(1, hidden, out=hidden)
        if self.n_outputs == 1:
            # Broadcasting gives the matrix product here, and is faster.
            hidden *= to_outputs * errors
        else:
            hidden *= to_outputs @ errors
        return hidden

    def gradient(self, weights: np.ndarray, sample_weight: np.ndarray) -> np.ndarray:
        """The gradient of the loss, summed over the outputs and rows with this `sample_weight`."""
        hidden, activations = self.forward(weights)
        errors = (self.outputs(activations) - self.y_true) * sample_weight
        return self.backward(weights, hidden, errors)

    def train(
        self,
        weights: np.ndarray,
        *,
        steps: int,
        trains_on: np.ndarray,
        decay: np.ndarray,
        free: np.ndarray | None = None,
    ) -> np.ndarray:
        """Train every network by Rprop, and return the new weights.

        Parameters
        ----------
        weights : array of shape (networks, weights)
            The start, which is left as it is.
        steps : int
        trains_on : bool array of shape (networks, rows)
            Each network's own training rows.
        decay : array of shape (networks, weights)
        free : array of shape (networks, weights), optional
            1 for a weight that is trained, and 0 for one that stays at zero.
        """
        if free is None:
            free = np.ones_like(weights)
        trained = weights * free
        for chunk in self._chunks(len(weights)):
            sample_weight = self.sample_weight * trains_on[chunk, None, :]
            chunk_weights = trained[chunk]  # a view
            step = rprop(free[chunk])
            for _ in range(steps):
                gradient = self.gradient(chunk_weights, sample_weight)
                gradient += decay[chunk] * self.from_prior_mean(chunk_weights)
                chunk_weights += step(gradient)
        return trained

    def to_network(
        self, weights: np.ndarray, rescale: Rescale, asinh: AsinhTransform | None, axes: np.ndarray | None = None
    ) -> Network:
        """One network's weights, (weights,), as a predictor that takes the columns in their own units.

        The batch's inputs were made from those columns by `asinh`, `rescale` and a rotation to `axes`, in that order.
        """
        (first,), (second,) = self.layers(weights[None].astype(float))
        if axes is not None:
            first = np.column_stack([first[:, :-1] @ axes, first[:, -1]])
        slopes, offsets = rescale.absorb(first)
        layers = [(slopes.T, offsets)]
        if self.hidden:
            layers.append((second[:, :-1].T, second[:, -1]))
        return Network(layers, self.loss.link, asinh)


def rprop(free: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Resilient backpropagation (iRprop-): a function that turns each gradient in turn into a change of the weights.

    Each weight has its own step size, and moves against the sign of its gradient. Where `free` is 0, it never moves.

    References
    ----------
    Igel C, Hüsken M. Empirical evaluation of the improved Rprop learning algorithms. Neurocomputing 2003;50:105-123.
    """
    step_sizes = free * FIRST_RPROP_STEP
    last_signs = np.zeros_like(free)

    def step(gradient: np.ndarray) -> np.ndarray:
        nonlocal step_sizes, last_signs
        signs = np.sign(gradient)
        agreement = signs * last_signs  # 1 where the sign held, -1 where it turned, and 0 after a pause
        # This parabola gives the paper's factors without a branch: η⁺ = 1.2 at 1, η⁻ = 0.5 at -1, and 1 at 0.
        step_sizes *= 1 + agreement * (0.35 - 0.15 * agreement)
        np.minimum(step_sizes, LARGEST_RPROP_STEP, out=step_sizes)
        # A weight whose sign turned pauses for one step.
        moves = agreement >= 0
        last_signs = signs * moves
        return -step_sizes * last_signs

    return step
