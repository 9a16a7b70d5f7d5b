"""A manuscript's structured abstract of the methods and results. The background and conclusions are the author's."""

from collections.abc import Iterator

from gastudy.outcome.target import Target
from gastudy.report.document import Block, Heading, Paragraph, without_references
from gastudy.report.run import Run
from gastudy.report.sections import added_value, centres, flow, opening, pathways, performance, zones
from gastudy.report.sections.opening import data_note, outcome_in_words
from gastudy.report.sections.primary_model import MOST_MEASUREMENTS_NAMED
from gastudy.report.wording import capital, counted, listed, sample_in_words, sentences, with_interval


def title(run: Run) -> Iterator[Block]:
    """A title that says what kind of study it is, as TRIPOD+AI asks. A run without results keeps its name."""
    if not run.subjects:
        yield from opening.title(run)
        return
    model, _ = run.subjects[0]
    if run.fits_nothing(model):
        design = "External validation" if run.is_frozen else "Validation"
    elif run.is_published(model):
        design = "Updating"
    elif run.external:
        design = "Development and external validation"
    else:
        design = f"Development and {'internal–external' if run.scheme['by_centre'] else 'internal'} validation"
    yield Heading(f"{design} of {_aim(run)}", 1)


def abstract(run: Run) -> Iterator[Block]:
    """The heading and the two paragraphs, if there is a model to speak of."""
    if not run.subjects:
        return
    described = [cohort for cohort in flow.cohorts(run) if cohort.is_external or not run.is_frozen]
    results = [flow.participants(run, described), *_measurements(run)]
    results += _findings(run, *run.subjects[0]) if len(run.subjects) == 1 else _findings_by_label(run)
    results += added_value.findings(run)[:1]
    results += centres.findings(run)

    yield Heading("Abstract")
    yield Paragraph(sentences(data_note(run), _design(run)), lead="Methods.")
    yield Paragraph(without_references(sentences(*results)), lead="Results.")


def _aim(run: Run) -> str:
    """The model and its outcome, as in "a Cox model to predict death by 5 years"."""
    model, _ = run.subjects[0]
    outcomes = listed([outcome_in_words(run, target).name for target in run.targets])
    if not run.is_published(model) or run.fits_nothing(model):
        return f"{run.kind(model, article=True)} to predict {outcomes}"
    added = run.config["models"][model].get("add")
    addition = f" with {run.terms(added)}" if added else ""
    return f"a published model{addition} to predict {outcomes}"


def _design(run: Run) -> str:
    model, _ = run.subjects[0]
    if run.fits_nothing(model):
        was_developed = run.is_frozen and run.data.get("rows_used") and not run.is_published(model)
        origin = f" It had been developed in {sample_in_words(run.data)}." if was_developed else ""
        return f"We validated {_aim(run)} in {sample_in_words(run.external or run.data)}.{origin}"
    verb = "updated" if run.is_published(model) else "developed"
    developed = f"We {verb} {_aim(run)} in {sample_in_words(run.data)}"
    if run.external:
        return f"{developed}, and validated it in another {sample_in_words(run.external)}."
    return f"{developed}, and tested it with {run.scheme['words']}."


def _measurements(run: Run) -> Iterator[str]:
    """Name each model's measurements, once if they are the same for every label."""
    used = {(model, target): run.measurements(run.final_features(model, target)) for model, target in run.subjects}
    are_shared = len({(model, *names) for (model, _), names in used.items()}) == 1
    for model, target in run.subjects[:1] if are_shared else run.subjects:
        names = used[model, target]
        which = f": {run.terms(names, most=None)}" if 0 < len(names) <= MOST_MEASUREMENTS_NAMED else ""
        about = "" if are_shared else run.about(target)
        yield f"{capital(run.called(model))}{about} used {counted(len(names), 'measurement')}{which}."


def _findings_by_label(run: Run) -> list[str]:
    """An abstract has room only for the AUC of each of several labels."""
    aucs: list[str] = []
    for model, target in run.subjects:
        auc = run.metric(model, target, "auc")
        aucs.append(f"{auc if aucs else with_interval(auc)}{run.about(target)}")
    parts = [f"In {run.tested_in}, the area under the ROC curve (AUC) was {listed(aucs, most=None)}."]
    if unproven := [target.name for model, target in run.subjects if not run.beats_guessing(model, target)]:
        parts.append(f"It was not shown to exceed chance for {run.terms(unproven)}.")
    return parts


def _findings(run: Run, model: str, target: Target) -> list[str]:
    auc = with_interval(run.metric(model, target, "auc"))
    parts = [f"In {run.tested_in}, its area under the ROC curve (AUC) was {auc}."]
    if not run.beats_guessing(model, target):
        return [*parts, performance.NO_SIGNAL]

    parts.append(performance.classification_sentence(run, model, target))
    parts += zones.findings(run, model, target)
    parts.append(pathways.ordered_in_words(run, model, target))
    slope = run.metric(model, target, "calibration_slope")
    intercept = run.metric(model, target, "calibration_intercept")
    if slope.is_known and intercept.is_known:
        parts.append(f"The calibration slope was {slope}, and the intercept {intercept}.")
    elif slope.is_known:
        parts.append(f"The calibration slope was {slope}.")
    if not run.evaluation.get("compare"):  # A named pair is the comparison that matters.
        parts.append(performance.logistic_sentence(run, model, target))
    return parts
