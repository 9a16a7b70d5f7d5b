import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.planted import OBLIQUE_SHAPES, oblique, planted, shifted
from gastudy import HyperplaneClassifier, InputError
from gastudy.model.predictors import PlaneNetwork


@pytest.mark.parametrize(("shape", "accuracy"), [("xor", 0.95), ("rotated xor", 0.9)])
def test_tuned_solves_xor_with_few_planes(shape, accuracy):
    results = []
    for seed in range(10):
        X, y = planted(shape, 400, 2, seed)
        model = HyperplaneClassifier(random_state=seed).fit(X[:300], y[:300])
        results.append((model.score(X[300:], y[300:]), model.layer_nodes_[0]))
    mean_accuracy, mean_planes = np.mean(results, axis=0)
    assert mean_accuracy >= accuracy
    assert mean_planes <= 3


@pytest.mark.parametrize("shape", OBLIQUE_SHAPES)
def test_breeding_builds_oblique_planes_that_no_seed_holds(shape):
    gains = []
    for seed in range(4):
        X, y = oblique(shape, 1400, 20, seed)
        bred, unbred = (HyperplaneClassifier(generations=g, random_state=seed).fit(X[:400], y[:400]) for g in (50, 0))
        fitness = bred.curves_[-1].best
        assert fitness[-1] > 2 * max(fitness[0], 10)
        assert np.count_nonzero(bred.predictor_.weights, axis=1).max() >= 4
        gains.append([roc_auc_score(y[400:], model.predict_proba(X[400:])[:, 1]) for model in (bred, unbred)])
    with_breeding, without = np.mean(gains, axis=0)
    assert with_breeding > max(0.88, without + 0.2)


def test_breeding_thins_the_linear_plane_better_than_cutting_its_smallest_weights():
    gains = []
    for seed in range(3):
        X, y = shifted(200, 150, 10, 0.8, seed)
        X[:, 10:] += np.random.default_rng(seed).normal(size=(200, 1))
        fitness = HyperplaneClassifier(random_state=seed).fit(X, y).curves_[0].best
        gains.append(fitness[-1] - fitness[0])
    assert np.mean(gains) > 0.1


def test_no_generations_keeps_the_first_one_whose_seeds_solve_a_plain_xor():
    X, y = planted("xor", 1400, 2, seed=0)
    model = HyperplaneClassifier(generations=0, random_state=0).fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) > 0.95
    assert {len(curve.best) for curve in model.curves_} == {1}


def test_a_network_needs_only_the_features_that_it_weights():
    X, y = planted("xor", 300, 8, seed=0)
    X = np.exp(X)
    blocks = {"pair": [9, 1], **{f"x{column}": [column] for column in (0, *range(2, 9))}}
    model = HyperplaneClassifier(feature_blocks=blocks, random_state=0).fit(X, y)
    assert model.used_ == ["pair", "x0"]
    np.testing.assert_allclose(model.restricted_predictor().predict_proba(X[:, [9, 1, 0]]), model.predict_proba(X))


@pytest.mark.parametrize("table", ["heart_disease", "breast_cancer"])
def test_tuned_keeps_up_with_logistic_regression_on_real_patients(table, pytestconfig):
    patients = pd.read_csv(pytestconfig.rootpath / "datasets" / f"{table}.csv")
    X, y = pd.get_dummies(patients.iloc[:, :-1], drop_first=True, dtype=float), patients.iloc[:, -1]
    ridge = GridSearchCV(LogisticRegression(), {"C": [0.03, 0.3, 3]}, scoring="neg_log_loss")
    folds = StratifiedKFold(shuffle=True, random_state=0)
    ours, logistic = (
        cross_val_score(model, X, y, scoring="roc_auc", cv=folds).mean()
        for model in (HyperplaneClassifier(random_state=0), make_pipeline(StandardScaler(), ridge))
    )
    assert ours > logistic - 0.01


def test_tuned_adds_no_plane_to_noise():
    models = [HyperplaneClassifier(random_state=seed).fit(*shifted(200, 10, 0, 0, seed)) for seed in range(8)]
    assert [model.layer_nodes_[0] for model in models] == [1] * 8


@pytest.mark.parametrize("preset", ["tuned", "paper"])
@pytest.mark.parametrize("max_planes", [1, 3])
def test_the_plane_limit_holds(preset, max_planes):
    model = HyperplaneClassifier(preset=preset, max_planes=max_planes, random_state=0).fit(*planted("ring", 400, 2, 0))
    assert model.layer_nodes_[0] <= max_planes


def test_the_papers_fitness_is_the_training_purity_of_the_finished_network():
    X, y = load_wine(return_X_y=True)
    model = HyperplaneClassifier(preset="paper", random_state=0).fit(X, y)
    fitness = [curve.best[-1] for curve in model.curves_]
    assert fitness[-1] == pytest.approx(model.score(X, y))
    assert fitness[-1] > 0.98 >= max(fitness[:-1])
    assert [len(curve.best) for curve in model.curves_] == [51] * model.layer_nodes_[0]
    assert model.predict_proba(X).sum(axis=0) == pytest.approx(np.bincount(y))


def test_the_paper_rule_stops_when_equal_rows_disagree():
    model = HyperplaneClassifier(preset="paper", random_state=0).fit([[0], [0], [1], [1], [1]], [0, 1, 1, 1, 0])
    assert (model.stop_reason_, model.layer_nodes_[0]) == ("no plane can help", 1)


def test_an_empty_address_goes_to_the_nearest_region_and_a_tie_to_the_fuller():
    addresses = np.array([[True, True], [False, False]])
    network = PlaneNetwork(np.eye(2), np.zeros(2), addresses, np.eye(2)[[1, 0]], soft=False)
    assert network.regions_of(np.array([[-1, -1], [1, -1], [0, 0]])).tolist() == [1, 0, 0]


@pytest.mark.parametrize("load", [load_iris, load_wine])
@pytest.mark.parametrize("seed", range(3))
def test_the_crisp_rules_of_a_tuned_three_class_network_give_its_classes(load, seed):
    X, y = load(return_X_y=True)
    model = HyperplaneClassifier(random_state=seed).fit(X, y)
    crisp = model.predictor_.region_shares.argmax(axis=1)[model.predictor_.regions_of(X)]
    assert (crisp == model.predict(X)).mean() > 0.97


def test_a_rare_class_is_ranked_even_where_it_is_nowhere_the_majority():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 3))
    y = rng.logistic(size=4000) < X[:, 0] * 0.7 - 3.5
    risk = HyperplaneClassifier(random_state=0).fit(X, y).predict_proba(X)[:, 1]
    assert np.corrcoef(risk, X[:, 0])[0, 1] > 0.8
    assert risk.mean() == pytest.approx(y.mean(), rel=0.1)


def test_the_paper_preset_refuses_a_table_past_its_limit():
    with pytest.raises(InputError, match="at most 5,000"):
        HyperplaneClassifier(preset="paper").fit(*shifted(5001, 2, 1, 1, seed=0))
