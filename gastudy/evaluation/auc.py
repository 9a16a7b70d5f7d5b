"""The area under the ROC curve, computed within each test fold and averaged.

Throughout, a case is a row of the class that is being ranked, and a control is any other row.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gastudy.outcome.outputs import with_both_classes
from gastudy.outcome.target import ranked_classes


@dataclass(frozen=True)
class FoldwiseAuc:
    """An AUC averaged over folds, with each row's part in it.

    Attributes
    ----------
    value : float
        NaN if no fold holds two classes.
    influence : ndarray of shape (rows,)
        How far each row moves its own fold's AUC from `value`, to first order. In a fold of m cases and n controls, a
        case that outranks k controls has the influence (k / n - AUC) / m, and a control outranked by k cases has
        (k / m - AUC) / n. Summed within each patient, then squared and summed, influences give DeLong's variance, apart
        from his Bessel correction.
    fold_weights : ndarray of shape (folds,)
        Each fold's weight in the average; 0 if it has no AUC.
    """

    value: float
    influence: np.ndarray
    fold_weights: np.ndarray


class _ClassAuc(NamedTuple):
    """One class against the rest. A pair is a case and a control of one fold, and is won if the case scores higher."""

    pairs_won: np.ndarray  # (rows,): the weight of each row's partners in the pairs that are won
    pairs: np.ndarray  # (rows,): the weight of all its partners
    has_pairs: np.ndarray  # (folds,)
    share_of_one_pair: np.ndarray  # (folds,): 0 for a fold without pairs
    aucs: np.ndarray  # (folds,): 0 for a fold without pairs
    inverse_null_variance: np.ndarray  # (folds,): of the Mann-Whitney statistic, 12mn / (m + n + 1), without the 12


def auc(y_codes: np.ndarray, probabilities: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Return one test set's AUC: macro one-against-rest over the classes present, or NaN with fewer than two.

    Parameters
    ----------
    y_codes : ndarray of shape (rows,)
        Class codes. Rows with -1, a missing label, are left out.
    probabilities : ndarray of shape (rows, classes), or (rows,) for the probability of code 1
    weights : ndarray of shape (rows,), optional

    References
    ----------
    Hanley JA, McNeil BJ (1982). The meaning and use of the area under a receiver operating characteristic (ROC) curve.
    Radiology 143:29-36.
    """
    actual = np.asarray(y_codes, dtype=int)
    scores = with_both_classes(np.column_stack([probabilities]))  # A vector becomes one column.
    if weights is None:
        weights = np.ones(len(actual))
    sample_weight = np.where(actual >= 0, weights, 0.0)
    one_fold = np.zeros(len(actual), dtype=int)
    return foldwise_auc(actual, scores, one_fold, sample_weight).value


