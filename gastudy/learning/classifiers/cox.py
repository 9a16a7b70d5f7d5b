"""Cox regression as a model to publish: hazard ratios, and baseline risks that turn them into a patient's risk."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, cast

import numpy as np
from numpy.typing import ArrayLike

from gastudy.evaluation.proportional_hazards import TimeTrends, trend_test
from gastudy.evaluation.rubin import JointTest
from gastudy.learning.centres import StratifiedRiskSets
from gastudy.learning.classifiers.regression import Maximum, Regression
from gastudy.learning.sample import Sample
from gastudy.model.earlier_risks import EarlierRisks
from gastudy.model.predictors import HazardEquation
from gastudy.model.scaling import Rescale
from gastudy.outcome.cox import CoxFit, PartialLikelihood, RiskSets, fit_cox
from gastudy.outcome.fine_gray import SubdistributionRiskSets, strata_for_weights
from gastudy.outcome.follow_up import FollowUp

# The prior variances of a standardised coefficient among which ridge chooses, from very strong shrinkage to very weak.
RIDGE_VARIANCES = np.logspace(-5, 0, 11)
# The prior variance where a table is too small for inner folds. It expects a hazard ratio of about 1.4 per SD.
UNTUNED_VARIANCE = 0.1
FOLDS = 5


@dataclass(frozen=True)
class CoxMaximum:
    """A Cox fit as a `Maximum`. Its intercept is 0, so that the baseline is a patient with the mean of every term."""

    fit: CoxFit

    @property
    def coefficients(self) -> np.ndarray:
        return np.append(self.fit.coefficients, 0)[None]

    @property
    def covariance(self) -> np.ndarray:
        return np.pad(self.fit.covariance, (0, 1))

    @property
    def log_likelihood(self) -> float:
        return self.fit.likelihood.log_likelihood

    def sandwich(self, groups: np.ndarray) -> np.ndarray:
        influence = np.zeros((groups.max() + 1, len(self.fit.coefficients)))  # (patients, terms)
        np.add.at(influence, groups, self.fit.influence)
        return np.pad(influence.T @ influence, (0, 1))


@dataclass(kw_only=True, eq=False, repr=False)
class CoxClassifier(Regression):
    """Cox regression with its hazard ratios and baseline risks; Fine and Gray's where events compete.

    It needs `data.time`, and uses the follow-up up to the horizon. With `features` and no `select`, it has intervals
    and a check of proportional hazards.

    Parameters
    ----------
    penalty : {"auto", "none", "ridge"}
        As for `logistic`.
    log : list of str
        As for `logistic`.
    curved : list of str
        As for `logistic`.
    steps : dict
        As for `logistic`.
    inputs : {"prespecified", "all", "selected"}
        How the columns of X were chosen.
    feature_blocks : dict or list of lists of int
        Which columns of X make up each of the user's columns.
    random_state : int

    Attributes
    ----------
    has_competing_events_ : bool
        If so, the ratios are of subdistribution hazards.
    censoring_strata_ : int array of shape (rows,)
        The training rows that share an estimate of censoring, which only competing events need.

    References
    ----------
    Cox DR (1972). Regression models and life-tables. Journal of the Royal Statistical Society B 34:187-220.

    Verweij PJM, van Houwelingen HC (1993). Cross-validation in survival analysis. Statistics in Medicine 12:2305-2314.
    """

    method: ClassVar[str] = "Cox regression"
    likelihood: ClassVar[str] = "partial likelihood"
    multi_class: ClassVar[bool] = False
    needs_follow_up: ClassVar[bool] = True

    def describe_on_soft_labels(self) -> str:
        return ""

    def baseline_hazard(self, times: ArrayLike) -> np.ndarray:
        """The cumulative hazard by each time, for a linear predictor of 0. No time may lie past the horizon."""
        return np.mean([likelihood.cumulative_hazard(times) for likelihood in self._likelihoods], axis=0)

    def earlier_risks(self, risks: np.ndarray, follow_up: FollowUp, horizons: Sequence[float]) -> EarlierRisks:
        return EarlierRisks.proportional(horizons, self.baseline_hazard([*horizons, follow_up.horizon]))

    def proportional_hazards_test(self, terms: np.ndarray) -> JointTest | None:
        """The test that these terms' effects do not change with time; None where the fit has no intervals."""
        if self.estimates_ is None:
            return None
        columns = np.flatnonzero(np.isin(self._fitted_terms, self.estimates_.estimated(terms)))
        return trend_test(self._trends, columns) if len(columns) else None

    def _with_labels(self, sample: Sample, rng: np.random.Generator) -> Sample:
        return sample

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> HazardEquation:
        follow_up = _follow_up(sample)
        self.has_competing_events_ = bool(follow_up.had_competing_event.any())
        self.censoring_strata_ = strata_for_weights(sample.X, follow_up)
        self._risk_sets = self._weighted_risk_sets(follow_up, sample.sample_weight[0])

        equation = super()._train(sample, settings, rng)
        # The intercept only centres the linear predictor, and is no estimate.
        self.errors_[-1] = np.nan
        scores = [equation.activations(equation.transform(X))[:, 0] for X in sample.imputations or [sample.X]]
        self._likelihoods = [PartialLikelihood(self._risk_sets, of_imputation) for of_imputation in scores]
        return HazardEquation(**vars(equation), baseline_hazard=float(self.baseline_hazard(follow_up.horizon)))

    def _weighted_risk_sets(self, follow_up: FollowUp, weights: np.ndarray) -> RiskSets:
        """Fine and Gray's risk sets. Without competing events, they equal the risk sets of a Cox regression."""
        return SubdistributionRiskSets(follow_up, self.censoring_strata_, weights)

    def _maximise(self, design: np.ndarray, sample: Sample, penalty: float) -> CoxMaximum:
        return CoxMaximum(fit_cox(design, self._risk_sets, 1 / penalty))

    def _maximise_within(
        self, centres: list[np.ndarray], centred: np.ndarray, sample: Sample, penalty: float
    ) -> CoxMaximum:
        follow_up = _follow_up(sample)
        weights = sample.sample_weight[0]
        strata = [
            (rows, SubdistributionRiskSets(follow_up.take(rows), self.censoring_strata_[rows], weights[rows]))
            for rows in centres
        ]
        risk_sets = StratifiedRiskSets(follow_up.times, follow_up.had_event, weights, strata)
        return CoxMaximum(fit_cox(centred, risk_sets, np.where(centred.any(axis=0), 1 / penalty, 0)))

    def _tells_ratios(self, sample: Sample, rows: np.ndarray) -> bool:
        return bool(self._risk_sets.had_event[rows].any())

    def _interval_method(self, sample: Sample) -> str:
        if sample.repeats_patients:
            return "clustered"
        if self.has_competing_events_ or sample.outcome.weights is not None:
            return "sandwich"
        return "wald"

    def _record_estimates(self, fits: list[Maximum], rescale: Rescale, sample: Sample) -> None:
        """Also keep what `proportional_hazards_test` needs."""
        super()._record_estimates(fits, rescale, sample)
        self._fitted_terms = np.flatnonzero(rescale.varies)
        self._trends = [TimeTrends.of(cast(CoxMaximum, maximum).fit, _follow_up(sample).times) for maximum in fits]

    def _tuned_ridge(self, design: np.ndarray, sample: Sample, rng: np.random.Generator) -> np.ndarray:
        held_out = sample.inner_folds(FOLDS, rng)
        variance = UNTUNED_VARIANCE
        if len(held_out):
            by_fold = [self._held_out_likelihoods(design, sample, is_held_out) for is_held_out in held_out]
            variance = RIDGE_VARIANCES[np.sum(by_fold, axis=0).argmax()]
        return CoxMaximum(fit_cox(design, self._risk_sets, np.where(design.any(axis=0), variance, 0))).coefficients

    def _held_out_likelihoods(self, design: np.ndarray, sample: Sample, is_held_out: np.ndarray) -> list[float]:
        """A fold's cross-validated partial log-likelihood, for each of `RIDGE_VARIANCES`.

        With β fitted on the training rows, it is l(β; all rows) - l(β; training rows), as Verweij and van Houwelingen
        define it. The held-out rows alone would make risk sets that are too small.
        """
        training = self._weighted_risk_sets(_follow_up(sample), np.where(is_held_out, 0, sample.sample_weight[0]))
        gains = []
        start = None
        for variance in RIDGE_VARIANCES:
            fit = fit_cox(design, training, variance, start)
            start = fit.coefficients
            with_all_rows = PartialLikelihood(self._risk_sets, fit.likelihood.scores)
            gains.append(with_all_rows.log_likelihood - fit.likelihood.log_likelihood)
        return gains


def _follow_up(sample: Sample) -> FollowUp:
    return sample.outcome.require_follow_up(
        refusal="Cox regression needs follow-up. Give y as `Outcome.by_horizon(FollowUp(...))`."
    )
