"""What is published never describes one or two patients, neither in a cell nor in what a total leaves over."""

from collections.abc import Collection, Sequence, Set

FEWEST_PATIENTS = 3


def too_few(patients: Collection[object]) -> bool:
    """Whether there are some patients, but so few that a figure about them is about individuals."""
    return 0 < len(patients) < FEWEST_PATIENTS


def concealed(rows: Sequence[Sequence[Set[object]]]) -> set[int]:
    """The rows to withhold from a table whose cells hold these patients, and whose column totals are known.

    They are the rows with a small cell and then, since the totals give away their sum, the smallest of the others.
    """
    hidden = {number for number, row in enumerate(rows) if any(map(too_few, row))}
    spare = sorted(set(range(len(rows))) - hidden, key=lambda number: sum(map(len, rows[number])))
    while spare and any(too_few(set().union(*cells)) for cells in zip(*(rows[n] for n in hidden), strict=True)):
        hidden.add(spare.pop(0))
    return hidden
