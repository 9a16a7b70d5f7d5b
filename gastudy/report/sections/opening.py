"""What a reader must know before any figure: the title, anything that went wrong, and what was studied."""

import shlex
from collections import defaultdict
from collections.abc import Iterator

from gastudy.data.cohort.overview import dominant_column_warnings, suspected_leakage_warnings
from gastudy.report.document import Block, Heading, Paragraph
from gastudy.report.run import Run
from gastudy.report.wording import RESEARCH_ONLY, counted, listed, sample_in_words, sentences
from gastudy.study.runfolder.manifest import FailureEntry

FAILURES_SHOWN = 5
MANY_WITHOUT_OUTCOME = 0.1


def title(run: Run) -> Iterator[Block]:
    """The study's name."""
    yield Heading(run.manifest["name"], 1)


def warnings(run: Run) -> Iterator[Paragraph]:
    """Unfinished and failed fits, then columns that give the answer away."""
    manifest = run.manifest
    if not run.is_finished:
        state = "was interrupted" if manifest["status"] == "interrupted" else "is still running, or was killed"
        yield Paragraph(
            f"It {state}: {manifest['fits_done']:,} of {counted(manifest['fits_planned'], 'fit')} are done, so there "
            f"are no results yet. To finish it: gastudy resume {shlex.quote(str(run.folder.path))}",
            "warning",
            "This run is unfinished.",
        )
    if failures := manifest["failures"]:
        unscored = [name for name in run.entries if name not in run.scored] if run.is_finished else []
        yield Paragraph(
            sentences(
                unscored and f"No scores are given for {listed(unscored)}, since the surviving fits could mislead.",
                *(_failure(failure) for failure in failures[:FAILURES_SHOWN]),
                len(failures) > FAILURES_SHOWN and "run.json lists the rest.",
            ),
            "warning",
            f"{counted(len(failures), 'fit')} failed.",
        )
    for lead, text in suspected_leakage_warnings(run.data["giveaways"]):
        yield Paragraph(text, "warning", lead)


def dominant_columns(run: Run) -> Iterator[Paragraph]:
    """A strong marker may be a true one, so this follows the verdict and does not stand in its way."""
    for lead, text in dominant_column_warnings(run.data.get("dominant", [])):
        yield Paragraph(text, "warning", lead)


def _failure(failure: FailureEntry) -> str:
    split = f"repeat {failure['repeat']}, fold {failure['fold']}" if failure["repeat"] else "all rows"
    shuffled = f", permutation {failure['permutation']}" if failure["permutation"] else ""
    return f"{failure['model']} ({split}{shuffled}): {failure['cause'].rstrip('.')}."


def scope(run: Run) -> Iterator[Paragraph]:
    """The data note, the patients who were tested, the outcome and the way of testing."""
    by_classes = defaultdict(list)
    for target in run.targets:
        classes = f"positive: {target.positive}" if len(target.shown_classes) == 1 else listed(target.classes)
        by_classes[classes].append(run.label(target.name))
    outcomes = "; ".join(f"{listed(names, None)} ({classes})" for classes, names in by_classes.items())
    if run.horizon:
        outcomes = run.outcome(run.targets[0], run.targets[0].classes[1])
    note = (run.manifest["note"] or "").strip()
    if run.external:
        trained = f", after training on {sample_in_words(run.data)}" if run.data.get("rows_used") else ""
        design = f"Validated on {sample_in_words(run.external)}{trained}."
    else:
        design = f"{sample_in_words(run.data)}, tested with {run.scheme['words']}."
    yield Paragraph(
        sentences(
            note and note.removesuffix(".") + ".",
            design,
            (run.external or run.data)["group_source"],
            f"{'Outcomes' if run.is_multi_label else 'Outcome'}: {outcomes}.",
        )
    )


def without_outcome(run: Run) -> Iterator[Paragraph]:
    """Those whose outcome is known may not stand for the rest."""
    for data in filter(None, [None if run.is_frozen else run.data, run.external]):
        lacking, eligible = data["rows_without_target"], data["rows_without_target"] + data["rows_used"]
        if lacking >= MANY_WITHOUT_OUTCOME * eligible:
            yield Paragraph(
                "They were left out, so the risks may be wrong. If their follow-up ended early, keep them with "
                "data.time and data.horizon.",
                "warning",
                f"{lacking:,} of {eligible:,} rows of {data['file']} lack the outcome.",
            )


def research_only(run: Run) -> Iterator[Block]:
    """The limit on any use of the models."""
    yield Paragraph(RESEARCH_ONLY, "note")


def where_the_rest_is(run: Run) -> Iterator[Block]:
    """The way from the terminal to the whole report."""
    yield Paragraph(
        "report.html in the run folder has the figures and all the tables. For a manuscript: gastudy report "
        "--format docx",
        "note",
    )
