"""How many patients it takes to develop a model of two classes, by the criteria of Riley and others (2019)."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

SHRINKAGE, OPTIMISM, RISK_MARGIN = 0.9, 0.05, 0.05
# Of the greatest possible R², which the criteria's authors advise assuming when nothing better is known.
ASSUMED_SHARE_OF_R2 = 0.15


class Needed(NamedTuple):
    """The patients that each criterion asks for.

    They keep the shrinkage of the effects within 10%, the optimism in Nagelkerke's R² within 0.05, and the overall
    risk within 5 points.
    """

    shrinkage: int
    optimism: int
    overall_risk: int


def patients_needed(parameters: int, prevalence: float, r2: float) -> Needed:
    """Apply the criteria to this many candidate parameters and an expected Cox-Snell R²."""

    def to_shrink_by(factor: float) -> int:
        return math.ceil(parameters / ((factor - 1) * math.log(1 - r2 / factor)))

    return Needed(
        to_shrink_by(SHRINKAGE),
        to_shrink_by(r2 / (r2 + OPTIMISM * greatest_r2(prevalence))),
        math.ceil((1.96 / RISK_MARGIN) ** 2 * prevalence * (1 - prevalence)),
    )


def greatest_r2(prevalence: float) -> float:
    """Return the Cox-Snell R² of a perfect model."""
    return 1 - (prevalence**prevalence * (1 - prevalence) ** (1 - prevalence)) ** 2


def r2_at_auc(auc: float, prevalence: float) -> float:
    """Return the Cox-Snell R² of a calibrated model with this AUC, whose log-odds are normal within each class."""
    gap = math.sqrt(2) * NormalDist().inv_cdf(min(auc, 0.9999))
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    prior = math.log(prevalence / (1 - prevalence))
    case_loss, control_loss = (
        np.average(np.logaddexp(0, gap * nodes - gap**2 / 2 - odds), weights=weights) for odds in (prior, -prior)
    )
    return 1 - (1 - greatest_r2(prevalence)) * math.exp(2 * (prevalence * case_loss + (1 - prevalence) * control_loss))
