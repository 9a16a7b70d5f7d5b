"""Check that a saved model keeps a required sensitivity in fresh patients. Run as `python -m benchmarks.zones`.

Each simulated study has 100 cases and 400 controls. One fit on all its rows sets a threshold for a sensitivity of 0.9,
a rule-out zone for one of 0.98, and a rule-in zone for a specificity of 0.9.
"""

import argparse

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.studies import study_of
from gastudy.outcome.outcome import Outcome
from gastudy.study.pipeline import train

CASES = 100
CONTROLS = 400
FRESH_OF_EACH_CLASS = 3000
EVALUATION = {"threshold": {"sensitivity": 0.9}, "rule_out": {"sensitivity": 0.98}, "rule_in": {"specificity": 0.9}}
# How far the cases lie above the controls in each column, in standard deviations.
SHIFTS = np.array([1.0, 0.8, 0.7, 0.5, 0.3, 0.0])
# The model, and how many of the columns are yes/no signs. With signs alone, many patients share a risk.
SETTINGS = {"equation, mixed columns": ("logistic", 3), "equation, signs only": ("logistic", 6), "score": ("score", 3)}
COLUMNS = (
    "sensitivity for 0.9",
    "sensitivity for 0.98",
    "specificity for 0.9",
    "controls ruled out",
    "nobody ruled out",
)


def patients(cases: int, controls: int, n_signs: int, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """Correlated columns, of which the first are signs and the others skewed, and who is a case."""
    is_case = np.arange(cases + controls) < cases
    shared = rng.normal(size=(len(is_case), 1))
    values = 0.4 * shared + 0.9 * rng.normal(size=(len(is_case), len(SHIFTS))) + np.outer(is_case, SHIFTS)
    columns = np.column_stack([values[:, :n_signs] > 0.5, np.exp(values[:, n_signs:] / 2)])
    return pd.DataFrame(columns).add_prefix("x"), is_case


def reached(model: str, n_signs: int, seed: int) -> list[float]:
    """Simulate one study, and return `COLUMNS` for its final model."""
    rng = np.random.default_rng(seed)
    table, is_case = patients(CASES, CONTROLS, n_signs, rng)
    outcome = Outcome(is_case.astype(int)[:, None])
    study = study_of(table, outcome, evaluation=EVALUATION, baselines=[], models={"final": {"type": model}})
    (trained,) = train(study, study.config.recipes["final"], study.cohort, seed)

    fresh, is_case = patients(FRESH_OF_EACH_CLASS, FRESH_OF_EACH_CLASS, n_signs, rng)
    (probabilities,) = trained.part.probabilities(fresh)
    (decision,) = trained.part.decisions
    zone = decision.zone_column(probabilities)["zone"]
    return [
        decision.codes(probabilities)[is_case].mean(),
        np.mean(zone[is_case] != "rule out"),
        np.mean(zone[~is_case] != "rule in"),
        np.mean(zone[~is_case] == "rule out"),
        "rule out" not in zone,
    ]


def main(n_studies: int) -> None:
    print(f"| model | {' | '.join(COLUMNS)} |\n|{'---|' * (len(COLUMNS) + 1)}")
    for name, (model, n_signs) in SETTINGS.items():
        results = np.array([reached(model, n_signs, seed) for seed in range(n_studies)])
        means = results.mean(axis=0)
        margins = 2 * results.std(axis=0, ddof=1) / np.sqrt(n_studies)
        aims = [f"{mean:.3f} ± {margin:.3f}" for mean, margin in zip(means[:3], margins[:3], strict=True)]
        shares = [f"{mean:.0%}" for mean in means[3:]]
        print(f"| {name} | {' | '.join(aims + shares)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200)
    with threadpool_limits(1):
        main(parser.parse_args().studies)
