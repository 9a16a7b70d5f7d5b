"""Each model against guessing, its own luck in being picked, and shuffled labels."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from gastudy.evaluation.comparisons import best_corrected, permutation_p_value, signal_p_values
from gastudy.evaluation.level import ALPHA
from gastudy.evaluation.splits import derive_seed
from gastudy.study import fit_record
from gastudy.study.records import Records
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.result_table import Row
from gastudy.study.scoring import Predictions
from gastudy.study.summaries import Filled


def from_predictions(predictions: Predictions) -> Filled:
    tested = predictions.tested.values()
    signals = [
        one.key | {"auc": one.auc.value, "p": p, "beats_chance": p < ALPHA} | one.auc.to_row()
        for one, p in zip(tested, signal_p_values([one.auc for one in tested]), strict=True)
    ]
    yield tables.SIGNAL, signals


def from_records(records: Records) -> Filled:
    # External patients are there to test what was settled without them, so they pick nothing.
    yield tables.BEST, [] if records.study.external else best_models(records.predictions)
    yield tables.PERMUTATIONS, _permutations(records)


def best_models(predictions: Predictions) -> Iterator[Row]:
    """For each target, the model with the highest AUC, and that AUC less the luck of having picked it."""
    rivals = defaultdict(list)
    for one in predictions.tested.values():
        if predictions.roles[one.model] == "model" and not np.isnan(one.auc.value):
            rivals[one.target.name].append(one)
    for target, candidates in rivals.items():
        candidates = [one for one in candidates if one.model not in predictions.references] or candidates
        rng = np.random.default_rng(derive_seed(predictions.seed, "best", target))
        place, corrected = best_corrected([one.auc for one in candidates], rng)
        winner = candidates[place]
        yield winner.key | {"auc": winner.auc.value, "corrected": corrected.value} | corrected.to_row()


def _permutations(records: Records) -> Iterator[Row]:
    """Of the models that have all their permutations."""
    for model in records.whole:
        fits = [fit for fit in records.planned if fit.model == model and fit.permutation]
        if not fits or not records.finished.issuperset(fits):
            continue
        targets = records.study.cohort.targets
        folds = np.ma.masked_invalid([records.read(fit, fit_record.PERMUTED_AUCS) for fit in fits])
        aucs, say = folds.reshape(fits[-1].permutation, -1, len(targets), 2).transpose(3, 0, 1, 2)
        means = (aucs * say).sum(axis=1) / say.sum(axis=1)
        for target, column in zip(targets, means.T, strict=True):
            if len(shuffled := column.compressed()) and (one := records.predictions.tested.get((model, target.name))):
                yield one.key | {
                    "observed": one.auc.value,
                    "permutations": len(shuffled),
                    "null_mean": shuffled.mean(),
                    "null_high": np.quantile(shuffled, 1 - ALPHA, method="higher"),
                    "p": permutation_p_value(one.auc.value, shuffled),
                }
