"""The `tuned` training rule: start from a linear fit, and add evolved planes only while they pay for themselves."""

from dataclasses import dataclass

import numpy as np

from gastudy.classifiers.hyperplane.search import evolve_first_planes, evolve_plane_pair
from gastudy.classifiers.hyperplane.soft_regions import SoftRegions
from gastudy.evolution.loop import Evolution
from gastudy.learning.batch import Batch
from gastudy.learning.regularisation import INPUT_VARIANCE, choose_decay, prior_variances
from gastudy.learning.sample import Sample
from gastudy.model.scaling import with_bias

# An evolved plane has few weights, so it may be sharp; it enters with its edge a quarter of a standard deviation wide.
SPARSE_DECAY, FIRST_SHARPNESS = 0.02, 4.0
# In units of log-likelihood, the price of a weight in a first plane: about what noise alone gains, after shrinkage.
FIRST_WEIGHT_COST = 0.25
REFINING_STEPS = 60
# The most that one row can tell about a weight on a standardised column: p(1 - p) at p = 1/2.
ROW_INFORMATION = 0.25


@dataclass(frozen=True)
class _Candidate:
    """A network, its evidence, and for each plane the search that made it, if any."""

    network: SoftRegions
    evidence: float
    origins: list[Evolution | None]


def grow_while_it_pays(
    scaled: np.ndarray, sample: Sample, *, max_planes: int, population: int, generations: int, rng: np.random.Generator
) -> tuple[SoftRegions, list[Evolution | None], str]:
    """The network, the search behind each of its planes, and why growth stopped."""
    rows = sample.search_rows(rng)
    searched = sample.take(rows)
    decay = choose_decay(scaled[rows], searched, 0, rng)
    network, first_search = _first_planes(scaled, sample, decay, population, generations, rng)
    judge = _Judge(with_bias(scaled[rows], np.float32), searched, first_search)
    best, reason = judge.candidate(network, [first_search] * len(network.planes)), "evolution is switched off"
    while generations:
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
    return best.network.refined(with_bias(scaled, np.float32), sample.y[:, 0], REFINING_STEPS), best.origins, reason


def _first_planes(
    scaled: np.ndarray, sample: Sample, decay: float, population: int, generations: int, rng: np.random.Generator
) -> tuple[SoftRegions, Evolution | None]:
    batch = Batch.of(scaled, sample, hidden=0)
    decays = batch.by_weight(decay / prior_variances(scaled, sample), output_bias=0)
    genes = batch.train(np.zeros_like(decays), steps=100, trains_on=np.ones((1, len(sample)), dtype=bool), decay=decays)
    search = None
    if generations:
        # Heuristic: noise gains less by a weight that is shrunk.
        cost = (
            FIRST_WEIGHT_COST
            / sample.patient_share
            / (1 + decay / INPUT_VARIANCE / (ROW_INFORMATION * len(sample)))
            / max(1, scaled.shape[1] / len(sample))
        )
        search = evolve_first_planes(batch, genes[0], decays[0], cost, population, generations, rng)
        genes = search.best[None]
    logits, decays = batch.layers(genes)[0][0].astype(float), batch.layers(decays)[0][0]
    return SoftRegions.from_linear(logits, decays, batch.inputs), search


class _Judge:
    """Weighs networks by log-likelihood less a description length, as if each patient gave one record."""

    def __init__(self, inputs: np.ndarray, sample: Sample, first_search: Evolution | None) -> None:
        self.inputs, self.labels = inputs, sample.y[:, 0]
        self.share, self.first_search = sample.patient_share, first_search
        # An evolved weight was picked from among all the columns, and its plane's position from among the rows.
        self.weight_cost = 1 + np.log(len(inputs))
        self.plane_cost = 0.5 * np.log(len(sample) * self.share)

    def candidate(
        self, network: SoftRegions, origins: list[Evolution | None], steps: int = REFINING_STEPS
    ) -> _Candidate:
        network = network.refined(self.inputs, self.labels, steps)
        added = network.planes[[origin is not self.first_search for origin in origins], :-1]
        n_regions, n_classes = network.shares.shape
        cost = (
            self.weight_cost * np.count_nonzero(added)
            + self.plane_cost * len(added)
            + 0.5 * n_regions * (n_classes - 1)
        )
        return _Candidate(network, self.share * network.log_likelihood(self.inputs, self.labels) - cost, origins)

    def grown(self, parent: _Candidate, population: int, generations: int, rng: np.random.Generator) -> _Candidate:
        probabilities = parent.network.probabilities(self.inputs)
        residuals = (self.labels == np.arange(len(probabilities))[:, None]) - probabilities
        variances = (probabilities * (1 - probabilities)).sum(axis=0)
        planes, search = evolve_plane_pair(
            self.inputs, residuals, variances, 0.5 * self.weight_cost / self.share, population, generations, rng
        )
        if not len(planes) or search.fitness * self.share < self.plane_cost:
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
            for plane in range(len(parent.origins))
        )
        least_loss = max(trials, key=lambda trial: trial.evidence)
        smaller = self.candidate(least_loss.network, least_loss.origins)
        return smaller if must or smaller.evidence >= parent.evidence else parent
