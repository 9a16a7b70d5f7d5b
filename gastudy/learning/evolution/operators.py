"""Crossover and mutation for a whole population at once. Mutations work in place on fresh children."""

import numpy as np


def arithmetic_crossover(mothers: np.ndarray, fathers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each child lies at a random point on the line between its parents."""
    share = rng.random((len(mothers),) + (1,) * (mothers.ndim - 1), dtype=np.float32)
    children = fathers - mothers
    children *= share
    children += mothers
    return children


def uniform_crossover(mothers: np.ndarray, fathers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each gene comes from either parent."""
    return np.where(rng.random(mothers.shape, dtype=np.float32) < 0.5, mothers, fathers)


def non_uniform_mutation(
    genomes: np.ndarray, progress: float, rng: np.random.Generator, *, genes_each: int, reach: float
) -> np.ndarray:
    """Michalewicz's mutation: a few genes move by up to `reach`, in steps that shrink as the search goes on."""
    shape = (len(genomes), genes_each)
    places = rng.integers(genomes.shape[1], size=shape)
    draws = rng.uniform(-1, 1, shape)
    steps = np.copysign(reach * (1 - np.abs(draws) ** ((1 - progress) ** 2)), draws)
    genomes[np.arange(len(genomes))[:, None], places] += steps
    return genomes


def flip_mutation(masks: np.ndarray, progress: float, rng: np.random.Generator) -> np.ndarray:
    """Switch about one bit on and one off, however sparse the mask; a plain bit flip would only ever add."""
    switched_on = masks.sum(axis=1, keepdims=True)
    alike = np.where(masks, switched_on, masks.shape[1] - switched_on)
    masks ^= rng.random(masks.shape) * (alike + 1) < 0.8
    return masks
