"""Scoring masks over the features by networks on inner folds."""

import numpy as np

from gastudy.learning.batch import Batch
from gastudy.learning.sample import Sample
from gastudy.learning.selection.selector import inner_auc

# A search trains thousands of networks, so they are small, and get few Rprop steps.
HIDDEN = 6
STEPS = 28
# With many outputs, a network has a few more hidden units than outputs, up to a limit.
SPARE_HIDDEN = 2
MOST_HIDDEN = 12
# An input's decay grows with this power of the number of inputs, or every large panel would overfit and look bad.
INPUT_DECAY = 0.5
INPUT_DECAY_POWER = 1.5
OTHER_DECAY = 0.5
# The starting biases lie evenly on both sides of zero, so that the hidden units can curve either way from the start.
START_BIAS_RANGE = (-2, 2)
# The starting weights that leave no input are shrunk by this, so that no class is ruled out.
START_SCALE = 0.5


class InnerNetworks:
    """Scores masks by small networks on inner folds, all trained in one batch and from the same starting weights."""

    def __init__(self, scaled: np.ndarray, sample: Sample, held_out: np.ndarray, rng: np.random.Generator) -> None:
        self.scaled = scaled
        self.sample = sample
        self.held_out = held_out
        self.hidden = min(max(HIDDEN, sample.n_outputs + SPARE_HIDDEN), MOST_HIDDEN)
        self.with_all_inputs = Batch.of(scaled, sample, self.hidden)
        self.start = rng.standard_normal((1, self.with_all_inputs.n_weights), dtype=np.float32)
        first_layer, _ = self.with_all_inputs.layers(self.start)
        first_layer[..., -1] = np.linspace(*START_BIAS_RANGE, self.hidden)

    def losses(self, masks: np.ndarray) -> np.ndarray:
        """Each mask's mean cross-entropy on the held-out rows."""
        batch, activations = self._train(masks)
        held_out_losses = batch.row_losses(activations) * self.held_out  # (masks, folds, rows)
        by_row = held_out_losses.sum(axis=1)
        return by_row.sum(axis=1) / self.held_out.sum()

    def auc(self, mask: np.ndarray) -> float | None:
        """One mask's AUC on the held-out rows."""
        batch, activations = self._train(mask[None])
        return inner_auc(batch.outputs(activations[0]), self.held_out, self.sample)

    def _train(self, masks: np.ndarray) -> tuple[Batch, np.ndarray]:
        """Train a network for each mask and fold. Their activations are (masks, folds, outputs, rows), on all rows."""
        n_folds = len(self.held_out)
        column_masks = masks[:, self.sample.feature_of_column]
        n_inputs = column_masks.sum(axis=1, keepdims=True)
        # The batch leaves out the columns that no mask has.
        used = column_masks.sum(axis=0) > 0
        input_masks = column_masks[:, used]
        batch = Batch.of(self.scaled[:, used], self.sample, self.hidden)

        # Each of these is (masks, weights).
        free = batch.by_weight(input_masks)
        start_scale = batch.by_weight(input_masks / np.sqrt(n_inputs), others=START_SCALE, output_bias=0)
        start = self.with_all_inputs.of_inputs(self.start, used) * start_scale
        decay = batch.by_weight(INPUT_DECAY * n_inputs**INPUT_DECAY_POWER, others=OTHER_DECAY, output_bias=0)
        # Repeated records overstate the evidence, and so call for more shrinkage.
        decay = decay / self.sample.inverse_design_effect**0.5

        weights = batch.train(
            start.repeat(n_folds, axis=0),
            steps=STEPS,
            trains_on=np.tile(~self.held_out, (len(masks), 1)),
            decay=decay.repeat(n_folds, axis=0),
            free=free.repeat(n_folds, axis=0),
        )
        return batch, batch.activations(weights).reshape(len(masks), n_folds, *batch.y_true.shape)
