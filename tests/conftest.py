import signal
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import yaml

from gastudy import api
from gastudy.cli import main
from gastudy.data.cohort.settings import DataSettings
from gastudy.data.intake import load_cohort
from gastudy.study.runfolder.folder import RunFolder

QUICK_MODEL = {"type": "hyperplane", "generations": 2, "select": {"method": "divergence", "max_features": 2}}


@pytest.fixture(scope="session")
def patients():
    """Simulated patients: `a` and `b` tell `ill` from `well`, and the other columns are noise."""

    def simulate(rows=60, noise=3, shift=1.5, seed=0):
        rng = np.random.default_rng(seed)
        is_ill = rng.permutation(rows) < 0.4 * rows
        columns = {"a": rng.normal(shift * is_ill), "b": rng.normal(-shift * is_ill)}
        columns |= {f"noise_{number}": rng.normal(size=rows) for number in range(noise)}
        return pd.DataFrame(columns).round(4).assign(outcome=np.where(is_ill, "ill", "well"))

    return simulate


@pytest.fixture(scope="session")
def write_study(patients):
    """Write a table and a quick config into a folder; sections that are given extend or replace the quick ones."""

    def write(folder, table=None, *, data=None, evaluation=None, **top_level):
        (patients() if table is None else table).to_csv(folder / "table.csv", index=False)
        config = {
            "data": {"path": "table.csv", "target": "outcome"} | (data or {}),
            "evaluation": {"folds": 3, "repeats": 1} | (evaluation or {}),
            "baselines": ["majority"],
            "models": {"planes": QUICK_MODEL},
        } | top_level
        file = folder / "study.yaml"
        file.write_text(yaml.safe_dump(config, allow_unicode=True, sort_keys=False), encoding="utf-8")
        return file

    return write


@pytest.fixture
def config(write_study, tmp_path):
    return lambda *table, **sections: write_study(tmp_path, *table, **sections)


@pytest.fixture
def without_report(monkeypatch):
    """Drawing figures takes longer than these studies do, and has its own tests."""
    monkeypatch.setattr(api, "_write_report", lambda path, *_: api.StudyResults(RunFolder.open(path)))


@pytest.fixture
def run(tmp_path, without_report):
    return lambda *arguments, **options: api.run_study(
        *arguments, **{"runs_dir": tmp_path / "runs", "jobs": 1, "quiet": True} | options
    )


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Call the command line in this process, from `tmp_path`."""
    monkeypatch.chdir(tmp_path)
    on_terminate = signal.getsignal(signal.SIGTERM)

    def call(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["gastudy", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err)

    yield call
    signal.signal(signal.SIGTERM, on_terminate)


@pytest.fixture
def spawn(tmp_path):
    """Start `python -m MODULE ...` in its own process group, and see that it has ended after the test."""
    started = []

    def start(*arguments, **options):
        options = {"cwd": tmp_path, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        command = [sys.executable, "-m", *map(str, arguments)]
        started.append(subprocess.Popen(command, text=True, start_new_session=True, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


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


@pytest.fixture(scope="session")
def followed_patients():
    """Simulated patients of four centres. `a` and `b` raise the hazard of death; `risk` is the true one by time 2."""

    def simulate(rows=240, seed=0):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(rows, 3)).round(4), columns=["a", "b", "noise"])
        hazard = 0.3 * np.exp(table["a"] + table["b"])
        death, censoring = rng.exponential(1 / hazard), rng.uniform(0, 3.5, rows)
        return table.assign(
            site=rng.choice(["north", "south", "east", "west"], rows),
            years=np.minimum(death, censoring).round(3),
            outcome=np.where(death <= censoring, "dead", "alive"),
            risk=-np.expm1(-2 * hazard),
        )

    return simulate
