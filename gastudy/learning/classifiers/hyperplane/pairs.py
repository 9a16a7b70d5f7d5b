"""The search for two more planes. A genome is (2, columns + 1): two sparse planes on standardised columns.

Planes evolve in pairs because neither plane of an exclusive-or helps alone. A plane of the first generation has at
most two columns; only breeding can build one through more. The constants are heuristic, and were set on simulated
tables. Distances are in standard deviations.
"""

from typing import NamedTuple

import numpy as np

from gastudy.learning.evolution.loop import Evolution, evolve
from gastudy.learning.products import promising_pairs

# The search looks only at the columns of the pairs whose products best explain the residuals, up to these limits.
MAX_COLUMNS = 48
MAX_COLUMN_PAIRS = 4 * MAX_COLUMNS
# This share of the first generation is built on the best `SEEDED_PAIRS` column pairs. The rest is random.
SEEDED_SHARE = 0.25
SEEDED_PAIRS = 8
# The chance that a new plane lies at a random angle across two columns, and not along one of them.
OBLIQUE_CHANCE = 0.5
# The standard deviation of a random offset.
OFFSET_SPREAD = 0.6
# A seeded band across one column reaches this far to either side of its mean.
BAND_EDGE = 0.8

# The chances that a child's plane comes from the father, is drawn afresh, or is laid parallel to its partner.
SWAP_CHANCE = 0.2
FRESH_CHANCE = 0.1
PARALLEL_CHANCE = 0.1
# A weight's *pull* is a z-score of how much the fitness would gain if the weight grew. A mutation gives a column a
# weight if its pull exceeds a threshold that is drawn from this range.
ENTRY_Z_RANGE = (2, 4)
# For a plane of length 1: the range of the logarithm of a mutation's step, and the largest weight that it can drop.
LOG_STEP_RANGE = (-3, 0.7)
SMALL_WEIGHT = 0.25
# A row at this distance from a plane counts half as much toward the pulls as a row on the plane.
PULL_REACH = 0.5

# The search ends after this many generations that gain no more than this much log-likelihood.
STALL = 4
LEAST_GAIN = 0.5


def evolve_plane_pair(
    inputs: np.ndarray,
    residuals: np.ndarray,
    variances: np.ndarray,
    weight_cost: float,
    population: int,
    generations: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, Evolution]:
    """Up to two planes whose four quadrants best explain what the network still gets wrong, and their search.

    The fitness is the Gini gain of the residuals, in units of log-likelihood, less `weight_cost` for each weight.

    Parameters
    ----------
    inputs : array of shape (columns + 1, rows)
        Standardised columns, and then a row of ones.
    residuals : array of shape (classes, rows)
    variances : array of shape (rows,)
        Of each row's residuals, summed over the classes.
    """
    column_pairs = promising_pairs(inputs[:-1].T, residuals, MAX_COLUMN_PAIRS)
    columns = list(dict.fromkeys(column_pairs.ravel().tolist()))[:MAX_COLUMNS]
    columns_and_offset = [*columns, -1]
    objective = _GiniGain(inputs[columns_and_offset], residuals, variances)

    def fitness(genomes: np.ndarray) -> np.ndarray:
        n_weights = np.count_nonzero(genomes[..., :-1], axis=(1, 2))
        return objective.gain(genomes) - weight_cost * n_weights

    def mutate(genomes: np.ndarray, progress: float, rng: np.random.Generator) -> np.ndarray:
        planes = genomes.reshape(2 * len(genomes), -1)
        _tilt(planes, objective.pulls(genomes), rng)
        _replace_some(planes, rng)
        return planes.reshape(genomes.shape)

    evolution = evolve(
        _first_generation(columns, column_pairs[:SEEDED_PAIRS].tolist(), population, rng),
        score=fitness,
        mate=_swap_planes,
        mutate=mutate,
        generations=generations,
        stall=STALL,
        min_gain=LEAST_GAIN,
        rng=rng,
    )
    planes = np.zeros((2, len(inputs)))
    planes[:, columns_and_offset] = evolution.best
    has_weights = planes[:, :-1].any(axis=1)
    return planes[has_weights], evolution


