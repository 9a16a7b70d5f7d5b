"""Model files of format 1, which have no schema."""

from dataclasses import replace
from typing import Any

from gastudy.data.cohort.schema import ColumnSchema, Schema, Spread
from gastudy.data.cohort.settings import ColumnSettings, ReadingSettings
from gastudy.data.cohort.synonyms import tick_levels
from gastudy.data.files.labels import MISSING_LEVEL
from gastudy.outcome.target import Target


def upgraded(content: dict[str, Any]) -> dict[str, Any]:
    """Add the schema that the preprocessing and the reading settings imply."""
    columns, dictionary, targets = {}, {}, []
    for part in content["parts"]:
        targets += [Target(entry["name"], tuple(entry["classes"]), entry["positive"]) for entry in part["targets"]]
        for feature in part["preprocessing"]["features"]:
            columns[feature["name"]] = _column(feature)
            if MISSING_LEVEL in feature.get("levels", ()):
                dictionary[feature["name"]] = ColumnSettings(informative_missing=True)
    columns |= {target.name: ColumnSchema("target") for target in targets}
    schema = Schema(ReadingSettings(**content["reading"]), columns, tuple(targets), dictionary=dictionary)
    return content | {"schema": schema.to_dict()}


def _column(feature: dict[str, Any]) -> ColumnSchema:
    if feature["kind"] == "number":
        low, high = feature["low"], feature["high"]
        return ColumnSchema("feature", "number", spread=Spread(low, low, feature["median"], high, high))
    column = ColumnSchema("feature", "category", tuple(one for one in feature["levels"] if one != MISSING_LEVEL))
    if MISSING_LEVEL in feature["levels"] and (levels := tick_levels(column.levels)):
        # The blanks among ticks were the level "(missing)". They get their new name, in the same place.
        feature["levels"] = [levels[0] if level == MISSING_LEVEL else level for level in feature["levels"]]
        feature["commonest"] = levels[0] if feature["commonest"] == MISSING_LEVEL else feature["commonest"]
        return replace(column, levels=levels, is_tick=True)
    return column
