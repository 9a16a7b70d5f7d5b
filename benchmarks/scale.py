"""How time and memory grow with the table, on simulated data."""

import resource
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

import gastudy
from benchmarks.commands import gastudy_seconds, write_study
from benchmarks.planted import shifted
from benchmarks.timing import duration, median_seconds, print_table, seconds
from gastudy.data.cohort.settings import DataSettings
from gastudy.data.intake import load_cohort

SIZES = (300, 40), (3000, 40), (30_000, 40), (100, 5000)
TUNED = [
    getattr(gastudy, name)(random_state=0)
    for name in sorted(gastudy.__all__)
    if name.endswith(("Classifier", "Selector"))
]
PAPER = [clone(estimator).set_params(preset="paper") for estimator in TUNED if "preset" in estimator.get_params()]


def fit_seconds(estimator: BaseEstimator, rows: int, columns: int) -> float:
    """The mean of three tables where that is quick, since searches stop when they stall. NaN if refused."""
    tables = [
        shifted(rows, columns, 6, 0.6, seed)
        for seed in range(3 if estimator in TUNED and rows <= 3000 and columns <= 40 else 1)
    ]
    try:
        return float(np.mean([seconds(lambda: clone(estimator).fit(*table)) for table in tables]))  # noqa: B023
    except gastudy.InputError:
        return np.nan


def command_seconds(rows: int, columns: int) -> dict[str, float]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        config, table = write_study(folder, rows, columns), ("table.csv", "--target", "outcome")
        times = {
            "`init`": gastudy_seconds("init", *table, cwd=folder),
            "`check`": gastudy_seconds("check", config, cwd=folder),
            "`run`, 5 folds once, one job": gastudy_seconds(
                "run", config, "--set", "evaluation.repeats=1", "--jobs", 1, cwd=folder
            ),
            "`report`": gastudy_seconds("report", cwd=folder),
        }
        (run,) = (folder / "runs").iterdir()
        for command, arguments in {
            "predict": ["other.csv"],
            "validate": ["other.csv"],
            "export": ["--as-is", "-o", "a.html"],
        }.items():
            times[f"`{command}`"] = gastudy_seconds(command, run, *arguments, "--model", "gabp", cwd=folder)
        for method in ("divergence", "sensitivity", "genetic"):
            times[f"`rank-features --method {method}`"] = gastudy_seconds(
                "rank-features", *table, "--method", method, cwd=folder
            )
        return times


def timing_rows() -> Iterator[list[str]]:
    def row(name: str, times: list[float]) -> list[str]:
        growth = max(times[1] / times[0], times[2] / times[1])
        cells = ["refused" if np.isnan(time) else duration(time) for time in times]
        return [name, *cells, "" if np.isnan(growth) else f"{growth:.1f}×"]

    for estimator in TUNED + PAPER:
        name = f"`{type(estimator).__name__}`" + ("" if estimator in TUNED else ", `paper`")
        yield row(name, [fit_seconds(estimator, *size) for size in SIZES])
    by_size = [command_seconds(*size) for size in SIZES]
    for command in by_size[0]:
        yield row(command, [times[command] for times in by_size])


def large_fit(estimator: BaseEstimator) -> tuple[float, float]:
    """The seconds of one fit on 100,000 × 50, and the process's peak megabytes."""
    time = seconds(lambda: estimator.fit(*shifted(100_000, 50, 6, 0.6, seed=0)))
    return time, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def main() -> None:
    header = [
        "one fit, or a command",
        *(f"{rows:,} × {columns:,}" for rows, columns in SIZES),
        "worst cost of 10× the rows",
    ]
    print_table("Time by size of table", header, timing_rows())
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
        results = zip(TUNED, pool.map(large_fit, TUNED), strict=True)
        rows = (
            (f"`{type(estimator).__name__}`", duration(time), f"{peak:.0f} MB") for estimator, (time, peak) in results
        )
        print_table("One default fit on 100,000 × 50", ["estimator", "time", "peak memory of the process"], rows)
    with TemporaryDirectory() as name:
        path = write_study(Path(name), 100_000, 50).with_name("table.csv")
        settings = DataSettings(path=path, target="outcome")
        ours, peer = median_seconds([lambda _: load_cohort(settings), lambda _: pd.read_csv(path)], rounds=3)
        row = duration(ours), duration(peer), f"{ours / peer:.1f}×"
        print_table(
            "Reading a 100,000 × 50 CSV", ["gastudy, with all its checks", "`pandas.read_csv`", "multiple"], [row]
        )
