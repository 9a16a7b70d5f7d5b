"""From a config's `data` section to cohorts: propose a schema, then read the tables by it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.declaration import declared, for_inference, prepare_own
from gastudy.data.cohort.description import CohortDescription
from gastudy.data.cohort.expressions import Expression
from gastudy.data.cohort.later_tables import prepare_labelled
from gastudy.data.cohort.patients import connect, links_between
from gastudy.data.cohort.preparation import Preparation
from gastudy.data.cohort.questions import OpenQuestions, Question
from gastudy.data.cohort.reading import (
    read_centres,
    read_features,
    read_labels,
    read_outcome,
    read_subgroups,
    record_ids,
)
from gastudy.data.cohort.schema import ColumnSchema, Schema, lineage
from gastudy.data.cohort.settings import ColumnSettings, DataSettings, GroupPattern, TableSettings
from gastudy.data.cohort.stored import measured
from gastudy.data.detection.dominant import warning_signs
from gastudy.data.detection.duplicates import duplicate_links
from gastudy.data.detection.features import as_matrix
from gastudy.data.detection.grouping import find_patients
from gastudy.data.detection.proposal import propose
from gastudy.data.detection.targets import propose_targets
from gastudy.data.files.labels import listing
from gastudy.data.files.table import SourceTable, read_table
from gastudy.errors import InputError


def load_cohort(settings: DataSettings, subgroups: Sequence[str] = (), extras: Sequence[str] = ()) -> Cohort:
    """Read a study's table.

    Parameters
    ----------
    settings : DataSettings
    subgroups : sequence of str
        Columns by which results will be broken down.
    extras : sequence of str
        Numeric columns to keep in `Cohort.extras`, whether or not they are features.

    Raises
    ------
    InputError
        If the file does not fit the settings; `OpenQuestions` if it cannot be read without guessing.
    """
    cohort, questions = draft_cohort(settings, subgroups, extras)
    if questions:
        raise OpenQuestions(cohort.description["file"], questions)
    return cohort


def draft_cohort(
    settings: DataSettings, subgroups: Sequence[str] = (), extras: Sequence[str] = ()
) -> tuple[Cohort, list[Question]]:
    """Read a study's table as far as it can be read, and return the questions that it leaves open."""
    preparation = prepare_own(read_table(settings.path, settings, _named_columns(settings)), settings)
    implied, eligible = for_inference(settings, preparation), preparation.table
    targets = propose_targets(eligible, implied)
    y = read_labels(eligible, targets)
    preparation.keep_labelled(labelled := y.max(axis=1) >= 0)
    proposed, notes, questions = propose(preparation.table, implied, targets, y[labelled], eligible)
    if codes := _codes_in_formulas(proposed, settings, preparation):
        cohort, questions = draft_cohort(settings.model_copy(update={"columns": codes}), subgroups, extras)
        cohort.description["notes"] += [note for note in notes if note not in cohort.description["notes"]]
        return cohort, questions
    schema = declared(proposed, settings, preparation)
    cohort = _assemble(preparation, schema, settings, subgroups, extras)
    cohort = replace(cohort, schema=measured(schema, preparation.table, cohort.groups, cohort.features))
    cohort.description["left_out"] = [{"column": name, "reason": reason} for name, reason in schema.left_out.items()]
    signs = warning_signs(cohort)
    cohort.description["giveaways"] = signs["giveaways"]
    cohort.description["dominant"] = signs["dominant"]
    cohort.description["notes"] += [_unmet(name, label, schema) for name, label in preparation.unmet] + notes
    return cohort, questions


def load_labelled(source: Path | pd.DataFrame, schema: Schema, said: TableSettings) -> Cohort:
    """Read a table on which to validate a saved model, by the model's schema and what the user says of this table."""
    return _later_cohort(source, schema, said, None, (), ())[0]


