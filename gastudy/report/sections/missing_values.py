"""Missing values: what became of them, where they lie, and whether being measured tells the class."""

from collections.abc import Iterator

from gastudy.report.document import Block, Cell, Number, Paragraph, Table
from gastudy.report.run import Run
from gastudy.report.wording import PValue, capital, listed, sentences
from gastudy.study.runfolder import tables

_MOST_SHOWN = 20


def method(run: Run) -> str:
    """Say what became of a missing value."""
    if run.is_frozen:
        return "A missing value was filled in as the saved model prescribes."
    if run.schema is None:
        return "A missing number took the training median, and a missing category was a level of its own."
    allowed = [name for name in run.features if _is_informative(run, name)]
    return sentences(
        "So that no model could learn from which measurements were taken, each missing value in the training rows "
        "was drawn at random from that column's other training values; in the rows tested, it took the training "
        "median or commonest level.",
        allowed and f"As an exception, models could learn from a missing {listed(run.labels(allowed))}.",
    )


def remark(run: Run) -> Iterator[Paragraph]:
    """Say, beside the verdict, where being measured tells the class."""
    telling = run.frame(tables.MISSING, tells_class=True)["feature"].unique().tolist()
    allowed = [name for name in telling if _is_informative(run, name)]
    if barred := [name for name in telling if name not in allowed]:
        text = "Models were kept from learning which values are missing. Drop whatever was known only afterwards."
        yield Paragraph(text, "verdict", _uneven(run, barred))
    if allowed:
        text = "Models were allowed to use that, so the results hold only where tests are ordered in the same way."
        yield Paragraph(text, "warning", _uneven(run, allowed))


def _uneven(run: Run, names: list[str]) -> str:
    return f"One class lacks {listed(run.labels(names))} more often than another."


def by_class(run: Run) -> Iterator[Block]:
    """The measurements with gaps, those whose gaps differ most between classes first."""
    for target in run.targets:
        if (frame := run.frame(tables.MISSING, target=target.name)).empty:
            continue
        names = frame.sort_values("p", kind="stable")["feature"].unique()
        rows: list[list[Cell]] = []
        for name in names[:_MOST_SHOWN]:
            lines = run.rows(tables.MISSING, target=target.name, feature=name)
            shares = [Number(line["share"], ".0%") for line in lines]
            rows.append(
                [run.label(name), *(share if share.is_known else "†" for share in shares), PValue(lines[0]["p"])]
            )
        note = sentences(
            "The share of rows without a value. p is Fisher's exact test, multiplied by the number of tests.",
            any("†" in row for row in rows) and "† Withheld, since it would describe one or two patients.",
            len(names) > _MOST_SHOWN and f"{tables.MISSING.file} has all {len(names):,} measurements with gaps.",
        )
        headers = ["Measurement", *(capital(run.outcome(target, name)) for name in target.classes), "p"]
        yield Table("missing_by_class", f"Missing values by class{run.about(target)}", headers, rows, note)


def _is_informative(run: Run, name: str) -> bool:
    return bool(run.schema and run.schema.entry(name).informative_missing)
