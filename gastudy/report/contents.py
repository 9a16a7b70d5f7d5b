"""Which sections each report has, and in what order. A new section is one function and one line here."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from gastudy.report.document import Block, Figure, Heading, Table
from gastudy.report.numbering import finished
from gastudy.report.run import Run
from gastudy.report.sections import (
    conclusions,
    confusion,
    methods,
    opening,
    patients,
    performance,
    probabilities,
    rules,
    selection,
    sensitivity,
    significance,
    training,
    trials,
    tripod,
    verdict,
)

Section = Callable[[Run], Iterable[Block]]
Chapters = Mapping[str, Sequence[Section]]

OPENING: Sequence[Section] = (opening.title, opening.warnings, opening.scope, verdict.verdict, opening.research_only)

SUMMARY: Chapters = {"": (performance.summary, performance.caveats, conclusions.unmeasured, opening.where_the_rest_is)}
TERMINAL: Chapters = {
    "": (
        performance.summary,
        performance.caveats,
        partial(performance.subgroups, metrics=["AUC"]),
        trials.trials,
        confusion.confusion_tables,
        conclusions.associations,
        conclusions.unmeasured,
        opening.where_the_rest_is,
    )
}
DOCUMENT: Chapters = {
    "Performance": (
        performance.summary,
        performance.caveats,
        performance.score_figure,
        performance.all_metrics,
        performance.class_metrics,
        probabilities.probability_curves,
        probabilities.risk_by_outcome,
        performance.subgroups,
    ),
    "Could it be luck?": (
        significance.against_guessing,
        significance.against_baselines,
        significance.best_model,
        significance.permutations,
    ),
    "What matters": (
        conclusions.associations,
        conclusions.unmeasured,
        conclusions.class_means,
        sensitivity.sensitivity_figures,
        sensitivity.sensitivity_tables,
    ),
    "Selection": (selection.stability, selection.divergence, selection.reduction, selection.front),
    "Rules": (rules.rules, rules.region_map),
    "Trials and errors": (
        trials.trials,
        trials.trial_figure,
        trials.side_by_side,
        confusion.confusion_tables,
        confusion.confusion_figure,
        confusion.true_against_predicted,
    ),
    "Training": (training.fitness_curves, training.error_curves, training.stopping),
    "Patients": (patients.flow, patients.classes, patients.reading, patients.cohort),
    "Methods": (methods.methods, methods.settings),
    "TRIPOD+AI": (tripod.checklist,),
}


def compose(run: Run, chapters: Chapters) -> list[Block]:
    """Return the opening, then each chapter that has anything to show."""
    blocks = _blocks(run, OPENING)
    for heading, sections in chapters.items() if run.scored else ():
        if content := _blocks(run, sections):
            blocks += [Heading(heading), *content] if heading else content
    return finished(blocks)


def _blocks(run: Run, sections: Sequence[Section]) -> list[Block]:
    """Run the sections, dropping tables without rows and cutting figures to pages."""
    blocks: list[Block] = []
    for section in sections:
        for block in section(run):
            if isinstance(block, Figure):
                blocks += block.pages()
            elif not isinstance(block, Table) or block.rows:
                blocks.append(block)
    return blocks
