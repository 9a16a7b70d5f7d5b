"""YAML as people write it, and `--set` overrides.

Every scalar is kept as text for pydantic to type, since PyYAML would read `no` as false, `010` as 8 and `1e-10` as
text.
"""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from gastudy.errors import InputError

MAX_BYTES = 1_000_000
MAX_VALUES = 500_000
_NULLS = ("", "~", "null", "Null", "NULL")
_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "seq", "map", "int", "float", "bool")}
# Text pasted from a web page or from Word has no-break spaces, which YAML does not take for indentation.
_LAYOUT_SPACES = re.compile(r"(?:^|[:,-])[ \xa0]+|\xa0(?=#)", re.MULTILINE)
_DICTIONARIES = (("data", "columns"), ("evaluation", "test_data", "columns"))

Keys = tuple[str, ...]


@dataclass
class Document:
    """Nested settings, and where each of them was written."""

    source: str
    values: dict[str, Any]
    places: dict[Keys, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    def error(self, keys: Keys, problem: str) -> InputError:
        """An error that names the file, the line and the key."""
        return InputError(self._at(keys, problem))

    def idle(self, keys: Keys, reason: str) -> None:
        """Note that a key has no effect."""
        self.remarks.append(self._at(keys, f"has no effect, since {reason}."))

    def _at(self, keys: Keys, text: str) -> str:
        prefixes = (keys[:length] for length in range(len(keys), 0, -1))
        place = next((f", {self.places[prefix]}" for prefix in prefixes if prefix in self.places), "")
        return f"{self.source}{place}: {'.'.join(keys)}: {text}"

    def set(self, keys: Keys, value: Any) -> None:
        """Override one key; None removes it."""
        self.places = {known: place for known, place in self.places.items() if known[: len(keys)] != keys}
        self.places[keys] = "--set"
        section = self.values
        for depth, key in enumerate(keys[:-1], start=1):
            if section.get(key) is None:
                section[key] = {}
                self.places[keys[:depth]] = "--set"
            section = section[key]
            if not isinstance(section, dict):
                raise self.error(keys, f"{'.'.join(keys[:depth])} has no keys under it. Set it as a whole.")
        if value is None and keys[-1] in section:
            del section[keys[-1]]
        else:
            section[keys[-1]] = value


def read_document(path: Path) -> Document:
    """Read a config file."""
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. `gastudy init TABLE --target COLUMN` writes a config.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Give the study's YAML file.") from None
    advice = "If this is your table, `gastudy init TABLE --target COLUMN` writes a config for it."
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of 1 MB for a config. {advice}")
    reader = _Reader(str(path))
    values = reader.read(content)
    if not isinstance(values, dict):
        raise InputError(f"{path}: not a config, which has at least `data:` with `path:` and `target:`. {advice}")
    return Document(str(path), values, reader.places)


def parse_overrides(overrides: Iterable[str] | Mapping[str, Any] | None) -> list[tuple[Keys, Any]]:
    """Turn `KEY=VALUE` texts, or a mapping from dotted keys to Python values, into keys and values."""
    if isinstance(overrides, Mapping):
        return [(tuple(key.split(".")), as_written(value)) for key, value in overrides.items()]
    parsed: list[tuple[Keys, Any]] = []
    for override in overrides or ():
        key, equals, text = (part.strip() for part in override.partition("="))
        keys = tuple(key.split("."))
        if not equals or not all(keys):
            raise InputError(f"--set {override}: write KEY=VALUE, as in --set evaluation.repeats=2.")
        is_yaml = text in _NULLS or text[0] in "[{'\""
        value = _Reader(f"--set {key}").read(text) if is_yaml else text
        for setting in _one_by_one(keys, value):
            depth = len(setting[0])
            for earlier in (entry for entry in parsed if entry[0][:depth] == setting[0] and entry != setting):
                raise InputError(
                    f"--set {override} would undo the earlier --set of {'.'.join(earlier[0])}. Give the key once; "
                    f"several values go in one list, as in --set '{key}=[first, second]'."
                )
            parsed.append(setting)
    return parsed


def _one_by_one(keys: Keys, value: Any) -> list[tuple[Keys, Any]]:
    """Entries of a data dictionary add to those that are there, also when a dot in a name needs `{a.b: {...}}`."""
    if isinstance(value, dict) and value and (keys in _DICTIONARIES or keys[:-1] in _DICTIONARIES):
        return [setting for key, item in value.items() for setting in _one_by_one((*keys, key), item)]
    return [(keys, value)]


def as_written(value: Any) -> Any:
    """Python values as a YAML file would have given them: every scalar is text."""
    if isinstance(value, Mapping):
        return {as_written(key): as_written(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [as_written(item) for item in value]
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else str(value)


class _Reader:
    """Expands YAML's nodes into plain values, counting them so that aliases cannot explode."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.places: dict[Keys, str] = {}
        self.count = 0

    def read(self, content: bytes | str) -> Any:
        try:
            text = content if isinstance(content, str) else content.decode(json.detect_encoding(content))
            text = _LAYOUT_SPACES.sub(lambda spaces: spaces[0].replace("\xa0", " "), text)
            node = yaml.compose(text, yaml.BaseLoader)
            return None if node is None else self._value(node, ())
        except yaml.MarkedYAMLError as error:
            line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
            raise InputError(
                f"{self.source}{line}: not valid YAML ({error.problem}). Line up the keys of a section, "
                "indent with spaces, not tabs, and put 'single quotes' around "
                "text that holds any of : # [ ] { } , * & % @ or a backslash."
            ) from None
        except (yaml.YAMLError, UnicodeError):
            raise InputError(f"{self.source}: not UTF-8 text. Give the study's YAML file, saved as UTF-8.") from None
        except RecursionError:
            raise InputError(f"{self.source}: nested too deeply, or an alias holds itself. Write it flat.") from None

    def _value(self, node: yaml.Node, keys: Keys) -> Any:
        self.count += 1 + (len(node.value) // 20 if isinstance(node, yaml.ScalarNode) else 0)
        if self.count > MAX_VALUES:
            raise InputError(f"{self.source}: its aliases expand past {MAX_VALUES:,} values. Use fewer aliases.")
        if node.tag not in _TAGS:
            raise self._error(node, f"the tag {node.tag} has no meaning here. Remove it, or quote the text.")
        if isinstance(node, yaml.ScalarNode):
            return None if node.style is None and node.value in _NULLS else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, keys) for item in node.value]
        return self._mapping(node, keys)

    def _mapping(self, node: yaml.Node, keys: Keys) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for key, item in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(key, "a key must be plain text. Put it in quotes.")
            here = (*keys, key.value)
            if key.value in values and here not in (*_DICTIONARIES, ("data", "drop")):
                raise self._error(key, f"{'.'.join(here)} is given twice, first on {self.places[here]}. Keep one.")
            self.places[here] = f"line {key.start_mark.line + 1}"
            values[key.value] = self._joined(values.get(key.value), self._value(item, here), key, here)
        inherited = values.pop("<<", [])
        for parent in inherited if isinstance(inherited, list) else [inherited]:
            if not isinstance(parent, dict):
                raise self._error(node, "`<<` takes an alias of a section, as in `<<: *common`.")
            values = parent | values
        return values

    def _joined(self, first: Any, second: Any, node: yaml.Node, keys: Keys) -> Any:
        """Both values of a key that may be given again, as it is when the answers to several questions are pasted."""
        if first is None or second is None or first == second:
            return second if first is None else first
        if isinstance(first, dict) and isinstance(second, dict):
            return first | {key: self._joined(first.get(key), second[key], node, (*keys, key)) for key in second}
        if not isinstance(second, list) or isinstance(first, dict) or keys[-1] not in ("drop", "missing"):
            raise self._error(node, f"{'.'.join(keys)} is given twice. Keep one.")
        first = first if isinstance(first, list) else [first]
        return [*first, *(item for item in second if item not in first)]

    def _error(self, node: yaml.Node, problem: str) -> InputError:
        return InputError(f"{self.source}, line {node.start_mark.line + 1}: {problem}")
