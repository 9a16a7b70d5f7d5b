"""A methods section, written from the settings that really ran."""

from collections.abc import Iterator

from gastudy.model.scaling import PREPROCESSING_IN_WORDS
from gastudy.report.document import Block, Paragraph, Table, see
from gastudy.report.run import Run
from gastudy.report.sections import added_value, centres, follow_up, missing_values, panel_curve, sample_size
from gastudy.report.sections.flow import cohorts, split_in_words
from gastudy.report.wording import (
    capital,
    counted,
    listed,
    percentage,
    sample_in_words,
    sentences,
    setting,
    without_keys,
)


def methods(run: Run) -> Iterator[Block]:
    """The paragraphs of the manuscript's Methods."""
    yield Paragraph(sentences(_data(run), follow_up.method(run), _missing(run)), lead="Data.")
    yield Paragraph(_frozen(run) if run.is_frozen else _models(run), lead="Model." if run.is_frozen else "Models.")
    if not run.is_frozen:
        yield Paragraph(_validation(run), lead="Validation.")
    if size := sample_size.method(run):
        yield Paragraph(size, lead="Sample size.")
    yield Paragraph(_statistics(run), lead="Statistics and software.")


def _data(run: Run) -> str:
    data = run.external if run.is_frozen and run.external else run.data
    columns = data["columns"]
    numeric = sum(column["kind"] == "number" for column in columns)
    kinds = f" ({numeric:,} numeric, {len(columns) - numeric:,} categorical)" * (0 < numeric < len(columns))
    predictors = counted(len(columns), "predictor" if run.is_frozen else "candidate predictor") + kinds
    outcomes = listed(run.labels(target.name for target in run.targets))
    if run.horizon:
        outcomes = run.outcome(run.targets[0], run.targets[0].classes[1])
    conditions = [run.condition(step["condition"]) for step in data.get("exclusions", [])]
    return sentences(
        f"We analysed {sample_in_words(data)} with {predictors} to predict {outcomes}.",
        data is not run.external
        and run.external
        and f"The models were validated on another {sample_in_words(run.external)}.",
        conditions and f"Rows were eligible if {listed(conditions, None)}.",
        without_keys(data["group_source"]),
        data["rows_without_target"]
        and f"We left out {counted(data['rows_without_target'], 'row')} without an outcome.",
        not run.is_frozen
        and numeric < len(columns)
        and "Categories were coded as indicators, and selected or left out as a whole.",
    )


def _missing(run: Run) -> str:
    parts, any_missing = [], False
    for name, data, _ in cohorts(run):
        # A saved model remembers its cohort's size, but only the columns that it uses matter here.
        if run.is_frozen and data is not run.external:
            continue
        columns, where = data["columns"], f"In the {name}, " * bool(run.external)
        empty = [run.label(column["name"]) for column in columns if column["missing"] == data["rows_used"]]
        if missing := sum(column["missing"] for column in columns):
            share = percentage(missing / len(columns) / data["rows_used"])
            including = f", including every value of {listed(empty)}" * bool(empty)
            verb = "was" if missing == 1 else "were"
            parts.append(capital(f"{where}of the predictors' values, {missing:,} ({share}) {verb} missing{including}."))
            any_missing = True
        else:
            parts.append(capital(f"{where}no predictor had a missing value."))
    return sentences(*parts, any_missing and missing_values.method(run))


def _frozen(run: Run) -> str:
    (entry,) = run.entries.values()
    return sentences(
        f"The model, {entry['name']}, was {entry['method']}." if entry.get("method") else "",
        "The model was applied as it had been saved: nothing was refitted or recalibrated, and its threshold was kept.",
    )


def _models(run: Run) -> str:
    parts: list[str] = []
    first_with: dict[str, str] = {}
    for name, model in run.config["models"].items():
        entry, fixed = run.entries[name], run.labels(model.get("features") or [])
        twin = first_with.setdefault(entry["method"], name)
        pool = f"{counted(len(fixed), 'predictor')} fixed in advance ({listed(fixed)})" if fixed else ""
        inputs = ", from ".join(filter(None, [entry["selection"], pool])) or "all the candidates"
        parts.append(f"Model {name} was {entry['method'] if twin == name else f'built like {twin}'}.")
        parts += [f"It was given {inputs}."] * ("column" not in model)
    if baselines := [entry["method"] for entry in run.entries.values() if entry["role"] == "baseline"]:
        parts.append(f"The {'baselines were' if len(baselines) > 1 else 'baseline was'}: {'; '.join(baselines)}.")
    text = " ".join(parts)
    if text.count(PREPROCESSING_IN_WORDS) > 1:
        text = text.replace(f"inputs {PREPROCESSING_IN_WORDS}", "transformed inputs").replace(
            PREPROCESSING_IN_WORDS, "transformed"
        )
        text += f" Transformed inputs were {PREPROCESSING_IN_WORDS}."
    return text


def _validation(run: Run) -> str:
    return sentences(
        run.scheme["method"],
        not run.external and f"{split_in_words(run)}.",
        run.data["rows_used"] != run.data["n_groups"]
        and "Rows that count as one patient stayed on one side of every split.",
        "All models had the same splits. Imputation, coding, scaling, selection and tuning used each split's training "
        "rows only. Classes were not re-weighted.",
        panel_curve.method(run),
        threshold_in_words(run),
        "Each model was finally refitted on all rows, for description and later use." * (not run.external),
    )


def threshold_in_words(run: Run) -> str:
    """Say how a probability became a class."""
    rule = run.evaluation["threshold"]
    if run.is_frozen:
        return "The saved model's own rule gave the class."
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
    permutations, is_repeated = run.evaluation["permutations"], run.evaluation["repeats"] > 1
    libraries = ", ".join(f"{name} {versions[name]}" for name in ("python", "deap", "scikit-learn") if name in versions)
    return sentences(
        "Discrimination was measured by the area under the ROC curve (AUC)"
        + ("." if run.external else ", computed within each test set and averaged."),
        any(len(target.classes) > 2 for target in run.targets)
        and "It is the mean over classes, each against the rest.",
        "Calibration was measured by its slope and intercept, and clinical usefulness by net benefit.",
        is_repeated and "These pooled one repeat's predictions, and were averaged over repeats.",
        "The 95% intervals rest on a variance clustered by patient (DeLong's for the AUC)"
        + (", taken within one repeat so that repeats do not count as patients" if is_repeated else "")
        + "; for proportions and the AUC they are binomial intervals at the effective sample size.",
        run.scheme["cross_validated"]
        and "The variance was inflated, because every patient also trains the models that test the others.",
        centres.method(run),
        added_value.method(run),
        len(run.scored) > 1 and "All comparisons were paired, and p-values adjusted by Holm's method.",
        len(run.rivals) > 1
        and not run.external
        and "The best model's AUC was corrected for its selection by bootstrap (BBC-CV).",
        permutations and f"The whole pipeline was rerun on {counted(permutations, 'permutation')} of the labels.",
        f"We used gastudy {versions['gastudy']} ({libraries}) with seed {run.config['seed']}{see(table='settings')}.",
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
