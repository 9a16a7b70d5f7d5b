"""The entries of run.json, which says what a run is and how far it has come. docs/formats.md describes each."""

from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypedDict

from gastudy.data.cohort.description import CohortDescription

if TYPE_CHECKING:
    from gastudy.evaluation.schemes.scheme import SchemeEntry

# "running" is also what a killed run is left with, and "failed" means that some fits failed.
RunStatus = Literal["running", "interrupted", "complete", "failed"]


class TargetEntry(TypedDict):
    """A column that was predicted."""

    name: str
    classes: list[str]
    positive: str | None


class FailureEntry(TypedDict):
    """A fit that failed, and why."""

    model: str
    permutation: int
    repeat: int
    fold: int
    cause: str


class ModelEntry(TypedDict):
    """A model or baseline.

    Attributes
    ----------
    name, role, type, preset, select : str or None
        As in the config; `select` is the selector's name.
    method, selection : str or None
        The classifier and the selector in the words of a Methods section.
    reference : bool, optional
        Whether it is only there for comparison, and does not compete to be the best. Absent means no.
    fixed : bool, optional
        Whether nothing was fitted to it, so that it was scored once on all the tested patients. Absent means no.
    original : str or None, optional
        For a published formula, the model that applies it unchanged, which may be this one.
    probabilities : bool, optional
        Whether its outputs are probabilities, and not just an order of the patients. Absent means yes.
    follow_up : str, optional
        What it learns where there is follow-up: the risks of a hazard "reference", the labels "completed" by that
        reference, the "times" themselves, or the known classes with censoring "weights". Absent means "weights".
    calibrated, threshold, features
        From its fit on all rows, the last two by target. None until the model has all its fits.
    zones : dict, optional
        By target, the fields of that fit's `Zones`, or None.
    """

    name: str
    role: Literal["model", "baseline"]
    reference: NotRequired[bool]
    fixed: NotRequired[bool]
    original: NotRequired[str | None]
    type: str
    preset: str | None
    select: str | None
    method: str | None
    selection: str | None
    probabilities: NotRequired[bool]
    follow_up: NotRequired[str]
    calibrated: bool | None
    threshold: dict[str, float | None] | None
    zones: NotRequired[dict[str, dict[str, float | None] | None]]
    features: dict[str, list[str]] | None


class Manifest(TypedDict):
    """The contents of run.json."""

    format: int
    status: RunStatus
    name: str
    note: str | None
    started: str
    finished: str | None
    seconds: float
    versions: dict[str, str]
    settings_sha256: str | None
    splits_sha256: str | None
    fits_planned: int
    fits_done: int
    failures: list[FailureEntry]
    # The number of rows of each table that was written; None in format 1, which did not count them.
    tables: dict[str, int | None]
    targets: list[TargetEntry]
    # As `Schema.to_dict` gives it. Format 1 has none.
    schema: NotRequired[dict[str, Any]]
    # True in a folder that `validate` wrote, and otherwise absent.
    frozen: NotRequired[bool]
    # `data.prevalence`, to which the tested rows were weighted. Formats 1 and 2 have none.
    prevalence: NotRequired[float | None]
    # Only in a validation, since format 3: whether the table was compared with the development table row by row.
    rows_compared: NotRequired[bool]
    scheme: "SchemeEntry"
    models: list[ModelEntry]
    # The model that the study is about, settled before any fit. Formats 1 and 2, and validations, have none.
    primary: NotRequired[str]
    data: CohortDescription
    external: CohortDescription | None
