"""The levels of a category: which spellings are one level, and when the levels are bands with an order."""

import math
import re
import unicodedata
from collections.abc import Collection
from itertools import pairwise

from gastudy.data.files.cells import number_text
from gastudy.data.files.labels import caseless

_MOST_BANDS = 12

# Case is all that tells AA, A/a, AaBb and the Rh type CcDee from their neighbours.
_GENOTYPE = re.compile(r"(?:([a-z])[/|]?\1\W?)+|ccdee")
_DIAGNOSIS_CODE = re.compile(r"[EV]?\d{3}(?:\.\d\d?)?|V\d\d(?:\.\d\d?)?")
_EDGE = r"(-?\d+(?:[.,]\d+)?) ?(?:%|[^\W\d]+(?:/\w+)?)??"
_BELOW = re.compile(rf"(?:<=?|≤|under|below|less than|up to) ?{_EDGE}|{_EDGE} (?:or|and) (?:less|under|below|younger)")
_ABOVE = re.compile(rf"(?:>=?|≥|over|above|more than) ?{_EDGE}|{_EDGE} (?:or|and) (?:more|over|above|older)")
_BETWEEN = re.compile(rf"[(\[>]? ?{_EDGE} ?(?:[-–—]|to) ?<? ?{_EDGE}[)\]]?|[(\[]{_EDGE}, ?{_EDGE}[)\]]")
# 65+ closes a list of bands and 2+ grades a dipstick: either way, the number gives its place.
_POINT = re.compile(r"(-?\d+(?:[.,]\d+)?) ?\+?")


def level_key(label: str) -> str:
    """A key that is the same for all spellings of one label."""
    key = caseless(canonical(unicodedata.normalize("NFKC", label)))
    key = key.removesuffix(".") or key
    return label if _GENOTYPE.fullmatch(key) else key


def canonical(label: str) -> str:
    """`1` for `1.0` and `0.5` for `0,50`, as a workbook would hold them. Codes such as `01` stay."""
    if re.fullmatch(r"-?(?:0|[1-9]\d{0,14})[.,](?:\d\d?|0+|\d{4,})", label, re.ASCII):
        return number_text(float(label.replace(",", ".")))
    return label


def are_diagnosis_codes(labels: Collection[str]) -> bool:
    """Whether labels are written like ICD-9 codes, among which 250.1 and 250.10 are two diagnoses."""
    return all(map(_DIAGNOSIS_CODE.fullmatch, labels)) and any(re.search(r"\.0?[1-9]", label) for label in labels)


def band_order(labels: Collection[str]) -> list[str] | None:
    """Bands such as `<8`, `8-15` and `>15` from low to high. None for other labels, and for limits among numbers."""
    if not 2 <= len(labels) <= _MOST_BANDS:
        return None
    spans = {label: found for label in labels if (found := span(caseless(label)))}
    if len(spans) < len(labels):
        return None
    order = sorted(spans, key=spans.__getitem__)
    closed = [(low, high) for low, high in spans.values() if 0 < high - low < math.inf]
    points = [low for low, high in spans.values() if low == high]
    if any(spans[lower][1] > spans[upper][0] for lower, upper in pairwise(order)):
        return None
    if any(0 != point == low or point == high for point in points for low, high in closed):
        return None
    edges = {edge for ends in spans.values() for edge in ends if math.isfinite(edge)}
    # Without a range, limits are bands only if they are few and numbers would merge two of them: 0, 1, 2, >2.
    merges = len(points) < len(labels) <= 6 and len(edges) < len(labels)
    return order if closed or merges or any(label.endswith("+") for label in labels) else None


def span(text: str) -> tuple[float, float] | None:
    """The lowest and highest value of a band, or None if the text is none."""
    for pattern in (_POINT, _BELOW, _ABOVE, _BETWEEN):
        if found := pattern.fullmatch(text):
            edges = [float(edge.replace(",", ".")) for edge in found.groups() if edge]
            low, high = -math.inf if pattern is _BELOW else edges[0], math.inf if pattern is _ABOVE else edges[-1]
            return (low, high) if low <= high else None
    return None
