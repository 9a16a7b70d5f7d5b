"""Outer splits, inner splits, bagging and label shuffles. The rows of one group always travel together.

Everywhere, `y` holds class codes with a column for each target and -1 for a missing label, and `groups` holds an
integer for each row. A split is the positions of its training rows and those of its test rows.
"""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

Split = tuple[np.ndarray, np.ndarray]

# numpy and scikit-learn both take a seed of 32 bits.
_SEED_BYTES = 4


class _StratifiedOrder(NamedTuple):
    """The groups in a line, sorted by the classes that they hold. Groups taken at even steps are a stratified sample.

    Attributes
    ----------
    place_of_row : ndarray of int, shape (rows,)
        The place of each row's group in the line.
    holds_class : ndarray of bool, shape (groups, classes)
        Which classes, of all the targets, the group in each place holds.
    """

    place_of_row: np.ndarray
    holds_class: np.ndarray

    @property
    def n_groups(self) -> int:
        return len(self.holds_class)


def derive_seed(seed: int, *names: str | int) -> int:
    """A seed that depends only on the study's seed and the names, the same in every process."""
    text = "\0".join(str(part) for part in (seed, *names))
    digest = hashlib.sha256(text.encode()).digest()
    return int.from_bytes(digest[:_SEED_BYTES])


def groups_per_class(y_column: np.ndarray, groups: np.ndarray, n_classes: int) -> np.ndarray:
    """How many groups hold a row of each class."""
    return np.array([len(np.unique(groups[y_column == code])) for code in range(n_classes)])


def cross_validation(y: np.ndarray, groups: np.ndarray, folds: int, rng: np.random.Generator) -> list[Split]:
    """Stratified folds: groups are sorted by class and dealt out like cards."""
    order = _stratified_order(y, groups, rng)
    fold_of_row = rng.permutation(folds)[order.place_of_row % folds]
    return [_split(is_test=fold_of_row == fold) for fold in range(folds)]


def inner_splits(y: np.ndarray, groups: np.ndarray, folds: int, rng: np.random.Generator) -> list[Split]:
    """Folds for choices made inside the training rows.

    A fold whose training side would lack a class is left out, so tiny tables get fewer folds, or none.
    """
    order = _stratified_order(y, groups, rng)
    folds = min(folds, order.n_groups)
    fold_of_place = np.arange(order.n_groups) % folds
    fold_of_row = fold_of_place[order.place_of_row]

    splits = []
    for fold in range(folds):
        is_class_trained = order.holds_class[fold_of_place != fold].any(axis=0)
        if is_class_trained.all():
            splits.append(_split(is_test=fold_of_row == fold))
    return splits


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
        is_training = _fill_quota(y[:, 0], groups, np.asarray(train_per_class), rng)
        return _split(is_test=~is_training)
    if test_size is None:
        raise ValueError("holdout needs test_size or train_per_class")

    order = _stratified_order(y, groups, rng)
    share = test_size if test_size < 1 else test_size / len(y)
    is_test_place = _evenly_spaced(order.n_groups, share)
    return _split(is_test=is_test_place[order.place_of_row])


def subsample(y: np.ndarray, max_rows: int, rng: np.random.Generator) -> np.ndarray:
    """At most about `max_rows` rows for a search to work on, in the class mix of the whole and with every class."""
    n_rows = len(y)
    if n_rows <= max_rows:
        return np.arange(n_rows)
    # Rows are thinned, not groups: a few large groups must all stay for the inner splits.
    order = _stratified_order(y, np.arange(n_rows), rng)
    is_kept_place = _evenly_spaced(n_rows, max_rows / n_rows)
    first_place_of_class = order.holds_class.argmax(axis=0)
    is_kept_place[first_place_of_class] = True
    return np.flatnonzero(is_kept_place[order.place_of_row])


