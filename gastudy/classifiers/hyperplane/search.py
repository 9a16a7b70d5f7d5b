"""The two searches of the `tuned` hyperplane network: for its first planes, and for each further pair."""

from functools import partial

import numpy as np

from gastudy.evolution.loop import Evolution, evolve
from gastudy.evolution.operators import uniform_crossover
from gastudy.learning.batch import Batch
from gastudy.learning.interactions import promising_pairs

# The pair search looks at no more columns than this, those of the most promising pairs.
MAX_PAIR_COLUMNS = 48
# Heuristic: the chances that a mutation adds a weight to a plane, draws the plane afresh, or drops its smallest weight.
ADD_CHANCE, FRESH_CHANCE, DROP_CHANCE = 0.15, 0.1, 0.12
# Heuristic, on standardised columns: the spread of a new weight or offset, and the range of a jitter's logarithm.
NEW_WEIGHT_SPREAD, LOG_JITTER = 0.6, (-4, -0.5)


def evolve_first_planes(
    batch: Batch,
    seed: np.ndarray,
    decay: np.ndarray,
    weight_cost: float,
    population: int,
    generations: int,
    rng: np.random.Generator,
) -> Evolution:
    """Thin a regularised linear fit down to the weights that earn their place.

    The fitness is the penalised log-likelihood less `weight_cost` for each weight in use, which no gradient can follow.
    """
    is_slope = decay > 0

    def evidence(genes: np.ndarray) -> np.ndarray:
        loss = batch.row_losses(batch.activations(genes)).sum(axis=1)
        return -(loss + 0.5 * (genes * genes) @ decay + weight_cost * ((genes != 0) @ is_slope.astype(np.float32)))

    def mutate(genes: np.ndarray, progress: float, rng: np.random.Generator) -> np.ndarray:
        child, place = np.arange(len(genes)), rng.integers(len(seed), size=len(genes))
        toggled = np.where(genes[child, place] == 0, seed[place], 0)
        genes[child, place] = np.where(is_slope[place], toggled, genes[child, place])
        genes *= 1 + 0.03 * rng.standard_normal((len(genes), 1), dtype=np.float32)
        return genes

    # The first generation is the seed with ever more of its smallest weights cut.
    size_rank = np.argsort(np.argsort(np.abs(seed) * is_slope)) / len(seed)
    start = seed * ((size_rank >= np.linspace(0, 0.95, population)[:, None]) | ~is_slope)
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


def evolve_plane_pair(
    inputs: np.ndarray,
    residuals: np.ndarray,
    variances: np.ndarray,
    weight_cost: float,
    population: int,
    generations: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, Evolution]:
    """Up to two sparse planes whose four quarters best explain what the network still gets wrong.

    Planes evolve in pairs because neither plane of an exclusive-or helps alone. The fitness is the Gini gain of the
    residuals, (classes, rows), in units of log-likelihood, less `weight_cost` for each weight in use.
    """
    pairs = promising_pairs(inputs[:-1].T, residuals, 4 * MAX_PAIR_COLUMNS)
    columns = np.array(list(dict.fromkeys(pairs.ravel().tolist()))[:MAX_PAIR_COLUMNS])
    points = inputs[np.r_[columns, -1]]
    by_row = np.vstack([residuals, variances]).T.astype(np.float32)
    total = by_row.sum(axis=0)

    def gain(genes: np.ndarray) -> np.ndarray:
        sides = (genes.reshape(-1, len(points)) @ points >= 0).astype(np.float32).reshape(len(genes), 2, -1)
        first, second, both = sides[:, 0] @ by_row, sides[:, 1] @ by_row, (sides[:, 0] * sides[:, 1]) @ by_row
        quarters = np.array([both, first - both, second - both, total - first - second + both])
        explained = np.square(quarters[..., :-1]).sum(axis=2) / (quarters[..., -1].clip(0) + 1)
        return 0.5 * (len(residuals) - 1) * explained.sum(axis=0) - weight_cost * (genes[..., :-1] != 0).sum(
            axis=(1, 2)
        )

    start = _random_planes((population, 2), len(columns), rng)
    place = {column: index for index, column in enumerate(columns.tolist())}
    for genes, (one, other) in zip(
        start[: population // 4], pairs[: min(len(pairs), 8)].tolist() * population, strict=False
    ):
        _aim_at_pair(genes, place[one], place[other], rng)
    evolution = evolve(
        start,
        score=gain,
        mate=_swap_planes,
        mutate=partial(_mutate_pair, n_columns=len(columns)),
        generations=generations,
        stall=12,
        min_gain=0.5,
        rng=rng,
    )
    planes = np.zeros((2, len(inputs)))
    planes[:, np.r_[columns, -1]] = evolution.best
    return planes[planes[:, :-1].any(axis=1)], evolution


def _random_planes(shape: tuple[int, ...], n_columns: int, rng: np.random.Generator) -> np.ndarray:
    """Planes near the centre of the data, half of them along one axis and half across two."""
    count = int(np.prod(shape))
    planes = np.zeros((count, n_columns + 1), dtype=np.float32)
    angles = rng.uniform(0, 2 * np.pi, count) * (rng.random(count) < 0.5)
    for slopes in (np.sin(angles), np.cos(angles)):
        planes[np.arange(count), rng.integers(n_columns, size=count)] = slopes
    planes[:, -1] = rng.normal(0, NEW_WEIGHT_SPREAD, count)
    return planes.reshape(*shape, -1)


def _aim_at_pair(genes: np.ndarray, one: int, other: int, rng: np.random.Generator) -> None:
    """A band across one column, or a cross over two at some angle."""
    genes[:] = 0
    if one == other:
        genes[:, one], genes[:, -1] = 1, (-0.8, 0.8)
        return
    angle = rng.choice([0, rng.uniform(0, np.pi / 2)])
    genes[:, [one, other]] = [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]


def _swap_planes(mothers: np.ndarray, fathers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random((len(mothers), 2, 1)) < 0.2, fathers, mothers)


def _mutate_pair(genes: np.ndarray, progress: float, rng: np.random.Generator, *, n_columns: int) -> np.ndarray:
    """Jitter the weights in use; now and then add a weight, drop one, or draw a plane afresh."""
    planes = genes.reshape(-1, n_columns + 1)
    in_use = planes != 0
    jitter = np.exp(rng.uniform(*LOG_JITTER, (len(planes), 1)))
    planes += in_use * jitter * rng.standard_normal(planes.shape)
    fate = rng.random(len(planes))
    grows, shrinks = np.flatnonzero(fate < ADD_CHANCE), np.flatnonzero(fate > 1 - DROP_CHANCE)
    fresh = (fate > ADD_CHANCE) & (fate < ADD_CHANCE + FRESH_CHANCE)
    planes[grows, rng.integers(n_columns, size=len(grows))] += rng.normal(0, NEW_WEIGHT_SPREAD, len(grows))
    planes[shrinks, np.where(in_use[shrinks, :-1], np.abs(planes[shrinks, :-1]), np.inf).argmin(axis=1)] = 0
    planes[fresh] = _random_planes((int(fresh.sum()),), n_columns, rng) if fresh.any() else 0
    return planes.reshape(genes.shape)
