"""Ways to group a table's rows, and whether the groups look like patients.

Patients make many small groups of rows that are much alike. Centres, wards and diagnoses make few or uneven groups
that are a little alike. Anything between is unclear, and where the rows are not alike at all, it cannot matter.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from gastudy.data.cohort.patients import PatientSource
from gastudy.data.cohort.settings import DataSettings
from gastudy.data.detection.identifiers import is_lettered, is_long, level_sizes, plain_numbers, whole_numbers
from gastudy.data.detection.names import hints_at
from gastudy.data.detection.resemblance import Resemblance, Witnesses
from gastudy.data.files.cells import MISSING
from gastudy.data.files.columns import Column
from gastudy.data.files.table import SourceTable

# S01_left_2, S01_2 and S01b, the shortest stem first.
_STEMS = (r"(.*\d.*)(?:[-_./][^-_./]+){2}$", r"(.*\d.*)[-_./][^-_./]+$", r"(.*\d)(?:[a-zA-Z]{1,2}|[vV]\d\d?)$")
# Heuristics, checked by benchmarks/reading.py. First, numbers of groups and of rows in one.
_FEWEST, _SOME, _MANY, _SMALL = 6, 10, 14, 12
# Shares of the measurements' variation that vanish within groups.
_MILD, _STRONG = 0.1, 0.4

Verdict = Literal["patients", "unclear", "other"]


@dataclass(frozen=True, eq=False)
class Candidate:
    """A way to group the rows. `codes` are -1 where a row has no value; for a `number` they follow its order."""

    source: PatientSource
    column: Column
    codes: np.ndarray
    numbers: np.ndarray | None = None
    is_filled_down: bool = False

    @cached_property
    def sizes(self) -> np.ndarray:
        sizes = np.bincount(self.codes[self.codes >= 0])
        return sizes[sizes > 0]

    @cached_property
    def usual_size(self) -> float:
        """Of the group that a row is in."""
        return float(self.sizes @ self.sizes / max(self.sizes.sum(), 1))

    @property
    def n_effective(self) -> float:
        """So many groups of equal size would be as crowded."""
        return float(self.sizes.sum() / max(self.usual_size, 1))

    @property
    def is_worth_testing(self) -> bool:
        repeats = self.sizes.sum() - len(self.sizes)
        return repeats >= 4 and len(self.sizes) >= _FEWEST and self.n_effective >= _FEWEST - 1

    @property
    def could_stand_for_an_id(self) -> bool:
        """Whether a measurement recurs as it would if it were taken once for each patient."""
        return self.are_many and self.usual_size >= 1.5

    @property
    def are_many(self) -> bool:
        """Whether the groups are many, and not a few common codes with a tail of rare ones."""
        return self.n_effective >= max(_MANY, min(len(self.sizes) / 2, 2 * _MANY))

    @property
    def in_runs(self) -> bool:
        """Whether each group's rows follow one another."""
        return np.count_nonzero(np.diff(self.codes)) == len(self.sizes) - 1

    @property
    def is_regular(self) -> bool:
        """Whether the table is laid out in short blocks of one length, which no sorting by chance values gives."""
        size = np.median(self.sizes)
        return len(self.sizes) >= max(_SOME, 3 * size) and np.mean(self.sizes == size) >= 0.9 and self.in_runs

    @cached_property
    def whole(self) -> np.ndarray | None:
        """The numbers, if they could be IDs. Ages and times count up in a sorted table too, so those are spared."""
        if self.numbers is None or (self.numbers % 1).any() or self.numbers[0] < 0:
            return None
        return None if hints_at(self.column.name, "age") or hints_at(self.column.name, "duration") else self.numbers

    @property
    def is_counter(self) -> bool:
        """Whether numbers count up down the table from 0 or 1, or from 101, 1001, ..."""
        whole = self.whole
        return whole is not None and len(whole) >= _SOME and _is_serial(whole) and whole[0] % 100 <= 1 and self.in_runs

    @cached_property
    def looks_like_an_id(self) -> bool:
        if (whole := self.whole) is None:
            return self.numbers is None
        is_sorted = bool((np.diff(self.codes[self.codes >= 0]) >= 0).all())
        return is_sorted or _is_serial(whole) or _is_scattered(whole) or hints_at(self.column.name, "tag")


def _is_serial(numbers: np.ndarray) -> bool:
    return len(numbers) >= max(_FEWEST, 0.85 * (numbers[-1] - numbers[0] + 1))


