"""The comparisons that the user named in `evaluation.compare`. They are the study's question, so they come first."""

import math
from collections.abc import Iterator

from gastudy.evaluation.level import ALPHA
from gastudy.report.document import Block, Cell, Number, Paragraph, Table, see
from gastudy.report.run import Run
from gastudy.report.wording import METRICS, PValue, difference, listed, sentences, with_interval
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.result_table import Row

# A pair's rows by metric.
Pair = dict[str, Row]
# By whether the first model is shown to be better (1) or worse (-1) in AUC, and then in Brier score.
ANSWERS = {
    (1, 1): "Yes",
    (1, 0): "Yes, by AUC",
    (1, -1): "By AUC, but its risks are less accurate",
    (0, 1): "By Brier score, but not clearly by AUC",
    (0, 0): "Not shown",
    (0, -1): "No, its risks are less accurate",
    (-1, 1): "By Brier score, but it ranks patients worse",
    (-1, 0): "No, it is worse",
    (-1, -1): "No, it is worse",
}


def verdict(run: Run) -> Iterator[Paragraph]:
    """One question and its answer for each pair."""
    for (first, second, about), pair in _pairs(run).items():
        word = ANSWERS[_sign(pair["auc"]), -_sign(pair["brier"]) if "brier" in pair else 0]
        if all(row["low"] == row["high"] == 0 for row in pair.values()):
            word = "No, they are the same"
        could_be_luck = any(row["p"] < ALPHA <= row["p_adjusted"] for row in pair.values())
        reasons = sentences(
            f"{first} minus {second}: {_differences(pair)}.",
            could_be_luck and "The intervals do not allow for how many pairs were compared; the answer does.",
        )
        yield Paragraph(reasons, "verdict", f"Is {first} better than {second}{about}? {word}.")


def added_value(run: Run) -> Iterator[Block]:
    """The differences as a paper's Results, and their table."""
    if not (pairs := _pairs(run)):
        return
    told = [
        f"{first} minus {second}{about} was: {_differences(pair)}" for (first, second, about), pair in pairs.items()
    ]
    yield Paragraph(f"On the same held-out patients{see(table='added_value')}, {'; '.join(told)}.")
    several = len(pairs) > 1
    rows: list[list[Cell]] = [
        [
            f"{first} − {second}{about}" if metric == "auc" else "",
            _name(row),
            difference(row, metric),
            PValue(row["p"]),
            *[PValue(row["p_adjusted"])] * several,
        ]
        for (first, second, about), pair in pairs.items()
        for metric, row in pair.items()
    ]
    note = sentences(
        "The first model is the better where its AUC and net benefit are higher and its Brier score is lower.",
        "Net benefit is true positives a patient, less false positives weighted by the odds of the threshold.",
        any("brier" not in pair for pair in pairs.values()) and "A score that is no probability has only an AUC.",
        several and "Adjusted p-values allow for all these pairs (Holm).",
    )
    columns = ["Comparison", "Metric", "Difference (95% CI)", "p", *["Adjusted p"] * several]
    yield Table("added_value", "Paired differences between the named models", columns, rows, note, keys=2)


def method(run: Run) -> str:
    """For Methods."""
    names = list(dict.fromkeys(f"{first} with {second}" for first, second, _ in _pairs(run)))
    return (
        f"We compared {listed(names)} on the same held-out patients, with variances from the paired differences "
        "(DeLong's, for the AUC)." * bool(names)
    )


def _pairs(run: Run) -> dict[tuple[str, str, str], Pair]:
    pairs: dict[tuple[str, str, str], Pair] = {}
    for target in run.targets:
        for row in run.rows(tables.COMPARISONS, named=True, target=target.name):
            if not math.isnan(row["difference"]):
                pairs.setdefault((row["model"], row["baseline"], run.about(target)), {})[row["metric"]] = row
    return {key: pair for key, pair in pairs.items() if "auc" in pair}


def _sign(row: Row) -> int:
    return 0 if row["p_adjusted"] >= ALPHA else 1 if row["difference"] > 0 else -1


def _name(row: Row) -> str:
    label = METRICS[row["metric"]].label
    return label if math.isnan(row["threshold"]) else f"{label} at {100 * row['threshold']:g}%"


def _differences(pair: Pair) -> str:
    parts = []
    for metric, row in pair.items():
        gain: Number = difference(row, metric)
        parts.append(f"{_name(row).replace('Net', 'net')} {with_interval(gain) if metric == 'auc' else gain}")
    return listed(parts, None)
