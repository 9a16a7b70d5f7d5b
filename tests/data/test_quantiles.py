import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gastudy.data.quantiles import column_quantiles


@pytest.mark.filterwarnings("ignore:All-NaN slice")
@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 20), st.floats(0, 1), st.integers(0, 1000))
def test_quantiles_are_numpys(rows, gaps, seed):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((rows, 4)) < gaps, np.nan, rng.normal(size=(rows, 4)))
    shares = [0, 0.25, 0.5, 1]
    np.testing.assert_allclose(column_quantiles(values, shares), np.nanquantile(values, shares, axis=0), atol=1e-12)
