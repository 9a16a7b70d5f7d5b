"""A model's checks, compiled for a calculator: when each applies, and what it then says."""

from collections.abc import Iterator
from dataclasses import dataclass

from gastudy.model.checks import Check, FormulaCheck, IngredientCheck, LevelCheck, Limits, MissingCheck, NumberCheck
from gastudy.model.export.form import Form
from gastudy.model.export.operations import Value
from gastudy.model.model import Model


@dataclass(frozen=True)
class Remark:
    """What to say where `applies` is 1.

    Attributes
    ----------
    label : str
        What it is about.
    text : str
    applies : Value
    fields : tuple of int
        The positions of the fields to mark.
    withholds : bool
        Whether the patient then gets no risk.
    is_imputed : bool
        Whether the risk then needs draws.
    """

    label: str
    text: str
    applies: Value
    fields: tuple[int, ...]
    withholds: bool = False
    is_imputed: bool = False


def remarks_of(form: Form, model: Model) -> list[Remark]:
    """All of a model's checks. One that several of its parts make is made once."""
    remarks: list[Remark] = []
    for part in model.parts:
        for check in part.imputer.checks():
            remarks += _compiled(form, check)
    return list(dict.fromkeys(remarks))


def _compiled(form: Form, check: Check) -> Iterator[Remark]:
    program = form.program
    name = check.column
    match check:
        case MissingCheck():
            yield _about(form, name, check.text, form.is_missing(name), is_imputed=check.is_imputed)
        case LevelCheck():
            column = form.entered(name)
            is_unseen = [level not in check.levels for level in column.levels]
            if any(is_unseen):
                yield _about(form, name, check.text, program.pick(column.value, is_unseen), is_imputed=check.is_imputed)
        case NumberCheck():
            yield from _of_number(form, check)
        case FormulaCheck():
            n_lacking = program.total([form.is_missing(ingredient) for ingredient in check.ingredients])
            is_undefined = program.apply("less", n_lacking, form.is_missing(name))
            yield _about(form, name, check.text, is_undefined, withholds=check.withholds)
        case IngredientCheck():
            both_are_missing = program.apply("times", form.is_missing(name), form.is_missing(check.formula))
            yield _about(form, name, check.text, both_are_missing, withholds=True)


def _of_number(form: Form, check: NumberCheck) -> Iterator[Remark]:
    program = form.program
    name = check.column
    value = form.entered(name).value
    limits = Limits() if check.ingredients else check.limits
    unit = form.schema.unit(name)

    is_impossible = program.apply("outside", value, limits.lowest, limits.highest)
    text = f"{check.if_impossible} {unit}; check the value and its unit" if unit else check.if_impossible
    yield _about(form, name, text, is_impossible, withholds=True)
    if limits.whole_only:
        is_fraction = program.apply("less", program.apply("floor", value), value)
        yield _about(form, name, check.if_fraction, is_fraction, withholds=True)
    is_outside = program.apply("outside", value, check.training.low, check.training.high)
    is_only_unusual = program.apply("less", is_impossible, is_outside)
    yield _about(form, name, f"{check.if_unusual} {unit}".strip(), is_only_unusual)


def _about(
    form: Form, name: str, text: str, applies: Value, *, withholds: bool = False, is_imputed: bool = False
) -> Remark:
    """A remark on one column, which marks the fields behind it. A formula that is only flagged marks none."""
    fields = form.fields_behind(name) if withholds or is_imputed or name in form.fields else []
    return Remark(form.schema.label(name), text, applies, tuple(fields), withholds, is_imputed)
