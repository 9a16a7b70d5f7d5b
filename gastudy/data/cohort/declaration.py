"""What a config declares of the study's own table, before and after a schema is proposed for it."""

from collections.abc import Iterator
from dataclasses import replace

from gastudy.data.cohort.expressions import Expression
from gastudy.data.cohort.preparation import Preparation
from gastudy.data.cohort.reading import find_class
from gastudy.data.cohort.schema import ColumnSchema, Horizon, Schema, lineage
from gastudy.data.cohort.settings import ColumnSettings, DataSettings
from gastudy.data.cohort.synonyms import tick_levels
from gastudy.data.files.columns import Column
from gastudy.data.files.labels import default_positive, listing, suggestion
from gastudy.data.files.table import SourceTable
from gastudy.errors import InputError
from gastudy.outcome.target import Target


def prepare_own(whole: SourceTable, settings: DataSettings) -> Preparation:
    """Apply `columns`, `derive`, `classes` and `where`."""
    _check_formulas(whole, settings)
    preparation = Preparation(whole, {}, settings.derive, {})
    preparation.add_entries(settings.columns)
    if settings.classes:
        _check_classes(whole, settings)
        for name in map(preparation.spelt, settings.target):
            entry = preparation.dictionary.get(name, ColumnSettings())
            preparation.dictionary[name] = entry.with_classes(settings.classes)
    preparation.keep(settings.where)
    preparation.prepare([*settings.derive, *preparation.dictionary], "data.target")
    return preparation


def for_inference(settings: DataSettings, preparation: Preparation) -> DataSettings:
    """The settings, with what the dictionary and the derived columns imply."""
    ordered = [name for name, entry in preparation.dictionary.items() if entry.levels or name in preparation.banded]
    implied = {
        "columns": preparation.dictionary,
        "categorical": [*settings.categorical, *ordered],
        "drop": [*settings.drop, *_tied_to_outcome(settings, preparation)],
    }
    return settings.model_copy(update=implied)


def declared(proposed: Schema, settings: DataSettings, preparation: Preparation) -> Schema:
    """The proposed schema with what the config says, and with a kind for every column that has to be read."""
    table, columns = preparation.table, dict(proposed.columns)
    for name, reason in _tied_to_outcome(settings, preparation).items():
        columns[name] = replace(columns[name], reason=reason)
    for name, is_number in _also_read(proposed, preparation):
        if columns[name].kind is None and columns[name].role != "target":
            levels = () if is_number else tuple(table.column(name).feature_category().categories)
            columns[name] = replace(columns[name], kind="number" if is_number else "category", levels=levels)
    for name, column in columns.items():
        if column.kind == "category":
            columns[name] = _with_levels(column, table.column(name), preparation.dictionary.get(name))
    # A later table's numbers go into bands unasked only if this table's did, and the user's word is for this one alone.
    dictionary = {
        name: entry.model_copy(update={"as_is": False, "levels": entry.levels if name in preparation.banded else []})
        for name, entry in preparation.dictionary.items()
    }
    encoding = table.grid.encoding if table.grid.delimiter else settings.encoding
    schema = replace(
        proposed,
        reading=proposed.reading.model_copy(update={"encoding": encoding}),
        columns=columns,
        dictionary=dictionary,
        derive=settings.derive,
        where=tuple(settings.where),
    )
    if settings.horizon:
        return _with_horizon(schema, settings, table.column(schema.targets[0].name))
    if len(schema.targets) > 1:
        return schema
    (target,) = schema.targets
    order = preparation.dictionary.get(target.name, ColumnSettings()).levels or list(settings.classes)
    named = [name for name in order if name in target.classes]
    return replace(schema, targets=(replace(target, classes=tuple(dict.fromkeys([*named, *target.classes]))),))