def bootstrap(y: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows of groups drawn with replacement within each stratum, so that no class is lost."""
    order = _stratified_order(y, groups, rng)
    # A stratum is a run of places whose groups hold the same classes.
    differs_from_previous = (order.holds_class[1:] != order.holds_class[:-1]).any(axis=1)
    stratum_starts = np.flatnonzero(np.append(True, differs_from_previous))
    stratum_sizes = np.diff(stratum_starts, append=order.n_groups)

    # Each place draws one place of its own stratum.
    start_of_own_stratum = np.repeat(stratum_starts, stratum_sizes)
    size_of_own_stratum = np.repeat(stratum_sizes, stratum_sizes)
    drawn_places = start_of_own_stratum + rng.integers(size_of_own_stratum)

    times_drawn = np.bincount(drawn_places, minlength=order.n_groups)
    return np.repeat(np.arange(len(y)), times_drawn[order.place_of_row])


def permute_labels(
    y: np.ndarray, groups: np.ndarray, rng: np.random.Generator, *, keep_row_counts: bool = False
) -> np.ndarray:
    """Shuffle the labels between groups. This unties labels from measurements, but keeps a group's labels together.

    Each class keeps its number of groups and, with `keep_row_counts`, of rows.
    """
    _, first_row, group, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    has_one_label_per_group = (y == y[first_row][group]).all()
    would_change_row_counts = keep_row_counts and sizes.min() < sizes.max()
    if has_one_label_per_group and not would_change_row_counts:
        label_of_group = y[rng.permutation(first_row)]
        return label_of_group[group]

    # Only groups of one size can exchange labels that vary within them, or leave the row counts as they are.
    # So the rows are sorted by their group's size twice: once in order, and once with groups and rows shuffled.
    #
    #     row         0  1  2  3  4  5  6
    #     group       A  A  B  C  C  D  E
    #     receiving   2  5  6  0  1  3  4    the single rows B, D, E, and then the pairs A, C
    #     giving      6  2  5  4  3  0  1    the single rows E, B, D, and then the pairs C, A
    #
    # Row 2 gets the label of row 6, and A gets both labels of C. A group whose size no other group has can only
    # shuffle its labels among its own rows.
    size_of_own_group = sizes[group]
    random_row_key = rng.random(len(y))
    random_group_key = rng.permutation(len(sizes))[group]
    receiving_rows = np.lexsort((group, size_of_own_group))
    giving_rows = np.lexsort((random_row_key, random_group_key, size_of_own_group))

    shuffled = np.empty_like(y)
    shuffled[receiving_rows] = y[giving_rows]
    return shuffled


def _split(is_test: np.ndarray) -> Split:
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)


def _evenly_spaced(length: int, share: float) -> np.ndarray:
    """A mask that picks this share of the places, at even steps."""
    # For a share of 0.4, the rounded running count is 0, 0, 1, 1, 2, 2, which picks places 1 and 3 of five.
    picked_so_far = np.floor(np.arange(length + 1) * share + 0.5)
    return np.diff(picked_so_far) > 0


def _stratified_order(y: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> _StratifiedOrder:
    """Line the groups up by the classes that they hold, rarest class first and otherwise at random."""
    _, group = np.unique(groups, return_inverse=True)
    n_groups = group.max() + 1

    holders = []
    for labels in y.T:
        for code in np.unique(labels[labels >= 0]):
            rows_in_group = np.bincount(group[labels == code], minlength=n_groups)
            holders.append(rows_in_group > 0)
    is_held = np.array(holders)  # (classes, groups)

    # `lexsort` sorts by its last key first, and False before True. So the holders of the rarest class lead.
    commonest_first = np.argsort(-is_held.sum(axis=1), kind="stable")
    lacks_class = ~is_held[commonest_first]
    line = np.lexsort((rng.random(n_groups), *lacks_class))
    place_of_group = np.argsort(line)
    return _StratifiedOrder(place_of_group[group], is_held.T[line])


def _fill_quota(labels: np.ndarray, groups: np.ndarray, quota: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A mask of the rows of random groups, which together come as near as they can to the `quota` of each class."""
    _, group = np.unique(groups, return_inverse=True)
    n_groups = group.max() + 1
    class_counts = np.zeros((n_groups, len(quota)), dtype=int)
    is_labelled = labels >= 0
    np.add.at(class_counts, (group[is_labelled], labels[is_labelled]), 1)

    is_taken = np.zeros(n_groups, dtype=bool)
    still_wanted = quota
    candidates = rng.permutation(n_groups)

    # First take every group that fits.
    for candidate in candidates:
        if (class_counts[candidate] <= still_wanted).all():
            is_taken[candidate] = True
            still_wanted = still_wanted - class_counts[candidate]

    # Then take a group that overshoots, if it brings the counts nearer to the quota.
    for candidate in candidates[~is_taken[candidates]]:
        wanted_after = still_wanted - class_counts[candidate]
        if np.abs(wanted_after).sum() < np.abs(still_wanted).sum():
            is_taken[candidate] = True
            still_wanted = wanted_after

    return is_taken[group]
