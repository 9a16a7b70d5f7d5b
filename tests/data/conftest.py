import numpy as np
import pandas as pd
import pytest

from gastudy.data.loading import load_cohort
from gastudy.data.settings import DataSettings


@pytest.fixture
def clinic():
    """Make a clean simulated table."""

    def make(rows=30, seed=0):
        rng = np.random.default_rng(seed)
        return pd.DataFrame(
            {
                "age": rng.integers(20, 80, rows),
                "sex": rng.choice(["female", "male"], rows),
                "glucose": rng.normal(100, 20, rows).round(1),
                "cost": rng.uniform(500, 3000, rows).round(2),
                "crp": np.where(np.arange(rows) % 7 == 3, np.nan, rng.gamma(2, 3, rows).round(1)),
                "dx": rng.permutation(np.resize(["normal", "sick"], rows)),
            }
        )

    return make


@pytest.fixture
def save(tmp_path):
    """Write a DataFrame, text or bytes to a file."""

    def write(content, name="table.csv"):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False, lineterminator="\n")
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture
def load(save):
    """Read a path, or anything that `save` takes, with `dx` as the default target."""

    def read(content, subgroups=(), **settings):
        path = content if hasattr(content, "is_file") else save(content)
        return load_cohort(DataSettings(path=path, **{"target": "dx"} | settings), subgroups)

    return read


@pytest.fixture
def assert_reads_as():
    """Compare a cohort with the DataFrame that it was made from."""

    def check(cohort, table, target="dx"):
        expected = table.drop(columns=target)
        assert list(cohort.features) == list(expected)
        for name in expected:
            np.testing.assert_equal(cohort.features[name].tolist(), expected[name].tolist())
        assert [cohort.targets[0].classes[code] for code in cohort.y[:, 0]] == table[target].astype(str).tolist()
        assert cohort.rows.tolist() == list(range(1, len(table) + 1))

    return check
