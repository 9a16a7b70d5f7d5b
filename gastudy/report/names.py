"""What a report calls a study's columns, classes and times: the dictionary's labels and units, where it has them."""

import re
from collections.abc import Iterable

from gastudy.data.cohort.schema import Schema
from gastudy.outcome.target import Event, Target
from gastudy.study.runfolder.result_table import Row

# In a condition: a name in backticks, a quoted text, or a bare name.
_TOKEN = re.compile(r"""`([^`]*)`|'[^']*'|"[^"]*"|[^\W\d][\w.]*""")
_SIGNS = {"<=": "≤", ">=": "≥", "==": "=", "!=": "≠"}


class Names:
    """The part of a `Run` that needs only run.json."""

    def __init__(self, manifest: Row) -> None:
        # Format 1 has no schema.
        self.schema = Schema.from_dict(manifest["schema"]) if "schema" in manifest else None
        self.horizon = self.schema.horizon if self.schema else None
        self.targets = [Target(t["name"], tuple(t["classes"]), t["positive"]) for t in manifest["targets"]]
        self.is_multi_label = len(self.targets) > 1

    @property
    def events(self) -> list[Event]:
        """Every yes/no event whose risk is reported."""
        return [event for target in self.targets for event in self.events_of(target)]

    def events_of(self, target: Target) -> list[Event]:
        """The events of one target."""
        return target.events(self.horizon.time if self.horizon else None)

    def label(self, column: str, *, unit: bool = False) -> str:
        """Name a column as the dictionary does."""
        if self.schema is None:
            return column
        return self.schema.label(column) + (
            f" ({self.schema.unit(column)})" if unit and self.schema.unit(column) else ""
        )

    def labels(self, columns: Iterable[str]) -> list[str]:
        """Name several columns."""
        return [self.label(column) for column in columns]

    def about(self, target: Target) -> str:
        """Return the words that name the label in a caption of a multi-label study."""
        return f" for {self.label(target.name)}" if self.is_multi_label else ""

    def outcome(self, target: Target, class_: str) -> str:
        """Name a class, by its column where it would say nothing alone, as `yes` or `3` would."""
        label, by = self.label(target.name), f" by {self.time(self.horizon.time)}" if self.horizon else ""
        if (target.positive or "").casefold() in ("yes", "true") and len(target.classes) == 2:
            return (label if class_ == target.positive else f"no {label}") + by
        speaks = len(class_) > 1 and class_.casefold() not in ("yes", "no", "true", "false") and not class_.isdigit()
        return (class_ if speaks and not self.is_multi_label else f"{label} = {class_}") + by

    def time(self, time: float) -> str:
        """Give a follow-up time with its unit."""
        return self.schema.time_in_words(time) if self.schema else f"{time:,g}"

    def condition(self, text: str) -> str:
        """Word a condition of `data.where` with the dictionary's labels."""
        labelled = _TOKEN.sub(lambda token: self.label(token[1] or token[0]), text)
        return re.sub("|".join(_SIGNS), lambda sign: _SIGNS[sign[0]], labelled)

    def title(self, model: str, target: Target) -> str:
        """Name a model, and in a multi-label study its label."""
        return f"{model}: {self.label(target.name)}" if self.is_multi_label else model

    def slug(self, model: str) -> str:
        """Name a model in a file name that LaTeX and links take as it is."""
        return re.sub(r"[^a-z0-9]+", "_", model.lower()).strip("_") or "model"
