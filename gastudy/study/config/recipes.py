"""The `models:` and `baselines:` sections of a config: what to fit, with every setting filled in."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath
from pkgutil import resolve_name
from typing import Any, Literal

from pydantic import BaseModel

from gastudy.data.cohort.settings import Names
from gastudy.data.files.labels import suggestion
from gastudy.errors import InputError
from gastudy.outcome.target import Target
from gastudy.study.config.registry import BASELINES, MODEL_TYPES, SELECTORS
from gastudy.study.config.validation import as_section, validate
from gastudy.study.config.yaml_files import Document, Keys

DEFAULT_MODELS = {
    "hyperplane": {"type": "hyperplane"},
    "gabp": {"type": "backprop", "init": "genetic", "select": {"method": "genetic"}},
    "score": {"type": "score"},
}
FILLED_IN_BY_STUDY = ("random_state", "feature_blocks", "costs", "positive", "inputs")
_FILE_NAME = re.compile(r"\w[\w +.()-]{0,49}")


@dataclass(frozen=True)
class Step:
    """A selector or classifier: its name in the config, its class, its settings, and how its columns were chosen."""

    name: str
    estimator: Any
    settings: dict[str, Any]
    inputs: Literal["prespecified", "all", "selected"] = "all"

    def build(self, **from_study: Any) -> Any:
        """A new estimator, given those of `from_study` that it takes."""
        estimator = self.estimator(**self.settings)
        accepted, from_study = estimator.get_params(deep=False), from_study | {"inputs": self.inputs}
        return estimator.set_params(**{key: value for key, value in from_study.items() if key in accepted})


@dataclass(frozen=True)
class Recipe:
    """One model or baseline. `features`, unless empty, fixes the columns that it may use."""

    name: str
    role: Literal["model", "baseline"]
    classifier: Step
    selector: Step | None = None
    features: tuple[str, ...] = ()

    @property
    def selects(self) -> bool:
        """Whether its fits choose among the features."""
        return self.selector is not None or self.classifier.estimator.selects

    @property
    def column(self) -> str | None:
        """The column of the table that it takes for its prediction, if it is no fitted model."""
        return self.classifier.settings.get("column")

    @property
    def has_budget(self) -> bool:
        """Whether the cost of its measurements is limited."""
        return any(step and step.settings.get("budget") is not None for step in (self.classifier, self.selector))

    @property
    def gives_risks(self) -> bool:
        """Whether its outputs are probabilities, and not just an order of the patients."""
        return self.classifier.settings.get("probability") is not False

    @property
    def is_published(self) -> bool:
        """Whether it follows a paper's protocol."""
        return self.classifier.settings.get("preset") == "paper"

    def label_sets(self, n_targets: int) -> list[list[int]]:
        """Which targets are learnt together: all by a network with an output for each, otherwise one at a time."""
        if all(step.estimator.multi_label for step in (self.classifier, self.selector) if step):
            return [list(range(n_targets))]
        return [[target] for target in range(n_targets)]

    def describe(self) -> str:
        """The classifier in the words of a Methods section, with what its selector changes about it."""
        classifier = self.classifier.build()
        taught = self.selector and self.selector.build().gives_soft_labels() and classifier.describe_on_soft_labels()
        where = "; wherever the selection's reference model had no products, it "
        return classifier.describe() + (where + taught if taught else "")

    def to_dict(self) -> dict[str, Any]:
        """The model's section of a config."""
        section = {"type": self.classifier.name, **self.classifier.settings}
        if self.features:
            section["features"] = list(self.features)
        if self.selector:
            section["select"] = {"method": self.selector.name, **self.selector.settings}
        return section


class _Columns(BaseModel):
    features: Names = []


