"""From a later table with outcomes to a cohort to test on, which is read by the study's schema."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from gastudy.data.assembly import assemble
from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.later_tables import prepare_labelled
from gastudy.data.cohort.patients import PatientSource
from gastudy.data.cohort.preparation import Preparation
from gastudy.data.cohort.questions import OpenQuestions
from gastudy.data.cohort.reading import (
    read_labels,
)
from gastudy.data.cohort.schema import ColumnSchema, Schema
from gastudy.data.cohort.settings import DataSettings, GroupPattern, TableSettings
from gastudy.data.detection.follow_up_questions import repeated_row_questions
from gastudy.data.detection.grouping import find_patients
from gastudy.data.detection.reversed_outcome import reversed_outcome_questions, simple_scores
from gastudy.data.files.table import SourceTable
from gastudy.data.intake import open_study_table
from gastudy.data.shared_patients import ReadCohort, refuse_shared_patients

_EXTERNAL_SECTION = "evaluation.test_data"


def load_labelled(source: Path | pd.DataFrame, schema: Schema, table_settings: TableSettings) -> Cohort:
    """Read a table on which to validate a saved model, by the model's schema and the `table_settings`."""
    return read_later_table(source, schema, table_settings).cohort


def load_external(
    path: Path, cohort: Cohort, settings: DataSettings, table_settings: TableSettings | None = None
) -> Cohort:
    """Read a study's test table, which differs as `table_settings` say. A patient in both tables is refused."""
    table_settings = table_settings or TableSettings()
    if "group" not in table_settings.model_fields_set:
        table_settings = table_settings.model_copy(update={"group": settings.group})
    tested = read_later_table(path, cohort.schema, table_settings, _EXTERNAL_SECTION, list(cohort.subgroups))
    external = tested.cohort
    if table_settings.group is not False:
        # A cohort keeps no patient's ID, so the study's table is read again.
        refuse_shared_patients(tested, ReadCohort(cohort, open_study_table(settings)), _EXTERNAL_SECTION)
    if questions := list(reversed_outcome_questions(tested, simple_scores(cohort, external), table_settings)):
        raise OpenQuestions(tested.preparation.table.grid.source, questions, _EXTERNAL_SECTION)
    first_free_group = cohort.groups.max() + 1
    return replace(external, groups=external.groups + first_free_group)


def read_later_table(
    source: Path | pd.DataFrame,
    schema: Schema,
    table_settings: TableSettings,
    section: str | None = None,
    subgroups: Sequence[str] = (),
) -> ReadCohort:
    """Read a labelled table by a study's schema. `section` is where a config, if any, answers its questions."""
    preparation, schema = prepare_labelled(source, schema, table_settings, section)
    table = preparation.table
    centre = table_settings.centre or _study_centre_if_present(schema, preparation)
    # Each table has its own patient IDs, so they are sought again. The study's features, time and dates cannot be IDs.
    measurements = [*schema.features, *schema.comparators, schema.named("time"), *preparation.dates.orders]
    settings = DataSettings(
        path=Path(table.file),
        target=[target.name for target in schema.targets],
        id=schema.reading.id,
        group=_study_group_if_present(schema, table) if table_settings.group is None else table_settings.group,
        centre=centre,
        columns={preparation.spelt(name): entry for name, entry in table_settings.columns.items()},
        include=[name for name in measurements if name],
        derive={name: expression.text for name, expression in preparation.derive.items()},
    )
    patients = _patients_of_later_table(preparation, schema, settings, section)

    columns = {name: column for name, column in schema.columns.items() if column.role != "centre"}
    if centre:
        columns[centre] = ColumnSchema("centre")
    schema = replace(schema, columns=columns, patients=patients)
    if questions := repeated_row_questions(table, schema, table_settings):
        raise OpenQuestions(table.grid.source, questions, section)
    return ReadCohort(assemble(preparation, schema, settings, subgroups), preparation)


def _study_centre_if_present(schema: Schema, preparation: Preparation) -> str | None:
    """The study's ``data.centre``, if a later table has that column."""
    centre = schema.named("centre")
    return centre if centre and preparation.has(centre) else None


def _study_group_if_present(schema: Schema, table: SourceTable) -> GroupPattern | str | None:
    """The study's ``data.group``, if a later table has that column."""
    for source in schema.patients:
        if source.declared and table.find(source.column):
            return GroupPattern(column=source.column, pattern=source.pattern) if source.pattern else source.column
    return None


def _patients_of_later_table(
    preparation: Preparation, schema: Schema, settings: DataSettings, section: str | None
) -> tuple[PatientSource, ...]:
    """The columns that name a later table's patients: those found in it and, without ``data.group``, the study's."""
    table = preparation.table
    found = find_patients(table, settings, read_labels(table, schema.written_targets))

    # What the study settled is not asked again.
    settled = {preparation.spelt(name) for name in schema.dictionary}
    settled.update(preparation.spelt(source.column) for source in schema.patients)
    questions = [question for question in found.questions if question.column not in settled]
    if questions:
        raise OpenQuestions(table.grid.source, questions, section)

    sources = list(found.sources)
    if settings.group is None:
        found_columns = {source.column for source in found.sources}
        for source in schema.patients:
            name = table.find(source.column)
            if name is not None and name not in found_columns:
                sources.append(source)
    return tuple(sources)
