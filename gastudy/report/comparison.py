"""Several runs side by side: the settings that differ, the metrics, and paired differences where they are valid."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from gastudy.evaluation.comparisons import paired_difference
from gastudy.evaluation.held_out import HeldOut
from gastudy.outcome.target import Target
from gastudy.report.document import ABSENT, Block, Bullets, Cell, Heading, Paragraph, Table
from gastudy.report.run import Run
from gastudy.report.sections import opening, verdict
from gastudy.report.wording import METRICS, RESEARCH_ONLY, PValue, difference, setting
from gastudy.study.runfolder import tables
from gastudy.study.scoring import held_out_of
from gastudy.study.summaries.comparisons import COMPARED

SIDE_BY_SIDE = ("auc", "accuracy", "balanced_accuracy", "brier")
# A table is known by its contents, wherever it lay.
PATHS = ("data.path", "evaluation.test_path")


def compare(runs: Sequence[Run]) -> list[Block]:
    """Return the comparison; the first run is the one that the others are measured against."""
    named = {f"Run {number}": run for number, run in enumerate(runs, 1)}
    blocks: list[Block] = [Heading(f"Comparison of {len(runs)} runs", 1)]
    for name, run in named.items():
        blocks += [replace(warning, lead=f"{name}: {warning.lead}") for warning in opening.warnings(run)]
    for name, run in named.items():
        blocks += [Heading(f"{name}: {run.folder.path.resolve().name}"), *opening.scope(run), *verdict.verdict(run)]
    blocks += [Paragraph(RESEARCH_ONLY, "note"), Heading("Side by side"), _settings(named)]
    return [*blocks, *_metrics(named), *_differences(named)]


def _settings(runs: Mapping[str, Run]) -> Block:
    shared = set.intersection(*(set(run.config["models"]) for run in runs.values()))
    values = [_flat_settings(run, shared) for run in runs.values()]
    rows = [
        [key, *(setting(flat.get(key)) for flat in values)]
        for key in dict.fromkeys(key for flat in values for key in flat)
        if any(flat.get(key) != values[0].get(key) for flat in values)
    ]
    if not rows:
        return Paragraph("The runs have the same data and settings.")
    return Table("settings", "Settings that differ", ["Setting", *runs], rows)


def _flat_settings(run: Run, shared_models: set[str]) -> dict[str, Any]:
    """Return the settings by dotted key. A model that some run lacks takes one line, not one for each key."""
    models = {
        name: model
        if name in shared_models
        else setting({key: run.entries[name][key] for key in ("type", "preset", "select")})
        for name, model in run.config["models"].items()
    }
    read = {"data file": run.data, "external file": run.manifest["external"]}
    files = {key: f"{table['file']} ({table['sha256'][:8]})" for key, table in read.items() if table and table["file"]}
    everything = files | run.config | {"models": models, "versions": run.manifest["versions"]}
    return {key: value for key, value in _flattened(everything) if key not in PATHS}


def _flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _metrics(runs: Mapping[str, Run]) -> Iterator[Block]:
    for outcome in dict.fromkeys(target.name for run in runs.values() for target in run.targets):
        rows: list[list[Cell]] = [
            [model, name, run.inputs(model, target), *(run.metric(model, target, key) for key in SIDE_BY_SIDE)]
            for model in dict.fromkeys(model for run in runs.values() for model in run.scored)
            for name, run in runs.items()
            for target in run.targets
            if target.name == outcome and model in run.scored
        ]
        if rows:
            columns = ["Model", "Run", "Inputs", *(METRICS[key].label for key in SIDE_BY_SIDE)]
            yield Table("metrics", f"Held-out scores for {outcome}, with 95% intervals", columns, rows, keys=2)


def _differences(runs: Mapping[str, Run]) -> Iterator[Block]:
    (first_name, first), *others = runs.items()
    unpaired = []
    for name, run in others:
        if obstacle := _obstacle(first, run):
            unpaired.append(f"{name} is not paired with {first_name}: {obstacle}.")
            continue
        for target in run.targets:
            yield Table(
                "differences",
                f"{name} minus {first_name}{run.about(target)}, on the same test rows",
                [name, first_name, "Metric", "Difference (95% CI)", "p"],
                list(_paired_rows(first, run, target)),
                "The p-values are not adjusted. Trying settings until one wins flatters the winner.",
                keys=2,
            )
    if unpaired:
        yield Bullets(unpaired)


def _obstacle(first: Run, second: Run) -> str:
    """Say why two runs' predictions cannot be paired, if they cannot."""
    if not (first.models and second.models):
        return "one of them has no scored model"
    if not all(run.folder.has(tables.PREDICTIONS) for run in (first, second)):
        return "one of them lacks its predictions.csv"
    if len({(data["sha256"], data["sheet"]) for data in (run.external or run.data for run in (first, second))}) > 1:
        return "their data differ"
    if [(t.name, t.classes) for t in first.targets] != [(t.name, t.classes) for t in second.targets]:
        return "their outcomes differ"
    # How a model was trained has no bearing on the variance of its score on another table.
    same_training = first.manifest["splits_sha256"] == second.manifest["splits_sha256"]
    same_splits = (same_training or (first.external and second.external)) and _tests(first) == _tests(second)
    return "" if same_splits else "their splits differ (the same seed and evaluation settings give the same splits)"


def _tests(run: Run) -> list[list[Any]]:
    """Which rows were tested when, whose they are, and what became of them."""
    lines = run.frame(tables.PREDICTIONS, model=run.models[0])
    lines = lines.assign(group=lines["group"].factorize()[0])
    return lines.filter(regex="^(repeat|fold|row|group|actual|follow_up_.*)$").to_numpy().tolist()


def _paired_rows(first: Run, second: Run, target: Target) -> Iterator[list[Cell]]:
    """Pair the models that share a name, and the two runs' best."""
    pairs = [(model, model) for model in second.models if model in first.models]
    if (later := second.subject(target)) and (earlier := first.subject(target)):
        pairs.append((later, earlier))
    for later, earlier in dict.fromkeys(pairs):
        held_out = _held_out(second, later, target), _held_out(first, earlier, target)
        if all(np.array_equal(*(getattr(one, part) for one in held_out)) for part in ("probabilities", "predicted")):
            yield [later, earlier, ABSENT, "identical predictions", ABSENT]
            continue
        for metric, estimate in COMPARED.items():
            gain = paired_difference(*map(estimate, held_out))
            yield [later, earlier, METRICS[metric].label, difference(asdict(gain), metric), PValue(gain.p)]


def _held_out(run: Run, model: str, target: Target) -> HeldOut:
    lines = run.frame(tables.PREDICTIONS, model=model, target=target.name)
    return held_out_of(lines, target, run.scheme["cross_validated"], run.scheme["by_centre"])
