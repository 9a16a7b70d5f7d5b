"""A fitted model: what it predicts, and its JSON file. Nothing here needs scikit-learn."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gastudy.data.cohort.later_tables import load_new_rows
from gastudy.data.cohort.schema import Schema
from gastudy.data.cohort.settings import TableSettings
from gastudy.errors import InputError
from gastudy.model import format_1
from gastudy.model.encoder import Encoder
from gastudy.model.model_card import ModelCard
from gastudy.model.predictors import Predictor
from gastudy.model.saved_predictors import predictor_from_dict
from gastudy.outcome.target import Target
from gastudy.storage import read_versioned

FORMAT = 2
NOTICE = "For research only; this is not a medical device."
NO_RECORD = "This file does not say how well it was calibrated; risks assume the training prevalence."


@dataclass(frozen=True)
class Decision:
    """From probabilities to a class: by `threshold` on the positive class of two, or else the likeliest.

    Where neither of two classes is known to be the positive one, the threshold is on the second.
    """

    target: Target
    threshold: float | None
    ties_to: str

    def codes(self, probabilities: np.ndarray) -> np.ndarray:
        """The predicted class code of each row."""
        favoured = self.target.classes.index(self.ties_to)
        if self.threshold is None:
            is_tied = probabilities[:, favoured] == probabilities.max(axis=1)
            return np.where(is_tied, favoured, probabilities.argmax(axis=1))
        positive = self.target.thresholded_code
        margin = probabilities[:, positive] - self.threshold
        return np.select([margin > 0, margin < 0], [positive, 1 - positive], favoured)


@dataclass(frozen=True)
class Part:
    """A predictor with its preprocessing. It serves one target, or all the labels of a multi-label study."""

    encoder: Encoder
    predictor: Predictor
    decisions: tuple[Decision, ...]

    def probabilities(self, features: pd.DataFrame) -> list[np.ndarray]:
        """For each target, an array of shape (rows, classes)."""
        return by_target(self.predictor.predict_proba(self.encoder.transform(features)), len(self.decisions))


def by_target(outputs: np.ndarray, n_targets: int) -> list[np.ndarray]:
    """A predictor's outputs as an array of shape (rows, classes) for each of its targets."""
    return [outputs] if n_targets == 1 else [np.column_stack([1 - output, output]) for output in outputs.T]


