"""A run folder written by the first release must go on working. docs/formats.md says how it was made."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from gastudy import load_model
from gastudy.api import StudyResults
from gastudy.runfolder.folder import RunFolder

HERE = Path(__file__).parent
EXPECTED = pd.read_csv(HERE / "format_1_expected.csv")


@pytest.mark.parametrize("name", ["planes", "network", "committee", "majority", "logistic"])
def test_its_models_predict_as_they_did(name):
    expected = EXPECTED[EXPECTED["model"] == name]
    predicted = load_model(HERE / "format_1", name).predict(expected)
    assert predicted["predicted"].tolist() == expected["predicted"].tolist() != []
    assert predicted["p_VSD"].tolist() == pytest.approx(expected["p_VSD"].tolist(), abs=1e-9)


def test_it_still_gives_its_tables_and_a_report(cli, tmp_path):
    results = StudyResults(RunFolder.open(shutil.copytree(HERE / "format_1", tmp_path / "moved")))
    assert results.status == "complete" and len(results.fits) == 10
    auc = results.metrics.query("model == 'planes' and metric == 'auc'")["value"].item()
    done = cli("report", results.path, "--format", "markdown")
    assert done.code == 0 and f"{auc:.3f}" in done.out and "Simulated" in done.out
