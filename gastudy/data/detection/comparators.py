"""The columns of a published score or formula. They need not be features, but are read with the same care."""

from collections.abc import Sequence
from dataclasses import replace

from gastudy.data.cohort.preparation import Preparation
from gastudy.data.cohort.schema import lineage
from gastudy.data.cohort.settings import DataSettings
from gastudy.data.detection.features import notes_on_codes
from gastudy.data.detection.odd_values import far_value_notes, find_odd_values, odd_value_questions
from gastudy.data.detection.proposal import Proposal


def with_comparators(
    proposal: Proposal, preparation: Preparation, settings: DataSettings, names: Sequence[str]
) -> Proposal:
    """Add these numeric columns to a proposal, with the missing-value codes of all that they are made from."""
    comparators = tuple(dict.fromkeys(preparation.column(name, "column").name for name in names))
    columns = dict(proposal.schema.columns)
    for name in comparators:
        if columns[name].role == "unused":
            columns[name] = replace(columns[name], kind="number")

    sources = dict.fromkeys(source for name in comparators for source in lineage(name, settings.derive))
    # The features have been searched already.
    unsearched = [
        preparation.column(name, "column")
        for name in sources
        if columns[name].role == "unused" and name not in settings.derive and not preparation.entry(name).as_is
    ]
    findings = find_odd_values([column for column in unsearched if column.kind == "number"])
    with_codes = {found.column.name: replace(columns[found.column.name], missing=found.missing) for found in findings}
    return Proposal(
        schema=replace(proposal.schema, columns=columns | with_codes, comparators=comparators),
        notes=[*proposal.notes, *notes_on_codes(with_codes), *far_value_notes(findings)],
        questions=[*proposal.questions, *odd_value_questions(findings, settings)],
    )
