"""Training one recipe: impute, encode, select, classify and choose the threshold.

Everything that sees an outcome here is handed training rows and no others.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from time import perf_counter
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.prices import costs_within
from gastudy.evaluation.rubin import imputations_needed
from gastudy.evaluation.splits import derive_seed, inner_splits
from gastudy.model.earlier_risks import EarlierRisks
from gastudy.model.encoder import Encoder
from gastudy.model.imputation.imputers import Imputer, MedianImputer
from gastudy.model.imputation.training import TrainingImputation
from gastudy.model.part import Part
from gastudy.model.pathway_part import PathwayPart, with_stages
from gastudy.model.predictors import Recalibrated
from gastudy.outcome.outcome import Outcome
from gastudy.study.config.recipes import Recipe, Step
from gastudy.study.decisions import TrainingRisks, choose_decisions, likeliest_class
from gastudy.study.plan import Study
from gastudy.study.prevalence import before_correction, corrected, population_weights, prior_correction

if TYPE_CHECKING:
    from gastudy.learning.classifiers.classifier import Classifier
    from gastudy.learning.estimator import Estimator
    from gastudy.learning.selection.selector import Selector

# Each inner fold that helps to choose a threshold costs a whole further fit, selection included.
THRESHOLD_FOLDS = 3
# An equation that is only tested needs its coefficients and no intervals, so a few imputations are enough.
IMPUTATIONS_OF_A_TESTED_FIT = 5


@dataclass(frozen=True)
class Learner:
    """A recipe's classifier on one set of training rows, ready to learn any panel of their features.

    The model and every point of its panel curve are fitted here, so equal panels give equal classifiers.
    `X` holds every candidate feature, in the columns of `encoder`, and so does each of any proper `imputations`.
    """

    step: Step
    imputation: TrainingImputation
    X: np.ndarray
    imputations: Sequence[np.ndarray]
    outcome: Outcome
    groups: np.ndarray
    costs: dict[Any, Any]
    seed: int
    positive_code: int
    prior_correction: float = 0.0
    # Only the fit on all rows has them, for its ratios. They change no prediction.
    centres: np.ndarray | None = None
    # For a pathway, whose stops depend on them.
    prevalence: float | None = None
    thresholds: Sequence[float | dict[str, float]] | None = None

    @property
    def encoder(self) -> Encoder:
        return self.imputation.encoder

    def columns(self, panel: Sequence[str]) -> list[int]:
        """The places of these features in a matrix from `encoder`."""
        return [column for name in panel for column in self.encoder.blocks[name]]

    def fit(self, panel: Sequence[str]) -> "Classifier":
        """A new classifier, fitted on these features alone."""
        classifier = self.step.build(
            random_state=self.seed,
            feature_blocks=self.encoder.subset(panel).blocks,
            costs=costs_within(self.costs, panel),
            positive=self.positive_code,
            prevalence=self.prevalence,
            thresholds=self.thresholds,
        )
        columns = self.columns(panel)
        imputations = [X.take(columns, axis=1) for X in self.imputations]
        return classifier.fit_imputed(
            self.X.take(columns, axis=1), self.outcome, self.groups, imputations, self.centres
        )

    def part(self, classifier: "Classifier", imputation: TrainingImputation | None = None) -> Part:
        """A classifier from `fit` with the steps around it. It predicts the likeliest class until given thresholds.

        New rows are completed by `imputation`, which by default is that of the training rows.
        """
        imputer: Imputer = (imputation or self.imputation).imputer_for(classifier.used_)
        if self.step.settings.get("missing") == "median":
            imputer = MedianImputer(imputer.encoder)
        decisions = tuple(likeliest_class(target) for target in self.imputation.rows.targets)
        predictor = corrected(classifier.restricted_predictor(), self.prior_correction)
        return with_stages(Part(imputer, imputer.encoder, predictor, decisions))


@dataclass(frozen=True)
class Trained:
    """A fitted part of a model, with what went into it.

    Attributes
    ----------
    part : Part
    rows : Cohort
        The training rows, before imputation.
    learner : Learner
        The learner that fitted `classifier`, and can fit the same kind of classifier on another panel.
    classifier : Classifier
    selector : Selector or None
        None if the recipe has none.
    select_seconds, train_seconds : float
    """

    part: Part
    rows: Cohort
    learner: Learner
    classifier: "Classifier"
    selector: "Selector | None"
    select_seconds: float
    train_seconds: float

    @property
    def X(self) -> np.ndarray:
        """The imputed training rows, in the columns of the part's encoder."""
        return self.learner.X.take(self.learner.columns(list(self.part.encoder.features)), axis=1)

    @property
    def explained_part(self) -> Part:
        """The part with any prior correction unwrapped from its network, whose layers the explanations read."""
        correction = self.learner.prior_correction
        if correction == 0 or not isinstance(self.part.predictor, Recalibrated):
            return self.part
        decisions = tuple(before_correction(decision, correction) for decision in self.part.decisions)
        return replace(self.part, predictor=self.classifier.restricted_predictor(), decisions=decisions)

    @property
    def estimators(self) -> list["Estimator"]:
        """The selector, if there is one, and the classifier."""
        return [self.classifier] if self.selector is None else [self.selector, self.classifier]


