"""What a run says on standard error while it works."""

import shlex
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from statistics import median_low

from rich.progress import BarColumn, Progress, TextColumn

from gastudy.terminal import PlainConsole

_SECONDS_BETWEEN_LINES, _SECONDS_BETWEEN_BARS = 10, 0.2
_FITS_TO_JUDGE = 50


class TimeLeft:
    """The time left, from each model's own pace: models differ a thousandfold in cost."""

    def __init__(self, models: list[str]) -> None:
        self.left = Counter(models)
        self.seconds: dict[str, list[float]] = {model: [] for model in self.left}
        self.worked = 0.0
        self.paces: dict[str, float] = {}

    def add(self, model: str, seconds: float) -> None:
        self.left[model] -= 1
        self.worked += seconds
        timed = self.seconds[model]
        if len(timed) < _FITS_TO_JUDGE:
            timed.append(seconds)
            # A median, since a process's first fits also pay for imports, and the very first has all the rows.
            self.paces[model] = median_low(timed)

    def seconds_left(self, elapsed: float) -> float | None:
        """None until every model has a pace. The work done in `elapsed` tells how many workers there are."""
        if any(left and len(self.seconds[model]) < 2 for model, left in self.left.items()):
            return None
        return sum(left * self.paces[model] for model, left in self.left.items()) / max(self.worked / elapsed, 1)


class Narrator:
    """Progress and notices. A quiet one still gives warnings."""

    def __init__(self, *, quiet: bool) -> None:
        self.console, self.quiet = PlainConsole(stderr=True), quiet

    def say(self, *sentences: str) -> None:
        for text in () if self.quiet else sentences:
            self.warn(text)

    def warn(self, text: str) -> None:
        self.console.print(text, soft_wrap=True)

    @contextmanager
    def following(self, models: list[str], total: int) -> Iterator[Callable[[str, float], None]]:
        """A function to call as each fit ends; `models` names that of every fit to come.

        A terminal gets a bar; a log or a notebook gets a line now and then.
        """
        estimate, started = TimeLeft(models), time.monotonic()
        done, next_line = total - len(models), float(_SECONDS_BETWEEN_LINES)
        next_bar = 0.0
        has_bar = not self.quiet and self.console.is_interactive and not self.console.is_jupyter
        columns = BarColumn(), TextColumn("{task.description}", markup=False)
        # Refreshed by hand, since a thread of its own would keep workers from being forked.
        bar = Progress(*columns, console=self.console, transient=True, redirect_stdout=False, auto_refresh=False)
        task = bar.add_task(f"{done:,} of {total:,} fits", total=total, completed=done)

        def advance(model: str, seconds: float) -> None:
            nonlocal done, next_line, next_bar
            done, elapsed = done + 1, time.monotonic() - started
            estimate.add(model, seconds)
            left = estimate.seconds_left(max(elapsed, 1e-9))
            text = f"{done:,} of {total:,} fits" + (f", about {timedelta(seconds=round(left))} left" if left else "")
            if has_bar and elapsed >= next_bar:
                bar.update(task, completed=done, description=text, refresh=True)
                next_bar = elapsed + _SECONDS_BETWEEN_BARS
            if not has_bar and elapsed >= next_line and done < total:
                self.say(text)
                next_line = elapsed + _SECONDS_BETWEEN_LINES * max(1, elapsed / 50)

        if not has_bar:
            yield advance
            return
        with bar:
            yield advance


def resume_command(path: Path) -> str:
    """The command that finishes a run, ready to paste."""
    return f"gastudy resume {shlex.quote(path.as_posix())}"
