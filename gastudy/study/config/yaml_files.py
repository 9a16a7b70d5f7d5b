"""YAML as people write it, and `--set` overrides.

Every scalar is kept as text for pydantic to type, since PyYAML would read `no` as false, `010` as 8 and `1e-10` as
text.
"""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from gastudy.errors import InputError
from gastudy.shell import command_line

# These keep a table that was given by mistake, or aliases of aliases, from filling the memory.
MAX_BYTES = 1_000_000
MAX_VALUES = 500_000
# A long text counts as one more value for so many characters.
_CHARACTERS_PER_VALUE = 20

_NULLS = ("", "~", "null", "Null", "NULL")
_PLAIN_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "seq", "map", "int", "float", "bool")}
# A value of `--set` is plain text unless it starts as a list, a section or a quotation does.
_YAML_OPENINGS = ("[", "{", "'", '"')
# Text pasted from a web page or from Word has no-break spaces, which YAML does not take for indentation.
_LAYOUT_SPACES = re.compile(r"(?:^|[:,-])[ \xa0]+|\xa0(?=#)", re.MULTILINE)

_DATA_DICTIONARIES = (("data", "columns"), ("evaluation", "test_data", "columns"))
# Pasting the answers to several questions gives these keys twice, and their values are then merged.
_REPEATABLE_KEYS = (*_DATA_DICTIONARIES, ("data", "drop"))
_MERGEABLE_LISTS = ("drop", "missing")
_CONDITIONS = ("data", "where")
# `--set KEY+=VALUE` adds to these lists. Any other key may itself end in a plus, as the dipstick grade `2+` does.
_EXTENDABLE_KEYS = ("data.where", "data.drop")

# The place of a setting that comes from the command line.
SET_OPTION = "--set"

# The path to a setting, such as ("data", "target").
Keys = tuple[str, ...]
# `KEY=VALUE` texts as `--set` takes them, or values by dotted key.
Overrides = Iterable[str] | Mapping[str, Any] | None


class Override(NamedTuple):
    """A new value for one setting or, if it `adds`, further items for its list. None removes the setting."""

    keys: Keys
    value: Any
    adds: bool = False

    @classmethod
    def of(cls, key: str, value: Any) -> "Override":
        """The override for a dotted key, which may end in the plus of `+=`."""
        list_key = key.removesuffix("+").rstrip()
        if key.endswith("+") and list_key in _EXTENDABLE_KEYS:
            return cls(tuple(list_key.split(".")), value, adds=True)
        return cls(tuple(key.split(".")), value)


