"""What a formula may do with dates. Dates are evaluated as numbers of days, so only this check catches a misuse."""

import ast
from collections.abc import Collection, Iterator, Mapping
from typing import Literal

import numpy as np

from gastudy.data.cohort.expressions import Expression

# `days` is a number too: what is left when one date is taken from another.
ValueKind = Literal["date", "days", "number"]

_CHOICES = {"first_known", "min", "max"}


class MisusedDateError(ValueError):
    """A formula treats a date as a number, or a number as a date."""


def kind_of_result(formula: Expression, dates: Collection[str]) -> ValueKind:
    """What a formula gives, if these of its columns are dates. Raises `MisusedDateError` if it makes no sense."""
    date_terms = {name for name, term in formula.terms.items() if term.label is None and term.column in dates}
    return _kind(formula.tree, date_terms)


def adds_or_subtracts(formula: Expression) -> bool:
    """Whether a formula has a sum or a difference anywhere."""
    return any(isinstance(node, ast.Add | ast.Sub) for node in ast.walk(formula.tree))


def only_subtracted(formula: Expression) -> set[str]:
    """The columns that a formula does nothing with but take away, as it does the start of a follow-up."""
    subtracted: set[str] = set()
    for node in ast.walk(formula.tree):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub):
            subtracted |= _names_in(node.right)
    return set(formula.columns) - {term.column for name, term in formula.terms.items() if name not in subtracted}


def rows_with_fixed_dates(formula: Expression, days: Mapping[str, np.ndarray]) -> Iterator[int]:
    """For each fixed date that a formula computes with, and does not just compare: how many rows have that date.

    `days` are the formula's columns of dates. A row has the date if one of them holds it, or if `first_known` puts it
    in the place of the row's blank.
    """
    for operation in ast.walk(formula.tree):
        if isinstance(operation, ast.Compare):
            continue
        for operand in ast.iter_child_nodes(operation):
            match operand:
                case ast.Call(ast.Name("date"), [ast.Constant(day)]):
                    holds_it = np.any([values == day for values in days.values()], axis=0)
                    yield int(np.count_nonzero(holds_it | _is_filled_in(operation, formula, days)))


def _is_filled_in(operation: ast.AST, formula: Expression, days: Mapping[str, np.ndarray]) -> np.ndarray | bool:
    """The rows for which an operation is a `first_known` that finds none of its dates."""
    match operation:
        case ast.Call(ast.Name("first_known")):
            columns = [term.column for name, term in formula.terms.items() if name in _names_in(operation)]
            are_blank = [np.isnan(days[column]) for column in columns if column in days]
            return bool(are_blank) and np.all(are_blank, axis=0)
    return False


def _names_in(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def _kind(node: ast.expr, date_terms: set[str]) -> ValueKind:
    if isinstance(node, ast.Name):
        return "date" if node.id in date_terms else "number"
    children = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
    are_dates = [_kind(child, date_terms) == "date" for child in children if isinstance(child, ast.expr)]
    return _kind_of_operation(node, are_dates)


def _kind_of_operation(node: ast.expr, are_dates: list[bool]) -> ValueKind:
    """What one operation gives, from which of its operands are dates."""
    match node, are_dates:
        case ast.Call(ast.Name("date")), _:
            return "date"
        case ast.Call(ast.Name("is_known")), _:
            return "number"
        case ast.Call(ast.Name(function)), _ if function in _CHOICES and all(are_dates):
            return "date"
        case ast.BinOp(op=ast.Sub()), [True, True]:
            return "days"
        case (ast.BinOp(op=ast.Add() | ast.Sub()), [True, False]) | (ast.BinOp(op=ast.Add()), [False, True]):
            return "date"
        case ast.Compare(), [True, True]:
            return "number"
    if any(are_dates):
        raise MisusedDateError
    return "number"
