"""The genetic hyperplane network (Yıldız et al. 2012)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from gastudy.errors import InputError
from gastudy.learning.classifiers.hyperplane.paper import class_counts, grow_until_pure
from gastudy.learning.classifiers.hyperplane.tuned import grow_while_it_pays
from gastudy.learning.estimator import Classifier, FeatureBlocks, Population, Preset, SearchCurve
from gastudy.learning.panels import Always, forced_in
from gastudy.learning.sample import Sample
from gastudy.model.predictors import PlaneNetwork
from gastudy.model.scaling import PREPROCESSING_IN_WORDS, Rescale, asinh_standardised, with_bias

# The published rule keeps a node for every region that holds a row, so its cost grows with the square of the rows.
MAX_PAPER_ROWS = 5000


@dataclass(kw_only=True, eq=False, repr=False)
class HyperplaneClassifier(Classifier):
    """Evolved hyperplanes cut the space into regions, and each region answers for the rows that it holds.

    Parameters
    ----------
    preset : {"tuned", "paper"}
        `tuned` starts from a regularised linear fit, adds evolved planes only while they pay for themselves, and gives
        calibrated probabilities from soft regions. `paper` adds one evolved plane at a time until the training regions
        are pure; it takes at most 5,000 rows.
    max_planes : int
        The most planes in the first layer. `tuned` always has those of its linear fit: 3 for three classes, 6 for
        four, and one a class for more.
    goal : float
        For `paper` only: stop when more than this share of the training rows is in its region's majority.
    always : list of str or int
        For `tuned` only: features whose weights are never thinned away. By default, those of `select.always`.
    population, generations : int
        Of each search. With `generations=0`, a search keeps the best of its first generation and breeds nothing.
    feature_blocks : dict or list of lists of int
        Which columns of X make up each of the user's columns.
    random_state : int
    """

    presets: ClassVar = {"tuned": {"max_planes": 6}, "paper": {"max_planes": 32}}

    preset: Preset = "tuned"
    max_planes: PositiveInt | None = None
    goal: Annotated[float, Field(gt=0, le=1)] = 0.98
    always: Always = ()
    population: Population = 50
    generations: NonNegativeInt = 50
    feature_blocks: FeatureBlocks | None = None
    random_state: NonNegativeInt | None = None

    def describe(self) -> str:
        if self.preset == "paper":
            return "the genetic hyperplane network of Yıldız et al. (2012), grown one evolved plane at a time"
        origin = "evolved" if self.generations else "seeded, unbred"
        return (
            f"a hyperplane network with soft regions and inputs {PREPROCESSING_IN_WORDS}, which started from a regularised "
            f"linear fit and gained {origin} planes only while they improved a penalised likelihood"
        )

    def idle_settings(self) -> dict[str, str]:
        if self.preset == "paper":
            return {"always": "`preset: paper` weighs every feature"}
        return {"goal": "only `preset: paper` stops at a goal"}

    def check_features(self, names: Sequence[str]) -> None:
        forced_in(self.settings(), names)

    def _check_size(self, settings: dict[str, Any], n_rows: int, n_columns: int, n_outputs: int) -> None:
        if settings["preset"] == "paper" and n_rows > MAX_PAPER_ROWS:
            raise InputError(
                f"The `paper` hyperplane network takes at most {MAX_PAPER_ROWS:,} training rows, not {n_rows:,}. "
                "Use `preset: tuned`."
            )

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> PlaneNetwork:
        limits = {name: settings[name] for name in ("max_planes", "population", "generations")}
        if settings["preset"] == "paper":
            labels, rescale = sample.y[:, 0], Rescale.standard(sample.X)
            searches, self.stop_reason_ = grow_until_pure(
                with_bias(rescale.transform(sample.X)), labels, goal=settings["goal"], rng=rng, **limits
            )
            network = _crisp_network(*rescale.absorb(np.array([search.best for search in searches])), sample.X, labels)
            self.curves_ = [SearchCurve.of(search, "planes", node) for node, search in enumerate(searches, 1)]
        else:
            scaled, rescale, asinh = asinh_standardised(sample.X)
            forced = forced_in(settings, list(sample.blocks))[sample.feature_of_column]
            soft, origins, self.stop_reason_ = grow_while_it_pays(scaled, sample, forced, rng=rng, **limits)
            weights, offsets = rescale.absorb(soft.planes)
            network = PlaneNetwork(weights, offsets, soft.addresses, soft.shares, soft=True, asinh=asinh)
            # Planes that were evolved together share one curve, under the first one's number.
            self.curves_ = [
                SearchCurve.of(search, "planes", node)
                for node, search in enumerate(origins, 1)
                if not any(search is earlier for earlier in origins[: node - 1])
            ]
        self.layer_nodes_ = len(network.offsets), len(network.addresses)
        return network


def _crisp_network(weights: np.ndarray, offsets: np.ndarray, X: np.ndarray, labels: np.ndarray) -> PlaneNetwork:
    addresses, regions = np.unique(X @ weights.T + offsets >= 0, axis=0, return_inverse=True)
    counts = class_counts(regions, labels)
    order = np.argsort(-counts.sum(axis=1), kind="stable")
    shares = counts / counts.sum(axis=1, keepdims=True)
    return PlaneNetwork(weights, offsets, addresses[order], shares[order], soft=False)
