from pathlib import Path


def test_export_writes_new_files_from_a_model_file_alone(config, run, cli, tmp_path):
    folder = run(config(evaluation={"folds": 2, "panel_curve": False})).path
    model = (folder / "models/planes.json").rename(tmp_path / "model.json")
    (tmp_path / "table.csv").unlink()
    for name, start in (("calculator.html", b"<!DOCTYPE"), ("calculator.xlsx", b"PK")):
        assert cli("export", model, "--as-is", "--output", name).code == 0
        assert (tmp_path / name).read_bytes().startswith(start)
    assert "is not overwritten" in cli("export", model, "--as-is", "--output", "calculator.html").err
    assert "as .html or .xlsx" in cli("export", model, "--as-is", "--output", "calculator.pdf").err


def test_export_asks_for_labels_and_takes_its_own_lines_without_a_new_run(write_study, patients, run, cli, tmp_path):
    table = patients().select_dtypes("number").iloc[:, :1].set_axis(["bili"], axis=1)
    table["sex"] = [0, 1] * (len(table) // 2) + [0] * (len(table) % 2)
    table["outcome"] = (table.bili.rank() + 30 * (table.index % 3)).gt(len(table) / 2 + 30).astype(int)
    settings = {"evaluation": {"folds": 2, "panel_curve": False}, "models": {"equation": {"type": "logistic"}}}
    folder = run(write_study(tmp_path, table, data={"positive": "1"}, **settings)).path

    asked = cli("export", folder, "-o", "page.html")
    assert asked.code == 2 and not Path("page.html").exists()
    lines = asked.err[asked.err.index("data:\n") :]
    Path("labels.yaml").write_text(lines)
    assert cli("export", folder, "-o", "page.html", "--labels", "labels.yaml").code == 2

    for word in ("relapse", "Bilirubin", "Sex"):
        lines = lines.replace("LABEL", word, 1)
    Path("labels.yaml").write_text(lines.replace("MEANING", "male", 1).replace("MEANING", "female"))
    unit = "data.columns.bili.unit=mg/dL"
    assert cli("export", folder, "-o", "page.html", "--labels", "labels.yaml", "--set", unit).code == 0
    page = Path("page.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("<h1>Risk of relapse</h1>", "Bilirubin <span>(mg/dL)", '"1">female<'))
    assert cli("export", folder, "-o", "other.html", "--set", "data.columns.bili.scale=17").code == 2
