"""A table that comes after the study's own: new patients, an external test or a validation.

It is read by the study's schema and by the user's settings for this very table. A column that violates the schema
raises a question. `section` is the part of the config where the answers belong, or None for the command line.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from gastudy.data.cohort.dates import DateReader
from gastudy.data.cohort.expressions import Expression
from gastudy.data.cohort.formula_questions import formula_questions
from gastudy.data.cohort.later_outcome import (
    ask_for_outcome_columns,
    check_follow_up_keys,
    rename_classes,
    with_outcome_renamed,
)
from gastudy.data.cohort.overview import exclusions_in_words
from gastudy.data.cohort.preparation import Preparation
from gastudy.data.cohort.questions import Answer, OpenQuestions, Question
from gastudy.data.cohort.reading import read_classes, read_features, read_ingredients, record_ids
from gastudy.data.cohort.schema import Schema
from gastudy.data.cohort.schema_violations import find_violation, unknown_classes
from gastudy.data.cohort.settings import ColumnSettings, ReadingSettings, TableSettings
from gastudy.data.cohort.unavailable import take_unavailable
from gastudy.data.files.cells import has_value
from gastudy.data.files.labels import listing
from gastudy.data.files.table import SourceTable, read_table
from gastudy.errors import InputError

# The settings that matter only where a model is tested.
_OUTCOME_KEYS = {"target", "positive", "classes", "time", "competing", "centre", "group", "visits"}


@dataclass(frozen=True, eq=False)
class NewRows:
    """Patients to predict for.

    Attributes
    ----------
    measurements : DataFrame
        The features and their ingredients, typed as in a `Cohort`.
    rows : int array
        Each row's place among the file's data rows, from 1.
    ids : str array
        The ``data.id`` column, or empty strings.
    notes : list of str
        What the user should know of how the table was read.
    vouched_for : set of str
        The columns whose values the user has declared right with `as_is`.
    eligibility : DataFrame
        Under each of the study's conditions that could be applied: 1, 0 or NaN for whether the row meets it.
    absent : list of str
        The columns that the table lacks, and which were read as blank.
    unavailable : DataFrame of bool
        For each column that may be so, whether the row says that it is not available.
    """

    measurements: pd.DataFrame
    rows: np.ndarray
    ids: np.ndarray
    notes: list[str]
    vouched_for: set[str]
    eligibility: pd.DataFrame
    absent: list[str]
    unavailable: pd.DataFrame


def load_new_rows(
    source: Path | pd.DataFrame,
    schema: Schema,
    settings: TableSettings,
    conditions: Sequence[str] = (),
    *,
    allows_empty_columns: bool = False,
    may_lack: Collection[str] = (),
) -> NewRows:
    """Read the features of a schema, by name and in any order. Each row is also tried on the `conditions`.

    A column of `may_lack` that is not in the table is read as blank.
    """
    features = list(schema.features)
    preparation, schema = _open(source, schema, settings, features, section=None)
    preparation.notes += _notes_on_idle_keys(settings)
    unavailable = take_unavailable(preparation, schema)
    preparation.keep(settings.where)
    preparation.notes += exclusions_in_words(preparation.exclusions)
    # This table's own conditions replace the study's, as they do where a model is tested.
    applicable = [] if "where" in settings.model_fields_set else list(_applicable_conditions(preparation, conditions))
    absent = [
        name for name in _inputs(features, preparation, settings) if name in may_lack and not preparation.has(name)
    ]
    preparation.add_blank_columns(absent)
    # A few new patients need not have every label that a derived column looks for.
    questions = formula_questions(preparation, settings.where, derive={})
    questions += _check_columns(preparation, schema, settings, features, allows_empty=allows_empty_columns)
    if questions:
        raise OpenQuestions(preparation.table.grid.source, questions, section=None)
    preparation.prepare(features, "the model needs it")
    ingredients = read_ingredients(preparation, schema).drop(columns=features, errors="ignore")
    as_is = {preparation.spelt(name) for name, entry in settings.columns.items() if entry.as_is}
    measurements = pd.concat([read_features(preparation.table, schema.features), ingredients], axis=1)
    eligibility = {condition: preparation.truth(condition) for condition in applicable}
    return NewRows(
        measurements=measurements,
        rows=preparation.rows,
        ids=record_ids(preparation.table, schema.reading.id),
        notes=preparation.notes,
        vouched_for={name for name in schema.columns if preparation.spelt(name) in as_is},
        eligibility=pd.DataFrame(eligibility, index=measurements.index),
        absent=absent,
        unavailable=unavailable.iloc[preparation.rows - 1].set_axis(measurements.index),
    )


def _notes_on_idle_keys(settings: TableSettings) -> list[str]:
    """A note that names the settings about the outcome, if any were given for a table to predict."""
    idle_keys = [f"data.{key}" for key in sorted(settings.model_fields_set & _OUTCOME_KEYS)]
    return [f"Predictions need no outcome, so {', '.join(idle_keys)} had no effect."] if idle_keys else []


def prepare_labelled(
    source: Path | pd.DataFrame, schema: Schema, settings: TableSettings, section: str | None
) -> tuple[Preparation, Schema]:
    """Prepare the rows that have a target, and return them with the schema as it applies to this table."""
    targets = [target.name for target in schema.targets]
    needed = list(dict.fromkeys([*schema.features, *schema.comparators, *schema.with_role("time")]))
    check_follow_up_keys(settings, schema)
    settings = with_outcome_renamed(settings, schema)
    preparation, schema = _open(source, schema, settings, [*needed, *targets], section)
    take_unavailable(preparation, schema)
    ask_for_outcome_columns(preparation, schema, section)
    _merge_visits(preparation, schema, settings)

    has_own_conditions = "where" in settings.model_fields_set
    conditions = settings.where if has_own_conditions else _study_conditions(preparation, schema, section)
    preparation.keep(conditions)
    for condition in schema.where:
        if condition not in conditions:
            preparation.notes.append(f"The study's condition `{condition}` was not applied to this table.")
    preparation.prepare(targets, "data.target")
    if settings.positive or settings.competing:
        schema = rename_classes(preparation, schema, settings)

    questions = _keep_labelled(preparation, schema)
    questions += _check_columns(preparation, schema, settings, needed)
    questions += formula_questions(preparation, conditions, settings.derive)
    if questions:
        raise OpenQuestions(preparation.table.grid.source, questions, section)
    preparation.prepare(needed, "the model needs it")
    return preparation, schema


def _open(
    source: Path | pd.DataFrame, schema: Schema, settings: TableSettings, needed: list[str], section: str | None
) -> tuple[Preparation, Schema]:
    """Open the table as the study's was, except where the user says otherwise. The returned schema records how."""
    overrides = settings.model_dump(include=set(ReadingSettings.model_fields), exclude_unset=True)
    # The study's encoding is only a hint, since this file may come from another program.
    reading = schema.reading.model_copy(update={"encoding": None} | overrides)
    names = _expected_names(schema, settings, needed, reading.id)
    table = read_table(source, reading, names, usual_encoding=schema.reading.encoding)

    levels = {name: column.levels for name, column in schema.columns.items()}
    # Synonyms of the classes are mapped only if the user has not said which label is which.
    if not settings.positive:
        levels |= {target.name: target.classes for target in schema.written_targets}
    formulas = _formulas_to_apply(table, schema) | settings.derive
    dates = DateReader(table, settings.dates, schema.columns, section)
    preparation = Preparation(table, schema.dictionary, formulas, levels, dates)
    preparation.add_entries(settings.columns)
    return preparation, replace(schema, reading=reading)


