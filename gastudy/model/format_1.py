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
    parts = []
    for part in content["parts"]:
        targets += [Target(entry["name"], tuple(entry["classes"]), entry["positive"]) for entry in part["targets"]]
        features = []
        for feature in part["preprocessing"]["features"]:
            column = _column(feature)
            columns[feature["name"]] = column
            if column.is_tick:
                feature = _with_blanks_named(feature, unticked=column.levels[0])
            features.append(feature)
            if MISSING_LEVEL in feature.get("levels", ()):
                dictionary[feature["name"]] = ColumnSettings(informative_missing=True)
        parts.append(part | {"preprocessing": part["preprocessing"] | {"features": features}})
    columns |= {target.name: ColumnSchema("target") for target in targets}
    schema = Schema(ReadingSettings(**content["reading"]), columns, tuple(targets), dictionary=dictionary)
    return content | {"schema": schema.to_dict(), "parts": parts}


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
        return ColumnSchema("feature", "category", unticked_and_ticked, is_tick=True)
    return ColumnSchema("feature", "category", levels)


def _with_blanks_named(feature: dict[str, Any], unticked: str) -> dict[str, Any]:
    """Format 1 called the blanks among ticks "(missing)". Rename that level, and keep its place among the levels."""
    levels = [unticked if level == MISSING_LEVEL else level for level in feature["levels"]]
    commonest = unticked if feature["commonest"] == MISSING_LEVEL else feature["commonest"]
    return feature | {"levels": levels, "commonest": commonest}
