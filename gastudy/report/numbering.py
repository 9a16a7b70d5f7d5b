"""The last pass over a report's blocks: numbers, file names, the pointers that `see` left, and printable text."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from gastudy.report.document import Block, Figure, Heading, Table
from gastudy.terminal import printable

POINTER = re.compile("(\\)?)\x02(\\w*)\x1f(\\w*)\x03")
MENTION = re.compile(r"\b(?:Table|Figure) S?\d+\b")


def finished(blocks: Sequence[Block]) -> list[Block]:
    """Label the tables and figures ("Table 3", or "Table S3" in the supplement), and give each its own file name."""
    seen: Counter[object] = Counter()
    labels: defaultdict[tuple[type, str], list[str]] = defaultdict(list)
    labelled = []
    for block in blocks:
        seen["titles"] += isinstance(block, Heading) and block.level == 1
        if isinstance(block, Table | Figure):
            series, key = f"{type(block).__name__} {'S' * (seen['titles'] > 1)}", (type(block), block.name)
            seen.update([series, key])
            block = replace(block, label=f"{series}{seen[series]}", name=block.name + f"_{seen[key]}" * (seen[key] > 1))
            labels[key].append(block.label)
        labelled.append(block)

    def pointed_to(pointer: re.Match[str]) -> str:
        bracket, *names = pointer.groups()
        found = [label for key in zip((Table, Figure), names, strict=True) for label in _few(labels[key])]
        text = ", ".join(sorted(found, key=lambda label: " S" in label))
        return bracket if not found else f"; {text})" if bracket else f" ({text})"

    return [replace(b, **_reworded(vars(b), lambda text: printable(POINTER.sub(pointed_to, text)))) for b in labelled]


def _few(labels: list[str]) -> list[str]:
    """Blocks share a name where each label or model has one, and a sentence may be about any of them."""
    return labels if len(labels) <= 3 else [f"{labels[0]} and those like it"]


def _reworded(part: Any, change: Callable[[str], str]) -> Any:
    if isinstance(part, dict):
        return {key: _reworded(value, change) for key, value in part.items()}
    if isinstance(part, list | tuple):
        return [_reworded(item, change) for item in part]
    return change(part) if isinstance(part, str) else part
