"""The search for a pathway: NSGA-II on the mean cost against the quality of the decisions.

After each stage, the reference's log-odds is projected on what is known, and a patient stops if the result lies far
enough from the thresholds. Decisions are judged by the reference's probabilities, so the labels' noise breeds nothing.

A genome is an array of four rows, with a column for the start and one for each test. The start is what is known before
any test is chosen: the free features, and those of `always`.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from gastudy.learning.evolution.loop import Evolution, evolve
from gastudy.learning.evolution.operators import uniform_crossover
from gastudy.learning.selection.agreement import RIDGE

# The rows of a genome. The tests go in the order of their RANK. The others are by place in that order: a stage ends
# where ENDS is above 0, and BELOW and ABOVE are its margins, in standard deviations of what the later tests may add.
RANK, ENDS, BELOW, ABOVE = range(4)
# The first generation crosses each greedy order with these numbers of tests and these margins.
SEED_LENGTHS = (1, 2, 3, 4, 6, 9, 13, 20)
SEED_MARGINS = (0.3, 0.6, 0.9, 1.2, 1.6, 2.1)
# A mutation moves about this many tests and stage ends, and scales the margins by about this share.
MOVES_PER_CHILD = 0.8
MARGIN_STEP = 0.2
# Genomes are scored in batches of about this many patients times stages, which bounds the memory.
VALUES_PER_BATCH = 4_000_000


class Plan(NamedTuple):
    """A pathway before its risks are fitted.

    Attributes
    ----------
    is_known : bool array of shape (stages, columns)
    stop_below, stop_above : arrays of shape (stages,)
        Bounds on the log-odds.
    """

    is_known: np.ndarray
    stop_below: np.ndarray
    stop_above: np.ndarray


class _Decoded(NamedTuple):
    """Some genomes' plans, with an axis for the genomes first. A last stage is repeated, so that all have as many.

    `weights` are (genomes, stages, columns), and with `intercepts` give the log-odds. `costs` add up the stages so far.
    """

    plans: Plan
    weights: np.ndarray
    intercepts: np.ndarray
    costs: np.ndarray


class Front(NamedTuple):
    """The genomes that no other beats on both objectives, from the cheapest up."""

    genomes: np.ndarray
    quality: np.ndarray
    mean_cost: np.ndarray


@dataclass(frozen=True)
class Tests:
    """The tests to choose from. Test 0 is the start.

    Attributes
    ----------
    needs : bool array of shape (columns, tests)
        The tests that each column needs. Every column needs the start.
    prices : array of shape (tests,)
    """

    needs: np.ndarray
    prices: np.ndarray


def attenuation(variance: np.ndarray | float) -> np.ndarray:
    """What a mean log-odds is multiplied by to give the log-odds of the mean risk, if it has this normal variance.

    References
    ----------
    MacKay DJC. The evidence framework applied to classification networks. Neural Computation 1992;4(5):720-736.
    """
    return 1 / np.sqrt(1 + np.pi * np.maximum(variance, 0) / 8)


class PathwaySearch:
    """Scores and breeds pathways, and remembers all that it has scored.

    Parameters
    ----------
    columns : array of shape (rows, columns)
        Standardised.
    risks : array of shape (rows,)
        The reference's.
    weights : array of shape (rows,)
    tests : Tests
    thresholds : array
        The risks that a decision is about.
    max_stages : int
    """

    def __init__(
        self,
        columns: np.ndarray,
        risks: np.ndarray,
        weights: np.ndarray,
        tests: Tests,
        thresholds: np.ndarray,
        max_stages: int,
    ) -> None:
        shares = weights / weights.sum()
        centred = columns - shares @ columns
        log_odds = logit(risks)
        self.tests = tests
        self.n_stages = min(max_stages, len(tests.prices))
        self.cuts = logit(thresholds)
        self.mean_log_odds = shares @ log_odds
        self.variance = shares @ np.square(log_odds - self.mean_log_odds)
        self.gram = (centred.T * shares) @ centred + RIDGE * np.eye(columns.shape[1])
        self.covariances = (shares * log_odds) @ centred
        self.by_column = np.ascontiguousarray(centred.T, dtype=np.float32)
        self.shares = shares.astype(np.float32)
        self.gains, self.gain_without_tests = _net_gains(risks, shares, thresholds)
        self._genomes: list[np.ndarray] = []
        self._scores: list[np.ndarray] = []

    def run(self, orders: list[list[int]], population: int, generations: int, rng: np.random.Generator) -> Evolution:
        """Breed from the best pathways that keep to one of these greedy orders of the tests."""
        self.scores(np.array([genome for order in orders for genome in self._seeds(order)]))
        seeds = self.front().genomes
        evenly_spaced = np.linspace(len(seeds) - 1, 0, population).round().astype(int)
        return evolve(
            seeds[evenly_spaced],
            score=self.scores,
            mate=uniform_crossover,
            mutate=_mutated,
            generations=generations,
            stall=generations,
            rng=rng,
            elite=population,
        )

    def scores(self, genomes: np.ndarray) -> np.ndarray:
        """Each genome's quality and its mean cost, negated: (genomes, 2)."""
        n_batches = len(genomes) * self.n_stages * len(self.shares) // VALUES_PER_BATCH + 1
        batches = np.array_split(genomes, min(n_batches, len(genomes)))
        scores = np.vstack([self._walked(self._decoded(batch)) for batch in batches])
        self._genomes.append(genomes)
        self._scores.append(scores)
        return scores

    def front(self) -> Front:
        """Of all the genomes that were scored."""
        quality, negated_cost = np.vstack(self._scores).T
        cheapest_first = np.lexsort([-quality, -negated_cost])
        best_so_far = np.maximum.accumulate(quality[cheapest_first])
        on_front = cheapest_first[np.diff(best_so_far, prepend=-np.inf) > 0]
        return Front(np.vstack(self._genomes)[on_front], quality[on_front], -negated_cost[on_front])

    def plan(self, genome: np.ndarray) -> Plan:
        """Without the stages that would add no column. Of those that know the same, the last has the bounds."""
        is_known, stop_below, stop_above = (values[0] for values in self._decoded(genome[None]).plans)
        n_known = is_known.sum(axis=1)
        is_kept = np.diff(n_known, append=np.inf) > 0
        return Plan(is_known[is_kept], stop_below[is_kept], stop_above[is_kept])

    def _seeds(self, order: list[int]) -> list[np.ndarray]:
        n_places = len(self.tests.prices)
        ranks = np.argsort(list(dict.fromkeys([0, *order, *range(n_places)])))
        seeds = []
        for length in sorted({0, *(min(length, n_places - 1) for length in SEED_LENGTHS)}):
            genome = np.full((4, n_places), -1.0)
            genome[RANK] = ranks
            genome[ENDS, self._seed_ends(length)] = 1
            for margin in SEED_MARGINS:
                genome[[BELOW, ABOVE]] = margin
                seeds.append(genome.copy())
        return seeds

    def _seed_ends(self, length: int) -> np.ndarray:
        """A stage for each test if there may be so many, and otherwise stages that grow longer."""
        first = 0 if self.tests.needs[:, 1:].any(axis=1).mean() < 1 else min(1, length)
        if length - first < self.n_stages:
            return np.arange(first, length + 1)
        if self.n_stages == 1:
            return np.array([length])
        further_tests = np.square(np.linspace(0, 1, self.n_stages)) * (length - first - self.n_stages + 1)
        return first + np.arange(self.n_stages) + further_tests.round().astype(int)

    def _decoded(self, genomes: np.ndarray) -> _Decoded:
        ranks = genomes[:, RANK].copy()
        ranks[:, 0] = -np.inf
        order = np.argsort(ranks, axis=1)  # (genomes, places)
        place_of_test = np.argsort(order, axis=1)
        place_of_column = (place_of_test[:, None, :] * self.tests.needs).max(axis=2)  # (genomes, columns)
        ends = self._stage_ends(genomes[:, ENDS], place_of_column.min(axis=1))  # (genomes, stages)
        is_known = place_of_column[:, None, :] <= ends[:, :, None]
        weights, explained = self._projections(place_of_column, is_known)

        shrinkage = attenuation(self.variance - explained)
        still_to_come = np.sqrt(np.maximum(explained[:, -1:] - explained, 0))
        stop_below = self.cuts.min() - still_to_come * np.take_along_axis(genomes[:, BELOW], ends, axis=1)
        stop_above = self.cuts.max() + still_to_come * np.take_along_axis(genomes[:, ABOVE], ends, axis=1)
        costs = np.take_along_axis(self.tests.prices[order].cumsum(axis=1), ends, axis=1)
        plans = Plan(is_known, stop_below, stop_above)
        return _Decoded(plans, weights * shrinkage[:, :, None], self.mean_log_odds * shrinkage, costs)

    def _stage_ends(self, genes: np.ndarray, first_useful: np.ndarray) -> np.ndarray:
        """The places of the strongest genes above 0, rising. The last is kept, and none comes before a result."""
        places = np.arange(genes.shape[1])
        last = np.where(genes > 0, places, 0).max(axis=1, keepdims=True)
        strongest = np.argsort(-np.where(places == last, np.inf, genes), axis=1, kind="stable")[:, : self.n_stages]
        ends = np.where(np.take_along_axis(genes, strongest, axis=1) > 0, strongest, last)
        return np.maximum(np.sort(ends, axis=1), first_useful[:, None])

    def _projections(self, place_of_column: np.ndarray, is_known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each stage's least-squares weights, (genomes, stages, columns), and the variance that they explain.

        With the columns in the order in which they become known, one Cholesky factor serves all of a genome's stages.
        """
        order = np.argsort(place_of_column, axis=1, kind="stable")  # (genomes, columns)
        whitening = np.linalg.inv(np.linalg.cholesky(self.gram[order[:, :, None], order[:, None, :]]))
        effects = np.einsum("gij,gj->gi", whitening, self.covariances[order])
        known_effects = np.take_along_axis(is_known, order[:, None, :], axis=2) * effects[:, None, :]
        weights = np.take_along_axis(known_effects @ whitening, np.argsort(order, axis=1)[:, None, :], axis=2)
        return weights, np.square(known_effects).sum(axis=2)

    def _walked(self, decoded: _Decoded) -> np.ndarray:
        """Take every patient through each genome's stages, and return the two objectives."""
        n_genomes = len(decoded.costs)
        stage_costs = np.diff(decoded.costs, axis=1, prepend=0)
        stop_below = decoded.plans.stop_below.astype(np.float32)
        stop_above = decoded.plans.stop_above.astype(np.float32)
        goes_on = np.ones((n_genomes, len(self.shares)), dtype=bool)
        final_log_odds = np.zeros(goes_on.shape, dtype=np.float32)
        mean_cost = np.zeros(n_genomes)
        for stage in range(self.n_stages):
            log_odds = decoded.weights[:, stage].astype(np.float32) @ self.by_column  # (genomes, rows)
            log_odds += decoded.intercepts[:, [stage]].astype(np.float32)
            mean_cost += stage_costs[:, stage] * (1 - ~goes_on @ self.shares)
            final_log_odds = np.where(goes_on, log_odds, final_log_odds)
            goes_on &= (stop_below[:, [stage]] <= log_odds) & (log_odds <= stop_above[:, [stage]])
        gain = sum((final_log_odds >= cut) @ gains for cut, gains in zip(self.cuts, self.gains, strict=True))
        return np.column_stack([gain - self.gain_without_tests, -mean_cost])


def _net_gains(risks: np.ndarray, shares: np.ndarray, thresholds: np.ndarray) -> tuple[np.ndarray, float]:
    """What calling each patient positive adds to the quality, (thresholds, rows), and the most that needs no test.

    The quality is the expected net benefit over that of treating all or none, as a share of what a perfect test would
    add, and averaged over the thresholds. At the prevalence it is Youden's index.

    References
    ----------
    Baker SG, Cook NR, Vickers A, Kramer BS. Using relative utility curves to evaluate risk prediction. Journal of the
    Royal Statistical Society A 2009;172(4):729-748.
    """
    prevalence = shares @ risks
    of_perfect_test = np.minimum(prevalence * (1 - thresholds), (1 - prevalence) * thresholds)
    gains = shares * (risks - thresholds[:, None]) / of_perfect_test[:, None] / len(thresholds)
    return gains.astype(np.float32), float(np.maximum(gains.sum(axis=1), 0).sum())


def _mutated(genomes: np.ndarray, progress: float, rng: np.random.Generator) -> np.ndarray:
    """Move a test to an earlier place, make or remove a stage's end, and scale the margins, together and singly."""
    n_genomes, _, n_places = genomes.shape
    by_place = (n_genomes, n_places)
    is_moved = rng.random(by_place) < MOVES_PER_CHILD / n_places
    genomes[:, RANK] *= np.where(is_moved, rng.random(by_place), 1)
    is_redrawn = rng.random(by_place) < 2 * MOVES_PER_CHILD / n_places
    genomes[:, ENDS] = np.where(is_redrawn, rng.uniform(-2, 2, by_place), genomes[:, ENDS])
    steps = rng.standard_normal((n_genomes, 1, 1)) + rng.standard_normal((n_genomes, 2, n_places))
    genomes[:, BELOW:] *= np.exp(MARGIN_STEP * steps)
    return genomes
