"""The points of the held-out figures."""

import numpy as np

from gastudy.evidence import curves
from gastudy.runfolder import tables
from gastudy.study.records import stacked
from gastudy.study.scoring import Predictions
from gastudy.study.summaries import Filled


def from_predictions(predictions: Predictions) -> Filled:
    shown = [
        (one.key | {"class": one.target.classes[code]}, one, one.held_out.against_rest(code))
        for one in predictions.tested.values()
        for code in one.target.shown_codes
    ]
    for table, draw, x in (
        (tables.ROC, curves.roc_curve, "fpr"),
        (tables.CALIBRATION, curves.calibration_curve, "predicted"),
        (tables.DECISION, curves.decision_curve, "threshold"),
    ):
        yield table, stacked((key | draw(two_classes) for key, _, two_classes in shown), x)
    risks = (
        key
        | {"actual": one.target.classes[actual]}
        | curves.risk_distribution(two_classes.probabilities[one.held_out.actual == actual, 1])
        for key, one, two_classes in shown
        for actual in np.unique(one.held_out.actual)
    )
    yield tables.RISK, stacked(risks, "share")
