"""How the cells of a feature or a target are understood."""

import numpy as np
import pandas as pd
import pytest

from gastudy.errors import InputError


@pytest.fixture
def read(load):
    def column(cells, sep=";", beside="5", **settings):
        table = pd.DataFrame({"x": cells, "other": beside, "dx": np.resize(["a", "b"], len(cells))})
        return load(table.to_csv(index=False, sep=sep), features="x", **settings).features.x.tolist()

    return column


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["<0.5", "2.5", ">1000", "≤ 3", "7"], {}, [0.5, 2.5, 1000, 3, 7]),
        (["−1.5", "+2", "1e-3", ".5"], {}, [-1.5, 2, 0.001, 0.5]),
        (["1.5", "2,5", "3"], {}, [1.5, 2.5, 3]),
        (["999", "999.0", "n.d.", "3", "4"], {"missing": ["999", "N.D."]}, [np.nan, np.nan, np.nan, 3, 4]),
        (["999", "3"], {"missing": {"other": "999"}}, [999, 3]),
        (["1,200", "950", "2,300"], {}, [1200, 950, 2300]),
        (["1.200", "950", "2.300"], {"beside": "1,5"}, [1200, 950, 2300]),
        (["1,025", "1,010"], {"beside": "1,5"}, [1.025, 1.01]),
        (["1.025", "1.010"], {}, [1.025, 1.01]),
        (["5,700", "7,400"], {"sep": ",", "beside": "1.5"}, [5700, 7400]),
        (["5.700", "7.400"], {"decimal": "comma"}, [5700, 7400]),
        (["Yes", "yes", "YES ", "yes", "no"], {}, ["yes", "yes", "yes", "yes", "no"]),
        (["None", "+", "-", "NA", "?"], {}, ["None", "+", "-", "NA", np.nan]),
        (["mild", "NA", "severe"], {"beside": ["1", "2", "NA"]}, ["mild", np.nan, "severe"]),
        (["AA", "Aa", "aa"], {}, ["AA", "Aa", "aa"]),
        (["A/A", "A/a", "a/a", "AaBb", "aabb"], {}, ["A/A", "A/a", "a/a", "AaBb", "aabb"]),
        (["T1c", "T1c", "T1C", "Le(a+)", "Le(a+)", "le(a+)"], {}, ["T1c"] * 3 + ["Le(a+)"] * 3),
        (["250.1", "250.10", "410.1", "?"] * 4, {}, ["250.1", "250.10", "410.1", np.nan] * 4),
        (["250.10", "410.1"], {"categorical": "x"}, ["250.10", "410.1"]),
        (["140.1", "138.5"] * 5 + ["140.10", "138.50"] * 5, {}, [140.1, 138.5] * 10),
        (["Crohn's", "Crohn's", "Crohn’s", "colitis"], {}, ["Crohn's"] * 3 + ["colitis"]),
        (["<65", ">=65", "<65"], {}, ["<65", ">=65", "<65"]),
        (["0", "1", "2", ">2"], {}, ["0", "1", "2", ">2"]),
        (["1a", "1b", "2a", "2b"], {}, ["1a", "1b", "2a", "2b"]),
        (["1", "", "1", ""], {}, ["1", "0", "1", "0"]),
        (["1", "1.0", "2", "NA"], {"categorical": "x"}, ["1", "1", "2", np.nan]),
    ],
)
def test_cells(cells, options, expected, read):
    np.testing.assert_equal(read(cells, **options), expected)


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["5.700", "7.400"], {"beside": "1,5"}, "line 2.*is 5.7 with a decimal point and 5700.*data.decimal"),
        (["5,700", "7,400"], {}, "data.decimal"),
        (["1", "2", "None", "3"], {}, "'None' is not a number.*line 4"),
        ([*["not done"] * 20, *map(str, range(10))], {}, "'not done' is not a number"),
        ([f"{28 + row}+2" for row in range(12)], {}, r"'28\+2' is two numbers"),
        ([f"({row}.5)" for row in range(12)], {}, r"'\(0.5\)' is not a number"),
    ],
)
def test_doubtful_cells_are_refused(cells, options, message, read):
    with pytest.raises(InputError, match=message):
        read(cells, **options)


