"""What a run says on standard error while it works."""

import shlex
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from rich.progress import BarColumn, Progress, TextColumn

from gastudy.terminal import PlainConsole

_SECONDS_BETWEEN_LINES = 10


class TimeLeft:
    """The time left, from each model's own pace: models differ a thousandfold in cost."""

    def __init__(self, models: list[str]) -> None:
        self.left = Counter(models)
        self.done: Counter[str] = Counter()
        self.seconds = dict.fromkeys(self.left, 0.0)

    def add(self, model: str, seconds: float) -> None:
        self.left[model] -= 1
        self.done[model] += 1
        self.seconds[model] += seconds

    def seconds_left(self, elapsed: float) -> float:
        """Dividing by the work done in `elapsed` allows for any number of workers."""
        worked = sum(self.seconds.values()) or 1e-9
        usual = worked / self.done.total()
        pace = {model: self.seconds[model] / done for model, done in self.done.items()}
        return sum(left * pace.get(model, usual) for model, left in self.left.items()) * elapsed / worked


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
        has_bar = not self.quiet and self.console.is_interactive and not self.console.is_jupyter
        columns = BarColumn(), TextColumn("{task.description}", markup=False)
        bar = Progress(*columns, console=self.console, transient=True, redirect_stdout=False, refresh_per_second=4)
        task = bar.add_task(f"{done:,} of {total:,} fits", total=total, completed=done)

        def advance(model: str, seconds: float) -> None:
            nonlocal done, next_line
            done, elapsed = done + 1, time.monotonic() - started
            estimate.add(model, seconds)
            text = f"{done:,} of {total:,} fits, about {timedelta(seconds=round(estimate.seconds_left(elapsed)))} left"
            bar.update(task, completed=done, description=text)
            if not has_bar and elapsed >= next_line and done < total:
                self.say(text)
                next_line = elapsed + max(_SECONDS_BETWEEN_LINES, elapsed / 5)

        if not has_bar:
            yield advance
            return
        with bar:
            yield advance


def resume_command(path: Path) -> str:
    """The command that finishes a run, ready to paste."""
    return f"gastudy resume {shlex.quote(path.as_posix())}"
