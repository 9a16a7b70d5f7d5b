"""The verdict: four questions about the best model, answered in plain words. docs/reports.md states the rules."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from gastudy.evidence.level import ALPHA
from gastudy.outcome import Target
from gastudy.report.document import Number, Paragraph
from gastudy.report.run import Run
from gastudy.report.wording import PValue, counted, difference, listed, sentences, with_interval
from gastudy.runfolder import tables

# As in evidence.estimate, whose import of scipy would slow the terminal report.
USEFUL_AUC = 0.7
WIDEST_PRECISE_INTERVAL = 0.2
WORTHWHILE_GAIN = 0.05
# Nogueira's Φ from which a selection is called steady, and fairly steady.
STEADY, FAIRLY_STEADY = 0.75, 0.4


class Answer(NamedTuple):
    """An answer in a word or two, with its reasons in full and, for a list of labels, a key figure or short reason."""

    word: str
    reasons: str
    figure: str = ""
    because: str = ""


def verdict(run: Run) -> Iterator[Paragraph]:
    """One paragraph a question; in a multi-label study, each lists the labels by answer."""
    best = [(model, target) for target in run.targets if (model := run.best(target))]
    if not best:
        if run.is_finished:
            yield Paragraph("No model has a held-out AUC.", "verdict", "There is no verdict.")
        return
    for question, ask in QUESTIONS.items():
        answers = {target.name: ask(run, model, target) for model, target in best}
        if not run.is_multi_label:
            (answer,) = answers.values()
            yield Paragraph(answer.reasons, "verdict", f"{question} {answer.word}.")
            continue
        labels = defaultdict(list)
        for name, answer in answers.items():
            labels[answer.word, answer.because].append(f"{name} ({answer.figure})" if answer.figure else name)
        everyone = [target.name for target in run.targets]
        parts = [
            f"{word} {'(all labels)' if names == everyone else 'for ' + listed(names, None)}"
            + (f": {because}." if because else ".")
            for (word, because), names in labels.items()
        ]
        yield Paragraph(sentences(*parts), "verdict", question)


def _against_guessing(run: Run, model: str, target: Target) -> Answer:
    auc, beats = run.metric(model, target, "auc"), run.beats_guessing(model, target)
    corrected = Number(run.row(tables.BEST, target=target.name)["corrected"], ".3f")
    rivals = len(run.models) > 1
    others = [name for name in run.informed if run.beats_guessing(name, target) != beats]
    shuffled = run.row(tables.PERMUTATIONS, model=model, target=target.name)
    is_matched = bool(shuffled) and round(shuffled["p"] * (shuffled["permutations"] + 1)) > 1
    word, accuracy = _accuracy_in_words(run, model, target)
    is_floor = bool(shuffled) and shuffled["p"] > ALPHA and not is_matched
    if is_matched and shuffled["p"] > ALPHA:
        word = "Not confirmed by the permutation test"
    reasons = sentences(
        f"{model}{f', the best of {len(run.models)} models,' if rivals else ''} has a held-out AUC of "
        f"{with_interval(auc)}; guessing scores 0.5.",
        not beats and auc.low > 0.5 and "That could be luck, given how many models were tried.",
        rivals and f"Corrected for picking the best, its AUC is {corrected}.",
        shuffled
        and f"Against {counted(shuffled['permutations'], 'run')} on shuffled labels, p is {PValue(shuffled['p'])}"
        f"{', the smallest that so few can give' * is_floor}.",
        accuracy,
        others and f"{'No' if beats else 'A'} signal was shown for {listed(others)}.",
    )
    figure = f"{f'{model}, ' if rivals else ''}AUC {Number(auc.value, auc.spec)}"
    if shuffled:
        figure += f", permutation p {PValue(shuffled['p'])}{' at best with so few shuffles' * is_floor}"
    return Answer(word if beats else "Not shown", reasons, figure)


def _accuracy_in_words(run: Run, model: str, target: Target) -> tuple[str, str]:
    """Return the answer for a model whose AUC beats guessing, which its accuracy may still fail to do, and why."""
    accuracy, rate = run.metric(model, target, "accuracy"), run.no_information_rate(target)
    commonest = max(run.rows(tables.CLASS_COUNTS, target=target.name), key=lambda row: row["test_rows"])["class"]
    if accuracy.low > rate.value:
        word, relation = "Yes", "is above"
    elif accuracy.value > rate.value:
        word, relation = "Yes by AUC but not clearly by accuracy", "is not clearly above"
    else:
        word, relation = "Yes by AUC but not by accuracy", "is no better than"
    return word, f"Its accuracy, {accuracy}, {relation} the {rate} of always answering “{commonest}”."


def _against_logistic(run: Run, model: str, target: Target) -> Answer:
    row = run.row(tables.COMPARISONS, model=model, baseline="logistic", target=target.name, metric="auc")
    if not row:
        return Answer("Not tested", "This run has no scores for the logistic baseline.")
    gain = difference(row, "auc")
    if row["p_adjusted"] < ALPHA:
        word, remark = "Yes" if gain.value > 0 else "No, it is worse", ""
    elif gain.low > 0 or gain.high < 0:
        word, remark = "Not shown", "That could be luck, given how many comparisons were made."
    else:
        word, remark = "No" if gain.high < WORTHWHILE_GAIN else "Not shown", "The two cannot be told apart."
    reasons = sentences(
        f"Logistic regression on all measurements scores {Number(run.metric('logistic', target, 'auc').value, '.3f')};",
        f"{model} differs from it by {gain}.",
        remark,
    )
    return Answer(word, reasons, f"AUC {Number(gain.value, gain.spec)}")


def _measurements(run: Run, model: str, target: Target) -> Answer:
    inputs, total = run.inputs(model, target), len(run.features)
    kept = run.final_features(model, target)
    leanest = min(run.models, key=lambda name: run.inputs(name, target).value)
    lean_inputs, lean_auc = run.inputs(leanest, target), run.metric(leanest, target, "auc")
    search, held_out = run.search_auc(model, target), Number(run.metric(model, target, "auc").value, ".3f")
    searched = not math.isnan(search.value)
    in_planes = {row["feature"] for row in run.rows(tables.PLANE_TERMS, model=model, target=target.name)}
    reasons = sentences(
        0 < len(kept) < total and f"Refitted on all rows, {model} uses {listed(kept, 9)}.",
        0 < len(in_planes) < len(kept) and f"Its final planes give weight to only {len(in_planes):,} of them.",
        run.entries[model]["select"] and inputs.value < total and _steadiness(run, model, target),
        lean_inputs.value < inputs.value
        and run.beats_guessing(leanest, target)
        and f"With {lean_inputs}{_on_average(run, leanest, target)}, {leanest} reaches {lean_auc}.",
        searched
        and f"The search's own AUC for {model}, from training rows, is {search}; only the held-out {held_out} counts.",
    )
    word = f"All {total:,}" if inputs.value == total else f"{inputs} of {total:,}{_on_average(run, model, target)}"
    return Answer(word, reasons)


def _on_average(run: Run, model: str, target: Target) -> str:
    return " on average" if run.frame(tables.FITS, model=model, target=target.name)["n_features"].nunique() > 1 else ""


def _steadiness(run: Run, model: str, target: Target) -> str:
    phi = run.row(tables.STABILITY, model=model, target=target.name).get("phi", math.nan)
    if math.isnan(phi):
        return ""
    word = "steady" if phi >= STEADY else "fairly steady" if phi >= FAIRLY_STEADY else "unsteady"
    return f"The choice is {word} from fit to fit (Φ = {Number(phi)})."


def _sample_size(run: Run, model: str, target: Target) -> Answer:
    auc = run.metric(model, target, "auc")
    gain = run.row(tables.COMPARISONS, model=model, baseline="logistic", target=target.name, metric="auc")
    if not run.beats_guessing(model, target):
        if auc.high >= USEFUL_AUC:
            word, because = "Yes", "a useful model is neither shown nor ruled out"
        else:
            word, because = "No", f"it is large enough to make an AUC of {USEFUL_AUC} unlikely for this model"
    elif auc.high - auc.low > WIDEST_PRECISE_INTERVAL:
        word, because = "Partly", "it shows a signal, but not how strong"
    elif gain and gain["p_adjusted"] >= ALPHA and max(gain["high"], -gain["low"]) >= WORTHWHILE_GAIN:
        word, because = "Partly", f"it could hide a difference of {WORTHWHILE_GAIN} in AUC from logistic regression"
    else:
        word, because = "No", "it is large enough to show a signal and its strength"
    rarest = min(run.rows(tables.CLASS_COUNTS, target=target.name), key=lambda row: row["test_patients"])
    reasons = sentences(
        f"{because[0].upper()}{because[1:]}.",
        f"With {counted(rarest['test_patients'], 'patient')} tested in the smallest class (“{rarest['class']}”),",
        f"the AUC could be anywhere from {Number(auc.low)} to {Number(auc.high)}.",
    )
    return Answer(word, reasons, because=because)


QUESTIONS: dict[str, Callable[[Run, str, Target], Answer]] = {
    "Does it beat guessing?": _against_guessing,
    "Does it beat logistic regression?": _against_logistic,
    "With how many measurements?": _measurements,
    "Is the sample too small to tell?": _sample_size,
}
