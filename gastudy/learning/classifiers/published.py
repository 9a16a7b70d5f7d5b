"""A published formula for the risk: as it stands, recalibrated, or extended by further features."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

import numpy as np

from gastudy.data.cohort.expressions import Expression
from gastudy.data.cohort.published import PublishedRisk
from gastudy.data.cohort.settings import Names
from gastudy.errors import InputError
from gastudy.learning.classifiers.logistic import LogisticClassifier
from gastudy.learning.likelihood import Likelihood
from gastudy.learning.sample import Sample
from gastudy.model.predictors import Equation


@dataclass(kw_only=True, eq=False, repr=False)
class PublishedClassifier(LogisticClassifier):
    """A published formula for the risk, tested as it stands or [updated](methods.md#a-published-model).

    Parameters
    ----------
    risk : str
        The formula for the positive class's risk, from 0 to 1, in the notation of `data.derive`; required. With
        follow-up, it is the risk by the longest horizon. Its columns need not be features.
    update : {"none", "intercept", "slope"}
        What is refitted on its log-odds: nothing, an intercept, or an intercept and a slope. By default it is `none`,
        or `slope` with `add`.
    add : list of str
        Features that extend the model, each with a coefficient and an odds ratio.
    log, curved : list of str
        The added features that enter as base-2 logarithms, or as splines.
    steps : dict
        The rise in an added feature that its odds ratio is for.
    direction : {"higher", "lower"}
        Which values point to the positive class. With `lower`, the risk is 1 minus the formula. By default it is
        `higher`, and gastudy asks if the AUC is then below 0.5.
    positive : {0, 1}
        The code of the class whose log-odds are the first column of X.

    References
    ----------
    Steyerberg EW, Borsboom GJ, van Houwelingen HC, Eijkemans MJ, Habbema JD (2004). Validation and updating of
    predictive logistic regression models: a study on sample size and shrinkage. Statistics in Medicine 23:2567-2586.
    """

    multi_class: ClassVar = False

    penalty: Literal["none"] = field(default="none", init=False)
    risk: str | None = None
    update: Literal["none", "intercept", "slope"] | None = None
    add: Names | None = None
    direction: Literal["higher", "lower"] | None = None
    positive: int = 1

    def settings(self) -> dict[str, Any]:
        settings = super().settings()
        if settings["add"] and settings["update"] == "none":
            raise InputError("`add` needs at least a new intercept. Set `update` to slope or intercept.")
        return settings | {"update": self._update}

    @property
    def _update(self) -> str:
        return self.update or ("slope" if self.add else "none")

    def comparator(self, model: str) -> PublishedRisk:
        """What a study must read for the model of this name. Raises InputError unless the formula is arithmetic."""
        if not self.risk:
            raise InputError("risk: is required. Type the published formula, such as 1 / (1 + exp(5 - 0.04 * age)).")
        formula = f"1 - ({self.risk})" if self.direction == "lower" else self.risk
        try:
            is_arithmetic = Expression(formula).is_arithmetic
        except ValueError as error:
            raise InputError(f"risk: {error}") from None
        if not is_arithmetic:
            raise InputError("risk: dates, is_known and first_known belong in data.derive. Name that column here.")
        return PublishedRisk(model, formula)

    def describe(self) -> str:
        if self._update == "none":
            return "a published formula, applied as it stands"
        refitted = "intercept and slope" if self._update == "slope" else "intercept"
        description = f"a published formula with a new {refitted}, fitted by logistic regression on its log-odds"
        if not self.add:
            return description
        return f"{description} together with {', '.join(map(self._term_in_words, self.add))}"

    def _term_in_words(self, name: str) -> str:
        term = f"the logarithm of {name}" if name in self._named_logarithms else name
        return f"a restricted cubic spline of {term}" if name in self.curved else term

    def pools_imputations(self) -> bool:
        return self._update != "none"

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> Equation:
        if self._update != "none":
            return super()._train(sample, settings, rng)
        return Equation(weights=np.array([[self._published_slope]]), intercepts=np.zeros(1), floors=np.zeros(1))

    @property
    def _published_slope(self) -> float:
        """An equation gives the log-odds of the second class, which need not be the positive one."""
        return 1.0 if self.positive == 1 else -1.0

    def _maximise(self, design: np.ndarray, sample: Sample, penalty: float) -> Likelihood:
        """To keep the published slope, the log-odds enter as an offset, and come back as a term with no variance."""
        log_odds = sample.X[:, 0]
        if self._update == "slope" or np.ptp(log_odds) == 0:
            return super()._maximise(design, sample, penalty)
        # The design is standardised, so a slope of 1 on the log-odds becomes their standard deviation. They are
        # still its first column, since only constant columns are left out.
        slope = self._published_slope * log_odds.std()
        y_true = (sample.y == 1).astype(float)
        fit = Likelihood.maximise(design[:, 1:], y_true, sample.sample_weight[0], penalty, offset=slope * design[:, :1])
        return replace(
            fit,
            coefficients=np.insert(fit.coefficients, 0, slope, axis=1),
            covariance=np.pad(fit.covariance, (1, 0)),
            design=np.column_stack([design[:, 0], fit.design]),
        )

    def check_features(self, names: Sequence[str]) -> None:
        super().check_features(self.add or [])