def test_a_likely_missing_code_is_read_as_missing(clinic, load):
    table = clinic()
    table.loc[[2, 9], "age"] = 999
    assert "In 'age', gastudy read 999 as missing" in load(table).description["notes"][0]


@pytest.mark.parametrize(
    ("labels", "given", "classes", "positive"),
    [
        (["1.0", "0"], [], ("0", "1"), "1"),
        (["1", "2"], [], ("1", "2"), None),
        (["Yes", "no"], [], ("no", "Yes"), "Yes"),
        (["Normal", "CAD"], [], ("CAD", "Normal"), "CAD"),
        (["+", "-"], [], ("+", "-"), "+"),
        (["alive", "dead"], [], ("alive", "dead"), "dead"),
        (["Survivor", "Non-survivor"], [], ("Non-survivor", "Survivor"), "Non-survivor"),
        (["relapse", "no relapse"], [], ("no relapse", "relapse"), "relapse"),
        (["diabetic", "nondiabetic"], [], ("diabetic", "nondiabetic"), "diabetic"),
        (["0_no", "1_yes"], [], ("0_no", "1_yes"), "1_yes"),
        (["nodal", "distant"], [], ("distant", "nodal"), None),
        (["ASD", "VSD"], [], ("ASD", "VSD"), None),
        (["ASD", "VSD"], "vsd", ("ASD", "VSD"), "VSD"),
        (["None", "NA"], [], ("NA", "None"), None),
        (["stage 10", "stage 2", "?"], [], ("stage 2", "stage 10"), None),
        (list(map(str, range(-1, 11))), [], tuple(map(str, range(-1, 11))), None),
    ],
)
def test_classes(labels, given, classes, positive, clinic, load):
    (target,) = load(clinic(48).assign(dx=np.resize(labels, 48)), positive=given).targets
    assert (target.classes, target.positive) == (classes, positive)


def test_rows_without_a_target_are_left_out_and_counted(clinic, load):
    table = clinic().assign(dx=np.resize(["0", "1", "", "NA", "9"], 30))
    cohort = load(table, missing={"dx": "9"})
    assert cohort.rows[:4].tolist() == [1, 2, 6, 7]
    assert (cohort.description["rows_without_target"], cohort.description["rows_used"]) == (18, 12)


def test_several_targets_put_the_positive_class_last(clinic, load):
    table = clinic().assign(lad=np.resize(["Blocked", "Normal", ""], 30))
    cohort = load(table, target=["dx", "lad"])
    assert cohort.targets[1].classes == ("Normal", "Blocked")
    assert cohort.y[:3, 1].tolist() == [1, 0, -1]
    assert load(table, target=["dx", "lad"], positive={"dx": "normal"}).targets[0].classes == ("sick", "normal")


@pytest.mark.parametrize(
    ("labels", "settings", "message"),
    [
        (["sick"], {}, "a single class, 'sick'"),
        ([""], {}, "'dx' is empty"),
        (["a", "b"], {"target": "glucose"}, "continuous measurement"),
        (["a", "b"], {"target": "age"}, "continuous measurement"),
        (["a", "b"], {"target": "sexx"}, r"no column 'sexx' \(data.target\). Did you mean 'sex'"),
        (["a", "b"], {"drop": "glucoes"}, r"\(data.drop\). Did you mean 'glucose'"),
        (["a", "b"], {"costs": {"lab": {"cost": 1, "columns": ["CRP"]}}}, r"\(data.costs\). Did you mean 'crp'"),
        (["a", "b"], {"features": ["age", "dx"]}, "named in data.target, so it cannot be a feature"),
        (["a", "b"], {"group": "dx"}, "both the target and data.group"),
        (["a", "b"], {"subgroups": ["glucose"]}, "at most 20 broad classes"),
        (["normal", "sick"], {"positive": "sik"}, "no class 'sik'.*Did you mean 'sick'"),
        (["a", "b", "c"], {"target": ["sex", "dx"]}, "each must have two"),
        (["yes", "no", "NA"], {}, "line 4.*may be a class or a missing label"),
        (["0", "1", "1", "O"], {}, "'O' is not a number.*line 5"),
    ],
)
def test_refusals(labels, settings, message, clinic, load):
    with pytest.raises(InputError, match=message):
        load(clinic().assign(dx=np.resize(labels, 30)), **settings)
