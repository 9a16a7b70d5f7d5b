"""Numbers that are not measurements like the rest of their column: codes for missing, and values in another unit."""

import re
from collections.abc import Iterator
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from gastudy.data import thresholds
from gastudy.data.cohort.questions import Answer, Question
from gastudy.data.cohort.settings import ColumnSettings, DataSettings
from gastudy.data.files.cells import number_text
from gastudy.data.files.columns import Column
from gastudy.data.files.labels import listing

# The numbers that people type for "missing": 9, 99, 998, 888, 99.9, -9 and the like.
_CODE = re.compile(r"-?(?:9+[78]?|9+\.9+|88+|77+)|-[1-8]")
# The shorter a code, the more likely it is a true value.
_ONE_DIGIT_CODE = 9
_TWO_DIGIT_CODE = 99
# Codes such as 997, 998 and 999 tell why a value is missing, and lie this close to the highest of them.
_RANGE_OF_RELATED_CODES = 2
# Where more columns than this have the same doubtful value, one question covers them all.
_MAX_ASKED_SINGLY = 8


class OddValues(NamedTuple):
    """What is odd about the values of one column.

    Attributes
    ----------
    column : Column
    certain_codes : list of float
        Values that can only mean missing.
    doubtful_codes : list of float
        Values that may.
    unit_boundary : float or None
        A value between two clusters that look like two units.
    """

    column: Column
    certain_codes: list[float]
    doubtful_codes: list[float]
    unit_boundary: float | None

    @property
    def missing(self) -> tuple[str, ...]:
        """The certain codes, as a schema holds them."""
        return tuple(number_text(code) for code in self.certain_codes)

    @property
    def without_codes(self) -> np.ndarray:
        """Each row's value, with NaN for the codes of either kind."""
        is_code = np.isin(self.column.numbers, self.certain_codes + self.doubtful_codes)
        return np.where(is_code, np.nan, self.column.numbers)

    def rows_with(self, values: ArrayLike) -> str:
        """Where the file has these values, in words."""
        rows = self.column.rows[np.isin(self.column.numbers, values)]
        return self.column.grid.places(rows)


class _SuspectedCodes(NamedTuple):
    """Values at one end of a column that stand apart from the rest, and whether they can only mean missing."""

    codes: list[float]
    is_certain: bool


class _DictionaryEntry(TypedDict, total=False):
    """What an answer adds to a column's entry in ``data.columns``."""

    as_is: bool
    missing: list[str | float]


def find_odd_values(column: Column) -> OddValues:
    """Find a numeric feature's codes for missing, from the outside in, and then any second unit."""
    ordered = np.sort(column.numbers[~np.isnan(column.numbers)])
    certain: list[float] = []
    doubtful: list[float] = []
    while len(ordered):
        suspected = _codes_above(ordered) or _code_below(ordered)
        if suspected is None:
            break
        codes = [float(code) for code in suspected.codes]
        if suspected.is_certain:
            certain += codes
        else:
            doubtful += codes
        ordered = ordered[~np.isin(ordered, codes)]
    return OddValues(column, certain, doubtful, _unit_boundary(ordered))


def _looks_like_a_code(value: float) -> bool:
    return _CODE.fullmatch(number_text(float(value))) is not None


def _codes_above(ordered: np.ndarray) -> _SuspectedCodes | None:
    """The highest of some sorted values, if they look like codes and stand apart from all the rest."""
    highest = ordered[-1]
    if highest < 0 or not _looks_like_a_code(highest):
        return None
    top = np.unique(ordered[ordered >= highest - _RANGE_OF_RELATED_CODES])
    # 7 and 8 are codes only beside a 9.
    codes = [value for value in top if highest == _ONE_DIGIT_CODE or _looks_like_a_code(value)]
    rest = ordered[ordered < codes[0]]
    if not len(rest) or rest[0] == rest[-1]:
        return None
    n_coded = len(ordered) - len(rest)
    if n_coded < thresholds.MIN_ROWS_IN_HEAP:
        return _lone_codes(codes, rest)
    return _heaped_codes(codes, n_coded, rest)


def _heaped_codes(codes: list[float], n_coded: int, rest: np.ndarray) -> _SuspectedCodes | None:
    """Judge ascending codes, which are on `n_coded` rows, against the sorted values below them."""
    highest = codes[-1]
    gap = codes[0] - rest[-1]
    span = rest[-1] - rest[0]
    if gap > thresholds.DOUBTFUL_CODE_GAP * span:
        # A true 9 may lie far out in a count that has a long tail.
        has_long_tail = np.quantile(rest, thresholds.SCALE_TOP_QUANTILE) - rest[0] < span
        could_be_a_count = highest <= _ONE_DIGIT_CODE and has_long_tail
        return _SuspectedCodes(codes, is_certain=gap > thresholds.CERTAIN_CODE_GAP * span and not could_be_a_count)
    n_just_below = np.count_nonzero(rest > rest[-1] - gap / 2)
    if highest > _ONE_DIGIT_CODE and gap > thresholds.NARROW_CODE_GAP * span and n_coded > n_just_below:
        return _SuspectedCodes(codes, is_certain=False)
    return None


