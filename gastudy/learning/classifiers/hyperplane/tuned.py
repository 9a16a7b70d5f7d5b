"""The `tuned` training rule: start from a linear fit, and add evolved planes only while they pay for themselves.

Networks are compared by their *evidence*: the penalised log-likelihood less a description length, as in the minimum
description length principle. The log-likelihood is scaled as if each patient gave one record.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gastudy.learning.batch import Batch
from gastudy.learning.classifiers.hyperplane.pairs import evolve_plane_pair
from gastudy.learning.classifiers.hyperplane.soft_regions import SoftRegions
from gastudy.learning.classifiers.hyperplane.thinning import evolve_first_planes
from gastudy.learning.evolution.loop import Evolution
from gastudy.learning.linear import tuned_ridge
from gastudy.learning.sample import Sample
from gastudy.model.scaling import with_bias

# The log-likelihood that a weight of the linear fit must gain to be kept: about what a shrunken noise column gains.
FIRST_WEIGHT_COST = 0.25
# The soft labels of a Cox reference model have no noise to guard against, so there a weight need gain only this much.
SOFT_WEIGHT_COST = 0.002
# The largest Fisher information of one row about a standardised column's weight: p(1 - p) at p = 1/2.
ROW_INFORMATION = 0.25
# An evolved plane has few weights, so it may be sharp: its decay is small.
SPARSE_DECAY = 0.02
# An evolved plane's weights start with this norm, which makes its sigmoid a quarter of a standard deviation wide.
FIRST_SHARPNESS = 4.0
# Heuristic: refining will add to a pair's gain, so the search charges only this share of each weight's cost.
SEARCH_DISCOUNT = 0.5
# The search's best pair is refined only if its gain already reaches this share of its description length.
WORTH_REFINING = 0.6
# The steps of a full refinement, and of the quick trial that finds which plane a network would miss least.
REFINING_STEPS = 60
TRIAL_STEPS = 3
# Growth goes on while a round raises the evidence by more than this.
LEAST_GAIN = 1


class GrownNetwork(NamedTuple):
    """A network, the search behind each of its planes, and why growth stopped."""

    network: SoftRegions
    searches: list[Evolution]
    stop_reason: str


@dataclass(frozen=True)
class _ScoredNetwork:
    """A network, the search behind each of its planes, and its evidence."""

    network: SoftRegions
    searches: list[Evolution]
    evidence: float

    @property
    def n_planes(self) -> int:
        return len(self.network.planes)


def grow_while_it_pays(
    scaled: np.ndarray,
    sample: Sample,
    *,
    is_forced: np.ndarray,
    max_planes: int,
    population: int,
    generations: int,
    rng: np.random.Generator,
) -> GrownNetwork:
    """Fit the network on standardised columns, of which those that `is_forced` marks keep a weight."""
    # A Cox reference model's soft labels have a linear boundary, so search for further planes on the labels instead.
    labelled = replace(sample, outcome=sample.outcome.without_hazard_soft_labels())
    search_rows = sample.search_rows(rng)
    linear, linear_search = _thinned_linear_fit(scaled, labelled, is_forced, population, generations, rng)
    plane_limit = max(max_planes, len(linear.planes))
    grower = _Grower(scaled[search_rows], labelled.take(search_rows), linear_search, keeps_linear=bool(is_forced.any()))

    best = grower.scored(linear, [linear_search] * len(linear.planes))
    while True:
        has_room = best.n_planes < plane_limit
        grown = grower.with_new_pair(best, population, generations, rng) if has_room else best
        pruned = grower.pruned(grown, plane_limit)
        if pruned.evidence <= best.evidence + LEAST_GAIN:
            break
        best = pruned
    stop_reason = "no further plane pays for itself" if has_room else "reached the plane limit"

    if sample.outcome.has_hazard_soft_labels and not grower.has_added_planes(best):
        # No plane paid for itself, and a linear fit is better learnt from the hazard than from the labels.
        linear, linear_search = _thinned_linear_fit(scaled, sample, is_forced, population, generations, rng)
        return GrownNetwork(linear, [linear_search], stop_reason)

    network = best.network
    if len(search_rows) < len(sample):
        # Growth saw only a subsample, so the last fit is on all the rows.
        inputs = with_bias(scaled, np.float32)
        network = network.refined(inputs, labelled.class_weights, REFINING_STEPS).without_empty_regions(inputs)
    return GrownNetwork(network, best.searches, stop_reason)


def _thinned_linear_fit(
    scaled: np.ndarray,
    sample: Sample,
    is_forced: np.ndarray,
    population: int,
    generations: int,
    rng: np.random.Generator,
) -> tuple[SoftRegions, Evolution]:
    """Ridge logistic regression without the weights that do not pay, as a network; and the search that chose them."""
    batch = Batch.of(scaled, sample, hidden=0)
    ridge = tuned_ridge(scaled, sample, rng, adaptive=True)

    # Heuristic: a noise column gains less if its weight is shrunk, or if columns outnumber rows. Lower the cost then.
    shrinkage = 1 + ridge.penalty / (ROW_INFORMATION * len(sample))
    columns_per_row = max(1, scaled.shape[1] / len(sample))
    weight_cost = FIRST_WEIGHT_COST / sample.inverse_design_effect / shrinkage / columns_per_row
    if sample.outcome.has_hazard_soft_labels:
        weight_cost = SOFT_WEIGHT_COST / columns_per_row

    is_forced_term = np.append(is_forced, False)  # The intercept comes last.
    search = evolve_first_planes(
        batch,
        ridge.weights.ravel().astype(np.float32),
        decay=ridge.decays.ravel().astype(np.float32),
        is_forced=np.tile(is_forced_term, sample.n_outputs),
        weight_cost=weight_cost,
        population=population,
        generations=generations,
        rng=rng,
    )
    coefficients = search.best.reshape(ridge.weights.shape).astype(float)
    return SoftRegions.from_linear(coefficients, ridge.decays, batch.inputs), search


class _Grower:
    """Adds planes to a network, drops them, and gives each result its evidence.

    A plane belongs to the linear fit if its search is `linear_search`. Such planes add no description length, since
    thinning has already charged for their weights. With `keeps_linear`, they are never dropped.
    """

    def __init__(self, scaled: np.ndarray, sample: Sample, linear_search: Evolution, *, keeps_linear: bool) -> None:
        self.inputs = with_bias(scaled, np.float32)
        self.class_weights = sample.class_weights
        self.inverse_design_effect = sample.inverse_design_effect
        self.linear_search = linear_search
        self.keeps_linear = keeps_linear
        # Description lengths: a weight costs 1 + log(inputs) for naming its column, and an offset BIC's ½ log(n).
        self.weight_cost = 1 + np.log(len(self.inputs))
        self.plane_cost = 0.5 * np.log(len(sample) * self.inverse_design_effect)

    def scored(self, network: SoftRegions, searches: list[Evolution], steps: int = REFINING_STEPS) -> _ScoredNetwork:
        """Refine a network, and measure its evidence."""
        network = network.refined(self.inputs, self.class_weights, steps).without_empty_regions(self.inputs)
        is_added = [search is not self.linear_search for search in searches]
        n_regions, n_classes = network.shares.shape
        n_free_shares = n_regions * (n_classes - 1)
        description_length = self._price(network.planes[is_added]) + 0.5 * n_free_shares
        log_likelihood = self.inverse_design_effect * network.log_likelihood(self.inputs, self.class_weights)
        return _ScoredNetwork(network, searches, log_likelihood - description_length)

    def with_new_pair(
        self, parent: _ScoredNetwork, population: int, generations: int, rng: np.random.Generator
    ) -> _ScoredNetwork:
        """The network with up to two more planes, evolved on its residuals; or unchanged, if they promise little."""
        probabilities = parent.network.probabilities(self.inputs)  # (classes, rows)
        sample_weight = self.class_weights.sum(axis=0)
        residuals = self.class_weights - sample_weight * probabilities
        variances = sample_weight * (probabilities * (1 - probabilities)).sum(axis=0)
        search_cost = SEARCH_DISCOUNT * self.weight_cost / self.inverse_design_effect
        planes, search = evolve_plane_pair(self.inputs, residuals, variances, search_cost, population, generations, rng)

        # The search's fitness is net of its own price for the weights, which is added back here.
        gain = self.inverse_design_effect * (search.fitness + search_cost * _count_weights(planes))
        if len(planes) == 0 or gain < WORTH_REFINING * self._price(planes):
            return parent

        planes *= FIRST_SHARPNESS / np.linalg.norm(planes[:, :-1], axis=1, keepdims=True)
        decay = np.full(planes.shape, SPARSE_DECAY / self.inverse_design_effect)
        network = parent.network.with_planes(planes, decay, self.inputs)
        return self.scored(network, parent.searches + [search] * len(planes))

    def pruned(self, current: _ScoredNetwork, plane_limit: int) -> _ScoredNetwork:
        """Drop the least useful plane for as long as the network is over the limit, or no worse without it."""
        while current.n_planes > 1 and self.has_added_planes(current):
            smaller = self._without_least_useful_plane(current)
            if current.n_planes <= plane_limit and smaller.evidence < current.evidence:
                break
            current = smaller
        return current

    def has_added_planes(self, scored: _ScoredNetwork) -> bool:
        return any(search is not self.linear_search for search in scored.searches)

    def _without_least_useful_plane(self, parent: _ScoredNetwork) -> _ScoredNetwork:
        trials = []
        for plane, search in enumerate(parent.searches):
            if self.keeps_linear and search is self.linear_search:
                continue
            network = parent.network.without_plane(plane, self.inputs)
            other_searches = parent.searches[:plane] + parent.searches[plane + 1 :]
            trials.append(self.scored(network, other_searches, TRIAL_STEPS))
        best_trial = max(trials, key=lambda trial: trial.evidence)
        return self.scored(best_trial.network, best_trial.searches)

    def _price(self, planes: np.ndarray) -> float:
        """The description length of evolved planes."""
        return self.weight_cost * _count_weights(planes) + self.plane_cost * len(planes)


def _count_weights(planes: np.ndarray) -> int:
    """The weights in use, apart from the offsets."""
    return int(np.count_nonzero(planes[:, :-1]))
