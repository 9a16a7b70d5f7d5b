"""One evolutionary loop, with DEAP's toolbox, fitness, selection, hall of fame and logbook.

Variation and scoring work on the whole population as one matrix, a genome to a row. Only DEAP's deterministic
selections are used, and all chance comes from the caller's generator, so a search gives the same result in any
process or thread and leaves the global generators alone.
"""

from collections.abc import Callable
from dataclasses import dataclass
from operator import is_

import numpy as np
from deap import base, tools

Score = Callable[[np.ndarray], np.ndarray]
Mate = Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]
Mutate = Callable[[np.ndarray, float, np.random.Generator], np.ndarray]

TOURNAMENT_SIZE = 3


class _OneAim(base.Fitness):
    weights: tuple[float, ...] = (1.0,)

    def __init__(self, values: list[float]) -> None:
        # With weights of 1 there is nothing to multiply, and DEAP's checks would be much of a generation's time.
        self.wvalues = tuple(values)


class _TwoAims(_OneAim):
    weights = (1.0, 1.0)


@dataclass(slots=True, eq=False)
class _Individual:
    genes: np.ndarray
    fitness: base.Fitness

    def __deepcopy__(self, memo: dict) -> "_Individual":
        # The hall of fame copies what it keeps, but individuals never change once scored.
        return self


@dataclass(frozen=True)
class Evolution:
    """The fittest genome ever seen, by the first aim, and the search's record by generation."""

    best: np.ndarray
    fitness: float
    best_by_generation: np.ndarray
    mean_by_generation: np.ndarray


def evolve(
    start: np.ndarray,
    *,
    score: Score,
    mate: Mate,
    mutate: Mutate,
    generations: int,
    stall: int,
    rng: np.random.Generator,
    elite: int = 2,
    min_gain: float = 0.0,
    distinct: bool = False,
) -> Evolution:
    """Evolve a population toward higher scores.

    Parameters
    ----------
    start : array (population, ...)
        The first generation.
    score : genomes -> array (population,) or (population, 2)
        With two aims, survivors are chosen by NSGA-II. A NaN counts as the worst score.
    mate : (mothers, fathers, rng) -> children
    mutate : (children, progress from 0 to 1, rng) -> children
    generations, stall, min_gain
        Stop after `generations`, or after `stall` in a row that raise the best score by no more than `min_gain`.
    elite
        How many of the best parents compete with their children for a place.
    distinct
        Let only one copy of a genome survive.
    """
    toolbox = base.Toolbox()
    toolbox.register("evaluate", _scored, score=score)
    toolbox.register("mate", mate)
    toolbox.register("mutate", mutate)
    pool = toolbox.evaluate(start)
    if isinstance(pool[0].fitness, _TwoAims):
        toolbox.register("select", tools.selNSGA2, k=len(start), nd="log")
    else:
        toolbox.register("select", tools.selBest, k=len(start), fit_attr="fitness.wvalues")

    hall_of_fame, logbook = tools.HallOfFame(1, similar=is_), tools.Logbook()
    record, last_gain = -np.inf, 0
    for generation in range(generations + 1):
        if distinct:
            pool = list({individual.genes.tobytes(): individual for individual in pool}.values())
        population = toolbox.select(pool)
        scores = [individual.fitness.wvalues[0] for individual in population]
        hall_of_fame.update([population[scores.index(max(scores))]])
        best = hall_of_fame[0].fitness.wvalues[0]
        logbook.record(best=best, mean=sum(scores) / len(scores))
        if best > record + min_gain:
            record, last_gain = best, generation
        if generation == generations or generation - last_gain >= stall:
            break
        # The population is sorted best first, so a tournament goes to the lowest place drawn.
        mothers, fathers = rng.integers(len(population), size=(TOURNAMENT_SIZE, 2, len(start))).min(axis=0)
        genes = np.array([individual.genes for individual in population])
        children = toolbox.mutate(toolbox.mate(genes[mothers], genes[fathers], rng), generation / generations, rng)
        pool = population[:elite] + toolbox.evaluate(children)
    return Evolution(hall_of_fame[0].genes, best, *map(np.array, logbook.select("best", "mean")))


def pareto_front(scores: np.ndarray) -> list[int]:
    """The rows of a (candidates, 2) array that no other row beats on both aims; higher is better."""
    candidates = _scored(np.arange(len(scores)), lambda _: scores)
    return [int(member.genes) for member in tools.sortLogNondominated(candidates, len(scores), first_front_only=True)]


def _scored(genomes: np.ndarray, score: Score) -> list[_Individual]:
    # fmax turns NaN, which would break sorting, into a very low score.
    scores = np.fmax(score(genomes), -1e30).reshape(len(genomes), -1)
    fitness_type = _OneAim if scores.shape[1] == 1 else _TwoAims
    return list(map(_Individual, genomes, map(fitness_type, scores.tolist())))
