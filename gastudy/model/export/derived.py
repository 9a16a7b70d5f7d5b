"""An expression of `data.derive`, as operations of a program."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce

from gastudy.data.cohort.expressions import Expression
from gastudy.model.export.operations import Program, Value

_OPERATION_NAMES = {ast.Mult: "times", ast.Div: "over", ast.Pow: "power"}


@dataclass(frozen=True)
class ExpressionCompiler:
    """Walks an expression's syntax tree, in which `Expression` has written `and` as `&` and `or` as `|`.

    Attributes
    ----------
    program : Program
        Receives the operations.
    expression : Expression
    value_of_term : (column, label) -> Value
        A column's number or, with a label, whether the column has that label.
    """

    program: Program
    expression: Expression
    value_of_term: Callable[[str, str | None], Value]

    def compile(self) -> Value:
        """Add the expression's operations to the program, and return its value."""
        return self._value(self.expression.tree)

    def _value(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(value=float(number)):
                return number
            case ast.Name(id=term):
                column, label = self.expression.terms[term]
                return self.value_of_term(column, label)
            case ast.Call(func=ast.Name(id="is_known"), args=[argument]):
                return self.program.complement(self.program.apply("is_missing", self._value(argument)))
            case ast.Call(func=ast.Name(id="first_known"), args=arguments):
                return reduce(partial(self.program.apply, "fill"), map(self._value, arguments))
            case ast.Call(func=ast.Name(id=function), args=arguments):
                values = [self._value(argument) for argument in arguments]
                return self.program.apply(function, *values)
            case ast.UnaryOp(op=operator, operand=operand):
                return self._unary(operator, self._value(operand))
            case ast.BinOp(left=left, op=operator, right=right):
                return self._binary(operator, self._value(left), self._value(right))
            case ast.Compare(left=left, ops=[operator], comparators=[right]):
                return self._comparison(operator, self._value(left), self._value(right))
        raise NotImplementedError(ast.dump(node))

    def _unary(self, operator: ast.unaryop, operand: Value) -> Value:
        match operator:
            case ast.Not():
                return self._is_false(operand)
            case ast.USub():
                return self.program.weighted_sum([-1], [operand])
        return operand

    def _binary(self, operator: ast.operator, left: Value, right: Value) -> Value:
        match operator:
            case ast.Add():
                return self.program.weighted_sum([1, 1], [left, right])
            case ast.Sub():
                return self.program.weighted_sum([1, -1], [left, right])
            case ast.BitOr():
                return self._either(self._is_true(left), self._is_true(right))
            case ast.BitAnd():
                either_is_false = self._either(self._is_false(left), self._is_false(right))
                return self.program.complement(either_is_false)
        return self.program.apply(_OPERATION_NAMES[type(operator)], left, right)

    def _comparison(self, operator: ast.cmpop, left: Value, right: Value) -> Value:
        match operator:
            case ast.Eq():
                return self.program.apply("equal", left, right)
            case ast.NotEq():
                return self.program.complement(self.program.apply("equal", left, right))
            case ast.Lt():
                return self.program.apply("less", left, right)
            case ast.LtE():
                return self.program.apply("at_most", left, right)
            case ast.Gt():
                return self.program.apply("less", right, left)
            case ast.GtE():
                return self.program.apply("at_most", right, left)
        raise NotImplementedError(ast.dump(operator))

    def _is_false(self, value: Value) -> Value:
        return self.program.apply("equal", value, 0)

    def _is_true(self, value: Value) -> Value:
        return self.program.complement(self._is_false(value))

    def _either(self, left: Value, right: Value) -> Value:
        """Three-valued `or`: true if one side is true, even when the other is missing."""
        program = self.program
        one_is_true = program.apply("max", program.apply("fill", left, 0), program.apply("fill", right, 0))
        if_both_known = program.apply("max", left, right)
        # 1 / 1 is true, and 1 / 0 is missing.
        if_one_missing = program.apply("over", 1, one_is_true)
        return program.apply("fill", if_both_known, if_one_missing)
