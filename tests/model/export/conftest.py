from dataclasses import replace
from pathlib import Path
from shutil import unpack_archive
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from gastudy import load_model
from gastudy.model.earlier_risks import EarlierRisks, HazardShare
from gastudy.model.export.calculator import calculator_of
from gastudy.model.part import Decision
from gastudy.model.predictors import (
    Committee,
    Equation,
    HazardEquation,
    Network,
    PlaneNetwork,
    Recalibrated,
    Score,
    Spline,
)
from gastudy.model.scaling import AsinhTransform
from gastudy.model.zones import Zones
from gastudy.outcome.horizon import Horizon
from gastudy.outcome.target import Target

SCRIPT = '</script><img src=x onerror="document.title=1">'
FORMULA = '=HYPERLINK("x","{row}")&1'
CONDITION = "age != 50 or cells != 1"
DATA = {
    "positive": "ill",
    "missing": {"age": [999]},
    "derive": {
        "ratio": "-(crp + 1) ** 0.5 / (cells - 3) * 2 + ln(max(crp, 1)) - log10(age) * exp(-sqrt(abs(min(cells, 4))))",
        "frail": "(age >= 70 and not smoker == 'yes') or cells in [2, 5] or ratio < -4",
    },
    "where": [CONDITION],
    "features": ["age", "crp", "gene", "smoker", "tick", "size", "ratio", "frail", FORMULA],
    "columns": {"crp": {"label": SCRIPT, "unit": "mg/L", "informative_missing": True}},
}


