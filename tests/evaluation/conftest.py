import numpy as np
import pytest
from scipy.special import softmax

from gastudy.evaluation.held_out import HeldOut
from gastudy.evaluation.metrics import all_metrics
from gastudy.outcome.target import Event, Target


@pytest.fixture(scope="session")
def one_test_set():
    """Predictions of one fit; by default each row is a patient and the likeliest class is predicted."""

    def build(actual, probabilities, *, patient=None, scheme="external"):
        actual, probabilities = np.asarray(actual, dtype=int), np.asarray(probabilities, dtype=float)
        if probabilities.ndim == 1:
            probabilities = np.column_stack([1 - probabilities, probabilities])
        zeros = np.zeros(len(actual), dtype=int)
        patient = np.arange(len(actual)) if patient is None else patient
        return HeldOut(actual, probabilities.argmax(axis=1), probabilities, zeros, zeros, patient, scheme == "cv")

    return build


@pytest.fixture(scope="session")
def simulated():
    """Cross-validated predictions of a noisy model. The patients and folds depend on `seed` alone, not on `model`."""

    def build(patients=120, classes=2, signal=1.0, repeats=3, folds=4, seed=0, model=0):
        rng, own = np.random.default_rng(seed), np.random.default_rng([seed, model, 1])
        labels = rng.permutation(patients) % (classes + 1) % classes
        patient, repeat = np.tile(np.arange(patients), repeats), np.repeat(np.arange(repeats), patients)
        fit = repeat * folds + np.concatenate([rng.permutation(patients) % folds for _ in range(repeats)])
        scores = signal * np.eye(classes)[labels] + own.normal(size=(patients, classes))
        probabilities = softmax(scores[patient] + own.normal(0, 0.2, (len(patient), classes)), axis=1)
        return HeldOut(labels[patient], probabilities.argmax(axis=1), probabilities, repeat, fit, patient, True)

    return build


def numbered_target(held_out, positive=None):
    """A target whose classes are named by their codes."""
    classes = tuple(str(code) for code in range(held_out.n_classes))
    return Target("outcome", classes, None if positive is None else classes[positive])


@pytest.fixture(scope="session")
def event_of():
    """The predictions of the event that the class is code 1."""

    def build(held_out, horizon=None):
        return held_out.of_event(Event(numbered_target(held_out), 1, horizon))

    return build


@pytest.fixture(scope="session")
def one_event(one_test_set, event_of):
    """One fit's predictions of an event, from what happened and the risks."""
    return lambda happened, risk: event_of(one_test_set(happened, risk))


@pytest.fixture(scope="session")
def metrics_of():
    """Every reported metric. Of two classes, code 1 is the positive one unless `positive` says otherwise."""

    def build(held_out, positive=1):
        return list(all_metrics(held_out, numbered_target(held_out, positive)))

    return build
