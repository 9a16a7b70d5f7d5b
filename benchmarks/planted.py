"""Simulated tables whose signal no straight line can find. The signal lies in the first columns; the rest is noise."""

import numpy as np

SHAPES = ("xor", "rotated xor", "ring", "interaction")
# Each boundary of these runs through four or five columns, so no pair of columns shows much of it.
OBLIQUE_SHAPES = ("oblique xor", "oblique band")


def planted(shape: str, rows: int, noise_columns: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 2 + noise_columns))
    a, b = X[:, 0], X[:, 1]
    if shape == "rotated xor":
        angle = rng.uniform(np.pi / 8, 3 * np.pi / 8)
        a, b = np.cos(angle) * a + np.sin(angle) * b, np.cos(angle) * b - np.sin(angle) * a
    if shape == "three-way":
        return X, (a * b * X[:, 2] > 0).astype(int)
    if shape == "ring":
        return X, (a * a + b * b > 2 * np.log(2)).astype(int)
    if shape == "interaction":
        # A main effect of the third column, a product of the first two, and noisy labels.
        return X, (rng.logistic(size=rows) < X[:, 2] + 2.5 * a * b).astype(int)
    return X, (a * b > 0).astype(int)


def oblique(shape: str, rows: int, columns: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Boundaries that slant through the first eight columns or fewer, with one label in twenty flipped."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))

    def slant(first: int, last: int) -> np.ndarray:
        weights = rng.uniform(0.7, 1.3, last - first) * rng.choice([-1, 1], last - first)
        return X[:, first:last] @ weights / np.linalg.norm(weights)

    is_case = slant(0, 4) * slant(4, 8) > 0 if shape == "oblique xor" else np.abs(slant(0, 5)) > 0.67
    return X, (is_case ^ (rng.random(rows) < 0.05)).astype(int)


def bundled(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray, dict]:
    """Measurements, labels and prices, for a budget of 20.

    Two bundles, at 10 each, hold five weak effects each. Ten single tests, at 7 each, hold effects that are stronger
    than any one of those, and much weaker than a whole bundle. A third bundle and ten more tests are noise.
    """
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 35))
    y = rng.logistic(size=rows) < X[:, :20] @ np.repeat([0.6, 0.75], 10)
    costs: dict = {f"bundle {first}": {"cost": 10, "columns": [*range(first, first + 5)]} for first in (0, 5, 20)}
    return X, y.astype(int), costs | dict.fromkeys([*range(10, 20), *range(25, 35)], 7)


def shifted(rows: int, columns: int, informative: int, shift: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Two even classes that lie `shift` standard deviations apart in each of the first columns."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(rows) % 2
    X = rng.normal(size=(rows, columns))
    X[:, :informative] += shift * y[:, None]
    return X, y
