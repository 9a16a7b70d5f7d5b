"""Every held-out metric, for all the patients and for each subgroup."""

from collections.abc import Iterator

import numpy as np

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.files.labels import MISSING_LEVEL, in_order
from gastudy.data.small_groups import concealed, pooled
from gastudy.evaluation.held_out import HeldOut
from gastudy.evaluation.metrics import all_metrics
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.result_table import Row
from gastudy.study.scoring import Predictions, Tested
from gastudy.study.summaries import Filled


def from_predictions(predictions: Predictions) -> Filled:
    cohort, metrics, sizes = predictions.cohort, [], []
    shown = {}
    for target, labels, times in zip(cohort.targets, cohort.y.T, predictions.times_tested.T, strict=True):
        subgroups = list(_subgroups(cohort, labels, times > 0))
        shown[target] = [(names["subgroup"], mask) for names, mask, is_shown in subgroups if is_shown]
        for names, mask, _ in subgroups:
            sizes.append(names | {"target": target.name, "rows": mask.sum(), "patients": len(set(cohort.groups[mask]))})
    for tested in predictions.tested.values():
        metrics += _metric_rows(predictions, tested, tested.held_out, "")
        for subgroup, mask in shown[tested.target]:
            metrics += _metric_rows(predictions, tested, tested.held_out.take(mask[tested.rows]), subgroup)
    yield tables.METRICS, metrics
    yield tables.SUBGROUPS, sizes


def _subgroups(cohort: Cohort, labels: np.ndarray, tested: np.ndarray) -> Iterator[tuple[Row, np.ndarray, bool]]:
    """The names and the tested rows of each level of each subgroup column, and whether its metrics may be shown."""
    for column in cohort.subgroups:
        values = cohort.subgroups[column].astype(object).fillna("").replace("", MISSING_LEVEL).to_numpy()
        levels = pooled({level: tested & (values == level) for level in in_order(set(values[tested]))}, cohort.groups)
        classes = [labels == code for code in range(labels.max() + 1)]
        hidden = concealed([[set(cohort.groups[mask & rows]) for rows in classes] for mask in levels.values()])
        for number, (level, mask) in enumerate(levels.items()):
            yield {"subgroup": f"{column}={level}", "column": column, "level": level}, mask, number not in hidden


def _metric_rows(predictions: Predictions, tested: Tested, held_out: HeldOut, subgroup: str) -> list[Row]:
    return [
        tested.key
        | {"class": "" if code is None else tested.target.classes[code], "subgroup": subgroup, "metric": metric}
        | estimate.to_row()
        for code, metric, estimate in all_metrics(held_out, tested.target.positive_code)
        if predictions.supports(tested.model, metric)
    ]
