"""The base class of the classifiers: training through a subclass's `_train`, and predicting through its predictor."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, compress
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from gastudy.errors import InputError
from gastudy.learning.estimator import Estimator
from gastudy.learning.event_timing import fit_earlier_risks
from gastudy.learning.reference import ReferenceModel
from gastudy.learning.sample import Sample
from gastudy.model.earlier_risks import EarlierRisks
from gastudy.model.imputation.column_model import N_DRAWS, ColumnModel, in_batches
from gastudy.model.predictors import Predictor
from gastudy.outcome.follow_up import FollowUp
from gastudy.outcome.kind import Need
from gastudy.outcome.outcome import Outcome

# A classifier finds interactions itself, so its reference model tests only the likeliest products, and evolves none.
REFERENCE_GENERATIONS = 0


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
        self.column_model_ = sample.column_model(self.used_columns_)
        return self

    def fit_imputed(
        self,
        X: np.ndarray,
        outcome: Outcome,
        groups: np.ndarray,
        imputations: Sequence[np.ndarray] = (),
        centres: np.ndarray | None = None,
    ) -> Self:
        """Fit for a caller that imputes, as a study does, and predicts through `predictor_`.

        Proper multiple `imputations` of X, and each row's centre, serve a classifier that `pools_imputations`.
        """
        has_label = self._learnable(outcome).sample_weight.any(axis=0)
        imputations = tuple(matrix[has_label] for matrix in imputations)
        centres = None if centres is None else centres[has_label]
        return self._fit_sample(replace(self._sample(X, outcome, groups), imputations=imputations, centres=centres))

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
        return self._label_coding.likeliest(probabilities)

    def _fit(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> None:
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
        # scikit-learn's checks look for the first sentence.
        refusal = f"Only binary classification is supported. {model} needs two classes: merge the others."
        sample.outcome.kind.require(Need.TWO_CLASSES, refusal=refusal)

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
