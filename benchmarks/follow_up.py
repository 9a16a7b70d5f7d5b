"""Risk by a horizon: `python -m benchmarks.follow_up simulation`, or `development` or `confirmation` for the tables.

The lasso Cox of the tables needs scikit-survival, which gastudy does not depend on.
"""

import argparse
import warnings
from collections import defaultdict

import numpy as np
import pandas as pd
from joblib import Memory
from scipy.special import expit
from threadpoolctl import threadpool_limits

from benchmarks.panel_peers import SIZES
from benchmarks.studies import TARGET, final_risks, held_out, study_of, tested
from benchmarks.tables import FOLDS, FOLLOW_UP_CONFIRMATION, FOLLOW_UP_DEVELOPMENT, REPEATS
from benchmarks.timing import print_table
from gastudy.evaluation.auc import auc
from gastudy.evaluation.metrics import auc_estimate, expected_risk, observed_risk
from gastudy.evaluation.splits import inner_splits
from gastudy.model.imputation.training import TrainingImputation
from gastudy.model.scaling import asinh_standardised
from gastudy.outcome.cox import RiskSets, fit_cox
from gastudy.outcome.follow_up import EVENT, FollowUp
from gastudy.outcome.outcome import Outcome
from gastudy.outcome.target import Event
from gastudy.study.config.recipes import DEFAULT_MODELS
from gastudy.study.pipeline import train
from gastudy.study.plan import Fit, Study

PATIENTS, FRESH_PATIENTS = 400, 20_000
LOG_HAZARDS = np.array([0.7, 0.5, 0.4, 0.3, 0, 0, 0, 0, 0, 0])
# These rates give a risk of about 36% by time 1, and lose about 40% of the patients before it.
BASE_HAZARD, CENSORING_RATE = 0.36, 0.68
OURS = (*DEFAULT_MODELS, "logistic")
COX_PENALTIES = (1, 4, 16, 64, 256, 1024, 4096)
SUITES = {"development": FOLLOW_UP_DEVELOPMENT, "confirmation": FOLLOW_UP_CONFIRMATION}
# A panel that has been chosen is refitted with one of these, which is all but no penalty or a mild one.
REFIT_PENALTIES = (1, 16)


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


def ridge_cox(X: np.ndarray, times: np.ndarray, had_event: np.ndarray, penalties: tuple[float, ...]) -> np.ndarray:
    """The coefficients, with the penalty whose concordance is best on three inner folds."""
    from sksurv.metrics import concordance_index_censored

    # A ridge fit lies in the span of the rows, so a wide table needs only so many columns.
    _, _, axes = np.linalg.svd(X, full_matrices=False)
    X = X @ axes.T
    folds = inner_splits(had_event[:, None].astype(int), np.arange(len(X)), 3, np.random.default_rng(0))

    def fitted(rows: np.ndarray | slice, penalty: float) -> np.ndarray:
        return fit_cox(X[rows], RiskSets(times[rows], had_event[rows]), 1 / penalty).coefficients

    def concordance(penalty: float) -> float:
        return sum(
            concordance_index_censored(had_event[test], times[test], X[test] @ fitted(training, penalty))[0]
            for training, test in folds
        )

    return fitted(slice(None), max(penalties, key=concordance)) @ axes


def lasso_panels(X: np.ndarray, times: np.ndarray, had_event: np.ndarray, feature: np.ndarray) -> list[np.ndarray]:
    """For each of SIZES, the heaviest features where a fine path of the lasso Cox first holds so many."""
    from sksurv.linear_model import CoxnetSurvivalAnalysis
    from sksurv.util import Surv

    for lowest_penalty in (0.3, 0.1, 0.01, 0.001):
        lasso = CoxnetSurvivalAnalysis(l1_ratio=1, alpha_min_ratio=lowest_penalty)
        path = lasso.fit(X, Surv.from_arrays(had_event, times)).coef_.T
        strengths = np.array([np.bincount(feature, coefficients**2) for coefficients in path])
        n_held = np.count_nonzero(strengths, axis=1)
        if n_held.max() >= min(max(SIZES), feature.max() + 1):
            break
    return [np.argsort(-strengths[np.argmax(n_held >= min(size, n_held.max()))])[:size] for size in SIZES]


def peers(
    X: np.ndarray, times: np.ndarray, had_event: np.ndarray, feature: np.ndarray, new: np.ndarray
) -> dict[str, np.ndarray]:
    """Each peer's score. They get the networks' inputs, and every training patient's whole follow-up."""
    X, rescale, asinh = asinh_standardised(X)
    new = rescale.transform(asinh.transform(new))
    scores = {"ridge Cox": new @ ridge_cox(X, times, had_event, COX_PENALTIES)}
    for size, panel in zip(SIZES, lasso_panels(X, times, had_event, feature), strict=True):
        columns = np.isin(feature, panel)
        scores[f"lasso {size}"] = new[:, columns] @ ridge_cox(X[:, columns], times, had_event, REFIT_PENALTIES)
    return scores


