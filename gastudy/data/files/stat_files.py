"""SPSS, Stata and SAS files to a grid."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gastudy.data.files.cells import meaning, number_text
from gastudy.data.files.grid import NUMERIC_DTYPE_KINDS, Grid, GridBuilder, builder_of_frame
from gastudy.data.files.labels import caseless, listing, tidy
from gastudy.data.files.limits import check_shape
from gastudy.errors import InputError

if TYPE_CHECKING:
    from pyreadstat import metadata_container

# pyreadstat's function for each ending of a file's name.
_READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}

# Value labels that say that there is no value.
_NO_ANSWER = re.compile(
    r"(?:missing|refus|declined|prefer not).*|unknown|n/a|(?:don.?t|do not) know"
    r"|no (?:answer|response|data|information)"
    r"|not (?:measured|done|known|recorded|asked|answered|available|applicable|assessed|reported|stated|tested)"
)
# Some of those labels may also be a finding: a patient declined, refused surgery or has missing teeth.
_ALSO_A_FINDING = re.compile(r"missing .+|refus.*|declined.*")
# The codes that surveys keep for such answers: negative ones, and the likes of 77, 98 and 999.
_RESERVED_CODE = re.compile(r"-\d+|(?:7+|8+|9+)[6-9]")
# Value labels that describe an amount, such as "99 or more".
_AMOUNT = re.compile(r"\d|[<>]|\b(?:below|above|more|less|none|never)\b")

# The label of each of a column's codes.
_ValueLabels = Mapping[float | str, str]


def is_stat_file(path: Path) -> bool:
    """Whether a file is named as one of SPSS, Stata or SAS."""
    return path.suffix.lower() in _READERS


def read_stat_file(path: Path, encoding: str | None) -> Grid:
    """Read a file's values. Codes for no answer are blanks, and a column whose codes all have labels shows these."""
    frame, metadata = _read_frame(path, encoding)
    builder = builder_of_frame(frame, path.name)
    value_labels = {}
    notes = []
    for name, written_labels in metadata.variable_value_labels.items():
        labels: _ValueLabels = {code: tidy(label) for code, label in written_labels.items()}
        is_missing = frame[name].isin(_missing_codes(frame[name], labels))
        if is_missing.any():
            missing_labels = frame[name][is_missing].map(labels).unique().tolist()
            notes.append(f"In '{name}', the values labelled {listing(missing_labels)} count as missing.")
        position = frame.columns.get_loc(name)
        value_labels[position] = _put_labelled_column(builder, position, frame[name].mask(is_missing), labels)

    ordinal = {position for position, name in enumerate(frame) if metadata.variable_measure.get(name) == "ordinal"}
    file_encoding = metadata.file_encoding.lower() if metadata.file_encoding else None
    return replace(builder.finish(), encoding=file_encoding, value_labels=value_labels, ordinal=ordinal, notes=notes)


def _read_frame(path: Path, encoding: str | None) -> tuple[pd.DataFrame, "metadata_container"]:
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            f"{path.name}: reading SPSS, Stata and SAS files needs one more package. Run: pip install pyreadstat"
        ) from None
    read = getattr(pyreadstat, _READERS[path.suffix.lower()])
    try:
        _, metadata = read(str(path), metadataonly=True, encoding=encoding)
        check_shape(path.name, metadata.number_rows or 0, metadata.number_columns or 0)
        return read(str(path), encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            f"{path.name} cannot be read as an SPSS, Stata or SAS file ({error}). Export it again, or save it as xlsx."
        ) from None


def _put_labelled_column(
    builder: GridBuilder, position: int, codes: pd.Series, labels: _ValueLabels
) -> dict[float, str]:
    """Write a column that has value labels, and return the labels of the numeric codes that it still holds."""
    numeric_labels = {code: label for code, label in labels.items() if not isinstance(code, str)}
    builder.put_column(1, position, codes.to_numpy())
    # A scale with labels at its ends alone, such as pain from 0 to 10, stays a number.
    if not codes.dropna().isin(list(labels)).all():
        return numeric_labels

    builder.put_column(1, position, codes.map(labels).to_numpy(dtype=object))
    # Where the labels are numbers themselves, they are the values and the codes mean nothing.
    labels_are_numbers = not any(meaning(label).is_text for label in labels.values())
    if labels_are_numbers or codes.dtype.kind not in NUMERIC_DTYPE_KINDS:
        return {}
    builder.put_numbers(np.arange(1, len(codes) + 1), position, codes.to_numpy())
    return numeric_labels


def _missing_codes(values: pd.Series, labels: _ValueLabels) -> list[float | str]:
    """The codes that stand for no value: by their label, or as a labelled -1 or 99 outside the measurements."""
    by_label = [code for code, label in labels.items() if _NO_ANSWER.fullmatch(caseless(label))]
    measurements = values[~values.isin(list(labels))].dropna()
    if measurements.empty:
        return [code for code in by_label if not _is_an_answer(code, labels, by_label)]
    if values.dtype.kind not in NUMERIC_DTYPE_KINDS:
        return by_label
    lowest = measurements.min()
    highest = measurements.max()
    return by_label + [code for code in labels if _is_reserved_code(code, labels, lowest, highest)]


def _is_an_answer(code: float | str, labels: _ValueLabels, suspected: list[float | str]) -> bool:
    """Whether one of a category's `suspected` labels is a level like the others."""
    answers = [other for other in labels if other not in suspected]
    # Beside a single other label, Unknown is one of two answers.
    if len(answers) == 1:
        return True
    is_numbered_with_them = isinstance(code, str) or (code >= 0 and (code - 1 in answers or code + 1 in answers))
    return is_numbered_with_them and _ALSO_A_FINDING.fullmatch(caseless(labels[code])) is not None


def _is_reserved_code(code: float | str, labels: _ValueLabels, lowest: float, highest: float) -> bool:
    """Whether a labelled code such as -1 or 99 lies apart from measurements that run from `lowest` to `highest`."""
    if isinstance(code, str) or not _RESERVED_CODE.fullmatch(number_text(float(code))):
        return False
    lies_below = code < 0 <= lowest
    lies_above = code > highest + 1 > 0
    # The ends of a scale from -3 to 3, and "99 or more", are measurements.
    is_end_of_scale = -code in labels or _AMOUNT.search(caseless(labels[code])) is not None
    return (lies_below or lies_above) and not is_end_of_scale
