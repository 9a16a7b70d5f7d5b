"""How time and memory grow with the table, on simulated data."""

import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

import gastudy
from benchmarks.commands import compile_package, gastudy_seconds
from benchmarks.designs import DESIGNS, write_designs, write_tables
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


def estimator_seconds(rows: int, columns: int) -> dict[str, float]:
    tuned = {f"`{type(estimator).__name__}`": estimator for estimator in TUNED}
    paper = {f"`{type(estimator).__name__}`, `paper`": estimator for estimator in PAPER}
    return {name: fit_seconds(estimator, rows, columns) for name, estimator in (tuned | paper).items()}


def study_seconds(rows: int, columns: int) -> dict[str, float]:
    """Each design in five folds, once: as a command, and from a Python process that has its imports."""
    once = "evaluation.repeats=1"
    times = {}
    with TemporaryDirectory() as name:
        folder = Path(name)
        for design, config in write_designs(folder, rows, columns).items():
            times[f"{design}: `run`"] = gastudy_seconds("run", config, "--set", once, cwd=folder)
            from_python = partial(gastudy.run_study, config, [once], runs_dir=folder / "runs", quiet=True)
            times[f"{design}: `run_study`"] = seconds(from_python)
    return times


def command_seconds(rows: int, columns: int) -> dict[str, float]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        config = write_designs(folder, rows, columns)["20% blanks"]
        table = DESIGNS["default"]["data"]["path"], "--target", "outcome"
        gastudy_seconds("run", config, "--set", "evaluation.repeats=1", cwd=folder)
        (run,) = (folder / "runs").iterdir()
        commands = {
            "init": table,
            "check": [config],
            "report": [],
            "predict": [run, "other.csv"],
            "validate": [run, "other.csv"],
            "export": [run, "--as-is", "-o", "a.html"],
            **{f"rank-features --method {method}": table for method in ("divergence", "sensitivity", "genetic")},
        }
        return {
            f"`{command}`": gastudy_seconds(*command.split(), *arguments, cwd=folder)
            for command, arguments in commands.items()
        }


def print_by_size(what: str, measure: Callable[[int, int], dict[str, float]]) -> None:
    compile_package()
    by_size = [measure(*size) for size in SIZES]
    rows = []
    for name in by_size[0]:
        times = [of_size[name] for of_size in by_size]
        growth = max(times[1] / times[0], times[2] / times[1])
        cells = ["refused" if np.isnan(time) else duration(time) for time in times]
        rows.append([name, *cells, "" if np.isnan(growth) else f"{growth:.1f}×"])
    sizes = (f"{n_rows:,} × {n_columns:,}" for n_rows, n_columns in SIZES)
    print_table("Time by size of table", [what, *sizes, "worst cost of 10× the rows"], rows)


def large_fit(estimator: BaseEstimator) -> tuple[float, float]:
    """The seconds of one fit on 100,000 × 50, and the process's peak megabytes."""
    time = seconds(lambda: estimator.fit(*shifted(100_000, 50, 6, 0.6, seed=0)))
    return time, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def fits() -> None:
    print_by_size("one fit", estimator_seconds)
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
        results = zip(TUNED, pool.map(large_fit, TUNED), strict=True)
        rows = (
            (f"`{type(estimator).__name__}`", duration(time), f"{peak:.0f} MB") for estimator, (time, peak) in results
        )
        print_table("One default fit on 100,000 × 50", ["estimator", "time", "peak memory of the process"], rows)


def studies() -> None:
    # The first study would otherwise be charged with the imports.
    import_module("gastudy.report.build")
    print_by_size("study", study_seconds)


def commands() -> None:
    print_by_size("command", command_seconds)


def reading() -> None:
    with TemporaryDirectory() as name:
        write_tables(Path(name), 100_000, 50)
        path = Path(name) / "table.csv"
        settings = DataSettings(path=path, target="outcome")
        ours, peer = median_seconds([lambda _: load_cohort(settings), lambda _: pd.read_csv(path)], rounds=5)
        row = duration(ours), duration(peer), f"{ours / peer:.1f}×"
        print_table(
            "Reading a 100,000 × 50 CSV", ["gastudy, with all its checks", "`pandas.read_csv`", "multiple"], [row]
        )
