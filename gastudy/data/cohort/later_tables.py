"""A table that comes after the study's own: new patients, an external test or a validation.

It is read by the study's schema and by what the user says of this table. It fits, or it is asked about.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from gastudy.data.cohort.expressions import Expression
from gastudy.data.cohort.misfits import misfit, unknown_classes
from gastudy.data.cohort.preparation import Preparation
from gastudy.data.cohort.questions import Answer, OpenQuestions, Question
from gastudy.data.cohort.reading import find_class, read_classes, read_features, record_ids
from gastudy.data.cohort.schema import Schema
from gastudy.data.cohort.settings import ColumnSettings, ReadingSettings, TableSettings
from gastudy.data.files.labels import listing, suggestion
from gastudy.data.files.table import SourceTable, read_table
from gastudy.errors import InputError

_OF_THE_OUTCOME = {"target", "positive", "classes", "time", "competing", "centre", "group"}


@dataclass(frozen=True, eq=False)
class NewRows:
    """Patients to predict for: typed features, data rows counted from 1, IDs, and remarks on how they were read."""

    features: pd.DataFrame
    rows: np.ndarray
    ids: np.ndarray
    notes: list[str]


def load_new_rows(source: Path | pd.DataFrame, schema: Schema, said: TableSettings) -> NewRows:
    """Read the features of a schema, by name and in any order. Neither targets nor follow-up are needed."""
    preparation, schema = _open(source, schema, said, list(schema.features))
    if idle := sorted(said.model_fields_set & _OF_THE_OUTCOME):
        preparation.notes.append(f"Predictions need no outcome, so data.{', data.'.join(idle)} had no effect.")
    preparation.keep(said.where)
    table = _checked(preparation, schema, said, list(schema.features), [], section=None)
    return NewRows(
        read_features(table, schema.features), preparation.rows, record_ids(table, schema.reading.id), preparation.notes
    )


def prepare_labelled(
    source: Path | pd.DataFrame, schema: Schema, said: TableSettings, section: str | None
) -> tuple[Preparation, Schema]:
    """Prepare the rows that have a target; the schema is this table's. Answers belong in the config's `section`."""
    needed = [*schema.features, *filter(None, [schema.named("time")])]
    targets = [target.name for target in schema.targets]
    said = _under_the_study_s_names(said, schema)
    preparation, schema = _open(source, schema, said, [*needed, *targets])
    _ask_for_the_outcome(preparation, schema, section)
    preparation.keep(said.where if "where" in said.model_fields_set else _conditions(preparation, schema))
    preparation.prepare(targets, "data.target")
    if said.positive or said.competing:
        schema = _name_classes(preparation, schema, said)
    classes = {target: read_classes(preparation.table, target) for target in schema.written_targets}
    questions = [
        unknown_classes(target.name, others, target.classes)
        for target, labels in classes.items()
        if (others := [label for label in labels.categories if label not in target.classes])
    ]
    preparation.keep_labelled(np.any([~labels.isna() for labels in classes.values()], axis=0))
    _checked(preparation, schema, said, needed, questions, section)
    return preparation, schema


def _open(
    source: Path | pd.DataFrame, schema: Schema, said: TableSettings, needed: list[str]
) -> tuple[Preparation, Schema]:
    """The table, and the schema with the way in which it was opened."""
    given = said.model_dump(include=set(ReadingSettings.model_fields), exclude_unset=True)
    reading = schema.reading.model_copy(update={"encoding": None} | given)
    names = [*needed, *(name for one in needed for name in schema.sources(one)), reading.id]
    names += [name for text in said.derive.values() for name in Expression(text).columns]
    whole = read_table(source, reading, list(filter(None, names)), schema.reading.encoding)
    # A derived column may come ready-made, in place of what it is made from.
    derive = {
        name: text
        for name, text in schema.derive.items()
        if not whole.find(name) or all(map(whole.find, schema.sources(name)))
    }
    levels = {name: column.levels for name, column in schema.columns.items()}
    levels |= {target.name: target.classes for target in schema.written_targets if not said.positive}
    preparation = Preparation(whole, schema.dictionary, derive | said.derive, levels)
    preparation.add_entries(said.columns)
    return preparation, replace(schema, reading=reading)


def _checked(
    preparation: Preparation,
    schema: Schema,
    said: TableSettings,
    needed: list[str],
    questions: list[Question],
    section: str | None,
) -> SourceTable:
    """Prepare these columns, and ask about each that does not fit."""
    source = preparation.table.grid.source
    given = list(dict.fromkeys(name for one in needed for name in _given_as(one, preparation, said)))
    if len(absent := [name for name in given if not preparation.has(name)]) > 1:
        raise InputError(
            f"{source} lacks the columns {listing(absent)}. Add them under these names, or give this table's name "
            "for each in data.derive, as in {age: age_years}."
        )
    preparation.prepare(given, "the model needs it")
    entries = {preparation.spelt(name): entry for name, entry in said.columns.items()}
    for name in given:
        entry = entries.get(preparation.spelt(name), ColumnSettings())
        if question := misfit(name, preparation.column(name, ""), schema, entry):
            questions.append(question)
        elif "scale" not in entry.model_fields_set and (scale := schema.entry(name).scale) != 1:
            preparation.notes.append(f"'{name}' was multiplied by {scale:g}, as in the study.")
    if questions:
        raise OpenQuestions(source, questions, section)
    preparation.prepare(needed, "the model needs it")
    return preparation.table


def _given_as(name: str, preparation: Preparation, said: TableSettings) -> list[str]:
    """The study's columns that this table has to give for one of them: itself, or what it is derived from."""
    formula = None if name in said.derive else preparation.derive.get(preparation.spelt(name))
    return [one for source in formula.columns for one in _given_as(source, preparation, said)] if formula else [name]


