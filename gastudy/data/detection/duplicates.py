"""Rows that agree in too many values for chance, as when a patient was entered twice."""

import numpy as np
import pandas as pd

from gastudy.data import thresholds

# For speed, a column's different values are counted in about this many rows, and near copies sought in so many bands.
_SAMPLED_ROWS = 1000
_MAX_BANDS = 6
# Of a multiplicative hash: 2**64 divided by the golden ratio, and a shift that mixes high bits into low ones.
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HASH_SHIFT = np.uint64(29)


def duplicate_links(values: np.ndarray, odds: float = thresholds.DUPLICATE_ODDS) -> np.ndarray:
    """Pairs of rows, of shape (pairs, 2), that are copies or near copies.

    `values` has shape (rows, columns), with categories as codes and NaN for missing. Two rows are copies if they agree
    everywhere, and near copies if they agree in most of the many-valued columns. Either way, the values that they
    share must be rare enough together, so rows that coincide in a few yes/no answers are neither.
    One row in `odds` may be linked by coincidence.
    """
    values = _canonical(values)
    needed_surprisal = np.log(odds * len(values))

    copies = _equal_pairs(values, columns=np.arange(values.shape[1]))
    copies = copies[_surprisal(values, copies) >= needed_surprisal]

    near_copies = _nearly_equal_pairs(values)
    near_copies = near_copies[
        _surprisal(values, near_copies) >= thresholds.NEAR_COPY_EVIDENCE_FACTOR * needed_surprisal
    ]
    return np.vstack([copies, near_copies])


def are_copies(pairs: np.ndarray, values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each pair of rows, whether they agree in every one of `values`, and in the class codes `y`."""
    first, second = (_canonical(np.column_stack([values[rows], y[rows]])).view(np.uint32) for rows in pairs.T)
    return (first == second).all(axis=1)


def _canonical(values: np.ndarray) -> np.ndarray:
    """A copy in which values that count as equal have equal bits."""
    # Single precision forgives the last digits, which programs round differently.
    with np.errstate(over="ignore"):
        values = values.astype(np.float32, order="F")
    # Adding zero turns a negative zero into a plain one.
    values += 0
    # NaN has many patterns of bits.
    values[np.isnan(values)] = np.nan
    return values


def _nearly_equal_pairs(values: np.ndarray) -> np.ndarray:
    """Pairs of rows that agree in most of the many-valued columns."""
    sample = np.sort(values[:: max(1, len(values) // _SAMPLED_ROWS)], axis=0)
    n_distinct = 1 + np.count_nonzero(np.diff(sample, axis=0) > 0, axis=0)
    many_valued = np.flatnonzero(n_distinct > thresholds.MAX_VALUES_OF_COARSE_COLUMN)
    if len(many_valued) < thresholds.MIN_COLUMNS_OF_NEAR_COPY:
        return np.empty((0, 2), dtype=np.intp)

    # Near copies are likely to agree throughout some band of columns, which finds them without trying all pairs.
    n_bands = min(len(many_valued) // thresholds.MIN_COLUMNS_OF_COPY, _MAX_BANDS)
    pairs = np.vstack([_equal_pairs(values, band) for band in np.array_split(many_valued, n_bands)])

    agrees = values[pairs[:, 0]] == values[pairs[:, 1]]  # (pairs, columns)
    n_agreeing = np.count_nonzero(agrees[:, many_valued], axis=1)
    needed = max(thresholds.MIN_COLUMNS_OF_NEAR_COPY, thresholds.MIN_SHARE_OF_NEAR_COPY * len(many_valued))
    return pairs[n_agreeing >= needed]


def _equal_pairs(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Pairs that join each row to the next one that equals it in these columns, unless their pattern is common."""
    bits = values.view(np.uint32)
    hashes = np.zeros(len(values), dtype=np.uint64)
    for column in columns:
        hashes = (hashes ^ (hashes >> _HASH_SHIFT) ^ bits[:, column]) * _HASH_MULTIPLIER
    patterns, _ = pd.factorize(hashes)

    n_with_pattern = np.bincount(patterns)[patterns]  # (rows,)
    most_copies = max(thresholds.MAX_COPIES, len(values) / thresholds.COMMON_PATTERN_ONE_IN)
    rows = np.flatnonzero((n_with_pattern > 1) & (n_with_pattern <= most_copies))
    rows = rows[np.argsort(patterns[rows], kind="stable")]
    consecutive = np.column_stack([rows[:-1], rows[1:]])
    return consecutive[patterns[rows[:-1]] == patterns[rows[1:]]]


def _surprisal(values: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """For each pair, minus the log of the chance of sharing the values that it does, were the columns independent."""
    surprisal = np.zeros(len(pairs))
    if not len(pairs):
        return surprisal
    n_shared = np.zeros(len(pairs), dtype=int)
    for column in values.T:
        distinct, counts = np.unique(column, return_counts=True)
        agrees = column[pairs[:, 0]] == column[pairs[:, 1]]
        shared_values = column[pairs[agrees, 0]]
        rarity = len(column) / counts[np.searchsorted(distinct, shared_values)]
        # Rare symptoms come together, so a column of k different values adds at most log(k), however rare the value.
        surprisal[agrees] += np.log(np.minimum(rarity, len(distinct)))
        n_shared[agrees] += 1
    return np.where(n_shared >= thresholds.MIN_COLUMNS_OF_COPY, surprisal, 0)
