"""The verdict on the primary model: its measurements and AUC, and whether another model was clearly better."""

import math

from gastudy.evaluation.level import ALPHA
from gastudy.outcome.target import Target
from gastudy.report.document import Number
from gastudy.report.run import Run
from gastudy.report.sections import pathways
from gastudy.report.sections.importance import named_measurements
from gastudy.report.wording import Judgement, difference, sentences, with_interval
from gastudy.study.runfolder import tables

# Nogueira's Φ below which a selection is called unsteady.
LEAST_STEADY_PHI = 0.4
# A longer list would bury the rest of the verdict. The Results name more.
MOST_MEASUREMENTS_NAMED = 12


def measurements(run: Run, model: str, target: Target) -> Judgement:
    """Name the model's measurements, and give its AUC and what that gives up against all measurements."""
    used = run.measurements(run.final_features(model, target))
    n_candidates = len(run.measurements(run.features))
    names = named_measurements(run, model, target, MOST_MEASUREMENTS_NAMED) or "no measurement"
    auc = run.metric(model, target, "auc")

    if not run.beats_guessing(model, target):
        return Judgement("No useful ones were shown", _auc_sentence(run, model, target), f"AUC {auc.alone}")
    burden = ""
    if run.metric(model, target, "mean_measurements").is_known:
        word, burden, *_ = pathways.burden(run, model, target)
    elif run.has_given_inputs(model):
        word = f"{len(used):,}, fixed in advance"
    elif len(used) == n_candidates:
        word = f"All {n_candidates:,}"
    else:
        word = f"{len(used):,} of {n_candidates:,}"
    reasons = sentences(
        f"It uses {names}.",
        burden,
        _auc_sentence(run, model, target),
        _against_all(run, model, target) if len(used) < n_candidates else "",
        _unsteadiness(run, model, target),
    )
    return Judgement(word, reasons, f"AUC {auc.alone}", because=names)


def _auc_sentence(run: Run, model: str, target: Target) -> str:
    auc = with_interval(run.metric(model, target, "auc"))
    if not run.was_picked:
        return f"The held-out AUC of {model} is {auc}."
    corrected = Number(run.row(tables.BEST, target=target.name)["corrected"], ".3f")
    correction = f", or {corrected} corrected for picking it" if corrected.is_known else ""
    return f"The held-out AUC of {model}, the best of {len(run.rivals)} {run.rivals_in_words()}, is {auc}{correction}."


def _against_all(run: Run, model: str, target: Target) -> str:
    row = run.against_logistic(model, target)
    if not row or math.isnan(row["difference"]):
        return ""
    gap = Number(abs(row["difference"]), ".3f")
    return f"That is {gap} {'less' if row['difference'] < 0 else 'more'} than with a regression on all measurements."


def _unsteadiness(run: Run, model: str, target: Target) -> str:
    phi = run.row(tables.STABILITY, model=model, target=target.name).get("phi", math.nan)
    if phi < LEAST_STEADY_PHI and not run.has_given_inputs(model):
        return f"The choice is unsteady from fit to fit (Φ = {Number(phi)})."
    return ""


def better_model(run: Run, model: str, target: Target) -> Judgement | None:
    """Say whether another model's AUC was clearly higher. Earlier formats did not compare the models."""
    if model != run.primary:
        return None
    rows = [row for row in run.rows(tables.COMPARISONS, baseline=model, target=target.name) if row["metric"] == "auc"]
    rows = [row for row in rows if row["model"] in run.models and row["model"] != model]
    better = [row for row in rows if row["difference"] > 0 and row["p_adjusted"] < ALPHA]
    if not better:
        return Judgement("No", "") if rows else None
    best = max(better, key=lambda row: row["difference"])
    gain = difference(best, "auc")
    return Judgement("Yes", f"The AUC of {best['model']} differs by {gain}.", f"{best['model']}, {gain.alone}")
