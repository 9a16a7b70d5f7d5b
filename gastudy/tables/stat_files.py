"""SPSS and Stata files to a grid."""

from pathlib import Path

from gastudy.errors import InputError
from gastudy.tables.grid import Grid, grid_of_frame
from gastudy.tables.limits import check_shape

SUFFIXES = {".sav", ".zsav", ".dta"}


def read_stat_file(path: Path, encoding: str | None) -> Grid:
    """Read a file's values, with its declared missing values as blanks and fully labelled codes as their labels."""
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            f"{path.name}: reading SPSS and Stata files needs one more package. Run: pip install pyreadstat"
        ) from None
    read = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
    try:
        _, about = read(str(path), metadataonly=True, encoding=encoding)
        check_shape(path.name, about.number_rows or 0, about.number_columns or 0)
        frame, about = read(str(path), encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            f"{path.name} cannot be read as an SPSS or Stata file ({error}). Export it again, or save it as xlsx."
        ) from None
    for name, labels in about.variable_value_labels.items():
        # A scale with labels at its ends alone, such as pain from 0 to 10, stays a number.
        if frame[name].dropna().isin(list(labels)).all():
            frame[name] = frame[name].map(labels)
        else:
            unknown = [code for code, label in labels.items() if label.lower() in {"missing", "unknown", "n/a"}]
            frame[name] = frame[name].mask(frame[name].isin(unknown))
    return grid_of_frame(frame, path.name, encoding=(about.file_encoding or "").lower() or None)
