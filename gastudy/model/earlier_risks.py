"""From a model's risk by the longest horizon to its risks by the earlier ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

# A risk counts as no nearer than this to 0 or 1, so that its cumulative hazard has a finite logarithm.
RISK_MARGIN = 1e-12


class HazardShare(NamedTuple):
    """The share of the next horizon's cumulative hazard that has accrued by this one.

    Its log-odds are `intercept + slope * log(that hazard)`. With proportional hazards the slope is 0. Where effects
    fade it is positive, since the events of patients at high risk then come sooner.
    """

    horizon: float
    intercept: float
    slope: float

    def of(self, later_hazards: np.ndarray) -> np.ndarray:
        """The cumulative hazards by this horizon."""
        return later_hazards * expit(self.intercept + self.slope * np.log(later_hazards.clip(RISK_MARGIN)))


@dataclass(frozen=True)
class EarlierRisks:
    """A model's risks by earlier horizons. Each cumulative hazard is a share of the next, so no risk falls with time.

    Attributes
    ----------
    shares : tuple of HazardShare
        One for each earlier horizon, in rising order. It is empty unless the model has several horizons.
    """

    shares: tuple[HazardShare, ...] = ()

    @classmethod
    def proportional(cls, horizons: Sequence[float], baseline_hazards: np.ndarray) -> Self:
        """For proportional hazards. `baseline_hazards` are cumulative: by these earlier horizons and the longest."""
        ratios = baseline_hazards[:-1] / baseline_hazards[1:].clip(RISK_MARGIN)
        intercepts = logit(ratios.clip(RISK_MARGIN, 1 - RISK_MARGIN)).tolist()
        return cls(tuple(HazardShare(*pair, slope=0.0) for pair in zip(horizons, intercepts, strict=True)))

    @property
    def horizons(self) -> list[float]:
        return [share.horizon for share in self.shares]

    def risks(self, longest: np.ndarray) -> np.ndarray:
        """Given the risks by the longest horizon, (rows,), those by the earlier ones, (rows, horizons)."""
        risks = np.empty((len(longest), len(self.shares)))
        hazards = cumulative_hazards(longest)
        for position in reversed(range(len(self.shares))):
            hazards = self.shares[position].of(hazards)
            risks[:, position] = np.minimum(-np.expm1(-hazards), longest)
        return risks

    def to_list(self) -> list[dict[str, float]]:
        """A form that JSON can hold."""
        return [share._asdict() for share in self.shares]

    @classmethod
    def from_list(cls, saved: list[dict[str, float]]) -> Self:
        """The inverse of `to_list`."""
        return cls(tuple(HazardShare(**share) for share in saved))


def cumulative_hazards(risks: np.ndarray) -> np.ndarray:
    """Minus the logarithm of the chance of no event. With competing events, this is the subdistribution hazard."""
    return -np.log1p(-risks.clip(RISK_MARGIN, 1 - RISK_MARGIN))


def risk_column(horizon: float) -> str:
    """The name of the column that holds the risk by a horizon, as `risk_365`."""
    return f"risk_{horizon:.12g}"
