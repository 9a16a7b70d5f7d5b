import numpy as np
import pytest

from gastudy.evaluation.risk_groups import round_thirds, tick_step, ticks


@pytest.mark.parametrize(
    ("horizon", "unit", "expected"),
    [
        (1826, "days", [0, 365, 730, 1095, 1460, 1825]),
        (3652.5, "Days", [0, 730, 1460, 2190, 2920, 3650]),
        (1234, "days", [0, 200, 400, 600, 800, 1000, 1200]),
        (30, "days", [0, 5, 10, 15, 20, 25, 30]),
        (36, "months", [0, 12, 24, 36]),
        (3, "years", [0, 0.5, 1, 1.5, 2, 2.5, 3]),
        (7, "time", [0, 2, 4, 6]),
        (0.3, "years", [0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3]),
    ],
)
def test_ticks_are_round_in_the_unit_of_the_time(horizon, unit, expected):
    assert ticks(horizon, tick_step(horizon, unit)).tolist() == expected


@pytest.mark.parametrize(
    ("risks", "cuts"),
    [
        (np.linspace(0.02, 0.9, 900), [0.31, 0.61]),
        (np.linspace(0.0012, 0.0071, 900), [0.003, 0.005]),
        (np.repeat([0.121, 0.257, 0.403], 300), [0.25, 0.4]),
        (np.full(900, 0.2), []),
    ],
)
def test_thirds_are_cut_at_the_roundest_risks_that_keep_them(risks, cuts):
    assert round_thirds(risks).tolist() == cuts
