"""Paired differences: the pairs that the user named, then each model against each baseline."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import cache, partial
from itertools import product

from gastudy.evaluation.comparisons import holm, paired_difference
from gastudy.evaluation.estimate import Estimate
from gastudy.evaluation.held_out import HeldOut
from gastudy.evaluation.metrics import accuracy, auc_estimate, brier, net_benefit
from gastudy.outcome.target import Target
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.result_table import Row
from gastudy.study.scoring import Predictions
from gastudy.study.summaries import Filled

COMPARED = {"auc": auc_estimate, "accuracy": accuracy}
OF_NAMED_PAIRS = ("auc", "brier", "net_benefit")


def from_predictions(predictions: Predictions) -> Filled:
    rows = (row for target in predictions.cohort.targets for row in _differences(predictions, target))
    gains = tables.COMPARISONS.frame(rows)
    # The named pairs are one family of tests, and the models against one baseline another.
    families = [gains["baseline"].mask(gains["named"].astype(bool), ""), "metric"]
    yield tables.COMPARISONS, gains.assign(p_adjusted=gains.groupby(families)["p"].transform(holm))


def _differences(predictions: Predictions, target: Target) -> Iterator[Row]:
    held_out = {one.model: one.held_out for one in predictions.tested.values() if one.target == target}
    measures: dict[str, Callable[[HeldOut], Estimate]] = {**COMPARED, "brier": brier}
    if threshold := predictions.benefit_thresholds.get(target.name):
        measures["net_benefit"] = partial(net_benefit, threshold=threshold, code=target.shown_codes[0])
    estimate = cache(lambda model, metric: measures[metric](held_out[model]))

    models, baselines = (
        [name for name in held_out if predictions.roles[name] == role] for role in ("model", "baseline")
    )
    named = list(product(predictions.pairs, OF_NAMED_PAIRS))
    for pair, metric in dict.fromkeys([*named, *product(product(models, baselines), COMPARED)]):
        if metric in measures and all(model in held_out and predictions.supports(model, metric) for model in pair):
            yield {
                **dict(zip(("model", "baseline"), pair, strict=True)),
                "target": target.name,
                "metric": metric,
                **asdict(paired_difference(*(estimate(model, metric) for model in pair))),
                "named": (pair, metric) in named,
                "threshold": threshold if metric == "net_benefit" else None,
            }
