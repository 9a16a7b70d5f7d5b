"""Ridge logistic regression, for many penalties and sets of training rows at once.

On the principal axes of a set's rows, every penalty's Hessian is nearly diagonal. So conjugate gradients, scaled by
that diagonal, take about as many steps as Newton's method, at two matrix products a step for all the fits together.
"""

from dataclasses import dataclass

import numpy as np

from gastudy.learning.losses import Loss
from gastudy.learning.regularisation import INPUT_VARIANCE, STEP_HANDICAP, principal_axes, prior_variances
from gastudy.learning.sample import Sample

FOLDS = 5
# The penalty is half this, times the squared weights: the inverse of scikit-learn's C.
PENALTIES = np.array([10_000, 3000, 1000, 300, 100, 30, 10, 3, 1, 0.3, 0.1, 0.03])
# For a table too small for inner folds. It is scikit-learn's default.
UNTUNED_PENALTY = 1.0
# A Cox reference model has been shrunk already, so a fit to its soft labels needs only a weak penalty.
SOFT_PENALTY = 1.0
# Inner folds seldom hold the rare row that exposes overconfidence, so they favour weak penalties. As a heuristic, each
# step of the grid below this penalty has `STEP_HANDICAP` added to its loss.
WEAKEST_TRUSTED_PENALTY = 10
HANDICAPS = STEP_HANDICAP * np.cumsum(PENALTIES < WEAKEST_TRUSTED_PENALTY)
# A fit ends when a step promises less than this much log-likelihood. Fits that only rank penalties can be rough.
EXACT_TOLERANCE = 1e-9
ROUGH_TOLERANCE = 0.01
MOST_STEPS = 300


@dataclass(frozen=True)
class RidgeFit:
    """Weights and the penalty on each, both (outputs, columns + 1) with the bias last, and the overall penalty."""

    weights: np.ndarray
    decays: np.ndarray
    penalty: float


def tuned_ridge(scaled: np.ndarray, sample: Sample, rng: np.random.Generator, *, adaptive: bool = False) -> RidgeFit:
    """The fit whose penalty has the lowest loss on inner folds.

    With `adaptive`, a column with a stronger univariate association is shrunk less: see `prior_variances`.
    """
    if sample.outcome.has_hazard_soft_labels:
        penalty = SOFT_PENALTY
    else:
        rows = sample.search_rows(rng)
        penalty = _best_penalty(scaled[rows], sample.take(rows), rng, adaptive)
    variances = prior_variances(scaled, sample) / INPUT_VARIANCE if adaptive else np.ones((1, scaled.shape[1]))
    weights = ridge(scaled, sample, np.array([penalty]), variances=variances)[0, 0]
    decay_by_input = np.append(penalty / variances, 0)  # the bias is free
    return RidgeFit(weights, np.tile(decay_by_input, (len(weights), 1)), penalty)


def _best_penalty(scaled: np.ndarray, sample: Sample, rng: np.random.Generator, adaptive: bool) -> float:
    held_out = sample.inner_folds(FOLDS, rng)
    if len(held_out) == 0:
        return UNTUNED_PENALTY
    trains_on = ~held_out
    variances = prior_variances(scaled, sample, trains_on) / INPUT_VARIANCE if adaptive else None
    weights = ridge(scaled.astype(np.float32), sample, PENALTIES, trains_on, variances, tolerance=ROUGH_TOLERANCE)
    losses = held_out_losses(weights, scaled, sample, held_out)
    return float(PENALTIES[(losses + HANDICAPS).argmin()])


def held_out_losses(weights: np.ndarray, scaled: np.ndarray, sample: Sample, held_out: np.ndarray) -> np.ndarray:
    """Each penalty's summed loss on the held-out rows, for linear fits of (folds, penalties, outputs, columns + 1)."""
    losses = np.zeros(weights.shape[1])
    for fits, rows in zip(weights, held_out, strict=True):
        activations = fits[..., :-1] @ scaled[rows].T + fits[..., -1:]  # (penalties, outputs, rows)
        row_losses = sample.cross_entropy(activations, sample.y_true[:, rows])
        losses += (row_losses * sample.sample_weight[:, rows]).sum(axis=(1, 2))
    return losses


