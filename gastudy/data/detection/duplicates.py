"""Rows that agree in too many values for chance, as when a patient was entered twice."""

import numpy as np
import pandas as pd

_MANY_VALUES = 10
_FEWEST_COLUMNS = 4
_FEWEST_IF_PARTIAL = 8
_SHARE_IF_PARTIAL = 0.75
_MOST_BANDS = 6
# At most one row in this many may be tied to another by coincidence.
_ODDS = 1000


def duplicate_links(values: np.ndarray) -> np.ndarray:
    """Pairs of rows, of shape (pairs, 2), that are copies or near copies.

    `values` has a row a record, with categories as codes and NaN for missing. Two rows are copies if they agree
    everywhere and their values are rare enough together. They are near copies if they agree in at least eight, and
    three quarters, of the many-valued columns. Rows that coincide in a few yes/no answers are neither.
    """
    # Single precision forgives the last digits, which programs round differently.
    with np.errstate(over="ignore"):
        values = values.astype(np.float32, order="F")
    # Equal values need equal bits: no negative zero, and one kind of NaN.
    values += 0
    values[np.isnan(values)] = np.nan
    bits = values.view(np.uint32)
    sample = np.sort(values[:: max(1, len(values) // 1000)], axis=0)
    measured = np.flatnonzero(np.count_nonzero(np.diff(sample, axis=0) > 0, axis=0) >= _MANY_VALUES)
    copies = _equal_neighbours(bits, np.arange(bits.shape[1]))
    near = copies[:0]
    if len(measured) >= _FEWEST_IF_PARTIAL:
        # Near copies agree throughout at least one band of columns, so sorting by each band brings them together.
        bands = np.array_split(measured, min(len(measured) // _FEWEST_COLUMNS, _MOST_BANDS))
        near = np.vstack([_equal_neighbours(bits, band) for band in bands])
        agreeing = (values[near[:, 0]] == values[near[:, 1]])[:, measured].sum(axis=1)
        near = near[agreeing >= max(_FEWEST_IF_PARTIAL, _SHARE_IF_PARTIAL * len(measured))]
    needed = np.log(_ODDS * len(values))
    copies = copies[_surprise(values, copies) >= needed]
    # Measurements are correlated, and a near copy may agree in any of many subsets of them, so it needs more.
    return np.vstack([copies, near[_surprise(values, near) >= 2 * needed]])


def _equal_neighbours(bits: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Chains of rows that are equal in these columns. Crowds are left out: they are a common pattern, not a patient."""
    keys = np.zeros(len(bits), dtype=np.uint64)
    for column in columns:
        keys = (keys ^ (keys >> np.uint64(29)) ^ bits[:, column]) * np.uint64(0x9E3779B97F4A7C15)
    which = pd.factorize(keys)[0]
    sizes = np.bincount(which)[which]
    rows = np.flatnonzero((sizes > 1) & (sizes <= max(6, len(bits) / 10)))
    rows = rows[np.argsort(which[rows], kind="stable")]
    return np.column_stack([rows[:-1], rows[1:]])[which[rows[:-1]] == which[rows[1:]]]


def _surprise(values: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Minus the log of the chance that a row shares these values of another's, were the columns independent."""
    surprise, shared = np.zeros(len(pairs)), np.zeros(len(pairs))
    for column in values.T if len(pairs) else ():
        distinct, counts = np.unique(column, return_counts=True)
        agree = column[pairs[:, 0]] == column[pairs[:, 1]]
        count = counts[np.searchsorted(distinct, column[pairs[agree, 0]])]
        # Rare symptoms come together, so a column counts for no more than its number of values allows.
        surprise[agree] += np.log(np.minimum(len(column) / count, len(distinct)))
        shared += agree
    return np.where(shared >= _FEWEST_COLUMNS, surprise, 0)
