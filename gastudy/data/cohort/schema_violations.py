"""Whether a later table's column is what the study had under that name.

A schema violation is a column of another kind, unit or set of levels. A dataset shift is one whose values lie far from
the study's, which is often another unit too. Either raises a question, but one odd patient is no reason to ask.
"""

import unicodedata

import numpy as np

from gastudy.data.cohort.bands import is_band
from gastudy.data.cohort.questions import Answer, Question
from gastudy.data.cohort.schema import ColumnSchema, Schema, Spread
from gastudy.data.cohort.settings import ColumnSettings
from gastudy.data.cohort.stray_words import stray_word_question, stray_words
from gastudy.data.files.cells import is_text
from gastudy.data.files.columns import Column
from gastudy.data.files.labels import caseless, listing
from gastudy.data.files.levels import band_order

# These heuristics decide only whether to ask; none of them discards anything.
# From this many odd rows on, the fault is the column's and not a patient's.
_FEWEST_ODD_ROWS = 3
# From this many values on, their median says something.
_FEWEST_FOR_A_MEDIAN = 20
# An unknown label this common, while a known one never occurs, is likely that one's other name.
_SHARE_OF_A_RENAMED_LEVEL = 0.1
# The median has shifted if it differs from the study's by the smaller factor and lies outside the study's usual range,
# or if it differs by the larger factor, wherever it lies.
_SHIFT_OUTSIDE_USUAL_RANGE = 1.5
_SHIFT_WITHIN_USUAL_RANGE = 6
# An empty column is no surprise if the study's share of missing values would give one with a greater chance than this.
_CHANCE_OF_AN_EMPTY_COLUMN = 0.01
# The most labels that a suggested `recode` lists.
_MOST_RECODED = 12


def find_violation(name: str, column: Column, schema: Schema, own_entry: ColumnSettings) -> Question | None:
    """The question that a column raises, if any. `own_entry` is the user's dictionary entry for this very table."""
    expected = schema.columns[name]
    if expected.kind == "number" and not expected.levels and _holds_labels(column):
        return _labels_for_numbers(name, column)
    if expected.kind == "number" and not expected.levels and (words := stray_words(column)):
        entry = schema.entry(name).model_copy(update=own_entry.model_dump(exclude_unset=True))
        return stray_word_question(column, words, entry)
    # Dates, and columns of which a formula only asks whether they are known, have no kind and nothing to compare.
    if own_entry.as_is or expected.kind is None:
        return None
    if _is_empty(column, expected):
        return _empty_column(name, len(column.rows), expected, schema.entry(name))
    if expected.levels:
        return _unknown_levels(name, column, expected)
    return _other_unit_or_shift(name, column, schema, own_entry)


def _other_unit_or_shift(name: str, column: Column, schema: Schema, own_entry: ColumnSettings) -> Question | None:
    """The question that a measurement raises, first by its unit and then by its values."""
    expected = schema.columns[name]
    if not own_entry.gives_scale:
        question = _other_unit(name, column, expected, expected.written_unit or schema.unit(name))
        if question is not None:
            return question
    if expected.spread is None:
        return None
    scale = own_entry.scale if own_entry.gives_scale else schema.entry(name).scale
    return _dataset_shift(name, column, expected.spread, scale)


def unknown_classes(name: str, labels: list[str], classes: tuple[str, ...]) -> Question:
    """The question for a target whose labels are not the study's."""
    verb = "is not one" if len(labels) == 1 else "are none"
    evidence = f"{listing(labels)} {verb} of the study's classes, {listing(classes)}."
    meaning = "Write the study's class in place of each CLASS, or null where the class is unknown"
    return Question(name, evidence, [_recode(name, meaning, labels, "CLASS")])