@dataclass
class Document:
    """Nested settings, and where each of them was written.

    Attributes
    ----------
    source : str
        What messages call the whole, such as its file's name.
    values : dict
    places : dict
        For each setting, "line 7" or "--set".
    remarks : list of str
        Sentences on settings that have no effect.
    """

    source: str
    values: dict[str, Any]
    places: dict[Keys, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    def error(self, keys: Keys, problem: str) -> InputError:
        """An error that names the file, the line and the key."""
        return InputError(f"{self._location(keys)}: {problem}")

    def note_no_effect(self, keys: Keys, reason: str) -> None:
        """Add a remark that a key has no effect."""
        self.remarks.append(f"{self._location(keys)}: has no effect, since {reason}.")

    def set(self, keys: Keys, value: Any) -> None:
        """Override one key, and make the sections on the way to it. None removes it."""
        self.places = {known: place for known, place in self.places.items() if not _is_within(known, keys)}
        self.places[keys] = SET_OPTION
        section = self.values
        for depth, key in enumerate(keys[:-1], start=1):
            if section.get(key) is None:
                section[key] = {}
                self.places[keys[:depth]] = SET_OPTION
            section = section[key]
            if not isinstance(section, dict):
                raise self.error(keys, f"{'.'.join(keys[:depth])} has no keys under it. Set it as a whole.")
        last_key = keys[-1]
        if value is None and last_key in section:
            del section[last_key]
        else:
            # Removing a key that is not there leaves it as None, so that validation refuses a misspelt key.
            section[last_key] = value

    def _location(self, keys: Keys) -> str:
        """The source, the place of the key or of the nearest section around it, and the key."""
        dotted = ".".join(keys)
        for depth in range(len(keys), 0, -1):
            if keys[:depth] in self.places:
                return f"{self.source}, {self.places[keys[:depth]]}: {dotted}"
        return f"{self.source}: {dotted}"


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
    reader = _YamlReader(str(path))
    values = reader.read(content)
    if not isinstance(values, dict):
        raise InputError(f"{path}: not a config, which has at least `data:` with `path:` and `target:`. {advice}")
    return Document(str(path), values, reader.places)


def parse_overrides(overrides: Overrides) -> list[Override]:
    """Turn `KEY=VALUE` texts, or a mapping from dotted keys to Python values, into keys and values."""
    if overrides is None:
        return []
    if isinstance(overrides, Mapping):
        return [Override.of(key, as_written(value)) for key, value in overrides.items()]
    parsed: list[Override] = []
    for text in overrides:
        whole = _parse_override(text)
        for override in _split_dictionary(whole):
            for earlier in parsed:
                if _is_within(earlier.keys, override.keys) and earlier != override and not override.adds:
                    as_list = command_line(SET_OPTION, f"{'.'.join(whole.keys)}=[first, second]")
                    raise InputError(
                        f"--set {text} would undo the earlier --set of {'.'.join(earlier.keys)}. Give the key once; "
                        f"several values go in one list, as in {as_list}."
                    )
            parsed.append(override)
    return parsed


def _parse_override(text: str) -> Override:
    key, equals_sign, value = (part.strip() for part in text.partition("="))
    override = Override.of(key, value)
    if not equals_sign or "" in override.keys:
        raise InputError(f"--set {text}: write KEY=VALUE, as in --set evaluation.repeats=2.")
    # A condition may start with a column's name in braces.
    starts_with_name = override.keys == _CONDITIONS and value.startswith("{")
    if value in _NULLS or (value.startswith(_YAML_OPENINGS) and not starts_with_name):
        return override._replace(value=_YamlReader(f"--set {key}").read(value))
    return override


def _split_dictionary(override: Override) -> list[Override]:
    """Split a data dictionary, or an entry of one, into single settings, so that it adds to what the config has.

    A column with a dot in its name can only be set in this way, as in `data.columns={a.b: {unit: mg}}`.
    """
    keys, value, _ = override
    is_dictionary_or_entry = keys in _DATA_DICTIONARIES or keys[:-1] in _DATA_DICTIONARIES
    if not (is_dictionary_or_entry and isinstance(value, dict) and value):
        return [override]
    settings = []
    for key, item in value.items():
        settings += _split_dictionary(Override((*keys, key), item))
    return settings


def _is_within(keys: Keys, section: Keys) -> bool:
    """Whether a setting is this one, or lies under it."""
    return keys[: len(section)] == section


def as_written(value: Any) -> Any:
    """Python values as a YAML file would have given them: every scalar is text."""
    if isinstance(value, Mapping):
        return {as_written(key): as_written(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [as_written(item) for item in value]
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else str(value)


class _YamlReader:
    """Expands YAML's nodes into plain values, counting them so that aliases cannot explode."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.places: dict[Keys, str] = {}
        self.n_values = 0

    def read(self, content: bytes | str) -> Any:
        """The lists, mappings and texts that some YAML holds. `places` then has the line of each key."""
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
        self._count(node)
        if node.tag not in _PLAIN_TAGS:
            raise self._error(node, f"the tag {node.tag} has no meaning here. Remove it, or quote the text.")
        if isinstance(node, yaml.ScalarNode):
            is_unquoted = node.style is None
            return None if is_unquoted and node.value in _NULLS else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, keys) for item in node.value]
        return self._mapping(node, keys)

    def _count(self, node: yaml.Node) -> None:
        self.n_values += 1
        if isinstance(node, yaml.ScalarNode):
            self.n_values += len(node.value) // _CHARACTERS_PER_VALUE
        if self.n_values > MAX_VALUES:
            raise InputError(f"{self.source}: its aliases expand past {MAX_VALUES:,} values. Use fewer aliases.")

    def _mapping(self, node: yaml.Node, section_keys: Keys) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for key_node, value_node in node.value:
            if not isinstance(key_node, yaml.ScalarNode):
                raise self._error(key_node, "a key must be plain text. Put it in quotes.")
            key = key_node.value
            keys = (*section_keys, key)
            if key in values and keys not in _REPEATABLE_KEYS:
                raise self._error(key_node, f"{'.'.join(keys)} is given twice, first on {self.places[keys]}. Keep one.")
            self.places[keys] = f"line {key_node.start_mark.line + 1}"
            value = self._value(value_node, keys)
            values[key] = self._merged(values.get(key), value, key_node, keys)

        # YAML's merge key, `<<`, names one section or several, whose keys are the defaults for this one.
        inherited = values.pop("<<", [])
        parents = inherited if isinstance(inherited, list) else [inherited]
        for parent in parents:
            if not isinstance(parent, dict):
                raise self._error(node, "`<<` takes an alias of a section, as in `<<: *common`.")
            values = parent | values
        return values

    def _merged(self, earlier: Any, later: Any, node: yaml.Node, keys: Keys) -> Any:
        """Both values of a key that is given twice, unless they contradict each other."""
        if earlier is None:
            return later
        if later is None or later == earlier:
            return earlier
        if isinstance(earlier, dict) and isinstance(later, dict):
            merged = dict(earlier)
            for key, value in later.items():
                merged[key] = self._merged(earlier.get(key), value, node, (*keys, key))
            return merged
        if keys[-1] in _MERGEABLE_LISTS and isinstance(later, list) and not isinstance(earlier, dict):
            return _union(earlier, later)
        raise self._error(node, f"{'.'.join(keys)} is given twice. Keep one.")

    def _error(self, node: yaml.Node, problem: str) -> InputError:
        return InputError(f"{self.source}, line {node.start_mark.line + 1}: {problem}")


def _union(earlier: list[Any] | str, later: list[Any]) -> list[Any]:
    """A list, or a single item, followed by those of another list that are new."""
    items = earlier if isinstance(earlier, list) else [earlier]
    return items + [item for item in later if item not in items]
