"""Refusing to validate a model on the patients who developed it, by the best evidence that is at hand.

The new table is compared with the development table itself, if the run folder still leads to it, and otherwise with
the IDs in predictions.csv. It is always compared with the model card's summary, which is all that a model file has.

That summary shows only a nearly whole copy: sharing half the patients halves the expected distance between two tables'
figures, which chance often does too. A model file holds no more, not even hashes of rows or IDs. Whatever could
recognise a development patient here would also tell anyone with the file whether a person was in the study.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import ValidationError
from scipy.special import chdtr

from gastudy.data import thresholds
from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.patients import patient_key
from gastudy.data.cohort.settings import DataSettings, TableSettings
from gastudy.data.intake import reread_study_table
from gastudy.data.later_intake import load_labelled
from gastudy.data.shared_patients import ReadCohort, advice, refuse_shared_ids, refuse_shared_patients
from gastudy.errors import InputError
from gastudy.model.model import Model
from gastudy.study.cohort_table import cohort_table
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.folder import RunFolder
from gastudy.study.runfolder.result_table import Row

# Estimating the covariance of the compared figures (means, variances and shares) takes this many rows for each.
ROWS_PER_FIGURE = 4


def refuse_development_patients(
    tested: ReadCohort, table: Path, model: Model, folder: RunFolder | None, said: TableSettings
) -> bool:
    """Raise InputError if the table holds the model's own patients. Return whether the rows could be compared."""
    _refuse_the_same_rows(tested.cohort, table, model, said)
    if said.group is False:
        return False
    study = _development_table(folder) if folder else None
    if study:
        refuse_shared_patients(tested, study, section=None)
    elif folder:
        _refuse_predicted_ids(tested, model, folder)

    card = model.card
    summaries = [card.cohort + card.ingredients, *card.recalibrated_on] if card else []
    if any(matches_summary(tested.cohort, summary) for summary in summaries):
        raise InputError(
            f"{table.name}: class by class, its means and spreads agree too closely with those of the patients that "
            f"the model was fitted to, so these seem to be the same. {advice(section=None)}"
        )
    return study is not None and len(summaries) <= 1


def _refuse_the_same_rows(cohort: Cohort, table: Path, model: Model, said: TableSettings) -> None:
    """The development file itself may hold both cohorts, told apart by `where`."""
    own = model.card.data if model.card else {}
    if (cohort.description["sha256"], cohort.description["sheet"]) != (own.get("sha256"), own.get("sheet")):
        return
    development = load_labelled(table, model.schema, TableSettings(sheet=said.sheet))
    n_shared = len(set(cohort.rows) & set(development.rows))
    if n_shared:
        raise InputError(
            f"{table.name}: the model was developed on {n_shared:,} of these very rows, so its scores there "
            "would flatter it. Give other patients; the report of its own run has its held-out scores."
        )


def _development_table(folder: RunFolder) -> ReadCohort | None:
    """The run's own table, if it is where the run found it, unchanged, and can still be read."""
    if folder.is_validation:
        return None
    try:
        section = folder.config["data"]
        path = folder.path.resolve() / section["path"]
        if not path.is_file():
            return None
        with path.open("rb") as stream:
            if hashlib.file_digest(stream, "sha256").hexdigest() != folder.manifest["data"]["sha256"]:
                return None
        return reread_study_table(DataSettings.model_validate(section | {"path": path.resolve()}))
    except (OSError, InputError, ValidationError):
        return None


def _refuse_predicted_ids(tested: ReadCohort, model: Model, folder: RunFolder) -> None:
    """predictions.csv has the `data.id` of the development patients, unless it is of an external table."""
    if folder.manifest["external"] or not folder.has(tables.PREDICTIONS):
        return
    ids = {patient_key(written) for written in set(folder.table(tables.PREDICTIONS)["id"]) if written}
    for source in model.schema.patients:
        if source.column == model.schema.reading.id and not (source.within or source.pattern):
            refuse_shared_ids(tested, source, ids, folder.manifest["data"]["file"], section=None)


