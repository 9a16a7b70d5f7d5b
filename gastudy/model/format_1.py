"""Model files of format 1, which have no schema."""

from typing import Any

from gastudy.data.cohort.schema import ColumnSchema, Schema, Spread
from gastudy.data.cohort.settings import ColumnSettings, ReadingSettings
from gastudy.data.cohort.synonyms import tick_levels
from gastudy.data.files.labels import MISSING_LEVEL
from gastudy.outcome.target import Target


def upgraded(content: dict[str, Any]) -> dict[str, Any]:
    """Add the schema that the preprocessing and the reading settings imply."""
    columns = {}
    dictionary = {}
    targets = []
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
        spread = Spread(
            low=feature["low"],
            usual_low=feature["low"],
            middle=feature["median"],
            usual_high=feature["high"],
            high=feature["high"],
        )
        return ColumnSchema("feature", "number", spread=spread)
    levels = tuple(level for level in feature["levels"] if level != MISSING_LEVEL)
    unticked_and_ticked = tick_levels(levels)
    if MISSING_LEVEL in feature["levels"] and unticked_and_ticked:
        _rename_missing_level(feature, unticked_and_ticked[0])
        return ColumnSchema("feature", "category", unticked_and_ticked, is_tick=True)
    return ColumnSchema("feature", "category", levels)


def _rename_missing_level(feature: dict[str, Any], name: str) -> None:
    """Format 1 called the blanks among ticks "(missing)". They get their new name in the same place."""
    feature["levels"] = [name if level == MISSING_LEVEL else level for level in feature["levels"]]
    if feature["commonest"] == MISSING_LEVEL:
        feature["commonest"] = name
