"""Held-out AUC on public tables, with defaults only, beside tuned peers on the same 5 × 3 folds."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier

from benchmarks.gabp import GaBp
from benchmarks.panels import Blocks, remembered
from benchmarks.tables import CONFIRMATION, DEVELOPMENT, FOLDS, Table, splits_of
from benchmarks.timing import print_table
from gastudy import BackpropClassifier, CommitteeClassifier, HyperplaneClassifier, ScoreClassifier
from gastudy.evaluation.comparisons import paired_difference
from gastudy.evaluation.estimate import Estimate
from gastudy.evaluation.held_out import HeldOut
from gastudy.evaluation.metrics import auc_estimate
from gastudy.learning.classifiers.baselines import Lasso, Logistic
from gastudy.learning.sample import Sample
from gastudy.model.encoder import Encoder
from gastudy.model.imputation.imputers import MedianImputer
from gastudy.model.predictors import sigmoid
from gastudy.model.scaling import Rescale, asinh_standardised
from gastudy.outcome.outcome import Outcome


class Rows(NamedTuple):
    """One split: the training rows with their labels, and the rows to predict."""

    X: np.ndarray
    y: np.ndarray
    new: np.ndarray
    blocks: Blocks
    seed: int


# The risks of the new rows, and how many features they took.
Result = tuple[np.ndarray, int]


def tuned(model: Any, **grid: list) -> GridSearchCV:
    return GridSearchCV(model, grid, cv=3, scoring="neg_log_loss")


def fitted(model: Any, rows: Rows) -> Result:
    risks = model.fit(rows.X, rows.y).predict_proba(rows.new)[:, 1]
    return risks, len(model.selector.selected_ if isinstance(model, GaBp) else getattr(model, "used_", rows.blocks))


def linear(baseline: Logistic, rows: Rows) -> Result:
    """A baseline's tuned fit to the columns as they are given, which its own `fit` would transform."""
    sample = Sample(rows.X, Outcome(rows.y[:, None]), np.arange(len(rows.y)), rows.blocks)
    *weights, bias = baseline._coefficients(rows.X, sample, np.random.default_rng(rows.seed))[0]
    return sigmoid(rows.new @ weights + bias), len(set(sample.feature_of_column[np.flatnonzero(weights)]))


def mlp(rows: Rows) -> Result:
    network = MLPClassifier((16,), solver="lbfgs", max_iter=100, random_state=rows.seed)
    return fitted(tuned(network, alpha=[1, 4, 15]), rows)


def boosting(rows: Rows) -> Result:
    trees = GradientBoostingClassifier(learning_rate=0.05, subsample=0.7, max_features="sqrt", random_state=rows.seed)
    return fitted(tuned(trees, max_depth=[1, 3]), rows)


def forest(rows: Rows) -> Result:
    return fitted(RandomForestClassifier(300, min_samples_leaf=3, random_state=rows.seed), rows)


SCALED_PEERS: dict[str, Callable[[Rows], Result]] = {
    "ridge regression": lambda rows: linear(Logistic(), rows),
    "lasso": lambda rows: linear(Lasso(), rows),
    "scikit-learn's MLP": mlp,
}
# A tree sees only the order of a column's values, which no scaling changes.
TREE_PEERS: dict[str, Callable[[Rows], Result]] = {"random forest": forest, "gradient boosting": boosting}
OURS: dict[str, Callable[..., Any]] = {
    "committee": CommitteeClassifier,
    "backprop": BackpropClassifier,
    "hyperplane": HyperplaneClassifier,
    "GA-BP": lambda random_state, feature_blocks, **settings: GaBp(random_state, feature_blocks, **settings),
    "points score": ScoreClassifier,
}
UNBRED = ("backprop", "hyperplane", "GA-BP")


@remembered
def peer(name: str, rows: Rows) -> Result:
    with warnings.catch_warnings(action="ignore"):
        return (SCALED_PEERS | TREE_PEERS)[name](rows)


