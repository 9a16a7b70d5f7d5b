"""Any fitted model on any cohort, and the predictions as all that an assessment needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gastudy.data.cohort.cohort import Cohort
from gastudy.evaluation.auc import foldwise_auc
from gastudy.evaluation.estimate import Estimate
from gastudy.evaluation.held_out import HeldOut
from gastudy.evaluation.metrics import NEED_PROBABILITIES, auc_estimate
from gastudy.model.model import outcome_columns
from gastudy.model.part import Part
from gastudy.outcome.follow_up import FollowUp
from gastudy.outcome.target import Target

_FOLLOW_UP_COLUMNS = ("follow_up_time", "follow_up_status", "follow_up_horizon")


class Scores(NamedTuple):
    """For some `rows` of a cohort and for each target, the probabilities (rows, classes) and the class codes."""

    rows: np.ndarray
    probabilities: list[np.ndarray]
    predicted: list[np.ndarray]


def score(parts: Sequence[Part], cohort: Cohort, rows: np.ndarray | None = None) -> Scores:
    """Predict these rows, or all. A saved model's parts serve as well as those of a fit."""
    features = cohort.features if rows is None else cohort.features.iloc[rows]
    probabilities = [shares for part in parts for shares in part.probabilities(features)]
    if not all(np.isfinite(shares).all() for shares in probabilities):
        raise FloatingPointError("the model's probabilities are not numbers")
    decisions = [decision for part in parts for decision in part.decisions]
    predicted = [decision.codes(shares) for decision, shares in zip(decisions, probabilities, strict=True)]
    return Scores(np.arange(len(features)) if rows is None else rows, probabilities, predicted)


def prediction_lines(scores: Scores, cohort: Cohort) -> Iterator[dict[str, Any]]:
    """For each target, the columns of predictions.csv for the rows that have a label or were censored."""
    follow_up = cohort.outcome.follow_up
    for column, target in enumerate(cohort.targets):
        known = cohort.outcome.is_scored[scores.rows, column]
        rows, predicted, probabilities = (
            np.asarray(values)[known]
            for values in (scores.rows, scores.predicted[column], scores.probabilities[column])
        )
        yield (
            {"row": cohort.rows[rows], "id": cohort.ids[rows], "group": cohort.groups[rows], "target": target.name}
            | {"actual": np.array([*target.classes, ""], dtype=object)[cohort.y[rows, column]]}
            | outcome_columns(cohort.targets, target, predicted, probabilities)
            | ({} if follow_up is None else _follow_up_columns(follow_up.take(rows)))
        )


def _follow_up_columns(follow_up: FollowUp) -> dict[str, Any]:
    return dict(zip(_FOLLOW_UP_COLUMNS, (follow_up.times, follow_up.status, follow_up.horizon), strict=True))


def fold_aucs(scores: Scores, cohort: Cohort, by_centre: bool) -> list[tuple[float, float]]:
    """For each target, the AUC of one fold and its say in the average over folds, as `auc_estimate` has them."""
    weights, fold = cohort.outcome.row_weights[scores.rows], np.zeros(len(scores.rows), dtype=int)
    aucs = (
        foldwise_auc(labels, shares, fold, (labels >= 0) * weights, by_size=by_centre)
        for labels, shares in zip(cohort.y[scores.rows].T, scores.probabilities, strict=True)
    )
    return [(auc.value, auc.say[0]) for auc in aucs]


@dataclass(frozen=True)
class Tested:
    """One model's predictions of one target, with each one's position in the scored cohort."""

    model: str
    target: Target
    held_out: HeldOut
    rows: np.ndarray

    @property
    def key(self) -> dict[str, Any]:
        return {"model": self.model, "target": self.target.name}

    @cached_property
    def auc(self) -> Estimate:
        return auc_estimate(self.held_out)


@dataclass(frozen=True, eq=False)
class Predictions:
    """Held-out predictions, with what they are predictions of.

    Attributes
    ----------
    lines : DataFrame
        As in predictions.csv.
    cohort : Cohort
        The patients who were scored.
    roles : dict
        "model" or "baseline" for each name to assess, in the order of the tables. Each must have all its fits.
    cross_validated : bool
        As the scheme says.
    seed : int
    by_centre : bool
        Whether each fold is a centre that was left out.
    rankers : frozenset of str
        The models whose outputs put patients in order but are no probabilities.
    references : frozenset of str
        The models that are there for comparison. One is the best only where there is no other.
    pairs : sequence of (str, str)
        The comparisons that the user named.
    benefit_thresholds : dict
        For each target with a positive class, the risk at which those comparisons take the net benefit.
    """

    lines: pd.DataFrame
    cohort: Cohort
    roles: dict[str, str]
    cross_validated: bool
    seed: int
    by_centre: bool = False
    rankers: frozenset[str] = frozenset()
    references: frozenset[str] = frozenset()
    pairs: Sequence[tuple[str, str]] = ()
    benefit_thresholds: dict[str, float] = field(default_factory=dict)

    @cached_property
    def tested(self) -> dict[tuple[str, str], Tested]:
        """By model and target."""
        places, tested = self.lines.groupby(["model", "target"]).indices, {}
        for model in self.roles:
            for target in self.cohort.targets:
                if (model, target.name) in places:
                    lines = self.lines.iloc[places[model, target.name]]
                    rows = pd.Index(self.cohort.rows).get_indexer(lines["row"])
                    held_out = held_out_of(lines, target, self.cross_validated, self.by_centre)
                    tested[model, target.name] = Tested(model, target, held_out, rows)
        return tested

    def supports(self, model: str, metric: str) -> bool:
        """Whether a metric means anything for this model's outputs."""
        return model not in self.rankers or metric not in NEED_PROBABILITIES

    @cached_property
    def times_tested(self) -> np.ndarray:
        """How often each row was tested, (rows, targets). It is the same for every model."""
        counts = np.zeros(self.cohort.y.shape, dtype=int)
        for one in self.tested.values():
            counts[:, self.cohort.targets.index(one.target)] = np.bincount(one.rows, minlength=len(counts))
        return counts


def held_out_of(lines: pd.DataFrame, target: Target, cross_validated: bool, by_centre: bool = False) -> HeldOut:
    """Read one model's lines of predictions.csv for one target."""
    codes = pd.Index(target.classes)
    repeat, fold = (np.unique(lines[name].to_numpy(int), return_inverse=True)[1] for name in ("repeat", "fold"))
    follow_up = None
    if _FOLLOW_UP_COLUMNS[0] in lines:
        times, endings, horizon = lines[list(_FOLLOW_UP_COLUMNS)].to_numpy(float).T
        follow_up = FollowUp(times, endings.astype(int), horizon[0])
    return HeldOut(
        actual=np.maximum(codes.get_indexer(lines["actual"]), 0),
        predicted=codes.get_indexer(lines["predicted"]),
        probabilities=lines[[f"p_{name}" for name in target.classes]].to_numpy(float),
        repeat=repeat,
        fit=np.unique(repeat * (fold.max() + 1) + fold, return_inverse=True)[1],
        patient=lines["group"].to_numpy(int),
        cross_validated=cross_validated,
        follow_up=follow_up,
        centre=fold if by_centre else None,
    )