def read_models(document: Document, values: Any) -> dict[str, Recipe]:
    """Check the `models:` section."""
    sections = as_section(document, ("models",), DEFAULT_MODELS if values is None else values)
    if not sections:
        raise document.error(("models",), "names no model. Add one, or remove `models` to get the default ones.")
    taken = set(BASELINES)
    for name in sections:
        if not _FILE_NAME.fullmatch(name):
            raise document.error(
                ("models", name), "a model's name becomes a file name. Use up to 50 letters, digits, spaces, - or _."
            )
        if os.name == "nt" and PureWindowsPath(name).is_reserved():
            raise document.error(("models", name), "Windows allows no file of this name. Choose another.")
        if name.casefold() in taken:
            raise document.error(("models", name), "a baseline or another model has this name. Choose another.")
        taken.add(name.casefold())
    return {name: _read_model(document, name, section) for name, section in sections.items()}


def leaves_default_score(values: dict[str, Any]) -> bool:
    """Whether the overrides of a config without `models` have left the default score alone, and not on its own."""
    models = values.get("models") or DEFAULT_MODELS
    return isinstance(models, dict) and len(models) > 1 and models.get("score") == DEFAULT_MODELS["score"]


def suited(models: dict[str, Any], targets: Sequence[Target]) -> dict[str, Any]:
    """These default models, but for the score where the outcome has more than two classes."""
    return {name: model for name, model in models.items() if name != "score" or len(targets[0].classes) == 2}


def references(models: dict[str, Recipe]) -> frozenset[str]:
    """The models that are there for comparison, and never picked: columns, and any without the budget of others."""
    on_budget = any(recipe.has_budget for recipe in models.values())
    return frozenset(name for name, recipe in models.items() if recipe.column or (on_budget and not recipe.has_budget))


def baseline(name: str) -> Recipe:
    """The recipe of a baseline, which has no settings."""
    return Recipe(name, "baseline", Step(name, resolve_name(BASELINES[name]), {}))


def _read_model(document: Document, name: str, values: Any) -> Recipe:
    keys: Keys = ("models", name)
    section = as_section(document, keys, values)
    if name in MODEL_TYPES:
        section.setdefault("type", name)
    classifier = _read_step(document, keys, section, "type", MODEL_TYPES, other_keys=("select", "features"))
    named = validate(document, keys, {"features": section.get("features")}, _Columns).features
    features = tuple(dict.fromkeys(named))
    select = section.get("select")
    if str(select).lower() in ("none", "false", "no"):
        return Recipe(name, "model", replace(classifier, inputs="prespecified" if features else "all"), None, features)
    keys = (*keys, "select")
    select = as_section(document, keys, {"method": select} if isinstance(select, str) else select)
    selector = _read_step(document, keys, select, "method", SELECTORS, preset=classifier.settings.get("preset"))
    if "always" in classifier.settings and not classifier.settings["always"]:
        # A classifier that drops features itself must keep those that the selector was made to keep.
        classifier = replace(classifier, settings=classifier.settings | {"always": selector.settings["always"]})
    return Recipe(name, "model", replace(classifier, inputs="selected"), selector, features)


def _read_step(
    document: Document,
    keys: Keys,
    section: dict[str, Any],
    name_key: str,
    registry: dict[str, str],
    *,
    other_keys: tuple[str, ...] = (),
    preset: str | None = None,
) -> Step:
    name = section.get(name_key)
    if not isinstance(name, str):
        raise document.error((*keys, name_key), f"is required. Add one of: {', '.join(registry)}.")
    if name not in registry:
        raise document.error((*keys, name_key), f"'{name}' is unknown. {suggestion(name, list(registry))}")
    estimator = resolve_name(registry[name])
    model = estimator.settings_model()
    own_keys = [key for key in model.model_fields if key not in FILLED_IN_BY_STUDY]
    as_section(document, keys, section, [name_key, *other_keys, *own_keys])
    written = {key: value for key, value in section.items() if key in own_keys}
    if "preset" in own_keys and written.get("preset") is None:
        written["preset"] = preset
    typed = validate(document, keys, written, model).model_dump(exclude_unset=True)
    try:
        settings, idle = estimator(**typed).settings(), estimator(**typed).idle_settings()
    except InputError as error:
        raise document.error(keys, str(error)) from None
    for key in idle:
        if section.get(key) is not None:
            document.idle((*keys, key), idle[key])
    return Step(name, estimator, {key: settings[key] for key in own_keys if key not in idle})
