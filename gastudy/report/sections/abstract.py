"""A manuscript's structured abstract of the methods and results. The background and conclusions are the author's."""

from collections.abc import Iterator

from gastudy.outcome.target import Target
from gastudy.report.document import Block, Heading, Paragraph, without_references
from gastudy.report.run import Run
from gastudy.report.sections import added_value, centres, flow, performance
from gastudy.report.sections.opening import data_note, outcome_in_words
from gastudy.report.sections.primary_model import MOST_MEASUREMENTS_NAMED
from gastudy.report.wording import capital, counted, listed, sample_in_words, sentences, with_interval


def abstract(run: Run) -> Iterator[Block]:
    """The heading and the two paragraphs, if there is a model to speak of."""
    if not run.subjects:
        return
    results = [flow.participants(run)]
    for model, target in run.subjects:
        results += _findings(run, model, target)
    results += added_value.findings(run)[:1]
    results += centres.findings(run)

    yield Heading("Abstract")
    yield Paragraph(sentences(data_note(run), _design(run)), lead="Methods.")
    yield Paragraph(without_references(sentences(*results)), lead="Results.")


def _design(run: Run) -> str:
    model, _ = run.subjects[0]
    outcomes = listed([outcome_in_words(run, target).name for target in run.targets])
    aim = f"{run.kind(model, article=True)} to predict {outcomes}"
    if run.fits_nothing(model):
        return f"We validated {aim} in {sample_in_words(run.external or run.data)}."
    developed = f"We developed {aim} in {sample_in_words(run.data)}"
    if run.external:
        return f"{developed}, and validated it in another {sample_in_words(run.external)}."
    return f"{developed}, and tested it with {run.scheme['words']}."


def _findings(run: Run, model: str, target: Target) -> list[str]:
    used = run.measurements(run.final_features(model, target))
    names = f": {listed(run.labels(used), MOST_MEASUREMENTS_NAMED)}" if used else ""
    first_model, first_target = run.subjects[0]
    if target != first_target and used == run.measurements(run.final_features(first_model, first_target)):
        names = f", the same as{run.about(first_target)}"
    auc = with_interval(run.metric(model, target, "auc"))
    where = "validation cohort" if run.external else "held-out patients"
    parts = [
        f"{capital(run.called(model))}{run.about(target)} used {counted(len(used), 'measurement')}{names}.",
        f"In the {where}, its area under the ROC curve (AUC) was {auc}.",
    ]
    if not run.beats_guessing(model, target):
        return [*parts, performance.NO_SIGNAL]
    if len(run.subjects) > 1:  # An abstract has no room for more on each of several labels.
        return parts

    parts.append(performance.classification_sentence(run, model, target))
    slope = run.metric(model, target, "calibration_slope")
    intercept = run.metric(model, target, "calibration_intercept")
    if slope.is_known and intercept.is_known:
        parts.append(f"The calibration slope was {slope}, and the intercept {intercept}.")
    elif slope.is_known:
        parts.append(f"The calibration slope was {slope}.")
    if not run.evaluation.get("compare"):  # A named pair is the comparison that matters.
        parts.append(performance.logistic_sentence(run, model, target))
    return parts
