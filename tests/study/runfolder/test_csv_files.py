import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gastudy.storage import replacing
from gastudy.study.runfolder.csv_files import csv_text, escape, read_csv, unescape, xlsx_bytes

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "{=1}", "\t=1"]


@settings(derandomize=True, deadline=None)
@given(st.text("'=+-@ \t1.ea", max_size=6))
def test_escaping_can_be_undone(text):
    assert unescape(escape(text)) == text


def test_no_csv_cell_starts_a_formula():
    frame = pd.DataFrame({"=head": FORMULAS, "mixed": [1.5, *FORMULAS[1:]], "kind": pd.Categorical(FORMULAS)})
    cells = [cell for line in csv.reader(io.StringIO(csv_text(frame))) for cell in line]
    assert len(cells) == 24
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)


def test_numbers_and_grades_are_left_alone():
    assert csv_text(pd.DataFrame({"class": ["-1", "+", "-", "++", "-0.5"]})) == "class\n-1\n+\n-\n++\n-0.5\n"


def test_labels_and_floats_come_back(tmp_path):
    labels = ["007", "NA", "None", "", "1.0", "true", "=1+1", "'=1", "a,b", 'say "no"', "孕周"]
    frame = pd.DataFrame({"class": labels, "=p": [np.nan, *np.random.default_rng(0).random(10)]})
    (tmp_path / "t.csv").write_bytes((csv_text(frame[:4]) + csv_text(frame[4:], header=False)).encode())
    pd.testing.assert_frame_equal(read_csv(tmp_path / "t.csv", ["class"]), frame, rtol=1e-14)


def test_a_workbook_holds_text_where_a_formula_or_link_could_be():
    texts = [*FORMULAS, "mailto:nobody"]
    frame = pd.DataFrame({"=head": texts, "p": [np.nan, *range(1, len(texts))]})
    sheet = openpyxl.load_workbook(io.BytesIO(xlsx_bytes(frame))).active
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in sheet["A"]] == [
        (text, "s", None) for text in ["=head", *texts]
    ]
    assert [cell.value for cell in sheet["B"][:3]] == ["p", None, 1]


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "file") as stream:
        stream.write(b"half of the new")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("file", "old")]
