"""From a config's `data` section to the study's cohort: propose a schema, then read the table by it."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from gastudy.data.assembly import assemble
from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.declaration import (
    prepare_study_table,
    settings_for_detection,
    with_declarations,
    without_helper_columns,
)
from gastudy.data.cohort.description import LeftOutColumn
from gastudy.data.cohort.expressions import Expression
from gastudy.data.cohort.preparation import Preparation
from gastudy.data.cohort.published import PublishedRisk, schema_with_published, settings_with_published
from gastudy.data.cohort.questions import OpenQuestions, Question, asking_too
from gastudy.data.cohort.reading import (
    read_labels,
)
from gastudy.data.cohort.schema import Schema, lineage
from gastudy.data.cohort.settings import ColumnSettings, DataSettings, GroupPattern
from gastudy.data.cohort.stored import with_summaries
from gastudy.data.cohort.stray_words import asking_about_stray_words
from gastudy.data.detection.comparators import with_comparators
from gastudy.data.detection.dominant import strongest_and_dominant
from gastudy.data.detection.follow_up_questions import event_coding_questions, repeated_row_questions
from gastudy.data.detection.proposal import propose_schema
from gastudy.data.detection.targets import propose_targets
from gastudy.data.files.table import read_table
from gastudy.data.shared_patients import ReadCohort


def load_cohort(
    settings: DataSettings,
    subgroups: Sequence[str] = (),
    comparators: Sequence[str | PublishedRisk] = (),
    named_by_models: Collection[str] = (),
) -> Cohort:
    """Read a study's table.

    Parameters
    ----------
    settings : DataSettings
    subgroups : sequence of str
        Columns by which results will be broken down.
    comparators : sequence of str or PublishedRisk
        The published scores' columns, whether or not they are features, and the published formulas.
    named_by_models : collection of str
        Columns that a model asks for. They stay features even if they only feed another formula.

    Raises
    ------
    InputError
        If the file does not fit the settings; `OpenQuestions` if it cannot be read without guessing.
    """
    cohort, questions = draft_cohort(settings, subgroups, comparators, named_by_models)
    if questions:
        raise OpenQuestions(cohort.description["file"], questions)
    return cohort


def draft_cohort(
    settings: DataSettings,
    subgroups: Sequence[str] = (),
    comparators: Sequence[str | PublishedRisk] = (),
    named_by_models: Collection[str] = (),
) -> tuple[Cohort, list[Question]]:
    """Read a study's table as far as it can be read, and return the questions that it leaves open."""
    draft = partial(_draft, subgroups=subgroups, comparators=comparators, named_by_models=named_by_models)
    return asking_about_stray_words(draft, settings)


def _draft(
    settings: DataSettings,
    subgroups: Sequence[str],
    comparators: Sequence[str | PublishedRisk],
    named_by_models: Collection[str],
) -> tuple[Cohort, list[Question]]:
    published = [comparator for comparator in comparators if isinstance(comparator, PublishedRisk)]
    own_settings = settings
    settings = settings_with_published(own_settings, published)
    preparation = open_study_table(settings)
    detection_settings = settings_for_detection(settings, preparation)
    eligible = preparation.table
    targets = propose_targets(eligible, detection_settings)
    y = read_labels(eligible, targets)
    is_labelled = y.max(axis=1) >= 0
    preparation.keep_labelled(is_labelled)
    proposal = propose_schema(preparation.table, detection_settings, targets, y[is_labelled], eligible)
    compared = [one.log_odds_column if isinstance(one, PublishedRisk) else one for one in comparators]
    proposal = with_comparators(proposal, preparation, detection_settings, compared)

    if corrected := _entries_with_overlooked_codes(proposal.schema, settings, preparation):
        # A formula took a missing-value code for a measurement, so start again with the code declared.
        settings = own_settings.model_copy(update={"columns": preparation.dictionary | corrected})
        cohort, questions = draft_cohort(settings, subgroups, comparators, named_by_models)
        notes = cohort.description["notes"]
        notes.extend([note for note in proposal.notes if note not in notes])
        return cohort, questions

    schema = with_declarations(proposal.schema, settings, preparation)
    schema = schema_with_published(schema, published)
    schema = without_helper_columns(schema, settings, named_by_models)
    questions = [*repeated_row_questions(preparation.table, schema, settings), *proposal.questions]
    with asking_too(preparation.table.grid.source, questions):
        cohort = assemble(preparation, schema, settings, subgroups)
    cohort = replace(cohort, schema=with_summaries(cohort.schema, preparation.table, cohort.groups, cohort.features))

    description = cohort.description
    description["left_out"] = [LeftOutColumn(column=name, reason=reason) for name, reason in schema.left_out.items()]
    description["strongest"], description["dominant"] = strongest_and_dominant(cohort)
    description["notes"] += [*proposal.notes, *_notes_on_idle_positive(schema)]
    return cohort, [*event_coding_questions(schema, cohort.outcome.follow_up, settings), *questions]


def reread_study_table(settings: DataSettings) -> ReadCohort:
    """The table of a study that has run. A question that only a later release asks does not matter here."""
    cohort, _ = draft_cohort(settings)
    return ReadCohort(cohort, open_study_table(settings))


def open_study_table(settings: DataSettings) -> Preparation:
    """Read a study's file. The columns that its config names help to find the header."""
    group = settings.group.column if isinstance(settings.group, GroupPattern) else settings.group
    expected_columns = []
    for name in (*settings.target, settings.id, group, settings.time, settings.centre, *settings.categorical):
        if name:
            expected_columns += lineage(name, settings.derive)
    return prepare_study_table(read_table(settings.path, settings, expected_columns), settings)


def _entries_with_overlooked_codes(
    proposed: Schema, settings: DataSettings, preparation: Preparation
) -> dict[str, ColumnSettings]:
    """New dictionary entries for the columns whose missing-value codes were found only after a formula read them."""
    entries = {}
    for formula in (*settings.derive.values(), *settings.where):
        for name in Expression(formula).columns:
            entry = preparation.dictionary.get(name, ColumnSettings())
            overlooked = [code for code in proposed.columns[name].missing if code not in entry.missing]
            if overlooked:
                entries[name] = entry.model_copy(update={"missing": [*entry.missing, *overlooked]})
    return entries


def _notes_on_idle_positive(schema: Schema) -> list[str]:
    """A note if ``data.positive`` names one of three or more classes, among which none is singled out."""
    return [
        f"data.positive had no effect: '{target.name}' has {len(target.classes)} classes, and each is reported against "
        f"the rest. For a threshold and a sensitivity for '{target.positive}', merge the others with data.classes."
        for target in schema.targets
        if target.positive is not None and not target.positive_events()
    ]
