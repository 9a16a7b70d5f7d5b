"""What a run says on standard error while it works."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from statistics import median_low

from rich.progress import BarColumn, Progress, TextColumn

from gastudy.shell import command_line
from gastudy.terminal import PlainConsole

_SECONDS_BETWEEN_BARS = 0.2
_SECONDS_BETWEEN_LINES = 10
# After this long the pause between lines grows with the time spent, so that a long run does not flood a log.
_SECONDS_BEFORE_LINES_THIN_OUT = 50
# A model's first fit pays for imports and has all the rows, so the model's pace is not judged from it alone.
_FEWEST_FITS_TO_JUDGE = 2
# Further fits would hardly move the median, and would make it slow to take.
_MOST_FITS_TO_JUDGE = 50

# To be called as each fit ends, with its model and the seconds that it took.
OnFitEnded = Callable[[str, float], None]


class TimeLeft:
    """The time left, from each model's own pace: models differ a thousandfold in cost."""

    def __init__(self, models: list[str]) -> None:
        """`models` names the model of every fit to come."""
        self._fits_left = Counter(models)
        self._timings: dict[str, list[float]] = {model: [] for model in self._fits_left}
        self._seconds_per_fit: dict[str, float] = {}
        self._seconds_worked = 0.0

    def add(self, model: str, seconds: float) -> None:
        """Note that a fit has ended, and how long it took."""
        self._fits_left[model] -= 1
        self._seconds_worked += seconds
        timings = self._timings[model]
        if len(timings) < _MOST_FITS_TO_JUDGE:
            timings.append(seconds)
            # A median, since every process's first fits are slow.
            self._seconds_per_fit[model] = median_low(timings)

    def seconds_left(self, elapsed: float) -> float | None:
        """The estimate after `elapsed` seconds on the clock; None until every model has a pace."""
        work_left = 0.0
        for model, n_fits in self._fits_left.items():
            if n_fits and len(self._timings[model]) < _FEWEST_FITS_TO_JUDGE:
                return None
            work_left += n_fits * self._seconds_per_fit[model]
        n_workers = max(self._seconds_worked / elapsed, 1)
        return work_left / n_workers


class _FitCount:
    """How many of a run's fits are done, and how long that has taken."""

    def __init__(self, models: list[str], total: int) -> None:
        self.total = total
        self.done = total - len(models)
        self.elapsed = 0.0
        self._started = time.monotonic()
        self._time_left = TimeLeft(models)

    def add(self, model: str, seconds: float) -> None:
        self.done += 1
        # Never quite 0, even on a coarse clock, since it is divided by.
        self.elapsed = max(time.monotonic() - self._started, 1e-9)
        self._time_left.add(model, seconds)

    def in_words(self) -> str:
        count = f"{self.done:,} of {self.total:,} fits"
        seconds_left = self._time_left.seconds_left(self.elapsed) if self.elapsed else None
        if not seconds_left:
            return count
        return f"{count}, about {timedelta(seconds=round(seconds_left))} left"


class Narrator:
    """Progress and notices. A quiet one still gives warnings."""

    def __init__(self, *, quiet: bool) -> None:
        self.console = PlainConsole(stderr=True)
        self.quiet = quiet

    def say(self, *sentences: str) -> None:
        """Print each on a line of its own, unless quiet."""
        if self.quiet:
            return
        for sentence in sentences:
            self.warn(sentence)

    def warn(self, text: str) -> None:
        """Print a line, even if quiet."""
        self.console.print(text, soft_wrap=True)

    @contextmanager
    def following(self, models: list[str], total: int) -> Iterator[OnFitEnded]:
        """Show progress: a terminal gets a bar, and a log or a notebook gets a line now and then.

        `models` names the model of every fit to come, and `total` also counts the fits that are done already.
        """
        count = _FitCount(models, total)
        if self.quiet or not self.console.is_interactive or self.console.is_jupyter:
            yield self._in_lines(count)
        else:
            with self._in_a_bar(count) as on_fit_ended:
                yield on_fit_ended

    def _in_lines(self, count: _FitCount) -> OnFitEnded:
        next_line_at: float = _SECONDS_BETWEEN_LINES

        def on_fit_ended(model: str, seconds: float) -> None:
            nonlocal next_line_at
            count.add(model, seconds)
            if count.elapsed >= next_line_at and count.done < count.total:
                self.say(count.in_words())
                pause = _SECONDS_BETWEEN_LINES * max(1, count.elapsed / _SECONDS_BEFORE_LINES_THIN_OUT)
                next_line_at = count.elapsed + pause

        return on_fit_ended

    @contextmanager
    def _in_a_bar(self, count: _FitCount) -> Iterator[OnFitEnded]:
        bar = Progress(
            BarColumn(),
            TextColumn("{task.description}", markup=False),
            console=self.console,
            transient=True,
            redirect_stdout=False,
            # Refreshed by hand, since a thread of its own would keep workers from being forked.
            auto_refresh=False,
        )
        task = bar.add_task(count.in_words(), total=count.total, completed=count.done)
        next_refresh_at = 0.0

        def on_fit_ended(model: str, seconds: float) -> None:
            nonlocal next_refresh_at
            count.add(model, seconds)
            if count.elapsed >= next_refresh_at:
                bar.update(task, completed=count.done, description=count.in_words(), refresh=True)
                next_refresh_at = count.elapsed + _SECONDS_BETWEEN_BARS

        with bar:
            yield on_fit_ended


def resume_command(path: Path) -> str:
    """The command that finishes a run, ready to paste."""
    return command_line("gastudy", "resume", path)