class _Quadrants(NamedTuple):
    """How each genome cuts the rows. Its quadrants are above both planes, the first only, the second only, and none."""

    distances: np.ndarray  # (genomes, 2, rows)
    is_above: np.ndarray  # (genomes, 2, rows), as 1 or 0
    residual_sums: np.ndarray  # (quadrants, genomes, classes)
    newton_steps: np.ndarray  # (quadrants, genomes, classes): those sums over the summed variances, a little shrunk


class _GiniGain:
    """What a pair of planes would explain of the residuals, and which way its weights should move to explain more."""

    def __init__(self, inputs: np.ndarray, residuals: np.ndarray, variances: np.ndarray) -> None:
        self.inputs = inputs
        self.n_classes = len(residuals)
        # Each row's residuals and then its variance, (rows, classes + 1), so that one product sums them all.
        self.row_statistics = np.vstack([residuals, variances]).T.astype(np.float32)
        self.totals = self.row_statistics.sum(axis=0)

    def gain(self, genomes: np.ndarray) -> np.ndarray:
        """About the log-likelihood that each genome would gain if each of its quadrants had its own class shares.

        It is ½ (classes - 1) Σ R² / (V + 1) over quadrants and classes, for summed residuals R and variances V.
        """
        quadrants = self._cut(genomes)
        explained = (quadrants.residual_sums * quadrants.newton_steps).sum(axis=(0, 2))
        return 0.5 * (self.n_classes - 1) * explained

    def pulls(self, genomes: np.ndarray) -> np.ndarray:
        """For each weight, a z-score for how much the rows near its plane would gain if it grew.

        The result is (2 * genomes, columns + 1): a row for each plane.
        """
        quadrants = self._cut(genomes)
        # A quadrant's gain R² / (V + 1) has the derivatives 2s by R and -s² by V, where s is its Newton step. Their
        # dot product with a row's residuals and variance is what that row adds to the quadrant's gain.
        by_residuals = 2 * quadrants.newton_steps
        by_variance = -np.square(quadrants.newton_steps).sum(axis=2, keepdims=True)
        both, first_only, second_only, neither = np.concatenate([by_residuals, by_variance], axis=2)

        # What a row gains by crossing to above a plane: if it is below the partner plane, and what more if above it.
        change_if_below = np.stack([first_only - neither, second_only - neither], axis=1)
        change_if_below = change_if_below.reshape(2 * len(genomes), -1)
        gain_if_below = (change_if_below @ self.row_statistics.T).reshape(quadrants.is_above.shape)
        extra_if_above = (both - first_only - second_only + neither) @ self.row_statistics.T  # (genomes, rows)
        is_above_partner = quadrants.is_above[:, ::-1]
        row_pulls = gain_if_below + is_above_partner * extra_if_above[:, None]  # (genomes, 2, rows)

        # A small move takes only the nearest rows across, so they pull hardest.
        row_pulls /= PULL_REACH**2 + quadrants.distances * quadrants.distances
        row_pulls = row_pulls.reshape(2 * len(genomes), -1)
        standard_errors = np.sqrt(np.einsum("ij,ij->i", row_pulls, row_pulls))[:, None] + 1e-12
        return row_pulls @ self.inputs.T / standard_errors

    def _cut(self, genomes: np.ndarray) -> _Quadrants:
        planes = genomes.reshape(-1, len(self.inputs))
        distances = (planes @ self.inputs).reshape(len(genomes), 2, -1)
        is_above = (distances >= 0).astype(np.float32)

        # The statistics summed over the rows above each plane and above both, (genomes, classes + 1).
        first = is_above[:, 0] @ self.row_statistics
        second = is_above[:, 1] @ self.row_statistics
        both = (is_above[:, 0] * is_above[:, 1]) @ self.row_statistics
        sums = np.array([both, first - both, second - both, self.totals - first - second + both])

        residual_sums = sums[..., :-1]
        # Rounding can leave an empty quadrant's variance below 0. The 1 shrinks the steps of small quadrants.
        variance_sums = np.maximum(sums[..., -1:], 0)
        return _Quadrants(distances, is_above, residual_sums, residual_sums / (variance_sums + 1))


