import shutil

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from gastudy.api import run_study
from gastudy.cli import app
from gastudy.learning.classifiers.committee import CommitteeClassifier
from gastudy.report.run import Run
from gastudy.study.runfolder.folder import RunFolder

AWKWARD = ["Glucose [mg/dL]", "[/]", "=1+1", "<b>", "50%_a&b$", "Yaş", "Возраст", "孕周"]
QUICK = {"population": 8, "generations": 3}
PLANES = {"type": "hyperplane", **QUICK}


def planted(n=120):
    """`up` and `down` move with the outcome, as does the level `high` of `grade`; the rest is noise."""
    rng = np.random.default_rng(0)
    ill = np.arange(n) % 3 == 0
    table = pd.DataFrame(rng.normal(10, 1, (n, 5)), columns=["up", "down", "noise_a", "noise_b", "noise_c"])
    table["up"] += 1.4 * ill
    table["down"] -= 1.4 * ill
    return table.round(4).assign(
        grade=np.where(rng.random(n) < np.where(ill, 0.8, 0.2), "high", "absent"),
        sex=rng.choice(["F", "M"], n),
        record=[f"MRN{7001 + i}" for i in range(n)],
        outcome=np.where(ill, "ill", "healthy"),
    )


@pytest.fixture(scope="session")
def make_run(tmp_path_factory):
    """Run a small study, then move its folder and delete its table, which no report may need."""

    def make(table=None, data=(), evaluation=(), *, draw=False, **config):
        home = tmp_path_factory.mktemp("study")
        (planted() if table is None else table).to_csv(home / "table.csv", index=False)
        settings = {
            "data": {"path": str(home / "table.csv"), **(dict(data) or {"target": "outcome", "id": "record"})},
            "evaluation": {"folds": 3, "repeats": 1, **dict(evaluation)},
            "models": {"planes": PLANES},
        }
        with pytest.MonkeyPatch.context() as patch:
            if not draw:
                patch.setattr("gastudy.report.build.compose", lambda run, chapters: [])
            results = run_study(settings | config, jobs=1, runs_dir=home / "runs")
        moved = shutil.move(results.path, tmp_path_factory.mktemp("moved"))
        shutil.rmtree(home)
        return Run(RunFolder.open(moved))

    return make


@pytest.fixture(scope="session")
def binary(make_run):
    return make_run(
        data={"target": "outcome", "id": "record", "note": "Simulated data", "costs": {"up": 5, "down": 2}},
        evaluation={"repeats": 2, "subgroups": ["sex"]},
        models={
            "planes": PLANES | {"select": {"method": "divergence", "max_features": 3}},
            "gabp": {"type": "backprop", **QUICK, "select": {"method": "genetic", **QUICK}},
            "reduced": {"type": "backprop", "init": "random", "select": {"method": "sensitivity"}},
        },
        draw=True,
    )


@pytest.fixture(scope="session")
def plain(make_run):
    return make_run(evaluation={"repeats": 2, "permutations": 2})


@pytest.fixture(scope="session")
def awkward(make_run):
    """Columns, and three classes, with names that mean something in one format or another."""
    rng = np.random.default_rng(1)
    codes = np.arange(90) % 3
    table = pd.DataFrame(rng.normal(size=(90, 8)) + 1.5 * np.eye(3)[codes][:, np.arange(8) % 3], columns=AWKWARD)
    table["class"] = np.array(["=1+1", "<b>", "50%_a&b$"])[codes]
    return make_run(table.round(3), {"target": "class", "note": "<script>"}, models={"_planes": PLANES})


@pytest.fixture(scope="session")
def multi_label(make_run):
    """One label that can be learnt, and one of noise, with missing values and no positive class."""
    table = planted()
    table["side"] = np.random.default_rng(2).choice(["left", "right", None], len(table), p=[0.47, 0.47, 0.06])
    network = {"type": "backprop", "init": "random", "select": {"method": "divergence", "max_features": 3}}
    return make_run(table, {"target": ["outcome", "side"], "id": "record"}, models={"net": network}, baselines=[])


@pytest.fixture(scope="session")
def failed(make_run):
    def fail(*_):
        raise ArithmeticError("overflow")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(CommitteeClassifier, "_train", fail)
        return make_run(models={"committee": {"type": "committee"}})


@pytest.fixture
def planted_table():
    return planted()


@pytest.fixture
def awkward_names():
    return AWKWARD


@pytest.fixture
def report():
    """Call `gastudy report`; a Run stands for its folder."""

    def call(*arguments):
        words = [str(item.folder.path if isinstance(item, Run) else item) for item in arguments]
        return CliRunner().invoke(app, ["report", *words], catch_exceptions=False)

    return call
