"""How well pathways decide for what they cost, beside fixed panels and FFTrees in the same folds.

J is held-out sensitivity + specificity − 1, with the threshold at the training prevalence.
"""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import gmean

from benchmarks.fftrees_peer import fftrees
from benchmarks.gabp import GaBp
from benchmarks.panels import Blocks, remembered
from benchmarks.tables import PANEL, Table, splits_of
from benchmarks.timing import print_table
from gastudy import PathwayClassifier
from gastudy.model.encoder import Encoder
from gastudy.model.imputation.imputers import MedianImputer
from gastudy.model.pathway import Pathway

MEAN_SIZES = (2, 3, 4, 5)
FIXED_SIZES = (1, 2, 3, 4, 5, 6)
# The prices are log-normal, and scaled to a mean of 1.
BUDGETS = (0.5, 1, 2, 4, 8)
FIXED_KINDS = ("GA-BP", "linear")
NOISE_TABLES = 100


class Split(NamedTuple):
    """Encoded rows, in which a blank has the training median."""

    seed: int
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    blocks: Blocks

    def youden(self, risks: np.ndarray) -> float:
        is_called = risks >= self.y.mean()
        return is_called[self.y_test == 1].mean() - is_called[self.y_test == 0].mean()

    def tested(self, pathway: Pathway) -> dict[str, float]:
        last_stage, probabilities = pathway.walk_complete(self.X_test)
        return {"J": self.youden(probabilities[:, 1]), "cost": pathway.costs[last_stage].mean()}

    def fitted(self, **settings: object) -> PathwayClassifier:
        model = PathwayClassifier(feature_blocks=self.blocks, random_state=self.seed)
        return model.set_params(**settings).fit(self.X, self.y)


class FixedPanel(NamedTuple):
    features: tuple[str, ...]
    cost: float
    youden: float


def encoded_splits(table: Table) -> Iterator[Split]:
    features, y = table
    for seed, (train, test) in enumerate(splits_of(y)):
        encoder = Encoder.fit(features.iloc[train])
        X = MedianImputer(encoder).fill(encoder.transform(features))
        yield Split(seed, X[train], y[train], X[test], y[test], encoder.blocks)


@remembered
def fixed_panels(split: Split, prices: dict[str, float] | None) -> dict[float | str, FixedPanel]:
    """GA-BP's default panel and its panel at each size or, with prices, its best within each budget."""
    model = GaBp(split.seed, split.blocks, costs=prices).fit(split.X, split.y)
    panels: dict[float | str, tuple[str, ...]] = {}
    if prices is None:
        panels = {size: model.selector.path_[size] for size in FIXED_SIZES}
        panels["default"] = tuple(model.selector.selected_)
    else:
        cheapest, *others = model.selector.tables_["front"]
        for budget in BUDGETS:
            panels[budget] = [cheapest, *(row for row in others if row["cost"] <= budget)][-1]["features"]
    fixed = {}
    for point, panel in panels.items():
        cost = sum(prices[name] for name in panel) if prices else len(panel)
        fixed[point] = FixedPanel(panel, cost, split.youden(model.predict_proba(split.X_test, panel)[:, 1]))
    return fixed


def _results(split: Split, prices: dict[str, float] | None, budgets: dict) -> Iterator[dict[str, object]]:
    """A row for each method and point. A `linear` fixed panel is GA-BP's, with the risks that one stage would give."""
    started = time.process_time()
    bred = split.fitted(costs=prices)
    seconds = time.process_time() - started
    for method, model in {"pathway": bred, "greedy": split.fitted(costs=prices, generations=0)}.items():
        yield {"method": method, "point": "default", "seconds": seconds} | split.tested(model.predictor_)
        for point, budget in budgets.items():
            yield {"method": method, "point": point} | split.tested(model.planner_.best_within(budget))
    for point, panel in fixed_panels(split, prices).items():
        yield {"method": "GA-BP", "point": point, "J": panel.youden, "cost": panel.cost}
        one_stage = bred.planner_.fixed(np.isin(list(split.blocks), panel.features))
        yield {"method": "linear", "point": point} | split.tested(one_stage)


def _means(table: Table, prices: dict[str, float] | None, budgets: dict) -> pd.DataFrame:
    rows = [row for split in encoded_splits(table) for row in _results(split, prices, budgets)]
    return pd.DataFrame(rows).groupby(["method", "point"], sort=False).mean()


def _with_margin(differences: list[float] | pd.Series) -> str:
    return f"{np.mean(differences):+.3f} ± {2 * pd.Series(differences).sem():.3f}"


def _cell(result: pd.Series) -> str:
    return f"{result['J']:.3f} with {result['cost']:.2f}"


