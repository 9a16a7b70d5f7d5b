"""Ways to group a table's rows, and whether the groups look like patients.

Patients make many small groups of rows that are much alike. Centres, wards and diagnoses make few or uneven groups
that are a little alike. Anything between is unclear, and where the rows are not alike at all, it cannot matter.
"""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from gastudy.data import thresholds
from gastudy.data.cohort.patients import PatientSource
from gastudy.data.cohort.settings import DataSettings
from gastudy.data.detection.identifiers import (
    are_long_numbers,
    distinct_texts,
    is_lettered,
    level_sizes,
    plain_numbers,
    quartiles,
    whole_numbers,
)
from gastudy.data.detection.names import hints_at
from gastudy.data.detection.resemblance import ComparedColumns, Resemblance
from gastudy.data.files.columns import Column
from gastudy.data.files.table import SourceTable

# A stem is the patient's part of a sample's code, here S01. The pattern that leaves the shortest stem comes first.
_STEM_PATTERNS = (
    r"(.*\d.*)(?:[-_./][^-_./]+){2}$",  # S01_left_2
    r"(.*\d.*)[-_./][^-_./]+$",  # S01_2
    r"(.*\d)(?:[a-zA-Z]{1,2}|[vV]\d\d?)$",  # S01b, S01v2
)
# For speed, stems are sought in this many codes.
_SAMPLED_CODES = 1000

GroupKind = Literal["patients", "unclear", "other"]


@dataclass(frozen=True, eq=False)
class Candidate:
    """A way to group the rows.

    Attributes
    ----------
    source : PatientSource
    column : Column
    codes : int array
        Each row's group, or -1 where it has none. For a numeric column they follow the order of its values.
    numbers : float array or None
        Of a numeric column, its different values in ascending order.
    is_filled_down : bool
        Whether blank cells were given the value above them.
    """

    source: PatientSource
    column: Column
    codes: np.ndarray
    numbers: np.ndarray | None = None
    is_filled_down: bool = False

    @property
    def is_numeric(self) -> bool:
        """Whether the groups are the values of a numeric column."""
        return self.numbers is not None

    @property
    def is_stem(self) -> bool:
        """Whether the groups go by a part of each cell's text."""
        return bool(self.source.pattern)

    @cached_property
    def sizes(self) -> np.ndarray:
        """The number of rows in each group."""
        sizes = np.bincount(self.codes[self.codes >= 0])
        return sizes[sizes > 0]

    @property
    def n_groups(self) -> int:
        """The number of groups that have rows."""
        return len(self.sizes)

    @cached_property
    def usual_size(self) -> float:
        """The mean, over the rows, of the size of a row's group: sum(size²) / sum(size). Sizes 1, 1 and 8 give 6.6."""
        return float(self.sizes @ self.sizes / max(self.sizes.sum(), 1))

    @property
    def n_effective_groups(self) -> float:
        """How many groups of the usual size the rows would fill."""
        return float(self.sizes.sum() / max(self.usual_size, 1))

    @property
    def has_small_groups(self) -> bool:
        """Whether a group has as few rows as a patient usually does."""
        return self.usual_size <= thresholds.MAX_USUAL_ROWS_OF_PATIENT

    @property
    def has_many_groups(self) -> bool:
        """Whether the groups are many, and not a few common codes with a tail of rare ones."""
        if self.n_effective_groups >= thresholds.VERY_MANY_GROUPS:
            return True
        are_even = self.n_effective_groups >= thresholds.MIN_EFFECTIVE_SHARE_OF_GROUPS * self.n_groups
        return are_even and self.n_effective_groups >= thresholds.MANY_GROUPS

    @property
    def is_worth_testing(self) -> bool:
        """Whether there are enough groups, and enough rows that share one, for a resemblance to show."""
        n_repeated_rows = self.sizes.sum() - self.n_groups
        return n_repeated_rows >= thresholds.MIN_REPEATED_ROWS and self.n_effective_groups > thresholds.TOO_FEW_GROUPS

    @property
    def could_stand_in_for_an_id(self) -> bool:
        """Whether a measurement recurs as it would if it were taken once for each patient."""
        return self.has_many_groups and self.usual_size >= thresholds.MIN_USUAL_ROWS_OF_STAND_IN

    @property
    def is_contiguous(self) -> bool:
        """Whether each group's rows follow one another."""
        n_changes = np.count_nonzero(np.diff(self.codes))
        return n_changes == self.n_groups - 1

    @property
    def is_in_equal_blocks(self) -> bool:
        """Whether the table is laid out in short blocks of one length, which no sorting by chance values gives."""
        block_size = np.median(self.sizes)
        needed = max(thresholds.MIN_GROUPS_OF_A_LAYOUT, thresholds.MIN_BLOCKS_PER_ROW_OF_BLOCK * block_size)
        are_equal = np.mean(self.sizes == block_size) >= thresholds.MIN_SHARE_OF_EQUAL_BLOCKS
        return self.n_groups >= needed and are_equal and self.is_contiguous

    @cached_property
    def id_numbers(self) -> np.ndarray | None:
        """The numbers, if they are whole and from zero up, as IDs are."""
        if self.numbers is None or (self.numbers % 1).any() or self.numbers[0] < 0:
            return None
        # Ages and times count up in a sorted table too.
        if hints_at(self.column.name, "age") or hints_at(self.column.name, "duration"):
            return None
        return self.numbers

    @property
    def is_counter(self) -> bool:
        """Whether numbers count up down the table from 0 or 1, or from 101, 1001, ..."""
        numbers = self.id_numbers
        if numbers is None or len(numbers) < thresholds.MIN_GROUPS_OF_A_LAYOUT:
            return False
        starts_a_series = numbers[0] % 100 <= 1
        return starts_a_series and _are_serial(numbers) and self.is_contiguous

    @cached_property
    def looks_like_an_id(self) -> bool:
        """Whether the values could have been handed out, rather than measured. Any text could."""
        if not self.is_numeric:
            return True
        numbers = self.id_numbers
        if numbers is None:
            return False
        is_sorted = bool((np.diff(self.codes[self.codes >= 0]) >= 0).all())
        return is_sorted or _are_serial(numbers) or _are_scattered(numbers) or hints_at(self.column.name, "tag")


