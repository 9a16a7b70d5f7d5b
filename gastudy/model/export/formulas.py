"""A calculator as the spreadsheet formulas of one patient's row.

All of a patient's operations are in that patient's row, so rows can be sorted, deleted and filled down. Names and
labels stand in cells of another sheet as text, and formulas only refer to them. So no name can be run as a formula.
"""

from collections.abc import Sequence
from typing import NamedTuple

from xlsxwriter.utility import xl_col_to_name, xl_range_abs

from gastudy.data.cohort.unavailable import NOT_AVAILABLE
from gastudy.model.checks import NEEDED_NEXT, NOT_USED
from gastudy.model.export.calculator import Calculator, CalculatorOutput
from gastudy.model.export.operations import Operation, Result, Value
from gastudy.model.export.remarks import Remark

ID_COLUMN = 0
FIRST_FIELD_COLUMN = 1
LOOKUP_SHEET = "Words"

_NEEDS_A_VALUE = "fill it in, or use the page, which can impute it"
_NEEDS_THE_PAGE = "use the page to go on without a test"
_EMPTY_TEXT = '""'
_FLAG_SEPARATOR = "; "
_ITEM_SEPARATOR = ", "
# A formula holds at most 8,192 characters, so flags are joined a few at a time.
_FLAGS_PER_CELL = 25
# A cell holds at most 32,767 characters.
_LONGEST_TEXT = 32_000
_INFIX_OPERATORS = {"less": "<", "at_most": "<=", "equal": "=", "times": "*", "over": "/"}


class LookupRanges(NamedTuple):
    """Where a list stands on the lookup sheet: the range of its entries, and that of their positions from 1."""

    entries: str
    positions: str


