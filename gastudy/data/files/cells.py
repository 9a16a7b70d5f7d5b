"""What the text of one cell can mean, before the rest of its column is looked at."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

# The kinds of cell. They are plain integers, so that a grid can hold them in an array, and their order matters:
# first the cells without a value, then those that hold a number, then the texts. Only `has_value`, `is_text` and
# `is_text_or_quantity` rely on the order.
BLANK = 0
MISSING = 1  # a word for "no value", such as n/a
NUMBER = 2
QUANTITY = 3  # a number with a unit, such as 80 mg/L
FIGURES = 4  # digits that make no single number, such as 120/80 or 38+2
DATE = 5
WORD = 6

ERROR_VALUES = {"#n/a", "#null!", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#spill!", "#calc!"}
# These mean missing in any column.
NEVER_LABELS = {"?", ".", "n/a", "n.a.", "nan", "null", "<na>", "\\n", *ERROR_VALUES}
# Registries write these in place of a value. They are a level only where a model or a formula names them as one.
PLACEHOLDERS = {
    "[not available]",
    "[not applicable]",
    "[not evaluated]",
    "[not reported]",
    "[unknown]",
    "[discrepancy]",
}
# These mean missing among numbers, but a category may have such a level. `None` is not here: it often means zero.
MAYBE_LABELS = {"na", "-", "--", "–", "—", "missing", "unknown", *PLACEHOLDERS}

# A number with three decimals is not plain, since `1.250` may also be a thousand and a quarter.
_PLAIN_NUMBER = re.compile(r"-?\d+(?:\.(?:\d{1,2}|\d{4,}))?", re.ASCII)
# A longer run of digits could overflow a float.
_LONGEST_PLAIN_NUMBER = 299
_DECORATED_NUMBER = re.compile(
    r"(?P<limit>[<>]=?|[≤≥])? ?"  # <0.5
    r"(?P<currency>[$€£¥₺₽])? ?"  # $20
    r"(?P<digits>[-+]?[.,]?\d(?:[\d.,']| (?=\d{3}))*(?:[eE][-+]?\d+)?)"  # 1 234,5 or 1e-3
    r" ?(?P<unit>[%‰$€£¥₺₽]|°?[^\W\d_¹²³⁰-⁹]{1,7}[23]?(?:/[\w.]{1,7}){0,2})?"  # 60%, 37 °C or 24 kg/m2
)
_FIGURES = re.compile(
    r"\d{2,3} ?(?:/ ?\d{2,3}|\+ ?[0-6])"  # a blood pressure, 120/80, or weeks and days, 38+2
    r"|\W+[\d.,]+\W+"  # (12)
    r"|\d+-"  # 12-
    r"|\W*[\d.,]*\d[.,]\d+(?:\W+|\W*[hl]\W*)"  # a result that a laboratory flagged, 5.2* or 5.2 (H)
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_MONTH_NAME = re.compile(_MONTH)
CLOCK = r"\d{1,2}:[0-5]\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m|z|utc|[-+]\d\d:?\d\d)?"
_DAY = (
    r"\d{4}[-/.年] ?\d\d?[-/.月] ?\d\d?日?"  # 2021-03-14
    r"|\d\d?[-/.] ?\d\d?[-/.] ?(?:\d{4}|\d\d)"  # 14.03.2021
    r"|(?:19|20)\d\d[-/][01]\d"  # 2021-03
    rf"|\d\d?[-/ ]?{_MONTH}(?:[-/, ]*\d{{2,4}})?"  # 14 March 2021
    rf"|{_MONTH}[-/ ]\d{{1,4}}(?:,? \d{{4}})?"  # March 14, 2021
)
_DURATION = r"(?:\d+ days?,? )?\d+:[0-5]\d:\d\d"
_DATE = re.compile(rf"(?:{_DAY})(?:[ t,:]+{CLOCK})?|{_DURATION}")


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    """A number with this decimal mark, whose thousands may be set apart by that mark, a space or an apostrophe."""
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+"
    return re.compile(rf"[-+]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


_WITH_POINT = _number_pattern(decimal=".", thousands=",")
_WITH_COMMA = _number_pattern(decimal=",", thousands=".")
# These rewrite digits so that `float` takes them.
_FROM_POINT = str.maketrans("", "", ", '")
_FROM_COMMA = str.maketrans(",", ".", ". '")
_TO_ASCII = str.maketrans("−–－’．＜＞％０１２３４５６７８９", "---'.<>%0123456789")


def has_value(kinds: np.ndarray) -> np.ndarray:
    """Which cells are neither blank nor a word for missing."""
    return kinds > MISSING


def is_text(kinds: np.ndarray) -> np.ndarray:
    """Which cells have a value that is not a number, with or without a unit."""
    return kinds > QUANTITY


def is_text_or_quantity(kinds: np.ndarray) -> np.ndarray:
    """Which cells have a value that is not a bare number."""
    return kinds > NUMBER


class CellMeaning(NamedTuple):
    """How a cell's text reads.

    Attributes
    ----------
    kind : int
        One of the kinds above.
    with_point, with_comma : float
        Its value if the decimal mark is a point, and if it is a comma; NaN where it cannot be read so.
    is_limit : bool
        Whether it is written like `<0.5`.
    unit : str
    """

    kind: int
    with_point: float = math.nan
    with_comma: float = math.nan
    is_limit: bool = False
    unit: str = ""

    @property
    def is_text(self) -> bool:
        """Whether the cell has a value that is not a number, with or without a unit."""
        return self.kind in (FIGURES, DATE, WORD)


_WITHOUT_NUMBER = {kind: CellMeaning(kind) for kind in (BLANK, MISSING, FIGURES, DATE, WORD)}
_MEANING_DTYPE = [("kind", "i1"), ("with_point", "f8"), ("with_comma", "f8"), ("is_limit", "?"), ("unit", "O")]


def meaning(text: str) -> CellMeaning:
    """Read one cell's text. The commonest cases come first, for speed."""
    if len(text) <= _LONGEST_PLAIN_NUMBER and _PLAIN_NUMBER.fullmatch(text):
        value = float(text)
        with_comma = math.nan if "." in text else value
        return CellMeaning(NUMBER, value, with_comma)
    if not text:
        return _WITHOUT_NUMBER[BLANK]
    lower = text.lower()
    if lower in NEVER_LABELS or lower in MAYBE_LABELS:
        return _WITHOUT_NUMBER[MISSING]
    if text[0].isalpha() and not _MONTH_NAME.match(lower):
        return _WITHOUT_NUMBER[WORD]
    if _DATE.fullmatch(lower):
        return _WITHOUT_NUMBER[DATE]
    number = _decorated_number(text)
    if number is not None:
        return number
    return _WITHOUT_NUMBER[FIGURES if _FIGURES.fullmatch(lower) else WORD]


