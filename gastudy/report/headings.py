"""Headings such as "Albumin (g/L)", which hold both a label and a unit."""

import re
from collections import Counter

from gastudy.data.cohort.schema import Schema

_ENDS_IN_BRACKETS = re.compile(r"(.*\S)\s*\(([^()]+)\)")
_UNIT = re.compile(
    r"[^=,]*/ ?(?:[mdµμu]?l|min|h|day|s|kg|g|m2|m²|mm3|mm³|mol|mmol|1\.73 ?m[2²])"  # a rate or a concentration
    r"|[mkcdµμnpf]?[glms]|%|°[CF]|mm ?hg|kpa|bpm|min|hours|days|weeks|months|years",
    re.IGNORECASE,
)


def split_headings(schema: Schema) -> dict[str, tuple[str, str]]:
    """The label and the unit of each number whose heading has both, unless only the unit tells it from another."""
    split = {}
    for name, column in schema.columns.items():
        found = _ENDS_IN_BRACKETS.fullmatch(schema.label(name))
        is_as_written = column.kind != "category" and not column.levels and schema.entry(name).scale == 1
        if found and is_as_written and _UNIT.fullmatch(found[2]):
            split[name] = (found[1], found[2])
    uses = Counter(split[name][0] if name in split else schema.label(name) for name in schema.columns)
    return {name: (label, unit) for name, (label, unit) in split.items() if uses[label] == 1}
