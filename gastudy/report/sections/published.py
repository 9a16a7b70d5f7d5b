"""Published models: the formulas that a study rests on, and calibration before and after an update."""

from collections.abc import Iterator

from gastudy.model.wording import formulas_in_words
from gastudy.report.document import Block, Cell, Paragraph, Table, see
from gastudy.report.run import Run
from gastudy.report.wording import METRICS, capital, listed, sentences

MEASURES = ("calibration_intercept", "calibration_slope", "brier")


def formulas(run: Run) -> Iterator[Block]:
    """For the Methods: each published formula, and the formula of every derived column which the study used."""
    schema = run.schema
    if schema is None:
        return
    # A validation's table may define its outcome and follow-up in another way than the model's own study did.
    outcomes = [] if run.is_frozen else [*(target.name for target in run.targets), schema.named("time")]
    used = [*schema.comparators, *schema.features, *outcomes]
    definitions = formulas_in_words(schema, [name for name in used if name])
    if definitions:
        yield Paragraph(sentences(*definitions), lead="Formulas.")


def method(run: Run) -> str:
    """For the Methods: how the models to which nothing was fitted were tested."""
    fixed = run.scored_once
    if not fixed:
        return ""
    parts = [
        f"Nothing was fitted to {listed([run.called(model) for model in fixed])}, which we scored once on all the "
        "tested patients, with no inflation of the variance and, given enough cases, with DeLong's "
        "interval for the AUC."
    ]
    if len(fixed) < len(run.scored) and not run.external:
        parts.append("Differences from fitted models were taken within those models' test sets.")
    if any(run.entries[model].get("original") for model in fixed):
        parts.append(
            "Where a published formula lacked a value, its risk was averaged over draws given its other predictors, "
            "from a model of the predictors alone that used no patient's outcome."
        )
    if run.several_horizons:
        parts.append("As an exception, risks by the earlier horizons were fitted, and tested like any fitted model's.")
    return sentences(*parts)


def except_fixed(run: Run) -> str:
    """For a sentence of the Methods that holds only of fitted models: the others, in brackets, or nothing."""
    fixed = [run.called(model) for model in run.scored_once]
    return f" (except for {listed(fixed)})" if fixed else ""


def updates(run: Run) -> dict[str, str]:
    """Each updated model, with the model that applies its formula unchanged."""
    originals = {model: run.entries[model].get("original") for model in run.models}
    return {model: original for model, original in originals.items() if original and original != model}


def checklist_answer(run: Run) -> str:
    """For the checklist's items on model updating; empty if nothing was updated."""
    described = [f"{run.shown(model)} ({_refitted(run, model)})" for model in updates(run)]
    if not described:
        return ""
    return f"Refitted, and tested on held-out patients: {listed(described)}{see(table='updating')}."


def before_and_after(run: Run) -> Iterator[Block]:
    """For the Results: each formula's calibration as it was published, and after each update."""
    updated = updates(run)
    if not updated:
        return
    (target,) = run.targets  # A published formula is refused in a study of several labels.
    rows: list[list[Cell]] = []
    for original in dict.fromkeys(updated.values()):
        for model in (original, *(name for name in updated if updated[name] == original)):
            rows.append(
                [run.shown(model), _refitted(run, model), *(run.metric(model, target, name) for name in MEASURES)]
            )
    yield Paragraph(sentences(*(_change(run, model, original) for model, original in updated.items())))
    yield Table(
        "updating",
        "Calibration before and after updating (95% CI)",
        ["Model", "Refitted", *(METRICS[name].label for name in MEASURES)],
        rows,
        "Each update was fitted on training rows and tested on held-out patients. The ideal intercept is 0, and the "
        "ideal slope 1.",
        keys=2,
    )


def _change(run: Run, model: str, original: str) -> str:
    (target,) = run.targets
    intercepts = [run.metric(name, target, "calibration_intercept").alone for name in (original, model)]
    slopes = [run.metric(name, target, "calibration_slope").alone for name in (original, model)]
    return (
        f"{capital(run.called(model))} had a calibration intercept of {intercepts[1]} and a slope of {slopes[1]}, "
        f"against {intercepts[0]} and {slopes[0]} as published{see(table='updating')}."
    )


def _refitted(run: Run, model: str) -> str:
    settings = run.config["models"][model]
    terms = {"none": ["nothing"], "intercept": ["intercept"], "slope": ["intercept", "slope"]}[settings["update"]]
    return listed([*terms, *run.labels(settings["add"] or [])])
