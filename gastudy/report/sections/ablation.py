"""How a model does without the columns that its result may rest on."""

from collections.abc import Iterator

from gastudy.report.document import Number, Paragraph
from gastudy.report.run import Run
from gastudy.report.wording import listed
from gastudy.study.runfolder import tables


def without_suspects(run: Run) -> Iterator[Paragraph]:
    """One paragraph, to follow the warnings that name the columns."""
    parts = []
    columns: tuple[str, ...] = ()
    for target in run.targets:
        # The verdict's model may be one that cannot do without, such as that column alone.
        rows = run.rows(tables.WITHOUT, target=target.name)
        if row := min(rows, key=lambda row: row["model"] != run.subject(target), default=None):
            model = row["model"]
            without, columns = Number(row["auc"], ".3f", row["low"], row["high"]), row["without"]
            whole = run.metric(model, target, "auc").value
            parts.append(f"{model} has a held-out AUC of {without}{run.about(target)}, in place of {whole:.3f}")
    if parts:
        lead = f"Without {listed([run.label(name) for name in columns])}:"
        yield Paragraph("; ".join(parts) + ".", "warning", lead)
