"""The points of the held-out figures, and what else is told of each class whose probability is spoken of."""

from gastudy.evaluation import curves
from gastudy.evaluation.calibration import recalibration, smooth_calibration
from gastudy.study.records import stacked
from gastudy.study.runfolder import tables
from gastudy.study.scoring import Predictions
from gastudy.study.summaries import Filled


def from_predictions(predictions: Predictions) -> Filled:
    ranked = [
        (one.key | {"class": one.target.classes[code]}, one, one.held_out.against_rest(code))
        for one in predictions.tested.values()
        for code in one.target.shown_codes
    ]
    risks = [(key, one, two_classes) for key, one, two_classes in ranked if one.model not in predictions.rankers]
    for table, draw, x, shown in (
        (tables.ROC, curves.roc_curve, "fpr", ranked),
        (tables.CALIBRATION, curves.calibration_curve, "predicted", risks),
        (tables.SMOOTH_CALIBRATION, smooth_calibration, "predicted", risks),
        (tables.DECISION, curves.decision_curve, "threshold", risks),
    ):
        yield table, stacked((key | draw(two_classes) for key, _, two_classes in shown), x)
    distributions = (
        key | {"actual": name} | curves.risk_distribution(two_classes, one.held_out.actual == actual)
        for key, one, two_classes in risks
        for actual, name in enumerate(one.target.classes)
    )
    yield tables.RISK, stacked(distributions, "share")
    at_thresholds = (
        key | {"threshold": threshold, "metric": metric} | estimate.to_row()
        for key, _, two_classes in risks
        for threshold, metric, estimate in curves.at_thresholds(two_classes)
    )
    yield tables.THRESHOLDS, at_thresholds
    terms = (
        key | {"term": term} | estimate.to_row()
        for key, _, two_classes in risks
        for term, estimate in zip(("intercept", "slope"), recalibration(two_classes), strict=True)
    )
    yield tables.RECALIBRATION, terms
