"""The verdict: a few questions about one model, answered in plain words. docs/reports.md states the rules."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from gastudy.evaluation.level import ALPHA
from gastudy.outcome.target import Target
from gastudy.report.document import Number, Paragraph
from gastudy.report.run import Run
from gastudy.report.sections import centres, panel_curve, risks, sample_size
from gastudy.report.sections.performance import never_found
from gastudy.report.wording import Judgement, PValue, counted, difference, listed, sentences, with_interval
from gastudy.study.runfolder import tables

# Nogueira's Φ below which a selection is called unsteady.
STEADY = 0.4


def verdict(run: Run) -> Iterator[Paragraph]:
    """One paragraph for each question that applies; in a multi-label study, each lists the labels by answer."""
    if run.is_finished and not run.subjects:
        yield Paragraph("No model has a held-out AUC.", "verdict", "There is no verdict.")
    for question, ask in QUESTIONS.items():
        answers = {target: answer for model, target in run.subjects if (answer := ask(run, model, target))}
        if answers and run.is_multi_label:
            yield Paragraph(_by_answer(run, answers), "verdict", question)
        elif answers:
            (answer,) = answers.values()
            yield Paragraph(answer.reasons, "verdict", f"{question} {answer.word}.")


def _by_answer(run: Run, answers: dict[Target, Judgement]) -> str:
    labels = defaultdict(list)
    for target, answer in answers.items():
        labels[answer.word, answer.because].append(run.label(target.name) + f" ({answer.figure})" * bool(answer.figure))
    everyone = run.labels(target.name for target in run.targets)
    return " ".join(
        f"{word} {'(all labels)' if names == everyone else 'for ' + listed(names, None)}{': ' * bool(why)}{why}."
        for (word, why), names in labels.items()
    )


def _against_guessing(run: Run, model: str, target: Target) -> Judgement:
    auc, beats = run.metric(model, target, "auc"), run.beats_guessing(model, target)
    rivals = len(run.rivals) > 1
    corrected = Number(run.row(tables.BEST, target=target.name).get("corrected", math.nan), ".3f")
    shuffled = run.row(tables.PERMUTATIONS, model=model, target=target.name)
    is_matched = bool(shuffled) and round(shuffled["p"] * (shuffled["permutations"] + 1)) > 1
    is_floor = bool(shuffled) and shuffled["p"] > ALPHA and not is_matched
    word, calls, brief = _classes_in_words(run, model, target)
    if is_matched and shuffled["p"] > ALPHA:
        word = "Not confirmed by the permutation test"
    with_signal = [name for name in run.informed if run.beats_guessing(name, target)]
    rank = f"{'first' if run.external else 'best'} of {len(run.rivals)}" if rivals else "only"
    place = f", the {rank} {run.rivals_in_words()}," * (len(run.models) > 1)
    correction = f", or {corrected} corrected for picking it" * (rivals and not run.external and corrected.is_known)
    reasons = sentences(
        f"{model}{place} has a held-out AUC of {with_interval(auc)}{correction}.",
        not beats and (f"That could be luck{', given how much was tested' * (auc.low > 0.5)}; guessing scores 0.5."),
        calls,
        shuffled
        and f"Against {counted(shuffled['permutations'], 'run')} on shuffled labels, p is {PValue(shuffled['p'])}"
        f"{', the smallest that so few can give' * is_floor}.",
        not beats and with_signal and f"A signal was shown for {listed(with_signal)}.",
    )
    figures = [
        model * rivals,
        f"AUC {auc.alone}",
        brief,
        shuffled and f"permutation p {PValue(shuffled['p'])}{' at best with so few shuffles' * is_floor}",
    ]
    return Judgement(word if beats else "Not shown", reasons, ", ".join(map(str, filter(None, figures))))


def _classes_in_words(run: Run, model: str, target: Target) -> tuple[str, str, str]:
    """Judge the predicted classes, which may be no better than guessing though the AUC is; in full and in brief."""
    balanced, sensitivity, specificity = (
        replace(run.metric(model, target, name), spec=".0%")
        for name in ("balanced_accuracy", "sensitivity", "specificity")
    )
    chance = Number(1 / sum(run.metric(model, target, "recall", name).is_known for name in target.classes), ".0%")
    if sensitivity.is_known and specificity.is_known:
        threshold = run.threshold(model, target)
        start = f"At a threshold of {threshold}," if threshold.is_known else "Its"
        calls = f"{start} sensitivity is {sensitivity} and specificity {specificity}."
        brief = f"sensitivity {sensitivity.alone}, specificity {specificity.alone}"
    else:
        calls = f"Its balanced accuracy is {balanced}, against {chance} by guessing." * balanced.is_known
        brief = f"balanced accuracy {balanced.alone}" * balanced.is_known
    if missed := never_found(run, model, target):
        return (
            "Yes by AUC, but a class is never found",
            sentences(calls, f"It never finds {missed}."),
            f"{brief}, never {missed}",
        )
    if balanced.low > chance.value:
        return "Yes", calls, brief
    return (
        f"Yes by AUC, but not {'' if balanced.value <= chance.value else 'clearly '}by balanced accuracy",
        calls,
        brief,
    )


def _against_logistic(run: Run, model: str, target: Target) -> Judgement | None:
    row = run.row(tables.COMPARISONS, model=model, baseline="logistic", target=target.name, metric="auc")
    if not row or not (gain := difference(row, "auc")).is_known:
        return None
    if row["p_adjusted"] < ALPHA:
        word, remark = "Yes" if gain.value > 0 else "No, it is worse", ""
    elif gain.low > 0 or gain.high < 0:
        word, remark = "Not shown", "That could be luck, given how many comparisons were made."
    else:
        word, remark = "No" if gain.high < sample_size.WORTHWHILE_GAIN else "Not shown", ""
    reasons = f"That scores {run.metric('logistic', target, 'auc').alone}; the difference is {gain}."
    return Judgement(word, sentences(reasons, remark), f"AUC {gain.alone}")


def _measurements(run: Run, model: str, target: Target) -> Judgement | None:
    if run.is_frozen or not run.beats_guessing(model, target):
        return None
    inputs, total = run.inputs(model, target), len(run.offered(model))
    kept = listed(run.labels(run.final_features(model, target)), 5)
    if run.is_fixed(model):
        column = run.config["models"][model].get("column")
        given = [column] if column else run.offered(model)
        return Judgement(f"{len(given):,}, fixed in advance", f"The config names {listed(run.labels(given), 5)}.")
    varies = run.frame(tables.FITS, model=model, target=target.name)["n_features"].nunique() > 1
    phi = run.row(tables.STABILITY, model=model, target=target.name).get("phi", math.nan)
    reasons = sentences(
        0 < len(run.final_features(model, target)) <= min(6, total - 1) and f"The final model uses {kept}.",
        panel_curve.sentence(run, target),
        inputs.value < total and phi < STEADY and f"The choice is unsteady from fit to fit (Φ = {Number(phi)}).",
    )
    word = f"All {total:,}" if inputs.value == total else f"{inputs} of {total:,}{' on average' * varies}"
    return Judgement(word, reasons)


QUESTIONS: dict[str, Callable[[Run, str, Target], Judgement | None]] = {
    "Does it beat guessing?": _against_guessing,
    "Does it beat logistic regression?": _against_logistic,
    "With how many measurements?": _measurements,
    "Are its risks right?": risks.answer,
    "Does it hold across centres?": centres.answer,
    "Is the sample too small to tell?": sample_size.answer,
}
