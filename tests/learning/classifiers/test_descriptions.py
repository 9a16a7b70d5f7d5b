"""What the settings record and the Methods say about breeding is what ran."""

import re

import pytest

from benchmarks.planted import shifted
from gastudy import BackpropClassifier, GeneticSelector, HyperplaneClassifier, ScoreClassifier
from gastudy.outcome.outcome import Outcome

BREEDING = re.compile("evolved|genetic")


@pytest.mark.parametrize("generations", [0, 3])
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (BackpropClassifier, {}),
        (BackpropClassifier, {"preset": "paper", "init": "genetic"}),
        (HyperplaneClassifier, {}),
        (HyperplaneClassifier, {"preset": "paper"}),
        (ScoreClassifier, {}),
        (GeneticSelector, {}),
        (GeneticSelector, {"preset": "paper"}),
    ],
)
def test_evolution_is_named_only_if_there_are_generations(kind, settings, generations):
    description = kind(generations=generations, **settings).describe()
    assert bool(BREEDING.search(description)) == (generations > 0)


@pytest.mark.parametrize(
    ("settings", "bred"),
    [
        ({}, 1),
        ({"generations": 60}, 3),
        ({"soft_generations": 4}, 4),
        ({"generations": 0}, 0),
        ({"generations": 0, "soft_generations": 1}, 0),
    ],
)
def test_a_network_on_soft_labels_breeds_for_the_generations_that_it_records(settings, bred):
    X, y = shifted(60, 3, 2, 1.5, seed=0)
    soft_labels = Outcome(y[:, None], soft=0.2 + 0.6 * y[None])
    model = BackpropClassifier(random_state=0, **settings).fit(X, soft_labels)
    assert len(model.curves_[0].best) - 1 == model.settings()["soft_generations"] == bred
    said = re.findall(r"(\w+) generation", model.describe_on_soft_labels())
    assert said == {0: [], 1: ["one"]}.get(bred, [str(bred)])
