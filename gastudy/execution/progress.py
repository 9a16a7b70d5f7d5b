"""What a run says on standard error while it works."""

import shlex
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from rich.progress import BarColumn, Progress, TextColumn

from gastudy.cohort.overview import introduction
from gastudy.study.plan import Fit, Study
from gastudy.terminal import PlainConsole

_SECONDS_BETWEEN_LINES = 10


class Estimate:
    """The time left, from each model's own pace: models differ a thousandfold in cost."""

    def __init__(self, fits: list[Fit]) -> None:
        self.left = Counter(fit.model for fit in fits)
        self.done: Counter[str] = Counter()
        self.seconds = dict.fromkeys(self.left, 0.0)

    def add(self, fit: Fit, seconds: float) -> None:
        self.left[fit.model] -= 1
        self.done[fit.model] += 1
        self.seconds[fit.model] += seconds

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

    def say(self, text: str) -> None:
        if not self.quiet:
            self.warn(text)

    def warn(self, text: str) -> None:
        self.console.print(text, soft_wrap=True)

    def introduce(self, study: Study) -> None:
        """Say how the table was read, while there is still time to stop."""
        for sentence in [*introduction(study.cohort), *(study.external.description["notes"] if study.external else ())]:
            self.say(sentence)

    @contextmanager
    def following(self, fits: list[Fit], total: int) -> Iterator[Callable[[Fit, float], None]]:
        """A function to call as each fit ends. A terminal gets a bar; a log or a notebook gets a line now and then."""
        estimate, started = Estimate(fits), time.monotonic()
        done, next_line = total - len(fits), float(_SECONDS_BETWEEN_LINES)
        has_bar = not self.quiet and self.console.is_interactive and not self.console.is_jupyter
        columns = BarColumn(), TextColumn("{task.description}", markup=False)
        bar = Progress(*columns, console=self.console, transient=True, redirect_stdout=False, refresh_per_second=4)
        task = bar.add_task(f"{done:,} of {total:,} fits", total=total, completed=done)

        def advance(fit: Fit, seconds: float) -> None:
            nonlocal done, next_line
            done, elapsed = done + 1, time.monotonic() - started
            estimate.add(fit, seconds)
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