def peer_aucs(study: Study, cache: Memory) -> dict[str, float]:
    """On the study's own splits."""
    cohort = study.cohort
    scores = []
    for repeat, fold in study.split_numbers:
        training, test, _ = study.splits(repeat)[fold - 1]
        rows = cohort.take(training)
        imputation = TrainingImputation.of(rows)
        encoder = imputation.encoder
        X = imputation.matrix(np.random.default_rng(0))
        feature = np.repeat(np.arange(len(encoder.blocks)), [len(block) for block in encoder.blocks.values()])
        new = mean_completion(imputation, cohort.features.iloc[test])
        follow_up = rows.outcome.follow_up
        scores.append(cache.cache(peers)(X, follow_up.times, follow_up.status == EVENT, feature, new))
    return {name: auc_of(study, [expit(score[name]) for score in scores]) for name in scores[0]}


def mean_completion(imputation: TrainingImputation, table: pd.DataFrame) -> np.ndarray:
    """New rows, encoded, with the mean of the draws that our models get for each missing value."""
    encoder = imputation.encoder
    imputer = imputation.imputer_for(list(encoder.features))
    matrix = imputer.fill(encoder.transform(table))
    for rows, completed in imputer.completions(table):
        matrix[rows] = imputer.fill(encoder.transform(completed)).reshape(len(rows), -1, matrix.shape[1]).mean(axis=1)
    return matrix


def panel_figures(study: Study) -> dict[str, float]:
    """The AUC and mean size of the default panel, and the AUC of its curve at each of SIZES."""
    risks = defaultdict(list)
    sizes = []
    for repeat, fold in study.split_numbers:
        training, test, _ = study.splits(repeat)[fold - 1]
        seed = study.seed(Fit("gabp", 0, repeat, fold))
        (trained,) = train(study, study.config.recipes["gabp"], study.cohort.take(training), seed)
        sizes.append(len(trained.part.encoder.features))
        path = trained.selector.path_
        parts = {"gabp": trained.part}
        for size in SIZES:
            parts[f"curve {size}"] = trained.learner.part(trained.learner.fit(path[min(size, max(path))]))
        for name, part in parts.items():
            risks[name].append(part.probabilities(study.cohort.features.iloc[test])[0][:, 1])
    return {name: auc_of(study, of_splits) for name, of_splits in risks.items()} | {"panel size": np.mean(sizes)}


def auc_of(study: Study, risks: list[np.ndarray]) -> float:
    return auc_estimate(held_out(study, risks)).value


def tables(suite: str, repeats: int, cache: Memory) -> None:
    """The censoring-weighted AUC of each table, and then its mean gaps from the peers."""
    rows = {}
    for name, load in SUITES[suite].items():
        features, time, event, horizon = load()
        outcome = Outcome.by_horizon(FollowUp(time, event, horizon))
        study = study_of(features, outcome, evaluation={"folds": FOLDS, "repeats": repeats})
        ours = {model: auc_estimate(tested(study, model)).value for model in OURS if model != "gabp"}
        rows[name] = peer_aucs(study, cache) | ours | panel_figures(study)
    figures = pd.DataFrame(rows).T
    figures["panel curve"] = figures[[f"curve {size}" for size in SIZES]].mean(axis=1)
    figures["lasso Cox"] = figures[[f"lasso {size}" for size in SIZES]].mean(axis=1)

    shown = figures[["ridge Cox", *OURS, "panel size", "lasso Cox", "panel curve"]]
    lines = [[name, *row.map("{:.3f}".format)] for name, row in shown.iterrows()]
    print_table("AUC at the horizon", ["table", *shown], [*lines, ["**mean**", *shown.mean().map("{:.3f}".format)]])

    pairs = [(model, "ridge Cox") for model in OURS] + [("panel curve", "lasso Cox")]
    pairs += [(f"curve {size}", f"lasso {size}") for size in SIZES]
    lines = []
    for ours_name, peer in pairs:
        gaps = figures[ours_name] - figures[peer]
        lines.append([ours_name, peer, f"{gaps.mean():+.4f}", f"{gaps.sem():.4f}"])
    print_table("Mean gaps", ["model", "peer", "gap", "standard error"], lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["simulation", *SUITES])
    parser.add_argument("--studies", type=int, default=200, help="for the simulation")
    parser.add_argument("--repeats", type=int, default=REPEATS, help="for the tables")
    parser.add_argument("--cache", help="a folder in which to keep the peers' predictions")
    arguments = parser.parse_args()
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        if arguments.part == "simulation":
            simulation(arguments.studies)
        else:
            tables(arguments.part, arguments.repeats, Memory(arguments.cache, verbose=0))
