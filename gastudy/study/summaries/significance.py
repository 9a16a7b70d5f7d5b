"""Each model against guessing, the baselines, its own luck in being picked, and shuffled labels."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from gastudy.evidence.comparisons import best_corrected, holm, paired_difference, permutation_p_value, signal_p_values
from gastudy.evidence.estimate import Estimate
from gastudy.evidence.level import ALPHA
from gastudy.evidence.metrics import accuracy, auc_estimate
from gastudy.runfolder import tables
from gastudy.runfolder.result_table import Row
from gastudy.splits import derive_seed
from gastudy.study.records import Records
from gastudy.study.scoring import Predictions
from gastudy.study.summaries import Filled

COMPARED = {"auc": auc_estimate, "accuracy": accuracy}


def from_predictions(predictions: Predictions) -> Filled:
    tested = predictions.tested.values()
    signals = [
        one.key | {"auc": one.auc.value, "p": p, "beats_chance": p < ALPHA} | _limits(one.auc)
        for one, p in zip(tested, signal_p_values([one.auc for one in tested]), strict=True)
    ]
    yield tables.SIGNAL, signals
    gains = tables.COMPARISONS.frame(_comparisons(predictions))
    yield tables.COMPARISONS, gains.assign(p_adjusted=gains.groupby(["baseline", "metric"])["p"].transform(holm))
    yield tables.BEST, _best(predictions)


def from_records(records: Records) -> Filled:
    yield tables.PERMUTATIONS, _permutations(records)


def _limits(estimate: Estimate) -> Row:
    return dict(zip(("low", "high"), estimate.interval(), strict=True))


def _comparisons(predictions: Predictions) -> Iterator[Row]:
    roles = predictions.roles
    estimates = {
        key: {metric: estimate(one.held_out) for metric, estimate in COMPARED.items()}
        for key, one in predictions.tested.items()
    }
    for model, target in estimates:
        for baseline, role in roles.items():
            for metric in COMPARED if (roles[model], role) == ("model", "baseline") else ():
                gain = paired_difference(estimates[model, target][metric], estimates[baseline, target][metric])
                yield {"model": model, "baseline": baseline, "target": target, "metric": metric} | asdict(gain)


def _best(predictions: Predictions) -> Iterator[Row]:
    rivals = defaultdict(list)
    for one in predictions.tested.values():
        if predictions.roles[one.model] == "model" and not np.isnan(one.auc.value):
            rivals[one.target.name].append(one)
    for target, candidates in rivals.items():
        rng = np.random.default_rng(derive_seed(predictions.seed, "best", target))
        place, corrected = best_corrected([one.auc for one in candidates], rng)
        winner = candidates[place]
        yield winner.key | {"auc": winner.auc.value, "corrected": corrected.value} | _limits(corrected)


def _permutations(records: Records) -> Iterator[Row]:
    """Of the models that have all their permutations."""
    for model in records.whole:
        fits = [fit for fit in records.planned if fit.model == model and fit.permutation]
        if not fits or not records.finished.issuperset(fits):
            continue
        targets = records.study.cohort.targets
        aucs = np.ma.masked_invalid([records.store.load(fit, "auc") for fit in fits])
        means = aucs.reshape(fits[-1].permutation, -1, len(targets)).mean(axis=1)
        for target, column in zip(targets, means.T, strict=True):
            if len(shuffled := column.compressed()) and (one := records.predictions.tested.get((model, target.name))):
                yield one.key | {
                    "observed": one.auc.value,
                    "permutations": len(shuffled),
                    "null_mean": shuffled.mean(),
                    "null_high": np.quantile(shuffled, 1 - ALPHA, method="higher"),
                    "p": permutation_p_value(one.auc.value, shuffled),
                }
