"""A map of a hyperplane network's regions: a slice through its two most important features."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gastudy.model.encoder import Category, Encoder
from gastudy.model.predictors import PlaneNetwork
from gastudy.study.runfolder.result_table import Row

# Along each axis; enough for a boundary to look like a line.
GRID_STEPS = 60
# The extremes are left off an axis: they would squeeze the picture, and each is one patient's value.
AXIS_QUANTILES = (0.01, 0.99)


class _Axis(NamedTuple):
    label: str
    values: np.ndarray


def region_map(
    network: PlaneNetwork, X: np.ndarray, encoder: Encoder, importance: np.ndarray, region_classes: list[str]
) -> list[Row]:
    """The region and its class at each point of a grid, with every other feature at its median or commonest level.

    `X` holds the training rows, and `importance` has a value for each of its columns.
    """
    columns = _axis_columns(encoder, importance)
    axes = [_axis(X[:, column], encoder, column) for column in columns]
    # A network with fewer than two features is drawn along a line, or at a point.
    while len(axes) < 2:
        axes.append(_Axis("", np.zeros(1)))
    x_axis, y_axis = axes

    x_grid, y_grid = np.meshgrid(x_axis.values, y_axis.values)
    points = np.column_stack([x_grid.ravel(), y_grid.ravel()])  # (points, 2)
    regions = _sliced(network, encoder, columns).regions_of(points[:, : len(columns)])
    labels = {"x_label": x_axis.label, "y_label": y_axis.label}
    return [
        labels | {"x": x, "y": y, "region": region + 1, "predicted": region_classes[region]}
        for (x, y), region in zip(points.tolist(), regions.tolist(), strict=True)
    ]


def _axis_columns(encoder: Encoder, importance: np.ndarray) -> list[int]:
    """The most important matrix column of each of the two leading features."""
    best_column_of: dict[str, int] = {}
    for column in np.argsort(-importance, kind="stable").tolist():
        name, _ = encoder.columns[column]
        best_column_of.setdefault(name, column)
    return list(best_column_of.values())[:2]


def _axis(values: np.ndarray, encoder: Encoder, column: int) -> _Axis:
    """The axis for a matrix column that holds these training values."""
    name, level = encoder.columns[column]
    feature = encoder.features[name]
    if isinstance(feature, Category) or level is not None:
        return _Axis(f"{name} = {level} (1) or {encoder.references[name]} (0)", np.unique(values))
    # The encoder's range is in round figures, and so is no one patient's value.
    if len(np.unique(values)) <= 2:
        return _Axis(name, np.unique([feature.low, feature.high]))
    low, high = np.quantile(values, AXIS_QUANTILES)
    if low < high:
        return _Axis(name, np.linspace(low, high, GRID_STEPS))
    return _Axis(name, np.linspace(feature.low, feature.high, GRID_STEPS))


def _sliced(network: PlaneNetwork, encoder: Encoder, columns: list[int]) -> PlaneNetwork:
    """The network as a function of these columns alone. The others, held at typical values, only shift each plane."""
    typical = np.array([_typical_value(encoder, column) for column in range(len(encoder.columns))])
    for column in columns:
        # An axis runs from a category's reference level, so its other levels are off.
        name, _ = encoder.columns[column]
        typical[encoder.blocks[name]] = 0
    held_inputs = network.transform(typical[np.newaxis])[0]
    held_inputs[columns] = 0
    offsets = network.offsets + network.weights @ held_inputs
    return replace(network.of_columns(np.array(columns, dtype=int)), offsets=offsets)


def _typical_value(encoder: Encoder, column: int) -> float:
    """What a matrix column holds for a patient with the median or the commonest level."""
    name, level = encoder.columns[column]
    feature = encoder.features[name]
    if isinstance(feature, Category):
        return 1.0 if level == feature.commonest else 0.0
    # A number's only level is its missing indicator.
    return 0.0 if level else feature.median
