"""Crossover and mutation for a whole population at once, a genome to a row.

Mutations work in place, on fresh children. Each is told the search's `progress`, from 0 to 1, even if it ignores it.
"""

import numpy as np

# Michalewicz's b: the higher it is, the sooner the steps of a non-uniform mutation shrink.
NON_UNIFORMITY = 2
# A flip mutation switches on nearly this many bits of a mask, on average, and as many off.
FLIPS_EACH_WAY = 0.8


def arithmetic_crossover(mothers: np.ndarray, fathers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each child lies at a random point on the line between its parents."""
    one_for_each_genome = [1] * mothers.ndim
    one_for_each_genome[0] = len(mothers)
    fathers_share = rng.random(one_for_each_genome, dtype=np.float32)
    # This is mother + share · (father - mother), with no temporary array.
    children = fathers - mothers
    children *= fathers_share
    children += mothers
    return children


def uniform_crossover(mothers: np.ndarray, fathers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each gene comes from either parent, with equal chance."""
    from_mother = rng.random(mothers.shape, dtype=np.float32) < 0.5
    return np.where(from_mother, mothers, fathers)


def non_uniform_mutation(
    genomes: np.ndarray, progress: float, rng: np.random.Generator, *, genes_each: int, reach: float
) -> np.ndarray:
    """In each genome, `genes_each` genes move by up to `reach`, in steps that shrink as the search goes on.

    References
    ----------
    Michalewicz Z. Genetic Algorithms + Data Structures = Evolution Programs. 3rd edition. Springer, 1996.
    """
    n_genomes, n_genes = genomes.shape
    mutated_genes = rng.integers(n_genes, size=(n_genomes, genes_each))
    # One draw gives both a step's direction and its r, in Δ(t, y) = y · (1 - r^((1 - t/T)^b)).
    draws = rng.uniform(-1, 1, (n_genomes, genes_each))
    exponent = (1 - progress) ** NON_UNIFORMITY
    step_sizes = reach * (1 - np.abs(draws) ** exponent)
    each_genome = np.arange(n_genomes)[:, None]
    genomes[each_genome, mutated_genes] += np.copysign(step_sizes, draws)
    return genomes


def flip_mutation(masks: np.ndarray, progress: float, rng: np.random.Generator) -> np.ndarray:
    """Switch about one bit on and one off, however sparse the mask. A plain bit flip would nearly always add."""
    n_on = masks.sum(axis=1, keepdims=True)
    n_off = masks.shape[1] - n_on
    # A bit is the less likely to flip, the more bits of its mask are in the same state.
    n_in_same_state = np.where(masks, n_on, n_off)
    flips = rng.random(masks.shape) * (n_in_same_state + 1) < FLIPS_EACH_WAY
    masks ^= flips
    return masks