def _suite_mean(by_table: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(by_table).groupby(["method", "point"], sort=False).mean()


def _print_curves(title: str, means: pd.DataFrame, points: tuple) -> None:
    methods = ("pathway", "greedy", *FIXED_KINDS)
    rows = [
        [method, *(_cell(means.loc[method, point]) if (method, point) in means.index else "" for point in points)]
        for method in methods
    ]
    print_table(title, ["method", *map(str, points)], rows)


def _gain_at_equal_size(means: pd.DataFrame, kind: str) -> float:
    """Over `MEAN_SIZES`. The fixed panels' J is interpolated to the pathway's held-out mean size."""
    pathways = means.loc["pathway"].loc[list(MEAN_SIZES)]
    fixed = means.loc[kind].loc[list(FIXED_SIZES)]
    return float(np.mean(pathways["J"] - np.interp(pathways["cost"], fixed["cost"], fixed["J"])))


def by_count() -> None:
    by_table = [_means(load(), None, {size: size for size in MEAN_SIZES}) for load in PANEL.values()]
    means = _suite_mean(by_table)
    _print_curves("J with the mean number of measurements", means, (*MEAN_SIZES, "default"))
    gaps = [table.loc["pathway", "default"]["J"] - table.loc["GA-BP", "default"]["J"] for table in by_table]
    ratio = means.loc["pathway", "default"]["cost"] / means.loc["GA-BP", "default"]["cost"]
    rows = [["default pathway against default panel", f"{ratio:.2f} times the measurements, J {_with_margin(gaps)}"]]
    for kind in FIXED_KINDS:
        gains = [_gain_at_equal_size(table, kind) for table in by_table]
        rows.append([f"J over a fixed panel ({kind}) of the same mean size", _with_margin(gains)])
    print_table("Pathways by count; ± is two standard errors over the tables", ["comparison", "result"], rows)


def by_price() -> None:
    by_table = []
    for seed, load in enumerate(PANEL.values()):
        features, y = load()
        draws = np.random.default_rng(seed).lognormal(size=features.shape[1])
        prices = dict(zip(features, (draws / draws.mean()).tolist(), strict=True))
        by_table.append(_means((features, y), prices, {budget: budget for budget in (BUDGETS[0] / 2, *BUDGETS)}))
    means = _suite_mean(by_table)
    _print_curves("J with the mean cost, in mean prices", means, (*BUDGETS, "default"))

    rows = []
    for method in ("pathway", "greedy"):
        curve = means.loc[method].drop("default")
        for kind in FIXED_KINDS:
            fixed = means.loc[kind]
            # The least cost at which the curve reaches each fixed panel's J; unknown where it never does.
            costs = np.interp(fixed["J"], curve["J"].cummax(), curve["cost"], right=np.nan)
            ratios = costs / fixed["cost"].to_numpy()
            rows.append([method, kind, *(f"{ratio:.2f}" for ratio in [*ratios, gmean(ratios)])])
    header = ["method", "panel", *map(str, BUDGETS), "geometric mean"]
    print_table("Mean cost at equal J, as a share of a fixed panel's", header, rows)


def against_fftrees() -> None:
    rows = []
    for name, load in PANEL.items():
        table = load()
        theirs = fftrees(*table).mean()
        for split in encoded_splits(table):
            started = time.process_time()
            model = split.fitted(mean_budget=theirs["tests"])
            ours = split.tested(model.predictor_) | {"seconds": time.process_time() - started}
            rows.append(ours | theirs.add_prefix("their ").to_dict() | {"table": name})
    results = pd.DataFrame(rows).groupby("table").mean()
    print_table(
        "Against FFTrees",
        ["measure", "result"],
        {
            "FFTrees' J and tests": f"{results['their J'].mean():.3f} with {results['their tests'].mean():.2f}",
            "the pathway's": _cell(results.mean()),
            "difference": _with_margin(results["J"] - results["their J"]),
            "times as fast, median and least": "{:.0f}, {:.0f}".format(
                *(results["their seconds"] / results["seconds"]).quantile([0.5, 0])
            ),
        }.items(),
    )


def simulated() -> None:
    """J where the outcome is noise, and the calibration of each stop where it is not."""
    rng = np.random.default_rng(0)
    on_noise = []
    stops = []
    for seed in range(NOISE_TABLES):
        latent = rng.normal(size=(2400, 15)) + 0.5 * rng.normal(size=(2400, 1))
        X = np.column_stack([np.exp(latent[:, :5]), latent[:, 5:10], latent[:, 10:] > 0.5])
        y = (rng.random(len(X)) < expit(latent[:, ::2] @ np.geomspace(1, 0.2, 8) - 1.5)).astype(int)
        shuffled = rng.permutation(y)
        blocks = {f"x{column}": [column] for column in range(15)}
        noise = Split(seed, X[:400], shuffled[:400], X[400:], shuffled[400:], blocks)
        on_noise.append(noise.tested(noise.fitted().predictor_)["J"])

        pathway = Split(seed, X[:400], y[:400], X[400:], y[400:], blocks).fitted().predictor_
        last_stage, probabilities = pathway.walk_complete(X[400:])
        stage = np.array(["1", "2", "3"] + ["later"] * len(pathway.stages))[last_stage]
        side = np.where(probabilities[:, 1] >= y[:400].mean(), "above", "below")
        stops.append(pd.DataFrame({"stage": stage, "side": side, "risk": probabilities[:, 1], "observed": y[400:]}))
    print(f"\nJ on noise: {_with_margin(on_noise)}")
    means = pd.concat(stops).groupby(["stage", "side"]).mean().round(3).reset_index()
    print_table("Risk at each stop, in fresh simulated patients", list(means), means.to_numpy())
