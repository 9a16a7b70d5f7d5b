"""With follow-up: how it ended, and what became of the patients of low, middle and high held-out risk."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.small_groups import FEWEST_PATIENTS
from gastudy.evaluation.curves import equal_bins, large_enough
from gastudy.evaluation.metrics import observed_risk
from gastudy.outcome.follow_up import COMPETING, FollowUp
from gastudy.study.records import stacked
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.result_table import Row
from gastudy.study.scoring import Predictions, Tested
from gastudy.study.summaries import Filled

GROUPS = 3
# Steps up to the horizon. Its thirds, quarters, fifths and sixths are among them, for the numbers at risk.
STEPS = 120


def from_predictions(predictions: Predictions) -> Filled:
    follow_up, tested = predictions.cohort.outcome.follow_up, predictions.times_tested[:, 0] > 0
    if follow_up is None or not tested.any():
        return
    yield tables.FOLLOW_UP, [_endings(predictions.cohort.take(tested), follow_up.take(tested))]
    informed = [one for one in predictions.tested.values() if not one.held_out.is_constant]
    groups = [group for one in informed for group in _groups(one, follow_up, one.model not in predictions.rankers)]
    yield tables.RISK_GROUPS, [row for row, _ in groups]
    yield tables.INCIDENCE, stacked((curve for _, curve in groups), "time")


def _endings(cohort: Cohort, follow_up: FollowUp) -> Row:
    column = cohort.schema.named("time") or ""
    rows = {
        "patients": slice(None),
        "events": follow_up.codes == 1,
        "competing": (follow_up.status == COMPETING) & (follow_up.times <= follow_up.horizon),
        "lost": follow_up.censored,
    }
    time = {
        "column": column,
        "unit": cohort.schema.unit(column),
        "horizon": follow_up.horizon,
        "median": follow_up.median,
    }
    return (
        {"target": cohort.targets[0].name}
        | time
        | {name: len(set(cohort.groups[among])) for name, among in rows.items()}
    )


def _groups(tested: Tested, of_cohort: FollowUp, is_risk: bool) -> Iterator[tuple[Row, dict[str, Any]]]:
    """Each group's row and curve. A row of the table is one patient at risk, however many repeats tested it."""
    rows, first, place, repeats = np.unique(tested.rows, return_index=True, return_inverse=True, return_counts=True)
    risk = np.bincount(place, tested.held_out.probabilities[:, 1]) / repeats
    once = replace(tested.held_out.take(first), repeat=0 * rows, cross_validated=False)
    times = np.linspace(0, of_cohort.horizon, STEPS + 1)
    for number, in_group in enumerate(large_enough(once, equal_bins(risk, GROUPS)).values(), 1):
        key, group, follow_up = tested.key | {"group": number}, once.take(in_group), of_cohort.take(rows[in_group])
        # The highest risks may leave nobody at the horizon; the curve's last value then stands, as it does in print.
        last = replace(follow_up, horizon=min(follow_up.horizon, follow_up.times.max()))
        observed = observed_risk(replace(group, follow_up=last))
        row = key | {"n_patients": len(np.unique(group.patient)), "observed": observed.value} | observed.to_row()
        if is_risk:
            percents = 100 * risk[in_group]
            row |= {"risk_low": np.floor(percents.min()) / 100, "risk_high": np.ceil(percents.max()) / 100}
            row["expected"] = risk[in_group].mean()
        shown = times[follow_up.at_risk(times) >= FEWEST_PATIENTS]
        yield row, key | {"time": shown, "at_risk": follow_up.at_risk(shown), "incidence": follow_up.incidence(shown)}
