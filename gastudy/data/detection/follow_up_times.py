"""Follow-up times among the features. They end with the event or the last contact, and so leak the target."""

import math
from typing import Literal, NamedTuple

import numpy as np

from gastudy.data import thresholds
from gastudy.data.cohort.questions import Answer, Question
from gastudy.data.detection.names import hints_at
from gastudy.data.detection.resemblance import midranks
from gastudy.data.files.columns import Column
from gastudy.outcome.target import Event, Target

# The reasons for which such columns are left out.
FOLLOW_UP = "a follow-up time, which is only known afterwards"
MAYBE_FOLLOW_UP = "perhaps a follow-up time, until the question about it is answered"

# For speed, copies are sought of the first so many times, and in about so many rows.
_MAX_TIMES_WITH_COPIES = 5
_SAMPLED_ROWS = 1000

Certainty = Literal["certain", "doubtful"]


class _TimesAndLabels(NamedTuple):
    """A column's values and one target's class codes, in the rows that have both."""

    times: np.ndarray
    labels: np.ndarray
    target: Target


class _RankSumTest(NamedTuple):
    """The Mann-Whitney test of whether cases have shorter times: the share of pairs in which they do, and its z."""

    concordance: float
    z: float


def find_follow_up_times(
    columns: list[Column], declared: Column | None, targets: tuple[Target, ...], y: np.ndarray
) -> dict[str, Certainty]:
    """Which of these numeric columns are, or may be, the time until the outcome or the last contact.

    `declared` is the column in ``data.time``, and `y` holds the class codes, of shape (rows, targets).
    """
    found: dict[str, Certainty] = {}
    for column in columns:
        if certainty := _certainty(column, targets, y):
            found[column.name] = certainty

    certain = [column for column in columns if found.get(column.name) == "certain"][:_MAX_TIMES_WITH_COPIES]
    if declared is not None:
        certain.append(declared)
    for name in _copies(certain, columns):
        found[name] = "certain"

    doubtful = [column for column in columns if found.get(column.name) == "doubtful"][:_MAX_TIMES_WITH_COPIES]
    for name in _copies(doubtful, columns):
        found.setdefault(name, "doubtful")
    return found


def follow_up_advice(name: str) -> str:
    """How to use a follow-up time properly."""
    return (
        f"To predict the risk of an event by a given time, set data.time to '{name}' and data.horizon to that time. "
        "If it is known at the start after all, list it in data.include."
    )


def follow_up_question(name: str, dropped: list[str]) -> Question:
    """The question about a column that behaves like a follow-up time, under a name that does not say so."""
    return Question(
        name,
        "its values spread as those of a follow-up time do, which ends with the event or the last contact. Such a "
        "time predicts the outcome only in hindsight. To predict this outcome by a given time, name it under `time` "
        "and add a `horizon`; that answers this question too.",
        [
            Answer("if it is only known afterwards", ("drop",), [*dropped, name]),
            Answer("if it is known at the start", ("columns", name, "as_is"), True),
        ],
    )


def _copies(times: list[Column], columns: list[Column]) -> list[str]:
    """The names of those `columns` that are one of these times in another form."""
    return [column.name for column in columns if any(_is_same_time(column, time) for time in times)]


def _is_same_time(column: Column, time: Column) -> bool:
    """Whether a column puts the patients in the order of a follow-up time, as its logarithm or another unit does."""
    step = math.ceil(len(time.numbers) / _SAMPLED_ROWS)
    values = column.numbers[::step]
    times = time.numbers[::step]
    has_both = ~np.isnan(values) & ~np.isnan(times)
    needed = max(thresholds.MIN_ROWS_TO_COMPARE_TIMES, thresholds.MIN_SHARE_KNOWN_WITH_TIME * len(times))
    if np.count_nonzero(has_both) < needed:
        return False
    values = values[has_both]
    times = times[has_both]
    if np.ptp(values) == 0 or np.ptp(times) == 0:
        return False
    rank_correlation = np.corrcoef(midranks(values), midranks(times))[0, 1]
    return bool(rank_correlation > thresholds.SAME_TIME_CORRELATION)


def _certainty(column: Column, targets: tuple[Target, ...], y: np.ndarray) -> Certainty | None:
    """How sure it is that a column is a follow-up time, or None if it is not like one.

    Such times spread from near zero, and an event cuts them short. Only a name that agrees makes it certain.
    """
    name = column.name
    values = column.numbers
    ordered = np.sort(values[~np.isnan(values)])
    n_distinct = 1 + np.count_nonzero(np.diff(ordered))
    if n_distinct <= thresholds.MAX_VALUES_OF_VISIT_NUMBER or ordered[0] < 0:
        return None
    starts_near_zero = _starts_near_zero(ordered) and not hints_at(name, "age")
    if hints_at(name, "follow-up") and (starts_near_zero or hints_at(name, "duration")):
        return "certain"

    by_target = [_with_labels(values, labels, target) for labels, target in zip(y.T, targets, strict=True)]
    if starts_near_zero:
        certainty = _certainty_by_name_and_shape(name, ordered, by_target)
        if certainty is not None:
            return certainty
    if any(_shows_a_closing_date(data, longest=ordered[-1]) for data in by_target):
        return "doubtful"
    return None


def _with_labels(values: np.ndarray, labels: np.ndarray, target: Target) -> _TimesAndLabels:
    has_both = ~np.isnan(values) & (labels >= 0)
    return _TimesAndLabels(values[has_both], labels[has_both], target)


