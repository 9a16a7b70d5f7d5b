"""Many networks of one shape at once, a network to a row of `genes`: one matrix product a layer for them all.

A row holds the hidden layer's weights, (hidden, inputs + 1), and then the output layer's, (outputs, hidden + 1), each
with its bias last. Without hidden units it holds one linear layer, (outputs, inputs + 1).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from gastudy.learning.losses import Loss, loss_for
from gastudy.learning.sample import Sample
from gastudy.model.predictors import Network
from gastudy.model.scaling import AsinhTransform, Rescale, with_bias

# Networks are trained in chunks of about this many activations, which stay in the processor's cache.
CHUNK_ACTIVATIONS = 120_000
FIRST_RPROP_STEP = 0.05


def count_weights(n_inputs: int, hidden: int, n_outputs: int) -> int:
    return hidden * (n_inputs + 1) + n_outputs * ((hidden or n_inputs) + 1)


def pairs_of(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The two members of every unordered pair, and a (count, count) table of each pair's place in that list."""
    one, other = np.triu_indices(count)
    places = np.empty((count, count), dtype=int)
    places[one, other] = places[other, one] = np.arange(len(one))
    return one, other, places


@dataclass(frozen=True)
class Batch:
    """A network's shape and the rows that it learns, with the rows along the last axis of every array."""

    inputs: np.ndarray
    y_true: np.ndarray
    sample_weight: np.ndarray
    hidden: int
    loss: Loss

    @classmethod
    def of(
        cls, scaled: np.ndarray, sample: Sample, hidden: int, *, squared: bool = False, dtype: type = np.float32
    ) -> Self:
        """With `squared`, linear outputs and squared error as in the papers; otherwise cross-entropy."""
        loss = loss_for(sample.n_classes, squared=squared)
        return cls(
            with_bias(scaled, dtype), sample.y_true.astype(dtype), sample.sample_weight.astype(dtype), hidden, loss
        )

    @cached_property
    def first_shape(self) -> tuple[int, int]:
        return self.hidden or len(self.y_true), len(self.inputs)

    @cached_property
    def n_weights(self) -> int:
        return count_weights(len(self.inputs) - 1, self.hidden, len(self.y_true))

    @cached_property
    def decays(self) -> np.ndarray:
        """1 for each weight that decays, and 0 for the output biases."""
        return self.by_weight(np.ones((1, len(self.inputs) - 1)), output_bias=0)

    @cached_property
    def input_gram(self) -> np.ndarray:
        return self.inputs.T @ self.inputs

    @cached_property
    def input_products(self) -> np.ndarray:
        """Of every pair of inputs, in single precision."""
        one, other, _ = pairs_of(len(self.inputs))
        return np.multiply(self.inputs[one], self.inputs[other], dtype=np.float32)

    def layers(self, genes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Views of the first and second layers' weights."""
        nodes, width = self.first_shape
        return (
            genes[:, : nodes * width].reshape(len(genes), nodes, width),
            genes[:, nodes * width :].reshape(len(genes), len(self.y_true), -1),
        )

    def of_inputs(self, genes: np.ndarray, used: np.ndarray) -> np.ndarray:
        """The same networks without the weights that leave the inputs which the mask `used` drops."""
        first, second = self.layers(genes)
        return np.hstack([first[..., np.r_[used, True]].reshape(len(genes), -1), second.reshape(len(genes), -1)])

    def nguyen_widrow(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Starting weights that spread the hidden units' active ranges over inputs between -1 and 1."""
        genes = rng.uniform(-1, 1, (count, self.n_weights)).astype(self.inputs.dtype)
        first, second = self.layers(genes)
        reach = 0.7 * self.hidden ** (1 / (len(self.inputs) - 1))
        first[..., :-1] *= reach / np.sqrt(np.square(first[..., :-1]).sum(axis=2, keepdims=True))
        first[..., -1] = reach * np.arange(1 - self.hidden, self.hidden, 2) / (self.hidden + 1)
        second /= self.loss.start_shrinkage(self.hidden)
        return genes

    def by_weight(self, by_input: np.ndarray, others: float = 1, output_bias: float = 1) -> np.ndarray:
        """Spread (networks, inputs) values over the weights that leave each input."""
        genes = np.full((len(by_input), self.n_weights), others, dtype=self.inputs.dtype)
        first, second = self.layers(genes)
        first[..., :-1] = by_input[:, None, :]
        (second if self.hidden else first)[..., -1] = output_bias
        return genes

    def forward(self, genes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The hidden units' outputs (networks, hidden, rows), and the activations (networks, outputs, rows)."""
        first, second = self.layers(genes)
        hidden = (first.reshape(-1, len(self.inputs)) @ self.inputs).reshape(*first.shape[:2], -1)
        if not self.hidden:
            return hidden, hidden
        np.tanh(hidden, out=hidden)
        activations = second[..., :-1] @ hidden
        activations += second[..., -1:]
        return hidden, activations

    def activations(self, genes: np.ndarray) -> np.ndarray:
        return np.concatenate([self.forward(genes[part])[1] for part in self._chunks(len(genes))])

    def _chunks(self, count: int) -> list[slice]:
        per_chunk = max(CHUNK_ACTIVATIONS // (self.first_shape[0] * self.inputs.shape[1]), 1)
        return [slice(start, start + per_chunk) for start in range(0, count, per_chunk)]

    def outputs(self, activations: np.ndarray) -> np.ndarray:
        return self.loss.outputs(activations)

    def row_losses(self, activations: np.ndarray) -> np.ndarray:
        """Each network's loss on each row, times how much the row counts."""
        return (self.loss(activations, self.y_true) * self.sample_weight).sum(axis=-2)

    def backward(self, genes: np.ndarray, hidden: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """The loss's gradient, given `errors`, its derivative by the activations. Overwrites `hidden`."""
        gradient = np.empty_like(genes)
        by_first, by_second = self.layers(gradient)
        if self.hidden:
            to_outputs = self.layers(genes)[1][..., :-1].transpose(0, 2, 1)
            by_second[..., :-1] = errors @ hidden.transpose(0, 2, 1)
            by_second[..., -1] = errors.sum(axis=2)
            np.square(hidden, out=hidden)
            np.subtract(1, hidden, out=hidden)
            hidden *= to_outputs * errors if len(self.y_true) == 1 else to_outputs @ errors
            errors = hidden
        by_first[:] = (errors.reshape(-1, errors.shape[2]) @ self.inputs.T).reshape(by_first.shape)
        return gradient

    def gradient(self, genes: np.ndarray, sample_weight: np.ndarray) -> np.ndarray:
        """Of the loss summed over the outputs and rows that `sample_weight` marks."""
        hidden, activations = self.forward(genes)
        return self.backward(genes, hidden, (self.outputs(activations) - self.y_true) * sample_weight)

    def train(
        self, genes: np.ndarray, *, steps: int, trains_on: np.ndarray, decay: np.ndarray, free: np.ndarray | None = None
    ) -> np.ndarray:
        """Train every network by Rprop on its own rows (`trains_on`), with its own `decay` on each weight.

        Weights that `free` marks with 0 stay at zero.
        """
        free = np.ones_like(genes) if free is None else free
        trained = genes * free
        for part in self._chunks(len(genes)):
            sample_weight = self.sample_weight * trains_on[part, None, :]
            chunk, step = trained[part], rprop(free[part])
            for _ in range(steps):
                gradient = self.gradient(chunk, sample_weight)
                gradient += decay[part] * chunk
                chunk += step(gradient)
        return trained

    def to_network(
        self, genes: np.ndarray, rescale: Rescale, asinh: AsinhTransform | None, axes: np.ndarray | None = None
    ) -> Network:
        """One row of genes as a predictor of unscaled inputs; `axes` are those to which the scaled ones were turned."""
        first, second = (layer[0] for layer in self.layers(genes[None].astype(float)))
        if axes is not None:
            first = np.column_stack([first[:, :-1] @ axes, first[:, -1]])
        weights, offsets = rescale.absorb(first)
        output_layer = [(second[:, :-1].T, second[:, -1])] if self.hidden else []
        return Network([(weights.T, offsets), *output_layer], self.loss.link, asinh)


def rprop(free: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Igel and Hüsken's iRprop-: returns a function from each gradient in turn to the change of the weights."""
    sizes, last_signs = free * FIRST_RPROP_STEP, np.zeros_like(free)

    def step(gradient: np.ndarray) -> np.ndarray:
        nonlocal sizes, last_signs
        signs = np.sign(gradient)
        agreement = signs * last_signs
        # 1.2 where the sign held, 0.5 where it turned, 1 where it was reset.
        sizes *= 1 + agreement * (0.35 - 0.15 * agreement)
        np.minimum(sizes, 1, out=sizes)
        last_signs = signs * (agreement >= 0)
        return -sizes * last_signs

    return step
