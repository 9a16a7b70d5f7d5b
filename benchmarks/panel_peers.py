"""Other ways to choose exactly k features. Each takes scaled training rows and gives a panel for each of SIZES.

A category's indicator columns count as one feature, and are taken or left together.
"""

from collections.abc import Callable

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.svm import l1_min_c

SIZES = (1, 2, 3, 5, 8, 12)
Panels = list[np.ndarray]


def _strengths(weights: np.ndarray, feature: np.ndarray) -> np.ndarray:
    return np.sqrt(np.bincount(feature, weights.ravel() ** 2))


def relaxed_lasso(X: np.ndarray, y: np.ndarray, feature: np.ndarray) -> Panels:
    """The k heaviest features where a fine lasso path first holds k."""
    lasso = LogisticRegression(C=l1_min_c(X, y, loss="log", fit_intercept=False), l1_ratio=1, solver="liblinear")
    lasso.set_params(intercept_scaling=100, random_state=0)
    panels: Panels = []
    for size in SIZES:
        while np.count_nonzero(strengths := _strengths(lasso.fit(X, y).coef_, feature)) < size and lasso.C < 1e3:
            lasso.C *= 1.15
        panels.append(np.argsort(-strengths)[:size])
    return panels


def best_subset(X: np.ndarray, y: np.ndarray, feature: np.ndarray) -> Panels:
    """abess."""
    import abess

    varies = np.ptp(X, axis=0) > 0
    X, feature = X[:, varies], feature[varies]
    group = np.unique(feature, return_inverse=True)[1]
    fits = (abess.LogisticRegression(support_size=[size], group=group).fit(X, y) for size in SIZES)
    return [np.argsort(-_strengths(fit.coef_, feature))[:size] for fit, size in zip(fits, SIZES, strict=True)]


def recursive_elimination(X: np.ndarray, y: np.ndarray, feature: np.ndarray) -> Panels:
    """Drop the lightest features of a ridge fit and fit again: a fifth of them at a time, and one from 20 down."""
    kept, panels = np.unique(feature), {}
    while len(kept):
        panels[len(kept)], columns = kept, np.isin(feature, kept)
        weights = np.zeros(len(feature))
        weights[columns] = LogisticRegression(C=0.1).fit(X[:, columns], y).coef_[0]
        kept = kept[np.argsort(-_strengths(weights, feature)[kept])][: min(len(kept) - 1, max(len(kept) * 4 // 5, 20))]
    return [panels[size] for size in SIZES]


def forward_selection(X: np.ndarray, y: np.ndarray, feature: np.ndarray) -> Panels:
    """Stepwise logistic regression: add the feature with the most significant score test, and fit again."""
    from scipy.stats import chi2

    order, risk = [], np.full(len(y), y.mean())
    widths = np.bincount(feature)
    for _ in range(max(SIZES)):
        root = np.sqrt(risk * (1 - risk))[:, None]
        inside = np.c_[np.ones(len(y)), X[:, np.isin(feature, order)]] * root
        rest = X * root - inside @ np.linalg.lstsq(inside, X * root)[0]
        scores = rest.T @ ((y - risk) / root[:, 0])
        statistics = np.bincount(feature, scores**2 / (np.square(rest).sum(axis=0) + 1e-6))
        for wide in np.flatnonzero(widths > 1):
            block, score = rest[:, feature == wide], scores[feature == wide]
            statistics[wide] = score @ np.linalg.solve(block.T @ block + 1e-6 * np.eye(len(score)), score)
        log_p = chi2.logsf(statistics, widths)
        log_p[order] = np.inf
        order.append(int(log_p.argmin()))
        columns = X[:, np.isin(feature, order)]
        risk = LogisticRegression().fit(columns, y).predict_proba(columns)[:, 1].clip(1e-6, 1 - 1e-6)
    return [np.array(order[:size]) for size in SIZES]


PEERS: dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray], Panels]] = {
    "relaxed lasso": relaxed_lasso,
    "abess": best_subset,
    "recursive elimination": recursive_elimination,
    "forward selection": forward_selection,
}
