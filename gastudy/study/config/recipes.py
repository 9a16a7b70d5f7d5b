"""The `models:` and `baselines:` sections of a config: what to fit, with every setting filled in."""

import re
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Any, Literal, TypeVar, cast

from pydantic import BaseModel

from gastudy.data.cohort.published import PublishedRisk
from gastudy.data.cohort.settings import Names
from gastudy.data.files.labels import caseless, suggestion
from gastudy.errors import InputError
from gastudy.outcome.target import Target
from gastudy.study.config.registry import BASELINES, MODEL_TYPES, SELECTORS
from gastudy.study.config.validation import as_section, refuse_unknown_keys, validate
from gastudy.study.config.yaml_files import Document, Keys

DEFAULT_MODELS: dict[str, dict[str, Any]] = {
    "gabp": {"type": "backprop", "init": "genetic", "select": {"method": "genetic"}},
    "hyperplane": {"type": "hyperplane"},
    "score": {"type": "score"},
}
# Parameters of an estimator that the study gives it, and a config cannot.
FILLED_IN_BY_STUDY = ("random_state", "feature_blocks", "costs", "positive", "prevalence", "thresholds", "inputs")
_FILE_NAME = re.compile(r"\w[\w +.()-]{0,49}")
_IS_WINDOWS = sys.platform == "win32"
# Windows keeps these for devices, with any extension. No one function of Python's tells so in every supported version.
_WINDOWS_DEVICE_NAME = re.compile(r"(?:CON|PRN|AUX|NUL|(?:COM|LPT)[1-9¹²³]) *(?:\..*)?", re.IGNORECASE)
_KEYS_THAT_NAME_COLUMNS = ("always", "log", "steps", "curved", "add")
_ORIGINAL_SUFFIX = "_original"
_NO_SELECTION = ("none", "false", "no")

# A model as a recipe, or as the section of a config.
Described = TypeVar("Described")


@dataclass(frozen=True)
class Step:
    """A selector or a classifier, as a config describes it.

    Attributes
    ----------
    name : str
        Its `type` or `method` in the config.
    estimator : class
        The estimator's class, from the registry.
    settings : dict
        The arguments for that class.
    inputs : {"prespecified", "all", "selected"}
        Whether its columns were named in the config, are all the features, or come from a selector.
    """

    name: str
    estimator: Any
    settings: dict[str, Any]
    inputs: Literal["prespecified", "all", "selected"] = "all"

    def build(self, **from_study: Any) -> Any:
        """A new estimator, given those of `from_study` that it takes."""
        offered = from_study | {"inputs": self.inputs}
        accepted = self.estimator.settings_model().model_fields
        taken = {key: value for key, value in offered.items() if key in accepted}
        return self.estimator(**(self.settings | taken))

    def without(self, columns: Collection[str]) -> "Step":
        """The same step, whose settings no longer name these columns."""
        changes: dict[str, Any] = {}
        for key in self.settings.keys() & _KEYS_THAT_NAME_COLUMNS:
            named = self.settings[key]
            names = [named] if isinstance(named, str | int) else list(named or [])
            kept = _other_than(columns, names)
            if kept != names:
                changes[key] = {name: named[name] for name in kept} if isinstance(named, Mapping) else kept
        return replace(self, settings=self.settings | changes)