def load_external(path: Path, cohort: Cohort, settings: DataSettings, said: TableSettings | None = None) -> Cohort:
    """Read a study's test table, of which `said` tells how it differs. Patients who are in both tables are refused."""
    said = said or TableSettings()
    if "group" not in said.model_fields_set:
        said = said.model_copy(update={"group": settings.group})
    names = list(cohort.subgroups), list(cohort.extras)
    external, table = _later_cohort(path, cohort.schema, said, "evaluation.test_data", *names)
    if said.group is not False:
        _refuse_shared_patients(table, external.features, cohort, settings)
    return replace(external, groups=external.groups + cohort.groups.max() + 1)


def _later_cohort(
    source: Path | pd.DataFrame,
    schema: Schema,
    said: TableSettings,
    section: str | None,
    subgroups: Sequence[str],
    extras: Sequence[str],
) -> tuple[Cohort, SourceTable]:
    preparation, schema = prepare_labelled(source, schema, said, section)
    table, group = preparation.table, said.group
    for known in schema.patients if group is None else ():
        if known.declared and table.find(known.column):
            group = GroupPattern(column=known.column, pattern=known.pattern) if known.pattern else known.column
    centre = said.centre or next(filter(preparation.has, filter(None, [schema.named("centre")])), None)
    columns = {name: column for name, column in schema.columns.items() if column.role != "centre"}
    columns |= {centre: ColumnSchema("centre")} if centre else {}
    # Whose rows are whose is a fact of each table, but what the study took for a feature names no patient.
    settings = DataSettings(
        path=Path(table.file),
        target=[target.name for target in schema.targets],
        id=schema.reading.id,
        group=group,
        centre=centre,
        columns={preparation.spelt(name): entry for name, entry in said.columns.items()},
        include=[*schema.features, *filter(None, [schema.named("time")])],
    )
    patients, _, questions = find_patients(table, settings, read_labels(table, schema.written_targets))
    # What the study settled is not asked again.
    settled = {preparation.spelt(name) for name in (*schema.dictionary, *(one.column for one in schema.patients))}
    if questions := [question for question in questions if question.column not in settled]:
        raise OpenQuestions(table.grid.source, questions, section)
    found = {one.column for one in patients}
    patients += [one for one in schema.patients if group is None and table.find(one.column) not in {None, *found}]
    schema = replace(schema, columns=columns, patients=tuple(patients))
    return _assemble(preparation, schema, settings, subgroups, extras), table


def _codes_in_formulas(
    proposed: Schema, settings: DataSettings, preparation: Preparation
) -> dict[str, ColumnSettings] | None:
    """The dictionary with any missing-value codes that were found only after a formula had taken them for numbers."""
    found = {}
    for text in (*settings.derive.values(), *settings.where):
        for name in Expression(text).columns:
            entry = preparation.dictionary.get(name, ColumnSettings())
            if codes := [code for code in proposed.columns[name].missing if code not in entry.missing]:
                found[name] = entry.model_copy(update={"missing": [*entry.missing, *codes]})
    return preparation.dictionary | found if found else None


def _named_columns(settings: DataSettings) -> list[str]:
    group = settings.group.column if isinstance(settings.group, GroupPattern) else settings.group
    named = (*settings.target, settings.id, group, settings.time, settings.centre, *settings.categorical)
    return [source for name in named if name for source in lineage(name, settings.derive)]


