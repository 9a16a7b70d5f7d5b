"""Whatever can be refused gets one message and exit code 2, before any run folder exists."""

import numpy as np
import pytest


def with_outcome(*labels):
    return lambda table: table.assign(outcome=np.resize(np.array(labels, dtype=object), len(table)))


def one_model(**settings):
    return {"models": {"m": {"type": "hyperplane", **settings}}}


RARE = with_outcome(*["well"] * 29, "ill")
CASES = {
    "absent.csv": (None, {"data": {"path": "absent.csv"}}),
    "Did you mean 'repeats'": (None, {"evaluation": {"repeets": 2}}),
    "outcme": (None, {"data": {"target": "outcme"}}),
    "ill": (with_outcome("ill"), {}),
    "noise_1": (None, {"data": {"target": "noise_1", "drop": ["outcome"]}}),
    "class 'ill' of 'outcome' has 2 patients in table.csv and needs at least 3": (RARE, {}),
    "has 0 patients in test rows": (RARE, {"evaluation": {"test_size": 0.05}}),
    "has 1 patient in training rows": (None, {"evaluation": {"train_per_class": 1, "threshold": "youden"}}),
    "too few to train on 24": (None, {"evaluation": {"train_per_class": 24}}),
    "Did you mean 'well'": (None, {"evaluation": {"train_per_class": {"ill": 5, "wel": 5}}}),
    "no count for class 'well'": (None, {"evaluation": {"train_per_class": {"ill": 5}}}),
    "several targets at once": (
        lambda table: table.assign(second=[0, 1] * 30),
        {"data": {"target": ["outcome", "second"]}, "evaluation": {"train_per_class": 5}},
    ),
    "a threshold divides two classes": (with_outcome("x", "y", "z"), {"evaluation": {"threshold": "youden"}}),
    "Set data.positive": (with_outcome("ASD", "VSD"), {"evaluation": {"threshold": {"sensitivity": 0.9}}}),
    "other.csv": (None, {"evaluation": {"test_path": "other.csv"}}),
    "gender": (None, {"evaluation": {"subgroups": ["gender"]}}),
    "troponin": (None, {"data": {"costs": {"troponin": 3}}}),
    "models.m: features: 'noise_22'": (None, one_model(features=["a", "noise_22"])),
    "age": (None, one_model(select={"method": "divergence", "always": ["age"]})),
    "max_features": (None, one_model(select={"method": "divergence", "always": ["a", "b"], "max_features": 1})),
    "budget": (
        None,
        {"data": {"costs": {"a": 5}}} | one_model(select={"method": "genetic", "always": ["a"], "budget": 1}),
    ),
    "in table.csv, `log` names 'a'": (None, one_model(type="logistic", features=["a", "b"], log=["a"])),
    "the limit is": (None, one_model(type="backprop", preset="paper", hidden=10_000_000)),
}


def assert_refused(done, message, folder):
    assert (done.code, done.out) == (2, "")
    assert done.err.startswith("Error: ") and done.err.count("\n") == 1 and message in done.err
    assert not (folder / "runs").exists()


@pytest.mark.parametrize("message", CASES)
def test_a_bad_study_is_refused(cli, config, patients, tmp_path, message):
    change, sections = CASES[message]
    assert_refused(cli("run", config(change and change(patients()), **sections)), message, tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "absent.yaml"], "absent.yaml: no such file"),
        (["run", "table.csv"], "gastudy init"),
        (["run", "study.yaml", "--jobs", 0], "--jobs 0"),
        (["run", "study.yaml", "--runs-dir", "table.csv/runs"], "cannot make a run folder"),
        (["run", "study.yaml", "--scheduler", " "], "cannot reach a Dask scheduler"),
        (["resume", "absent"], "no such folder"),
        (["resume", "."], "not a run folder"),
    ],
)
def test_bad_arguments_are_refused(cli, config, tmp_path, arguments, message):
    config()
    assert_refused(cli(*arguments), message, tmp_path)


def test_a_logarithm_is_refused_for_negative_values_in_the_external_table(cli, config, patients, tmp_path):
    table = patients()
    patients(seed=1).to_csv(tmp_path / "other.csv", index=False)
    model = one_model(type="logistic", features=["a", "b"], log=["a"])
    study = config(table.assign(a=table["a"].abs()), evaluation={"test_path": "other.csv"}, **model)
    assert_refused(cli("run", study), "in other.csv, `log` names 'a'", tmp_path)
