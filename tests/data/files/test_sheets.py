"""A sheet is read as its user sees it, and what they cannot see is said."""

from datetime import timedelta

import numpy as np
import openpyxl
import pytest
import xlsxwriter


@pytest.fixture
def sheet(tmp_path, clinic):
    """A workbook whose second sheet holds the clinic in A1:F31, which `change` may write to."""

    def make(change, table=None):
        table = clinic() if table is None else table
        with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
            book.add_worksheet("Empty")
            page = book.add_worksheet("Data")
            for row, values in enumerate([list(table), *table.astype(object).fillna("").to_numpy().tolist()]):
                page.write_row(row, 0, values)
            change(page, lambda code: book.add_format({"num_format": code}))
        return tmp_path / "book.xlsx"

    return make


def test_a_row_of_formulas_over_the_patients_is_no_patient(sheet, table_of):
    def change(page, _):
        for at, letter in enumerate("ABCDEF"):
            page.write_formula(31, at, f'=COUNTIF({letter}2:{letter}31,">50")', None, 7)

    table = table_of(sheet(change))
    assert (len(table.rows), table.notes) == (30, ["Skipped row 32: formulas that sum up other rows."])


def test_patients_with_formulas_stay(sheet, table_of):
    def change(page, _):
        for row in range(2, 32):
            page.write_formula(f"A{row}", f"=MAX(A$1:A{row - 1})+1", None, row - 1)
            for letter in "CDE":
                page.write_formula(
                    f"{letter}{row}", f"=RANK(B{row},B$2:B$31)+SUM(Empty!{letter}40:{letter}50)", None, 3
                )

    table = table_of(sheet(change))
    assert (len(table.rows), table.notes) == (30, [])


def test_errors_and_unsaved_formulas_are_missing_and_counted(tmp_path, clinic, table_of):
    clinic().to_excel(tmp_path / "book.xlsx", index=False)
    book = openpyxl.load_workbook(tmp_path / "book.xlsx")
    book.active["C2"], book.active["C3"], book.active["D4"] = "#REF!", "#DIV/0!", "=A4*2"
    book.save(tmp_path / "book.xlsx")
    table = table_of(tmp_path / "book.xlsx")
    assert np.isnan(table.column("glucose").numbers).nonzero()[0].tolist() == [0, 1]
    assert table.notes[0] == "Cells that hold an error such as #REF! count as missing: 2, in 'glucose'."
    assert table.notes[1].startswith("Cells that hold a formula with no result count as missing: 1, in 'cost'.")


def test_hidden_rows_and_columns_are_read_and_counted(sheet, load):
    def change(page, _):
        page.set_column("C:D", options={"hidden": True})
        for row in (3, 4, 50):
            page.set_row(row, options={"hidden": True})

    description = load(sheet(change)).description
    assert description["rows_read"] == 30
    assert "read like the others: 2 (row 4, row 5)" in description["notes"][0]
    assert description["notes"][1].endswith("'glucose', 'cost'.")


@pytest.mark.parametrize(
    ("code", "stored", "text", "number", "unit"),
    [
        ("0%", 0.6, "60%", 60, "%"),
        ("0.0%;[Red]-0.0%", 0.07, "7%", 7, "%"),
        ('0"%"', 60, "60", 60, ""),
        ("00000", 42, "00042", 42, ""),
        ("0.00", 1.234, "1.234", 1.234, ""),
        ("[h]:mm", timedelta(hours=26, minutes=30), "26.5 h", 26.5, "h"),
    ],
)
def test_a_number_is_read_as_it_is_shown(code, stored, text, number, unit, sheet, table_of):
    table = table_of(sheet(lambda page, style: page.write_column("C2", [stored] * 30, style(code))))
    column = table.column("glucose")
    assert (column.kind, column.texts[0], column.numbers[0], column.unit) == ("number", text, number, unit)
    assert table.notes == ["Durations were read in hours, in 'glucose'."] * (unit == "h")
