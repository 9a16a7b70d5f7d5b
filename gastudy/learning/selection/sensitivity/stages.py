"""One stage of input reduction: new networks on the inputs that are left, and whether they are accurate enough.

The reduction is rerun inside each inner fold, so that no fold's inputs are chosen on the rows that score it. A stage
therefore has a network and a mask for each fold, and a last pair for all the training rows. Its masks are of one size.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gastudy.learning.batch import Batch
from gastudy.learning.regularisation import choose_decay, prior_variances
from gastudy.learning.sample import Sample
from gastudy.learning.selection.selector import inner_auc
from gastudy.model.scaling import network_inputs
from gastudy.model.sensitivity import sensitivities

FOLDS = 5
# Under inner validation, a cut went too far if the loss is above the best so far by this share of the outcome's
# entropy and this many standard errors. Small rises are common among noise inputs, and must not end the path early.
LOSING_SHARE = 0.05
LOSING_Z = 2.0
# The tolerance is first checked after this many epochs, and then each time that their number has doubled.
EPOCHS_BEFORE_FIRST_CHECK = 25
# With far more inputs than rows, a network learns only univariate associations. So `tuned` first screens the features
# by univariate association. It keeps this many features for each row, and at least `NEVER_SCREENED`.
MOST_FOR_EACH_ROW = 2
NEVER_SCREENED = 200
# The starting weights on the inputs are shrunk by this, so that the hidden units begin nearly linear.
START_SCALE = 0.5

# Among a stage's networks and masks: the one for all the training rows, and those of the inner folds.
ALL_ROWS = -1
INNER_FOLDS = slice(None, -1)


@dataclass(frozen=True)
class StageSettings:
    """The parameters of `SensitivitySelector` that say how a stage is trained and judged."""

    preset: str
    stop: str
    tolerance: float
    shift: float
    hidden: int
    epochs: int


@dataclass(frozen=True, eq=False)
class ReductionStage:
    """Networks trained on one number of features.

    Attributes
    ----------
    trainer : StageTrainer
    masks : bool array of shape (networks, features)
    batch : Batch
        Its inputs are the columns under the mask `used`: those that any of the networks has.
    used : bool array of shape (columns,)
    weights : array of shape (networks, weights)
    epochs : int
    """

    trainer: "StageTrainer"
    masks: np.ndarray
    batch: Batch
    used: np.ndarray
    weights: np.ndarray
    epochs: int

    @property
    def mask(self) -> np.ndarray:
        """The features of the network for all the training rows."""
        return self.masks[ALL_ROWS]

    @property
    def size(self) -> int:
        return int(self.mask.sum())

    @cached_property
    def activations(self) -> np.ndarray:
        """(networks, outputs, rows)."""
        return self.batch.activations(self.weights)

    @property
    def error(self) -> float:
        """The farthest that any training output lies from its 0/1 target, which is the paper's measure of accuracy."""
        outputs = self.batch.outputs(self.activations[ALL_ROWS]).clip(0, 1)
        distances = np.abs(outputs - self.batch.y_true)
        is_labelled = self.batch.sample_weight > 0
        return float(distances[is_labelled].max(initial=0))

    @cached_property
    def row_losses(self) -> np.ndarray:
        """Each row's loss under the network of the fold that holds it out."""
        losses = self.batch.row_losses(self.activations[INNER_FOLDS])  # (folds, rows)
        return np.where(self.trainer.held_out, losses, 0).sum(axis=0)

    @property
    def inner_loss(self) -> float | None:
        """The mean of `row_losses`; None if there are no inner folds."""
        if not self.trainer.has_inner_folds:
            return None
        return float(self.row_losses.sum() / self.trainer.held_out.sum())

    def inner_auc(self) -> float | None:
        outputs = self.batch.outputs(self.activations[INNER_FOLDS])
        return inner_auc(outputs, self.trainer.held_out, self.trainer.sample)

    @cached_property
    def importances(self) -> np.ndarray:
        """The paper's fifth measure, mean |d| over rows and outputs, per standard deviation: (networks, features).

        Each network is measured on its own training rows. A feature that it lacks gets 0.
        """
        trainer = self.trainer
        X = trainer.sample.X[:, self.used]
        rescale = trainer.rescale.of_columns(self.used)
        asinh = None if trainer.asinh is None else trainer.asinh.of_columns(self.used)
        feature_columns = list(trainer.sample.blocks.values())
        position_among_used = np.cumsum(self.used) - 1

        importances = np.zeros(self.masks.shape)
        for network, mask in enumerate(self.masks):
            blocks = {}
            for feature in np.flatnonzero(mask):
                blocks[str(feature)] = position_among_used[feature_columns[feature]].tolist()
            predictor = self.batch.to_network(self.weights[network], rescale, asinh)
            measures = sensitivities(predictor, X[trainer.trains_on[network]], blocks, trainer.settings.shift)
            importances[network, mask] = list(measures.importance.values())
        return importances

    def most_significant(self, count: int) -> np.ndarray:
        """Masks of `count` of each network's features: the forced ones, and then the most significant."""
        return self.trainer.top_features(np.where(self.masks, self.importances, -1), count)


