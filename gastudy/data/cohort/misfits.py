"""Whether a later table's column is what the study had under that name. One odd patient is no reason to ask."""

import unicodedata

import numpy as np

from gastudy.data.cohort.bands import is_band
from gastudy.data.cohort.questions import Answer, Question
from gastudy.data.cohort.schema import ColumnSchema, Schema, Spread
from gastudy.data.cohort.settings import ColumnSettings
from gastudy.data.files.cells import MISSING, QUANTITY
from gastudy.data.files.columns import Column
from gastudy.data.files.labels import caseless, listing
from gastudy.data.files.levels import band_order

# Heuristics. From this many rows, the fault is the column's; from this many, their median says something.
_FEWEST_ODD = 3
_FEWEST_FOR_MEDIAN = 20
# An unknown label this common, while a known one never occurs, is likely that one's other name.
_SHARE_IN_ITS_PLACE = 0.1
_FACTOR_IF_UNUSUAL = 1.5
_FACTOR_ANYWAY = 6
_BY_CHANCE = 0.01
_MOST_RECODED = 12


def misfit(name: str, column: Column, schema: Schema, said: ColumnSettings) -> Question | None:
    """The question that a column raises, if any. `said` is the user's dictionary entry for this very table."""
    known = schema.columns[name]
    filled = ~column.feature_category(known.levels).isna() if known.levels else column.kinds > MISSING
    if known.kind == "number" and not known.levels and (question := _words_for_numbers(name, column)):
        return question
    if said.as_is:
        return None
    if not filled.any():
        may_be_blank = known.is_tick or schema.entry(name).informative_missing or known.gaps ** len(filled) > _BY_CHANCE
        return None if may_be_blank or len(filled) < _FEWEST_ODD else _empty(name)
    if known.levels:
        return _unknown_labels(name, column, known)
    unit = known.written_unit or schema.entry(name).unit
    if unit and column.unit and _unit_key(column.unit) != _unit_key(unit) and "scale" not in said.model_fields_set:
        evidence = f"is written in {column.unit} here, and was in {unit} in the study."
        return Question(name, evidence, [_scale(name), _as_is(name, "If the two are one unit")])
    if unit == "%" and not column.unit and "scale" not in said.model_fields_set and _are_fractions(column, known):
        evidence = "has no value above 1, and was a percentage in the study."
        hundredfold = Answer("If 0.6 means 60%", ("columns", name, "scale"), 100)
        return Question(name, evidence, [hundredfold, _as_is(name, "If 0.6 means 0.6%")])
    return _far_values(name, column, known.spread, schema.entry(name).scale, said) if known.spread else None


def unknown_classes(name: str, labels: list[str], classes: tuple[str, ...]) -> Question:
    """The question for a target whose labels are not the study's."""
    verb = "is not one" if len(labels) == 1 else "are none"
    evidence = f"{listing(labels)} {verb} of the study's classes, {listing(classes)}."
    meaning = "Write the study's class in place of each CLASS, or null where the class is unknown"
    return Question(name, evidence, [_recode(name, meaning, labels, "CLASS")])


def _empty(name: str) -> Question:
    meaning = "If it was not measured, give every patient its usual value, which weakens the model"
    return Question(name, "is empty in every row. Fill it in if you can.", [_as_is(name, meaning)])


def _words_for_numbers(name: str, column: Column) -> Question | None:
    if column.kinds.max() <= QUANTITY and not column.has_limits:
        return None
    labels = column.distinct(column.kinds > MISSING)
    are_limits = all(label[0] in "<>≤≥" for label in labels) and band_order(labels)
    mostly_words = 2 * (column.kinds > QUANTITY).sum() > max((column.kinds > MISSING).sum(), _FEWEST_ODD)
    if column.value_labels or not (mostly_words or are_limits):
        return None
    meaning = "If each stands for a number, write it in place of NUMBER"
    evidence = f"holds labels such as {listing(labels, 4)}, where the study had numbers."
    return Question(name, evidence, [_recode(name, meaning, labels, "NUMBER")])


