"""Typed columns to a matrix: a number stays as it is, and a category becomes 0/1 indicator columns."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.stored import is_common, round_figures
from gastudy.data.files.labels import MISSING_LEVEL, in_order, means_absence

OTHER_LEVEL = "(other)"
# Whole numbers up to this size are a count or a grade. Larger ones, such as an age, may be rounded measurements.
LARGEST_GRADE = 10


class NumericFeature(NamedTuple):
    """A number's median and range in the training rows, rounded so that they are no patient's own values.

    With `marks_missing`, a second column says whether the value is missing. `is_grade` says that it is a small count
    or a grade, which has no fractions.
    """

    median: float
    low: float
    high: float
    marks_missing: bool = False
    is_grade: bool = False

    @property
    def indicated_levels(self) -> tuple[str | None, ...]:
        """The level that each of its matrix columns indicates. None stands for the column with the number itself."""
        return (None, MISSING_LEVEL) if self.marks_missing else (None,)


class Category(NamedTuple):
    """The levels that at least three training patients had. The first is the reference."""

    levels: tuple[str, ...]
    commonest: str

    @property
    def indicated_levels(self) -> tuple[str, ...]:
        """The levels that get an indicator column: all but the reference, unless that is the only one."""
        return self.levels[1:] or self.levels

    @property
    def marks_missing(self) -> bool:
        """Whether being missing is a level of its own."""
        return MISSING_LEVEL in self.levels

    @property
    def if_missing(self) -> str:
        """The level that a missing value counts as."""
        return MISSING_LEVEL if self.marks_missing else self.commonest


@dataclass(frozen=True)
class Encoder:
    """Lays features out as the columns of a matrix, by what the training rows alone show.

    It fills nothing in; that is the imputer's job. Only where the dictionary says `informative_missing` is being
    missing a value like any other, with an indicator column of its own.
    """

    features: dict[str, NumericFeature | Category]

    @classmethod
    def of(cls, rows: Cohort) -> "Encoder":
        """Learn from these rows and no others."""
        return cls.fit(rows.features, rows.groups, rows.schema.informative)

    @classmethod
    def fit(
        cls, features: pd.DataFrame, groups: np.ndarray | None = None, informative: Collection[str] = ()
    ) -> "Encoder":
        """Learn from typed columns, each row's patient, and the names of the columns with `informative_missing`."""
        if groups is None:
            groups = np.arange(len(features))
        numbers = _fit_numbers(features, groups, informative)
        fitted: dict[str, NumericFeature | Category] = {}
        for name in features.columns.tolist():
            if name in numbers:
                fitted[name] = numbers[name]
            else:
                fitted[name] = _fit_category(features[name], groups, marks_missing=name in informative)
        return cls(fitted)

    def transform(self, features: pd.DataFrame) -> np.ndarray:
        """A float matrix in the user's units, laid out as `columns`. Other columns of `features` are ignored.

        A missing value or an unseen level gives NaN, unless the feature marks it.
        """
        matrix = np.empty((len(features), len(self.columns)))
        value_columns = [self.blocks[name][0] for name in self.numbers]
        matrix[:, value_columns] = numeric_matrix(features, list(self.numbers))
        for name, number in self.numbers.items():
            if number.marks_missing:
                value_column, indicator_column = self.blocks[name]
                is_missing = np.isnan(matrix[:, value_column])
                matrix[:, indicator_column] = is_missing
                # The indicator's weight takes up the effect of being missing, so any constant will do as the value.
                matrix[is_missing, value_column] = number.median
        for name, category in self.categories.items():
            matrix[:, self.blocks[name]] = _indicators(features[name], category)
        return matrix

    @cached_property
    def columns(self) -> list[tuple[str, str | None]]:
        """The feature and, for an indicator, the level behind each matrix column."""
        return [(name, level) for name, feature in self.features.items() for level in feature.indicated_levels]

    @cached_property
    def blocks(self) -> dict[str, list[int]]:
        """Each feature's matrix columns."""
        blocks: dict[str, list[int]] = {name: [] for name in self.features}
        for position, (name, _) in enumerate(self.columns):
            blocks[name].append(position)
        return blocks

    @cached_property
    def numbers(self) -> dict[str, NumericFeature]:
        """The numeric features."""
        return {name: feature for name, feature in self.features.items() if isinstance(feature, NumericFeature)}

    @cached_property
    def categories(self) -> dict[str, Category]:
        """The categorical features."""
        return {name: feature for name, feature in self.features.items() if isinstance(feature, Category)}

    @property
    def references(self) -> dict[str, str]:
        """For each feature with indicator columns, what all zeros stand for."""
        marked = {name: "measured" for name, number in self.numbers.items() if number.marks_missing}
        return marked | {name: category.levels[0] for name, category in self.categories.items()}

    def subset(self, names: Iterable[str]) -> "Encoder":
        """The encoder of these features alone, in the order given."""
        return Encoder({name: self.features[name] for name in names})

    def to_dict(self) -> dict[str, Any]:
        """A form that JSON can hold."""
        return {"features": [_feature_to_dict(name, feature) for name, feature in self.features.items()]}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Encoder":
        """The inverse of `to_dict`. Raises ValueError if `saved` is damaged."""
        try:
            return cls({str(entry["name"]): _feature_from_dict(entry) for entry in saved["features"]})
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"its preprocessing is damaged ({error})") from None


