"""One simulated cohort, written as the tables and configs of each kind of study whose speed is measured."""

from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from benchmarks.planted import shifted

SIGNAL = [f"m{column}" for column in range(6)]
CLASSES = {"path": "table.csv", "target": "outcome"}
FOLLOW_UP = {"path": "followed.csv", "target": "died", "time": "days", "horizon": [365, 1095, 1825]}
FORMULA = "1 / (1 + exp(0.9 - 0.6 * (m0 + m1 + m2 + m3 + m4)))"

DESIGNS = {
    "default": {"data": CLASSES},
    "20% blanks": {"data": CLASSES | {"path": "table_with_blanks.csv"}},
    "three horizons": {"data": FOLLOW_UP},
    "20% blanks and three horizons": {"data": FOLLOW_UP | {"path": "followed_with_blanks.csv"}},
    "a pathway alone": {"data": CLASSES, "models": {"stepwise": {"type": "pathway"}}},
    "a Cox equation, with blanks": {
        "data": FOLLOW_UP | {"path": "followed_with_blanks.csv"},
        "models": {"equation": {"type": "cox", "features": SIGNAL}},
    },
    "a published formula and a marker": {
        "data": CLASSES,
        "models": {"extended": {"type": "published", "risk": FORMULA, "add": ["m5"]}},
    },
}


def write_tables(folder: Path, rows: int, columns: int) -> None:
    """The table of the default study, and `other.csv`, which is another like it."""
    for seed, name in enumerate(("table.csv", "other.csv")):
        X, y = shifted(rows, columns, len(SIGNAL), 0.6, seed)
        _measurements(X).assign(outcome=y).to_csv(folder / name, index=False)


def write_designs(folder: Path, rows: int, columns: int) -> dict[str, Path]:
    """Each design's config, beside the tables."""
    write_tables(folder, rows, columns)
    _write_follow_up(folder / "followed.csv", rows, columns)
    for name in "table", "followed":
        table = pd.read_csv(folder / f"{name}.csv")
        measurements = table.filter(regex=r"^m\d")
        is_blank = np.random.default_rng(0).random(measurements.shape) < 0.2
        blanked = measurements.mask(is_blank).join(table.drop(columns=measurements.columns))
        blanked.to_csv(folder / f"{name}_with_blanks.csv", index=False)

    configs = {name: folder / f"design_{number}.yaml" for number, name in enumerate(DESIGNS)}
    for name, config in configs.items():
        config.write_text(yaml.safe_dump(DESIGNS[name]))
    return configs


def _write_follow_up(path: Path, rows: int, columns: int) -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    event = rng.exponential(1800 * np.exp(-0.3 * X[:, : len(SIGNAL)].sum(axis=1)))
    censoring = rng.uniform(0, 6000, rows)
    days = np.ceil(np.minimum(event, censoring))
    _measurements(X).assign(days=days, died=(event <= censoring).astype(int)).to_csv(path, index=False)


def _measurements(X: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(X.round(3)).add_prefix("m")
