"""Whether the risks by each of three horizons are right, on simulated tables: `python -m benchmarks.horizons`."""

import argparse
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.studies import study_of
from benchmarks.timing import print_table
from gastudy.outcome.follow_up import FollowUp
from gastudy.outcome.horizon import Horizon
from gastudy.outcome.outcome import Outcome
from gastudy.study.config.recipes import DEFAULT_MODELS
from gastudy.study.pipeline import train

PATIENTS = 1000
FRESH_PATIENTS = 10_000
HORIZONS = (1.0, 3.0, 5.0)
N_COLUMNS = 8
BLANK_SHARE = 0.1
BASE_HAZARD = 0.07
# Hazards change at the first horizon.
CHANGE_TIME = HORIZONS[0]


class Scenario(NamedTuple):
    """The log hazard ratios of the first three columns, before and after the change, and a competing hazard."""

    early: tuple[float, float, float]
    late: tuple[float, float, float]
    competing_hazard: float = 1e-9


SCENARIOS = {
    "proportional": Scenario((0.6, 0.4, 0.3), (0.6, 0.4, 0.3)),
    "all effects fade": Scenario((1.0, 0.7, 0.5), (0.2, 0.1, 0.1)),
    "one effect fades": Scenario((1.2, 0.4, 0.3), (0, 0.4, 0.3)),
    "a competing event": Scenario((0.6, 0.4, 0.3), (0.6, 0.4, 0.3), competing_hazard=0.08),
}


def draw(scenario: Scenario, n_rows: int, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """Measurements, one skewed and one with blanks; and the times of censoring, the event and the competing event."""
    X = rng.normal(size=(n_rows, N_COLUMNS))
    early = rng.exponential(np.exp(-X[:, :3] @ scenario.early) / BASE_HAZARD)
    late = CHANGE_TIME + rng.exponential(np.exp(-X[:, :3] @ scenario.late) / BASE_HAZARD)
    competing = rng.exponential(np.exp(-0.6 * X[:, 0] - 0.5 * X[:, 3]) / scenario.competing_hazard)
    # Censoring goes with a risk factor, and with a column that is none.
    censoring = rng.exponential(8 * np.exp(-0.4 * X[:, 0] - 0.4 * X[:, 4]))
    X[:, 1] = np.exp(X[:, 1] / 2)
    X[rng.random(n_rows) < BLANK_SHARE, 2] = np.nan
    endings = np.array([censoring, np.where(early < CHANGE_TIME, early, late), competing])
    return pd.DataFrame(X).add_prefix("x"), endings


def errors_by_fifth(scenario: Scenario, seed: int) -> dict[str, np.ndarray]:
    """Each model's predicted less the true risk of fresh patients, (fifths of predicted risk, horizons)."""
    rng = np.random.default_rng(seed)
    features, endings = draw(scenario, PATIENTS, rng)
    follow_up = FollowUp(endings.min(axis=0), endings.argmin(axis=0), HORIZONS[-1])
    study = study_of(features, Outcome.by_horizon(follow_up))
    horizon = Horizon(HORIZONS[-1], censored=("no",), earlier=HORIZONS[:-1])
    cohort = replace(study.cohort, schema=replace(study.cohort.schema, horizon=horizon))

    fresh, (_, event, competing) = draw(scenario, FRESH_PATIENTS, rng)
    happened = (event < competing)[:, None] & (event[:, None] <= HORIZONS)
    errors = {}
    for model in DEFAULT_MODELS:
        (trained,) = train(study, study.config.recipes[model], cohort, seed)
        (prediction,) = trained.part.predict(fresh)
        risks = np.column_stack([prediction.earlier, prediction.probabilities[:, 1]])
        fifths = np.array_split(np.argsort(risks[:, -1], kind="stable"), 5)
        errors[model] = np.array([(risks - happened)[fifth].mean(axis=0) for fifth in fifths])
    return errors


def main(studies: int) -> None:
    rows = []
    for name, scenario in SCENARIOS.items():
        errors = [errors_by_fifth(scenario, seed) for seed in range(studies)]
        cells = []
        for model in DEFAULT_MODELS:
            bias = np.mean([of_study[model] for of_study in errors], axis=0)
            cells.append(", ".join(f"{100 * worst:.1f}" for worst in np.abs(bias).max(axis=0)))
        rows.append([name, *cells])
    print_table(f"Bias of the worst fifth by each horizon, in {studies} studies", ["hazards", *DEFAULT_MODELS], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=20)
    with threadpool_limits(1):
        main(parser.parse_args().studies)
