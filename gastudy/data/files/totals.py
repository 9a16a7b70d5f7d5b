"""The rows among and below the patients that are not patients: headings, totals and footnotes."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from gastudy.data import thresholds
from gastudy.data.files.cells import BLANK, NUMBER, WORD, is_text, is_text_or_quantity
from gastudy.data.files.grid import TOP_ROWS, Grid
from gastudy.data.files.labels import caseless

_SUMMARY_LABEL = re.compile(
    r"(?:(?:grand |sub-? ?)?totals?(?: \w+)?|sum|means?|averages?|avg|median|sd|std|stdev"
    r"|min|max|minimum|maximum|count|overall|(?:genel )?toplam|ortalama|итого|всего|среднее"
    r"|合计|总计|平均值?|summe|gesamt|mittelwert|moyenne)(?: ?[:(±].*)?"
)
# No more rows within a table are examined than this, which keeps a large one quick to read.
_MOST_ROWS_EXAMINED = 1000

# A figure that sums up a column's values, among which NaN means missing.
_Statistic = Callable[[np.ndarray], float]


def totals_and_notes(grid: Grid, body: np.ndarray, n_filled: np.ndarray, is_numeric: np.ndarray) -> np.ndarray:
    """Mark the rows of `body` that are not patients.

    Parameters
    ----------
    grid : Grid
    body : int array
        The grid's rows below the header.
    n_filled : int array of shape (grid rows,)
        The number of filled cells in each row.
    is_numeric : bool array of shape (grid columns,)
        Which columns hold mostly numbers.
    """
    is_used_column = (grid.kinds[body[:TOP_ROWS]] != BLANK).any(axis=0)
    width = int(np.count_nonzero(is_used_column))
    if width < 2:
        return np.zeros(len(body), dtype=bool)

    # Within the table, only a heading or a subtotal that leaves no doubt is skipped.
    is_extra = _subtotals(grid, body, is_numeric)
    if width >= thresholds.HEADING_MIN_TABLE_COLUMNS:
        is_extra |= _headings(grid, body, n_filled, is_numeric)

    # At its foot, rows are skipped from the last one upward, until one is a patient's. The first row always stays.
    first_of_footer = max(len(body) - thresholds.FOOTER_ROWS, 0) + 1
    for index in reversed(range(first_of_footer, len(body))):
        row = body[index]
        above = body[:index]
        is_narrow = n_filled[row] <= thresholds.FOOTNOTE_MAX_FILLED_SHARE * width
        is_extra[index] |= (
            _is_footnote(grid, row, above, is_narrow, is_numeric)
            or _is_total(grid, row, above)
            or _restates_total(grid, row, above)
        )
        if not is_extra[index]:
            break
    return is_extra


def shares_a_word(grid: Grid, row: int, others: np.ndarray) -> bool:
    """Whether one of a row's words also occurs in its column in other rows, as a patient's sex or diagnosis would."""
    word_columns = np.flatnonzero(is_text_or_quantity(grid.kinds[row]))
    other_rows = others[others != row]
    other_codes = grid.codes[np.ix_(other_rows, word_columns)]  # (other rows, word columns)
    return bool((other_codes == grid.codes[row, word_columns]).any())


def _headings(grid: Grid, body: np.ndarray, n_filled: np.ndarray, is_numeric: np.ndarray) -> np.ndarray:
    """Mark the rows that hold a single cell of prose."""
    is_heading = np.zeros(len(body), dtype=bool)
    for index in np.flatnonzero(n_filled[body] == 1)[:_MOST_ROWS_EXAMINED]:
        is_heading[index] = _is_prose(grid, body[index], is_numeric)
    return is_heading


def _subtotals(grid: Grid, body: np.ndarray, is_numeric: np.ndarray) -> np.ndarray:
    """Mark the rows with a label such as Total in a first column that otherwise holds numbers."""
    is_subtotal = np.zeros(len(body), dtype=bool)
    first_column = _first_filled_column(grid, body[0])
    if is_numeric[first_column]:
        no_rows = np.array([], dtype=int)
        for index in np.flatnonzero(is_text(grid.kinds[body, first_column]))[:_MOST_ROWS_EXAMINED]:
            is_subtotal[index] = _is_labelled_summary(grid, body[index], above=no_rows)
    return is_subtotal


def _first_filled_column(grid: Grid, row: int) -> int:
    return int(np.argmax(grid.kinds[row] != BLANK))


def _is_footnote(grid: Grid, row: int, above: np.ndarray, is_narrow: bool, is_numeric: np.ndarray) -> bool:
    """Whether a row is prose that does not have the shape of a patient's row."""
    has_word_for_number = (is_numeric & is_text(grid.kinds[row])).any()
    if not (is_narrow or has_word_for_number):
        return False
    return _is_prose(grid, row, is_numeric) and not shares_a_word(grid, row, above)


def _is_prose(grid: Grid, row: int, is_numeric: np.ndarray) -> bool:
    """Whether a row opens with a phrase, a sign or a word where numbers belong, and holds no measurements."""
    kinds = grid.kinds[row]
    first_column = _first_filled_column(grid, row)
    if not is_text(kinds[first_column]):
        return False
    opening = grid.vocabulary.texts[grid.codes[row, first_column]]
    if NUMBER in kinds:
        # The only prose with a number is a pair of cells such as `n =` and `120`.
        return np.count_nonzero(kinds != BLANK) == 2 and opening.endswith((":", "="))
    return bool(is_numeric[first_column]) or " " in opening or not opening[0].isalnum()


