"""Each centre's discrimination and calibration, and their pooled values, under any scheme."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gastudy.evidence.calibration import calibration_slope
from gastudy.evidence.estimate import Estimate
from gastudy.evidence.held_out import HeldOut
from gastudy.evidence.level import FEWEST_CASES_IN_CENTRE
from gastudy.evidence.metrics import auc_estimate, observed_expected
from gastudy.evidence.pooling import pool
from gastudy.runfolder import tables
from gastudy.runfolder.result_table import Row
from gastudy.schemes.centres import rows_by_centre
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

    def counts(among: HeldOut) -> Row:
        events = None if positive is None else len(np.unique(among.patient[among.actual == 1]))
        return {"n_patients": len(np.unique(among.patient)), "n_events": events}

    estimates: defaultdict[str, list[Estimate]] = defaultdict(list)
    for centre, rows in centres.items():
        if not (is_here := np.isin(tested.rows, rows)).any():
            continue
        here = held_out.take(is_here)
        if predictions.by_centre:
            # None of this centre's patients trained the model that tested them.
            here = replace(here, cross_validated=False, centre=None)
        large_classes = sum(
            here.patients(here.actual == code) >= FEWEST_CASES_IN_CENTRE for code in range(here.n_classes)
        )
        for metric, measure in measures.items():
            estimates[metric].append(measure(here) if large_classes >= 2 else here.undefined())
            yield {"centre": centre, "metric": metric} | counts(here) | estimates[metric][-1].to_row()

    for metric, of_centres in estimates.items():
        value, interval, prediction = pool(of_centres)
        for name, (low, high) in ((metric, interval), (f"{metric}_prediction", prediction)):
            yield {"centre": "", "metric": name, "value": value, "low": low, "high": high} | counts(held_out)
