"""What the features cost: those derived from others, and those of one panel."""

from collections import Counter
from collections.abc import Collection, Mapping

from gastudy.data.cohort.schema import lineage
from gastudy.data.cohort.settings import Bundle
from gastudy.errors import InputError

# An entry of ``data.costs``: one column's cost, or a test that yields several columns.
Price = float | Bundle[str]


class SharedBundle(Bundle[str]):
    """A bundle whose columns may be in other bundles too, as a ratio of two tests' results is in both."""

    shared: bool


def with_derived(costs: Mapping[str, Price], derive: Mapping[str, str]) -> dict[str, Price]:
    """``data.costs``, with each derived column in the bundle of every test that it is made from."""
    if not derive:
        return dict(costs)
    bundles = {name: _as_bundle(name, price) for name, price in costs.items()}
    _refuse_two_prices(bundles.values())
    sources_of = {name: set(lineage(name, derive)[1:]) for name in derive}
    prices: dict[str, Price] = {}
    for test, bundle in bundles.items():
        derived = [name for name, sources in sources_of.items() if sources.intersection(bundle["columns"])]
        prices[test] = SharedBundle(cost=bundle["cost"], columns=[*bundle["columns"], *derived], shared=True)
    return prices


def costs_within(costs: Mapping[str, Price], features: Collection[str]) -> dict[str, Price]:
    """The prices of these features alone. A bundle keeps its price as long as one of its columns remains."""
    wanted = set(features)
    kept: dict[str, Price] = {}
    for name, price in costs.items():
        if isinstance(price, dict):
            bundle = price.copy()
            bundle["columns"] = [column for column in price["columns"] if column in wanted]
            if bundle["columns"]:
                kept[name] = bundle
        elif name in wanted:
            kept[name] = price
    return kept


def _as_bundle(name: str, price: Price) -> Bundle[str]:
    if isinstance(price, dict):
        return price
    return {"cost": price, "columns": [name]}


def _refuse_two_prices(bundles: Collection[Bundle[str]]) -> None:
    n_prices: Counter[str] = Counter()
    for bundle in bundles:
        n_prices.update(bundle["columns"])
    for name, count in n_prices.items():
        if count > 1:
            raise InputError(f"data.costs prices '{name}' twice. Give it one price, or put it in one bundle.")
