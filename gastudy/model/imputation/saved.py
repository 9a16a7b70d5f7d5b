"""An imputer as a model file holds it."""

from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from gastudy.data.cohort.schema import Schema
from gastudy.model.encoder import Encoder, NumericFeature
from gastudy.model.imputation.column_model import ColumnBlock, ColumnModel
from gastudy.model.imputation.imputers import ConditionalImputer, Imputer, MedianImputer
from gastudy.model.imputation.joint_normal import JointNormal
from gastudy.model.imputation.marginals import LevelMarginal, Marginal, NumberMarginal
from gastudy.model.imputation.measurements import Measurements


def imputer_to_dict(imputer: Imputer) -> dict[str, Any] | None:
    """A form that JSON can hold. The median imputer needs none, as the encoder has its values."""
    if isinstance(imputer, MedianImputer):
        return None
    measurements = imputer.measurements
    return {
        "measurements": measurements.training.to_dict(),
        "ingredients": {feature: measurements.ingredients[feature] for feature in measurements.computed},
        "marginals": [marginal_to_dict(marginal) for marginal in imputer.column_model.marginals],
        "blocks": [
            {"columns": columns.tolist(), "mean": normal.mean.tolist(), "covariance": normal.covariance.tolist()}
            for columns, normal in imputer.column_model.blocks
        ],
    }


def imputer_from_dict(saved: dict[str, Any] | None, encoder: Encoder, schema: Schema) -> Imputer:
    """The inverse of `imputer_to_dict`."""
    if saved is None:
        return _median_imputer(encoder, schema)
    ingredients = {feature: saved["ingredients"].get(feature, [feature]) for feature in encoder.features}
    measurements = Measurements(schema, ingredients, Encoder.from_dict(saved["measurements"]))
    marginals = [_marginal_from_dict(marginal) for marginal in saved["marginals"]]
    blocks = [_block_from_dict(block) for block in saved["blocks"]]
    return ConditionalImputer(encoder, measurements, partial(ColumnModel, marginals, blocks))


def _median_imputer(encoder: Encoder, schema: Schema) -> MedianImputer:
    ingredients = {feature: schema.ingredients(feature) for feature in encoder.features if schema.is_computed(feature)}
    ranges = {}
    for name in chain.from_iterable(ingredients.values()):
        spread = schema.columns[name].spread
        if spread is not None and name not in encoder.features:
            ranges[name] = NumericFeature(spread.middle, spread.low, spread.high)
    return MedianImputer(encoder, ingredients, ranges)


def marginal_to_dict(marginal: Marginal) -> dict[str, Any]:
    """A form that JSON can hold."""
    if isinstance(marginal, LevelMarginal):
        return {"kind": "levels", "values": marginal.values.tolist()}
    return {
        "kind": "number",
        "values": marginal.values.tolist(),
        "scores": marginal.scores.tolist(),
        "edges": marginal.edges.tolist(),
        "decimals": marginal.decimals,
    }


def _marginal_from_dict(saved: dict[str, Any]) -> Marginal:
    values = np.array(saved["values"], dtype=float)
    if saved["kind"] == "levels":
        return LevelMarginal(values)
    return NumberMarginal(values, np.array(saved["scores"]), np.array(saved["edges"]), saved["decimals"])


def _block_from_dict(saved: dict[str, Any]) -> ColumnBlock:
    mean = np.array(saved["mean"], dtype=float)
    covariance = np.array(saved["covariance"], dtype=float).reshape(len(mean), len(mean))
    return ColumnBlock(np.array(saved["columns"], dtype=int), JointNormal(mean, covariance))
