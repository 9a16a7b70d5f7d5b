"""Scoring masks over the features by networks on inner folds."""

import numpy as np

from gastudy.evaluation.auc import auc
from gastudy.learning.batch import Batch
from gastudy.learning.sample import Sample

HIDDEN, STEPS = 6, 28
# Each input's decay also grows with the number of inputs; otherwise every large panel would overfit and look bad.
INPUT_DECAY, OUTPUT_DECAY = 0.5, 0.5


class InnerNetworks:
    """Scores masks by small networks on inner folds, all trained in one batch and from the same starting weights."""

    def __init__(self, scaled: np.ndarray, sample: Sample, held_out: np.ndarray, rng: np.random.Generator) -> None:
        self.scaled, self.sample, self.held_out = scaled, sample, held_out
        self.hidden = min(max(HIDDEN, sample.n_outputs + 2), 2 * HIDDEN)
        self.whole = Batch.of(scaled, sample, self.hidden)
        self.start = rng.standard_normal((1, self.whole.n_weights), dtype=np.float32)
        # Biases on both sides of zero, so that the hidden units can bend either way from the first step.
        self.whole.layers(self.start)[0][..., -1] = np.linspace(-2, 2, self.hidden)

    def held_out_activations(self, masks: np.ndarray) -> tuple[Batch, np.ndarray]:
        """(masks, folds, outputs, rows); only the rows that a fold holds out are free of its training."""
        columns = masks[:, self.sample.feature_of_column]
        used, folds = columns.sum(axis=0) > 0, len(self.held_out)
        batch = Batch.of(self.scaled[:, used], self.sample, self.hidden)
        widths = columns.sum(axis=1, keepdims=True)
        start = self.whole.of_inputs(self.start, used) * batch.by_weight(columns[:, used] / np.sqrt(widths), 0.5, 0)
        decay = (
            batch.by_weight(INPUT_DECAY * widths**1.5, OUTPUT_DECAY, output_bias=0)
            / self.sample.inverse_design_effect**0.5
        )
        genes = batch.train(
            start.repeat(folds, axis=0),
            steps=STEPS,
            trains_on=np.tile(~self.held_out, (len(masks), 1)),
            decay=decay.repeat(folds, axis=0),
            free=batch.by_weight(columns[:, used]).repeat(folds, axis=0),
        )
        return batch, batch.activations(genes).reshape(len(masks), folds, *batch.y_true.shape)

    def losses(self, masks: np.ndarray) -> np.ndarray:
        """The mean cross-entropy of the held-out rows."""
        batch, activations = self.held_out_activations(masks)
        return (batch.row_losses(activations) * self.held_out).sum(axis=1).sum(axis=1) / self.held_out.sum()

    def auc(self, mask: np.ndarray) -> float | None:
        batch, activations = self.held_out_activations(mask[None])
        return inner_auc(batch.outputs(activations[0]), self.held_out, self.sample)


def inner_auc(outputs: np.ndarray, held_out: np.ndarray, sample: Sample) -> float | None:
    """The AUC of (folds, outputs, rows) on the held-out rows. It guided the search, so it flatters the model."""
    pooled = (outputs * held_out[:, None, :]).sum(axis=0) / held_out.sum(axis=0).clip(1)
    scored = (sample.sample_weight > 0) & held_out.any(axis=0)
    areas = [
        auc(y_true[rows], output[rows], sample_weight[rows])
        for y_true, sample_weight, output, rows in zip(sample.y_true, sample.sample_weight, pooled, scored, strict=True)
        if 0 < y_true[rows].sum() < rows.sum()
    ]
    return float(np.mean(areas)) if areas else None
