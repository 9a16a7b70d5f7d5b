"""How often the verdict's answers are wrong, in simulated studies. Run as `python -m benchmarks.verdict`."""

import argparse
from collections import Counter
from collections.abc import Callable

import numpy as np
from scipy.special import expit, ndtr
from threadpoolctl import threadpool_limits

from benchmarks.centres import SHIFT
from benchmarks.coverage import FEATURES, fit_models
from benchmarks.timing import print_table
from gastudy.evaluation.calibration import calibration_intercept, calibration_slope
from gastudy.evaluation.curves import calibration_curve
from gastudy.evaluation.held_out import HeldOut, HeldOutEvent
from gastudy.evaluation.level import FEWEST_CASES_IN_CENTRE
from gastudy.evaluation.metrics import auc_estimate
from gastudy.evaluation.pooling import of_one_centre, pool
from gastudy.evaluation.splits import derive_seed
from gastudy.model.calibration_verdict import Calibration, Group, Measured

# The predicted log-odds are normal. Right risks then have a mean of 32% and an AUC of 0.80.
MEAN_LOG_ODDS = -1.0
SD_OF_LOG_ODDS = 1.3
# The true log-odds, from the predicted.
TRUTHS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "right": lambda predicted: predicted,
    "slope 0.75": lambda predicted: MEAN_LOG_ODDS + 0.75 * (predicted - MEAN_LOG_ODDS),
    "intercept −0.5": lambda predicted: predicted - 0.5,
    "a step": lambda predicted: MEAN_LOG_ODDS + 1.2 * np.sign(predicted - MEAN_LOG_ODDS),
}
SIZES = (80, 300, 1000, 3000)
# Centres, and their median size.
CENTRES = ((6, 100), (6, 400), (12, 200))
SPREAD_OF_SEPARATION = 0.3
FOLDS = 5


def calibration_answers(truth: str, n_patients: int, n_studies: int) -> Counter[str]:
    """Count the answers to "Are its risks right?" in validations of fixed risks."""
    rng = np.random.default_rng(derive_seed(0, truth, n_patients))
    return Counter(_validate(TRUTHS[truth], n_patients, rng).answer for _ in range(n_studies))


def _validate(truth: Callable[[np.ndarray], np.ndarray], n_patients: int, rng: np.random.Generator) -> Calibration:
    log_odds = rng.normal(MEAN_LOG_ODDS, SD_OF_LOG_ODDS, n_patients)
    y = rng.binomial(1, expit(truth(log_odds)))
    zeros = np.zeros_like(y)
    probabilities = expit(np.outer(log_odds, [-1, 1]))
    event = HeldOutEvent(y, zeros, probabilities, zeros, zeros, np.arange(n_patients), cross_validated=False)

    curve = calibration_curve(event)
    observed = map(Measured, curve["observed"], curve["low"], curve["high"])
    return Calibration(
        slope=Measured(**calibration_slope(event).to_row()),
        intercept=Measured(**calibration_intercept(event).to_row()),
        groups=tuple(map(Group, curve["predicted"], observed)),
    )


def new_centres_covered(n_centres: int, size: int, rng: np.random.Generator) -> float:
    """Cross-validate across unlike centres, and return the share of new ones whose AUC the prediction interval held."""
    centre = np.repeat(np.arange(n_centres), np.ceil(size * rng.lognormal(0, 0.6, n_centres)).astype(int))
    y = rng.binomial(1, expit(rng.normal(-0.9, 0.4, n_centres))[centre])
    separation = rng.normal(1, SPREAD_OF_SEPARATION, n_centres)[centre]
    X = rng.normal(size=(len(y), FEATURES)) + np.outer(y * separation, SHIFT)
    fold = rng.permutation(len(y)) % FOLDS
    # The last fit leaves out no fold.
    weights, offsets = next(iter(fit_models(X, y, 1.0 * (fold != np.arange(FOLDS + 1)[:, None]))))
    probabilities = expit(np.outer((X * weights[fold]).sum(axis=1) + offsets[fold], [-1, 1]))
    zeros = np.zeros_like(y)
    held_out = HeldOut(y, zeros, probabilities, zeros, fold, np.arange(len(y)), cross_validated=True)

    estimates = []
    for number in range(n_centres):
        if np.bincount(y[centre == number], minlength=2).min() >= FEWEST_CASES_IN_CENTRE:
            estimates.append(auc_estimate(of_one_centre(held_out, centre == number)))
    low, high = pool(estimates).prediction
    new_separations = rng.normal(1, SPREAD_OF_SEPARATION, 2000)
    aucs = ndtr(new_separations * (weights[-1] @ SHIFT) / np.linalg.norm(weights[-1]) / np.sqrt(2))
    return float(np.mean((low <= aucs) & (aucs <= high)))


def main() -> None:
    """Print the tables that docs/statistics.md summarises."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=400, help="studies a cell")
    n_studies = parser.parse_args().studies

    rows = []
    for truth in TRUTHS:
        counts = [calibration_answers(truth, size, n_studies) for size in SIZES]
        rows.append([truth, *(f"{100 * n['Yes'] / n_studies:.0f} / {100 * n['No'] / n_studies:.0f}" for n in counts)])
    print_table("Percent Yes / No", ["the truth", *(f"{size:,} patients" for size in SIZES)], rows)

    rows = []
    for n_centres, size in CENTRES:
        rng = np.random.default_rng(derive_seed(0, n_centres, size))
        covered = np.mean([new_centres_covered(n_centres, size, rng) for _ in range(n_studies)])
        rows.append([n_centres, size, f"{100 * covered:.1f}"])
    print_table("New centres covered under cv", ["centres", "patients each", "percent"], rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
