"""A column read as dates. Each becomes a whole number of days since 1970, so the time of day is ignored."""

import re
from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd

from gastudy.data.files.cells import CLOCK, DATE
from gastudy.data.files.columns import Column

DateOrder = Literal["day_first", "month_first"]

# These are the formats of `_plain` texts. pandas' own guessing would swap day and month from one cell to the next.
_UNAMBIGUOUS_FORMATS = ("%Y-%m-%d", "%Y-%b-%d", "%d-%b-%Y", "%b-%d-%Y", "%d-%b-%y", "%b-%d-%y")
_FORMATS_OF_ORDER: dict[DateOrder, tuple[str, ...]] = {
    "day_first": ("%d-%m-%Y", "%d-%m-%y"),
    "month_first": ("%m-%d-%Y", "%m-%d-%y"),
}
_TIME_OF_DAY = re.compile(rf"[ t,:]+{CLOCK}$")
# 20150817, perhaps with a time of day, and 17082015. No text is both, since no month is the 19th or the 20th.
_COMPACT_DATES = (
    re.compile(r"((?:19|20)\d\d)(0\d|1[0-2])(\d\d)(?:\d{4}|\d{6})?"),
    re.compile(r"(\d\d?)(\d\d)((?:19|20)\d\d)"),
)
# What a spreadsheet adds to such a number: 20,150,817 or 20150817.0.
_NUMBER_MARKS = re.compile(r"[,. '](?=\d{3}(?!\d))|(?<=\d{4})[.,]00?$")
_LEAST_COMPACT_DATE = 1_01_1900
# For speed, about this many of a column's different numbers are tried as dates.
_SAMPLED_TEXTS = 200
_NUMBER_OR_MONTH = re.compile(r"(\d+)(?:st|nd|rd|th)?|([a-z]{1,3})[a-z]*")
_FULL_YEAR = re.compile(r"\d{4}")
_EPOCH = pd.Timestamp("1970-01-01")
# Outside these years a date is a slip, or a code such as 9999-12-31.
_FIRST_DAY = pd.Timestamp("1850-01-01")
_LAST_DAY = pd.Timestamp("2099-12-31")
# With this many converted dates and this many left as text, a divide at the 12th of the month is no accident.
_FEWEST_TO_SHOW_SWAPPING = 5


def day_of(text: str) -> float:
    """The day of a date that is written as 2024-12-31. Raises ValueError for any other text."""
    (day,) = _parsed([text], ["%Y-%m-%d"])
    if np.isnan(day):
        raise ValueError(text)
    return float(day)


def as_texts(days: np.ndarray) -> np.ndarray:
    """Days written as 2024-12-31. A day that is missing, or outside the calendar, is an empty text."""
    is_date = (days >= (_FIRST_DAY - _EPOCH).days) & (days <= (_LAST_DAY - _EPOCH).days)
    dates = pd.to_datetime(np.where(is_date, np.floor(days), np.nan), unit="D")
    return dates.strftime("%Y-%m-%d").fillna("").to_numpy(dtype=object)


