"""Statistics files hold codes, and labels for some or all of them."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

PAIN = {0: "No pain", 10: "Worst pain"}


@pytest.fixture
def labelled(tmp_path, table_of):
    def read(codes, labels, measure="unknown", **settings):
        path, frame = tmp_path / "table.sav", pd.DataFrame({"x": codes})
        pyreadstat.write_sav(frame, str(path), variable_value_labels={"x": labels}, variable_measure={"x": measure})
        return table_of(path, **settings)

    return read


@pytest.mark.parametrize(
    ("codes", "labels", "missing"),
    [
        ([3, 5, -2], {-2: "Refused"}, True),
        ([3, 5, 6], {6: "Not measured"}, True),
        ([3, 5, 99], {99: "weiß nicht"}, True),
        ([3, 5, -1], {-1: "ölçülmedi"}, True),
        ([3, 5, 10], PAIN, False),
        ([60, 70, 89], {89: "89 or older"}, False),
        ([0, 2, -3], {-3: "much worse", 3: "much better"}, False),
    ],
)
def test_a_code_for_no_answer_is_missing_and_said(codes, labels, missing, labelled):
    table = labelled(codes, labels)
    np.testing.assert_equal(table.column("x").numbers, [*codes[:2], np.nan if missing else codes[2]])
    assert table.notes == [f"In 'x', the values labelled '{labels[codes[2]]}' count as missing."] * missing


def test_unknown_is_no_third_class_but_may_be_the_second(labelled):
    three = labelled([0, 1, 9], {0: "Alive", 1: "Dead", 9: "Unknown"}).column("x")
    np.testing.assert_equal(three.category().tolist(), ["Alive", "Dead", np.nan])
    assert labelled([0, 1], {0: "Known", 1: "Unknown"}).column("x").category().tolist() == ["Known", "Unknown"]


def test_a_column_can_be_read_as_codes_or_as_labels(labelled):
    ends = labelled([0, 10], PAIN).column("x")
    assert (ends.kind, ends.numbers.tolist(), ends.category().tolist()) == ("category", [0, 10], [*PAIN.values()])
    assert ends.category(known=("0", "5", "10")).tolist() == ["0", "10"]
    assert labelled([0, 4], PAIN).column("x").category(known=(*PAIN.values(),)).tolist() == ["No pain", "4"]


def test_a_missing_code_holds_for_its_label(labelled):
    column = labelled([1, 2, 3], {1: "yes", 2: "no", 3: "unsure"}, missing=["3"]).column("x")
    np.testing.assert_equal([column.category().tolist(), column.numbers], [["yes", "no", np.nan], [1, 2, np.nan]])


def test_labels_that_are_numbers_are_the_values(labelled):
    assert labelled([1, 2], {1: "20", 2: "50"}).column("x").numbers.tolist() == [20, 50]


@pytest.mark.parametrize(
    ("labels", "measure", "ordered"),
    [(["<8", "8-15", ">15"], "unknown", True), (["none", "mild", "bad"], "ordinal", True), ("abc", "nominal", False)],
)
def test_order(labels, measure, ordered, labelled):
    category = labelled([2, 0, 1], dict(enumerate(labels)), measure).column("x").category()
    assert (list(category.categories), category.ordered) == (list(labels), ordered)


def test_sas(tmp_path, clinic, load, assert_reads_as):
    table = clinic().assign(cost=np.arange(30) % 7 + 0.5, glucose=np.arange(30) % 11 + 90, crp=np.arange(30) % 4)
    pyreadstat.write_xport(table, str(tmp_path / "table.xpt"))
    assert_reads_as(load(tmp_path / "table.xpt"), table)


@pytest.mark.parametrize(("code", "is_a_class"), [(3, True), (9, False)])
def test_declined_is_a_class_if_it_is_numbered_with_the_others(code, is_a_class, labelled):
    column = labelled([1, 2, code], {1: "Improved", 2: "Stable", code: "Declined"}).column("x")
    assert ("Declined" in column.category().categories) == is_a_class
