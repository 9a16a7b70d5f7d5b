def test_export_writes_new_files_from_a_model_file_alone(config, run, cli, tmp_path):
    folder = run(config(evaluation={"folds": 2, "panel_curve": False})).path
    model = (folder / "models/planes.json").rename(tmp_path / "model.json")
    (tmp_path / "table.csv").unlink()
    for name, start in (("calculator.html", b"<!DOCTYPE"), ("calculator.xlsx", b"PK")):
        assert cli("export", model, "--output", name).code == 0
        assert (tmp_path / name).read_bytes().startswith(start)
    assert "is not overwritten" in cli("export", model, "--output", "calculator.html").err
    assert "as .html or .xlsx" in cli("export", model, "--output", "calculator.pdf").err
