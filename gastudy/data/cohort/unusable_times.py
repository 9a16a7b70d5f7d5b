"""The error for follow-up times that are blank or negative: where they come from, and what leaving them out does."""

import numpy as np

from gastudy.data.cohort.schema import Schema
from gastudy.data.files.columns import Column
from gastudy.data.files.table import SourceTable
from gastudy.errors import InputError
from gastudy.outcome.follow_up import CENSORED, EVENT

# Leaving rows out is harmless if it changes the share with the event by less than this share of itself.
_HARMLESS_CHANGE = 0.02


def refuse_unusable_times(time: Column, status: np.ndarray, table: SourceTable, schema: Schema) -> None:
    """Each fault has its own condition for `where`, and so its own step in the flow diagram."""
    sources = [table.find(name) for name in schema.sources(time.name)]
    cells = [table.column(name) for name in sources if name and name != time.name]
    faults = [
        (np.isnan(time.numbers), "", f"is_known(`{time.name}`)"),
        (time.numbers < 0, ", since it ends before it starts", f"`{time.name}` >= 0"),
    ]
    paragraphs = []
    for is_faulty, why, condition in faults:
        if not is_faulty.any():
            continue
        first, *others = np.flatnonzero(is_faulty).tolist()
        also = f" (nor {time.grid.places(time.rows[others])})" if others else ""
        sentences = [
            str(time.error(first, f"is no follow-up time{why}{also}.")),
            _source_cells(cells, first),
            _remedy(is_faulty, status, condition),
            _closing_date(time, is_faulty, status),
        ]
        paragraphs.append(" ".join(filter(None, sentences)))
    if paragraphs:
        raise InputError("\n".join(paragraphs))


def _source_cells(sources: list[Column], row: int) -> str:
    """A derived time has no cell of its own to correct."""
    cells = [f"'{one.name}' ({one.texts[row] if one.is_filled[row] else 'blank'})" for one in sources]
    return f"It is computed from {', '.join(cells)}." if cells else ""


def _remedy(is_faulty: np.ndarray, status: np.ndarray, condition: str) -> str:
    had_event = status == EVENT
    leaving_out = f"by adding '{condition}' to data.where"
    if is_faulty.all() or np.isclose(had_event[~is_faulty].mean(), had_event.mean(), rtol=_HARMLESS_CHANGE):
        return f"Correct these rows, or leave them out {leaving_out}."
    share_of_kept = had_event[~is_faulty].mean()
    return (
        f"Of these {is_faulty.sum():,} rows, {had_event[is_faulty].sum():,} had the event. Correct them if you can: "
        f"leaving them out {leaving_out} would take the share with the event from {had_event.mean():.1%} to "
        f"{share_of_kept:.1%}, and make every risk too {'high' if share_of_kept > had_event.mean() else 'low'}."
    )


def _closing_date(time: Column, is_faulty: np.ndarray, status: np.ndarray) -> str:
    """How to end the follow-up of patients who have no last contact, if that is what these rows are."""
    if not (np.isnan(time.numbers) & (status == CENSORED))[is_faulty].all():
        return ""
    return (
        "If any event would have been recorded, as in a register, they were followed until the data closed. In a "
        "formula, first_known(..., date('2024-12-31')) gives them such a day."
    )
