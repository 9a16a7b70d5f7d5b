"""From the records of the fits to a run folder's tables and model files."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gastudy.model.model import Model
from gastudy.study import fit_record
from gastudy.study.records import Records, stacked
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.models import track_record
from gastudy.study.runfolder.store import write_model, write_table
from gastudy.study.summaries import assess, summarise

_CURVE_FITS_AT_ONCE = 25


def write_results(records: Records, path: Path, manifest: dict[str, Any]) -> dict[str, Any]:
    """Write every table and model file, and return the manifest with what was written noted in it."""
    frames = {tables.PREDICTIONS: records.predictions.lines} | assess(records.predictions) | summarise(records)
    manifest["tables"] = {table.name: write_table(path, table, [frame]) for table, frame in frames.items()}
    manifest["tables"][tables.CURVES.name] = write_table(path, tables.CURVES, _curves(records))
    entries = {entry["name"]: entry for entry in manifest["models"]}
    cohort = records.study.cohort
    prevalence = {
        target.name: dict(zip(target.classes, cohort.outcome.class_shares(column).tolist(), strict=True))
        for column, target in enumerate(cohort.targets)
    }
    for fit, by_target in records.final(fit_record.FACTS):
        entry = entries[fit.model]
        entry["threshold"] = {target: facts["threshold"] for target, facts in by_target.items()}
        entry["features"] = {target: facts["features"] for target, facts in by_target.items()}
        if saved := records.read(fit, fit_record.MODEL):
            model = Model.from_dict(saved)
            model = model.with_record(track_record(model, manifest, frames.__getitem__, prevalence))
            entries[fit.model]["calibrated"] = model.calibrated
            write_model(path, model)
    return manifest


def _curves(records: Records) -> Iterator[pd.DataFrame]:
    """curves.csv in pieces: it is by far the longest table, and is never held whole."""
    fits = records.each(fit_record.CURVES)
    while some := list(islice(fits, _CURVE_FITS_AT_ONCE)):
        blocks = (
            fit.key | curve | {"step": np.arange(len(curve["best"])), "mean": curve["mean"] or np.nan}
            for fit, curves in some
            for curve in curves
        )
        yield stacked(blocks, "step")
