"""The settings that a table cannot meet, refused before the run."""

from typing import Any

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.prices import costs_within
from gastudy.data.files.labels import suggestion
from gastudy.errors import InputError
from gastudy.evaluation.thresholds import EVEN_ODDS
from gastudy.learning.panels import always_named
from gastudy.model.encoder import Encoder
from gastudy.study.config.recipes import Recipe
from gastudy.study.config.study import StudyConfig


def check_threshold(config: StudyConfig, cohort: Cohort) -> None:
    """Refuse a threshold that the classes cannot use."""
    threshold = config.evaluation.threshold
    if threshold in (None, "prevalence", EVEN_ODDS):
        return
    for target in cohort.targets:
        if len(target.classes) > 2:
            raise InputError(
                f"evaluation.threshold: a threshold divides two classes, and '{target.name}' has "
                f"{len(target.classes)}. Remove it, and the likeliest class is predicted."
            )
        if target.positive is None and threshold != "youden":
            raise InputError(
                f"evaluation.threshold: needs to know which class of '{target.name}' is the positive one. "
                f"Set data.positive to {' or '.join(target.classes)}."
            )


def check_classes(recipe: Recipe, cohort: Cohort) -> None:
    """Refuse a two-class model where there are more."""
    target = cohort.targets[0]
    if len(target.classes) > 2 and not recipe.classifier.estimator.multi_class:
        first, *rest = map(repr, target.classes)
        raise InputError(
            f"`type: {recipe.classifier.name}` tells two classes apart, and '{target.name}' has {len(target.classes)}. "
            f"Remove this model, or merge them with data.classes, such as {{no: [{first}], yes: [{', '.join(rest)}]}}."
        )


def check_model(recipe: Recipe, cohort: Cohort, encoder: Encoder, costs: dict[str, Any]) -> None:
    """Refuse features, limits and sizes that a model cannot meet on this table."""
    left_out = {entry["column"]: entry["reason"] for entry in cohort.description["left_out"]}
    for name in recipe.features:
        if name in left_out:
            raise InputError(f"features: '{name}' was left out ({left_out[name]}). Remove it, or see data.include.")
        if name not in encoder.features:
            raise InputError(f"features: '{name}' is none of the features. {suggestion(name, list(encoder.features))}")
    names = list(recipe.features or encoder.features)
    widths = sorted((len(encoder.blocks[name]) for name in names), reverse=True)
    n_rows, targets = len(cohort.y), cohort.targets
    n_classes = len(targets[0].classes)
    n_outputs = n_classes if n_classes > 2 else len(recipe.label_sets(len(targets))[0])
    if recipe.selector:
        selector = recipe.selector.build(costs=costs_within(costs, names))
        selector.check_features(names)
        selector.check_size(n_rows, sum(widths), n_outputs)
        widths = widths[: recipe.selector.settings["n_features"] or recipe.selector.settings["max_features"]]
        _check_limits_agree(recipe.classifier.settings, recipe.selector.settings)
    classifier = recipe.classifier.build(costs=costs_within(costs, names))
    classifier.check_features(names)
    classifier.check_size(n_rows, sum(widths), n_outputs)


def _check_limits_agree(of_classifier: dict[str, Any], of_selector: dict[str, Any]) -> None:
    """A classifier cannot keep to limits of its own on a panel that was chosen without them."""
    if of_classifier.get("budget") is not None:
        raise InputError("budget: the selector chooses what is measured. Move `budget` under `select`.")
    if of_classifier.get("always") and not set(always_named(of_classifier)) <= set(always_named(of_selector)):
        raise InputError("always: the selector may leave these out. Give the same `always` under `select` too.")
