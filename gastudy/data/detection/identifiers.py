"""Columns that measure nothing: IDs, row numbers, dates, free text and a database's own fields."""

import re
from typing import Literal

import numpy as np

from gastudy.data import thresholds
from gastudy.data.detection.names import hints_at
from gastudy.data.files.cells import NUMBER, QUANTITY, is_text, is_text_or_quantity
from gastudy.data.files.columns import Column
from gastudy.data.files.dates import holds_dates
from gastudy.data.files.labels import caseless
from gastudy.errors import InputError

PATIENT_IDS = "patient IDs or names"
_DATES = "dates or times"
_DAY_COUNTS = "dates as day counts, or IDs"
_RARE_LABELS = "text with many rare values, such as free text, names or IDs"

# What may point to a patient in a column: any value (IDs, names and free text), a date, or a rare label.
PersonalKind = Literal["ids", "dates", "rare labels"]

# For speed, the look of a column's texts is judged on this many, and most measurements show a decimal in fewer rows.
_SAMPLED_TEXTS = 1000
_ROWS_FOR_FIRST_LOOK = 50

_LETTER = re.compile(r"[^\W\d_]")
_NUMBER_WITH_OPTIONAL_LETTER = re.compile(r"\d+[a-dA-D]?")
_ZERO_PADDED_NUMBER = re.compile(r"0\d\d+")
_EMAIL_ADDRESS = re.compile(r"[^\s@]@[^\s@]+\.[^\W\d_]{2}")
_REDCAP_FIELD = re.compile(r"redcap_\w+|repeat (?:instrument|instance)|data access group|survey identifier")
_REDCAP_FORM_STATUS = re.compile(r"_complete$|^complete\?")
_REDCAP_COMPLETE = {"2", "complete"}
_REDCAP_STATES = {"0", "1", "incomplete", "unverified", *_REDCAP_COMPLETE}


def why_no_measurement(column: Column) -> str | None:
    """The reason to leave a column out for what it is, or None."""
    if column.kind == "date":
        return _DATES
    if is_named_as_patients(column):
        return PATIENT_IDS
    if column.kind == "number":
        if reason := _why_numbers_measure_nothing(column):
            return reason
        if not is_code_list(column):
            return None
    return _why_labels_measure_nothing(column)


def personal_kind(column: Column) -> PersonalKind | None:
    """Which of a column's values may point to a patient, if any."""
    reason = why_no_measurement(column)
    if reason is None:
        return None
    kind_of_reason: dict[str, PersonalKind] = {_DATES: "dates", _DAY_COUNTS: "dates", _RARE_LABELS: "rare labels"}
    return kind_of_reason.get(reason, "ids")


def are_initials(column: Column) -> bool:
    """Whether a column's texts have no digits and, as a rule, only two or three letters."""
    texts = distinct_texts(column)[:_SAMPLED_TEXTS]
    if not texts or any(character.isdigit() for text in texts for character in text):
        return False
    return bool(np.median([len(_LETTER.findall(text)) for text in texts]) <= thresholds.INITIALS_MAX_LETTERS)


def is_redcap_field(column: Column) -> bool:
    """Whether REDCap added the column to an export. The status of a form tells which patients had it filled in."""
    name = caseless(column.name)
    if _REDCAP_FORM_STATUS.search(name):
        states = {caseless(text).removesuffix(".0") for text in distinct_texts(column)}
        return states <= _REDCAP_STATES and not states.isdisjoint(_REDCAP_COMPLETE)
    return _REDCAP_FIELD.fullmatch(name) is not None


def is_named_as_patients(column: Column) -> bool:
    """Whether the name is that of a patient ID, and the values could be one."""
    if not hints_at(column.name, "patient"):
        return False
    n_distinct = len(distinct_texts(column))
    if hints_at(column.name, "tag") and len(column.name) > thresholds.MAX_AMBIGUOUS_NAME_LENGTH:
        return n_distinct >= thresholds.MIN_VALUES_OF_NAMED_ID
    could_be_ids = column.kind != "number" or is_lettered(column) or whole_numbers(column) is not None
    return could_be_ids and n_distinct >= thresholds.MIN_VALUES_OF_VAGUELY_NAMED_ID


def is_nearly_unique_id(column: Column) -> bool:
    """Whether nearly every row has a code of its own, so that the few rows that share one are the same patient."""
    nearly_all_rows = thresholds.NEARLY_UNIQUE_SHARE * len(column.rows)
    if column.kind == "category":
        texts = distinct_texts(column)
        sample = texts[:_SAMPLED_TEXTS]
        return (
            len(texts) >= max(thresholds.MIN_HANDED_OUT_CODES, nearly_all_rows)
            and all(_LETTER.search(text) for text in sample)
            and bool(np.mean([text.count(" ") for text in sample]) < thresholds.MIN_SPACES_IN_FREE_TEXT)
        )

    values = whole_numbers(column)
    if values is None or len(values) < nearly_all_rows:
        return False
    distinct, counts = np.unique(values, return_counts=True)
    has_a_few_repeats = thresholds.NEARLY_UNIQUE_SHARE * len(values) <= len(distinct) < len(values)
    if not has_a_few_repeats:
        return False
    return _has_too_few_ties(distinct, len(values)) or _has_ties_beyond_chance(distinct, counts)


