"""What breeding adds to the first generation of the genetic selection, on simulated tables."""

from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.gabp import GaBp
from benchmarks.planted import bundled, planted
from benchmarks.timing import print_table

TRAINING_ROWS, NEW_ROWS, TABLES = 400, 2000, 20
ROWS = TRAINING_ROWS + NEW_ROWS


def _three_way(columns: int, seed: int) -> tuple[np.ndarray, np.ndarray, dict]:
    return *planted("three-way", ROWS, columns - 2, seed), {}


def _bundles(seed: int) -> tuple[np.ndarray, np.ndarray, dict]:
    X, y, costs = bundled(ROWS, seed)
    return X, y, {"costs": costs, "budget": 20}


PROBLEMS = {
    **{f"three-way interaction among {columns} columns": partial(_three_way, columns) for columns in (10, 20, 40, 80)},
    "a budget with bundles": _bundles,
}


def bred_and_first(make: Callable[[int], tuple]) -> list[str]:
    aucs = []
    for seed in range(TABLES):
        X, y, limits = make(seed)
        for generations in (None, 0):
            model = GaBp(seed, generations=generations, **limits).fit(X[:TRAINING_ROWS], y[:TRAINING_ROWS])
            aucs.append(roc_auc_score(y[TRAINING_ROWS:], model.predict_proba(X[TRAINING_ROWS:])[:, 1]))
    bred, first = np.reshape(aucs, (TABLES, 2)).T
    margin = 2.09 * (bred - first).std(ddof=1) / np.sqrt(TABLES)
    return [f"{bred.mean():.3f}", f"{first.mean():.3f}", f"{(bred - first).mean():+.3f} ± {margin:.3f}"]


def main() -> None:
    print_table(
        "GA-BP's AUC with its selection bred, and with the first generation alone, on simulated tables",
        ["table", "bred", "first generation", "difference, 95%"],
        ([name, *bred_and_first(make)] for name, make in PROBLEMS.items()),
    )
