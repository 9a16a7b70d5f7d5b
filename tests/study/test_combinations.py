"""Every selector works with every model type, preset and kind of target."""

from itertools import product

import numpy as np
import pytest

from gastudy.study.config.study import load_config
from gastudy.study.fitting import run_fit
from gastudy.study.plan import Fit, prepare

QUICK_TYPES = [
    *({"type": "hyperplane", "preset": preset, "generations": 1, "max_planes": 2} for preset in ("tuned", "paper")),
    *({"type": "backprop", "preset": preset, "generations": 1, "epochs": 3} for preset in ("tuned", "paper")),
    {"type": "logistic"},
    {"type": "committee", "hyperplanes": 1, "backprops": 1, "generations": 0},
]
QUICK_SELECTORS = [
    {"method": "divergence"},
    {"method": "sensitivity", "epochs": 3},
    {"method": "genetic", "generations": 1, "population": 4},
]


@pytest.mark.parametrize("target", ["outcome", "grade", ["outcome", "side"]], ids=str)
def test_a_forced_category_and_a_cap_hold_on_a_table_with_gaps(config, patients, target):
    table = patients(rows=36, noise=1).assign(ward=list("xyzz") * 9, grade=list("pqr") * 12, side=["0", "1", None] * 12)
    table.loc[::5, "a"] = np.nan
    types = list(QUICK_TYPES)
    if target != "grade":
        types.append({"type": "score", "generations": 1})
    models = {
        f"m{number}": model | {"select": select | {"always": "ward", "max_features": 2}}
        for number, (model, select) in enumerate(product(types, QUICK_SELECTORS))
    }
    data = {"target": target, "features": ["a", "b", "noise_0", "ward"]}
    study = prepare(load_config(config(table, data=data, models=models)))
    for name in models:
        record = run_fit(study, Fit(name, 0, 1, 1))
        for one, facts, shares in zip(
            study.cohort.targets, record["facts"].values(), record["scores"].probabilities, strict=True
        ):
            assert "ward" in facts["features"] and len(facts["features"]) <= 2
            assert shares.shape == (12, len(one.classes)) and shares.sum(axis=1) == pytest.approx(1)
