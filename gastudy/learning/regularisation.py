"""How hard the `tuned` networks shrink their weights, decided inside the training rows."""

import numpy as np

from gastudy.learning.batch import Batch
from gastudy.learning.sample import Sample

FOLDS, STEPS = 4, 50
# No input's prior variance falls below this share of the average: one that says nothing alone may matter in company.
LEAST_RELEVANCE = 0.2
# Input weights get this share of the output weights' variance, so hidden units bend only where the data insist.
INPUT_VARIANCE = 0.2
# In units of log-likelihood.
STEP_HANDICAP = 0.5
NETWORK_DECAYS = np.array([0.05, 0.2, 0.6, 2, 6])
# These can shrink a network to almost nothing: right for predicting from a table that tells little, but no use for
# ranking its inputs.
PREDICTING_DECAYS = np.array([0.05, 0.2, 0.6, 2, 5, 10, 20])


def prior_variances(scaled: np.ndarray, sample: Sample, trains_on: np.ndarray | None = None) -> np.ndarray:
    """Of the weights that leave each input, for each set of training rows (by default, all): (sets, inputs).

    The variance grows with the squared z-score of the input's own association with the outcome, so that weak inputs
    shrink most. A weight's decay is the overall decay divided by it.
    """
    sample_weight = sample.sample_weight[None] if trains_on is None else sample.sample_weight * trains_on[:, None, :]
    shares = (sample.y_true * sample_weight).sum(axis=2, keepdims=True) / sample_weight.sum(axis=2, keepdims=True).clip(
        1
    )
    centred = (sample.y_true - shares) * sample_weight
    z_squared = (centred @ scaled) ** 2 / (centred**2).sum(axis=2, keepdims=True).clip(1e-9)
    relevance = z_squared.mean(axis=1) * sample.inverse_design_effect + 2
    return INPUT_VARIANCE * np.maximum(relevance / relevance.mean(axis=1, keepdims=True), LEAST_RELEVANCE)


def choose_decay(
    scaled: np.ndarray, sample: Sample, hidden: int, rng: np.random.Generator, decays: np.ndarray = NETWORK_DECAYS
) -> float:
    """The overall decay with the lowest loss on inner folds, each with prior variances from its own training rows."""
    # Many inputs for each row call for more shrinkage, and so do repeated records, which overstate the evidence.
    candidates = decays * (max(1, scaled.shape[1] / len(sample)) / sample.inverse_design_effect) ** 0.5
    held_out = sample.inner_folds(FOLDS, rng)
    if not len(held_out):
        return float(np.median(candidates))
    variances = prior_variances(scaled, sample, ~held_out)
    if is_wide(scaled):
        # Each fold's prior has its own axes, on which one decay serves for all the weights.
        losses = np.zeros(len(candidates))
        for widths, rows in zip(np.sqrt(variances), held_out, strict=True):
            turned = on_axes((scaled * widths).astype(np.float32))[0]
            losses += _inner_losses(
                Batch.of(turned, sample, hidden), candidates, np.ones_like(turned[:1]), rows[None], rng
            )
    else:
        # Rprop's first steps are of one size, which suits weights on inputs that carry their prior's scale.
        batch = Batch.of(scaled * INPUT_VARIANCE**0.5, sample, hidden)
        losses = _inner_losses(batch, candidates, INPUT_VARIANCE / variances, held_out, rng)
    # Short inner training hides how a weakly shrunk network goes on to overfit, so each step down must earn its place.
    handicap = STEP_HANDICAP * np.arange(len(candidates))[::-1]
    return float(candidates[(losses + handicap).argmin()])


def _inner_losses(
    batch: Batch, candidates: np.ndarray, by_input: np.ndarray, held_out: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Each candidate's loss on the held-out rows, where `by_input`, (folds, inputs), multiplies it for each input."""
    penalties = batch.by_weight(by_input, output_bias=0)
    decay = (candidates[:, None, None] * penalties).reshape(-1, batch.n_weights).astype(np.float32)
    start, trains_on = batch.nguyen_widrow(1, rng), np.tile(~held_out, (len(candidates), 1))
    genes = batch.train(start.repeat(len(decay), axis=0), steps=STEPS, trains_on=trains_on, decay=decay)
    return (batch.row_losses(batch.activations(genes)) * ~trains_on).reshape(len(candidates), -1).sum(axis=1)


def principal_axes(columns: np.ndarray) -> np.ndarray:
    """Orthonormal axes, (sets, axes, columns), for (sets, columns, rows). A wide table needs only one for each row."""
    rows = columns.transpose(0, 2, 1)
    if columns.shape[1] <= columns.shape[2]:
        return np.linalg.eigh(columns @ rows)[1].transpose(0, 2, 1)
    sizes, mixtures = np.linalg.eigh(rows @ columns)
    is_real = sizes > 100 * np.finfo(sizes.dtype).eps * sizes[:, -1:]
    return (mixtures * (is_real / np.sqrt(np.where(is_real, sizes, 1)))[:, None, :]).transpose(0, 2, 1) @ rows


def is_wide(scaled: np.ndarray) -> bool:
    """Whether training on the axes repays finding them."""
    return scaled.shape[1] > 2 * len(scaled)


def on_axes(scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows' places on the principal axes, and those axes, (axes, columns)."""
    axes = principal_axes(scaled.T[None])[0]
    return scaled @ axes.T, axes