def train(study: Study, recipe: Recipe, rows: Cohort, seed: int, *, with_thresholds: bool = True) -> list[Trained]:
    """Fit a recipe on these rows: one part for each set of targets that is learnt together.

    Without thresholds, which an AUC does not need, each part predicts the likeliest class.
    """
    has_all_rows = len(rows.y) == len(study.cohort.y)
    trained_parts = []
    for target_columns in recipe.label_sets(len(rows.targets)):
        labelled = labelled_rows(rows, target_columns)
        part_seed = derive_seed(seed, *(target.name for target in labelled.targets))
        trained = _train_part(study, recipe, labelled, part_seed, has_all_rows=has_all_rows)
        started = perf_counter()
        if with_thresholds:
            trained = _with_decisions(study, recipe, trained, part_seed)
        part = replace(trained.part, earlier=_earlier_risks(trained))
        seconds = trained.train_seconds + perf_counter() - started
        trained_parts.append(replace(trained, part=part, train_seconds=seconds))
    return trained_parts


def _with_decisions(study: Study, recipe: Recipe, trained: Trained, seed: int) -> Trained:
    """With its thresholds. A pathway stops where they are out of reach, so it is then searched for again."""
    cross_fit = cache(partial(_inner_fits, study, recipe, trained.rows, seed))
    # The model was fitted to another draw, whose chance patterns it has learnt.
    completed = cache(partial(trained.learner.imputation.completed, np.random.default_rng(derive_seed(seed, "aims"))))

    def decided(part: Part) -> Part:
        risks = TrainingRisks(part, trained.rows, cross_fit, completed)
        return replace(part, decisions=choose_decisions(study, recipe, risks))

    part = decided(trained.part)
    if not isinstance(part, PathwayPart):
        return replace(trained, part=part)
    learner = replace(trained.learner, thresholds=[risk for risk in part.thresholds if 0 < risk < 1] or None)
    classifier = learner.fit(trained.selector.selected_ if trained.selector else list(learner.encoder.features))
    part = cast(PathwayPart, decided(learner.part(classifier))).consistent()
    return replace(trained, part=part, learner=learner, classifier=classifier)


def labelled_rows(rows: Cohort, target_columns: list[int]) -> Cohort:
    """The rows that have a label for any of these targets, or were censored, with these targets alone."""
    targets = tuple(rows.targets[column] for column in target_columns)
    outcome = replace(rows.outcome, codes=rows.y[:, target_columns])
    rows = rows.with_outcome(outcome, targets)
    has_label = outcome.is_scored.any(axis=1)
    return rows if has_label.all() else rows.take(np.flatnonzero(has_label))


