"""What all estimators share: settings read from the constructor, presets, and checked input."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gastudy.data.quantiles import column_quantiles
from gastudy.errors import InputError
from gastudy.learning.evolution.loop import Evolution
from gastudy.learning.sample import Sample
from gastudy.model.imputer import drawn_in
from gastudy.model.predictors import Predictor
from gastudy.outcome.outcome import Outcome

Preset = Literal["tuned", "paper"]
Population = Annotated[int, Field(ge=4, le=10_000)]
FeatureBlocks = Mapping[str, Sequence[int]] | Sequence[Sequence[int]]


@dataclass(frozen=True)
class SearchCurve:
    """A search's fitness by generation (stages `planes`, `weights`, `masks`) or a training error by epoch (`error`)."""

    stage: str
    node: int
    best: np.ndarray
    mean: np.ndarray | None = None

    @classmethod
    def of(cls, evolution: Evolution, stage: str, node: int = 1) -> "SearchCurve":
        return cls(stage, node, evolution.best_by_generation, evolution.mean_by_generation)


class Estimator(BaseEstimator):
    """Base of the classifiers and selectors. A parameter left at None takes its value from `presets`."""

    multi_label: ClassVar[bool] = False
    presets: ClassVar[dict[str, dict[str, Any]]] = {}

    curves_: list[SearchCurve]
    search_auc_: float | None

    @classmethod
    @cache
    def settings_model(cls) -> type[BaseModel]:
        """The constructor's parameters as a pydantic model, which checks both Python calls and configs."""
        parameters = inspect.signature(cls).parameters.values()
        fields: dict[str, Any] = {parameter.name: (parameter.annotation, parameter.default) for parameter in parameters}
        return create_model(cls.__name__, __config__=ConfigDict(extra="forbid", allow_inf_nan=False), **fields)

    @classmethod
    @cache
    def _defaults(cls) -> dict[str, Any]:
        return {name: field.default for name, field in cls.settings_model().model_fields.items()}

    def settings(self) -> dict[str, Any]:
        """Every parameter, checked, with the preset's values filled in."""
        values = vars(self)
        changed = {
            name: _plain(values[name]) for name, default in self._defaults().items() if values[name] is not default
        }
        try:
            given = vars(self.settings_model()(**changed))
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(f"`{fault['loc'][0]}` cannot be {fault['input']!r}. {fault['msg']}.") from None
        preset = self.presets.get(given.get("preset", ""), {})
        return {name: preset.get(name) if value is None else value for name, value in given.items()}

    def describe(self) -> str:
        """What these settings do, in the words of a Methods section."""
        raise NotImplementedError

    def idle_settings(self) -> dict[str, str]:
        """The settings that the others leave without effect, each with the reason."""
        return {}

    def weighs_rows(self) -> bool:
        """Whether row weights and soft labels are honoured. The published methods know neither."""
        return getattr(self, "preset", None) != "paper"

    def check_features(self, names: Sequence[str]) -> None:
        """Refuse settings that these features cannot meet, before any work is done."""

    def check_size(self, n_rows: int, n_columns: int, n_outputs: int) -> None:
        """Refuse a table too large for these settings, before any work is done."""
        self._check_size(self.settings(), n_rows, n_columns, n_outputs)

    def _check_size(self, settings: dict[str, Any], n_rows: int, n_columns: int, n_outputs: int) -> None:
        pass

    def fit(self, X: ArrayLike, y: ArrayLike | Outcome, groups: ArrayLike | None = None) -> Self:
        """Fit on the given rows. Rows with equal `groups` stay together in every inner split.

        A gap in X takes a random one of its column's values, and in new rows the median. For multi-label y, -1 marks a
        missing label. An `Outcome` as y also brings row weights or soft labels.
        """
        settings = self.settings()
        rng = np.random.default_rng(settings["random_state"])
        matrix, outcome, groups = self._rows_that_count(X, y, groups)
        self.medians_ = np.nan_to_num(column_quantiles(matrix, [0.5])[0])
        sample = Sample(drawn_in(matrix, rng), outcome, groups, self._blocks(settings["feature_blocks"]))
        self._check_size(settings, len(matrix), matrix.shape[1], sample.n_outputs)
        self.curves_, self.search_auc_ = [], None
        self._fit(sample, settings, rng)
        return self

    def _fit(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> None:
        raise NotImplementedError

    def _rows_that_count(self, X: Any, y: Any, groups: Any) -> tuple[np.ndarray, Outcome, np.ndarray]:
        given = y if isinstance(y, Outcome) else None
        if given is not None:
            y = given.codes if given.codes.shape[1] > 1 else given.codes[:, 0]
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan", multi_output=self.multi_label)
        check_consistent_length(y, groups)
        groups = np.arange(len(y)) if groups is None else np.unique(np.asarray(groups), return_inverse=True)[1]
        if given is None:
            return X, Outcome(self._encode(y)), groups
        rows = np.flatnonzero(given.sample_weight.any(axis=0))
        if len(rows) < len(given):
            X, y, groups, given = X[rows], y[rows], groups[rows], given.take(rows)
        weights = None if given.weights is None or not np.ptp(given.weights) else given.weights / given.weights.mean()
        if weights is not None and not self.weighs_rows():
            raise InputError("`preset: paper` cannot weigh rows, as follow-up time needs. Use `preset: tuned`.")
        soft = given.soft if self.weighs_rows() else None
        return X, replace(given, codes=self._encode(y), weights=weights, soft=soft), groups

    def _encode(self, labels: np.ndarray) -> np.ndarray:
        if labels.ndim == 2 and labels.shape[1] > 1:
            if not np.isin(labels, (-1, 0, 1)).all():
                raise InputError("Multi-label y must hold only 0, 1 and, for a missing label, -1.")
            self.classes_ = np.arange(labels.shape[1])
            return labels.astype(int)
        if labels.ndim == 2:
            labels = column_or_1d(labels, warn=True)
        if labels.dtype.kind not in "biu":
            check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        if len(self.classes_) < 2:
            raise InputError("y holds only one class; at least two are needed.")
        return self.classes_.searchsorted(labels)[:, None]

    def _blocks(self, given: FeatureBlocks | None) -> dict[str, list[int]]:
        width = self.n_features_in_
        if given is None:
            names = getattr(self, "feature_names_in_", None)
            return {f"x{column}" if names is None else names[column]: [column] for column in range(width)}
        named = given if isinstance(given, Mapping) else {f"x{place}": block for place, block in enumerate(given)}
        blocks = {name: list(block) for name, block in named.items()}
        if sorted(column for block in blocks.values() for column in block) != list(range(width)) or not all(
            blocks.values()
        ):
            raise InputError(f"`feature_blocks` must name each of the {width} columns of X exactly once.")
        return blocks

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags


def _plain(value: Any) -> Any:
    """Arrays, indexes and series as lists, wherever a setting holds them."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return value.tolist() if hasattr(value, "tolist") else value


class Classifier(ClassifierMixin, Estimator):
    """Base of the classifiers, which all predict through a plain-numpy `predictor_` that can be saved as JSON.

    After `fit`, `used_` names the features on which the predictions depend.
    """

    # Whether choosing features is part of the method, so that `used_` is worth reporting as a selection.
    selects: ClassVar[bool] = False
    multi_class: ClassVar[bool] = True

    predictor_: Predictor
    layer_nodes_: tuple[int, int] = (0, 0)
    calibrated_: bool
    stop_reason_: str = ""

    def describe_on_soft_labels(self) -> str:
        """What it does with a reference model's probabilities, in the words of a Methods section; "" if nothing."""
        return "learnt that model's probabilities in place of the labels" * self.weighs_rows()

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """A column for each of `classes_` or, after a multi-label fit, each label's probability of being 1."""
        check_is_fitted(self)
        matrix = validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan")
        return self.predictor_.predict_proba(np.where(np.isnan(matrix), self.medians_, matrix))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The likeliest class or, after a multi-label fit, 0 or 1 for each label."""
        probabilities = self.predict_proba(X)
        if self.n_labels_ > 1:
            return (probabilities > 0.5).astype(int)
        return self.classes_[probabilities.argmax(axis=1)]

    def _fit(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> None:
        self.n_labels_ = sample.y.shape[1]
        self.calibrated_ = settings.get("preset") != "paper"
        self.predictor_ = self._train(sample, settings, rng)
        is_used = np.bincount(sample.feature_of_column, self._is_used()) > 0
        self.used_ = list(compress(sample.blocks, is_used))
        self.used_columns_ = np.array([column for name in self.used_ for column in sample.blocks[name]], dtype=int)

    def _is_used(self) -> np.ndarray:
        return np.any([member.first_layer()[0].any(axis=1) for member in self.predictor_.members], axis=0)

    def restricted_predictor(self) -> Predictor:
        """`predictor_` for a matrix that holds only the features of `used_`, in that order."""
        if np.array_equal(self.used_columns_, np.arange(self.n_features_in_)):
            return self.predictor_
        return self.predictor_.of_columns(self.used_columns_)

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> Predictor:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label, tags.classifier_tags.multi_class = self.multi_label, self.multi_class
        return tags
