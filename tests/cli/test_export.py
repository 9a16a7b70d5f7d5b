import pytest


@pytest.mark.parametrize(("suffix", "start"), [(".html", b"<!DOCTYPE"), (".xlsx", b"PK")])
def test_export_writes_a_new_file_from_a_model_file_alone(suffix, start, config, run, cli, tmp_path):
    (model,) = run(config()).path.glob("models/planes.json")
    model, output = model.rename(tmp_path / "model.json"), tmp_path / f"calculator{suffix}"
    (tmp_path / "table.csv").unlink()
    assert cli("export", model, "--output", output).code == 0
    assert output.read_bytes().startswith(start)
    assert "is not overwritten" in cli("export", model, "--output", output).err
    assert "as .html or .xlsx" in cli("export", model, "--output", "calculator.pdf").err
