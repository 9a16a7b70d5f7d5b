"""A hyperplane network in readable form: inequalities in the user's units, a table of regions, and a map of them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np

from gastudy.data.small_groups import concealed
from gastudy.model.encoder import Category, Encoder, NumericFeature
from gastudy.model.part import Decision, Part
from gastudy.model.predictors import PlaneNetwork
from gastudy.model.rule import Rule, plain, term_name
from gastudy.study.runfolder.result_table import Row

FEWEST_DIGITS, MOST_DIGITS = 4, 17
MAP_STEPS = 60
# On the scale of asinh. No measurement lies this far out, and sinh would overflow not much farther.
FARTHEST_CUT = 40


def _at_threshold(network: PlaneNetwork, decision: Decision) -> PlaneNetwork:
    """A lone soft plane, made crisp and moved to where the risk crosses the threshold, so that its rule is exact."""
    if not network.soft or network.addresses.shape != (2, 1) or decision.threshold is None:
        return network
    below, above = network.region_shares[np.argsort(network.addresses[:, 0]), decision.target.thresholded_code]
    if not min(below, above) < decision.threshold < max(below, above):
        return network
    shift = np.log((decision.threshold - below) / (above - decision.threshold))
    return replace(network, offsets=network.offsets - shift, soft=False)


def rule_tables(
    part: Part, X: np.ndarray, labels: np.ndarray, groups: np.ndarray, importance: np.ndarray
) -> dict[str, list[Row]]:
    """Return the rules of a hyperplane network that was fitted on these rows.

    A patient is on the + side of a plane whose inequality holds. The signs are the patient's address, and the region
    with the fewest differing signs gives the class; of several such, the first.
    """
    encoder, (decision,) = part.encoder, part.decisions
    network = _at_threshold(cast(PlaneNetwork, part.predictor), decision)

    def names_of(shares: np.ndarray) -> np.ndarray:
        return np.array(decision.target.classes, dtype=object)[decision.codes(shares)]

    regions, probabilities = network.regions_of(X), network.predict_proba(X)
    # Soft regions overlap, so a region's class is the one that the whole network gives its rows on average.
    region_classes = names_of(
        np.array(
            [
                probabilities[regions == region].mean(axis=0) if network.soft and region in regions else shares
                for region, shares in enumerate(network.region_shares)
            ]
        )
    )
    agreement = np.mean(region_classes[regions] == names_of(probabilities))
    rules = [_rule(network, plane, X, encoder) for plane in range(len(network.offsets))]
    cells = [
        [groups[(regions == region) & (labels == code)] for code in range(len(decision.target.classes))]
        for region in range(len(network.addresses))
    ]
    withheld = concealed([list(map(set, by_class)) for by_class in cells])
    return {
        "planes": [{"plane": number, "inequality": str(rule), "rule": rule} for number, rule in enumerate(rules, 1)],
        "plane_terms": [
            {
                "feature": encoder.columns[column][0],
                "term": term_name(*encoder.columns[column]),
                "meaning": _meaning(encoder, column),
            }
            for column in np.flatnonzero(network.weights.any(axis=0)).tolist()
        ],
        "regions": [
            {
                "region": region + 1,
                "address": "".join(np.where(address, "+", "-")),
                "predicted": region_classes[region],
                "class": name,
                "count": None if region in withheld else len(rows),
            }
            for region, address in enumerate(network.addresses)
            for name, rows in zip(decision.target.classes, cells[region], strict=True)
        ],
        "rule_agreement": [{"agreement": float(agreement)}],
        "region_map": list(_region_map(network, X, encoder, importance, region_classes)),
    }


def _rule(network: PlaneNetwork, plane: int, X: np.ndarray, encoder: Encoder) -> Rule:
    """One plane, strongest term first, with as few digits as leave every row of `X` clearly on its own side."""
    weights, offset, inputs = network.weights[plane], network.offsets[plane], network.transform(X)
    side = inputs @ weights + offset >= 0
    order = np.argsort(-np.abs(weights) * inputs.std(axis=0), kind="stable")
    order = order[weights[order] != 0]
    if not len(order):
        return Rule([], True, float(offset < 0))
    leading, columns, bends = weights[order[0]], inputs[:, order], [_bend(network, column) for column in order]
    exact = np.append(weights[order], -offset) / leading
    if len(order) == 1 and bends[0]:
        # A cut across one number needs no asinh: it can be stated in the number's own unit.
        (centre, width), columns, bends = bends[0], X[:, order], [()]
        exact[-1] = centre + width * np.sinh(np.clip(exact[-1], -FARTHEST_CUT, FARTHEST_CUT))
    for digits in range(FEWEST_DIGITS, MOST_DIGITS + 1):
        *coefficients, bound = (float(plain(value, digits)) for value in exact)
        margin = np.sign(leading) * (columns @ coefficients - bound)
        # A row right on the rounded plane could fall to either side, by the order in which a reader adds the terms.
        clearance = 1e-12 * (np.abs(columns) @ np.abs(coefficients))
        if np.where(side, margin > clearance, margin < -clearance).all():
            break
    terms = zip(order, coefficients, bends, strict=True)
    return Rule([(*encoder.columns[column], size, *bend) for column, size, bend in terms], bool(leading > 0), bound)


def _bend(network: PlaneNetwork, column: int) -> tuple[float, ...]:
    """The centre and width of a column's asinh, if it has one, without the noise in their last digits."""
    if network.asinh is None or not network.asinh.gain[column]:
        return ()
    return tuple(float(plain(value, 14)) for value in (network.asinh.centre[column], 1 / network.asinh.gain[column]))


