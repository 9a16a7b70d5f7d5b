"""The last pass over a report's blocks: numbers, file names, cross-references and printable text."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from gastudy.report.document import Block, Figure, Heading, Paragraph, Table
from gastudy.terminal import printable

# What `document.see` leaves in a text, with the closing bracket before it if there is one.
PLACEHOLDER = re.compile("(?P<bracket>\\)?)\x02(?P<table>\\w*)\x1f(?P<figure>\\w*)\x03")
# A table's or figure's label in finished text, which a writer may turn into a link.
MENTION = re.compile(r"\b(?:Table|Figure) S?\d+\b")
MOST_LABELS_LISTED = 3

# The blocks' labels, by kind ("Table" or "Figure") and name. Blocks share a name if there is one for each model.
Labels = defaultdict[tuple[str, str], list[str]]


def finished(blocks: Sequence[Block]) -> list[Block]:
    """Number the tables and figures, fill in the references to them, and make all text printable."""
    numbered, labels = _numbered(blocks)

    def finish(text: str) -> str:
        with_references = PLACEHOLDER.sub(lambda placeholder: _reference(placeholder, labels), text)
        return printable(with_references)

    finished_blocks = []
    for block in numbered:
        fields = {name: _with_texts_changed(value, finish) for name, value in vars(block).items()}
        finished_blocks.append(replace(block, **fields))
    return finished_blocks


def in_order_of_mention(blocks: Sequence[Block]) -> list[Block]:
    """Move the main text's tables and figures up, so that they are numbered in the order in which it cites them."""
    end = next((place for place, block in enumerate(blocks) if getattr(block, "starts_supplement", False)), len(blocks))
    waiting = list(blocks[:end])
    ordered: list[Block] = []
    cited: list[tuple[type[Table] | type[Figure], str]] = []
    while waiting:
        block = waiting[0]
        # Whatever has been cited comes before the next heading, and before any other block of its kind.
        due = [
            place
            for kind, name in cited
            for place, later in enumerate(waiting)
            if isinstance(later, kind) and later.name == name and isinstance(block, kind | Heading)
        ]
        ordered.append(waiting.pop(due[0] if due else 0))
        if isinstance(block, Paragraph):
            for placeholder in PLACEHOLDER.finditer(block.text):
                cited += [(Table, placeholder["table"]), (Figure, placeholder["figure"])]
    return [*ordered, *blocks[end:]]


def _numbered(blocks: Sequence[Block]) -> tuple[list[Block], Labels]:
    """Give each table and figure a label ("Table 3", or "Table S3" in the supplement) and a name of its own."""
    numbered: list[Block] = []
    labels: Labels = defaultdict(list)
    count_in_series: Counter[str] = Counter()
    is_in_supplement = False
    for block in blocks:
        if isinstance(block, Heading) and block.starts_supplement:
            is_in_supplement = True
        if not isinstance(block, Table | Figure):
            numbered.append(block)
            continue

        kind = type(block).__name__
        series = f"{kind} S" if is_in_supplement else f"{kind} "
        count_in_series[series] += 1
        label = f"{series}{count_in_series[series]}"

        namesakes = labels[kind, block.name]
        namesakes.append(label)
        name = block.name if len(namesakes) == 1 else f"{block.name}_{len(namesakes)}"
        numbered.append(replace(block, label=label, name=name))
    return numbered, labels


def _reference(placeholder: re.Match[str], labels: Labels) -> str:
    """Return what replaces a placeholder. After a bracket it joins that bracket, as in "(0.7–0.9; Table 2)"."""
    found = _abridged(labels["Table", placeholder["table"]]) + _abridged(labels["Figure", placeholder["figure"]])
    if not found:
        return placeholder["bracket"]
    in_main_text = [label for label in found if " S" not in label]
    in_supplement = [label for label in found if " S" in label]
    text = ", ".join(in_main_text + in_supplement)
    return f"; {text})" if placeholder["bracket"] else f" ({text})"


def _abridged(labels: list[str]) -> list[str]:
    if len(labels) <= MOST_LABELS_LISTED:
        return labels
    return [f"{labels[0]} and those like it"]


def _with_texts_changed(value: object, change: Callable[[str], str]) -> Any:
    """Apply `change` to a text, or to every text in nested lists."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list | tuple):
        return [_with_texts_changed(item, change) for item in value]
    return value
