"""The schema that a table and its settings suggest."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from gastudy.data.cohort.questions import OpenQuestions, Question
from gastudy.data.cohort.schema import ColumnSchema, Role, Schema
from gastudy.data.cohort.settings import DataSettings
from gastudy.data.detection.features import ProposedFeatures, propose_features
from gastudy.data.detection.grouping import PatientColumns, find_patients
from gastudy.data.files.labels import suggestion
from gastudy.data.files.table import SourceTable
from gastudy.errors import InputError
from gastudy.outcome.target import Target

_ROLE_OF_KEY: dict[str, Role] = {"data.id": "id", "data.group": "patient", "data.time": "time", "data.centre": "centre"}
# An error message stays readable with so many.
_MAX_REASONS_SHOWN = 8


class Proposal(NamedTuple):
    """A schema, remarks on how some of its columns are read, and what only the user can tell."""

    schema: Schema
    notes: list[str]
    questions: list[Question]


def propose_schema(
    table: SourceTable, settings: DataSettings, targets: tuple[Target, ...], y: np.ndarray, eligible: SourceTable
) -> Proposal:
    """Say what each column is.

    `table` holds the rows that have a target, and `y` their class codes. `eligible` also holds those that have none.
    """
    _check_column_names(table, settings)
    patients = find_patients(table, settings, y)
    roles = _declared_roles(table, settings, targets, patients)
    features = propose_features(table, eligible, settings, targets, y, roles, patients)

    columns = {name: _column_schema(name, features, roles.get(name, "")) for name in table.positions}
    schema = Schema(settings.for_other_files(), columns, targets, tuple(patients.sources))
    if features.columns:
        return Proposal(schema, features.notes, features.questions)
    if features.questions:
        raise OpenQuestions(table.grid.source, features.questions)
    reasons = [f"'{name}': {reason}." for name, reason in islice(schema.left_out.items(), _MAX_REASONS_SHOWN)]
    sentences = [
        f"{table.grid.source} has no column left to predict from.",
        *reasons,
        "Add measurements to the table, or bring a column back with data.include.",
    ]
    raise InputError(" ".join(sentences))


def _declared_roles(
    table: SourceTable, settings: DataSettings, targets: tuple[Target, ...], patients: PatientColumns
) -> dict[str, str]:
    """For each column that the config gives a job other than a feature's, the key that does so."""
    roles = {source.column: "data.group" for source in patients.sources if source.declared}
    for key, name in {"data.id": settings.id, "data.time": settings.time, "data.centre": settings.centre}.items():
        if name:
            roles[table.resolve(name, key)] = key
    for target in targets:
        if target.name in roles:
            raise InputError(f"The column '{target.name}' is both the target and {roles[target.name]}. Change one.")
        roles[target.name] = "data.target"
    return roles


def _column_schema(name: str, features: ProposedFeatures, config_key: str) -> ColumnSchema:
    if config_key == "data.target":
        return ColumnSchema("target")
    if name in features.columns:
        return features.columns[name]
    return ColumnSchema(_ROLE_OF_KEY.get(config_key, "unused"), reason=features.left_out[name])


def _check_column_names(table: SourceTable, settings: DataSettings) -> None:
    """Refuse a column in ``data.missing`` or ``data.costs`` that the table does not have."""
    if isinstance(settings.missing, dict):
        for name in settings.missing:
            table.resolve(name, "data.missing")
    for key, cost in settings.costs.items():
        # A bundle lists its columns. Any other price is under its column's name.
        names = cost["columns"] if isinstance(cost, dict) else [key]
        for name in names:
            if name not in table.positions:
                hint = suggestion(name, list(table.positions))
                raise InputError(f"{table.grid.source} has no column '{name}' (data.costs). {hint}")