def _expected_names(schema: Schema, settings: TableSettings, needed: list[str], id_column: str | None) -> list[str]:
    """The names that the table's header is likely to hold."""
    names = list(needed)
    for name in needed:
        names.extend(schema.sources(name))
    if id_column:
        names.append(id_column)
    for formula in settings.derive.values():
        names.extend(Expression(formula).columns)
    return names


def _formulas_to_apply(table: SourceTable, schema: Schema) -> dict[str, str]:
    """The study's formulas, except where the table has a derived column in place of what it is made from."""
    formulas = {}
    for name, formula in schema.derive.items():
        is_ready_made = table.find(name) and not all(table.find(source) for source in schema.sources(name))
        if not is_ready_made:
            formulas[name] = formula
    return formulas


def _merge_visits(preparation: Preparation, schema: Schema, settings: TableSettings) -> None:
    """Apply this table's own ``data.visits``. The study's says nothing of how another table is laid out."""
    if not settings.visits:
        return
    (target,) = schema.targets
    (time,) = schema.with_role("time")
    (event,) = schema.events
    positive = settings.positive_label(0, target.name, default=event.label)
    competing = settings.competing or schema.horizon.competing
    preparation.merge_visits(settings.visits, time, target.name, positive, competing)


def _applicable_conditions(preparation: Preparation, conditions: Sequence[str]) -> Iterator[str]:
    """The study's own conditions, where this table has their columns. Each of the others leaves a note."""
    for condition in conditions:
        if not _absent_sources(Expression(condition).columns, preparation):
            yield condition
        else:
            preparation.notes.append(f"The study's condition `{condition}` was not applied, for lack of its columns.")