class RowFormulas:
    """One patient's formulas, with `{row}` in place of the row's number.

    The columns are the patient's ID, the fields, the outputs, the flags, and then the hidden working.

    Attributes
    ----------
    first_output_column, flags_column, first_hidden_column : int
        Counted from 0.
    shown : list of str
        The formulas of the outputs, and then of the flags.
    hidden : list of str
        The formulas of the working. The first of them are the calculator's operations, in order.
    lookup_rows : list of (entry, position)
        What the lookup sheet must hold.
    level_lists : dict
        By the index of each field that has levels, where its choices are listed.
    """

    def __init__(self, calculator: Calculator) -> None:
        self._fields = calculator.fields
        self.first_output_column = FIRST_FIELD_COLUMN + len(calculator.fields)
        self.flags_column = self.first_output_column + len(calculator.outputs)
        self.first_hidden_column = self.flags_column + 1

        self.lookup_rows: list[tuple[object, int]] = []
        self.level_lists: dict[int, LookupRanges] = {}
        for index, field in enumerate(calculator.fields):
            if field.levels:
                choices = [*field.levels, NOT_AVAILABLE] if field.may_be_unavailable else field.levels
                self.level_lists[index] = self._add_lookup(choices)
        self._not_available = self._add_lookup([NOT_AVAILABLE]).entries

        self.hidden = [self._operation(operation) for operation in calculator.operations]
        faults = self._add_concatenation([self._fault(index) for index in range(len(calculator.fields))])
        # A model without fields, such as the majority baseline, needs only the ID.
        entered = self._is_filled_in(FIRST_FIELD_COLUMN if self._fields else ID_COLUMN)
        refusals, imputed, orders, unused, flags = map(self._add_remarks, _sorted_by_effect(calculator.remarks))
        is_valid = self._add_hidden(f'AND({entered},{faults}="",{refusals}="")')
        # A workbook has no draws, so a blank that the page would impute leaves no risk here.
        is_ready = self._add_hidden(f'AND({is_valid},{imputed}="",{orders}="")')

        self.shown = []
        for output in calculator.outputs:
            if output.is_step:
                elsewhere = self._add_lookup([_NEEDS_THE_PAGE]).entries
                self.shown.append(f'IF({is_valid},IF({imputed}="",{self._output(output)},{elsewhere}),"")')
            else:
                self.shown.append(f'IF({is_ready},{self._output(output)},"")')
        # Nor can it tell how far a pathway goes after such a blank.
        remarks = f'{refusals}&IF({imputed}="",{orders}&{unused},{imputed})&{flags}'
        messages = f'IF({faults}="",IF({self._is_filled_in(ID_COLUMN)},{remarks},""),{faults})'
        # Every message starts with the separator, so the first one's is skipped.
        first_character = len(_FLAG_SEPARATOR) + 1
        self.shown.append(f"MID({messages},{first_character},{_LONGEST_TEXT})")

    def _value(self, value: Value) -> str:
        """The cell of an operation's result, or a constant in full precision."""
        if isinstance(value, Result):
            return _cell(self.first_hidden_column + value.position)
        return f"{value:.17G}"

    def _operation(self, operation: Operation) -> str:
        arguments = [self._value(argument) for argument in operation.arguments]
        match operation.name:
            case "input":
                return self._input(int(arguments[0]))
            case "unavailable":
                return f"1*{self._says_unavailable(int(arguments[0]))}"
            case "sum":
                return _weighted_sum(arguments)
            case "pick":
                return self._pick(arguments[0], choices=operation.arguments[1:])
            case "fill":
                return f"IFERROR({arguments[0]},{arguments[1]})"
            case "completed" | "mean" | "low" | "high":
                return arguments[0]
            case "is_missing":
                return f"1*ISERROR({arguments[0]})"
            case "outside":
                return f"1*OR({arguments[0]}<{arguments[1]},{arguments[0]}>{arguments[2]})"
            case "floor":
                return f"INT({arguments[0]})"
            case "log2":
                return f"LOG({arguments[0]},2)"
            case name if name in _INFIX_OPERATORS:
                # Multiplying by 1 turns TRUE and FALSE into numbers.
                return f"1*({arguments[0]}{_INFIX_OPERATORS[name]}{arguments[1]})"
        return f"{operation.name.upper()}({','.join(arguments)})"

    def _input(self, index: int) -> str:
        """A field's number, or the position of its level from 0; an error if it has neither."""
        if levels := self._fields[index].levels:
            position = self._level_position(index)
            return f"IF(AND({position}>0,{position}<={len(levels)}),{position}-1,NA())"
        cell = _field_cell(index)
        return f"IF(ISNUMBER({cell}),{cell},NA())"

    def _says_unavailable(self, index: int) -> str:
        return f"EXACT(LOWER(TRIM({_field_cell(index)})),{self._not_available})"

    def _pick(self, position: str, choices: Sequence[object]) -> str:
        """Put the choices on the lookup sheet, and return the formula for the choice at a position from 0."""
        return f"INDEX({self._add_lookup(choices).entries},1+{position})"

    def _level_position(self, index: int) -> str:
        """The position from 1 of a field's level, or 0. MATCH would ignore case, and take * and ? for wildcards."""
        levels = self.level_lists[index]
        return f"SUMPRODUCT(EXACT(TRIM({_field_cell(index)}),{levels.entries})*{levels.positions})"

    def _output(self, output: CalculatorOutput) -> str:
        value = self._value(output.value)
        shown = self._pick(value, output.levels) if output.levels else value
        if output.items:
            names = [self._if_applies(applies, f"{_ITEM_SEPARATOR}{name}") for name, applies in output.items]
            listed = self._add_concatenation(names)
            # The first name keeps only the space of its separator.
            shown += f"&MID({listed},{len(_ITEM_SEPARATOR)},{_LONGEST_TEXT})"
        return f'IFERROR({shown},"")'

    def _is_filled_in(self, first_column: int) -> str:
        """Whether anything is entered from this column on."""
        return f"COUNTA({_cell(first_column)}:{_cell(self.first_output_column - 1)})>0"

    def _fault(self, index: int) -> str:
        """A message if a field holds something that it cannot take, and else empty text."""
        field = self._fields[index]
        cell = _field_cell(index)
        if field.levels:
            is_valid = f"{self._level_position(index)}>0"
            message = self._add_message(field.label, "choose from the list")
        else:
            is_valid = f"ISNUMBER({cell})"
            message = self._add_message(field.label, "not a number")
        if field.may_be_unavailable:
            is_valid += f",{self._says_unavailable(index)}"
        return f'IF(OR(TRIM({cell})="",{is_valid}),"",{message})'

    def _add_remarks(self, remarks: Sequence[Remark]) -> str:
        """Add a hidden cell with the messages of those that apply, and return it."""
        messages = []
        for remark in remarks:
            text = _NEEDS_A_VALUE if remark.is_imputed and not remark.is_of_route else remark.text
            messages.append(self._if_applies(remark.applies, _message(remark.label, text)))
        return self._add_concatenation(messages)

    def _if_applies(self, applies: Value, text: str) -> str:
        """Put a text on the lookup sheet, and return the formula that gives it where it applies."""
        return f'IF(IFERROR({self._value(applies)},0)=1,{self._add_lookup([text]).entries},"")'

    def _add_message(self, label: str, text: str) -> str:
        """Put a message about a column on the lookup sheet, and return a reference to it."""
        return self._add_lookup([_message(label, text)]).entries

    def _add_concatenation(self, texts: Sequence[str]) -> str:
        """Add hidden cells that join the results of these formulas, and return the cell with the whole text."""
        cells = []
        for start in range(0, len(texts), _FLAGS_PER_CELL):
            cells.append(self._add_hidden("&".join(texts[start : start + _FLAGS_PER_CELL])))
        return self._add_hidden("&".join(cells) if cells else _EMPTY_TEXT)

    def _add_lookup(self, entries: Sequence[object]) -> LookupRanges:
        first_row = len(self.lookup_rows)
        for position, entry in enumerate(entries, start=1):
            self.lookup_rows.append((entry, position))
        last_row = len(self.lookup_rows) - 1
        return LookupRanges(
            entries=f"{LOOKUP_SHEET}!{xl_range_abs(first_row, 0, last_row, 0)}",
            positions=f"{LOOKUP_SHEET}!{xl_range_abs(first_row, 1, last_row, 1)}",
        )

    def _add_hidden(self, formula: str) -> str:
        """Put a formula in the next hidden column, and return its cell."""
        column = self.first_hidden_column + len(self.hidden)
        self.hidden.append(formula)
        return _cell(column)


def _message(label: str, text: str) -> str:
    return f"{_FLAG_SEPARATOR}{label}: {text}"


def _sorted_by_effect(remarks: Sequence[Remark]) -> list[list[Remark]]:
    """The refusals, the blanks to impute, a pathway's orders, its unused results, and the other flags."""
    of_values = [one for one in remarks if not one.withholds and not one.is_of_route]
    return [
        [one for one in remarks if one.withholds],
        [one for one in of_values if one.is_imputed],
        [one for one in remarks if one.text == NEEDED_NEXT],
        [one for one in remarks if one.text == NOT_USED],
        [one for one in of_values if not one.is_imputed],
    ]


def _weighted_sum(arguments: list[str]) -> str:
    """The formula for (constant, weight, value, weight, value, ...)."""
    constant, *terms = arguments
    formula = constant
    for weight, value in zip(terms[0::2], terms[1::2], strict=True):
        plus = "" if weight.startswith("-") else "+"
        formula += f"{plus}{weight}*{value}"
    return formula


def _field_cell(index: int) -> str:
    return _cell(FIRST_FIELD_COLUMN + index)


def _cell(column: int) -> str:
    return xl_col_to_name(column) + "{row}"
