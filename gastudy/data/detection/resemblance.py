"""How much rows that share a value resemble each other, in outcome and in measurements."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from gastudy.data.detection.identifiers import why_no_measurement
from gastudy.data.files.cells import MISSING
from gastudy.data.files.columns import Column
from gastudy.data.files.table import SourceTable
from gastudy.errors import InputError

_MOST_WITNESSES = 40
_MOST_PAIRS = 1000
_SAMPLE = 500
# A column of noise may pass for one that matters in about one table in this many.
_ODDS = 200


class Resemblance(NamedTuple):
    """Shares of the variation between rows that vanish between rows with one value: 0 by chance, 1 if they agree.

    `measurements` is the mean over the columns that vary, and `fixed` counts those that hardly ever differ, as a
    patient's sex and age do not. A share that chance could explain is given as 0.
    """

    outcome: float = 0.0
    measurements: float = 0.0
    fixed: int = 0


@dataclass(frozen=True, eq=False)
class Witnesses:
    """Some columns of a table and then its targets, with numbers as ranks and categories as codes."""

    names: list[str]
    values: np.ndarray
    is_category: np.ndarray

    @classmethod
    def of(cls, table: SourceTable, targets: list[str], y: np.ndarray) -> Self:
        """Take the first columns, where sex and age tend to be, and an even spread of the rest."""
        aims = set(map(table.find, targets))
        names = [name for name in table.positions if name not in aims]
        half = _MOST_WITNESSES // 2
        names = names[:half] + names[half :: math.ceil(len(names) / _MOST_WITNESSES) * 2 - 1 or 1]
        columns = {}
        for name in names:
            # A column that cannot be read is refused later, if the study needs it.
            with suppress(InputError):
                if (column := table.column(name)).kind != "empty" and not why_no_measurement(column):
                    columns[name] = _comparable(column)
        is_category = [table.column(name).kind == "category" for name in columns] + [True] * y.shape[1]
        values = np.column_stack([*columns.values(), np.where(y < 0, np.nan, y)]).astype(np.float32)
        return cls(list(columns), values, np.array(is_category))

    def resemblance(self, name: str, codes: np.ndarray, *, ordered: bool, n_tried: int) -> Resemblance:
        """Compare rows with equal `codes` (-1 for none) in all columns but `name`, one of `n_tried` such searches.

        Rows with the same age are alike too, but no more so than rows a year apart. So `ordered` codes are credited
        only with what sets equal values apart from neighbouring ones.
        """
        rng = np.random.default_rng(0)
        rows = rng.permutation(np.flatnonzero(codes >= 0))
        chain = rows[np.argsort(codes[rows], kind="stable")]
        places = np.flatnonzero(codes[chain[:-1]] == codes[chain[1:]])
        places = places[:: math.ceil(len(places) / _MOST_PAIRS)]
        within = self._distances(chain[places], chain[places + 1])
        anyone = self._distances(*rng.choice(rows, (2, min(4 * len(rows), 2 * _MOST_PAIRS))))
        others = anyone
        if ordered:
            # For each of these rows, one from the next value up and one from the next down.
            sizes = np.bincount(np.unique(codes[chain], return_inverse=True)[1])
            starts = np.cumsum(sizes) - sizes
            own = np.searchsorted(starts, places, side="right") - 1
            beside = len(sizes) - 1 - np.abs(len(sizes) - 1 - np.abs(np.r_[own - 1, own + 1]))
            partners = starts[beside] + rng.integers(sizes[beside])
            others = self._distances(chain[np.r_[places, places + 1]], chain[partners])
        scale = _mean(anyone)
        is_target = np.arange(len(scale)) >= len(self.names)
        usable = (scale > 0) & (np.count_nonzero(~np.isnan(within), axis=0) >= max(3, len(within) / 4))
        if name in self.names:
            usable[self.names.index(name)] = False
        measured, targets = usable & ~is_target, usable & is_target

        # A column that merely spells the groups out, as a region does a centre, says nothing of the measurements.
        varying = measured & (_mean(within) > 0)

        def pooled(distances: np.ndarray) -> np.ndarray:
            scaled = (distances / np.where(usable, scale, np.nan)).T
            return np.column_stack([_mean(scaled[targets]), _mean(scaled[varying]), scaled[measured].T])

        within, others = pooled(within), pooled(others)
        shares = _mean(others) - _mean(within)
        # Pairs that have a row in common are not independent.
        overlap = 1 + np.mean(np.diff(places, prepend=-2) == 1) / 2
        counts = [np.maximum(np.count_nonzero(~np.isnan(pairs), axis=0), 1) for pairs in (within, others)]
        errors = np.sqrt(_mean((others - _mean(others)) ** 2) * (overlap / counts[0] + 1 / counts[1]))
        tried = np.r_[1, 1, np.full(len(shares) - 2, max(measured.sum(), 1))] * n_tried
        real = shares > errors * np.sqrt(2 * np.log(_ODDS * tried))
        fixed = real[2:] & (_mean(within)[2:] < 0.03) & (shares[2:] > 0.5)
        if real[2:][varying[measured]].any():
            real[1] = True
        outcome, measurements = np.where(real[:2], shares[:2].clip(0), 0).tolist()
        if outcome and _mean(within)[0] < 0.03 and outcome > 0.4:
            outcome = 1.0
        return Resemblance(outcome, measurements, int(fixed.sum()))

    def _distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        squares = (self.values[first] - self.values[second]) ** 2
        return np.where(self.is_category, np.sign(squares), squares)


def ranks(values: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
    """How many of the values, or of those in `among`, lie below each one. An equal one counts as a half."""
    ordered = np.sort(values if among is None else among)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, side="right")) / 2


def _comparable(column: Column) -> np.ndarray:
    if column.kind == "category":
        return np.where(column.kinds > MISSING, column.factorized[0], np.nan)
    values = column.numbers
    return np.where(np.isnan(values), np.nan, ranks(values, values[:: math.ceil(len(values) / _SAMPLE)]))


def _mean(values: np.ndarray) -> np.ndarray:
    """Of each column's known values; NaN, without a warning, if it has none."""
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    return np.nansum(values, axis=0) / np.where(counts, counts, np.nan)
