"""Arithmetic as a list of steps, which the page works through and the workbook writes as columns of formulas.

A missing value is NaN on the page and an error in the workbook. Either spreads through every step but `fill`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

# A spreadsheet's formula holds at most 8,192 characters, and a function 255 arguments.
_MOST_TERMS = 100


@dataclass(frozen=True)
class Result:
    """The result of the step at this position."""

    position: int


Value = Result | float


class Operation(NamedTuple):
    """An operation that `calculator.js` and `workbook.py` both know, and its arguments.

    ``input`` (field): a field's number, or the place of its level from 0. ``sum`` (constant, weight, value, weight,
    value, ...). ``pick`` (place from 0, choices...). ``if`` (condition, then, else). ``fill`` (value, if missing).

    ``less``, ``at_most`` and ``equal`` give 1 or 0. ``times``, ``over``, ``power``, ``max``, ``min``,
    ``abs``, ``sqrt``, ``exp``, ``ln``, ``log2``, ``log10``, ``tanh`` and ``asinh`` are what they say.
    """

    operation: str
    arguments: tuple[Value, ...]


class Steps:
    """Collects steps in order, each only once."""

    def __init__(self) -> None:
        self.results: dict[Operation, Result] = {}

    def __call__(self, operation: str, *arguments: Value) -> Result:
        step = Operation(operation, tuple(value if isinstance(value, Result) else float(value) for value in arguments))
        return self.results.setdefault(step, Result(len(self.results)))

    def sum(self, weights: Iterable[float], values: Iterable[Value], constant: float = 0) -> Value:
        """`constant` plus the weighted sum."""
        terms = [(weight, value) for weight, value in zip(weights, values, strict=True) if weight]
        while len(terms) > _MOST_TERMS:
            weights, values = zip(*terms[:_MOST_TERMS], strict=True)
            terms[:_MOST_TERMS] = [(1, self.sum(weights, values))]
        if not terms:
            return float(constant)
        if len(terms) == 1 and terms[0][0] == 1 and not constant:
            return terms[0][1]
        return self("sum", constant, *(part for term in terms for part in term))

    def layer(self, values: Sequence[Value], weights: Iterable[Iterable[float]], bias: Iterable[float]) -> list[Value]:
        """A weighted sum for each row of `weights`."""
        return [self.sum(row, values, constant) for row, constant in zip(weights, bias, strict=True)]

    def opposite(self, value: Value) -> Value:
        """1 minus a probability or a truth value."""
        return self.sum([-1], [value], 1)

    def shares(self, values: Sequence[Value]) -> list[Value]:
        """Each value over the sum of all."""
        total = self.sum([1] * len(values), values)
        return [self("over", value, total) for value in values]

    def sigmoid(self, value: Value) -> Value:
        """By tanh, which cannot overflow."""
        return self.sum([0.5], [self("tanh", self.sum([0.5], [value]))], 0.5)

    def softmax(self, values: Sequence[Value]) -> list[Value]:
        if len(values) == 2:
            second = self.sigmoid(self.sum([-1, 1], values))
            return [self.opposite(second), second]
        largest = self.largest(values)
        return self.shares([self("exp", self.sum([1, -1], [value, largest])) for value in values])

    def largest(self, values: Sequence[Value]) -> Value:
        if len(values) > _MOST_TERMS:
            return self.largest([self.largest(values[:_MOST_TERMS]), *values[_MOST_TERMS:]])
        return self("max", *values)

    def of_largest(self, values: Sequence[Value], answers: Sequence[float]) -> Value:
        """The answer that goes with the largest value; on a tie, with the first."""
        largest = self.largest(values)
        answer: Value = answers[-1]
        for value, own in zip(values[-2::-1], answers[-2::-1], strict=True):
            answer = self("if", self("equal", value, largest), own, answer)
        return answer
