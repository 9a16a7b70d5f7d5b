"""One stage of input reduction: new networks on the inputs that are left, and the verdict on them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gastudy.learning.batch import Batch
from gastudy.learning.regularisation import choose_decay, prior_variances
from gastudy.learning.sample import Sample
from gastudy.learning.selection.genetic.mask_scores import inner_auc
from gastudy.model.scaling import network_inputs
from gastudy.model.sensitivity import sensitivities

FOLDS = 5
# Under inner validation, a cut went too far if the loss is above the best so far by this share of the outcome's
# entropy and this many standard errors. Small rises are common among noise inputs, and must not end the path early.
LOSING_SHARE, LOSING_Z = 0.05, 2.0
EPOCHS_BETWEEN_CHECKS = 25
# With far more inputs than rows a network sees only what each tells alone, so `tuned` starts from the best by that.
MOST_FOR_EACH_ROW, NEVER_SCREENED = 2, 200


@dataclass(frozen=True, eq=False)
class Stage:
    """Each inner fold has a network and a mask of its own, all of one size; the last is for all the training rows."""

    trainer: "StageTrainer"
    masks: np.ndarray
    batch: Batch
    used: np.ndarray
    genes: np.ndarray
    epochs: int

    @property
    def size(self) -> int:
        return int(self.masks[-1].sum())

    @cached_property
    def activations(self) -> np.ndarray:
        return self.batch.activations(self.genes)

    @property
    def error(self) -> float:
        """The farthest that any training output lies from its 0/1 target."""
        outputs = self.batch.outputs(self.activations[-1]).clip(0, 1)
        return float(np.abs((outputs - self.batch.y_true) * (self.batch.sample_weight > 0)).max())

    @cached_property
    def row_losses(self) -> np.ndarray:
        return (self.batch.row_losses(self.activations[:-1]) * self.trainer.held_out).sum(axis=0)

    @property
    def inner_loss(self) -> float | None:
        return float(self.row_losses.sum() / self.trainer.held_out.sum()) if len(self.trainer.held_out) else None

    def inner_auc(self) -> float | None:
        return inner_auc(self.batch.outputs(self.activations[:-1]), self.trainer.held_out, self.trainer.sample)

    @cached_property
    def importances(self) -> np.ndarray:
        """The fifth measure per standard deviation, (networks, features), each network on its own training rows."""
        trainer, importances = self.trainer, np.zeros(self.masks.shape)
        X, place = trainer.sample.X[:, self.used], np.cumsum(self.used) - 1
        features = list(trainer.sample.blocks.values())
        rescale, asinh = trainer.rescale.of_columns(self.used), trainer.asinh and trainer.asinh.of_columns(self.used)
        for row, mask, genes, rows in zip(importances, self.masks, self.genes, trainer.trains_on, strict=True):
            blocks = {str(feature): place[features[feature]].tolist() for feature in np.flatnonzero(mask)}
            network = self.batch.to_network(genes, rescale, asinh)
            row[mask] = list(sensitivities(network, X[rows], blocks, trainer.shift).importance.values())
        return importances

    def strongest(self, count: int) -> np.ndarray:
        """Masks of each network's `count` most significant inputs, after those that are forced in."""
        return self.trainer.highest(np.where(self.masks, self.importances, -1), count)


class StageTrainer:
    """Trains stages and judges them by one of the two stopping rules."""

    def __init__(self, sample: Sample, always: np.ndarray, settings: dict[str, Any], rng: np.random.Generator) -> None:
        self.sample, self.always = sample, always
        self.shift, self.hidden, self.epochs = settings["shift"], settings["hidden"], settings["epochs"]
        self.by_tolerance, self.tolerance = settings["stop"] == "tolerance", settings["tolerance"]
        self.squared = settings["preset"] == "paper"
        self.scaled, self.rescale, self.asinh = network_inputs(sample.X, settings["preset"])
        self.held_out = sample.inner_folds(FOLDS, rng)[: 0 if self.by_tolerance else None]
        self.trains_on = np.vstack([~self.held_out, np.ones(len(sample), dtype=bool)])
        self.variances = prior_variances(self.scaled, sample, self.trains_on)
        self.decay = 0.0 if self.squared or self.by_tolerance else choose_decay(self.scaled, sample, self.hidden, rng)
        self.whole = Batch.of(self.scaled, sample, self.hidden)
        self.start = self.whole.nguyen_widrow(1, rng)

    @cached_property
    def alone(self) -> np.ndarray:
        """What each feature tells by itself, (networks, features), on each network's own training rows."""
        relevance = np.zeros((len(self.trains_on), len(self.always)))
        np.maximum.at(relevance.T, self.sample.feature_of_column, self.variances.T)
        return relevance

    def highest(self, scores: np.ndarray, count: int) -> np.ndarray:
        return np.argsort(np.argsort(-np.where(self.always, np.inf, scores), axis=1, kind="stable"), axis=1) < count

    def first_stage(self) -> Stage:
        most = max(MOST_FOR_EACH_ROW * len(self.sample), NEVER_SCREENED) + int(self.always.sum())
        return self.train(self.highest(self.alone, len(self.always) if self.squared or self.by_tolerance else most))

    def train(self, masks: np.ndarray) -> Stage:
        columns = masks[:, self.sample.feature_of_column]
        used = columns.sum(axis=0) > 0
        batch = Batch.of(self.scaled[:, used], self.sample, self.hidden, squared=self.squared)
        free = batch.by_weight(columns[:, used])
        decay = self.decay * batch.by_weight(1 / self.variances[:, used], output_bias=0)
        # Every stage starts from the same weights, so that stages differ by their inputs and not by luck.
        genes = self.whole.of_inputs(self.start, used) * batch.by_weight(
            0.5 * np.sqrt(len(used) / columns.sum(axis=1, keepdims=True)) * columns[:, used]
        )
        steps, epochs = EPOCHS_BETWEEN_CHECKS if self.by_tolerance else self.epochs, 0
        while True:
            steps = min(steps, self.epochs - epochs)
            genes = batch.train(genes, steps=steps, trains_on=self.trains_on, decay=decay, free=free)
            epochs += steps
            stage = Stage(self, masks, batch, used, genes, epochs)
            if epochs >= self.epochs or stage.error <= self.tolerance:
                return stage
            steps = epochs

    def accepts(self, stage: Stage, accepted: list[Stage]) -> bool:
        """Whether a stage is accurate enough, given the stages accepted so far; the first has every input."""
        if not len(self.held_out):
            return stage.error <= max(self.tolerance, accepted[0].error)
        rise = stage.row_losses - self.best(accepted).row_losses - LOSING_SHARE * self.sample.entropy
        return paired_z(rise, self.sample.groups) <= LOSING_Z

    def best(self, stages: list[Stage]) -> Stage:
        if len(self.held_out):
            return min(stages, key=lambda stage: (stage.inner_loss, stage.size))
        return min(stages, key=lambda stage: stage.size)


def paired_z(gains: np.ndarray, groups: np.ndarray) -> float:
    """How many standard errors the sum of the rows' gains lies above zero, counting each group once."""
    by_group = np.bincount(np.unique(groups, return_inverse=True)[1], gains)
    return float(by_group.sum() / (by_group.std() * np.sqrt(len(by_group)) + 1e-12))
