"""Checking one section of a config against a pydantic model, with messages for people."""

from collections.abc import Collection
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from gastudy.data.cohort.settings import DataSettings
from gastudy.data.files.labels import suggestion
from gastudy.study.config.evaluation import EVALUATION_KEYS
from gastudy.study.config.yaml_files import Document, Keys

Section = TypeVar("Section", bound=BaseModel)

_MOST_TELLING = ("missing", "value_error")
# Where a key belongs that is often written in another section.
_HOMES = {
    **dict.fromkeys(DataSettings.model_fields, "under `data`"),
    **dict.fromkeys(EVALUATION_KEYS, "under `evaluation`"),
    **dict.fromkeys(("seed", "baselines", "models", "evaluation"), "at the top level, not indented"),
    **dict.fromkeys(("type", "select"), "under a model's name in `models`"),
    **dict.fromkeys(("method", "max_features", "always"), "under a model's `select`"),
    "budget": "under a model's `select`, with `method: genetic`",
}


def as_section(document: Document, keys: Keys, values: Any, known: Collection[str] | None = None) -> dict[str, Any]:
    """The values as a mapping, all of whose keys are known."""
    if values is None:
        return {}
    if not isinstance(values, dict):
        raise document.error(keys, "must hold `key: value` lines, indented under it, with a space after each colon.")
    for key in values:
        if known is not None and key not in known:
            hint = f"It belongs {_HOMES[key]}." if key in _HOMES else suggestion(key, list(known))
            raise document.error((*keys, key), f"unknown key. {hint}")
    return dict(values)


def validate(document: Document, keys: Keys, values: Any, model: type[Section]) -> Section:
    """Type and check a section; an empty key takes its default."""
    values = as_section(document, keys, values, model.model_fields)
    values = {key: value for key, value in values.items() if value is not None}
    try:
        return model.model_validate(values)
    except ValidationError as error:
        found = [(*_follow(values, problem["loc"]), problem) for problem in error.errors()]
    # Each alternative of a union fails in its own way; the one that got furthest is the one that was meant.
    inner, written, first = max(found, key=lambda item: (len(item[0]), item[2]["type"] in _MOST_TELLING))
    if first["type"] == "missing":
        raise document.error((*keys, *inner, str(first["loc"][-1])), "is required. Add it.")
    if first["type"] == "extra_forbidden":
        raise document.error((*keys, *inner), "unknown key. Remove it.")
    if first["type"] == "value_error":
        raise document.error((*keys, *inner), first["msg"].removeprefix("Value error, "))
    demands = (problem["msg"].split(", unable")[0] for path, _, problem in found if path == inner)
    demands = (demand.split(" or instance of")[0] for demand in demands)
    wanted = " or ".join(dict.fromkeys(demand.removeprefix("Input should be ") for demand in demands))
    wanted = wanted.replace("string", "text").replace("dictionary", "`key: value` section")
    raise document.error((*keys, *inner), f"{repr(written)[:80]} is not allowed. Expected: {wanted}.")


def _follow(values: Any, location: tuple[int | str, ...]) -> tuple[Keys, Any]:
    """The keys of a pydantic location, without the names of union members, and the value that they lead to."""
    keys = []
    for part in location:
        if isinstance(values, dict) and part in values:
            keys.append(str(part))
            values = values[part]
    return tuple(keys), values
