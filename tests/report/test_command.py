import base64
import csv
import html
import io
import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import docx
import pytest
from matplotlib.image import imread
from rich.cells import cell_len

from gastudy.errors import InputError
from gastudy.report.comparison import compare, compare_for_journal
from gastudy.report.document import Bullets, Table
from gastudy.report.run import Run
from gastudy.report.writers.columns import fit_page
from gastudy.report.writers.word import to_docx
from gastudy.study.runfolder.folder import RunFolder

TEXT_FORMATS = ["terminal", "markdown", "csv", "latex", "html"]


@pytest.fixture
def blank_figures(monkeypatch):
    """One white pixel for every figure, where only the text is under test."""
    pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="
    monkeypatch.setattr("gastudy.report.drawing.render", lambda figure, kind: base64.b64decode(pixel))


def word_text(path):
    return " ".join(node.text or "" for node in docx.Document(path).element.iter("{*}t"))


@pytest.mark.parametrize("format", [*TEXT_FORMATS, "docx"])
def test_every_format_leads_with_the_answer_and_holds_no_id(binary, report, tmp_path, format, blank_figures):
    if format == "docx":
        report(binary, "--output", tmp_path / "a.docx")
        text = word_text(tmp_path / "a.docx")
    else:
        text = " ".join(report(binary, "--format", format).stdout.split())
    is_manuscript = format in ("docx", "latex")
    assert ("beat guessing?" in text) != is_manuscript
    answer = "area under the ROC curve (AUC) was" if is_manuscript else "Which measurements?"
    assert ("Search AUC" in text) != is_manuscript
    details = "Network size, time" if is_manuscript else "Search AUC"
    places = [text.index(words) for words in ("Simulated data", answer, "not a medical device", details)]
    assert places == sorted(places)
    assert "MRN7" not in text
    if format != "terminal":
        for words in (
            "Characteristics of the patients",
            "Patients needed to develop",
            "We analysed",
            "The TRIPOD+AI checklist",
        ):
            assert text.count(words) == 1, words


def test_the_saved_page_loads_nothing_and_neither_it_nor_a_figure_holds_an_id(binary):
    page = (binary.folder.path / "report.html").read_text(encoding="utf-8")
    assert {link[:5] for link in re.findall(r'(?:src|href)="([^"]*)"', page)} == {"data:", "#part", "#tabl", "#figu"}
    assert "<script" not in page
    pictures = [base64.b64decode(text) for text in re.findall(r'base64,([^"]*)"', page)]
    assert set(pictures) == {file.read_bytes() for file in (binary.folder.path / "figures").iterdir()}
    assert "MRN7" in (binary.folder.path / "predictions.csv").read_text()
    assert not any(b"MRN7" in content for content in [page.encode(), *pictures])


def test_awkward_names_stay_text(awkward, awkward_names, report, tmp_path, blank_figures):
    page = report(awkward, "--format", "html").stdout
    cells = [cell for row in csv.reader(io.StringIO(report(awkward, "--format", "csv").stdout)) for cell in row]
    report(awkward, "--output", tmp_path / "a.docx")
    terminal, word = " ".join(report(awkward).stdout.split()), word_text(tmp_path / "a.docx")
    for name in awkward_names:
        assert f"<td>{html.escape(name)}</td>" in page
        assert name in cells or f"'{name}" in cells
        assert name in word
        assert name in terminal
    assert "<b>" not in page
    assert "<script" not in page
    assert not [cell for cell in cells if cell.startswith(("=", "@"))]


def test_the_terminal_report_is_short_and_needs_no_heavy_import(binary):
    script = (
        "import sys; from gastudy.cli import app; app(sys.argv[1:], standalone_mode=False);"
        "assert not {'matplotlib', 'sklearn', 'docx', 'jinja2'} & set(sys.modules)"
    )
    command = [sys.executable, "-X", "utf8", "-c", script, "report", binary.folder.path]
    lines = subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout.splitlines()
    assert len(lines) < 130
    assert max(map(cell_len, lines)) <= 80
    assert "\x1b" not in "".join(lines)


def test_an_unfinished_run_says_so_first(plain, report, tmp_path):
    shutil.copy(plain.folder.path / "config.yaml", tmp_path)
    (tmp_path / "run.json").write_text(json.dumps(plain.manifest | {"status": "interrupted"}))
    for format in TEXT_FORMATS:
        text = " ".join(report(tmp_path, "--format", format).stdout.split())
        assert "This run is unfinished" in text.partition("120 patients")[0]
        assert "gastudy resume" in text
        assert "AUC" not in text


