"""The genetic hyperplane network (Yıldız et al. 2012)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from gastudy.errors import InputError
from gastudy.learning.classifiers.classifier import Classifier
from gastudy.learning.classifiers.hyperplane.paper import crisp_network, grow_until_pure
from gastudy.learning.classifiers.hyperplane.tuned import grow_while_it_pays
from gastudy.learning.estimator import FeatureBlocks, Population, Preset, SearchCurve
from gastudy.learning.evolution.loop import Evolution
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

    References
    ----------
    Yıldız M, Yüksel A, Korürek M, et al. Classification of atrial septal defect and ventricular septal defect with
    documented hemodynamic parameters via cardiac catheterization by genetic algorithms and multi-layered artificial
    neural network. Koşuyolu Kalp Dergisi 2012;15(2):45–50. doi:10.5578/kkd.3972.

    Examples
    --------
    A simulated exclusive-or of two columns, beside a third of noise. No single plane can split it.

    >>> import numpy as np
    >>> from gastudy import HyperplaneClassifier
    >>> X = np.random.default_rng(0).normal(size=(400, 3))
    >>> y = X[:, 0] * X[:, 1] > 0
    >>> model = HyperplaneClassifier(random_state=0).fit(X[:300], y[:300])
    >>> model.used_
    ['x0', 'x1']
    >>> model.score(X[300:], y[300:]) > 0.9
    True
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
        if self.preset == "paper" and self.generations == 0:
            return (
                "the hyperplane network of Yıldız et al. (2012), grown one plane at a time without breeding: each "
                f"was the best of {self.population} random ones"
            )
        if self.preset == "paper":
            return "the genetic hyperplane network of Yıldız et al. (2012), grown one evolved plane at a time"
        origin = "evolved" if self.generations else "seeded, unbred"
        return (
            f"a hyperplane network with soft regions and inputs {PREPROCESSING_IN_WORDS}, which started from a "
            f"regularised linear fit and gained {origin} planes only while they improved a penalised likelihood"
        )

    def idle_settings(self) -> dict[str, str]:
        if self.preset == "paper":
            return {"always": "`preset: paper` weighs every feature"}
        return {"goal": "only `preset: paper` stops at a goal"}

    def check_features(self, names: Sequence[str]) -> None:
        # This refuses a name in `always` that is no feature.
        forced_in(self.settings(), names)

    def _check_size(self, settings: dict[str, Any], n_rows: int, n_columns: int, n_outputs: int) -> None:
        if settings["preset"] == "paper" and n_rows > MAX_PAPER_ROWS:
            raise InputError(
                f"The `paper` hyperplane network takes at most {MAX_PAPER_ROWS:,} training rows, not {n_rows:,}. "
                "Use `preset: tuned`."
            )

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> PlaneNetwork:
        if settings["preset"] == "paper":
            network = self._train_as_published(sample, settings, rng)
        else:
            network = self._train_tuned(sample, settings, rng)
        n_regions, n_planes = network.addresses.shape
        self.layer_nodes_ = (n_planes, n_regions)
        return network

    def _train_as_published(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> PlaneNetwork:
        labels = sample.y[:, 0]
        rescale = Rescale.standard(sample.X)
        searches, self.stop_reason_ = grow_until_pure(
            with_bias(rescale.transform(sample.X)),
            labels,
            goal=settings["goal"],
            max_planes=settings["max_planes"],
            population=settings["population"],
            generations=settings["generations"],
            rng=rng,
        )
        self.curves_ = _fitness_curves(searches)
        planes = np.array([search.best for search in searches])
        weights, offsets = rescale.absorb(planes)
        return crisp_network(weights, offsets, sample.X, labels)

    def _train_tuned(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> PlaneNetwork:
        scaled, rescale, asinh = asinh_standardised(sample.X)
        is_forced_feature = forced_in(settings, list(sample.blocks))
        grown = grow_while_it_pays(
            scaled,
            sample,
            is_forced=is_forced_feature[sample.feature_of_column],
            max_planes=settings["max_planes"],
            population=settings["population"],
            generations=settings["generations"],
            rng=rng,
        )
        self.stop_reason_ = grown.stop_reason
        self.curves_ = _fitness_curves(grown.searches)
        weights, offsets = rescale.absorb(grown.network.planes)
        return PlaneNetwork(weights, offsets, grown.network.addresses, grown.network.shares, soft=True, asinh=asinh)


def _fitness_curves(search_by_plane: list[Evolution]) -> list[SearchCurve]:
    """A curve for each search. Planes that were evolved together share one, under the first one's number."""
    curves = []
    for position, search in enumerate(search_by_plane):
        is_repeat = any(search is earlier for earlier in search_by_plane[:position])
        if not is_repeat:
            curves.append(SearchCurve.of(search, "planes", node=position + 1))
    return curves
