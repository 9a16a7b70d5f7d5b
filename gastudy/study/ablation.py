"""A model trained again without the columns that its result may rest on. Such fits compete for nothing."""

from dataclasses import replace

from gastudy.data.cohort.overview import leakage_columns
from gastudy.errors import InputError
from gastudy.evaluation.schemes.scheme import LabelledSplit
from gastudy.learning.panels import always_named
from gastudy.study.config.recipes import Recipe, Step
from gastudy.study.pipeline import train
from gastudy.study.plan import Study
from gastudy.study.scoring import Scores, score


def scores_without_suspects(study: Study, recipe: Recipe, split: LabelledSplit, seed: int) -> Scores | None:
    """Predict a split's test rows; None if the model has no such column, or cannot do without."""
    if recipe.role != "model" or recipe.column or not (left_out := leakage_columns(study.cohort.description)):
        return None
    given = recipe.features or tuple(study.cohort.features)
    kept = tuple(name for name in given if name not in left_out)
    if len(kept) in (0, len(given)):
        return None
    selector = recipe.selector and _within(recipe.selector, kept)
    recipe = replace(recipe, features=kept, selector=selector, classifier=_within(recipe.classifier, kept))
    try:
        parts = train(study, recipe, study.cohort.take(split.train), seed, with_thresholds=False)
    except InputError:
        # What is left may be too dear for the budget.
        return None
    return score([trained.part for trained in parts], study.scored, split.test)


def _within(step: Step, kept: tuple[str, ...]) -> Step:
    """The step, asked for no more than these features can give."""
    settings = dict(step.settings)
    if settings.get("always"):
        settings["always"] = [name for name in always_named(settings) if name in kept]
    if settings.get("n_features"):
        settings["n_features"] = min(settings["n_features"], len(kept))
    return replace(step, settings=settings)
