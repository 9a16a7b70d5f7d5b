"""Which metrics each event of a target gets in metrics.csv, and in what order. `Event.filed_under` finds them again."""

from typing import NamedTuple

from gastudy.outcome.target import Event, Target

# The `class` cell of a metric that is given once for the whole target.
WHOLE_TARGET = ""

_OF_EVERY_CLASS = ("recall", "precision")
_CALIBRATION_IN_THE_LARGE = ("calibration_intercept", "observed_risk", "expected_risk", "observed_expected")
# These need to know which class is the positive one, which is never guessed.
_DIAGNOSTIC = ("sensitivity", "specificity", "ppv", "npv")
# With two classes, these would only repeat a figure of the whole target or of the other class.
_AGAINST_THE_REST = ("calibration_slope", "auc", "specificity", "npv")


class MetricGroup(NamedTuple):
    """Some metrics of one event, and the `class` cell that they are filed under."""

    event: Event
    filed_under: str
    metrics: tuple[str, ...]


def metric_groups(target: Target, horizon: float | None = None) -> list[MetricGroup]:
    """The metrics of a target's events. In the file they come after the whole target's, such as AUC and accuracy."""
    classes = [Event(target, code, horizon) for code in range(len(target.classes))]

    def for_each_class(metrics: tuple[str, ...]) -> list[MetricGroup]:
        return [MetricGroup(event, event.label, metrics) for event in classes]

    if not target.is_binary:
        return for_each_class(_OF_EVERY_CLASS + _CALIBRATION_IN_THE_LARGE + _AGAINST_THE_REST)

    # Either of two classes gives the same slope.
    slope = MetricGroup(classes[1], WHOLE_TARGET, ("calibration_slope",))
    if target.positive_code is None:
        return [slope, *for_each_class(_OF_EVERY_CLASS + _CALIBRATION_IN_THE_LARGE)]

    of_timing = () if horizon is None else ("c_index",)
    of_positive_class = _CALIBRATION_IN_THE_LARGE + _DIAGNOSTIC + of_timing
    positive = MetricGroup(classes[target.positive_code], WHOLE_TARGET, of_positive_class)
    return [slope, positive, *for_each_class(_OF_EVERY_CLASS)]
