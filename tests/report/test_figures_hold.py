"""No mark or label lies outside its place or over another, in the shipped configs or in the recipes' designs."""

from pathlib import Path

import numpy as np
import pytest
import yaml

from gastudy.api import run_study, validate_model
from gastudy.report.contents import DOCUMENT, compose
from gastudy.report.document import Figure, Panel, Table
from gastudy.report.drawing import render
from gastudy.report.run import Run
from gastudy.report.writers.columns import fit_page
from gastudy.study.runfolder.folder import RunFolder
from tests.report.figure_faults import faults

CONFIGS = sorted((Path(__file__).parents[2] / "configs").glob("*.yaml"))
SHORT_SEARCH = {"population": 4, "generations": 1}
FOLLOWED = {"target": "outcome", "time": "years", "horizon": 2, "features": ["a", "b", "noise", "treated"]}
FORMULA = {"type": "published", "risk": "1 - 0.55 ** exp(a)"}
RECIPES = {
    "five_years": {
        "data": FOLLOWED | {"horizon": [1, 2]},
        "evaluation": {"risk_groups": [0.45, 0.65]},
        "models": {"equation": {"type": "cox", "curved": ["a"]}, "score": {"type": "score", **SHORT_SEARCH}},
    },
    "centres": {
        "data": {"target": "outcome", "centre": "site", "features": ["a", "noise"]},
        "evaluation": {"scheme": "centres", "folds": None},
        "models": {"equation": {"type": "logistic"}},
    },
    "marker": {
        "data": FOLLOWED,
        "evaluation": {"compare": [["with_marker", "refitted"]]},
        "models": {"refitted": FORMULA | {"update": "slope"}, "with_marker": FORMULA | {"add": ["b"]}},
    },
}


@pytest.fixture(autouse=True)
def _draw_each_figure_once(monkeypatch):
    monkeypatch.setattr("gastudy.report.build.compose", lambda run, chapters: [])


def assert_all_hold(run):
    blocks = compose(run, DOCUMENT)
    figures = [block for block in blocks if isinstance(block, Figure)]
    assert figures and not run.manifest["failures"]
    assert [fault for figure in figures for fault in faults(figure)] == []
    (performance,) = (block for block in blocks if isinstance(block, Table) and block.name == "performance")
    assert len(fit_page(performance)) == 1


def shortened(path):
    """A shipped config with few splits, short searches and no baselines. It keeps its labels, models and figures."""
    config = yaml.safe_load(path.read_text(encoding="utf-8"))
    config["data"]["path"] = str(path.parent / config["data"]["path"])
    config["evaluation"]["repeats"] = 1
    config["baselines"] = []
    if "folds" in config["evaluation"]:
        config["evaluation"]["folds"] = 2
    for model in config["models"].values():
        model |= SHORT_SEARCH
        if model["type"] == "backprop":
            model["epochs"] = 3
        select = model.get("select", {})
        select |= {"genetic": SHORT_SEARCH, "sensitivity": {"epochs": 3}}.get(select.get("method"), {})
    return config


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.stem)
def test_the_figures_of_each_shipped_config_hold(path, tmp_path):
    assert_all_hold(Run(RunFolder.open(run_study(shortened(path), jobs=1, runs_dir=tmp_path, quiet=True).path)))


@pytest.mark.parametrize("name", RECIPES)
def test_the_figures_of_each_recipe_hold(name, make_run, followed_patients, tmp_path):
    table = followed_patients(300).assign(treated=np.arange(300) % 2)
    table["site"] = np.repeat(["University Hospital", "Infirmary", "Clinic", "Practice"], [90, 185, 22, 3])
    if name == "centres":
        table.loc[table["site"] == "Clinic", "outcome"] = "alive"
    run = make_run(table, **RECIPES[name])
    assert_all_hold(run)

    if name == "five_years":
        (ratios,) = (block for block in compose(run, DOCUMENT) if isinstance(block, Table) and "ratios" in block.name)
        assert ["treated", "1 vs 0"] in [list(row[:2]) for row in ratios.rows]
        followed_patients(200, seed=1).assign(treated=np.arange(200) % 2).to_csv(tmp_path / "new.csv", index=False)
        validation = validate_model(run.folder.path, tmp_path / "new.csv", runs_dir=tmp_path, quiet=True)
        assert_all_hold(Run(RunFolder.open(validation.path)))


@pytest.mark.parametrize(
    "draw",
    [
        lambda axes: (axes.plot([0, 2], [0, 1]), axes.set_xlim(0, 1)),
        lambda axes: (axes.fill([0, 2, 1], [0, 0, 1]), axes.set_xlim(0, 1)),
        lambda axes: (axes.text(0.5, 0.5, "one"), axes.text(0.51, 0.5, "another")),
        lambda axes: axes.text(5, 0.5, "far away"),
    ],
)
def test_a_planted_fault_is_found(draw):
    assert faults(Figure("planted", "", [Panel(draw)]))


def test_crowded_ticks_are_thinned_and_an_svg_has_a_font_to_fall_back_on():
    figure = Figure("crowded", "", [Panel(lambda axes: axes.set_xticks(range(0, 50_000, 1000)))])
    assert faults(figure) == []
    assert b"sans-serif" in render(figure, "svg")
