"""A word among a column's numbers, such as `not done`. It may stand for no value, or for a number."""

import re
from collections.abc import Callable

import numpy as np

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.questions import Answer, Question, asking_too
from gastudy.data.cohort.settings import ColumnSettings, DataSettings
from gastudy.data.files.columns import Column, StrayCellsError
from gastudy.data.files.labels import caseless, listing

# More different words than this are notes, which are better corrected in the table than listed in a config.
_MOST_WORDS = 12


def stray_words(column: Column) -> list[str]:
    """The words among a column's numbers. None are given if any cell holds digits, and so must be corrected."""
    words = list(dict.fromkeys(column.texts[column.stray_cells()]))
    has_digits = any(re.search(r"\d", word) for word in words)
    return [] if has_digits or len(words) > _MOST_WORDS else words


def stray_word_question(column: Column, words: list[str], entry: ColumnSettings) -> Question:
    """What the `words` mean. An answer repeats what the column's `entry` has, since it may replace that."""
    rows = column.rows[np.isin(column.texts, words)]
    verb, them, they = (
        ("is not a number", "It is", "it") if len(words) == 1 else ("are not numbers", "They are", "each")
    )
    evidence = f"{listing(words)} {verb} like the rest of the column. {them} on {column.grid.places(rows)}."
    as_numbers = entry.recode | dict.fromkeys(words, "NUMBER")
    answers = [
        Answer(f"if {they} means that no value is known", ("columns", column.name, "missing"), entry.missing + words),
        Answer(
            f"if {they} stands for a number, written in place of NUMBER", ("columns", column.name, "recode"), as_numbers
        ),
    ]
    return Question(column.name, evidence, answers)


def asking_about_stray_words(
    draft: Callable[[DataSettings], tuple[Cohort, list[Question]]], settings: DataSettings
) -> tuple[Cohort, list[Question]]:
    """Draft a cohort. Stray words become questions, and count as missing meanwhile, so that all else is asked too."""
    try:
        return draft(settings)
    except StrayCellsError as error:
        if not all(map(stray_words, error.columns)):
            raise
        asked = []
        set_aside = settings
        for column in error.columns:
            question, set_aside = _asked_and_set_aside(column, set_aside)
            asked.append(question)
        # Words that are listed already were met before the dictionary applies, so trying again would not help.
        if set_aside == settings:
            raise
        source = error.columns[0].grid.source
    with asking_too(source, asked):
        cohort, questions = asking_about_stray_words(draft, set_aside)
    return cohort, [*asked, *questions]


def _asked_and_set_aside(column: Column, settings: DataSettings) -> tuple[Question, DataSettings]:
    """The question about a column of the study's own table, and the settings under which its words are missing."""
    name = next((name for name in settings.columns if caseless(name) == caseless(column.name)), column.name)
    entry = settings.columns.get(name, ColumnSettings())
    words = stray_words(column)
    question = stray_word_question(column, words, entry)
    further = [
        Answer("if the column holds labels", ("categorical",), [*settings.categorical, column.name]),
        Answer("if the study does not need the column", ("drop",), [*settings.drop, column.name]),
    ]
    missing = list(dict.fromkeys([*entry.missing, *words]))
    set_aside = settings.columns | {name: entry.model_copy(update={"missing": missing})}
    return question._replace(answers=[*question.answers, *further]), settings.model_copy(update={"columns": set_aside})
