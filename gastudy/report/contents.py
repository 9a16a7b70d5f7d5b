"""Which sections each report has, and in what order. A new section is one function and one line here."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

from gastudy.report.document import Block, Figure, Heading, Table
from gastudy.report.numbering import finished
from gastudy.report.run import Run
from gastudy.report.sections import (
    added_value,
    cards,
    centres,
    cohort,
    conclusions,
    confusion,
    dominant,
    equations,
    flow,
    follow_up,
    hazards,
    horizons,
    methods,
    missing_values,
    opening,
    panel_curve,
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
    training_range,
    trials,
    tripod,
    verdict,
    zones,
)

Section = Callable[[Run], Iterable[Block]]
# By heading, written as in Markdown with a # for each level. A chapter with no sections is only its heading.
Chapters = Mapping[str, Sequence[Section]]


def if_trained(*sections: Section) -> Section:
    """Join sections that describe training into one, which is empty in the validation of a saved model."""

    def joined(run: Run) -> Iterator[Block]:
        if not run.is_frozen:
            for section in sections:
                yield from section(run)

    return joined


OPENING = (
    opening.title,
    opening.warnings,
    dominant.giveaways,
    opening.scope,
    added_value.verdict,
    verdict.verdict,
    zones.warnings,
    if_trained(dominant.unanswered),
    opening.without_outcome,
    missing_values.remark,
    training_range.outside,
    opening.possible_overlap,
    opening.research_only,
)
SUMMARY: Chapters = {"": (performance.summary, risks.caveats, conclusions.unmeasured, opening.where_the_rest_is)}
TERMINAL: Chapters = {
    "": (
        performance.summary,
        risks.caveats,
        partial(performance.subgroups, metrics=["auc"]),
        if_trained(trials.trials),
        confusion.confusion_tables,
        if_trained(conclusions.associations, conclusions.unmeasured),
        horizons.of_subject,
        zones.table,
        cards.cards,
        published.before_and_after,
        equations.odds_ratios,
        opening.where_the_rest_is,
    )
}
MAIN_TEXT: Chapters = {
    "## Methods": (methods.methods,),
    "## Results": (),
    "### Participants": (flow.results, cohort.main),
    "### Performance": (performance.results, risks.caveats),
    "### Updating the published model": (published.before_and_after,),
    "### Ruling out and ruling in": (zones.results,),
    "### How many measurements are needed": (panel_curve.results,),
    "### Comparison of the models": (added_value.added_value,),
    "### Centres": (centres.centres,),
    "### Follow-up and risk groups": (follow_up.follow_up, horizons.results),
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
        equations.complete_cases,
        if_trained(flow.class_counts),
        flow.reading_notes,
        sample_size.criteria,
    ),
    "## Performance in detail": (
        performance.summary,
        performance.all_metrics,
        performance.class_metrics,
        risks.thresholds,
        risks.cut_offs,
        performance.subgroups,
        centres.details,
        follow_up.details,
        horizons.details,
        hazards.assumption_tables,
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
        if_trained(dominant.supplement),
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
SUPPLEMENT_HEADING = "# Supplement"
DOCUMENT: Chapters = {**MAIN_TEXT, SUPPLEMENT_HEADING: (), **SUPPLEMENT}

# What a journal usually allows.
MOST_TABLES_IN_MAIN_TEXT = 4
MOST_FIGURES_IN_MAIN_TEXT = 5
# Tables and figures with these names move to the supplement before the others do.
IF_THERE_IS_ROOM = ("centres", "horizons", "roc")


def compose(run: Run, chapters: Chapters) -> list[Block]:
    """Return the opening, then each chapter that has anything to show."""
    blocks = _blocks(run, OPENING)
    if not run.scored:
        return finished(blocks)

    for heading, sections in chapters.items():
        if heading == SUPPLEMENT_HEADING:
            blocks = _with_supplement_opened(blocks)
            continue
        content = _blocks(run, sections)
        if sections and not content:
            continue
        if heading:
            blocks.append(_heading(heading))
        blocks += content
    return finished(blocks)


def _heading(markdown: str) -> Heading:
    marks, _, text = markdown.partition(" ")
    return Heading(text, level=len(marks))


def _with_supplement_opened(main_text: list[Block]) -> list[Block]:
    """End the main text, and start the supplement with the tables and figures for which there was no room."""
    surplus = _surplus(main_text, Table, MOST_TABLES_IN_MAIN_TEXT)
    surplus += _surplus(main_text, Figure, MOST_FIGURES_IN_MAIN_TEXT)

    blocks = [block for position, block in enumerate(main_text) if position not in surplus]
    blocks.append(_heading(SUPPLEMENT_HEADING))
    if surplus:
        blocks.append(Heading("Further results"))
        blocks += [main_text[position] for position in sorted(surplus)]
    return blocks


def _surplus(blocks: list[Block], kind: type[Table] | type[Figure], most: int) -> list[int]:
    """Return the positions of the blocks of a kind beyond the `most` that have the best claim to stay.

    The first block of each name has a better claim than any that repeats a name, as those of further labels do.
    """
    seen_names = set()
    claims = []
    for position, block in enumerate(blocks):
        if isinstance(block, kind):
            is_repeat = block.name in seen_names
            is_optional = block.name in IF_THERE_IS_ROOM
            claims.append((is_repeat, is_optional, position))
            seen_names.add(block.name)
    return [position for _, _, position in sorted(claims)[most:]]


def _blocks(run: Run, sections: Sequence[Section]) -> list[Block]:
    """Run the sections, dropping tables without rows and cutting figures to pages."""
    blocks: list[Block] = []
    for section in sections:
        for block in section(run):
            if isinstance(block, Table) and not block.rows:
                continue
            if isinstance(block, Figure):
                blocks += block.pages()
            else:
                blocks.append(block)
    return blocks
