"""Values of a test table that are too far out for `predict` to give a risk.

Scored as they stand, a few ages of 999 would condemn a right model, and ruin its recalibration.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.questions import Answer, Question
from gastudy.data.cohort.settings import ColumnSettings, TableSettings
from gastudy.data.files.labels import caseless, listing
from gastudy.model.checks import Check, NumberCheck
from gastudy.model.imputation.training import TrainingImputation

# A far value that this many rows share is a code, and no extreme patient.
FEWEST_ROWS_OF_A_CODE = 3


def far_value_questions(
    checks: Iterable[Check], cohort: Cohort, settings: TableSettings, fewest_rows: int = 1
) -> Iterator[Question]:
    """Ask about each measurement with a far value that `fewest_rows` share. A formula's ingredients stand for it."""
    entries = {caseless(name): entry for name, entry in settings.columns.items()}
    numbers = {check.column: check for check in checks if isinstance(check, NumberCheck) and not check.ingredients}
    for name, check in numbers.items():
        own_entry = entries.get(caseless(name), ColumnSettings())
        if own_entry.as_is or name not in cohort.measurements:
            continue
        values = cohort.measurements[name].to_numpy(dtype=float)
        far, counts = np.unique(values[check.limits.excludes(values)], return_counts=True)
        if counts.max(initial=0) < fewest_rows:
            continue
        entry = cohort.schema.entry(name).model_copy(update=own_entry.model_dump(exclude_unset=True))
        written = [f"{value / entry.scale:.12g}" for value in far]
        evidence = f"{listing(written, most=6)}, in {counts.sum():,} of its rows, is {check.if_impossible}."
        answers = [
            Answer(
                "If that is a code, or a slip that you cannot correct",
                ("columns", name, "missing"),
                [*entry.missing, *written],
            ),
            Answer("If it is real, and is to be scored", ("columns", name, "as_is"), True),
        ]
        yield Question(name, evidence, answers)


def external_code_questions(
    cohort: Cohort, features: Sequence[str], external: Cohort, settings: TableSettings
) -> Iterator[Question]:
    """For a study's test table. No model is fitted yet, so a lone extreme in a mere candidate is no reason to ask."""
    checks = TrainingImputation.of(cohort, features).imputer_for(features).checks()
    return far_value_questions(checks, external, settings, FEWEST_ROWS_OF_A_CODE)
