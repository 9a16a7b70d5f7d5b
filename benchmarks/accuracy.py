"""Held-out AUC on public tables, with defaults only, beside tuned peers on the same 5 × 3 folds."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.gabp import GaBp
from benchmarks.tables import CONFIRMATION, DEVELOPMENT, FOLDS, Table, splits_of
from benchmarks.timing import print_table
from gastudy import BackpropClassifier, CommitteeClassifier, HyperplaneClassifier
from gastudy.classifiers.baselines import Lasso, Logistic
from gastudy.evidence.comparisons import paired_difference
from gastudy.evidence.estimate import Estimate
from gastudy.evidence.held_out import HeldOut
from gastudy.evidence.metrics import auc_estimate
from gastudy.model.encoder import Encoder

Blocks = dict[str, list[int]]


def tuned(model: Any, **grid: list) -> GridSearchCV:
    return GridSearchCV(model, grid, cv=3, scoring="neg_log_loss")


PEERS: dict[str, Callable[[int, Blocks], Any]] = {
    "logistic regression": lambda seed, _: Logistic(random_state=seed),
    "lasso": lambda seed, _: Lasso(random_state=seed),
    "random forest": lambda seed, _: RandomForestClassifier(300, min_samples_leaf=3, random_state=seed),
    "gradient boosting": lambda seed, _: tuned(
        GradientBoostingClassifier(learning_rate=0.05, subsample=0.7, max_features="sqrt", random_state=seed),
        max_depth=[1, 3],
    ),
    "scikit-learn's MLP": lambda seed, _: make_pipeline(
        StandardScaler(), tuned(MLPClassifier((16,), solver="lbfgs", max_iter=100, random_state=seed), alpha=[1, 4, 15])
    ),
}
OURS: dict[str, Callable[[int, Blocks], Any]] = {
    "committee": lambda seed, _: CommitteeClassifier(random_state=seed),
    "tuned backprop": lambda seed, _: BackpropClassifier(random_state=seed),
    "tuned hyperplane": lambda seed, _: HyperplaneClassifier(random_state=seed),
    "GA-BP": GaBp,
    "committee, no evolution": lambda seed, _: CommitteeClassifier(generations=0, random_state=seed),
    "backprop, no evolution": lambda seed, _: BackpropClassifier(generations=0, random_state=seed),
    "hyperplane, no evolution": lambda seed, _: HyperplaneClassifier(generations=0, random_state=seed),
    "GA-BP, no evolution": lambda seed, blocks: GaBp(seed, blocks, generations=0),
    "paper backprop": lambda seed, _: BackpropClassifier(preset="paper", random_state=seed),
    "paper hyperplane": lambda seed, _: HyperplaneClassifier(preset="paper", random_state=seed),
}
MODELS = PEERS | OURS


def fit_all(features: pd.DataFrame, y: np.ndarray, train: np.ndarray, test: np.ndarray, seed: int) -> dict[str, tuple]:
    """Each model's probabilities for the test rows, how many features it needs, and its planes."""
    encoder = Encoder.fit(features.iloc[train])
    X, results = encoder.transform(features), {}
    for name, make in MODELS.items():
        with warnings.catch_warnings(action="ignore"):
            model = make(seed, encoder.blocks).fit(X[train], y[train])
        kept, planes = len(encoder.blocks), np.nan
        if name == "lasso":
            kept = len(model.used_)
        elif name.startswith("GA-BP"):
            kept = len(model.selector.selected_)
        elif isinstance(model, HyperplaneClassifier):
            kept = sum(model.predictor_.weights[:, block].any() for block in encoder.blocks.values())
            planes = model.layer_nodes_[0]
        results[name] = model.predict_proba(X[test]), kept, planes
    return results


def evaluate(table: Table) -> dict[str, tuple[Estimate, float, float]]:
    """Each model's AUC, mean features and mean planes."""
    features, y = table
    splits = splits_of(y)
    fits = Parallel(n_jobs=-1)(delayed(fit_all)(features, y, *split, seed) for seed, split in enumerate(splits))
    patient = np.concatenate([test for _, test in splits])
    fit = np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])
    results = {}
    for name in MODELS:
        probabilities, kept, planes = zip(*(one[name] for one in fits), strict=True)
        stacked = np.vstack(probabilities)
        held_out = HeldOut(y[patient], stacked.argmax(axis=1), stacked, fit // FOLDS, fit, patient, True)
        results[name] = auc_estimate(held_out), np.mean(kept), np.mean(planes)
    return results


def report(title: str, suite: dict[str, Callable[[], Table]]) -> None:
    results = [evaluate(load()) for load in suite.values()]
    mean_auc = {name: np.mean([table[name][0].value for table in results]) for name in MODELS}

    def row(name: str) -> list[str]:
        aucs, kept, planes = zip(*(table[name] for table in results), strict=True)
        mean_planes = "" if np.isnan(planes[0]) else f"{np.mean(planes):.1f}"
        return [
            name,
            f"**{mean_auc[name]:.4f}**",
            f"{np.mean(kept):.1f}",
            mean_planes,
            *(f"{auc.value:.3f}" for auc in aucs),
        ]

    def difference(name: str, peer: str) -> str:
        """The tables are independent, so their margins add in squares."""
        parts = [paired_difference(table[name][0], table[peer][0]) for table in results]
        mean = np.mean([part.difference for part in parts])
        below, above = np.linalg.norm(
            [(part.difference - part.low, part.high - part.difference) for part in parts], axis=0
        ) / len(parts)
        return f"{mean:+.3f} ({mean - below:+.3f} to {mean + above:+.3f})"

    print_table(f"{title}: AUC", ["model", "mean", "features", "planes", *suite], map(row, MODELS))
    peers = list(dict.fromkeys([max(PEERS, key=mean_auc.__getitem__), "logistic regression", "lasso"]))
    print_table(
        f"{title}: paired differences in mean AUC, with 95% intervals",
        ["model", f"minus {peers[0]} (the best peer)", *(f"minus {peer}" for peer in peers[1:])],
        ([name, *(difference(name, peer) for peer in peers)] for name in list(OURS)[:4]),
    )


def development() -> None:
    report("The development tables", DEVELOPMENT)


def confirmation() -> None:
    report("The confirmation tables", CONFIRMATION)
