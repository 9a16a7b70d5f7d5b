"""A model as a form: the fields to fill in, the steps from them to the answers, and what to flag."""

import ast
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gastudy.data.cohort.expressions import Expression
from gastudy.data.cohort.schema import Schema, Spread
from gastudy.data.cohort.synonyms import synonyms
from gastudy.data.files.cells import meaning
from gastudy.data.files.levels import level_key
from gastudy.model.encoder import Encoder, NumericFeature
from gastudy.model.export.arithmetic import decided_code, first_layer, probabilities
from gastudy.model.export.steps import Operation, Steps, Value
from gastudy.model.imputer import MedianImputer
from gastudy.model.model import Model
from gastudy.model.part import Decision
from gastudy.model.predictors import Score
from gastudy.model.rule import plain

Limits = tuple[float, float]
_PRODUCTS = {ast.Mult: "times", ast.Div: "over", ast.Pow: "power"}


@dataclass(frozen=True)
class Field:
    """A column of the study: one of `levels`, or else a number, whose training range is `limits`."""

    name: str
    label: str
    unit: str
    levels: tuple[str, ...]
    limits: Limits | None
    hint: str


@dataclass(frozen=True)
class Check:
    """What to say of a column when its value is missing, or outside `limits`."""

    name: str
    label: str
    value: Value
    limits: Limits | None
    if_missing: str
    if_outside: str


@dataclass(frozen=True)
class CalculatorOutput:
    """A risk, a number of points, or the place of one of `levels`."""

    label: str
    value: Value
    is_risk: bool = False
    levels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Calculator:
    """All that a page or a workbook needs to give `predict`'s answers."""

    fields: list[Field]
    steps: list[Operation]
    checks: list[Check]
    answers: list[CalculatorOutput]


def calculator_of(model: Model) -> Calculator:
    """Ask for the model's features, or for the columns that they are derived from."""
    form = _Form(model.schema, {name: part.encoder for part in model.parts for name in part.encoder.features})
    steps, answers = form.steps, []
    for part in model.parts:
        columns = [value for name in part.encoder.features for value in form.encoded(name, part.encoder)]
        outputs = probabilities(steps, part.predictor, columns)
        by_target = [outputs] if len(part.decisions) == 1 else [[steps.opposite(share), share] for share in outputs]
        for decision, shares in zip(part.decisions, by_target, strict=True):
            if isinstance(part.predictor, Score):
                answers += _points(steps, model.schema, part.predictor, part.encoder, columns)
            answers += _answers(steps, model.schema, decision, shares)
    return Calculator(list(form.fields.values()), list(steps.results), list(form.checks.values()), answers)


def _points(
    steps: Steps, schema: Schema, score: Score, encoder: Encoder, columns: list[Value]
) -> list[CalculatorOutput]:
    """Each measurement's points as the card gives them, and their total."""
    answers = []
    for name, block in encoder.blocks.items():
        (points,) = first_layer(steps, score.of_columns(np.array(block)), [columns[at] for at in block])
        answers.append(CalculatorOutput(f"Points for {schema.label(name)}", points))
    return [*answers, CalculatorOutput("Total points", first_layer(steps, score, columns)[0])]


def _answers(steps: Steps, schema: Schema, decision: Decision, shares: list[Value]) -> list[CalculatorOutput]:
    target, name = decision.target, schema.label(decision.target.name)
    shown = [target.thresholded_code] if len(shares) == 2 else range(len(shares))
    risks = [CalculatorOutput(f"Risk of {name}: {target.classes[code]}", shares[code], is_risk=True) for code in shown]
    return [*risks, CalculatorOutput(f"Predicted {name}", decided_code(steps, decision, shares), levels=target.classes)]


