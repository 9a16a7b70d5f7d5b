"""A pathway in a calculator: how far the patient has come, and which fields are asked for by then."""

from typing import NamedTuple, cast

from gastudy.model.export.arithmetic import probabilities
from gastudy.model.export.form import Form
from gastudy.model.export.operations import Program, Value
from gastudy.model.imputation.imputers import ConditionalImputer
from gastudy.model.pathway_part import PathwayPart

NO_FURTHER_TEST = "No further test is needed"
ORDER_NEXT = "Order this next"


class StagedResult(NamedTuple):
    """As `PathwayPart.progress`, for the form's one patient.

    Attributes
    ----------
    by_draw : list of Value
        Each class's probability at the stage that the patient has come to.
    next_step : Value
        The position among `steps` of what is to be done: 0 once the pathway has decided.
    steps : tuple of str
    """

    by_draw: list[Value]
    next_step: Value
    steps: tuple[str, ...]


def staged_result(form: Form, part: PathwayPart) -> StagedResult:
    """Compile every stage, and tell the form which stages the patient has reached."""
    program = form.program
    reached: list[Value] = [1.0]
    by_stage = []
    is_awaited = []
    orders = []
    for stage, bounds, added in zip(part.stages, part.pathway.stages, part.added_by_stage, strict=True):
        by_draw = probabilities(program, stage.predictor, form.encoded_row(stage.imputer))
        for name in added:
            form.ask_only_if(name, reached[-1])
        needed = cast(ConditionalImputer, stage.imputer).measurements.modelled
        is_complete = program.apply("equal", program.total([form.is_missing(name) for name in needed]), 0)
        risk = program.apply("mean", by_draw[part.pathway.positive])
        # Without a risk, as after an overflow, nobody goes on.
        stops = program.apply("fill", program.apply("outside", risk, bounds.stop_below, bounds.stop_above), 1)
        by_stage.append(by_draw)
        awaits = program.apply("times", reached[-1], program.complement(is_complete))
        # Tests that are already entered must not be ordered again.
        is_untouched = program.apply("equal", program.total([form.is_missing(name) for name in added]), len(added))
        tests = ", ".join(map(form.schema.label, added))
        orders += [f"{ORDER_NEXT}: {tests}", f"{ORDER_NEXT}: whichever is still empty of {tests}"]
        is_awaited += [program.apply("times", awaits, one) for one in (is_untouched, program.complement(is_untouched))]
        reached.append(program.apply("min", reached[-1], is_complete, program.complement(stops)))

    reached.pop()
    form.stages_reached[part.decisions[0].target.name] = reached
    at_last_stage = [_of_last_reached(program, reached, list(of_class)) for of_class in zip(*by_stage, strict=True)]
    next_step = program.weighted_sum(range(1, len(orders) + 1), is_awaited)
    return StagedResult(at_last_stage, next_step, (NO_FURTHER_TEST, *orders))


def _of_last_reached(program: Program, reached: list[Value], values: list[Value]) -> Value:
    """The value of the last stage that is reached. Those of later stages have no effect, even if they are missing."""
    is_last = [program.weighted_sum([1, -1], pair) for pair in zip(reached, [*reached[1:], 0.0], strict=True)]
    chosen = program.only_if(is_last[0], values[0])
    for condition, value in zip(is_last[1:], values[1:], strict=True):
        chosen = program.apply("fill", program.only_if(condition, value), chosen)
    return chosen
