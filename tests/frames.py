"""Row filters for the tests. `DataFrame.query` would do, but it changes its engine wherever numexpr is installed."""


def rows_with(frame, **values):
    """The rows that have these values. `class_` stands for the column `class`."""
    for column, value in values.items():
        frame = frame[frame[column.removesuffix("_")] == value]
    return frame


def rows_without(frame, **values):
    """The rows that have none of these values."""
    for column, value in values.items():
        frame = frame[frame[column.removesuffix("_")] != value]
    return frame
