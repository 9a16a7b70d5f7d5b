"""Whether the default panel's risks are right: its calibration slope on simulated and on real patients."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from benchmarks.studies import TARGET, final_risks, study_of, tested
from benchmarks.tables import DEVELOPMENT, FOLDS, FOLLOW_UP_DEVELOPMENT, REPEATS
from benchmarks.timing import print_table
from gastudy.evaluation.auc import auc
from gastudy.evaluation.calibration import calibration_slope
from gastudy.evaluation.metrics import auc_estimate
from gastudy.outcome.follow_up import FollowUp
from gastudy.outcome.outcome import Outcome
from gastudy.outcome.target import Event

# Patients, columns and studies. A small study's slope varies most, so more of them are pooled.
SIZES = ((60, 500, 40), (100, 100, 30), (150, 20, 30), (300, 40, 16), (2000, 20, 4))
FRESH_PATIENTS = 1000
INTERCEPT = -0.7
# The standard deviation of the true log-odds. These give true AUCs of about 0.74 and 0.90.
STRENGTHS = {"weak": 1.0, "strong": 2.5}
SPARSE_COLUMNS = 3
BLOCK = 10


class Signal(NamedTuple):
    """Whether every column has an effect, or only a few; and the correlation within each block of columns."""

    is_spread: bool
    correlation: float


SIGNALS = {"sparse": Signal(False, 0.0), "spread": Signal(True, 0.0), "correlated": Signal(True, 0.6)}


def simulated(
    n_rows: int, n_columns: int, signal: Signal, strength: float, rng: np.random.Generator
) -> tuple[pd.DataFrame, np.ndarray]:
    """Patients, and their true risks. Every fourth column is skewed, as laboratory values are."""
    shared = rng.normal(size=(n_rows, n_columns // BLOCK)).repeat(BLOCK, axis=1)
    X = signal.correlation**0.5 * shared + (1 - signal.correlation) ** 0.5 * rng.normal(size=shared.shape)
    log_odds = X @ rng.normal(size=n_columns) if signal.is_spread else X[:, :SPARSE_COLUMNS].sum(axis=1)
    X[:, ::4] = np.exp(X[:, ::4] / 2)
    return pd.DataFrame(X).add_prefix("x"), expit(INTERCEPT + strength * log_odds / log_odds.std())


def fresh_risks(
    n_rows: int, n_columns: int, signal: Signal, strength: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """One study's risks for fresh patients, and their true risks."""
    rng = np.random.default_rng(seed)
    table, truth = simulated(n_rows + FRESH_PATIENTS, n_columns, signal, strength, rng)
    y = rng.binomial(1, truth[:n_rows])
    study = study_of(table[:n_rows], Outcome(y[:, None]), seed=seed)
    return final_risks(study, "gabp", table[n_rows:]), truth[n_rows:]


def pooled_slope(studies: list[tuple[np.ndarray, np.ndarray]]) -> float:
    """One slope for all the studies, each with its own intercept. A patient is a case by the share of the true risk."""
    risks, truth = np.concatenate(studies, axis=1)
    intercepts = np.eye(len(studies)).repeat(FRESH_PATIENTS, axis=0)
    X = np.column_stack([logit(risks.clip(1e-6, 1 - 1e-6)), intercepts])
    fit = LogisticRegression(C=np.inf, fit_intercept=False, solver="newton-cholesky")
    fit.fit(np.vstack([X, X]), np.repeat([1, 0], len(X)), sample_weight=np.concatenate([truth, 1 - truth]))
    return fit.coef_[0, 0]


def on_fresh_patients() -> None:
    rows = []
    for n_rows, n_columns, n_studies in SIZES:
        cells = []
        for number, (signal, strength) in enumerate(product(SIGNALS.values(), STRENGTHS.values())):
            seeds = range(number * n_studies, (number + 1) * n_studies)
            studies = [fresh_risks(n_rows, n_columns, signal, strength, seed) for seed in seeds]
            mean_auc = np.mean([_expected_auc(risks, truth) for risks, truth in studies])
            cells.append(f"{pooled_slope(studies):.2f} ({mean_auc:.2f})")
        rows.append([f"{n_rows:,} × {n_columns}", *cells])
    signals = [f"{signal}, {strength}" for signal, strength in product(SIGNALS, STRENGTHS)]
    print_table("The default panel's pooled calibration slope (and AUC) on fresh patients", ["table", *signals], rows)


def _expected_auc(risks: np.ndarray, truth: np.ndarray) -> float:
    return auc(np.repeat([1, 0], len(risks)), np.tile(risks, 2), np.concatenate([truth, 1 - truth]))


def on_development_tables() -> None:
    """Of those on which the panel's AUC is above 0.5 beyond chance."""
    outcomes = {}
    for name, load in DEVELOPMENT.items():
        features, y = load()
        outcomes[name] = features, Outcome(y[:, None])
    for name, load_follow_up in FOLLOW_UP_DEVELOPMENT.items():
        features, time, event, horizon = load_follow_up()
        outcomes[f"{name} with follow-up"] = features, Outcome.by_horizon(FollowUp(time, event, horizon))

    slopes = {}
    for name, (features, outcome) in outcomes.items():
        held_out = tested(study_of(features, outcome, evaluation={"folds": FOLDS, "repeats": REPEATS}), "gabp")
        lowest_auc, _ = auc_estimate(held_out).interval()
        if lowest_auc > 0.5:
            slopes[name] = calibration_slope(held_out.of_event(Event(TARGET, 1))).value
    by_table = pd.Series(slopes)
    print_table(
        f"The default panel's held-out calibration slope, on {len(slopes)} of {len(outcomes)} development tables",
        ["slope", "tables"],
        [
            ["under 0.7", ", ".join(by_table.index[by_table < 0.7]) or "none"],
            ["0.85–1.2", str(by_table.between(0.85, 1.2).sum())],
            ["range", f"{by_table.min():.2f}–{by_table.max():.2f}"],
        ],
    )