def _unknown_labels(name: str, column: Column, known: ColumnSchema) -> Question | None:
    counts = column.feature_category(known.levels).value_counts()
    unknown = counts[~counts.index.isin(known.levels)]
    share = unknown.sum() / counts.sum()
    if share and any(map(is_band, known.levels)) and column.kinds.max() <= QUANTITY:
        bands, numbers = list(known.levels), column.numbers
        evidence = f"holds numbers around {np.nanmedian(numbers):.3g}, where the study had the bands {listing(bands)}."
        meaning = "If the numbers are in another unit, write the factor in place of FACTOR"
        same = Answer("If the numbers are in the bands' unit", ("columns", name, "levels"), bands)
        return Question(
            name, evidence, [same, Answer(meaning, ("columns", name), {"levels": bands, "scale": "FACTOR"})]
        )
    replaces_one = share >= _SHARE_IN_ITS_PLACE and not set(known.levels) <= set(counts.index)
    if unknown.sum() < _FEWEST_ODD or not (share > 0.5 or replaces_one):
        return None
    labels = unknown.index.tolist()
    evidence = f"{share:.0%} of its values are {listing(labels, 6)}, where the study had {listing(known.levels)}."
    recode = _recode(name, "If they are other names for those, write the right one in place of LEVEL", labels, "LEVEL")
    otherwise = "count as they stand" if known.kind == "number" else "count as the commonest level"
    return Question(name, evidence, [recode, _as_is(name, f"If they are new, and may {otherwise}")])


def _far_values(name: str, column: Column, spread: Spread, carried: float, said: ColumnSettings) -> Question | None:
    values = column.numbers[~np.isnan(column.numbers)]
    if len(values) < _FEWEST_ODD or not _lie_far(values, spread):
        return None
    middle = float(np.median(values))
    scale = said.scale if "scale" in said.model_fields_set else carried
    evidence = (
        f"its values lie around {middle:.3g}{f' after `scale: {scale:g}`' if scale != 1 else ''}, but in the study "
        f"around {spread.middle:.3g}, and nine in ten from {spread.usual_low:g} to {spread.usual_high:g}."
    )
    answers = [_scale(name), _as_is(name, "If the unit is the same, and these patients really differ so")]
    crowded, counts = np.unique(values, return_counts=True)
    if 2 * counts.max() > len(values) and scale == 1:
        code = crowded[counts.argmax()]
        answers.append(Answer(f"If {code:g} means missing", ("columns", name, "missing"), [f"{code:g}"]))
    return Question(name, evidence, answers)


def _lie_far(values: np.ndarray, spread: Spread) -> bool:
    """Whether most values are far outside the study's, or so many are shifted by a factor that it cannot be chance."""
    low, high, middle = spread.usual_low, spread.usual_high, np.median(values)
    margin = (high - low) / 2
    far = (values > high + margin) | (values < (max(low - margin, low / 2) if low > 0 else low - margin))
    if len(values) < _FEWEST_FOR_MEDIAN:
        # A few very sick patients are far from the usual too.
        return (far & ((values < spread.low) | (values > spread.high))).mean() > 0.5
    factor = max(middle / spread.middle, spread.middle / middle) if min(spread.middle, middle) > 0 <= low else 1
    return far.mean() > 0.5 or factor >= (_FACTOR_ANYWAY if low <= middle <= high else _FACTOR_IF_UNUSUAL)


def _are_fractions(column: Column, known: ColumnSchema) -> bool:
    """A program that saves a sheet as text may write 0.6 for 60%, which lies well within a range from 0 to 100."""
    values = np.abs(column.numbers[~np.isnan(column.numbers)])
    return bool(known.spread and known.spread.middle > _FACTOR_ANYWAY and values.max() <= 1 and (values % 1).any())


def _unit_key(unit: str) -> str:
    return caseless(unicodedata.normalize("NFKC", unit)).replace("μ", "u").replace(" ", "")


def _scale(name: str) -> Answer:
    meaning = "If its unit is another, write what converts it to the study's in place of FACTOR"
    return Answer(meaning, ("columns", name, "scale"), "FACTOR")


def _as_is(name: str, meaning: str) -> Answer:
    return Answer(meaning, ("columns", name, "as_is"), True)


def _recode(name: str, meaning: str, labels: list[str], blank: str) -> Answer:
    return Answer(meaning, ("columns", name, "recode"), dict.fromkeys(labels[:_MOST_RECODED], blank))
