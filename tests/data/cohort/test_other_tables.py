"""External test tables and new patients."""

import numpy as np
import pandas as pd
import pytest

from gastudy.data.cohort.later_tables import load_new_rows
from gastudy.data.cohort.settings import DataSettings, TableSettings
from gastudy.data.intake import load_cohort
from gastudy.data.later_intake import load_external
from gastudy.errors import InputError


@pytest.fixture
def external(save):
    def read(training, test, **options):
        settings = DataSettings(path=save(training), target="dx", **options)
        return load_external(save(test, "other.csv"), load_cohort(settings, ["sex"]), settings)

    return read


def test_an_external_table_takes_the_study_s_names_and_classes(clinic, external, assert_reads_as):
    test = clinic(seed=1)
    shouted = test[test.columns[::-1]].to_csv(index=False, sep=";", decimal=",").upper().replace("DX", "dx")
    cohort = external(clinic(), shouted)
    assert_reads_as(cohort, test)
    assert cohort.groups.min() == 30
    assert cohort.subgroups.sex.str.lower().tolist() == test.sex.tolist()


def test_patients_in_both_tables_are_refused(clinic, external):
    training, test = clinic().assign(mrn=np.arange(500, 530)), clinic(seed=1).assign(mrn=np.arange(528, 558))
    with pytest.raises(InputError, match=r"other.csv, line 2.*the value is also a patient in table.csv \(2 such"):
        external(training, test)
    assert len(external(training, test, group=False).y) == 30
    assert len(external(training.assign(mrn=np.arange(1, 31)), test.assign(mrn=np.arange(1, 31))).y) == 30
    with pytest.raises(InputError, match=r"line 32 repeats the measurements of table.csv, line 7"):
        external(clinic(), pd.concat([clinic(seed=1), clinic().iloc[[5]]]))


def test_an_external_table_must_match(clinic, external):
    with pytest.raises(InputError, match="'ill' is not one of the study's classes"):
        external(clinic(), clinic(seed=1).replace("sick", "ill"))
    with pytest.raises(InputError, match=r"other.csv has no column 'glucose'.*Did you mean 'glucos'"):
        external(clinic(), clinic(seed=1).rename(columns={"glucose": "glucos"}))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("note;SEX;glucose;no\nseen today;MALE;5,5;007\n", [[5.5, "male"]]),
        ("sex,glucose\nmale,\nother,?\n", [[np.nan, "male"], [np.nan, "other"]]),
        ("name,sex\nAda Ay,male\nMax Wu,female\n", [["male"], ["female"]]),
        ("glucose\n5,5\n6\n", [[5.5], [6]]),
        (pd.DataFrame({"sex": ["Male", None], "glucose": [1.234, 7]}), [[1.234, "male"], [7, np.nan]]),
    ],
)
def test_new_rows(content, expected, clinic, load, save):
    names = [name for name in ("glucose", "sex") if name in str(content).lower()]
    schema = load(clinic()).schema.subset(names)
    source = save(content, "new.csv") if isinstance(content, str) else content
    new = load_new_rows(source, schema, TableSettings(id="no"))
    np.testing.assert_equal(new.measurements.to_numpy().tolist(), expected)
    assert new.ids[0] == ("007" if "007" in str(content) else "")
