"""Whether the scores could be luck: tests against guessing and the baselines, BBC-CV, and permutations."""

from collections.abc import Iterator, Sequence

from gastudy.report.document import Block, Cell, Number, Table
from gastudy.report.run import Row, Run
from gastudy.report.wording import METRICS, PValue, difference
from gastudy.study.runfolder import tables


def against_guessing(run: Run) -> Iterator[Block]:
    """Each AUC against 0.5."""
    yield from _by_label(
        run,
        "signal",
        "Each model against guessing",
        ["Model", "Held-out AUC", "Adjusted p", "Beats guessing"],
        [
            (row, [row["model"], _auc(row, "auc"), PValue(row["p"]), "yes" if row["beats_chance"] else "not shown"])
            for row in run.rows(tables.SIGNAL)
            if row["model"] in run.informed
        ],
        "The p-values are adjusted by Holm's method for all the tests in this table.",
    )


def against_baselines(run: Run) -> Iterator[Block]:
    """Paired differences. The majority's AUC is left out, being the test against guessing."""
    # Its accuracy is no fair mark in a table with another majority, or for a threshold that does not aim at accuracy.
    by_accuracy = not run.external and (run.evaluation["threshold"] == 0.5 or len(run.targets[0].classes) > 2)
    yield from _by_label(
        run,
        "comparisons",
        "Each model minus each baseline, on the same test rows",
        ["Model", "Baseline", "Metric", "Difference (95% CI)", "p", "Adjusted p"],
        [
            (
                row,
                [
                    *(row["model"], row["baseline"], METRICS[row["metric"]].label, difference(row, row["metric"])),
                    *(PValue(row["p"]), PValue(row["p_adjusted"])),
                ],
            )
            for row in run.rows(tables.COMPARISONS)
            if row["named"] is not True and (row["baseline"] != "majority" or (row["metric"] != "auc" and by_accuracy))
        ],
        "A positive difference favours the model; differences in accuracy are in percentage points. Adjusted p-values "
        "allow for all the comparisons with the same baseline and metric (Holm).",
    )


def best_model(run: Run) -> Iterator[Block]:
    """The bootstrap bias-corrected estimate of the winner."""
    if len(run.rivals) > 1 and not run.external:
        yield from _by_label(
            run,
            "best",
            f"The best of the {len(run.rivals)} {run.rivals_in_words()}, corrected for having been picked",
            ["Model", "Held-out AUC", "Corrected AUC (95% CI)"],
            [(row, [row["model"], Number(row["auc"], ".3f"), _auc(row, "corrected")]) for row in run.rows(tables.BEST)],
            "Bootstrap bias correction (BBC-CV). Quote the corrected figure if you report only the winner.",
        )


def permutations(run: Run) -> Iterator[Block]:
    """The whole pipeline on shuffled labels."""
    yield from _by_label(
        run,
        "permutations",
        "Permutation test: held-out AUC when the whole pipeline is rerun on shuffled labels",
        ["Model", "Runs", "Real labels", "Shuffled, mean", "Shuffled, 95th percentile", "p"],
        [
            (
                row,
                [
                    *(row["model"], row["permutations"]),
                    *(Number(row[column], ".3f") for column in ("observed", "null_mean", "null_high")),
                    PValue(row["p"]),
                ],
            )
            for row in run.rows(tables.PERMUTATIONS)
        ],
        "The smallest possible p is 1 / (runs + 1). These p-values are not adjusted for the number of models.",
    )


def _auc(row: Row, column: str) -> Number:
    return Number(row[column], ".3f", row["low"], row["high"])


def _by_label(
    run: Run, name: str, caption: str, columns: Sequence[str], rows: list[tuple[Row, list[Cell]]], note: str
) -> Iterator[Table]:
    """Yield the table if it has rows; a multi-label study's gets the label in front."""
    if rows and run.is_multi_label:
        yield Table(
            name,
            caption,
            ["Label", *columns],
            [[run.label(row["target"]), *cells] for row, cells in rows],
            note,
            keys=2,
        )
    elif rows:
        yield Table(name, caption, columns, [cells for _, cells in rows], note)
