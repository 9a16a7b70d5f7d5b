"""The schema that a table and its settings suggest."""

from typing import NamedTuple

import numpy as np

from gastudy.cohort.schema import Schema
from gastudy.cohort.settings import DataSettings
from gastudy.errors import InputError
from gastudy.inference.features import propose_columns
from gastudy.inference.grouping import patient_sources
from gastudy.outcome import Target
from gastudy.tables.table import Table


class Proposal(NamedTuple):
    """A schema, and remarks on how some of its columns are read."""

    schema: Schema
    notes: list[str]


def propose(table: Table, settings: DataSettings, targets: tuple[Target, ...], y: np.ndarray) -> Proposal:
    """Say what each column is, from the rows that are studied and their class codes."""
    sources = patient_sources(table, settings, y)
    roles = {source.column: "data.group" for source in sources if source.declared}
    if settings.id:
        roles[table.resolve(settings.id, "data.id")] = "data.id"
    for target in targets:
        if target.name in roles:
            raise InputError(f"The column '{target.name}' is both the target and {roles[target.name]}. Change one.")
        roles[target.name] = "data.target"
    numbering = {source.column for source in sources if source.is_only_an_id}
    columns, notes = propose_columns(table, settings, y, roles, numbering)
    return Proposal(Schema(settings.for_other_files(), columns, targets, tuple(sources)), notes)
