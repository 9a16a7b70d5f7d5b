"""A pathway in a calculator: how far the patient has come, and which fields are asked for by then."""

from typing import NamedTuple, cast

from gastudy.model.export.arithmetic import probabilities
from gastudy.model.export.form import Form, FormRoute
from gastudy.model.export.operations import Program, Value
from gastudy.model.imputation.imputers import ConditionalImputer
from gastudy.model.pathway_part import PathwayPart

# By whether a test is awaited. A patient may end undecided, so the first must not say that no test is needed.
NEXT_STEPS = ("no further test on this pathway", "order")
PROVISIONAL = "Until then the risk is provisional, and decides nothing, however low or high it is."


class StagedResult(NamedTuple):
    """As `PathwayPart.progress`, for the form's one patient.

    Attributes
    ----------
    by_draw : list of Value
        Each class's probability at the stage that the patient has come to.
    awaited : dict of Value
        For each test, whether it is needed next.
    """

    by_draw: list[Value]
    awaited: dict[str, Value]


def staged_result(form: Form, part: PathwayPart) -> StagedResult:
    """Compile every stage, and tell the form how far the patient has come."""
    program = form.program
    by_stage = [probabilities(program, stage.predictor, form.encoded_row(stage.imputer)) for stage in part.stages]
    given = {name: form.has_result(name) for name in part.later_results}
    route = FormRoute(reached=[], awaited={}, unused={})
    is_reached: Value = 1.0
    for position, (bounds, added) in enumerate(zip(part.pathway.stages, part.added_by_stage, strict=True)):
        route.reached.append(is_reached)
        n_later = program.total([value for name, value in given.items() if part.stage_of[name] > position])
        may_wait = program.apply("times", is_reached, program.apply("equal", n_later, 0))
        imputable = cast(ConditionalImputer, part.stages[position].imputer).measurements.modelled
        awaited = {name: _is_awaited(form, name, may_wait) for name in added if name in imputable}
        route.awaited.update(awaited)
        for name in added:
            if name in given:
                # For truth values, a < b means "b and not a".
                route.unused[name] = program.apply("less", is_reached, given[name])
            form.ask_only_if(name, program.apply("max", is_reached, given.get(name, 0)))

        risk = program.apply("mean", by_stage[position][part.pathway.positive])
        # Without a risk, as after an overflow, nobody goes on.
        stops = program.apply("fill", program.apply("outside", risk, bounds.stop_below, bounds.stop_above), 1)
        goes_on = program.apply("equal", program.total([stops, *awaited.values()]), 0)
        is_reached = program.apply("times", is_reached, goes_on)

    form.routes[part.decisions[0].target.name] = route
    by_draw = [_of_last_reached(program, route.reached, list(of_class)) for of_class in zip(*by_stage, strict=True)]
    return StagedResult(by_draw, route.awaited)


def _is_awaited(form: Form, name: str, may_wait: Value) -> Value:
    can_be_had = form.program.complement(form.is_unavailable(name))
    return form.program.apply("min", may_wait, form.is_missing(name), can_be_had)


def _of_last_reached(program: Program, reached: list[Value], values: list[Value]) -> Value:
    """The value of the last stage that is reached. Those of later stages have no effect, even if they are missing."""
    is_last = [program.weighted_sum([1, -1], pair) for pair in zip(reached, [*reached[1:], 0.0], strict=True)]
    chosen = program.only_if(is_last[0], values[0])
    for condition, value in zip(is_last[1:], values[1:], strict=True):
        chosen = program.apply("fill", program.only_if(condition, value), chosen)
    return chosen
