"""With follow-up: how it ended, and what became of the patients of low, middle and high held-out risk."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.small_groups import FEWEST_PATIENTS
from gastudy.evaluation.curves import merge_small_bins, quantile_bins
from gastudy.evaluation.held_out import HeldOutEvent
from gastudy.evaluation.metrics import observed_risk
from gastudy.outcome.follow_up import FollowUp
from gastudy.study.records import stacked
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.result_table import Row
from gastudy.study.scoring import Predictions, Tested
from gastudy.study.summaries import Filled

RISK_GROUPS = 3
# Steps up to the horizon. Its thirds, quarters, fifths and sixths are among them, for the numbers at risk.
TIME_STEPS = 120


@dataclass(frozen=True)
class _RiskGroup:
    """Rows of similar held-out risk. Each counts once, however many repeats tested it.

    Attributes
    ----------
    event : HeldOutEvent
        One prediction for each row.
    mean_risk : float array
        Each row's risk, averaged over the repeats.
    follow_up : FollowUp
    """

    event: HeldOutEvent
    mean_risk: np.ndarray
    follow_up: FollowUp


def from_predictions(predictions: Predictions) -> Filled:
    follow_up = predictions.cohort.outcome.follow_up
    is_tested = predictions.times_tested[:, 0] > 0
    if follow_up is None or not is_tested.any():
        return
    follow_up = follow_up.for_scoring()
    yield tables.FOLLOW_UP, [_status_counts(predictions.cohort.take(is_tested), follow_up.take(is_tested))]

    group_rows = []
    curves = []
    for tested in predictions.tested.values():
        if tested.held_out.is_constant:
            continue
        for number, group in enumerate(_risk_groups(tested, follow_up), start=1):
            key = tested.key | {"group": number}
            row = key | _observed(group)
            if predictions.gives_risks(tested.model):
                row |= _predicted(group)
            group_rows.append(row)
            curves.append(key | _incidence_curve(group.follow_up))
    yield tables.RISK_GROUPS, group_rows
    yield tables.INCIDENCE, stacked(curves, "time")


def _status_counts(cohort: Cohort, follow_up: FollowUp) -> Row:
    """The length of follow-up, and how many patients had each status at the horizon."""
    time_column = cohort.schema.named("time") or ""
    return {
        "target": cohort.targets[0].name,
        "column": time_column,
        "unit": cohort.schema.unit(time_column),
        "horizon": follow_up.horizon,
        "median": follow_up.median,
        "patients": len(set(cohort.groups)),
        "events": len(set(cohort.groups[follow_up.had_event])),
        "competing": len(set(cohort.groups[follow_up.had_competing_event])),
        "lost": len(set(cohort.groups[follow_up.censored])),
        "weights": "cox" if follow_up.censoring_scores.by_period.any() else "kaplan_meier",
    }


def _risk_groups(tested: Tested, cohort_follow_up: FollowUp) -> Iterator[_RiskGroup]:
    """The groups of equal size, from the lowest risk to the highest."""
    # The tables have no column for the horizon, and so hold one event for each target.
    (only_event,) = tested.events
    event = tested.held_out.of_event(only_event)
    rows, first_prediction, row_of_prediction, times_tested = np.unique(
        tested.rows, return_index=True, return_inverse=True, return_counts=True
    )
    mean_risk = np.bincount(row_of_prediction, weights=event.risk) / times_tested
    # The observed risk is a plain fact about these patients, so its interval is that of one test set.
    each_row_once = replace(event.take(first_prediction), repeat=np.zeros_like(rows), cross_validated=False)

    for in_group in merge_small_bins(each_row_once, quantile_bins(mean_risk, RISK_GROUPS)).values():
        yield _RiskGroup(each_row_once.take(in_group), mean_risk[in_group], cohort_follow_up.take(rows[in_group]))


def _observed(group: _RiskGroup) -> Row:
    # The highest risks may leave nobody at the horizon; the curve's last value then stands, as it does in print.
    observed = observed_risk(replace(group.event, follow_up=group.follow_up.as_far_as_known()))
    return {"n_patients": len(np.unique(group.event.patient)), "observed": observed.value} | observed.to_row()


def _predicted(group: _RiskGroup) -> Row:
    """The mean predicted risk, and its range rounded outwards to whole percents."""
    percents = 100 * group.mean_risk
    return {
        "risk_low": np.floor(percents.min()) / 100,
        "risk_high": np.ceil(percents.max()) / 100,
        "expected": group.mean_risk.mean(),
    }


def _incidence_curve(follow_up: FollowUp) -> dict[str, np.ndarray]:
    """The cumulative incidence up to the horizon. It stops where only one or two patients are still at risk."""
    times = np.linspace(0, follow_up.horizon, TIME_STEPS + 1)
    times = times[follow_up.at_risk(times) >= FEWEST_PATIENTS]
    return {"time": times, "at_risk": follow_up.at_risk(times), "incidence": follow_up.incidence(times)}
