"""How good the default panels are, size by size, beside peers that get exactly as many features in the same folds."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import gettempdir

import numpy as np
import pandas as pd
from joblib import Memory
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.gabp import GaBp
from benchmarks.panel_peers import PEERS, SIZES
from benchmarks.tables import CONFIRMATION, FOLDS, PANEL, Table, splits_of
from benchmarks.timing import print_table
from gastudy.learning.classifiers.baselines import Lasso, Logistic
from gastudy.learning.linear import tuned_ridge
from gastudy.learning.sample import Sample
from gastudy.model.encoder import Encoder
from gastudy.model.imputation.imputers import MedianImputer
from gastudy.model.scaling import Rescale, asinh_standardised
from gastudy.outcome.outcome import Outcome

Blocks = dict[str, list[int]]
# The peers take most of the time, and their results depend on nothing but their inputs.
remembered = Memory(Path(gettempdir()) / "gastudy-benchmarks", verbose=0).cache


@remembered
def peer_scores(name: str, X: np.ndarray, y: np.ndarray, new: np.ndarray, blocks: Blocks) -> list[np.ndarray]:
    """The log-odds of the new rows at each size, from a tuned ridge regression on the peer's panel."""
    sample, scores = Sample(X, Outcome(y[:, None]), np.arange(len(y)), blocks), []
    with warnings.catch_warnings(action="ignore"):
        panels = PEERS[name](X, y, sample.feature_of_column)
    for panel in panels:
        columns = np.isin(sample.feature_of_column, panel)
        scores.append(new[:, columns] @ tuned_ridge(X[:, columns], sample, np.random.default_rng(0)).weights[0, :-1])
    return scores


def one_table(table: Table) -> pd.Series:
    """Mean AUCs, by method and size; some mean counts of features; and the default panel's calibration slope."""
    (features, y), rows, default = table, [], []
    for seed, (train, test) in enumerate(splits_of(y)):
        encoder = Encoder.fit(features.iloc[train])
        X, blocks = MedianImputer(encoder).fill(encoder.transform(features)), encoder.blocks
        model = GaBp(seed, blocks).fit(X[train], y[train])
        panels, size = model.selector.path_ | {"default": ()}, len(model.selector.selected_)
        risks = {point: model.predict_proba(X[test], panel)[:, 1] for point, panel in panels.items()}
        scores = {("GA-BP", str(point)): risk for point, risk in risks.items()}
        default.append((y[test], logit(risks["default"].clip(1e-6, 1 - 1e-6))))
        _, rescale, asinh = asinh_standardised(X[train])
        ways = {"": Rescale.standard(X[train]).transform(X), ", asinh": rescale.transform(asinh.transform(X))}
        for name in PEERS:
            for way, scaled in ways.items():
                by_size = peer_scores(name, scaled[train], y[train], scaled[test], blocks)
                scores |= {(name + way, str(size)): score for size, score in zip(SIZES, by_size, strict=True)}
        lasso, logistic = (kind(random_state=seed, feature_blocks=blocks) for kind in (Lasso, Logistic))
        for name, model in ("lasso", lasso), ("ridge", logistic):
            scores[name, "all"] = model.fit(X[train], y[train]).predict_proba(X[test])[:, 1]
        aucs = {key: roc_auc_score(y[test], score) for key, score in scores.items()}
        rows.append(aucs | {("features", "default"): size, ("features", "lasso"): len(lasso.used_)})
    result = pd.Series(pd.DataFrame(rows).mean().to_dict())
    result["slope", "default"] = np.mean(list(_slopes(default)))
    return result


def _slopes(splits: list[tuple[np.ndarray, np.ndarray]]) -> Iterator[float]:
    """One for each repeat, from its pooled predictions."""
    for first in range(0, len(splits), FOLDS):
        labels, log_odds = map(np.concatenate, zip(*splits[first : first + FOLDS], strict=True))
        yield LogisticRegression(C=np.inf).fit(log_odds[:, None], labels).coef_[0, 0]


def _with_margin(differences: pd.Series) -> str:
    return f"{differences.mean():+.4f} ± {2 * differences.sem():.4f}"


def report(title: str, suite: dict) -> None:
    """Of the suite's tables that are wider than the largest panel."""
    tables = {name: table for name, load in suite.items() if (table := load())[0].shape[1] > max(SIZES)}
    show(f"{title} ({len(tables)})", pd.DataFrame({name: one_table(table) for name, table in tables.items()}).T)


def show(title: str, results: pd.DataFrame) -> None:
    curves = {name: results[name].reindex(columns=list(map(str, SIZES))) for name in results.columns.levels[0]}
    curves = {name: curve for name, curve in curves.items() if curve.notna().any(axis=None)}
    ours = curves["GA-BP"].mean(axis=1)
    print_table(
        f"{title}: mean AUC by the number of measurements; ± is two standard errors over the tables",
        ["method", *map(str, SIZES), "mean", "GA-BP minus it"],
        (
            [
                *(name, *(f"{auc:.3f}" for auc in curve.mean()), f"**{curve.mean(axis=1).mean():.4f}**"),
                "" if name == "GA-BP" else _with_margin(ours - curve.mean(axis=1)),
            ]
            for name, curve in sorted(curves.items(), key=lambda item: -item[1].mean(axis=1).mean())
        ),
    )
    features, default, lasso = results["features"], results["GA-BP", "default"], results["lasso", "all"].mean()
    overconfident = results.index[results["slope", "default"] < 0.7]
    mean_curve = results["GA-BP"].drop(columns="default").dropna(axis=1).mean().rename(int)
    print_table(
        f"{title}: the default panel",
        ["measure", "value"],
        {
            "its AUC": f"{default.mean():.4f}",
            "minus ridge regression on all columns": _with_margin(default - results["ridge", "all"]),
            "its measurements": f"{features['default'].mean():.1f}",
            "tables with a calibration slope under 0.7": ", ".join(overconfident) or "none",
            "the tuned lasso's AUC and features": f"{lasso:.4f} with {features['lasso'].mean():.1f}",
            "the size at which the mean curve reaches that": min(mean_curve.index[mean_curve >= lasso], default="none"),
        }.items(),
    )


def main() -> None:
    report("The panel suite", PANEL)


def confirmation() -> None:
    report("The confirmation tables", CONFIRMATION)
