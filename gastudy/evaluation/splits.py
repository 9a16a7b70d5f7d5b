"""Outer splits, inner splits, bagging and label shuffles. Rows of one group always travel together.

Everywhere, `y` holds class codes with a column for each target and -1 for a missing label, and `groups` holds an
integer for each row.
"""

import hashlib
from collections.abc import Sequence

import numpy as np

Split = tuple[np.ndarray, np.ndarray]


def derive_seed(seed: int, *names: str | int) -> int:
    """A seed that depends only on the study's seed and the names, the same in every process."""
    digest = hashlib.sha256("\0".join(map(str, (seed, *names))).encode()).digest()
    return int.from_bytes(digest[:4])


def groups_per_class(y_column: np.ndarray, groups: np.ndarray, n_classes: int) -> np.ndarray:
    """How many groups hold a row of each class."""
    return np.array([len(np.unique(groups[y_column == code])) for code in range(n_classes)])


def cross_validation(y: np.ndarray, groups: np.ndarray, folds: int, rng: np.random.Generator) -> list[Split]:
    """Stratified folds: groups are sorted by class and dealt out like cards."""
    place, _ = _stratified_places(y, groups, rng)
    fold_of_row = rng.permutation(folds)[place % folds]
    return [_split(fold_of_row == fold) for fold in range(folds)]


def inner_splits(y: np.ndarray, groups: np.ndarray, folds: int, rng: np.random.Generator) -> list[Split]:
    """Folds for choices made inside the training rows.

    A fold whose training side would lack a class is left out, so tiny tables get fewer folds, or none.
    """
    place, holds_class = _stratified_places(y, groups, rng)
    folds = min(folds, len(holds_class))
    fold_of_group = np.arange(len(holds_class)) % folds
    return [
        _split(place % folds == fold) for fold in range(folds) if holds_class[fold_of_group != fold].any(axis=0).all()
    ]


def holdout(
    y: np.ndarray,
    groups: np.ndarray,
    rng: np.random.Generator,
    *,
    test_size: float | None = None,
    train_per_class: Sequence[int] | None = None,
) -> Split:
    """One split, by `test_size` (a share below 1, else a number of rows) or by training rows for each class code.

    With groups, the counts come as near as whole groups allow.
    """
    if train_per_class is not None:
        return _split(~_fill_quota(y[:, 0], groups, np.asarray(train_per_class), rng))
    if test_size is None:
        raise ValueError("holdout needs test_size or train_per_class")
    place, holds_class = _stratified_places(y, groups, rng)
    share = test_size if test_size < 1 else test_size / len(y)
    return _split(_evenly_spaced(len(holds_class), share)[place])


def subsample(y: np.ndarray, max_rows: int, rng: np.random.Generator) -> np.ndarray:
    """At most about `max_rows` rows for a search to work on, in the class mix of the whole and with every class."""
    if len(y) <= max_rows:
        return np.arange(len(y))
    # Rows are thinned, not groups: a few large groups must all stay for the inner splits.
    place, holds_class = _stratified_places(y, np.arange(len(y)), rng)
    kept = _evenly_spaced(len(y), max_rows / len(y))
    kept[holds_class.argmax(axis=0)] = True
    return np.flatnonzero(kept[place])


def bootstrap(y: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows of groups drawn with replacement within each stratum, so that no class is lost."""
    place, holds_class = _stratified_places(y, groups, rng)
    starts = np.flatnonzero(np.r_[True, (holds_class[1:] != holds_class[:-1]).any(axis=1)])
    sizes = np.diff(np.r_[starts, len(holds_class)])
    drawn = np.repeat(starts, sizes) + rng.integers(np.repeat(sizes, sizes))
    return np.repeat(np.arange(len(y)), np.bincount(drawn, minlength=len(holds_class))[place])


def permute_labels(
    y: np.ndarray, groups: np.ndarray, rng: np.random.Generator, *, keep_row_counts: bool = False
) -> np.ndarray:
    """Labels with their tie to the measurements broken and their likeness within a group kept.

    Each class keeps its number of groups and, with `keep_row_counts`, of rows.
    """
    _, first_row, group, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    if (y == y[first_row][group]).all() and not (keep_row_counts and np.ptp(sizes)):
        return y[rng.permutation(first_row)][group]
    # Only groups of one size can exchange labels that vary within them, or leave the row counts as they are.
    takers = np.lexsort((group, sizes[group]))
    givers = np.lexsort((rng.random(len(y)), rng.permutation(len(sizes))[group], sizes[group]))
    shuffled = np.empty_like(y)
    shuffled[takers] = y[givers]
    return shuffled


def _split(is_test: np.ndarray) -> Split:
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)


def _evenly_spaced(length: int, share: float) -> np.ndarray:
    return np.diff(np.floor(np.arange(length + 1) * share + 0.5)) > 0


def _stratified_places(y: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Line the groups up by the classes that they hold, rarest class first and otherwise at random.

    Returns each row's place in that line, and which classes the group in each place holds.
    """
    _, group = np.unique(groups, return_inverse=True)
    n_groups = group.max() + 1
    holds_class = np.array(
        [
            np.bincount(group[labels == code], minlength=n_groups) > 0
            for labels in y.T
            for code in np.unique(labels[labels >= 0])
        ]
    )
    commonest_first = np.argsort(-holds_class.sum(axis=1), kind="stable")
    line = np.lexsort((rng.random(n_groups), *~holds_class[commonest_first]))
    return np.argsort(line)[group], holds_class.T[line]


def _fill_quota(labels: np.ndarray, groups: np.ndarray, quota: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    _, group = np.unique(groups, return_inverse=True)
    counts = np.zeros((group.max() + 1, len(quota)), dtype=int)
    np.add.at(counts, (group, labels), 1)
    taken = np.zeros(len(counts), dtype=bool)
    order = rng.permutation(len(counts))
    for may_overshoot in (False, True):
        for candidate in order[~taken[order]]:
            left = quota - counts[candidate]
            if np.abs(left).sum() < np.abs(quota).sum() if may_overshoot else (left >= 0).all():
                taken[candidate], quota = True, left
    return taken[group]
