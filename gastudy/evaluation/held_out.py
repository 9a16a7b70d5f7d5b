"""One model's held-out predictions for one target, and the arithmetic of counting them by patient and repeat."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from gastudy.evaluation.auc import FoldwiseAuc, foldwise_auc, tie_numbers
from gastudy.evaluation.design import Design
from gastudy.evaluation.estimate import SHARE, Bounds, Estimate
from gastudy.outcome.follow_up import FollowUp


@dataclass(frozen=True)
class HeldOut:
    """Labelled test rows of every fit, stacked. All codes count from 0.

    Attributes
    ----------
    actual, predicted : ndarray of int, shape (predictions,)
    probabilities : ndarray of shape (predictions, classes)
    repeat, fit, patient : ndarray of int, shape (predictions,)
        `fit` numbers the folds through all repeats.
    cross_validated : bool
        Whether every tested patient also trains the models that test the others, within each repeat.
    follow_up : FollowUp, optional
        Of each prediction's row. One that was lost before the horizon has no weight, whatever its code in `actual`.
    centre : ndarray of int, shape (predictions,), optional
        Given if each fold is a centre that was left out.
    """

    actual: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray
    repeat: np.ndarray
    fit: np.ndarray
    patient: np.ndarray
    cross_validated: bool
    follow_up: FollowUp | None = None
    centre: np.ndarray | None = None

    @property
    def n_classes(self) -> int:
        return self.probabilities.shape[1]

    @cached_property
    def n_repeats(self) -> int:
        return int(self.repeat.max(initial=0)) + 1

    @cached_property
    def is_constant(self) -> bool:
        """Whether each fit gives all its test rows the same probabilities, as the majority baseline does."""
        _, first, fit = np.unique(self.fit, return_index=True, return_inverse=True)
        # A matrix product can round equal rows differently.
        return np.allclose(self.probabilities, self.probabilities[first[fit]], rtol=1e-11, atol=0)

    @cached_property
    def weights(self) -> np.ndarray:
        """How much each prediction counts. None does if the follow-up cannot tell the risk by the horizon."""
        if self.follow_up is None:
            return np.ones(len(self.actual))
        return self.follow_up.weights * self.follow_up.tells_risk

    @cached_property
    def known(self) -> np.ndarray:
        """Which predictions count at all."""
        return self.weights > 0

    @cached_property
    def foldwise_auc(self) -> FoldwiseAuc:
        """Folds count alike, but centres, which can be of any size, by their precision."""
        return foldwise_auc(self.actual, self.probabilities, self.fit, self.weights, by_size=self.centre is not None)

    @cached_property
    def ranks(self) -> np.ndarray:
        """Each prediction's place in its fold by the last class's probability, counted from the fold's middle."""
        tie = tie_numbers(self.probabilities[:, -1], self.fit)
        tied, in_fit = np.bincount(tie), np.bincount(self.fit)
        return (tied.cumsum() - tied / 2)[tie] - (in_fit.cumsum() - in_fit / 2)[self.fit]

    def take(self, keep: np.ndarray) -> Self:
        """Return the predictions that a mask keeps, with censoring weights of their own."""
        names = ("actual", "predicted", "probabilities", "repeat", "fit", "patient")
        return replace(
            self,
            **{name: getattr(self, name)[keep] for name in names},
            follow_up=None if self.follow_up is None else self.follow_up.take(keep),
            centre=None if self.centre is None else self.centre[keep],
        )

    def against_rest(self, code: int) -> Self:
        """Return the two-class problem of one class, now code 1, against all the others."""
        if (self.n_classes, code) == (2, 1):
            return self
        probability = self.probabilities[:, code]
        return replace(
            self,
            actual=(self.actual == code).astype(int),
            predicted=(self.predicted == code).astype(int),
            probabilities=np.column_stack([1 - probability, probability]),
        )

    def by_repeat(self, values: np.ndarray | bool) -> np.ndarray:
        """Sum a value of each prediction, times its weight, within each repeat."""
        return np.bincount(self.repeat, values * self.weights, self.n_repeats)

    def by_patient(self, values: np.ndarray) -> np.ndarray:
        """Sum a value of each prediction into an array of shape (repeats, patients)."""
        cell, n_patients = self._cells
        return np.bincount(cell, values, self.n_repeats * n_patients).reshape(self.n_repeats, n_patients)

    def size(self, among: np.ndarray | bool = True) -> np.ndarray:
        """Return the patients and the rows of known class that a mask keeps in an average repeat that keeps any."""
        counts = self.by_patient(among & self.known)
        return np.array([np.count_nonzero(counts), counts.sum()]) / max(int(counts.any(axis=1).sum()), 1)

    def patients(self, among: np.ndarray | bool = True) -> int:
        """Count the patients of known class that a mask keeps in any repeat."""
        return int(self.by_patient(among & self.known).any(axis=0).sum())

    def estimate(
        self, value: float, deviations: np.ndarray, defined: np.ndarray, size: np.ndarray, bounds: Bounds = SHARE
    ) -> Estimate:
        """Build an estimate from each prediction's influence on its repeat, and the repeats where it is `defined`."""
        if self.follow_up is not None:
            deviations = deviations + self.follow_up.influence_through_weights(deviations)
        influence, design, (patients, rows) = self.by_patient(deviations), self.design, size
        repeats = int(defined.sum())
        return Estimate(float(value), influence, repeats, patients, rows, design.inflation, design, self.ranks, bounds)

    def undefined(self) -> Estimate:
        """Return the estimate of a metric that these predictions do not define."""
        return self.estimate(np.nan, np.zeros(len(self.actual)), np.zeros(1), np.zeros(2))

    def mean(self, values: np.ndarray, among: np.ndarray | bool = True, bounds: Bounds = SHARE) -> Estimate:
        """Estimate a weighted mean: pooled within each repeat, then averaged over repeats."""
        counts = self.by_repeat(among)
        defined = counts > 0
        if not defined.any():
            return self.undefined()
        value = (self.by_repeat(values * among)[defined] / counts[defined]).mean()
        deviations = (values - value) * among * self.weights / np.maximum(counts, 1)[self.repeat]
        return self.estimate(value, deviations, defined, self.size(among), bounds)

    @cached_property
    def design(self) -> Design:
        if not self.cross_validated:
            return Design.held_out(self.by_patient(np.ones(len(self.actual))) > 0)
        first_row = np.unique(self.patient, return_index=True)[1]
        return Design.cross_validated(None if self.centre is None else self.centre[first_row])

    @cached_property
    def _cells(self) -> tuple[np.ndarray, int]:
        patients, code = np.unique(self.patient, return_inverse=True)
        return self.repeat * len(patients) + code, len(patients)
