"""From a config's `data` section to cohorts: propose a schema, then read the tables by it."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.declaration import (
    prepare_study_table,
    settings_for_detection,
    with_declarations,
    without_helper_columns,
)
from gastudy.data.cohort.description import CohortDescription, DescribedFeature, LeftOutColumn
from gastudy.data.cohort.expressions import Expression
from gastudy.data.cohort.later_tables import prepare_labelled
from gastudy.data.cohort.patients import PatientSource, connect, links_between
from gastudy.data.cohort.preparation import Preparation
from gastudy.data.cohort.published import PublishedRisk, schema_with_published, settings_with_published
from gastudy.data.cohort.questions import OpenQuestions, Question, asking_too
from gastudy.data.cohort.reading import (
    read_centres,
    read_comparators,
    read_features,
    read_ingredients,
    read_labels,
    read_outcome,
    read_subgroups,
    record_ids,
)
from gastudy.data.cohort.schema import ColumnSchema, Schema, lineage
from gastudy.data.cohort.settings import ColumnSettings, DataSettings, GroupPattern, TableSettings
from gastudy.data.cohort.stored import with_summaries
from gastudy.data.cohort.stray_words import asking_about_stray_words
from gastudy.data.detection.comparators import with_comparators
from gastudy.data.detection.dominant import strongest_and_dominant
from gastudy.data.detection.duplicates import are_copies, duplicate_links
from gastudy.data.detection.follow_up_questions import event_coding_questions, repeated_row_questions
from gastudy.data.detection.grouping import find_patients
from gastudy.data.detection.identifiers import why_no_measurement
from gastudy.data.detection.proposal import propose_schema
from gastudy.data.detection.reversed_outcome import reversed_outcome_questions, simple_scores
from gastudy.data.detection.target_leakage import as_matrix
from gastudy.data.detection.targets import propose_targets
from gastudy.data.files.labels import listing
from gastudy.data.files.table import SourceTable, read_table
from gastudy.data.gate import Gate
from gastudy.data.shared_patients import ReadCohort, refuse_shared_patients

_EXTERNAL_SECTION = "evaluation.test_data"


class _RowGroups(NamedTuple):
    """Which rows stay together in every split.

    Attributes
    ----------
    codes : int array
        Each row's group, from 0 up.
    n_patients : int or None
        None where the groups are not known to be patients.
    sentences : list of str
        How the groups were found.
    """

    codes: np.ndarray
    n_patients: int | None
    sentences: list[str]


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
    preparation = _open_own_table(settings)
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
        cohort = _assemble(preparation, schema, settings, subgroups)
    cohort = replace(cohort, schema=with_summaries(cohort.schema, preparation.table, cohort.groups, cohort.features))

    description = cohort.description
    description["left_out"] = [LeftOutColumn(column=name, reason=reason) for name, reason in schema.left_out.items()]
    description["strongest"], description["dominant"] = strongest_and_dominant(cohort)
    description["notes"] += [*proposal.notes, *_notes_on_idle_positive(schema)]
    return cohort, [*event_coding_questions(schema, cohort.outcome.follow_up, settings), *questions]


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
        refuse_shared_patients(tested, ReadCohort(cohort, _open_own_table(settings)), _EXTERNAL_SECTION)
    if questions := list(reversed_outcome_questions(tested, simple_scores(cohort, external), table_settings)):
        raise OpenQuestions(tested.preparation.table.grid.source, questions, _EXTERNAL_SECTION)
    first_free_group = cohort.groups.max() + 1
    return replace(external, groups=external.groups + first_free_group)


def reread_study_table(settings: DataSettings) -> ReadCohort:
    """The table of a study that has run. A question that only a later release asks does not matter here."""
    cohort, _ = draft_cohort(settings)
    return ReadCohort(cohort, _open_own_table(settings))


def _open_own_table(settings: DataSettings) -> Preparation:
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
    return ReadCohort(_assemble(preparation, schema, settings, subgroups), preparation)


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


def _assemble(preparation: Preparation, schema: Schema, settings: DataSettings, subgroups: Sequence[str]) -> Cohort:
    """Read a prepared table by its schema, of which the cohort keeps what may be shared."""
    preparation.prepare(subgroups, "evaluation.subgroups")
    table = preparation.table
    gate = Gate(preparation, schema)
    schema = gate.schema()
    features = read_features(table, schema.features)
    outcome = read_outcome(table, schema)
    groups = _group_rows(table, schema, outcome.codes, join_duplicates=settings.group is not False)
    description = _describe(preparation, gate, schema, features, groups)
    centre = schema.named("centre")
    cohort = Cohort(
        features=features,
        ingredients=read_ingredients(preparation, schema),
        schema=schema,
        outcome=outcome,
        rows=preparation.rows,
        ids=record_ids(table, schema.reading.id),
        groups=groups.codes,
        subgroups=read_subgroups(table, subgroups, schema),
        description=description,
        centres=read_centres(preparation.column(centre, "data.centre")) if centre else None,
        comparators=read_comparators(table, schema),
    )
    return cohort.with_censoring_model()


def _group_rows(table: SourceTable, schema: Schema, y: np.ndarray, *, join_duplicates: bool) -> _RowGroups:
    """Join the rows that share a patient's ID and, if asked, those that have the same measurements."""
    n_rows = len(table.rows)
    links = {source: links_between(source.keys(table)) for source in schema.patients}
    sentences = [source.sentence() for source, pairs in links.items() if len(pairs) or source.declared]
    codes = connect(n_rows, links.values())
    are_patients = not any(source.are_centres or source.are_sets for source in schema.patients)
    by_ids = _RowGroups(codes, int(codes.max()) + 1 if are_patients else None, sentences)
    if not join_duplicates:
        return by_ids

    measurements = as_matrix(_measurements_as_entered(table, schema))
    duplicates = duplicate_links(measurements)
    are_two_people = _have_different_ids(duplicates, table, schema) & ~are_copies(duplicates, measurements, y)
    in_different_groups = codes[duplicates[:, 0]] != codes[duplicates[:, 1]]
    duplicates = duplicates[in_different_groups & ~are_two_people]
    if not len(duplicates):
        return by_ids
    sentence = (
        f"{len(np.unique(duplicates)):,} rows have the same, or nearly the same, measurements as another row. "
        "Each is kept with its like, and the statistics count the two as one patient."
    )
    return _RowGroups(
        codes=connect(n_rows, [*links.values(), duplicates]),
        # Without IDs, nothing says whether rows that look alike are one patient or two.
        n_patients=by_ids.n_patients if schema.patients else None,
        sentences=[*sentences, sentence],
    )


