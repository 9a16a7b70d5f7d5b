"""Ways in which wards and registries write their tables."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from gastudy.data.cohort.overview import sample_of_text
from gastudy.data.cohort.settings import ReadingSettings
from gastudy.data.files.table import read_table
from gastudy.errors import InputError

SYSTOLIC = 110.0 + np.arange(30) * 7 % 60
DIASTOLIC = 60.0 + np.arange(30) * 5 % 35
PRESSURES = [f"{high:.0f}/{low:.0f}" for high, low in zip(SYSTOLIC, DIASTOLIC, strict=True)]


def test_a_pressure_is_two_numbers(clinic, load):
    table = clinic().assign(bp=["n/a", *PRESSURES[1:]])
    features = load(table).features
    np.testing.assert_equal(features.bp_systolic.tolist(), [np.nan, *SYSTOLIC[1:]])
    np.testing.assert_equal(features.bp_diastolic.tolist(), [np.nan, *DIASTOLIC[1:]])
    assert load(table, drop="bp").features.filter(like="bp").empty
    assert PRESSURES[1] in load(table, categorical="bp").features.bp.tolist()


def test_one_new_patient_s_pressure_is_split_for_a_model_that_needs_it(save):
    table = read_table(save("age,bp\n50,120/80\n"), ReadingSettings(), ["age", "bp_diastolic"])
    assert table.column("bp_diastolic").numbers.tolist() == [80]


@pytest.mark.parametrize("pattern", ["20/{}", "{}/21"])
def test_acuities_and_record_numbers_are_no_pressures(pattern, table_of):
    table = table_of(pd.DataFrame({"age": 50, "x": [pattern.format(number) for number in range(100, 130)]}))
    assert list(table.positions) == ["age", "x"]


def test_a_registry_s_placeholders_are_missing_unless_a_model_has_them_as_levels(clinic, load, table_of):
    table = clinic().assign(grade=["G1", "G2", "[Not Available]"] * 10, size=[1, 2, 4, 7, "[Unknown]"] * 6)
    assert load(table).features[["grade", "size"]].isna().sum().tolist() == [10, 6]
    assert table_of(table).column("grade").feature_category(("G1", "G2", "[Not Available]")).notna().all()


def test_ranks_in_words_are_ordered(clinic, load):
    ranks = [*(f"{decade}0th" for decade in range(1, 10)), "Above 90th"]
    band = load(clinic().assign(band=ranks[::-1] * 3)).features.band
    assert (band.cat.ordered, list(band.cat.categories)) == (True, ranks)


def test_a_corrected_slip_leaves_no_unit(clinic, load):
    cohort = load(clinic().assign(pulse=["8o", *DIASTOLIC[1:]]), columns={"pulse": {"recode": {"8o": "80"}}})
    assert (cohort.features.pulse[0], cohort.schema.unit("pulse")) == (80, "")


@pytest.fixture
def with_gaps():
    table = pd.DataFrame({"a": SYSTOLIC, "b": DIASTOLIC, "c": SYSTOLIC - DIASTOLIC})
    table.loc[:5, "b"] = np.nan
    table.loc[7:9, "c"] = np.nan
    return table


def test_shares_under_a_row_of_counts_are_skipped(with_gaps, table_of):
    text = with_gaps.to_csv(index=False)
    assert len(table_of(text + "0,6,3\n0%,20%,10%\n").rows) == 30
    assert len(table_of(text + "0,6,3\n120,80,40\n").rows) == 32


def test_shares_that_a_workbook_stores_as_fractions_are_skipped(with_gaps, tmp_path, table_of):
    path = tmp_path / "table.xlsx"
    with_gaps.to_excel(path, index=False)
    book = openpyxl.load_workbook(path)
    book.active.append([0, 6, 3])
    book.active.append([0, 0.2, 0.1])
    book.save(path)
    assert len(table_of(path).rows) == 30


@pytest.mark.parametrize("place", [0, 150])
@pytest.mark.parametrize("classes", [["ALL", "AML"], [0, 1]])
def test_patients_in_columns_are_refused_as_such(place, classes, load):
    table = pd.DataFrame(np.random.default_rng(0).integers(500, size=(20, 150))).add_prefix("probe")
    table.insert(place, "dx", classes * 10)
    with pytest.raises(InputError, match="patients seem to be in columns"):
        load(table.T.to_csv(index_label="probe"))


def test_the_sample_of_text_shows_levels_and_no_patient(clinic, load):
    names = [f"王{chr(0x4E00 + number)}" for number in range(30)]
    table = clinic().replace({"female": "女", "male": "男"}).assign(name=names, ward=["张三", *["a"] * 14, *["b"] * 15])
    (sentence,) = sample_of_text(load(table.to_csv(index=False).encode("gb18030"), encoding="gb18030"))
    assert all(part in sentence for part in ("gb18030", "男", "女"))
    assert not any(surname in sentence for surname in "王张")
    assert not list(sample_of_text(load(clinic())))
