"""Checking one section of a config against a pydantic model, with messages for people."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from gastudy.data.cohort.settings import DataSettings
from gastudy.data.files.labels import suggestion
from gastudy.errors import InputError
from gastudy.study.config.evaluation import EVALUATION_KEYS
from gastudy.study.config.yaml_files import Document, Keys

Section = TypeVar("Section", bound=BaseModel)

# These kinds of pydantic error say more than that a value has the wrong type.
_SPECIFIC_ERRORS = ("missing", "value_error")
_MAX_QUOTED_LENGTH = 80
# Where a key belongs that is often written in another section.
_HOMES = {
    **dict.fromkeys(DataSettings.model_fields, "under `data`"),
    **dict.fromkeys(EVALUATION_KEYS, "under `evaluation`"),
    **dict.fromkeys(("seed", "baselines", "models", "evaluation"), "at the top level, not indented"),
    **dict.fromkeys(("type", "select"), "under a model's name in `models`"),
    **dict.fromkeys(("method", "max_features", "always"), "under a model's `select`"),
    "budget": "under a model's `select`, with `method: genetic`",
}


class _Violation(NamedTuple):
    """One of pydantic's errors.

    Attributes
    ----------
    keys : tuple of str
        Where it is within the section.
    written : object
        The value there; for a missing key, the section that lacks it.
    kind, message : str
        Pydantic's own.
    location : tuple
        Pydantic's own path, which also names list positions and members of unions.
    """

    keys: Keys
    written: object
    kind: str
    message: str
    location: tuple[int | str, ...]


def as_section(document: Document, keys: Keys, values: Any) -> dict[str, Any]:
    """A copy of the values at `keys`, which must be a mapping or nothing."""
    if values is None:
        return {}
    if not isinstance(values, dict):
        raise document.error(keys, "must hold `key: value` lines, indented under it, with a space after each colon.")
    return dict(values)


def refuse_unknown_keys(document: Document, keys: Keys, section: Iterable[str], known: Collection[str]) -> None:
    """Refuse a key of the section at `keys` that is not known, and say where it belongs or what was meant."""
    for key in section:
        if key not in known:
            hint = f"It belongs {_HOMES[key]}." if key in _HOMES else suggestion(key, list(known))
            raise document.error((*keys, key), f"unknown key. {hint}")


def validate(document: Document, keys: Keys, values: Any, model: type[Section]) -> Section:
    """Type and check the section at `keys`. An empty key takes its default."""
    section = as_section(document, keys, values)
    refuse_unknown_keys(document, keys, section, model.model_fields)
    given = {key: value for key, value in section.items() if value is not None}
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise _explained(document, keys, _violations(error, given)) from None


def _violations(error: ValidationError, section: dict[str, Any]) -> list[_Violation]:
    violations = []
    for details in error.errors():
        # Only those parts of pydantic's path count that are keys which the user wrote.
        keys = []
        written: object = section
        for part in details["loc"]:
            if isinstance(written, dict) and part in written:
                keys.append(str(part))
                written = written[part]
        violations.append(_Violation(tuple(keys), written, details["type"], details["msg"], details["loc"]))
    return violations


def _explained(document: Document, section_keys: Keys, violations: list[_Violation]) -> InputError:
    """One error in the user's terms."""
    # Each alternative of a union fails in its own way; the one that got furthest is the one that was meant.
    deepest = max(violations, key=lambda violation: (len(violation.keys), violation.kind in _SPECIFIC_ERRORS))
    keys = (*section_keys, *deepest.keys)
    if deepest.kind == "missing":
        return document.error((*keys, str(deepest.location[-1])), "is required. Add it.")
    if deepest.kind == "extra_forbidden":
        return document.error(keys, "unknown key. Remove it.")
    if deepest.kind == "value_error":
        return document.error(keys, deepest.message.removeprefix("Value error, "))
    alternatives = [_expectation(violation.message) for violation in violations if violation.keys == deepest.keys]
    expected = " or ".join(dict.fromkeys(alternatives))
    quoted = repr(deepest.written)[:_MAX_QUOTED_LENGTH]
    return document.error(keys, f"{quoted} is not allowed. Expected: {expected}.")


def _expectation(pydantic_message: str) -> str:
    """What pydantic expected, without its words for programmers.

    "Input should be a valid integer, unable to parse string as an integer" gives "a valid integer".
    """
    expected = pydantic_message.removeprefix("Input should be ")
    for start_of_detail in (", unable", " or instance of"):
        expected, _, _ = expected.partition(start_of_detail)
    return expected.replace("string", "text").replace("dictionary", "`key: value` section")
