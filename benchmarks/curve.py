"""The panel curve on simulated tables: its intervals against the truth, and its time beside scikit-learn's."""

import numpy as np
from joblib import Parallel, delayed
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from benchmarks.coverage import FEATURES, FOLDS, Setting, draw_patients, draw_splits
from benchmarks.gabp import GaBp
from benchmarks.planted import shifted
from benchmarks.tables import splits_of
from benchmarks.timing import duration, print_table, seconds
from gastudy.evaluation.auc import auc
from gastudy.evaluation.comparisons import paired_difference
from gastudy.evaluation.held_out import HeldOut
from gastudy.evaluation.metrics import auc_estimate

SIZES = (1, 3, 5, 12, FEATURES)
STUDIES, FRESH_PATIENTS = 80, 3000
SETTINGS = (
    Setting("5 × 5 folds", 100, 0.5),
    Setting("5 × 5 folds", 100, 0.85),
    Setting("5 folds, once", 300, 0.8, repeats=1),
)


def one_study(setting: Setting, seed: int) -> np.ndarray:
    """For each size: the AUC, and whether its interval and that of its difference from all features hold the truth.

    The truth is the mean AUC of the splits' models on fresh patients.
    """
    rng = np.random.default_rng(seed)
    X, y, groups = draw_patients(setting, rng)
    fresh_y = np.arange(FRESH_PATIENTS) % 2
    fresh = rng.standard_normal((FRESH_PATIENTS, FEATURES)) + fresh_y[:, None] * setting.shift
    splits = [split for _ in range(setting.repeats) for split in draw_splits(setting, y, groups, rng)]
    risks, true_aucs = [], []
    for number, (train, test) in enumerate(splits):
        model, new = GaBp(number).fit(X[train], y[train]), np.vstack([fresh, X[test]])
        by_size = np.array([model.predict_proba(new, model.selector.path_[size]) for size in SIZES])
        risks.append(by_size[:, FRESH_PATIENTS:])
        true_aucs.append([auc(fresh_y, shares[:FRESH_PATIENTS]) for shares in by_size])
    tested = np.concatenate([test for _, test in splits])
    fit = np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])
    estimates = [
        auc_estimate(HeldOut(y[tested], shares.argmax(axis=1), shares, fit // FOLDS, fit, tested, True))
        for shares in np.concatenate(risks, axis=1)
    ]
    truths, rows = np.mean(true_aucs, axis=0), []
    for estimate, truth in zip(estimates, truths, strict=True):
        (low, high), gap = estimate.interval(), paired_difference(estimate, estimates[-1])
        rows.append([estimate.value, low <= truth <= high, gap.low <= truth - truths[-1] <= gap.high])
    return np.array(rows)


def coverage() -> None:
    rows = []
    for setting in SETTINGS:
        studies = Parallel(n_jobs=-1)(delayed(one_study)(setting, seed) for seed in range(STUDIES))
        aucs, covered, gap_covered = np.mean(studies, axis=0).T
        name = f"{setting.design}, {setting.patients} patients, best AUC {setting.best_auc}"
        rows += [
            [name, "mean AUC", *(f"{value:.3f}" for value in aucs)],
            ["", "its coverage", *(f"{share:.0%}" for share in covered)],
            ["", "the difference's coverage", *(f"{share:.0%}" for share in gap_covered[:-1]), ""],
        ]
    title = f"The panel curve in {STUDIES} simulated studies each, by the number of measurements"
    print_table(title, ["study", "measure", *map(str, SIZES)], rows)


def _forward_curve(X: np.ndarray, y: np.ndarray, new: np.ndarray, most: int) -> list[np.ndarray]:
    """scikit-learn's forward selection keeps no order, so it is watched as it takes each step, and run only once."""
    order = []

    class Watched(SequentialFeatureSelector):
        def _get_best_new_feature_score(self, *arguments: object, **options: object) -> tuple:
            feature, score = super()._get_best_new_feature_score(*arguments, **options)
            order.append(feature)
            return feature, score

    scaler = StandardScaler().fit(X)
    X, new = scaler.transform(X), scaler.transform(new)
    Watched(LogisticRegression(), n_features_to_select=most, scoring="neg_log_loss").fit(X, y)
    panels = (order[:size] for size in range(1, most + 1))
    return [LogisticRegression().fit(X[:, panel], y).predict_proba(new[:, panel]) for panel in panels]


def _genetic_curve(X: np.ndarray, y: np.ndarray, new: np.ndarray, most: int) -> list[np.ndarray]:
    model = GaBp(0).fit(X, y)
    return [model.predict_proba(new, model.selector.path_[size]) for size in range(1, most + 1)]


def speed(most: int = 12) -> None:
    """A fold's 60 test rows cannot tell two AUCs apart, so each fold's models are also scored on fresh patients."""
    X, y = shifted(300, 40, 6, 0.6, seed=0)
    fresh, fresh_y = shifted(FRESH_PATIENTS, 40, 6, 0.6, seed=1)
    results = {"GA-BP": (_genetic_curve, [], []), "scikit-learn's forward selection": (_forward_curve, [], [])}
    for train, test in splits_of(y)[:FOLDS]:
        new = np.vstack([fresh, X[test]])
        for curve, times, aucs in results.values():
            risks: list[np.ndarray] = []
            times.append(seconds(lambda: risks.extend(curve(X[train], y[train], new, most))))  # noqa: B023
            aucs.extend([auc(y[test], one[FRESH_PATIENTS:]), auc(fresh_y, one[:FRESH_PATIENTS])] for one in risks)
    fastest = min(sum(times) for _, times, _ in results.values())
    print_table(
        f"A held-out curve of 1–{most} measurements on a simulated 300 × 40 table, in the same five folds",
        ["method", "time", "multiple", "mean held-out AUC", "on fresh patients"],
        (
            [name, duration(sum(times)), f"{sum(times) / fastest:.0f}×", *np.mean(aucs, axis=0).round(3)]
            for name, (_, times, aucs) in results.items()
        ),
    )
