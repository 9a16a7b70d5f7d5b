"""The `tuned` training rule: start from a linear fit, and add evolved planes only while they pay for themselves."""

from dataclasses import dataclass

import numpy as np

from gastudy.learning.batch import Batch
from gastudy.learning.classifiers.hyperplane.pairs import evolve_plane_pair
from gastudy.learning.classifiers.hyperplane.soft_regions import SoftRegions
from gastudy.learning.classifiers.hyperplane.thinning import evolve_first_planes
from gastudy.learning.evolution.loop import Evolution
from gastudy.learning.linear import tuned_ridge
from gastudy.learning.sample import Sample
from gastudy.model.scaling import with_bias

# An evolved plane has few weights, so it may be sharp; it enters with its edge a quarter of a standard deviation wide.
SPARSE_DECAY, FIRST_SHARPNESS = 0.02, 4.0
# In units of log-likelihood, the price of a weight in a first plane: about what noise alone gains, after shrinkage.
FIRST_WEIGHT_COST = 0.25
REFINING_STEPS = 60
# Heuristic: refining adds to a pair's gain, so the search charges this share of a weight's price, and its best pair is
# refined if it already earns this share of its whole price.
SEARCH_DISCOUNT, WORTH_REFINING = 0.5, 0.6
# The most that one row can tell about a weight on a standardised column: p(1 - p) at p = 1/2.
ROW_INFORMATION = 0.25


@dataclass(frozen=True)
class _Candidate:
    """A network, its evidence, and for each plane the search that made it."""

    network: SoftRegions
    evidence: float
    origins: list[Evolution]


def grow_while_it_pays(
    scaled: np.ndarray,
    sample: Sample,
    forced: np.ndarray,
    *,
    max_planes: int,
    population: int,
    generations: int,
    rng: np.random.Generator,
) -> tuple[SoftRegions, list[Evolution], str]:
    """The network, the search behind each of its planes, and why growth stopped. `forced` columns keep a weight."""
    rows = sample.search_rows(rng)
    network, first_search = _first_planes(scaled, sample, forced, population, generations, rng)
    judge = _Judge(with_bias(scaled[rows], np.float32), sample.take(rows), first_search, keeps_first=bool(forced.any()))
    best = judge.candidate(network, [first_search] * len(network.planes))
    while True:
        room = max(max_planes, len(network.planes)) - len(best.origins)
        grown = judge.grown(best, population, generations, rng) if room > 0 else best
        while (pruned := judge.pruned(grown, must=len(grown.origins) > len(best.origins) + room)) is not grown:
            grown = pruned
        if grown.evidence <= best.evidence + 1:
            reason = "no further plane pays for itself" if room > 0 else "reached the plane limit"
            break
        best = grown
    if len(rows) == len(sample):
        return best.network, best.origins, reason
    inputs = with_bias(scaled, np.float32)
    return best.network.refined(inputs, sample.class_weights, REFINING_STEPS).occupied(inputs), best.origins, reason


def _first_planes(
    scaled: np.ndarray, sample: Sample, forced: np.ndarray, population: int, generations: int, rng: np.random.Generator
) -> tuple[SoftRegions, Evolution]:
    batch, fit = Batch.of(scaled, sample, hidden=0), tuned_ridge(scaled, sample, rng, adaptive=True)
    # Heuristic: noise gains less by a weight that is shrunk.
    shrinkage = 1 + fit.penalty / (ROW_INFORMATION * len(sample))
    cost = FIRST_WEIGHT_COST / sample.inverse_design_effect / shrinkage / max(1, scaled.shape[1] / len(sample))
    seed, decay = fit.weights.ravel().astype(np.float32), fit.decays.ravel().astype(np.float32)
    is_forced = np.tile(np.append(forced, False), len(fit.weights))
    search = evolve_first_planes(batch, seed, decay, is_forced, cost, population, generations, rng)
    logits = search.best.reshape(fit.weights.shape).astype(float)
    return SoftRegions.from_linear(logits, fit.decays, batch.inputs), search


class _Judge:
    """Weighs networks by log-likelihood less a description length, as if each patient gave one record."""

    def __init__(self, inputs: np.ndarray, sample: Sample, first_search: Evolution, *, keeps_first: bool) -> None:
        self.inputs, self.class_weights = inputs, sample.class_weights
        self.share, self.first_search, self.keeps_first = sample.inverse_design_effect, first_search, keeps_first
        # An evolved weight was picked from among all the columns, and its plane's position from among the rows.
        self.weight_cost = 1 + np.log(len(inputs))
        self.plane_cost = 0.5 * np.log(len(sample) * self.share)

    def _price(self, planes: np.ndarray) -> float:
        return self.weight_cost * np.count_nonzero(planes[:, :-1]) + self.plane_cost * len(planes)

    def candidate(self, network: SoftRegions, origins: list[Evolution], steps: int = REFINING_STEPS) -> _Candidate:
        network = network.refined(self.inputs, self.class_weights, steps).occupied(self.inputs)
        added = network.planes[[origin is not self.first_search for origin in origins]]
        n_regions, n_classes = network.shares.shape
        cost = self._price(added) + 0.5 * n_regions * (n_classes - 1)
        return _Candidate(network, self.share * network.log_likelihood(self.inputs, self.class_weights) - cost, origins)

    def grown(self, parent: _Candidate, population: int, generations: int, rng: np.random.Generator) -> _Candidate:
        probabilities = parent.network.probabilities(self.inputs)
        weights = self.class_weights.sum(axis=0)
        residuals = self.class_weights - weights * probabilities
        variances = weights * (probabilities * (1 - probabilities)).sum(axis=0)
        search_cost = SEARCH_DISCOUNT * self.weight_cost / self.share
        planes, search = evolve_plane_pair(self.inputs, residuals, variances, search_cost, population, generations, rng)
        gain = self.share * (search.fitness + search_cost * np.count_nonzero(planes[:, :-1]))
        if not len(planes) or gain < WORTH_REFINING * self._price(planes):
            return parent
        planes *= FIRST_SHARPNESS / np.linalg.norm(planes[:, :-1], axis=1, keepdims=True)
        decay = np.full(planes.shape, SPARSE_DECAY / self.share)
        return self.candidate(
            parent.network.with_planes(planes, decay, self.inputs), parent.origins + [search] * len(planes)
        )

    def pruned(self, parent: _Candidate, *, must: bool) -> _Candidate:
        """The network without its least useful plane, if that is better or it `must` lose one."""
        if len(parent.origins) == 1 or all(origin is self.first_search for origin in parent.origins):
            return parent
        trials = (
            self.candidate(
                parent.network.without_plane(plane, self.inputs),
                parent.origins[:plane] + parent.origins[plane + 1 :],
                steps=3,
            )
            for plane, origin in enumerate(parent.origins)
            if not (self.keeps_first and origin is self.first_search)
        )
        least_loss = max(trials, key=lambda trial: trial.evidence)
        smaller = self.candidate(least_loss.network, least_loss.origins)
        return smaller if must or smaller.evidence >= parent.evidence else parent
