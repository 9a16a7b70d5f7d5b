"""What a fit leaves behind: its record, which the run folder keeps as JSON until the tables are written.

The keys are those of the stored files, from which a stopped run is resumed. An array is read back as a list.
"""

from dataclasses import dataclass
from typing import Any, Generic, TypedDict, TypeVar

import numpy as np

from gastudy.study.runfolder.result_table import Row
from gastudy.study.scoring import Scores

Content = TypeVar("Content")
# Rows of result tables, by each table's name within `tables/`.
NamedTables = dict[str, list[Row]]


class FitFacts(TypedDict):
    """A fit's size, times and decision for one target. fits.csv and fit_details.csv have all but `zones`."""

    split: str
    features: list[str]
    n_features: int
    n_measurements: int
    n_train: int
    layer1_nodes: int
    layer2_nodes: int
    select_seconds: float
    train_seconds: float
    search_auc: float
    threshold: float | None
    zones: dict[str, float | None] | None
    stop_reason: str


class RecordedCurve(TypedDict):
    """A search's fitness by generation, or a training error by epoch, which has no `mean`."""

    target: str
    stage: str
    node: int
    best: np.ndarray | list[float]
    mean: np.ndarray | list[float] | None


class PanelPoint(TypedDict):
    """One panel of a selector's path, tested on a split's test rows.

    `point` is the panel's place on the path, a size or a cost. `risks` holds, for each class that the AUC needs, each
    test row's probability. Ranks would give the AUC, but its interval compares the folds' models with each other.
    """

    target: str
    point: float
    cost: float | None
    n_features: int
    risks: list[np.ndarray]


class PathwayPoint(TypedDict):
    """A pathway or a fixed panel within a budget, with its totals over a split's test rows.

    `kind` is "pathway", "fixed" or, for the fit's own pathway, "chosen". The classes' totals allow for censoring.
    """

    target: str
    kind: str
    budget: float
    rows: float
    cost: float
    cases: float
    controls: float
    true_positives: float
    false_positives: float


class FitRecord(TypedDict, total=False):
    """All that is kept of one fit. Which sections it has depends on the kind of fit."""

    # Of every fit on the true labels. The facts are by target.
    facts: dict[str, FitFacts]
    curves: list[RecordedCurve]
    sensitivity: list[Row]
    # Of the fit on all rows: the tables that it fills by itself, and the contents of its model file, if it has one.
    tables: NamedTables
    model: dict[str, Any] | None
    # Of a tested fit: its predictions, those made without the dominant columns, and its selector's path.
    scores: Scores
    without: Scores | None
    panel_curve: list[PanelPoint]
    pathway_curve: list[PathwayPoint]
    # Of a fit on permuted labels: for each target, the fold's AUC and its weight in the average over folds.
    auc: list[tuple[float, float]]


@dataclass(frozen=True)
class RecordSection(Generic[Content]):
    """A key of `FitRecord` with the type of what it holds, so that one section can be read without the others."""

    key: str


FACTS = RecordSection[dict[str, FitFacts]]("facts")
CURVES = RecordSection[list[RecordedCurve]]("curves")
SENSITIVITY = RecordSection[list[Row]]("sensitivity")
TABLES = RecordSection[NamedTables]("tables")
MODEL = RecordSection[dict[str, Any] | None]("model")
SCORES = RecordSection[Scores]("scores")
SCORES_WITHOUT_DOMINANT = RecordSection[Scores]("without")
PANEL_CURVE = RecordSection[list[PanelPoint]]("panel_curve")
PATHWAY_CURVE = RecordSection[list[PathwayPoint]]("pathway_curve")
PERMUTED_AUCS = RecordSection[list[tuple[float, float]]]("auc")
