"""Which sections each report has, and in what order. A new section is one function and one line here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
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
    pathways,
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


@dataclass(frozen=True)
class Chapter:
    """A heading, its sections, and then its subchapters. A chapter with nothing to show is left out, heading too."""

    heading: str
    sections: Sequence[Section] = ()
    subchapters: Sequence["Chapter"] = ()


@dataclass(frozen=True)
class Contents:
    """What follows the opening in one kind of report, in the order of these fields.

    A report with a `supplement` keeps its main text within a journal's limits on tables and figures.
    """

    sections_without_heading: Sequence[Section] = ()
    chapters: Sequence[Chapter] = ()
    supplement: Sequence[Chapter] = ()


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
    dominant.suspected_leakage,
    opening.scope,
    verdict.opening,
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
SUMMARY = Contents(
    sections_without_heading=(performance.summary, risks.caveats, conclusions.unmeasured, opening.where_the_rest_is)
)
TERMINAL = Contents(
    sections_without_heading=(
        performance.summary,
        risks.caveats,
        partial(performance.subgroups, metrics=["auc"]),
        if_trained(trials.trials),
        confusion.confusion_tables,
        if_trained(conclusions.associations, conclusions.unmeasured),
        horizons.of_subject,
        zones.table,
        cards.cards,
        pathways.stage_tables,
        published.before_and_after,
        equations.odds_ratios,
        opening.where_the_rest_is,
    )
)
RESULTS = (
    Chapter("Participants", [flow.results, cohort.main]),
    Chapter("Performance", [performance.results, risks.caveats]),
    Chapter("Updating the published model", [published.before_and_after]),
    Chapter("Ruling out and ruling in", [zones.results]),
    Chapter("Which tests to order for whom", [pathways.results]),
    Chapter("How many measurements are needed", [panel_curve.results]),
    Chapter("Comparison of the models", [added_value.added_value]),
    Chapter("Centres", [centres.centres]),
    Chapter("Follow-up and risk groups", [follow_up.follow_up, horizons.results]),
    Chapter("The final model", [if_trained(conclusions.final_model), cards.results, equations.results]),
    Chapter(
        "Calibration and clinical usefulness",
        [
            risks.results,
            probabilities.roc,
            probabilities.calibration,
            probabilities.decision,
        ],
    ),
)
MAIN_TEXT = Contents(chapters=(Chapter("Methods", [methods.methods]), Chapter("Results", subchapters=RESULTS)))
SUPPLEMENT = (
    Chapter(
        "Patients",
        [
            cohort.by_class,
            missing_values.by_class,
            equations.complete_cases,
            if_trained(flow.class_counts),
            flow.reading_notes,
            sample_size.criteria,
        ],
    ),
    Chapter(
        "Performance in detail",
        [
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
        ],
    ),
    Chapter(
        "Could it be luck?",
        [
            significance.against_guessing,
            significance.against_baselines,
            significance.best_model,
            significance.permutations,
        ],
    ),
    Chapter(
        "What matters",
        [
            if_trained(dominant.supplement),
            if_trained(conclusions.associations, conclusions.unmeasured, conclusions.class_means),
            if_trained(sensitivity.sensitivity_figures, sensitivity.sensitivity_tables),
        ],
    ),
    Chapter(
        "Selection",
        [
            panel_curve.details,
            selection.stability,
            selection.divergence,
            selection.reduction,
            selection.front,
        ],
    ),
    Chapter("The points score", [cards.details]),
    Chapter("The pathway", [pathways.stage_tables]),
    Chapter("Rules", [rules.rules, rules.region_map]),
    Chapter(
        "Training",
        [
            if_trained(trials.trials, trials.trial_figure, trials.side_by_side),
            if_trained(training.fitness_curves, training.error_curves, training.stopping, methods.settings),
        ],
    ),
    Chapter("TRIPOD+AI", [tripod.checklist]),
)
DOCUMENT = Contents(chapters=MAIN_TEXT.chapters, supplement=SUPPLEMENT)

# What a journal usually allows.
MOST_TABLES_IN_MAIN_TEXT = 4
MOST_FIGURES_IN_MAIN_TEXT = 5
# Tables and figures with these names move to the supplement before the others do.
IF_THERE_IS_ROOM = ("centres", "horizons", "roc")


def compose(run: Run, contents: Contents) -> list[Block]:
    """Return a report's blocks: the opening, and then the contents if any model was scored."""
    blocks = _blocks(run, OPENING)
    if not run.scored:
        return finished(blocks)

    blocks += _blocks(run, contents.sections_without_heading)
    blocks += _chapter_blocks(run, contents.chapters)
    if contents.supplement:
        blocks = _with_supplement(blocks, _chapter_blocks(run, contents.supplement))
    return finished(blocks)


def _chapter_blocks(run: Run, chapters: Sequence[Chapter], level: int = 2) -> list[Block]:
    """Return the heading and the blocks of each chapter that has anything to show."""
    blocks: list[Block] = []
    for chapter in chapters:
        content = _blocks(run, chapter.sections) + _chapter_blocks(run, chapter.subchapters, level + 1)
        if content:
            blocks += [Heading(chapter.heading, level), *content]
    return blocks


def _with_supplement(main_text: list[Block], supplement: list[Block]) -> list[Block]:
    """Join main text and supplement, and move the main text's surplus tables and figures to the supplement's start."""
    surplus = _surplus(main_text, Table, MOST_TABLES_IN_MAIN_TEXT)
    surplus += _surplus(main_text, Figure, MOST_FIGURES_IN_MAIN_TEXT)
    kept = [block for position, block in enumerate(main_text) if position not in surplus]
    moved = [main_text[position] for position in sorted(surplus)]

    further_results = [Heading("Further results"), *moved] if moved else []
    return [*kept, Heading("Supplement", level=1, starts_supplement=True), *further_results, *supplement]


def _surplus(blocks: list[Block], kind: type[Table] | type[Figure], most: int) -> list[int]:
    """Return the positions of the tables, or the figures, that must move so that only `most` of them stay.

    Blocks that repeat an earlier block's name, such as a second label's table, move first. Blocks named in
    `IF_THERE_IS_ROOM` move next. Among equals, later blocks move first.
    """
    seen_names = set()
    sort_keys = []
    for position, block in enumerate(blocks):
        if isinstance(block, kind):
            is_repeat = block.name in seen_names
            is_optional = block.name in IF_THERE_IS_ROOM
            sort_keys.append((is_repeat, is_optional, position))
            seen_names.add(block.name)
    return [position for _, _, position in sorted(sort_keys)[most:]]


def _blocks(run: Run, sections: Sequence[Section]) -> list[Block]:
    """Run the sections, dropping tables without rows and splitting long figures into pages."""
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
