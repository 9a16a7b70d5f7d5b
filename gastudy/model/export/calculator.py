"""A model as a calculator: the fields to fill in, the operations from them to the outputs, and what to flag."""

from dataclasses import dataclass

import numpy as np

from gastudy.data.cohort.schema import Schema
from gastudy.model.encoder import Encoder
from gastudy.model.export.arithmetic import first_layer, predicted_code, probabilities
from gastudy.model.export.form import Check, Field, Form
from gastudy.model.export.operations import Operation, Program, Value
from gastudy.model.model import Model
from gastudy.model.part import Decision, Part
from gastudy.model.predictors import Score


@dataclass(frozen=True)
class CalculatorOutput:
    """A line of the result: a risk, a number of points, or the position of one of `levels`."""

    label: str
    value: Value
    is_risk: bool = False
    levels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Calculator:
    """All that a page or a workbook needs to give the same results as `Model.predict`."""

    fields: list[Field]
    operations: list[Operation]
    checks: list[Check]
    outputs: list[CalculatorOutput]


def calculator_of(model: Model) -> Calculator:
    """A calculator that asks for the model's features, or for the columns that they are derived from."""
    encoders: dict[str, Encoder] = {}
    for part in model.parts:
        encoders |= dict.fromkeys(part.encoder.features, part.encoder)
    program = Program()
    form = Form(program, model.schema, encoders)

    outputs = []
    for part in model.parts:
        row = form.encoded_row(part.encoder)
        by_target = _probabilities_by_target(program, part, row)
        if isinstance(part.predictor, Score):
            outputs += _points(program, model.schema, part.predictor, part.encoder, row)
        for decision, class_probabilities in zip(part.decisions, by_target, strict=True):
            outputs += _risks_and_prediction(program, model.schema, decision, class_probabilities)
    return Calculator(list(form.fields.values()), program.operations, list(form.checks.values()), outputs)


def _probabilities_by_target(program: Program, part: Part, row: list[Value]) -> list[list[Value]]:
    """As `part.probabilities`: for each of the part's targets, the probability of each class."""
    predicted = probabilities(program, part.predictor, row)
    if len(part.decisions) == 1:
        return [predicted]
    return [[program.complement(risk), risk] for risk in predicted]


def _points(
    program: Program, schema: Schema, score: Score, encoder: Encoder, row: list[Value]
) -> list[CalculatorOutput]:
    """Each feature's points as the score card gives them, and their total."""
    outputs = []
    for name, columns in encoder.blocks.items():
        score_of_feature = score.of_columns(np.array(columns))
        (points,) = first_layer(program, score_of_feature, [row[column] for column in columns])
        outputs.append(CalculatorOutput(f"Points for {schema.label(name)}", points))
    (total,) = first_layer(program, score, row)
    outputs.append(CalculatorOutput("Total points", total))
    return outputs


def _risks_and_prediction(
    program: Program, schema: Schema, decision: Decision, class_probabilities: list[Value]
) -> list[CalculatorOutput]:
    """The risk of each of a target's events, and its predicted class."""
    target = decision.target
    name = schema.label(target.name)
    outputs = [
        CalculatorOutput(f"Risk of {name}: {event.label}", class_probabilities[event.code], is_risk=True)
        for event in target.distinct_events()
    ]
    code = predicted_code(program, decision, class_probabilities)
    outputs.append(CalculatorOutput(f"Predicted {name}", code, levels=target.classes))
    return outputs
