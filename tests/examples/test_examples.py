from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer

from datasets import simulate
from gastudy.study.config.study import load_config
from gastudy.study.plan import prepare

ROOT = Path(__file__).parents[2]
MEASUREMENTS = {
    "asd_vsd": (43, 16),
    "breast_cancer": (569, 30),
    "fetal_health": (150, 65),
    "gallstone_site": (299, 86),
    "gallstone_type": (299, 86),
    "heart_disease": (297, 13),
    "heart_pathway": (297, 13),
    "liver_pbc": (412, 15),
    "liver_pbc_survival": (418, 16),
}


@pytest.mark.parametrize("config", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda path: path.stem)
def test_each_config_reads_its_whole_table_and_names_its_source(config):
    study = prepare(load_config(config))
    data = study.config.data
    assert study.cohort.features.shape == MEASUREMENTS[config.stem]
    assert ("Simulated" if "simulated" in data.path.name else "CC BY") in data.note


@pytest.mark.parametrize("stem", simulate.TABLES)
def test_the_committed_tables_are_what_the_generators_make(stem):
    make = simulate.TABLES[stem]
    committed = pd.read_csv(ROOT / "datasets" / f"{stem}_simulated.csv")
    pd.testing.assert_frame_equal(committed, make(), check_dtype=False)
    assert not make(1).equals(make())


@pytest.mark.parametrize(
    ("make", "effects"),
    [
        (simulate.fetal, simulate.FETAL_EFFECTS),
        (simulate.gallstones, simulate.GALLSTONE_TYPE_EFFECTS + simulate.GALLSTONE_SITE_EFFECTS),
    ],
)
def test_the_planted_effects_have_their_stated_size(make, effects):
    table = pd.concat(map(make, range(40)), ignore_index=True)
    for column, target, label, shift in effects:
        values = table[column] if pd.api.types.is_numeric_dtype(table[column]) else table[column] == "yes"
        inside, outside = values[table[target] == label], values[table[target] != label]
        assert (inside.mean() - outside.mean()) / np.sqrt((inside.var() + outside.var()) / 2) == pytest.approx(
            shift, abs=0.12
        )


def test_the_stand_ins_have_the_published_counts():
    septal, fetal, stones = simulate.septal_defects(3), simulate.fetal(3), simulate.gallstones(3)
    assert septal["diagnosis"].value_counts().to_dict() == {"ASD": 30, "VSD": 13}
    assert fetal["outcome"].value_counts().to_dict() == {"normal": 102, "abnormal": 48}
    assert fetal.groupby("woman")["outcome"].nunique().tolist() == [1] * 76
    assert (stones.iloc[:, :86].nunique() == 2).sum() == 43


def test_the_breast_cancer_values_are_unchanged():
    table, source = pd.read_csv(ROOT / "datasets" / "breast_cancer.csv"), load_breast_cancer()
    np.testing.assert_allclose(table.iloc[:, :30], source.data)
    assert (table["diagnosis"] == source.target_names[source.target]).all()
