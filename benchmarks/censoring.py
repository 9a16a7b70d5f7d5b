"""Censoring that goes with the predictors, on simulated tables: `python -m benchmarks.censoring stent`, or `drift`.

Patients are enrolled evenly over six years, the study ends half a year later, and the horizon is three years.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.studies import TARGET, final_risks, study_of, tested
from benchmarks.timing import print_table
from gastudy.evaluation.comparisons import signal_p_values
from gastudy.evaluation.level import ALPHA
from gastudy.evaluation.metrics import auc_estimate
from gastudy.outcome.follow_up import UNCENSORED, FollowUp
from gastudy.outcome.outcome import Outcome
from gastudy.study.config.recipes import DEFAULT_MODELS
from gastudy.study.plan import Study

PATIENTS = 1500
ENROLMENT = 6
END_OF_STUDY = 6.5
HORIZON = 3
DROPOUT_RATE = 0.03
BASE_HAZARD = -np.log(0.75) / HORIZON
LOG_HAZARD_RATIOS = np.array([0.5, 0.4, 0.3, 0.3, 0.2])
# How far the first three measurements move, relative to one another, during enrolment.
SHARES_OF_DRIFT = np.array([1, 0.7, 0.5])
# Each is a number of measurements, and the standard deviations by which the first moves from first to last patient.
DRIFTS = ((8, 0), (8, 1), (8, 2), (8, -2), (300, 2))
BLANK_SHARE = 0.1
MODELS = (*DEFAULT_MODELS, "logistic")


def followed(features: pd.DataFrame, enrolled: np.ndarray, event_time: np.ndarray, rng: np.random.Generator) -> Study:
    """The study of these patients, in five folds."""
    end = np.minimum(END_OF_STUDY - enrolled, rng.exponential(1 / DROPOUT_RATE, PATIENTS))
    follow_up = FollowUp(np.minimum(event_time, end), 1 * (event_time <= end), HORIZON)
    return study_of(features, Outcome.by_horizon(follow_up), seed=int(rng.integers(10**6)), evaluation={"repeats": 1})


def stent(studies: int) -> None:
    """Nothing affects the risk of 25%, but the new stent came late."""
    rows = []
    for seed in range(studies):
        rng = np.random.default_rng(seed)
        enrolled = rng.uniform(0, ENROLMENT, PATIENTS)
        features = pd.DataFrame(rng.normal(size=(PATIENTS, 3)), columns=["age", "sbp", "ldl"])
        features["diabetes"] = pd.Categorical(rng.choice(["no", "yes"], PATIENTS, p=[0.7, 0.3]))
        is_new = enrolled + rng.logistic(0, 0.8, PATIENTS) > 3.5
        features["stent"] = pd.Categorical(np.where(is_new, "new", "old"))
        study = followed(features, enrolled, rng.exponential(1 / BASE_HAZARD, PATIENTS), rng)

        aucs = [auc_estimate(tested(study, model)) for model in MODELS]
        p_values = signal_p_values(aucs)
        best = np.argmax([estimate.value for estimate in aucs[: len(DEFAULT_MODELS)]])
        for model, estimate, p_value in zip(MODELS, aucs, p_values, strict=True):
            risks = final_risks(study, model, features)
            gap = risks[is_new].mean() - risks[~is_new].mean()
            rows.append({"model": model, "yes": p_value < ALPHA, "auc": estimate.value, "gap": 100 * gap})
        rows.append(rows[best - len(MODELS)] | {"model": "the best of ours"})

    by_model = pd.DataFrame(rows).groupby("model", sort=False)
    print_table(
        f"{studies} simulated stent studies",
        ["model", "beats guessing", "mean AUC", "mean gap, points", "mean absolute gap"],
        [
            [
                name,
                f"{one.yes.mean():.0%}",
                f"{one.auc.mean():.3f}",
                f"{one.gap.mean():+.1f}",
                f"{one.gap.abs().mean():.1f}",
            ]
            for name, one in by_model
        ],
    )


def drifting_study(n_columns: int, shift: float, rng: np.random.Generator) -> tuple[Study, np.ndarray]:
    """A study whose case mix drifts, with a skewed measurement and blanks; and who truly had the event in time."""
    enrolled = rng.uniform(0, ENROLMENT, PATIENTS)
    values = rng.normal(size=(PATIENTS, n_columns))
    values[:, :3] += shift * (enrolled[:, None] / ENROLMENT - 0.5) * SHARES_OF_DRIFT
    event_time = rng.exponential(np.exp(-values[:, :5] @ LOG_HAZARD_RATIOS) / BASE_HAZARD)
    values[:, 1] = np.exp(values[:, 1] / 2)
    values[rng.random(PATIENTS) < BLANK_SHARE, 2] = np.nan
    return followed(pd.DataFrame(values).add_prefix("x"), enrolled, event_time, rng), event_time <= HORIZON


def drift_errors(study: Study, happened: np.ndarray) -> dict[str, float]:
    """How the held-out figures of `logistic` differ from what the same predictions would show with no censoring."""
    event = tested(study, "logistic").of_event(TARGET.events()[0])
    truth = happened[event.patient]
    true_auc = auc_estimate(replace(event, actual=1 * truth, follow_up=UNCENSORED)).value
    kaplan_meier = replace(event, follow_up=replace(event.follow_up, fixed_scores=None))
    errors = {"auc": auc_estimate(event).value - true_auc, "km": auc_estimate(kaplan_meier).value - true_auc}
    fifths = pd.qcut(event.risk, 5, labels=False)
    for fifth in range(5):
        among = fifths == fifth
        errors[f"predicted {fifth}"] = event.risk[among].mean() - truth[among].mean()
        errors[f"observed {fifth}"] = event.mean(event.happened, among).value - truth[among].mean()
    return errors


def drift(studies: int) -> None:
    """The bias of the AUC, and that of the fifth of predicted risk in which it is greatest."""
    rows = []
    for n_columns, shift in DRIFTS:
        errors = []
        for seed in range(studies):
            study, happened = drifting_study(n_columns, shift, np.random.default_rng(seed))
            if study.cohort.outcome.horizon_shortfall(study.cohort.groups) is None:
                errors.append(drift_errors(study, happened))
        bias = pd.DataFrame(errors).mean()
        worst = [f"{100 * bias.filter(like=kind).abs().max():.1f}" for kind in ("observed", "predicted")]
        rows.append([n_columns, shift, studies - len(errors), f"{bias.km:+.3f}", f"{bias.auc:+.3f}", *worst])
    headers = ["AUC, Kaplan–Meier weights", "AUC", "observed risk, points", "predicted risk, points"]
    print_table(f"Bias in {studies} simulated studies", ["measurements", "drift, SD", "refused", *headers], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("design", choices=["stent", "drift"])
    parser.add_argument("--studies", type=int, default=100)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        {"stent": stent, "drift": drift}[arguments.design](arguments.studies)
