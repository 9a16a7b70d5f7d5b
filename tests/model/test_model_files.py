import csv
import io
import json
import subprocess
import sys
from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pytest

from gastudy import InputError, api, load_model
from gastudy.study.config.study import load_config
from gastudy.study.pipeline import train
from gastudy.study.plan import Fit, prepare
from gastudy.terminal import PlainConsole

MODELS = {
    "planes": {"type": "hyperplane", "preset": "paper", "generations": 2, "features": ["a", "b", "ward"]},
    "tuned_planes": {"type": "hyperplane", "features": ["noise_0", "b"]},
    "network": {"type": "backprop", "select": {"method": "divergence", "max_features": 1}},
    "paper_network": {"type": "backprop", "preset": "paper", "epochs": 20, "features": ["noise_1", "noise_2"]},
    "committee": {"type": "committee", "hyperplanes": 1, "backprops": 1, "features": ["a", "noise_0"]},
}
PREDICT_ALL = """
import json, sys, gastudy
shares = {name: gastudy.load_model("run", name).predict("new.csv")["p_ill"].tolist() for name in sys.argv[1:]}
assert "sklearn" not in sys.modules
print(json.dumps(shares))
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory, write_study, patients):
    """A moved run folder whose table has been deleted, new patients, and what the fitted models said of them."""
    home = tmp_path_factory.mktemp("models")
    table = patients().assign(ward=list("xyz") * 20, record=[f"R{number:03}" for number in range(60)])
    table.loc[::9, "a"] = np.nan
    sections = {"data": {"id": "record", "note": "Simulated data."}, "evaluation": {"folds": 2}, "models": MODELS}
    file = write_study(home, table, baselines=["majority", "logistic", "lasso", "forest"], **sections)
    study = prepare(load_config(file))
    fitted = {}
    for name in [*MODELS, "majority", "logistic", "lasso"]:
        (trained,) = train(study, study.config.recipes[name], study.cohort, study.seed(Fit(name, 0, 0, 0)))
        fitted[name] = trained.part.probabilities(study.cohort.features)[0][:, 0].tolist()
    (home / "fitted.json").write_text(json.dumps(fitted))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "_write_report", lambda path, *_: path)
        api.run_study(file, jobs=1, runs_dir=home, quiet=True).rename(home / "run")
    (home / "table.csv").unlink()
    table.drop(columns="outcome").iloc[:, ::-1].to_csv(home / "new.csv", index=False)
    return home


def test_every_model_type_predicts_alike_in_a_new_process_without_scikit_learn(home):
    fitted = json.loads((home / "fitted.json").read_text())
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", PREDICT_ALL, *fitted], cwd=home))
    for name, shares in fitted.items():
        np.testing.assert_allclose(loaded[name], shares, rtol=0, atol=1e-9)


def test_only_the_selected_columns_are_needed(home):
    model, new = load_model(home / "run/models/network.json"), pd.read_csv(home / "new.csv")
    (feature,) = model.features
    assert model.predict(new[[feature, "record"]]).equals(model.predict(home / "new.csv"))
    with pytest.raises(InputError, match=feature):
        model.predict(new.drop(columns=feature))


def test_doubtful_values_are_flagged_by_row(cli, home, tmp_path):
    (tmp_path / "few.csv").write_text("record,ward,b,a\n007,x,0,0\n008,x,0,\n009,icu,0,0\n010,x,99,0\n")
    done = cli("predict", home / "run", "few.csv", "--model", "planes")
    lines = list(csv.DictReader(io.StringIO(done.out)))
    assert list(lines[0]) == ["row", "id", "target", "predicted", "p_ill", "p_well", "flags", "risk_low", "risk_high"]
    assert [line["id"] for line in lines] == ["007", "008", "009", "010"]
    assert [line["flags"].split(":")[0] for line in lines] == ["", "a", "ward", "b"]
    assert "3 of 4 rows" in done.err and "Simulated data." in done.err


@pytest.mark.parametrize(
    ("name", "read"), [("out.csv", pd.read_csv), ("out.XLSX", partial(pd.read_excel, engine="openpyxl"))]
)
def test_an_output_file_is_never_overwritten(cli, home, tmp_path, name, read):
    assert cli("predict", home / "run", home / "new.csv", "--output", name).code == 0
    expected = load_model(home / "run").predict(home / "new.csv")
    np.testing.assert_allclose(read(tmp_path / name)["p_ill"], expected["p_ill"])
    written = (tmp_path / name).read_bytes()
    again = cli("predict", home / "run", home / "new.csv", "--output", name, "--model", "lasso")
    assert again.code == 2 and "not overwritten" in again.err and (tmp_path / name).read_bytes() == written


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "plane"], "Did you mean 'planes'"),
        (["--model", "forest"], "is not saved"),
        (["--output", "out.pdf"], ".csv or .xlsx"),
        (["--output", "absent/out.csv"], "cannot be written"),
    ],
)
def test_bad_options_are_refused(cli, home, options, message):
    done = cli("predict", home / "run", home / "new.csv", *options)
    assert (done.code, done.out) == (2, "") and message in done.err


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "[]", "damaged"),
        (lambda text: text.replace("7", "8", 1), "checksum"),
        (lambda text: text.replace('"format": 3', '"format": 4'), "newer gastudy"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(home, tmp_path, damage, message):
    text = (home / "run/models/planes.json").read_text(encoding="utf-8")
    (tmp_path / "model.json").write_text(damage(text), encoding="utf-8")
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "model.json")


def test_laying_a_file_out_anew_does_not_damage_it(home, tmp_path):
    content = json.loads((home / "run/models/planes.json").read_bytes())
    (tmp_path / "model.json").write_text(json.dumps(content, sort_keys=True, indent=4), newline="\r\n")
    assert load_model(tmp_path / "model.json").features == ["a", "b", "ward"]


NAMES = ["Glucose [mg/dL]", "[/]", "=1+1", "<b>", "50%_a&b$", "Yaş", "Возраст", "孕周"]


def test_awkward_names_stay_text_and_no_output_holds_a_formula(cli, run, config, tmp_path):
    code = np.arange(48) % 8
    table = pd.DataFrame(np.random.default_rng(0).normal(4 * np.eye(8)[code], 0.3), columns=NAMES)
    table["@class"], table["id"] = np.array(NAMES)[code], [f"=A{row}" for row in range(48)]
    models = {"m": {"type": "backprop", "select": "divergence"}}
    results = run(config(table, data={"target": "@class", "id": "id"}, models=models))
    assert set(results.selected["feature"]) == set(results.predictions["predicted"]) == set(NAMES)
    assert set(results.model().features) == set(results.metrics["class"]) - {""} == set(NAMES)

    for output in ("out.csv", "out.xlsx"):
        assert cli("predict", results.path, "table.csv", "--output", output).code == 0
    for file in [tmp_path / "out.csv", *results.path.rglob("*.csv")]:
        cells = [cell for line in csv.reader(io.StringIO(file.read_text(encoding="utf-8"))) for cell in line]
        assert not any(cell.startswith(("=", "@")) for cell in cells), file
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert not any(cell.data_type == "f" for line in sheet for cell in line)
    assert [cell.value for cell in sheet["D"][1:9]] == NAMES


def test_the_terminal_reads_nothing_into_users_text(capsys):
    PlainConsole().print(*NAMES, ":a:", "\x1b[2J", soft_wrap=True)
    assert capsys.readouterr().out == " ".join([*NAMES, ":a:", "\ufffd[2J\n"])
