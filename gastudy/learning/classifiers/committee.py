"""Bagged hyperplane and backprop networks, averaged."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from gastudy.evaluation.splits import bootstrap
from gastudy.learning.classifiers.backprop import BackpropClassifier
from gastudy.learning.classifiers.classifier import Classifier
from gastudy.learning.classifiers.hyperplane.classifier import HyperplaneClassifier
from gastudy.learning.estimator import FeatureBlocks, SearchCurve
from gastudy.learning.sample import Sample
from gastudy.model.predictors import Committee, Member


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

    References
    ----------
    Breiman L. Bagging predictors. Machine Learning 1996;24(2):123–140.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from gastudy import CommitteeClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = CommitteeClassifier(hyperplanes=1, backprops=2, random_state=0).fit(X[::2], y[::2])
    >>> len(model.predictor_.members)
    3
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    learns_reference_risks = False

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
        members: list[Classifier] = [HyperplaneClassifier() for _ in range(settings["hyperplanes"])]
        members += [BackpropClassifier() for _ in range(settings["backprops"])]
        networks: list[Member] = []
        # Rescaling each member by its own slope would reorder the risks of their average.
        sample = replace(sample, outcome=replace(sample.outcome, out_of_fold=None))
        for number, member in enumerate(members, start=1):
            bag = sample.take(bootstrap(sample.y, sample.groups, rng))
            member.set_params(random_state=int(rng.integers(2**32)))
            if settings["generations"] is not None:
                member.set_params(generations=settings["generations"])
            member.fit_imputed(bag.X, bag.outcome, bag.groups)
            networks += member.predictor_.members
            self.curves_ += _last_curves(member, number)

        n_first_layer = sum(member.layer_nodes_[0] for member in members)
        n_second_layer = sum(member.layer_nodes_[1] for member in members)
        self.layer_nodes_ = (n_first_layer, n_second_layer)
        self.stop_reason_ = "every member was fitted"
        return Committee(networks)


def _last_curves(member: Classifier, number: int) -> list[SearchCurve]:
    """A member's last curve of each stage, under the member's number."""
    last_by_stage = {curve.stage: curve for curve in member.curves_}
    return [replace(curve, node=number) for curve in last_by_stage.values()]
