"""The published training rule (Yıldız et al. 2012): evolve one plane at a time until the regions are pure.

A plane is a weight for each column and then an offset. `inputs` is (columns + 1, rows), as from `with_bias`, so
`plane @ inputs >= 0` says which rows lie above it. A region is the rows that lie on the same side of every plane.
"""

from functools import partial

import numpy as np

from gastudy.learning.evolution.loop import Evolution, evolve
from gastudy.learning.evolution.operators import arithmetic_crossover, non_uniform_mutation
from gastudy.model.predictors import PlaneNetwork

# How far a mutation can move a gene. The first generation's weights are standard normal.
MUTATION_REACH = 2.0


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
    """The search behind each plane, of which there is at least one, and why growth stopped."""
    # No plane can separate identical rows, so identical rows with different labels limit the reachable purity.
    _, distinct_row = np.unique(inputs, axis=1, return_inverse=True)
    most_in_majority = _count_in_majority(distinct_row, labels)

    region_of_row = np.zeros(len(labels), dtype=int)
    searches: list[Evolution] = []
    while len(searches) < max_planes:
        search = _evolve_plane(inputs, labels, region_of_row, population, generations, rng)
        searches.append(search)
        # Cut every region in two, and number the halves that hold rows from 0.
        side = (search.best @ inputs >= 0).astype(int)
        _, region_of_row = np.unique(2 * region_of_row + side, return_inverse=True)

        in_majority = _count_in_majority(region_of_row, labels)
        if in_majority > goal * len(labels):
            return searches, "reached the fitness goal"
        if in_majority == most_in_majority:
            return searches, "no plane can help"
    return searches, "reached the plane limit"


def crisp_network(weights: np.ndarray, offsets: np.ndarray, X: np.ndarray, labels: np.ndarray) -> PlaneNetwork:
    """The network of these planes, with a node for each region that holds a row of X, the fullest first."""
    is_above = X @ weights.T + offsets >= 0  # (rows, planes)
    addresses, region_of_row = np.unique(is_above, axis=0, return_inverse=True)
    counts = _class_counts(region_of_row, labels)
    shares = counts / counts.sum(axis=1, keepdims=True)
    fullest_first = np.argsort(-counts.sum(axis=1), kind="stable")
    return PlaneNetwork(weights, offsets, addresses[fullest_first], shares[fullest_first], soft=False)


def _class_counts(region_of_row: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The rows of each class in each region, (regions, classes)."""
    n_regions = region_of_row.max() + 1
    n_classes = labels.max() + 1
    cell_of_row = region_of_row * n_classes + labels
    return np.bincount(cell_of_row, minlength=n_regions * n_classes).reshape(n_regions, n_classes)


def _count_in_majority(region_of_row: np.ndarray, labels: np.ndarray) -> int:
    """How many rows are of their region's commonest class."""
    return int(_class_counts(region_of_row, labels).max(axis=1).sum())


def _evolve_plane(
    inputs: np.ndarray,
    labels: np.ndarray,
    region_of_row: np.ndarray,
    population: int,
    generations: int,
    rng: np.random.Generator,
) -> Evolution:
    """The search for the one further plane that leaves the regions purest."""
    # A pure region scores the same however it is cut, so only the rows of the mixed ones are looked at.
    counts = _class_counts(region_of_row, labels)
    mixed_regions = np.flatnonzero(counts.max(axis=1) < counts.sum(axis=1))
    rows = np.flatnonzero(np.isin(region_of_row, mixed_regions))
    points = inputs[:, rows]

    # A 1 marks each row's class and mixed region, so that one matrix product counts the rows above every plane.
    n_classes = counts.shape[1]
    membership = np.zeros((n_classes, len(mixed_regions), len(rows)), dtype=np.float32)
    mixed_region_of_row = np.searchsorted(mixed_regions, region_of_row[rows])
    membership[labels[rows], mixed_region_of_row, np.arange(len(rows))] = 1
    totals = membership.sum(axis=2, keepdims=True)
    flat_membership = membership.reshape(-1, len(rows))

    def purity(planes: np.ndarray) -> np.ndarray:
        """The paper's equation 2: the sum over regions of the largest class count, over the number of rows."""
        is_above = (planes @ points >= 0).astype(np.float32)  # (planes, rows)
        above = (flat_membership @ is_above.T).reshape(n_classes, len(mixed_regions), len(planes))
        below = totals - above
        in_majority = (above.max(axis=0) + below.max(axis=0)).sum(axis=0, dtype=float)
        in_pure_regions = len(labels) - len(rows)
        return (in_majority + in_pure_regions) / len(labels)

    return evolve(
        _planes_between_rows(points, population, rng),
        score=purity,
        mate=arithmetic_crossover,
        mutate=partial(non_uniform_mutation, genes_each=round(len(inputs) ** 0.5), reach=MUTATION_REACH),
        generations=generations,
        stall=generations + 1,  # It never stops early.
        rng=rng,
    )


def _planes_between_rows(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Random planes, each through the midpoint of two random rows, so that none misses the data."""
    n_terms, n_rows = points.shape
    planes = rng.standard_normal((count, n_terms))
    row_pairs = rng.integers(n_rows, size=(2, count))
    midpoints = points[:-1, row_pairs].mean(axis=1)  # (columns, count)
    planes[:, -1] = -(planes[:, :-1] * midpoints.T).sum(axis=1)
    return planes
