"""Whether the held-out probabilities can be read as risks, and where acting on them helps. It is always measured."""

from collections.abc import Iterator

import numpy as np

from gastudy.model.model_card import calibration_faults, calibration_in_words
from gastudy.outcome.target import Target
from gastudy.report.document import Block, Number, Paragraph, Table, see
from gastudy.report.run import Run
from gastudy.report.wording import METRICS, Judgement, Metric, listed, percentage, sentences
from gastudy.study.runfolder import tables

# A slope's interval that is wider than this can show no fault, and so no virtue.
WIDEST_TELLING_INTERVAL = 0.7
IN_THE_LARGE = ("observed_risk", "expected_risk", "observed_expected")
AT_A_THRESHOLD = {
    "flagged": Metric("Called positive", ".0%"),
    **{name: Metric(METRICS[name].label, ".0%") for name in ("sensitivity", "specificity", "ppv", "npv")},
    "net_benefit": Metric("Net benefit", ".3f"),
}


def faults(run: Run, model: str, target: Target) -> dict[str, list[str]]:
    """What is wrong with the risks of each class that has a fault."""
    found = {name: calibration_faults(*pair) for name, pair in run.calibration(model, target).items()}
    return {name: wrong for name, wrong in found.items() if wrong}


def answer(run: Run, model: str, target: Target) -> Judgement | None:
    """For the verdict. The risks of a model without a signal are not worth a question."""
    if not (run.beats_guessing(model, target) and run.gives_risks(model)):
        return None
    measured = run.calibration(model, target).values()
    if any(np.isnan([slope.value, intercept.value]).any() for slope, intercept in measured):
        word = "Not shown"
    elif faults(run, model, target):
        word = "No"
    else:
        word = "Yes" if all(slope.high - slope.low <= WIDEST_TELLING_INTERVAL for slope, _ in measured) else "Perhaps"
    doubt = word == "Perhaps" and "The slope is imprecise."
    return Judgement(word, sentences(_calibration(run, model, target), doubt, _prevalence(run, model, target)))


def _calibration(run: Run, model: str, target: Target) -> str:
    measured = run.calibration(model, target)
    if len(measured) == 1:
        return calibration_in_words(*next(iter(measured.values())))
    wrong = faults(run, model, target)
    parts = [f"{' and '.join(found)} for {run.outcome(target, name)}" for name, found in wrong.items()]
    return f"Held-out risks were {'; '.join(parts)}." if parts else "No class's held-out risks showed miscalibration."


def _prevalence(run: Run, model: str, target: Target) -> str:
    if run.evaluation.get("train_per_class"):
        return "Risks assume the fixed class mix of the training rows."
    rows = run.frame(tables.CLASS_COUNTS, target=target.name).set_index("class")["rows"]
    if len(target.shown_classes) == 1 and run.development:
        share = run.development.prevalence[target.name][target.shown_classes[0]]
        return f"Risks assume the training prevalence, {percentage(share)}."
    if len(target.shown_classes) > 1 or not rows.sum() or (run.horizon and run.external):
        return "Risks assume the training prevalence."
    # Counts would leave out those who were lost to follow-up.
    share = run.metric(model, target, "observed_risk").value if run.horizon else rows[target.positive] / rows.sum()
    return f"Risks assume the training prevalence{f', {percentage(share)}' if share > 0 else ''}."


def results(run: Run) -> Iterator[Block]:
    """The sentences that go with the ROC, calibration and decision curves."""
    for model, target in run.subjects:
        text = f"The ROC curves show the sensitivity and specificity at every threshold{see(figure='roc')}."
        text *= target is run.subjects[0][1]
        if run.gives_risks(model):
            calibration = _calibration(run, model, target).removesuffix(".")
            calibration = f"For {model}, {calibration[0].lower()}{calibration[1:]}"
            text = sentences(
                text,
                f"{calibration}{see(figure='calibration')}.",
                _in_the_large(run, model, target),
                _benefit(run, model, target),
            )
        if text:
            yield Paragraph(text, lead=f"{run.label(target.name)}." * run.is_multi_label)


