"""A calculator as a workbook of live formulas, a row a patient.

All of a patient's steps are in that patient's row, so rows can be sorted, deleted and filled down. Names and labels
stand in cells as text, and formulas only refer to them.
"""

import io
import textwrap
from collections.abc import Sequence

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name, xl_range_abs
from xlsxwriter.worksheet import Worksheet

from gastudy.errors import InputError
from gastudy.model.export.about import About
from gastudy.model.export.calculator import Calculator, Check
from gastudy.model.export.steps import Operation, Result, Value
from gastudy.terminal import printable

MOST_STEPS = 5_000
# Rows are made ready up to this many formulas, which keeps the file quick to open.
_FORMULAS, _MOST_ROWS = 50_000, 200
_FIRST_ROW = 3
_WIDTH, _PROSE_WIDTH = 18, 90
_FLAGS_A_CELL = 25
_INFIX = {"less": "<", "at_most": "<=", "equal": "=", "times": "*", "over": "/"}
_FUNCTIONS = {"fill": "IFERROR({})", "log2": "LOG({},2)"}


def to_workbook(calculator: Calculator, about: About) -> bytes:
    """The workbook, with the sheets Patients, About and (hidden) Words."""
    if (size := len(calculator.steps) + len(calculator.checks)) > MOST_STEPS:
        raise InputError(
            f"This model takes {size:,} formulas a patient, past a workbook's limit of {MOST_STEPS:,}. "
            "Export it as .html, or name a smaller model with --model."
        )
    buffer = io.BytesIO()
    with Workbook(buffer, {"in_memory": True}) as book:
        patients, notes, words = map(book.add_worksheet, ("Patients", "About", "Words"))
        for sheet in (patients, notes, words):
            sheet.add_write_handler(str, _write_text)
        _write_patients(book, patients, _Row(calculator, words), about, min(_MOST_ROWS, _FORMULAS // max(size, 1)))
        _write_about(book, notes, about)
        words.hide()
    return buffer.getvalue()


def _write_text(sheet: Worksheet, row: int, column: int, text: str, style: object = None) -> int:
    # xlsxwriter takes a text between <r> and </r> for markup, but not with a space after it.
    return sheet.write_string(row, column, printable(text) + " " * text.endswith("</r>"), style)


class _Row:
    """One patient's formulas, with `{row}` for the row's number: ID, fields, answers, flags, then hidden `working`."""

    def __init__(self, calculator: Calculator, words: Worksheet) -> None:
        self.calculator, self._words, self._lists = calculator, words, 0
        self.first_answer = 1 + len(calculator.fields)
        self.first_hidden = self.first_answer + len(calculator.answers) + 1
        self.lists = [self._list(field.levels) if field.levels else ("", "") for field in calculator.fields]
        self.working = list(map(self._step, calculator.steps))
        faults = self._joined([self._fault(at) for at in range(len(calculator.fields))])
        flags = self._joined(list(map(self._flag, calculator.checks)))
        # A model without fields, such as the majority baseline, answers once there is an ID.
        entered = f"COUNTA({'B' if calculator.fields else 'A'}{{row}}:{_cell(self.first_answer - 1)})"
        ready = self._hidden(f'AND({entered}>0,{faults}="")')
        answers = [
            f"INDEX({self._list(answer.levels)[0]},1+{self._value(answer.value)})"
            if answer.levels
            else self._value(answer.value)
            for answer in calculator.answers
        ]
        self.shown = [*(f'IF({ready},{answer},"")' for answer in answers), f"MID(IF({ready},{flags},{faults}),3,32000)"]

    def _value(self, value: Value) -> str:
        return _cell(self.first_hidden + value.position) if isinstance(value, Result) else f"{value:.17G}"

    def _step(self, step: Operation) -> str:
        operation, values = step.operation, list(map(self._value, step.arguments))
        if operation == "input":
            at = int(values[0])
            if not self.calculator.fields[at].levels:
                return f"IF(ISNUMBER({_cell(1 + at)}),{_cell(1 + at)},NA())"
            return f"IF({self._place(at)}>0,{self._place(at)}-1,NA())"
        if operation == "sum":
            terms = (f"{weight}*{value}" for weight, value in zip(values[1::2], values[2::2], strict=True))
            return "+".join([values[0], *terms]).replace("+-", "-")
        if operation == "pick":
            return f"INDEX({self._list(step.arguments[1:])[0]},1+{values[0]})"
        if operation in _INFIX:
            return f"1*({_INFIX[operation].join(values)})"
        return _FUNCTIONS.get(operation, f"{operation.upper()}({{}})").format(",".join(values))

    def _place(self, at: int) -> str:
        """A level's place from 1, or 0. MATCH would ignore case, and take * and ? for wildcards."""
        levels, places = self.lists[at]
        return f"SUMPRODUCT(EXACT(TRIM({_cell(1 + at)}),{levels})*{places})"

    def _fault(self, at: int) -> str:
        field, cell = self.calculator.fields[at], _cell(1 + at)
        is_valid = f"{self._place(at)}>0" if field.levels else f"ISNUMBER({cell})"
        fault = self._sentence(field.label, "choose from the list" if field.levels else "not a number")
        return f'IF(OR(TRIM({cell})="",{is_valid}),"",{fault})'

    def _flag(self, check: Check) -> str:
        value, outside = self._value(check.value), '""'
        if check.limits:
            low, high = map(self._value, check.limits)
            outside = f'IF(OR({value}<{low},{value}>{high}),{self._sentence(check.label, check.if_outside)},"")'
        return f"IF(ISERROR({value}),{self._sentence(check.label, check.if_missing)},{outside})"

    def _sentence(self, label: str, text: str) -> str:
        return self._list([f"; {label}: {text}"])[0] if text else '""'

    def _list(self, entries: Sequence[object]) -> tuple[str, str]:
        """Put entries on the sheet of words, and return their range and that of their places."""
        first, self._lists = self._lists, self._lists + len(entries)
        for place, entry in enumerate(entries):
            self._words.write_row(first + place, 0, [entry, place + 1])
        levels, places = (f"Words!{xl_range_abs(first, at, self._lists - 1, at)}" for at in (0, 1))
        return levels, places

    def _joined(self, texts: Sequence[str]) -> str:
        parts = (texts[first : first + _FLAGS_A_CELL] for first in range(0, len(texts), _FLAGS_A_CELL))
        return self._hidden("&".join(self._hidden("&".join(part)) for part in parts) or '""')

    def _hidden(self, formula: str) -> str:
        self.working.append(formula)
        return _cell(self.first_hidden + len(self.working) - 1)


def _cell(column: int) -> str:
    return xl_col_to_name(column) + "{row}"


def _fit_row(sheet: Worksheet, row: int, texts: Sequence[str], width: int) -> None:
    """Not every program makes a row high enough for its wrapped text."""
    sheet.set_row(row, 15 * max([1, *(len(textwrap.wrap(text, width)) for text in texts)]) + 3)


def _write_patients(book: Workbook, sheet: Worksheet, row: _Row, about: About, n_rows: int) -> None:
    fields, answers = row.calculator.fields, row.calculator.answers
    head = book.add_format({"bold": True, "text_wrap": True, "valign": "bottom", "align": "center", "bottom": 1})
    hint = book.add_format({"text_wrap": True, "valign": "top", "align": "center", "font_size": 9})
    entry = {"bg_color": "#FFF9E5", "border": 1, "border_color": "#D5DAE1", "align": "center"}
    number, text = book.add_format(entry), book.add_format(entry | {"num_format": "@"})
    risk, plain = (
        book.add_format({"num_format": "0.0%", "bold": True, "align": "center"}),
        book.add_format({"align": "center"}),
    )
    sheet.write(0, 0, f"{about.title}. {about.notice} Read the sheet About first.", book.add_format({"bold": True}))
    sheet.write_row(1, 1, [field.hint for field in fields], hint)
    names = [f"{field.label} ({field.unit})" if field.unit else field.label for field in fields]
    sheet.write_row(2, 0, ["Patient", *names, *(answer.label for answer in answers), "Flags"], head)
    styles = [*(risk if answer.is_risk else plain for answer in answers), book.add_format({"font_color": "#9C3D00"})]
    last = _FIRST_ROW + n_rows - 1
    for at in range(_FIRST_ROW, last + 1):
        for column, is_text in enumerate([True, *(field.levels for field in fields)]):
            sheet.write_blank(at, column, None, text if is_text else number)
        for column, formula in enumerate([*row.shown, *row.working]):
            # Without a stored result, every spreadsheet program calculates as it opens the file.
            style = styles[column] if column < len(styles) else None
            sheet.write_formula(at, row.first_answer + column, formula.format(row=at + 1), style, "")
    for column, (levels, _) in enumerate(row.lists, start=1):
        if levels:
            sheet.data_validation(_FIRST_ROW, column, last, column, {"validate": "list", "source": f"={levels}"})
    sheet.set_column(0, row.first_hidden - 2, _WIDTH)
    _fit_row(sheet, 1, [field.hint for field in fields], _WIDTH)
    _fit_row(sheet, 2, [*names, *(answer.label for answer in answers)], _WIDTH)
    sheet.set_column(row.first_hidden - 1, row.first_hidden - 1, 70)
    sheet.set_column(row.first_hidden, row.first_hidden + len(row.working) - 1, options={"hidden": True})
    sheet.freeze_panes(_FIRST_ROW, 1)


def _write_about(book: Workbook, sheet: Worksheet, about: About) -> None:
    bold, prose = book.add_format({"bold": True}), book.add_format({"text_wrap": True, "valign": "top"})
    how = (
        "On the sheet Patients, fill in the shaded cells. Leave one empty if its value is unknown or not listed. "
        "For more patients, copy a whole row downwards: its hidden columns hold the calculation."
    )
    sheet.set_column(0, 0, _PROSE_WIDTH, prose)
    sheet.set_column(1, 3, 24, book.add_format({"align": "left"}))
    sheet.write(0, 0, about.title, bold)
    sheet.write_column(1, 0, paragraphs := [about.notice, how, *about.sentences])
    for at, paragraph in enumerate(paragraphs, start=1):
        _fit_row(sheet, at, [paragraph], _PROSE_WIDTH)
    at = len(paragraphs) + 2
    for title, (header, *rows) in about.tables.items():
        sheet.write(at, 0, title, bold)
        sheet.write_row(at + 1, 0, header, bold)
        for offset, cells in enumerate(rows, start=2):
            sheet.write_row(at + offset, 0, cells)
        at += len(rows) + 3