class _Form:
    """Adds a field, and a check, for each column when it is first needed."""

    def __init__(self, schema: Schema, encoders: dict[str, Encoder]) -> None:
        self.schema, self.encoders, self.steps = schema, encoders, Steps()
        self.fields: dict[str, Field] = {}
        self.checks: dict[str, Check] = {}

    def encoded(self, name: str, encoder: Encoder) -> list[Value]:
        """A feature's columns of the matrix. The encoder is asked what it makes of each level and of a gap."""
        steps, encoder = self.steps, encoder.subset([name])
        imputer = MedianImputer(encoder)
        if_missing = encoder.transform(imputer.fill(self._frame(name, [None])))[0]
        if not isinstance(encoder.features[name], NumericFeature):
            by_level = encoder.transform(imputer.fill(self._frame(name, self._levels(name))))
            columns: list[Value] = [steps("pick", self._value(name), *choices) for choices in by_level.T]
        else:
            value = self._number(name)
            columns = [value if level is None else steps("times", value, 0) for _, level in encoder.columns]
        return [steps("fill", column, fill) for column, fill in zip(columns, if_missing, strict=True)]

    def _value(self, name: str) -> Value:
        """A column's number, or the place of its level."""
        if name not in self.checks:
            label, limits, levels = self.schema.label(name), self._limits(name), self._levels(name)
            span = " to ".join(map(plain, limits or ()))
            formula = Expression(self.schema.derive[name]) if name in self.schema.derive else None
            # What is renamed, recoded or put into bands is simply asked for.
            if formula and not formula.copied and not self.schema.entry(name).recode and not self._is_category(name):
                value = self.steps.sum([self.schema.entry(name).scale], [self._computed(formula.tree, formula)])
            else:
                value = self._without_codes(name, self.steps("input", len(self.fields)), levels)
                hint = f"Training range {span}" if limits else ""
                self.fields[name] = Field(name, label, self.schema.unit(name), levels, limits, hint)
            gap = self._if_missing(name)
            self.checks[name] = Check(name, label, value, limits, gap, f"outside the training range {span}")
        return self.checks[name].value

    def _number(self, name: str) -> Value:
        value, levels = self._value(name), self._levels(name)
        if name not in self.fields or levels in ((), ("0", "1")):
            return value
        return self.steps("pick", value, *(meaning(level)[1] for level in levels))

    def _without_codes(self, name: str, value: Value, levels: tuple[str, ...]) -> Value:
        """A blank tick is its first level, and the study's codes for a missing number hold here too."""
        column, everywhere = self.schema.columns[name], self.schema.reading.missing
        if levels:
            return self.steps("fill", value, 0) if column.is_tick else value
        general = everywhere.get(name, []) if isinstance(everywhere, dict) else everywhere
        codes = {meaning(code)[1] for code in (*general, *column.missing, *self.schema.entry(name).missing)}
        for code in sorted(filter(math.isfinite, codes)):
            # A division by zero is missing.
            is_other = self.steps.opposite(self.steps("equal", value, code))
            value = self.steps("over", value, is_other)
        return value

    def _computed(self, node: ast.expr, formula: Expression) -> Value:
        steps = self.steps
        if isinstance(node, ast.Call):
            return steps(ast.unparse(node.func), *(self._computed(argument, formula) for argument in node.args))
        parts = [self._computed(child, formula) for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
        match node:
            case ast.Constant(float(number)):
                return number
            case ast.Name(term):
                return self._term(*formula.terms[term])
            case ast.UnaryOp(ast.Not()):
                return steps("equal", parts[0], 0)
            case ast.UnaryOp(sign):
                return steps.sum([-1 if isinstance(sign, ast.USub) else 1], parts)
            case ast.BinOp(op=ast.Add() | ast.Sub() as sign):
                return steps.sum([1, -1 if isinstance(sign, ast.Sub) else 1], parts)
            case ast.BinOp(op=ast.BitAnd()):
                return steps.opposite(self._either([steps("equal", part, 0) for part in parts]))
            case ast.BinOp(op=ast.BitOr()):
                return self._either([steps.opposite(steps("equal", part, 0)) for part in parts])
            case ast.BinOp(op=operator):
                return steps(_PRODUCTS[type(operator)], *parts)
            case ast.Compare(ops=[ast.Eq() | ast.NotEq() as sign]):
                return steps("equal", *parts) if isinstance(sign, ast.Eq) else steps.opposite(steps("equal", *parts))
            case ast.Compare(ops=[sign]):
                ordered = parts if isinstance(sign, ast.Lt | ast.LtE) else parts[::-1]
                return steps("less" if isinstance(sign, ast.Lt | ast.Gt) else "at_most", *ordered)
        raise NotImplementedError(ast.dump(node))

    def _either(self, truths: list[Value]) -> Value:
        """True if one is, even when the other is missing."""
        known = self.steps("max", *(self.steps("fill", truth, 0) for truth in truths))
        return self.steps("fill", self.steps("max", *truths), self.steps("over", 1, known))

    def _term(self, name: str, label: str | None) -> Value:
        if label is None:
            return self._number(name)
        if not self._is_category(name):
            number = meaning(label)[1]
            return self.steps("equal", self._number(name), number) if math.isfinite(number) else 0.0
        levels = self._levels(name)
        key = level_key(synonyms([label], levels).get(label, label))
        return self.steps("pick", self._value(name), *(level_key(level) == key for level in levels))

    def _is_category(self, name: str) -> bool:
        return self.schema.columns[name].kind == "category"

    def _levels(self, name: str) -> tuple[str, ...]:
        """What there is to choose from. A number is chosen only if it is 0 or 1."""
        levels = self.schema.columns[name].levels
        return levels if self._is_category(name) or levels == ("0", "1") else ()

    def _limits(self, name: str) -> Limits | None:
        if self._levels(name):
            return None
        feature = self.encoders[name].features[name] if name in self.encoders else self.schema.columns[name].spread
        return (feature.low, feature.high) if isinstance(feature, NumericFeature | Spread) else None

    def _if_missing(self, name: str) -> str:
        if name not in self.encoders:
            return "missing"
        return (
            MedianImputer(self.encoders[name].subset([name]))
            .flags(self._frame(name, [None]))[0]
            .removeprefix(f"{name}: ")
        )

    def _frame(self, name: str, values: Sequence[str | None]) -> pd.DataFrame:
        return pd.DataFrame({name: pd.Categorical(values) if self._is_category(name) else [np.nan]})
