"""The comparisons that the user named in `evaluation.compare`. They are the study's question, so they come first."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from gastudy.evaluation.level import ALPHA
from gastudy.report.document import Block, Cell, Paragraph, Table, see
from gastudy.report.run import Run
from gastudy.report.wording import METRICS, PValue, difference, listed, sentences, with_interval
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.result_table import Row

Direction = Literal["higher", "lower", "unclear"]

# By the direction of the first model's AUC, and then of its Brier score. A lower Brier score is the better.
ANSWERS: dict[tuple[Direction, Direction], str] = {
    ("higher", "lower"): "Yes",
    ("higher", "unclear"): "Yes, by AUC",
    ("higher", "higher"): "By AUC, but its risks are less accurate",
    ("unclear", "lower"): "By Brier score, but not clearly by AUC",
    ("unclear", "unclear"): "Not shown",
    ("unclear", "higher"): "No, its risks are less accurate",
    ("lower", "lower"): "By Brier score, but it ranks patients worse",
    ("lower", "unclear"): "No, it is worse",
    ("lower", "higher"): "No, it is worse",
}


class NamedPair(NamedTuple):
    """Two models compared on one target.

    Attributes
    ----------
    first, second : str
        The models. Differences are the first's minus the second's.
    about : str
        The words that name the target, if there are several.
    differences : dict
        By metric, the row of the table of comparisons. There is always one for the AUC.
    """

    first: str
    second: str
    about: str
    differences: dict[str, Row]


def verdict(run: Run) -> Iterator[Paragraph]:
    """One question and its answer for each pair."""
    for pair in _pairs(run):
        reasons = [f"{pair.first} minus {pair.second}: {_differences_in_words(pair)}."]
        could_be_luck = any(row["p"] < ALPHA <= row["p_adjusted"] for row in pair.differences.values())
        if could_be_luck:
            reasons.append("The intervals do not allow for how many pairs were compared; the answer does.")
        question = f"Is {pair.first} better than {pair.second}{pair.about}?"
        yield Paragraph(sentences(*reasons), "verdict", f"{question} {_answer(pair)}.")


def _answer(pair: NamedPair) -> str:
    if all(row["low"] == row["high"] == 0 for row in pair.differences.values()):
        return "No, they are the same"
    return ANSWERS[_direction(pair, "auc"), _direction(pair, "brier")]


def _direction(pair: NamedPair, metric: str) -> Direction:
    """Whether the first model's metric is significantly higher or lower than the second's."""
    row = pair.differences.get(metric)
    if row is None or row["p_adjusted"] >= ALPHA:
        return "unclear"
    return "higher" if row["difference"] > 0 else "lower"


def added_value(run: Run) -> Iterator[Block]:
    """The differences as a paper's Results, and their table."""
    pairs = _pairs(run)
    if not pairs:
        return
    clauses = [f"{pair.first} minus {pair.second}{pair.about} was: {_differences_in_words(pair)}" for pair in pairs]
    yield Paragraph(f"On the same held-out patients{see(table='added_value')}, {'; '.join(clauses)}.")
    yield _table(pairs)


def _table(pairs: list[NamedPair]) -> Table:
    notes = [
        "The first model is the better where its AUC and net benefit are higher and its Brier score is lower.",
        "Net benefit is true positives a patient, less false positives weighted by the odds of the threshold.",
    ]
    if any("brier" not in pair.differences for pair in pairs):
        notes.append("A score that is no probability has only an AUC.")

    p_value_headers = {"p": "p"}
    if len(pairs) > 1:
        p_value_headers["p_adjusted"] = "Adjusted p"
        notes.append("Adjusted p-values allow for all these pairs (Holm).")

    rows: list[list[Cell]] = []
    for pair in pairs:
        for metric, row in pair.differences.items():
            # A pair is named once, in its first row.
            comparison = f"{pair.first} − {pair.second}{pair.about}" if metric == "auc" else ""
            name = f"{METRICS[metric].label}{_at_threshold(row)}"
            p_values = [PValue(row[column]) for column in p_value_headers]
            rows.append([comparison, name, difference(row, metric), *p_values])

    columns = ["Comparison", "Metric", "Difference (95% CI)", *p_value_headers.values()]
    return Table("added_value", "Paired differences between the named models", columns, rows, sentences(*notes), keys=2)


def method(run: Run) -> str:
    """The sentence for the Methods, if any pair was compared."""
    names = list(dict.fromkeys(f"{pair.first} with {pair.second}" for pair in _pairs(run)))
    if not names:
        return ""
    return (
        f"We compared {listed(names)} on the same held-out patients, with variances from the paired differences "
        "(DeLong's, for the AUC)."
    )


def _pairs(run: Run) -> list[NamedPair]:
    """The named pairs whose AUCs could be compared."""
    pairs = []
    for target in run.targets:
        by_models: defaultdict[tuple[str, str], dict[str, Row]] = defaultdict(dict)
        for row in run.rows(tables.COMPARISONS, named=True, target=target.name):
            if not math.isnan(row["difference"]):
                by_models[row["model"], row["baseline"]][row["metric"]] = row
        for (first, second), differences in by_models.items():
            if "auc" in differences:
                pairs.append(NamedPair(first, second, run.about(target), differences))
    return pairs


def _at_threshold(row: Row) -> str:
    """Name the threshold of a net benefit. Other metrics have none."""
    return "" if math.isnan(row["threshold"]) else f" at {100 * row['threshold']:g}%"


def _differences_in_words(pair: NamedPair) -> str:
    parts = []
    for metric, row in pair.differences.items():
        name = "net benefit" if metric == "net_benefit" else METRICS[metric].label
        gain = difference(row, metric)
        # The AUC comes first, so only its interval is labelled as a 95% CI.
        value = with_interval(gain) if metric == "auc" else str(gain)
        parts.append(f"{name}{_at_threshold(row)} {value}")
    return listed(parts, most=None)
