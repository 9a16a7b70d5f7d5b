from io import StringIO

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.datasets import load_iris


@pytest.fixture
def ranked(cli, tmp_path):
    def rank(table, *arguments):
        table.to_csv(tmp_path / "table.csv", index=False)
        result = cli("rank-features", "table.csv", "--target", "outcome", "--format", "csv", *arguments)
        assert result.code == 0, result.err
        assert "describes the data" in result.err
        return pd.read_csv(StringIO(result.out), index_col="Feature")

    return rank


def test_each_steps_divergence_on_iris(ranked):
    iris = load_iris(as_frame=True)
    table = ranked(iris.data.assign(outcome=iris.target_names[iris.target]), "--resamples", 0)
    assert table["Rank"].tolist() == [1, 2, 3, 4]
    assert table["Divergence"].is_monotonic_increasing
    assert table["Divergence"].iloc[-1] == approx(32.4773, abs=0.01)
    assert table["Direction"]["petal length (cm)"] == "higher in virginica, lower in setosa"


def test_every_method_finds_the_planted_features_and_their_directions(ranked, patients):
    table, rng = patients(rows=120), np.random.default_rng(0)
    table["pain"] = np.where(rng.random(120) < np.where(table["outcome"] == "ill", 0.7, 0.1), "severe", "none")
    table.loc[:5, "a"] = np.nan
    methods = ["--method", "divergence", "--method", "sensitivity", "--method", "genetic"]
    table = ranked(table, *methods, "--resamples", 3, "--set", "data.positive=ill")
    for method in ("Divergence", "Sensitivity", "Genetic"):
        assert set(table[f"{method} rank"].nsmallest(3).index) == {"a", "b", "pain"}
    assert table["Chosen"][["a", "b"]].tolist() == [1, 1]
    assert table["Direction"][["a", "b", "pain"]].tolist() == [
        "higher in ill",
        "lower in ill",
        "“severe” commoner in ill",
    ]


def test_a_real_effect_ranks_steadily_and_noise_does_not(ranked, patients):
    table = patients(rows=100, noise=20, shift=2)
    ranks = ranked(table)
    low, high = ranks.iloc[:, 1], ranks.iloc[:, 2]
    assert (high[["a", "b"]] <= 2).all()
    assert (high - low).drop(["a", "b"]).median() > 8
    assert ranks["Direction"][["a", "b"]].tolist() == ["higher in ill", "higher in well"]
    assert ranks["Direction"].str.contains("higher").sum() <= 5
    pd.testing.assert_frame_equal(ranked(table), ranks)


def test_each_label_is_ranked_on_its_own_rows(cli, patients, tmp_path):
    table = patients()
    table["second"] = pd.Series(np.where(table["noise_0"] + table["noise_1"] / 2 > 0, "yes", "no")).mask(
        table.index < 10
    )
    table.to_csv(tmp_path / "table.csv", index=False)
    result = cli("rank-features", "table.csv", "-t", "outcome", "-t", "second", "--top", 1, "--resamples", 2)
    assert "higher in second = yes" in result.out
    assert result.out.count("The first 1 of 5") == 2


def test_the_bare_command_says_which_table_it_ranks(cli, run, config):
    first = cli("rank-features", "--resamples", 2)
    assert "bundled septal-defect example" in " ".join(first.out.split())
    assert "Simulated" in first.out
    folder = run(config()).path
    second = cli("rank-features", "--resamples", 2)
    assert folder.name in second.out
    assert "noise_0" in second.out
    (folder.parent.parent / "table.csv").unlink()
    gone = cli("rank-features")
    assert (gone.code, "newest run" in gone.err, "table.csv" in gone.err) == (2, True, True)


def test_a_configs_target_can_be_replaced(cli, config, patients):
    table = patients().assign(other=lambda rows: np.where(rows["noise_1"] + rows["noise_0"] > 0, "high", "low"))
    follow_up = {"time": "days", "horizon": 30, "visits": {"patient": "pid"}}
    table = table.assign(days=table.index + 1, pid=[f"P{row}" for row in table.index])
    file = config(table, data={"positive": "case", "classes": {"case": ["ill"], "control": ["well"]}} | follow_up)
    result = cli("rank-features", file, "--target", "other", "--resamples", 0)
    assert (result.code, "Features for other" in result.out) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["table.csv"], "--target"),
        (["absent.csv", "--target", "outcome"], "no such file"),
        (["table.csv", "--target", "outcom"], "outcome"),
        (["study.yaml", "--method", "magic"], "divergence"),
        (["study.yaml", "--resamples", "0", "--output", "table.csv"], "exists"),
    ],
)
def test_bad_input_gets_one_message(cli, config, arguments, cause):
    config()
    result = cli("rank-features", *arguments)
    assert (result.code, result.out) == (2, "")
    assert cause in result.err
