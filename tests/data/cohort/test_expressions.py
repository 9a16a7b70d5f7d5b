"""The formulas of `derive` and `where`."""

import numpy as np
import pandas as pd
import pytest

from gastudy.data.cohort.expressions import Expression
from gastudy.data.cohort.settings import ReadingSettings
from gastudy.data.files.table import read_table

NAN = np.nan
TABLE = pd.DataFrame(
    {"a": [1, 2, NAN, 4], "ph.ecog": [0, 1, 1, 3], "CRP (mg/L)": [5, 6, 7, 8], "class": ["M", "F", "M", None]}
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a / ph.ecog", [NAN, 2, NAN, 4 / 3]),
        ("-a ** 2 + 1e1 * `CRP (mg/L)`", [49, 56, NAN, 64]),
        ("a / ph.ecog > 1", [NAN, 1, NAN, 1]),
        ("1 < a <= 2", [0, 1, NAN, 0]),
        ("a > 1 OR ph.ecog == 1", [0, 1, 1, 1]),
        ("a > 1 and ph.ecog != 1", [0, 0, 0, 1]),
        ("not a in [1, 4]", [0, 1, NAN, 0]),
        ("class == 'm'", [1, 0, 1, NAN]),
        ("'male' != class", [0, 1, 0, NAN]),
        ("class not in ('F', 'X')", [1, 0, 1, NAN]),
        ("(a > 1) + (a > 2)", [0, 1, NAN, 2]),
        ("LN(ph.ecog) + log10(100) * sqrt(a)", [NAN, 2 * 2**0.5, NAN, np.log(3) + 4]),
        ("max(a, 2) - min(exp(0), abs(-ph.ecog))", [2, 1, NAN, 3]),
        ("a * 9 ** 9 ** 9", [NAN] * 4),
    ],
)
def test_values(text, expected):
    table = read_table(TABLE, ReadingSettings(), [])
    np.testing.assert_allclose(Expression(text).values(table.column), expected)


@pytest.mark.parametrize(
    "text",
    [
        *("log(a)", "ln(a, 2)", "max(a)", "ln(x=a)", "a[0]", "(a).real", "a = 1", "a; a", "'x' * a", "a < 'x'"),
        *("a if a else a", "2 + 2", "", "-" * 600),
    ],
)
def test_nothing_but_arithmetic_and_comparisons_is_taken(text):
    with pytest.raises(ValueError, match=r"no arithmetic|names no column|longer than"):
        Expression(text)
