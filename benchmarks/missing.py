"""Missing values: odds ratios and calibration against simulated truth, AUC on public tables, and speed."""

from collections.abc import Callable
from itertools import cycle

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.studies import final_risks, study_of
from benchmarks.tables import DEVELOPMENT, FOLDS, splits_of
from benchmarks.timing import duration, median_seconds, print_table
from gastudy.model.encoder import Encoder
from gastudy.model.imputation.training import TrainingImputation
from gastudy.outcome.outcome import Outcome
from gastudy.study.explanation.equations import equation_tables
from gastudy.study.pipeline import train

STUDIES = 200
PATIENTS = 600
LOG_ODDS = {"severity": 0.15, "age": 0.04, "smoker": 0.7}
MODELS = ("hyperplane", "gabp", "score", "logistic")
# Above this many columns the peer regresses each on its nearest few, and above the second it takes too long to run.
WIDE, TOO_WIDE = 50, 200


def simulated(n: int, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """Severity, age and smoking set the risk. A skewed marker and a ward follow severity, and add nothing."""
    illness, age, noise, other = rng.normal(size=(4, n))
    table = pd.DataFrame(
        {
            "severity": np.round(30 + 8 * illness + 2 * age),
            "age": np.round(62 + 11 * age),
            "smoker": (rng.random(n) < expit(0.7 * illness - 0.6)).astype(float),
            "marker": np.round(10 * np.exp(0.3 * illness + 0.22 * noise), 1),
            "ward": pd.Categorical(pd.cut(illness + other, [-9, -0.7, 0.7, 9], labels=["day", "general", "acute"])),
        }
    )
    log_odds = table[list(LOG_ODDS)].to_numpy() @ np.array(list(LOG_ODDS.values())) - 8.2
    return table, (rng.random(n) < expit(log_odds)).astype(int)


# The relative chance that a row lacks its value.
MECHANISMS: dict[str, Callable[[pd.DataFrame, np.ndarray], np.ndarray]] = {
    "at random": lambda table, y: np.ones(len(y)),
    "by the marker": lambda table, y: expit(4 * np.log(table["marker"].to_numpy() / 12)),
    "by the outcome": lambda table, y: 1 + 2 * y,
}


def blanked(
    table: pd.DataFrame, column: str, chance: np.ndarray, share: float, rng: np.random.Generator
) -> pd.DataFrame:
    return table.assign(**{column: table[column].mask(rng.random(len(table)) < share * chance / chance.mean())})


def equation_of(table: pd.DataFrame, y: np.ndarray, seed: int) -> pd.DataFrame:
    model = {"type": "logistic", "features": [*LOG_ODDS, "marker"]}
    study = study_of(table, Outcome(y[:, None]), models={"equation": model})
    (trained,) = train(study, study.config.recipes["equation"], study.cohort, seed)
    return pd.DataFrame(equation_tables(trained)["equation"]).set_index("feature")


def odds_ratios() -> None:
    settings = [("severity", share, mechanism) for share in (0.04, 0.25) for mechanism in MECHANISMS]
    rows = []
    for number, (column, share, mechanism) in enumerate([*settings, ("smoker", 0.25, "by the outcome")]):
        results = []
        for seed in range(STUDIES):
            rng = np.random.default_rng([number, seed])
            table, y = simulated(PATIENTS, rng)
            terms = equation_of(blanked(table, column, MECHANISMS[mechanism](table, y), share, rng), y, seed)
            own = terms.loc[column]
            is_covered = own["low"] <= np.exp(LOG_ODDS[column] * own["step"]) <= own["high"]
            results.append((own["coefficient"] / LOG_ODDS[column] - 1, is_covered, terms.loc["marker", "p"] < 0.05))
        bias, coverage, level = np.mean(results, axis=0)
        rows.append([f"{share:.0%} of {column}, {mechanism}", f"{bias:+.1%}", f"{coverage:.1%}", f"{level:.1%}"])
    header = ["missing", "bias of its log odds ratio", "coverage", "useless marker, p < 0.05"]
    print_table(f"Odds ratios in {STUDIES} simulated studies of {PATIENTS} patients", header, rows)


def calibration(n_studies: int = 40) -> None:
    fresh, fresh_y = simulated(20_000, np.random.default_rng(0))
    rows = []
    for mechanism, share in (("at random", 0), *((mechanism, 0.25) for mechanism in MECHANISMS)):
        slopes = []
        for seed in range(1, n_studies + 1):
            rng = np.random.default_rng(seed)
            table, y = simulated(PATIENTS, rng)
            table = blanked(table, "severity", MECHANISMS[mechanism](table, y), share, rng)
            study = study_of(table, Outcome(y[:, None]), seed=seed)
            slopes.append([_slope(final_risks(study, model, fresh), fresh_y) for model in MODELS])
        name = f"{share:.0%} of severity, {mechanism}" if share else "nothing"
        rows.append([name, *(f"{slope:.2f}" for slope in np.mean(slopes, axis=0))])
    print_table(f"Mean calibration slope on fresh complete patients, {n_studies} studies", ["missing", *MODELS], rows)


def _slope(risks: np.ndarray, y: np.ndarray) -> float:
    return LogisticRegression(C=np.inf).fit(logit(risks.clip(1e-9, 1 - 1e-9))[:, None], y).coef_[0, 0]


def drawn_then_median(training: pd.DataFrame, test: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The method of release 0.2.0."""
    rng = np.random.default_rng(0)
    encoder = Encoder.fit(training)
    typical = {name: number.median for name, number in encoder.numbers.items()}
    drawn = {}
    for name, column in training.items():
        drawn[name] = column.copy()
        if column.notna().any():
            drawn[name][column.isna()] = np.resize(rng.permutation(column.dropna()), column.isna().sum())
    return tuple(_with_commonest_levels(table.fillna(typical), encoder) for table in (pd.DataFrame(drawn), test))


def _with_commonest_levels(table: pd.DataFrame, encoder: Encoder) -> pd.DataFrame:
    for name, category in encoder.categories.items():
        labels = table[name].astype(str)
        table[name] = pd.Categorical(labels.where(labels.isin(category.levels), category.commonest))
    return table


def iterative(training: pd.DataFrame, test: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    encoder = Encoder.fit(training)
    nearest = 30 if len(encoder.columns) > WIDE else None
    peer = IterativeImputer(n_nearest_features=nearest, keep_empty_features=True, random_state=0)
    filled = peer.fit_transform(encoder.transform(training)), peer.transform(encoder.transform(test))
    return pd.DataFrame(filled[0]).add_prefix("x"), pd.DataFrame(filled[1]).add_prefix("x")


def accuracy() -> None:
    methods = {"gastudy": lambda *tables: tables, "0.2.0's": drawn_then_median, "IterativeImputer": iterative}
    aucs = []
    for name, load in DEVELOPMENT.items():
        features, y = load()
        features = features.mask(np.random.default_rng(0).random(features.shape) < 0.3)
        for method, impute in methods.items():
            if impute is iterative and features.shape[1] > TOO_WIDE:
                continue
            for seed, (rows, test_rows) in enumerate(splits_of(y)[:FOLDS]):
                training, test = impute(*(features.iloc[part].reset_index(drop=True) for part in (rows, test_rows)))
                study = study_of(training, Outcome(y[rows, None]), seed=seed)
                for model in MODELS:
                    aucs.append((name, method, model, roc_auc_score(y[test_rows], final_risks(study, model, test))))
    by_table = pd.DataFrame(aucs, columns=["table", "method", "model", "auc"]).pivot_table(
        "auc", ["model", "table"], "method"
    )
    lines = []
    for model in MODELS:
        own = by_table.loc[model]
        gains = [(own["gastudy"] - own[method]).dropna() for method in list(methods)[1:]]
        lines.append(
            [model, f"{own['gastudy'].mean():.3f}", *(f"{gain.mean():+.3f} ± {gain.sem():.3f}" for gain in gains)]
        )
    header = ["model", "AUC", "minus 0.2.0's imputation", f"minus IterativeImputer ({len(gains[1])} tables)"]
    print_table(f"Mean AUC on {len(own)} development tables with 30% of cells blank, ± a standard error", header, lines)


def speed() -> None:
    rng = np.random.default_rng(0)
    values = 0.6 * rng.normal(size=(300, 1)) + rng.normal(size=(300, 40))
    y = (rng.random(300) < expit(values[:, :5] @ [1, -1, 0.8, -0.6, 0.5])).astype(int)
    complete = pd.DataFrame(values.round(3)).add_prefix("x")
    # Two patterns of blanks take turns, since gastudy would not fit the same rows twice running.
    tables = [complete.mask(rng.random(values.shape) < 0.2) for _ in range(2)]
    cohorts = cycle([study_of(table, Outcome(y[:, None])).cohort for table in tables])
    ours, peer = median_seconds(
        [
            lambda seed: TrainingImputation.of(next(cohorts)).matrix(np.random.default_rng(seed)),
            lambda seed: IterativeImputer(random_state=seed).fit_transform(tables[seed % 2]),
        ],
        rounds=7,
    )
    header = ["gastudy", "IterativeImputer", "ratio"]
    print_table("Imputing 300 × 40 with 20% blank", header, [[duration(ours), duration(peer), f"{peer / ours:.0f}×"]])
