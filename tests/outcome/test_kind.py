import pytest

from gastudy.errors import InputError
from gastudy.outcome.kind import Need, OutcomeKind
from gastudy.outcome.outputs import with_class_order, with_positive_second
from gastudy.outcome.target import Target

DEATH = Target("death", ("no", "yes"), "yes")
CURE = Target("cure", ("no", "yes"), "no")
STAGE = Target("stage", ("1", "2", "3"), None)


@pytest.mark.parametrize(
    ("targets", "horizons", "unmet"),
    [
        ([DEATH], [], {Need.FOLLOW_UP}),
        ([DEATH], [1, 5], {Need.NO_FOLLOW_UP}),
        ([STAGE], [], {Need.FOLLOW_UP, Need.TWO_CLASSES}),
        ([DEATH, CURE], [], {Need.FOLLOW_UP, Need.ONE_TARGET}),
    ],
)
def test_an_outcome_is_refused_for_any_need_that_it_does_not_meet(targets, horizons, unmet):
    kind = OutcomeKind.of(targets, horizons)
    met = set(Need) - unmet
    kind.require(*met, refusal="wrongly refused")
    for need in unmet:
        with pytest.raises(InputError, match="does not suit"):
            kind.require(*met, need, refusal="does not suit")


@pytest.mark.parametrize(("targets", "horizons"), [([DEATH, STAGE], []), ([DEATH, CURE], [5])])
def test_several_targets_must_be_plain_labels(targets, horizons):
    OutcomeKind.of(targets[-1:], horizons).require_supported(refusal="wrongly refused")
    with pytest.raises(InputError, match="one at a time"):
        OutcomeKind.of(targets, horizons).require_supported(refusal="one at a time")


def test_several_labels_have_the_positive_class_second_whatever_order_is_declared():
    labels = with_class_order(with_positive_second([DEATH, CURE]), {"death": ["yes"], "cure": ["no"]})
    assert [target.positive_code for target in labels] == [1, 1]


def test_a_lone_target_has_its_classes_in_the_declared_order():
    assert with_positive_second([CURE]) == (CURE,)
    (stage,) = with_class_order([STAGE], {"stage": ["3", "4"]})
    assert stage.classes == ("3", "1", "2")
