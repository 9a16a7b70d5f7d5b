"""Columns that reveal how long a patient was followed, and those that only drift during enrolment."""

import numpy as np
import pandas as pd
import pytest

from gastudy.errors import InputError
from gastudy.study.refusals import check_horizon

ROWS = 500
FOLLOW_UP = {"time": "years", "horizon": 5, "group": False}


@pytest.fixture
def followed():
    """A cohort whose marker is a risk factor and rises by two standard deviations during enrolment."""
    rng = np.random.default_rng(0)
    end = rng.uniform(0, 12, ROWS)
    age = rng.normal(65, 10, ROWS).round()
    marker = rng.normal(1 - end / 6)
    event_time = rng.exponential(12 * np.exp(-0.04 * (age - 65) - 0.5 * marker))
    years = np.minimum(event_time, end).round(2)
    columns = {"age": age, "marker": marker.round(2), "era": (2024 - end).round(), "years": years}
    return pd.DataFrame(columns | {"dx": 1 * (event_time <= end)})


@pytest.mark.parametrize("kind", ["count", "age"])
def test_a_column_that_reveals_the_time_is_asked_about(followed, asked, kind):
    later = {
        "count": np.random.default_rng(1).poisson(2 * followed["years"]),
        "age": (followed["age"] + followed["years"]).round(),
    }[kind]
    (question,) = asked(followed.assign(later=later), **FOLLOW_UP).questions
    assert question.answers[0].line == "drop: [later]"


def test_drift_is_no_hindsight_but_its_refusal_offers_drop_first(followed, load):
    cohort = load(followed, **FOLLOW_UP)
    assert list(cohort.features) == ["age", "marker", "era"]
    with pytest.raises(InputError, match=r"If 'era' was recorded during follow-up.*data\.drop.*shorter horizon"):
        check_horizon(cohort)
