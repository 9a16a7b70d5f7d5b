"""From the records of the fits to a run folder's tables and model files."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from gastudy.model.model import Model
from gastudy.study import fit_record
from gastudy.study.fit_record import RecordedCurve
from gastudy.study.plan import Study
from gastudy.study.records import Records, stacked
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.manifest import Manifest
from gastudy.study.runfolder.models import model_card
from gastudy.study.runfolder.result_table import Row
from gastudy.study.runfolder.store import write_model, write_table
from gastudy.study.summaries import Frames, assess, summarise

# curves.csv is by far the longest table, so it is written in pieces of this many fits and never held whole.
_FITS_PER_PIECE = 25


def write_results(records: Records, path: Path, manifest: Manifest) -> Manifest:
    """Write every table and model file, and return the manifest with what was written noted in it."""
    frames = {tables.PREDICTIONS: records.predictions.lines} | assess(records.predictions) | summarise(records)
    manifest["tables"] = {table.name: write_table(path, table, [frame]) for table, frame in frames.items()}
    manifest["tables"][tables.CURVES.name] = write_table(path, tables.CURVES, _curve_pieces(records))
    _write_final_models(records, path, manifest, frames)
    return manifest


def _write_final_models(records: Records, path: Path, manifest: Manifest, frames: Frames) -> None:
    """Fill in each model's entry from its fit on all rows, and save the model with its model card."""
    entries = {entry["name"]: entry for entry in manifest["models"]}
    prevalence = _prevalence(records.study)
    for fit, facts_by_target in records.final(fit_record.FACTS):
        entry = entries[fit.model]
        entry["threshold"] = {target: facts["threshold"] for target, facts in facts_by_target.items()}
        entry["zones"] = {target: facts["zones"] for target, facts in facts_by_target.items()}
        entry["features"] = {target: facts["features"] for target, facts in facts_by_target.items()}
        model_contents = records.read(fit, fit_record.MODEL)
        if model_contents:
            model = Model.from_dict(model_contents)
            model = model.with_card(
                model_card(model, manifest, lambda table: frames.get(table, table.frame()), prevalence)
            )
            entry["calibrated"] = model.calibrated
            write_model(path, model)


def _prevalence(study: Study) -> dict[str, dict[str, float]]:
    """Each class's share of the population, by target and class."""
    return {
        target.name: dict(zip(target.classes, study.class_shares(study.cohort, target).tolist(), strict=True))
        for target in study.cohort.targets
    }


def _curve_pieces(records: Records) -> Iterator[pd.DataFrame]:
    curves_by_fit = records.each(fit_record.CURVES)
    while piece := list(islice(curves_by_fit, _FITS_PER_PIECE)):
        blocks = []
        for fit, curves in piece:
            blocks += [fit.key | _curve_columns(curve) for curve in curves]
        yield stacked(blocks, "step")


def _curve_columns(curve: RecordedCurve) -> Row:
    steps = np.arange(len(curve["best"]))
    return {**curve, "step": steps, "mean": curve["mean"] or np.nan}
