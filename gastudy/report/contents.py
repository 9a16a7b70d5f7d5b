"""Which sections each report has, and in what order. A new section is one function and one line here."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from gastudy.report.document import Block, Figure, Heading, Table
from gastudy.report.numbering import finished
from gastudy.report.run import Run
from gastudy.report.sections import (
    ablation,
    added_value,
    cards,
    centres,
    cohort,
    conclusions,
    confusion,
    equations,
    flow,
    follow_up,
    methods,
    missing_values,
    opening,
    panel_curve,
    patients,
    performance,
    probabilities,
    published,
    risks,
    rules,
    sample_size,
    selection,
    sensitivity,
    significance,
    training,
    trials,
    tripod,
    verdict,
)

Section = Callable[[Run], Iterable[Block]]
# Headings are written as in Markdown, with a # for each level.
Chapters = Mapping[str, Sequence[Section]]


def if_trained(*sections: Section) -> Section:
    """Join sections that tell of training, of which a saved model's validation has none."""
    return lambda run: () if run.is_frozen else (block for section in sections for block in section(run))


OPENING = (
    opening.title,
    opening.warnings,
    opening.scope,
    added_value.verdict,
    verdict.verdict,
    if_trained(opening.dominant_columns),
    ablation.without_suspects,
    opening.without_outcome,
    missing_values.remark,
    opening.research_only,
)
SUMMARY: Chapters = {"": (performance.summary, risks.caveats, conclusions.unmeasured, opening.where_the_rest_is)}
TERMINAL: Chapters = {
    "": (
        performance.summary,
        risks.caveats,
        partial(performance.subgroups, metrics=["AUC"]),
        if_trained(trials.trials),
        confusion.confusion_tables,
        if_trained(conclusions.associations, conclusions.unmeasured),
        cards.cards,
        equations.odds_ratios,
        opening.where_the_rest_is,
    )
}
MAIN_TEXT: Chapters = {
    "## Methods": (methods.methods,),
    "## Results": (),
    "### Participants": (flow.results, cohort.main),
    "### Performance": (performance.results, risks.caveats),
    "### How many measurements are needed": (panel_curve.results,),
    "### Comparison of the models": (added_value.added_value,),
    "### Centres": (centres.centres,),
    "### Follow-up and risk groups": (follow_up.follow_up,),
    "### The final model": (if_trained(conclusions.final_model), cards.results, equations.results),
    "### Calibration and clinical usefulness": (
        risks.results,
        probabilities.roc,
        probabilities.calibration,
        probabilities.decision,
    ),
}
SUPPLEMENT: Chapters = {
    "## Patients": (
        cohort.by_class,
        missing_values.by_class,
        if_trained(patients.classes),
        patients.reading,
        sample_size.criteria,
    ),
    "## Performance in detail": (
        performance.summary,
        performance.all_metrics,
        performance.class_metrics,
        risks.thresholds,
        published.cut_offs,
        performance.subgroups,
        centres.details,
        follow_up.details,
        probabilities.risk_by_outcome,
        confusion.confusion_tables,
        confusion.confusion_figure,
        if_trained(confusion.true_against_predicted),
    ),
    "## Could it be luck?": (
        significance.against_guessing,
        significance.against_baselines,
        significance.best_model,
        significance.permutations,
    ),
    "## What matters": (
        if_trained(conclusions.associations, conclusions.unmeasured, conclusions.class_means),
        if_trained(sensitivity.sensitivity_figures, sensitivity.sensitivity_tables),
    ),
    "## Selection": (
        panel_curve.details,
        selection.stability,
        selection.divergence,
        selection.reduction,
        selection.front,
    ),
    "## The points score": (cards.details,),
    "## Rules": (rules.rules, rules.region_map),
    "## Training": (
        if_trained(trials.trials, trials.trial_figure, trials.side_by_side),
        if_trained(training.fitness_curves, training.error_curves, training.stopping, methods.settings),
    ),
    "## TRIPOD+AI": (tripod.checklist,),
}
DOCUMENT: Chapters = {**MAIN_TEXT, "# Supplement": (), **SUPPLEMENT}
# What a journal allows, and what is the first to give way.
MOST_IN_MAIN_TEXT = {Table: 4, Figure: 5}
IF_THERE_IS_ROOM = ("centres", "incidence")


def compose(run: Run, chapters: Chapters) -> list[Block]:
    """Return the opening, then each chapter that has anything to show."""
    blocks = _blocks(run, OPENING)
    for heading, sections in chapters.items() if run.scored else ():
        marks, _, text = heading.partition(" ")
        if text == "Supplement":
            blocks, moved = _within_limits(blocks)
            blocks += [Heading(text, 1), *[Heading("Further results")] * bool(moved), *moved]
        elif (content := _blocks(run, sections)) or not sections:
            blocks += [Heading(text, len(marks)), *content] if text else content
    return finished(blocks)


def _within_limits(blocks: list[Block]) -> tuple[list[Block], list[Block]]:
    """Split the main text into what stays, and the tables and figures for which it has no room."""
    moved: set[int] = set()
    for kind, most in MOST_IN_MAIN_TEXT.items():
        names = {
            place: block.name
            for place, block in enumerate(blocks)
            if isinstance(block, Table | Figure) and type(block) is kind
        }
        first = {name: place for place, name in reversed(names.items())}
        ranked = sorted(names, key=lambda place: (first[names[place]] != place, names[place] in IF_THERE_IS_ROOM))
        moved.update(ranked[most:])
    return [block for place, block in enumerate(blocks) if place not in moved], [blocks[n] for n in sorted(moved)]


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
