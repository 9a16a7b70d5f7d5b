"""Where to cut risks into groups, and at which times to give a group's numbers at risk."""

import math

import numpy as np

from gastudy.evaluation.curves import quantile_bins

DEFAULT_GROUPS = 3
# A cut between thirds is rounded to the fewest decimals that move at most this share of the rows to another group.
_MOST_MOVED = 0.03
_DECIMALS = range(2, 7)

# A time axis has this many steps, or as near as round steps allow.
_FEWEST_STEPS = 3
_MOST_STEPS = 6
# The steps that a calendar makes round, by a word in the time's unit.
_CALENDAR_STEPS = {"day": (365, 730, 30, 90, 180, 7), "week": (52, 26, 13, 4), "month": (12, 24, 6, 3)}
# Steps may fall short of the horizon by this share, as five steps of 365 days do of 1,826.
_NEARLY = 0.005


def thirds(risks: np.ndarray) -> np.ndarray:
    """The cuts at which the second and the last third begin. Equal risks stay together, so there may be fewer cuts."""
    bins = quantile_bins(risks, DEFAULT_GROUPS)
    return np.array([risks[bins == number].min() for number in np.unique(bins)[1:]])


def round_thirds(risks: np.ndarray) -> np.ndarray:
    """Cuts that give about thirds, at whole percents if the risks are spread widely enough."""
    exact = thirds(risks)
    rising = np.sort(risks)
    for decimals in _DECIMALS:
        nearest = exact.round(decimals)
        # Where many rows share the risk at a cut, rounding up would move them all.
        rounded_down = (np.floor(exact * 10**decimals) / 10**decimals).round(decimals)
        for cuts in (nearest, rounded_down):
            n_moved = np.abs(np.searchsorted(rising, cuts) - np.searchsorted(rising, exact))
            if (n_moved <= _MOST_MOVED * len(risks)).all():
                return cuts
    return exact


def tick_step(horizon: float, unit: str) -> float:
    """A round step for a time axis: one that ends at the horizon if there is one, and else the shortest that fits."""
    calendar = [step for word, steps in _CALENDAR_STEPS.items() if word in unit.casefold() for step in steps]
    magnitude = math.floor(math.log10(horizon))
    decimal = [float(f"{digit}e{power}") for power in (magnitude - 1, magnitude) for digit in (1, 2, 5)]
    for step in [*calendar, *decimal]:
        n_steps = round(horizon / step)
        if _FEWEST_STEPS <= n_steps <= _MOST_STEPS and 0 <= round(1 - n_steps * step / horizon, 9) <= _NEARLY:
            return step
    return min(step for step in decimal if horizon / step < _MOST_STEPS + 1)


def ticks(horizon: float, step: float) -> np.ndarray:
    """The multiples of a step from 0 to the horizon, free of rounding error."""
    n_steps = math.floor(round(horizon / step, 9))
    return np.array([float(f"{number * step:.12g}") for number in range(n_steps + 1)])
