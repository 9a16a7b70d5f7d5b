"""Risk by a horizon: `python -m benchmarks.follow_up simulation`, or `development` for public tables.

The peers of the tables need scikit-survival, which gastudy does not depend on.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from joblib import Memory
from threadpoolctl import threadpool_limits

from benchmarks.studies import TARGET, final_risks, held_out, study_of, tested
from benchmarks.tables import FOLDS, FOLLOW_UP_CONFIRMATION, FOLLOW_UP_DEVELOPMENT, REPEATS
from benchmarks.timing import print_table
from gastudy.evaluation.auc import auc
from gastudy.evaluation.metrics import auc_estimate, expected_risk, observed_risk
from gastudy.evaluation.splits import inner_splits
from gastudy.model.encoder import Encoder
from gastudy.model.imputation.imputers import MedianImputer
from gastudy.model.scaling import asinh_standardised
from gastudy.outcome.follow_up import FollowUp
from gastudy.outcome.outcome import Outcome
from gastudy.outcome.target import Event
from gastudy.study.config.recipes import DEFAULT_MODELS
from gastudy.study.plan import Study

PATIENTS, FRESH_PATIENTS = 400, 20_000
LOG_HAZARDS = np.array([0.7, 0.5, 0.4, 0.3, 0, 0, 0, 0, 0, 0])
# These rates give a risk of about 36% by time 1, and lose about 40% of the patients before it.
BASE_HAZARD, CENSORING_RATE = 0.36, 0.68
OURS = (*DEFAULT_MODELS, "logistic")
COX_PENALTIES = (1, 4, 16, 64, 256, 1024, 4096)
SUITES = {"development": FOLLOW_UP_DEVELOPMENT, "confirmation": FOLLOW_UP_CONFIRMATION}


def draw(patients: int, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """Measurements, and the time of each patient's event."""
    X = rng.normal(size=(patients, len(LOG_HAZARDS)))
    return pd.DataFrame(X).add_prefix("x"), rng.exponential(np.exp(-X @ LOG_HAZARDS) / BASE_HAZARD)


def simulation(studies: int) -> None:
    """The truth is the uncensored outcome of fresh patients, and the all-rows model's AUC on them."""
    rng = np.random.default_rng(0)
    fresh, event = draw(FRESH_PATIENTS, rng)
    true_risk, rows = np.mean(draw(1_000_000, rng)[1] <= 1), []
    for seed in range(studies):
        (features, time), censoring = draw(PATIENTS, rng), rng.exponential(1 / CENSORING_RATE, PATIENTS)
        follow_up = FollowUp(np.minimum(time, censoring), 1 * (time <= censoring), horizon=1)
        study = study_of(features, Outcome.by_horizon(follow_up), seed=seed, evaluation={"repeats": 2})
        for model in OURS:
            test, risks = tested(study, model), final_risks(study, model, fresh)
            predictions = test.of_event(Event(TARGET, 1))
            truths = {
                "AUC": (auc_estimate(test), auc(1 * (event <= 1), risks)),
                "observed risk": (observed_risk(predictions), true_risk),
            }
            rows.append(
                {"model": model, "censored": follow_up.censored.mean(), "true risk": true_risk}
                | {"without weights": np.mean(follow_up.codes[~follow_up.censored])}
                | {"mean predicted": expected_risk(predictions).value, "on fresh patients": risks.mean()}
                | {
                    f"{name} covered": one.interval()[0] <= truth <= one.interval()[1]
                    for name, (one, truth) in truths.items()
                }
            )
    means = pd.DataFrame(rows).groupby("model", sort=False).mean()
    print_table(
        f"{studies} simulated studies",
        ["model", *means],
        [[name, *row.map("{:.3f}".format)] for name, row in means.iterrows()],
    )


def peers(X: np.ndarray, follow_up: FollowUp, new: np.ndarray) -> dict[str, np.ndarray]:
    """Each peer's risk by the horizon. They get the networks' inputs, and every training patient's whole follow-up."""
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.util import Surv

    (X, rescale, asinh), y = asinh_standardised(X), Surv.from_arrays(follow_up.status == 1, follow_up.times)
    folds = inner_splits(follow_up.status[:, None], np.arange(len(X)), 3, np.random.default_rng(0))

    def concordance(penalty: float) -> float:
        return sum(CoxPHSurvivalAnalysis(penalty).fit(X[a], y[a]).score(X[b], y[b]) for a, b in folds)

    models = {
        "ridge Cox": CoxPHSurvivalAnalysis(max(COX_PENALTIES, key=concordance)),
        "survival forest": RandomSurvivalForest(200, min_samples_leaf=10, random_state=0),
    }
    curves = {
        name: model.fit(X, y).predict_survival_function(rescale.transform(asinh.transform(new)))
        for name, model in models.items()
    }
    return {name: 1 - np.array([curve(follow_up.horizon) for curve in each]) for name, each in curves.items()}


def peer_aucs(study: Study, cache: Memory) -> dict[str, float]:
    """On the study's own splits."""
    cohort, risks = study.cohort, []
    for repeat, fold in study.split_numbers:
        train, test, _ = study.splits(repeat)[fold - 1]
        encoder = Encoder.fit(cohort.features.iloc[train])
        X = encoder.transform(MedianImputer(encoder).fill(cohort.features))
        risks.append(cache.cache(peers)(X[train], cohort.outcome.take(train).follow_up, X[test]))
    return {name: auc_estimate(held_out(study, [risk[name] for risk in risks])).value for name in risks[0]}


def tables(suite: str, cache: Memory) -> None:
    """The censoring-weighted AUC on 5 × 3 folds."""
    rows = {}
    for name, load in SUITES[suite].items():
        features, time, event, horizon = load()
        outcome = Outcome.by_horizon(FollowUp(time, event, horizon))
        study = study_of(features, outcome, evaluation={"folds": FOLDS, "repeats": REPEATS})
        ours = {model: auc_estimate(tested(study, model)).value for model in OURS}
        rows[name] = peer_aucs(study, cache) | ours
    aucs = pd.DataFrame(rows).T
    gaps = aucs.sub(aucs["ridge Cox"], axis=0)
    summary = [
        ["**mean**", *aucs.mean().map("{:.4f}".format)],
        ["standard error of the gap from Cox", *gaps.sem().map("{:.4f}".format)],
    ]
    print_table(
        f"AUC at the horizon, {suite} tables",
        ["table", *aucs],
        [[name, *row.map("{:.3f}".format)] for name, row in aucs.iterrows()] + summary,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["simulation", *SUITES])
    parser.add_argument("--studies", type=int, default=200, help="for the simulation")
    parser.add_argument("--cache", help="a folder in which to keep the peers' predictions")
    arguments = parser.parse_args()
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        if arguments.part == "simulation":
            simulation(arguments.studies)
        else:
            tables(arguments.part, Memory(arguments.cache, verbose=0))
