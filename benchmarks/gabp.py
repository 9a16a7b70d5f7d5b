"""The default GA-BP as a study fits it. A scikit-learn pipeline would not hand the network the soft labels."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from gastudy import BackpropClassifier, GeneticSelector


class GaBp:
    """`settings` are the selector's."""

    def __init__(self, seed: int, blocks: dict[str, list[int]] | None = None, **settings: Any) -> None:
        self.seed, self.blocks, self.settings = seed, blocks, settings

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.X, self.blocks = X, self.blocks or {f"x{column}": [column] for column in range(X.shape[1])}
        self.selector = GeneticSelector(feature_blocks=self.blocks, random_state=self.seed, **self.settings).fit(X, y)
        return self

    def predict_proba(self, new: np.ndarray, panel: Sequence[str] = ()) -> np.ndarray:
        """Train the network on this panel, or else on the default one, and predict."""
        columns = np.concatenate([self.blocks[name] for name in panel or self.selector.selected_])
        network = BackpropClassifier(random_state=self.seed).fit(self.X[:, columns], self.selector.outcome_)
        return network.predictor_.predict_proba(new[:, columns])
