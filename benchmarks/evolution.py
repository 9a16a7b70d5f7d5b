"""What evolution buys, on simulated tables: breeding switched off, and evolved starts against random ones."""

import time
from itertools import count

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.planted import OBLIQUE_SHAPES, SHAPES, oblique, planted, shifted
from benchmarks.timing import duration, print_table, seconds
from gastudy import BackpropClassifier, CommitteeClassifier, HyperplaneClassifier
from gastudy.outcome.outcome import Outcome

TRAINING_ROWS, NEW_ROWS, NOISE_COLUMNS = 400, 2000, 8
OBLIQUE_COLUMNS = 20

MODELS = {
    "hyperplane (planes)": lambda seed, **off: HyperplaneClassifier(random_state=seed, **off),
    "backprop (weights)": lambda seed, **off: BackpropClassifier(random_state=seed, **off),
    "committee": lambda seed, **off: CommitteeClassifier(random_state=seed, **off),
}


def new_rows_auc(model: object, X: np.ndarray, y: np.ndarray) -> float:
    return roc_auc_score(y[-NEW_ROWS:], model.predictor_.predict_proba(X[-NEW_ROWS:])[:, 1])


def simulated(shape: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    if shape in OBLIQUE_SHAPES:
        return oblique(shape, TRAINING_ROWS + NEW_ROWS, OBLIQUE_COLUMNS, seed)
    return planted(shape, TRAINING_ROWS + NEW_ROWS, NOISE_COLUMNS, seed)


def on_and_off(name: str, shape: str) -> str:
    aucs = []
    for seed in range(10):
        X, y = simulated(shape, seed)
        models = MODELS[name](seed), MODELS[name](seed, generations=0)
        aucs.append([new_rows_auc(model.fit(X[:-NEW_ROWS], y[:-NEW_ROWS]), X, y) for model in models])
    on, off = np.mean(aucs, axis=0)
    return f"{on:.3f} / {off:.3f} (**{on - off:+.3f}**)"


def starts_at_equal_time(preset: str, table: str) -> list[str]:
    """Random starts get the time that one evolved fit took, and the one with the lowest training error is kept."""
    results = []
    for seed in range(20):
        if table == "shifted, 100 × 65":
            X, y = shifted(100 + NEW_ROWS, 65, 8, 0.6, seed)
        else:
            X, y = simulated(table, seed)
        # `fit` would charge every random start for a model of missing values.
        training = X[:-NEW_ROWS], Outcome(y[:-NEW_ROWS, None]), np.arange(len(y) - NEW_ROWS)
        evolved = BackpropClassifier(preset=preset, init="genetic", epochs=200, random_state=seed)
        allowed = seconds(lambda: evolved.fit_imputed(*training))  # noqa: B023
        deadline, restarts = time.perf_counter() + allowed, []
        for start in count(1000 * seed):
            model = BackpropClassifier(preset=preset, init="random", epochs=200, random_state=start)
            model.fit_imputed(*training)
            if restarts and time.perf_counter() > deadline:
                break
            restarts.append(model)
        best = min(restarts, key=lambda model: model.curves_[-1].best[-1])
        results.append([allowed, len(restarts), new_rows_auc(evolved, X, y), new_rows_auc(best, X, y)])
    allowed, starts, evolved_auc, random_auc = np.array(results).T
    gain = evolved_auc - random_auc
    margin = 2.09 * gain.std(ddof=1) / np.sqrt(len(gain))
    aucs = f"{evolved_auc.mean():.3f}", f"{random_auc.mean():.3f}"
    return [
        preset,
        table,
        duration(allowed.mean()),
        f"{starts.mean():.1f}",
        *aucs,
        f"{gain.mean():+.3f} ± {margin:.3f}",
    ]


def breeding() -> None:
    print_table(
        "AUC with breeding / with the first generation alone, on simulated tables",
        ["table", *MODELS],
        ([shape, *(on_and_off(name, shape) for name in MODELS)] for shape in (*OBLIQUE_SHAPES, *SHAPES)),
    )


def starts() -> None:
    tables = "shifted, 100 × 65", "xor", "interaction"
    print_table(
        "Evolved against random starting weights at equal time, on simulated tables",
        ["preset", "table", "time", "random starts", "AUC, evolved", "AUC, random", "difference, 95%"],
        (starts_at_equal_time(preset, table) for preset in ("tuned", "paper") for table in tables),
    )
