import itertools
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from gastudy.outcome.outcome import Outcome
from gastudy.outcome.target import Target
from gastudy.study.cohort_table import cohort_table
from tests.frames import rows_with


def described(features, labels, groups=None):
    labels = np.asarray(labels)
    target = Target("outcome", tuple("abc"[: labels.max() + 1]), None)
    groups = np.arange(len(labels)) if groups is None else np.asarray(groups)
    outcome = Outcome(labels[:, None])
    cohort = SimpleNamespace(
        features=pd.DataFrame(features), outcome=outcome, y=outcome.codes, groups=groups, targets=[target]
    )
    return cohort_table(cohort)


def test_a_level_of_one_patient_is_never_named_however_many_visits_they_have():
    diagnosis = pd.Categorical(["common"] * 40 + ["other"] * 10 + ["Fabry"] * 4)
    table = described({"diagnosis": diagnosis}, np.arange(54) % 2, [*range(50), 50, 50, 50, 50])
    assert rows_with(table, class_="").set_index("level")["count"].to_dict() == {"common": 40, "(other)": 14}


def test_a_grade_is_counted_and_its_mean_gives_no_withheld_count_away():
    labels = np.arange(60) % 2
    table = described({"grade": np.arange(60.0) % 3, "rare": [1.0] * 2 + [1, 0] * 6 + [0] * 46}, labels)
    grade, rare = (table[(table["feature"] == name) & (table["class"] == "b")] for name in ("grade", "rare"))
    assert grade["level"].tolist() == ["", "0", "1", "2"]
    assert grade["count"].tolist()[1:] == [10, 10, 10]
    assert rare.loc[:, "mean":].isna().all(axis=None)


def test_the_quartiles_of_a_handful_are_withheld():
    table = described({"age": np.arange(40.0)}, [0] * 35 + [1] * 5).set_index("class")
    assert table.loc["b", ["sd", "median", "q1", "q3"]].isna().all()
    assert (table.loc["b", "mean"], table.loc["a", "median"]) == (37, 17)


@pytest.mark.parametrize("seed", range(25))
def test_no_cell_and_no_remainder_is_of_one_or_two_patients(seed):
    rng = np.random.default_rng(seed)
    n, classes = rng.integers(12, 90), rng.integers(2, 4)
    labels = np.append(np.arange(classes), rng.choice(classes, n - classes, p=rng.dirichlet([1.5] * classes)))
    level = pd.Categorical(rng.choice(list("uvwxyz"), n, p=rng.dirichlet([0.6] * 6)))
    value = np.where(rng.random(n) < rng.random(), np.nan, rng.normal(size=n))
    table = described({"level": level, "value": value}, labels)

    counts = rows_with(table, feature="level").pivot(index="level", columns="class", values="count")
    sizes = rows_with(table, feature="level").groupby("class")["n"].first()
    by_level = counts[""] - counts.drop(columns="").sum(axis=1)
    assert not {1, 2} & set(
        itertools.chain(counts.to_numpy().ravel(), (sizes - counts.sum())[counts.sum() > 0], by_level)
    )
    means = rows_with(table, feature="value", level="").dropna(subset="mean").set_index("class")["n"]
    assert not {1, 2} & {*means, 2 * means.get("", 0) - means.sum()}
