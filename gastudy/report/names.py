"""What a report calls a study's columns, events and times: the dictionary's labels and units, where it has them."""

import re
from collections.abc import Iterable
from functools import partial

from gastudy.data.cohort.schema import Schema
from gastudy.outcome.target import Event, Target
from gastudy.report.censoring import Censoring, WithCensoring, WithoutCensoring
from gastudy.report.label_layout import LabelLayout, MultiLabelLayout, SingleTargetLayout
from gastudy.study.runfolder.manifest import Manifest

# In a condition: a name in backticks, a quoted text, or a bare name.
_TOKEN = re.compile(r"""`([^`]*)`|'[^']*'|"[^"]*"|[^\W\d][\w.]*""")
_SORTING_NUMBER = re.compile(r"^\d+_(?=[^\W\d])")
_SIGNS = {"<=": "≤", ">=": "≥", "==": "=", "!=": "≠"}


class Names:
    """The part of a `Run` that needs only run.json: its targets and events, and the words for them."""

    def __init__(self, manifest: Manifest) -> None:
        # Format 1 has no schema.
        self.schema = Schema.from_dict(manifest["schema"]) if "schema" in manifest else None
        horizon = self.schema.horizon.time if self.schema else None
        self.targets = [
            Target(entry["name"], tuple(entry["classes"]), entry["positive"]) for entry in manifest["targets"]
        ]
        self.several_horizons = self.schema.horizon.several if self.schema else ()
        self.censoring: Censoring = WithoutCensoring() if horizon is None else WithCensoring(horizon)
        self.layout: LabelLayout = (
            MultiLabelLayout(self.label, self.targets) if len(self.targets) > 1 else SingleTargetLayout()
        )

    @property
    def events(self) -> list[Event]:
        """Every yes/no event whose risk is reported."""
        return [event for target in self.targets for event in self.events_of(target)]

    def events_of(self, target: Target) -> list[Event]:
        """The reported events of one target: its positive class, or else every class."""
        return target.events(self.censoring.horizon_time)

    def positive_events_of(self, target: Target) -> list[Event]:
        """The events of a target's positive class; none if it has no such class."""
        return target.positive_events(self.censoring.horizon_time)

    def thresholded_events_of(self, target: Target) -> list[Event]:
        """The events of a target that a threshold on the risk decides."""
        return target.thresholded_events(self.censoring.horizon_time)

    def if_censored(self, sentence: str) -> str:
        """A sentence about censoring, or nothing in a study without follow-up."""
        return self.censoring.note(sentence)

    def label(self, column: str, *, unit: bool = False) -> str:
        """Name a column as the dictionary does."""
        if self.schema is None:
            return column
        if unit and self.schema.unit(column):
            return f"{self.schema.label(column)} ({self.schema.unit(column)})"
        return self.schema.label(column)

    def measurements(self, features: Iterable[str]) -> list[str]:
        """The columns to measure for these features. A derived feature is replaced by the columns in its formula."""
        return self.schema.measurements(features) if self.schema else list(features)

    def labels(self, columns: Iterable[str]) -> list[str]:
        """Name several columns."""
        return [self.label(column) for column in columns]

    def level(self, column: str, level: str) -> str:
        """Name a level as the dictionary does, or else without a number that only sorts it, as that of "1_yes"."""
        labels = self.schema.entry(column).level_labels if self.schema else {}
        if level in labels:
            return labels[level]
        described = self.schema.columns.get(column) if self.schema else None
        names = [_SORTING_NUMBER.sub("", name) for name in described.levels] if described else []
        are_distinct = 1 < len(names) == len(set(names))
        return _SORTING_NUMBER.sub("", level) if are_distinct else level

    def event_name(self, event: Event) -> str:
        """Name an event, as in "malignant", "stage = 3" or "death by 5 years"."""
        column = event.target.name
        name = event.class_in_words(
            self.label(column), partial(self.level, column), with_column=self.layout.events_name_their_column
        )
        return event.in_words(name, self.time)

    def outcome(self, target: Target, class_: str) -> str:
        """Name the event of being in a class, for a caller that has the class from a result table."""
        return self.event_name(Event(target, target.classes.index(class_), self.censoring.horizon_time))

    def qualifier(self, target: Target) -> str:
        """The name that tells a label from the study's other labels. It is empty in a study of one target."""
        return self.layout.qualifier(target)

    def about(self, target: Target) -> str:
        """The qualifier as a caption has it: " for LAD", or nothing."""
        qualifier = self.qualifier(target)
        return f" for {qualifier}" if qualifier else ""

    def lead(self, target: Target) -> str:
        """The qualifier as the bold opening of a paragraph: "LAD.", or nothing."""
        qualifier = self.qualifier(target)
        return f"{qualifier}." if qualifier else ""

    def title(self, model: str, target: Target) -> str:
        """A model's name with the qualifier: "gabp: LAD", or just "gabp"."""
        qualifier = self.qualifier(target)
        return f"{model}: {qualifier}" if qualifier else model

    def label_cells(self, target: Target) -> list[str]:
        """The qualifier as the first cell of a table's row: ["LAD"], or no cell."""
        qualifier = self.qualifier(target)
        return [qualifier] if qualifier else []

    @property
    def label_headers(self) -> list[str]:
        """The header over `label_cells`: ["Label"], or none."""
        return list(self.layout.label_headers)

    def time(self, time: float) -> str:
        """Give a follow-up time with its unit."""
        return self.schema.time_in_words(time) if self.schema else f"{time:,g}"

    def condition(self, text: str) -> str:
        """Word a condition of `data.where` with the dictionary's labels."""
        labelled = _TOKEN.sub(lambda token: self.label(token[1] or token[0]), text)
        return re.sub("|".join(_SIGNS), lambda sign: _SIGNS[sign[0]], labelled)

    def slug(self, model: str) -> str:
        """Return a model's name in a form that is safe in file names, LaTeX and links."""
        return re.sub(r"[^a-z0-9]+", "_", model.lower()).strip("_") or "model"
