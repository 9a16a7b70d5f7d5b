"""A recipe's classifier on one set of training rows, ready to learn any panel of their features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gastudy.data.cohort.prices import costs_within
from gastudy.model.encoder import Encoder
from gastudy.outcome.outcome import Outcome
from gastudy.study.config.recipes import Step


@dataclass(frozen=True)
class Learner:
    """The model and every point of its panel curve are fitted here, so equal panels give equal classifiers."""

    step: Step
    encoder: Encoder
    X: np.ndarray
    outcome: Outcome
    groups: np.ndarray
    costs: dict[Any, Any]
    seed: int
    positive: int = 1

    def columns(self, panel: Sequence[str]) -> list[int]:
        """The places of these features in a matrix from `encoder`."""
        return [column for name in panel for column in self.encoder.blocks[name]]

    def fit(self, panel: Sequence[str]) -> Any:
        blocks, costs = self.encoder.subset(panel).blocks, costs_within(self.costs, panel)
        classifier = self.step.build(random_state=self.seed, feature_blocks=blocks, costs=costs, positive=self.positive)
        return classifier.fit(self.X.take(self.columns(panel), axis=1), self.outcome, self.groups)
