import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.planted import shifted
from datasets.simulate import GALLSTONE_TYPE_EFFECTS, gallstones
from gastudy import BackpropClassifier, SensitivitySelector
from gastudy.model.sensitivity import sensitivities

NEEDED = {"x0", "x1", "x2", "x3"}


@pytest.fixture
def four_needed():
    """Sixteen columns, and classes a clear margin apart along the sum of the first four."""
    X = np.random.default_rng(0).normal(size=(900, 16))
    X = X[np.abs(X[:, :4].sum(axis=1)) > 0.4]
    return X, X[:, :4].sum(axis=1) > 0


def test_reduction_recovers_the_planted_gallstone_effects():
    planted, results = [effect.column for effect in GALLSTONE_TYPE_EFFECTS], []
    for seed in range(10):
        (X, y), (new_X, new_y) = (
            (table.iloc[:, :86].replace({"yes": 1, "no": 0}).astype(float), table["stone_type"])
            for table in (gallstones(seed), gallstones(100 + seed))
        )
        kept = SensitivitySelector(random_state=seed).fit(X, y).selected_
        reduced, oracle = (BackpropClassifier(random_state=seed).fit(X[columns], y) for columns in (kept, planted))
        aucs = [
            roc_auc_score(new_y, model.predict_proba(new_X[model.feature_names_in_]), multi_class="ovr")
            for model in (reduced, oracle)
        ]
        results.append((len(kept), len(set(kept) & set(planted)), aucs[1] - aucs[0]))
        signed = sensitivities(
            reduced.predictor_, X[kept].to_numpy(), {name: [place] for place, name in enumerate(kept)}
        ).mean
        for effect in GALLSTONE_TYPE_EFFECTS:
            if effect.column in kept:
                assert signed[kept.index(effect.column), list(reduced.classes_).index(effect.label)] * effect.shift > 0
    n_kept, n_found, auc_lost = np.mean(results, axis=0)
    assert n_kept <= 20
    assert n_found >= 7
    assert auc_lost <= 0.02


@pytest.mark.parametrize("preset", ["paper", "tuned"])
@pytest.mark.parametrize("recovery", ["halve", "restore"])
def test_each_recovery_mends_a_cut_that_went_too_far(preset, recovery, four_needed):
    selector = SensitivitySelector(preset=preset, recovery=recovery, cut=0.85, random_state=0).fit(*four_needed)
    start, too_far, mended = selector.tables_["reduction"][:3]
    assert [(step["action"], step["inputs"]) for step in (start, too_far, mended)] == [
        ("start", 16),
        ("cut, too far", 2),
        (recovery, 9),
    ]
    assert too_far["error"] > mended["error"]
    assert set(selector.selected_) >= NEEDED
    if recovery == "restore":
        assert len(NEEDED & set(mended["features"])) == 2


@pytest.mark.parametrize("direction", ["bottom_up", "top_down"])
def test_the_tolerance_rule_keeps_the_fewest_inputs_that_meet_it(direction, four_needed):
    selector = SensitivitySelector(preset="paper", direction=direction, random_state=0).fit(*four_needed)
    path = selector.tables_["reduction"]
    (chosen,) = (step for step in path if step["chosen"])
    assert chosen["inputs"] == min(step["inputs"] for step in path if step["error"] <= 0.25) == len(selector.selected_)
    assert set(selector.selected_) >= NEEDED
    assert chosen["inputs"] <= 7


@pytest.mark.parametrize("direction", ["bottom_up", "top_down"])
def test_validation_keeps_the_size_with_the_lowest_inner_loss_within_the_cap(direction, four_needed):
    for cap in (None, 2):
        path = (
            SensitivitySelector(direction=direction, max_features=cap, random_state=0)
            .fit(*four_needed)
            .tables_["reduction"]
        )
        allowed = [step for step in path if step["inputs"] <= (cap or 16)]
        assert min(allowed, key=lambda step: step["inner_loss"])["chosen"]


def test_a_table_far_wider_than_long_is_screened_inside_each_fold():
    selector = SensitivitySelector(always=["x999"], random_state=0).fit(*shifted(60, 1000, 2, 2.0, seed=0))
    assert selector.tables_["reduction"][0]["inputs"] == 201
    assert set(selector.selected_) >= {"x0", "x1", "x999"}
    # A screen on all the rows would let the inner folds score noise at over 0.95.
    assert SensitivitySelector(random_state=0).fit(*shifted(60, 1000, 0, 0, seed=0)).search_auc_ < 0.75
