"""How hard the `tuned` networks shrink their weights, decided inside the training rows."""

import numpy as np

from gastudy.networks.batch import Batch
from gastudy.networks.sample import Sample

FOLDS, STEPS = 4, 50
# No input's prior variance falls below this share of the average: one that says nothing alone may matter in company.
LEAST_RELEVANCE = 0.2


def relevance(scaled: np.ndarray, sample: Sample, trains_on: np.ndarray) -> np.ndarray:
    """Each input's prior variance relative to the average, for each set of training rows: (sets, inputs).

    It grows with the squared z-score of the input's own association with the outcome, so weak inputs shrink most.
    """
    counted = sample.known * trains_on[:, None, :]
    shares = (sample.desired * counted).sum(axis=2, keepdims=True) / counted.sum(axis=2, keepdims=True).clip(1)
    centred = (sample.desired - shares) * counted
    z_squared = (centred @ scaled) ** 2 / (centred**2).sum(axis=2, keepdims=True).clip(1e-9)
    variance = z_squared.mean(axis=1) * sample.patient_share + 2
    return np.maximum(variance / variance.mean(axis=1, keepdims=True), LEAST_RELEVANCE)


def overall_relevance(scaled: np.ndarray, sample: Sample) -> np.ndarray:
    return relevance(scaled, sample, np.ones((1, len(sample))))[0]


def choose_decay(
    scaled: np.ndarray, gain: float, sample: Sample, hidden: int, candidates: np.ndarray, rng: np.random.Generator
) -> float:
    """The weight decay with the lowest loss on inner folds, for a network that will see `scaled * gain * √relevance`.

    Each fold works out the relevances from its own training rows.
    """
    # Many inputs for each row call for more shrinkage, and so do repeated records, which overstate the evidence.
    candidates = candidates * max(1, scaled.shape[1] / len(sample)) / sample.patient_share**0.5
    held_out = sample.inner_folds(FOLDS, rng)
    if not len(held_out):
        return float(np.median(candidates))
    batch = Batch.of(scaled * gain, sample, hidden)
    penalties = batch.by_weight(1 / relevance(scaled, sample, ~held_out), output_bias=0)
    decay = (candidates[:, None, None] * penalties).reshape(-1, batch.n_weights).astype(np.float32)
    start = batch.nguyen_widrow(1, rng) if hidden else np.zeros((1, batch.n_weights), dtype=np.float32)
    trains_on = np.tile(~held_out, (len(candidates), 1))
    genes = batch.train(start.repeat(len(decay), axis=0), steps=STEPS, trains_on=trains_on, decay=decay)
    losses = batch.row_losses(batch.activations(genes)) * ~trains_on
    return float(candidates[losses.reshape(len(candidates), -1).sum(axis=1).argmin()])