def _starts_near_zero(ordered: np.ndarray) -> bool:
    second_percentile = ordered[len(ordered) // 50]
    median = ordered[len(ordered) // 2]
    return bool(second_percentile < thresholds.NEAR_ZERO_SHARE_OF_MEDIAN * median)


def _certainty_by_name_and_shape(name: str, ordered: np.ndarray, by_target: list[_TimesAndLabels]) -> Certainty | None:
    """For values that start near zero. The less their name says of time, the more their shape must."""
    if hints_at(name, "time") or hints_at(name, "duration"):
        return _certainty_of_named_time(name, by_target)
    could_be_days = ordered[-1] > thresholds.MIN_DAYS_OF_FOLLOW_UP and not (ordered % 1).any()
    if could_be_days and any(_is_cut_short_by_events(data) for data in by_target):
        return "doubtful"
    return None


def _certainty_of_named_time(name: str, by_target: list[_TimesAndLabels]) -> Certainty | None:
    """For a column whose name speaks of time, but not of follow-up."""
    test = max(_strongest_test(data) for data in by_target)
    target_is_named_as_event = any(hints_at(data.target.name, "event") for data in by_target)
    if hints_at(name, "time") and (test.z > thresholds.MIN_Z_UNDER_BARE_TIME_NAME or target_is_named_as_event):
        return "certain"
    is_shorter_in_cases = (
        test.concordance >= thresholds.MIN_CONCORDANCE_UNDER_DURATION_NAME
        and test.z > thresholds.MIN_Z_UNDER_DURATION_NAME
    )
    # A name that says how long, but not of what, leaves it open.
    if is_shorter_in_cases or hints_at(name, "length"):
        return "doubtful"
    return None


def _shows_a_closing_date(data: _TimesAndLabels, longest: float) -> bool:
    """Whether most of one class, and hardly anybody else, has the longest time, as under administrative censoring.

    The well also heap at the top of a scale such as the Glasgow coma scale, but there many of the ill join them.
    """
    is_longest = data.times == longest
    if np.count_nonzero(is_longest) < thresholds.MIN_ROWS_TO_COMPARE_TIMES:
        return False
    if len(np.unique(data.times)) <= thresholds.MAX_VALUES_OF_SCALE:
        return False
    censored_class = np.bincount(data.labels[is_longest]).argmax()
    is_censored = data.labels == censored_class
    case_times = data.times[~is_censored]
    if len(case_times) < thresholds.MIN_ROWS_TO_COMPARE_TIMES:
        return False
    if is_longest[~is_censored].mean() > thresholds.MAX_SHARE_OF_CASES_AT_CLOSE:
        return False
    share_at_close = is_longest[is_censored].mean()
    cases_come_early = np.quantile(case_times, 0.1) < thresholds.EARLY_SHARE_OF_CLOSE * longest
    return bool(
        share_at_close > thresholds.NEARLY_ALL_AT_CLOSE
        or (share_at_close > thresholds.MOST_AT_CLOSE and cases_come_early)
    )


def _is_cut_short_by_events(data: _TimesAndLabels) -> bool:
    """Whether the shape alone is that of follow-up. It takes a known positive class to tell who the cases are."""
    return any(_has_shape_of_follow_up(data, event) for event in data.target.positive_events())


def _has_shape_of_follow_up(data: _TimesAndLabels, event: Event) -> bool:
    """Whether the cases come early, and the others are spread evenly, without a laboratory value's long tail."""
    is_case = data.labels == event.code
    cases = np.sort(data.times[is_case])
    censored = np.sort(data.times[~is_case])
    if min(len(cases), len(censored)) < thresholds.MIN_ROWS_TO_COMPARE_TIMES:
        return False
    censored_median = _quantile(censored, 0.5)
    censored_are_even = (
        _quantile(censored, 0.1) < thresholds.MAX_CENSORED_10TH_PERCENTILE * censored_median
        and _quantile(censored, 0.98) < thresholds.MAX_CENSORED_98TH_PERCENTILE * censored_median
        and censored_median > thresholds.MIN_DAYS_OF_FOLLOW_UP
    )
    cases_come_early = (
        _quantile(cases, 0.1) < thresholds.MAX_CASES_10TH_PERCENTILE * censored_median
        and _quantile(cases, 0.5) < thresholds.MAX_CASES_MEDIAN * censored_median
    )
    return censored_are_even and cases_come_early and _strongest_test(data).z > thresholds.MIN_Z_UNDER_OTHER_NAME


def _quantile(ordered: np.ndarray, share: float) -> float:
    """A quantile of sorted values, without interpolation."""
    return float(ordered[int(share * len(ordered))])


def _strongest_test(data: _TimesAndLabels) -> _RankSumTest:
    """The test for whichever of the target's events has the shortest times; that of chance if none has shorter ones."""
    ranks = midranks(data.times)
    n_rows = len(ranks)
    tests = [_RankSumTest(concordance=0.5, z=0.0)]
    for event in data.target.events():
        is_case = data.labels == event.code
        n_cases = np.count_nonzero(is_case)
        n_others = n_rows - n_cases
        if n_cases and n_others:
            over_chance = (n_rows / 2 - ranks[is_case].mean()) / n_others
            standard_error = math.sqrt((n_rows + 1) / (12 * n_cases * n_others))
            tests.append(_RankSumTest(concordance=0.5 + over_chance, z=over_chance / standard_error))
    return max(tests)
