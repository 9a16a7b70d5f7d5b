"""The Levenberg-Marquardt step, solved in weight space or in sample space, whichever is smaller.

With J the Jacobian, e the errors and p the penalty's gradient, the step is -(JᵀJ + λI)⁻¹(Jᵀe + p). For cross-entropy,
each row of J is scaled by the root of the loss's curvature and e by its inverse, which makes this Gauss-Newton.
"""

import numpy as np
from scipy.linalg.lapack import get_lapack_funcs

from gastudy.learning.batch import Batch, pairs_of

# Single precision pays for a large network, and serves while the damping, for each residual, hides its rounding.
FEWEST_ROUGH_WEIGHTS, LEAST_ROUGH_DAMPING = 200, 1e-6
# With more inputs than this for each hidden unit, the products of all pairs of inputs would outgrow J itself.
WIDEST_FOR_PAIRS = 2.5


class Linearisation:
    """A network's Jacobian at one point. `gram` is JᵀJ or JJᵀ, which have the same non-zero eigenvalues."""

    gram: np.ndarray

    def __init__(self, batch: Batch, genes: np.ndarray, hidden: np.ndarray, outputs: np.ndarray) -> None:
        self.batch, self.genes, self.hidden = batch, genes, hidden
        root_count, root_curvature = np.sqrt(batch.sample_weight), np.sqrt(batch.loss.curvature(outputs))
        self.errors, self.scale = (outputs - batch.y_true) * root_count / root_curvature, root_count * root_curvature
        to_outputs = batch.layers(genes)[1][0, :, :-1]
        # Each output's derivative by each hidden unit's activation: (hidden, outputs, rows).
        self.deltas = to_outputs.T[:, :, None] * (1 - hidden * hidden)[:, None, :] * self.scale

    def error_gradient_norm(self) -> float:
        """The length of Jᵀe."""
        raise NotImplementedError

    def step(self, damping: float, penalty: np.ndarray | None) -> np.ndarray:
        """The change of the weights; NaN if the damping is too small to give one."""
        raise NotImplementedError

    def _transpose_times(self, residuals: np.ndarray) -> np.ndarray:
        errors = residuals.reshape(self.scale.shape) * self.scale
        return self.batch.backward(self.genes, self.hidden[None].copy(), errors[None])

    def _solve(self, damping: float, right_side: np.ndarray) -> np.ndarray:
        damped = self.gram.copy()
        damped.flat[:: len(damped) + 1] += damping
        cholesky_solve = get_lapack_funcs("posv", dtype=damped.dtype)
        _, solution, failed = cholesky_solve(damped.T, right_side, lower=True, overwrite_a=True)
        return solution * np.nan if failed else solution


class WeightSpace(Linearisation):
    """With `rough`, JᵀJ is built and solved in single precision, at half the cost. The gradient stays exact."""

    def __init__(
        self, batch: Batch, genes: np.ndarray, hidden: np.ndarray, outputs: np.ndarray, *, rough: bool = False
    ) -> None:
        super().__init__(batch, genes, hidden, outputs)
        dtype, split = np.float32 if rough else hidden.dtype, len(hidden) * len(batch.inputs)
        transposed = np.zeros((batch.n_weights, *outputs.shape), dtype)
        by_first = transposed[:split].reshape(*batch.first_shape, *outputs.shape)
        deltas, inputs = self.deltas.astype(dtype, copy=False), batch.inputs.astype(dtype, copy=False)
        np.multiply(deltas[:, None], inputs[:, None], out=by_first)
        for output, by_second in enumerate(transposed[split:].reshape(len(outputs), -1, *outputs.shape)):
            by_second[:-1, output], by_second[-1, output] = hidden * self.scale[output], self.scale[output]
        transposed = transposed.reshape(batch.n_weights, -1)
        self.gradient = self._transpose_times(self.errors)[0] if rough else transposed @ self.errors.ravel()
        if rough and len(batch.inputs) <= WIDEST_FOR_PAIRS * len(hidden):
            last_rows = transposed[split:] @ transposed.T
            self.gram = np.block([[self._first_layer_block(), last_rows[:, :split].T], [last_rows]])
        else:
            self.gram = transposed @ transposed.T

    def _first_layer_block(self) -> np.ndarray:
        """An entry is the same if its two units change places, or its two inputs, so a quarter of them is enough."""
        (units, width), deltas = self.batch.first_shape, self.deltas.astype(np.float32)
        one, other, unit_pair = pairs_of(units)
        distinct = (deltas[one] * deltas[other]).sum(axis=1) @ self.batch.input_products.T
        return distinct[:, pairs_of(width)[2]][unit_pair].transpose(0, 2, 1, 3).reshape(units * width, -1)

    def error_gradient_norm(self) -> float:
        return float(np.linalg.norm(self.gradient))

    def step(self, damping: float, penalty: np.ndarray | None) -> np.ndarray:
        return -self._solve(damping, self.gradient if penalty is None else self.gradient + penalty[0])[None]


class SampleSpace(Linearisation):
    """JJᵀ = (AᵀA) ∘ (DᵀD) + HᵀH for inputs A, deltas D and hidden outputs H, so J is never built."""

    def __init__(self, batch: Batch, genes: np.ndarray, hidden: np.ndarray, outputs: np.ndarray) -> None:
        super().__init__(batch, genes, hidden, outputs)
        n_outputs, n_rows = outputs.shape
        deltas = self.deltas.reshape(len(hidden), -1)
        # The copies steer numpy from its symmetric product, whose mirroring is slow at these sizes.
        self.gram = deltas.T.copy() @ deltas
        by_output = self.gram.reshape(n_outputs, n_rows, n_outputs, n_rows)
        by_output *= batch.input_gram[:, None, :]
        for output, scale in enumerate(self.scale):
            scaled = np.concatenate([hidden * scale, scale[None]])
            by_output[output, :, output] += scaled.T.copy() @ scaled

    def error_gradient_norm(self) -> float:
        errors = self.errors.ravel()
        return float(abs(errors @ self.gram @ errors) ** 0.5)

    def step(self, damping: float, penalty: np.ndarray | None) -> np.ndarray:
        if penalty is None:
            return -self._transpose_times(self._solve(damping, self.errors.ravel()))
        shrink = penalty / damping
        return -shrink - self._transpose_times(self._solve(damping, (self.errors - self._times(shrink)).ravel()))

    def _times(self, direction: np.ndarray) -> np.ndarray:
        first, second = (layer[0] for layer in self.batch.layers(direction))
        through_hidden = (self.deltas * (first @ self.batch.inputs)[:, None, :]).sum(axis=0)
        return through_hidden + (second[:, :-1] @ self.hidden + second[:, -1:]) * self.scale


def linearised(
    batch: Batch, genes: np.ndarray, hidden: np.ndarray, outputs: np.ndarray, damping: float
) -> Linearisation:
    """In the smaller space."""
    if batch.y_true.size < batch.n_weights:
        return SampleSpace(batch, genes, hidden, outputs)
    rough = batch.n_weights >= FEWEST_ROUGH_WEIGHTS and damping >= LEAST_ROUGH_DAMPING * batch.y_true.size
    return WeightSpace(batch, genes, hidden, outputs, rough=rough)
