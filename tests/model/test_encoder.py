import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.impute import SimpleImputer

from gastudy.model.encoder import Encoder
from gastudy.model.imputation.imputers import MedianImputer

ROWS = st.lists(
    st.tuples(st.none() | st.floats(-1e6, 1e6), st.sampled_from([None, "a", "b", "no"])), min_size=1, max_size=12
)


def frame(rows):
    return pd.DataFrame(rows, columns=["x", "c"]).astype({"x": float, "c": "category"})


@settings(derandomize=True, deadline=None, max_examples=40)
@given(ROWS, ROWS)
def test_only_the_given_rows_count_and_numbers_match_scikit_learn(training, others):
    whole = frame(training + others)
    encoder = Encoder.fit(whole.iloc[: len(training)])
    assert encoder == Encoder.fit(frame(training)) == Encoder.from_dict(json.loads(json.dumps(encoder.to_dict())))
    imputer = SimpleImputer(strategy="median", keep_empty_features=True).fit(frame(training)[["x"]])
    values, number = frame(training).x.dropna(), encoder.features["x"]
    assert values.between(number.low - 1e-99, number.high + 1e-99).all()
    if len(values) > 2:
        slack = max(number.high - number.low, abs(number.high), 1e-99) / 100
        np.testing.assert_allclose(
            MedianImputer(encoder).fill(encoder.transform(whole))[:, :1], imputer.transform(whole[["x"]]), atol=slack
        )


TRAINING = frame([(1.5, "mild"), (2, "no"), (8.7, None), (None, "mild")] * 3 + [(1.2, "rare"), (8.8, "rare")])
NEW = frame([(3, "no"), (None, None), (10, "rare")])


def test_levels_flags_and_subsets():
    encoder = Encoder.fit(TRAINING)
    assert (encoder.columns, encoder.references) == ([("x", None), ("c", "mild")], {"c": "no"})
    assert MedianImputer(encoder).fill(encoder.transform(NEW)).tolist() == [[3, 0], [2, 1], [10, 1]]
    assert MedianImputer(encoder.subset(["c"])).fill(encoder.subset(["c"]).transform(NEW)).tolist() == [[0], [1], [1]]
    assert [flag[:3] for flag in MedianImputer(encoder).flags(NEW)] == [
        (1, "x", "missing, taken as 2"),
        (2, "x", "10 is outside the training range 1 to 9"),
        (1, "c", "missing, taken as mild"),
        (2, "c", "'rare' is unseen, taken as mild"),
    ]


def test_gaps_get_a_column_only_where_the_dictionary_allows():
    encoder = Encoder.fit(TRAINING, informative={"x", "c"})
    assert encoder.blocks == {"x": [0, 1], "c": [2, 3]}
    assert MedianImputer(encoder).fill(encoder.transform(NEW)).tolist() == [[3, 0, 0, 0], [2, 1, 0, 1], [10, 0, 1, 0]]
    assert encoder == Encoder.from_dict(json.loads(json.dumps(encoder.to_dict())))


def test_a_level_needs_three_patients_not_three_rows():
    assert Encoder.fit(TRAINING, np.arange(14) % 4).features["c"].levels == ("(other)",)


@pytest.mark.parametrize(
    "entry",
    [
        {"kind": "number", "median": "nan", "low": 0, "high": 1},
        {"kind": "number"},
        {"kind": "category", "levels": [], "commonest": "a"},
        {"kind": "date"},
    ],
)
def test_a_damaged_encoder_is_refused(entry):
    with pytest.raises(ValueError, match="damaged"):
        Encoder.from_dict({"features": [{"name": "x", **entry}]})
