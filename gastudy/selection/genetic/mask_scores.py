"""Two ways to score masks over the features: in closed form, and by networks on inner folds."""

from collections.abc import Callable

import numpy as np
from scipy.special import chdtri
from sklearn.metrics import roc_auc_score

from gastudy.learning.batch import Batch
from gastudy.learning.sample import Sample
from gastudy.selection.scatter import Scatter

# Of the features that the closed form lets in, about this share may be noise.
FALSE_DISCOVERY_RATE = 0.2
HIDDEN, STEPS = 6, 28
# Each input's decay also grows with the number of inputs; otherwise every large panel would overfit and look bad.
INPUT_DECAY, OUTPUT_DECAY = 0.5, 0.5


class Cached:
    """Scores each distinct mask once, and remembers them all."""

    def __init__(self, score: Callable[[np.ndarray], np.ndarray]) -> None:
        self.score = score
        self.known: dict[bytes, float] = {}

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        keys = [mask.tobytes() for mask in masks]
        new = {key: place for place, key in enumerate(keys) if key not in self.known}
        if new:
            self.known.update(zip(new, self.score(masks[list(new.values())]).tolist(), strict=True))
        return np.array([self.known[key] for key in keys])

    def masks(self) -> np.ndarray:
        return np.frombuffer(b"".join(self.known), dtype=bool).reshape(len(self.known), -1)


class LinearEvidence:
    """Bartlett's chi-square for Wilks' lambda, less a false-discovery penalty; higher is better.

    The k-th of d features must be significant at the level qk/d, so the bar falls as real effects are found. A feature
    that stands out on its own, after Bonferroni's correction, is no discovery in doubt: it pays only Akaike's penalty.
    """

    def __init__(self, scatter: Scatter, sample: Sample) -> None:
        self.scatter, self.sample = scatter, sample
        self.n_patients, self.contrasts = len(sample) * sample.patient_share, max(scatter.cross.shape[1], 1)
        levels = FALSE_DISCOVERY_RATE * np.arange(1, len(sample.blocks) + 1) / len(sample.blocks)
        penalties = chdtri(self.contrasts, levels)
        self.penalty_by_size = np.r_[0, np.cumsum(penalties)]
        self.rebate_by_count = np.r_[0, np.cumsum((penalties - 2 * self.contrasts).clip(0))]
        alone = self.n_patients * np.bincount(sample.feature_of_column, np.square(scatter.cross).sum(axis=1))
        self.stands_out = alone > chdtri(self.contrasts * np.bincount(sample.feature_of_column), 0.05 / len(alone))

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        columns = masks[:, self.sample.feature_of_column]
        sizes, widths = masks.sum(axis=1), columns.sum(axis=1)
        log_wilks = np.log1p(-self.scatter.squared_correlations(columns)).sum(axis=1)
        chi_square = -(self.n_patients - 1 - (widths + self.contrasts + 1) / 2).clip(1) * log_wilks
        penalty = self.penalty_by_size[sizes] - self.rebate_by_count[(masks & self.stands_out).sum(axis=1)]
        return chi_square - penalty - 2 * self.contrasts * (widths - sizes)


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
        decay = batch.by_weight(INPUT_DECAY * widths**1.5, OUTPUT_DECAY, output_bias=0) / self.sample.patient_share**0.5
        genes = batch.train(
            start.repeat(folds, axis=0),
            steps=STEPS,
            trains_on=np.tile(~self.held_out, (len(masks), 1)),
            decay=decay.repeat(folds, axis=0),
            free=batch.by_weight(columns[:, used]).repeat(folds, axis=0),
        )
        return batch, batch.activations(genes).reshape(len(masks), folds, *batch.desired.shape)

    def row_losses(self, masks: np.ndarray) -> np.ndarray:
        """Each row's held-out cross-entropy, (masks, rows); 0 for a row that no fold holds out."""
        batch, activations = self.held_out_activations(masks)
        return (batch.row_losses(activations) * self.held_out).sum(axis=1) / self.held_out.sum(axis=0).clip(1)

    def losses(self, masks: np.ndarray) -> np.ndarray:
        return self.row_losses(masks).sum(axis=1) / self.held_out.any(axis=0).sum()

    def auc(self, mask: np.ndarray) -> float | None:
        batch, activations = self.held_out_activations(mask[None])
        return inner_auc(batch.outputs(activations[0]), self.held_out, self.sample)


def inner_auc(outputs: np.ndarray, held_out: np.ndarray, sample: Sample) -> float | None:
    """The AUC of (folds, outputs, rows) on the held-out rows. It guided the search, so it flatters the model."""
    pooled = (outputs * held_out[:, None, :]).sum(axis=0) / held_out.sum(axis=0).clip(1)
    scored = (sample.known > 0) & held_out.any(axis=0)
    areas = [
        roc_auc_score(desired[rows], output[rows])
        for desired, output, rows in zip(sample.desired, pooled, scored, strict=True)
        if 0 < desired[rows].sum() < rows.sum()
    ]
    return float(np.mean(areas)) if areas else None


def paired_z(gains: np.ndarray, groups: np.ndarray) -> float:
    """How many standard errors the sum of the rows' gains lies above zero, counting each group once."""
    by_group = np.bincount(np.unique(groups, return_inverse=True)[1], gains)
    return float(by_group.sum() / (by_group.std() * np.sqrt(len(by_group)) + 1e-12))
