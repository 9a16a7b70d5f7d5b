"""Check the intervals of `scheme: centres` on simulated studies. Run as `python -m benchmarks.centres`.

Centres differ in size, in prevalence and in how far the measurements separate the classes. The models are those of
benchmarks/coverage.py. The truth is the AUC of the model fitted on all rows, in centres drawn afresh.
"""

import argparse
from dataclasses import replace

import numpy as np
from scipy.special import expit, ndtr
from threadpoolctl import threadpool_limits

from benchmarks.coverage import FEATURES, Setting, fit_models
from gastudy.evaluation.comparisons import paired_difference
from gastudy.evaluation.held_out import HeldOut
from gastudy.evaluation.level import FEWEST_CASES_IN_CENTRE
from gastudy.evaluation.metrics import auc_estimate
from gastudy.evaluation.pooling import pool
from gastudy.evaluation.splits import derive_seed

SHIFT = Setting("", 0, best_auc=0.8).shift
# Centres, their median size, and the standard deviation of the factor on the separation.
SETTINGS = ((3, 150, 0), (3, 150, 0.3), (6, 100, 0), (6, 100, 0.3), (6, 400, 0.3), (20, 40, 0), (20, 40, 0.3))
COLUMNS = ("as under `cv`", "headline", "difference", "pooled", "new centre")


def judge(k: int, size: int, spread: float, rng: np.random.Generator) -> list[float]:
    """Simulate one study, and return the share of the truths that each of `COLUMNS` held."""
    centre = np.repeat(np.arange(k), np.ceil(size * rng.lognormal(0, 0.6, k)).astype(int))
    y = (rng.random(len(centre)) < expit(rng.normal(-0.9, 0.4, k))[centre]).astype(int)
    X = rng.normal(size=(len(y), FEATURES)) + np.outer(y * rng.normal(1, spread, k)[centre], SHIFT)
    fresh, models, truths = rng.normal(1, spread, 2000), [], []
    for weights, offsets in list(fit_models(X, y, 1.0 * (centre != np.arange(k + 1)[:, None])))[::2]:
        risk = expit((X * weights[centre]).sum(axis=1) + offsets[centre])
        probabilities, rows = np.column_stack([1 - risk, risk]), np.arange(len(y))
        models.append(HeldOut(y, 1 * (risk > 0.5), probabilities, 0 * y, centre, rows, True, centre=centre))
        truths.append(ndtr(fresh * (weights[-1] @ SHIFT) / np.linalg.norm(weights[-1]) / np.sqrt(2)))

    scored = [c for c in range(k) if np.bincount(y[centre == c], minlength=2).min() >= FEWEST_CASES_IN_CENTRE]
    pooled = pool(
        [auc_estimate(replace(models[0].take(centre == c), cross_validated=False, centre=None)) for c in scored]
    )
    gain = paired_difference(*map(auc_estimate, models))
    checks = (
        (auc_estimate(replace(models[0], centre=None)).interval(), truths[0].mean()),
        (auc_estimate(models[0]).interval(), truths[0].mean()),
        ((gain.low, gain.high), truths[0].mean() - truths[1].mean()),
        (pooled.interval, truths[0].mean()),
        (pooled.prediction, truths[0]),
    )
    return [np.nan if np.isnan(low) else np.mean((low <= truth) & (truth <= high)) for (low, high), truth in checks]


def main() -> None:
    """Print the table that docs/statistics.md summarises."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=500, help="studies a line")
    studies = parser.parse_args().studies
    print(f"| centres | patients each | differ | {' | '.join(COLUMNS)} |\n|--:|--:|---|{'--:|' * len(COLUMNS)}")
    for k, size, spread in SETTINGS:
        rng = np.random.default_rng(derive_seed(0, k, size, str(spread)))
        with threadpool_limits(1):
            covered = np.nanmean([judge(k, size, spread, rng) for _ in range(studies)], axis=0)
        cells = " | ".join(f"{100 * share:.1f}" for share in covered)
        print(f"| {k} | {size} | {'yes' if spread else 'no'} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