def _is_total(grid: Grid, row: int, above: np.ndarray) -> bool:
    """Whether a row sums up those above it, by its label or by its figures."""
    if len(above) < thresholds.TOTAL_MIN_ROWS_ABOVE:
        return False
    return _is_labelled_summary(grid, row, above) or _holds_sums(grid, row, above) or _holds_means(grid, row, above)


def _restates_total(grid: Grid, row: int, above: np.ndarray) -> bool:
    """Whether a row is proportional to a row of totals just above it, as percentages are to counts."""
    previous = row - 1
    patients = above[above < previous]
    totals = _values(grid, previous, slice(None))
    figures = _values(grid, row, slice(None))
    in_both = np.isfinite(totals) & np.isfinite(figures)
    if not totals[in_both].any() or shares_a_word(grid, row, patients):
        return False
    factor = np.abs(figures[in_both]).sum() / np.abs(totals[in_both]).sum()
    if not np.allclose(figures[in_both], factor * totals[in_both], rtol=thresholds.RESTATED_TOTAL_TOLERANCE):
        return False
    return previous in grid.marks.summing_rows or _is_total(grid, previous, patients)


def _values(grid: Grid, rows: int | np.ndarray, columns: int | slice) -> np.ndarray:
    """These cells' stored or written numbers. The decimal mark is not settled yet, so `1,234` counts as 1.234."""
    codes = grid.codes[rows, columns]
    # `fmin` passes over NaN.
    written = np.fmin(grid.vocabulary.with_point[codes], grid.vocabulary.with_comma[codes])
    return np.fmin(grid.numbers[rows, columns], written)


def _is_labelled_summary(grid: Grid, row: int, above: np.ndarray) -> bool:
    """Whether a row is labelled Total, Mean or the like, and no patient has such a label (a total gastrectomy)."""
    text_columns = np.flatnonzero(is_text(grid.kinds[row]))
    if not len(text_columns) or shares_a_word(grid, row, above):
        return False
    label_column = int(text_columns[0])
    label = grid.texts(row)[label_column]
    if not _SUMMARY_LABEL.fullmatch(caseless(label)):
        return False

    may_be_a_name = len(label) <= thresholds.INITIALS_MAX_LETTERS and label.isascii()
    is_among_words = np.count_nonzero(grid.kinds[above, label_column] == WORD) > len(above) / 2
    if not (may_be_a_name and is_among_words):
        return True
    # In a column of names or initials, Max, Min or SD is a patient unless most of the figures say otherwise.
    is_patient = [not _SUMMARY_LABEL.fullmatch(caseless(text)) for text in grid.texts(above, label_column)]
    statistics: list[_Statistic] = [np.nanmax, np.nanmin, np.nansum, np.nanmean, _standard_deviation]
    matches = list(_matches(grid, row, above[is_patient], statistics, thresholds.LABELLED_SUMMARY_TOLERANCE))
    return matches.count(True) > len(matches) / 2


def _holds_sums(grid: Grid, row: int, above: np.ndarray) -> bool:
    """Whether a row holds the sums of most columns."""
    tolerance = thresholds.UNLABELLED_SUMMARY_TOLERANCE
    matches = list(_matches(grid, row, above, [np.nansum], tolerance, thresholds.SUM_MIN_DISTINCT_VALUES))
    n_sums = matches.count(True)
    return n_sums >= thresholds.UNLABELLED_SUMS_MIN_COLUMNS and n_sums > len(matches) / 2


def _holds_means(grid: Grid, row: int, above: np.ndarray) -> bool:
    """Whether a row without words holds every column's mean, or every column's count of values or of blanks."""
    if is_text(grid.kinds[row]).any():
        return False
    statistics: list[_Statistic] = [np.nanmean, _count_values]
    # Zeros and ones are more likely a patient with few symptoms than a count of blanks.
    if not set(grid.texts(row)) <= {"0", "1", ""}:
        statistics.append(_count_blanks)
    for statistic in statistics:
        matches = _matches(grid, row, above, [statistic], thresholds.UNLABELLED_SUMMARY_TOLERANCE)
        # A patient's row fails in its first columns, and the others are then never read.
        first_matches = list(islice(matches, thresholds.UNLABELLED_MEANS_MIN_COLUMNS))
        if first_matches.count(True) == thresholds.UNLABELLED_MEANS_MIN_COLUMNS and all(matches):
            return True
    return False


def _matches(
    grid: Grid,
    row: int,
    above: np.ndarray,
    statistics: Sequence[_Statistic],
    tolerance: float,
    fewest_distinct: int = thresholds.SUMMARY_MIN_DISTINCT_VALUES,
) -> Iterator[bool]:
    """For each of the row's first numbers, whether it is one of these statistics of the values `above` it.

    A column whose values are too few or too alike to be evidence is left out.
    """
    rows = np.append(above, row)
    for column in np.flatnonzero(grid.kinds[row] == NUMBER)[: thresholds.TOTAL_MAX_COLUMNS_COMPARED]:
        values = _values(grid, rows, column)
        values_above = values[:-1]
        known = values_above[np.isfinite(values_above)]
        # The first rows nearly always show enough different values, which saves sorting them all.
        is_varied = any(len(np.unique(part)) >= fewest_distinct for part in (known[:TOP_ROWS], known))
        if not is_varied or np.count_nonzero(known) < thresholds.TOTAL_MIN_NONZERO_VALUES:
            continue
        expected = [statistic(values_above) for statistic in statistics]
        yield bool(np.isclose(expected, values[-1], rtol=tolerance).any())


def _standard_deviation(values: np.ndarray) -> float:
    return float(np.nanstd(values, ddof=1))


def _count_blanks(values: np.ndarray) -> int:
    return int(np.count_nonzero(np.isnan(values)))


def _count_values(values: np.ndarray) -> int:
    return len(values) - _count_blanks(values)
