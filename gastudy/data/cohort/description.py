"""The record of how a table was read. Run folders and model files hold it as JSON, under these keys."""

from typing import Literal, NotRequired, TypedDict

# Stands before the name of a column, in place of a condition that could point to a patient.
WITHHELD_CONDITION = "chosen by "


class ExclusionStep(TypedDict):
    """A condition of ``data.where``, the rows that it left out, and how many of those for a missing value."""

    condition: str
    rows: int
    rows_unknown: int


class LeftOutColumn(TypedDict):
    """A column that is neither a feature nor a target, and why."""

    column: str
    reason: str


class DescribedFeature(TypedDict):
    """A feature, its kind, and the number of rows in which it is missing."""

    name: str
    kind: Literal["number", "category"]
    missing: int


class SuspectedLeakage(TypedDict):
    """Columns that predict a target so well by themselves that target leakage is likely."""

    target: str
    columns: list[str]
    accuracy: float


class StrongestColumn(TypedDict):
    """The feature that tells most about a target by itself, and its AUC in the rows on which it was picked."""

    target: str
    column: str
    auc: float


# A column that outweighs the rest. Format 2 also lists columns in which all `patients` with one `level` are of one
# `class`, with those three keys. `class` is a keyword, so this record cannot be written as a class statement.
DominantColumn = TypedDict(
    "DominantColumn",
    {
        "target": str,
        "column": str,
        "level": NotRequired[str],
        "class": NotRequired[str],
        "patients": NotRequired[int],
    },
)


class CohortDescription(TypedDict):
    """How a whole file was read. It holds no ID and no patient's row.

    Attributes
    ----------
    file, sha256 : str
        The file's name and checksum; empty for a DataFrame.
    encoding, sheet : str or None
        The ones that were read, where the format has them.
    header : bool
        Whether the table has a row of column names.
    rows_read : int
        The file's data rows.
    exclusions : list of ExclusionStep
        In the order in which they were applied.
    rows_without_target : int
        The rows that met every condition but have no label.
    rows_used : int
        The rows that remain.
    n_patients : int or None
        None where the groups are not known to be patients.
    n_groups : int
        The sets of rows that stay on one side of every split.
    group_source : str or None
        Sentences on how the groups were found; None if each row is its own.
    left_out : list of LeftOutColumn
    columns : list of DescribedFeature
    giveaways : list of SuspectedLeakage
        Suspected target leakage, under the key that run folders have for it. It is empty since format 3, whose runs
        ask about such columns before they start.
    notes : list of str
        What else the user should know of how the table was read.
    later_visits, copies : int, optional
        The rows that ``data.visits`` merged into their patient's first, before any exclusion: other visits, and exact
        repeats of a row. Absent before format 3.
    strongest : list of StrongestColumn, optional
        Sought only in a study's own table, and absent before format 3.
    dominant : list of DominantColumn, optional
        Sought only in a study's own table, and absent from run folders of format 1.
    """

    file: str
    sha256: str
    encoding: str | None
    sheet: str | None
    header: bool
    rows_read: int
    exclusions: list[ExclusionStep]
    rows_without_target: int
    rows_used: int
    n_patients: int | None
    n_groups: int
    group_source: str | None
    left_out: list[LeftOutColumn]
    columns: list[DescribedFeature]
    giveaways: list[SuspectedLeakage]
    notes: list[str]
    later_visits: NotRequired[int]
    copies: NotRequired[int]
    strongest: NotRequired[list[StrongestColumn]]
    dominant: NotRequired[list[DominantColumn]]
