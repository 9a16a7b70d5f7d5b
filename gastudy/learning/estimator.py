"""The base classes of the estimators: settings read from the constructor, presets, and checked input.

A subclass is a dataclass of its parameters. `fit` checks them and the rows, and hands both to the subclass's `_fit` or,
for a classifier, its `_train`.
"""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, compress
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gastudy.errors import InputError
from gastudy.learning.event_timing import fit_earlier_risks
from gastudy.learning.evolution.loop import Evolution
from gastudy.learning.reference import ReferenceModel
from gastudy.learning.sample import Sample
from gastudy.model.earlier_risks import EarlierRisks
from gastudy.model.imputation.column_model import N_DRAWS, ColumnModel, in_batches
from gastudy.model.predictors import Predictor
from gastudy.outcome.follow_up import FollowUp
from gastudy.outcome.outcome import Outcome

# A classifier finds interactions itself, so its reference model tests only the likeliest products, and evolves none.
REFERENCE_GENERATIONS = 0

Preset = Literal["tuned", "paper"]
Population = Annotated[int, Field(ge=4, le=10_000)]
# The columns of X that encode each feature: by the feature's name, or as a plain list.
FeatureBlocks = Mapping[str, Sequence[int]] | Sequence[Sequence[int]]


@dataclass(frozen=True)
class SearchCurve:
    """A search's fitness by generation, or a network's training error by epoch.

    Attributes
    ----------
    stage : str
        What evolved, such as "planes", "weights" or "masks"; or "error" for a training error.
    node : int
        Which of a stage's searches this is, counted from 1.
    best : array
        The best fitness so far, or the error.
    mean : array, optional
        The population's mean fitness.
    """

    stage: str
    node: int
    best: np.ndarray
    mean: np.ndarray | None = None

    @classmethod
    def of(cls, evolution: Evolution, stage: str, node: int = 1) -> Self:
        return cls(stage, node, evolution.best_by_generation, evolution.mean_by_generation)


