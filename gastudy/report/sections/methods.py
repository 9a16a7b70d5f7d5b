"""A methods section, written from the settings that really ran."""

import re
from collections.abc import Iterator

from gastudy.report.document import Block, Paragraph, Table
from gastudy.report.run import Row, Run
from gastudy.report.wording import counted, listed, sample_in_words, sentences, setting
from gastudy.runfolder import tables


def methods(run: Run) -> Iterator[Block]:
    """Four paragraphs for the manuscript."""
    yield Paragraph(_data(run), lead="Data.")
    yield Paragraph(_models(run), lead="Models.")
    yield Paragraph(_validation(run), lead="Validation.")
    yield Paragraph(_statistics(run), lead="Statistics and software.")


def _data(run: Run) -> str:
    columns = run.data["columns"]
    numeric = sum(column["kind"] == "number" for column in columns)
    missing = sum(column["missing"] for column in columns)
    unlabelled = run.data["rows_without_target"]
    return sentences(
        f"We analysed {sample_in_words(run.data)} with {counted(len(columns), 'candidate predictor')}",
        f"({numeric:,} numeric, {len(columns) - numeric:,} categorical) to predict",
        f"{listed([target.name for target in run.targets])}.",
        # A manuscript has no use for the advice on config keys.
        re.sub(r" \([^()]*data\.group[^()]*\)", "", run.data["group_source"] or ""),
        unlabelled and f"We left out {counted(unlabelled, 'row')} without an outcome.",
        f"Of the predictors' values, {missing:,} ({missing / len(columns) / run.data['rows_used']:.1%}) were missing; "
        "a missing number took the training median, and a missing category was a level of its own."
        if missing
        else "No predictor had a missing value.",
        numeric < len(columns) and "Categories were coded as indicators, and selected or left out as a whole.",
    )


def _models(run: Run) -> str:
    baselines = [entry["method"] for entry in run.entries.values() if entry["role"] == "baseline"]
    return sentences(
        *(_model(run.entries[name], model.get("features")) for name, model in run.config["models"].items()),
        baselines and f"The {'baselines were' if len(baselines) > 1 else 'baseline was'}: {'; '.join(baselines)}.",
    )


def _model(entry: Row, fixed: list[str] | None) -> str:
    pool = f"{counted(len(fixed), 'predictor')} fixed in advance" if fixed else ""
    inputs = ", from ".join(filter(None, [entry["selection"], pool])) or "all predictors"
    return f"Model {entry['name']} was {entry['method']}. It used {inputs}."


def _validation(run: Run) -> str:
    training, test = (round(run.mean(tables.FITS, size, model=run.scored[0])) for size in ("n_train", "n_test"))
    external = run.manifest["external"]
    return sentences(
        run.scheme["method"],
        f"That table had {sample_in_words(external)}."
        if external
        else f"A split had about {training:,} training and {test:,} test rows.",
        run.data["rows_used"] != run.data["n_groups"]
        and "Rows that count as one patient stayed on one side of every split.",
        "All models had the same splits. Imputation, coding, scaling, selection and tuning used each split's training "
        "rows only. Classes were not re-weighted.",
        threshold_in_words(run),
        "Each model was finally refitted on all rows, for description and later use.",
    )


def threshold_in_words(run: Run) -> str:
    """Say how a probability became a class."""
    rule = run.evaluation["threshold"]
    if rule == 0.5 or len(run.targets[0].classes) > 2:
        return "The predicted class was the most probable one."
    if rule in ("prevalence", None):
        published = " (0.5 for the published protocols)" * (rule is None)
        return f"The threshold on the probability was the outcome's prevalence in the training rows{published}."
    if isinstance(rule, float):
        return f"A row was called positive from a probability of {rule:g}."
    aim = "maximise Youden's index" if rule == "youden" else f"reach a sensitivity of {rule['sensitivity'] * 100:g}%"
    return f"The threshold was chosen on inner folds of the training rows to {aim}."


def _statistics(run: Run) -> str:
    versions = run.manifest["versions"]
    permutations = run.evaluation["permutations"]
    libraries = ", ".join(f"{name} {versions[name]}" for name in ("python", "deap", "scikit-learn") if name in versions)
    return sentences(
        "The AUC was computed within each test set and averaged.",
        any(len(target.classes) > 2 for target in run.targets)
        and "It is the mean over classes, each against the rest.",
        "Other metrics pooled one repeat's predictions and were averaged over repeats.",
        "The 95% intervals rest on one repeat's variance, clustered by patient (DeLong's for the AUC), so repeats do "
        "not count as patients; for proportions and the AUC they are binomial intervals at the effective sample size.",
        run.scheme["cross_validated"]
        and "The variance was inflated, because every patient also trains the models that test the others.",
        "Comparisons were paired, and p-values adjusted by Holm's method.",
        len(run.models) > 1 and "The best model's AUC was corrected for its selection by bootstrap (BBC-CV).",
        permutations and f"The whole pipeline was rerun on {counted(permutations, 'permutation')} of the labels.",
        f"We used gastudy {versions['gastudy']} ({libraries}) with seed {run.config['seed']}.",
    )


def settings(run: Run) -> Iterator[Block]:
    """Every model's settings, defaults included, and what identifies the run."""
    rows = []
    for name, model in run.config["models"].items():
        own = {key: value for key, value in model.items() if key != "select"}
        rows += [
            [name, part, setting(values)]
            for part, values in (("model", own), ("select", model.get("select")))
            if values
        ]
    note = (
        f"Run started {run.manifest['started'][:10]}, on {run.data['file']} (SHA-256 {run.data['sha256'][:16]}…). "
        "Running config.yaml from the run folder repeats it."
    )
    yield Table("settings", "Settings, with the defaults filled in", ["Model", "Part", "Settings"], rows, note, keys=2)
