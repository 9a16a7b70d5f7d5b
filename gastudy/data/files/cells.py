"""What the text of one cell can mean, before its column has a say."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# A quantity is a number with a unit. Figures are digits that make no single number, such as 120/80 or 38+2.
BLANK, MISSING, NUMBER, QUANTITY, FIGURES, DATE, WORD = range(7)

ERROR_VALUES = {"#n/a", "#null!", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#spill!", "#calc!"}
NEVER_LABELS = {"?", ".", "n/a", "n.a.", "nan", "null", "<na>", "\\n", *ERROR_VALUES}
# Missing among numbers, but a category may go by one of these names. `None` is not here: it often means zero.
MAYBE_LABELS = {"na", "-", "--", "–", "—", "missing", "unknown"}

_PLAIN = re.compile(r"-?\d+(?:\.(?:\d{1,2}|\d{4,}))?", re.ASCII)
_DECORATED = re.compile(
    r"(?P<limit>[<>]=?|[≤≥])? ?(?P<currency>[$€£¥₺₽])? ?"
    r"(?P<digits>[-+]?[.,]?\d(?:[\d.,']| (?=\d{3}))*(?:[eE][-+]?\d+)?)"
    r" ?(?P<unit>[%‰$€£¥₺₽]|°?[^\W\d_¹²³⁰-⁹]{1,7}[23]?(?:/[\w.]{1,7}){0,2})?"
)
_FIGURES = re.compile(r"\d{2,3} ?(?:/ ?\d{2,3}|\+ ?[0-6])|\W+[\d.,]+\W+|\d+-|\W*[\d.,]*\d[.,]\d+(?:\W+|\W*[hl]\W*)")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_MONTH_FIRST = re.compile(_MONTH)
_CLOCK = r"\d{1,2}:[0-5]\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m|z|utc|[-+]\d\d:?\d\d)?"
_DAY = (
    r"\d{4}[-/.年] ?\d\d?[-/.月] ?\d\d?日?|\d\d?[-/.] ?\d\d?[-/.] ?(?:\d{4}|\d\d)|(?:19|20)\d\d[-/][01]\d"
    rf"|\d\d?[-/ ]?{_MONTH}(?:[-/, ]*\d{{2,4}})?|{_MONTH}[-/ ]\d{{1,4}}(?:,? \d{{4}})?"
)
_DATE = re.compile(rf"(?:{_DAY})(?:[ t,:]+{_CLOCK})?|(?:\d+ days?,? )?\d+:[0-5]\d:\d\d")


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+"
    return re.compile(rf"[-+]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


_WITH_POINT = _number_pattern(".", ",")
_WITH_COMMA = _number_pattern(",", ".")
_DROP_FOR_POINT = str.maketrans("", "", ", '")
_DROP_FOR_COMMA = str.maketrans(",", ".", ". '")
_TYPOGRAPHY = str.maketrans("−–－’．＜＞％０１２３４５６７８９", "---'.<>%0123456789")

Meaning = tuple[int, float, float, bool, str]


def meaning(text: str) -> Meaning:
    """A cell's kind, its values with a decimal point and with a decimal comma, whether it is a limit, and its unit."""
    if len(text) < 300 and _PLAIN.fullmatch(text):
        value = float(text)
        return NUMBER, value, math.nan if "." in text else value, False, ""
    lower = text.lower()
    if not text or lower in NEVER_LABELS or lower in MAYBE_LABELS:
        return MISSING if text else BLANK, math.nan, math.nan, False, ""
    if text[0].isalpha() and not _MONTH_FIRST.match(lower):
        return WORD, math.nan, math.nan, False, ""
    if _DATE.fullmatch(lower):
        return DATE, math.nan, math.nan, False, ""
    if parts := _DECORATED.fullmatch(text.translate(_TYPOGRAPHY)):
        digits, unit = parts["digits"], parts["unit"] or parts["currency"] or ""
        point = float(digits.translate(_DROP_FOR_POINT)) if _WITH_POINT.fullmatch(digits) else math.nan
        comma = float(digits.translate(_DROP_FOR_COMMA)) if _WITH_COMMA.fullmatch(digits) else math.nan
        if math.isfinite(point) or math.isfinite(comma):
            return QUANTITY if unit else NUMBER, point, comma, bool(parts["limit"]), unit
    return FIGURES if _FIGURES.fullmatch(lower) else WORD, math.nan, math.nan, False, ""


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """A file's distinct texts, each read once. Every attribute is an array with one entry a text; see `meaning`."""

    texts: np.ndarray
    kinds: np.ndarray
    with_point: np.ndarray
    with_comma: np.ndarray
    is_limit: np.ndarray
    units: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Vocabulary":
        """Read these texts."""
        fields = [("kind", "i1"), ("point", "f8"), ("comma", "f8"), ("limit", "?"), ("unit", "O")]
        read = np.fromiter(map(meaning, texts), dtype=fields, count=len(texts))
        return cls(np.array(texts, dtype=object), *(read[name].copy() for name, _ in fields))

    def plus(self, texts: Sequence[str]) -> "Vocabulary":
        """With these texts read and added at the end."""
        return Vocabulary(*map(np.append, vars(self).values(), vars(self.of(texts)).values()))

    def decimal_marks(self, codes: np.ndarray | slice = slice(None)) -> set[str]:
        """The decimal marks that these texts prove: `1.5` proves the point and `1,5` the comma, `1,500` neither."""
        point, comma = ~np.isnan(self.with_point[codes]), ~np.isnan(self.with_comma[codes])
        return {mark for mark, proofs in (("point", point & ~comma), ("comma", comma & ~point)) if proofs.any()}


def number_text(value: float) -> str:
    """A number as a label or an ID: `7`, not `7.0`."""
    return f"{value + 0.0:.0f}" if value.is_integer() and abs(value) < 1e20 else f"{value:.15g}"
