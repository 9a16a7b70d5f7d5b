"""Columns that are only filled in once the outcome is known: follow-up times, and a database's own fields."""

import math
import re
from typing import Literal

import numpy as np
import pandas as pd

from gastudy.cohort.questions import Answer, Question
from gastudy.inference.names import hints_at
from gastudy.outcome import Target
from gastudy.tables.cells import MISSING
from gastudy.tables.columns import Column
from gastudy.tables.labels import caseless

FOLLOW_UP = "a follow-up time, which is only known afterwards"
_REDCAP = re.compile(r"redcap_\w+|repeat (?:instrument|instance)|data access group|survey identifier")
_FORM_STATES = {"0", "1", "2", "incomplete", "unverified", "complete"}
_FEWEST_TIMES = 8
_FEWEST_DAYS = 100


def is_redcap_field(column: Column) -> bool:
    """Whether REDCap added the column to an export. The state of a form tells which patients had it filled in."""
    name = caseless(column.name)
    if not re.search(r"_complete$|^complete\?", name):
        return _REDCAP.fullmatch(name) is not None
    states = {caseless(text).removesuffix(".0") for text in column.distinct(column.kinds > MISSING)}
    return states <= _FORM_STATES and bool(states & {"2", "complete"})


def is_follow_up(column: Column, targets: tuple[Target, ...], y: np.ndarray) -> Literal["yes", "maybe", "no"]:
    """Whether a numeric column is the time until the outcome or the last contact.

    Such times spread from near zero, as a clotting time does not, and an event cuts them short.
    The name must agree, or it is only a maybe.
    """
    name, values = column.name, column.numbers
    is_named, is_bare, is_duration = (hints_at(name, what) for what in ("follow-up", "time", "duration"))
    could_be_days = np.fmax.reduce(values) > _FEWEST_DAYS and not (values % 1 > 0).any()
    if not (is_named or is_bare or is_duration or could_be_days) or hints_at(name, "age"):
        return "no"
    known = np.sort(values[~np.isnan(values)])
    if np.count_nonzero(np.diff(known)) < _FEWEST_TIMES or known[0] < 0:
        return "no"
    from_zero = known[len(known) // 50] < 0.35 * known[len(known) // 2]
    if not (is_named or is_bare or is_duration):
        cut_short = (_is_cut_short(values, labels, target) for target, labels in zip(targets, y.T, strict=True))
        return "maybe" if from_zero and any(cut_short) else "no"
    shorter, z = max(_shorter(values, labels, target) for target, labels in zip(targets, y.T, strict=True))
    if is_named and (from_zero or is_duration):
        return "yes"
    if from_zero and is_bare and (z > 2.5 or any(hints_at(target.name, "event") for target in targets)):
        return "yes"
    return "maybe" if from_zero and shorter >= 0.65 and z > 3.5 else "no"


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
        "its values start near zero and are much lower in one class, as a follow-up time is when an "
        "event ends it. Such a time predicts the outcome only in hindsight. Its proper place is data.time, with "
        "data.horizon.",
        [
            Answer("if it is only known afterwards", ("drop",), [*dropped, name]),
            Answer("if it is known at the start", ("columns", name, "as_is"), True),
        ],
    )


def _shorter(values: np.ndarray, labels: np.ndarray, target: Target) -> tuple[float, float]:
    """How often a case's time is shorter than another patient's, and the z of that. Any class may be the cases."""
    known = ~np.isnan(values) & (labels >= 0)
    ranks, labels, n = pd.Series(values[known]).rank().to_numpy(), labels[known], int(known.sum())
    best = 0.5, 0.0
    for code in target.shown_codes:
        if 0 < (cases := np.count_nonzero(labels == code)) < n:
            lead = ((n + 1) / 2 - ranks[labels == code].mean()) / (n - cases)
            best = max(best, (0.5 + lead, lead / math.sqrt((n + 1) / (12 * cases * (n - cases)))))
    return best
