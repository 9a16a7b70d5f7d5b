"""Check the level and the power of paired tests on simulated studies. Run as `python -m benchmarks.paired`.

Patients have three shared measurements and two markers. Each model is a linear discriminant on some of them.
"""

import argparse
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr
from threadpoolctl import threadpool_limits

from gastudy.evaluation.comparisons import paired_difference
from gastudy.evaluation.held_out import HeldOut
from gastudy.evaluation.level import ALPHA
from gastudy.evaluation.metrics import auc_estimate, brier, net_benefit
from gastudy.evaluation.splits import cross_validation, derive_seed
from gastudy.outcome.target import Event, Target

PREVALENCE, SHARED_SHIFT, FOLDS = 0.3, 0.55, 5
CASE = Event(Target("outcome", ("control", "case"), "case"), code=1)
BASE, WITH_FIRST, WITH_SECOND = [0, 1, 2], [0, 1, 2, 3], [0, 1, 2, 4]


class Question(NamedTuple):
    """Two models, and how far each marker separates the classes, in standard deviations."""

    name: str
    first: list[int]
    second: list[int]
    markers: tuple[float, float]


QUESTIONS = (
    Question("two equal markers", WITH_FIRST, WITH_SECOND, (0.6, 0.6)),
    Question("a useless marker added", WITH_FIRST, BASE, (0, 0)),
    Question("a weak marker added", WITH_FIRST, BASE, (0.4, 0)),
    Question("a good marker added", WITH_FIRST, BASE, (0.8, 0)),
)


def log_odds(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Fit a linear discriminant, and apply it to new rows."""
    means = np.array([X[y == code].mean(axis=0) for code in (0, 1)])
    weights = np.linalg.solve(np.cov((X - means[y]).T), means[1] - means[0])
    return (new - means.mean(axis=0)) @ weights + np.log(y.mean() / (1 - y.mean()))


def delong_p(y: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """DeLong's test from the full table of pairs, sharing no code with the product."""
    gain = np.subtract(*(1.0 * (score[y == 1, None] > score[y == 0]) for score in (first, second)))
    variance = sum(gain.mean(axis=axis).var(ddof=1) / gain.shape[1 - axis] for axis in (0, 1))
    return 2 * ndtr(-abs(gain.mean()) / np.sqrt(variance)) if variance else 1.0


def wins(question: Question, patients: int, repeats: int, rng: np.random.Generator) -> list[float]:
    """Whether each test finds a difference: in AUC, Brier score and net benefit, then by DeLong's own test.

    With no repeats, the models are trained on 1,000 other patients. Two equal markers then share one set of weights,
    or the two models would really differ.
    """
    n_other = 0 if repeats else 1000
    y = (rng.random(patients + n_other) < PREVALENCE).astype(int)
    X = rng.normal(np.outer(y, [*[SHARED_SHIFT] * 3, *question.markers]))
    splits = [(np.arange(patients, len(y)), np.arange(patients))]
    if repeats:
        splits = [one for _ in range(repeats) for one in cross_validation(y[:, None], np.arange(len(y)), FOLDS, rng)]
    rows = np.concatenate([test for _, test in splits])
    fit = np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])
    models = []
    for columns in (question.first, question.second):
        learnt = question.first if not repeats and len(columns) == len(question.first) else columns
        risk = expit(np.concatenate([log_odds(X[a][:, learnt], y[a], X[b][:, columns]) for a, b in splits]))
        probabilities = np.column_stack([1 - risk, risk])
        models.append(HeldOut(y[rows], 1 * (risk > 0.5), probabilities, fit // FOLDS, fit, rows, repeats > 0))
    metrics = (auc_estimate, brier, lambda model: net_benefit(model.of_event(CASE), PREVALENCE))
    found = [paired_difference(*map(metric, models)).p < ALPHA for metric in metrics]
    return [*found, np.nan if repeats else delong_p(y[rows], *(one.probabilities[:, 1] for one in models)) < ALPHA]


def main() -> None:
    """Print the table that docs/statistics.md summarises."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000, help="external studies a line; a quarter as many others")
    studies = parser.parse_args().studies
    print("| design | patients | question | AUC | DeLong's test | Brier score | net benefit |")
    print("|---|--:|---|--:|--:|--:|--:|")
    for design, patients, repeats in (("external", 60, 0), ("external", 300, 0), ("5 × 5 folds", 300, 5)):
        for question in QUESTIONS:
            rng = np.random.default_rng(derive_seed(0, design, patients, question.name))
            with threadpool_limits(1):
                found = [wins(question, patients, repeats, rng) for _ in range(studies // 4 if repeats else studies)]
            cells = ("" if np.isnan(share) else f"{100 * share:.1f}" for share in np.mean(found, axis=0)[[0, 3, 1, 2]])
            print(f"| {design} | {patients} | {question.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
