"""Held-out scores beside the baselines, overall, by class and by subgroup."""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial

from gastudy.data.small_groups import FEWEST_PATIENTS
from gastudy.outcome.target import Target
from gastudy.report.document import Block, Cell, Number, Paragraph, Table, see
from gastudy.report.run import Run
from gastudy.report.wording import METRICS, PValue, capital, difference, listed, percentage, sentences, with_interval
from gastudy.study.runfolder import tables

Columns = dict[str, Callable[[str, Target], Cell]]
BY_SUBGROUP = ("AUC", "Accuracy", "Sensitivity", "Specificity", "Calibration intercept")
OF_CASES = ("auc", "sensitivity", "specificity", "calibration_slope", "calibration_intercept")
OF_CLASSES = ("auc", "balanced_accuracy", "accuracy", "kappa", "brier")


def never_found(run: Run, model: str, target: Target) -> str:
    """List the classes of which the model found no patient."""
    return listed([f"“{name}”" for name in target.classes if run.metric(model, target, "recall", name).value == 0])


def results(run: Run) -> Iterator[Block]:
    """The paper's paragraph and table on performance."""
    for model, target in run.subjects:
        yield Paragraph(_in_words(run, model, target), lead=f"{run.label(target.name)}." * run.is_multi_label)
    metrics = OF_CASES if _has_cases(run) else OF_CLASSES
    columns: Columns = {"Inputs": run.inputs}
    columns |= {_heading(name): partial(_rounded, run, name) for name in metrics}
    thresholds = [run.threshold(model, target) for model, target in run.subjects if _has_cases(run)]
    yield _by_model(
        run,
        "performance",
        f"Performance in the {'validation cohort' if run.external else 'held-out patients'}, with 95% intervals",
        run.informed,
        columns,
        "AUC, area under the ROC curve.",
        run.horizon and "All figures allow for censoring.",
        not run.is_frozen and "Inputs is the mean number of measurements that a fit used.",
        len(thresholds) == 1
        and thresholds[0].is_known
        and f"The threshold of {run.subjects[0][0]} was {thresholds[0]}.",
        "Slope and intercept are those of calibration, ideally 1 and 0."
        if _has_cases(run)
        else "A low Brier score is good.",
    )


def _heading(metric: str) -> str:
    return capital(METRICS[metric].label.removeprefix("Calibration "))


def _rounded(run: Run, metric: str, model: str, target: Target) -> Number:
    """Whole percentages, so that the table fits the page."""
    number = run.metric(model, target, metric)
    return replace(number, spec=".0%") if number.spec.endswith("%") else number


def _in_words(run: Run, model: str, target: Target) -> str:
    auc = with_interval(run.metric(model, target, "auc"))
    best = run.row(tables.BEST, target=target.name)
    if run.external:
        opening = f"In the validation cohort, {model} had an AUC of {auc}"
        if run.development and (before := run.development.metric(target, "auc")).low > 0:
            earlier = Number(before.value, ".3f", before.low, before.high)
            opening += f", against {earlier} in its own study, tested with {run.development.tested_with}"
    elif len(run.rivals) > 1 and not math.isnan(best["corrected"]):
        corrected = Number(best["corrected"], ".3f", best["low"], best["high"])
        opening = (
            f"Of the {run.rivals_in_words()}, {model} had the highest held-out AUC, {auc}, "
            f"or {corrected} corrected for that choice"
        )
    else:
        opening = f"The held-out AUC of {model} was {auc}"
    names = {"sensitivity": "sensitivity", "specificity": "specificity", "ppv": "positive predictive value"}
    names |= {"npv": "negative predictive value"} if _has_cases(run) else {"balanced_accuracy": "balanced accuracy"}
    calls = [
        f"{words} was {value}"
        for name, words in names.items()
        if (value := _rounded(run, name, model, target)).is_known
    ]
    gain = run.row(tables.COMPARISONS, model=model, baseline="logistic", target=target.name, metric="auc")
    return sentences(
        f"{opening}{see(table='performance')}.",
        not run.beats_guessing(model, target) and "It was not shown to do better than chance.",
        calls and f"Its {listed(calls[:1] + [call.replace(' was', '') for call in calls[1:]], None)}.",
        (missed := never_found(run, model, target)) and f"It found no patient of {missed}.",
        gain
        and not math.isnan(gain["p_adjusted"])
        and f"Logistic regression on all predictors had an AUC of {run.metric('logistic', target, 'auc')}; the paired "
        f"difference was {difference(gain, 'auc')}, adjusted {PValue(gain['p_adjusted']).stated}"
        f"{see(table='comparisons')}.",
    )


