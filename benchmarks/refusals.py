"""How often a real held-out patient gets no risk because a value lies too far from the training rows' values."""

import numpy as np
import pandas as pd

from benchmarks.tables import DEVELOPMENT, FOLDS, splits_of
from benchmarks.timing import print_table
from gastudy.model.checks import has_fraction, limits_of
from gastudy.model.encoder import Encoder

PANEL_SIZE = 10


def is_refused(features: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """For each patient and column, whether the value is refused where the patient is held out."""
    refused = np.zeros(features.shape, dtype=bool)
    for train, test in splits_of(y)[:FOLDS]:
        for name, number in Encoder.fit(features.iloc[train]).numbers.items():
            limits = limits_of(number)
            values = features[name].to_numpy(dtype=float)[test]
            is_fraction = has_fraction(values) & limits.whole_only
            is_far = (values < limits.lowest) | (values > limits.highest)
            refused[test, features.columns.get_loc(name)] = is_far | is_fraction
    return refused


def main() -> None:
    rng = np.random.default_rng(0)
    by_table = [is_refused(*load()) for load in DEVELOPMENT.values()]
    with_all = np.concatenate([refused.any(axis=1) for refused in by_table])
    # Each patient gets a random panel of their own.
    with_panel = np.concatenate([rng.permuted(refused, axis=1)[:, :PANEL_SIZE].any(axis=1) for refused in by_table])
    rows = [
        [name, f"{refused.sum():,} of {len(refused):,}", f"{1000 * refused.mean():.1f}"]
        for name, refused in {"all columns": with_all, f"{PANEL_SIZE} columns at random": with_panel}.items()
    ]
    print_table("Patients who get no risk", ["the model uses", "patients refused", "in 1,000"], rows)
