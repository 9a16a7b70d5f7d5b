"""Check the 95% intervals and the verdict on simulated studies whose truth is known.

Run as `python -m benchmarks.coverage`. The splits, intervals and tests are the product's own. The models are linear
discriminants, so their performance on fresh patients has a closed form; features are selected inside each fold.
With `--defaults` they are the product's default models instead, judged on fresh patients that are drawn.
With `--equation`, the AUC's interval of a small equation is set against the width that would cover 95%.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, ndtri
from threadpoolctl import threadpool_limits

from benchmarks.studies import final_risks, study_of, tested
from gastudy.evaluation import splits
from gastudy.evaluation.auc import auc
from gastudy.evaluation.comparisons import paired_difference, signal_p_values
from gastudy.evaluation.held_out import HeldOut
from gastudy.evaluation.level import ALPHA
from gastudy.evaluation.metrics import accuracy, auc_estimate
from gastudy.outcome.outcome import Outcome

FEATURES, INFORMATIVE, FOLDS = 30, 5, 5
SHARED_VARIANCE = 0.8  # Of a measurement, among one patient's records.
# Features kept, and whether the model answers only yes or no, as a crisp rule does. The last is the baseline.
MODELS = ((5, False), (2, True), (FEATURES, False))


@dataclass(frozen=True)
class Setting:
    """A kind of study. `best_auc` is that of the true rule, which a fitted model falls short of."""

    design: str
    patients: int
    best_auc: float
    scheme: str = "cv"
    repeats: int = 5
    prevalence: float = 0.3
    most_records: int = 1
    train_per_class: int | None = None
    features: int = FEATURES

    @property
    def shift(self) -> np.ndarray:
        """The difference between the class means, in standard deviations."""
        return (np.arange(self.features) < INFORMATIVE) * ndtri(self.best_auc) * np.sqrt(2 / INFORMATIVE)


SETTINGS = (
    *(Setting("5 × 5 folds", patients, auc) for patients in (43, 150, 400) for auc in (0.5, 0.805, 0.999)),
    *(Setting("5 folds, once", 150, auc, repeats=1) for auc in (0.5, 0.82)),
    *(Setting("5 × 5 folds, 1–6 records each", n, auc, most_records=6) for n in (43, 150) for auc in (0.5, 0.82)),
    *(Setting("5 × 5 folds, 50% cases", 150, auc, prevalence=0.5) for auc in (0.5, 0.82)),
    Setting("5 × 5 folds, 8% cases", 150, 0.9, prevalence=0.08),
    *(Setting("5 × 5 folds, 4% cases", 150, auc, prevalence=0.04) for auc in (0.5, 0.9)),
    *(Setting("30% held out × 5", 150, auc, "holdout") for auc in (0.5, 0.82, 0.999)),
    *(Setting("30% held out, once", 400, auc, "holdout", repeats=1) for auc in (0.5, 0.82)),
    *(Setting("7 + 7 train × 5", 43, auc, "holdout", train_per_class=7) for auc in (0.5, 0.95)),
    *(Setting("external, as many again", 150, auc, "external", repeats=1) for auc in (0.5, 0.82)),
)
OF_DEFAULTS = tuple(Setting("5 × 2 folds", 100, auc, repeats=2, features=10) for auc in (0.5, 0.82))
OF_EQUATION = tuple(Setting("5 × 5 folds", 400, auc, features=6) for auc in (0.7, 0.8))


@dataclass(frozen=True)
class Tested:
    """One model's held-out predictions, and how it really does on fresh patients."""

    held_out: HeldOut
    true_auc: float
    true_accuracy: float