def summary(run: Run) -> Iterator[Block]:
    """The few figures that fit in a terminal, for every model and baseline."""
    columns: Columns = {"Inputs": run.inputs, "Held-out AUC": partial(run.metric, metric="auc")}
    if not run.is_frozen:
        columns["Search AUC*"] = run.search_auc
    shares = {"Sens.": "sensitivity", "Spec.": "specificity"} if _has_cases(run) else {"Balanced": "balanced_accuracy"}
    for header, name in (shares | {"Accuracy": "accuracy"}).items():
        columns[header] = partial(_alone, run, name)
    rates = [f"{run.no_information_rate(target)}{run.about(target)}" for target in run.targets]
    yield _by_model(
        run,
        "summary",
        "Held-out scores, with the AUC's 95% interval",
        run.scored,
        columns,
        not run.is_frozen and "* The search's own score, from training rows, is not performance.",
        any(map(run.serves_all_labels, run.models)) and "One search for several labels has one mean score.",
        f"Always naming the test rows' commonest class has an accuracy of {listed(rates)}.",
    )


def _alone(run: Run, metric: str, model: str, target: Target) -> Number:
    return run.metric(model, target, metric).alone


def _has_cases(run: Run) -> bool:
    return all(len(target.shown_classes) == 1 for target in run.targets)


def _by_model(run: Run, name: str, caption: str, models: list[str], columns: Columns, *notes: object) -> Table:
    label = ["Label"] if run.is_multi_label else []
    rows: list[list[Cell]] = [
        [*[run.label(target.name)] * len(label), model, *(cell(model, target) for cell in columns.values())]
        for target in run.targets
        for model in models
    ]
    baselines = [model for model in models if model not in run.models]
    note = sentences(*notes, baselines and f"Baseline{'s' * (len(baselines) > 1)}: {listed(baselines)}.")
    return Table(name, caption, [*label, "Model", *columns], rows, note, keys=1 + len(label))


def all_metrics(run: Run) -> Iterator[Block]:
    """Every overall metric, one model a column."""
    for target in run.targets:
        yield Table(
            "metrics",
            f"All held-out metrics{run.about(target)}, with 95% intervals",
            ["Metric", *run.informed],
            [*_metric_rows(run, target), *_threshold_rows(run, target)],
            sentences(
                len(target.shown_classes) == 1
                and f"The positive class is “{target.positive}”. PPV and NPV, the positive and negative predictive "
                "values, hold only at this sample's class shares.",
                "A lower Brier score is better.",
                len(target.classes) == 2 and "Perfect calibration has a slope of 1 and an intercept of 0.",
            ),
        )


def _threshold_rows(run: Run, target: Target) -> Iterator[list[Cell]]:
    if run.evaluation["threshold"] != 0.5 and len(target.classes) == 2:
        if not run.is_frozen:
            yield ["Threshold, mean of the tested fits", *(run.threshold(model, target) for model in run.informed)]
        saved = [run.entries[m]["threshold"][target.name] if run.gives_risks(m) else math.nan for m in run.informed]
        yield ["Threshold of the saved model", *map(percentage, saved)]


def class_metrics(run: Run) -> Iterator[Block]:
    """Each class by name, where none is the positive one."""
    for target in run.targets:
        if len(target.shown_classes) > 1:
            yield Table(
                "class_metrics",
                f"Held-out metrics by class{run.about(target)}, each class against the rest, with 95% intervals",
                ["Class", "Metric", *run.informed],
                [[name, *row] for name in target.classes for row in _metric_rows(run, target, class_=name)],
                "Recall (sensitivity) is the share of a class that is found; precision (PPV) is the share of those "
                "given its name that belong to it.",
                keys=2,
            )


def subgroups(run: Run, metrics: Collection[str] = BY_SUBGROUP) -> Iterator[Block]:
    """The main metrics within each level of `evaluation.subgroups`."""
    for target in run.targets:
        rows = [
            [f"{run.label(group['column'])} = {group['level']}", group["patients"], *row]
            for group in run.rows(tables.SUBGROUPS, target=target.name)
            for row in _metric_rows(run, target, subgroup=group["subgroup"])
            if row[0] in metrics and group["patients"] >= FEWEST_PATIENTS
        ]
        groups = [g for g in run.rows(tables.SUBGROUPS, target=target.name) if g["patients"] >= FEWEST_PATIENTS]
        silent = [
            name for g in groups if (name := f"{run.label(g['column'])} = {g['level']}") not in {r[0] for r in rows}
        ]
        withheld = silent and f"No scores are given for {listed(silent)}: they would tell of one or two patients."
        if rows:
            yield Table(
                "subgroups",
                f"Held-out metrics by subgroup{run.about(target)}, with 95% intervals",
                ["Subgroup", "Patients", "Metric", *run.informed],
                rows,
                sentences("The models were trained on all subgroups. Their differences were not tested.", withheld),
                keys=3,
            )
        elif withheld:
            yield Paragraph(withheld, "note")


def _metric_rows(run: Run, target: Target, class_: str = "", subgroup: str = "") -> Iterator[list[Cell]]:
    for metric, shown in METRICS.items():
        values: list[Number] = [run.metric(model, target, metric, class_, subgroup) for model in run.informed]
        if not all(math.isnan(number.value) for number in values):
            yield [shown.label, *values]
