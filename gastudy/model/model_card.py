"""A model card: a saved model's summary of the patients that it learnt from, and of its held-out performance."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gastudy.outcome.target import Target

Row = dict[str, Any]
# Heuristic limits. A slope or an intercept beyond them counts as miscalibrated, even where its interval is wide.
LEAST_SLOPE = 0.7
LARGEST_INTERCEPT = 0.5


class Measured(NamedTuple):
    """A held-out figure with its 95% limits; NaN where there is none."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


@dataclass(frozen=True)
class ModelCard:
    """The rows of the run folder's tables that concern one model. No row describes a single patient.

    Attributes
    ----------
    tested_with : str
        The scheme in words.
    entry, data : dict
        The model and the development table, as run.json describes them.
    metrics, class_counts, cohort : list of dict
        Rows of those tables, for the model and its features, with None for an empty cell.
    prevalence : dict
        By target and class, the share of the development rows, or of the population.
    is_case_control : bool
        Whether `prevalence` is the population's, as `data.prevalence` gave it.
    calibration_groups : list of dict
        The model's rows of the calibration table. A file of format 2 has none.
    risk_cuts : list of float
        With follow-up, the risks that divided the risk groups.
    ingredients : list of dict
        Further rows of the cohort table, for what its features are computed from. They help to recognise a copy.
    recalibrated_on : list of list of dict
        The cohort table of each later cohort to which the model was recalibrated. It then has no `metrics`.
    """

    tested_with: str
    entry: Row
    data: Row
    metrics: list[Row]
    class_counts: list[Row]
    cohort: list[Row]
    prevalence: dict[str, dict[str, float]] = field(default_factory=dict)
    is_case_control: bool = False
    calibration_groups: list[Row] = field(default_factory=list)
    risk_cuts: list[float] = field(default_factory=list)
    ingredients: list[Row] = field(default_factory=list)
    recalibrated_on: list[list[Row]] = field(default_factory=list)

    def metric(self, target: Target, name: str, class_: str = "") -> Measured:
        """A held-out metric, overall or of one class against the rest."""
        for row in self.metrics:
            if (row["target"], row["class"], row["metric"]) == (target.name, class_, name):
                return Measured(*(math.nan if row[key] is None else row[key] for key in Measured._fields))
        return Measured()

    def calibration(self, target: Target) -> dict[str, tuple[Measured, Measured]]:
        """The calibration slope and intercept of each distinct event, by its label."""
        measured = {}
        for event in target.distinct_events():
            slope = self.metric(target, "calibration_slope", event.filed_under("calibration_slope"))
            intercept = self.metric(target, "calibration_intercept", event.filed_under("calibration_intercept"))
            measured[event.label] = (slope, intercept)
        return measured

    def in_words(self, target: Target, name_of: Callable[[str], str] = str) -> list[str]:
        """How well the model told the classes apart, how far its risks can be trusted, and what they assume."""
        sentences = []
        auc = self.metric(target, "auc")
        if not math.isnan(auc.value):
            interval = f" (95% CI {auc.low:.2f}–{auc.high:.2f})" if auc.low < auc.high else ""
            sentences.append(f"Held-out AUC {auc.value:.2f}{interval}, tested with {self.tested_with}.")
        calibration = self.calibration(target)
        if not self.recalibrated_on:
            for label, (slope, intercept) in calibration.items():
                of = name_of(label) if len(calibration) > 1 else ""
                sentences.append(calibration_in_words(slope, intercept, of))
        if self.entry.get("fixed"):
            # Its risks are those of the population in which it was published.
            return sentences
        shares = self.prevalence[target.name]
        sentences.append(
            prevalence_in_words({name_of(label): shares[label] for label in calibration}, self.is_case_control)
        )
        return sentences

    def is_calibrated(self, target: Target) -> bool:
        """Whether calibration was measured, and showed no fault."""
        return not any(calibration_faults(*pair) for pair in self.calibration(target).values())


def calibration_faults(slope: Measured, intercept: Measured) -> list[str]:
    """What is wrong with the risks, each in words that follow "risks were"."""
    if math.isnan(slope.value) or math.isnan(intercept.value):
        return ["of unknown calibration"]
    shown = {
        "too extreme": slope.high < 1 or slope.value < LEAST_SLOPE,
        "too cautious": slope.low > 1 or slope.value > 1 / LEAST_SLOPE,
        "too high": intercept.high < 0 or intercept.value < -LARGEST_INTERCEPT,
        "too low": intercept.low > 0 or intercept.value > LARGEST_INTERCEPT,
    }
    return [fault for fault, applies in shown.items() if applies]


def calibration_in_words(slope: Measured, intercept: Measured, of: str = "") -> str:
    """One sentence on what the held-out slope and intercept show. `of` names the outcome where there are several."""
    clause = calibration_clause(slope, intercept, of)
    return f"{clause[0].upper()}{clause[1:]}."


def calibration_clause(slope: Measured, intercept: Measured, of: str = "") -> str:
    """`calibration_in_words` without a capital or a full stop, to be part of a longer sentence."""
    risks = f"risks of {of}" if of else "risks"
    if math.isnan(slope.value) or math.isnan(intercept.value):
        return f"the calibration of its {risks} could not be measured, so use them only to rank patients"
    figures = f"calibration slope {_two_decimals(slope.value)}, intercept {_two_decimals(intercept.value)}"
    faults = calibration_faults(slope, intercept)
    finding = f"were {' and '.join(faults)}" if faults else "showed no miscalibration"
    return f"held-out {risks} {finding} ({figures}; ideal 1 and 0)"


def prevalence_in_words(shares: Mapping[str, float], is_case_control: bool = False) -> str:
    """The caveat that goes with any risk."""
    mix = ", ".join(f"{_percent(share)} “{name}”" for name, share in shares.items())
    source = "population's" if is_case_control else "training"
    return f"Risks assume the {source} prevalence ({mix})."


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.1 else f"{share:.1%}"


def _two_decimals(value: float) -> str:
    """With a true minus sign, and none before a zero."""
    return f"{value:z.2f}".replace("-", "−")
