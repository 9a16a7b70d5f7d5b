"""One evolutionary loop, with DEAP's toolbox, fitness, selection, hall of fame and logbook.

Variation and scoring work on the whole population as one matrix, a genome to a row. Only DEAP's deterministic
selections are used, and all chance comes from the caller's generator, so a search gives the same result in any
process or thread and leaves the global generators alone.

References
----------
Fortin FA, De Rainville FM, Gardner MA, Parizeau M, Gagné C. DEAP: evolutionary algorithms made easy. Journal of
Machine Learning Research 2012;13:2171-2175.

Deb K, Pratap A, Agarwal S, Meyarivan T. A fast and elitist multiobjective genetic algorithm: NSGA-II. IEEE Transactions
on Evolutionary Computation 2002;6(2):182-197.
"""

import operator
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from deap import base, tools

Score = Callable[[np.ndarray], np.ndarray]
Mate = Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]
Mutate = Callable[[np.ndarray, float, np.random.Generator], np.ndarray]

# Each parent is the best of this many individuals, drawn at random.
TOURNAMENT_SIZE = 3
# This takes the place of a NaN, which would break sorting.
WORST_SCORE = -1e30


class _OneObjective(base.Fitness):
    """A DEAP fitness in which higher is better."""

    weights: tuple[float, ...] = (1.0,)

    def __init__(self, values: list[float]) -> None:
        # With weights of 1 there is nothing to multiply, and DEAP's checks would be much of a generation's time.
        self.wvalues = tuple(values)


class _TwoObjectives(_OneObjective):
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
    """The fittest genome ever seen, its fitness, and the search's record by generation; all by the first objective."""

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
        With two objectives, survivors and parents are chosen by NSGA-II. A NaN counts as the worst score.
    mate : (mothers, fathers, rng) -> children
    mutate : (children, progress from 0 to 1, rng) -> children
    generations, stall, min_gain
        Stop after `generations`, or after `stall` in a row that raise the best score by no more than `min_gain`.
    elite
        How many of the best parents compete with their children for a place.
    distinct
        Let only one copy of a genome survive.
    """
    population_size = len(start)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", _evaluate, score=score)
    toolbox.register("mate", mate)
    toolbox.register("mutate", mutate)
    candidates = toolbox.evaluate(start)
    if isinstance(candidates[0].fitness, _TwoObjectives):
        toolbox.register("select", _select_by_two_objectives, count=population_size)
    else:
        toolbox.register("select", _select_by_one_objective, count=population_size)

    hall_of_fame = tools.HallOfFame(1, similar=operator.is_)
    logbook = tools.Logbook()
    score_at_last_gain = -np.inf
    generation_of_last_gain = 0
    for generation in range(generations + 1):
        # Choose the survivors.
        if distinct:
            candidates = _without_copies(candidates)
        population, ranks = toolbox.select(candidates)

        # Record them.
        scores = [individual.fitness.wvalues[0] for individual in population]
        fittest = population[scores.index(max(scores))]
        hall_of_fame.update([fittest])
        best_score = hall_of_fame[0].fitness.wvalues[0]
        logbook.record(best=best_score, mean=sum(scores) / len(scores))

        if best_score > score_at_last_gain + min_gain:
            score_at_last_gain = best_score
            generation_of_last_gain = generation
        has_stalled = generation - generation_of_last_gain >= stall
        if has_stalled or generation == generations:
            break

        # Breed the next candidates.
        mothers, fathers = _tournament_winners(population, ranks, population_size, rng)
        children = toolbox.mate(mothers, fathers, rng)
        children = toolbox.mutate(children, generation / generations, rng)
        candidates = population[:elite] + toolbox.evaluate(children)

    best_by_generation, mean_by_generation = logbook.select("best", "mean")
    return Evolution(hall_of_fame[0].genes, best_score, np.array(best_by_generation), np.array(mean_by_generation))


def pareto_front(scores: np.ndarray) -> list[int]:
    """The rows of a (candidates, 2) array that no other row dominates; higher is better on both objectives."""
    # DEAP sorts individuals, so each row becomes one whose genome is its row number.
    candidates = _individuals(np.arange(len(scores)), scores)
    front = tools.sortLogNondominated(candidates, len(candidates), first_front_only=True)
    return [int(member.genes) for member in front]


def _select_by_one_objective(candidates: list[_Individual], count: int) -> tuple[list[_Individual], np.ndarray]:
    """The survivors, best first, and their ranks."""
    survivors = tools.selBest(candidates, count, fit_attr="fitness.wvalues")
    return survivors, np.arange(len(survivors))


def _select_by_two_objectives(candidates: list[_Individual], count: int) -> tuple[list[_Individual], np.ndarray]:
    """The survivors and their ranks by NSGA-II: by Pareto front, and within a front the least crowded first.

    Tied individuals share a rank. The two ends of a front are always tied, so neither objective is favoured.
    """
    # selNSGA2 sets each crowding distance, but does not return the survivors in this order.
    survivors = tools.selNSGA2(candidates, count, nd="log")
    sort_keys = {}
    for front_number, front in enumerate(tools.sortLogNondominated(survivors, len(survivors))):
        for member in front:
            sort_keys[member] = (front_number, -member.fitness.crowding_dist)
    survivors.sort(key=sort_keys.get)
    sorted_keys = [sort_keys[survivor] for survivor in survivors]
    return survivors, np.array([bisect_left(sorted_keys, key) for key in sorted_keys])


def _tournament_winners(
    population: list[_Individual], ranks: np.ndarray, n_children: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The genomes of a mother and of a father for each child."""
    entrants = rng.integers(len(population), size=(TOURNAMENT_SIZE, 2, n_children))
    # The lowest rank wins. A tie goes to the entrant drawn first, which is itself a random choice.
    winning_draws = ranks[entrants].argmin(axis=0, keepdims=True)
    mothers, fathers = np.take_along_axis(entrants, winning_draws, axis=0)[0]
    genomes = np.array([individual.genes for individual in population])
    return genomes[mothers], genomes[fathers]


def _without_copies(individuals: list[_Individual]) -> list[_Individual]:
    by_genome = {individual.genes.tobytes(): individual for individual in individuals}
    return list(by_genome.values())


def _evaluate(genomes: np.ndarray, score: Score) -> list[_Individual]:
    return _individuals(genomes, score(genomes))


def _individuals(genomes: np.ndarray, scores: np.ndarray) -> list[_Individual]:
    scores = np.fmax(scores, WORST_SCORE).reshape(len(genomes), -1)  # (genomes, objectives)
    fitness_type = _OneObjective if scores.shape[1] == 1 else _TwoObjectives
    return [_Individual(genes, fitness_type(values)) for genes, values in zip(genomes, scores.tolist(), strict=True)]
