"""Fitted models as plain arrays: they predict with numpy alone and travel as JSON.

Every predictor is an average of members, and every member is a column-by-column transform, then one linear layer,
then a response. An equation may add a spline of a column to that layer. Sensitivity analysis relies on that shape.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol, Self

import numpy as np

from gastudy.model.scaling import AsinhTransform
from gastudy.outcome.outputs import with_both_classes

Link = Literal["sigmoid", "softmax", "clip", "clip_shares"]
# Rows are predicted in chunks, so that memory does not grow with rows times nodes.
CHUNK_ROWS = 8192
# A clipped output stays this far from 0 and 1, so that its log-odds are finite.
CLIP_MARGIN = 1e-12
# Clipping can tie the classes. This small multiple of the softmax is added, so that the largest output still wins.
TIE_BREAK = 1e-9
# A probability of exactly 0 or 1 has no log-odds. Calibration is measured with the same floor.
PROBABILITY_FLOOR = 1e-6
# A cumulative hazard stops at the exponential of this, where the risk is within about `CLIP_MARGIN` of 1.
GREATEST_LOG_HAZARD = 3.3


def sigmoid(values: np.ndarray) -> np.ndarray:
    """The logistic function, computed through tanh so that it cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * values)


def softmax(values: np.ndarray, axis: int) -> np.ndarray:
    shares = np.exp(values - values.max(axis=axis, keepdims=True))
    shares /= shares.sum(axis=axis, keepdims=True)
    return shares


