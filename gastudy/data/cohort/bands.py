"""Putting numbers into bands such as `<=20`, `20-50` and `>50`."""

import math
import re
from collections.abc import Sequence

import numpy as np

from gastudy.data.files.columns import Column
from gastudy.data.files.labels import caseless, listing
from gastudy.data.files.levels import span

_EXCLUDES_LOW = re.compile(r"^(?:>(?!=)|\(|over|above|more than)")
_EXCLUDES_HIGH = re.compile(r"<(?!=)|\)$|^(?:under|below|less than)")


def is_band(label: str) -> bool:
    """Whether a label names more than one number."""
    edges = _edges(label)
    return edges is not None and edges[0] < edges[1]


def in_bands(column: Column, labels: Sequence[str]) -> np.ndarray:
    """The label of each cell's band, or an empty text. An edge belongs to the open band that names it, as `<=20`."""
    values = column.numbers
    fits = np.array([_holds(label, values) for label in labels])
    is_open = np.array([math.inf in map(abs, _edges(label) or ()) for label in labels])
    fits[~is_open] &= ~fits[is_open].any(axis=0)
    for wrong, where in ((fits.sum(axis=0) > 1, "two"), (~fits.any(axis=0) & ~np.isnan(values), "none")):
        if wrong.any():
            raise column.error(
                int(np.argmax(wrong)),
                f"lies in {where} of the bands {listing(labels)}. Say where it belongs with `recode` in data.columns, "
                "whose keys may be bands, as in {'<20': small, '20 to <50': medium, '>=50': large}.",
            )
    return np.where(np.isnan(values), "", np.array(labels, dtype=object)[fits.argmax(axis=0)])


def _edges(label: str) -> tuple[float, float] | None:
    edges = span(caseless(label))
    return (edges[0], math.inf) if edges and label.endswith("+") else edges


def _holds(label: str, values: np.ndarray) -> np.ndarray:
    low, high = _edges(label) or (math.nan, math.nan)
    above = values > low if _EXCLUDES_LOW.search(caseless(label)) else values >= low
    return above & (values < high if _EXCLUDES_HIGH.search(caseless(label)) else values <= high)
