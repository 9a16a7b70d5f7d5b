"""Typed columns to a matrix, by what the training rows alone show."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.stored import is_common, round_figures
from gastudy.data.files.labels import MISSING_LEVEL, in_order, means_absence
from gastudy.model.gaps import drawn_in

OTHER_LEVEL = "(other)"


class Number(NamedTuple):
    """A numeric feature in the training rows, in round figures. With `marks_missing`, a gap has a 0/1 column too."""

    median: float
    low: float
    high: float
    marks_missing: bool = False

    @property
    def switches(self) -> tuple[str | None, ...]:
        """What each of its columns holds: None is the number itself."""
        return (None, MISSING_LEVEL) if self.marks_missing else (None,)


class Category(NamedTuple):
    """A categorical feature in the training rows. The first level is the reference."""

    levels: tuple[str, ...]
    commonest: str

    @property
    def switches(self) -> tuple[str, ...]:
        """The levels that get a 0/1 column."""
        return self.levels[1:] or self.levels

    @property
    def if_missing(self) -> str:
        """The level that a gap counts as."""
        return MISSING_LEVEL if MISSING_LEVEL in self.levels else self.commonest


@dataclass(frozen=True)
class Encoder:
    """Fills in missing numbers with the training median and turns categories into 0/1 columns.

    A level that is missing, or that fewer than three training patients had, counts as the commonest one. Only where
    the dictionary says `informative_missing` does a gap get a column.
    """

    features: dict[str, Number | Category]

    @classmethod
    def of(cls, rows: Cohort) -> "Encoder":
        """Learn from these rows and no others."""
        informative = {name for name, entry in rows.schema.dictionary.items() if entry.informative_missing}
        return cls.fit(rows.features, rows.groups, informative)

    @classmethod
    def fit(
        cls, features: pd.DataFrame, groups: np.ndarray | None = None, informative: Collection[str] = ()
    ) -> "Encoder":
        """The same from typed columns, each row's patient, and the names of the columns whose gaps may be learnt."""
        names, groups = features.columns.tolist(), np.arange(len(features)) if groups is None else groups
        numeric = [name for name, dtype in zip(names, features.dtypes, strict=True) if dtype.kind != "O"]
        figures = round_figures(_matrix(features, numeric), groups)
        numbers = dict(zip(numeric, map(Number, *figures[[2, 0, 4]].tolist()), strict=True))
        for name in numbers.keys() & informative:
            gaps = features[name].isna().to_numpy(dtype=int)
            numbers[name] = numbers[name]._replace(marks_missing=bool(is_common(gaps, groups, 2).all()))
        return cls(
            {name: numbers.get(name) or _fit_category(features[name], groups, name in informative) for name in names}
        )

    def for_training(self, rows: Cohort, seed: int) -> Cohort:
        """Training rows with their gaps drawn in, but for the gaps that have a column."""
        features = rows.features
        gappy = features.columns[features.isna().to_numpy().any(axis=0)]
        if not (names := [name for name in gappy if MISSING_LEVEL not in self.features[name].switches]):
            return rows
        rng, columns = np.random.default_rng(seed), {}
        numeric = [name for name in names if name in self._numbers]
        for name in (name for name in names if name in self._categories):
            labels = features[name].array
            if (known := labels.codes >= 0).any():
                codes = drawn_in(np.where(known, labels.codes, np.nan)[:, None], rng)[:, 0]
                columns[name] = pd.Categorical.from_codes(codes.astype(int), dtype=labels.dtype)
        numbers = pd.DataFrame(drawn_in(_matrix(features, numeric), rng), features.index, numeric)
        parts = [features.drop(columns=[*numeric, *columns]), numbers, pd.DataFrame(columns, features.index)]
        return replace(rows, features=pd.concat(parts, axis=1)[features.columns])

    def transform(self, features: pd.DataFrame) -> np.ndarray:
        """A float matrix in the user's units, laid out as `columns`. Other columns of `features` are ignored."""
        matrix = np.empty((len(features), len(self.columns)))
        values = _matrix(features, list(self._numbers))
        medians = [number.median for number in self._numbers.values()]
        matrix[:, [self.blocks[name][0] for name in self._numbers]] = np.where(np.isnan(values), medians, values)
        for place, (name, number) in enumerate(self._numbers.items()):
            if number.marks_missing:
                matrix[:, self.blocks[name][1]] = np.isnan(values[:, place])
        for name, category in self._categories.items():
            labels, codes = _labels_and_codes(features[name])
            known = set(category.levels)
            read_as = np.array([label if label in known else category.commonest for label in labels], dtype=object)
            matrix[:, self.blocks[name]] = (read_as[:, None] == np.array(category.switches, dtype=object))[codes]
        return matrix

    @cached_property
    def columns(self) -> list[tuple[str, str | None]]:
        """The feature and, for a category, the level behind each matrix column."""
        return [(name, level) for name, feature in self.features.items() for level in feature.switches]

    @cached_property
    def blocks(self) -> dict[str, list[int]]:
        """Each feature's matrix columns."""
        blocks: dict[str, list[int]] = {name: [] for name in self.features}
        for position, (name, _) in enumerate(self.columns):
            blocks[name].append(position)
        return blocks

    @property
    def references(self) -> dict[str, str]:
        """For each feature with 0/1 columns, what all zeros stand for."""
        marked = {name: "measured" for name, number in self._numbers.items() if number.marks_missing}
        return marked | {name: category.levels[0] for name, category in self._categories.items()}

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


def _labels_and_codes(column: pd.Series) -> tuple[list[str], np.ndarray]:
    values = column.array if isinstance(column.dtype, pd.CategoricalDtype) else pd.Categorical(column)
    return [MISSING_LEVEL, *map(str, values.categories.tolist())], values.codes.astype(np.intp) + 1


def _fit_category(column: pd.Series, groups: np.ndarray, marks_missing: bool) -> Category:
    labels, codes = _labels_and_codes(column)
    named = is_common(codes, groups, len(labels))
    named[0] &= marks_missing
    counts = {labels[code]: count for code, count in enumerate(np.bincount(codes).tolist()) if named[code]}
    # A reference chosen by order or name is the same in every fold, so directions can be compared across fits.
    is_ordered = getattr(column.dtype, "ordered", False)
    levels = list(counts) if is_ordered else sorted(in_order(counts), key=lambda level: not means_absence(level))
    levels = sorted(levels, key=MISSING_LEVEL.__eq__) or [OTHER_LEVEL]
    return Category(tuple(levels), max(levels, key=lambda level: counts.get(level, 0)))


def _number_flags(column: pd.Series, number: Number) -> Iterable[tuple[int, str]]:
    values = column.to_numpy(dtype=float)
    for row in np.flatnonzero(np.isnan(values)):
        yield int(row), "missing" if number.marks_missing else f"missing, taken as {number.median:g}"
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
        number = Number(
            float(entry["median"]), float(entry["low"]), float(entry["high"]), entry.get("marks_missing") is True
        )
        if np.isfinite(number).all():
            return number
    elif entry["kind"] == "category":
        category = Category(tuple(entry["levels"]), entry["commonest"])
        if category.commonest in category.levels and all(isinstance(level, str) for level in category.levels):
            return category
    raise ValueError(f"feature {entry['name']}")
