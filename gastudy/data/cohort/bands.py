"""Putting numbers into bands such as `<=20`, `20-50` and `>50`."""

import math
import re
from collections.abc import Sequence

import numpy as np

from gastudy.data.files.columns import Column
from gastudy.data.files.labels import caseless, listing
from gastudy.data.files.levels import BandEdges, band_edges

_EXCLUDES_LOW = re.compile(r"^(?:>(?!=)|\(|over|above|more than)")
_EXCLUDES_HIGH = re.compile(r"<(?!=)|\)$|^(?:under|below|less than)")


def is_band(label: str) -> bool:
    """Whether a label names more than one number."""
    edges = _edges(label)
    return edges is not None and edges.low < edges.high


def in_bands(column: Column, labels: Sequence[str]) -> np.ndarray:
    """The label of each cell's band; the empty text for a missing value. Every number must lie in exactly one."""
    values = column.numbers
    is_missing = np.isnan(values)
    is_inside = np.array([_contains(label, values) for label in labels])  # (bands, rows)
    # Where `<=20` and `20-50` both hold 20, it belongs to the open-ended band, which names it outright.
    is_open_ended = np.array([_is_open_ended(label) for label in labels])
    in_open_ended_band = is_inside[is_open_ended].any(axis=0)  # (rows,)
    is_inside[~is_open_ended] &= ~in_open_ended_band

    n_bands = np.count_nonzero(is_inside, axis=0)
    _refuse(column, n_bands > 1, "two", labels)
    _refuse(column, (n_bands == 0) & ~is_missing, "none", labels)
    band_of_row = is_inside.argmax(axis=0)
    return np.where(is_missing, "", np.array(labels, dtype=object)[band_of_row])


def _refuse(column: Column, is_wrong: np.ndarray, how_many: str, labels: Sequence[str]) -> None:
    """Raise an error for the first wrong cell, if there is one."""
    if is_wrong.any():
        raise column.error(
            int(np.argmax(is_wrong)),
            f"lies in {how_many} of the bands {listing(labels)}. Say where it belongs with `recode` in data.columns, "
            "whose keys may be bands, as in {'<20': small, '20 to <50': medium, '>=50': large}.",
        )


def _edges(label: str) -> BandEdges | None:
    """A label's edges, with `65+` read as 65 or more."""
    edges = band_edges(label)
    if edges is not None and label.endswith("+"):
        return BandEdges(edges.low, math.inf)
    return edges


def _is_open_ended(label: str) -> bool:
    edges = _edges(label)
    return edges is not None and (math.isinf(edges.low) or math.isinf(edges.high))


def _contains(label: str, values: np.ndarray) -> np.ndarray:
    """Which values lie in a band. Its edges belong to it unless its label says otherwise."""
    edges = _edges(label)
    if edges is None:
        return np.zeros(len(values), dtype=bool)
    text = caseless(label)
    is_high_enough = values > edges.low if _EXCLUDES_LOW.search(text) else values >= edges.low
    is_low_enough = values < edges.high if _EXCLUDES_HIGH.search(text) else values <= edges.high
    return is_high_enough & is_low_enough
