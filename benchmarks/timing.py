"""Timing, and the Markdown tables that the docs hold."""

import time
from collections.abc import Callable, Iterable, Sequence
from statistics import median


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(contestants: Sequence[Callable[[int], object]], rounds: int) -> list[float]:
    """Each contestant is called with the round's number. They take turns, so that a slow spell hits them alike."""
    for contestant in contestants:
        contestant(0)
    times = [[seconds(lambda: contestant(seed)) for contestant in contestants] for seed in range(rounds)]  # noqa: B023
    return [median(column) for column in zip(*times, strict=True)]


def duration(value: float) -> str:
    return f"{value:.3g} s" if value >= 1 else f"{value * 1000:.3g} ms"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header)):
        print("| " + " | ".join(row) + " |")
    for cells in rows:
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
