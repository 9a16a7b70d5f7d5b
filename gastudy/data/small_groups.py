"""What is published never describes one or two patients, neither in a cell nor in what a total leaves over."""

from collections.abc import Collection, Mapping, Sequence, Set

import numpy as np

FEWEST_PATIENTS = 3
POOLED = "(other)"


def _too_few(patients: Collection[object]) -> bool:
    """Whether there are some patients, but so few that a figure about them is about individuals."""
    return 0 < len(patients) < FEWEST_PATIENTS


def concealed(rows: Sequence[Sequence[Set[object]]]) -> set[int]:
    """The rows to withhold from a table whose cells hold these patients, and whose column totals are known.

    They are the rows with a small cell and then, since the totals give away their sum, the smallest of the others.
    """
    hidden = {number for number, row in enumerate(rows) if any(map(_too_few, row))}
    spare = sorted(set(range(len(rows))) - hidden, key=lambda number: sum(map(len, rows[number])))
    while spare and any(_too_few(set().union(*cells)) for cells in zip(*(rows[n] for n in hidden), strict=True)):
        hidden.add(spare.pop(0))
    return hidden


def pooled(levels: Mapping[str, np.ndarray], groups: np.ndarray) -> dict[str, np.ndarray]:
    """These masks of rows, but with the rare levels, whose very names would point to someone, as one at the end."""
    rare = concealed([[set(groups[mask])] for mask in levels.values()])
    kept = {name: mask for number, (name, mask) in enumerate(levels.items()) if number not in rare}
    if rare:
        kept[POOLED] = np.any([mask for name, mask in levels.items() if name not in kept or name == POOLED], axis=0)
    return kept
