"""The area under the ROC curve, computed within each test fold and averaged."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class FoldwiseAuc:
    """An AUC averaged over folds, with DeLong's split of it among the rows.

    Attributes
    ----------
    value : float
        NaN if no fold holds two classes.
    deviations : ndarray of shape (rows,)
        How far each row moves its own fold's AUC from `value`, to first order.
    scored : ndarray of bool, shape (folds,)
        The folds that have an AUC.
    """

    value: float
    deviations: np.ndarray
    scored: np.ndarray


def auc(y_codes: np.ndarray, probabilities: np.ndarray) -> float:
    """Return one test set's AUC: macro one-against-rest over the classes present, or NaN with fewer than two.

    Parameters
    ----------
    y_codes : ndarray of shape (rows,)
        Class codes. Rows with -1, a missing label, are left out.
    probabilities : ndarray of shape (rows, classes), or (rows,) for the probability of code 1
    """
    labelled = np.asarray(y_codes) >= 0
    actual, scores = np.asarray(y_codes, dtype=int)[labelled], np.asarray(probabilities)[labelled]
    if scores.ndim == 1:
        scores = np.column_stack([1 - scores, scores])
    return foldwise_auc(actual, scores, np.zeros(len(actual), dtype=int)).value


def ranked_classes(n_classes: int) -> range:
    """Return the classes whose one-against-rest AUCs make up the AUC. Two classes share one."""
    return range(1, 2) if n_classes == 2 else range(n_classes)


def foldwise_auc(actual: np.ndarray, probabilities: np.ndarray, fold: np.ndarray) -> FoldwiseAuc:
    """Average the macro AUC over the folds, numbered from 0, that hold at least two classes."""
    n_folds = int(fold.max(initial=0)) + 1
    fold_sums, n_scored_classes = np.zeros(n_folds), np.zeros(n_folds)
    parts = []
    for code in ranked_classes(probabilities.shape[1]):
        is_case = actual == code
        sizes = np.bincount(2 * fold + is_case, minlength=2 * n_folds).reshape(n_folds, 2)
        pairs = sizes.prod(axis=1)
        wins = _pairs_won(is_case, probabilities[:, code], fold, sizes)
        fold_sums += np.bincount(fold, wins * is_case, n_folds) / np.maximum(pairs, 1)
        n_scored_classes += pairs > 0
        parts.append((wins, sizes[fold, 1 - is_case], pairs))

    scored = n_scored_classes > 0
    deviations = np.zeros(len(actual))
    if not scored.any():
        return FoldwiseAuc(np.nan, deviations, scored)
    fold_aucs = fold_sums[scored] / n_scored_classes[scored]
    for wins, rivals, pairs in parts:
        # Centred on the class's mean over folds, not the fold's own, which leaves nothing to a fold's only case.
        row_pairs = np.maximum(pairs, 1)[fold]
        centre = (wins / row_pairs).sum() / max(2 * np.count_nonzero(pairs), 1)
        deviations += (wins - centre * rivals) / row_pairs
    return FoldwiseAuc(float(fold_aucs.mean()), deviations / np.maximum(n_scored_classes, 1)[fold], scored)


def _pairs_won(is_case: np.ndarray, score: np.ndarray, fold: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Count, for each row, the rows of the other outcome in its fold that it is rightly ordered with; a tie is half."""
    order = np.lexsort((score, fold))
    opens_tie = np.ones(len(order), dtype=bool)
    opens_tie[1:] = (np.diff(score[order]) != 0) | (np.diff(fold[order]) != 0)
    tie = np.empty(len(order), dtype=int)
    tie[order] = np.cumsum(opens_tie) - 1

    tied = np.bincount(2 * tie + is_case, minlength=2 * int(opens_tie.sum())).reshape(-1, 2)
    up_to_tie = tied.cumsum(axis=0) - tied / 2
    up_to_fold_end = sizes.cumsum(axis=0)
    controls_below = up_to_tie[tie, 0] - (up_to_fold_end - sizes)[fold, 0]
    cases_above = up_to_fold_end[fold, 1] - up_to_tie[tie, 1]
    return np.where(is_case, controls_below, cases_above)
