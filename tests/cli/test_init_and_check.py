"""`gastudy init` and `gastudy check`."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from gastudy.cli import app
from gastudy.data.cohort.overview import exclusions_in_words
from gastudy.errors import InputError
from gastudy.study.config.scaffold import examples
from gastudy.study.config.study import load_config
from gastudy.study.plan import prepare


@pytest.fixture
def gastudy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(app, words, catch_exceptions=False)


@pytest.mark.parametrize("target", ["dx", "no", "null", "Glucose [mg/dL]: #1", "孕周"])
def test_init_writes_a_config_that_loads(target, gastudy, clinic, save):
    save(clinic().assign(pain=np.resize([1, 2, 3], 30), mrn=np.arange(30)).rename(columns={"dx": target}))
    gastudy("init", "table.csv", "--target", target, "--set", "evaluation.repeats=2")
    config, text = load_config("table.yaml"), Path("table.yaml").read_text(encoding="utf-8")
    assert (config.data.target, config.data.positive, config.scheme.repeats) == ([target], ["sick"], 2)
    assert "path: table.csv" in text
    assert re.search(r"crp +number .* 4 missing\n.*\n# +mrn +left out +patient IDs", text)
    Path("table.yaml").write_text(text.replace("# categorical", "categorical"), encoding="utf-8")
    assert prepare(load_config("table.yaml")).cohort.features.pain.dtype == "category"


def test_init_takes_several_targets_and_never_overwrites(gastudy, clinic, save):
    save(clinic())
    gastudy("init", "table.csv", "--target", "dx", "sex")
    with pytest.raises(InputError, match="exists already"):
        gastudy("init", "table.csv", "--target", "dx")
    assert load_config("table.yaml").data.target == ["dx", "sex"]


def test_init_puts_open_questions_first_and_their_lines_settle_them(cli, clinic, save):
    table = clinic(100).assign(**{"bp.sys": np.where(np.arange(100) % 10, 100 + np.arange(100) * 7 % 41, 0)})
    save(table.assign(who=[f"Ms {name}" for name in np.repeat(list("ABCDEFGHIJ"), 10)], dx=np.arange(100) // 10 % 2))
    shown = cli("init", "table.csv", "--target", "dx")
    text = Path("table.yaml").read_text(encoding="utf-8")
    assert text.index("QUESTION 1. 'who'") < text.index("QUESTION 2. 'bp.sys'") < text.index("path:")
    stopped = cli("run", "table.yaml")
    assert (shown.code, stopped.code, Path("runs").exists()) == (0, 2, False)
    assert "leaves 2 questions" in stopped.err
    assert "Ms " not in text + shown.err + stopped.err
    save(re.sub(r"# (?=group: who|columns: {bp.sys: {missing)", "", text), "table.yaml")
    cohort = prepare(load_config("table.yaml")).cohort
    assert (cohort.description["n_patients"], cohort.features["bp.sys"].isna().sum()) == (10, 10)


def test_init_imports_neither_scikit_learn_nor_scipy(clinic, save, spawn, monkeypatch):
    save(clinic())
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    _, imports = spawn("gastudy", "init", "table.csv", "--target", "dx").communicate()
    assert ("pandas" in imports, "sklearn" in imports, "scipy" in imports) == (True, False, False)


def test_init_says_how_to_pass_a_fix(gastudy, clinic, save):
    save(clinic().to_csv(index=False, header=False))
    with pytest.raises(InputError, match=r"data\.header to false.*--set data\.KEY=VALUE"):
        gastudy("init", "table.csv", "--target", "dx")
    assert not Path("table.yaml").exists()


def test_every_example_is_copied_with_its_table(gastudy, tmp_path):
    for name, bundled in examples().items():
        gastudy("init", "--example", name)
        copy, original = load_config(f"{name}.yaml"), load_config(bundled)
        assert copy.sha256() == original.sha256()
        assert copy.data.path.parent == tmp_path.resolve()
        assert copy.data.path.read_bytes() == original.data.path.read_bytes()
    assert len(list(tmp_path.glob("*.yaml"))) >= 7


def test_an_example_spares_a_file_of_the_user_s(gastudy, save):
    mine = save("mine", "heart_disease.csv")
    with pytest.raises(InputError, match="exists already"):
        gastudy("init", "--example", "heart_disease")
    assert list(mine.parent.iterdir()) == [mine]
    assert mine.read_text() == "mine"


@pytest.mark.skipif(os.name == "nt", reason="Making a link needs a privilege on Windows.")
def test_init_spares_a_link_to_a_file_that_is_away(gastudy, clinic, save):
    link = save(clinic()).with_suffix(".yaml")
    link.symlink_to("unplugged/table.yaml")
    with pytest.raises(InputError, match="exists already"):
        gastudy("init", "table.csv", "--target", "dx")
    assert link.is_symlink()


def test_check_shows_the_study_and_writes_nothing(gastudy, clinic, save, tmp_path):
    save(clinic().rename(columns={"crp": "[/]"}))
    save("data: {path: table.csv, target: dx}\nmodels: {planes: {type: hyperplane}}\nbaselines: majority", "s.yaml")
    shown = gastudy("check", "s.yaml").stdout
    assert re.search(r"\[/\] +number +4 ", shown)
    assert re.search(r"sick \(positive\) +15 +15 +50%", shown)
    assert re.search(
        r"Strongest single predictor: For dx, '\S+' alone has an AUC of 0\.[5-7]\d", " ".join(shown.split())
    )
    assert "For dx, Riley's criteria ask for" in shown
    assert re.search(r"planes +26 ", shown)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["s.yaml", "table.csv"]


def test_the_hints_for_a_budget_and_a_permutation_test_work_as_written(gastudy, clinic, save):
    save(clinic().rename(columns={"sex": "sex: [f, m]"}))
    gastudy("init", "table.csv", "--target", "dx")
    wanted = r"(?m)^( +)# (?=  |costs:|budget:|max_features:|permutations:|threshold:)"
    save(re.sub(wanted, r"\1", Path("table.yaml").read_text(encoding="utf-8")), "table.yaml")
    config = load_config("table.yaml")
    assert (config.evaluation.permutations, config.data.costs["a_bundle"]["columns"]) == (
        99,
        ["sex: [f, m]", "glucose"],
    )
    shown = gastudy("check", "table.yaml", "--set", "models.gabp.select.generations=0").stdout
    assert re.search(r"sex: \[f, m\], glucose +20\nWithout a price, and so free: 'cost', 'crp'", shown)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run table.csv", "gastudy init table.csv --target"),
        ("init table.csv", "Name the column to predict"),
        ("init table.csv --target final dx", "double quotes"),
        ("predict study.yaml table.csv", "is a config"),
    ],
)
def test_a_first_user_s_slips_are_told_the_way(words, message, gastudy, clinic, save):
    save(clinic())
    with pytest.raises(InputError, match=message):
        gastudy(*words.split())


def test_check_says_how_many_rows_a_condition_leaves_out(gastudy, config, patients):
    table = patients()
    shown = gastudy("check", str(config(table, data={"where": ["a > 0"]}))).stdout
    assert f"{(table['a'] <= 0).sum()} left out by `a > 0`" in " ".join(shown.split())


def test_the_hints_for_a_published_score_and_for_centres_work_as_written(gastudy, clinic, save):
    table = clinic(90).assign(site=np.resize(["a", "a", "b", "b", "c", "c"], 90))
    save(table.rename(columns={"glucose": "its_name", "crp": "marker"}))
    gastudy("init", "table.csv", "--target", "dx")
    wanted = r"(?m)^( +)# (?=centre:|scheme:|published:|with_marker:)"
    save(re.sub(wanted, r"\1", Path("table.yaml").read_text(encoding="utf-8")), "table.yaml")
    config = prepare(load_config("table.yaml")).config
    assert config.scheme.by_centre and config.models["published"].classifier.settings["column"] == "its_name"
    assert config.models["with_marker"].features == ("its_name", "marker")


@pytest.mark.parametrize(
    ("condition", "shown"),
    [("a > 0", "`a > 0`"), ("is_known(`a b`)", '"is_known(`a b`)"'), ("chosen by `dob`", "a condition on `dob`")],
)
def test_a_condition_is_quoted_without_nested_backticks(condition, shown):
    (sentence,) = exclusions_in_words([{"condition": condition, "rows": 3, "rows_unknown": 0}])
    assert f"meeting {shown}: 3" in sentence