def draw_patients(setting: Setting, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return measurements, labels and groups, drawn again until each class is large enough for the splits."""
    n = setting.patients * (2 if setting.scheme == "external" else 1)
    labels = np.zeros(n, dtype=int)
    while labels.sum() < FOLDS + (setting.train_per_class or 0) // 2:
        labels = (rng.random(n) < setting.prevalence).astype(int)
    groups = np.repeat(np.arange(n), rng.integers(1, setting.most_records + 1, n))
    own = rng.standard_normal((len(groups), setting.features))
    shared = rng.standard_normal((n, setting.features))[groups]
    noise = np.sqrt(1 - SHARED_VARIANCE) * own + np.sqrt(SHARED_VARIANCE) * shared
    return noise + labels[groups, None] * setting.shift, labels[groups], groups


def draw_splits(setting: Setting, y: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> list[splits.Split]:
    """Return one repeat's splits."""
    if setting.scheme == "cv":
        return splits.cross_validation(y[:, None], groups, FOLDS, rng)
    if setting.scheme == "external":
        return [(np.flatnonzero(groups < setting.patients), np.flatnonzero(groups >= setting.patients))]
    if setting.train_per_class:
        return [splits.holdout(y[:, None], groups, rng, train_per_class=[setting.train_per_class] * 2)]
    return [splits.holdout(y[:, None], groups, rng, test_size=0.3)]


def fit_models(X: np.ndarray, y: np.ndarray, train: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each model's weights and offsets, for all the training masks (fits, rows) at once."""
    n_features = X.shape[1]
    cases, controls = train * y, train * (1 - y)
    case_mean, control_mean = (mask @ X / mask.sum(axis=1, keepdims=True) for mask in (cases, controls))
    residuals = (X - np.where(y[:, None], case_mean[:, None], control_mean[:, None])) * train[:, :, None]
    n_train = train.sum(axis=1)[:, None, None]
    covariance = (residuals.transpose(0, 2, 1) @ residuals + n_features * np.eye(n_features)) / (n_train + n_features)
    gap = case_mean - control_mean
    rank = np.argsort(np.argsort(-(gap**2) / covariance.diagonal(axis1=1, axis2=2)))
    for n_kept, _ in MODELS:
        kept = rank < n_kept
        system = np.where(kept[:, :, None] & kept[:, None], covariance, np.eye(n_features))
        weights = np.linalg.solve(system, (gap * kept)[:, :, None])[:, :, 0]
        prior = np.log(cases.sum(axis=1) / controls.sum(axis=1))
        yield weights, prior - (weights * (case_mean + control_mean)).sum(axis=1) / 2


def run_study(setting: Setting, rng: np.random.Generator) -> list[Tested]:
    """Simulate one study and test every model on the same splits."""
    X, y, groups = draw_patients(setting, rng)
    planned = [(repeat, *split) for repeat in range(setting.repeats) for split in draw_splits(setting, y, groups, rng)]
    train = np.zeros((len(planned) + 1, len(y)))
    for number, (_, rows, _) in enumerate(planned):
        train[number, rows] = 1
    train[-1] = 1
    repeats, _, tests = zip(*planned, strict=True)
    row, fit = np.concatenate(tests), np.repeat(np.arange(len(tests)), [len(test) for test in tests])
    # The truth is the all-rows model's, which is the one that the user gets, unless the design trains on other rows.
    judged = slice(None, -1) if setting.train_per_class or setting.scheme == "external" else slice(-1, None)
    prevalence = y[row].mean() if setting.train_per_class else setting.prevalence

    models = []
    for (_, crisp), (weights, offsets) in zip(MODELS, fit_models(X, y, train), strict=True):
        score = (X[row] * weights[fit]).sum(axis=1) + offsets[fit]
        predicted = (score > 0).astype(int)
        risk = predicted if crisp else expit(score)
        probabilities = np.column_stack([1.0 - risk, risk])
        held_out = HeldOut(
            y[row], predicted, probabilities, np.array(repeats)[fit], fit, groups[row], setting.scheme == "cv"
        )
        spread = np.linalg.norm(weights, axis=1)
        separation, cut = weights @ setting.shift / spread, -offsets / spread
        sensitivity, specificity = ndtr(separation - cut), ndtr(cut)
        true_auc = (sensitivity + specificity) / 2 if crisp else ndtr(separation / np.sqrt(2))
        true_accuracy = prevalence * sensitivity + (1 - prevalence) * specificity
        models.append(Tested(held_out, true_auc[judged].mean(), true_accuracy[judged].mean()))
    return models


def run_defaults(setting: Setting, rng: np.random.Generator) -> list[Tested]:
    """Simulate one cross-validated study of the default models, with the logistic baseline last."""
    (X, y, _), (fresh, truth, _) = (draw_patients(one, rng) for one in (setting, replace(setting, patients=20_000)))
    features, fresh = (pd.DataFrame(values).add_prefix("x") for values in (X, fresh))
    seed = int(rng.integers(2**31))
    study = study_of(features, Outcome(y[:, None]), seed=seed, evaluation={"repeats": setting.repeats})
    models = []
    for name in (*study.config.models, "logistic"):
        risks = final_risks(study, name, fresh)
        models.append(Tested(tested(study, name), auc(truth, risks), np.mean((risks > 0.5) == truth)))
    return models


def judge(study: list[Tested]) -> dict[str, Any]:
    """Return whether each of one study's intervals held the truth, and whether its verdict claimed a signal."""

    def holds(limits: tuple[float, float], truth: float) -> bool:
        return limits[0] - 1e-12 <= truth <= limits[1] + 1e-12

    aucs = [auc_estimate(model.held_out) for model in study]
    limits = [one.interval() for one in aucs]
    gains = [paired_difference(one, aucs[-1]) for one in aucs[:-1]]
    return {
        "true AUC": study[0].true_auc,
        "width": limits[0][1] - limits[0][0],
        "AUC, %": [holds(pair, model.true_auc) for pair, model in zip(limits, study, strict=True)],
        "accuracy, %": [holds(accuracy(model.held_out).interval(), model.true_accuracy) for model in study],
        "difference, %": [
            holds((gain.low, gain.high), model.true_auc - study[-1].true_auc)
            for gain, model in zip(gains, study, strict=False)
        ],
        "signal, %": (signal_p_values(aucs) < ALPHA).any(),
    }


def generators(setting: Setting, studies: int, seed: int) -> Iterator[np.random.Generator]:
    """Yield a source of random numbers for each study of a setting."""
    for number in range(studies):
        yield np.random.default_rng(
            splits.derive_seed(seed, setting.design, setting.patients, str(setting.best_auc), number)
        )


def measure_width(setting: Setting, studies: int, seed: int = 0) -> dict[str, np.ndarray]:
    """Judge the AUC's interval of the equation in all features: how many times narrower could it be, and hold 95%?"""
    true_aucs = []
    factors = []
    shares_of_margin = []
    for rng in generators(setting, studies, seed):
        equation = run_study(setting, rng)[-1]
        estimate = auc_estimate(equation.held_out)
        low, high = estimate.interval()
        limit = high if equation.true_auc > estimate.value else low
        true_aucs.append(equation.true_auc)
        factors.append(estimate.inflation)
        shares_of_margin.append((equation.true_auc - estimate.value) / (limit - estimate.value))
    return {
        "true AUC": np.mean(true_aucs, axis=0),
        "factor": np.mean(factors, axis=0),
        "AUC, %": np.mean(np.less_equal(shares_of_margin, 1)),
        "width / needed": 1 / np.quantile(shares_of_margin, 1 - ALPHA),
    }


def measure(
    setting: Setting, studies: int, seed: int = 0, run: Callable[..., list[Tested]] = run_study
) -> dict[str, np.ndarray]:
    """Return the means of `judge` over many studies of one setting."""
    results = [judge(run(setting, rng)) for rng in generators(setting, studies, seed)]
    return {name: np.mean([result[name] for result in results], axis=0) for name in results[0]}


def cell(name: str, values: np.ndarray) -> str:
    """Write a mean; a coverage as the mean over the models, then the worst model's."""
    if not name.endswith("%"):
        return f"{values:.3f}"
    return f"{100 * values.mean():.1f}" + (f" ({100 * values.min():.1f})" if values.ndim else "")


def print_table(settings: Sequence[Setting], measure_one: Callable[[Setting], dict[str, np.ndarray]]) -> None:
    """Print a line for each setting as soon as it is measured, and then the mean coverages."""
    results: list[dict[str, np.ndarray]] = []
    for setting in settings:
        with threadpool_limits(1):
            result = measure_one(setting)
        if not results:
            print(f"| design | patients | {' | '.join(result)} |\n|---|{'--:|' * (len(result) + 1)}")
        print(
            f"| {setting.design} | {setting.patients} | {' | '.join(map(cell, result, result.values()))} |", flush=True
        )
        results.append(result)
    covered = ("AUC, %", "accuracy, %", "difference, %")
    means = (cell(name, np.mean([one[name] for one in results], axis=0)) if name in covered else "" for name in result)
    print(f"| **mean** | | {' | '.join(means)} |")


def main() -> None:
    """Print one of the tables that docs/statistics.md summarises."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=500, help="studies a setting")
    parser.add_argument("--seed", type=int, default=0)
    table = parser.add_mutually_exclusive_group()
    table.add_argument("--defaults", action="store_true", help="test the default models, which is slow")
    table.add_argument("--equation", action="store_true", help="test the width of a small equation's interval")
    arguments = parser.parse_args()
    size = {"studies": arguments.studies, "seed": arguments.seed}
    if arguments.defaults:
        print_table(OF_DEFAULTS, partial(measure, run=run_defaults, **size))
    elif arguments.equation:
        print_table(OF_EQUATION, partial(measure_width, **size))
    else:
        print_table(SETTINGS, partial(measure, **size))


if __name__ == "__main__":
    main()
