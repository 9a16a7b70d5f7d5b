"""`gastudy validate`, and what a model file remembers of its study."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score

from gastudy import InputError, api, load_model, validate_model
from gastudy.study.runfolder.folder import RunFolder
from tests.frames import rows_with

NETWORK = {"type": "backprop", "init": "random"}
OVERFITTED = {"type": "backprop", "preset": "paper", "epochs": 60}


@pytest.fixture(scope="module")
def developed(tmp_path_factory, write_study, patients):
    """A run whose table is gone, but for a copy."""
    folder = tmp_path_factory.mktemp("developed")
    models = {"net": NETWORK, "overfitted": OVERFITTED}
    file = write_study(folder, patients(rows=300, shift=1), data={"positive": "ill"}, models=models)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "_write_report", lambda path, *_: api.StudyResults(RunFolder.open(path)))
        results = api.run_study(file, jobs=1, runs_dir=folder, quiet=True)
    (folder / "table.csv").rename(folder / "copy.csv")
    return results


def overall(results, metric):
    return rows_with(results.metrics, metric=metric, class_="").set_index("model")["value"]


@pytest.mark.usefixtures("without_report")
def test_a_model_file_alone_is_scored_as_scikit_learn_would(developed, patients, save, tmp_path):
    other = patients(rows=400, shift=0.7, seed=5)
    file = Path(shutil.copy(developed.path / "models/net.json", tmp_path))
    in_tenths = save(other.assign(a=(other["a"] / 10).round(5)).rename(columns={"outcome": "diagnosis"}))
    said = {"data.target": "diagnosis", "data.columns.a.scale": 10}
    results = validate_model(file, in_tenths, said, runs_dir=tmp_path / "runs", quiet=True)

    risk, is_ill = load_model(file).predict(other)["p_ill"].to_numpy(), other["outcome"] == "ill"
    assert results.predictions["p_ill"].tolist() == approx(risk)
    assert overall(results, "auc").item() == approx(roc_auc_score(is_ill, risk))
    assert overall(results, "brier").item() == approx(brier_score_loss(is_ill, risk))
    assert overall(results, "observed_expected").item() == approx(is_ill.mean() / risk.mean())
    refit = LogisticRegression(C=np.inf, tol=1e-9).fit(np.log(risk / (1 - risk))[:, None], is_ill)
    assert results.tables["recalibration"]["value"].tolist() == approx([*refit.intercept_, *refit.coef_[0]], abs=1e-4)
    counts = results.tables["class_counts"]
    assert (counts["rows"].tolist(), counts["test_rows"].tolist()) == ([120, 180], [160, 240])
    assert results.tables["best"].empty and results.model().to_dict() == load_model(file).to_dict()


def test_the_command_reports_the_two_cohorts_side_by_side(developed, patients, save, cli):
    done = cli("validate", developed.path, save(patients(rows=130, seed=5)), "--model", "net")
    assert done.code == 0 and "130 patients" in done.out
    text = cli("report", "--format", "markdown").out
    assert any("300" in line and "130" in line for line in text.splitlines() if line.startswith("|"))
    assert "best of" not in text and "nan" not in text.split()


@pytest.mark.filterwarnings("ignore:Python 3.14 will")
@pytest.mark.parametrize("source", ["run", "run/models/gabp.json"])
def test_a_format_1_model_can_be_validated(source, cli, tmp_path):
    tests = Path(__file__).parents[1]
    shutil.unpack_archive(tests / "study/runfolder/format_1/two_class.tar.xz", tmp_path / "sample")
    header, *rows = (tests.parent / "datasets/heart_disease.csv").read_text().splitlines(keepends=True)
    (tmp_path / "others.csv").write_text("".join([header, *rows[150:]]))
    done = cli("validate", tmp_path / "sample" / source, "others.csv")
    assert done.code == 0 and "147 patients" in done.out
    assert "None" not in cli("report", "--format", "markdown").out.replace("None:", "")
    assert "identical predictions" in cli("report", *[*(tmp_path / "runs").iterdir()] * 2).out


def test_tables_that_cannot_validate_are_refused(developed, patients, save, tmp_path):
    for table, message in [
        (developed.path.parent / "copy.csv", "developed on 300 of these very rows"),
        (save(rows_with(patients(seed=5), outcome="ill")), "single class"),
    ]:
        with pytest.raises(InputError, match=message):
            validate_model(developed.path, table, runs_dir=tmp_path / "runs")
    assert not (tmp_path / "runs").exists()


def test_calibration_is_measured(developed):
    slopes = overall(developed, "calibration_slope")
    for name, words in [("net", "not shown to be right or wrong"), ("overfitted", "too extreme")]:
        model = load_model(developed.path / f"models/{name}.json")
        said = " ".join(model.describe())
        assert words in said and f"slope {slopes[name]:.2f}" in said and "prevalence (40% “ill”)" in said
        assert not model.calibrated


def test_an_external_test_picks_no_model(run, config, patients, tmp_path):
    patients(seed=1).to_csv(tmp_path / "other.csv", index=False)
    models = {"blind": NETWORK | {"features": ["noise_0"]}, "seeing": NETWORK}
    results = run(config(evaluation={"test_path": "other.csv"}, models=models))
    assert overall(results, "auc").idxmax() == "seeing"
    assert results.tables["best"].empty and results.model().name == "blind"


def test_models_of_different_studies_are_paired_on_one_validation_table(developed, run, config, patients, save, cli):
    other, table = run(config(patients(seed=3), data={"positive": "ill"})), save(patients(130, seed=5), "new.csv")
    validations = [validate_model(study.path, table, quiet=True).path for study in (developed, other)]
    assert "Run 2 minus Run 1" in cli("report", *validations).out
    assert other.path.name in cli("rank-features", "--resamples", 0).out
    assert "Give its table" in cli("rank-features", validations[0]).err


def test_a_validation_with_centres_and_follow_up(run, config, followed_patients, save, cli):
    data = {"positive": "dead", "time": "years", "horizon": 2, "centre": "site", "drop": ["risk"]}
    study, other = run(config(followed_patients(), data=data)), followed_patients(400, seed=1)
    assert "Its risks are of the event by 2 years." in study.model().describe()
    validate_model(study.path, save(other, "new.csv"), quiet=True)
    assert "Does it hold across centres?" in cli("report", "--format", "markdown").out

    cut_short = (other["years"] > 1.9) & (other.index > 20)
    other.loc[cut_short, "outcome"], other.loc[cut_short, "years"] = "alive", other["years"] / 3.5 * 1.9
    with pytest.raises(InputError, match=r"were followed to 2, too few .* the model's unit"):
        validate_model(study.path, save(other, "short.csv"), quiet=True)
