"""Whole commands in new processes, on every core, as multiples of importing scikit-learn."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.planted import shifted
from benchmarks.timing import duration, print_table, seconds

YARDSTICK, ROUNDS = "import sklearn.linear_model", 5


def python_seconds(*arguments: object, cwd: Path) -> float:
    command = [sys.executable, *map(str, arguments)]
    return seconds(lambda: subprocess.run(command, cwd=cwd, check=True, capture_output=True))


def gastudy_seconds(*arguments: object, cwd: Path) -> float:
    return python_seconds("-m", "gastudy", *arguments, cwd=cwd)


def write_study(folder: Path, rows: int, columns: int) -> Path:
    """A simulated table, another like it, and a config of only the first one's path and target."""
    for seed, name in enumerate(("table.csv", "other.csv")):
        X, y = shifted(rows, columns, 6, 0.6, seed)
        pd.DataFrame(X.round(3)).add_prefix("m").assign(outcome=y).to_csv(folder / name, index=False)
    config = folder / "default.yaml"
    config.write_text("data: {path: table.csv, target: outcome}\n")
    return config


def write_with_blanks(folder: Path) -> Path:
    """A config of the study's table with a fifth of its measurements missing."""
    table = pd.read_csv(folder / "table.csv")
    blanked = table.mask(np.random.default_rng(0).random(table.shape) < 0.2)
    blanked.assign(outcome=table["outcome"]).to_csv(folder / "blanks.csv", index=False)
    config = folder / "blanks.yaml"
    config.write_text("data: {path: blanks.csv, target: outcome}\n")
    return config


def write_follow_up(folder: Path, rows: int, columns: int) -> tuple[Path, Path]:
    """Two configs of one simulated table: as follow-up with three horizons, and with its status as plain classes."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    event = rng.exponential(1800 * np.exp(-0.3 * X[:, :6].sum(axis=1)))
    censoring = rng.uniform(0, 6000, rows)
    table = pd.DataFrame(X.round(3)).add_prefix("m")
    table.assign(days=np.ceil(np.minimum(event, censoring)), died=1 * (event <= censoring)).to_csv(
        folder / "followed.csv", index=False
    )
    followed = folder / "followed.yaml"
    followed.write_text("data: {path: followed.csv, target: died, time: days, horizon: [365, 1095, 1825]}\n")
    plain = folder / "plain.yaml"
    plain.write_text("data: {path: followed.csv, target: died, drop: [days]}\n")
    return followed, plain


def main() -> None:
    """The commands take turns, so that a slow spell hits them all alike."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        default = write_study(folder, 300, 40)
        gastudy_seconds("run", default, "--runs-dir", "first", cwd=folder)
        (run,) = (folder / "first").iterdir()
        with_blanks = write_with_blanks(folder)
        followed, plain = write_follow_up(folder, 300, 40)
        commands: dict[str, Callable[[int], list]] = {
            "the default study of 300 × 40": lambda _: ["run", default],
            "the same with `--jobs 2`": lambda _: ["run", default, "--jobs", 2],
            "the same with `--jobs 1`": lambda _: ["run", default, "--jobs", 1],
            "the same with 20% of its values missing": lambda _: ["run", with_blanks],
            "a follow-up table of 300 × 40, with three horizons": lambda _: ["run", followed],
            "the same table as plain classes": lambda _: ["run", plain],
            "`init`": lambda turn: [
                "init",
                shutil.copy(folder / "table.csv", folder / f"{turn}.csv"),
                "--target",
                "outcome",
            ],
            "`validate`": lambda _: ["validate", run, "other.csv"],
            "`export` to a page": lambda turn: ["export", run, "--as-is", "--output", f"{turn}.html"],
            "`export` to a workbook": lambda turn: ["export", run, "--as-is", "--output", f"{turn}.xlsx"],
            "`predict`": lambda _: ["predict", run, "other.csv"],
            "`--help`": lambda _: ["--help"],
        }
        turns = [
            [python_seconds("-c", YARDSTICK, cwd=folder)]
            + [gastudy_seconds(*arguments(turn), cwd=folder) for arguments in commands.values()]
            for turn in range(ROUNDS)
        ]
        times = dict(zip([f'`python -c "{YARDSTICK}"`', *commands], map(median, zip(*turns, strict=True)), strict=True))
        yardstick = next(iter(times.values()))
        rows = ((name, duration(time), f"{time / yardstick:.2f}×") for name, time in times.items())
        print_table("Whole commands, reports included", ["command", "time", "multiple of the import"], rows)
