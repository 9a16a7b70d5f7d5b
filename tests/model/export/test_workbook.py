"""The workbook, recalculated by LibreOffice."""

import io
import shutil
import subprocess

import openpyxl
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from gastudy import load_model
from gastudy.errors import InputError
from gastudy.model.export import workbook
from gastudy.model.export.about import about
from gastudy.model.export.calculator import calculator_of


@pytest.fixture(autouse=True)
def few_rows(monkeypatch):
    monkeypatch.setattr(workbook, "_MOST_ROWS", 28)


def filled_in(model, table):
    calculator = calculator_of(model)
    book = openpyxl.load_workbook(io.BytesIO(workbook.to_workbook(calculator, about(model))))
    for row, patient in enumerate(table.to_dict("records"), start=4):
        book["Patients"].cell(row, 1, f"P{row}")
        for column, field in enumerate(calculator.fields, start=2):
            if not pd.isna(value := patient.get(field.name)):
                book["Patients"].cell(row, column, value).data_type = "s" if isinstance(value, str) else "n"
    return book


def test_the_formulas_give_what_predict_gives_and_nothing_for_a_bad_entry(
    cases, study, tmp_path, assert_as_predicted, doubtful_patients
):
    if not (program := shutil.which("soffice")):
        pytest.skip("needs LibreOffice's soffice")
    bad = doubtful_patients.loc[[0, 0, 0]].reset_index(drop=True)
    bad.loc[0, "age"], bad.loc[1, "gene"], bad.loc[2, "smoker"] = "6O", "aA", None
    books = [*(filled_in(case.model, case.new) for case in cases), filled_in(load_model(study, "whole"), bad)]
    files = [tmp_path / f"{number}.xlsx" for number in range(len(books))]
    for book, file in zip(books, files, strict=True):
        book.save(file)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [program, profile, "--headless", "--convert-to", "xlsx", "--outdir", tmp_path / "out", *files]
    subprocess.run(command, check=True, capture_output=True)

    def patients(file):
        sheet = CalamineWorkbook.from_path(tmp_path / "out" / file.name).get_sheet_by_index(0, load_merged_cells=False)
        _, _, header, *rows = sheet.to_python(skip_empty_area=False)
        return [dict(zip(header, row, strict=True)) for row in rows]

    for case, file in zip(cases, files, strict=False):
        answers = patients(file)
        labels = [output.label for output in calculator_of(case.model).outputs if not output.is_note]
        outputs = [[row[label] for label in labels] for row in answers]
        assert_as_predicted(case, outputs, [row["Flags"] for row in answers])
    risk = calculator_of(load_model(study, "whole")).outputs[0].label
    assert [(row[risk], row["Flags"]) for row in patients(files[-1])[:4]] == [
        ("", "age: not a number"),
        ("", "gene: choose from the list"),
        ("", "smoker: fill it in, or use the page, which can impute it"),
        ("", ""),
    ]


def test_names_and_labels_are_text_and_in_no_formula(study):
    book = filled_in(load_model(study, "whole"), pd.DataFrame())
    cells = [cell for sheet in book for row in sheet.rows for cell in row if isinstance(cell.value, str)]
    assert {'=HYPERLINK("x","{row}")&1', "=1+1"} <= {cell.value for cell in cells if cell.data_type == "s"}
    assert not any('"' in cell.value.replace('""', "") for cell in cells if cell.data_type == "f")


def test_the_zone_fits_its_column(pathway):
    sheet = filled_in(pathway, pd.DataFrame())["Patients"]
    (zone,) = (cell for cell in sheet[3] if cell.value == "Zone")
    assert sheet.column_dimensions[zone.column_letter].width > len("undecided (15% to 80%)")


def test_a_model_too_large_for_a_sheet_is_sent_to_the_page(study, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_FORMULAS_PER_PATIENT", 10)
    with pytest.raises(InputError, match=r"Export it as \.html"):
        filled_in(load_model(study, "whole"), pd.DataFrame())
