"""The Levenberg-Marquardt step, solved in weight space or in sample space, whichever is smaller.

With J the Jacobian, e the errors and p the penalty's gradient, the step is -(JᵀJ + λI)⁻¹(Jᵀe + p). J has a row for each
*residual*, which is one output on one row of the table. For cross-entropy, each row of J is scaled by the root of the
loss's curvature and e by its inverse, which makes this the Gauss-Newton step.

References
----------
Hagan MT, Menhaj MB. Training feedforward networks with the Marquardt algorithm. IEEE Transactions on Neural Networks
1994;5(6):989-993.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy.linalg.lapack import get_lapack_funcs

from gastudy.learning.batch import Batch, pairs_of

# Single precision pays for a network with at least this many weights.
FEWEST_SINGLE_PRECISION_WEIGHTS = 200
# Single precision is accurate enough while the damping for each residual is at least this, which swamps the rounding.
LEAST_SINGLE_PRECISION_DAMPING = 1e-6
# With more inputs than this for each hidden unit, the products of all pairs of inputs would outgrow J itself.
WIDEST_FOR_PAIRS = 2.5


class Linearisation(ABC):
    """One network's Jacobian at one point.

    Attributes
    ----------
    weights : array of shape (1, weights)
    hidden : array of shape (hidden, rows)
        The hidden units' outputs.
    errors, scale : arrays of shape (outputs, rows)
        e, and the factor on each row of J.
    deltas : array of shape (hidden, outputs, rows)
        Each residual's derivative by each hidden unit's activation.
    gram : array
        JᵀJ or JJᵀ, which have the same non-zero eigenvalues.
    """

    gram: np.ndarray

    def __init__(self, batch: Batch, weights: np.ndarray, hidden: np.ndarray, outputs: np.ndarray) -> None:
        self.batch = batch
        self.weights = weights
        self.hidden = hidden

        root_weight = np.sqrt(batch.sample_weight)
        root_curvature = np.sqrt(batch.loss.curvature(outputs))
        self.errors = (outputs - batch.y_true) * root_weight / root_curvature
        self.scale = root_weight * root_curvature

        _, second = batch.layers(weights)
        to_outputs = second[0, :, :-1].T  # (hidden, outputs)
        tanh_slopes = 1 - hidden * hidden  # (hidden, rows)
        self.deltas = to_outputs[:, :, None] * tanh_slopes[:, None, :] * self.scale

    @abstractmethod
    def error_gradient_norm(self) -> float:
        """The length of Jᵀe."""

    @abstractmethod
    def step(self, damping: float, penalty: np.ndarray | None) -> np.ndarray:
        """The change of the weights for λ = `damping` and p = `penalty`; NaN if λ is too small to give one."""

    def _transpose_times(self, residuals: np.ndarray) -> np.ndarray:
        """Jᵀ times a vector, by backpropagation: (1, weights)."""
        errors = residuals.reshape(self.scale.shape) * self.scale
        return self.batch.backward(self.weights, self.hidden[None].copy(), errors[None])

    def _solve(self, damping: float, right_side: np.ndarray) -> np.ndarray:
        """The x for which (gram + λI)x = `right_side`; NaN if that matrix is not positive definite."""
        damped = self.gram.copy()
        diagonal = slice(None, None, len(damped) + 1)
        damped.flat[diagonal] += damping
        cholesky_solve = get_lapack_funcs("posv", dtype=damped.dtype)
        # The matrix is symmetric, and its transpose has the layout that LAPACK takes without a copy.
        _, solution, failed = cholesky_solve(damped.T, right_side, lower=True, overwrite_a=True)
        return np.full_like(solution, np.nan) if failed else solution


class WeightSpace(Linearisation):
    """The textbook form, which solves with JᵀJ, (weights, weights).

    With `single_precision`, JᵀJ is built and solved in single precision, at half the cost. The gradient stays exact.
    """

    def __init__(
        self,
        batch: Batch,
        weights: np.ndarray,
        hidden: np.ndarray,
        outputs: np.ndarray,
        *,
        single_precision: bool = False,
    ) -> None:
        super().__init__(batch, weights, hidden, outputs)
        self.n_first_weights = len(hidden) * len(batch.inputs)
        transposed = self._transposed_jacobian(np.dtype(np.float32) if single_precision else hidden.dtype)

        if single_precision:
            self.gradient = self._transpose_times(self.errors)[0]
        else:
            self.gradient = transposed @ self.errors.ravel()

        if single_precision and len(batch.inputs) <= WIDEST_FOR_PAIRS * len(hidden):
            second_by_all = transposed[self.n_first_weights :] @ transposed.T
            first_by_second = second_by_all[:, : self.n_first_weights].T
            self.gram = np.block([[self._first_layer_block(), first_by_second], [second_by_all]])
        else:
            self.gram = transposed @ transposed.T

    def _transposed_jacobian(self, dtype: np.dtype) -> np.ndarray:
        """Jᵀ, (weights, residuals)."""
        batch = self.batch
        n_outputs, n_rows = self.errors.shape
        transposed = np.zeros((batch.n_weights, n_outputs, n_rows), dtype)

        # A weight of the first layer: its unit's delta times its input.
        by_first = transposed[: self.n_first_weights].reshape(*batch.first_shape, n_outputs, n_rows)
        deltas = self.deltas.astype(dtype, copy=False)
        inputs = batch.inputs.astype(dtype, copy=False)
        np.multiply(deltas[:, None], inputs[:, None], out=by_first)

        # A weight of the second layer moves only its own output: by its hidden unit's value, or by 1 for the bias.
        by_second = transposed[self.n_first_weights :].reshape(n_outputs, -1, n_outputs, n_rows)
        for output in range(n_outputs):
            by_second[output, :-1, output] = self.hidden * self.scale[output]
            by_second[output, -1, output] = self.scale[output]
        return transposed.reshape(batch.n_weights, -1)

    def _first_layer_block(self) -> np.ndarray:
        """The part of JᵀJ in which both weights are of the first layer.

        An entry is the same if its two units change places, or its two inputs, so only a quarter are computed.
        """
        n_units, width = self.batch.first_shape
        unit_pairs = pairs_of(n_units)
        input_pairs = pairs_of(width)
        deltas = self.deltas.astype(np.float32)
        delta_products = (deltas[unit_pairs.first] * deltas[unit_pairs.second]).sum(axis=1)  # (unit pairs, rows)
        distinct = delta_products @ self.batch.input_products.T  # (unit pairs, input pairs)
        entries = distinct[:, input_pairs.position][unit_pairs.position]  # (units, units, width, width)
        return entries.transpose(0, 2, 1, 3).reshape(n_units * width, -1)

    def error_gradient_norm(self) -> float:
        return float(np.linalg.norm(self.gradient))

    def step(self, damping: float, penalty: np.ndarray | None) -> np.ndarray:
        gradient = self.gradient if penalty is None else self.gradient + penalty[0]
        return -self._solve(damping, gradient)[None]


class SampleSpace(Linearisation):
    """The same step from JJᵀ, (residuals, residuals), since (JᵀJ + λI)⁻¹Jᵀ = Jᵀ(JJᵀ + λI)⁻¹.

    JJᵀ = (AᵀA) ∘ (DᵀD) + HᵀH for inputs A, deltas D and hidden outputs H, so J is never built.
    """

    def __init__(self, batch: Batch, weights: np.ndarray, hidden: np.ndarray, outputs: np.ndarray) -> None:
        super().__init__(batch, weights, hidden, outputs)
        n_outputs, n_rows = outputs.shape
        deltas = self.deltas.reshape(len(hidden), -1)  # (hidden, residuals)
        # The copies steer numpy from its symmetric product, whose mirroring is slow at these sizes.
        self.gram = deltas.T.copy() @ deltas
        by_output = self.gram.reshape(n_outputs, n_rows, n_outputs, n_rows)  # a view
        by_output *= batch.input_gram[:, None, :]
        # Two outputs share no weight of the second layer, so HᵀH is added only within an output.
        for output, scale in enumerate(self.scale):
            hidden_and_bias = np.concatenate([hidden * scale, scale[None]])
            by_output[output, :, output] += hidden_and_bias.T.copy() @ hidden_and_bias

    def error_gradient_norm(self) -> float:
        errors = self.errors.ravel()
        return float(abs(errors @ self.gram @ errors) ** 0.5)

    def step(self, damping: float, penalty: np.ndarray | None) -> np.ndarray:
        if penalty is None:
            return -self._transpose_times(self._solve(damping, self.errors.ravel()))
        # By the Woodbury identity, the step is -s - Jᵀ(JJᵀ + λI)⁻¹(e - Js), where s = p / λ.
        shrinkage = penalty / damping
        errors_left = self.errors - self._times(shrinkage)
        return -shrinkage - self._transpose_times(self._solve(damping, errors_left.ravel()))

    def _times(self, direction: np.ndarray) -> np.ndarray:
        """J times a change of the weights, (1, weights): the change of the residuals, (outputs, rows)."""
        (first,), (second,) = self.batch.layers(direction)
        hidden_change = first @ self.batch.inputs  # (hidden, rows)
        through_first = (self.deltas * hidden_change[:, None, :]).sum(axis=0)
        through_second = (second[:, :-1] @ self.hidden + second[:, -1:]) * self.scale
        return through_first + through_second


def linearised(
    batch: Batch, weights: np.ndarray, hidden: np.ndarray, outputs: np.ndarray, damping: float
) -> Linearisation:
    """The cheapest form that serves for steps with at least this `damping`."""
    n_residuals = batch.y_true.size
    if n_residuals < batch.n_weights:
        return SampleSpace(batch, weights, hidden, outputs)
    single_precision = (
        batch.n_weights >= FEWEST_SINGLE_PRECISION_WEIGHTS and damping >= LEAST_SINGLE_PRECISION_DAMPING * n_residuals
    )
    return WeightSpace(batch, weights, hidden, outputs, single_precision=single_precision)
