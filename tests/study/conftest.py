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
from gastudy.study.folder import RunFolder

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
    monkeypatch.setattr(api, "_report", lambda path: api.StudyResults(RunFolder.open(path)))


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