def _is_scattered(numbers: np.ndarray) -> bool:
    """Whether numbers of four or more digits lie evenly over their range, where a measurement has a hump."""
    low, high = numbers[len(numbers) // 4], numbers[3 * len(numbers) // 4]
    is_flat = low >= 1000 and high - low > 0.4 * (numbers[-1] - numbers[0])
    return (is_flat and math.gcd(*map(int, np.diff(numbers))) == 1) or is_long(numbers)


def candidates_of(column: Column, table: SourceTable, *, whole: bool) -> Iterator[Candidate]:
    """The column as a `whole`, and each kind of stem that its codes have."""
    if column.kind not in {"number", "category"}:
        return
    filled = column.kinds > MISSING
    if column.kind == "number" and whole and not is_lettered(column):
        if filled.mean() >= 0.8 and (values := plain_numbers(column)) is not None:
            numbers, codes = np.unique(values, return_inverse=True)
            numbers = numbers[~np.isnan(numbers)]
            yield Candidate(PatientSource(column.name), column, np.where(np.isnan(values), -1, codes), numbers)
            return
        # Numbers with many blanks may be IDs beside each patient's first row.
        if (sparse := whole_numbers(column)) is None or not (np.diff(sparse) > 0).all():
            return
    if len(sizes := level_sizes(column)) < _FEWEST or (filled.mean() < 0.8 and sizes.max() > 1):
        return
    texts = column.distinct(filled)
    is_code = sum(" " in text for text in texts) <= len(texts) / 2 or not whole
    # Where most values recur, they are a code list, and a stem is one of its chapters.
    has_stems = is_code and 2 * len(texts) > filled.sum()
    stems = [stem for stem in _STEMS if has_stems and any(re.search(stem, text) for text in texts[:1000])]
    for pattern in [*stems, *([None] if whole else [])]:
        source = PatientSource(column.name, pattern)
        codes = pd.factorize(source.keys(table))[0]
        yield Candidate(source, column, codes, is_filled_down=bool((codes[~filled] >= 0).any()))


def judge(one: Candidate, witnesses: Witnesses, n_tried: int) -> tuple[Verdict, Resemblance]:
    """What a candidate's groups are, and the resemblance that says so."""
    name, is_number, is_stem = one.column.name, one.numbers is not None, bool(one.source.pattern)
    alike = witnesses.resemblance(name, one.codes, ordered=is_number or one.is_filled_down, n_tried=n_tried)
    # A region fixes its prices and its climate as a patient does an age and a sex, so in large groups that is no proof.
    could_be_one = one.usual_size <= _SMALL or alike.outcome == 1 or alike.measurements >= _MILD
    if not one.looks_like_an_id:
        # A patient's own measurement can stand for a missing ID. But a BMI also fixes a height and a weight.
        if alike.outcome == 1 or alike.measurements >= 1.5 * _STRONG or (alike.fixed > 2 and one.usual_size <= _SMALL):
            return "patients", alike
        return "unclear" if alike.fixed > 2 and could_be_one else "other", alike
    if hints_at(name, "code") and not is_stem:
        return "unclear" if one.are_many and is_strong(one, alike) else "other", alike
    if one.is_regular and not one.is_filled_down and (one.is_counter or not is_number):
        return "patients", alike
    is_mild = alike.measurements >= _MILD or alike.outcome >= 2 * _MILD or alike.fixed > 0
    is_likely = is_mild and one.are_many and one.usual_size <= _SMALL
    is_hinted = not is_stem and (one.is_counter or (is_number and hints_at(name, "tag")))
    if (one.are_many and is_strong(one, alike) and could_be_one) or (is_likely and is_hinted):
        return "patients", alike
    if one.is_counter and not is_strong(one, alike):
        # In a table sorted by class, neighbouring patients are alike too.
        alike = witnesses.resemblance(name, one.codes, ordered=False, n_tried=n_tried)
    is_subtype = len(one.sizes) < _FEWEST + 2 or one.usual_size > 2 * _MANY
    if not (alike.measurements or alike.fixed) and (is_stem or is_subtype):
        # Only the class is shared: an arm in front of a serial number, or a kind of the disease.
        return "other", alike
    return "unclear" if is_likely or is_strong(one, alike) else "other", alike


def is_strong(one: Candidate, alike: Resemblance) -> bool:
    """A few centres or diagnoses fix other columns too, such as a region or a chapter."""
    return alike.outcome == 1 or alike.measurements >= _STRONG or (alike.fixed >= 2 and one.are_many)


def are_centres(source: PatientSource, table: SourceTable, settings: DataSettings, y: np.ndarray) -> bool:
    """Whether the groups that the user named are a few crowds whose rows are not much alike."""
    one = Candidate(source, table.column(source.column), pd.factorize(source.keys(table))[0])
    is_crowded = one.usual_size > (_FEWEST if hints_at(source.column, "code") else _SMALL)
    if not is_crowded or len(one.sizes) > 2 * _MANY or hints_at(source.column, "patient"):
        return False
    witnesses = Witnesses.of(table, settings.target, y)
    return not is_strong(one, witnesses.resemblance(source.column, one.codes, ordered=False, n_tried=1))
