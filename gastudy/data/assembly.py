"""From a prepared table and its schema to a cohort, with its groups of rows and its description."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.description import CohortDescription, DescribedFeature
from gastudy.data.cohort.patients import connect, links_between
from gastudy.data.cohort.preparation import Preparation
from gastudy.data.cohort.reading import (
    read_centres,
    read_comparators,
    read_features,
    read_ingredients,
    read_outcome,
    read_subgroups,
    record_ids,
)
from gastudy.data.cohort.schema import Schema
from gastudy.data.cohort.settings import DataSettings
from gastudy.data.detection.duplicates import are_copies, duplicate_links
from gastudy.data.detection.identifiers import why_no_measurement
from gastudy.data.detection.target_leakage import as_matrix
from gastudy.data.files.labels import listing
from gastudy.data.files.table import SourceTable
from gastudy.data.gate import Gate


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


def assemble(preparation: Preparation, schema: Schema, settings: DataSettings, subgroups: Sequence[str]) -> Cohort:
    """Read a prepared table by its schema, of which the cohort keeps what may be shared."""
    preparation.prepare(subgroups, "evaluation.subgroups")
    table = preparation.table
    gate = Gate(preparation, schema)
    schema = gate.schema()
    features = read_features(table, schema.features)
    outcome = read_outcome(table, schema)
    groups = _group_rows(table, schema, features, outcome.codes, join_duplicates=settings.group is not False)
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


def _group_rows(
    table: SourceTable, schema: Schema, features: pd.DataFrame, y: np.ndarray, *, join_duplicates: bool
) -> _RowGroups:
    """Join the rows that share a patient's ID and, if asked, those that have the same measurements."""
    n_rows = len(table.rows)
    links = {source: links_between(source.keys(table)) for source in schema.patients}
    sentences = [source.sentence() for source, pairs in links.items() if len(pairs) or source.declared]
    codes = connect(n_rows, links.values())
    are_patients = not any(source.are_centres or source.are_sets for source in schema.patients)
    by_ids = _RowGroups(codes, int(codes.max()) + 1 if are_patients else None, sentences)
    if not join_duplicates:
        return by_ids

    measurements = as_matrix(_measurements_as_entered(table, schema, features))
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


def _measurements_as_entered(table: SourceTable, schema: Schema, features: pd.DataFrame) -> pd.DataFrame:
    """The features, with each derived one replaced by its sources, since it adds no evidence that rows are copies."""
    names = []
    for feature in schema.features:
        sources = schema.sources(feature)
        names += sources if all(table.find(source) for source in sources) else [feature]
    columns = {}
    for name in names:
        if name in features or not why_no_measurement(table.column(table.resolve(name, "data.derive"))):
            columns[name] = schema.columns[name]
    return features if list(columns) == list(features) else read_features(table, columns)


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