def _holds_labels(column: Column) -> bool:
    """Whether a column is mostly words, or nothing but limits that form bands, such as `<5` and `>=5`."""
    n_texts = np.count_nonzero(is_text(column.kinds))
    if column.value_labels or not (n_texts or column.has_limits):
        return False
    n_values = int(np.count_nonzero(column.is_filled))
    if n_texts > max(n_values, _FEWEST_ODD_ROWS) / 2:
        return True
    labels = column.distinct(column.is_filled)
    return all(label[0] in "<>≤≥" for label in labels) and band_order(labels) is not None


def _labels_for_numbers(name: str, column: Column) -> Question:
    labels = column.distinct(column.is_filled)
    evidence = f"holds labels such as {listing(labels, most=4)}, where the study had numbers."
    meaning = "If each stands for a number, write it in place of NUMBER"
    return Question(name, evidence, [_recode(name, meaning, labels, "NUMBER")])


def _is_empty(column: Column, expected: ColumnSchema) -> bool:
    if expected.levels:
        return bool(column.feature_category(expected.levels).isna().all())
    return not column.is_filled.any()


def _empty_column(name: str, n_rows: int, expected: ColumnSchema, study_entry: ColumnSettings) -> Question | None:
    blanks_have_a_meaning = expected.is_tick or study_entry.informative_missing
    chance_of_all_missing = expected.gaps**n_rows
    if blanks_have_a_meaning or chance_of_all_missing > _CHANCE_OF_AN_EMPTY_COLUMN or n_rows < _FEWEST_ODD_ROWS:
        return None
    meaning = "If it was not measured, impute it for every patient, which weakens the model"
    return Question(name, "is empty in every row. Fill it in if you can.", [_as_is(name, meaning)])


def _unknown_levels(name: str, column: Column, expected: ColumnSchema) -> Question | None:
    counts = column.feature_category(expected.levels).value_counts()
    unknown = counts[~counts.index.isin(expected.levels)]
    share = unknown.sum() / counts.sum()
    had_bands = any(is_band(level) for level in expected.levels)
    if share > 0 and had_bands and not is_text(column.kinds).any():
        return _numbers_for_bands(name, column, list(expected.levels))

    lacks_a_level = any(level not in counts.index for level in expected.levels)
    replaces_a_level = lacks_a_level and share >= _SHARE_OF_A_RENAMED_LEVEL
    if unknown.sum() < _FEWEST_ODD_ROWS or not (share > 0.5 or replaces_a_level):
        return None
    labels = unknown.index.tolist()
    evidence = (
        f"{share:.0%} of its values are {listing(labels, most=6)}, where the study had {listing(expected.levels)}."
    )
    if_kept = "count as they stand" if expected.kind == "number" else "be imputed"
    answers = [
        _recode(name, "If they are other names for those, write the right one in place of LEVEL", labels, "LEVEL"),
        _as_is(name, f"If they are new, and may {if_kept}"),
    ]
    return Question(name, evidence, answers)


def _numbers_for_bands(name: str, column: Column, bands: list[str]) -> Question:
    median = np.nanmedian(column.numbers)
    evidence = f"holds numbers around {median:.3g}, where the study had the bands {listing(bands)}."
    same_unit = Answer("If the numbers are in the bands' unit", ("columns", name, "levels"), bands)
    other_unit = Answer(
        "If the numbers are in another unit, write the factor in place of FACTOR",
        ("columns", name),
        {"levels": bands, "scale": "FACTOR"},
    )
    return Question(name, evidence, [same_unit, other_unit])


def _other_unit(name: str, column: Column, expected: ColumnSchema, study_unit: str | None) -> Question | None:
    if study_unit and column.unit and _unit_key(column.unit) != _unit_key(study_unit):
        evidence = f"is written in {column.unit} here, and was in {study_unit} in the study."
        return Question(name, evidence, [_scale(name), _as_is(name, "If the two are one unit")])
    if study_unit == "%" and not column.unit and _are_fractions(column, expected.spread):
        evidence = "has no value above 1, and was a percentage in the study."
        hundredfold = Answer("If 0.6 means 60%", ("columns", name, "scale"), 100)
        return Question(name, evidence, [hundredfold, _as_is(name, "If 0.6 means 0.6%")])
    return None