def foldwise_auc(
    actual: np.ndarray, probabilities: np.ndarray, fold: np.ndarray, weights: np.ndarray, *, by_size: bool = False
) -> FoldwiseAuc:
    """Average the macro AUC over the folds that hold at least two classes.

    Parameters
    ----------
    actual : ndarray of int, shape (rows,)
    probabilities : ndarray of shape (rows, classes)
    fold : ndarray of int, shape (rows,)
        Numbered from 0.
    weights : ndarray of shape (rows,)
        A pair of rows counts by the product of their weights.
    by_size : bool
        Weight each fold by the inverse of its AUC's variance under the null hypothesis. Otherwise folds count alike.

    References
    ----------
    DeLong ER, DeLong DM, Clarke-Pearson DL (1988). Comparing the areas under two or more correlated receiver operating
    characteristic curves: a nonparametric approach. Biometrics 44:837-845.
    """
    n_folds = int(fold.max(initial=0)) + 1
    classes = [
        _class_auc(actual == code, probabilities[:, code], fold, weights, n_folds)
        for code in ranked_classes(probabilities.shape[1])
    ]

    sum_of_aucs = np.zeros(n_folds)
    n_scored_classes = np.zeros(n_folds)
    inverse_null_variance = np.zeros(n_folds)
    for one_class in classes:
        sum_of_aucs += one_class.aucs
        n_scored_classes[one_class.has_pairs] += 1
        inverse_null_variance += one_class.inverse_null_variance

    fold_weights = inverse_null_variance if by_size else np.where(n_scored_classes > 0, 1.0, 0.0)
    influence = np.zeros(len(actual))
    if not fold_weights.any():
        return FoldwiseAuc(np.nan, influence, fold_weights)

    for one_class in classes:
        if one_class.has_pairs.any():
            # Centre on the mean AUC over folds. Centred on its own fold's AUC, a lone case would have no influence.
            mean_auc = np.average(one_class.aucs, weights=np.where(one_class.has_pairs, fold_weights, 0.0))
            excess_wins = one_class.pairs_won - mean_auc * one_class.pairs
            influence += weights * excess_wins * one_class.share_of_one_pair[fold]

    n_scored_classes = np.maximum(n_scored_classes, 1)
    value = np.average(sum_of_aucs / n_scored_classes, weights=fold_weights)
    # Sums of weights round in their last digits, which must not carry an AUC past 0 or 1.
    return FoldwiseAuc(float(np.clip(value, 0, 1)), influence / n_scored_classes[fold], fold_weights)


def dense_ranks(score: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """Number the distinct scores from 0 in rising order, fold after fold. Tied rows of a fold share a number."""
    order = np.lexsort((score, fold))
    differs_from_previous = np.ones(len(order), dtype=bool)
    differs_from_previous[1:] = (np.diff(score[order]) != 0) | (np.diff(fold[order]) != 0)
    ranks = np.empty(len(order), dtype=int)
    ranks[order] = np.cumsum(differs_from_previous) - 1
    return ranks


def cases_and_controls(
    bins: np.ndarray, is_case: np.ndarray, weights: np.ndarray | None, n_bins: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the total weight of the cases and of the controls in each bin. Without weights, they are counted."""
    # Each bin has two cells side by side, so that one pass fills both.
    cell = 2 * bins + is_case.astype(int)
    controls, cases = np.bincount(cell, weights=weights, minlength=2 * n_bins).reshape(n_bins, 2).T
    return cases, controls


def _class_auc(
    is_case: np.ndarray, score: np.ndarray, fold: np.ndarray, weights: np.ndarray, n_folds: int
) -> _ClassAuc:
    cases, controls = cases_and_controls(fold, is_case, weights, n_folds)
    n_pairs = cases * controls
    has_pairs = n_pairs > 0
    share_of_one_pair = np.divide(1, n_pairs, out=np.zeros(n_folds), where=has_pairs)

    # Ranks and running totals continue from one fold to the next, so the earlier folds' totals are subtracted below.
    # A tie counts as half.
    rank = dense_ranks(score, fold)
    tied_cases, tied_controls = cases_and_controls(rank, is_case, weights, rank.max(initial=0) + 1)
    cases_up_to_rank = tied_cases.cumsum() - tied_cases / 2
    controls_up_to_rank = tied_controls.cumsum() - tied_controls / 2
    cases_up_to_end_of_fold = cases.cumsum()
    controls_before_fold = controls.cumsum() - controls

    controls_below = controls_up_to_rank[rank] - controls_before_fold[fold]
    cases_above = cases_up_to_end_of_fold[fold] - cases_up_to_rank[rank]
    pairs_won = np.where(is_case, controls_below, cases_above)
    won_in_fold = np.bincount(fold, weights=np.where(is_case, weights * pairs_won, 0.0), minlength=n_folds)

    return _ClassAuc(
        pairs_won=pairs_won,
        pairs=np.where(is_case, controls[fold], cases[fold]),
        has_pairs=has_pairs,
        share_of_one_pair=share_of_one_pair,
        aucs=won_in_fold * share_of_one_pair,
        inverse_null_variance=n_pairs / (controls + cases + 1),
    )
