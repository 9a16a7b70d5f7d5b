"""Ridge logistic regression, for many penalties and sets of training rows at once.

On the principal axes of a set's rows, every penalty's Hessian is nearly diagonal. So conjugate gradients, scaled by
that diagonal, take about as many steps as Newton's method, at two matrix products a step for all the fits together.
"""

from dataclasses import dataclass

import numpy as np

from gastudy.learning.losses import Loss, loss_for
from gastudy.learning.regularisation import INPUT_VARIANCE, STEP_HANDICAP, principal_axes, prior_variances
from gastudy.learning.sample import Sample

FOLDS = 5
# The penalty is half this, times the squared weights: the inverse of scikit-learn's C.
PENALTIES = np.array([10_000, 3000, 1000, 300, 100, 30, 10, 3, 1, 0.3, 0.1, 0.03])
UNTUNED_PENALTY = 1.0
# Folds seldom hold the rare row that punishes overconfidence, so each step below 10 must earn its place (heuristic).
HANDICAPS = STEP_HANDICAP * np.cumsum(PENALTIES < 10)
# A fit ends when a step promises less than this much log-likelihood. Fits that only rank penalties can be rough.
EXACT, ROUGH, MOST_STEPS = 1e-9, 0.01, 300


@dataclass(frozen=True)
class RidgeFit:
    """Weights and the penalty on each, both (outputs, columns + 1) with the bias last, and the overall penalty."""

    weights: np.ndarray
    decays: np.ndarray
    penalty: float


def tuned_ridge(scaled: np.ndarray, sample: Sample, rng: np.random.Generator, *, adaptive: bool = False) -> RidgeFit:
    """The fit whose penalty has the lowest loss on inner folds.

    With `adaptive`, a column is shrunk the less, the more it tells alone, as `prior_variances` has it.
    """
    rows = sample.search_rows(rng)
    penalty = _best_penalty(scaled[rows], sample.take(rows), rng, adaptive)
    variances = prior_variances(scaled, sample) / INPUT_VARIANCE if adaptive else np.ones((1, scaled.shape[1]))
    weights = ridge(scaled, sample, np.array([penalty]), variances=variances)[0, 0]
    return RidgeFit(weights, np.tile(np.append(penalty / variances, 0), (len(weights), 1)), penalty)


def _best_penalty(scaled: np.ndarray, sample: Sample, rng: np.random.Generator, adaptive: bool) -> float:
    held_out = sample.inner_folds(FOLDS, rng)
    if not len(held_out):
        return UNTUNED_PENALTY
    variances = prior_variances(scaled, sample, ~held_out) / INPUT_VARIANCE if adaptive else None
    weights = ridge(scaled.astype(np.float32), sample, PENALTIES, ~held_out, variances, tolerance=ROUGH)
    return float(PENALTIES[(held_out_losses(weights, scaled, sample, held_out) + HANDICAPS).argmin()])


def held_out_losses(weights: np.ndarray, scaled: np.ndarray, sample: Sample, held_out: np.ndarray) -> np.ndarray:
    """The loss of each penalty's linear fits, (folds, penalties, outputs, columns + 1), on their folds' own rows."""
    loss, losses = loss_for(sample.n_classes), np.zeros(weights.shape[1])
    for fits, rows in zip(weights, held_out, strict=True):
        activations = fits[..., :-1] @ scaled[rows].T + fits[..., -1:]
        losses += (loss(activations, sample.y_true[:, rows]) * sample.sample_weight[:, rows]).sum(axis=(1, 2))
    return losses


def ridge(
    scaled: np.ndarray,
    sample: Sample,
    penalties: np.ndarray,
    trains_on: np.ndarray | None = None,
    variances: np.ndarray | None = None,
    *,
    tolerance: float = EXACT,
) -> np.ndarray:
    """Weights, (sets, penalties, outputs, columns + 1) with the free bias last, in the precision of `scaled`.

    `trains_on`, (sets, rows), marks each set's rows; by default there is one set, of all. A weight's penalty is divided
    by its column's entry in `variances`, (sets, columns).
    """
    dtype = scaled.dtype
    trains_on = np.ones((1, len(sample)), dtype=bool) if trains_on is None else trains_on
    sample_weight = (sample.sample_weight * trains_on[:, None, :]).astype(dtype)
    # Sets with the same variances share their axes, which only speed the fit and do not change it.
    widths = np.sqrt(np.ones((1, scaled.shape[1])) if variances is None else variances).astype(dtype)[:, :, None]
    centre = scaled.mean(axis=0)
    columns = widths * (scaled - centre).T
    axes = principal_axes(columns)
    inputs = np.concatenate([axes @ columns, np.ones((len(axes), 1, len(scaled)), dtype)], axis=1)
    decay = np.outer(penalties, np.append(np.ones(axes.shape[1]), 0)).astype(dtype)[:, None, :]
    found = _minimise(loss_for(sample.n_classes), inputs, sample.y_true.astype(dtype), sample_weight, decay, tolerance)
    slopes = _times(found[..., :-1], axes * widths.transpose(0, 2, 1))
    return np.concatenate([slopes, found[..., -1:] - slopes @ centre[:, None]], axis=-1)


def _minimise(
    loss: Loss, inputs: np.ndarray, y_true: np.ndarray, sample_weight: np.ndarray, decay: np.ndarray, tolerance: float
) -> np.ndarray:
    """Polak-Ribière conjugate gradients. Arrays are (sets, penalties, outputs, inputs or rows)."""
    by_row, sample_weight = np.ascontiguousarray(inputs.transpose(0, 2, 1)), sample_weight[:, None]
    mean_squares = np.square(inputs).mean(axis=2)[:, None, None, :]
    weights = np.zeros((len(sample_weight), len(decay), len(y_true), inputs.shape[1]), inputs.dtype)
    shares = ((y_true * sample_weight).sum(axis=-1, keepdims=True) + 0.5) / (
        sample_weight.sum(axis=-1, keepdims=True) + 1
    )
    weights[..., -1:] = loss.activations(shares)
    activations, direction = _times(weights, inputs), np.zeros_like(weights)
    last_gradient, last_promise = np.zeros_like(weights), np.inf
    for _ in range(MOST_STEPS):
        outputs = loss.outputs(activations)
        gradient = _times((outputs - y_true) * sample_weight, by_row) + decay * weights
        curvature = loss.curvature(outputs) * sample_weight
        newton = gradient / (curvature.sum(axis=-1, keepdims=True) * mean_squares + decay + 1e-9)
        promise = _dot(gradient, newton)
        if promise.max() < 2 * tolerance:
            break
        direction = newton + np.maximum(_dot(gradient - last_gradient, newton) / last_promise, 0) * direction
        change = _times(direction, inputs)
        bend = _dot(loss.bend(outputs, change), sample_weight) + _dot(decay * direction, direction)
        step = _dot(gradient, direction) / (bend + 1e-30)
        # The curvature can grow e-fold as an activation moves by 1, so a long step is cut short (Bach 2010).
        reach = np.abs(step) * np.abs(change).max(axis=(-2, -1), keepdims=True) + 1e-9
        step *= np.log1p(reach) / reach
        weights -= step * direction
        activations -= step * change
        last_gradient, last_promise = gradient, promise + 1e-30
    return weights


def _times(stack: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """(sets, penalties, outputs, n) times each set's (n, m) matrix, or times one that they share."""
    return (stack.reshape(len(matrices), -1, stack.shape[-1]) @ matrices).reshape(*stack.shape[:-1], -1)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("...ij,...ij->...", first, second)[..., None, None]
