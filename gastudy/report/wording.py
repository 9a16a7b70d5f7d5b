"""The names and number formats that every section shares."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from gastudy.report.document import ABSENT, Number
from gastudy.study.runfolder.result_table import ResultTable

NAME_LENGTH = 24
LONGEST_LIST = 30
RESEARCH_ONLY = "For research only. These models are not a medical device and must not guide the care of a patient."


class Metric(NamedTuple):
    """How a metric of metrics.csv is shown."""

    label: str
    spec: str


class Judgement(NamedTuple):
    """A verdict in a word or two, its reasons and, for a list of labels, a key figure or short reason."""

    word: str
    reasons: str
    figure: str = ""
    because: str = ""


METRICS = {
    "auc": Metric("AUC", ".3f"),
    "accuracy": Metric("Accuracy", ".1%"),
    "balanced_accuracy": Metric("Balanced accuracy", ".1%"),
    "sensitivity": Metric("Sensitivity", ".1%"),
    "recall": Metric("Recall", ".1%"),
    "specificity": Metric("Specificity", ".1%"),
    "ppv": Metric("PPV", ".1%"),
    "precision": Metric("Precision", ".1%"),
    "npv": Metric("NPV", ".1%"),
    "kappa": Metric("Cohen's kappa", ".2f"),
    "brier": Metric("Brier score", ".3f"),
    "calibration_slope": Metric("Calibration slope", ".2f"),
    "calibration_intercept": Metric("Calibration intercept", ".2f"),
    "net_benefit": Metric("Net benefit", ".3f"),
    "observed_risk": Metric("Observed risk", ".1%"),
    "expected_risk": Metric("Mean predicted risk", ".1%"),
    "observed_expected": Metric("Observed / expected", ".2f"),
}


def counted(number: int, noun: str, plural: str = "") -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], most: int | None = 12) -> str:
    """Return "a, b and c". Past `most` names, or fewer long ones, the list ends in "and 30 more"."""
    shown = list(names)
    if most is not None:
        fitting = max(1, sum(length <= most * NAME_LENGTH for length in accumulate(map(len, names[:most]))))
        if len(names) > fitting + 1:
            shown[fitting:] = [f"{len(names) - fitting:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def sentences(*parts: object) -> str:
    """Join the sentences that apply, leaving out those that are empty or False."""
    return " ".join(part for part in parts if isinstance(part, str) and part)


def measured(value: float) -> Number:
    """Show a quantity of any size with at least three significant digits."""
    if value == 0 or not math.isfinite(value):
        return Number(value, ".0f")
    magnitude = math.floor(math.log10(abs(value)))
    return Number(value, f".{max(0, 2 - magnitude)}f" if -5 < magnitude < 9 else ".2e")


def percentage(share: float) -> Number:
    """Show a share in whole percent, or to a tenth where that would hide much."""
    return Number(share, ".0%" if 0.0995 <= share <= 0.99 or share in (0, 1) else ".1%")


def capital(text: str) -> str:
    """Start a sentence with these words."""
    return text[:1].upper() + text[1:]


class PValue(Number):
    """A p-value; the smallest are shown as a bound."""

    def __str__(self) -> str:
        return "<0.001" if self.value < 0.001 else str(Number(self.value, ".3f"))

    @property
    def stated(self) -> str:
        """As running text has it: "p = 0.027" or "p < 0.001"."""
        return f"p = {self}".replace("= <", "< ")


def difference(row: Mapping[str, Any], metric: str) -> Number:
    """Show a paired difference in the format of its metric."""
    return Number(row["difference"], f"+{METRICS[metric].spec}", row["low"], row["high"])


def with_interval(number: Number) -> str:
    """Return "0.81 (95% CI 0.75–0.86)", for the first mention in running text."""
    return str(number).replace("(", "(95% CI ")


def rest_in(table: ResultTable, shown: int, total: int, noun: str) -> str:
    """Say where the rows are that a table leaves out, if it does."""
    return f"Shown are {shown:,} of {total:,} {noun}; {table.file} in the run folder has all." if shown < total else ""


def rows_and_patients(rows: int, patients: int | None) -> str:
    """Return "297 patients", "150 rows of 76 patients" where a patient has several, or else "319 rows"."""
    if patients is None:
        return counted(rows, "row")
    return (f"{counted(rows, 'row')} of " if rows != patients else "") + counted(patients, "patient")


def sample_in_words(description: Mapping[str, Any]) -> str:
    """Give the size of a table that run.json describes. It has no count of patients where rows only look alike."""
    return rows_and_patients(description["rows_used"], description.get("n_patients"))


def setting(value: Any) -> str:
    """Show a config value on one line; within a mapping, keys that are not set are left out."""
    if isinstance(value, Mapping):
        return ", ".join(f"{key}: {setting(item)}" for key, item in value.items() if item not in (None, []))
    if isinstance(value, list):
        return f"[{', '.join(map(str, value[:LONGEST_LIST]))}{', …' * (len(value) > LONGEST_LIST)}]"
    return ABSENT if value is None else str(value)


def without_keys(text: str | None) -> str:
    """Drop the advice on config keys, for which a manuscript has no use."""
    return re.sub(r" \([^()]*data\.\w+[^()]*\)", "", text or "")
