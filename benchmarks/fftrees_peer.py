"""FFTrees, run in R. The environment variable RSCRIPT may name an Rscript that has the package."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.panels import remembered
from benchmarks.tables import splits_of


@remembered
def fftrees(features: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
    """For each split, the best training tree's held-out `J` and mean number of `tests`, and its CPU `seconds`."""
    table = pd.DataFrame({f"x{place}": _filled(features[name]) for place, name in enumerate(features)})
    is_test = pd.DataFrame([np.isin(np.arange(len(y)), test) for _, test in splits_of(y)]).T
    with TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("table.csv", "folds.csv", "results.csv")]
        table.assign(y=y == 1).to_csv(paths[0], index=False)
        is_test.to_csv(paths[1], index=False)
        script = Path(__file__).with_suffix(".R")
        subprocess.run([os.environ.get("RSCRIPT", "Rscript"), script, *paths], check=True)
        return pd.read_csv(paths[2])


def _filled(column: pd.Series) -> pd.Series:
    """A blank takes the median or the commonest level. Levels get plain names, which R reads as text."""
    if column.dtype != "category":
        return column.fillna(column.median())
    return "level" + column.fillna(column.mode()[0]).cat.codes.astype(str)
