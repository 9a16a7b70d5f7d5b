"""What holds for every estimator."""

import doctest
import json
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils.estimator_checks import check_estimator

import gastudy
from benchmarks.planted import planted
from gastudy.learning import sample
from gastudy.model.saved_predictors import predictor_from_dict

ESTIMATORS = [
    gastudy.HyperplaneClassifier(),
    gastudy.HyperplaneClassifier(preset="paper", generations=10),
    gastudy.BackpropClassifier(),
    gastudy.BackpropClassifier(preset="paper", epochs=30),
    gastudy.CommitteeClassifier(hyperplanes=1, backprops=1),
    gastudy.DivergenceSelector(max_features=2),
    gastudy.SensitivitySelector(),
    gastudy.SensitivitySelector(preset="paper"),
    gastudy.GeneticSelector(),
    gastudy.GeneticSelector(preset="paper", generations=3),
    gastudy.PathwayClassifier(generations=2),
]


def has_examples(public_name):
    public = getattr(gastudy, public_name)
    return isinstance(public, type) and issubclass(public, BaseEstimator) and ">>>" in public.__doc__


@pytest.mark.parametrize("name", [name for name in gastudy.__all__ if has_examples(name)])
def test_the_examples_in_a_docstring_print_what_they_show(name):
    docstring = getattr(gastudy, name).__doc__
    examples = doctest.DocTestParser().get_doctest(docstring, globs={}, name=name, filename=None, lineno=0)
    results = doctest.DocTestRunner(verbose=False).run(examples)
    assert results.attempted > 0
    assert results.failed == 0


def outcome(estimator, X, y, groups=None):
    fitted = clone(estimator).set_params(random_state=0).fit(X, y, groups)
    return fitted.predict_proba(X) if is_classifier(fitted) else np.array(list(fitted.importances_.values()))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_scikit_learns_checks(estimator):
    check_estimator(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_seed_zero_repeats_in_any_thread_and_global_generators_are_left_alone(estimator):
    X, y = planted("xor", 80, 2, seed=0)
    before = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(lambda _: outcome(estimator, X, y), range(2))
    assert (first == second).all()
    assert before == (random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2])


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
@settings(derandomize=True, deadline=None, max_examples=12)
@given(st.integers(3, 25), st.integers(1, 30), st.integers(2, 3), st.integers(0, 1000))
def test_tiny_tables_with_nans_constants_and_lone_classes_give_finite_answers(estimator, rows, columns, classes, seed):
    rng = np.random.default_rng(seed)
    if not getattr(estimator, "multi_class", True):
        classes = 2
    X = rng.normal(size=(rows, columns)).round(seed % 2) * rng.choice([0, 1e-6, 1, 1e9], columns)
    X[rng.random(X.shape) < 0.2] = np.nan
    y = np.r_[np.arange(classes), rng.integers(seed % classes + 1, size=rows - classes)]
    result = outcome(estimator, X, y, rng.integers(seed % rows + 1, size=rows))
    assert np.isfinite(result).all()
    if is_classifier(estimator):
        np.testing.assert_allclose(result.sum(axis=1), 1)


@pytest.mark.parametrize("estimator", [ESTIMATORS[place] for place in (0, 2, 4, 6, 9)], ids=str)
def test_groups_reach_every_inner_split(estimator, monkeypatch):
    X, y = planted("xor", 40, 2, seed=0)
    folds_seen, inner_folds = [], sample.Sample.inner_folds

    def watched(self, *arguments):
        held_out = inner_folds(self, *arguments)
        folds_seen.extend((set(self.X[fold, 0]), set(self.X[~fold, 0])) for fold in held_out)
        return held_out

    monkeypatch.setattr(sample.Sample, "inner_folds", watched)
    outcome(estimator, X.repeat(3, axis=0), y.repeat(3), [f"patient {row // 3}" for row in range(120)])
    assert folds_seen
    assert all(not test & train for test, train in folds_seen)


@pytest.mark.parametrize("estimator", ESTIMATORS[:5], ids=str)
def test_a_predictor_survives_json_exactly_and_damage_is_noticed(estimator):
    X, y = planted("xor", 80, 2, seed=0)
    model = clone(estimator).fit(X, y + (X[:, 2] > 1))
    text = json.dumps(model.predictor_.to_dict())
    assert (predictor_from_dict(json.loads(text)).predict_proba(X) == model.predict_proba(X)).all()
    for damaged in (text.replace('"weights"', '"wei"'), text.replace('"weights": [[', '"weights": [[1, ')):
        with pytest.raises(ValueError, match=r"missing|shape"):
            predictor_from_dict(json.loads(damaged))