def _lone_codes(codes: list[float], rest: np.ndarray) -> _SuspectedCodes | None:
    """The same for codes that are on only a row or two."""
    highest = codes[-1]
    gap = codes[0] - rest[-1]
    span = rest[-1] - rest[0]
    # A lone 9 stands out among yes/no answers only. A lone 99 may be a true extreme, which 999 hardly is.
    stands_out = highest > _ONE_DIGIT_CODE or span == 1
    if stands_out and gap > thresholds.LONE_CODE_GAP * span:
        return _SuspectedCodes(codes, is_certain=highest > _TWO_DIGIT_CODE)
    return None


def _code_below(ordered: np.ndarray) -> _SuspectedCodes | None:
    """The lowest of some sorted values, if it is zero or a negative code and stands apart from all the rest."""
    lowest = ordered[0]
    if lowest > 0:
        return None
    rest = ordered[ordered > lowest]
    if not len(rest) or rest[0] == rest[-1]:
        return None
    n_coded = len(ordered) - len(rest)
    if lowest == 0:
        return _SuspectedCodes([lowest], is_certain=False) if _could_zero_mean_missing(n_coded, rest) else None
    if _looks_like_a_code(lowest):
        return _negative_code(lowest, n_coded, rest)
    return None


def _negative_code(code: float, n_coded: int, rest: np.ndarray) -> _SuspectedCodes | None:
    """Judge a value such as -1 or -99, which is on `n_coded` rows, against the sorted values above it."""
    gap = rest[0] - code
    span = rest[-1] - rest[0]
    # Codes from -1 to -8 may be true changes, however far out they lie.
    if code <= -_ONE_DIGIT_CODE and gap > thresholds.CERTAIN_CODE_GAP * span:
        return _SuspectedCodes([code], is_certain=True)
    # On a scale of -1, 0, 1, or among changes, -1 is a value like any other.
    if rest[0] < 0 or n_coded < thresholds.MIN_ROWS_OF_LOW_CODE:
        return None
    distinct = np.unique(rest)
    all_positive = rest[0] > 0
    is_positive_measurement = all_positive and len(distinct) >= thresholds.MIN_VALUES_OF_MEASUREMENT
    is_many_steps_away = gap >= thresholds.MIN_STEPS_TO_NEGATIVE_CODE * np.diff(distinct).min()
    if is_positive_measurement or is_many_steps_away:
        return _SuspectedCodes([code], is_certain=all_positive and n_coded >= thresholds.MIN_ROWS_IN_HEAP)
    return None