def cubes_past(knots: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The cube of how far each value lies above each knot, or 0: (values, knots)."""
    return np.maximum(values[:, None] - knots, 0) ** 3


@dataclass(frozen=True)
class Spline:
    """The nonlinear part of one column's effect: Σ weight · (x - knot)₊³. `weights` has the shape (knots, nodes)."""

    column: int
    knots: np.ndarray
    weights: np.ndarray

    def bend(self, inputs: np.ndarray) -> np.ndarray:
        """What the spline adds to the activations of these transformed rows."""
        return cubes_past(self.knots, inputs[:, self.column]) @ self.weights

    def to_dict(self) -> dict[str, Any]:
        return {"column": self.column, "knots": self.knots.tolist(), "weights": self.weights.tolist()}


class Member:
    """One network: `respond(activations(transform(X)))`."""

    asinh: AsinhTransform | None = None
    splines: Sequence[Spline] = ()

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X if self.asinh is None else self.asinh.transform(X)

    def first_layer(self) -> tuple[np.ndarray, np.ndarray]:
        """Weights (columns, nodes) and offsets (nodes,)."""
        raise NotImplementedError

    def activations(self, inputs: np.ndarray) -> np.ndarray:
        """The first layer's activations, (rows, nodes), for transformed rows."""
        weights, offsets = self.first_layer()
        activations = inputs @ weights + offsets
        for spline in self.splines:
            activations += spline.bend(inputs)
        return activations

    def respond(self, activations: np.ndarray) -> np.ndarray:
        """Probabilities from the first layer's activations, (rows, nodes)."""
        raise NotImplementedError

    def of_columns(self, columns: np.ndarray) -> Self:
        """The same member for a matrix of these columns alone; the others must have no weight."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        raise NotImplementedError

    @property
    def members(self) -> Sequence["Member"]:
        return [self]

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        # One memory layout, because the last digit of a matrix product depends on it.
        chunks = np.array_split(np.ascontiguousarray(X), len(X) // CHUNK_ROWS + 1)
        return np.concatenate([self.respond(self.activations(self.transform(chunk))) for chunk in chunks])

    def _asinh_of_columns(self, columns: np.ndarray) -> AsinhTransform | None:
        return None if self.asinh is None else self.asinh.of_columns(columns)

    def _asinh_to_dict(self) -> dict[str, list[float]] | None:
        if self.asinh is None:
            return None
        return {"centre": self.asinh.centre.tolist(), "gain": self.asinh.gain.tolist()}


@dataclass(frozen=True)
class Network(Member):
    """Layers of (weights, bias) with tanh between them.

    With the links `sigmoid` and `clip`, each output is the probability of one two-class label.
    """

    layers: Sequence[tuple[np.ndarray, np.ndarray]]
    link: Link
    asinh: AsinhTransform | None = None

    def first_layer(self) -> tuple[np.ndarray, np.ndarray]:
        weights, bias = self.layers[0]
        return np.ascontiguousarray(weights), bias

    def respond(self, activations: np.ndarray) -> np.ndarray:
        for weights, bias in self.layers[1:]:
            activations = np.tanh(activations) @ np.ascontiguousarray(weights) + bias
        if self.link == "softmax":
            return softmax(activations, axis=1)
        if self.link == "clip_shares":
            shares = activations.clip(0, 1) + TIE_BREAK * softmax(activations, axis=1)
            return shares / shares.sum(axis=1, keepdims=True)
        risks = sigmoid(activations) if self.link == "sigmoid" else activations.clip(CLIP_MARGIN, 1 - CLIP_MARGIN)
        return with_both_classes(risks)

    def of_columns(self, columns: np.ndarray) -> Self:
        (weights, bias), *later = self.layers
        asinh = self._asinh_of_columns(columns)
        return replace(self, layers=[(weights[columns], bias), *later], asinh=asinh)

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": "network",
            "layers": [{"weights": weights.tolist(), "bias": bias.tolist()} for weights, bias in self.layers],
            "link": self.link,
            "unskew": self._asinh_to_dict(),
        }


@dataclass(frozen=True)
class PlaneNetwork(Member):
    """Hyperplanes, the regions that hold training rows, and each region's class shares.

    Row r of `addresses` says on which side of each plane region r lies; True is `weights @ transform(x) + offset >= 0`.
    Regions are listed from the most populous down, which settles ties in Hamming distance. A `soft` network weighs
    every region by the product of the sigmoids of the signed distances; a crisp one answers with the winning region.
    """

    weights: np.ndarray
    offsets: np.ndarray
    addresses: np.ndarray
    region_shares: np.ndarray
    soft: bool
    asinh: AsinhTransform | None = None

    def first_layer(self) -> tuple[np.ndarray, np.ndarray]:
        return np.ascontiguousarray(self.weights.T), self.offsets

    def regions_of(self, X: np.ndarray) -> np.ndarray:
        """The region whose address is nearest to each row's own."""
        return self._nearest(self.transform(X) @ self.weights.T + self.offsets)

    def _nearest(self, distances: np.ndarray) -> np.ndarray:
        sides_of_rows = np.where(distances >= 0, 1.0, -1.0)  # (rows, planes)
        sides_of_regions = np.where(self.addresses, 1.0, -1.0)  # (regions, planes)
        # Each plane adds 1 where the sides agree and -1 where they differ, so the nearest has the largest sum.
        agreement = sides_of_rows @ sides_of_regions.T
        return agreement.argmax(axis=1)

    def respond(self, activations: np.ndarray) -> np.ndarray:
        if not self.soft:
            return self.region_shares[self._nearest(activations)]
        # Normalised over the regions, a product of sigmoids is this softmax.
        return softmax(activations @ self.addresses.T, axis=1) @ np.ascontiguousarray(self.region_shares)

    def of_columns(self, columns: np.ndarray) -> Self:
        return replace(self, weights=self.weights[:, columns], asinh=self._asinh_of_columns(columns))

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": "planes",
            "weights": self.weights.tolist(),
            "offsets": self.offsets.tolist(),
            "addresses": self.addresses.tolist(),
            "region_shares": self.region_shares.tolist(),
            "soft": self.soft,
            "unskew": self._asinh_to_dict(),
        }


@dataclass(frozen=True)
class Score(Member):
    """A score card: column j gives `points[j][k]`, where k counts the `cuts[j]` that its value reaches.

    The log-odds of the second class is `intercept + slope * total`. A category's points are its columns' sum.
    """

    cuts: Sequence[np.ndarray]
    points: Sequence[np.ndarray]
    intercept: float
    slope: float

    def transform(self, X: np.ndarray) -> np.ndarray:
        scored = np.empty(X.shape)
        for column, (values, cuts, points) in enumerate(zip(X.T, self.cuts, self.points, strict=True)):
            scored[:, column] = points[cuts.searchsorted(values, side="right")]
        return scored

    def totals(self, X: np.ndarray) -> np.ndarray:
        return self.transform(X).sum(axis=1).astype(int)

    def first_layer(self) -> tuple[np.ndarray, np.ndarray]:
        return np.ones((len(self.cuts), 1)), np.zeros(1)

    def respond(self, activations: np.ndarray) -> np.ndarray:
        return _against_first_class(self.intercept + self.slope * activations)

    def of_columns(self, columns: np.ndarray) -> Self:
        cuts = [self.cuts[column] for column in columns]
        points = [self.points[column] for column in columns]
        return replace(self, cuts=cuts, points=points)

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": "score",
            "cuts": [cuts.tolist() for cuts in self.cuts],
            "points": [points.tolist() for points in self.points],
            "intercept": self.intercept,
            "slope": self.slope,
        }


