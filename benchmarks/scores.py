"""The points score against FasterRisk and against greedy search with rounding, all given the same candidate items.

FasterRisk pins old libraries. Install it in an environment of its own, and name that Python in FASTERRISK_PYTHON.
"""

import json
import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, gettempdir

import numpy as np
import pandas as pd
from joblib import Memory

from benchmarks.tables import FOLDS, PANEL, REPEATS, Table, splits_of
from benchmarks.timing import duration, print_table
from gastudy.evaluation.auc import auc
from gastudy.learning.classifiers.score.classifier import ScoreClassifier
from gastudy.learning.classifiers.score.items import Items
from gastudy.learning.classifiers.score.moments import Moments
from gastudy.learning.panels import PanelRules
from gastudy.learning.sample import Sample
from gastudy.model.encoder import Encoder
from gastudy.model.imputation.imputers import MedianImputer
from gastudy.outcome.outcome import Outcome

# For each number of items, the repeats of the folds. FasterRisk takes seconds a fit at eight.
SIZES, MAX_POINTS = {3: REPEATS, 5: REPEATS, 8: 1}, ScoreClassifier().max_points
Split = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, list[int]]]


def fasterrisk(tasks: Sequence[tuple[np.ndarray, np.ndarray]], max_items: int, max_points: int) -> list[dict]:
    """Its points and seconds for each pair of items and labels."""
    with TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.npz") for number in range(len(tasks))]
        for file, (holds, y) in zip(files, tasks, strict=True):
            np.savez(file, holds=holds, y=y, max_items=max_items, max_points=max_points)
        command = [os.environ["FASTERRISK_PYTHON"], Path(__file__).with_name("fasterrisk_peer.py"), *files]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return [json.loads(file.with_suffix(".json").read_text()) for file in files]


def greedy_and_rounded(holds: np.ndarray, target: np.ndarray, max_items: int) -> np.ndarray:
    """Forward least squares, then the rounding of its weights, at any scale, that follows the target best."""
    centred = holds - holds.mean(axis=0)
    left, chosen = centred.copy(), []
    for _ in range(max_items):
        chosen.append(int(((target @ left) ** 2 / (np.square(left).sum(axis=0) + 1e-6)).argmax()))
        axis = left[:, chosen[-1]] / np.linalg.norm(left[:, chosen[-1]])
        left -= np.outer(axis, axis @ left)
    weights = np.linalg.lstsq(centred[:, chosen], target)[0]
    tried = np.rint(np.outer(np.linspace(1, 2 * MAX_POINTS, 50), weights / np.abs(weights).max()))
    tried = tried.clip(-MAX_POINTS, MAX_POINTS)
    totals, points = tried @ centred[:, chosen].T, np.zeros(holds.shape[1])
    points[chosen] = tried[(totals @ target / np.linalg.norm(totals, axis=1)).argmax()]
    return points


def encoded(table: Table) -> list[Split]:
    (features, y), splits = table, []
    for train, test in splits_of(y):
        encoder = Encoder.fit(features.iloc[train])
        X = MedianImputer(encoder).fill(encoder.transform(features))
        splits.append((X[train], y[train], X[test], y[test], encoder.blocks))
    return splits


def candidates(X: np.ndarray, y: np.ndarray, blocks: dict[str, list[int]]) -> Items:
    rules = PanelRules.of(list(blocks), np.zeros(len(blocks), dtype=bool), None, None, None)
    return Items.of(Sample(X, Outcome(y[:, None]), np.arange(len(y)), blocks), rules)


def mean_aucs(splits: list[Split], max_items: int) -> pd.Series:
    items = [candidates(X, y, blocks) for X, y, *_, blocks in splits]
    tasks = [(own.hold_for(X), y) for own, (X, y, *_) in zip(items, splits, strict=True)]
    # The peer takes nearly all the time, and its results depend on nothing but its inputs.
    peer = Memory(Path(gettempdir()) / "gastudy-benchmarks", verbose=0).cache(fasterrisk)(tasks, max_items, MAX_POINTS)
    rows = []
    for seed, (X, y, new, labels, blocks) in enumerate(splits):
        holds, new_holds = tasks[seed][0], items[seed].hold_for(new)
        smoothed, _ = Moments.of(holds, np.ones(len(y))).smoothed(y, len(y))
        scores = {
            name: ScoreClassifier(max_items=max_items, feature_blocks=blocks, random_state=seed, **settings)
            .fit(X, y)
            .predictor_.totals(new)
            for name, settings in (("evolved", {}), ("the same, without breeding", {"generations": 0}))
        } | {
            "greedy and rounded, on the smoothed risks": new_holds @ greedy_and_rounded(holds, smoothed, max_items),
            "greedy and rounded, on the labels": new_holds @ greedy_and_rounded(holds, y, max_items),
            "FasterRisk": new_holds @ np.array(peer[seed]["points"]),
        }
        rows.append({name: auc(labels, score) for name, score in scores.items()})
    return pd.DataFrame(rows).mean()


def accuracy() -> None:
    tables, columns = [encoded(load()) for load in PANEL.values()], {}
    for size, repeats in SIZES.items():
        aucs = pd.DataFrame([mean_aucs(splits[: repeats * FOLDS], size) for splits in tables])
        gains = aucs.rsub(aucs["evolved"], axis=0)
        columns[size] = {name: f"{aucs[name].mean():.3f}" for name in aucs}
        for name, gain in gains.drop(columns="evolved").items():
            columns[size][name] += f" ({gain.mean():+.3f} ± {2 * gain.sem():.3f})"
    print_table(
        "Points scores on the panel suite: mean AUC (the evolved card's gain ± two standard errors over the tables)",
        ["method", *(f"{size} items" for size in SIZES)],
        pd.DataFrame(columns).itertuples(),
    )


def speed() -> None:
    """Five items on each table's first split. Our fit includes finding the items, which FasterRisk is given."""
    ours, tasks = [], []
    for X, y, *_, blocks in (encoded(load())[0] for load in PANEL.values()):
        tasks.append((candidates(X, y, blocks).hold_for(X), y))
        started = time.process_time()
        ScoreClassifier(feature_blocks=blocks, random_state=0).fit(X, y)
        ours.append(time.process_time() - started)
    theirs = [fit["seconds"] for fit in fasterrisk(tasks, 5, MAX_POINTS)]
    row = [duration(median(ours)), duration(median(theirs)), f"{median(np.divide(theirs, ours)):.0f}×"]
    print_table("A five-item score: medians over the panel suite", ["gastudy", "FasterRisk", "ratio"], [row])