def _unit_key(unit: str) -> str:
    """A key that is the same for `µg / L` and `ug/l`."""
    return caseless(unicodedata.normalize("NFKC", unit)).replace("μ", "u").replace(" ", "")


def _are_fractions(column: Column, study: Spread | None) -> bool:
    """Whether percentages were saved as fractions. `_is_shifted` could miss it, as 0.6 lies between 0 and 100."""
    sizes = np.abs(_known_numbers(column))
    # Percentages that were small in the study may really all be under 1 here.
    if study is None or study.middle <= _SHIFT_WITHIN_USUAL_RANGE:
        return False
    return bool(sizes.max() <= 1 and (sizes % 1 != 0).any())


def _dataset_shift(name: str, column: Column, study: Spread, scale: float) -> Question | None:
    """The question for values far from the study's. They have been multiplied by `scale` already."""
    values = _known_numbers(column)
    if len(values) < _FEWEST_ODD_ROWS or not _is_shifted(values, study):
        return None
    after_scaling = f" after `scale: {scale:g}`" if scale != 1 else ""
    evidence = (
        f"its values lie around {float(np.median(values)):.3g}{after_scaling}, but in the study around "
        f"{study.middle:.3g}, and nine in ten from {study.usual_low:g} to {study.usual_high:g}."
    )
    answers = [_scale(name), _as_is(name, "If the unit is the same, and these patients really differ so")]
    distinct, counts = np.unique(values, return_counts=True)
    if counts.max() > len(values) / 2 and scale == 1:
        commonest = f"{distinct[counts.argmax()]:g}"
        answers.append(Answer(f"If {commonest} means missing", ("columns", name, "missing"), [commonest]))
    return Question(name, evidence, answers)


def _is_shifted(values: np.ndarray, study: Spread) -> bool:
    """Whether most values are far outside the study's, or their median has moved by more than chance allows."""
    # Far means beyond the usual range by half its width or, for a positive measurement, under half its lower end.
    margin = (study.usual_high - study.usual_low) / 2
    lower_fence = study.usual_low - margin
    if study.usual_low > 0:
        lower_fence = max(lower_fence, study.usual_low / 2)
    is_far = (values < lower_fence) | (values > study.usual_high + margin)
    if len(values) < _FEWEST_FOR_A_MEDIAN:
        # A few very sick patients are far from the usual too, so they must also be beyond anything that the study had.
        is_unprecedented = (values < study.low) | (values > study.high)
        return bool((is_far & is_unprecedented).mean() > 0.5)
    return bool(is_far.mean() > 0.5) or _median_has_shifted(float(np.median(values)), study)


def _median_has_shifted(median: float, study: Spread) -> bool:
    # A ratio of medians means something only for a measurement that is not negative.
    if median <= 0 or study.middle <= 0 or study.usual_low < 0:
        return False
    factor = max(median / study.middle, study.middle / median)
    is_usual = study.usual_low <= median <= study.usual_high
    return factor >= (_SHIFT_WITHIN_USUAL_RANGE if is_usual else _SHIFT_OUTSIDE_USUAL_RANGE)


def _known_numbers(column: Column) -> np.ndarray:
    return column.numbers[~np.isnan(column.numbers)]


def _scale(name: str) -> Answer:
    meaning = "If its unit is another, write what converts it to the study's in place of FACTOR"
    return Answer(meaning, ("columns", name, "scale"), "FACTOR")


def _as_is(name: str, meaning: str) -> Answer:
    return Answer(meaning, ("columns", name, "as_is"), True)


def _recode(name: str, meaning: str, labels: list[str], placeholder: str) -> Answer:
    return Answer(meaning, ("columns", name, "recode"), dict.fromkeys(labels[:_MOST_RECODED], placeholder))
