"""Each row's labels, and how much each row counts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from gastudy.errors import InputError
from gastudy.outcome.censoring import CensoringPredictors
from gastudy.outcome.follow_up import CENSORED, EVENT, UNCENSORED, FollowUp, Uncensored
from gastudy.outcome.kind import OutcomeKind
from gastudy.outcome.shortfall import HorizonShortfall, horizon_shortfall
from gastudy.outcome.target import Target


@dataclass(frozen=True, eq=False)
class Outcome:
    """The labels of some rows.

    Attributes
    ----------
    codes : int array of shape (rows, targets)
        Class codes, -1 where the label is unknown. Splits are stratified by them.
    weights : array of shape (rows,), optional
        How much each row counts; by default, once.
    soft : array of shape (outputs, rows), optional
        Soft labels: probabilities for a model to learn in place of the classes.
    follow_up : FollowUp, optional
        The times behind the codes, where the outcome is an event by a horizon. Code 1 is then the event.
    completed : array of shape (1, rows), optional
        With follow-up, the labels completed by a model of the hazard: 0 or 1 where the class is known, and for a
        censored row the chance that the event came between its censoring and the horizon.
    out_of_fold : array of shape (sizes, outputs, rows), optional
        Beside soft labels, each row's log-odds from panels of 1, 2... columns that were made without it. They show
        how far a model of the soft labels should be shrunk.
    """

    codes: np.ndarray
    weights: np.ndarray | None = None
    soft: np.ndarray | None = None
    follow_up: FollowUp | None = None
    completed: np.ndarray | None = None
    out_of_fold: np.ndarray | None = None

    @classmethod
    def by_horizon(cls, follow_up: FollowUp) -> Self:
        """The outcome "an event by the horizon". It has no weights until `for_training` fits them."""
        return cls(follow_up.codes[:, None], follow_up=follow_up)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def kind(self) -> OutcomeKind:
        """The kind of outcome, as far as these rows show it."""
        horizons = [] if self.follow_up is None else [self.follow_up.horizon]
        return OutcomeKind(self.codes.shape[1], self.n_classes, horizons)

    def require_follow_up(self, refusal: str) -> FollowUp:
        """The follow-up. Raises InputError with the text of `refusal` if there is none."""
        if self.follow_up is None:
            raise InputError(refusal)
        return self.follow_up

    def of_target(self, column: int) -> Self:
        """The same rows, with the target in this column as the only one."""
        soft = None if self.soft is None else np.split(self.soft, self.codes.shape[1])[column]
        return replace(self, codes=self.codes[:, [column]], soft=soft)

    def take(self, rows: np.ndarray) -> Self:
        """The rows at these positions, or under this mask."""
        weights = None if self.weights is None else self.weights[rows]
        soft = None if self.soft is None else self.soft[:, rows]
        follow_up = None if self.follow_up is None else self.follow_up.take(rows)
        completed = None if self.completed is None else self.completed[:, rows]
        out_of_fold = None if self.out_of_fold is None else self.out_of_fold[..., rows]
        return type(self)(self.codes[rows], weights, soft, follow_up, completed, out_of_fold)

    def with_censoring_predictors(self, columns: pd.DataFrame) -> Self:
        """Let any censoring weights depend on these columns, of numbers and categories."""
        if self.follow_up is None:
            return self
        return replace(self, follow_up=replace(self.follow_up, predictors=CensoringPredictors.of(columns)))

    def permuted(self, permute: Callable[[np.ndarray], np.ndarray]) -> Self:
        """The labels dealt to other rows by `permute`, which shuffles an array's rows.

        A time keeps its status, and its hazard of censoring.
        """
        if self.follow_up is None:
            return type(self)(permute(self.codes))
        fixed = self.follow_up.for_scoring()
        scores = fixed.censoring_scores
        dealt = permute(np.column_stack([fixed.times, fixed.status, scores.by_period]))
        dealt_scores = scores._replace(by_period=dealt[:, 2:])
        return self.by_horizon(
            replace(fixed, times=dealt[:, 0], status=dealt[:, 1].astype(int), fixed_scores=dealt_scores)
        )

    @property
    def needs_completing(self) -> bool:
        """Whether there is follow-up that no model of the hazard has yet turned into a label for every row."""
        return self.follow_up is not None and self.completed is None

    @property
    def has_hazard_soft_labels(self) -> bool:
        """Whether `y_true` holds the probabilities of a Cox reference model, which was fitted on follow-up."""
        return self.soft is not None and self.completed is not None

    def without_hazard_soft_labels(self) -> Self:
        """The completed labels in place of a Cox reference model's probabilities. Other soft labels stay."""
        return replace(self, soft=None) if self.has_hazard_soft_labels else self

    @property
    def censoring(self) -> FollowUp | Uncensored:
        """The follow-up or, for an outcome without one, `UNCENSORED`, under which every row counts once."""
        return UNCENSORED if self.follow_up is None else self.follow_up

    def for_training(self) -> Self:
        """For a method that needs classes: replace any follow-up by censoring weights fitted on these rows alone.

        They average 1 over the rows whose class is known, so that a model is not told of more evidence than it has.
        """
        if self.follow_up is None:
            return self
        weights = self.follow_up.weights
        mean_weight = weights[weights > 0].mean()
        return replace(self, weights=weights / mean_weight, follow_up=None, completed=None)

    @property
    def row_weights(self) -> np.ndarray:
        """How much each row counts in a figure about all of them, allowing for weights and for censoring."""
        weights = self.for_training().weights
        return np.ones(len(self)) if weights is None else weights

    def imputation_columns(self) -> tuple[np.ndarray, np.ndarray]:
        """What helps to impute training rows: a (rows, columns) matrix, and each column's levels, or 0 for a number."""
        if self.follow_up is not None:
            return self.follow_up.imputation_columns()
        values = np.where(self.codes >= 0, self.codes, np.nan)
        return values, np.full(values.shape[1], self.n_classes)

    def horizon_shortfall(self, patients: np.ndarray) -> HorizonShortfall | None:
        """Given each row's patient, how the follow-up falls short of the horizon. None if it does not."""
        return None if self.follow_up is None else horizon_shortfall(self.follow_up, patients)

    def class_shares(self, target: int) -> np.ndarray:
        """Each class's share, by `row_weights`, of the rows that have a label for the target in this column."""
        codes = self.codes[:, target]
        is_known = codes >= 0
        totals = np.bincount(codes[is_known], weights=self.row_weights[is_known], minlength=self.n_classes)
        return totals / totals.sum()

    def cases_and_controls(self, column: int, target: Target) -> tuple[np.ndarray, np.ndarray]:
        """The two sets of rows that the other coding of a target would swap. Among more classes, no row is a case.

        With follow-up, those are the events and the censored, whenever they ended. The classes by the horizon would not
        show a wrong coding, since the patients who outlast it are at low risk under either.
        """
        if self.follow_up is not None:
            return self.follow_up.status == EVENT, self.follow_up.status == CENSORED
        codes = self.codes[:, column]
        is_case = (codes == target.thresholded_code) & target.is_binary
        return is_case, (codes >= 0) & ~is_case

    @property
    def is_scored(self) -> np.ndarray:
        """Which of `codes` tell anything: the known labels, and the censored rows."""
        if self.follow_up is None:
            return self.codes >= 0
        return np.ones(self.codes.shape, dtype=bool)

    @cached_property
    def n_classes(self) -> int:
        """The number of classes of each target. Where there are several targets, each has two."""
        return max(int(self.codes.max()) + 1, 2)

    @property
    def n_outputs(self) -> int:
        """The outputs that a model needs: one for each two-class target, or else one for each class."""
        return self.codes.shape[1] if self.n_classes == 2 else self.n_classes

    @cached_property
    def y_true(self) -> np.ndarray:
        """What a model should give, of shape (outputs, rows): the soft labels, the completed ones, or 0 and 1."""
        if self.soft is not None:
            return self.soft
        if self.completed is not None:
            return self.completed
        codes = self.codes.T  # (targets, rows)
        if self.n_classes == 2:
            return (codes == 1).astype(float)
        one_hot = codes == np.arange(self.n_classes)[:, None]  # (classes, rows)
        return one_hot.astype(float)

    @cached_property
    def sample_weight(self) -> np.ndarray:
        """How much each entry of `y_true` counts: its row's weight, or 0 where the label is missing."""
        is_known = np.broadcast_to(self.is_scored.T, self.y_true.shape)
        row_weights = 1.0 if self.weights is None else self.weights
        return np.where(is_known, row_weights, 0.0)
