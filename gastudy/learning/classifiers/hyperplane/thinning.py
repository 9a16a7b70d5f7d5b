"""The first search of the `tuned` hyperplane network: which weights of its linear fit to keep."""

import numpy as np

from gastudy.learning.batch import Batch
from gastudy.learning.evolution.loop import Evolution, evolve
from gastudy.learning.evolution.operators import uniform_crossover


def evolve_first_planes(
    batch: Batch,
    seed: np.ndarray,
    decay: np.ndarray,
    is_forced: np.ndarray,
    weight_cost: float,
    population: int,
    generations: int,
    rng: np.random.Generator,
) -> Evolution:
    """Thin a regularised linear fit down to the weights that earn their place.

    The fitness is the penalised log-likelihood less `weight_cost` for each weight in use, which no gradient can follow.
    """
    may_go = (decay > 0) & ~is_forced

    def evidence(genes: np.ndarray) -> np.ndarray:
        loss = batch.row_losses(batch.activations(genes)).sum(axis=1)
        return -(loss + 0.5 * (genes * genes) @ decay + weight_cost * ((genes != 0) @ may_go.astype(np.float32)))

    def mutate(genes: np.ndarray, progress: float, rng: np.random.Generator) -> np.ndarray:
        child, place = np.arange(len(genes)), rng.integers(len(seed), size=len(genes))
        toggled = np.where(genes[child, place] == 0, seed[place], 0)
        genes[child, place] = np.where(may_go[place], toggled, genes[child, place])
        genes *= 1 + 0.03 * rng.standard_normal((len(genes), 1), dtype=np.float32)
        return genes

    # The first generation is the seed with ever more of its smallest weights cut.
    size_rank = np.argsort(np.argsort(np.abs(seed) * may_go)) / len(seed)
    start = seed * ((size_rank >= np.linspace(0, 0.95, population)[:, None]) | ~may_go)
    return evolve(
        start,
        score=evidence,
        mate=uniform_crossover,
        mutate=mutate,
        generations=generations,
        stall=5,
        min_gain=0.1,
        rng=rng,
    )
