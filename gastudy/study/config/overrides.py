"""What `--set` does to a config, beyond replacing one key."""

import re
from copy import deepcopy
from typing import Any

from gastudy.data.files.labels import caseless, listing
from gastudy.evaluation.schemes.registry import SCHEME_KEYS
from gastudy.shell import command_line
from gastudy.study.config.recipes import DEFAULT_MODELS
from gastudy.study.config.yaml_files import SET_OPTION, Document, Overrides, parse_overrides

# The lists under `data` that keep something out of a study, and what comes back when one is replaced.
_EXCLUDING_KEYS = {
    "where": "rows that do not meet {} are no longer left out",
    "drop": "it no longer leaves out {}",
}
_LABEL_OR_NAME = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|\{(?P<in_braces>[^{}]+)\}""")


def apply_overrides(document: Document, overrides: Overrides) -> list[str]:
    """Apply `--set` values in order. Returns the columns that they add to ``data.drop``."""
    in_file = {key: _data_list(document, key) for key in _EXCLUDING_KEYS}
    for keys, written, adds in parse_overrides(overrides):
        is_within_models = keys[0] == "models" and len(keys) > 1
        if is_within_models and document.values.get("models") is None:
            # Changing or adding one model keeps the other default ones.
            document.values["models"] = deepcopy(DEFAULT_MODELS)
        value = [*_data_list(document, keys[-1]), *_as_list(written)] if adds else written
        document.set(keys, with_backticks(value) if keys == ("data", "where") else value)
        if keys == ("evaluation", "scheme"):
            _drop_keys_of_other_schemes(document, chosen=value)

    for key, items in in_file.items():
        _remark_on_lost_items(document, key, items)
    dropped = [name for name in _data_list(document, "drop") if name not in in_file["drop"] and isinstance(name, str)]
    _stop_insisting_on(document, dropped)
    return dropped


def with_backticks(conditions: Any) -> Any:
    """Conditions in which each `{name}` has backticks instead. On a command line, a shell would act on those."""
    if isinstance(conditions, list):
        return [with_backticks(condition) for condition in conditions]
    if not isinstance(conditions, str):
        return conditions
    return _LABEL_OR_NAME.sub(lambda match: f"`{match['in_braces']}`" if match["in_braces"] else match[0], conditions)


def _data_list(document: Document, key: str) -> list[Any]:
    data = document.values.get("data")
    return _as_list(data.get(key)) if isinstance(data, dict) else []


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, list) else [value]


def _remark_on_lost_items(document: Document, key: str, in_file: list[Any]) -> None:
    """Say what the config kept out of the study, and a `--set` has let back in."""
    lost = [str(item) for item in in_file if item not in _data_list(document, key)]
    if lost:
        consequence = _EXCLUDING_KEYS[key].format(listing(lost))
        adding = command_line(SET_OPTION, f"data.{key}+=...")
        document.remarks.append(
            f"--set replaces the config's data.{key}, so {consequence}. To add to the list instead, write {adding}"
        )


def _stop_insisting_on(document: Document, dropped: list[str]) -> None:
    """Take the dropped columns out of the lists that would keep them as features."""
    names = {caseless(name) for name in dropped}
    for key in ("features", "include"):
        listed = _data_list(document, key)
        kept = [name for name in listed if caseless(str(name)) not in names]
        # An empty `features` would mean every column.
        if kept != listed and (kept or key == "include"):
            document.values["data"][key] = kept


def _drop_keys_of_other_schemes(document: Document, chosen: object) -> None:
    """Switching the scheme on the command line drops what the file says about another one."""
    for key, owner in SCHEME_KEYS.items():
        is_from_file = document.places.get(("evaluation", key)) != SET_OPTION
        if owner is not None and owner != chosen and is_from_file:
            document.values["evaluation"].pop(key, None)
