"""Principal axes. A ridge penalty is the same on them, and a wide table has only one for each row."""

import numpy as np


def principal_axes(columns: np.ndarray) -> np.ndarray:
    """Orthonormal axes, (sets, axes, columns), for (sets, columns, rows). A wide table needs only one for each row."""
    rows = columns.transpose(0, 2, 1)
    if columns.shape[1] <= columns.shape[2]:
        return np.linalg.eigh(columns @ rows)[1].transpose(0, 2, 1)
    sizes, mixtures = np.linalg.eigh(rows @ columns)
    is_real = sizes > 100 * np.finfo(sizes.dtype).eps * sizes[:, -1:]
    return (mixtures * (is_real / np.sqrt(np.where(is_real, sizes, 1)))[:, None, :]).transpose(0, 2, 1) @ rows


def is_wide(scaled: np.ndarray) -> bool:
    """Whether training on the axes repays finding them."""
    return scaled.shape[1] > 2 * len(scaled)


def on_axes(scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows' places on the principal axes, and those axes, (axes, columns)."""
    axes = principal_axes(scaled.T[None])[0]
    return scaled @ axes.T, axes
