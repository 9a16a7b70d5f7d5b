"""Whole commands in new processes, on every core, as multiples of importing scikit-learn."""

import compileall
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import gastudy
from benchmarks.designs import write_designs
from benchmarks.timing import duration, print_table, seconds

YARDSTICK, ROUNDS = "import sklearn.linear_model", 9
GASTUDY = ["-m", "gastudy"]
# gastudy never forks beside another thread, so this starts its workers as on Windows and macOS.
GASTUDY_WITHOUT_FORK = [
    "-c",
    "import threading; threading.Thread(target=threading.Event().wait, daemon=True).start(); "
    "from gastudy.cli import main; main()",
]


def compile_package() -> None:
    """pip compiles what it installs, scikit-learn included, but not an editable checkout."""
    compileall.compile_dir(Path(gastudy.__file__).parent, quiet=1)


def python_seconds(*arguments: object, cwd: Path) -> float:
    command = [sys.executable, *map(str, arguments)]
    return seconds(lambda: subprocess.run(command, cwd=cwd, check=True, capture_output=True))


def gastudy_seconds(*arguments: object, cwd: Path) -> float:
    return python_seconds(*GASTUDY, *arguments, cwd=cwd)


def main() -> None:
    """The commands take turns, so that a slow spell hits them all alike."""
    compile_package()
    with TemporaryDirectory() as name:
        folder = Path(name)
        configs = write_designs(folder, 300, 40)
        default = configs["default"]
        gastudy_seconds("run", default, "--runs-dir", "first", cwd=folder)
        (run,) = (folder / "first").iterdir()

        def init(turn: int) -> list:
            return [*GASTUDY, "init", shutil.copy(folder / "table.csv", folder / f"{turn}.csv"), "--target", "outcome"]

        def study(design: str) -> Callable[[int], list]:
            return lambda _: [*GASTUDY, "run", configs[design]]

        commands: dict[str, Callable[[int], list]] = {
            f'`python -c "{YARDSTICK}"`': lambda _: ["-c", YARDSTICK],
            "the default study of 300 × 40": study("default"),
            "the same without fork": lambda _: [*GASTUDY_WITHOUT_FORK, "run", default],
            "the same with `--jobs 1`": lambda _: [*GASTUDY, "run", default, "--jobs", 1],
            "the same with 20% blanks and three horizons": study("20% blanks and three horizons"),
            "the same with a pathway as its only model": study("a pathway alone"),
            "`init`": init,
            "`validate`": lambda _: [*GASTUDY, "validate", run, "other.csv"],
            "`export` to a page": lambda turn: [*GASTUDY, "export", run, "--as-is", "--output", f"{turn}.html"],
            "`export` to a workbook": lambda turn: [*GASTUDY, "export", run, "--as-is", "--output", f"{turn}.xlsx"],
            "`predict`": lambda _: [*GASTUDY, "predict", run, "other.csv"],
            "`--help`": lambda _: [*GASTUDY, "--help"],
        }
        turns = [
            [python_seconds(*arguments(turn), cwd=folder) for arguments in commands.values()] for turn in range(ROUNDS)
        ]
        times = dict(zip(commands, map(median, zip(*turns, strict=True)), strict=True))
        yardstick = next(iter(times.values()))
        rows = ((name, duration(time), f"{time / yardstick:.2f}×") for name, time in times.items())
        print_table("Whole commands, reports included", ["command", "time", "multiple of the import"], rows)
