"""From a table on disk to a cohort."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from gastudy.data.cohort import Cohort, Target
from gastudy.data.encoder import Category, Number
from gastudy.data.labels import default_positive, in_order
from gastudy.data.settings import DataSettings, ReadingSettings


@dataclass(frozen=True, eq=False)
class NewRows:
    """Patients to predict for."""

    features: pd.DataFrame
    rows: np.ndarray
    ids: np.ndarray


def load_cohort(settings: DataSettings, subgroups: Sequence[str] = ()) -> Cohort:
    """Read the study's table."""
    text = pd.read_csv(settings.path, dtype=str)
    typed = pd.read_csv(settings.path)
    rows_read = len(text)
    keep = text[settings.target].notna().any(axis=1).to_numpy()
    text, typed = text[keep].reset_index(drop=True), typed[keep].reset_index(drop=True)
    targets = []
    for name in settings.target:
        classes = tuple(in_order(text[name].dropna().unique()))
        targets.append(Target(name, classes, next(iter(settings.positive), None) or default_positive(classes)))
    y = np.column_stack([pd.Index(t.classes).get_indexer(text[t.name]) for t in targets])
    other = [*settings.target, settings.id, settings.group, *settings.drop]
    names = [name for name in settings.features or text if name not in other]
    kinds = {n: "category" if n in settings.categorical or typed[n].dtype.kind == "O" else "number" for n in names}
    features = pd.DataFrame(
        {n: typed[n].astype(float) if kinds[n] == "number" else text[n].astype("category") for n in names}
    )
    groups = pd.factorize(text[settings.group])[0] if settings.group else np.arange(len(text))
    description = {
        "file": settings.path.name,
        "sha256": hashlib.sha256(settings.path.read_bytes()).hexdigest(),
        "encoding": "utf-8",
        "sheet": None,
        "rows_read": rows_read,
        "rows_without_target": rows_read - len(text),
        "rows_used": len(text),
        "n_groups": int(groups.max()) + 1,
        "group_source": None,
        "left_out": [],
        "columns": [{"name": n, "kind": kinds[n], "missing": int(features[n].isna().sum())} for n in names],
        "giveaways": [],
        "notes": [],
    }
    ids = text[settings.id].to_numpy(dtype=object) if settings.id else np.full(len(text), "", dtype=object)
    rows = np.flatnonzero(keep) + 1
    return Cohort(features, tuple(targets), y, rows, ids, groups, text[list(subgroups)], description)


def load_external(path: Path, cohort: Cohort, settings: DataSettings) -> Cohort:
    """Read another table as `cohort` was read."""
    external = load_cohort(settings.model_copy(update={"path": path}), list(cohort.subgroups))
    return replace(external, groups=external.groups + cohort.groups.max() + 1)


def load_new_rows(
    source: Path | pd.DataFrame, features: Mapping[str, Number | Category], settings: ReadingSettings
) -> NewRows:
    """Read the columns that a model needs."""
    table = source if isinstance(source, pd.DataFrame) else pd.read_csv(source)
    ids = table[settings.id].astype(str) if settings.id in table else pd.Series([""] * len(table))
    return NewRows(table[list(features)], np.arange(len(table)) + 1, ids.to_numpy(dtype=object))