@dataclass(frozen=True)
class Recipe:
    """One model or baseline.

    Attributes
    ----------
    name, role, classifier, selector
    features : tuple of str
        Unless empty, the columns that it may use.
    comparator : str or PublishedRisk, optional
        The published score's column or the published formula that it rests on, which gives the first of `features`.
    """

    name: str
    role: Literal["model", "baseline"]
    classifier: Step
    selector: Step | None = None
    features: tuple[str, ...] = ()
    comparator: str | PublishedRisk | None = None

    @property
    def steps(self) -> list[Step]:
        """The selector, if there is one, and then the classifier."""
        return [self.selector, self.classifier] if self.selector else [self.classifier]

    @property
    def selects(self) -> bool:
        """Whether its fits choose among the features."""
        return self.selector is not None or self.classifier.estimator.selects

    @property
    def is_fixed(self) -> bool:
        """Whether it is a published score or formula to which nothing is fitted."""
        return self.comparator is not None and self.classifier.settings.get("update", "none") == "none"

    @property
    def named_columns(self) -> set[str]:
        """The columns that it asks for by name."""
        names = set(self.features)
        for step in self.steps:
            for key in _KEYS_THAT_NAME_COLUMNS:
                named = step.settings.get(key) or []
                names.update([str(named)] if isinstance(named, str | int) else named)
        return names

    @property
    def has_budget(self) -> bool:
        """Whether the cost of its measurements is limited."""
        return any(step.settings.get(key) is not None for step in self.steps for key in ("budget", "mean_budget"))

    @property
    def gives_risks(self) -> bool:
        """Whether its outputs are probabilities, and not just an order of the patients."""
        return self.classifier.settings.get("probability") is not False

    @property
    def follows_paper(self) -> bool:
        """Whether it follows a paper's protocol."""
        return self.classifier.settings.get("preset") == "paper"

    @property
    def follow_up_training(self) -> str:
        """What it is trained on where there is follow-up, as `ModelEntry.follow_up` records it.

        "weights" are classes with censoring weights, "times" are the follow-up times themselves, "reference" are the
        reference model's risks, and "completed" are classes in which a censored row has its chance of the event.
        """
        classifier = self.classifier.build()
        if not classifier.learns_from_follow_up():
            return "weights"
        if classifier.needs_follow_up:
            return "times"
        has_soft_selector = self.selector is not None and self.selector.build().gives_soft_labels()
        return "reference" if classifier.learns_reference_risks or has_soft_selector else "completed"

    def without(self, columns: Collection[str]) -> "Recipe":
        """The same model without these columns. It stays as it is if they are all its `features`, or all it adds."""
        n_published = 0 if self.comparator is None else 1
        published, own = self.features[:n_published], self.features[n_published:]
        kept = _other_than(columns, own)
        if own and not kept:
            return self
        selector = self.selector.without(columns) if self.selector else None
        classifier = self.classifier.without(columns)
        return replace(self, classifier=classifier, selector=selector, features=(*published, *kept))

    def label_sets(self, n_targets: int) -> list[list[int]]:
        """Which targets are learnt together: all by a network with an output for each, otherwise one at a time."""
        if all(step.estimator.multi_label for step in self.steps):
            return [list(range(n_targets))]
        return [[target] for target in range(n_targets)]

    def describe(self) -> str:
        """The classifier in the words of a Methods section, with what its selector changes about it."""
        classifier = self.classifier.build()
        description = classifier.describe()
        if self.selector is None or not self.selector.build().gives_soft_labels():
            return description
        on_soft_labels = classifier.describe_on_soft_labels()
        if not on_soft_labels:
            return description
        return f"{description}. Wherever the selection's reference model had no products, it {on_soft_labels}"

    def to_dict(self) -> dict[str, Any]:
        """The model's section of a config."""
        section = {"type": self.classifier.name, **self.classifier.settings}
        if self.features and self.comparator is None:
            section["features"] = list(self.features)
        if self.selector:
            section["select"] = {"method": self.selector.name, **self.selector.settings}
        return section


def _other_than(columns: Collection[str], names: Iterable[Any]) -> list[Any]:
    unwanted = {caseless(column) for column in columns}
    return [name for name in names if caseless(str(name)) not in unwanted]


class _FeaturesKey(BaseModel):
    """A model's `features`, which is no setting of its estimator."""

    features: Names = []


def read_models(document: Document, values: Any, baselines: Iterable[str]) -> dict[str, Recipe]:
    """Check the `models:` section of a study that has these baselines."""
    sections = as_section(document, ("models",), DEFAULT_MODELS if values is None else values)
    if not sections:
        raise document.error(("models",), "names no model. Add one, or remove `models` to get the default ones.")
    # Results recognise the majority baseline by its name alone, so no model may be called `majority`.
    taken = {"majority", *baselines}
    for name in sections:
        if problem := _problem_with_name(name, taken):
            raise document.error(("models", name), problem)
        # Some file systems ignore case, so names must differ in more than that.
        taken.add(name.casefold())
    models = {name: _read_model(document, name, section) for name, section in sections.items()}
    return _with_originals(document, models, taken)


def _with_originals(document: Document, models: dict[str, Recipe], taken: set[str]) -> dict[str, Recipe]:
    """Tie each published formula to the model that applies it unchanged, which is added if there is only an update."""
    models = dict(models)
    with_formula = [recipe for recipe in models.values() if isinstance(recipe.comparator, PublishedRisk)]
    originals: dict[str, PublishedRisk] = {}
    for recipe in sorted(with_formula, key=lambda recipe: not recipe.is_fixed):
        own = cast(PublishedRisk, recipe.comparator)
        formula = "".join(own.formula.split())
        if formula not in originals and not recipe.is_fixed:
            name = f"{recipe.name}{_ORIGINAL_SUFFIX}"
            if problem := _problem_with_name(name, taken):
                raise document.error(
                    ("models", recipe.name), f"its unchanged formula is tested as '{name}', but {problem}"
                )
            section = {key: recipe.to_dict()[key] for key in ("type", "risk", "direction")}
            models[name] = _read_model(document, name, section)
            own = own._replace(model=name)
        original = originals.setdefault(formula, own)
        features = (original.log_odds_column, *recipe.features[1:])
        models[recipe.name] = replace(recipe, comparator=original, features=features)
    return models


def can_drop_default_score(values: dict[str, Any]) -> bool:
    """Whether a config has the default points score unchanged, and other models that would remain without it."""
    models = values.get("models") or DEFAULT_MODELS
    return isinstance(models, dict) and len(models) > 1 and models.get("score") == DEFAULT_MODELS["score"]


def models_that_suit(models: dict[str, Described], targets: Sequence[Target]) -> dict[str, Described]:
    """The default models, without the points score if the outcome has more than two classes."""
    if all(target.is_binary for target in targets):
        return dict(models)
    return {name: model for name, model in models.items() if name != "score"}


