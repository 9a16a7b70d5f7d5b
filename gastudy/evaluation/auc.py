"""The area under the ROC curve, computed within each test fold and averaged."""

from dataclasses import dataclass

import numpy as np

from gastudy.outcome.target import ranked_classes


@dataclass(frozen=True)
class FoldwiseAuc:
    """An AUC averaged over folds, with DeLong's split of it among the rows.

    Attributes
    ----------
    value : float
        NaN if no fold holds two classes.
    deviations : ndarray of shape (rows,)
        How far each row moves its own fold's AUC from `value`, to first order.
    say : ndarray of shape (folds,)
        Each fold's weight in the average; 0 if it has no AUC.
    """

    value: float
    deviations: np.ndarray
    say: np.ndarray


def auc(y_codes: np.ndarray, probabilities: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Return one test set's AUC: macro one-against-rest over the classes present, or NaN with fewer than two.

    Parameters
    ----------
    y_codes : ndarray of shape (rows,)
        Class codes. Rows with -1, a missing label, are left out.
    probabilities : ndarray of shape (rows, classes), or (rows,) for the probability of code 1
    weights : ndarray of shape (rows,), optional
    """
    actual, scores = np.asarray(y_codes, dtype=int), np.asarray(probabilities)
    if scores.ndim == 1:
        scores = np.column_stack([1 - scores, scores])
    counted = (actual >= 0) * (1.0 if weights is None else weights)
    return foldwise_auc(actual, scores, np.zeros(len(actual), dtype=int), counted).value


def foldwise_auc(
    actual: np.ndarray, probabilities: np.ndarray, fold: np.ndarray, weights: np.ndarray, *, by_size: bool = False
) -> FoldwiseAuc:
    """Average the macro AUC over the folds, numbered from 0, that hold at least two classes.

    A pair of rows counts by the product of their `weights`. Folds count alike or, `by_size`, by their precision.
    """
    n_folds = int(fold.max(initial=0)) + 1
    fold_sums, n_scored_classes, precision = np.zeros((3, n_folds))
    parts = []
    for code in ranked_classes(probabilities.shape[1]):
        is_case = actual == code
        sizes = np.bincount(2 * fold + is_case, weights, 2 * n_folds).reshape(n_folds, 2)
        has_pairs = sizes.all(axis=1)
        per_pair = has_pairs / np.where(has_pairs, sizes.prod(axis=1), 1)
        wins = _pairs_won(is_case, probabilities[:, code], fold, weights, sizes)
        class_aucs = np.bincount(fold, weights * wins * is_case, n_folds) * per_pair
        fold_sums += class_aucs
        n_scored_classes += has_pairs
        precision += sizes.prod(axis=1) / (sizes.sum(axis=1) + 1)
        parts.append((wins, sizes[fold, 1 - is_case], per_pair, class_aucs))

    say = precision if by_size else 1.0 * (n_scored_classes > 0)
    deviations = np.zeros(len(actual))
    if not say.any():
        return FoldwiseAuc(np.nan, deviations, say)
    for wins, rivals, per_pair, class_aucs in parts:
        if per_pair.any():
            # Centred on the class's mean over folds, not the fold's own, which leaves nothing to a fold's only case.
            mean = np.average(class_aucs, weights=say * (per_pair > 0))
            deviations += weights * (wins - mean * rivals) * per_pair[fold]
    n_scored_classes = np.maximum(n_scored_classes, 1)
    # Sums of weights round in their last digits, which must not carry an AUC past 0 or 1.
    value = float(np.clip(np.average(fold_sums / n_scored_classes, weights=say), 0, 1))
    return FoldwiseAuc(value, deviations / n_scored_classes[fold], say)


def tie_numbers(score: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """Number the distinct scores in rising order, fold after fold."""
    order = np.lexsort((score, fold))
    opens_tie = np.ones(len(order), dtype=bool)
    opens_tie[1:] = (np.diff(score[order]) != 0) | (np.diff(fold[order]) != 0)
    tie = np.empty(len(order), dtype=int)
    tie[order] = np.cumsum(opens_tie) - 1
    return tie


def _pairs_won(
    is_case: np.ndarray, score: np.ndarray, fold: np.ndarray, weights: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """Weigh, for each row, the rows of the other outcome in its fold that it is rightly ordered with; a tie is half."""
    tie = tie_numbers(score, fold)
    tied = np.bincount(2 * tie + is_case, weights, 2 * (tie.max(initial=0) + 1)).reshape(-1, 2)
    up_to_tie = tied.cumsum(axis=0) - tied / 2
    up_to_fold_end = sizes.cumsum(axis=0)
    controls_below = up_to_tie[tie, 0] - (up_to_fold_end - sizes)[fold, 0]
    cases_above = up_to_fold_end[fold, 1] - up_to_tie[tie, 1]
    return np.where(is_case, controls_below, cases_above)
