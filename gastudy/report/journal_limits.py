"""Keeping a report to a journal's limits: what moves to the supplement, and what a manuscript leaves out."""

from itertools import zip_longest

from gastudy.report.document import Block, Figure, Heading, Table
from gastudy.report.run import Run

FURTHER_METHODS = "Further methods"
# What a journal usually allows.
MOST_TABLES_IN_MAIN_TEXT = 4
MOST_FIGURES_IN_MAIN_TEXT = 5
# Tables and figures with these names move to the supplement before the others do.
IF_THERE_IS_ROOM = ("horizons", "updating", "roc")
# A manuscript leaves out a table with one of these names if it has the figure of that name.
REPEATED_BY_A_FIGURE = ("centres", "panel_curve")
# A manuscript leaves out these tables: they repeat others, or serve only whoever runs the study again.
NOT_FOR_A_JOURNAL = ("summary", "settings", "stand_ins", "best")
# It has these only if it follows a publication that has them. Otherwise a figure or another table says the same.
ONLY_AFTER_A_PAPER = ("class_means", "sensitivity", "side_by_side", "divergence", "reduction", "front")
# In the manuscript about one equation, with or without a score, supplement included.
MOST_TABLES_FOR_AN_EQUATION = 12
# To keep to that, tables whose names start so are left out, in this order. The text has the gist of the first ones.
SPARE_TABLES = (
    "classes",
    "signal",
    "risk_groups",
    "sample_size",
    "stability",
    "missing_by_class",
    "proportional_hazards",
    "metrics",
    "thresholds",
    "score_totals",
    "complete_case",
)


def without_spare_tables(run: Run, main_text: list[Block], supplement: list[Block]) -> list[Block]:
    """Drop from a supplement the tables that repeat something and, for one equation, those beyond its limit."""
    drawn = {block.name for block in main_text if isinstance(block, Figure)}
    kept = _without_tables(supplement, (*drawn.intersection(REPEATED_BY_A_FIGURE), *NOT_FOR_A_JOURNAL))
    if not run.follows_paper:
        kept = _without_tables(kept, ONLY_AFTER_A_PAPER)
    if _is_about_one_equation(run):
        for name in SPARE_TABLES:
            if sum(isinstance(block, Table) for block in [*main_text, *kept]) > MOST_TABLES_FOR_AN_EQUATION:
                kept = _without_tables(kept, (name,))
    return kept


def _is_about_one_equation(run: Run) -> bool:
    """A published formula and its updates count as one."""
    entries = [run.entries[name] for name in run.models]
    besides_scores = {entry.get("original") or entry["name"] for entry in entries if entry["type"] != "score"}
    return len(besides_scores) == 1 and not run.networks


def _without_tables(chapters: list[Block], names: tuple[str, ...]) -> list[Block]:
    """Drop the tables whose names start with one of `names`, and the heading of any chapter that is left empty."""
    kept = [block for block in chapters if not (isinstance(block, Table) and block.name.startswith(names))]
    return [
        block
        for block, following in zip_longest(kept, kept[1:])
        if not (isinstance(block, Heading) and isinstance(following, Heading | None))
    ]


def with_supplement(main_text: list[Block], supplement: list[Block]) -> list[Block]:
    """Join main text and supplement, and move the main text's surplus tables and figures to the supplement's start."""
    surplus = _surplus(main_text, Table, MOST_TABLES_IN_MAIN_TEXT)
    surplus += _surplus(main_text, Figure, MOST_FIGURES_IN_MAIN_TEXT)
    kept = [block for position, block in enumerate(main_text) if position not in surplus]
    moved = [main_text[position] for position in sorted(surplus)]

    further_results = [Heading("Further results"), *moved] if moved else []
    # The further results follow the chapter of further methods, if the supplement opens with one.
    chapter_starts = [position for position, block in enumerate(supplement) if isinstance(block, Heading)]
    place = [*chapter_starts, len(supplement)][1] if supplement[:1] == [Heading(FURTHER_METHODS)] else 0
    title = Heading("Supplement", level=1, starts_supplement=True)
    return [*kept, title, *supplement[:place], *further_results, *supplement[place:]]


def _surplus(blocks: list[Block], kind: type[Table] | type[Figure], most: int) -> list[int]:
    """Return the positions of the tables, or the figures, that must move so that only `most` of them stay.

    Blocks that repeat an earlier block's name, such as a second label's table, move first. Blocks named in
    `IF_THERE_IS_ROOM` move next. Among equals, later blocks move first. An essential table never moves.
    """
    seen_names = set()
    sort_keys = []
    for position, block in enumerate(blocks):
        if isinstance(block, kind):
            is_repeat = block.name in seen_names
            is_optional = block.name in IF_THERE_IS_ROOM
            is_essential = isinstance(block, Table) and block.is_essential
            sort_keys.append((not is_essential, is_repeat, is_optional, position))
            seen_names.add(block.name)
    return [position for *_, position in sorted(sort_keys)[most:]]
