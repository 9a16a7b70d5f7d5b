"""The levels of a category: which spellings are one level, and when the levels are bands with an order."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gastudy.data.files.cells import meaning, number_text
from gastudy.data.files.labels import caseless

# Nobody cuts a measurement into more bands than this.
_MOST_BANDS = 12
# A count with a cap, such as 0, 1, 2, >2, has few levels. With more, `>2` is a limit of detection among numbers.
_MOST_LEVELS_OF_A_CAPPED_COUNT = 6

# Case is all that tells AA, A/a, AaBb and the Rh type CcDee from their neighbours.
_GENOTYPE = re.compile(r"(?:([a-z])[/|]?\1\W?)+|ccdee")
_DIAGNOSIS_CODE = re.compile(r"[EV]?\d{3}(?:\.\d\d?)?|V\d\d(?:\.\d\d?)?")
# Three decimals are left out unless they are zeros, since `1.250` may be over a thousand.
_DECIMAL_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})[.,](?:\d\d?|0+|\d{4,})", re.ASCII)

# A band's edge is a number, perhaps with a unit.
_EDGE = r"(-?\d+(?:[.,]\d+)?) ?(?:%|[^\W\d]+(?:/\w+)?)??"
_BELOW = re.compile(rf"(?:<=?|≤|under|below|less than|up to) ?{_EDGE}|{_EDGE} (?:or|and) (?:less|under|below|younger)")
_ABOVE = re.compile(rf"(?:>=?|≥|over|above|more than) ?{_EDGE}|{_EDGE} (?:or|and) (?:more|over|above|older)")
_BETWEEN = re.compile(
    rf"[(\[>]? ?{_EDGE} ?(?:[-–—]|to) ?<? ?{_EDGE}[)\]]?"  # 8-15, or 20 to <50
    rf"|[(\[]{_EDGE}, ?{_EDGE}[)\]]"  # (8, 15]
)
# 65+ closes a list of bands, 2+ grades a dipstick and 10th is a rank: in each, the number gives its place.
_SINGLE_VALUE = re.compile(r"(-?\d+(?:[.,]\d+)?) ?(?:\+|st|nd|rd|th)?")


def level_key(label: str) -> str:
    """A key that is the same for all spellings of one label."""
    key = caseless(canonical(unicodedata.normalize("NFKC", label)))
    if key != ".":
        key = key.removesuffix(".")
    return label if _GENOTYPE.fullmatch(key) else key


def canonical(label: str) -> str:
    """`1` for `1.0` and `0.5` for `0,50`, as a workbook would hold them. Codes such as `01` stay."""
    if _DECIMAL_NUMBER.fullmatch(label):
        return number_text(float(label.replace(",", ".")))
    return label


def are_diagnosis_codes(labels: Collection[str]) -> bool:
    """Whether labels are written like ICD-9 codes, among which 250.1 and 250.10 are two diagnoses."""
    if not all(_DIAGNOSIS_CODE.fullmatch(label) for label in labels):
        return False
    return any(re.search(r"\.0?[1-9]", label) for label in labels)


class LevelSpellings:
    """The level that each of a column's texts stands for, where one level may be spelt in several ways.

    Parameters
    ----------
    texts, counts : arrays of shape (texts,)
        The column's distinct texts, and how often each occurs.
    known : collection of str
        Levels whose spelling is settled. Any other level takes its commonest spelling.
    missing_words : iterable of str
        The texts that stand for no level.
    value_labels : mapping
        In a statistics file, the label of each code. A code and its label are two spellings of one level.

    Attributes
    ----------
    level_of_text : list
        The level of each of `texts`; None where it means missing.
    """

    def __init__(
        self,
        texts: np.ndarray,
        counts: np.ndarray,
        known: Collection[str],
        missing_words: Iterable[str],
        value_labels: Mapping[float, str],
    ) -> None:
        self._missing_keys = {level_key(word) for word in missing_words}
        labels = [text for text in (*texts, *known) if level_key(text) not in self._missing_keys]
        self._are_diagnosis_codes = are_diagnosis_codes(labels)
        self._level_of_key = {self._key(level): level for level in known}
        for code, label in value_labels.items():
            self._link(number_text(float(code)), label)

        keys = [self._key(text) for text in texts]
        commonest_first = sorted(zip(-counts, texts, keys, strict=True))
        for _, text, key in commonest_first:
            self._level_of_key.setdefault(key, key if self._are_diagnosis_codes else canonical(text))
        self.level_of_text = [None if key in self._missing_keys else self._level_of_key[key] for key in keys]

    def level_of(self, label: str) -> str | None:
        """The level that a label is a spelling of, if any."""
        return self._level_of_key.get(self._key(label))

    def _key(self, label: str) -> str:
        """The label's `level_key`, except that diagnosis codes are compared exactly as they are written."""
        key = level_key(label)
        if self._are_diagnosis_codes and key not in self._missing_keys:
            return label
        return key

    def _link(self, code: str, label: str) -> None:
        """Let a code and its value label stand for the same: missing if the code is, or the level that either names."""
        code_key = self._key(code)
        label_key = self._key(label)
        if code_key in self._missing_keys:
            self._missing_keys.add(label_key)
        if code_key in self._level_of_key:
            self._level_of_key.setdefault(label_key, self._level_of_key[code_key])
        elif label_key in self._level_of_key:
            self._level_of_key[code_key] = self._level_of_key[label_key]


