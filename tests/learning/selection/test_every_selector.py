import numpy as np
import pytest

from benchmarks.planted import shifted
from gastudy import DivergenceSelector, GeneticSelector, InputError, SensitivitySelector
from gastudy.outcome.outcome import Outcome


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
        [
            ({"always": "x10"}, "Did you mean 'x1'"),
            ({"always": [0, 1], "max_features": 1}, "`max_features` is 1"),
            ({"always": [0, 1], "n_features": 1}, "`n_features` is 1"),
            ({"n_features": 4}, "only 3 to choose from"),
            ({"n_features": 3, "max_features": 2}, "Remove one"),
        ],
    )
    def test_impossible_wishes_are_refused(self, kind, settings, cause):
        with pytest.raises(InputError, match=cause):
            kind(**settings).fit(*shifted(20, 3, 1, 1, seed=0))

    def test_three_classes_each_bring_their_feature(self, kind):
        rng = np.random.default_rng(0)
        y = np.arange(300) % 3
        X = rng.normal(size=(300, 12)) + 1.5 * np.eye(12)[[3, 6, 9]][y]
        assert kind(n_features=3, random_state=0).fit(X, y).get_support(indices=True).tolist() == [3, 6, 9]

    def test_the_rows_that_weigh_most_decide(self, kind):
        """The first column tells the class in one half of the rows, and the second in the other."""
        y, half = np.arange(400) % 2, np.arange(400) // 200
        X = np.random.default_rng(0).normal(size=(400, 5)) + 1.5 * y[:, None] * np.eye(5)[half]
        for heavy in (0, 1):
            outcome = Outcome(y[:, None], np.where(half == heavy, 1, 0.1))
            assert kind(n_features=1, random_state=0).fit(X, outcome).selected_ == [f"x{heavy}"]

    @pytest.mark.parametrize("always", [[], ["x7", "x8"]])
    def test_n_features_takes_that_point_of_the_path(self, kind, always):
        table = shifted(80, 9, 4, 0.6, seed=0)
        path = kind(always=always, random_state=0).fit(*table).path_
        assert {size: len(panel) for size, panel in path.items()} == {k: k for k in range(len(always) or 1, 10)}
        assert all(set(always) <= set(panel) for panel in path.values())
        for size in (2, 5, 9):
            selector = kind(always=always, n_features=size, random_state=0).fit(*table)
            assert tuple(selector.selected_) == tuple(selector.ranking_[:size]) == path[size]

    def test_n_features_may_lie_beyond_the_usual_sizes(self, kind):
        assert len(kind(n_features=23, random_state=0).fit(*shifted(20, 30, 4, 0.6, seed=0)).selected_) == 23