def ridge(
    scaled: np.ndarray,
    sample: Sample,
    penalties: np.ndarray,
    trains_on: np.ndarray | None = None,
    variances: np.ndarray | None = None,
    *,
    tolerance: float = EXACT_TOLERANCE,
) -> np.ndarray:
    """Fit a ridge logistic regression for each set of training rows and each penalty.

    Parameters
    ----------
    scaled : array of shape (rows, columns)
        The fit is made in this array's precision.
    sample : Sample
    penalties : array of shape (penalties,)
    trains_on : bool array of shape (sets, rows), optional
        Each set's rows. By default there is one set, of all.
    variances : array of shape (sets, columns), optional
        A weight's penalty is divided by its column's entry.
    tolerance : float
        The gain in log-likelihood that is too small for another step.

    Returns
    -------
    weights : array of shape (sets, penalties, outputs, columns + 1)
        The bias is last, and is not penalised.

    References
    ----------
    le Cessie S, van Houwelingen JC. Ridge estimators in logistic regression. Applied Statistics 1992;41(1):191-201.
    """
    dtype = scaled.dtype
    n_rows, n_columns = scaled.shape
    if trains_on is None:
        trains_on = np.ones((1, n_rows), dtype=bool)
    if variances is None:
        # All the sets then share their axes, which only speed the fit and do not change it.
        variances = np.ones((1, n_columns))

    # With each column scaled by its prior's standard deviation, one penalty serves for all the weights.
    prior_sds = np.sqrt(variances).astype(dtype)[:, :, None]  # (sets, columns, 1)
    centre = scaled.mean(axis=0)
    columns = prior_sds * (scaled - centre).T  # (sets, columns, rows)
    axes = principal_axes(columns)  # (sets, axes, columns)
    ones = np.ones((len(axes), 1, n_rows), dtype)
    inputs = np.concatenate([axes @ columns, ones], axis=1)  # (sets, axes + 1, rows)

    all_but_the_bias = np.append(np.ones(axes.shape[1]), 0)
    decay = np.outer(penalties, all_but_the_bias).astype(dtype)[:, None, :]  # (penalties, 1, axes + 1)
    sample_weight = (sample.sample_weight * trains_on[:, None, :]).astype(dtype)  # (sets, outputs, rows)
    on_axes = _minimise(sample.cross_entropy, inputs, sample.y_true.astype(dtype), sample_weight, decay, tolerance)

    # Undo the rotation, the scaling and the centring.
    slopes = _times(on_axes[..., :-1], axes * prior_sds.transpose(0, 2, 1))
    biases = on_axes[..., -1:] - slopes @ centre[:, None]
    return np.concatenate([slopes, biases], axis=-1)


def _minimise(
    loss: Loss, inputs: np.ndarray, y_true: np.ndarray, sample_weight: np.ndarray, decay: np.ndarray, tolerance: float
) -> np.ndarray:
    """Polak-Ribière conjugate gradients, preconditioned by an estimate of the Hessian's diagonal.

    Weights and gradients are (sets, penalties, outputs, inputs), and activations (sets, penalties, outputs, rows).

    References
    ----------
    Bach F. Self-concordant analysis for logistic regression. Electronic Journal of Statistics 2010;4:384-414.
    """
    inputs_by_row = np.ascontiguousarray(inputs.transpose(0, 2, 1))  # (sets, rows, inputs)
    mean_squares = np.square(inputs).mean(axis=2)[:, None, None, :]
    sample_weight = sample_weight[:, None]  # the same for every penalty

    # Start from the class shares alone. Half a case is added to each side, so that no share is 0 or 1.
    cases = (y_true * sample_weight).sum(axis=-1, keepdims=True)
    totals = sample_weight.sum(axis=-1, keepdims=True)
    weights = np.zeros((len(sample_weight), len(decay), len(y_true), inputs.shape[1]), inputs.dtype)
    weights[..., -1:] = loss.activations((cases + 0.5) / (totals + 1))
    activations = _times(weights, inputs)

    direction = np.zeros_like(weights)
    last_gradient = np.zeros_like(weights)
    last_decrement: np.ndarray | float = np.inf
    for _ in range(MOST_STEPS):
        outputs = loss.outputs(activations)
        gradient = _times((outputs - y_true) * sample_weight, inputs_by_row) + decay * weights
        total_curvature = (loss.curvature(outputs) * sample_weight).sum(axis=-1, keepdims=True)
        hessian_diagonal = total_curvature * mean_squares + decay + 1e-9
        newton_step = gradient / hessian_diagonal
        # The squared Newton decrement is twice the gain that the step promises.
        decrement = _dot(gradient, newton_step)
        if decrement.max() < 2 * tolerance:
            break

        polak_ribiere = _dot(gradient - last_gradient, newton_step) / last_decrement
        direction = newton_step + np.maximum(polak_ribiere, 0) * direction

        # One Newton step along that direction.
        change = _times(direction, inputs)
        loss_curvature = _dot(loss.curvature_along(outputs, change), sample_weight)
        penalty_curvature = _dot(decay * direction, direction)
        step = _dot(gradient, direction) / (loss_curvature + penalty_curvature + 1e-30)
        # The curvature can grow e-fold as an activation moves by 1, so a long step is cut short (Bach 2010).
        largest_move = np.abs(step) * np.abs(change).max(axis=(-2, -1), keepdims=True) + 1e-9
        step *= np.log1p(largest_move) / largest_move

        weights -= step * direction
        activations -= step * change
        last_gradient = gradient
        last_decrement = decrement + 1e-30
    return weights


def _times(stack: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """(sets, penalties, outputs, n) times each set's (n, m) matrix, or times one that they share."""
    by_matrix = stack.reshape(len(matrices), -1, stack.shape[-1])
    return (by_matrix @ matrices).reshape(*stack.shape[:-1], -1)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each fit's dot product, over the last two axes: (sets, penalties, 1, 1)."""
    return np.einsum("...ij,...ij->...", first, second)[..., None, None]
