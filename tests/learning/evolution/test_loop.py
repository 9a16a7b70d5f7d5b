from functools import partial

import numpy as np
import pytest

from gastudy.learning.evolution.loop import evolve, pareto_front
from gastudy.learning.evolution.operators import (
    arithmetic_crossover,
    flip_mutation,
    non_uniform_mutation,
    uniform_crossover,
)

REAL = {"mate": arithmetic_crossover, "mutate": partial(non_uniform_mutation, genes_each=1, reach=1.0)}
BITS = {"mate": uniform_crossover, "mutate": flip_mutation}


def test_real_genes_reach_a_known_optimum_and_the_best_never_falls():
    rng = np.random.default_rng(0)
    result = evolve(
        rng.normal(size=(40, 5)),
        score=lambda genes: -np.square(genes - [1, -2, 3, 0, 2]).sum(axis=1),
        generations=150,
        stall=150,
        rng=rng,
        **REAL,
    )
    np.testing.assert_allclose(result.best, [1, -2, 3, 0, 2], atol=0.01)
    assert (np.diff(result.best_by_generation) >= 0).all()
    assert (result.mean_by_generation <= result.best_by_generation + 1e-12).all()


def test_bits_reach_a_known_optimum_and_then_stall():
    rng = np.random.default_rng(0)
    wanted = np.arange(40) % 5 == 0
    start = rng.random((30, 40)) < 0.5
    result = evolve(
        start, score=lambda masks: (masks == wanted).sum(axis=1), generations=500, stall=25, rng=rng, **BITS
    )
    assert (result.best == wanted).all()
    assert len(result.best_by_generation) == result.best_by_generation.argmax() + 26


def test_a_score_of_nan_never_wins():
    rng = np.random.default_rng(0)
    result = evolve(
        rng.normal(size=(20, 1)),
        score=lambda genes: np.where(genes[:, 0] > 1, np.nan, genes[:, 0]),
        generations=30,
        stall=30,
        rng=rng,
        **REAL,
    )
    assert 0.95 < result.fitness <= 1


def test_two_objectives_find_the_whole_known_front():
    rng, seen = np.random.default_rng(0), []
    values = np.array([8, 7, 6, 5, 4, 3, 2, 1, 0, 0, 0, 0])

    def value_and_thrift(masks):
        seen.append(np.c_[masks @ values, -masks.sum(axis=1)])
        return seen[-1]

    start = rng.random((24, 12)) < 0.5
    evolve(start, score=value_and_thrift, generations=60, stall=60, elite=24, distinct=True, rng=rng, **BITS)
    scores = np.vstack(seen)
    assert set(scores[pareto_front(scores), 0]) == {0, *np.cumsum(values)}


def test_the_front_is_what_brute_force_finds():
    scores = np.random.default_rng(1).integers(20, size=(200, 2))
    beaten = ((scores[:, None] <= scores).all(axis=2) & (scores[:, None] < scores).any(axis=2)).any(axis=1)
    assert sorted(pareto_front(scores)) == np.flatnonzero(~beaten).tolist()


def test_with_two_objectives_parents_win_by_front_and_then_by_crowding_distance():
    # Rows 0 to 4 are the first front. Its two ends are the least crowded, then row 2, and then rows 1 and 3 alike.
    scores = np.array([[8, 0], [7, 1], [4, 4], [1, 7], [0, 8], [3, 3]])
    parents = []

    def mate(mothers, fathers, rng):
        parents.extend([*mothers[:, 0], *fathers[:, 0]])
        return mothers

    evolve(
        np.arange(6)[:, None],
        score=lambda rows: scores[rows[:, 0]],
        mate=mate,
        mutate=lambda children, progress, rng: children,
        generations=500,
        stall=500,
        elite=6,
        distinct=True,
        rng=np.random.default_rng(0),
    )
    # Of the 6³ draws of three, n³ lie wholly among the worst n. Equals share their wins.
    end, middle, crowded, dominated = (6**3 - 4**3) / 2, 4**3 - 3**3, (3**3 - 1) / 2, 1
    expected = np.array([end, crowded, middle, crowded, end, dominated]) / 6**3
    assert np.bincount(parents, minlength=6) / len(parents) == pytest.approx(expected, abs=0.02)