def _measurements_as_entered(table: SourceTable, schema: Schema) -> pd.DataFrame:
    """The features, with each derived one replaced by its sources, since it adds no evidence that rows are copies."""
    features = schema.features
    names = []
    for feature in features:
        sources = schema.sources(feature)
        names += sources if all(table.find(source) for source in sources) else [feature]
    columns = {}
    for name in names:
        if name in features or not why_no_measurement(table.column(table.resolve(name, "data.derive"))):
            columns[name] = schema.columns[name]
    return read_features(table, columns)


def _have_different_ids(pairs: np.ndarray, table: SourceTable, schema: Schema) -> np.ndarray:
    """For each pair of rows, whether an ID tells them apart. A feature that stands in for an ID does not."""
    differ = np.zeros(len(pairs), dtype=bool)
    for source in schema.patients:
        if source.column not in schema.features and not source.are_centres:
            keys = source.keys(table)[pairs]  # (pairs, 2)
            differ |= pd.notna(keys).all(axis=1) & (keys[:, 0] != keys[:, 1])
    return differ


def _describe(
    preparation: Preparation, gate: Gate, schema: Schema, features: pd.DataFrame, groups: _RowGroups
) -> CohortDescription:
    """How a table was read, without what only a study's own table has: columns left out, and dominant ones."""
    table = preparation.table
    n_eligible = preparation.n_before_conditions - sum(step["rows"] for step in preparation.exclusions)
    columns = []
    for name, dtype, n_missing in zip(features, features.dtypes, features.isna().sum().tolist(), strict=True):
        columns.append(
            DescribedFeature(name=name, kind="number" if dtype.kind == "f" else "category", missing=n_missing)
        )
    return {
        "file": table.file,
        "sha256": table.sha256,
        "encoding": table.grid.encoding,
        "sheet": table.grid.sheet,
        "header": table.has_header,
        "rows_read": len(preparation.whole.rows),
        "copies": preparation.n_copies,
        "later_visits": preparation.n_later_visits,
        "exclusions": gate.exclusions(),
        "rows_without_target": n_eligible - len(table.rows),
        "rows_used": len(table.rows),
        "n_patients": groups.n_patients,
        "n_groups": int(groups.codes.max()) + 1,
        "group_source": " ".join(groups.sentences) or None,
        "left_out": [],
        "columns": columns,
        "giveaways": [],  # The stored key for suspected leakage, which only older run folders hold.
        "notes": [*preparation.notes, *gate.notes(), *_censoring_notes(schema)],
    }


def _censoring_notes(schema: Schema) -> list[str]:
    """A warning if several classes count as censored, since one of them may be a competing event."""
    if len(schema.horizon.censored) < 2:
        return []
    return [
        f"{listing(schema.horizon.censored)} all count as censored: the event could still come. "
        "List in data.competing any that rules it out."
    ]


def _notes_on_idle_positive(schema: Schema) -> list[str]:
    """A note if ``data.positive`` names one of three or more classes, among which none is singled out."""
    return [
        f"data.positive had no effect: '{target.name}' has {len(target.classes)} classes, and each is reported against "
        f"the rest. For a threshold and a sensitivity for '{target.positive}', merge the others with data.classes."
        for target in schema.targets
        if target.positive is not None and not target.positive_events()
    ]
