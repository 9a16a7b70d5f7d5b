"""Whether `1,234` is a little over one or over a thousand."""

from typing import TYPE_CHECKING

import numpy as np

from gastudy.data.files.cells import number_text

if TYPE_CHECKING:
    from gastudy.data.files.columns import Column


def decimal_mark(column: "Column", written: np.ndarray, unclear: np.ndarray) -> str:
    """Settle values such as `1,234`: by the column, the config, then the rest of the file. Never by a guess."""
    vocabulary, codes = column.grid.vocabulary, column.codes[written]
    proved = vocabulary.decimal_marks(codes)
    if len(proved) == 1:
        return proved.pop()
    if column.settings.decimal:
        return column.settings.decimal
    point, comma = vocabulary.with_point[codes], vocabulary.with_comma[codes]
    shown = {"point" if small else "comma" for small in np.abs(point[unclear]) < np.abs(comma[unclear])}
    in_file = column.grid.decimal_marks or ({"point"} if column.grid.delimiter == "," and shown == {"point"} else set())
    if not proved and len(shown) == 1:
        other = "comma" if shown == {"point"} else "point"
        as_decimals = np.fmin(np.abs(point), np.abs(comma))
        whole, are_thousands = as_decimals[~unclear], _are_thousands(as_decimals, unclear)
        if in_file == shown and not (are_thousands and np.median(whole) >= 100):
            return shown.pop()
        # Whatever wrote 950 without decimals would not have kept the zero of 1.250. But 999 may be a code.
        has_zero = any(text.endswith("0") for text in vocabulary.texts[codes[unclear]])
        if are_thousands and (in_file != shown or (has_zero and whole.min() < 990)):
            return other
        if other == "point" and in_file == {"point"} and column.grid.delimiter == ",":
            return "point"
        if other == "comma" and not in_file:
            return "point"
    first = int(np.argmax(unclear))
    raise column.error(
        int(written[first]),
        f"is {number_text(point[first])} with a decimal point and {number_text(comma[first])} with a decimal "
        "comma, and the file does not show which is meant. Set data.decimal to point or comma, or save the table "
        "as xlsx.",
    )


def has_thousands(column: "Column") -> bool:
    """Whether a cell such as `1.250`, which could be either, was read as over a thousand."""
    point, comma = column.grid.vocabulary.with_point[column.codes], column.grid.vocabulary.with_comma[column.codes]
    unclear = np.abs(point - comma) > 0
    return bool(unclear.any() and (np.abs(column.numbers) > np.fmin(np.abs(point), np.abs(comma)))[unclear].any())


def _are_thousands(as_decimals: np.ndarray, unclear: np.ndarray) -> bool:
    """Whether values such as `1.200` continue a run of whole numbers such as `950`."""
    whole = as_decimals[~unclear]
    return len(whole) > 0 and 100 <= whole.max() < 1000 and 10 * np.median(as_decimals[unclear]) < whole.max()
