"""Arithmetic as a list of operations, which the page evaluates and the workbook writes as columns of formulas.

A missing value is NaN on the page and an error in the workbook. Either spreads through every operation but `fill`
and `is_missing`.

On the page, a value that depends on a blank is a list of draws. Every operation works draw by draw, until `mean`,
`low` or `high` makes one number of them. A workbook has no draws: there, these three and `completed` change nothing.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

# A spreadsheet's formula holds at most 8,192 characters, and a function 255 arguments.
_MOST_TERMS = 100


@dataclass(frozen=True)
class Result:
    """A reference to the result of the operation at this position in the program."""

    position: int


Value = Result | float


class Operation(NamedTuple):
    """An operation that both `calculator.js` and `formulas.py` know, and its arguments.

    ======================================  ===============================================================
    ``input`` (field)                       The field's number, or the position of its level, from 0.
    ``unavailable`` (field)                 1 if the field says that it is not available, and else 0.
    ``sum`` (constant, weight, value, ...)  The constant plus the weighted sum.
    ``pick`` (position, choice, ...)        The choice at that position, from 0.
    ``if`` (condition, then, otherwise)     One of two values.
    ``fill`` (value, replacement)           The value or, if that is missing, the replacement.
    ``less``, ``at_most``, ``equal``        1 if the comparison holds, and else 0.
    ``outside`` (value, low, high)          1 if the value is below `low` or above `high`, and else 0.
    ``is_missing`` (value)                  1 if the value is missing, and else 0.
    ``completed`` (value, model, column)    The value or, if it is missing, its draws from one of the `imputations`.
    ``mean``, ``low``, ``high`` (value)     The mean of the draws, and the ends of their 95% range.
    ``times``, ``over``, ``power``          The product, quotient or power of two values.
    ======================================  ===============================================================

    ``max``, ``min``, ``abs``, ``sqrt``, ``exp``, ``ln``, ``log2``, ``log10``, ``tanh``, ``asinh`` and
    ``floor`` are the usual functions.
    """

    name: str
    arguments: tuple[Value, ...]


class Program:
    """Collects operations in the order of their evaluation. One that is asked for twice is stored once."""

    def __init__(self) -> None:
        self._results: dict[Operation, Result] = {}

    @property
    def operations(self) -> list[Operation]:
        """The operations so far. Each refers only to earlier ones."""
        return list(self._results)

    def apply(self, name: str, *arguments: Value) -> Result:
        """Add an operation, unless the program already has it, and refer to its result."""
        plain_arguments = tuple(value if isinstance(value, Result) else float(value) for value in arguments)
        operation = Operation(name, plain_arguments)
        if operation not in self._results:
            self._results[operation] = Result(len(self._results))
        return self._results[operation]

    def weighted_sum(self, weights: Iterable[float], values: Iterable[Value], constant: float = 0) -> Value:
        """`constant` plus the weighted sum. A long sum is split into subtotals that each fit in a formula."""
        terms = [(weight, value) for weight, value in zip(weights, values, strict=True) if weight != 0]
        while len(terms) > _MOST_TERMS:
            first_weights, first_values = zip(*terms[:_MOST_TERMS], strict=True)
            subtotal = self.weighted_sum(first_weights, first_values)
            terms = [(1, subtotal), *terms[_MOST_TERMS:]]

        if not terms:
            return float(constant)
        if len(terms) == 1 and constant == 0:
            weight, value = terms[0]
            if weight == 1:
                return value
        return self.apply("sum", constant, *chain.from_iterable(terms))

    def linear_layer(
        self, values: Sequence[Value], weights: Iterable[Iterable[float]], biases: Iterable[float]
    ) -> list[Value]:
        """A weighted sum of `values` for each row of `weights`."""
        return [self.weighted_sum(row, values, bias) for row, bias in zip(weights, biases, strict=True)]

    def pick(self, position: Value, choices: Sequence[float]) -> Value:
        """The choice at a position from 0. One that is NaN gives a missing value."""
        is_known = [math.isfinite(choice) for choice in choices]
        picked = self.apply("pick", position, *(choice if math.isfinite(choice) else 0 for choice in choices))
        return picked if all(is_known) else self.only_if(self.apply("pick", position, *is_known), picked)

    def only_if(self, condition: Value, value: Value) -> Value:
        """The value where a truth value is 1, and else a missing value: dividing by 0 gives one."""
        return self.apply("over", value, condition)

    def total(self, values: Sequence[Value]) -> Value:
        """The sum. Of truth values, it counts those that hold."""
        return self.weighted_sum([1] * len(values), values)

    def complement(self, value: Value) -> Value:
        """1 minus a probability or a truth value."""
        return self.weighted_sum([-1], [value], constant=1)

    def normalised(self, values: Sequence[Value]) -> list[Value]:
        """Each value over the sum of all."""
        total = self.total(values)
        return [self.apply("over", value, total) for value in values]

    def sigmoid(self, value: Value) -> Value:
        """The logistic function as 1/2 + tanh(value / 2) / 2, which cannot overflow."""
        half = self.weighted_sum([0.5], [value])
        return self.weighted_sum([0.5], [self.apply("tanh", half)], constant=0.5)

    def softmax(self, values: Sequence[Value]) -> list[Value]:
        """Probabilities in proportion to the exponentials of `values`."""
        if len(values) == 2:
            # The sigmoid of the difference gives the same in fewer formulas.
            second = self.sigmoid(self.weighted_sum([-1, 1], values))
            return [self.complement(second), second]

        # With the largest value subtracted, no exponential can overflow.
        largest = self.maximum(values)
        exponentials = []
        for value in values:
            shifted = self.weighted_sum([1, -1], [value, largest])
            exponentials.append(self.apply("exp", shifted))
        return self.normalised(exponentials)

    def maximum(self, values: Sequence[Value]) -> Value:
        """The largest value. A long list is taken in parts that each fit in a formula."""
        if len(values) > _MOST_TERMS:
            largest_of_first = self.maximum(values[:_MOST_TERMS])
            return self.maximum([largest_of_first, *values[_MOST_TERMS:]])
        return self.apply("max", *values)

    def choice_at_maximum(self, values: Sequence[Value], choices: Sequence[float]) -> Value:
        """The choice that goes with the largest value; on a tie, with the first of them."""
        largest = self.maximum(values)
        # The conditions nest from the last choice outwards, so the first choice is tested first and wins a tie.
        chosen: Value = choices[-1]
        for position in reversed(range(len(values) - 1)):
            is_largest = self.apply("equal", values[position], largest)
            chosen = self.apply("if", is_largest, choices[position], chosen)
        return chosen