def _meaning(encoder: Encoder, column: int) -> str:
    name, level = encoder.columns[column]
    feature = encoder.features[name]
    if not isinstance(feature, Category):
        if level:
            return f"1 if {name} is missing, else 0"
        return f"the value of {name}; {plain(feature.median, 15)} if it is missing"
    return f"1 if {name} is {level}, else 0; anything but {', '.join(feature.levels)} counts as {feature.commonest}"


def _region_map(
    network: PlaneNetwork, X: np.ndarray, encoder: Encoder, importance: np.ndarray, region_classes: np.ndarray
) -> Iterator[Row]:
    """Yield the regions on a grid over the two leading features, with every other at its median or commonest level."""
    strongest: dict[str, int] = {}
    for column in np.argsort(-importance, kind="stable"):
        strongest.setdefault(encoder.columns[column][0], int(column))
    typical = np.array([_typical(encoder, column) for column in range(X.shape[1])])
    labels, steps, axes = ["", ""], [np.zeros(1), np.zeros(1)], list(strongest.values())[:2]
    for axis, column in enumerate(axes):
        feature, level = encoder.columns[column]
        typical[encoder.blocks[feature]] = 0
        labels[axis] = feature if level is None else f"{feature} = {level} (1) or {encoder.references[feature]} (0)"
        steps[axis] = _grid_steps(X[:, column], encoder.features[feature], level)

    x, y = (values.ravel() for values in np.meshgrid(*steps))
    # The other features only shift each plane, so the grid needs no more columns than the picture has axes.
    others = network.transform(typical[None])[0]
    others[axes] = 0
    sliced = replace(network.of_columns(np.array(axes, dtype=int)), offsets=network.offsets + network.weights @ others)
    for point, region in enumerate(sliced.regions_of(np.column_stack([x, y])[:, : len(axes)]).tolist()):
        place = {"x_label": labels[0], "y_label": labels[1], "x": float(x[point]), "y": float(y[point])}
        yield place | {"region": region + 1, "predicted": region_classes[region]}


def _typical(encoder: Encoder, column: int) -> float:
    name, level = encoder.columns[column]
    feature = encoder.features[name]
    if isinstance(feature, Category):
        return float(level == feature.commonest)
    return 0.0 if level else feature.median


def _grid_steps(values: np.ndarray, feature: NumericFeature | Category, level: str | None) -> np.ndarray:
    if level or not isinstance(feature, NumericFeature):
        return np.unique(values)
    # The extremes would squeeze the picture, and each is one patient's value. The encoder's range is rounded.
    if len(np.unique(values)) <= 2:
        return np.unique([feature.low, feature.high])
    low, high = np.quantile(values, [0.01, 0.99])
    return np.linspace(low, high, MAP_STEPS) if low < high else np.linspace(feature.low, feature.high, MAP_STEPS)
