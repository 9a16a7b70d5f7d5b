"""Whole commands in new processes, on every core, as multiples of importing scikit-learn."""

import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.planted import shifted
from benchmarks.timing import duration, print_table, seconds

CONFIGS = Path(__file__).parents[1] / "configs"


def python_seconds(*arguments: object, cwd: Path, rounds: int = 1) -> float:
    command = [sys.executable, *map(str, arguments)]
    return median(
        seconds(lambda: subprocess.run(command, cwd=cwd, check=True, capture_output=True)) for _ in range(rounds)
    )


def gastudy_seconds(*arguments: object, cwd: Path, rounds: int = 1) -> float:
    return python_seconds("-m", "gastudy", *arguments, cwd=cwd, rounds=rounds)


def write_study(folder: Path, rows: int, columns: int) -> Path:
    """A simulated table, and a config of only its path and target."""
    X, y = shifted(rows, columns, 6, 0.6, seed=0)
    pd.DataFrame(X.round(3)).add_prefix("m").assign(outcome=y).to_csv(folder / "table.csv", index=False)
    config = folder / "default.yaml"
    config.write_text("data: {path: table.csv, target: outcome}\n")
    return config


def main() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        default = write_study(folder, 300, 40)
        yardstick = python_seconds("-c", "import sklearn.linear_model", cwd=folder, rounds=7)
        times = {
            '`python -c "import sklearn.linear_model"`': yardstick,
            "`gastudy --help`": gastudy_seconds("--help", cwd=folder, rounds=7),
            "the default study of 300 × 40": gastudy_seconds("run", default, cwd=folder, rounds=3),
        }
        for config in sorted(CONFIGS.glob("*.yaml")):
            times[f"`configs/{config.name}`"] = gastudy_seconds("run", config, cwd=folder, rounds=3)
        rows = ((name, duration(time), f"{time / yardstick:.2f}×") for name, time in times.items())
        print_table("Whole commands, reports included", ["command", "time", "multiple of the import"], rows)

        one, two = (
            gastudy_seconds("run", default, "--set", "evaluation.repeats=55", "--jobs", jobs, cwd=folder)
            for jobs in (1, 2)
        )
        row = "300 × 40, 55 repeats", duration(one), duration(two), f"{one / two:.2f}×"
        print_table("Two jobs against one", ["study", "one job", "two jobs", "ratio"], [row])
