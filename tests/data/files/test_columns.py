"""Bands, units, bad cells, and which rows and columns a table has."""

import numpy as np
import pandas as pd
import pytest

from gastudy.errors import InputError


@pytest.mark.parametrize(
    "bands",
    [
        ["<8", "8-15", ">15"],
        ["<=20", "20-50", ">50"],
        ["0", "1", "2", "3-5", "6 or more"],
        ["under 40", "40 to 64", "65+"],
        ["(0,5]", "(5,10]", "(10,20]"],
        ["<2 cm", "2–5 cm", ">5 cm"],
        ["0", "1+", "2+", "3+"],
    ],
)
def test_bands_are_a_category_in_their_order(bands, table_of):
    cells = np.random.default_rng(0).permutation(bands * 5)
    column = table_of(pd.DataFrame({"x": cells, "y": 1})).column("x")
    category = column.feature_category()
    assert (column.kind, list(category.categories), category.ordered) == ("category", bands, True)
    assert category.tolist() == cells.tolist()


@pytest.mark.parametrize("cells", [["52", "36", ">60", "16"], ["2", "3", "4", "5", "3-4"]])
def test_a_limit_or_a_range_among_numbers_makes_no_bands(cells, table_of):
    assert table_of(pd.DataFrame({"x": cells, "y": 1})).column("x").kind == "number"


def test_a_column_tells_its_unit(table_of):
    rows = "".join(f"{row}.5 mg/L,{row}%,{row},{row},{row}\n" for row in range(12))
    table = table_of("crp,ef,glucose,age,n\n,,(mmol/L),years,-\n" + rows)
    assert [table.column(name).unit for name in table.positions] == ["mg/L", "%", "mmol/L", "years", ""]


def test_every_bad_cell_is_named_and_no_measurement_is_offered_as_missing(clinic, load):
    frame = clinic().astype(object)
    frame.loc[4, "glucose"], frame.loc[[9, 11], "cost"] = "3.2.", "not done"
    frame.loc[3, "crp"] = "in a dropped column"
    with pytest.raises(InputError) as refusal:
        load(frame, drop="crp")
    typo, word, _ = str(refusal.value).splitlines()
    assert "line 6, column 'glucose': '3.2.'" in typo and "data.missing" not in typo
    assert "line 11, column 'cost': 'not done'" in word and "also line 13" in word and "data.missing" in word


def test_two_columns_of_one_name_can_both_be_named(table_of):
    table = table_of("crp,age,crp,age,crp_1\n1,50,10,50,7\n2,60,20,60,8\n")
    firsts = {name: table.column(name).numbers[0] for name in table.positions}
    assert list(firsts.items()) == [("crp_2", 1), ("age", 50), ("crp_3", 10), ("crp_1", 7)]
    assert table.notes == ["Different columns are named 'crp'. From left to right they are 'crp_2', 'crp_3'."]
    with pytest.raises(InputError, match="which of 'a_1', 'a_2'"):
        table_of("a,a\n1,2\n3,4\n").resolve("a", "data.drop")


@pytest.mark.parametrize("name", ["Max", "Min", "SD"])
def test_a_last_patient_may_be_named_like_a_summary(name, clinic, table_of):
    frame = clinic()[["age", "glucose", "cost"]]
    frame.insert(0, "name", [*(f"Name{letter}" for letter in map(chr, range(0x430, 0x430 + 29))), name])
    assert len(table_of(frame).rows) == 30
    frame.iloc[-1, 1:] = frame.iloc[:-1, 1:].agg({"SD": "std"}.get(name, name.lower())).round()
    assert len(table_of(frame).rows) == 29


@pytest.mark.parametrize("summary", [pd.DataFrame.mean, pd.DataFrame.count, lambda frame: frame.isna().sum()])
def test_a_bare_row_of_means_or_counts_is_skipped(summary, clinic, table_of):
    frame = clinic().select_dtypes("number")
    table = table_of(pd.concat([frame, summary(frame).to_frame().T]))
    assert (len(table.rows), table.notes) == (30, ["Skipped line 32: totals or notes."])


def test_a_column_can_be_replaced_or_added(table_of):
    table = table_of("Registry\nsex,crp\n1,4\n2,5\n1,6\n").take([0, 2])
    changed = table.with_column("sex", np.array(["male", ""])).with_column("double", np.array([8, np.nan]), "mg/L")
    np.testing.assert_equal(changed.column("sex").category().tolist(), ["male", np.nan])
    np.testing.assert_equal(changed.column("double").numbers, [8, np.nan])
    assert (changed.column("double").unit, changed.column("crp").numbers.tolist()) == ("mg/L", [4, 6])
    assert "line 5" in str(changed.column("sex").error(1, "")) and table.column("sex").texts.tolist() == ["1", "1"]


def test_a_computed_number_is_no_missing_code(table_of):
    table = table_of("a,b\n999,1\n55.5,2\n", missing=["999"])
    scaled = table.with_column("a", 18 * table.column("a").numbers)
    np.testing.assert_equal(scaled.column("a").numbers, [np.nan, 999])


def test_dropping_a_doubled_name_drops_both_columns(clinic, load):
    table = clinic().rename(columns={"cost": "crp"})
    assert list(load(table, drop="crp").features) == ["age", "sex", "glucose"]


def test_thousands_among_hundreds_are_no_decimals_though_other_columns_have_them(clinic, load):
    table = clinic().assign(weight=["950", "1.250", "870"] * 10)
    cohort = load(table)
    assert cohort.features.weight[:3].tolist() == [950, 1250, 870]
    assert "is read as 1250, in 'weight'" in cohort.description["notes"][0]
    with pytest.raises(InputError, match=r"1.253 with a decimal point and 1253 with a decimal comma"):
        load(table.replace("1.250", "1.253"))
