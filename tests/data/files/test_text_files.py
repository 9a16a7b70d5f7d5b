"""Text files as people save them read as the clean one does, or get a message that names the cause."""

import csv
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gastudy.data.cohort.settings import ReadingSettings
from gastudy.data.files import grid, limits
from gastudy.data.files.table import read_table
from gastudy.errors import InputError


def text(table, **options):
    return table.to_csv(index=False, lineterminator="\n", **options)


def insert(table, position, line):
    lines = text(table).splitlines()
    return "\n".join([*lines[:position], line, *lines[position:]])


def german(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


FORMS = {
    "clean": text,
    "semicolons": lambda t: text(t, sep=";"),
    "tabs": lambda t: text(t, sep="\t"),
    "bars": lambda t: text(t, sep="|"),
    "spaces": lambda t: text(t, sep=" ", na_rep="NA"),
    "all quoted": lambda t: text(t, quoting=csv.QUOTE_ALL),
    "decimal commas": lambda t: text(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: text(t, decimal=","),
    "commas beside points": lambda t: text(t.assign(glucose=t.glucose.astype(str)), sep=";", decimal=","),
    "thousands commas": lambda t: text(t.assign(cost=t.cost.map("{:,.2f}".format))),
    "thousands points": lambda t: text(t.assign(cost=t.cost.map(german)), sep=";", decimal=","),
    "thousands spaces": lambda t: text(t.assign(cost=t.cost.map(lambda v: german(v).replace(".", "\xa0"))), sep=";"),
    "units in cells": lambda t: text(t.assign(glucose=t.glucose.map("{} mg/dL".format))),
    "byte-order mark": lambda t: text(t).encode("utf-8-sig"),
    "utf-16": lambda t: text(t, sep="\t").encode("utf-16"),
    "windows line ends": lambda t: text(t).replace("\n", "\r\n"),
    "old mac line ends": lambda t: text(t).replace("\n", "\r"),
    "titles": lambda t: "Cardiology registry\nExported 2024-01-31, by ward 3\n\n" + text(t),
    "separator hint": lambda t: "sep=;\n" + text(t, sep=";"),
    "units row": lambda t: insert(t, 1, "years,,mg/dL,EUR,mg/L,"),
    "dashes for units": lambda t: insert(t, 1, "-,,-,-,-,"),
    "empty rows": lambda t: insert(t, 15, "\n,,,,,") + "\n,,,,,\n\n",
    "empty columns": lambda t: re.sub(r"(?m)^([^,\n]+),", r",\1,,", text(t)),
    "header again": lambda t: insert(t, len(t) // 2, ",".join(t)),
    "heading within": lambda t: insert(t, len(t) // 2, "Second ward,,,,,"),
    "totals and footnotes": lambda t: text(t) + "Total,,3000,99,5,\nMean,,100,3,1,\n\n* fasting, in the morning\n",
    "bare totals": lambda t: text(t) + f"{t.age.sum()},,{t.glucose.sum()},{t.cost.sum()},{t.crp.sum()},\n",
    "trailing separators": lambda t: text(t).replace("\n", ",\n"),
    "trailing separators below the header": lambda t: text(t).replace("\n", ",\n").replace(",\n", "\n", 1),
    "stray spaces": lambda t: text(t).replace(",", " , "),
    "spellings": lambda t: text(t).replace(",male", ",MALE ", 2).replace(",sick", ",Sick.", 1),
    **{f"missing as {word}": lambda t, word=word: text(t, na_rep=word) for word in ("?", "NA", "n/a", "-", ".")},
}


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms_read_as_the_clean_file(form, clinic, load, assert_reads_as):
    table = clinic()
    cohort = load(FORMS[form](table))
    assert_reads_as(cohort, table)
    assert cohort.description["rows_read"] == len(table)


@pytest.mark.parametrize(
    ("encoding", "names", "sexes"),
    [
        ("cp1254", ["Yaş", "Cinsiyet", "Açlık şekeri", "Ücret", "CRP değeri", "Tanı"], ["kadın", "erkek"]),
        ("cp1251", ["Возраст", "Пол", "Глюкоза", "Стоимость", "Белок", "Диагноз"], ["женский", "мужской"]),
        ("gbk", ["年龄", "性别", "血糖", "费用", "孕周", "诊断"], ["女性", "男性"]),
        ("utf-8", ["Glucose [mg/dL]", "[/]", "=1+1", "<b>", "50%_a&b$", "µ"], ["None", "-"]),
    ],
)
def test_encodings(encoding, names, sexes, clinic, load, assert_reads_as):
    table = clinic().replace({"female": sexes[0], "male": sexes[1]}).set_axis(names, axis=1)
    assert_reads_as(load(text(table).encode(encoding), target=names[-1]), table, names[-1])


def test_encoding_can_be_named(clinic, load):
    content = text(clinic().rename(columns={"age": "Yaş"})).encode("cp857")
    cohort = load(content, encoding="cp857")
    assert (cohort.features.columns[0], cohort.description["encoding"]) == ("Yaş", "cp857")
    with pytest.raises(InputError, match="line 1: this is not utf-8"):
        load(content, encoding="utf-8")
    with pytest.raises(InputError, match="not an encoding"):
        load(content, encoding="turkish")


@pytest.mark.parametrize("encoding", ["gb18030", "utf-8", "utf-16"])
def test_the_usual_encoding_beats_a_guess_but_not_unicode(encoding, save):
    path = save("age,smokes\n50,是\n60,否\n".encode(encoding))
    assert read_table(path, ReadingSettings(), [], "gb18030").column("smokes").texts.tolist() == ["是", "否"]


@pytest.mark.parametrize("options", [{"header": False}, {}])
def test_no_header(options, clinic, load, assert_reads_as):
    table = clinic().set_axis([f"column_{number}" for number in range(1, 7)], axis=1)
    assert_reads_as(load(text(table, header=False), target="column_6", **options), table, "column_6")


def test_the_header_is_told_from_a_title_and_a_class_of_the_same_name(clinic, load, assert_reads_as):
    table = clinic().rename(columns={"dx": "sick"})
    assert_reads_as(load("Outcome:,sick\n" + table.to_csv(), target="sick"), table, "sick")


def test_sodium_is_no_sign_that_na_means_missing(clinic, load):
    table = clinic().rename(columns={"cost": "Na"}).replace("male", "NA")
    assert load(table).features.sex.tolist() == table.sex.tolist()


def test_header_of_two_rows(load):
    rows = "".join(f"{110 + 3 * row},{90 - row % 7},{row % 2}\n" for row in range(12))
    assert list(load("Pressure,,dx\nsystolic,diastolic,\n" + rows).features) == [
        "Pressure systolic",
        "Pressure diastolic",
    ]


def test_last_patient_is_no_total(clinic, load):
    table = clinic().assign(operation=["Partial"] * 29 + ["Total"])
    assert len(load(table[["operation", "age", "dx"]]).y) == 30


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("50,male,5.5 mmol/L,900,1,sick", "column 'glucose': '5.5 mmol/L' is not a number"),
        ("50,male,2024-05-01,900,1,sick", "column 'glucose': '2024-05-01' is not a number"),
        ("50,male,99,5,900,1,sick", "7 values for 6 columns"),
        ("50,male,900,1,sick", "5 values for 6 columns"),
        ('50,"male,99,900,1,sick', "a quotation mark"),
    ],
)
def test_a_bad_line_is_named(line, message, clinic, load):
    with pytest.raises(InputError, match=rf"table.csv, line 16\b.*{message}"):
        load(insert(clinic(), 15, line))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("age,dx\n", "no rows of data"),
        ("1,2,0\n3,4,1\n", "set data.header to false"),
        ("% heart study\n\n@RELATION heart\n@attribute dx {a,b}\n@data\na\n", "an ARFF file, which gastudy does not"),
        ("<html><table>", "a web page"),
        (b"PK\x03\x04broken", "cannot be opened as a workbook"),
        (bytes(range(256)), "Save"),
    ],
)
def test_files_that_hold_no_table(content, message, load):
    with pytest.raises(InputError, match=message):
        load(content)


