"""A test that was recorded mostly for cases must not make a model look better than guessing."""

import numpy as np
import pandas as pd
import pytest

MODELS = {"equation": {"type": "logistic", "features": ["culture", "sex"]}}


@pytest.fixture
def signal_of(config, run):
    def study(seed, positive_in_cases):
        rng = np.random.default_rng(seed)
        is_ill = rng.random(600) < 0.3
        is_positive = rng.random(600) < np.where(is_ill, positive_in_cases, 0.1)
        is_recorded = rng.random(600) < np.where(is_ill, 0.9, 0.3)
        table = pd.DataFrame(
            {
                "sex": rng.choice(["f", "m"], 600),
                "culture": np.where(is_recorded, np.where(is_positive, "pos", "neg"), None),
                "outcome": np.where(is_ill, "ill", "well"),
            }
        )
        results = run(config(table, data={"group": False}, models=MODELS))
        return results.tables["signal"].set_index("model").loc["equation"]

    return study


def test_an_auc_that_only_ranks_the_measured_against_the_rest_is_no_signal(signal_of):
    signal = signal_of(0, positive_in_cases=0.1)
    assert signal["low"] > 0.5
    assert signal["may_be_blanks"] and not signal["beats_chance"]


def test_a_real_effect_is_a_signal_despite_such_blanks(signal_of):
    signal = signal_of(0, positive_in_cases=0.7)
    assert signal["beats_chance"] and not signal["may_be_blanks"]
