"""A run folder as the report's sections see it: each table is read once, and its rows are found by name."""

import math
import re
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gastudy.errors import InputError
from gastudy.outcome import Target
from gastudy.report.document import Number
from gastudy.report.wording import METRICS
from gastudy.runfolder.folder import RunFolder

Row = dict[str, Any]
# Tables that no report can do without, each with one of its columns. predictions.csv is not among them: it holds
# patients' IDs, so a folder may well be passed on without it.
NEEDED = {
    "metrics": "metric",
    "fits": "n_features",
    "confusion": "count",
    "tables/best": "corrected",
    "tables/class_counts": "test_rows",
    "tables/cohort": "median",
    "tables/fit_details": "search_auc",
    "tables/signal": "beats_chance",
}


class Run:
    """Look-ups in one run folder. Filters are keywords, with `class_` for the column `class`."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.manifest = folder.manifest
        self.config = folder.config
        self.data: Row = folder.manifest["data"]
        self.evaluation: Row = folder.config["evaluation"]
        self.targets = [Target(t["name"], tuple(t["classes"]), t["positive"]) for t in folder.manifest["targets"]]
        self.entries: dict[str, Row] = {entry["name"]: entry for entry in folder.manifest["models"]}
        self.is_multi_label = len(self.targets) > 1
        # What curves and selectors' tables call the target of a network that serves every label.
        self.all_labels = " + ".join(target.name for target in self.targets)
        self.is_finished = folder.manifest["status"] in ("complete", "failed")
        self._tables: dict[str, pd.DataFrame] = {}

    def frame(self, name: str, **where: Any) -> pd.DataFrame:
        """Return the matching rows of a table such as "fits" or "tables/roc"."""
        if name not in self._tables:
            self._tables[name] = self.folder.table(name)
        table = self._tables[name]
        if name in NEEDED and self.manifest["status"] == "complete" and NEEDED[name] not in table:
            raise InputError(
                f"{self.folder.path / name}.csv: missing, or saved in another layout. Restore it from a copy of the "
                "whole run folder, or run the study again."
            )
        if table.empty or not where:
            return table
        matches = [np.asarray(table[column.rstrip("_")]) == value for column, value in where.items()]
        return table[np.logical_and.reduce(matches)]

    def rows(self, name: str, **where: Any) -> list[Row]:
        """Return the matching rows as dictionaries."""
        return self.frame(name, **where).to_dict("records")

    def row(self, name: str, **where: Any) -> Row:
        """Return the first matching row, or an empty dictionary."""
        return next(iter(self.rows(name, **where)), {})

    def mean(self, name: str, column: str, **where: Any) -> float:
        """Average a column over the fits that were tested, leaving out the all-rows fit."""
        table = self.frame(name, **where)
        return math.nan if table.empty else float(table.loc[table["repeat"] > 0, column].mean())

    def metric(self, model: str, target: Target, metric: str, class_: str = "", subgroup: str = "") -> Number:
        """Return a held-out metric with its interval; NaN where the run has none."""
        return self._metrics.get((model, target.name, class_, subgroup, metric), Number(math.nan))

    @cached_property
    def scored(self) -> list[str]:
        """The models, then the baselines, whose fits all succeeded."""
        with_metrics = {key[0] for key in self._metrics}
        return [name for name in self.entries if name in with_metrics]

    @cached_property
    def models(self) -> list[str]:
        """The scored models, without the baselines."""
        return [name for name in self.scored if self.entries[name]["role"] == "model"]

    @cached_property
    def informed(self) -> list[str]:
        """Everything scored that looks at the measurements."""
        return [name for name in self.scored if name != "majority"]

    @cached_property
    def features(self) -> list[str]:
        """The candidate measurements, in the table's order."""
        return [column["name"] for column in self.data["columns"]]

    def best(self, target: Target) -> str | None:
        """Return the model with the highest held-out AUC."""
        return self.row("tables/best", target=target.name).get("model")

    def beats_guessing(self, model: str, target: Target) -> bool:
        """Whether the AUC is above 0.5, allowing for everything that the study tested."""
        return bool(self.row("tables/signal", model=model, target=target.name).get("beats_chance"))

    def inputs(self, model: str, target: Target) -> Number:
        """Return the mean number of measurements in the tested fits."""
        mean = self.mean("fits", "n_features", model=model, target=target.name)
        return Number(mean, ".0f" if mean.is_integer() else ".1f")

    def search_auc(self, model: str, target: Target) -> Number:
        """Return the mean AUC that the search gave itself, which is no measure of performance."""
        mean = self.mean("tables/fit_details", "search_auc", model=model, target=target.name)
        return Number(mean if model in self.models else math.nan, ".3f")

    def no_information_rate(self, target: Target) -> Number:
        """Return the accuracy of always naming the test rows' commonest class."""
        return Number(self.row("tables/class_counts", target=target.name)["no_information_rate"], ".1%")

    def tested_patients(self, target: Target) -> int:
        """Count the patients with a label who were tested at least once."""
        tests = self.frame("predictions", model=self.scored[0], target=target.name)
        if tests.empty:
            return int(self.frame("tables/class_counts", target=target.name)["test_patients"].sum())
        return tests.loc[tests["actual"] != "", "group"].nunique()

    def final_features(self, model: str, target: Target) -> list[str]:
        """Return the measurements of the model refitted on all rows."""
        return (self.entries[model]["features"] or {}).get(target.name, [])

    def serves_all_labels(self, model: str) -> bool:
        """Whether one network, with one selection, serves every label of a multi-label study."""
        return self.is_multi_label and len(self.frame("curves", model=model, target=self.all_labels)) > 0

    def about(self, target: Target) -> str:
        """Return the words that name the label in a caption of a multi-label study."""
        return f" for {target.name}" if self.is_multi_label else ""

    def outcome(self, target: Target, class_: str) -> str:
        """Name a class, by its column where it would say nothing alone, as `yes` or `3` would."""
        if class_ == target.positive and class_.casefold() in ("yes", "true"):
            return target.name
        speaks = len(class_) > 1 and class_.casefold() not in ("yes", "no", "true", "false") and not class_.isdigit()
        return class_ if speaks and not self.is_multi_label else f"{target.name} = {class_}"

    def slug(self, model: str) -> str:
        """Name a model in a file name that LaTeX and links take as it is."""
        return re.sub(r"[^a-z0-9]+", "_", model.lower()).strip("_") or "model"

    def title(self, model: str, target: Target) -> str:
        """Name a model, and in a multi-label study its label."""
        return f"{model}: {target.name}" if self.is_multi_label else model

    @cached_property
    def _metrics(self) -> dict[tuple[str, ...], Number]:
        numbers: dict[tuple[str, ...], Number] = {}
        for row in self.rows("metrics"):
            # The majority's AUC is exactly 0.5, and needs no interval.
            bounds = (row["low"], row["high"]) if row["low"] != row["high"] else ()
            if row["metric"] in METRICS:
                key = (row["model"], row["target"], row["class"], row["subgroup"], row["metric"])
                numbers[key] = Number(row["value"], METRICS[row["metric"]].spec, *bounds)
        return numbers
