"""The largest tables that gastudy reads. Anything past them is refused before it fills the memory."""

from gastudy.errors import InputError

# Of a file.
MAX_ROWS = 1_000_000
MAX_COLUMNS = 50_000
MAX_CELLS = 50_000_000
MAX_BYTES = 1_000_000_000

# Of a column: as a categorical feature, as a target, and for breaking the results down.
MAX_LEVELS = 1_000
MAX_CLASSES = 50
MAX_SUBGROUP_LEVELS = 20

# A table right at a limit still has a header, and may have titles and footnotes.
_SPARE_ROWS = 100


def check_shape(source: str, rows: int, columns: int = 1) -> None:
    """Refuse a grid with too many rows, columns or cells."""
    rows_of_data = rows - _SPARE_ROWS
    if rows_of_data > MAX_ROWS or columns > MAX_COLUMNS or rows_of_data * columns > MAX_CELLS:
        by_columns = f" by {columns:,} columns" if columns > 1 else ""
        raise InputError(
            f"{source} reaches {rows:,} rows{by_columns}, past the limit of {MAX_ROWS:,} rows, "
            f"{MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells. Copy the part that the study needs into a new file."
        )


def check_bytes(source: str, size: int) -> None:
    """Refuse a file, or the unpacked contents of a workbook, that is too large."""
    if size > MAX_BYTES:
        raise InputError(
            f"{source} holds {size / 1e6:,.0f} MB of data, past the limit of {MAX_BYTES / 1e6:,.0f} MB. "
            "Copy the part that the study needs into a new file."
        )