def _in_the_large(run: Run, model: str, target: Target) -> str:
    observed, expected, ratio = (run.metric(model, target, name) for name in IN_THE_LARGE)
    intercept, slope = _recalibration(run, model, target)
    return sentences(
        all(number.is_known for number in (observed, expected, ratio))
        and f"The observed risk was {observed.alone} and the mean predicted risk {expected.alone}, a ratio of {ratio}.",
        run.external
        and slope.is_known
        and intercept.is_known
        and f"Recalibrating to this cohort would multiply the log-odds by {slope} and then add {intercept}.",
    )


def _recalibration(run: Run, model: str, target: Target) -> list[Number]:
    """The intercept and the slope, where there is one risk to recalibrate."""
    rows = run.rows(tables.RECALIBRATION, model=model, target=target.name) if len(target.shown_classes) == 1 else []
    terms = {row["term"]: Number(row["value"], ".2f", row["low"], row["high"]) for row in rows}
    return [terms.get(term, Number(np.nan)) for term in ("intercept", "slope")]


def thresholds(run: Run) -> Iterator[Block]:
    """What would follow from acting at other risks."""
    for model, target in run.subjects:
        for class_ in target.shown_classes if len(target.classes) == 2 else ():
            found: dict[float, dict[str, Number]] = {}
            for row in run.rows(tables.THRESHOLDS, model=model, target=target.name, class_=class_):
                spec = AT_A_THRESHOLD[row["metric"]].spec
                found.setdefault(row["threshold"], {})[row["metric"]] = Number(
                    row["value"], spec, row["low"], row["high"]
                )
            yield Table(
                "thresholds",
                f"{model} at several thresholds on the risk of {run.outcome(target, class_)}, with 95% intervals",
                ["Threshold", *(metric.label for metric in AT_A_THRESHOLD.values())],
                [[f"{100 * cut:g}%", *(at[name] for name in AT_A_THRESHOLD)] for cut, at in found.items()],
                "Choose a threshold by the harms of a miss and a false alarm, not by these figures: one picked here "
                "for its scores would do less well on new patients.",
            )


def _benefit(run: Run, model: str, target: Target) -> str:
    """Name the longest stretch of thresholds at which the model beats both treating everyone and treating no one."""
    if len(target.shown_classes) > 1:
        return f"Each class has its own decision curve{see(figure='decision')}."
    if not run.beats_guessing(model, target):
        return f"With no signal shown, any net benefit may be chance{see(table='thresholds', figure='decision')}."
    curve = run.frame(tables.DECISION, model=model, target=target.name)
    helps = (curve["net_benefit"] > curve["treat_all"].clip(lower=0) + 0.001).to_numpy(int)
    starts, ends = np.flatnonzero(np.diff(helps, prepend=0, append=0)).reshape(-1, 2).T
    where = "at no range of thresholds"
    if len(starts) and (lengths := ends - starts).max() > 1:
        low, high = curve["threshold"].iloc[[starts[lengths.argmax()], ends[lengths.argmax()] - 1]]
        where = f"at thresholds from {percentage(low)} to {percentage(high)}".replace(".0%", "%")
    pointer = see(table="thresholds", figure="decision")
    return f"Its net benefit was above that of treating everyone, or no one, {where}{pointer}."


def caveats(run: Run) -> Iterator[Block]:
    """Which models' probabilities were measured to be off."""
    off = [m for m in run.models if run.gives_risks(m) and any(faults(run, m, target) for target in run.targets)]
    text = sentences(
        run.evaluation.get("train_per_class")
        and "Each class had a fixed number of training rows, so the probabilities assume that mix, not the "
        "cohort's. The saved model was refitted on all rows and is not the one that was tested.",
        off and f"The probabilities of {listed(off)} were not shown to be calibrated: do not read them as risks.",
    )
    if text:
        yield Paragraph(text, "note")
