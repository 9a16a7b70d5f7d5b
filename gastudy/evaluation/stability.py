"""How steadily a selector chooses the same features."""

import numpy as np


def nogueira_stability(frequencies: np.ndarray, n_selections: int) -> float:
    """Return Nogueira's Φ: 1 if every selection is the same, and about 0 if they are drawn at random.

    Parameters
    ----------
    frequencies : ndarray of shape (features,)
        The share of the selections that hold each feature, those never chosen included.
    n_selections : int
        Φ is NaN for fewer than two, and when all features or none are always chosen.
    """
    density = float(np.mean(frequencies))
    if n_selections < 2 or density in (0.0, 1.0):
        return np.nan
    variance = n_selections / (n_selections - 1) * float(np.mean(frequencies * (1 - frequencies)))
    return 1 - variance / (density * (1 - density))