def _assemble(
    preparation: Preparation, schema: Schema, settings: DataSettings, subgroups: Sequence[str], extras: Sequence[str]
) -> Cohort:
    centre = schema.named("centre")
    preparation.prepare(subgroups, "evaluation.subgroups")
    table = preparation.table
    features, outcome = read_features(table, schema.features), read_outcome(table, schema)
    links = {source: links_between(source.keys(table)) for source in schema.patients}
    sentences = [source.sentence() for source, pairs in links.items() if len(pairs) or source.declared]
    groups = connect(len(outcome), links.values())
    n_patients = None if any(source.are_centres or source.are_sets for source in links) else int(groups.max()) + 1
    if settings.group is not False:
        copies = duplicate_links(as_matrix(features))
        if len(copies := copies[groups[copies[:, 0]] != groups[copies[:, 1]]]):
            groups = connect(len(outcome), [*links.values(), copies])
            # Without IDs, nothing says whether rows that look alike are one patient or two.
            n_patients = n_patients if links else None
            sentences.append(
                f"{len(np.unique(copies)):,} rows have the same, or nearly the same, measurements as another row. "
                "Each is kept with its like, and the statistics count the two as one patient."
            )
    eligible = len(preparation.whole.rows) - sum(step["rows"] for step in preparation.exclusions)
    description: CohortDescription = {
        "file": table.file,
        "sha256": table.sha256,
        "encoding": table.grid.encoding,
        "sheet": table.grid.sheet,
        "header": table.has_header,
        "rows_read": len(preparation.whole.rows),
        "exclusions": [step | {"condition": _shown(step["condition"], schema)} for step in preparation.exclusions],
        "rows_without_target": eligible - len(outcome),
        "rows_used": len(outcome),
        "n_patients": n_patients,
        "n_groups": int(groups.max()) + 1,
        "group_source": " ".join(sentences) or None,
        "left_out": [],
        "columns": [
            {"name": name, "kind": "number" if dtype.kind == "f" else "category", "missing": missing}
            for name, dtype, missing in zip(features, features.dtypes, features.isna().sum().tolist(), strict=True)
        ],
        "giveaways": [],
        "notes": preparation.notes + _censoring_notes(schema),
    }
    return Cohort(
        features,
        schema,
        outcome,
        preparation.rows,
        record_ids(table, schema.reading.id),
        groups,
        read_subgroups(table, subgroups, schema),
        description,
        read_centres(preparation.column(centre, "data.centre")) if centre else None,
        {name: preparation.column(name, "column").numbers for name in extras},
    )


def _shown(condition: str, schema: Schema) -> str:
    """Reports and model files repeat a condition, so it must name no patient."""
    return "".join(f"chosen by `{name}`" for name in schema.identifiers_in(condition)[:1]) or condition


def _unmet(column: str, label: str, schema: Schema) -> str:
    if column in schema.identifiers:
        return f"A formula names a patient whom no row of '{column}' has."
    return f"No row has '{label}' in '{column}', as a formula expects."


def _censoring_notes(schema: Schema) -> list[str]:
    if schema.horizon is None or len(schema.horizon.censored) < 2:
        return []
    return [
        f"{listing(schema.horizon.censored)} all count as censored: the event could still come. "
        "List in data.competing any that rules it out."
    ]


def _refuse_shared_patients(table: SourceTable, features: pd.DataFrame, cohort: Cohort, settings: DataSettings) -> None:
    fix = (
        "An external test needs other patients: remove them from one table. "
        "If they are different people after all, give them other IDs or set evaluation.test_data.group to false."
    )
    # A cohort keeps no patient keys, so they are read again.
    preparation = prepare_own(read_table(settings.path, settings, _named_columns(settings)), settings)
    training = preparation.table.take(np.isin(preparation.rows, cohort.rows))
    for source in cohort.schema.patients:
        if source.column not in cohort.features and (name := table.find(source.column)):
            theirs, ours = source.keys(table), set(source.keys(training)) - {None}
            shared = np.array([key in ours for key in theirs])
            # Two hospitals may each number their patients from 1.
            counted_from_one = "1" in ours and "1" in theirs and not source.declared
            if shared.any() and not counted_from_one:
                problem = f"is also a patient in {training.grid.source} ({shared.sum()} such rows). {fix}"
                raise table.column(name).error(int(np.argmax(shared)), problem, private=True)
    both = pd.concat([cohort.features, features], ignore_index=True)
    both = both.astype(dict.fromkeys(features.select_dtypes("category"), "category"))
    pairs = np.sort(duplicate_links(as_matrix(both)), axis=1) - [0, len(cohort.y)]
    if len(across := pairs[(pairs[:, 0] < len(cohort.y)) & (pairs[:, 1] >= 0)]):
        ours_at, theirs_at = across[np.argmin(across[:, 1])]
        raise InputError(
            f"{table.grid.source}, {table.grid.place(table.rows[theirs_at])} repeats the measurements of "
            f"{training.grid.source}, {training.grid.place(training.rows[ours_at])}. {fix}"
        )