def numeric_matrix(features: pd.DataFrame, names: list[str]) -> np.ndarray:
    """These numeric columns, (rows, names)."""
    columns = features.columns.tolist()
    if columns == names:
        return features.to_numpy(dtype=float)
    # By place, since pandas takes five times as long to select by name, and a study does this thousands of times.
    places = {name: place for place, name in enumerate(columns)}
    return features.take([places[name] for name in names], axis=1).to_numpy(dtype=float)


def labels_and_codes(column: pd.Series) -> tuple[list[str], np.ndarray]:
    """A categorical column's labels, of which the first is `MISSING_LEVEL`, and each row's place among them."""
    values = column.array if isinstance(column.dtype, pd.CategoricalDtype) else pd.Categorical(column)
    labels = [MISSING_LEVEL, *map(str, values.categories.tolist())]
    return labels, values.codes.astype(np.intp) + 1


def _indicators(column: pd.Series, category: Category) -> np.ndarray:
    labels, codes = labels_and_codes(column)
    by_label = np.equal.outer(np.array(labels, dtype=object), np.array(category.indicated_levels, dtype=object)).astype(
        float
    )
    known = set(category.levels)
    by_label[[label not in known for label in labels]] = np.nan
    return by_label[codes]


def _fit_numbers(features: pd.DataFrame, groups: np.ndarray, informative: Collection[str]) -> dict[str, NumericFeature]:
    names = [name for name, dtype in zip(features.columns.tolist(), features.dtypes, strict=True) if dtype.kind != "O"]
    values = numeric_matrix(features, names)
    lows, _, medians, _, highs = round_figures(values, groups).tolist()
    sizes = np.abs(np.nan_to_num(values))
    is_no_grade = (sizes > np.floor(sizes)) | (sizes > LARGEST_GRADE)
    are_grades = (~is_no_grade.any(axis=0)).tolist()
    numbers = {}
    for name, median, low, high, is_grade in zip(names, medians, lows, highs, are_grades, strict=True):
        marks_missing = name in informative and _is_often_missing_and_often_known(features[name], groups)
        numbers[name] = NumericFeature(median, low, high, marks_missing, is_grade)
    return numbers


def _is_often_missing_and_often_known(column: pd.Series, groups: np.ndarray) -> bool:
    is_missing = column.isna().to_numpy(dtype=int)
    return bool(is_common(is_missing, groups, 2).all())


def _fit_category(column: pd.Series, groups: np.ndarray, *, marks_missing: bool) -> Category:
    labels, codes = labels_and_codes(column)
    is_kept = is_common(codes, groups, len(labels))
    if not marks_missing:
        is_kept[labels.index(MISSING_LEVEL)] = False
    counts = {labels[code]: count for code, count in enumerate(np.bincount(codes).tolist()) if is_kept[code]}
    if not counts:
        return Category((OTHER_LEVEL,), OTHER_LEVEL)

    # A reference chosen by order or name is the same in every fold, so directions can be compared across fits.
    if getattr(column.dtype, "ordered", False):
        levels = list(counts)
    else:
        levels = sorted(in_order(counts), key=lambda level: not means_absence(level))
    levels.sort(key=lambda level: level == MISSING_LEVEL)
    return Category(tuple(levels), commonest=max(levels, key=lambda level: counts[level]))


def _feature_to_dict(name: str, feature: NumericFeature | Category) -> dict[str, Any]:
    if isinstance(feature, NumericFeature):
        return {"name": name, "kind": "number", **feature._asdict()}
    return {"name": name, "kind": "category", "levels": list(feature.levels), "commonest": feature.commonest}


def _feature_from_dict(entry: dict[str, Any]) -> NumericFeature | Category:
    if entry["kind"] == "number":
        number = NumericFeature(
            median=float(entry["median"]),
            low=float(entry["low"]),
            high=float(entry["high"]),
            marks_missing=entry.get("marks_missing") is True,
            is_grade=entry.get("is_grade") is True,
        )
        if np.isfinite(number).all():
            return number
    elif entry["kind"] == "category":
        category = Category(tuple(entry["levels"]), entry["commonest"])
        if category.commonest in category.levels and all(isinstance(level, str) for level in category.levels):
            return category
    raise ValueError(f"feature {entry['name']}")
