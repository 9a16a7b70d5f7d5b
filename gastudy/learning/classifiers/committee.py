"""Bagged hyperplane and backprop networks, averaged."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from gastudy.evaluation.splits import bootstrap
from gastudy.learning.classifiers.backprop import BackpropClassifier
from gastudy.learning.classifiers.hyperplane.classifier import HyperplaneClassifier
from gastudy.learning.estimator import Classifier, FeatureBlocks, SearchCurve
from gastudy.learning.sample import Sample
from gastudy.model.predictors import Committee


@dataclass(kw_only=True, eq=False, repr=False)
class CommitteeClassifier(Classifier):
    """The mean probability of `tuned` networks, each fitted on its own bootstrap sample of the patients.

    Parameters
    ----------
    hyperplanes, backprops : int
        How many networks of each kind.
    generations : int
        Of every member's searches, in place of the members' own defaults; 0 breeds nothing.
    feature_blocks : dict or list of lists of int
        Which columns of X make up each of the user's columns.
    random_state : int
    """

    hyperplanes: PositiveInt = 5
    backprops: PositiveInt = 10
    generations: NonNegativeInt | None = None
    feature_blocks: FeatureBlocks | None = None
    random_state: NonNegativeInt | None = None

    def describe(self) -> str:
        return (
            f"the average of {self.hyperplanes} hyperplane and {self.backprops} backpropagation networks, "
            "each fitted on a bootstrap sample of the patients"
        )

    def _check_size(self, settings: dict[str, Any], n_rows: int, n_columns: int, n_outputs: int) -> None:
        BackpropClassifier().check_size(n_rows, n_columns, n_outputs)

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> Committee:
        shared = {} if settings["generations"] is None else {"generations": settings["generations"]}
        kinds = [HyperplaneClassifier] * settings["hyperplanes"] + [BackpropClassifier] * settings["backprops"]
        members: list[Classifier] = []
        for kind in kinds:
            bag = sample.take(bootstrap(sample.y, sample.groups, rng))
            members.append(kind(random_state=int(rng.integers(2**32)), **shared).fit(bag.X, bag.outcome, bag.groups))
        self.curves_ = [
            SearchCurve(curve.stage, number, curve.best, curve.mean)
            for number, member in enumerate(members, 1)
            for curve in {curve.stage: curve for curve in member.curves_}.values()
        ]
        self.layer_nodes_ = (
            sum(member.layer_nodes_[0] for member in members),
            sum(member.layer_nodes_[1] for member in members),
        )
        self.stop_reason_ = "every member was fitted"
        return Committee([network for member in members for network in member.predictor_.members])