def _first_generation(
    columns: list[int], seeded_pairs: list[list[int]], population: int, rng: np.random.Generator
) -> np.ndarray:
    """Random genomes over `columns`, of which the first few are aimed at each of `seeded_pairs` in turn."""
    genomes = _random_planes(2 * population, len(columns), rng).reshape(population, 2, -1)
    for index in range(int(SEEDED_SHARE * population)):
        one, other = seeded_pairs[index % len(seeded_pairs)]
        genomes[index] = _aimed_at(columns.index(one), columns.index(other), len(columns), rng)
    return genomes


def _random_planes(count: int, n_columns: int, rng: np.random.Generator) -> np.ndarray:
    """Planes near the centre of the data, each along one column or across two, (count, columns + 1)."""
    angles = rng.uniform(0, 2 * np.pi, count)
    is_oblique = rng.random(count) < OBLIQUE_CHANCE
    angles[~is_oblique] = 0

    planes = np.zeros((count, n_columns + 1), dtype=np.float32)
    each_plane = np.arange(count)
    planes[each_plane, rng.integers(n_columns, size=count)] = np.sin(angles)
    planes[each_plane, rng.integers(n_columns, size=count)] = np.cos(angles)
    planes[:, -1] = rng.normal(0, OFFSET_SPREAD, count)
    return planes


def _aimed_at(one: int, other: int, n_columns: int, rng: np.random.Generator) -> np.ndarray:
    """A genome for the product of two columns: a cross over them or, for a column's square, a band across it."""
    genome = np.zeros((2, n_columns + 1), dtype=np.float32)
    if one == other:
        genome[:, one] = 1
        genome[:, -1] = (-BAND_EDGE, BAND_EDGE)
        return genome

    random_angle = rng.uniform(0, np.pi / 2)
    angle = random_angle if rng.random() < OBLIQUE_CHANCE else 0.0
    genome[0, [one, other]] = (np.cos(angle), np.sin(angle))
    genome[1, [one, other]] = (-np.sin(angle), np.cos(angle))
    return genome


def _swap_planes(mothers: np.ndarray, fathers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    from_father = rng.random((len(mothers), 2, 1)) < SWAP_CHANCE
    return np.where(from_father, fathers, mothers)


def _tilt(planes: np.ndarray, pulls: np.ndarray, rng: np.random.Generator) -> None:
    """Move each plane, in place, by a random step along its pulls. This may add weights. Then drop small weights."""
    one_per_plane = (len(planes), 1)
    entry_z = rng.uniform(*ENTRY_Z_RANGE, one_per_plane)
    may_move = (planes != 0) | (np.abs(pulls) > entry_z)
    may_move[:, -1] = True
    directions = np.where(may_move, pulls, 0)
    step_lengths = np.exp(rng.uniform(*LOG_STEP_RANGE, one_per_plane))
    planes += directions * (step_lengths / _lengths(directions))

    weights = planes[:, :-1]  # A view.
    planes /= _lengths(weights)
    largest_dropped = rng.uniform(0, SMALL_WEIGHT, one_per_plane)
    weights[np.abs(weights) <= largest_dropped] = 0


def _replace_some(planes: np.ndarray, rng: np.random.Generator) -> None:
    """In place, draw a few planes afresh, and lay a few parallel to their partners, on the far side of the centre."""
    fresh = np.flatnonzero(rng.random(len(planes)) < FRESH_CHANCE)
    parallel = np.flatnonzero(rng.random(len(planes)) < PARALLEL_CHANCE)
    planes[fresh] = _random_planes(len(fresh), planes.shape[1] - 1, rng)

    # A genome's two planes are neighbours: 0 and 1, 2 and 3, and so on.
    partners = np.where(parallel % 2 == 0, parallel + 1, parallel - 1)
    planes[parallel] = planes[partners]
    planes[parallel, -1] = rng.normal(-planes[parallel, -1], OFFSET_SPREAD)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    """Each row's Euclidean length, kept above 0 so that it can divide, (rows, 1)."""
    return np.sqrt(np.square(vectors).sum(axis=1, keepdims=True)) + 1e-6
