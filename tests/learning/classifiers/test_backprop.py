import numpy as np
import pytest
from scipy.special import logit
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import cross_val_score

from benchmarks.planted import planted, shifted
from gastudy import BackpropClassifier, CommitteeClassifier, InputError
from gastudy.learning.classifiers import backprop
from gastudy.learning.classifiers.baselines import Logistic


def held_out_auc(model, X, y, train_rows):
    return roc_auc_score(y[train_rows:], model.fit(X[:train_rows], y[:train_rows]).predict_proba(X[train_rows:])[:, 1])


def test_the_paper_network_is_65_33_1_and_reaches_its_goal():
    X, y = shifted(100, 65, 5, 0.5, seed=0)
    model = BackpropClassifier(preset="paper", random_state=0).fit(X, y)
    (errors,) = (curve.best for curve in model.curves_)
    assert (model.layer_nodes_, model.stop_reason_, model.calibrated_) == ((33, 1), "reached the error goal", False)
    assert errors[-1] <= 1e-4 < errors[-2]
    assert np.mean((model.predict_proba(X)[:, 1] - y) ** 2) <= 1e-4
    assert BackpropClassifier(preset="paper", hidden="log", epochs=1).fit(X, y).layer_nodes_ == (5, 1)


@pytest.mark.parametrize("preset", ["tuned", "paper"])
@pytest.mark.parametrize("trainer", ["auto", "lm", "bayes", "gd", "rprop", "none"])
def test_every_trainer_learns_three_classes(preset, trainer):
    X, y = load_wine(return_X_y=True)
    model = BackpropClassifier(
        preset=preset, trainer=trainer, hidden=4, epochs=None if trainer == "gd" else 40, random_state=0
    )
    assert model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.8


def test_bayesian_regularisation_beats_plain_lm_on_new_rows():
    tables = [shifted(2100, 10, 3, 1.0, seed) for seed in range(3)]
    plain, bayes = (
        np.mean(
            [
                held_out_auc(
                    BackpropClassifier(preset="paper", trainer=trainer, epochs=60, random_state=0), *table, 100
                )
                for table in tables
            ]
        )
        for trainer in ("lm", "bayes")
    )
    assert bayes > plain + 0.05


def test_evolution_alone_improves_on_its_first_generation_and_makes_the_model():
    X, y = shifted(200, 4, 2, 1.5, seed=0)
    model = BackpropClassifier(preset="paper", trainer="none", random_state=0).fit(X, y)
    (curve,) = model.curves_
    (first, first_bias), (second, second_bias) = model.predictor_.layers
    outputs = np.tanh(X @ first + first_bias) @ second + second_bias
    assert curve.best[-1] == pytest.approx(1 / np.sum((outputs[:, 0] - y) ** 2), rel=1e-4)
    assert curve.best[-1] > 1.5 * curve.best[0]


@pytest.mark.parametrize("preset", ["tuned", "paper"])
def test_no_generations_keeps_the_first_one_and_breeding_betters_it(preset):
    X, y = shifted(200, 4, 2, 1.5, seed=0)
    unbred, bred = (
        BackpropClassifier(preset=preset, init="genetic", generations=g, epochs=1, random_state=0).fit(X, y).curves_[0]
        for g in (0, 20)
    )
    assert (unbred.stage, unbred.best.tolist()) == ("weights", [bred.best[0]])
    assert bred.best[-1] > 1.2 * bred.best[0]


def test_the_trainer_starts_from_the_best_evolved_network():
    X, y = shifted(100, 4, 2, 1.5, seed=0)
    weights, errors = BackpropClassifier(preset="paper", init="genetic", epochs=2, random_state=0).fit(X, y).curves_
    assert errors.best[0] == pytest.approx(1 / weights.best[-1] / 100, rel=1e-4)


def test_tuned_probabilities_are_calibrated():
    slopes = []
    for seed in range(6):
        X, y = shifted(4300, 20, 5, 0.6, seed)
        risk = BackpropClassifier(random_state=seed).fit(X[:300], y[:300]).predict_proba(X[300:])[:, 1:]
        slopes.append(LogisticRegression(C=1e6).fit(logit(risk), y[300:]).coef_[0, 0])
    assert 0.8 < np.mean(slopes) < 1.25


