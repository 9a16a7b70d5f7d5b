"""Which of a formula's columns are dates, and whether their day or their month comes first."""

import math
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import yaml

from gastudy.data.cohort.date_arithmetic import MisusedDateError, ValueKind, adds_or_subtracts, kind_of_result
from gastudy.data.cohort.expressions import Expression
from gastudy.data.cohort.questions import Answer, OpenQuestions, Question
from gastudy.data.cohort.schema import ColumnSchema
from gastudy.data.files.columns import Column
from gastudy.data.files.dates import DateOrder, WrittenDates, holds_dates
from gastudy.data.files.labels import listing
from gastudy.data.files.table import SourceTable
from gastudy.errors import InputError

_WITH_POINTS = re.compile(r"\d\d?\. ?\d\d?\.")


class FormulaDates(NamedTuple):
    """The days in each of a formula's columns of dates, and the kind of value that it makes of them."""

    days: dict[str, np.ndarray]
    result: ValueKind


class DateReader:
    """Reads the dates of one table.

    Parameters
    ----------
    whole : SourceTable
        The table as the file has it. Any of its dates may show the order of day and month.
    declared : {"day_first", "month_first"} or None
        ``data.dates``.
    study : mapping
        For a later table, the study's columns.
    section : str or None
        Where a config, if any, answers a question.

    Attributes
    ----------
    orders : dict
        The columns that were read as dates, each with its order if that mattered.
    """

    def __init__(
        self, whole: SourceTable, declared: DateOrder | None, study: Mapping[str, ColumnSchema], section: str | None
    ) -> None:
        self._whole = whole
        self._declared = declared
        self._study = {whole.find(name) or name: column for name, column in study.items()}
        self._section = section
        self.orders: dict[str, DateOrder | None] = {}

    def is_date(self, column: Column) -> bool:
        """Whether a column holds dates. Its values decide only if the study never read the column."""
        return self._study[column.name].is_date if self._is_settled(column) else holds_dates(column)

    def in_formula(self, formula: Expression, column_of: Callable[[str], Column], key: str) -> FormulaDates:
        """Read a formula's dates, and refuse one that mixes them up with numbers."""
        columns = {term.column: column_of(term.column) for term in formula.terms.values() if term.label is None}
        dates = self._dates_among(columns, formula)
        try:
            result = kind_of_result(formula, dates)
        except MisusedDateError:
            # Dates such as 20150817 sort rightly as numbers, so `start >= 20150101` does what it says.
            are_numbers = all(columns[name].kind == "number" for name in dates)
            if are_numbers and not formula.has_fixed_date and not adds_or_subtracts(formula):
                return FormulaDates({}, "number")
            raise self._misuse(list(columns), dates, key) from None
        return FormulaDates({name: self.days(columns[name]) for name in dates}, result)

    def days(self, column: Column) -> np.ndarray:
        """A column's dates as days. Raises `OpenQuestions` if nothing tells its day from its month."""
        written = WrittenDates(column)
        order = self._declared or written.proven_order
        if order is None and len(written.ambiguous):
            order = self._order_of_table() or self._order_of_study(column, written)
            if order is None:
                raise OpenQuestions(column.grid.source, [_order_question(column, written)], self._section)
        self.orders[column.name] = order
        return written.days(order or "day_first")

    def _dates_among(self, columns: Mapping[str, Column], formula: Expression) -> list[str]:
        """The names of those of a formula's columns that hold dates."""
        dates = [name for name, column in columns.items() if self.is_date(column)]
        if dates or formula.has_fixed_date:
            # An empty column beside dates counts as dates too, such as the dates of death where nobody died.
            dates += [
                name for name, column in columns.items() if column.kind == "empty" and not self._is_settled(column)
            ]
        return dates

    def _is_settled(self, column: Column) -> bool:
        in_study = self._study.get(column.name)
        return in_study is not None and (in_study.is_date or in_study.kind == "number")

    def _order_of_table(self) -> DateOrder | None:
        """The order that the table's columns of dates prove, if they agree."""
        columns = [self._whole.column(name) for name in self._whole.positions]
        proven = {WrittenDates(column).proven_order for column in columns if column.kind == "date"} - {None}
        return proven.pop() if len(proven) == 1 else None

    def _order_of_study(self, column: Column, written: WrittenDates) -> DateOrder | None:
        """The study's order, where it is safe. Another computer may write 05/03/2015 either way, but not 05.03.2015."""
        in_study = self._study.get(column.name)
        have_points = all(_WITH_POINTS.match(text) for text in column.texts[written.ambiguous])
        return "day_first" if in_study and in_study.date_order == "day_first" and have_points else None

    def _misuse(self, names: list[str], dates: list[str], key: str) -> InputError:
        found = f"Dates are in {listing(dates)}." if dates else "None of these holds dates."
        return InputError(
            f"{self._whole.grid.source}: a formula of {listing(names)} mixes up dates and numbers ({key}). {found} "
            "A date can be taken from another, compared with one such as date('2024-12-31'), or have days added. "
            "If a spreadsheet shows dates as counts of days, format their cells as dates."
        )


def _order_question(column: Column, written: WrittenDates) -> Question:
    place = column.grid.place(column.rows[written.ambiguous[0]], column.position)
    evidence = f"its dates, such as that in {place}, may have the day or the month first."
    answers = [
        Answer("if 05/03/2015 is 5 March", ("dates",), "day_first"),
        Answer("if 05/03/2015 is 3 May", ("dates",), "month_first"),
    ]
    return Question(column.name, evidence, answers)


def advice_on_dates_as_target(column: Column) -> str:
    """How a column of dates, such as those of death, becomes an event and a follow-up time."""
    formulas = {
        "event": f"is_known(`{column.name}`)",
        "years": f"(first_known(`{column.name}`, `LAST SEEN`) - `START`) / 365.25",
    }
    settings = {"path": "TABLE", "target": "event", "time": "years", "horizon": 5, "derive": formulas}
    config = yaml.safe_dump({"data": settings}, sort_keys=False, allow_unicode=True, width=math.inf)
    return (
        "holds dates. If a date means that the event happened, and a blank that it has not, save these lines as "
        "study.yaml. Write your file in place of TABLE, the dates on which follow-up started and ended in place of "
        f"START and LAST SEEN, and the horizon in years.\n\n{config}\nThen run `gastudy check study.yaml`."
    )