class BandEdges(NamedTuple):
    """The lowest and the highest value of a band. They are equal for a single value, and infinite at an open end."""

    low: float
    high: float


def band_edges(label: str) -> BandEdges | None:
    """The edges of a band such as `<8` or `8-15`, or of a single value. None for any other label."""
    text = caseless(label)
    for pattern in (_SINGLE_VALUE, _BELOW, _ABOVE, _BETWEEN):
        match = pattern.fullmatch(text)
        if match is None:
            continue
        numbers = [float(edge.replace(",", ".")) for edge in match.groups() if edge]
        low = -math.inf if pattern is _BELOW else numbers[0]
        high = math.inf if pattern is _ABOVE else numbers[-1]
        return BandEdges(low, high) if low <= high else None
    return None


def band_order(labels: Collection[str]) -> list[str] | None:
    """Bands such as `<8`, `8-15` and `>15` from low to high. None for other labels, and for limits among numbers."""
    if not 2 <= len(labels) <= _MOST_BANDS:
        return None
    edges_of = {}
    for label in labels:
        edges = band_edges(label)
        if edges is None:
            return None
        edges_of[label] = edges

    bands = sorted(edges_of.values())
    if _overlap(bands):
        return None
    some_are_no_numbers = any(meaning(label).is_text for label in labels)
    if some_are_no_numbers or _is_capped_count(bands):
        return sorted(edges_of, key=lambda label: edges_of[label])
    return None


def _closed_bands(bands: list[BandEdges]) -> list[BandEdges]:
    """The bands with two different, finite edges."""
    return [band for band in bands if 0 < band.high - band.low < math.inf]


def _single_values(bands: list[BandEdges]) -> list[float]:
    return [band.low for band in bands if band.low == band.high]


def _overlap(bands: list[BandEdges]) -> bool:
    """Whether these sorted bands overlap, or a single value lies on the edge of a closed band."""
    if any(lower.high > upper.low for lower, upper in pairwise(bands)):
        return True
    closed = _closed_bands(bands)
    # 0 beside 0-5 is usual, and means "none" beside "up to 5".
    lower_edges = {band.low for band in closed if band.low != 0}
    upper_edges = {band.high for band in closed}
    return any(value in lower_edges or value in upper_edges for value in _single_values(bands))


def _is_capped_count(bands: list[BandEdges]) -> bool:
    """Whether these are a few values and limits that would merge if they were read as numbers, as 2 and >2 would."""
    has_limit = len(_single_values(bands)) < len(bands)
    edges = {band.low for band in bands} | {band.high for band in bands}
    n_finite_edges = len([edge for edge in edges if math.isfinite(edge)])
    return has_limit and len(bands) <= _MOST_LEVELS_OF_A_CAPPED_COUNT and n_finite_edges < len(bands)