def test_a_wide_table_gives_the_same_network_on_its_principal_axes(monkeypatch):
    X, y = shifted(250, 150, 8, 1.0, seed=0)
    on_axes = BackpropClassifier(decay=2.0, random_state=0).fit(X[:50], y[:50]).predict_proba(X[50:])
    monkeypatch.setattr(backprop, "is_wide", lambda _: False)
    on_columns = BackpropClassifier(decay=2.0, random_state=0).fit(X[:50], y[:50]).predict_proba(X[50:])
    np.testing.assert_allclose(on_axes, on_columns, atol=0.02)
    assert held_out_auc(BackpropClassifier(random_state=0), X, y, 50) > 0.9


def test_one_network_learns_several_labels_from_rows_that_lack_some():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 5))
    labels = (X[:, :3] > 0).astype(int)
    with_gaps = np.where(rng.random((400, 3)) < 0.5, -1, labels[:400])
    predicted = BackpropClassifier(random_state=0).fit(X[:400], with_gaps).predict(X[400:])
    assert (predicted == labels[400:]).mean(axis=0).min() > 0.9


@pytest.mark.parametrize(
    "model", [BackpropClassifier(random_state=0), CommitteeClassifier(hyperplanes=2, backprops=2, random_state=0)]
)
def test_tuned_networks_learn_a_ring(model):
    assert held_out_auc(model, *planted("ring", 1400, 2, seed=0), 400) > 0.97


def test_eleven_classes_keep_their_own_probability_columns():
    y = np.tile(np.arange(11), 12)
    X = 4 * np.eye(11)[y] + np.random.default_rng(0).normal(0, 0.5, (132, 11))
    assert cross_val_score(BackpropClassifier(random_state=0), X, y, cv=2, scoring="roc_auc_ovr").min() > 0.98


def own_columns(n_classes, rows_per_class, seed, shift=3):
    """Simulated classes, each shifted by some standard deviations on a column of its own."""
    y = np.tile(np.arange(n_classes), rows_per_class)
    return np.random.default_rng(seed).normal(shift * np.eye(n_classes)[y]), y


@pytest.mark.parametrize("n_classes", [11, 20])
def test_many_classes_are_told_apart_about_as_well_as_by_ridge_regression(n_classes):
    new_rows = own_columns(n_classes, 100, seed=99)
    shortfalls = []
    for seed in range(2):
        # As many rows as five folds leave of 15.
        X, y = own_columns(n_classes, 12, seed)
        network = BackpropClassifier(random_state=seed).fit(X, y)
        ridge = Logistic(random_state=seed).fit(X, y)
        assert network.layer_nodes_ == (2 * n_classes, n_classes)
        shortfalls.append(ridge.score(*new_rows) - network.score(*new_rows))
    assert np.mean(shortfalls) < 0.03


def test_many_classes_that_cannot_be_told_apart_get_nearly_equal_probabilities():
    model = BackpropClassifier(random_state=0).fit(*own_columns(10, 15, seed=0, shift=0))
    X, y = own_columns(10, 100, seed=1, shift=0)
    assert log_loss(y, model.predict_proba(X)) < np.log(10) + 0.02


@pytest.mark.parametrize(
    ("settings", "shape", "cause"),
    [
        ({"trainer": "none", "init": "random"}, (20, 3), "would learn nothing"),
        ({"preset": "paper"}, (20, 5000), "the limit is 1,000,000"),
        ({"preset": "paper"}, (30_000, 40), "trainer: auto"),
        ({"hidden": 0}, (20, 3), "`hidden` cannot be 0"),
    ],
)
def test_impossible_settings_are_refused(settings, shape, cause):
    with pytest.raises(InputError, match=cause):
        BackpropClassifier(**settings).fit(np.zeros(shape), np.arange(shape[0]) % 2)