def references(models: dict[str, Recipe]) -> frozenset[str]:
    """The models that are only there for comparison: fixed ones, and any without a budget if others have one."""
    names = {name for name, recipe in models.items() if recipe.is_fixed}
    if any(recipe.has_budget for recipe in models.values()):
        names.update(name for name, recipe in models.items() if not recipe.has_budget)
    return frozenset(names)


def baseline(name: str) -> Recipe:
    """The recipe of a baseline, which has no settings."""
    return Recipe(name, "baseline", Step(name, resolve_name(BASELINES[name]), settings={}))


def _problem_with_name(name: str, taken: set[str]) -> str | None:
    if not _FILE_NAME.fullmatch(name):
        return "a model's name becomes a file name. Use up to 50 letters, digits, spaces, - or _."
    if _IS_WINDOWS and _WINDOWS_DEVICE_NAME.fullmatch(name):
        return "Windows allows no file of this name. Choose another."
    if name.casefold() in taken:
        return "a baseline or another model has this name. Choose another."
    return None


def _read_model(document: Document, name: str, values: Any) -> Recipe:
    keys: Keys = ("models", name)
    section = as_section(document, keys, values)
    if name in MODEL_TYPES:
        section.setdefault("type", name)
    classifier = _read_step(document, keys, section, "type", MODEL_TYPES, other_keys=("select", "features"))
    listed = validate(document, keys, {"features": section.get("features")}, _FeaturesKey).features
    features = tuple(dict.fromkeys(listed))

    selector = _read_selector(document, (*keys, "select"), section.get("select"), classifier.settings.get("preset"))
    if hasattr(classifier.estimator, "comparator"):
        if selector or features:
            raise document.error(keys, "a published model is tested as it stands. Remove `select` and `features`.")
        return _published_recipe(document, name, replace(classifier, inputs="prespecified"))
    if selector is None:
        classifier = replace(classifier, inputs="prespecified" if features else "all")
        return Recipe(name, "model", classifier, features=features)

    settings = classifier.settings
    if "always" in settings and not settings["always"]:
        # A classifier that drops features itself must keep those that the selector was made to keep.
        settings = settings | {"always": selector.settings["always"]}
    return Recipe(name, "model", replace(classifier, settings=settings, inputs="selected"), selector, features)


def _published_recipe(document: Document, name: str, classifier: Step) -> Recipe:
    """A published score or formula, whose column is its first feature."""
    try:
        comparator = classifier.build().comparator(name)
    except InputError as error:
        raise document.error(("models", name), str(error)) from None
    column = comparator.log_odds_column if isinstance(comparator, PublishedRisk) else comparator
    features = tuple(dict.fromkeys([column, *(classifier.settings.get("add") or [])]))
    return Recipe(name, "model", classifier, features=features, comparator=comparator)


def _read_selector(document: Document, keys: Keys, values: Any, preset: str | None) -> Step | None:
    """A model's `select`: a section, a method's bare name, or nothing. Its default preset is the classifier's."""
    if values is None or str(values).lower() in _NO_SELECTION:
        return None
    section = as_section(document, keys, {"method": values} if isinstance(values, str) else values)
    return _read_step(document, keys, section, "method", SELECTORS, default_preset=preset)


def _read_step(
    document: Document,
    keys: Keys,
    section: dict[str, Any],
    name_key: str,
    registry: dict[str, str],
    *,
    other_keys: tuple[str, ...] = (),
    default_preset: str | None = None,
) -> Step:
    """Read the section at `keys`, whose `name_key` names an entry of `registry`. `other_keys` are read elsewhere."""
    name = _registered_name(document, (*keys, name_key), section.get(name_key), registry)
    estimator_class = resolve_name(registry[name])
    settings_model = estimator_class.settings_model()
    own_keys = [key for key in settings_model.model_fields if key not in FILLED_IN_BY_STUDY]
    refuse_unknown_keys(document, keys, section, known=[name_key, *other_keys, *own_keys])

    written = {key: value for key, value in section.items() if key in own_keys}
    if "preset" in own_keys and written.get("preset") is None:
        written["preset"] = default_preset
    typed = validate(document, keys, written, settings_model).model_dump(exclude_unset=True)
    try:
        estimator = estimator_class(**typed)
        settings = estimator.settings()
        why_idle = estimator.idle_settings()
    except InputError as error:
        raise document.error(keys, str(error)) from None

    for key, reason in why_idle.items():
        if section.get(key) is not None:
            document.note_no_effect((*keys, key), reason)
    return Step(name, estimator_class, {key: settings[key] for key in own_keys if key not in why_idle})


def _registered_name(document: Document, keys: Keys, name: object, registry: dict[str, str]) -> str:
    if not isinstance(name, str):
        raise document.error(keys, f"is required. Add one of: {', '.join(registry)}.")
    if name not in registry:
        raise document.error(keys, f"'{name}' is unknown. {suggestion(name, list(registry))}")
    return name
