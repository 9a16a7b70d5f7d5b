"""Columns that name a row or a patient, or tell a story, rather than measure something.

A name alone never condemns a column, since `NO` may be nitric oxide and `ID` iron deficiency: the values must agree.
"""

import re

import numpy as np

from gastudy.tables.cells import MISSING, NUMBER
from gastudy.tables.columns import Column
from gastudy.tables.labels import caseless

# These words name a patient by themselves. The others need a tag: PT alone is a clotting time.
_PATIENT = r"patient|subject|participant|person|hasta|пациента?|患者|病人"
_PERSON = rf"{_PATIENT}|pat|pt|subj|case|mother|woman|donor|sample|specimen|animal"
_RECORD = (
    r"record|rec|study|visit|encounter|admission|accession|chart|file|row|serial|seq|image|scan"
    r"|hospital|medical record|nhs|protocol|protokol|dosya|kayit|sira|tc|kimlik|истории(?: болезни)?|карты"
)
_TAG = r"id|identifier|no|nr|num|number|code|key|#|№|numarasi|номер|код|编号"
_PATIENT_NAME = re.compile(
    rf"{_PATIENT}|(?:{_PERSON}) ?(?:{_TAG}|name|adi|\w+ id)|(?:{_TAG}) ?(?:of )?(?:{_PERSON})"
    rf"|\w+ (?:{_PATIENT}) id|id|pid|mrn|ssn|usubjid|(?:full )?name"
    r"|(?:hospital|medical record|nhs|chart|record|study|protokol|dosya|(?:tc )?kimlik) ?(?:no|nr|number)"
    r"|(?:study|record) ?id|ad[ i]*soyadi?|фио|ф и о|姓名|住院号|病历号|病案号"
)
_RECORD_NAME = re.compile(
    rf"(?:{_RECORD}) ?(?:{_TAG})|(?:{_TAG}) ?(?:{_RECORD})|(?:.* )?(?:id|uid|uuid|guid)|id .*|row ?names?"
    r"|unnamed \d+|(?:tele)?phone(?: number)?|编号|序号"
)
_COUNTER_NAME = re.compile(rf"{_TAG}|n|s ?no|sn|index|idx|row|case|obs|order|sira|№ п п|column \d+")
_PLACE_NAME = re.compile(r"(?:site|cent(?:er|re)|hospital|clinic|doctor|surgeon|device|batch) ?id")
_TEXT_NAME = re.compile(r"(?:.* )?(?:notes?|comments?|remarks?|address|e ?mail)|(?:first|last|sur|fore|family) ?name")
_DATE_NAME = re.compile(r"\b(?:date|dob|datum|tarihi?|дата)\b|日期")
_QUANTITY_NAME = re.compile(r"\b(?:age|yas|alter|edad|возраст|(?:year|month|week|day|hour)s?|time|stay|score)\b|年龄")
_FEWEST_PATIENTS = 5
_SAMPLE = 1000


def why_no_measurement(column: Column) -> str | None:
    """The reason to leave a column out for what it is, or None."""
    if column.kind == "date":
        return "dates or times"
    if identifies_patients(column):
        return "patient IDs or names"
    name = _words(column.name)
    if column.kind == "number" and not (column.kinds > NUMBER).any():
        return _why_not_numbers(column, name)
    texts, filled = column.distinct(column.kinds > MISSING), np.count_nonzero(column.kinds > MISSING)
    distinct = len(set(map(caseless, texts)))
    if (_RECORD_NAME.fullmatch(name) and 2 * distinct > filled) or _PLACE_NAME.fullmatch(name):
        return "IDs"
    if column.kind == "number":
        return None
    wordy = sum(text.count(" ") for text in texts) >= 2 * len(texts)
    if _TEXT_NAME.fullmatch(name) or (2 * distinct > filled and (distinct > 10 or (wordy and distinct > 2))):
        return "free text, names or IDs"
    return "free text, names or IDs" if distinct == filled >= 8 else None


def identifies_patients(column: Column) -> bool:
    """Whether a column tells patients apart, by its name or by codes such as P001 and P002."""
    name = _words(column.name)
    named = bool(_PATIENT_NAME.fullmatch(name))
    if not named and column.kind != "category":
        return False
    distinct = column.distinct(column.kinds > MISSING)
    sample = distinct[:_SAMPLE]
    if named and " " in name:
        return len(distinct) > 2
    if named:
        return len(distinct) >= _FEWEST_PATIENTS and not any(re.fullmatch(r"\d+[.,]\d*[1-9]", text) for text in sample)
    skeletons = {re.sub(r"\d+", "0", text) for text in sample}
    padded = all(re.search(r"[^\W\d_].*\d\d", text) for text in sample)
    return len(distinct) >= 2 * _FEWEST_PATIENTS and len(skeletons) == 1 and padded and _is_serial(sample)


def names_a_quantity(column: Column) -> bool:
    """Whether the name is that of an age, a time or a score, which in a sorted table count up as patient numbers do."""
    return bool(_QUANTITY_NAME.search(_words(column.name)))


def _is_serial(codes: list[str]) -> bool:
    """Whether codes are more than the two-digit chapters of a code list, such as C18 and C50 for cancers."""
    return any(re.search(r"\d{3}|(?<![\d.])0\d", code) for code in codes)


def _words(name: str) -> str:
    """`patient id` for `PatientID`, `patient_id` and `Patient-ID.`"""
    return " ".join(re.findall(r"[^\W_]+|[#№]", caseless(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name))))


def _why_not_numbers(column: Column, name: str) -> str | None:
    values = column.numbers
    if (values[:100] % 1 > 0).any():
        return None
    values = values[~np.isnan(values)]
    if len(values) < 3 or (values != np.round(values)).any() or values.min() < 0:
        return None
    low, high = values.min(), values.max()
    if _PLACE_NAME.fullmatch(name) or (name.endswith(" id") and (high >= 1000 or (low <= 1 and high > 10))):
        return "IDs"
    if _DATE_NAME.search(name) and low > 3000:
        return "dates or times"
    # Every kind of ID below is nearly unique, which needs room.
    if len(values) > 2 * (high - low + 1) and high < 1e7:
        return None
    distinct = np.unique(values)
    if _are_dates(distinct):
        return "dates or times"
    unique = len(distinct) == len(values)
    if _RECORD_NAME.fullmatch(name) and len(distinct) > 0.9 * len(values):
        return "IDs"
    span = high - low + 1
    if unique and _COUNTER_NAME.fullmatch(name) and (span <= 2 * len(values) or _counts_up(values, name)):
        return "row numbers"
    # Measurements packed this densely would tie many times over. Ages are spared: a small table can have one of each.
    packed = len(values) ** 2 / (2 * span) >= 15 and high > 120
    if unique and (packed or (low <= 1 and span == len(values) >= 20)):
        return "row numbers or IDs"
    padded = any(re.fullmatch(r"0\d\d+", text) for text in set(column.grid.vocabulary.texts[column.codes[:_SAMPLE]]))
    long = low >= 1e7 and high < 10 * low and (distinct % 10).any()
    return "IDs" if len(distinct) > max(10, len(values) / 2) and (padded or long) else None


def _counts_up(values: np.ndarray, name: str) -> bool:
    """Whether a counter with gaps rises down the table. A column without a name might be ages in order."""
    return bool((np.diff(values) > 0).all()) and (values[0] <= 5 or not name.startswith("column"))


def _are_dates(distinct: np.ndarray) -> bool:
    """Whether whole numbers are dates written as 20240131."""
    month, day = distinct // 100 % 100, distinct % 100
    return bool(((distinct > 19e6) & (distinct < 21e6) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())
