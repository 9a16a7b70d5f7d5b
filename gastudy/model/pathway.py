"""A diagnostic pathway as plain arrays: stages of tests, each with a risk and the bounds at which to stop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from gastudy.model.predictors import Network


@dataclass(frozen=True)
class Stage:
    """One round of tests.

    Attributes
    ----------
    columns : int array
        The matrix columns that are known once it is done, those of earlier stages first.
    network : Network
        The probabilities, from these columns alone.
    stop_below, stop_above : float
        A patient whose risk lies outside them has no further test. Bounds of 0 and 1 stop nobody.
    cost : float
        Of all the tests so far. Without prices, each feature counts as 1.
    """

    columns: np.ndarray
    network: Network
    stop_below: float
    stop_above: float
    cost: float

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"columns": self.columns.tolist(), "network": self.network.to_dict()}


class Walk(NamedTuple):
    """For each row, the position of the stage at which it stopped, and its class probabilities there."""

    last_stage: np.ndarray
    probabilities: np.ndarray


@dataclass(frozen=True)
class Pathway:
    """Stages in their order. The bounds are on the risk of the class of code `positive`. The last stage stops all."""

    stages: Sequence[Stage]
    positive: int
    has_prices: bool

    @property
    def members(self) -> Sequence[Network]:
        return [stage.network for stage in self.stages]

    @property
    def costs(self) -> np.ndarray:
        """What a patient has cost who stops at each stage."""
        return np.array([stage.cost for stage in self.stages])

    def walk(self, furthest: np.ndarray, probabilities_at: Callable[[int, np.ndarray], np.ndarray]) -> Walk:
        """Take each row through the stages, up to the position that `furthest` allows it.

        `probabilities_at(position, rows)` is asked only of the rows that reach a stage.
        """
        n_rows = len(furthest)
        walk = Walk(np.zeros(n_rows, dtype=int), np.empty((n_rows, 2)))
        rows = np.arange(n_rows)
        for position, stage in enumerate(self.stages):
            if len(rows) == 0:
                break
            walk.last_stage[rows] = position
            walk.probabilities[rows] = probabilities_at(position, rows)
            risks = walk.probabilities[rows, self.positive]
            rows = rows[(stage.stop_below <= risks) & (risks <= stage.stop_above) & (furthest[rows] > position)]
        return walk

    def walk_complete(self, X: np.ndarray) -> Walk:
        """The same for rows that have a value for every test that they need."""

        def probabilities_at(position: int, rows: np.ndarray) -> np.ndarray:
            stage = self.stages[position]
            return stage.network.predict_proba(X[np.ix_(rows, stage.columns)])

        return self.walk(np.full(len(X), len(self.stages)), probabilities_at)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.walk_complete(X).probabilities

    def around(self, thresholds: Sequence[float]) -> Self:
        """With its bounds widened to hold these thresholds, so that no early stop lies on the wrong side of one."""
        stages = [
            replace(stage, stop_below=min(stage.stop_below, *thresholds), stop_above=max(stage.stop_above, *thresholds))
            for stage in self.stages
        ]
        return replace(self, stages=stages)

    def of_columns(self, columns: np.ndarray) -> Self:
        """The same pathway for a matrix of these columns alone, which must hold all that it uses."""
        new_place = {column: place for place, column in enumerate(columns.tolist())}
        stages = [
            replace(stage, columns=np.array([new_place[column] for column in stage.columns.tolist()]))
            for stage in self.stages
        ]
        return replace(self, stages=stages)

    def to_dict(self) -> dict[str, Any]:
        return {"kind": "pathway", **vars(self), "stages": [stage.to_dict() for stage in self.stages]}
