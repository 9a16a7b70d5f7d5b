"""The level and power of the verdict's test of an added marker. Run as `python -m benchmarks.nested`.

Each simulated study has 400 patients, two clinical measurements, and a marker that correlates with one of them. The
reference is the likelihood-ratio test on one complete row a patient, by code that shares nothing with the product.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import chi2
from threadpoolctl import threadpool_limits

from gastudy.evaluation.level import ALPHA
from gastudy.evaluation.splits import derive_seed
from gastudy.outcome.follow_up import FollowUp
from gastudy.outcome.outcome import Outcome
from gastudy.study.config.study import load_config
from gastudy.study.nested_models import nested_tests
from gastudy.study.pipeline import train
from gastudy.study.plan import Study, prepare

N_PATIENTS = 400
HORIZON = 1.0
COLUMNS = ["a", "b", "marker"]
DESIGNS = ("logistic", "Cox", "a fifth of `b` missing", "each patient in two rows")


def simulate(design: str, ratio: float, rng: np.random.Generator) -> pd.DataFrame:
    """Patients whose odds, or for Cox whose hazard, rise by `ratio` for each standard deviation of the marker."""
    X = rng.normal(size=(N_PATIENTS, 3))
    X[:, 2] = 0.3 * X[:, 0] + np.sqrt(1 - 0.3**2) * X[:, 2]
    score = X @ [0.7, 0.5, np.log(ratio)] - 1
    table = pd.DataFrame(X, columns=COLUMNS)
    if design != "Cox":
        return table.assign(y=(rng.random(N_PATIENTS) < expit(score)).astype(int))
    death = rng.exponential(2 * np.exp(-score))
    end = rng.uniform(0, 2 * HORIZON, N_PATIENTS)
    return table.assign(time=np.minimum(death, end), y=(death <= end).astype(int))


def reference_p(table: pd.DataFrame) -> float:
    """The likelihood-ratio test, by a general optimiser."""
    if "time" in table:
        table = table.sort_values("time", ascending=False)
    y = table["y"].to_numpy()

    def loss(coefficients: np.ndarray, X: np.ndarray) -> float:
        score = X @ coefficients[1:]
        if "time" in table:
            return (y * (times <= HORIZON)) @ (np.logaddexp.accumulate(score) - score)
        return np.logaddexp(0, score + coefficients[0]).sum() - y @ (score + coefficients[0])

    times = np.asarray(table.get("time", 0))
    designs = [table[COLUMNS[:n_columns]].to_numpy() for n_columns in (2, 3)]
    without, with_marker = (minimize(loss, np.zeros(X.shape[1] + 1), args=(X,)).fun for X in designs)
    return chi2.sf(2 * (without - with_marker), 1)


def template(design: str) -> Study:
    """A prepared study whose patients are then swapped, since reading a table would take most of the time."""
    kind = "cox" if design == "Cox" else "logistic"
    follow_up = {"time": "time", "horizon": HORIZON} if design == "Cox" else {}
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        simulate(design, 1, np.random.default_rng(0)).to_csv(path, index=False)
        config = {
            "data": {"path": str(path), "target": "y", "positive": "1"} | follow_up,
            "evaluation": {"compare": [["larger", "smaller"]]},
            "models": {
                "larger": {"type": kind, "features": COLUMNS},
                "smaller": {"type": kind, "features": COLUMNS[:2]},
            },
        }
        return prepare(load_config(config))


def verdict_p(study: Study, design: str, table: pd.DataFrame, rng: np.random.Generator) -> float:
    """The p-value that the verdict would give for these patients."""
    outcome = Outcome(table[["y"]].to_numpy())
    if design == "Cox":
        outcome = Outcome.by_horizon(FollowUp(table["time"].to_numpy(), table["y"].to_numpy(), HORIZON))
    if design == "a fifth of `b` missing":
        table = table.assign(b=table["b"].mask(rng.random(N_PATIENTS) < expit(table["a"] - 1.65)))
    cohort = replace(study.cohort, features=table[COLUMNS], outcome=outcome)
    if design == "each patient in two rows":
        cohort = cohort.take(np.repeat(np.arange(N_PATIENTS), 2))
    study = replace(study, cohort=cohort)
    recipe = study.config.recipes["larger"]
    (trained,) = train(study, recipe, cohort, int(rng.integers(2**31)), with_thresholds=False)
    (test,) = nested_tests(study, recipe, trained)
    return test["p"]


def main() -> None:
    """Print the table that docs/statistics.md summarises."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200, help="for each design and ratio")
    n_studies = parser.parse_args().studies
    print("| design | level | reference | power | reference |\n|---|--:|--:|--:|--:|")
    for design in DESIGNS:
        study = template(design)
        cells = []
        for ratio in (1, 1.5):
            rng = np.random.default_rng(derive_seed(0, design, str(ratio)))
            with threadpool_limits(1):
                tables = [simulate(design, ratio, rng) for _ in range(n_studies)]
                p_values = np.array([[verdict_p(study, design, table, rng), reference_p(table)] for table in tables])
            cells += [f"{100 * share:.1f}" for share in (p_values < ALPHA).mean(axis=0)]
        print(f"| {design} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
