"""Turn a study's held-out predictions into metrics.csv and the tables that reports are made from."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from gastudy.cohort.cohort import Cohort
from gastudy.evidence import curves
from gastudy.evidence.comparisons import best_corrected, holm, paired_difference, permutation_p_value, signal_p_values
from gastudy.evidence.estimate import ALPHA, Estimate
from gastudy.evidence.held_out import HeldOut
from gastudy.evidence.metrics import accuracy, all_metrics, auc_estimate
from gastudy.outcome import Target
from gastudy.splits import derive_seed
from gastudy.study.description import class_counts, cohort_table, subgroup_masks
from gastudy.study.explanation import summarise_explanations

Row = dict[str, Any]
COMPARED = {"auc": auc_estimate, "accuracy": accuracy}
CURVES = {"roc": curves.roc_curve, "calibration": curves.calibration_curve, "decision": curves.decision_curve}
COLUMNS = {
    "metrics": "model target class subgroup metric value low high",
    "subgroups": "target subgroup column level rows patients",
    "comparisons": "model baseline target metric difference low high p p_adjusted",
    "signal": "model target auc low high p beats_chance",
    "best": "target model auc corrected low high",
    "permutations": "model target observed permutations null_mean null_high p",
    "roc": "model target class fpr tpr",
    "calibration": "model target class predicted observed low high n",
    "decision": "model target class threshold net_benefit treat_all",
    "risk": "model target class actual bin_low bin_high share",
}


def assess(
    cohort: Cohort,
    scored: Cohort,
    predictions: pd.DataFrame,
    explanations: dict[str, pd.DataFrame],
    permuted: pd.DataFrame,
    roles: dict[str, str],
    scheme: str,
    seed: int,
) -> dict[str, pd.DataFrame]:
    """Return "metrics" and every table of evidence, by name. None holds a patient's ID or row.

    Parameters
    ----------
    cohort, scored : Cohort
        The training table, and the one that `predictions` are of: the same, or the external one.
    predictions : DataFrame
        As in predictions.csv.
    explanations : dict of DataFrame
        The rows of `explain_fit`, with model, repeat and fold.
    permuted : DataFrame
        model, target, permutation, auc: the mean over folds of each run on shuffled labels.
    roles : dict
        "model" or "baseline" for each name to assess, in the order of the tables. Each must have all its fits.
    scheme : {"cv", "holdout", "external"}
    seed : int
    """
    rows: defaultdict[str, list[Row]] = defaultdict(list)
    compared: dict[tuple[str, str], dict[str, Estimate]] = {}
    tested = np.zeros(scored.y.shape, dtype=int)
    subgroups = list(subgroup_masks(scored))
    for model, column, labelled, position in _labelled_predictions(predictions, scored, roles):
        target = scored.targets[column]
        key = {"model": model, "target": target.name}
        held_out = held_out_of(labelled, target.classes, scored.groups[position], scheme)
        tested[:, column] = np.bincount(position, minlength=len(tested))

        estimates = list(all_metrics(held_out, target.positive_code))
        rows["metrics"] += _metric_rows(estimates, target, key | {"subgroup": ""})
        compared[model, target.name] = {name: one for code, name, one in estimates if code is None and name in COMPARED}
        for subgroup, mask in subgroups:
            if mask[position].any():
                within = all_metrics(held_out.take(mask[position]), target.positive_code)
                rows["metrics"] += _metric_rows(list(within), target, key | {"subgroup": subgroup["subgroup"]})
        for name, row in _curve_rows(held_out, target):
            rows[name].append(key | row)

    aucs = {key: estimates["auc"] for key, estimates in compared.items()}
    rows["subgroups"] += _subgroup_rows(scored, tested, subgroups)
    rows["comparisons"] += _comparison_rows(compared, roles)
    rows["signal"] += _signal_rows(aucs)
    rows["best"] += _best_rows(aucs, roles, seed)
    rows["permutations"] += _permutation_rows(aucs, permuted)
    tables = {name: pd.DataFrame(rows[name], columns=columns.split()) for name, columns in COLUMNS.items()}
    tables["comparisons"]["p_adjusted"] = tables["comparisons"].groupby(["baseline", "metric"])["p"].transform(holm)
    described = {"cohort": cohort_table(cohort), "class_counts": class_counts(cohort, scored, tested)}
    if scheme == "external":
        described["external_cohort"] = cohort_table(scored)
    return tables | described | summarise_explanations(explanations, list(roles))


def held_out_of(predictions: pd.DataFrame, classes: tuple[str, ...], patients: np.ndarray, scheme: str) -> HeldOut:
    """Read one model's labelled rows of predictions.csv for one target, given each row's patient."""
    codes = pd.Index(classes)
    repeat, fold = (np.unique(predictions[name].to_numpy(int), return_inverse=True)[1] for name in ("repeat", "fold"))
    return HeldOut(
        actual=codes.get_indexer(predictions["actual"]),
        predicted=codes.get_indexer(predictions["predicted"]),
        probabilities=predictions[[f"p_{name}" for name in classes]].to_numpy(float),
        repeat=repeat,
        fit=np.unique(repeat * (fold.max() + 1) + fold, return_inverse=True)[1],
        patient=patients,
        cross_validated=scheme == "cv",
    )


def _labelled_predictions(
    predictions: pd.DataFrame, scored: Cohort, roles: dict[str, str]
) -> Iterator[tuple[str, int, pd.DataFrame, np.ndarray]]:
    """Yield each model and target column with its predictions that have a label, and their positions in `scored`."""
    parts = {} if predictions.empty else predictions.groupby(["model", "target"], observed=True).indices
    for model in roles:
        for column, target in enumerate(scored.targets):
            if (model, target.name) in parts:
                part = predictions.iloc[parts[model, target.name]]
                position = pd.Index(scored.rows).get_indexer(part["row"])
                labelled = scored.y[position, column] >= 0
                if labelled.any():
                    yield model, column, part[labelled], position[labelled]


def _limits(estimate: Estimate) -> Row:
    return dict(zip(("low", "high"), estimate.interval(), strict=True))


def _metric_rows(estimates: list[tuple[int | None, str, Estimate]], target: Target, key: Row) -> Iterator[Row]:
    for code, metric, estimate in estimates:
        name = "" if code is None else target.classes[code]
        yield key | {"class": name, "metric": metric, "value": estimate.value} | _limits(estimate)


def _curve_rows(held_out: HeldOut, target: Target) -> Iterator[tuple[str, Row]]:
    for code in target.shown_codes:
        one_class = held_out.against_rest(code)
        drawn: list[tuple[str, Row, curves.Columns]] = [(name, {}, draw(one_class)) for name, draw in CURVES.items()]
        for actual in np.unique(held_out.actual):
            risk = held_out.probabilities[held_out.actual == actual, code]
            drawn.append(("risk", {"actual": target.classes[actual]}, curves.risk_distribution(risk)))
        for name, labels, columns in drawn:
            for point in zip(*(values.tolist() for values in columns.values()), strict=True):
                yield name, {"class": target.classes[code], **labels, **dict(zip(columns, point, strict=True))}


def _subgroup_rows(scored: Cohort, tested: np.ndarray, subgroups: list[tuple[Row, np.ndarray]]) -> Iterator[Row]:
    for column, target in enumerate(scored.targets):
        for subgroup, mask in subgroups:
            patients = scored.groups[mask & (tested[:, column] > 0)]
            if len(patients):
                yield subgroup | {"target": target.name, "rows": len(patients), "patients": len(np.unique(patients))}


def _comparison_rows(compared: dict[tuple[str, str], dict[str, Estimate]], roles: dict[str, str]) -> Iterator[Row]:
    for (model, target), estimates in compared.items():
        for baseline, role in roles.items():
            if roles[model] == "model" and role == "baseline" and (baseline, target) in compared:
                for metric, estimate in estimates.items():
                    difference = paired_difference(estimate, compared[baseline, target][metric])
                    yield {"model": model, "baseline": baseline, "target": target, "metric": metric} | asdict(
                        difference
                    )


def _signal_rows(aucs: dict[tuple[str, str], Estimate]) -> Iterator[Row]:
    for ((model, target), auc), p in zip(aucs.items(), signal_p_values(list(aucs.values())), strict=True):
        yield {"model": model, "target": target, "auc": auc.value, "p": p, "beats_chance": p < ALPHA} | _limits(auc)


def _best_rows(aucs: dict[tuple[str, str], Estimate], roles: dict[str, str], seed: int) -> Iterator[Row]:
    rivals: defaultdict[str, dict[str, Estimate]] = defaultdict(dict)
    for (model, target), auc in aucs.items():
        if roles[model] == "model" and not np.isnan(auc.value):
            rivals[target][model] = auc
    for target, candidates in rivals.items():
        rng = np.random.default_rng(derive_seed(seed, "best", target))
        winner, corrected = best_corrected(list(candidates.values()), rng)
        model = list(candidates)[winner]
        values = {"auc": candidates[model].value, "corrected": corrected.value}
        yield {"target": target, "model": model} | values | _limits(corrected)


def _permutation_rows(aucs: dict[tuple[str, str], Estimate], permuted: pd.DataFrame) -> Iterator[Row]:
    if permuted.empty:
        return
    for (model, target), runs in permuted.dropna(subset="auc").groupby(["model", "target"], sort=False, observed=True):
        if (model, target) in aucs:
            observed, shuffled = aucs[model, target].value, runs["auc"].to_numpy(float)
            yield {
                "model": model,
                "target": target,
                "observed": observed,
                "permutations": len(shuffled),
                "null_mean": shuffled.mean(),
                "null_high": np.quantile(shuffled, 1 - ALPHA, method="higher"),
                "p": permutation_p_value(observed, shuffled),
            }
