"""From a reference model to fitted pathways: the tests worth searching, the search, and each stage's risks."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from gastudy.learning.classifiers.pathway.search import PathwaySearch, Plan, Tests, attenuation
from gastudy.learning.evolution.loop import Evolution
from gastudy.learning.likelihood import Likelihood
from gastudy.learning.panels import PanelRules
from gastudy.learning.reference import ReferenceModel
from gastudy.learning.sample import Sample
from gastudy.learning.selection.agreement import RIDGE, Agreement
from gastudy.model.pathway import Pathway, Stage
from gastudy.model.predictors import Network
from gastudy.model.scaling import asinh_standardised

# Each greedy order offers this many features beside the forced ones, as the largest default panel has.
MOST_CANDIDATES = 20
# The default pathway may fall short of the best by this much quality, which at the prevalence is Youden's index.
SHORTFALL = 0.005
# A stage's risks are fitted to the patients who stop there. All the others count as this many, to steady a small stage.
STEADYING_PATIENTS = 5
# A stage that fewer training patients reach is left out.
FEWEST_TO_REACH = 3
# Keeps the log-odds of a risk finite.
RISK_MARGIN = 1e-9


class Planner:
    """Makes pathways for one sample.

    Attributes
    ----------
    rules : PanelRules
        Where they have no prices, each feature costs 1.
    positive : int
        The code of the class that risks are of.
    risks, weights : arrays of shape (rows,)
        The reference's risks and how much each row counts, in a population of `prevalence` if one was given.
    """

    def __init__(self, sample: Sample, rules: PanelRules, positive: int, prevalence: float | None) -> None:
        reference = ReferenceModel.linear(sample)
        soft = sample.outcome.soft
        if soft is not None:
            # A selector's reference has seen more features than are left in the sample.
            reference = replace(reference, probabilities=soft, log_odds=logit(soft.clip(RISK_MARGIN, 1 - RISK_MARGIN)))
        self.sample = sample
        self.rules = rules
        self.positive = positive
        self.reference = reference
        self.columns, self.rescale, self.asinh = asinh_standardised(sample.X)
        self.weights = reference.with_completed_labels(sample).sample_weight[0]
        of_second_class = reference.probabilities[0].clip(RISK_MARGIN, 1 - RISK_MARGIN)
        self.risks = of_second_class if positive == 1 else 1 - of_second_class
        if prevalence is not None:
            # Bayes's rule, for the risks and for how common such a patient is.
            as_case = self.risks * prevalence / self.prevalence
            as_control = (1 - self.risks) * (1 - prevalence) / (1 - self.prevalence)
            self.risks = as_case / (as_case + as_control)
            self.weights = self.weights * (as_case + as_control)

    @property
    def prevalence(self) -> float:
        return float(np.average(self.risks, weights=self.weights))

    def risk_for(self, aim: str, share: float) -> float:
        """The threshold at which the reference expects this "sensitivity" or "specificity" of itself."""
        if aim == "sensitivity":
            return float(np.quantile(self.risks, 1 - share, weights=self.weights * self.risks, method="inverted_cdf"))
        return float(np.quantile(self.risks, share, weights=self.weights * (1 - self.risks), method="inverted_cdf"))

    def search(
        self, thresholds: list[float], max_stages: int, population: int, generations: int, rng: np.random.Generator
    ) -> Evolution:
        """Find the front of pathways that decide about these thresholds."""
        rules = replace(self.rules, max_features=MOST_CANDIDATES + int(self.rules.always.sum()))
        agreement = Agreement(self.reference, self.sample)
        price_options = [False, True] if np.ptp(rules.feature_costs) > 0 else [False]
        orders = [agreement.greedy_order(rules, by_price=by_price, with_products=False) for by_price in price_options]
        is_candidate = rules.always.copy()
        is_candidate[[rules.feature_costs.argmin(), *np.concatenate(orders).astype(int)]] = True
        needs, prices = _needs_and_prices(_priced(rules, is_candidate), is_candidate)
        test_orders = [np.nonzero(needs[order])[1].tolist() for order in orders]
        if len(orders) > 1:
            # The cheapest start of all is among the seeds, so that any budget that can be kept is.
            test_orders.append(np.flatnonzero(needs[rules.feature_costs.argmin()]).tolist() + test_orders[-1])

        self.thresholds = thresholds
        self.searched_columns = np.flatnonzero(is_candidate[self.sample.feature_of_column])
        rows = self.sample.search_rows(rng)
        self._search = PathwaySearch(
            columns=self.columns[np.ix_(rows, self.searched_columns)],
            risks=self.risks[rows],
            weights=self.weights[rows],
            tests=Tests(needs[self.sample.feature_of_column[self.searched_columns]], prices),
            thresholds=np.array(thresholds),
            max_stages=max_stages,
        )
        evolution = self._search.run(test_orders, population, generations, rng)
        self.front = self._search.front()
        return evolution

    def cheapest_as_good_as_any(self, mean_budget: float) -> Pathway:
        """The cheapest pathway that decides nearly as well as the best or, if it costs too much, the best in budget."""
        is_good_enough = self.front.quality >= self.front.quality[-1] - SHORTFALL
        return self._best_of(np.arange(is_good_enough.argmax() + 1), mean_budget)

    def best_within(self, mean_budget: float) -> Pathway:
        """The best pathway whose mean cost on the training rows is no more than this; failing that, the cheapest."""
        return self._best_of(np.arange(len(self.front.genomes)), mean_budget)

    def fixed(self, features: np.ndarray) -> Pathway:
        """One stage, which orders the features under this mask for everybody."""
        is_known = features[self.sample.feature_of_column]
        return self._fitted(Plan(is_known[None], np.zeros(1), np.zeros(1)))

    def mean_cost(self, pathway: Pathway) -> float:
        """On the training rows."""
        last_stage = pathway.walk_complete(self.sample.X).last_stage
        return float(np.average(pathway.costs[last_stage], weights=self.weights))

    def _best_of(self, places_on_front: np.ndarray, mean_budget: float) -> Pathway:
        # Rounding its bounds may take a pathway over the budget, so each is checked as it will be used.
        affordable = places_on_front[self.front.mean_cost[places_on_front] <= mean_budget]
        for place in affordable[:0:-1]:
            pathway = self._of_genome(self.front.genomes[place])
            if self.mean_cost(pathway) <= mean_budget:
                return pathway
        return self._of_genome(self.front.genomes[0])

    def _of_genome(self, genome: np.ndarray) -> Pathway:
        plan = self._search.plan(genome)
        is_known = np.zeros((len(plan.is_known), self.columns.shape[1]), dtype=bool)
        is_known[:, self.searched_columns] = plan.is_known
        return self._fitted(plan._replace(is_known=is_known)).around(self.thresholds)

    def _fitted(self, plan: Plan) -> Pathway:
        """The plan's stages, each with risks that are calibrated on the training patients who stop there."""
        stages = []
        columns = np.empty(0, dtype=int)
        reaches = np.ones(len(self.risks), dtype=bool)
        for position, (is_known, low, high) in enumerate(zip(*plan, strict=True)):
            columns = np.append(columns, np.setdiff1d(np.flatnonzero(is_known), columns))
            weights = self._projection(columns)
            log_odds = self.columns[:, columns] @ weights[:-1] + weights[-1]
            goes_on = reaches & (low <= log_odds) & (log_odds <= high)
            is_last = position == len(plan.is_known) - 1 or goes_on.sum() < FEWEST_TO_REACH
            if not is_last and np.array_equal(goes_on, reaches):
                # A stage that stops nobody would be a visit for nothing, so its tests join the next.
                continue
            slope, intercept = self._calibration(log_odds, stops=reaches if is_last else reaches & ~goes_on)
            calibrated = slope * weights
            calibrated[-1] += intercept
            bounds = (0.0, 1.0) if is_last else [_rounded(expit(slope * bound + intercept)) for bound in (low, high)]
            features = np.isin(np.arange(self.rules.n_features), self.sample.feature_of_column[columns])
            cost = float(self.rules.cost(features[None])[0] if self.rules.has_prices else features.sum())
            stages.append(Stage(columns, self._network(columns, calibrated), bounds[0], bounds[1], cost))
            if is_last:
                break
            reaches = goes_on
        return Pathway(stages, self.positive, self.rules.has_prices)

    def _projection(self, columns: np.ndarray) -> np.ndarray:
        """The weights, with the intercept last, of the log-odds that the search gave to these columns."""
        shares = self.weights / self.weights.sum()
        means = shares @ self.columns[:, columns]
        centred = self.columns[:, columns] - means
        log_odds = logit(self.risks)
        mean_log_odds = shares @ log_odds
        covariances = (shares * log_odds) @ centred
        slopes = np.linalg.solve((centred.T * shares) @ centred + RIDGE * np.eye(len(columns)), covariances)
        unexplained = shares @ np.square(log_odds - mean_log_odds) - slopes @ covariances
        return np.append(slopes, mean_log_odds - slopes @ means) * attenuation(unexplained)

    def _calibration(self, log_odds: np.ndarray, stops: np.ndarray) -> tuple[float, float]:
        """The slope and intercept of a logistic regression of the reference's risks on these log-odds."""
        weights = self.weights * np.where(stops, 1, STEADYING_PATIENTS / len(stops))
        slope, intercept = Likelihood.maximise(log_odds[:, None], self.risks[:, None], weights).coefficients[0]
        # A slope that is not positive would turn the bounds round. Only a stage that tells next to nothing has one.
        return (slope, intercept) if slope > 0 else (1.0, 0.0)

    def _network(self, columns: np.ndarray, weights: np.ndarray) -> Network:
        """In the columns' own units. Its output is the probability of the second class."""
        of_second_class = weights if self.positive == 1 else -weights
        slopes, offsets = self.rescale.of_columns(columns).absorb(of_second_class[None])
        return Network([(slopes.T, offsets)], "sigmoid", self.asinh.of_columns(columns))


def _priced(rules: PanelRules, is_candidate: np.ndarray) -> PanelRules:
    """These rules if any test has a price. Otherwise each candidate is a test that costs 1."""
    if rules.has_prices:
        return rules
    # A test for every feature would take memory by the square of the table's width.
    needs_test = np.equal.outer(np.arange(rules.n_features), np.flatnonzero(is_candidate))
    return replace(rules, needs_test=needs_test.astype(float), prices=np.ones(is_candidate.sum()))


def _needs_and_prices(rules: PanelRules, is_candidate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of the search's tests each feature needs, (features, tests), and their prices. Test 0 is the start."""
    is_in_start = rules.tests_needed(rules.always[None])[0] | (rules.prices == 0)
    is_chosen = rules.tests_needed(is_candidate[None])[0] & ~is_in_start
    needs = np.column_stack([np.ones(rules.n_features), rules.needs_test[:, is_chosen]]) > 0
    return needs, np.append(rules.prices[is_in_start].sum(), rules.prices[is_chosen])


def _rounded(risk: float) -> float:
    """A bound that can be printed as it is: a whole percentage or, near either end, a tenth of one."""
    is_near_an_end = min(risk, 1 - risk) < 0.1
    return round(float(risk), 3 if is_near_an_end else 2)
