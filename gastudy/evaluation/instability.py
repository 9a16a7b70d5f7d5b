"""How far a cross-validated figure rests on the luck of the training set, judged by comparing the repeats.

Each repeat tests every patient by a model of its own. A patient's part in a metric therefore changes between repeats
as far as the fits are unstable, and not at all if they agree.
"""

from itertools import pairwise

import numpy as np


def training_turnover(fold: np.ndarray) -> float:
    """Return the share of the patients behind a prediction that the next repeat replaces: about 1/k for k folds.

    `fold` numbers each patient's fold in each repeat, and has the shape (repeats, patients). The result is 0 for a
    single repeat, and for repeats of the same folds.
    """
    n_patients = fold.shape[1]
    # Both count pairs of a tested patient and one who trains the model that tests them.
    n_training = 0
    n_replaced = 0
    for earlier, later in pairwise(fold):
        in_both = earlier * (later.max() + 1) + later
        n_training += n_patients**2 - _pairs_together(earlier)
        n_replaced += _pairs_together(later) - _pairs_together(in_both)
    return n_replaced / max(n_training, 1)


def instability(parts: np.ndarray, turnover: float) -> float:
    """Return the share of the variance among patients' parts in a metric that is owed to the training set.

    It is 0 for a model that fits nothing, and 1 or more for one that has learnt only noise. `parts` has the shape
    (repeats, patients). The repeats replace only a share `turnover` of a training set, so what they change is scaled
    up to a whole new one, as in the jackknife. Where nothing can be measured, the answer is 1.
    """
    among_patients = parts.var(axis=1).mean()
    if turnover == 0 or among_patients == 0:
        return 1.0
    between_repeats = parts.var(axis=0, ddof=1).mean()
    return float(between_repeats / turnover / among_patients)


def _pairs_together(fold: np.ndarray) -> int:
    """Count the ordered pairs of patients who share a fold, each patient with itself included."""
    _, sizes = np.unique(fold, return_counts=True)
    return int(np.square(sizes).sum())
