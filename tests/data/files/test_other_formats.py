"""Workbooks, SPSS and Stata files."""

import zipfile

import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlwt
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow

from gastudy.errors import InputError


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_a_table_set_into_a_sheet(suffix, tmp_path, clinic, load, assert_reads_as):
    path = tmp_path / f"book.{suffix}"
    with pd.ExcelWriter(path, engine={"xlsx": "openpyxl", "ods": "odf"}[suffix]) as book:
        pd.DataFrame({"variable": ["age", "dx"], "meaning": ["years", "diagnosis"]}).to_excel(book, sheet_name="Codes")
        pd.DataFrame({"Registry 2024": []}).to_excel(book, sheet_name="Data", index=False)
        clinic().to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=1)
    cohort = load(path)
    assert_reads_as(cohort, clinic())
    assert cohort.description["sheet"] == "Data"


def test_xls(tmp_path, clinic, load, assert_reads_as):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for row, values in enumerate([list(clinic()), *clinic().to_numpy().tolist()]):
        for column, value in enumerate(values):
            sheet.write(row, column, "" if pd.isna(value) else value)
    book.save(tmp_path / "book.xls")
    assert_reads_as(load(tmp_path / "book.xls"), clinic())


def test_sheets_are_never_guessed(tmp_path, clinic, load, assert_reads_as):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        clinic().to_excel(book, sheet_name="2023", index=False)
        clinic(seed=1).to_excel(book, sheet_name="2024", index=False)
    with pytest.raises(InputError, match=r"'2023', '2024'. Name one in data.sheet"):
        load(path)
    with pytest.raises(InputError, match="no sheet '2O24'"):
        load(path, sheet="2O24")
    assert_reads_as(load(path, sheet="2024"), clinic(seed=1))


def test_a_stray_word_is_named_by_its_column_and_row(tmp_path, clinic, load):
    table = clinic().astype(object)
    table.loc[4, "glucose"] = "pending"
    table.to_excel(tmp_path / "book.xlsx", index=False)
    with pytest.raises(InputError, match=r"'glucose': 'pending'.* on row 6\."):
        load(tmp_path / "book.xlsx")


def test_merged_ids_hold_for_each_row(tmp_path, clinic, load):
    table = clinic().assign(patient=[row // 3 for row in range(30)], seen=pd.date_range("2020", periods=30))
    table.set_index(["patient", "seen"]).to_excel(tmp_path / "book.xlsx", merge_cells=True)
    cohort = load(tmp_path / "book.xlsx")
    assert cohort.groups.tolist() == table.patient.tolist()
    assert {"column": "seen", "reason": "dates or times"} in cohort.description["left_out"]


def test_a_far_flung_cell_is_refused_before_it_fills_the_memory(tmp_path, load):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "dx", 1
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match=r"limit exceeded.*a stray cell far from the table"):
        load(tmp_path / "book.xlsx")


@pytest.mark.parametrize(("rows", "columns", "cell"), [(900_000, 9000, 1.5), (10_000, 10, "a" * 20_000)], ids="ab")
def test_so_is_an_ods_cell_that_is_repeated_too_often(rows, columns, cell, tmp_path, load):
    pd.DataFrame({"dx": [cell]}).to_excel(tmp_path / "small.ods", index=False, header=False, engine="odf")
    repeats = b'<table:table-row table:number-rows-repeated="%d">' % rows
    repeats += b'<table:table-cell table:number-columns-repeated="%d"' % columns
    with zipfile.ZipFile(tmp_path / "small.ods") as small, zipfile.ZipFile(tmp_path / "book.ods", "w") as book:
        for name in small.namelist():
            book.writestr(name, small.read(name).replace(b"<table:table-row><table:table-cell", repeats))
    with pytest.raises(InputError, match="past the limit"):
        load(tmp_path / "book.ods")


def write_xls(path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    sheet.write(0, 0, "age")
    sheet.write(0, 1, "stenosis")
    for row, share in enumerate([0.6, 0.6, 0.05], 1):
        sheet.write(row, 0, 0.5)
        sheet.write(row, 1, share, xlwt.easyxf(num_format_str="0%"))
    sheet.row(3).hidden = True
    book.save(path)


def write_ods(path):
    def row(*cells, **about):
        made = TableRow(**about)
        for kind, value in cells:
            made.addElement(TableCell(valuetype=kind, **{"stringvalue" if kind == "string" else "value": value}))
        sheet.addElement(made)

    book, sheet = OpenDocumentSpreadsheet(), Table(name="Data")
    row(("string", "age"), ("string", "stenosis"))
    row(("float", 0.5), ("percentage", 0.6), numberrowsrepeated=2)
    row(("float", 0.5), ("percentage", 0.05), visibility="collapse")
    book.spreadsheet.addElement(sheet)
    book.save(path)


@pytest.mark.parametrize(("suffix", "write"), [("xls", write_xls), ("ods", write_ods)])
def test_percentages_and_hidden_rows_are_seen_in_any_workbook(suffix, write, tmp_path, table_of):
    write(path := tmp_path / f"book.{suffix}")
    table = table_of(path)
    assert [table.column(name).numbers.tolist() for name in table.positions] == [[0.5] * 3, [60, 60, 5]]
    assert "were read like the others: 1 (row 4)" in table.notes[0]


def test_a_workbook_that_expands_hugely(tmp_path, load):
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", f"<si><t>{'a' * 100_000}</t></si>")
        archive.writestr("xl/worksheets/sheet1.xml", '<c r="A1" t="s"><v>0</v></c>' * 11_000)
    with pytest.raises(InputError, match="past the limit"):
        load(tmp_path / "book.xlsx")


@pytest.mark.parametrize(("suffix", "write"), [("sav", pyreadstat.write_sav), ("dta", pyreadstat.write_dta)])
def test_statistics_files_use_their_labels(suffix, write, tmp_path, save, clinic, load, assert_reads_as):
    table, path = clinic(), tmp_path / f"table.{suffix}"
    labels = {"sex": {0: "female", 1: "male"}, "age": {int(table.age[0]): "reference age"}}
    write(table.assign(sex=(table.sex == "male").astype(int)), str(path), variable_value_labels=labels)
    assert_reads_as(load(path), table)
    with pytest.raises(InputError, match="cannot be read as an SPSS, Stata or SAS file"):
        load(save("age,dx", f"broken.{suffix}"))