def simulated(rows, seed):
    """Patients with every kind of column, and gaps in all of them."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.integers(4, 9, rows) * 10.0,
            "crp": rng.lognormal(2, 1, rows).round(1),
            "cells": rng.integers(1, 11, rows),
            "gene": rng.choice(["AA", "Aa", "aa"], rows),
            "smoker": rng.choice(["yes", "no"], rows),
            "tick": rng.choice(["x", ""], rows),
            "size": rng.choice(["<8", "8-15", ">15"], rows),
            FORMULA: rng.choice(["=1+1", "a*", "a", "<b>b</b>"], rows),
        }
    )
    is_ill = rng.normal(table.age / 20 + np.log(table.crp) + (table.gene == "aa")) > 5.5
    return table.astype(object).mask(rng.random(table.shape) < 0.1).assign(outcome=np.where(is_ill, "ill", "well"))


def doubtful():
    """A usual patient, an unusual one, and then one for each reason to give no risk."""
    usual = {"age": 60, "crp": 8, "cells": 6, "gene": "AA", "smoker": "no", "tick": "x", "size": "<8", FORMULA: "a"}
    changes = [{}, {"age": 95}, {"age": 580}, {"age": -58}, {"age": 6}, {"crp": 1e308}, {"cells": 2.5}, {"cells": 3}]
    changes += [{"age": 50, "cells": 1}, {name: None for name in usual if name != "smoker"} | {"tick": ""}]
    return pd.DataFrame([usual | change for change in changes], dtype=object)


@pytest.fixture
def doubtful_patients():
    return doubtful()


def predictors(columns, rng):
    """A predictor of each kind and link, by its number of classes, with a weight on every column."""

    def weights(*shape):
        return rng.normal(0, 0.4, shape)

    asinh = AsinhTransform(weights(columns), rng.choice([0.02, 0.1], columns) * (np.arange(columns) < 3))
    addresses = np.array([[1, 1], [0, 1], [0, 0]], dtype=bool)
    planes = PlaneNetwork(weights(2, columns), weights(2), addresses, rng.dirichlet([1] * 3, 3), False, asinh)
    networks = {
        link: Network([(weights(columns, 2), weights(2)), (weights(2, outputs), weights(outputs) + 0.4)], link, asinh)
        for link, outputs in {"sigmoid": 1, "clip": 1, "softmax": 3, "clip_shares": 3}.items()
    }
    cuts = [np.array([50.0, 70.0]), *[np.array([1.0])] * (columns - 1)]
    floors = np.where(np.arange(columns) < 2, 5.0, 0)
    return {
        2: [
            networks["clip"],
            Recalibrated(networks["clip"], -0.4, 0.7),
            Committee([networks["sigmoid"], networks["clip"]]),
            Score(cuts, [rng.integers(0, 3, len(one) + 1) for one in cuts], -4, 0.3),
            Equation(weights(columns, 1), weights(1), floors),
            HazardEquation(weights(columns, 1) / 2, weights(1), floors, baseline_hazard=0.3),
        ],
        3: [
            networks["softmax"],
            networks["clip_shares"],
            planes,
            replace(planes, soft=True),
            Equation(weights(columns, 2), weights(2), floors, [Spline(1, np.array([2.0, 3, 5]), weights(3, 2) / 9)]),
        ],
    }


@pytest.fixture(scope="package")
def study(tmp_path_factory, write_study):
    """A run of every type of model that is saved."""
    from gastudy import api

    folder = tmp_path_factory.mktemp("export")
    models = {"whole": {"type": "logistic", "curved": ["age"]}}
    models["updated"] = {"type": "published", "risk": "age / 100 + 0.1 * (gene == 'aa')", "add": ["crp"]}
    models["as_published"] = {"type": "published", "risk": "age / 100 + 0.1 * (gene == 'aa')"}
    models |= {name: {"type": name, "generations": 2} for name in ("score", "backprop", "hyperplane", "pathway")}
    models["pathway"]["always"] = ["age", "smoker"]
    models["committee"] = {"type": "committee", "hyperplanes": 1, "backprops": 1, "generations": 2}
    config = write_study(
        folder, simulated(150, 0), data=DATA, evaluation={"folds": 2, "panel_curve": False}, models=models
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "_write_report", lambda path, *_: path)
        return api.run_study(config, runs_dir=folder, jobs=1, quiet=True)


@pytest.fixture(scope="package")
def cox(tmp_path_factory, write_study):
    """A Cox model of the same patients, with several horizons and zones."""
    from gastudy import api

    folder = tmp_path_factory.mktemp("cox")
    table = simulated(150, 0)
    table["years"] = np.random.default_rng(0).uniform(0.1, np.where(table.outcome == "ill", 6, 15)).round(2)
    data = DATA | {"time": "years", "horizon": [1, 3, 5]}
    evaluation = {"folds": 2, "panel_curve": False, "rule_out": 0.1, "rule_in": 0.7}
    config = write_study(folder, table, data=data, evaluation=evaluation, models={"cox": {"type": "cox"}})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "_write_report", lambda path, *_: path)
        return load_model(api.run_study(config, runs_dir=folder, jobs=1, quiet=True))


@pytest.fixture(scope="package")
def pathway(tmp_path_factory, write_study):
    """A pathway of three stages with zones, from patients with gaps."""
    from gastudy import api

    folder = tmp_path_factory.mktemp("pathway")
    table = staged_patients(300, 0)
    table["scan"] = table.scan.mask(table.index % 8 == 0)
    costs = {"bloods": {"cost": 50, "columns": ["troponin", "ecg"]}, "scan": 100}
    evaluation = {"folds": 2, "panel_curve": False, "rule_out": 0.15, "rule_in": 0.8}
    models = {"steps": {"type": "pathway", "generations": 0}}
    config = write_study(folder, table, data={"positive": "ill", "costs": costs}, evaluation=evaluation, models=models)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "_write_report", lambda path, *_: path)
        model = load_model(api.run_study(config, runs_dir=folder, jobs=1, quiet=True))
    assert model.parts[0].added_by_stage == [["age"], ["troponin", "ecg"], ["scan"]]
    return model


def staged_patients(rows, seed):
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(rows, 4))
    table = pd.DataFrame({"age": 60 + 8 * latent[:, 0], "troponin": 20 + 3 * latent[:, 1]}).round(1)
    table["ecg"] = np.where(latent[:, 2] > 0, "raised", "flat")
    table["scan"] = latent[:, 3].round(2)
    return table.assign(outcome=np.where(rng.logistic(latent @ [5, 1.5, 1, 1.2]) > 0, "ill", "well"))


def at_each_stage():
    """For that pathway: one who stops at once and one who goes all the way, with each test done, blank or marked."""
    stops = {"age": 42, "troponin": 20, "ecg": "flat", "scan": 0.1}
    goes_on = stops | {"age": 62}
    no_scan = {"scan": None}
    changes = [{}, no_scan, {"troponin": None, "ecg": None} | no_scan, {"ecg": None} | no_scan, {"troponin": None}]
    changes += [{name: "not available"} | later for name in ("troponin", "ecg") for later in ({}, no_scan)]
    changes += [{"scan": "not available"}, {"troponin": "not available", "ecg": None} | no_scan]
    return pd.DataFrame([patient | change for patient in (stops, goes_on) for change in changes], dtype=object)


@pytest.fixture(scope="package")
def fitted(study, cox):
    """A model of each type."""
    return [*(load_model(file) for file in sorted(study.glob("models/*.json")) if file.stem != "majority"), cox]


@pytest.fixture(scope="package")
def cases(study, fitted, pathway, tmp_path_factory):
    """Models with new patients: fitted ones, every kind of predictor as the parts of one model, and those of 0.1.0."""
    lacking_a_test = doubtful().iloc[[2, 8]].assign(smoker=None)
    new = pd.concat([simulated(16, 1), doubtful(), lacking_a_test], ignore_index=True)
    new.loc[0, ["age", "cells"]], new.loc[1, "crp"] = (999, 3), 200
    # A calculator asks this where its model lacks the columns.
    new[CONDITION] = np.where((new.age == 50) & (new.cells == 1), "no", "yes")
    whole = load_model(study, "whole")
    (part,) = whole.parts
    parts = [
        replace(
            part,
            predictor=predictor,
            decisions=(Decision(target, 0.4, "b", Zones(0.3, 0.6)) if n == 2 else Decision(target, None, "b"),),
        )
        for n, kinds in predictors(len(part.encoder.columns), np.random.default_rng(0)).items()
        for at, predictor in enumerate(kinds)
        for target in [Target(f"kind {n}.{at}", tuple("abc"[:n]), "ab"[at % 2] if n == 2 else None)]
    ]
    earlier = EarlierRisks((HazardShare(1, 0.3, 0.8), HazardShare(2.5, -0.2, -0.4)))
    by_horizons = replace(
        whole,
        schema=replace(whole.schema, horizon=Horizon(5, censored=("ill",), earlier=(1, 2.5))),
        parts=(replace(part, earlier=earlier),),
    )
    schema = replace(whole.schema, targets=tuple(part.decisions[0].target for part in parts))
    of_all_kinds = replace(whole, schema=schema, parts=tuple(parts), card=None)
    models = [*fitted, load_model(study, "majority"), of_all_kinds, by_horizons]
    found = [SimpleNamespace(model=model, new=new) for model in models]
    found.append(SimpleNamespace(model=pathway, new=at_each_stage()))
    old = tmp_path_factory.mktemp("format_1")
    unpack_archive(Path(__file__).parents[2] / "study/runfolder/format_1/multi_label.tar.xz", old, filter="data")
    new = pd.read_csv(old / "new_patients.csv")
    return found + [SimpleNamespace(model=load_model(file), new=new) for file in sorted(old.glob("run/models/*"))[:2]]


@pytest.fixture
def assert_as_predicted():
    """Compare each patient's outputs, in the calculator's order, and flags with those of `predict`."""

    def check(case, answers, flags, ranges=None):
        """Without `ranges` it is a workbook, which refuses whatever `predict` imputes."""
        predicted = case.model.predict(case.new)
        outputs = calculator_of(case.model).outputs
        targets = {target.name: target for target in case.model.targets}
        if ranges is None:
            outputs = [output for output in outputs if not output.is_note]
        n_compared = 0
        for row, lines in predicted.groupby("row"):
            given, lines = answers[row - 1], lines.set_index("target")
            must_impute = ranges is None and lines["flags"].str.contains("imputed").any()
            if "next_test" in lines and lines.filter(like="p_").notna().any(axis=None):
                step, *results = given
                assert step == ("use the page to go on without a test" if must_impute else next_step(case.model, lines))
                assert must_impute or flags[row - 1].count("not used") <= lines["flags"].item().count("not used")
                if ranges is not None and lines.next_test.item():
                    assert "provisional" in given[1]
                    assert float(given[2]) == pytest.approx(lines[outputs[2].same_as.column].item(), abs=1e-9)
                    continue
            else:
                results = given
            if lines.predicted.isna().any() or must_impute:
                assert set(results) == {""} and flags[row - 1]
                if "next_test" in lines:
                    is_refused = lines["flags"].str.contains("too far|not apply|whole number|cannot be computed").item()
                    orders = [lines.next_test.item() != "", "needed next" in flags[row - 1]]
                    assert not (is_refused and any(orders))
                continue
            n_compared += 1
            for at, output in enumerate(outputs):
                if output.same_as:
                    name = output.same_as.target
                    assert_same(output, given[at], ranges and ranges[row - 1][at], lines.loc[name], targets[name])
            for flag in filter(None, "; ".join(lines["flags"]).split("; ")):
                column, problem = flag.split(": ", 1)
                assert case.model.schema.label(column) in flags[row - 1]
                assert problem.split(" is ")[-1] in flags[row - 1]
        assert n_compared >= 2

    return check


def next_step(model, lines):
    """A calculator's words for `next_test`."""
    labels = [model.schema.label(name) for name in filter(None, lines.next_test.item().split("; "))]
    return f"order {', '.join(labels)}" if labels else "no further test on this pathway"


def assert_same(output, given, given_range, line, target):
    expected = line[output.same_as.column]
    if output.levels:
        assert given == output.levels[output.same_as.texts.index(expected)]
        return
    assert float(given) == pytest.approx(expected, abs=1e-9)
    ranged_class = target.classes[target.thresholded_code] if target.is_binary else line.predicted
    if given_range and output.same_as.column == f"p_{ranged_class}" and not np.isnan(line.risk_low):
        assert given_range == pytest.approx([line.risk_low, line.risk_high], abs=1e-9)
