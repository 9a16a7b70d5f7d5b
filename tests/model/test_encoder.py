import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.impute import SimpleImputer

from gastudy.model.encoder import Encoder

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
    np.testing.assert_allclose(encoder.transform(whole)[:, :1], imputer.transform(whole[["x"]]))


def test_levels_flags_and_subsets():
    encoder = Encoder.fit(frame([(1, "mild"), (2, "no"), (9, None), (None, "mild")]))
    assert encoder.columns == [("x", None), ("c", "mild"), ("c", "(missing)")]
    assert (encoder.blocks, encoder.references) == ({"x": [0], "c": [1, 2]}, {"c": "no"})
    new = frame([(3, "no"), (None, None), (10, "severe")])
    assert encoder.transform(new).tolist() == [[3, 0, 0], [2, 0, 1], [10, 1, 0]]
    assert encoder.subset(["c"]).transform(new).tolist() == [[0, 0], [0, 1], [1, 0]]
    assert encoder.flags(new) == [
        "",
        "x: missing, taken as 2; c: missing",
        "x: 10 is outside the training range 1 to 9; c: 'severe' is unseen, taken as mild",
    ]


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
