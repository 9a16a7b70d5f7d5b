"""IDs, names and dates that are planted in a table and its config reach no file that may be shared."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gastudy.report import drawing
from gastudy.report.formats import FORMAT_OF_SUFFIX

# The files that docs/formats.md names as holding patients' data.
PRIVATE_FILES = {"predictions.csv", "config.yaml"}
N_ROWS = 90


def planted_columns(rng):
    """Columns in which every value belongs to one patient. Their names give no hint of that."""

    def words(length):
        return ["".join(rng.choice(list("bcdfgkqvxz"), length)).title() for _ in range(N_ROWS)]

    days = pd.Timestamp("1931-01-01") + pd.to_timedelta(rng.choice(20_000, N_ROWS, replace=False), unit="D")
    columns = {
        "key": [f"Q{number}X" for number in 100_000 + rng.choice(900_000, N_ROWS, replace=False)],
        "nhs": 4_000_000_000 + rng.choice(900_000_000, N_ROWS, replace=False),
        "who": [f"{first} {last}" for first, last in zip(words(6), words(8), strict=True)],
        "born": days.strftime("%Y-%m-%d"),
        "seen": (days + pd.Timedelta(days=12_000)).strftime("%Y%m%d").astype(int),
        "story": [f"lives with {name} by the sea" for name in words(9)],
    }
    return pd.DataFrame(columns)


def planted_settings(planted, rng):
    """A `data` section that names single patients by every column, in conditions, formulas and the dictionary."""
    # Patients in the first half are named once each, and those in the second make up the derived columns.
    rows = iter(rng.permutation(N_ROWS // 2))

    def literal(column):
        return repr(planted[column].tolist()[next(rows)])

    def listed(column):
        return repr(planted[column][N_ROWS // 2 :].sample(12, random_state=rng).tolist())

    forms = ["{0} != {1}", "not {0} == {1}", "{0} not in [{1}]", "{1} != {0} and a > -99"]
    where = [rng.choice(forms).format(column, literal(column)) for column in planted]
    derive = {f"by_{column}": f"{column} in {listed(column)}" for column in planted}
    derive |= {"alias": "who", "total": "a + 2 * by_key", "shifted": "nhs + 1"}
    where += [f"alias != {literal('who')}", f"shifted - 1 != {literal('nhs')}"]
    day = f"date({literal('born')})"
    where += [f"born != date({literal('born')})", f"born < {day} or born > {day}"]
    derive["eldest"] = f"born <= date({planted.born.sort_values().iloc[30]!r})"
    columns = {"who": {"recode": {planted.who[next(rows)]: "Anon"}}, "born": {"missing": [planted.born[next(rows)]]}}
    return {"where": where, "derive": derive, "columns": columns, "missing": {"key": [planted.key[next(rows)]]}}


def contents(file):
    if not zipfile.is_zipfile(file):
        return file.read_bytes()
    with zipfile.ZipFile(file) as archive:
        return b"".join(archive.read(name) for name in archive.namelist())


@pytest.fixture
def figures_as_text(monkeypatch):
    """In place of drawing a figure, list all that it would show, since pixels cannot be searched."""
    figures = []
    blank = drawing.Canvas(figsize=(0.1, 0.1))

    def draw(figure):
        figures.append(repr(figure))
        return blank

    monkeypatch.setattr(drawing, "draw", draw)
    return figures


@pytest.mark.parametrize("seed", range(2))
def test_no_planted_value_is_in_a_shareable_file(seed, patients, config, cli, tmp_path, figures_as_text):
    rng = np.random.default_rng(seed)
    planted = planted_columns(rng)
    data = planted_settings(planted, rng) | ({"id": "key"} if seed else {})
    features = ["b", "total", "eldest", *(f"by_{column}" for column in planted)]
    study = config(
        patients(N_ROWS, noise=0).join(planted),
        data=data | {"drop": ["alias", "shifted"]},
        evaluation={"folds": 2, "panel_curve": False},
        models={"equation": {"type": "logistic", "features": features}},
    )

    def succeed(*arguments):
        result = cli(*arguments)
        assert result.code == 0, result.err

    succeed("run", study, "--jobs", 1)
    succeed("run", study, "--jobs", 1, "--set", "data.where=[a > -99]")
    first, second = sorted((tmp_path / "runs").iterdir())

    others = planted_columns(rng)
    later = patients(N_ROWS, noise=0, seed=9).join(others).assign(eldest=np.arange(N_ROWS) % 3 // 2)
    later.assign(**{f"by_{column}": np.arange(N_ROWS) % 7 // 6 for column in planted}).to_csv("later.csv", index=False)
    own_conditions = json.dumps([f"{column} != {others[column].tolist()[3]!r}" for column in others])
    succeed("validate", first, "later.csv", "--set", f"data.where={own_conditions}")

    Path("shared").mkdir()
    for suffix in FORMAT_OF_SUFFIX:
        succeed("report", first, "--output", f"shared/report{suffix}")
    succeed("report", first, second, "--output", "shared/comparison.md")
    succeed("rank-features", study, "--resamples", 0, "--output", "shared/ranking.md")
    for suffix in (".html", ".xlsx"):
        succeed("export", first, "--as-is", "--output", f"shared/calculator{suffix}")

    files = [file for folder in ("runs", "shared") for file in Path(folder).rglob("*") if file.is_file()]
    texts = {str(file): contents(file) for file in files if file.name not in PRIVATE_FILES}
    texts["figures"] = " ".join(figures_as_text).encode()
    secrets = [str(value).encode() for table in (planted, others) for value in table.to_numpy().ravel()]
    assert {name for name, text in texts.items() if any(secret in text for secret in secrets)} == set()
    # The search does find them where they are, and the figures and zipped files do hold text.
    assert sum(secret in contents(first / "config.yaml") for secret in secrets) > 50
    assert all(b"chosen by" in texts[name] for name in ("figures", str(Path("shared/report.docx"))))
    assert b"by_who" in texts[str(Path("shared/calculator.xlsx"))]


def test_a_model_asks_for_a_private_column_and_computes_the_others(clinic, load):
    table = clinic(60).assign(pid=[f"P{row:03d}x" for row in range(60)])
    derive = {"redone": "pid in ['P001x', 'P002x']", "score": "age + 5 * redone"}
    cohort = load(table, derive=derive)
    # A formula that only feeds another is no feature, but a model still reads its values.
    assert "redone" not in cohort.features
    assert cohort.measurements.redone.sum() == 2
    assert cohort.schema.subset(["score"]).sources("score") == ["age", "redone"]
    assert load(table, derive=derive, include="redone").features.redone.sum() == 2


def test_eligibility_that_names_nobody_passes(clinic, load):
    diagnoses = ["sepsis"] * 20 + [f"rare {number}" for number in range(50)] * 2
    days = pd.date_range("2020-01-01", periods=120)
    table = clinic(120).assign(diagnosis=diagnoses, operated=days.strftime("%Y%m%d").astype(int))
    public = ["operated < date('2020-04-15')", "is_known(diagnosis) and age > 0", "diagnosis != 'sepsis'", "age >= 18"]
    private = ["operated != date('2020-03-01')", "diagnosis != 'rare 7'"]
    assert load(table, where=public + private).schema.where == tuple(public)


def test_a_date_in_arithmetic_is_withheld_only_if_it_is_one_patients(clinic, load):
    days = pd.Series(pd.date_range("1950-03-01", periods=60, freq="97D").strftime("%Y-%m-%d"))
    table = clinic(60).assign(born=days, seen=days.mask(days.index == 7), left=days.mask(days.index % 2 == 0))
    public = {"at_census": "date('2020-01-01') - born", "stay": "first_known(left, date('2020-01-01')) - born"}
    private = {
        "from_hers": f"abs(born - date('{days[3]}'))",
        "mended": "date('2020-01-01') - first_known(seen, date('1961-07-04'))",
    }
    assert load(table, derive=public | private).schema.derive == public
