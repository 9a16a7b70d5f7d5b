"""The held-out AUC at each point of each selector's path, and its paired difference from all the features."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gastudy.evaluation.comparisons import paired_difference
from gastudy.evaluation.estimate import Estimate
from gastudy.evaluation.held_out import HeldOut
from gastudy.evaluation.metrics import auc_estimate
from gastudy.study import fit_record
from gastudy.study.records import Records
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.result_table import Row
from gastudy.study.summaries import Filled


def from_records(records: Records) -> Filled:
    yield tables.PANEL_CURVE, list(_rows(records))


def _rows(records: Records) -> Iterator[Row]:
    study = records.study
    by_point: defaultdict[tuple[str, str], defaultdict[float, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for fit, rows in records.each(fit_record.PANEL_CURVE):
        for row in rows:
            by_point[fit.model, row["target"]][row["point"]].append(row | {"ranks": np.array(row["ranks"], np.int32)})
    for key, tested in records.predictions.tested.items():
        candidates = study.config.recipes[tested.model].features or study.cohort.features.columns
        curve = [fits for fits in by_point[key].values() if len(fits) == len(study.split_numbers)]
        has_all = curve and curve[-1][0]["n_features"] == len(candidates)
        with_all = _auc(tested.held_out, curve[-1]) if has_all else None
        for fits in curve:
            size = round(np.mean([fit["n_features"] for fit in fits]))
            scores = _scores(_auc(tested.held_out, fits), with_all)
            yield tested.key | {"n_features": size, "cost": fits[0]["cost"]} | scores


def _scores(auc: Estimate, with_all: Estimate | None) -> Row:
    low, high = auc.interval()
    row = {"auc": auc.value, "low": low, "high": high}
    if with_all is None:
        return row
    gap = paired_difference(auc, with_all)
    return row | {"difference": gap.difference, "difference_low": gap.low, "difference_high": gap.high}


def _auc(held_out: HeldOut, fits: list[Row]) -> Estimate:
    """The fits' ranks lie as the model's own predictions do, and take their place."""
    ranks = np.hstack([fit["ranks"] for fit in fits]).T.astype(float)
    return auc_estimate(replace(held_out, probabilities=np.c_[-ranks, ranks] if ranks.shape[1] == 1 else ranks))
