"""Numbers that are not measurements like the rest of their column: codes for missing, another unit, and slips."""

import re
from collections.abc import Iterator, Sequence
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
# Codes such as 95 to 99 tell why a value is missing, and lie this close to the highest of them.
_RANGE_OF_RELATED_CODES = 4
# Where more columns than this have the same doubtful value, one question covers them all.
_MAX_ASKED_SINGLY = 8
_MAX_COLUMNS_WITH_FAR_VALUES_NAMED = 12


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
    far_values : float array
        Lone values far from all the rest, which may be slips of typing.
    """

    column: Column
    certain_codes: list[float]
    doubtful_codes: list[float]
    unit_boundary: float | None
    far_values: np.ndarray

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


def find_odd_values(columns: Sequence[Column]) -> list[OddValues]:
    """What is odd in each of a table's numeric features."""
    sorted_values = [np.sort(column.numbers[~np.isnan(column.numbers)]) for column in columns]
    are_signed = _like_columns_go_negative(sorted_values)
    return list(map(_odd_values, columns, sorted_values, are_signed))


def _like_columns_go_negative(sorted_values: list[np.ndarray]) -> list[bool]:
    """For each column, whether many of those on its scale truly go negative, as an array's probes may."""
    medians = np.array([values[len(values) // 2] if len(values) else np.nan for values in sorted_values])
    goes_negative = np.array([not all(map(_looks_like_a_code, values[values < 0])) for values in sorted_values])
    ratio = thresholds.MAX_RATIO_OF_LIKE_MEDIANS
    answers = []
    for median in medians:
        alike = goes_negative[(medians > median / ratio) & (medians < median * ratio)]
        answers.append(len(alike) >= thresholds.MIN_LIKE_COLUMNS and alike.mean() > thresholds.MIN_SHARE_GOING_NEGATIVE)
    return answers


def _odd_values(column: Column, ordered: np.ndarray, is_signed: bool) -> OddValues:
    """Find the codes among a column's sorted values, from the outside in, and then what is odd in the rest."""
    certain: list[float] = []
    doubtful: list[float] = []
    while len(ordered):
        suspected = _codes_above(ordered) or _code_below(ordered, is_signed)
        if suspected is None:
            break
        codes = [float(code) for code in suspected.codes]
        if suspected.is_certain:
            certain += codes
        else:
            doubtful += codes
        ordered = ordered[~np.isin(ordered, codes)]
    return OddValues(column, certain, doubtful, _unit_boundary(ordered), _far_values(ordered, is_signed))


def _looks_like_a_code(value: float) -> bool:
    return _CODE.fullmatch(number_text(float(value))) is not None


def _codes_above(ordered: np.ndarray) -> _SuspectedCodes | None:
    """The highest of some sorted values, if they end in a code and stand apart from all the rest."""
    highest = ordered[-1]
    if highest < 0 or not _looks_like_a_code(highest):
        return None
    # Related codes begin after the widest gap near the top. In 1, 2, 42, 95, 97, 99, they are 95, 97 and 99.
    distinct = np.unique(ordered)
    gaps_below = np.diff(distinct, prepend=distinct[0])
    n_others = int(np.argmax(np.where(distinct >= highest - _RANGE_OF_RELATED_CODES, gaps_below, 0)))
    if n_others < 2:
        return None
    codes = distinct[n_others:].tolist()
    rest = ordered[ordered < codes[0]]
    n_coded = len(ordered) - len(rest)
    if n_coded < thresholds.MIN_ROWS_IN_HEAP:
        return _lone_codes(codes, rest)
    # Where most patients lie from 95 to 99, as in oxygen saturation, it is the others that stand apart.
    if n_coded > len(rest) and not _looks_like_a_code(codes[0]):
        return None
    return _heaped_codes(codes, rest)


def _heaped_codes(codes: list[float], rest: np.ndarray) -> _SuspectedCodes | None:
    """Judge ascending codes, which are on several rows, against the sorted values below them."""
    highest = codes[-1]
    gap = codes[0] - rest[-1]
    span = rest[-1] - rest[0]
    if gap > thresholds.DOUBTFUL_CODE_GAP * span:
        # A true 9 may lie far out in a count that has a long tail.
        has_long_tail = np.quantile(rest, thresholds.SCALE_TOP_QUANTILE) - rest[0] < span
        could_be_a_count = highest <= _ONE_DIGIT_CODE and has_long_tail
        return _SuspectedCodes(codes, is_certain=gap > thresholds.CERTAIN_CODE_GAP * span and not could_be_a_count)
    if highest > _ONE_DIGIT_CODE and gap > thresholds.NARROW_CODE_GAP * span:
        return _SuspectedCodes(codes, is_certain=False)
    return None


def _lone_codes(codes: list[float], rest: np.ndarray) -> _SuspectedCodes | None:
    """Judge ascending codes, which are on only a row or two, against the sorted values below them."""
    highest = codes[-1]
    gap = codes[0] - rest[-1]
    span = rest[-1] - rest[0]
    # A lone 9 stands out among yes/no answers only. A lone 99 may be a true extreme, which 999 hardly is.
    stands_out = highest > _ONE_DIGIT_CODE or span == 1
    if stands_out and gap > thresholds.LONE_CODE_GAP * span:
        return _SuspectedCodes(codes, is_certain=highest > _TWO_DIGIT_CODE)
    return None


def _code_below(ordered: np.ndarray, is_signed: bool) -> _SuspectedCodes | None:
    """The lowest of some sorted values, if it is zero or a negative code and stands apart from all the rest."""
    lowest = ordered[0]
    if not _is_zero_or_negative_code(lowest):
        return None
    rest = ordered[ordered > lowest]
    if not len(rest) or rest[0] == rest[-1]:
        return None
    n_coded = len(ordered) - len(rest)
    gap = rest[0] - lowest
    # Codes from -1 to -8 may be true changes, however far out they lie.
    if lowest <= -_ONE_DIGIT_CODE and gap > thresholds.CERTAIN_CODE_GAP * (rest[-1] - rest[0]):
        return _SuspectedCodes([lowest], is_certain=True)
    if is_signed or rest[0] < 0 or n_coded < thresholds.MIN_ROWS_OF_LOW_CODE:
        return None
    if lowest == 0:
        return _SuspectedCodes([lowest], is_certain=False) if _could_zero_mean_missing(n_coded, rest) else None
    return _negative_code(lowest, n_coded, rest)


def _is_zero_or_negative_code(value: float) -> bool:
    return value == 0 or (value < 0 and _looks_like_a_code(value))


def _negative_code(lowest: float, n_coded: int, rest: np.ndarray) -> _SuspectedCodes | None:
    """A column's only negative value, which `n_coded` rows hold, if it is no step of the scale of the sorted `rest`."""
    # On a scale of -1, 0, 1, the lowest value is one step from the next. A code is further.
    distinct = np.unique(rest)
    if rest[0] - lowest <= np.diff(distinct).min():
        return None
    is_positive_measurement = rest[0] > 0 and len(distinct) >= thresholds.MIN_VALUES_OF_MEASUREMENT
    return _SuspectedCodes([lowest], is_certain=is_positive_measurement and n_coded >= thresholds.MIN_ROWS_IN_HEAP)


def _lowest_expected(ordered: np.ndarray) -> float:
    """How far down sorted values reach, judged by their lower half alone, since the upper may have a long tail."""
    median = ordered[len(ordered) // 2]
    deviation = median - ordered[int(thresholds.ONE_DEVIATION_QUANTILE * len(ordered))]
    return float(median - thresholds.MAX_DEVIATIONS_BELOW_MEDIAN * deviation)


def _could_zero_mean_missing(n_zeros: int, positive: np.ndarray) -> bool:
    """Doses, counts and pack-years reach down towards zero. Glucose and blood pressure keep far from it."""
    if n_zeros >= len(positive):
        return False
    median = positive[len(positive) // 2]
    n_near_zero = np.searchsorted(positive, median / thresholds.NEAR_ZERO_DIVISOR)
    return bool(
        _lowest_expected(positive) > 0
        and n_near_zero < n_zeros / thresholds.ZEROS_PER_VALUE_NEAR_ZERO
        and len(np.unique(positive)) >= thresholds.MIN_VALUES_OF_MEASUREMENT
    )


def _far_values(ordered: np.ndarray, is_signed: bool) -> np.ndarray:
    """The few sorted values at either end that lie further from the rest than the rest lie from one another."""
    n_outer = thresholds.MAX_FAR_VALUES + len(ordered) // thresholds.ROWS_PER_FURTHER_FAR_VALUE
    rest = ordered[n_outer:-n_outer]
    if np.count_nonzero(np.diff(rest)) + 1 < thresholds.MIN_VALUES_OF_MEASUREMENT:
        return ordered[:0]
    low = rest[0]
    high = rest[-1]
    span = high - low
    if low > 0 and not is_signed:
        # The fences lie a factor of high / low beyond the rest, so that a laboratory value may have its long tail.
        # Near zero ratios mean little, so a low value must also be many deviations below the median.
        lower_fence = min(low * low / high, _lowest_expected(ordered))
        upper_fence = high * high / low
    else:
        lower_fence = low - thresholds.LONE_CODE_GAP * span
        upper_fence = high + thresholds.LONE_CODE_GAP * span
    return ordered[(ordered < lower_fence) | (ordered > upper_fence)]


def _unit_boundary(ordered: np.ndarray) -> float | None:
    """A value between two tight clusters of sorted positive values that are many times apart."""
    positive = ordered[ordered > 0]
    if len(positive) < thresholds.MIN_ROWS_FOR_TWO_UNITS or ordered[0] < 0:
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
        shift > np.log(thresholds.MIN_UNIT_FACTOR) and shift > thresholds.MIN_DEVIATIONS_BETWEEN_MEDIANS * wider
    )


def far_value_notes(findings: list[OddValues]) -> Iterator[str]:
    """A sentence that gives the rows of the lone far values. Reports repeat it, so it does not give the values."""
    with_far_values = [finding for finding in findings if len(finding.far_values)]
    if not with_far_values:
        return
    named = with_far_values[:_MAX_COLUMNS_WITH_FAR_VALUES_NAMED]
    places = [f"'{finding.column.name}' on {finding.rows_with(finding.far_values)}" for finding in named]
    if len(with_far_values) > len(named):
        places.append(f"others in {len(with_far_values) - len(named):,} more columns")
    yield (
        f"Some values lie far from the rest of their column, and were used as they are: {'; '.join(places)}. "
        "Correct or empty any that is a typing error."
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
    codes = " or ".join(number_text(code) for code in first.doubtful_codes)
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
    """The entry that keeps a column's values. `as_is` ends the search for codes, so the certain codes are listed."""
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