def holds_dates(column: Column) -> bool:
    """Whether most of a column's different values are dates, which may be written as numbers such as 20150817."""
    is_date = column.kinds == DATE
    if is_date.any():
        return 2 * len(column.distinct(is_date)) >= len(column.distinct(column.is_filled))
    if column.kind != "number" or not (column.numbers >= _LEAST_COMPACT_DATE).any():
        return False
    texts = column.distinct(column.is_filled)
    sample = texts[:: 1 + len(texts) // _SAMPLED_TEXTS]
    days = _parsed([_plain(text) for text in sample], ["%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y"])
    return bool(np.mean(~np.isnan(days)) > 0.5)


class WrittenDates:
    """A column's cells, read with the day first and with the month first."""

    def __init__(self, column: Column) -> None:
        self._column = column
        self._is_filled = column.is_filled
        text_of_cell, texts = column.factorized
        plain = [_plain(text) for text in texts]
        unambiguous = _parsed(plain, _UNAMBIGUOUS_FORMATS)
        self._is_unambiguous = ~np.isnan(unambiguous)[text_of_cell] & self._is_filled
        self._days: dict[DateOrder, np.ndarray] = {}
        for order, formats in _FORMATS_OF_ORDER.items():
            days = np.fmax(unambiguous, _parsed(plain, formats))[text_of_cell]
            self._days[order] = np.where(self._is_filled, days, np.nan)

    @property
    def proven_order(self) -> DateOrder | None:
        """The order in which more of the cells are dates, as 25/03/2015 is one only with the day first."""
        n_dates = {order: np.count_nonzero(~np.isnan(days)) for order, days in self._days.items()}
        if n_dates["day_first"] == n_dates["month_first"]:
            return None
        return "day_first" if n_dates["day_first"] > n_dates["month_first"] else "month_first"

    @property
    def ambiguous(self) -> np.ndarray:
        """The indices of the cells that are one date with the day first, and another with the month first."""
        return np.flatnonzero(np.abs(self._days["day_first"] - self._days["month_first"]) > 0)

    def days(self, order: DateOrder) -> np.ndarray:
        """Each cell's day, or NaN for a blank. A cell that is no date in this order is an error."""
        days = self._days[order]
        self._refuse_unread(self._is_filled & np.isnan(days), order)
        self._refuse_wrong_century(days)
        self._refuse_swapped(days)
        return days

    def _refuse_unread(self, is_unread: np.ndarray, order: DateOrder) -> None:
        if not is_unread.any():
            return
        first, *others = np.flatnonzero(is_unread).tolist()
        also = f" (nor {self._column.grid.places(self._column.rows[others])})" if others else ""
        if any(not np.isnan(days[first]) for days in self._days.values()):
            problem = f"is no date with the {order.replace('_', ' ')}{also}. Write all of the dates in one order."
        else:
            problem = (
                f"is no date with a day, a month and a year{also}. Write it as 2015-08-17 or, if it means that there "
                "is no date, add it to data.missing."
            )
        raise self._column.error(first, problem)

    def _refuse_wrong_century(self, days: np.ndarray) -> None:
        """Refuse a date in the future whose year has two digits. Those are read as 1969 to 2068, so 48 is 2048."""
        for index in np.flatnonzero(days > (pd.Timestamp.today() - _EPOCH).days).tolist():
            if not _FULL_YEAR.search(self._column.texts[index]):
                raise self._column.error(index, "does not say which century. Write the column's years in full.")

    def _refuse_swapped(self, days: np.ndarray) -> None:
        """Refuse a column in which a spreadsheet seems to have swapped the day and the month.

        A spreadsheet that expects the month first turns 05/03/2015 into 3 May, but leaves 25/03/2015 as text. So no
        converted date has a day past the 12th.
        """
        left_as_text = np.flatnonzero(self._is_filled & ~self._is_unambiguous)
        converted = pd.to_datetime(days[self._is_unambiguous], unit="D")
        are_enough = min(len(left_as_text), len(converted)) >= _FEWEST_TO_SHOW_SWAPPING
        if are_enough and not len(self.ambiguous) and converted.day.max() <= 12:
            raise self._column.error(
                left_as_text[0],
                "is written unlike the dates up to the 12th of a month, so a spreadsheet has probably swapped the day "
                "and the month of those. Export the column again, with dates such as 2015-08-17.",
            )


def _plain(text: str) -> str:
    """A date's parts between hyphens: `17-aug-2015` for `17 August 2015, 14:30`."""
    text = _TIME_OF_DAY.sub("", text.lower())
    for pattern in _COMPACT_DATES:
        if compact := pattern.fullmatch(_NUMBER_MARKS.sub("", text)):
            return "-".join(compact.groups())
    return "-".join(number or month for number, month in _NUMBER_OR_MONTH.findall(text))


def _parsed(texts: list[str], formats: Iterable[str]) -> np.ndarray:
    """The day of each text in whichever of the formats it fits; NaN if it fits none."""
    days = np.full(len(texts), np.nan)
    for date_format in formats:
        dates = pd.to_datetime(pd.Series(texts, dtype=object), format=date_format, errors="coerce")
        plausible = dates.where(dates.between(_FIRST_DAY, _LAST_DAY))
        days = np.fmax(days, (plausible - _EPOCH).dt.days.to_numpy(dtype=float))
    return days