def is_lettered(column: Column) -> bool:
    """Whether some whole numbers have a letter added, as when two patients were given 207 and became 207a and 207b."""
    # The reader takes 207a for a quantity, with the unit `a`.
    if QUANTITY not in column.kinds or NUMBER not in column.kinds or is_text(column.kinds).any():
        return False
    return all(_NUMBER_WITH_OPTIONAL_LETTER.fullmatch(text) for text in distinct_texts(column))


def is_code_list(column: Column) -> bool:
    """Whether numbers stand for centres, wards or other things that have no order. Only the name can tell."""
    if not hints_at(column.name, "code") or whole_numbers(column) is None:
        return False
    return len(level_sizes(column)) >= thresholds.MIN_CODES_IN_CODE_LIST


def plain_numbers(column: Column) -> np.ndarray | None:
    """Each row's value, if the column holds nothing but numbers without units and missing values."""
    if column.kind != "number" or is_text_or_quantity(column.kinds).any():
        return None
    try:
        return column.numbers
    except InputError:
        # The column is refused later, if the study needs it.
        return None


def has_decimals(column: Column) -> bool:
    """Whether a column's first rows show plain numbers with decimals, as most measurements' do."""
    values = plain_numbers(column)
    return values is not None and bool((values[:_ROWS_FOR_FIRST_LOOK] % 1 > 0).any())


def whole_numbers(column: Column) -> np.ndarray | None:
    """The values that are not missing, if all are plain whole numbers from zero up."""
    values = plain_numbers(column)
    if values is None or has_decimals(column):
        return None
    known = values[~np.isnan(values)]
    if not len(known) or (known % 1).any() or known.min() < 0:
        return None
    return known


def are_long_numbers(distinct: np.ndarray) -> bool:
    """Whether sorted whole numbers have more digits than anyone measures, and about as many each."""
    lower, upper = quartiles(distinct)
    unrounded_share = np.mean(distinct % 10 > 0)
    return bool(
        lower >= thresholds.MIN_LONG_NUMBER
        and upper < thresholds.MAX_RATIO_AMONG_IDS * lower
        and unrounded_share > thresholds.MIN_UNROUNDED_SHARE
    )


