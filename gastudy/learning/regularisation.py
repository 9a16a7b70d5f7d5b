"""How hard the `tuned` models shrink their weights, decided inside the training rows.

The rotation to principal axes is here too: it leaves a ridge penalty as it is, and makes a wide table cheap.
"""

import numpy as np

from gastudy.learning.batch import Batch
from gastudy.learning.sample import Sample

# The inner folds that choose a decay, and the Rprop steps that each of their networks gets.
FOLDS = 4
STEPS = 50
# An input's *relevance* is its squared z-score plus this. Noise has a squared z-score of about 1, so it gains little.
BASE_RELEVANCE = 2
# No input's prior variance falls below this share of the average: an input that is useless alone may help with others.
LEAST_RELEVANCE = 0.2
# Input weights get this share of the output weights' variance, so hidden units stay near linear unless the data insist.
INPUT_VARIANCE = 0.2
# Each step to a weaker penalty must gain this much log-likelihood on the inner folds.
STEP_HANDICAP = 0.5
# The decays that the inner folds choose among.
NETWORK_DECAYS = np.array([0.05, 0.2, 0.6, 2, 6])
# The decays for a network that predicts. The strongest shrink it to almost nothing, which suits a table with little
# signal, but would leave a selector no differences by which to rank the inputs.
PREDICTING_DECAYS = np.array([0.05, 0.2, 0.6, 2, 5, 10, 20])
# With more columns than this for each row, training on the principal axes repays finding them.
WIDE_COLUMNS_PER_ROW = 2
# An eigenvalue within this many rounding errors of zero, relative to the largest, belongs to no real axis.
ROUNDING_ERRORS = 100


def prior_variances(scaled: np.ndarray, sample: Sample, trains_on: np.ndarray | None = None) -> np.ndarray:
    """The prior variance of the weights that leave each input, for each set of training rows: (sets, inputs).

    The variance grows with the squared z-score of the input's own association with the outcome, so that weak inputs
    shrink most. A weight's decay is the overall decay divided by it. `trains_on`, (sets, rows), marks each set's rows;
    by default there is one set, of all.
    """
    sample_weight = sample.sample_weight[None]  # (sets, outputs, rows)
    if trains_on is not None:
        sample_weight = sample_weight * trains_on[:, None, :]
    total_weights = sample_weight.sum(axis=2, keepdims=True).clip(1)
    shares = (sample.y_true * sample_weight).sum(axis=2, keepdims=True) / total_weights
    residuals = (sample.y_true - shares) * sample_weight

    # The score test of each input alone, (sets, outputs, inputs).
    z_squared = (residuals @ scaled) ** 2 / (residuals**2).sum(axis=2, keepdims=True).clip(1e-9)
    relevance = z_squared.mean(axis=1) * sample.inverse_design_effect + BASE_RELEVANCE
    relative_relevance = relevance / relevance.mean(axis=1, keepdims=True)
    return INPUT_VARIANCE * np.maximum(relative_relevance, LEAST_RELEVANCE)


def choose_decay(
    scaled: np.ndarray,
    sample: Sample,
    hidden: int,
    rng: np.random.Generator,
    decays: np.ndarray = NETWORK_DECAYS,
    own_output_weight: float = 0.0,
) -> float:
    """The overall decay with the lowest loss on inner folds, each with prior variances from its own training rows."""
    # Many inputs for each row call for more shrinkage, and so do repeated records, which overstate the evidence.
    inputs_per_row = scaled.shape[1] / len(sample)
    candidates = decays * (max(1, inputs_per_row) / sample.inverse_design_effect) ** 0.5
    held_out = sample.inner_folds(FOLDS, rng)
    if len(held_out) == 0:
        return float(np.median(candidates))

    variances = prior_variances(scaled, sample, ~held_out)
    if is_wide(scaled):
        # Each fold's prior has its own axes, on which one decay serves for all the weights.
        losses = np.zeros(len(candidates))
        for prior_sds, fold_rows in zip(np.sqrt(variances), held_out, strict=True):
            rotated, _ = on_axes((scaled * prior_sds).astype(np.float32))
            batch = Batch.of(rotated, sample, hidden, own_output_weight=own_output_weight)
            same_for_all = np.ones_like(rotated[:1])
            losses += _inner_losses(batch, candidates, same_for_all, fold_rows[None], rng)
    else:
        # Rprop's first steps are of one size, which suits weights on inputs that carry their prior's scale.
        batch = Batch.of(scaled * INPUT_VARIANCE**0.5, sample, hidden, own_output_weight=own_output_weight)
        losses = _inner_losses(batch, candidates, INPUT_VARIANCE / variances, held_out, rng)

    # The inner networks train too briefly to show all their overfitting, so add a handicap for each weaker decay.
    steps_below_strongest = np.arange(len(candidates))[::-1]
    best = (losses + STEP_HANDICAP * steps_below_strongest).argmin()
    return float(candidates[best])


def _inner_losses(
    batch: Batch, candidates: np.ndarray, input_factors: np.ndarray, held_out: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Each candidate decay's loss on the held-out rows. `input_factors`, (folds, inputs), multiplies it by input.

    One network is trained for each candidate and fold, all from the same start.
    """
    weight_factors = batch.by_weight(input_factors, output_bias=0)  # (folds, weights)
    decay = candidates[:, None, None] * weight_factors  # (candidates, folds, weights)
    decay = decay.reshape(-1, batch.n_weights).astype(np.float32)
    trains_on = np.tile(~held_out, (len(candidates), 1))
    start = batch.nguyen_widrow(1, rng).repeat(len(decay), axis=0)

    weights = batch.train(start, steps=STEPS, trains_on=trains_on, decay=decay)
    row_losses = batch.row_losses(batch.activations(weights))  # (candidates × folds, rows)
    held_out_losses = np.where(trains_on, 0, row_losses)
    return held_out_losses.reshape(len(candidates), -1).sum(axis=1)


def principal_axes(columns: np.ndarray) -> np.ndarray:
    """Orthonormal axes, (sets, axes, columns), for (sets, columns, rows). A wide table needs only one for each row."""
    _, n_columns, n_rows = columns.shape
    rows = columns.transpose(0, 2, 1)
    if n_columns <= n_rows:
        _, eigenvectors = np.linalg.eigh(columns @ rows)
        return eigenvectors.transpose(0, 2, 1)

    # Each axis is a mixture of the rows, so the smaller (rows, rows) matrix yields them. Spurious axes become zero.
    eigenvalues, mixtures = np.linalg.eigh(rows @ columns)
    largest = eigenvalues[:, -1:]
    is_real = eigenvalues > ROUNDING_ERRORS * np.finfo(eigenvalues.dtype).eps * largest
    lengths = np.sqrt(np.where(is_real, eigenvalues, np.inf))
    unit_mixtures = mixtures * (1 / lengths)[:, None, :]
    return unit_mixtures.transpose(0, 2, 1) @ rows


def is_wide(scaled: np.ndarray) -> bool:
    """Whether a network should be trained on the principal axes of these (rows, columns)."""
    n_rows, n_columns = scaled.shape
    return n_columns > WIDE_COLUMNS_PER_ROW * n_rows


def on_axes(scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows' coordinates on the principal axes, (rows, axes), and those axes, (axes, columns)."""
    (axes,) = principal_axes(scaled.T[None])
    return scaled @ axes.T, axes
