import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.planted import planted, shifted
from gastudy import GeneticSelector, InputError
from gastudy.learning.panels import PanelRules
from gastudy.selection.genetic.mask_scores import InnerNetworks


@pytest.fixture
def scored_masks(monkeypatch):
    """Every mask that networks were trained for by the search."""
    masks, losses = [], InnerNetworks.losses
    monkeypatch.setattr(InnerNetworks, "losses", lambda self, batch: masks.extend(batch) or losses(self, batch))
    return masks


def test_weak_planted_effects_are_found_among_noise():
    masks = [
        GeneticSelector(random_state=seed).fit(*shifted(400, 60, 5, 0.5, seed)).get_support() for seed in range(10)
    ]
    assert sum(mask[:5].sum() >= 4 and mask.sum() <= 10 for mask in masks) >= 9


def test_an_xor_pair_is_found_by_evolution_and_not_by_the_screen_alone():
    def finds(seed, **settings):
        return (
            GeneticSelector(random_state=seed, **settings).fit(*planted("xor", 400, 18, seed)).get_support()[:2].all()
        )

    assert sum(finds(seed) for seed in range(10)) >= 9
    assert sum(finds(seed, generations=0) for seed in range(10)) <= 2


@pytest.mark.parametrize("preset", ["tuned", "paper"])
def test_a_cap_holds_from_the_first_generation_and_no_mask_is_scored_twice(preset, scored_masks):
    selector = GeneticSelector(preset=preset, max_features=10, generations=8, random_state=0)
    selector.fit(*shifted(100, 2000, 3, 1.5, seed=0))
    sizes = np.sum(scored_masks, axis=1)
    assert 1 <= sizes.min() <= sizes.max() <= 10
    assert len(np.unique(scored_masks, axis=0)) == len(scored_masks) > 50


def test_the_paper_search_improves_and_its_best_mask_is_the_answer():
    selector = GeneticSelector(preset="paper", generations=25, random_state=0).fit(*shifted(100, 30, 3, 1.0, seed=0))
    (curve,) = selector.curves_
    (chosen,) = (panel for panel in selector.tables_["front"] if panel["chosen"])
    assert curve.best[-1] == pytest.approx(1 / chosen["inner_loss"])
    assert curve.best[-1] > 1.1 * curve.best[0]


def test_a_bundle_is_paid_once_and_bought_in_place_of_a_dear_test(scored_masks):
    X, y = shifted(400, 8, 4, 0.9, seed=0)
    costs = {"x0": 50, "blood count": {"cost": 8, "columns": ["x1", "x2", "x3"]}, "x4": 3, "x5": 3, "x6": 3, "x7": 3}
    selector = GeneticSelector(costs=costs, budget=10, random_state=0).fit(X, y)
    front = selector.tables_["front"]
    assert sorted(selector.selected_) == ["x1", "x2", "x3"]
    assert [panel["cost"] for panel in front if panel["chosen"]] == [8]
    assert [panel["cost"] for panel in front] == sorted(panel["cost"] for panel in front)
    assert not np.any(scored_masks, axis=0)[0]


def test_of_two_tests_that_tell_the_same_the_cheaper_is_chosen():
    for seed in range(5):
        X, y = shifted(300, 6, 1, 1.5, seed)
        X[:, 1] = X[:, 0] + np.random.default_rng(seed).normal(0, 0.02, 300)
        costs = {"x0": 100, **{f"x{column}": 2 for column in range(1, 6)}}
        assert GeneticSelector(costs=costs, random_state=seed).fit(X, y).get_support()[:2].tolist() == [False, True]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 10_000), st.integers(2, 12), st.floats(0, 30), st.booleans())
def test_repair_meets_every_limit_and_leaves_good_masks_alone(seed, cap, slack, forced):
    rng = np.random.default_rng(seed)
    prices = rng.integers(1, 10, 9).tolist()
    costs = {**dict(enumerate(prices[:8])), "bundle": {"cost": prices[8], "columns": [8, 9, 10, 11]}}
    always, budget = (np.arange(12) == 0) & forced, prices[0] + slack

    def is_good(mask):
        cost = np.dot(mask[:8], prices[:8]) + mask[8:].any() * prices[8]
        return 1 <= mask.sum() <= cap and cost <= budget + 1e-9 and mask[always].all()

    masks = rng.random((30, 12)) < rng.random((30, 1))
    repaired = PanelRules.of(list("abcdefghijkl"), always, cap, costs, budget).repaired(masks, rng)
    assert all(is_good(mask) for mask in repaired)
    assert all((before == after).all() for before, after in zip(masks, repaired, strict=True) if is_good(before))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"budget": 5}, "needs prices"),
        ({"costs": {"x0": 9, "x1": 7}, "budget": 5}, "cheapest feature costs 7"),
        ({"costs": {"x0": 9}, "budget": 5, "always": ["x0"]}, "`always` cost 9"),
        ({"costs": {"x0": 1, "both": {"cost": 2, "columns": ["x0", "x1"]}}}, "twice"),
        ({"costs": {"troponin": 1}}, "'troponin', which is not one of the features"),
    ],
)
def test_impossible_budgets_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        GeneticSelector(**settings).fit(*shifted(20, 2, 1, 1, seed=0))