class JudgedCandidate(NamedTuple):
    """A candidate, what its groups seem to be, and the resemblance that says so."""

    candidate: Candidate
    kind: GroupKind
    resemblance: Resemblance


def _are_serial(numbers: np.ndarray) -> bool:
    """Whether sorted whole numbers fill nearly all of their range."""
    n_possible = numbers[-1] - numbers[0] + 1
    return len(numbers) >= thresholds.MIN_SHARE_OF_SERIAL_RANGE * n_possible


def _are_scattered(numbers: np.ndarray) -> bool:
    """Whether sorted whole numbers are long, or lie evenly over their range, where a measurement has a hump."""
    lower, upper = quartiles(numbers)
    is_flat = upper - lower > thresholds.MIN_SHARE_OF_RANGE_IN_MIDDLE_HALF * (numbers[-1] - numbers[0])
    if lower >= thresholds.MIN_SCATTERED_ID and is_flat:
        # A measurement this large is rounded, so that its values lie on a coarser grid.
        step = math.gcd(*map(int, np.diff(numbers)))
        if step == 1:
            return True
    return are_long_numbers(numbers)


def candidates_of(column: Column, table: SourceTable, *, stems_only: bool) -> list[Candidate]:
    """The ways in which a column could group the rows: by each kind of stem that its codes have, and by its values.

    `stems_only` is for a column whose whole values are already known to name patients or samples.
    """
    if column.kind not in {"number", "category"}:
        return []
    if column.kind == "number" and not stems_only and not is_lettered(column):
        values = plain_numbers(column)
        if values is not None and _is_mostly_filled(column):
            return [_numeric_candidate(column, values)]
        # Numbers with many blanks may be IDs beside each patient's first row, and then they rise.
        known = whole_numbers(column)
        if known is None or not (np.diff(known) > 0).all():
            return []
    return _text_candidates(column, table, stems_only=stems_only)


