"""The published training rule (Yıldız et al. 2012): evolve one plane at a time until the regions are pure."""

from functools import partial

import numpy as np

from gastudy.learning.evolution.loop import Evolution, evolve
from gastudy.learning.evolution.operators import arithmetic_crossover, non_uniform_mutation


def grow_until_pure(
    inputs: np.ndarray,
    labels: np.ndarray,
    *,
    goal: float,
    max_planes: int,
    population: int,
    generations: int,
    rng: np.random.Generator,
) -> tuple[list[Evolution], str]:
    """The search behind each plane, and why growth stopped. `inputs` is (columns + 1, rows), as from `with_bias`."""
    # Equal rows with different labels cap the fitness that any planes can reach.
    ceiling = class_counts(np.unique(inputs, axis=1, return_inverse=True)[1], labels).max(axis=1).sum()
    regions = np.zeros(len(labels), dtype=int)
    searches: list[Evolution] = []
    while True:
        counts = class_counts(regions, labels)
        majority = counts.max(axis=1).sum()
        if searches and majority > goal * len(labels):
            return searches, "reached the fitness goal"
        if searches and majority == ceiling:
            return searches, "no plane can help"
        if len(searches) == max_planes:
            return searches, "reached the plane limit"
        search = _evolve_plane(inputs, labels, regions, counts, population, generations, rng)
        searches.append(search)
        regions = np.unique(2 * regions + (search.best @ inputs >= 0), return_inverse=True)[1]


def class_counts(regions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Rows of each class in each region: (regions, classes)."""
    shape = regions.max() + 1, labels.max() + 1
    return np.bincount(regions * shape[1] + labels, minlength=shape[0] * shape[1]).reshape(shape)


def _evolve_plane(
    inputs: np.ndarray,
    labels: np.ndarray,
    regions: np.ndarray,
    counts: np.ndarray,
    population: int,
    generations: int,
    rng: np.random.Generator,
) -> Evolution:
    # A pure region scores the same however it is cut, so only the mixed ones are looked at.
    mixed = np.flatnonzero(counts.max(axis=1) < counts.sum(axis=1))
    rows = np.flatnonzero(np.isin(regions, mixed))
    points = inputs[:, rows]
    cells = np.zeros((counts.shape[1], len(mixed), len(rows)), dtype=np.float32)
    cells[labels[rows], np.searchsorted(mixed, regions[rows]), np.arange(len(rows))] = 1
    totals = cells.sum(axis=2, keepdims=True)
    cell_of_row = cells.reshape(-1, len(rows))

    def purity(planes: np.ndarray) -> np.ndarray:
        """The paper's equation 2: the sum over regions of the largest class count, over the number of rows."""
        above = (cell_of_row @ (planes @ points >= 0).astype(np.float32).T).reshape(*totals.shape[:2], -1)
        in_mixed = (above.max(axis=0) + (totals - above).max(axis=0)).sum(axis=0, dtype=float)
        return (in_mixed + len(labels) - len(rows)) / len(labels)

    # Each first plane passes between two rows, so that none misses the data.
    start = rng.standard_normal((population, len(inputs)))
    midpoints = points[:-1, rng.integers(len(rows), size=(2, population))].mean(axis=1)
    start[:, -1] = -(start[:, :-1] * midpoints.T).sum(axis=1)
    return evolve(
        start,
        score=purity,
        mate=arithmetic_crossover,
        mutate=partial(non_uniform_mutation, genes_each=round(len(inputs) ** 0.5), reach=2.0),
        generations=generations,
        stall=generations + 1,
        rng=rng,
    )
