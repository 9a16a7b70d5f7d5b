"""What the features cost: those derived from others, and those of one panel."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from gastudy.data.cohort.schema import lineage
from gastudy.errors import InputError


def with_derived(costs: Mapping[str, Any], derive: Mapping[str, str]) -> dict[str, Any]:
    """``data.costs``, with each derived column in the bundle of every test that it is made from."""
    if not derive:
        return dict(costs)
    bundles = {
        name: price if isinstance(price, dict) else {"cost": price, "columns": [name]} for name, price in costs.items()
    }
    for name, count in Counter(column for bundle in bundles.values() for column in bundle["columns"]).items():
        if count > 1:
            raise InputError(f"data.costs prices '{name}' twice. Give it one price, or put it in one bundle.")
    sources = {name: set(lineage(name, derive)[1:]) for name in derive}
    return {
        test: bundle
        | {"columns": [*bundle["columns"], *(name for name in derive if sources[name] & set(bundle["columns"]))]}
        | {"shared": True}
        for test, bundle in bundles.items()
    }


def costs_within(costs: dict[str, Any], features: Collection[str]) -> dict[str, Any]:
    """The prices of these features alone; a bundle keeps its price as long as one of its columns remains."""
    features, kept = set(features), {}
    for name, price in costs.items():
        if not isinstance(price, dict):
            if name in features:
                kept[name] = price
        elif columns := [column for column in price["columns"] if column in features]:
            kept[name] = price | {"columns": columns}
    return kept
