"""Ranking by divergence (Yıldız et al. 2012)."""

from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from gastudy.learning.estimator import FeatureBlocks
from gastudy.learning.panels import Always
from gastudy.learning.sample import Sample
from gastudy.learning.selection.scatter import Scatter
from gastudy.learning.selection.selector import Selection, Selector

# The paper keeps ten of its sixteen measurements.
DEFAULT_FEATURES = 10


class DivergenceRow(TypedDict):
    """A row of `tables_["divergence"]`: the feature that a step added, and the divergence that it reached."""

    step: int
    feature: str
    divergence: float


@dataclass(kw_only=True, eq=False, repr=False)
class DivergenceSelector(Selector):
    """Selects features by a forward search on the divergence between the classes.

    The divergence is tr(W⁻¹B), where W and B are the within- and between-class sums of squares.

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
        Seeds the imputation of missing values. The search itself draws nothing.

    References
    ----------
    Yıldız M, Yüksel A, Korürek M, et al. Classification of atrial septal defect and ventricular septal defect with
    documented hemodynamic parameters via cardiac catheterization by genetic algorithms and multi-layered artificial
    neural network. Koşuyolu Kalp Dergisi 2012;15(2):45-50. doi:10.5578/kkd.3972.

    Examples
    --------
    The outcome of these simulated patients depends on two of their eight measurements.

    >>> import numpy as np
    >>> from gastudy import DivergenceSelector
    >>> X = np.random.default_rng(0).normal(size=(200, 8))
    >>> y = X[:, 2] + X[:, 5] > 0
    >>> selector = DivergenceSelector(max_features=2).fit(X, y)
    >>> sorted(selector.selected_)
    ['x2', 'x5']
    >>> selector.transform(X).shape
    (200, 2)
    """

    max_features: PositiveInt | None = None
    n_features: PositiveInt | None = None
    always: Always = ()
    ridge: NonNegativeFloat = 1e-6
    feature_blocks: FeatureBlocks | None = None
    random_state: NonNegativeInt | None = None

    def settings(self) -> dict[str, Any]:
        settings = super().settings()
        if settings["max_features"] is None:
            settings["max_features"] = max(DEFAULT_FEATURES, settings["n_features"] or 0)
        return settings

    def _method(self, settings: dict[str, Any]) -> str:
        return "a forward search on the divergence between classes"

    def _select(
        self, sample: Sample, always: np.ndarray, settings: dict[str, Any], rng: np.random.Generator
    ) -> Selection:
        scatter = Scatter.of_classes(sample, settings["ridge"])
        forced = np.flatnonzero(always).tolist()
        path = scatter.forward(forced, steps=settings["max_features"])

        names = list(sample.blocks)
        rows = []
        for step, (feature, divergence) in enumerate(zip(path.order, path.reached, strict=True), start=1):
            rows.append(DivergenceRow(step=step, feature=names[feature], divergence=divergence))
        self.tables_["divergence"] = rows

        by_gain = np.argsort(-path.gains, kind="stable").tolist()
        not_taken = [feature for feature in by_gain if feature not in path.order]
        return Selection(chosen=path.order, ranking=path.order + not_taken, importances=path.gains)
