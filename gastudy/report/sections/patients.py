"""The classes' sizes, and how the table was read."""

from collections.abc import Iterator

from gastudy.data.cohort.overview import left_out_by_reason
from gastudy.report.document import Block, Bullets, Number, Paragraph, Table
from gastudy.report.run import Run
from gastudy.report.wording import listed
from gastudy.study.runfolder import tables


def classes(run: Run) -> Iterator[Block]:
    """How many patients each class has, and how many were tested."""
    if (run.frame(tables.CLASS_COUNTS).filter(regex="rows|patients").nunique(axis=1) == 1).all():
        return  # The flow diagram says it all.
    label = ["Label"] if run.is_multi_label else []
    yield Table(
        "classes",
        "Rows and patients by class",
        [*label, "Class", "Rows", "Patients", "Rows tested", "Patients tested", "Patients per measurement"],
        [
            [
                *[run.label(row["target"])] * len(label),
                *(row[key] for key in ("class", "rows", "patients", "test_rows", "test_patients")),
                Number(row["patients"] / len(run.features), ".1f"),
            ]
            for row in run.rows(tables.CLASS_COUNTS)
        ],
        f"Tested means tested at least once{', in the external table' if run.external else ''}.",
        keys=1 + len(label),
    )


def reading(run: Run) -> Iterator[Block]:
    """The columns that were left out, and whatever else the reader of the table decided."""
    by_reason = left_out_by_reason(run.data["left_out"])
    lines = [f"Left out ({reason.rstrip('.')}): {listed(columns)}." for reason, columns in by_reason.items()]
    later = [f"{run.external['file']}: {note}" for note in run.external["notes"]] if run.external else []
    if lines := lines + run.data["notes"] + later:
        yield Paragraph("", lead="How the table was read.")
        yield Bullets(lines)
