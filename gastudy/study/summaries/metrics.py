"""Every held-out metric, for all the patients and for each subgroup."""

from collections.abc import Iterator

import numpy as np

from gastudy.cohort.cohort import Cohort
from gastudy.evidence.held_out import HeldOut
from gastudy.evidence.metrics import all_metrics
from gastudy.runfolder import tables
from gastudy.runfolder.result_table import Row
from gastudy.study.scoring import Predictions, Tested
from gastudy.study.summaries import Filled
from gastudy.tables.labels import MISSING_LEVEL, in_order


def from_predictions(predictions: Predictions) -> Filled:
    cohort, metrics, sizes = predictions.cohort, [], []
    subgroups = list(_subgroups(cohort))
    for tested in predictions.tested.values():
        metrics += _metric_rows(tested, tested.held_out, "")
        for names, mask in subgroups:
            if mask[tested.rows].any():
                metrics += _metric_rows(tested, tested.held_out.take(mask[tested.rows]), names["subgroup"])
    for target, times in zip(cohort.targets, predictions.times_tested.T, strict=True):
        for names, mask in subgroups:
            if len(patients := cohort.groups[mask & (times > 0)]):
                sizes.append(names | {"target": target.name, "rows": len(patients), "patients": len(set(patients))})
    yield tables.METRICS, metrics
    yield tables.SUBGROUPS, sizes


def _subgroups(cohort: Cohort) -> Iterator[tuple[Row, np.ndarray]]:
    """The names and the rows of each level of each subgroup column."""
    for column in cohort.subgroups:
        labels = cohort.subgroups[column].astype(object).fillna("").replace("", MISSING_LEVEL).to_numpy()
        for level in in_order(set(labels)):
            yield {"subgroup": f"{column}={level}", "column": column, "level": level}, labels == level


def _metric_rows(tested: Tested, held_out: HeldOut, subgroup: str) -> list[Row]:
    return [
        tested.key
        | {"class": "" if code is None else tested.target.classes[code], "subgroup": subgroup, "metric": metric}
        | dict(zip(("value", "low", "high"), (estimate.value, *estimate.interval()), strict=True))
        for code, metric, estimate in all_metrics(held_out, tested.target.positive_code)
    ]
