import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from benchmarks.planted import bundled, planted, shifted
from gastudy import GeneticSelector, InputError
from gastudy.learning.panels import PanelRules
from gastudy.learning.reference import ReferenceModel
from gastudy.learning.sample import Sample
from gastudy.learning.selection.agreement import RIDGE, Agreement
from gastudy.learning.selection.genetic.mask_scores import InnerNetworks
from gastudy.outcome.outcome import Outcome


@pytest.fixture
def scored_masks(monkeypatch):
    """Every mask that either preset scored."""
    masks = []
    for scorer, name in (InnerNetworks, "losses"), (Agreement, "__call__"):
        score = getattr(scorer, name)
        monkeypatch.setattr(scorer, name, lambda self, batch, score=score: masks.extend(batch) or score(self, batch))
    return masks


def test_weak_planted_effects_are_found_among_noise():
    masks = [
        GeneticSelector(random_state=seed).fit(*shifted(400, 60, 5, 0.5, seed)).get_support() for seed in range(10)
    ]
    assert sum(mask[:5].sum() >= 4 and mask.sum() <= 10 for mask in masks) >= 9


def test_an_xor_pair_is_the_whole_panel():
    panels = [GeneticSelector(random_state=seed).fit(*planted("xor", 400, 18, seed)).selected_ for seed in range(10)]
    assert sum(sorted(panel) == ["x0", "x1"] for panel in panels) >= 9


def test_breeding_finds_a_three_way_interaction_that_the_first_generation_misses():
    def finds(seed, **settings):
        selector = GeneticSelector(random_state=seed, **settings).fit(*planted("three-way", 400, 28, seed))
        return selector.get_support()[:3].all()

    assert sum(finds(seed) for seed in range(10)) >= 8
    assert sum(finds(seed, generations=0) for seed in range(10)) <= 3


def test_breeding_spends_a_budget_on_bundles_that_greedy_seeds_pass_over():
    gains = []
    for seed in range(5):
        X, y, costs = bundled(600, seed)
        bred, first = (
            GeneticSelector(costs=costs, budget=20, generations=generations, random_state=seed).fit(X, y).curves_[0]
            for generations in (None, 0)
        )
        assert first.best.tolist() == [bred.best[0]]
        gains.append(bred.best[-1] - first.best[-1])
    assert np.mean(gains) > 0.03


def test_agreement_is_the_r_squared_of_a_ridge_regression_on_the_references_log_odds():
    X, y = planted("interaction", 300, 4, seed=0)
    weights = np.random.default_rng(0).uniform(0.5, 1.5, 300)
    sample = Sample(X, Outcome(y[:, None], weights), np.arange(300), {"a": [0], "b": [1], "c": [2, 3], "d": [4, 5]})
    reference = ReferenceModel.fit(sample, 0, np.random.default_rng(0))
    assert reference.products == ([0, 1],)
    masks = np.array([[1, 0, 1, 0], [1, 1, 0, 0]], dtype=bool)
    for value, columns in zip(Agreement(reference, sample)(masks), ([0, 2, 3], [0, 1, 6]), strict=True):
        inputs, log_odds = reference.columns[:, columns], reference.log_odds[0]
        fitted = Ridge(alpha=RIDGE * weights.sum()).fit(inputs, log_odds, weights).predict(inputs)
        covariance = np.cov(fitted, log_odds, aweights=weights)
        assert value == pytest.approx(covariance[0, 1] / covariance[1, 1])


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


@pytest.mark.parametrize("seed", range(8))
def test_every_point_of_a_path_by_cost_keeps_to_its_cost_and_the_limits(seed):
    rng = np.random.default_rng(seed)
    prices = rng.integers(0, 300, 7) / 10
    costs = {**dict(enumerate(prices[:6].tolist())), "bundle": {"cost": prices[6], "columns": [6, 7, 8]}}
    always, budget = ["x0"] * (seed % 2), [None, prices[0] + 25][seed // 2 % 2]
    limits = {"costs": costs, "budget": budget, "always": always, "max_features": 4}
    paths = [GeneticSelector(**limits).fit(*shifted(60, 9 + seed // 4, 6, 0.7, rows)).path_ for rows in (0, 1)]
    assert list(paths[0]) == list(paths[1]) == sorted(paths[0])
    *within, (whole, everything) = paths[0].items()
    assert (whole, len(everything)) == (pytest.approx(prices.sum()), 9 + seed // 4)
    for cost, panel in within:
        bought = {min(int(name[1:]), 6) for name in panel if name != "x9"}
        assert prices[list(bought)].sum() - 1e-9 <= cost <= (budget or whole) + 1e-9
        assert set(always) <= set(panel)
        assert 1 <= len(panel) <= 4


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
        ({"costs": {"x0": 1}, "budget": 5, "n_features": 1}, "cannot both be promised"),
        ({"costs": {"troponin": 1}}, "'troponin', which is not one of the features"),
    ],
)
def test_impossible_budgets_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        GeneticSelector(**settings).fit(*shifted(20, 2, 1, 1, seed=0))
