"""Testing a saved model on a new labelled table. Nothing is fitted, and the development table is not needed."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.settings import TableSettings
from gastudy.data.intake import load_labelled
from gastudy.errors import InputError
from gastudy.evaluation.schemes.external import require_two_classes
from gastudy.model.model import Model
from gastudy.model.predictors import Score
from gastudy.storage import write_json
from gastudy.study.cards import card_tables
from gastudy.study.cohort_table import cohort_table
from gastudy.study.horizon import check_horizon
from gastudy.study.manifest import blank_manifest, stamp
from gastudy.study.records import stacked
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.folder import MANIFEST
from gastudy.study.runfolder.result_table import Row
from gastudy.study.runfolder.store import FitStore, create_run_folder, write_model, write_table
from gastudy.study.scoring import Predictions, prediction_lines, score
from gastudy.study.summaries import Frames, assess
from gastudy.study.summaries.cards import observed_by_total
from gastudy.study.summaries.patients import tested_counts
from gastudy.study.summaries.trials import trial_rows

SCHEME = {
    "cross_validated": False,
    "by_centre": False,
    "words": "a validation table",
    "method": "The saved model was applied to the validation patients as it stood, with no refitting.",
}


@dataclass(frozen=True, eq=False)
class Validation:
    """A model, and the patients to test it on as they were read by what the user `said` of their table."""

    model: Model
    cohort: Cohort
    said: TableSettings

    @classmethod
    def of(cls, model: Model, table: Path, said: TableSettings) -> "Validation":
        """Read the table, and refuse one that cannot validate the model."""
        cohort = load_labelled(table, model.schema, said)
        check_horizon(cohort, is_settled=True)
        require_two_classes(cohort)
        developed_on = model.record.data if model.record else {}
        if all(cohort.description[key] == developed_on.get(key) for key in ("sha256", "sheet")):
            # One file may hold both cohorts, told apart by `where`.
            development = load_labelled(table, model.schema, TableSettings(sheet=said.sheet))
            if shared := len(set(cohort.rows) & set(development.rows)):
                raise InputError(
                    f"{table.name}: the model was developed on {shared:,} of these very rows, so its scores there "
                    "would flatter it. Give other patients; the report of its own run has its held-out scores."
                )
        return cls(model, cohort, said)

    def write(self, runs_dir: Path) -> Path:
        """Score the patients, and write a run folder."""
        manifest = self._manifest()
        frames = self._tables()
        path = create_run_folder(runs_dir, manifest, lambda _: yaml.safe_dump(self._config(), allow_unicode=True))
        FitStore(path).discard()
        manifest["tables"] = {table.name: write_table(path, table, [frame]) for table, frame in frames.items()}
        write_model(path, self.model)
        write_json(path / MANIFEST, stamp(manifest, "complete"))
        return path

    def _tables(self) -> Frames:
        model, cohort, record = self.model, self.cohort, self.model.record
        key, scores = {"model": model.name, "repeat": 1, "fold": 1}, score(model.parts, cohort)
        lines = tables.PREDICTIONS.frame(stacked((key | block for block in prediction_lines(scores, cohort)), "row"))
        predictions = Predictions(lines, cohort, {model.name: "model"}, False, 0)
        facts = {name: {"n_features": len(features)} for name, features in self._by_target()["features"].items()}
        fits, confusion = trial_rows(key, cohort, scores, facts)
        tested = tested_counts(cohort, predictions.times_tested)
        developed = pd.DataFrame(record.class_counts if record else [], index=tested.index)
        return (
            assess(predictions)
            | self._cards(predictions)
            | {
                tables.PREDICTIONS: lines,
                tables.FITS: tables.FITS.frame(fits),
                tables.CONFUSION: tables.CONFUSION.frame(confusion),
                tables.CLASS_COUNTS: tables.CLASS_COUNTS.frame(developed.assign(**tested)),
                tables.COHORT: tables.COHORT.frame(record.cohort if record else []),
                tables.EXTERNAL_COHORT: cohort_table(cohort),
            }
        )

    def _cards(self, predictions: Predictions) -> Frames:
        """A points score's card, and the risk that these patients had at each total."""
        rows: defaultdict[str, list[Row]] = defaultdict(list)
        for part in self.model.parts:
            if isinstance(part.predictor, Score):
                tested = predictions.tested[self.model.name, part.decisions[0].target.name]
                X = part.matrix(self.cohort.features)
                card = card_tables(part.predictor, X, part.encoder, tested.target, None)
                card["score_totals"] = list(observed_by_total(tested, card["score_risks"]))
                for name, lines in card.items():
                    rows[f"tables/{name}"] += [tested.key | line for line in lines]
        return {tables.BY_NAME[name]: tables.BY_NAME[name].frame(lines) for name, lines in rows.items()}

    def _by_target(self) -> dict[str, dict[str, Any]]:
        decisions = [(part, decision) for part in self.model.parts for decision in part.decisions]
        return {
            "threshold": {decision.target.name: decision.threshold for _, decision in decisions},
            "features": {decision.target.name: list(part.encoder.features) for part, decision in decisions},
        }

    def _manifest(self) -> dict[str, Any]:
        model, record = self.model, self.model.record
        entry = dict.fromkeys(("preset", "select", "method", "selection")) | (record.entry if record else {})
        entry |= {"name": model.name, "role": "model", "type": model.type, "calibrated": model.calibrated}
        return blank_manifest(f"Validation of {model.name}", self.said.note, self.cohort) | {
            "frozen": True,
            "scheme": SCHEME,
            "models": [entry | self._by_target()],
            "data": record.data if record else self._unknown_development(),
            "external": self.cohort.description,
        }

    def _unknown_development(self) -> dict[str, Any]:
        """A format 1 model file says nothing of its patients."""
        data = self.cohort.description
        blank: Row = {key: [] if isinstance(value, list) else None for key, value in data.items()}
        return blank | {"columns": data["columns"]}

    def _config(self) -> dict[str, Any]:
        """What was said of the table, in the shape of a study's config. It is a record, and cannot be run."""
        horizon = self.model.schema.horizon
        return {
            "seed": 0,
            "data": self.said.model_dump(mode="json", exclude_unset=True)
            | ({"horizon": horizon.time} if horizon else {}),
            "evaluation": {"scheme": "external", "repeats": 1, "threshold": None, "permutations": 0, "subgroups": []},
            "baselines": [],
            "models": {self.model.name: {"type": self.model.type}},
        }
