"""Training one recipe: encode, select, classify and choose the threshold. It is handed training rows and no others."""

from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any, cast

import numpy as np

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.prices import costs_within
from gastudy.evaluation.splits import derive_seed, inner_splits
from gastudy.evaluation.thresholds import EVEN_ODDS, choose_threshold
from gastudy.model.as_it_stands import as_output
from gastudy.model.encoder import Encoder
from gastudy.model.imputer import MedianImputer, imputed_for_training
from gastudy.model.part import Decision, Part
from gastudy.outcome.target import Target
from gastudy.study.config.recipes import Recipe
from gastudy.study.learner import Learner
from gastudy.study.plan import Study

THRESHOLD_FOLDS = 3


@dataclass(frozen=True)
class Trained:
    """A fitted part, the rows that it learnt from, and the estimators that made it."""

    part: Part
    rows: Cohort
    rows_with_gaps: Cohort
    learner: Learner
    classifier: Any
    # None if the recipe has none.
    selector: Any
    select_seconds: float
    train_seconds: float

    @property
    def estimators(self) -> list[Any]:
        return [estimator for estimator in (self.selector, self.classifier) if estimator is not None]


def train(study: Study, recipe: Recipe, rows: Cohort, seed: int, *, with_thresholds: bool = True) -> list[Trained]:
    """Fit a recipe on these rows: one part for each set of targets that is learnt together."""
    if recipe.features:
        rows = replace(rows, features=rows.features[list(recipe.features)])
    parts = []
    for labels in recipe.label_sets(len(rows.targets)):
        labelled = only_labels(rows, labels)
        part_seed = derive_seed(seed, *(target.name for target in labelled.targets))
        trained = _train_part(study, recipe, labelled, part_seed)
        if with_thresholds:
            started = perf_counter()
            part = replace(trained.part, decisions=_decisions(study, recipe, labelled, part_seed))
            trained = replace(trained, part=part, train_seconds=trained.train_seconds + perf_counter() - started)
        parts.append(trained)
    return parts


def only_labels(rows: Cohort, labels: list[int]) -> Cohort:
    """The rows that have any of these labels, with these targets alone. Censored rows leave their weight to them."""
    outcome = replace(rows.outcome.for_training(), codes=rows.y[:, labels])
    rows = rows.with_outcome(outcome, tuple(rows.targets[label] for label in labels))
    labelled = np.flatnonzero(rows.y.max(axis=1) >= 0)
    return rows if len(labelled) == len(rows.y) else rows.take(labelled)


def _train_part(study: Study, recipe: Recipe, rows: Cohort, seed: int) -> Trained:
    encoder = Encoder.of(rows)
    given, rows = rows, imputed_for_training(rows, encoder, derive_seed(seed, "gaps"))
    X, outcome, panel = encoder.transform(rows.features), rows.outcome, list(encoder.features)
    costs = costs_within(study.costs, panel)
    selector, select_seconds = None, 0.0
    if recipe.selector:
        started = perf_counter()
        selector = recipe.selector.build(
            random_state=derive_seed(seed, "select"), feature_blocks=encoder.blocks, costs=costs
        ).fit(X, outcome, rows.groups)
        panel, outcome = selector.selected_, replace(outcome, soft=selector.outcome_.soft)
        select_seconds = perf_counter() - started
    started = perf_counter()
    positive = rows.targets[0].thresholded_code
    learner = Learner(recipe.classifier, encoder, X, outcome, rows.groups, costs, derive_seed(seed, "train"), positive)
    classifier = learner.fit(panel)
    used = encoder.subset(classifier.used_)
    part = Part(MedianImputer(used), used, classifier.restricted_predictor(), tuple(map(_likeliest, rows.targets)))
    return Trained(part, rows, given, learner, classifier, selector, select_seconds, perf_counter() - started)


def _likeliest(target: Target) -> Decision:
    return Decision(target, EVEN_ODDS if len(target.classes) == 2 else None, ties_to=target.classes[0])


def _decisions(study: Study, recipe: Recipe, rows: Cohort, seed: int) -> tuple[Decision, ...]:
    evaluation = study.config.evaluation
    if recipe.name == "majority":
        # Balanced training rows, such as 7 + 7, must not make this baseline an easy one to beat.
        (target,) = rows.targets
        shares = study.cohort.outcome.class_shares(study.cohort.targets.index(target))
        return (replace(_likeliest(target), ties_to=target.classes[shares.argmax()]),)
    asked = evaluation.threshold or (EVEN_ODDS if recipe.is_published else "prevalence")
    # An output that is no probability has no use for a threshold that is one.
    rule = evaluation.threshold_rule or (None if recipe.gives_risks else "youden")
    if (cut := recipe.classifier.settings.get("cut")) is not None:
        thresholds = [float(as_output(cut, recipe.gives_risks))]
    elif (asked == EVEN_ODDS and not rule) or len(rows.targets[0].classes) > 2:
        return tuple(map(_likeliest, rows.targets))
    elif rule:
        thresholds = _inner_thresholds(study, recipe, rows, seed, rule)
    elif asked == "prevalence":
        thresholds = [
            float(rows.outcome.class_shares(label)[target.thresholded_code])
            for label, target in enumerate(rows.targets)
        ]
    else:
        thresholds = [cast(float, asked)] * len(rows.targets)
    return tuple(
        Decision(target, threshold, ties_to=target.classes[target.thresholded_code])
        for target, threshold in zip(rows.targets, thresholds, strict=True)
    )


def _inner_thresholds(study: Study, recipe: Recipe, rows: Cohort, seed: int, rule: str | float) -> list[float]:
    """Thresholds from out-of-fold probabilities. Selection is rerun in each fold, or they would be too confident."""
    positives = [target.thresholded_code for target in rows.targets]
    risks = np.full(rows.y.shape, np.nan)
    rng = np.random.default_rng(derive_seed(seed, "threshold"))
    for fold, (inside, outside) in enumerate(inner_splits(rows.y, rows.groups, THRESHOLD_FOLDS, rng)):
        part = _train_part(study, recipe, rows.take(inside), derive_seed(seed, "threshold", fold)).part
        for label, probabilities in enumerate(part.probabilities(rows.features.iloc[outside])):
            risks[outside, label] = probabilities[:, positives[label]]
    thresholds = []
    for labels, weights, risk, positive in zip(rows.y.T, rows.outcome.sample_weight, risks.T, positives, strict=True):
        known = (labels >= 0) & ~np.isnan(risk)
        thresholds.append(choose_threshold(labels[known] == positive, risk[known], rule, weights[known]))
    return thresholds