@dataclass(frozen=True)
class Equation(Member):
    """Logistic regression: the log-odds of each further class against the first is `terms @ weights + intercepts`.

    A column's term is its value or, if its floor is above 0, `log2(max(value, floor))`. A spline bends it.
    """

    weights: np.ndarray
    intercepts: np.ndarray
    floors: np.ndarray
    splines: Sequence[Spline] = ()

    def transform(self, X: np.ndarray) -> np.ndarray:
        return logarithms(X, self.floors)

    def first_layer(self) -> tuple[np.ndarray, np.ndarray]:
        return np.ascontiguousarray(self.weights), self.intercepts

    def respond(self, activations: np.ndarray) -> np.ndarray:
        return _against_first_class(activations)

    def of_columns(self, columns: np.ndarray) -> Self:
        place = {column: place for place, column in enumerate(columns.tolist())}
        splines = [replace(spline, column=place[spline.column]) for spline in self.splines if spline.column in place]
        return replace(self, weights=self.weights[columns], floors=self.floors[columns], splines=splines)

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": "equation",
            "weights": self.weights.tolist(),
            "intercepts": self.intercepts.tolist(),
            "floors": self.floors.tolist(),
            "splines": [spline.to_dict() for spline in self.splines],
        }


@dataclass(frozen=True, kw_only=True)
class HazardEquation(Equation):
    """Cox regression: the risk by the horizon is `1 - exp(-baseline_hazard * exp(linear predictor))`."""

    baseline_hazard: float

    def respond(self, activations: np.ndarray) -> np.ndarray:
        log_hazards = np.minimum(activations + np.log(self.baseline_hazard), GREATEST_LOG_HAZARD)
        risks = -np.expm1(-np.exp(log_hazards))
        return np.hstack([1 - risks, risks])

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"kind": "hazards", "baseline_hazard": self.baseline_hazard}


def logarithms(X: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """X, with `log2(max(value, floor))` in each column whose floor is above 0."""
    return np.log2(np.maximum(X, floors), out=X.astype(float), where=floors > 0)


def _against_first_class(log_odds: np.ndarray) -> np.ndarray:
    """Probabilities from each further class's log-odds against the first, whose own are 0."""
    return softmax(np.pad(log_odds, ((0, 0), (1, 0))), axis=1)


@dataclass(frozen=True)
class Committee:
    """The mean of its members' probabilities."""

    members: Sequence[Member]

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return np.mean([member.predict_proba(X) for member in self.members], axis=0)

    def of_columns(self, columns: np.ndarray) -> Self:
        return type(self)([member.of_columns(columns) for member in self.members])

    def to_dict(self) -> dict[str, Any]:
        return {"kind": "committee", "members": [member.to_dict() for member in self.members]}


@dataclass(frozen=True)
class Recalibrated:
    """A two-class predictor whose log-odds of the second class become `intercept + slope * log-odds`.

    A line that was fitted for the first class has the same slope, and the opposite intercept.

    References
    ----------
    Cox DR (1958). Two further applications of a model for binary regression. Biometrika 45:562-565.
    """

    original: "Predictor"
    intercept: float
    slope: float

    @property
    def members(self) -> Sequence[Member]:
        """The members of the original predictor. Their outputs are not recalibrated."""
        return self.original.members

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        risks = self.original.predict_proba(X)[:, 1:].clip(PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR)
        return _against_first_class(self.intercept + self.slope * np.log(risks / (1 - risks)))

    def of_columns(self, columns: np.ndarray) -> Self:
        return replace(self, original=self.original.of_columns(columns))

    def to_dict(self) -> dict[str, Any]:
        line = {"intercept": self.intercept, "slope": self.slope}
        return {"kind": "recalibrated", "original": self.original.to_dict(), **line}


class Predictor(Protocol):
    """What a fitted classifier leaves behind, and a model file holds."""

    @property
    def members(self) -> Sequence[Member]: ...

    def predict_proba(self, X: np.ndarray) -> np.ndarray: ...

    def of_columns(self, columns: np.ndarray) -> Self: ...

    def to_dict(self) -> dict[str, Any]: ...
