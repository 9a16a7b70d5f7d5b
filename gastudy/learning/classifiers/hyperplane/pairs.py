"""The search for two more planes. A genome is (2, columns + 1): two sparse planes on standardised columns.

Planes evolve in pairs because neither plane of an exclusive-or helps alone. A seed has at most two columns; only
breeding can build a plane through more. The constants are heuristic, and were set on simulated tables.
"""

from itertools import cycle

import numpy as np

from gastudy.learning.evolution.loop import Evolution, evolve
from gastudy.learning.products import promising_pairs

# The search looks at no more columns than this, those of the most promising pairs.
MAX_COLUMNS = 48
SEEDED_PAIRS = 8
SEEDED_SHARE = 0.25
# The chances that a plane comes from the father, is drawn afresh, or is laid parallel to its partner.
SWAP_CHANCE, FRESH_CHANCE, COPY_CHANCE = 0.2, 0.1, 0.1
# A mutation gives a column a weight if the rows pull on it by more than a z-score drawn from this range.
ENTRY_Z = (2, 4)
# For a plane of length 1: the range of a mutation's step, and the most that a weight which it drops can have.
LOG_STEP, SMALL_WEIGHT = (-3, 0.7), 0.25
OFFSET_SPREAD, BAND_EDGE = 0.6, 0.8
# Rows pull on a plane half as hard at this distance from it.
REACH = 0.5
STALL = 4


def evolve_plane_pair(
    inputs: np.ndarray,
    residuals: np.ndarray,
    variances: np.ndarray,
    weight_cost: float,
    population: int,
    generations: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, Evolution]:
    """Up to two planes whose four quarters best explain what the network still gets wrong.

    The fitness is the Gini gain of the residuals, (classes, rows), in units of log-likelihood, less `weight_cost` for
    each weight in use.
    """
    pairs = promising_pairs(inputs[:-1].T, residuals, 4 * MAX_COLUMNS)
    columns = list(dict.fromkeys(pairs.ravel().tolist()))[:MAX_COLUMNS]
    quarters = _Quarters(inputs[[*columns, -1]], residuals, variances)
    start = _random_planes(2 * population, len(columns), rng).reshape(population, 2, -1)
    for genes, pair in zip(start[: int(SEEDED_SHARE * population)], cycle(pairs[:SEEDED_PAIRS].tolist())):
        _aim_at_pair(genes, *map(columns.index, pair), rng=rng)
    evolution = evolve(
        start,
        score=lambda genes: quarters.gain(genes) - weight_cost * np.count_nonzero(genes[..., :-1], axis=(1, 2)),
        mate=_swap_planes,
        mutate=quarters.mutate,
        generations=generations,
        stall=STALL,
        min_gain=0.5,
        rng=rng,
    )
    planes = np.zeros((2, len(inputs)))
    planes[:, [*columns, -1]] = evolution.best
    return planes[planes[:, :-1].any(axis=1)], evolution


class _Quarters:
    """The four parts into which each pair of planes cuts the rows."""

    def __init__(self, points: np.ndarray, residuals: np.ndarray, variances: np.ndarray) -> None:
        self.points, self.n_classes = points, len(residuals)
        self.by_row = np.vstack([residuals, variances]).T.astype(np.float32)
        self.total = self.by_row.sum(axis=0)

    def _cut(self, genes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Distances and sides, (pairs, 2, rows); the sum and mean of the residuals in quarters ++, +-, -+ and --."""
        distances = (genes.reshape(-1, len(self.points)) @ self.points).reshape(len(genes), 2, -1)
        sides = (distances >= 0).astype(np.float32)
        first, second, both = (rows @ self.by_row for rows in (sides[:, 0], sides[:, 1], sides[:, 0] * sides[:, 1]))
        sums = np.array([both, first - both, second - both, self.total - first - second + both])
        return distances, sides, sums[..., :-1], sums[..., :-1] / (np.maximum(sums[..., -1:], 0) + 1)

    def gain(self, genes: np.ndarray) -> np.ndarray:
        _, _, sums, means = self._cut(genes)
        return 0.5 * (self.n_classes - 1) * (sums * means).sum(axis=(0, 2))

    def _pulls(self, genes: np.ndarray) -> np.ndarray:
        """For each weight, a z-score for how much the rows near its plane would gain if it grew."""
        distances, sides, _, means = self._cut(genes)
        # A row's worth in a quarter is the derivative of the gain by the row's being in it.
        worth = np.concatenate([2 * means, -np.square(means).sum(axis=2, keepdims=True)], axis=2)
        alone = np.stack([worth[1] - worth[3], worth[2] - worth[3]], axis=1).reshape(-1, worth.shape[2])
        together = (worth[0] - worth[1] - worth[2] + worth[3]) @ self.by_row.T
        crossing = (alone @ self.by_row.T).reshape(sides.shape) + sides[:, ::-1] * together[:, None]
        crossing /= REACH**2 + distances * distances
        crossing = crossing.reshape(2 * len(genes), -1)
        return crossing @ self.points.T / (np.sqrt(np.einsum("ij,ij->i", crossing, crossing))[:, None] + 1e-12)

    def mutate(self, genes: np.ndarray, progress: float, rng: np.random.Generator) -> np.ndarray:
        """Tilt each plane by a random step toward the rows' pull, which may add weights, and drop its small ones."""
        pulls, planes = self._pulls(genes), genes.reshape(2 * len(genes), -1)
        each = (len(planes), 1)
        moves = (planes != 0) | (np.abs(pulls) > rng.uniform(*ENTRY_Z, each))
        moves[:, -1] = True
        step = moves * pulls
        planes += step * (np.exp(rng.uniform(*LOG_STEP, each)) / _lengths(step))
        planes /= _lengths(planes[:, :-1])
        planes[:, :-1] *= np.abs(planes[:, :-1]) > rng.uniform(0, SMALL_WEIGHT, each)
        fresh, copies = (np.flatnonzero(rng.random(len(planes)) < chance) for chance in (FRESH_CHANCE, COPY_CHANCE))
        planes[fresh] = _random_planes(len(fresh), len(self.points) - 1, rng)
        planes[copies] = planes[copies ^ 1]
        planes[copies, -1] = rng.normal(-planes[copies, -1], OFFSET_SPREAD)
        return planes.reshape(genes.shape)


def _lengths(rows: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(rows).sum(axis=1, keepdims=True)) + 1e-6


def _random_planes(count: int, n_columns: int, rng: np.random.Generator) -> np.ndarray:
    """Planes near the centre of the data, half of them along one axis and half across two."""
    planes = np.zeros((count, n_columns + 1), dtype=np.float32)
    angles = rng.uniform(0, 2 * np.pi, count) * (rng.random(count) < 0.5)
    for slopes in (np.sin(angles), np.cos(angles)):
        planes[np.arange(count), rng.integers(n_columns, size=count)] = slopes
    planes[:, -1] = rng.normal(0, OFFSET_SPREAD, count)
    return planes


def _aim_at_pair(genes: np.ndarray, one: int, other: int, *, rng: np.random.Generator) -> None:
    """A band across one column, or a cross over two at some angle."""
    genes[:] = 0
    if one == other:
        genes[:, one], genes[:, -1] = 1, (-BAND_EDGE, BAND_EDGE)
        return
    angle = rng.uniform(0, np.pi / 2) * (rng.random() < 0.5)
    genes[:, [one, other]] = [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]


def _swap_planes(mothers: np.ndarray, fathers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random((len(mothers), 2, 1)) < SWAP_CHANCE, fathers, mothers)