def fit_peers(rows: Rows) -> dict[str, Result]:
    standard, (scaled, rescale, asinh) = Rescale.standard(rows.X), asinh_standardised(rows.X)
    ways = {
        "": rows._replace(X=standard.transform(rows.X), new=standard.transform(rows.new)),
        ", asinh": rows._replace(X=scaled, new=rescale.transform(asinh.transform(rows.new))),
    }
    results = {name + way: peer(name, given) for name in SCALED_PEERS for way, given in ways.items()}
    return results | {name: peer(name, rows) for name in TREE_PEERS}


def fit_ours(rows: Rows) -> dict[str, Result]:
    shared = {"random_state": rows.seed, "feature_blocks": rows.blocks}
    results = {name: fitted(make(**shared), rows) for name, make in OURS.items()}
    return results | {f"{name}, no breeding": fitted(OURS[name](generations=0, **shared), rows) for name in UNBRED}


def each_split(table: Table) -> list[Rows]:
    (features, y), splits = table, []
    for seed, (train, test) in enumerate(splits_of(y)):
        encoder = Encoder.fit(features.iloc[train])
        X = MedianImputer(encoder).fill(encoder.transform(features))
        splits.append(Rows(X[train], y[train], X[test], encoder.blocks, seed))
    return splits


def evaluate(table: Table, fit_all: Callable[[Rows], dict[str, Result]]) -> dict[str, tuple[Estimate, float]]:
    """Each model's AUC and mean number of features."""
    y, fits = table[1], Parallel(n_jobs=-1)(map(delayed(fit_all), each_split(table)))
    tests = [test for _, test in splits_of(y)]
    patient, fit = np.concatenate(tests), np.repeat(np.arange(len(tests)), list(map(len, tests)))
    results = {}
    for name in fits[0]:
        risks, kept = zip(*(one[name] for one in fits), strict=True)
        shares = np.column_stack([1 - np.concatenate(risks), np.concatenate(risks)])
        held_out = HeldOut(y[patient], shares.argmax(axis=1), shares, fit // FOLDS, fit, patient, True)
        results[name] = auc_estimate(held_out), float(np.mean(kept))
    return results


def report(title: str, suite: dict[str, Callable[[], Table]]) -> None:
    peers, ours = ([evaluate(load(), fit_all) for load in suite.values()] for fit_all in (fit_peers, fit_ours))
    results = [one | other for one, other in zip(ours, peers, strict=True)]
    aucs = pd.DataFrame([{name: auc.value for name, (auc, _) in table.items()} for table in results], list(suite))
    best = aucs[list(peers[0])].mean().idxmax()

    def difference(name: str, other: str) -> str:
        """The tables are independent, so their margins add in squares."""
        parts = [paired_difference(table[name][0], table[other][0]) for table in results]
        mean = np.mean([part.difference for part in parts])
        margins = [(part.difference - part.low, part.high - part.difference) for part in parts]
        below, above = np.linalg.norm(margins, axis=0) / len(parts)
        return "" if name == other else f"{mean:+.3f} ({mean - below:+.3f} to {mean + above:+.3f})"

    print_table(
        f"{title}: mean AUC, and paired differences with 95% intervals",
        ["model", "AUC", "median features", f"minus the best peer ({best})", "minus lasso, asinh"],
        (
            [
                *(name, f"**{aucs[name].mean():.4f}**", f"{np.median([table[name][1] for table in results]):.1f}"),
                *(difference(name, other) for other in (best, "lasso, asinh")),
            ]
            for name in aucs
        ),
    )
    shown = list(dict.fromkeys([*OURS, best, "lasso, asinh"]))
    print_table(
        f"{title}: AUC by table",
        ["table", *shown],
        ([name, *(f"{auc:.3f}" for auc in row)] for name, row in aucs[shown].iterrows()),
    )


def development() -> None:
    report("The development tables", DEVELOPMENT)


def confirmation() -> None:
    report("The confirmation tables", CONFIRMATION)