class Estimator(BaseEstimator):
    """Base of the classifiers and selectors. A parameter left at None takes its value from `presets`."""

    # Whether y may hold several yes/no labels for each row.
    multi_label: ClassVar[bool] = False
    presets: ClassVar[dict[str, dict[str, Any]]] = {}

    curves_: list[SearchCurve]
    # The AUC on the inner folds that guided a search. It is optimistic, since the search chose by those folds.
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
        parameters = vars(self)
        # Only what the user changed needs checking.
        changed = {}
        for name, default in self._defaults().items():
            if parameters[name] is not default:
                changed[name] = _with_plain_lists(parameters[name])
        try:
            checked = vars(self.settings_model()(**changed))
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(f"`{fault['loc'][0]}` cannot be {fault['input']!r}. {fault['msg']}.") from None
        preset = self.presets.get(checked.get("preset", ""), {})
        return {name: preset.get(name) if value is None else value for name, value in checked.items()}

    def describe(self) -> str:
        """What these settings do, in the words of a Methods section."""
        raise NotImplementedError

    def idle_settings(self) -> dict[str, str]:
        """The settings that the others leave without effect, each with the reason."""
        return {}

    def weighs_rows(self) -> bool:
        """Whether row weights and soft labels are honoured. The published methods know neither."""
        return getattr(self, "preset", None) != "paper"

    def learns_from_follow_up(self) -> bool:
        """Whether it takes follow-up as it is. If not, it gets the rows of known class, with censoring weights."""
        return False

    def check_features(self, names: Sequence[str]) -> None:
        """Refuse settings that these features cannot meet, before any work is done."""

    def check_values(self, feature: str, values: np.ndarray) -> None:
        """Refuse settings that a numeric feature's values cannot meet, before any work is done. NaN is missing."""

    def check_size(self, n_rows: int, n_columns: int, n_outputs: int) -> None:
        """Refuse a table too large for these settings, before any work is done."""
        self._check_size(self.settings(), n_rows, n_columns, n_outputs)

    def _check_size(self, settings: dict[str, Any], n_rows: int, n_columns: int, n_outputs: int) -> None:
        """A subclass with a limit raises InputError here."""

    def fit(self, X: ArrayLike, y: ArrayLike | Outcome, groups: ArrayLike | None = None) -> Self:
        """Fit on the given rows. Rows with equal `groups` stay together in every inner split.

        A missing value in X is drawn given its row's other values and label. For multi-label y, -1 marks a missing
        label. An `Outcome` as y also brings row weights, soft labels or follow-up.
        """
        return self._fit_sample(self._sample(X, y, groups))

    def _sample(self, X: ArrayLike, y: ArrayLike | Outcome, groups: ArrayLike | None) -> Sample:
        """The checked training rows, which may still have missing values."""
        matrix, outcome, group_codes = self._training_rows(X, y, groups)
        return Sample(matrix, outcome, group_codes, self._checked_blocks(self.settings()["feature_blocks"]))

    def _fit_sample(self, sample: Sample) -> Self:
        settings = self.settings()
        rng = np.random.default_rng(settings["random_state"])
        self._check_size(settings, len(sample), sample.X.shape[1], sample.n_outputs)
        if np.isnan(sample.X).any():
            sample = replace(sample, X=sample.imputer.imputed(rng))
        self.curves_ = []
        self.search_auc_ = None
        self._fit(sample, settings, rng)
        return self

    def _fit(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> None:
        raise NotImplementedError

    def _training_rows(
        self, X: ArrayLike, y: ArrayLike | Outcome, groups: ArrayLike | None
    ) -> tuple[np.ndarray, Outcome, np.ndarray]:
        """The checked matrix, outcome and group codes, less the rows that have no label or no weight.

        As scikit-learn requires, this sets `classes_`, `n_features_in_` and any `feature_names_in_`.
        """
        if not isinstance(y, Outcome):
            matrix, labels, group_codes = self._checked_arrays(X, y, groups)
            return matrix, Outcome(self._encode(labels)), group_codes

        outcome = self._learnable(y)
        # scikit-learn expects a single target as a vector. Censored rows pass as class 0, so that -1 does not count
        # as a third class. They get their -1 back below.
        codes = outcome.codes if outcome.codes.shape[1] > 1 else outcome.codes[:, 0].clip(0)
        matrix, labels, group_codes = self._checked_arrays(X, codes, groups)
        rows = np.flatnonzero(outcome.sample_weight.any(axis=0))
        if len(rows) < len(outcome):
            matrix = matrix[rows]
            labels = labels[rows]
            group_codes = group_codes[rows]
            outcome = outcome.take(rows)

        weights = _relative_weights(outcome.weights)
        if weights is not None and not self.weighs_rows():
            raise InputError("`preset: paper` cannot weigh rows, as follow-up time needs. Use `preset: tuned`.")
        soft = outcome.soft if self.weighs_rows() else None
        codes = np.where(outcome.codes < 0, -1, self._encode(labels))
        return matrix, replace(outcome, codes=codes, weights=weights, soft=soft), group_codes

    def _learnable(self, outcome: Outcome) -> Outcome:
        return outcome if self.learns_from_follow_up() else outcome.for_training()

    def _checked_arrays(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """X and y as scikit-learn checks them, and the groups as codes. By default, each row is its own group."""
        matrix, labels = validate_data(
            self, X, y, dtype=np.float64, ensure_all_finite="allow-nan", multi_output=self.multi_label
        )
        check_consistent_length(labels, groups)
        if groups is None:
            return matrix, labels, np.arange(len(labels))
        _, group_codes = np.unique(np.asarray(groups), return_inverse=True)
        return matrix, labels, group_codes

    def _encode(self, labels: np.ndarray) -> np.ndarray:
        """Set `classes_`, and return the class codes, (rows, targets)."""
        if labels.ndim == 2 and labels.shape[1] > 1:
            if not np.isin(labels, (-1, 0, 1)).all():
                raise InputError("Multi-label y must hold only 0, 1 and, for a missing label, -1.")
            self.classes_ = np.arange(labels.shape[1])
            return labels.astype(int)
        if labels.ndim == 2:
            labels = column_or_1d(labels, warn=True)
        is_boolean_or_integer = labels.dtype.kind in "biu"
        if not is_boolean_or_integer:
            check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        if len(self.classes_) < 2:
            raise InputError("y holds only one class; at least two are needed.")
        return self.classes_.searchsorted(labels)[:, None]

    def _checked_blocks(self, feature_blocks: FeatureBlocks | None) -> dict[str, list[int]]:
        """The columns of each feature, by its name. By default, each column is a feature."""
        n_columns = self.n_features_in_
        if feature_blocks is None:
            names = getattr(self, "feature_names_in_", None)
            if names is None:
                names = [f"x{column}" for column in range(n_columns)]
            return {name: [column] for column, name in enumerate(names)}

        if isinstance(feature_blocks, Mapping):
            blocks = {name: list(block) for name, block in feature_blocks.items()}
        else:
            blocks = {f"x{position}": list(block) for position, block in enumerate(feature_blocks)}
        named_columns = sorted(chain.from_iterable(blocks.values()))
        has_empty_block = not all(blocks.values())
        if has_empty_block or named_columns != list(range(n_columns)):
            raise InputError(f"`feature_blocks` must name each of the {n_columns} columns of X exactly once.")
        return blocks

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags


def _relative_weights(weights: np.ndarray | None) -> np.ndarray | None:
    """Row weights scaled to a mean of 1, or None if all rows weigh the same."""
    if weights is None or np.ptp(weights) == 0:
        return None
    return weights / weights.mean()


def _with_plain_lists(value: object) -> object:
    """A setting, with lists in place of any arrays, indexes and series that it holds."""
    if isinstance(value, dict):
        return {key: _with_plain_lists(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_plain_lists(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def mean_over_completions(predictor: Predictor, column_model: ColumnModel, X: np.ndarray) -> np.ndarray:
    """A predictor's probabilities. Those of a row with missing values are the mean over what they may be."""
    probabilities = predictor.predict_proba(np.nan_to_num(X))
    for rows in in_batches(np.flatnonzero(np.isnan(X).any(axis=1)), X.shape[1]):
        completed = column_model.completions(X[rows]).reshape(len(rows) * N_DRAWS, -1)
        probabilities[rows] = predictor.predict_proba(completed).reshape(len(rows), N_DRAWS, -1).mean(axis=1)
    return probabilities


class Classifier(ClassifierMixin, Estimator):
    """Base of the classifiers, which all predict through a plain-numpy `predictor_` that can be saved as JSON.

    After `fit`, `used_` names the features on which the predictions depend.
    """

    # Whether choosing features is part of the method, so that `used_` is worth reporting as a selection.
    selects: ClassVar[bool] = False
    # Whether y may have more than two classes.
    multi_class: ClassVar[bool] = True
    # Whether it needs follow-up times, and cannot learn from classes alone.
    needs_follow_up: ClassVar[bool] = False
    # With follow-up, whether every row's label is the reference model's probability. If not, only a censored row's is.
    learns_reference_risks: ClassVar[bool] = True

    predictor_: Predictor
    layer_nodes_: tuple[int, int] = (0, 0)
    calibrated_: bool
    stop_reason_: str = ""

    def describe_on_soft_labels(self) -> str:
        """What it does with a reference model's probabilities, in the words of a Methods section; "" if nothing."""
        if not self.weighs_rows():
            return ""
        return "learnt that model's probabilities in place of the labels"

    def learns_from_follow_up(self) -> bool:
        return self.weighs_rows()

    def fit(self, X: ArrayLike, y: ArrayLike | Outcome, groups: ArrayLike | None = None) -> Self:
        """As `Estimator.fit`. It also models the columns, so that new rows may have missing values."""
        sample = self._sample(X, y, groups)
        self._fit_sample(sample)
        self.column_model_ = sample.imputer.without_outcome(self.used_columns_.tolist())
        return self

    def fit_imputed(
        self, X: np.ndarray, outcome: Outcome, groups: np.ndarray, imputations: Sequence[np.ndarray] = ()
    ) -> Self:
        """Fit for a caller that imputes, as a study does, and predicts through `predictor_`.

        `imputations` are proper multiple imputations of X, for a classifier that `pools_imputations`.
        """
        has_label = self._learnable(outcome).sample_weight.any(axis=0)
        imputations = tuple(matrix[has_label] for matrix in imputations)
        return self._fit_sample(replace(self._sample(X, outcome, groups), imputations=imputations))

    def pools_imputations(self) -> bool:
        """Whether it gives intervals, which need multiple imputation where values are missing."""
        return False

    def earlier_risks(self, risks: np.ndarray, follow_up: FollowUp, horizons: Sequence[float]) -> EarlierRisks:
        """Fit the model's risks by the earlier `horizons`, from the training rows' `risks` by the longest horizon.

        A classifier with a baseline hazard of its own returns `EarlierRisks.proportional` instead.
        """
        return fit_earlier_risks(risks, follow_up, horizons)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """A column for each of `classes_` or, after a multi-label fit, each label's probability of being 1.

        A row with missing values gets the mean over what they may be, given its other features among `used_`.
        """
        check_is_fitted(self)
        matrix = validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan")
        return mean_over_completions(self.restricted_predictor(), self.column_model_, matrix[:, self.used_columns_])

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The likeliest class or, after a multi-label fit, 0 or 1 for each label."""
        probabilities = self.predict_proba(X)
        if self.n_labels_ > 1:
            return (probabilities > 0.5).astype(int)
        return self.classes_[probabilities.argmax(axis=1)]

    def _fit(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> None:
        self.n_labels_ = sample.y.shape[1]
        self.calibrated_ = settings.get("preset") != "paper"
        self.predictor_ = self._train(self._with_labels(sample, rng), settings, rng)

        n_used_columns = np.bincount(sample.feature_of_column, weights=self._is_used())  # of each feature
        self.used_ = list(compress(sample.blocks, n_used_columns > 0))
        used_blocks = [sample.blocks[name] for name in self.used_]
        self.used_columns_ = np.array(list(chain.from_iterable(used_blocks)), dtype=int)

    def _with_labels(self, sample: Sample, rng: np.random.Generator) -> Sample:
        """Turn any follow-up into a label for every row, unless a selector has done so from more features."""
        if not sample.outcome.needs_completing:
            return sample
        reference = ReferenceModel.fit(sample, REFERENCE_GENERATIONS, rng)
        soft = reference.soft if self.learns_reference_risks else None
        return replace(sample, outcome=replace(sample.outcome, soft=soft, completed=reference.completed))

    def _require_two_classes(self, sample: Sample, model: str) -> None:
        if sample.n_classes > 2:
            # scikit-learn's checks look for the first sentence.
            raise InputError(f"Only binary classification is supported. {model} needs two classes: merge the others.")

    def _code_of(self, positive: object) -> int:
        """The code of the `positive` one of two classes; by default, 1."""
        labels = self.classes_.tolist()
        if positive is None:
            return 1
        if positive not in labels:
            raise InputError(f"`positive` is {positive!r}, which is not one of {labels}.")
        return labels.index(positive)

    def _is_used(self) -> np.ndarray:
        """For each column of X, whether any weight that leaves it is not zero."""
        by_member = []
        for member in self.predictor_.members:
            weights, _ = member.first_layer()  # (columns, units)
            by_member.append(weights.any(axis=1))
        return np.any(by_member, axis=0)

    def restricted_predictor(self) -> Predictor:
        """`predictor_` for a matrix that holds only the features of `used_`, in that order."""
        if np.array_equal(self.used_columns_, np.arange(self.n_features_in_)):
            return self.predictor_
        return self.predictor_.of_columns(self.used_columns_)

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> Predictor:
        """Fit the model, and return it as a predictor of the sample's own columns."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self.multi_label
        tags.classifier_tags.multi_class = self.multi_class
        return tags