def _check_formulas(table: SourceTable, settings: DataSettings) -> None:
    known = [*table.positions, *settings.derive]
    for name in filter(table.find, settings.derive):
        raise InputError(f"{table.grid.source} has a column '{name}' already (data.derive). Choose another name.")
    for key, texts in (("derive", settings.derive.values()), ("where", settings.where)):
        for text in texts:
            for name in Expression(text).columns:
                if name not in known:
                    hint = f"{suggestion(name, known)} A label needs 'quotes', and a name with spaces `backticks`."
                    raise InputError(f"{table.grid.source} has no column '{name}' (data.{key}: {text}). {hint}")
    for name, text in settings.derive.items():
        if any(name in lineage(source, settings.derive) for source in Expression(text).columns):
            raise InputError(f"data.derive: '{name}' is made from itself. Make it from the table's columns.")


def _check_classes(table: SourceTable, settings: DataSettings) -> None:
    """Refuse a mistyped label, which would leave its class unmerged."""
    names = [table.find(name) for name in settings.target]
    if all(names) and not any(name in settings.columns for name in settings.target):
        columns = [table.column(str(name)) for name in names]
        labels = [label for column in columns for label in column.category().categories]
        labels += [f"{code:g}" for column in columns for code in column.value_labels]
        for label in (label for merged in settings.classes.values() for label in merged):
            find_class(columns[0], labels, label, "data.classes")


def _tied_to_outcome(settings: DataSettings, preparation: Preparation) -> dict[str, str]:
    """The columns that a target, the time or the centre is derived from, or that are derived from these, and why."""
    jobs = [preparation.spelt(name) for name in (*settings.target, settings.time, settings.centre) if name]
    insisted = set(map(preparation.spelt, (*settings.features, *settings.include)))
    tied = {name: job for job in jobs for name in lineage(job, settings.derive) if name not in insisted}
    for name in settings.derive:
        sources = lineage(name, settings.derive)[1:]
        if name in insisted and (needed := [job for job in jobs if job in sources]):
            raise InputError(f"data.derive: '{name}' is made from {listing(needed)}, so it cannot be a feature.")
        if name not in insisted and (job := next((tied[source] for source in sources if source in tied), None)):
            tied.setdefault(name, job)
    return {name: f"tied to '{job}' by data.derive" for name, job in tied.items() if name not in jobs}


def _also_read(proposed: Schema, preparation: Preparation) -> Iterator[tuple[str, bool]]:
    """The follow-up time and the columns that others are derived from, and whether each is read as a number."""
    if time := proposed.named("time"):
        yield time, True
    for expression in preparation.derive.values():
        for name, label in expression.terms.values():
            yield name, preparation.table.column(name).kind == "number" if expression.copied else label is None


def _with_levels(proposed: ColumnSchema, column: Column, entry: ColumnSettings | None) -> ColumnSchema:
    if entry and entry.levels:
        labels = column.feature_category(tuple(entry.levels))
        if others := [label for label in labels.categories if label not in entry.levels]:
            raise column.error(
                int(labels.isin(others).argmax()),
                f"is none of its `levels`, {listing(entry.levels)}. Add {listing(others)} to them in data.columns, or "
                "to its `recode` or `missing`.",
            )
        return replace(proposed, levels=tuple(entry.levels), ordered=True)
    if (levels := tick_levels(proposed.levels)) and column.feature_category().isna().any():
        return replace(proposed, levels=levels, is_tick=True)
    return proposed


def _with_horizon(schema: Schema, settings: DataSettings, column: Column) -> Schema:
    """Turn the ways in which follow-up ends into two classes: an event by the horizon, or none."""
    (target,) = schema.targets
    competing = [find_class(column, target.classes, label, "data.competing") for label in settings.competing]
    rest = [name for name in target.classes if name not in competing]
    event = target.positive or default_positive(rest)
    if event is None or event in competing:
        raise InputError(
            f"{column.grid.source}: which class of '{target.name}' is the event? Set data.positive to one of "
            f"{listing(rest)}, and list in data.competing only the others that rule the event out."
        )
    censored = [name for name in rest if name != event]
    spared = censored[0] if len(censored) == 1 and not competing else "no event"
    horizon = Horizon(settings.horizon or 0, tuple(censored), tuple(dict.fromkeys(competing)))
    return replace(schema, targets=(Target(target.name, (spared, event), event),), horizon=horizon)