def test_a_folder_may_lack_its_predictions_but_not_its_results(plain, report, tmp_path):
    copy = shutil.copytree(plain.folder.path, tmp_path / "copy")
    (copy / "predictions.csv").unlink()
    without_predictions = Run(RunFolder.open(copy))
    assert without_predictions.tested_patients(without_predictions.targets[0]) == 120
    assert "confusion matrix" in report(copy, "--format", "markdown").stdout
    assert "lacks its predictions.csv" in report(copy, plain, "--format", "markdown").stdout
    (copy / "metrics.csv").write_text((copy / "metrics.csv").read_text().replace(",", ";"))
    with pytest.raises(InputError, match=r"metrics\.csv: lacks the column"):
        report(copy)


def test_bare_report_takes_the_newest_run_and_says_which(plain, report, tmp_path):
    with pytest.raises(InputError, match="holds no run"):
        report("--runs-dir", tmp_path)
    result = report("--runs-dir", plain.folder.path.parent)
    assert plain.folder.path.name in result.stderr
    assert "beat guessing?" in result.stdout


def test_word_goes_into_the_run_folder_but_never_over_an_edited_file(plain, report, blank_figures):
    report(plain, "--format", "docx")
    (plain.folder.path / "report.docx").write_text("edited")
    with pytest.raises(InputError, match="--overwrite"):
        report(plain, "--format", "docx")
    assert (plain.folder.path / "report.docx").read_text() == "edited"


def test_png_files_are_300_dpi(failed, report, tmp_path):
    report(failed, "--png", tmp_path)
    assert imread(tmp_path / "roc.png").shape[1] == 6.7 * 300


def tables(blocks):
    return {block.name: block for block in reversed(blocks) if isinstance(block, Table)}


def test_runs_on_the_same_splits_are_paired(binary, plain):
    found = tables(compare([plain, binary]))
    settings = {row[0]: row[1:] for row in found["settings"].rows}
    assert settings["evaluation.permutations"] == ["2", "0"]
    assert settings["models.planes.select.max_features"] == ["–", "3"]
    assert not {"seed", "data.path", "data file"} & set(settings)

    before, after = (run.metric("planes", run.targets[0], "auc").value for run in (plain, binary))
    *names, gain, _ = found["differences"].rows[0]
    assert names == ["planes", "planes", "AUC"]
    assert gain.value == pytest.approx(after - before)
    assert gain.low < gain.value < gain.high


def test_other_splits_or_data_are_shown_but_not_paired(plain, awkward, failed, make_run, report):
    runs = [plain, make_run(evaluation={"repeats": 2}, seed=1), awkward, failed]
    blocks = compare(runs)
    assert "differences" not in tables(blocks)
    assert [row[1] for row in tables(blocks)["metrics"].rows if row[0] == "logistic"] == ["Run 1", "Run 2", "Run 4"]
    changes = [row[0] for row in tables(blocks)["sensitivity_analysis"].rows]
    assert changes[1] == "Run 2: Seed: 1; permutations: 0"
    assert changes[2].startswith("Run 3: Tested on table.csv") and "repeats" not in changes[2]
    (reasons,) = (block.items for block in blocks if isinstance(block, Bullets))
    for reason, words in zip(reasons, ["splits differ", "data differ", "no scored model"], strict=True):
        assert words in reason
    assert report(*runs).stdout.index("Run 4: 4 fits failed") < 40


def test_a_sensitivity_analysis_says_in_words_what_each_run_changes(make_run, planted_table, report):
    planted_table.loc[:9, "down"] = None
    models = {"equation": {"type": "logistic", "features": ["up", "down"]}}
    data = {"target": "outcome", "id": "record", "columns": {"up": {"label": "Urea", "unit": "mmol/L"}}}
    changes = [{}, {"where": ["up < 12"]}, {"complete_cases": True}]
    runs = [make_run(planted_table, data | change, models=models, baselines=[]) for change in changes]
    runs.append(make_run(planted_table, data, models={"equation": {"type": "logistic", "features": ["up"]}}))
    (table,) = tables(compare_for_journal(runs)).values()
    assert [row[:2] for row in table.rows] == [
        ["Main analysis", 120],
        ["Only urea below 12 mmol/L", (planted_table["up"] < 12).sum()],
        ["Complete cases", 110],
        ["Without down", 120],
    ]
    assert table.columns[-1].startswith("down, per") and table.rows[-1][-1] == "–"
    assert "Run " not in report(*runs, "--format", "latex").stdout

    wide = replace(table, columns=[*table.columns, "a", "b", "c"], rows=[[*row, *[row[-2]] * 3] for row in table.rows])
    assert len(fit_page(wide)) > 1
    assert len(docx.Document(io.BytesIO(to_docx([wide], {}))).tables) == 1


def test_a_finished_run_takes_labels_and_stays_as_it_was(plain, report, tmp_path):
    before = (plain.folder.path / "run.json").read_bytes()
    (tmp_path / "labels.yaml").write_text("data: {columns: {UP: {label: Urea, unit: mmol/L, scale: 9}}}")
    assert "Urea (mmol/L)" in report(plain, "--format", "latex", "--labels", tmp_path / "labels.yaml").stdout
    assert (plain.folder.path / "run.json").read_bytes() == before