def test_a_missing_file_gets_a_suggestion(save, load, tmp_path):
    save("x", "patients.csv")
    with pytest.raises(InputError, match=r"no such file\. Did you mean 'patients\.csv'"):
        load(tmp_path / "patient.csv")


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_ROWS", 150), ("MAX_COLUMNS", 5), ("MAX_CELLS", 900), ("MAX_BYTES", 99)]
)
def test_limits(limit, value, monkeypatch, clinic, load):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match="past the limit"):
        load(clinic(300))


@settings(derandomize=True, deadline=None, max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    values=st.lists(st.floats(-1e6, 1e6), min_size=3, max_size=12),
    layout=st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ","), (";", ".")]),
)
def test_any_numbers_come_back(values, layout, load):
    table = pd.DataFrame({"x": [0.5, *values], "dx": np.resize(["a", "b"], len(values) + 1)})
    cohort = load(text(table, sep=layout[0], decimal=layout[1]), include="x")
    assert cohort.features.x.tolist() == table.x.tolist()


@settings(
    derandomize=True, deadline=None, max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(st.lists(st.sampled_from([*',,,;\n\n"<-. 01', "\t", "dx", "a", "NA", "1,234", "Total", "id", "é"]), max_size=60))
def test_any_text_is_read_or_refused(load, pieces):
    try:
        cohort = load("x,dx\n" + "".join(pieces))
    except InputError as error:
        assert "table.csv" in str(error)
    else:
        assert len(cohort.features) == len(cohort.y) >= 2


@pytest.mark.parametrize("decimal", ".,")
def test_a_large_file_of_unrounded_numbers_is_read_whole_without_keeping_their_texts(decimal, save, monkeypatch):
    monkeypatch.setattr(grid, "_MANY_TEXTS", 100)
    values = np.random.default_rng(0).normal(size=(400, 5))
    values[300, :3] = 0.5, np.nan, 1.234
    content = text(pd.DataFrame(values).add_prefix("m"), sep=";", decimal=decimal)
    table = read_table(save(content.replace(f"\n0{decimal}5;", f"\n<0{decimal}5;")), ReadingSettings(), [])
    np.testing.assert_equal(np.transpose([table.column(name).numbers for name in table.positions]), values)
    assert len(table.grid.vocabulary.texts) < 120


@pytest.mark.parametrize("word", ["high", "inf"])
def test_a_word_among_numbers_is_asked_about_by_its_line(word, clinic, load):
    table = clinic().astype(object)
    table.loc[14, "glucose"] = word
    with pytest.raises(InputError, match=rf"'glucose': '{word}' is not a number.* line 16\."):
        load(table)


def test_a_windows_path_that_yaml_took_for_escapes_is_explained(load, tmp_path):
    with pytest.raises(InputError, match="YAML reads a backslash as an escape"):
        load(tmp_path / "data\table.csv")