class StageTrainer:
    """Trains stages, and judges them by inner validation or, where there are no inner folds, by the tolerance."""

    def __init__(self, sample: Sample, always: np.ndarray, settings: StageSettings, rng: np.random.Generator) -> None:
        self.sample = sample
        self.always = always
        self.settings = settings
        self.stops_by_tolerance = settings.stop == "tolerance"
        self.has_squared_loss = settings.preset == "paper"
        # Only networks that are free to fit every row can meet a tolerance, and the paper's have no decay either.
        self.is_regularised = not (self.has_squared_loss or self.stops_by_tolerance)
        self.scaled, self.rescale, self.asinh = network_inputs(sample.X, settings.preset)

        # The folds are drawn under either rule, so that a seed's later draws do not depend on it.
        folds = sample.inner_folds(FOLDS, rng)
        self.held_out = folds[:0] if self.stops_by_tolerance else folds  # (folds, rows)
        self.trains_on = np.vstack([~self.held_out, np.ones(len(sample), dtype=bool)])  # (networks, rows)

        self.variances = prior_variances(self.scaled, sample, self.trains_on)  # (networks, columns)
        self.decay = choose_decay(self.scaled, sample, settings.hidden, rng) if self.is_regularised else 0.0
        self.with_all_inputs = Batch.of(self.scaled, sample, settings.hidden)
        self.start = self.with_all_inputs.nguyen_widrow(1, rng)

    @property
    def has_inner_folds(self) -> bool:
        return len(self.held_out) > 0

    @cached_property
    def univariate_relevance(self) -> np.ndarray:
        """What each feature's best column tells by itself, on each network's training rows: (networks, features)."""
        relevance = np.zeros((len(self.trains_on), len(self.always)))
        np.maximum.at(relevance.T, self.sample.feature_of_column, self.variances.T)
        return relevance

    def top_features(self, scores: np.ndarray, count: int) -> np.ndarray:
        """For (networks, features) scores, masks of `count` features: the forced ones, and then the highest."""
        priorities = np.where(self.always, np.inf, scores)
        best_first = np.argsort(-priorities, axis=1, kind="stable")
        ranks = np.argsort(best_first, axis=1)
        return ranks < count

    def first_stage(self) -> ReductionStage:
        """With every feature, unless the table is far wider than it is long."""
        count = len(self.always)
        if self.is_regularised:
            count = max(MOST_FOR_EACH_ROW * len(self.sample), NEVER_SCREENED) + int(self.always.sum())
        return self.train(self.top_features(self.univariate_relevance, count))

    def train(self, masks: np.ndarray) -> ReductionStage:
        """New networks on these (networks, features), trained to the epoch limit or until they meet the tolerance."""
        column_masks = masks[:, self.sample.feature_of_column]
        used = column_masks.sum(axis=0) > 0
        input_masks = column_masks[:, used]
        batch = Batch.of(self.scaled[:, used], self.sample, self.settings.hidden, squared=self.has_squared_loss)
        free = batch.by_weight(input_masks)
        decay = self.decay * batch.by_weight(1 / self.variances[:, used], output_bias=0)

        # Every stage starts from the same weights, so that stages differ by their inputs and not by luck. They are
        # scaled up to make good the inputs that are gone.
        n_inputs = column_masks.sum(axis=1, keepdims=True)
        start_scale = np.where(input_masks, START_SCALE * np.sqrt(len(used) / n_inputs), 0)
        weights = self.with_all_inputs.of_inputs(self.start, used) * batch.by_weight(start_scale)

        epoch_limit = self.settings.epochs
        next_check = min(EPOCHS_BEFORE_FIRST_CHECK, epoch_limit) if self.stops_by_tolerance else epoch_limit
        epochs = 0
        while True:
            weights = batch.train(weights, steps=next_check - epochs, trains_on=self.trains_on, decay=decay, free=free)
            epochs = next_check
            stage = ReductionStage(self, masks, batch, used, weights, epochs)
            if epochs == epoch_limit or stage.error <= self.settings.tolerance:
                return stage
            next_check = min(2 * epochs, epoch_limit)

    def accepts(self, stage: ReductionStage, accepted: list[ReductionStage]) -> bool:
        """Whether a stage is accurate enough, given the stages accepted so far."""
        if not self.has_inner_folds:
            # If even the first stage missed the tolerance, require only that stage's error.
            return stage.error <= max(self.settings.tolerance, accepted[0].error)
        rise = stage.row_losses - self.best(accepted).row_losses
        beyond_allowance = rise - LOSING_SHARE * self.sample.entropy
        return paired_z(beyond_allowance, self.sample.groups) <= LOSING_Z

    def best(self, stages: list[ReductionStage]) -> ReductionStage:
        """The stage with the lowest inner loss or, with no inner folds, the fewest features."""
        if self.has_inner_folds:
            return min(stages, key=lambda stage: (stage.inner_loss, stage.size))
        return min(stages, key=lambda stage: stage.size)


def paired_z(differences: np.ndarray, groups: np.ndarray) -> float:
    """How many standard errors the sum of the rows' differences lies above zero, counting each group once."""
    _, group_of_row = np.unique(groups, return_inverse=True)
    by_group = np.bincount(group_of_row, weights=differences)
    standard_error = by_group.std() * np.sqrt(len(by_group))
    return float(by_group.sum() / (standard_error + 1e-12))