def _is_mostly_filled(column: Column) -> bool:
    return bool(np.mean(column.is_filled) >= thresholds.MIN_FILLED_SHARE_OF_ID)


def _numeric_candidate(column: Column, values: np.ndarray) -> Candidate:
    codes, distinct = pd.factorize(values, sort=True)
    return Candidate(PatientSource(column.name), column, codes, numbers=distinct)


def _text_candidates(column: Column, table: SourceTable, *, stems_only: bool) -> list[Candidate]:
    # A column with many blanks can only be an ID that is typed beside each patient's first row, and so never repeats.
    if not _is_mostly_filled(column) and (level_sizes(column) > 1).any():
        return []

    sources = [PatientSource(column.name, pattern) for pattern in _stem_patterns(column, is_known_id=stems_only)]
    if not stems_only:
        sources.append(PatientSource(column.name))
    candidates = []
    for source in sources:
        codes, _ = pd.factorize(source.keys(table))
        is_filled_down = bool((codes[~column.is_filled] >= 0).any())
        candidates.append(Candidate(source, column, codes, is_filled_down=is_filled_down))
    return candidates


def _stem_patterns(column: Column, *, is_known_id: bool) -> list[str]:
    """The patterns that find a stem in some of the column's codes."""
    texts = distinct_texts(column)
    n_with_spaces = sum(1 for text in texts if " " in text)
    are_codes = is_known_id or n_with_spaces <= thresholds.MAX_SHARE_OF_CODES_WITH_SPACES * len(texts)
    mostly_differ = len(texts) > thresholds.MIN_UNIQUE_SHARE_FOR_STEMS * np.count_nonzero(column.is_filled)
    if not (are_codes and mostly_differ):
        return []
    sample = texts[:_SAMPLED_CODES]
    return [pattern for pattern in _STEM_PATTERNS if any(re.search(pattern, text) for text in sample)]


def judge(candidate: Candidate, compared: ComparedColumns, n_tried: int) -> JudgedCandidate:
    """Decide what a candidate's groups are. It is one of `n_tried` candidates, any of which might pass by chance."""
    name = candidate.column.name
    is_ordered = candidate.is_numeric or candidate.is_filled_down
    resemblance = compared.resemblance(name, candidate.codes, ordered=is_ordered, n_tried=n_tried)

    if not candidate.looks_like_an_id:
        return JudgedCandidate(candidate, _kind_of_stand_in(candidate, resemblance), resemblance)
    if hints_at(name, "code") and not candidate.is_stem:
        # The name says that the groups are wards or diagnoses, so alike rows can only raise a question.
        is_in_doubt = candidate.has_many_groups and is_strong(candidate, resemblance)
        return JudgedCandidate(candidate, "unclear" if is_in_doubt else "other", resemblance)
    if _is_laid_out_by_patient(candidate) or _resemble_as_patients(candidate, resemblance):
        return JudgedCandidate(candidate, "patients", resemblance)
    return _judge_unproven_id(candidate, resemblance, compared, n_tried)


def _judge_unproven_id(
    candidate: Candidate, resemblance: Resemblance, compared: ComparedColumns, n_tried: int
) -> JudgedCandidate:
    """Decide whether groups that look like an ID's, but are not shown to be patients, are worth a question."""
    are_likely_patients = _are_likely_patients(candidate, resemblance)
    if candidate.is_counter and not is_strong(candidate, resemblance):
        # In a table sorted by class, neighbouring patients are alike too, so compare with any rows instead.
        resemblance = compared.resemblance(candidate.column.name, candidate.codes, ordered=False, n_tried=n_tried)
    if _share_only_the_class(candidate, resemblance):
        return JudgedCandidate(candidate, "other", resemblance)
    is_in_doubt = are_likely_patients or is_strong(candidate, resemblance)
    return JudgedCandidate(candidate, "unclear" if is_in_doubt else "other", resemblance)