def _train_part(study: Study, recipe: Recipe, rows: Cohort, seed: int, *, has_all_rows: bool = False) -> Trained:
    """Fit one part, which predicts the likeliest class until it is given thresholds."""
    imputation = TrainingImputation.of(rows, recipe.features, _population_weights(study, rows))
    encoder = imputation.encoder
    rng = np.random.default_rng(derive_seed(seed, "imputation"))
    n_imputations = _proper_imputations_wanted(recipe, imputation, is_final=has_all_rows)
    imputations = imputation.proper_matrices(n_imputations, rng) if n_imputations else []
    X = imputations[0] if imputations else imputation.matrix(rng)
    outcome = rows.outcome
    panel = list(encoder.features)
    costs = costs_within(study.costs, panel)

    selector: Selector | None = None
    select_seconds = 0.0
    if recipe.selector:
        started = perf_counter()
        selector_seed = derive_seed(seed, "select")
        unfitted: Selector = recipe.selector.build(
            random_state=selector_seed, feature_blocks=encoder.blocks, costs=costs
        )
        selector = unfitted.fit(X, outcome, rows.groups)
        panel = selector.selected_
        # A selector may offer a reference model's probabilities, to be learnt in place of the labels.
        offered = selector.outcome_
        outcome = replace(outcome, soft=offered.soft, completed=offered.completed, out_of_fold=offered.out_of_fold)
        select_seconds = perf_counter() - started

    started = perf_counter()
    learner = Learner(
        step=recipe.classifier,
        imputation=imputation,
        X=X,
        imputations=imputations,
        outcome=outcome,
        groups=rows.groups,
        costs=costs,
        seed=derive_seed(seed, "train"),
        positive_code=rows.targets[0].thresholded_code,
        prior_correction=0.0 if recipe.is_fixed else prior_correction(rows, study.config.data.prevalence),
        centres=rows.centres if has_all_rows else None,
        prevalence=study.config.data.prevalence,
        thresholds=study.config.evaluation.decided_between,
    )
    classifier = learner.fit(panel)
    return Trained(
        part=learner.part(classifier, _imputation_of_fixed_model(study, recipe)),
        rows=rows,
        learner=learner,
        classifier=classifier,
        selector=selector,
        select_seconds=select_seconds,
        train_seconds=perf_counter() - started,
    )


def _imputation_of_fixed_model(study: Study, recipe: Recipe) -> TrainingImputation | None:
    """A fixed model's risks must not vary with the split, so its blanks are modelled on all rows, without outcomes."""
    if not recipe.is_fixed:
        return None
    rows = study.cohort
    return TrainingImputation.of(rows.without_outcome(), recipe.features, _population_weights(study, rows))


def _population_weights(study: Study, rows: Cohort) -> np.ndarray | None:
    """None if the rows are a sample of the population as they stand."""
    prevalence = study.config.data.prevalence
    return None if prevalence is None else population_weights(rows, prevalence)


def _proper_imputations_wanted(recipe: Recipe, imputation: TrainingImputation, *, is_final: bool) -> int:
    """The number of multiple imputations: 0 unless the classifier pools them and some values are missing."""
    if not imputation.is_incomplete.any() or not recipe.classifier.build().pools_imputations():
        return 0
    return imputations_needed(imputation.is_incomplete.mean()) if is_final else IMPUTATIONS_OF_A_TESTED_FIT


def _earlier_risks(trained: Trained) -> EarlierRisks:
    """The step from the risk by the longest horizon to any earlier ones."""
    follow_up = trained.rows.outcome.follow_up
    horizons = trained.rows.schema.horizon.earlier
    if follow_up is None or not horizons:
        return EarlierRisks()
    risks = trained.part.predictor.predict_proba(trained.X)[:, -1]  # With follow-up, the event is the last class.
    return trained.classifier.earlier_risks(risks, follow_up, horizons)


def _inner_fits(study: Study, recipe: Recipe, rows: Cohort, seed: int) -> list[tuple[np.ndarray, Part]]:
    """For each inner fold, the rows that it holds out and a part that was fitted without them.

    Selection is rerun in each fold, or the risks would be too confident.
    """
    rng = np.random.default_rng(derive_seed(seed, "threshold"))
    return [
        (held_out, _train_part(study, recipe, rows.take(training), derive_seed(seed, "threshold", fold)).part)
        for fold, (training, held_out) in enumerate(inner_splits(rows.y, rows.groups, THRESHOLD_FOLDS, rng))
    ]
