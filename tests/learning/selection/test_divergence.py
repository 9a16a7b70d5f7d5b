import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris

from benchmarks.planted import shifted
from gastudy import DivergenceSelector


def divergence(X, y):
    within = sum(np.atleast_2d(np.cov(X[y == label].T, ddof=0)) * (y == label).sum() for label in set(y))
    return np.trace(np.linalg.solve(within, np.cov(X.T, ddof=0) * len(y) - within))


def test_iris_gives_the_reference_value():
    selector = DivergenceSelector(ridge=0).fit(*load_iris(return_X_y=True, as_frame=True))
    assert selector.tables_["divergence"][-1]["divergence"] == pytest.approx(32.4773202409, abs=1e-7)
    assert selector.selected_[0] == "petal length (cm)"


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 10_000), st.integers(2, 4))
def test_each_step_is_the_one_that_brute_force_takes(seed, classes):
    rng = np.random.default_rng(seed)
    y = np.arange(60) % classes
    X = (rng.normal(size=(60, 9)) + rng.normal(0, 0.5, (classes, 9))[y]) @ rng.normal(size=(9, 9))
    blocks = {"a": [0, 4, 5], "b": [1], "c": [2, 8], "d": [3], "e": [6], "f": [7]}
    columns = []
    for step in DivergenceSelector(ridge=0, feature_blocks=blocks).fit(X, y).tables_["divergence"]:
        options = {
            name: divergence(X[:, columns + block], y) for name, block in blocks.items() if block[0] not in columns
        }
        assert step["feature"] == max(options, key=options.get)
        assert step["divergence"] == pytest.approx(max(options.values()), rel=1e-5)
        columns += blocks[step["feature"]]


def test_a_copy_of_a_chosen_column_adds_nothing_even_with_more_columns_than_rows():
    X, y = shifted(14, 40, 1, 5.0, seed=0)
    X[:, 1] = 2 * X[:, 0]
    selector = DivergenceSelector().fit(X, y)
    assert len({"x0", "x1"} & set(selector.selected_)) == 1
    assert all(np.isfinite(step["divergence"]) for step in selector.tables_["divergence"])