def quartiles(ordered: np.ndarray) -> tuple[float, float]:
    """The lower and the upper quartile of sorted values, without interpolation."""
    return ordered[len(ordered) // 4], ordered[3 * len(ordered) // 4]


def distinct_texts(column: Column) -> list[str]:
    """The different texts of the cells that are not missing."""
    return column.distinct(column.is_filled)


def level_sizes(column: Column) -> np.ndarray:
    """The number of rows that hold each text."""
    codes, _ = column.factorized
    sizes = np.bincount(codes[column.is_filled])
    return sizes[sizes > 0]


def _holds_lone_sentences(column: Column) -> bool:
    """Whether most of the different texts are sentences that were written for one row."""
    texts = distinct_texts(column)
    lone_texts = [text for text, size in zip(texts, level_sizes(column), strict=True) if size == 1]
    n_sentences = sum(text.count(" ") >= thresholds.MIN_SPACES_IN_SENTENCE for text in lone_texts)
    return n_sentences >= thresholds.MIN_FREE_TEXTS and n_sentences > thresholds.FREE_TEXT_UNIQUE_SHARE * len(texts)


def _why_labels_measure_nothing(column: Column) -> str | None:
    if _is_free_text(column):
        return "free text, names or IDs"
    if any(_EMAIL_ADDRESS.search(text) for text in distinct_texts(column)[:_SAMPLED_TEXTS] if "@" in text):
        return "e-mail addresses"
    if _has_many_rare_levels(column):
        return _RARE_LABELS
    return None


def _is_free_text(column: Column) -> bool:
    sizes = level_sizes(column)
    never_repeat = len(sizes) == sizes.sum() >= thresholds.MIN_ROWS_OF_UNIQUE_TEXT
    return bool(hints_at(column.name, "text") or never_repeat or _holds_lone_sentences(column))


def _has_many_rare_levels(column: Column) -> bool:
    """No model can learn from rare levels, but it can recognise a patient by one, and the report would print them."""
    sizes = level_sizes(column)
    n_rows = sizes.sum()
    enough_rows = np.clip(
        n_rows / thresholds.RARE_LEVEL_ONE_IN, thresholds.RARE_LEVEL_MIN_ROWS, thresholds.RARE_LEVEL_MAX_ROWS
    )
    rare_sizes = sizes[sizes < enough_rows]
    is_long_list = len(sizes) > thresholds.MAX_LEVELS_OF_SHORT_LIST
    is_mostly_rare = rare_sizes.sum() > thresholds.MAX_SHARE_IN_RARE_LEVELS * n_rows
    return bool(len(rare_sizes) > thresholds.MAX_RARE_LEVELS or (is_long_list and is_mostly_rare))


def _why_numbers_measure_nothing(column: Column) -> str | None:
    values = whole_numbers(column)
    if values is None:
        return None
    is_named_as_dates = values.min() > thresholds.MAX_YEAR_OR_DURATION and hints_at(column.name, "date")
    if is_named_as_dates or holds_dates(column):
        return _DATES
    if _are_spreadsheet_days(values):
        return _DAY_COUNTS

    # For speed: a narrow range has no room for IDs.
    if len(values) > thresholds.MAX_ROWS_PER_ID * (np.ptp(values) + 1):
        return None
    distinct = np.unique(values)
    if _are_row_numbers(values, distinct, column.name):
        return "row numbers or IDs"
    if _are_padded_or_long_ids(column, values, distinct):
        return "IDs"
    return None


def _are_spreadsheet_days(values: np.ndarray) -> bool:
    """Whether whole numbers are dates as a spreadsheet counts them. Round ones are more likely prices or doses."""
    if values.min() < thresholds.FIRST_SPREADSHEET_DAY or values.max() > thresholds.LAST_SPREADSHEET_DAY:
        return False
    unrounded = np.unique(values[values % 10 > 0])
    return len(unrounded) > thresholds.MAX_LEVELS_OF_SHORT_LIST


def _are_row_numbers(values: np.ndarray, distinct: np.ndarray, name: str) -> bool:
    """Whether whole numbers all differ, and do so because they were handed out."""
    if len(distinct) < len(values):
        return False
    are_rising = bool((np.diff(values) > 0).all())
    if hints_at(name, "tag") and (are_rising or _are_close_or_high(distinct)):
        return True
    is_in_series = are_rising or np.ptp(values) < len(values)
    count_from_the_start = is_in_series and distinct[0] <= thresholds.MAX_FIRST_SERIAL_NUMBER
    if count_from_the_start and len(values) >= thresholds.MIN_ROWS_TO_SEE_ROW_NUMBERS:
        return True
    return _has_too_few_ties(distinct, len(values))


def _are_close_or_high(distinct: np.ndarray) -> bool:
    """Whether sorted numbers under a name such as `No` lie close together, or are all high and about as long."""
    lie_close = np.ptp(distinct) < thresholds.MAX_RANGE_PER_ROW_NUMBER * len(distinct)
    are_as_long = distinct[-1] < thresholds.MAX_RATIO_AMONG_IDS * np.median(distinct)
    return bool(lie_close or (distinct[0] >= thresholds.MIN_SCATTERED_ID and are_as_long))


def _are_padded_or_long_ids(column: Column, values: np.ndarray, distinct: np.ndarray) -> bool:
    """Whether whole numbers that mostly differ are written as 007, or are too long for a measurement."""
    if len(distinct) <= max(thresholds.MAX_LEVELS_OF_SHORT_LIST, len(values) / thresholds.MAX_ROWS_PER_ID):
        return False
    as_typed = set(column.grid.vocabulary.texts[column.codes[:_SAMPLED_TEXTS]])
    if any(_ZERO_PADDED_NUMBER.fullmatch(text) for text in as_typed):
        return True
    if not are_long_numbers(distinct):
        return False
    lowest = distinct[0]
    share_a_prefix = (
        lowest >= thresholds.MIN_ID_WITH_SHARED_PREFIX
        and distinct[-1] < thresholds.MAX_RATIO_WITH_SHARED_PREFIX * lowest
    )
    return hints_at(column.name, "tag") or bool(lowest >= thresholds.MIN_NATIONAL_ID or share_a_prefix)


def _has_too_few_ties(distinct: np.ndarray, n_values: int) -> bool:
    """Whether a measurement as dense in its range would repeat its values far more often."""
    n_possible = np.ptp(distinct) + 1
    # Of n uniform draws from m values, about m (1 - exp(-n / m)) differ.
    expected_distinct = -n_possible * np.expm1(-n_values / n_possible)
    expected_ties = n_values - expected_distinct
    ties = n_values - len(distinct)
    return bool(
        distinct[-1] > thresholds.MAX_AGE
        and expected_ties >= thresholds.MIN_EXPECTED_TIES
        and ties <= thresholds.MAX_SHARE_OF_EXPECTED_TIES * expected_ties
    )


def _has_ties_beyond_chance(distinct: np.ndarray, counts: np.ndarray) -> bool:
    """Whether long numbers recur exactly, though hardly any two are even close."""
    is_unrounded = distinct % thresholds.ROUNDING_STEP > 0
    n_recurring = np.count_nonzero((counts > 1) & is_unrounded)
    # Two values that lie g apart would have been equal with a chance of about 1 / g, so those chances add up to the
    # number of ties to expect.
    gaps = np.maximum(np.diff(distinct), thresholds.ROUNDING_STEP)
    expected = np.sum(1 / gaps)
    needed = max(thresholds.MIN_RECURRING_IDS, thresholds.RECURRENCE_OVER_CHANCE * expected)
    return are_long_numbers(distinct) and bool(n_recurring >= needed)
