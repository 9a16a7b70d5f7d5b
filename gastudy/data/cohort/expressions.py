"""The arithmetic and comparisons of ``data.derive`` and ``data.where``. Nothing else is ever evaluated.

Every value is a float: a comparison gives 1 or 0, and whatever depends on a missing value is missing.
"""

import ast
import re
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

import numpy as np
from simpleeval import SimpleEval

from gastudy.data.cohort.synonyms import synonyms
from gastudy.data.files.columns import Column

_LONGEST = 500
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|`([^`]+)`|[^\W\d][\w.]*""")
_WORDS = {"and", "or", "not", "in"}
_HOW = (
    "Use columns, numbers, 'labels', + - * / **, < <= > >= == !=, in [...], and, or, not, brackets, ln(x), log10(x), "
    "exp(x), sqrt(x), abs(x), min(x, y) and max(x, y), with `backticks` around a name that has spaces or signs."
)


def _finite(operation: Callable[..., Any]) -> Callable[..., np.ndarray]:
    def apply(*arguments: Any) -> np.ndarray:
        values = operation(*arguments)
        # Even 1 ** NaN is missing, as it is in a spreadsheet.
        is_known = reduce(np.logical_and, (~np.isnan(argument) for argument in arguments), np.isfinite(values))
        return np.where(is_known, values, np.nan)

    return apply


def _both(left: Any, right: Any) -> np.ndarray:
    return np.where((left == 0) | (right == 0), 0, np.abs(np.sign(left * right)))


def _not(value: Any) -> np.ndarray:
    return 1 - np.abs(np.sign(value))


_ARITHMETIC = {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power}
# There is no `log`: papers mean the natural logarithm by it, and spreadsheets the decimal one.
_FUNCTIONS: dict[str, np.ufunc] = {
    "ln": np.log,
    "log10": np.log10,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.absolute,
    "min": np.minimum,
    "max": np.maximum,
}
_SIGNS = {ast.USub: np.negative, ast.UAdd: np.positive, ast.Not: _not}
_LOGIC = {ast.BitAnd: _both, ast.BitOr: lambda left, right: _not(_both(_not(left), _not(right)))}
_COMPARISONS = {
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}


class Expression:
    """A parsed formula. Raises ValueError for anything but arithmetic and comparisons.

    Attributes
    ----------
    tree : ast.expr
        Holds only names, float constants, ``+ - * / **``, signs, ``not``, single comparisons, ``&`` and ``|``
        for "and" and "or", and calls of a few functions.
    terms : dict
        For each name in the tree, a column and None for its number; or a column and a label, for 1 where the column
        has that label and 0 where it has another.
    """

    def __init__(self, text: str) -> None:
        self.terms: dict[str, tuple[str, str | None]] = {}
        self._names: list[str] = []
        if len(text) > _LONGEST:
            raise ValueError(f"is longer than {_LONGEST} characters. Derive it in steps.")
        try:
            parsed = ast.parse(_QUOTED.sub(self._placeholder, " ".join(text.split())), mode="eval")
            self.tree = self._plain(parsed.body)
        except (SyntaxError, ValueError, OverflowError, RecursionError):
            raise ValueError(f"'{text}' is no arithmetic or comparison. {_HOW}") from None
        if not self.terms:
            raise ValueError(f"'{text}' names no column. {_HOW}")

    @property
    def columns(self) -> list[str]:
        """The columns that it is made from."""
        return list(dict.fromkeys(column for column, _ in self.terms.values()))

    @property
    def copied(self) -> str | None:
        """The column that is the whole expression, which then only gives it another name."""
        column, label = self.terms[self.tree.id] if isinstance(self.tree, ast.Name) else (None, None)
        return column if label is None else None

    @property
    def is_condition(self) -> bool:
        """Whether it is true or false of a row."""
        operator = type(getattr(self.tree, "op", None))
        is_label = isinstance(self.tree, ast.Name) and not self.copied
        return is_label or isinstance(self.tree, ast.Compare) or operator in (*_LOGIC, ast.Not)

    def values(self, column_of: Callable[[str], Column]) -> np.ndarray:
        """Its value in each row; NaN where it has none, as after a division by zero."""
        names = {
            name: column_of(column).numbers if label is None else has_label(column_of(column), label)
            for name, (column, label) in self.terms.items()
        }
        operators = {operator: _finite(operation) for operator, operation in (_ARITHMETIC | _COMPARISONS).items()}
        functions = {name: _finite(function) for name, function in _FUNCTIONS.items()}
        evaluator = SimpleEval(operators | _SIGNS | _LOGIC, functions, names)
        with np.errstate(all="ignore"):
            return evaluator.eval("", self.tree)

    def _placeholder(self, found: re.Match[str]) -> str:
        """Any column's name as one that Python's grammar takes, be it `ph.ecog` or `class`."""
        is_exponent = found.start() > 0 and found.string[found.start() - 1] in "0123456789."
        if found[0][0] in "'\"" or is_exponent:
            return found[0]
        if found[0].lower() in _WORDS:
            return found[0].lower()
        self._names.append(found[1] or found[0])
        return f"_{len(self._names) - 1}"

    def _name(self, placeholder: str, label: str | None = None) -> ast.Name:
        name = f"term_{len(self.terms)}"
        self.terms[name] = self._names[int(placeholder[1:])], label
        return ast.Name(name)

    def _plain(self, node: ast.expr) -> ast.expr:
        """The same with none of the forms that need one truth value, which a column does not have."""
        match node:
            case ast.Name(placeholder):
                return self._name(placeholder)
            case ast.Constant(int() | float() as number):
                return ast.Constant(float(number))
            case ast.UnaryOp(operator, operand) if type(operator) in _SIGNS:
                return ast.UnaryOp(operator, self._plain(operand))
            case ast.BinOp(left, operator, right) if type(operator) in _ARITHMETIC:
                return ast.BinOp(self._plain(left), operator, self._plain(right))
            case ast.Call(ast.Name(placeholder), arguments, []):
                name = self._names[int(placeholder[1:])].lower()
                if name in _FUNCTIONS and len(arguments) == _FUNCTIONS[name].nin:
                    return ast.Call(ast.Name(name), list(map(self._plain, arguments)), [])
            case ast.BoolOp(operator, parts):
                return _joined(ast.BitAnd() if isinstance(operator, ast.And) else ast.BitOr(), map(self._plain, parts))
            case ast.Compare(first, operators, others):
                return _joined(ast.BitAnd(), map(self._compared, [first, *others], operators, others))
        raise ValueError

    def _compared(self, left: ast.expr, operator: ast.cmpop, right: ast.expr) -> ast.expr:
        match left, operator, right:
            case _, ast.In(), ast.List([_, *_] as choices) | ast.Tuple([_, *_] as choices):
                return _joined(ast.BitOr(), (self._compared(left, ast.Eq(), choice) for choice in choices))
            case _, ast.NotIn(), _:
                return ast.UnaryOp(ast.Not(), self._compared(left, ast.In(), right))
            case ast.Constant(str()), ast.Eq() | ast.NotEq(), ast.Name():
                return self._compared(right, operator, left)
            case ast.Name(placeholder), ast.Eq() | ast.NotEq(), ast.Constant(str(label)):
                has_it = self._name(placeholder, label)
                return has_it if isinstance(operator, ast.Eq) else ast.UnaryOp(ast.Not(), has_it)
            case _ if type(operator) in _COMPARISONS:
                return ast.Compare(self._plain(left), [operator], [self._plain(right)])
        raise ValueError


def _joined(operator: ast.operator, parts: Iterable[ast.expr]) -> ast.expr:
    return reduce(lambda left, right: ast.BinOp(left, operator, right), parts)


def has_label(column: Column, label: str) -> np.ndarray:
    """1 where a column has this label or a plain synonym of it, 0 where it has another, else NaN."""
    labels = column.feature_category((label,))
    return np.where(labels.isna(), np.nan, labels.isin([synonyms([label], labels.categories).get(label, label)]))