def is_strong(candidate: Candidate, resemblance: Resemblance) -> bool:
    """Whether the rows of a group are as much alike as one patient's."""
    if resemblance.has_fixed_outcome or resemblance.measurements >= thresholds.STRONG_RESEMBLANCE:
        return True
    # A few centres or diagnoses fix other columns too, such as a region or a chapter.
    return resemblance.n_fixed_columns >= thresholds.MIN_COLUMNS_FIXED_BY_ID and candidate.has_many_groups


def _kind_of_stand_in(candidate: Candidate, resemblance: Resemblance) -> GroupKind:
    """Judge a measurement that was perhaps taken once for each patient, and so could stand in for a missing ID."""
    if resemblance.has_fixed_outcome or resemblance.measurements >= thresholds.STAND_IN_RESEMBLANCE:
        return "patients"
    if resemblance.n_fixed_columns < thresholds.MIN_COLUMNS_FIXED_BY_STAND_IN:
        return "other"
    if candidate.has_small_groups:
        return "patients"
    return "other" if _could_be_regions(candidate, resemblance) else "unclear"


def _could_be_regions(candidate: Candidate, resemblance: Resemblance) -> bool:
    """Whether large groups only fix some columns, as a region does its prices and its climate."""
    are_alike_otherwise = resemblance.has_fixed_outcome or resemblance.measurements >= thresholds.MILD_RESEMBLANCE
    return not candidate.has_small_groups and not are_alike_otherwise


def _is_laid_out_by_patient(candidate: Candidate) -> bool:
    """Whether a code, or a number that counts up, marks short blocks of one length."""
    if candidate.is_filled_down or not candidate.is_in_equal_blocks:
        return False
    return candidate.is_counter or not candidate.is_numeric


def _resemble_as_patients(candidate: Candidate, resemblance: Resemblance) -> bool:
    """Whether the groups are strongly alike, or mildly so under a column that is plainly an ID."""
    are_many_and_alike = candidate.has_many_groups and is_strong(candidate, resemblance)
    if are_many_and_alike and not _could_be_regions(candidate, resemblance):
        return True
    is_tagged_number = candidate.is_numeric and hints_at(candidate.column.name, "tag")
    return (candidate.is_counter or is_tagged_number) and _are_likely_patients(candidate, resemblance)


def _are_likely_patients(candidate: Candidate, resemblance: Resemblance) -> bool:
    """Whether there are many small groups whose rows are at least mildly alike."""
    is_mild = (
        resemblance.measurements >= thresholds.MILD_RESEMBLANCE
        or resemblance.outcome >= thresholds.MILD_RESEMBLANCE_IN_OUTCOME
        or resemblance.n_fixed_columns > 0
    )
    return is_mild and candidate.has_many_groups and candidate.has_small_groups


def _share_only_the_class(candidate: Candidate, resemblance: Resemblance) -> bool:
    """Whether the groups are a trial's arms in front of a serial number, or subtypes of the disease."""
    if resemblance.measurements > 0 or resemblance.n_fixed_columns > 0:
        return False
    return candidate.is_stem or candidate.usual_size > thresholds.MAX_USUAL_ROWS_BELOW_SUBTYPES


def are_centres(source: PatientSource, table: SourceTable, settings: DataSettings, y: np.ndarray) -> bool:
    """Whether the user's groups are few, are large or named as wards are, and have rows that are not much alike."""
    codes, _ = pd.factorize(source.keys(table))
    candidate = Candidate(source, table.column(source.column), codes)
    could_be_centres = hints_at(source.column, "code") or not candidate.has_small_groups
    if not could_be_centres or candidate.n_groups > thresholds.VERY_MANY_GROUPS or hints_at(source.column, "patient"):
        return False
    compared = ComparedColumns.of(table, settings, y)
    resemblance = compared.resemblance(source.column, codes, ordered=False, n_tried=1)
    return not is_strong(candidate, resemblance)
