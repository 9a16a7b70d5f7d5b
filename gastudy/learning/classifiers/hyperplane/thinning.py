"""The first search of the `tuned` hyperplane network: which weights of its linear fit to keep.

A genome is the fit's coefficients, flattened, with some of them set to zero.
"""

import numpy as np

from gastudy.learning.batch import Batch
from gastudy.learning.evolution.loop import Evolution, evolve
from gastudy.learning.evolution.operators import uniform_crossover

# The first generation runs from the whole fit to one with this share of its weights cut.
LARGEST_SHARE_CUT = 0.95
# A mutation also scales the whole genome, by a normal factor with mean 1 and this standard deviation.
SCALING_SPREAD = 0.03
# The search ends after this many generations that gain no more than this much log-likelihood.
STALL = 5
LEAST_GAIN = 0.1


def evolve_first_planes(
    batch: Batch,
    coefficients: np.ndarray,
    *,
    decay: np.ndarray,
    is_forced: np.ndarray,
    weight_cost: float,
    population: int,
    generations: int,
    rng: np.random.Generator,
) -> Evolution:
    """Set to zero those weights of a regularised linear fit that gain less log-likelihood than `weight_cost`.

    The fitness is the penalised log-likelihood less `weight_cost` for each weight in use, which no gradient can follow.
    `decay` and `is_forced` have an entry for each of `coefficients`. The intercepts, which do not decay, and the
    forced weights are never cut.
    """
    may_be_cut = (decay > 0) & ~is_forced
    counts_as_weight = may_be_cut.astype(np.float32)

    def fitness(genomes: np.ndarray) -> np.ndarray:
        loss = batch.row_losses(batch.activations(genomes)).sum(axis=1)
        ridge_penalty = (0.5 * (genomes * genomes)) @ decay
        n_in_use = (genomes != 0) @ counts_as_weight
        return -(loss + ridge_penalty + weight_cost * n_in_use)

    def mutate(genomes: np.ndarray, progress: float, rng: np.random.Generator) -> np.ndarray:
        """In each genome, cut one random weight or, if it is already cut, put it back."""
        child = np.arange(len(genomes))
        position = rng.integers(len(coefficients), size=len(genomes))
        current = genomes[child, position]
        toggled = np.where(current == 0, coefficients[position], 0)
        genomes[child, position] = np.where(may_be_cut[position], toggled, current)
        genomes *= 1 + SCALING_SPREAD * rng.standard_normal((len(genomes), 1), dtype=np.float32)
        return genomes

    return evolve(
        _ever_thinner(coefficients, may_be_cut, population),
        score=fitness,
        mate=uniform_crossover,
        mutate=mutate,
        generations=generations,
        stall=STALL,
        min_gain=LEAST_GAIN,
        rng=rng,
    )


def _ever_thinner(coefficients: np.ndarray, may_be_cut: np.ndarray, count: int) -> np.ndarray:
    """Copies of the fit with ever more of its smallest weights cut, (count, coefficients)."""
    sizes = np.where(may_be_cut, np.abs(coefficients), 0)
    ranks = np.argsort(np.argsort(sizes))  # Sizes of 0.7, 0.1 and 0.4 get the ranks 2, 0 and 1.
    share_smaller = ranks / len(coefficients)
    share_cut = np.linspace(0, LARGEST_SHARE_CUT, count)[:, None]
    is_cut = may_be_cut & (share_smaller < share_cut)
    return np.where(is_cut, 0, coefficients)
