"""Typed columns to a matrix, by what the training rows alone show."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gastudy.quantiles import column_quantiles
from gastudy.tables.labels import MISSING_LEVEL, in_order, means_absence


class Number(NamedTuple):
    """A numeric feature in the training rows."""

    median: float
    low: float
    high: float


class Category(NamedTuple):
    """A categorical feature in the training rows. The first level is the reference."""

    levels: tuple[str, ...]
    commonest: str

    @property
    def switches(self) -> tuple[str, ...]:
        """The levels that get a 0/1 column."""
        return self.levels[1:] or self.levels


@dataclass(frozen=True)
class Encoder:
    """Fills in missing numbers with the training median and turns categories into 0/1 columns.

    A missing category is a level of its own. A level that training never saw counts as the commonest one.
    """

    features: dict[str, Number | Category]

    @classmethod
    def fit(cls, features: pd.DataFrame) -> "Encoder":
        """Learn from these rows and no others."""
        names = features.columns.tolist()
        numeric = [name for name, dtype in zip(names, features.dtypes, strict=True) if dtype.kind != "O"]
        numbers = dict(zip(numeric, _fit_numbers(_matrix(features, numeric)), strict=True))
        return cls({name: numbers.get(name) or _fit_category(features[name]) for name in names})

    def transform(self, features: pd.DataFrame) -> np.ndarray:
        """A float matrix in the user's units, laid out as `columns`. Other columns of `features` are ignored."""
        matrix = np.empty((len(features), len(self.columns)))
        values = _matrix(features, list(self._numbers))
        medians = [number.median for number in self._numbers.values()]
        matrix[:, [self.blocks[name][0] for name in self._numbers]] = np.where(np.isnan(values), medians, values)
        for name, category in self._categories.items():
            labels, codes = _labels_and_codes(features[name])
            known = set(category.levels)
            read_as = np.array([label if label in known else category.commonest for label in labels], dtype=object)
            matrix[:, self.blocks[name]] = (read_as[:, None] == np.array(category.switches, dtype=object))[codes]
        return matrix

    @cached_property
    def columns(self) -> list[tuple[str, str | None]]:
        """The feature and, for a category, the level behind each matrix column."""
        return [
            (name, level)
            for name, feature in self.features.items()
            for level in (feature.switches if isinstance(feature, Category) else (None,))
        ]

    @cached_property
    def blocks(self) -> dict[str, list[int]]:
        """Each feature's matrix columns."""
        blocks: dict[str, list[int]] = {name: [] for name in self.features}
        for position, (name, _) in enumerate(self.columns):
            blocks[name].append(position)
        return blocks

    @property
    def references(self) -> dict[str, str]:
        """For each category, the level that all zeros stand for."""
        return {name: category.levels[0] for name, category in self._categories.items()}

    def subset(self, names: Iterable[str]) -> "Encoder":
        """The encoder of these features alone, in the order given."""
        return Encoder({name: self.features[name] for name in names})

    def flags(self, features: pd.DataFrame) -> list[str]:
        """For each row, what is missing, unseen or outside the training range; empty if nothing is."""
        found: list[list[str]] = [[] for _ in range(len(features))]
        for name, feature in self.features.items():
            describe = _number_flags if isinstance(feature, Number) else _category_flags
            for row, flag in describe(features[name], feature):  # type: ignore[arg-type]
                found[row].append(f"{name}: {flag}")
        return ["; ".join(flags) for flags in found]

    def to_dict(self) -> dict[str, Any]:
        """A form that JSON can hold."""
        return {
            "features": [
                {"name": name, "kind": "number", **feature._asdict()}
                if isinstance(feature, Number)
                else {"name": name, "kind": "category", "levels": list(feature.levels), "commonest": feature.commonest}
                for name, feature in self.features.items()
            ]
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Encoder":
        """The inverse of `to_dict`. Raises ValueError if `saved` is damaged."""
        try:
            return cls({str(entry["name"]): _restore(entry) for entry in saved["features"]})
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"its preprocessing is damaged ({error})") from None

    @cached_property
    def _numbers(self) -> dict[str, Number]:
        return {name: feature for name, feature in self.features.items() if isinstance(feature, Number)}

    @cached_property
    def _categories(self) -> dict[str, Category]:
        return {name: feature for name, feature in self.features.items() if isinstance(feature, Category)}


def _matrix(features: pd.DataFrame, names: list[str]) -> np.ndarray:
    chosen = features if features.columns.tolist() == names else features[names]
    return chosen.to_numpy(dtype=float)


def _fit_numbers(values: np.ndarray) -> list[Number]:
    # A column with no value at all gets zeros.
    return list(map(Number, *np.nan_to_num(column_quantiles(values, (0.5, 0, 1))).tolist()))


def _labels_and_codes(column: pd.Series) -> tuple[list[str], np.ndarray]:
    values = column.array if isinstance(column.dtype, pd.CategoricalDtype) else pd.Categorical(column)
    return [MISSING_LEVEL, *map(str, values.categories.tolist())], values.codes.astype(np.intp) + 1


def _fit_category(column: pd.Series) -> Category:
    labels, codes = _labels_and_codes(column)
    counts = {label: count for label, count in zip(labels, np.bincount(codes).tolist(), strict=False) if count}
    # A reference chosen by name is the same in every fold, so directions can be compared across fits.
    levels = sorted(in_order(counts), key=lambda level: (level == MISSING_LEVEL, not means_absence(level)))
    return Category(tuple(levels), max(levels, key=counts.__getitem__))


def _number_flags(column: pd.Series, number: Number) -> Iterable[tuple[int, str]]:
    values = column.to_numpy(dtype=float)
    for row in np.flatnonzero(np.isnan(values)):
        yield int(row), f"missing, taken as {number.median:g}"
    for row in np.flatnonzero((values < number.low) | (values > number.high)):
        yield int(row), f"{values[row]:g} is outside the training range {number.low:g} to {number.high:g}"


def _category_flags(column: pd.Series, category: Category) -> Iterable[tuple[int, str]]:
    labels, codes = _labels_and_codes(column)
    flags = [
        "" if label in category.levels else f"'{label}' is unseen, taken as {category.commonest}" for label in labels
    ]
    flags[0] = "missing" if MISSING_LEVEL in category.levels else f"missing, taken as {category.commonest}"
    return ((row, flags[code]) for row, code in enumerate(codes.tolist()) if flags[code])


def _restore(entry: dict[str, Any]) -> Number | Category:
    if entry["kind"] == "number":
        number = Number(*(float(entry[field]) for field in Number._fields))
        if np.isfinite(number).all():
            return number
    elif entry["kind"] == "category":
        category = Category(tuple(entry["levels"]), entry["commonest"])
        if category.commonest in category.levels and all(isinstance(level, str) for level in category.levels):
            return category
    raise ValueError(f"feature {entry['name']}")