@dataclass(frozen=True)
class Model:
    """A model refitted on all the rows of a study, as `load_model` returns it."""

    name: str
    type: str
    notes: tuple[str, ...]
    schema: Schema
    parts: tuple[Part, ...]
    calibrated: bool = False
    # A format 1 file has none.
    record: ModelCard | None = None

    @property
    def features(self) -> list[str]:
        """The columns that a table must have."""
        return list(dict.fromkeys(source for name in self.schema.features for source in self.schema.sources(name)))

    @property
    def targets(self) -> list[Target]:
        """What is predicted, with its classes."""
        return [decision.target for part in self.parts for decision in part.decisions]

    def predict(
        self,
        table: str | Path | pd.DataFrame,
        *,
        sheet: str | None = None,
        encoding: str | None = None,
        data: Mapping[str, Any] | TableSettings | None = None,
    ) -> pd.DataFrame:
        """Predict new patients.

        Parameters
        ----------
        table : path or DataFrame
            Needs the columns in `features`, in any order.
        sheet, encoding : str, optional
            As `data.sheet` and `data.encoding` in a config.
        data : mapping, optional
            How this table differs from the study's, in the keys of a config's `data` section:
            ``{"columns": {"glucose": {"scale": 18}}}``.

        Returns
        -------
        DataFrame
            `row, id, target, predicted, p_<class>..., flags`, with a line for each row and target. Its
            `attrs["notes"]` says which lines of the file were skipped, and which labels were mapped.

        Raises
        ------
        InputError
            If a column is absent, or does not fit the model. It then says what to set.
        """
        said = TableSettings.of(data or {}, sheet=sheet, encoding=encoding)
        new = load_new_rows(table if isinstance(table, pd.DataFrame) else Path(table), self.schema, said)
        frames = []
        for part in self.parts:
            flags = part.encoder.flags(new.features)
            for decision, probabilities in zip(part.decisions, part.probabilities(new.features), strict=True):
                columns = outcome_columns(self.targets, decision.target, decision.codes(probabilities), probabilities)
                identity = {"row": new.rows, "id": new.ids, "target": decision.target.name}
                frames.append(pd.DataFrame(identity | columns | {"flags": flags}))
        predictions = pd.concat(frames).sort_values("row", kind="stable", ignore_index=True)
        predictions.attrs["notes"] = new.notes
        return predictions

    def describe(self) -> list[str]:
        """Sentences that belong beside this model's predictions."""
        sentences = [f"Model '{self.name}' ({self.type}) uses {len(self.features)} of the table's columns."]
        if horizon := self.schema.horizon:
            sentences.append(f"Its risks are of the event by {self.schema.time_in_words(horizon.time)}.")
        for decision in (decision for part in self.parts for decision in part.decisions):
            if decision.threshold is not None:
                label = decision.target.classes[decision.target.thresholded_code]
                sentences.append(f"{decision.target.name}: '{label}' above a probability of {decision.threshold:.3g}.")
        for target in self.targets:
            lead = f"{target.name}: " * (len(self.targets) > 1)
            sentences.append(lead + " ".join(self.record.in_words(target) if self.record else [NO_RECORD]))
        return [*sentences, *self.notes, NOTICE]

    def with_record(self, record: ModelCard) -> "Model":
        """The same model, knowing how it did. It counts as calibrated only if that was measured."""
        return replace(self, record=record, calibrated=all(map(record.is_calibrated, self.targets)))

    def to_dict(self) -> dict[str, Any]:
        """The contents of the model file."""
        content = {
            "format": FORMAT,
            "name": self.name,
            "type": self.type,
            "calibrated": self.calibrated,
            "notes": self.notes,
            "schema": self.schema.to_dict(),
            "parts": [
                {
                    "targets": [
                        {**asdict(decision.target), "threshold": decision.threshold, "ties_to": decision.ties_to}
                        for decision in part.decisions
                    ],
                    "preprocessing": part.encoder.to_dict(),
                    "predictor": part.predictor.to_dict(),
                }
                for part in self.parts
            ],
            "record": self.record and vars(self.record),
        }
        return content | {"sha256": _checksum(content)}

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> "Model":
        """The inverse of `to_dict`."""
        return cls(
            name=content["name"],
            type=content["type"],
            calibrated=content["calibrated"],
            notes=tuple(content["notes"]),
            schema=Schema.from_dict(content["schema"]),
            parts=tuple(map(_read_part, content["parts"])),
            record=ModelCard(**content["record"]) if content.get("record") else None,
        )


def outcome_columns(
    targets: Sequence[Target], target: Target, predicted: np.ndarray, probabilities: np.ndarray
) -> dict[str, Any]:
    """`predicted`, then `p_<class>` for the classes of all the targets: empty for those that `target` lacks."""
    blank: dict[str, Any] = {f"p_{label}": np.nan for other in targets for label in other.classes}
    filled = {f"p_{label}": column for label, column in zip(target.classes, probabilities.T, strict=True)}
    return {"predicted": np.array(target.classes, dtype=object)[predicted]} | blank | filled


def read_model(file: Path) -> Model:
    """Read a model file of any format."""
    content = read_versioned(file, FORMAT)
    try:
        if content.pop("sha256", None) != _checksum(content):
            raise ValueError("its checksum does not match")
        return Model.from_dict(format_1.upgraded(content) if content["format"] == 1 else content)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{file}: damaged, edited or not a model file ({error}). Restore a copy, or run the study again."
        ) from None


def _read_part(saved: dict[str, Any]) -> Part:
    decisions = tuple(
        Decision(
            Target(entry["name"], tuple(entry["classes"]), entry["positive"]), entry["threshold"], entry["ties_to"]
        )
        for entry in saved["targets"]
    )
    return Part(Encoder.from_dict(saved["preprocessing"]), predictor_from_dict(saved["predictor"]), decisions)


def _checksum(content: dict[str, Any]) -> str:
    """A changed digit leaves valid JSON and wrong predictions; this catches it, whatever the file's layout."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
