"""Columns that are only filled in once the outcome is known: follow-up times, and a database's own fields."""

import math
import re
from typing import Literal

import numpy as np

from gastudy.data.cohort.questions import Answer, Question
from gastudy.data.detection.names import hints_at
from gastudy.data.detection.resemblance import ranks
from gastudy.data.files.cells import MISSING
from gastudy.data.files.columns import Column
from gastudy.data.files.labels import caseless
from gastudy.outcome.target import Target

MAYBE_FOLLOW_UP = "perhaps a follow-up time, until the question about it is answered"
FOLLOW_UP = "a follow-up time, which is only known afterwards"
_REDCAP = re.compile(r"redcap_\w+|repeat (?:instrument|instance)|data access group|survey identifier")
_FORM_STATES = {"0", "1", "2", "incomplete", "unverified", "complete"}
_FEWEST_TIMES = 8
_FEWEST_DAYS = 100
# A grade from 0 to 10 has so many values.
_LONGEST_SCALE = 11
_SAME_ORDER = 0.98
_MOST_TIMES = 5
_SAMPLE = 1000

Verdict = Literal["yes", "maybe"]


def is_redcap_field(column: Column) -> bool:
    """Whether REDCap added the column to an export. The state of a form tells which patients had it filled in."""
    name = caseless(column.name)
    if not re.search(r"_complete$|^complete\?", name):
        return _REDCAP.fullmatch(name) is not None
    states = {caseless(text).removesuffix(".0") for text in column.distinct(column.kinds > MISSING)}
    return states <= _FORM_STATES and bool(states & {"2", "complete"})


def follow_ups(
    columns: list[Column], declared: Column | None, targets: tuple[Target, ...], y: np.ndarray
) -> dict[str, Verdict]:
    """Which of these numeric columns are, or may be, the time until the outcome or the last contact."""
    found = {column.name: verdict for column in columns if (verdict := _is_follow_up(column, targets, y))}
    times = [column for column in columns if found.get(column.name) == "yes"][:_MOST_TIMES]
    for time in [*times, *filter(None, [declared])]:
        found |= {column.name: "yes" for column in columns if _is_same_time(column, time)}
    # A copy of a time that is in doubt is in doubt too.
    for time in [column for column in columns if found.get(column.name) == "maybe"][:_MOST_TIMES]:
        found |= {column.name: found.get(column.name, "maybe") for column in columns if _is_same_time(column, time)}
    return found


def _is_same_time(column: Column, time: Column) -> bool:
    """Whether a column puts the patients in the order of a follow-up time, as its logarithm or another unit does."""
    pairs = np.array([column.numbers, time.numbers])[:, :: math.ceil(len(time.numbers) / _SAMPLE)]
    both = pairs[:, ~np.isnan(pairs).any(axis=0)]
    if both.shape[1] < max(2 * _FEWEST_TIMES, pairs.shape[1] / 2) or not np.ptp(both, axis=1).all():
        return False
    return bool(np.corrcoef([ranks(values) for values in both])[0, 1] > _SAME_ORDER)


def _is_follow_up(column: Column, targets: tuple[Target, ...], y: np.ndarray) -> Verdict | None:
    """Such times spread from near zero, as a clotting time does not, and an event cuts them short.

    The name must agree, or it is only a maybe.
    """
    name, values = column.name, column.numbers
    known = np.sort(values[~np.isnan(values)])
    if np.count_nonzero(np.diff(known)) < _FEWEST_TIMES or known[0] < 0:
        return None
    outcomes = list(zip(y.T, targets, strict=True))
    is_named, is_bare, is_duration = (hints_at(name, what) for what in ("follow-up", "time", "duration"))
    from_zero = known[len(known) // 50] < 0.35 * known[len(known) // 2] and not hints_at(name, "age")
    if is_named and (from_zero or is_duration):
        return "yes"
    if from_zero and (is_bare or is_duration):
        shorter, z = max(_shorter(values, *one) for one in outcomes)
        if is_bare and (z > 2.5 or any(hints_at(target.name, "event") for target in targets)):
            return "yes"
        # A name that says how long, but not of what, leaves it open.
        is_like = hints_at(name, "length") or (shorter >= 0.65 and z > 3.5)
    else:
        could_be_days = from_zero and known[-1] > _FEWEST_DAYS and not (known % 1).any()
        is_like = could_be_days and any(_is_cut_short(values, *one) for one in outcomes)
    return "maybe" if is_like or any(_ends_together(values, labels) for labels in y.T) else None


def _ends_together(values: np.ndarray, labels: np.ndarray) -> bool:
    """Whether most of one class, and hardly anybody else, has the highest value: the day on which a study closed.

    The well also heap at the top of a scale such as the Glasgow coma scale, but there many of the ill join them.
    """
    known = ~np.isnan(values) & (labels >= 0)
    is_last = values == np.fmax.reduce(values)
    if np.count_nonzero(is_last & known) < 2 * _FEWEST_TIMES or len(np.unique(values[known])) <= _LONGEST_SCALE:
        return False
    spared = labels == np.bincount(labels[is_last & known]).argmax()
    share, rest = is_last[known & spared].mean(), values[known & ~spared]
    if len(rest) < 2 * _FEWEST_TIMES or is_last[known & ~spared].mean() > 0.03:
        return False
    return bool(share > 0.9 or (share > 0.5 and np.quantile(rest, 0.1) < 0.2 * np.fmax.reduce(values)))


def _is_cut_short(values: np.ndarray, labels: np.ndarray, target: Target) -> bool:
    """The shape alone: cases come early, and the others are spread evenly, without a laboratory value's long tail."""
    if (code := target.positive_code) is None:
        return False
    known = ~np.isnan(values) & (labels >= 0)
    cases, others = np.sort(values[known & (labels == code)]), np.sort(values[known & (labels != code)])
    if min(len(cases), len(others)) < 2 * _FEWEST_TIMES:
        return False
    low, middle, high = (others[int(share * len(others))] for share in (0.1, 0.5, 0.98))
    is_even = low < 0.7 * middle and high < 2.7 * middle and middle > _FEWEST_DAYS
    is_early = cases[len(cases) // 10] < 0.15 * middle and cases[len(cases) // 2] < 0.5 * middle
    return bool(is_even and is_early) and _shorter(values, labels, target)[1] > 4.5


def follow_up_advice(name: str) -> str:
    """How to use a follow-up time properly."""
    return (
        f"To predict the risk of an event by a given time, set data.time to '{name}' and data.horizon to that time. "
        "If it is known at the start after all, list it in data.include."
    )


def follow_up_question(name: str, dropped: list[str]) -> Question:
    """For a column that behaves like a follow-up, under a name that does not say so."""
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


def _shorter(values: np.ndarray, labels: np.ndarray, target: Target) -> tuple[float, float]:
    """How often a case's time is shorter than another patient's, and the z of that. Any class may be the cases."""
    known = ~np.isnan(values) & (labels >= 0)
    places, labels, n = ranks(values[known]), labels[known], int(known.sum())
    best = 0.5, 0.0
    for code in target.shown_codes:
        if 0 < (cases := np.count_nonzero(labels == code)) < n:
            lead = (n / 2 - places[labels == code].mean()) / (n - cases)
            best = max(best, (0.5 + lead, lead / math.sqrt((n + 1) / (12 * cases * (n - cases)))))
    return best
