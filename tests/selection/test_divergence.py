import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris

from benchmarks.planted import shifted
from gastudy import DivergenceSelector, GeneticSelector, InputError, SensitivitySelector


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


@pytest.mark.parametrize("kind", [DivergenceSelector, SensitivitySelector, GeneticSelector])
class TestEverySelector:
    def test_dummy_columns_go_together_and_a_useless_feature_can_be_forced_in(self, kind):
        rng = np.random.default_rng(0)
        level = rng.integers(4, size=200)
        X = np.c_[rng.normal(size=(200, 5)), np.eye(4)[level][:, 1:]]
        X[::7, 2] = np.nan
        blocks = {**{name: [column] for column, name in enumerate("abcde")}, "site": np.arange(5, 8)}
        selector = kind(max_features=2, always=np.array(["c"]), feature_blocks=blocks, random_state=0).fit(
            X, level == 2
        )
        assert selector.get_support(indices=True).tolist() == [2, 5, 6, 7]
        assert sorted(selector.ranking_) == sorted(blocks)

    def test_several_labels_each_bring_their_feature(self, kind):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(300, 12))
        labels = np.where(rng.random((300, 3)) < 0.2, -1, X[:, [2, 5, 7]] + rng.normal(0, 0.5, (300, 3)) > 0)
        assert kind(max_features=3, random_state=0).fit(X, labels).get_support(indices=True).tolist() == [2, 5, 7]

    @pytest.mark.parametrize(
        ("settings", "cause"),
        [({"always": "x10"}, "Did you mean 'x1'"), ({"always": [0, 1], "max_features": 1}, "`max_features` is 1")],
    )
    def test_impossible_wishes_are_refused(self, kind, settings, cause):
        with pytest.raises(InputError, match=cause):
            kind(**settings).fit(*shifted(20, 3, 1, 1, seed=0))
