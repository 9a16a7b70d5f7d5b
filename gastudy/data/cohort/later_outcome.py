"""A later table's outcome under the study's names. Another hospital seldom names its columns and classes alike."""

from dataclasses import replace

from gastudy.data.cohort.preparation import Preparation
from gastudy.data.cohort.questions import Answer, OpenQuestions, Question
from gastudy.data.cohort.reading import find_class, read_classes
from gastudy.data.cohort.schema import Schema
from gastudy.data.cohort.settings import ColumnSettings, TableSettings
from gastudy.data.files.columns import Column
from gastudy.data.files.labels import listing, suggestion
from gastudy.errors import InputError
from gastudy.outcome.horizon import Horizon, NoHorizon
from gastudy.outcome.target import Event, Target

# The labels that a later table's event status is rewritten to.
_CENSORED = "censored"
_COMPETING = "competing"


def check_follow_up_keys(settings: TableSettings, schema: Schema) -> None:
    """Refuse what is said of a table's follow-up, if the study had none."""
    if settings.follow_up_keys and isinstance(schema.horizon, NoHorizon):
        key = settings.follow_up_keys[0]
        raise InputError(f"The study had no follow-up time, so `{key}` does not apply. Remove it.")


def with_outcome_renamed(settings: TableSettings, schema: Schema) -> TableSettings:
    """The settings, with `target` and `time` as formulas that rename, and `classes` as the targets' `recode`."""
    formulas = {}
    for study_name, own_name in _own_names(settings, schema).items():
        if own_name and own_name != study_name:
            formulas[study_name] = f"`{own_name}`"
    columns = dict(settings.columns)
    # Even with `positive` alone, the targets get a `recode` of their own. It is empty, and replaces the study's.
    if settings.classes or settings.positive:
        for target in schema.targets:
            columns[target.name] = columns.get(target.name, ColumnSettings()).with_classes(settings.classes)
    return settings.model_copy(update={"derive": formulas | settings.derive, "columns": columns})


def _own_names(settings: TableSettings, schema: Schema) -> dict[str, str | None]:
    """For the study's targets and follow-up time, what the user says that this table calls them."""
    targets = [target.name for target in schema.targets]
    if settings.target and len(settings.target) != len(targets):
        raise InputError(f"data.target needs this table's name for each of the study's targets, {listing(targets)}.")
    own_names: dict[str, str | None] = dict(zip(targets, settings.target, strict=False))
    return own_names | dict.fromkeys(schema.with_role("time"), settings.time)


def ask_for_outcome_columns(preparation: Preparation, schema: Schema, section: str | None) -> None:
    """Raise `OpenQuestions` if the table has no column by the name of a target or of the follow-up time."""
    names_by_key = {"target": [target.name for target in schema.targets], "time": schema.with_role("time")}
    questions = []
    for key, names in names_by_key.items():
        absent = [name for name in names if not preparation.has(name)]
        if not absent:
            continue
        template = ["COLUMN" if name in absent else name for name in names]
        value = template if len(template) > 1 else template[0]
        answer = Answer("Write this table's name for it in place of COLUMN", (key,), value)
        hint = suggestion(absent[0], list(preparation.whole.positions))
        questions.append(Question(absent[0], f"the table has no column of this name (data.{key}). {hint}", [answer]))
    if questions:
        raise OpenQuestions(preparation.whole.grid.source, questions, section)


def rename_classes(preparation: Preparation, schema: Schema, settings: TableSettings) -> Schema:
    """Give the label that the user calls `positive` the study's name for it, and the other labels theirs.

    Returns the schema by which the renamed labels are read.
    """
    for index, target in enumerate(schema.targets):
        event = _positive_event(target)
        column = preparation.column(target.name, "data.target")
        labels = list(read_classes(preparation.table, target).categories)
        named = settings.positive_label(index, target.name, default=event.label)
        positive = find_class(column, labels, named, "data.positive")
        others = [label for label in labels if label != positive]
        if isinstance(schema.horizon, NoHorizon):
            new_names = _as_negative_class(others, event)
        else:
            new_names = _as_event_status(others, column, settings.competing, schema.horizon)
            schema = replace(schema, horizon=replace(schema.horizon, censored=(_CENSORED,), competing=(_COMPETING,)))
        preparation.rename_labels(target.name, {positive: event.label} | new_names)
    return schema


def _positive_event(target: Target) -> Event:
    events = target.positive_events()
    if not events:
        raise InputError(f"data.positive: '{target.name}' had no positive class in the study. Use data.classes.")
    return events[0]


def _as_negative_class(labels: list[str], event: Event) -> dict[str, str]:
    """Give the one label that is not positive the study's negative class. Several labels stay, and are asked about."""
    if len(labels) != 1:
        return {}
    (negative_class,) = (name for name in event.target.classes if name != event.label)
    return {labels[0]: negative_class}


def _as_event_status(labels: list[str], column: Column, named_competing: list[str], study: Horizon) -> dict[str, str]:
    """Rename each label as competing or censored. Those that the user names compete, or else those of the study."""
    named = [find_class(column, labels, label, "data.competing") for label in named_competing]
    competing = named or study.competing
    return {label: _COMPETING if label in competing else _CENSORED for label in labels}
