"""The effect of a column that enters an equation through several terms: a spline, or formulas such as its square.

One such term cannot change while the others are held fixed, so they get one test and one curve, and no ratios.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np

from gastudy.data.cohort.expressions import ColumnTerm, Expression
from gastudy.data.cohort.schema import Schema
from gastudy.evaluation.rubin import JointTest, PooledEstimates
from gastudy.learning.terms import can_bend, rounded_finely
from gastudy.model.predictors import Equation
from gastudy.study.pipeline import Trained

if TYPE_CHECKING:
    from gastudy.learning.classifiers.regression import Regression

# A curve spans these quantiles of its column. Further out, few patients support it.
CURVE_QUANTILES = (0.025, 0.975)
CURVE_POINTS = 60


@dataclass(frozen=True)
class EffectCurve:
    """The linear predictors at some values of a column, less those at `reference`: (values, outputs)."""

    values: np.ndarray
    reference: float
    differences: PooledEstimates


@dataclass(frozen=True)
class JointEffect:
    """A column of the table, and the features of a fitted equation that are made from it alone."""

    trained: Trained
    column: str
    features: list[str]

    @property
    def places(self) -> list[int]:
        """Its columns among the encoder's. A number's missing indicator is left out, and keeps its own ratio."""
        encoder = self.trained.part.encoder
        places = []
        for name in self.features:
            places += encoder.blocks[name][:1] if name in encoder.numbers else encoder.blocks[name]
        return places

    @property
    def _classifier(self) -> "Regression":
        return cast("Regression", self.trained.classifier)

    @property
    def terms(self) -> np.ndarray:
        """Its places among the classifier's terms."""
        columns = self._classifier.used_columns_[self.places]
        return np.flatnonzero(np.isin(self._classifier.terms_.column_of_term, columns))

    def test(self, output: int) -> JointTest | None:
        """The test of no effect at all; None where the equation has no valid intervals."""
        estimates = self._classifier.estimates_
        return None if estimates is None else estimates.joint_test(self.terms, output)

    def curve(self) -> EffectCurve | None:
        """The effect against the median; None unless it has ratios, and is arithmetic on a number with many values."""
        rows = self.trained.rows
        if self._classifier.between_centres_[self._classifier.used_columns_[self.places]].any():
            return None
        is_number = self.column in rows.measurements and rows.measurements[self.column].dtype.kind != "O"
        if not is_number or not all(_is_arithmetic(name, self.column, rows.schema) for name in self.features):
            return None
        measured = rows.measurements[self.column].to_numpy(dtype=float)
        quantiles = np.nanquantile(measured, [CURVE_QUANTILES[0], 0.5, CURVE_QUANTILES[1]])
        gaps = np.diff(np.unique(quantiles))
        if not can_bend(measured) or not len(gaps):
            return None
        low, reference, high = rounded_finely(quantiles, gaps.min())
        values = np.union1d(np.linspace(low, high, CURVE_POINTS), reference)
        return EffectCurve(values, reference, self._differences(values, int(values.searchsorted(reference))))

    def _differences(self, values: np.ndarray, reference_row: int) -> PooledEstimates:
        classifier = self._classifier
        X = np.zeros((len(values), classifier.n_features_in_))
        for name, place in zip(self.features, self.places, strict=True):
            X[:, classifier.used_columns_[place]] = _evaluated(name, self.column, values, self.trained.rows.schema)
        if classifier.estimates_ is not None:
            terms = classifier.terms_.of(X)
            # The padding is a last column of zeros for the intercept, which cancels in a difference.
            return classifier.estimates_.pooled(np.pad(terms - terms[reference_row], ((0, 0), (0, 1))))
        equation = classifier.ratio_equation_
        activations = equation.activations(equation.transform(X))
        unknown = np.full_like(activations, np.nan)
        return PooledEstimates(activations - activations[reference_row], unknown, unknown)


def joint_effects(trained: Trained) -> Iterator[JointEffect]:
    """Each column that enters through several terms."""
    encoder = trained.part.encoder
    curved = [encoder.columns[spline.column][0] for spline in cast(Equation, trained.part.predictor).splines]
    features_by_origin = defaultdict(list)
    for name in encoder.features:
        features_by_origin[_origin(name, trained.rows.schema)].append(name)

    for origin, features in features_by_origin.items():
        if len(features) == 1:
            if features[0] in curved:
                yield JointEffect(trained, features[0], features)
            continue
        effect = JointEffect(trained, origin, features)
        if not _are_levels(trained.X[:, effect.places]):
            yield effect


def _origin(name: str, schema: Schema) -> str:
    """Follow a derived column back to the one column that it depends on. If it depends on several, return itself."""
    if name not in schema.derive:
        return name
    origins = {_origin(source, schema) for source in Expression(schema.derive[name]).columns}
    return origins.pop() if len(origins) == 1 else name


def _are_levels(X: np.ndarray) -> bool:
    """Whether these are indicators that exclude each other. Each then has a true ratio, as a category's levels have."""
    return bool(np.isin(X, (0, 1)).all() and X.sum(axis=1).max() <= 1)


def _is_arithmetic(name: str, origin: str, schema: Schema) -> bool:
    """Whether a column follows from its origin's number by formulas alone, without labels, bands or recoding."""
    if name == origin:
        return True
    if not schema.is_computed(name):
        return False
    terms = Expression(schema.derive[name]).terms.values()
    return all(term.label is None and _is_arithmetic(term.column, origin, schema) for term in terms)


def _evaluated(name: str, origin: str, values: np.ndarray, schema: Schema) -> np.ndarray:
    """A column that `_is_arithmetic`, at these values of its origin."""
    if name == origin:
        return values

    def value_of(term: ColumnTerm) -> np.ndarray:
        return _evaluated(term.column, origin, values, schema)

    return Expression(schema.derive[name]).evaluate(value_of) * schema.entry(name).scale
