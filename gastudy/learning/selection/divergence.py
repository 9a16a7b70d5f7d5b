"""Ranking by divergence (Yıldız et al. 2012)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from gastudy.learning.estimator import FeatureBlocks
from gastudy.learning.panels import Always
from gastudy.learning.sample import Sample
from gastudy.learning.selection.scatter import Scatter
from gastudy.learning.selection.selector import Selection, Selector

STEPS = 10


@dataclass(kw_only=True, eq=False, repr=False)
class DivergenceSelector(Selector):
    """Forward search on tr(W⁻¹B), where W and B are the within- and between-class sums of squares.

    Parameters
    ----------
    max_features : int
        How many features to keep: 10 if left out. The others are ranked by what each would add next.
    n_features : int
        Keep exactly this many: that point of the panel curve.
    always : list of str or int
        Features that are taken first.
    ridge : float
        Added to the diagonal of W, as a share of each column's total sum of squares; few rows make W singular.
    feature_blocks : dict or list of lists of int
        Which columns of X make up each of the user's columns.
    random_state : int
        Has no effect, since the search draws nothing.
    """

    max_features: PositiveInt | None = None
    n_features: PositiveInt | None = None
    always: Always = ()
    ridge: NonNegativeFloat = 1e-6
    feature_blocks: FeatureBlocks | None = None
    random_state: NonNegativeInt | None = None

    def settings(self) -> dict[str, Any]:
        settings = super().settings()
        settings["max_features"] = settings["max_features"] or max(STEPS, settings["n_features"] or 0)
        return settings

    def _method(self, settings: dict[str, Any]) -> str:
        return "a forward search on the divergence between classes"

    def _select(
        self, sample: Sample, always: np.ndarray, settings: dict[str, Any], rng: np.random.Generator
    ) -> Selection:
        scatter = Scatter.of_classes(sample, settings["ridge"])
        path = scatter.forward(np.flatnonzero(always).tolist(), settings["max_features"])
        names = list(sample.blocks)
        self.tables_["divergence"] = [
            {"step": step, "feature": names[feature], "divergence": divergence}
            for step, (feature, divergence) in enumerate(zip(path.order, path.reached, strict=True), 1)
        ]
        ranking = dict.fromkeys([*path.order, *np.argsort(-path.gains, kind="stable").tolist()])
        return Selection(path.order, list(ranking), path.gains)