def matches_summary(cohort: Cohort, summary: list[Row]) -> bool:
    """Whether a cohort gives these rows of a cohort table exactly, or too nearly for other patients."""
    if not summary:
        return False
    cohort = replace(cohort, features=cohort.measurements)
    keys = ["target", "feature", "level", "class"]
    figures = ["n", "missing", "count", "mean"]
    stored = pd.DataFrame(summary).set_index(keys)[figures].astype(float)
    own = cohort_table(cohort).set_index(keys)[figures].astype(float).reindex(stored.index)
    is_same = np.allclose(own, stored, atol=0, equal_nan=True)
    return is_same or _chance_of_agreeing(cohort, summary) < thresholds.MAX_CHANCE_OF_A_COPIED_SUMMARY


class _Figure(NamedTuple):
    """A figure of the development summary, and the new rows' values whose mean is the same figure (NaN if missing)."""

    stored: float
    values: np.ndarray


def _chance_of_agreeing(cohort: Cohort, summary: list[Row]) -> float:
    """The chance that other patients of the same population would match a cohort table's figures so closely.

    It is the lower tail of the squared Mahalanobis distance between the two tables' means, variances and shares,
    summed over the first target's classes. Patients of another population lie further off still.
    """
    target = cohort.targets[0]
    distance = 0.0
    degrees = 0
    for code, label in enumerate(target.classes):
        rows = [row for row in summary if (row["target"], row["class"]) == (target.name, label)]
        features = cohort.features[cohort.y[:, 0] == code]
        n_stored = max((row["n"] + row["missing"] for row in rows), default=0)
        # Tables of very different size cannot be mostly the same rows.
        if min(n_stored, len(features)) <= thresholds.MIN_SIZE_RATIO_OF_COPY * max(n_stored, len(features)):
            return 1.0
        figures = list(_figures(features, rows))[: len(features) // ROWS_PER_FIGURE]
        if figures:
            of_class, rank = _squared_distance(figures, n_stored)
            distance += of_class
            degrees += rank
    return float(chdtr(degrees, distance)) if degrees else 1.0


def _figures(features: pd.DataFrame, rows: list[Row]) -> Iterator[_Figure]:
    """Each mean, variance and share that these rows of a cohort table give, if the feature varies here."""
    for row in rows:
        column = features.get(row["feature"])
        if column is None or column.nunique() < 2:
            continue
        if isinstance(column.dtype, pd.CategoricalDtype):
            has_level = (column == row["level"]).astype(float).where(column.notna())
            if row["share"] is not None and has_level.nunique() > 1:
                yield _Figure(row["share"], has_level.to_numpy())
        elif row["mean"] is not None:
            yield _Figure(row["mean"], column.to_numpy())
            # The variance of a grade follows, or nearly, from its mean.
            if row["sd"] is not None and column.nunique() > thresholds.MAX_VALUES_OF_COARSE_COLUMN:
                squares = (column.to_numpy() - row["mean"]) ** 2
                yield _Figure(row["sd"] ** 2 * (row["n"] - 1) / row["n"], squares)


def _squared_distance(figures: list[_Figure], n_stored: int) -> tuple[float, int]:
    """The squared Mahalanobis distance between the stored figures and this table's, with its degrees of freedom.

    The distance is z' R⁻¹ z, where z holds the differences in standard errors and R is their correlation matrix. R is
    inverted only along the eigenvectors that vary, and their number is the degrees of freedom.
    """
    values = np.column_stack([figure.values for figure in figures])  # (rows, figures)
    n_known = np.count_nonzero(~np.isnan(values), axis=0)
    means = np.nanmean(values, axis=0)
    # Each row's contribution to the error of a difference. Two independent samples of sizes n and n_stored have
    # Var(difference) = Var(this table's mean) × (1 + n / n_stored), which gives the square root.
    influence = np.nan_to_num(values - means) / n_known * np.sqrt(1 + len(values) / n_stored)
    errors = np.linalg.norm(influence, axis=0)
    eigenvalues, axes = np.linalg.eigh((influence / errors).T @ (influence / errors))
    # The shares of a category's levels add up to 1, so some directions do not vary.
    varies = eigenvalues > np.sqrt(np.finfo(float).eps)
    differences = (means - [figure.stored for figure in figures]) / errors
    distance = ((differences @ axes[:, varies]) ** 2 / eigenvalues[varies]).sum()

    # Counts can be exactly equal by chance. So each figure adds the distance of half the smallest change that one
    # patient could make to its mean.
    steps = np.array([np.diff(np.unique(column[~np.isnan(column)])).min() for column in values.T])
    return float(distance + ((steps / (2 * n_known * errors)) ** 2).sum()), int(varies.sum())
