"""The verdict: a few questions about one model, answered in plain words. docs/reports.md states the rules."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from gastudy.evaluation.comparisons import CHANCE_AUC
from gastudy.evaluation.level import ALPHA
from gastudy.outcome.target import Target
from gastudy.report.document import Number, Paragraph
from gastudy.report.run import Run
from gastudy.report.sections import centres, panel_curve, pathways, risks, sample_size, zones
from gastudy.report.sections.performance import never_found
from gastudy.report.wording import Judgement, PValue, counted, difference, listed, sentences, with_interval
from gastudy.study.runfolder import tables

# Nogueira's Φ below which a selection is called unsteady.
LEAST_STEADY_PHI = 0.4
# A final model with more measurements than this is not spelt out, to keep the verdict short.
MOST_MEASUREMENTS_NAMED = 6


class PermutationTest(NamedTuple):
    """What the runs on shuffled labels showed, in full and in brief. Without such runs, it is empty."""

    contradicts_signal: bool = False
    sentence: str = ""
    brief: str = ""


def verdict(run: Run) -> Iterator[Paragraph]:
    """One paragraph for each question that applies; in a multi-label study, each lists the labels by answer."""
    if run.is_finished and not run.subjects:
        yield Paragraph("No model has a held-out AUC.", "verdict", "There is no verdict.")
    for question, judge in QUESTIONS.items():
        judgements = {}
        for model, target in run.subjects:
            judgement = judge(run, model, target)
            if judgement is not None:
                judgements[target] = judgement
        if judgements:
            yield run.layout.verdict_paragraph(question, judgements)


def _against_guessing(run: Run, model: str, target: Target) -> Judgement:
    auc = run.metric(model, target, "auc")
    classification = _classification(run, model, target)
    permutation_test = _permutation_test(run, model, target)
    opening = f"{model}{_place_among_rivals(run)} has a held-out AUC of {with_interval(auc)}{_correction(run, target)}."

    if run.beats_guessing(model, target):
        word = "Not confirmed by the permutation test" if permutation_test.contradicts_signal else classification.word
        reasons = sentences(opening, classification.reasons, permutation_test.sentence)
    elif run.external and auc.high < CHANCE_AUC:
        word = "No"
        reasons = sentences(opening, "It ranks these patients the wrong way round.", classification.reasons)
    else:
        word = "Not shown"
        # An interval above 0.5 fails to show a signal only because of the correction for multiple tests.
        multiplicity = ", given how much was tested" if auc.low > CHANCE_AUC else ""
        luck = f"That could be luck{multiplicity}; guessing scores 0.5."
        reasons = sentences(opening, luck, classification.reasons, permutation_test.sentence, _signals(run, target))

    winner = model if len(run.rivals) > 1 else ""
    figures = [winner, f"AUC {auc.alone}", classification.figure, permutation_test.brief]
    return Judgement(word, reasons, ", ".join(figure for figure in figures if figure))


def _place_among_rivals(run: Run) -> str:
    """Return, for example, ", the best of 3 models,"; nothing where the study has one model."""
    if len(run.models) <= 1:
        return ""
    if len(run.rivals) <= 1:
        rank = "only"
    elif run.external:
        rank = f"first of {len(run.rivals)}"
    else:
        rank = f"best of {len(run.rivals)}"
    return f", the {rank} {run.rivals_in_words()},"


def _correction(run: Run, target: Target) -> str:
    """Give the AUC corrected for picking the best model, if one was picked."""
    was_picked = len(run.rivals) > 1 and not run.external
    corrected = Number(run.row(tables.BEST, target=target.name).get("corrected", math.nan), ".3f")
    return f", or {corrected} corrected for picking it" if was_picked and corrected.is_known else ""


def _signals(run: Run, target: Target) -> str:
    """Name the models and baselines that do beat guessing."""
    with_signal = [name for name in run.informed if run.beats_guessing(name, target)]
    return f"A signal was shown for {listed(with_signal)}." if with_signal else ""


def _permutation_test(run: Run, model: str, target: Target) -> PermutationTest:
    row = run.row(tables.PERMUTATIONS, model=model, target=target.name)
    if not row:
        return PermutationTest()
    p_value = PValue(row["p"])
    # p = (1 + the shuffled runs that scored as well as the real one) / (1 + all shuffled runs)
    n_as_good = round(p_value.value * (row["permutations"] + 1)) - 1
    is_too_large = p_value.value > ALPHA

    clause = f"Against {counted(row['permutations'], 'run')} on shuffled labels, p is {p_value}"
    brief = f"permutation p {p_value}"
    if is_too_large and n_as_good <= 0:
        return PermutationTest(
            contradicts_signal=False,
            sentence=f"{clause}, the smallest that so few can give.",
            brief=f"{brief} at best with so few shuffles",
        )
    return PermutationTest(contradicts_signal=is_too_large, sentence=f"{clause}.", brief=brief)


def _classification(run: Run, model: str, target: Target) -> Judgement:
    """Judge the predicted classes of a model whose AUC beats guessing: they may still be no better than guesses."""
    balanced_accuracy = _in_whole_percent(run.metric(model, target, "balanced_accuracy"))
    sensitivity = _in_whole_percent(run.metric(model, target, "sensitivity"))
    specificity = _in_whole_percent(run.metric(model, target, "specificity"))
    tested_classes = [name for name in target.classes if run.metric(model, target, "recall", name).is_known]
    chance = Number(1 / len(tested_classes), ".0%")

    if sensitivity.is_known and specificity.is_known:
        threshold = run.threshold(model, target)
        start = f"At a threshold of {threshold}," if threshold.is_known else "Its"
        reasons = f"{start} sensitivity is {sensitivity} and specificity {specificity}."
        brief = f"sensitivity {sensitivity.alone}, specificity {specificity.alone}"
    elif balanced_accuracy.is_known:
        reasons = f"Its balanced accuracy is {balanced_accuracy}, against {chance} by guessing."
        brief = f"balanced accuracy {balanced_accuracy.alone}"
    else:
        reasons = ""
        brief = ""

    missed = never_found(run, model, target)
    if missed:
        reasons = sentences(reasons, f"It never finds {missed}.")
        return Judgement("Yes by AUC, but a class is never found", reasons, f"{brief}, never {missed}")
    if balanced_accuracy.low > chance.value:
        return Judgement("Yes", reasons, brief)
    if balanced_accuracy.value <= chance.value:
        return Judgement("Yes by AUC, but not by balanced accuracy", reasons, brief)
    return Judgement("Yes by AUC, but not clearly by balanced accuracy", reasons, brief)


def _in_whole_percent(number: Number) -> Number:
    return replace(number, spec=".0%")


def _against_logistic(run: Run, model: str, target: Target) -> Judgement | None:
    row = run.against_logistic(model, target)
    if not row or math.isnan(row["difference"]):
        return None
    gain = difference(row, "auc")

    remark = ""
    if row["p_adjusted"] < ALPHA:
        word = "Yes" if gain.value > 0 else "No, it is worse"
    elif gain.low > 0 or gain.high < 0:
        word = "Not shown"
        remark = "That could be luck, given how many comparisons were made."
    elif gain.high < sample_size.WORTHWHILE_GAIN:
        word = "No"
    else:
        word = "Not shown"
    scores = f"That scores {run.metric('logistic', target, 'auc').alone}; the difference is {gain}."
    return Judgement(
        word, sentences(scores, remark, pathways.against_logistic(run, model, target)), f"AUC {gain.alone}"
    )


def _measurements(run: Run, model: str, target: Target) -> Judgement | None:
    """Say how many measurements the model uses, and how steadily it chooses them."""
    if not run.beats_guessing(model, target):
        return None
    if run.metric(model, target, "mean_measurements").is_known:
        return pathways.burden(run, model, target)
    return None if run.is_frozen else _panel_size(run, model, target)


def _panel_size(run: Run, model: str, target: Target) -> Judgement:
    if run.has_given_inputs(model):
        given = run.measurements(run.offered(model))
        return Judgement(f"{len(given):,}, fixed in advance", f"The config names {_short_list(run, given)}.")

    counts = run.measurement_counts(model, target)
    mean_used = Number(counts.mean(), ".0f" if counts.mean().is_integer() else ".1f")
    n_offered = len(run.measurements(run.offered(model)))
    kept = run.measurements(run.final_features(model, target))
    phi = run.row(tables.STABILITY, model=model, target=target.name).get("phi", math.nan)

    reasons = []
    if 0 < len(kept) < n_offered and len(kept) <= MOST_MEASUREMENTS_NAMED:
        reasons.append(f"The final model uses {_short_list(run, kept)}.")
    reasons.append(panel_curve.sentence(run, target))
    if mean_used.value < n_offered and phi < LEAST_STEADY_PHI:
        reasons.append(f"The choice is unsteady from fit to fit (Φ = {Number(phi)}).")

    if mean_used.value == n_offered:
        word = f"All {n_offered:,}"
    elif counts.nunique() > 1:
        word = f"{mean_used} of {n_offered:,} on average"
    else:
        word = f"{mean_used} of {n_offered:,}"
    return Judgement(word, sentences(*reasons))


def _short_list(run: Run, columns: list[str]) -> str:
    # `listed` shows one name past its limit, rather than say "and 1 more".
    return listed(run.labels(columns), most=MOST_MEASUREMENTS_NAMED - 1)


# Each question with the function that answers it, or returns None where it does not apply.
QUESTIONS: dict[str, Callable[[Run, str, Target], Judgement | None]] = {
    "Does it beat guessing?": _against_guessing,
    "Does it beat logistic regression?": _against_logistic,
    "Does its threshold keep the aim?": zones.threshold_answer,
    "Can it rule out?": zones.rule_out_answer,
    "Can it rule in?": zones.rule_in_answer,
    "With how many measurements?": _measurements,
    "Are its risks right?": risks.answer,
    "Does it hold across centres?": centres.answer,
    "Is the sample too small to tell?": sample_size.answer,
}
