"""A run folder as the report's sections see it: each table is read once, and its rows are found by name."""

import math
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from gastudy.model.model_card import Measured, ModelCard
from gastudy.outcome.target import Event, Target
from gastudy.report.document import Number
from gastudy.report.names import Names
from gastudy.report.wording import METRICS, percentage
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.folder import ENDED, RunFolder, model_file
from gastudy.study.runfolder.models import load_model, rivals
from gastudy.study.runfolder.result_table import ResultTable, Row


class Run(Names):
    """Look-ups in one run folder. Filters are keywords, with `class_` for the column `class`."""

    def __init__(self, folder: RunFolder) -> None:
        super().__init__(folder.manifest)
        self.folder = folder
        self.manifest = folder.manifest
        self.config = folder.config
        self.data: Row = dict(folder.manifest["data"])
        self.external: Row | None = dict(folder.manifest["external"]) if folder.manifest["external"] else None
        self.is_frozen = folder.is_validation
        self.evaluation: Row = folder.config["evaluation"]
        self.scheme: Row = folder.manifest["scheme"]
        self.entries: dict[str, Row] = {entry["name"]: dict(entry) for entry in folder.manifest["models"]}
        # What curves and selectors' tables call the target of a network that serves every label.
        self.all_labels = " + ".join(target.name for target in self.targets)
        self.is_finished = folder.manifest["status"] in ENDED
        self._tables: dict[ResultTable, pd.DataFrame] = {}
        self._columns: dict[tuple[ResultTable, str], np.ndarray] = {}

    def frame(self, name: ResultTable, **where: Any) -> pd.DataFrame:
        """Return a table's matching rows."""
        if name not in self._tables:
            self._tables[name] = name.unpacked(self.folder.shareable(name))
        return self._tables[name].take(self._places(name, where)) if where else self._tables[name]

    def rows(self, name: ResultTable, **where: Any) -> list[Row]:
        """Return the matching rows as dictionaries."""
        columns = {column: self._column(name, column) for column in self.frame(name)}
        return [{key: values[place] for key, values in columns.items()} for place in self._places(name, where)]

    def _places(self, name: ResultTable, where: Row) -> np.ndarray:
        """Sections look up hundreds of times, and plain arrays answer ten times as fast as pandas."""
        matches = np.ones(len(self.frame(name)), dtype=bool)
        for column, value in where.items():
            matches &= self._column(name, column.rstrip("_")) == value
        return np.flatnonzero(matches)

    def _column(self, name: ResultTable, column: str) -> np.ndarray:
        if (name, column) not in self._columns:
            self._columns[name, column] = self.frame(name)[column].to_numpy(object, na_value=math.nan)
        return self._columns[name, column]

    def row(self, name: ResultTable, **where: Any) -> Row:
        """Return the first matching row, or an empty dictionary."""
        return next(iter(self.rows(name, **where)), {})

    def mean(self, name: ResultTable, column: str, **where: Any) -> float:
        """Average a column over the fits that were tested, leaving out the all-rows fit."""
        values = [row[column] for row in self.rows(name, **where) if row["repeat"] > 0 and not math.isnan(row[column])]
        return fmean(values) if values else math.nan

    def metric(self, model: str, target: Target, metric: str, class_: str = "", subgroup: str = "") -> Number:
        """Return a held-out metric with its interval; NaN where the run has none."""
        return self._metrics.get((model, target.name, class_, subgroup, metric), Number(math.nan))

    def event_metric(self, model: str, event: Event, metric: str, subgroup: str = "") -> Number:
        """Return a held-out metric of one event against the rest, wherever metrics.csv files it."""
        return self.metric(model, event.target, metric, event.filed_under(metric), subgroup)

    def event_frame(self, table: ResultTable, model: str, event: Event) -> pd.DataFrame:
        """Return a model's rows for one event, from a table with a `class` column, such as the ROC curves."""
        return self.frame(table, model=model, target=event.target.name, class_=event.label)

    def event_rows(self, table: ResultTable, model: str, event: Event) -> list[Row]:
        """Return the same rows as dictionaries."""
        return self.rows(table, model=model, target=event.target.name, class_=event.label)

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
    def rivals(self) -> list[str]:
        """The models among which one is picked."""
        return rivals([entry for entry in self.manifest["models"] if entry["name"] in self.models])

    def rivals_in_words(self) -> str:
        """Name the `rivals`, so that what is said of them is not taken to hold for the references too."""
        others = {self.entries[name]["type"] for name in self.models if name not in self.rivals}
        models = "models" if len(self.rivals) > 1 else "model"
        return f"{models} with a budget" if others - {"column"} else f"fitted {models}" if others else models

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
        return self.row(tables.BEST, target=target.name).get("model")

    def subject(self, target: Target) -> str | None:
        """Return the model that the verdict is about: the best or, as validation patients pick none, the first."""
        if not self.external:
            return self.best(target)
        return next((name for name in self.rivals if not math.isnan(self.metric(name, target, "auc").value)), None)

    @cached_property
    def subjects(self) -> list[tuple[str, Target]]:
        """Each target that has a `subject`, after it."""
        return [(model, target) for target in self.targets if (model := self.subject(target))]

    @cached_property
    def development(self) -> ModelCard | None:
        """What a validated model remembers of its own study."""
        file = model_file(self.folder.path, next(iter(self.entries)))
        return load_model(file).record if self.is_frozen and file.exists() else None

    def offered(self, model: str) -> list[str]:
        """Return the measurements that the config lets a model use."""
        return self.config["models"].get(model, {}).get("features") or self.features

    def is_fixed(self, model: str) -> bool:
        """Whether the model's measurements were given to it, so that they are no finding."""
        settings, entry = self.config["models"].get(model, {}), self.entries[model]
        chooses = entry["select"] or entry["type"] == "score"
        return self.is_frozen or bool(settings.get("column") or (settings.get("features") and not chooses))

    def gives_risks(self, model: str) -> bool:
        """Whether its output is meant as a probability, and not just to rank patients."""
        return bool(self.entries[model].get("probabilities", True))

    def calibration(self, model: str, target: Target) -> dict[str, tuple[Measured, Measured]]:
        """Return the held-out slope and intercept by class, as the model's own file has them."""
        metrics = self.rows(tables.METRICS, model=model, subgroup="")
        return ModelCard("", {}, {}, metrics, [], []).calibration(target)

    def threshold(self, model: str, target: Target) -> Number:
        """Return the mean threshold of the tested fits; NaN if there was none, or it is no probability."""
        if self.is_frozen:
            value = self.entries[model]["threshold"][target.name]
        else:
            value = self.mean(tables.FIT_DETAILS, "threshold", model=model, target=target.name)
        return percentage(value if value is not None and self.gives_risks(model) else math.nan)

    def beats_guessing(self, model: str, target: Target) -> bool:
        """Whether the AUC is above 0.5, allowing for everything that the study tested."""
        return bool(self.row(tables.SIGNAL, model=model, target=target.name).get("beats_chance"))

    def inputs(self, model: str, target: Target) -> Number:
        """Return the mean number of measurements in the tested fits."""
        mean = self.mean(tables.FITS, "n_features", model=model, target=target.name)
        return Number(mean, ".0f" if mean.is_integer() else ".1f")

    def search_auc(self, model: str, target: Target) -> Number:
        """Return the mean AUC that the search gave itself, which is no measure of performance."""
        mean = self.mean(tables.FIT_DETAILS, "search_auc", model=model, target=target.name)
        return Number(mean if model in self.models else math.nan, ".3f")

    def no_information_rate(self, target: Target) -> Number:
        """Return the accuracy of always naming the test rows' commonest class."""
        return Number(self.row(tables.CLASS_COUNTS, target=target.name)["no_information_rate"], ".1%")

    def tested_patients(self, target: Target) -> int:
        """Count the patients with a label who were tested at least once."""
        if not self.folder.has(tables.PREDICTIONS):
            return int(self.frame(tables.CLASS_COUNTS, target=target.name)["test_patients"].sum())
        tests = self.frame(tables.PREDICTIONS, model=self.scored[0], target=target.name)
        return tests.loc[tests["actual"] != "", "group"].nunique()

    def final_features(self, model: str, target: Target) -> list[str]:
        """Return the measurements of the model refitted on all rows."""
        return (self.entries[model]["features"] or {}).get(target.name, [])

    def serves_all_labels(self, model: str) -> bool:
        """Whether one network, with one selection, serves every label of a multi-label study."""
        return self.is_multi_label and len(self.frame(tables.CURVES, model=model, target=self.all_labels)) > 0

    @cached_property
    def _metrics(self) -> dict[tuple[str, ...], Number]:
        numbers: dict[tuple[str, ...], Number] = {}
        for row in self.rows(tables.METRICS):
            # The majority's AUC is exactly 0.5, and needs no interval.
            bounds = (row["low"], row["high"]) if row["low"] != row["high"] else ()
            if row["metric"] in METRICS:
                key = (row["model"], row["target"], row["class"], row["subgroup"], row["metric"])
                numbers[key] = Number(row["value"], METRICS[row["metric"]].spec, *bounds)
        return numbers
