"""The schema that a table and its settings suggest."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gastudy.data.cohort.questions import OpenQuestions, Question
from gastudy.data.cohort.schema import ColumnSchema, Role, Schema
from gastudy.data.cohort.settings import DataSettings
from gastudy.data.detection.features import propose_features
from gastudy.data.detection.grouping import find_patients
from gastudy.data.files.labels import suggestion
from gastudy.data.files.table import SourceTable
from gastudy.errors import InputError
from gastudy.outcome.target import Target

_ROLES: dict[str, Role] = {"data.id": "id", "data.group": "patient", "data.time": "time", "data.centre": "centre"}


class Proposal(NamedTuple):
    """A schema, remarks on how some of its columns are read, and what only the user can tell."""

    schema: Schema
    notes: list[str]
    questions: list[Question]


def propose(
    table: SourceTable, settings: DataSettings, targets: tuple[Target, ...], y: np.ndarray, whole: SourceTable
) -> Proposal:
    """Say what each column is, from the rows of `whole` that are studied and their class codes."""
    _check_names(table, settings)
    patients = find_patients(table, settings, y)
    roles = {source.column: "data.group" for source in patients.sources if source.declared}
    roles |= {table.resolve(name, key): key for key, name in _other_roles(settings)}
    for target in targets:
        if target.name in roles:
            raise InputError(f"The column '{target.name}' is both the target and {roles[target.name]}. Change one.")
        roles[target.name] = "data.target"
    found = propose_features(table, whole, settings, targets, y, roles, patients)
    if not found.columns and found.questions:
        raise OpenQuestions(table.grid.source, found.questions)
    columns = {
        name: found.columns.get(name)
        or ColumnSchema(_ROLES.get(roles.get(name, ""), "unused"), reason=found.left_out[name])
        for name in table.positions
    }
    columns |= {target.name: ColumnSchema("target") for target in targets}
    schema = Schema(settings.for_other_files(), columns, targets, tuple(patients.sources))
    if not found.columns:
        reasons = "".join(f" '{name}': {reason}." for name, reason in list(schema.left_out.items())[:8])
        raise InputError(
            f"{table.grid.source} has no column left to predict from.{reasons} "
            "Add measurements to the table, or bring a column back with data.include."
        )
    return Proposal(schema, found.notes, found.questions)


def _other_roles(settings: DataSettings) -> Iterator[tuple[str, str]]:
    for key in ("id", "time", "centre"):
        if name := getattr(settings, key):
            yield f"data.{key}", name


def _check_names(table: SourceTable, settings: DataSettings) -> None:
    for name in settings.missing if isinstance(settings.missing, dict) else ():
        table.resolve(name, "data.missing")
    for key, cost in settings.costs.items():
        for name in cost["columns"] if isinstance(cost, dict) else [key]:
            if name not in table.positions:
                hint = suggestion(name, list(table.positions))
                raise InputError(f"{table.grid.source} has no column '{name}' (data.costs). {hint}")
