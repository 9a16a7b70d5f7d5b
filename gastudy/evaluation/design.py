"""How the patients were tested, as far as it bears on the width of an interval."""

from dataclasses import dataclass
from typing import Self

import numpy as np

# A tested patient also trains the models that test the others, which correlates the errors of different fits.
# benchmarks/coverage.py is the simulation behind this factor on the variance.
REUSE_INFLATION = 1.6


@dataclass(frozen=True)
class Design:
    """What a scheme adds to, or takes from, the variance among one repeat's patients.

    Attributes
    ----------
    inflation : float
        The variance of the mean over repeats, as a multiple of the variance within one repeat.
    single_test : bool
        Whether the evidence is that of one test set.
    centre_of_patient : ndarray of int, optional
        Given if whole centres were left out, so that they are a sample too.
    """

    inflation: float
    single_test: bool
    centre_of_patient: np.ndarray | None = None

    @classmethod
    def cross_validated(cls, centre_of_patient: np.ndarray | None) -> Self:
        """Every tested patient also trains the models that test the others."""
        return cls(REUSE_INFLATION, False, centre_of_patient)

    @classmethod
    def held_out(cls, is_tested: np.ndarray) -> Self:
        """One test set a repeat, given as a (repeats, patients) mask.

        Repeats gain only by the patients that other repeats left untested, and cannot lose.
        """
        times_tested = is_tested.sum(axis=0)
        overlap = float(np.square(times_tested).sum() / (times_tested.sum() * is_tested.any(axis=1).sum()))
        return cls(1.0, True) if REUSE_INFLATION * overlap >= 1 else cls(REUSE_INFLATION * overlap, False)
