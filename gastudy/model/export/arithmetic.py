"""What each predictor and decision of `model/` computes, as steps."""

from collections.abc import Sequence

import numpy as np

from gastudy.model.export.steps import Steps, Value
from gastudy.model.part import Decision
from gastudy.model.predictors import Equation, Member, Network, PlaneNetwork, Predictor, Score


def probabilities(steps: Steps, predictor: Predictor, columns: Sequence[Value]) -> list[Value]:
    """As `predictor.predict_proba`, for one row of the encoder's matrix."""
    answers = [_respond(steps, member, first_layer(steps, member, columns)) for member in predictor.members]
    return [steps.sum([1 / len(answers)] * len(answers), outputs) for outputs in zip(*answers, strict=True)]


def first_layer(steps: Steps, member: Member, columns: Sequence[Value]) -> list[Value]:
    """The activations that a member responds to. A score has one: its total."""
    weights, offsets = member.first_layer()
    return steps.layer([_term(steps, member, at, value) for at, value in enumerate(columns)], weights.T, offsets)


def decided_code(steps: Steps, decision: Decision, shares: Sequence[Value]) -> Value:
    """As `decision.codes`."""
    favoured = decision.target.classes.index(decision.ties_to)
    if decision.threshold is None:
        order = sorted(range(len(shares)), key=lambda code: code != favoured)
        return steps.of_largest([shares[code] for code in order], order)
    positive = decision.target.thresholded_code
    reaches = steps("at_most" if favoured == positive else "less", decision.threshold, shares[positive])
    return reaches if positive else steps.opposite(reaches)


def _term(steps: Steps, member: Member, column: int, value: Value) -> Value:
    if isinstance(member, Score):
        reached = [steps("at_most", cut, value) for cut in member.cuts[column]]
        return steps.sum(np.diff(member.points[column]), reached, member.points[column][0])
    if isinstance(member, Equation) and member.floors[column] > 0:
        return steps("log2", steps("max", value, member.floors[column]))
    if member.asinh is not None and (gain := member.asinh.gain[column]):
        return steps("asinh", steps.sum([gain], [value], -gain * member.asinh.centre[column]))
    return value


def _respond(steps: Steps, member: Member, activations: list[Value]) -> list[Value]:
    match member:
        case Score():
            return steps.softmax([0, steps.sum([member.slope], activations, member.intercept)])
        case Equation():
            return steps.softmax([0, *activations])
        case PlaneNetwork(soft=True):
            nearness = steps.softmax(steps.layer(activations, member.addresses, np.zeros(len(member.addresses))))
            return [steps.sum(shares, nearness) for shares in member.region_shares.T]
        case PlaneNetwork():
            sides = [steps("at_most", 0, distance) for distance in activations]
            agreeing = steps.layer(sides, np.where(member.addresses, 1, -1), (~member.addresses).sum(axis=1))
            return [steps.of_largest(agreeing, shares.tolist()) for shares in member.region_shares.T]
        case Network():
            for weights, bias in member.layers[1:]:
                activations = steps.layer([steps("tanh", value) for value in activations], weights.T, bias)
            return _link(steps, member, activations)
    raise NotImplementedError(f"{type(member).__name__} has no arithmetic in export/")


def _link(steps: Steps, network: Network, outputs: list[Value]) -> list[Value]:
    def clipped(value: Value, margin: float) -> Value:
        return steps("min", steps("max", value, margin), 1 - margin)

    if network.link == "softmax":
        return steps.softmax(outputs)
    if network.link == "clip_shares":
        pairs = zip(outputs, steps.softmax(outputs), strict=True)
        return steps.shares([steps.sum([1, 1e-9], [clipped(output, 0), share]) for output, share in pairs])
    positive = [steps.sigmoid(output) if network.link == "sigmoid" else clipped(output, 1e-12) for output in outputs]
    return positive if len(positive) > 1 else [steps.opposite(positive[0]), positive[0]]
