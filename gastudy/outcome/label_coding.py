"""Between an estimator's `y`, as scikit-learn has it, and class codes of shape (rows, targets).

There, one target is a vector of any labels, and several targets are a matrix of 0 and 1.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from gastudy.errors import InputError


@dataclass(frozen=True, eq=False)
class LabelCoding:
    """The labels that an estimator was fitted on. `classes` is its `classes_`: for several targets, their positions."""

    classes: np.ndarray
    n_targets: int

    @classmethod
    def fit(cls, y: np.ndarray) -> tuple[Self, np.ndarray]:
        """Check `y`, and return its coding and its codes."""
        if y.ndim == 2 and y.shape[1] > 1:
            if not np.isin(y, (-1, 0, 1)).all():
                raise InputError("Multi-label y must hold only 0, 1 and, for a missing label, -1.")
            return cls(np.arange(y.shape[1]), n_targets=y.shape[1]), y.astype(int)
        if y.ndim == 2:
            y = column_or_1d(y, warn=True)
        is_boolean_or_integer = y.dtype.kind in "biu"
        if not is_boolean_or_integer:
            check_classification_targets(y)
        classes = np.unique(y)
        if len(classes) < 2:
            raise InputError("y holds only one class; at least two are needed.")
        return cls(classes, n_targets=1), classes.searchsorted(y)[:, None]

    def likeliest(self, probabilities: np.ndarray) -> np.ndarray:
        """From the probabilities of `predict_proba` to labels in the form of `y`."""
        if self.n_targets > 1:
            return (probabilities > 0.5).astype(int)
        return self.classes[probabilities.argmax(axis=1)]


def as_y(codes: np.ndarray) -> np.ndarray:
    """Class codes in the form of `y`. A lone target's -1 passes as class 0, or it would count as a further class."""
    return codes if codes.shape[1] > 1 else codes[:, 0].clip(0)
