"""The points score: planted cards, noise, its limits, and who may stand behind an item."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

from gastudy import InputError, ScoreClassifier
from gastudy.learning.classifiers.score.items import roundest
from gastudy.outcome.outcome import Outcome


def planted(rows, seed=0, noise=10):
    rng = np.random.default_rng(seed)
    age, pressure = rng.normal(62, 12, rows).round(), rng.normal(125, 22, rows).round()
    crp, confused = rng.lognormal(3, 1, rows).round(1), rng.random(rows) < 0.3
    risk = expit(1.1 * (2 * (age >= 65) + 3 * (pressure < 100) + (crp >= 50) + 2 * confused) - 3.3)
    return np.c_[age, pressure, crp, confused, rng.normal(size=(rows, noise))], (rng.random(rows) < risk) * 1, risk


def smooth(rows, columns, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    return X, (X @ rng.normal(0, 0.4, columns) > rng.logistic(size=rows)) * 1


def card_of(model):
    bands = enumerate(zip(model.predictor_.cuts, model.predictor_.points, strict=True))
    return {column: (cuts.tolist(), points.tolist()) for column, (cuts, points) in bands if len(cuts)}


def fit(X, y, groups=None, **options):
    return ScoreClassifier(random_state=0, **options).fit(X, y, groups)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks():
    check_estimator(ScoreClassifier())


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_card_is_recovered_with_its_risks(seed):
    X, y, risk = planted(2000, seed)
    model = fit(X, y)
    assert card_of(model) == {0: ([65], [0, 2]), 1: ([100], [3, 0]), 2: ([50], [0, 1]), 3: ([1], [0, 2])}
    assert np.abs(model.predict_proba(X)[:, 1] - risk).max() < 0.06
    assert model.used_ == ["x0", "x1", "x2", "x3"]


def test_on_noise_new_rows_are_ranked_by_chance_and_given_nearly_the_prevalence():
    rng, aucs, spreads = np.random.default_rng(0), [], []
    for _ in range(10):
        X, y = rng.normal(size=(600, 20)), rng.integers(2, size=600)
        risk = fit(X[:200], y[:200]).predict_proba(X[200:])[:, 1]
        aucs.append(roc_auc_score(y[200:], risk))
        spreads.append(risk.std())
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.03)
    assert np.mean(spreads) < 0.05


def test_breeding_finds_fitter_cards_than_the_first_generation_holds():
    gains = []
    for seed in range(5):
        bred, first = (fit(*smooth(300, 30, seed), max_items=8, generations=g).curves_[0].best for g in (30, 0))
        assert first.tolist() == bred[:1].tolist()
        gains.append(bred[-1] - first[0])
    assert np.mean(gains) > 0.002


def test_the_search_reaches_the_best_card_that_enumeration_finds():
    rng = np.random.default_rng(1)
    X = (rng.normal(size=(3000, 7)) + rng.normal(size=(3000, 1)) > 0) * 1.0
    risk = expit(X @ rng.normal(size=7))
    ranks = risk.argsort().argsort()
    best = max(
        np.corrcoef(X[:, columns] @ points, ranks)[0, 1]
        for columns in combinations(range(7), 3)
        for points in product((-2, -1, 1, 2), repeat=3)
    )
    model = fit(X, Outcome((risk > 0.5)[:, None] * 1, soft=risk[None]), max_items=3, max_points=2)
    assert np.corrcoef(model.predictor_.totals(X), ranks)[0, 1] == pytest.approx(best, abs=0.003)


def test_soft_labels_are_followed_in_place_of_the_labels():
    X, y, _ = planted(400)
    model = fit(X, Outcome(y[:, None], soft=expit(2 * X[:, 5])[None]), max_items=2)
    assert model.used_ == ["x5"]


def test_weights_move_the_items_and_the_risks():
    rng = np.random.default_rng(0)
    X, is_heavy = rng.integers(2, size=(800, 2)) * 1.0, rng.random(800) < 0.3
    y = np.where(is_heavy, X[:, 0] * (rng.random(800) < 0.5), X[:, 1]).astype(int)
    weights = np.where(is_heavy, 3.2, 0.06)
    weighted = fit(X, Outcome(y[:, None], weights), max_items=1)
    assert (fit(X, y, max_items=1).used_, weighted.used_) == (["x1"], ["x0"])
    mean_risk = np.average(weighted.predict_proba(X)[:, 1], weights=weights)
    assert mean_risk == pytest.approx(np.average(y, weights=weights), abs=1e-4)


def test_points_count_toward_the_positive_class():
    X, y, _ = planted(2000)
    toward_second, toward_first = fit(X, y), fit(X, np.array(["well", "ill"])[y], positive="ill")
    assert card_of(toward_first) == card_of(toward_second)
    np.testing.assert_allclose(toward_first.predict_proba(X), toward_second.predict_proba(X)[:, ::-1], atol=1e-6)


def test_any_level_of_a_category_can_get_points_from_zero_up():
    rng = np.random.default_rng(0)
    level = rng.integers(5, size=1500)
    y = rng.random(1500) < expit(np.array([1.5, -1, -1, -1, -1])[level])
    model = fit(np.eye(5)[level][:, 1:], y, feature_blocks=[[0, 1, 2, 3]], max_items=1)
    assert model.predictor_.totals(np.eye(5)[:, 1:]).tolist() == [1, 0, 0, 0, 0]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(4, 120), st.integers(1, 7), st.integers(1, 4), st.integers(0, 10_000))
def test_every_card_keeps_to_its_limits_and_no_band_holds_fewer_than_three_patients(rows, items, most, seed):
    rng = np.random.default_rng(seed)
    numbers = rng.lognormal(size=(rows, 4)).round(seed % 3) * rng.choice([0, 1e-6, 1, -1, 1e9], 4)
    X = np.c_[numbers, np.eye(5)[rng.choice(5, rows, p=rng.dirichlet([0.5] * 5))][:, 1:]]
    blocks = {"a": [0], "b": [1], "c": [2], "d": [3], "e": [4, 5, 6, 7]}
    y = np.r_[0, 1, (X[2:, 0] > np.median(X[:, 0])) ^ (X[2:, 4] > 0) ^ (rng.random(rows - 2) < 0.1)]
    groups, costs, budget = (
        np.arange(rows) // (1 + seed % 2),
        {"a": 5, "kit": {"cost": 3, "columns": ["b", "e"]}},
        seed % 9,
    )
    model = fit(X, y, groups, max_items=items, max_points=most, feature_blocks=blocks, costs=costs, budget=budget)
    scored, lines = model.predictor_.transform(X), 0
    for block in blocks.values():
        points = scored[:, block].sum(axis=1)
        assert 0 == points.min() <= points.max() <= most
        assert not points.any() or min(len(set(groups[points == worth])) for worth in set(points)) >= 3
        lines += len(set(points)) - 1
    assert lines <= items
    assert model.cost_ == 5 * ("a" in model.used_) + 3 * bool({"b", "e"} & {*model.used_}) <= budget
    assert np.isfinite(model.predict_proba(X)).all()


def test_forced_features_are_on_the_card_and_a_budget_buys_the_next_best():
    X, y, _ = planted(1000, noise=60)
    assert {"x7", "x8"} < set(fit(X, y, always=["x7", "x8"], max_items=3).used_)
    X[:, 9] = X[:, 0] + np.random.default_rng(1).normal(0, 5, 1000)
    assert "x0" in fit(X, y).used_
    assert {"x0", "x9"} & set(fit(X, y, costs={"x0": 10, "x9": 1}, budget=5).used_) == {"x9"}


@pytest.mark.parametrize(
    ("options", "message"),
    [({"always": [0, 1], "max_items": 1}, "max_items"), ({"budget": 3}, "needs prices"), ({"positive": 7}, "positive")],
)
def test_settings_that_cannot_be_met_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        fit(*planted(50)[:2], **options)


def test_a_cut_is_the_roundest_number_in_its_range():
    low, high = np.transpose([(0, 1), (61, 68), (96, 131), (0.27, 0.31), (7.31, 7.38), (-3.2, 1.7), (2, 3), (121, 124)])
    assert roundest(low, high).tolist() == [1, 65, 100, 0.3, 7.35, 0, 3, 123]
