"""SPSS, Stata and SAS files to a grid."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from gastudy.data.files.cells import QUANTITY, meaning, number_text
from gastudy.data.files.grid import Grid, builder_of_frame
from gastudy.data.files.labels import caseless, listing, tidy
from gastudy.data.files.limits import check_shape
from gastudy.errors import InputError

READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}

_NO_ANSWER = re.compile(
    r"(?:missing|refus|declined|prefer not).*|unknown|n/a|(?:don.?t|do not) know"
    r"|no (?:answer|response|data|information)"
    r"|not (?:measured|done|known|recorded|asked|answered|available|applicable|assessed|reported|stated|tested)"
)
_RESERVED_CODE = re.compile(r"-\d+|(?:7+|8+|9+)[6-9]")


def read_stat_file(path: Path, encoding: str | None) -> Grid:
    """Read a file's values. Codes for no answer are blanks, and a column whose codes all have labels shows these."""
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            f"{path.name}: reading SPSS, Stata and SAS files needs one more package. Run: pip install pyreadstat"
        ) from None
    read = getattr(pyreadstat, READERS[path.suffix.lower()])
    try:
        _, about = read(str(path), metadataonly=True, encoding=encoding)
        check_shape(path.name, about.number_rows or 0, about.number_columns or 0)
        frame, about = read(str(path), encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            f"{path.name} cannot be read as an SPSS, Stata or SAS file ({error}). Export it again, or save it as xlsx."
        ) from None
    builder, value_labels, notes = builder_of_frame(frame, path.name), {}, []
    for name, labels in about.variable_value_labels.items():
        position, labels = frame.columns.get_loc(name), {code: tidy(label) for code, label in labels.items()}
        absent = frame[name].isin(_without_answer(frame[name], labels))
        if absent.any():
            shown = listing(frame[name][absent].map(labels).unique().tolist())
            notes.append(f"In '{name}', the values labelled {shown} count as missing.")
        codes = frame[name].mask(absent)
        builder.put_column(1, position, codes.to_numpy())
        # A scale with labels at its ends alone, such as pain from 0 to 10, stays a number.
        if codes.dropna().isin(list(labels)).all():
            builder.put_column(1, position, codes.map(labels).to_numpy(dtype=object))
            # Where the labels are numbers themselves, they are the values and the codes mean nothing.
            if codes.dtype.kind not in "iuf" or all(meaning(label)[0] <= QUANTITY for label in labels.values()):
                continue
            builder.put_numbers(np.arange(1, len(frame) + 1), position, codes.to_numpy())
        value_labels[position] = {code: label for code, label in labels.items() if not isinstance(code, str)}
    return builder.finish(
        encoding=(about.file_encoding or "").lower() or None,
        value_labels=value_labels,
        ordinal={at for at, name in enumerate(frame) if about.variable_measure.get(name) == "ordinal"},
        notes=notes,
    )


def _without_answer(values: pd.Series, labels: Mapping[float | str, str]) -> list[float | str]:
    """The codes that stand for no value: by their label, or as a labelled -1 or 99 outside the measurements."""
    worded = [code for code, label in labels.items() if _NO_ANSWER.fullmatch(caseless(label))]
    measured = values[~values.isin(list(labels))].dropna()
    if measured.empty or values.dtype.kind not in "iuf":
        # Beside a single other label, Unknown is one of two answers.
        return worded if len(labels) - len(worded) != 1 or len(measured) else []
    low, high = measured.min(), measured.max()
    return worded + [
        code
        for code, label in labels.items()
        if not isinstance(code, str)
        and _RESERVED_CODE.fullmatch(number_text(float(code)))
        # The ends of a scale from -3 to 3, and "99 or more", are measurements.
        and (code < 0 <= low or code > high + 1 > 0)
        and -code not in labels
        and not re.search(r"\d|[<>]|\b(?:below|above|more|less|none|never)\b", caseless(label))
    ]
