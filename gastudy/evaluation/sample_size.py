"""How many patients it takes to develop a model of two classes, by the criteria of Riley and others (2019)."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

# The limits that the criteria's authors recommend; `Needed` says what each is.
SHRINKAGE = 0.9
OPTIMISM = 0.05
RISK_MARGIN = 0.05
# The share of the greatest possible R² that the criteria's authors advise assuming when nothing better is known.
ASSUMED_SHARE_OF_R2 = 0.15

# Rounded as the paper has it, so that the sizes agree with its own.
_NORMAL_QUANTILE = 1.96
# An AUC of 1 would put the classes infinitely far apart.
_HIGHEST_AUC = 0.9999
_QUADRATURE_NODES = 60


class Needed(NamedTuple):
    """The patients that each criterion asks for.

    They keep the shrinkage of the effects within 10%, the optimism in Nagelkerke's R² within 0.05, and the overall
    risk within 5 points.
    """

    shrinkage: int
    optimism: int
    overall_risk: int


def patients_needed(parameters: int, prevalence: float, r2: float) -> Needed:
    """Apply the criteria to this many candidate parameters and an expected Cox-Snell R².

    References
    ----------
    Riley RD, Snell KIE, Ensor J, Burke DL, Harrell FE, Moons KGM, Collins GS (2019). Minimum sample size for developing
    a multivariable prediction model: part II, binary and time-to-event outcomes. Statistics in Medicine 38:1276-1296.
    """

    def patients_for_shrinkage(factor: float) -> int:
        return math.ceil(parameters / ((factor - 1) * math.log(1 - r2 / factor)))

    shrinkage_at_allowed_optimism = r2 / (r2 + OPTIMISM * greatest_r2(prevalence))
    return Needed(
        shrinkage=patients_for_shrinkage(SHRINKAGE),
        optimism=patients_for_shrinkage(shrinkage_at_allowed_optimism),
        overall_risk=math.ceil((_NORMAL_QUANTILE / RISK_MARGIN) ** 2 * prevalence * (1 - prevalence)),
    )


def greatest_r2(prevalence: float) -> float:
    """Return the Cox-Snell R² of a perfect model."""
    null_likelihood_per_patient = prevalence**prevalence * (1 - prevalence) ** (1 - prevalence)
    return 1 - null_likelihood_per_patient**2


def r2_at_auc(auc: float, prevalence: float) -> float:
    """Return the Cox-Snell R² of a calibrated model with this AUC, whose log-odds are normal within each class.

    References
    ----------
    Riley RD, Van Calster B, Collins GS (2021). A note on estimating the Cox-Snell R² from a reported C statistic
    (AUROC) to inform sample size calculations for developing a prediction model with a binary outcome. Statistics in
    Medicine 40:859-864.
    """
    # The distance between the classes' means, in standard deviations.
    separation = math.sqrt(2) * NormalDist().inv_cdf(min(auc, _HIGHEST_AUC))
    nodes, weights = np.polynomial.hermite_e.hermegauss(_QUADRATURE_NODES)

    def expected_log_loss(prior_log_odds: float) -> float:
        """The mean log loss of a patient in the class with these prior log-odds, by Gauss-Hermite quadrature."""
        log_odds_of_other_class = separation * nodes - separation**2 / 2 - prior_log_odds
        return np.average(np.logaddexp(0, log_odds_of_other_class), weights=weights)

    log_odds_of_case = math.log(prevalence / (1 - prevalence))
    case_loss = expected_log_loss(log_odds_of_case)
    control_loss = expected_log_loss(-log_odds_of_case)
    log_loss = prevalence * case_loss + (1 - prevalence) * control_loss
    return 1 - (1 - greatest_r2(prevalence)) * math.exp(2 * log_loss)
