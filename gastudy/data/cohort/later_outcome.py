"""A later table's outcome under the study's names. Another hospital seldom names its columns and classes alike."""

from dataclasses import replace

from gastudy.data.cohort.preparation import Preparation
from gastudy.data.cohort.questions import Answer, OpenQuestions, Question
from gastudy.data.cohort.reading import find_class, read_classes
from gastudy.data.cohort.schema import Schema
from gastudy.data.cohort.settings import ColumnSettings, TableSettings
from gastudy.data.files.labels import listing, suggestion
from gastudy.errors import InputError
from gastudy.outcome.kind import Need


def check_follow_up_keys(settings: TableSettings, schema: Schema) -> None:
    """Refuse what is said of a table's follow-up, if the study had none."""
    for key in settings.follow_up_keys:
        schema.outcome_kind.require(
            Need.FOLLOW_UP, refusal=f"The study had no follow-up time, so `{key}` does not apply. Remove it."
        )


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
        event = target.require_positive_event(
            refusal=f"data.positive: '{target.name}' had no positive class in the study. Use data.classes."
        )
        column = preparation.column(target.name, "data.target")
        labels = list(read_classes(preparation.table, target).categories)
        named = settings.positive_label(index, target.name, default=event.label)
        positive = find_class(column, labels, named, "data.positive")
        others = [label for label in labels if label != positive]
        competing = [find_class(column, others, label, "data.competing") for label in settings.competing]
        new_names = schema.horizon.names_for_others(event, others, competing)
        preparation.rename_labels(target.name, {positive: event.label} | new_names)
    return replace(schema, horizon=schema.horizon.as_renamed())