def _decorated_number(text: str) -> CellMeaning | None:
    """Read a number that may have a limit sign, thousands separators or a unit. None if the text is no such number."""
    parts = _DECORATED_NUMBER.fullmatch(text.translate(_TO_ASCII))
    if parts is None:
        return None
    digits = parts["digits"]
    with_point = float(digits.translate(_FROM_POINT)) if _WITH_POINT.fullmatch(digits) else math.nan
    with_comma = float(digits.translate(_FROM_COMMA)) if _WITH_COMMA.fullmatch(digits) else math.nan
    if not (math.isfinite(with_point) or math.isfinite(with_comma)):
        return None
    unit = parts["unit"] or parts["currency"] or ""
    kind = QUANTITY if unit else NUMBER
    return CellMeaning(kind, with_point, with_comma, bool(parts["limit"]), unit)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """A file's distinct texts, each read once. Every attribute is an array of shape (texts,); see `CellMeaning`."""

    texts: np.ndarray
    kinds: np.ndarray
    with_point: np.ndarray
    with_comma: np.ndarray
    is_limit: np.ndarray
    units: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Vocabulary":
        """Read these texts."""
        meanings = np.fromiter(map(meaning, texts), dtype=_MEANING_DTYPE, count=len(texts))
        # The copies are contiguous, and so quicker to index.
        return cls(
            texts=np.array(texts, dtype=object),
            kinds=meanings["kind"].copy(),
            with_point=meanings["with_point"].copy(),
            with_comma=meanings["with_comma"].copy(),
            is_limit=meanings["is_limit"].copy(),
            units=meanings["unit"].copy(),
        )

    def extended(self, texts: Sequence[str]) -> "Vocabulary":
        """A copy with these texts read and added at the end."""
        added = Vocabulary.of(texts)
        return Vocabulary(
            texts=np.append(self.texts, added.texts),
            kinds=np.append(self.kinds, added.kinds),
            with_point=np.append(self.with_point, added.with_point),
            with_comma=np.append(self.with_comma, added.with_comma),
            is_limit=np.append(self.is_limit, added.is_limit),
            units=np.append(self.units, added.units),
        )

    @cached_property
    def is_ambiguous(self) -> np.ndarray:
        """Which texts have two readings that differ. One with a single reading has NaN for the other, so it has not."""
        return np.abs(self.with_point - self.with_comma) > 0

    @cached_property
    def values_by_mark(self) -> dict[str, np.ndarray]:
        """For each decimal mark, each text's value. A text with a single reading has that under both marks."""
        return {
            "point": np.where(np.isnan(self.with_point), self.with_comma, self.with_point),
            "comma": np.where(np.isnan(self.with_comma), self.with_point, self.with_comma),
        }

    def decimal_marks(self, codes: np.ndarray | slice = slice(None)) -> set[str]:
        """The decimal marks that these texts prove: `1.5` proves the point and `1,5` the comma, `1,500` neither."""
        fits_point = ~np.isnan(self.with_point[codes])
        fits_comma = ~np.isnan(self.with_comma[codes])
        marks = set()
        if (fits_point & ~fits_comma).any():
            marks.add("point")
        if (fits_comma & ~fits_point).any():
            marks.add("comma")
        return marks


def number_text(value: float) -> str:
    """A number as a label or an ID: `7`, not `7.0`."""
    if value.is_integer() and abs(value) < 1e20:
        return f"{value + 0.0:.0f}"  # Adding zero turns -0 into 0.
    return f"{value:.15g}"