def _study_conditions(preparation: Preparation, schema: Schema, section: str | None) -> list[str]:
    """The study's own conditions. One whose columns this table lacks cannot say who is eligible, and is asked about."""
    lacking = {}
    for condition in schema.where:
        if absent := _absent_sources(Expression(condition).columns, preparation):
            lacking[condition] = absent
    if not lacking:
        return list(schema.where)

    first, *others = dict.fromkeys(name for absent in lacking.values() for name in absent)
    conditions = " and ".join(f"`{condition}`" for condition in lacking)
    evidence = f"not in this table, so it cannot be told who meets the study's {conditions}."
    applicable = [condition for condition in schema.where if condition not in lacking]
    answers = [
        Answer(f"If '{first}' has another name here, write it in place of COLUMN", ("derive", first), "COLUMN"),
        Answer("If all these patients are eligible, or are to be tested regardless", ("where",), applicable),
    ]
    raise OpenQuestions(preparation.table.grid.source, [Question(first, evidence, answers, others)], section)


def _absent_sources(names: list[str], preparation: Preparation) -> list[str]:
    """Those of these columns, or of the ones that they are derived from, that the table lacks."""
    absent = []
    for name in names:
        formula = preparation.derive.get(preparation.spelt(name))
        if formula is not None:
            absent += _absent_sources([source for source in formula.columns if source != name], preparation)
        elif not preparation.has(name):
            absent.append(name)
    return absent


def _keep_labelled(preparation: Preparation, schema: Schema) -> list[Question]:
    """Keep the rows that have a label, and return a question for each target with labels that the study lacked."""
    questions = []
    has_label = np.zeros(len(preparation.table.rows), dtype=bool)
    for target in schema.written_targets:
        labels = read_classes(preparation.table, target)
        has_label |= ~labels.isna()
        unknown = [label for label in labels.categories if label not in target.classes]
        if unknown:
            questions.append(unknown_classes(target.name, unknown, target.classes))
    preparation.keep_labelled(has_label)
    return questions


def _check_columns(
    preparation: Preparation, schema: Schema, settings: TableSettings, needed: list[str], *, allows_empty: bool = False
) -> list[Question]:
    """Prepare the columns that the `needed` ones come from, and return a question for each that violates the schema."""
    inputs = _inputs(needed, preparation, settings)
    absent = [name for name in inputs if not preparation.has(name)]
    # A single absent column gets a better error from `prepare`, which suggests the nearest name.
    if len(absent) > 1:
        raise InputError(
            f"{preparation.table.grid.source} lacks the columns {listing(absent)}. Add them under these names, or "
            "give this table's name for each in data.derive, as in {age: age_years}."
        )
    preparation.prepare(inputs, "the model needs it")

    own_entries = {preparation.spelt(name): entry for name, entry in settings.columns.items()}
    questions = []
    for name in inputs:
        own_entry = own_entries.get(preparation.spelt(name), ColumnSettings())
        column = preparation.column(name, "the model needs it")
        if allows_empty and not has_value(column.kinds).any():
            continue
        question = find_violation(name, column, schema, own_entry)
        study_scale = schema.entry(name).scale
        if question is not None:
            questions.append(question)
        elif study_scale != 1 and not own_entry.gives_scale:
            preparation.notes.append(f"'{name}' was multiplied by {study_scale:g}, as in the study.")
    return questions


def _inputs(names: list[str], preparation: Preparation, settings: TableSettings) -> list[str]:
    """The columns that this table must supply for `names`: each column itself, or the columns it is derived from."""
    inputs = []
    for name in names:
        formula = preparation.derive.get(preparation.spelt(name))
        # A formula in this table's own settings is how the table supplies the column.
        if formula is None or name in settings.derive:
            inputs.append(name)
        else:
            inputs.extend(_inputs(formula.columns, preparation, settings))
    return list(dict.fromkeys(inputs))
