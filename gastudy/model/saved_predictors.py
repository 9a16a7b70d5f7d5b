"""Reading a predictor back from a model file, and refusing one that is damaged."""

from typing import Any, get_args

import numpy as np

from gastudy.model.predictors import Committee, Equation, Link, Member, Network, PlaneNetwork, Predictor, Score
from gastudy.model.scaling import AsinhTransform


def predictor_from_dict(saved: dict[str, Any]) -> Predictor:
    """The inverse of `to_dict`. Raises ValueError if the parts are missing or do not fit together."""
    try:
        is_committee = saved["kind"] == "committee"
        members = [_member_from_dict(member) for member in (saved["members"] if is_committee else [saved])]
        predictor = Committee(members) if is_committee else members[0]
        predictor.predict_proba(np.zeros((2, len(members[0].first_layer()[0]))))
    except (KeyError, TypeError, IndexError) as error:
        raise ValueError(f"a part of the network is missing or of the wrong kind ({error})") from None
    return predictor


def _member_from_dict(saved: dict[str, Any]) -> Member:
    asinh = _asinh_from_dict(saved.get("unskew"))
    if saved["kind"] == "planes":
        return PlaneNetwork(
            weights=_numbers(saved["weights"]),
            offsets=_numbers(saved["offsets"]),
            addresses=_numbers(saved["addresses"]).astype(bool),
            region_shares=_numbers(saved["region_shares"]),
            soft=bool(saved["soft"]),
            asinh=asinh,
        )
    if saved["kind"] == "score":
        cuts, points = (list(map(_numbers, saved[name])) for name in ("cuts", "points"))
        if [len(one) + 1 for one in cuts] != list(map(len, points)):
            raise ValueError("a band's points are missing")
        return Score(
            cuts, [one.astype(int) for one in points], *_numbers([saved["intercept"], saved["slope"]]).tolist()
        )
    if saved["kind"] == "equation":
        intercepts = _numbers(saved["intercepts"])
        return Equation(_numbers(saved["weights"]).reshape(-1, len(intercepts)), intercepts, _numbers(saved["floors"]))
    if saved["kind"] != "network" or saved["link"] not in get_args(Link):
        raise ValueError("it is of an unknown kind")
    layers = [
        (_numbers(layer["weights"]).reshape(-1, len(layer["bias"])), _numbers(layer["bias"]))
        for layer in saved["layers"]
    ]
    return Network(layers, saved["link"], asinh)


def _asinh_from_dict(saved: dict[str, Any] | None) -> AsinhTransform | None:
    return None if saved is None else AsinhTransform(_numbers(saved["centre"]), _numbers(saved["gain"]))


def _numbers(values: Any) -> np.ndarray:
    numbers = np.array(values, dtype=float)
    if not np.isfinite(numbers).all():
        raise ValueError("a weight is not a number")
    return numbers