def _ask_for_the_outcome(preparation: Preparation, schema: Schema, section: str | None) -> None:
    """Another hospital seldom calls its outcome and its follow-up time what the study did."""
    targets, questions = [target.name for target in schema.targets], []
    for key, names in (("target", targets), ("time", [name] if (name := schema.named("time")) else [])):
        if absent := [name for name in names if not preparation.has(name)]:
            hint = suggestion(absent[0], list(preparation.whole.positions))
            value = ["COLUMN" if name in absent else name for name in names] if len(names) > 1 else "COLUMN"
            answer = Answer("Write this table's name for it in place of COLUMN", (key,), value)
            questions.append(
                Question(absent[0], f"the table has no column of this name (data.{key}). {hint}", [answer])
            )
    if questions:
        raise OpenQuestions(preparation.whole.grid.source, questions, section)


def _conditions(preparation: Preparation, schema: Schema) -> Iterator[str]:
    """The study's own conditions, where this table has their columns."""
    for condition in schema.where:
        if all(map(preparation.has, Expression(condition).columns)):
            yield condition
        else:
            preparation.notes.append(f"The study's condition `{condition}` was not applied, for lack of its columns.")


def _under_the_study_s_names(said: TableSettings, schema: Schema) -> TableSettings:
    """Say `target`, `time` and `classes` as the derived columns and the `recode` that they amount to."""
    targets, time = [target.name for target in schema.targets], schema.named("time")
    if said.target and len(said.target) != len(targets):
        raise InputError(f"data.target needs this table's name for each of the study's targets, {listing(targets)}.")
    if (said.time or said.competing) and not time:
        raise InputError("The study had no follow-up time, so `time` and `competing` do not apply. Remove them.")
    names = [*zip(targets, said.target, strict=False), (time, said.time)]
    renamed = {ours: f"`{theirs}`" for ours, theirs in names if ours and theirs and ours != theirs}
    columns = dict(said.columns)
    for name in targets if said.classes or said.positive else ():
        columns[name] = columns.get(name, ColumnSettings()).with_classes(said.classes)
    return said.model_copy(update={"derive": renamed | said.derive, "columns": columns})


def _name_classes(preparation: Preparation, schema: Schema, said: TableSettings) -> Schema:
    """Give this table's `positive` label the study's name for it, and the rest theirs."""
    horizon = schema.horizon
    for place, target in enumerate(schema.targets):
        if target.positive is None or len(target.classes) > 2:
            raise InputError(f"data.positive: '{target.name}' had no positive class in the study. Use data.classes.")
        if isinstance(said.positive, dict):
            positive = said.positive.get(target.name, target.positive)
        else:
            positive = said.positive[min(place, len(said.positive) - 1)] if said.positive else target.positive
        column = preparation.column(target.name, "data.target")
        labels = list(read_classes(preparation.table, target).categories)
        positive = find_class(column, labels, positive, "data.positive")
        others = [label for label in labels if label != positive]
        if horizon:
            competing = [find_class(column, others, label, "data.competing") for label in said.competing]
            names = {
                label: "competing" if label in (competing or horizon.competing) else "censored" for label in others
            }
            schema = replace(schema, horizon=replace(horizon, censored=("censored",), competing=("competing",)))
        else:
            names = dict.fromkeys(
                others if len(others) == 1 else (), target.classes[1 - target.classes.index(target.positive)]
            )
        preparation.rename_labels(target.name, {positive: target.positive} | names)
    return schema
