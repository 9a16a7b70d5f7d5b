"""Each centre's discrimination and calibration, and their pooled values, under any scheme."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gastudy.data.small_groups import concealed
from gastudy.evaluation.calibration import calibration_slope
from gastudy.evaluation.estimate import Estimate
from gastudy.evaluation.held_out import HeldOut
from gastudy.evaluation.level import FEWEST_CASES_IN_CENTRE
from gastudy.evaluation.metrics import auc_estimate, observed_expected
from gastudy.evaluation.pooling import pool
from gastudy.evaluation.schemes.centres import rows_by_centre
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.result_table import Row
from gastudy.study.scoring import Predictions, Tested
from gastudy.study.summaries import Filled


def from_predictions(predictions: Predictions) -> Filled:
    centres = rows_by_centre(predictions.cohort)
    tested = predictions.tested.values() if centres else ()
    yield tables.CENTRES, (one.key | row for one in tested for row in _rows(predictions, one, centres))


def _rows(predictions: Predictions, tested: Tested, centres: dict[str, np.ndarray]) -> Iterator[Row]:
    held_out, positive = tested.held_out, tested.target.positive_code
    measures = {"auc": auc_estimate}
    if held_out.n_classes == 2:
        measures["calibration_slope"] = calibration_slope
    if positive is not None:
        held_out, measures["observed_expected"] = held_out.against_rest(positive), observed_expected
    measures = {metric: measure for metric, measure in measures.items() if predictions.supports(tested.model, metric)}

    tests = {
        centre: held_out.take(is_here)
        for centre, rows in centres.items()
        if (is_here := np.isin(tested.rows, rows)).any()
    }
    counts = _counts(list(tests.values()), positive is not None)
    estimates: defaultdict[str, list[Estimate]] = defaultdict(list)
    for (centre, here), size in zip(tests.items(), counts, strict=True):
        if predictions.by_centre:
            # None of this centre's patients trained the model that tested them.
            here = replace(here, cross_validated=False, centre=None)
        large_classes = sum(
            here.patients(here.actual == code) >= FEWEST_CASES_IN_CENTRE for code in range(here.n_classes)
        )
        for metric, measure in measures.items():
            estimates[metric].append(measure(here) if large_classes >= 2 else here.undefined())
            yield {"centre": centre, "metric": metric} | size | estimates[metric][-1].to_row()

    (overall,) = _counts([held_out], positive is not None)
    for metric, of_centres in estimates.items():
        value, interval, prediction = pool(of_centres)
        for name, (low, high) in ((metric, interval), (f"{metric}_prediction", prediction)):
            yield {"centre": "", "metric": name, "value": value, "low": low, "high": high} | overall


def _counts(centres: list[HeldOut], has_events: bool) -> list[Row]:
    """Each centre's patients and those with the event, but for the counts that would tell of one or two."""
    patients, events = [set(one.patient) for one in centres], [set(one.patient[one.actual == 1]) for one in centres]
    no_size = concealed([[everyone] for everyone in patients])
    no_events = no_size | concealed([[some, everyone - some] for some, everyone in zip(events, patients, strict=True)])
    return [
        {
            "n_patients": None if place in no_size else len(patients[place]),
            "n_events": len(events[place]) if has_events and place not in no_events else None,
        }
        for place in range(len(centres))
    ]
