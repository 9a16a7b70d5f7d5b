"""Whether the sample is too small: from the intervals, and from what developing or validating a model takes."""

import math
from collections.abc import Iterator

from gastudy.evaluation.level import ALPHA
from gastudy.outcome.target import Target
from gastudy.report.document import Block, Number, Table, see
from gastudy.report.run import Row, Run
from gastudy.report.wording import Judgement, capital, counted, sentences
from gastudy.study.runfolder import tables

USEFUL_AUC = 0.7
WIDEST_PRECISE_INTERVAL = 0.2
WORTHWHILE_GAIN = 0.05
# Patients of the smallest class: below the first nothing can be told, and a validation should have the second.
FEWEST_CASES, CASES_TO_VALIDATE = 10, 100
# The old rule of thumb, for a run folder without Riley's criteria.
CASES_PER_MEASUREMENT = 10


def answer(run: Run, model: str, target: Target) -> Judgement:
    """The gravest reason to think so, then the figures."""
    auc, beats = run.metric(model, target, "auc"), run.beats_guessing(model, target)
    gain = run.row(tables.COMPARISONS, model=model, baseline="logistic", target=target.name, metric="auc")
    rarest = min(run.rows(tables.CLASS_COUNTS, target=target.name), key=lambda row: row["test_patients"])
    cases = rarest["test_patients"]
    is_developed = not run.is_frozen and run.entries[model]["type"] != "column"
    share, requirement = (1, "") if not is_developed else _share_of_needed(run, model, target)
    could_hide = gain and gain["p_adjusted"] >= ALPHA and max(gain["high"], -gain["low"]) >= WORTHWHILE_GAIN
    grounds = [
        (
            cases < FEWEST_CASES or not auc.has_interval,
            "Yes",
            f"its smallest class has only {counted(cases, 'patient')}",
        ),
        (not beats and auc.high >= USEFUL_AUC, "Yes", "a useful model is neither shown nor ruled out"),
        (share < 0.5, "Yes", requirement),
        (auc.high - auc.low > WIDEST_PRECISE_INTERVAL and beats, "Partly", "it shows a signal, but not how strong"),
        (share < 1, "Partly", requirement),
        (
            run.external and cases < CASES_TO_VALIDATE,
            "Partly",
            f"it has {cases} of the {CASES_TO_VALIDATE} cases that a validation needs",
        ),
        (beats and could_hide, "Partly", f"it could hide an AUC difference of {WORTHWHILE_GAIN} from the baseline"),
        (beats, "No", f"with {cases:,} patients in the smallest class, it shows a signal and its strength"),
        (True, "No", f"it makes an AUC of {USEFUL_AUC} unlikely for this model"),
    ]
    word, because = next((word, because) for applies, word, because in grounds if applies)
    reasons = sentences(f"{capital(because)}.", share < 1 and because != requirement and f"{capital(requirement)}.")
    brief = "there are too few patients for so many candidates" if because == requirement else because
    return Judgement(word, reasons, because=brief)


def _share_of_needed(run: Run, model: str, target: Target) -> tuple[float, str]:
    """Return the development sample's share of the size that the model calls for, and that size in words."""
    if riley := _riley(run, model, target):
        needed, patients = riley["needed"], riley["patients"]
        parameters = counted(riley["parameters"], "parameter")
        return (
            patients / needed,
            f"Riley's criteria ask for {needed:,} patients for {parameters}; there are {patients:,}",
        )
    cases = min(row["patients"] for row in run.rows(tables.CLASS_COUNTS, target=target.name))
    offered = len(run.offered(model))
    needed = CASES_PER_MEASUREMENT * offered
    return cases / needed, f"{counted(offered, 'candidate')} call for about {needed:,} cases, and there are {cases:,}"


def _riley(run: Run, model: str, target: Target) -> Row:
    """At the AUC that the model reached or, without a signal, at the usual guess."""
    rows = {row["model"]: row for row in run.rows(tables.SAMPLE_SIZE, target=target.name)}
    return rows.get(model) or rows.get("", {})


def method(run: Run) -> str:
    """The size of the sample against Riley's criteria, for Methods."""
    return " ".join(
        f"For {counted(row['parameters'], 'candidate parameter')}{run.about(target)}, "
        + ("at 15% of the greatest possible R²" if math.isnan(row["auc"]) else f"at the AUC that {model} reached")
        + f", Riley's criteria ask for {row['needed']:,} patients; there were {row['patients']:,}"
        + f"{see(table='sample_size')}."
        for model, target in run.subjects
        if (row := _riley(run, model, target))
    )


def criteria(run: Run) -> Iterator[Block]:
    """Each of Riley's three criteria."""
    label = ["Label"] if run.is_multi_label else []
    yield Table(
        "sample_size",
        "Patients needed to develop a model, by Riley's criteria",
        [*label, "Model", "Parameters", "AUC", "R²", "Shrinkage", "Optimism", "Overall risk", "Needed"],
        [
            [
                *[run.label(row["target"])] * len(label),
                *(row["model"] or "as planned", row["parameters"], Number(row["auc"], ".3f"), Number(row["r2"], ".3f")),
                *(row[key] for key in ("shrinkage", "optimism", "overall_risk", "needed")),
            ]
            for row in run.rows(tables.SAMPLE_SIZE)
        ],
        "The criteria are a shrinkage of 0.9 or more, an optimism in Nagelkerke's R² of 0.05 or less, and an overall "
        "risk known to ±0.05. “As planned” assumes 15% of the greatest possible Cox–Snell R².",
        keys=1 + len(label),
    )
