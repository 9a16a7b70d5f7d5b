"""One model's held-out predictions for one target, and the arithmetic of counting them by patient and repeat."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from gastudy.evidence.estimate import Estimate

# A tested patient also trains the models that test the others, which correlates the errors of different fits.
# benchmarks/coverage.py is the simulation behind this factor on the variance.
REUSE_INFLATION = 1.6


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
    """

    actual: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray
    repeat: np.ndarray
    fit: np.ndarray
    patient: np.ndarray
    cross_validated: bool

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
        return bool((self.probabilities == self.probabilities[first[fit]]).all())

    def take(self, keep: np.ndarray) -> Self:
        """Return the predictions that a mask keeps."""
        names = ("actual", "predicted", "probabilities", "repeat", "fit", "patient")
        return replace(self, **{name: getattr(self, name)[keep] for name in names})

    def against_rest(self, code: int) -> Self:
        """Return the two-class problem of one class, now code 1, against all the others."""
        probability = self.probabilities[:, code]
        return replace(
            self,
            actual=(self.actual == code).astype(int),
            predicted=(self.predicted == code).astype(int),
            probabilities=np.column_stack([1 - probability, probability]),
        )

    def by_repeat(self, values: np.ndarray) -> np.ndarray:
        """Sum a value of each prediction within each repeat."""
        return np.bincount(self.repeat, values, self.n_repeats)

    def by_patient(self, values: np.ndarray) -> np.ndarray:
        """Sum a value of each prediction into an array of shape (repeats, patients)."""
        cell, n_patients = self._cells
        return np.bincount(cell, values, self.n_repeats * n_patients).reshape(self.n_repeats, n_patients)

    def size(self, among: np.ndarray) -> np.ndarray:
        """Return the patients and the rows that a mask keeps in an average repeat, of those that keep any."""
        counts = self.by_patient(among)
        return np.array([np.count_nonzero(counts), counts.sum()]) / max(int(counts.any(axis=1).sum()), 1)

    def estimate(
        self,
        value: float,
        deviations: np.ndarray,
        defined: np.ndarray,
        size: np.ndarray,
        bounds: tuple[float, float] | None = (0.0, 1.0),
    ) -> Estimate:
        """Build an estimate from each prediction's influence on its repeat, and the repeats where it is `defined`."""
        influence, repeats = self.by_patient(deviations), int(defined.sum())
        patients, rows = size
        return Estimate(float(value), influence, repeats, patients, rows, self.inflation, self.single_test, bounds)

    def undefined(self) -> Estimate:
        """Return the estimate of a metric that these predictions do not define."""
        return self.estimate(np.nan, np.zeros(len(self.actual)), np.zeros(1), np.zeros(2))

    def mean(self, values: np.ndarray, among: np.ndarray | None = None) -> Estimate:
        """Estimate the mean of values between 0 and 1: pooled within each repeat, then averaged over repeats."""
        among = np.ones(len(values), dtype=bool) if among is None else among
        counts = self.by_repeat(among)
        defined = counts > 0
        if not defined.any():
            return self.undefined()
        value = (self.by_repeat(values * among)[defined] / counts[defined]).mean()
        deviations = (values - value) * among / np.maximum(counts, 1)[self.repeat]
        return self.estimate(value, deviations, defined, self.size(among))

    @cached_property
    def inflation(self) -> float:
        """The variance of the mean over repeats, as a multiple of the variance within one repeat."""
        return 1.0 if self.single_test else REUSE_INFLATION * (1.0 if self.cross_validated else self._overlap)

    @cached_property
    def single_test(self) -> bool:
        """Whether the evidence is that of one test set: repeats that test few new patients gain and lose nothing."""
        return not self.cross_validated and REUSE_INFLATION * self._overlap >= 1

    @cached_property
    def _overlap(self) -> float:
        """The chance that a patient tested in one repeat is tested in a repeat drawn at random."""
        times_tested = np.count_nonzero(self.by_patient(np.ones(len(self.actual))), axis=0)
        return float(np.square(times_tested).sum() / (times_tested.sum() * len(np.unique(self.repeat))))

    @cached_property
    def _cells(self) -> tuple[np.ndarray, int]:
        patients, code = np.unique(self.patient, return_inverse=True)
        return self.repeat * len(patients) + code, len(patients)