def _could_zero_mean_missing(n_zeros: int, positive: np.ndarray) -> bool:
    """Doses, counts and pack-years reach down towards zero. Glucose and blood pressure keep far from it."""
    if not thresholds.MIN_ROWS_OF_LOW_CODE <= n_zeros < len(positive):
        return False
    median = positive[len(positive) // 2]
    deviation = median - positive[int(thresholds.ONE_DEVIATION_QUANTILE * len(positive))]
    n_near_zero = np.searchsorted(positive, median / thresholds.NEAR_ZERO_DIVISOR)
    return bool(
        median > thresholds.MIN_DEVIATIONS_FROM_ZERO * deviation
        and n_near_zero < n_zeros / thresholds.ZEROS_PER_VALUE_NEAR_ZERO
        and n_near_zero < len(positive) / thresholds.NEAR_ZERO_ONE_IN
        and len(np.unique(positive)) >= thresholds.MIN_VALUES_OF_MEASUREMENT
    )


def _unit_boundary(ordered: np.ndarray) -> float | None:
    """A value between two tight clusters of sorted positive values that are many times apart."""
    positive = ordered[ordered > 0]
    if len(positive) < thresholds.MIN_ROWS_FOR_TWO_UNITS or ordered[0] < 0:
        return None
    if positive[-1] < thresholds.MIN_UNIT_FACTOR * positive[0]:
        return None
    logs = np.log(positive)
    # Split at the widest gap that leaves room for a cluster on either side.
    margin = thresholds.MIN_VALUES_IN_CLUSTER - 1
    gaps = np.diff(logs[margin:-margin])
    n_lower = margin + int(np.argmax(gaps)) + 1
    lower = logs[:n_lower]
    upper = logs[n_lower:]
    if not _are_two_units(lower, upper):
        return None
    return float(np.exp((lower[-1] + upper[0]) / 2))


def _are_two_units(lower: np.ndarray, upper: np.ndarray) -> bool:
    """Whether two clusters of sorted logarithms lie far apart and are alike in spread."""
    are_large = min(len(lower), len(upper)) >= thresholds.MIN_ROWS_IN_LARGE_CLUSTER
    needed_ratio = thresholds.MIN_GAP_RATIO if are_large else thresholds.MIN_GAP_RATIO_OF_SMALL_CLUSTER
    gap = upper[0] - lower[-1]
    if gap < np.log(needed_ratio):
        return False
    if min(len(np.unique(lower)), len(np.unique(upper))) < thresholds.MIN_VALUES_IN_CLUSTER:
        return False

    narrower, wider = sorted([lower.std(), upper.std()])
    if wider >= thresholds.MAX_LOG_DEVIATION_OF_CLUSTER:
        return False
    if are_large and wider >= thresholds.MAX_RATIO_OF_LOG_DEVIATIONS * narrower:
        return False
    shift = np.median(upper) - np.median(lower)
    return bool(
        shift > np.log(thresholds.MIN_UNIT_FACTOR)
        and shift > thresholds.MIN_DEVIATIONS_BETWEEN_MEDIANS * wider
        and gap > thresholds.MIN_DEVIATIONS_ACROSS_GAP * wider
    )


def odd_value_questions(findings: list[OddValues], settings: DataSettings) -> Iterator[Question]:
    """A question for each column in doubt, or one for all where many have the same doubtful codes."""
    by_codes: dict[tuple[float, ...], list[OddValues]] = {}
    for finding in findings:
        if finding.doubtful_codes:
            by_codes.setdefault(tuple(finding.doubtful_codes), []).append(finding)
    for with_same_codes in by_codes.values():
        if len(with_same_codes) > _MAX_ASKED_SINGLY:
            yield _question_about_codes(with_same_codes, settings)
        else:
            for finding in with_same_codes:
                yield _question_about_codes([finding], settings)
    for finding in findings:
        if finding.unit_boundary is not None:
            yield _question_about_units(finding, finding.unit_boundary, settings)


def _question_about_codes(findings: list[OddValues], settings: DataSettings) -> Question:
    """One question about columns that have the same doubtful codes."""
    first, *others = findings
    codes = " and ".join(number_text(code) for code in first.doubtful_codes)
    sentences = [
        f"{codes} stands apart from the other values, which lie around {_rough_median(first.without_codes)}.",
        f"It is on {first.rows_with(first.doubtful_codes)}.",
    ]
    if others:
        sentences.append(f"So it does in {listing([other.column.name for other in others])}.")

    if_missing = {}
    if_real = {}
    for finding in findings:
        name = finding.column.name
        if_missing[name] = _DictionaryEntry(missing=_with_declared_codes(name, finding.doubtful_codes, settings))
        if_real[name] = _entry_as_is(finding, settings)
    answers = [
        Answer(f"if {codes} means missing", ("columns",), if_missing),
        Answer(f"if {codes} is a real value", ("columns",), if_real),
    ]
    return Question(first.column.name, " ".join(sentences), answers)


def _question_about_units(finding: OddValues, boundary: float, settings: DataSettings) -> Question:
    name = finding.column.name
    values = finding.without_codes
    lower = values[(values > 0) & (values < boundary)]
    upper = values[values > boundary]
    if len(lower) < len(upper):
        side = "below"
        to_convert = lower
    else:
        side = "above"
        to_convert = upper
    evidence = (
        f"{len(lower):,} values lie around {_rough_median(lower)} and {len(upper):,} around {_rough_median(upper)}, "
        f"with none between, as if in two units. If so, convert those {side} {_roughly(boundary)} in the table: "
        f"{finding.rows_with(to_convert)}."
    )
    answers = [
        Answer("if all are in one unit", ("columns",), {name: _entry_as_is(finding, settings)}),
        Answer("to do without the column", ("drop",), [*settings.drop, name]),
    ]
    return Question(name, evidence, answers)


def _entry_as_is(finding: OddValues, settings: DataSettings) -> _DictionaryEntry:
    """`as_is` ends the search for codes, so the entry must spell the certain ones out."""
    entry = _DictionaryEntry(as_is=True)
    if finding.certain_codes:
        entry["missing"] = _with_declared_codes(finding.column.name, finding.certain_codes, settings)
    return entry


def _with_declared_codes(name: str, codes: list[float], settings: DataSettings) -> list[str | float]:
    """The codes that the config already gives a column, and then these, with 99 written for 99.0."""
    declared = settings.columns.get(name, ColumnSettings()).missing
    found = [int(code) if code.is_integer() else code for code in codes]
    return [*declared, *found]


def _rough_median(values: np.ndarray) -> str:
    return _roughly(np.nanmedian(values))


def _roughly(value: float) -> str:
    """Two significant digits, written out as in 12,000."""
    rounded = float(f"{value:.2g}")
    return f"{rounded:,.10g}"
