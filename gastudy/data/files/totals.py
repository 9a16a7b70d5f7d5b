"""The rows among and below the patients that are no patient's: headings, totals and footnotes."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from gastudy.data.files.cells import BLANK, NUMBER, QUANTITY, WORD
from gastudy.data.files.grid import TOP_ROWS, Grid
from gastudy.data.files.labels import caseless

_SUMMARY = re.compile(
    r"(?:(?:grand |sub-? ?)?totals?(?: \w+)?|sum|means?|averages?|avg|median|sd|std|stdev"
    r"|min|max|minimum|maximum|count|overall|(?:genel )?toplam|ortalama|итого|всего|среднее"
    r"|合计|总计|平均值?|summe|gesamt|mittelwert|moyenne)(?: ?[:(±].*)?"
)
_FOOT_ROWS = 30
_FEWEST_TO_SUM = 5


def totals_and_notes(grid: Grid, body: np.ndarray, filled: np.ndarray, numeric: np.ndarray) -> np.ndarray:
    """Mark the rows that are no patient's."""
    extra = np.zeros(len(body), dtype=bool)
    width = np.count_nonzero(grid.kinds[body[:TOP_ROWS]].any(axis=0))
    if width < 2:
        return extra
    # Within the table, only a heading or a subtotal that leaves no doubt.
    for position in np.flatnonzero(filled[body] == 1)[: 10 * TOP_ROWS]:
        extra[position] = width > 2 and _is_note(grid, body[position], numeric)
    first = int(np.argmax(grid.kinds[body[0]] != BLANK))
    if numeric[first]:
        for position in np.flatnonzero(grid.kinds[body, first] > QUANTITY)[: 10 * TOP_ROWS]:
            extra[position] |= _is_summary(grid, body[position], body[:0])
    for position in range(len(body) - 1, max(len(body) - _FOOT_ROWS, 0), -1):
        row, above = body[position], body[:position]
        out_of_place = 2 * filled[row] <= width or (numeric & (grid.kinds[row] > QUANTITY)).any()
        footnote = out_of_place and _is_note(grid, row, numeric) and not shares_a_word(grid, row, above)
        if footnote or (position >= _FEWEST_TO_SUM and (_is_summary(grid, row, above) or _adds_up(grid, row, above))):
            extra[position] = True
        elif not extra[position]:
            break
    return extra


def _is_note(grid: Grid, row: int, numeric: np.ndarray) -> bool:
    """Whether a row is prose: it opens with a phrase, or a word where numbers belong, and holds no measurements."""
    kinds = grid.kinds[row]
    first = np.argmax(kinds != BLANK)
    if kinds[first] <= QUANTITY:
        return False
    opening = grid.vocabulary.texts[grid.codes[row, first]]
    if NUMBER in kinds:
        return np.count_nonzero(kinds) == 2 and opening.endswith((":", "="))
    return bool(numeric[first]) or " " in opening or not opening[0].isalnum()


def _is_summary(grid: Grid, row: int, above: np.ndarray) -> bool:
    """Whether a row is labelled Total, Mean or the like, and no patient has such a label (a total gastrectomy)."""
    columns = np.flatnonzero(grid.kinds[row] > QUANTITY)
    if not len(columns) or shares_a_word(grid, row, above):
        return False
    label, others = grid.texts(row)[columns[0]], grid.texts(above, int(columns[0]))
    if not _SUMMARY.fullmatch(caseless(label)):
        return False
    # In a column of names or initials, Max, Min or SD is a patient unless the figures say otherwise.
    if len(label) <= 3 and label.isascii() and np.count_nonzero(grid.kinds[above, columns[0]] == WORD) > len(above) / 2:
        patients = above[[not _SUMMARY.fullmatch(caseless(text)) for text in others]]
        return _matches(grid, row, patients, (np.nanmax, np.nanmin, np.nansum, np.nanmean, _sd), 0.02).mean() > 0.5
    return True


def _adds_up(grid: Grid, row: int, above: np.ndarray) -> bool:
    """Whether a row without a label holds the sums of most columns, or the mean or a count of every one."""
    sums = _matches(grid, row, above, [np.nansum], 1e-3, fewest=2)
    if sums.sum() > max(1, len(sums) / 2):
        return True
    wordless = not (grid.kinds[row] > QUANTITY).any()
    # Zeros and ones are more likely a patient with few symptoms than a count of blanks.
    summaries = (np.nanmean, _count) if set(grid.texts(row)) <= {"0", "1", ""} else (np.nanmean, _count, _blanks)
    return wordless and any(
        len(found := _matches(grid, row, above, [how], 1e-3)) > 2 and found.all() for how in summaries
    )


def _matches(
    grid: Grid, row: int, above: np.ndarray, summaries: Sequence[Callable], tolerance: float, fewest: int = 3
) -> np.ndarray:
    """Whether each of the row's first numbers is such a summary of its column, where that has `fewest` values."""
    written = np.fmin(grid.vocabulary.with_point, grid.vocabulary.with_comma)
    found, rows = [], np.append(above, row)
    for column in np.flatnonzero(grid.kinds[row] == NUMBER)[:20]:
        values = np.fmin(grid.numbers[rows, column], written[grid.codes[rows, column]])
        known = values[:-1][np.isfinite(values[:-1])]
        if len(np.unique(known)) >= fewest and np.count_nonzero(known) > 2:
            found.append(np.isclose([how(values[:-1]) for how in summaries], values[-1], rtol=tolerance).any())
    return np.array(found or [False])


def _sd(values: np.ndarray) -> float:
    return float(np.nanstd(values, ddof=1))


def _blanks(values: np.ndarray) -> int:
    return int(np.isnan(values).sum())


def _count(values: np.ndarray) -> int:
    return len(values) - _blanks(values)


def shares_a_word(grid: Grid, row: int, others: np.ndarray) -> bool:
    """Whether one of a row's words also occurs in its column in other rows, as a patient's sex or diagnosis would."""
    words = np.flatnonzero(grid.kinds[row] > NUMBER)
    return bool((grid.codes[np.ix_(others[others != row], words)] == grid.codes[row, words]).any())
