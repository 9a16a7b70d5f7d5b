"""Missing values: what became of them, where they lie, and whether being measured tells the class."""

from gastudy.report.run import Run
from gastudy.report.wording import listed, sentences


def method(run: Run) -> str:
    """Say what became of a missing value."""
    if run.is_frozen:
        return "A missing value was filled in as the saved model prescribes."
    if "schema" not in run.manifest:
        return "A missing number took the training median, and a missing category was a level of its own."
    allowed = [name for name in run.features if _is_informative(run, name)]
    return sentences(
        "So that no model could learn from which measurements were taken, each missing value in the training rows "
        "was drawn at random from that column's other training values; in the rows tested, it took the training "
        "median or commonest level.",
        allowed and f"As an exception, models could learn from a missing {listed(run.labels(allowed))}.",
    )


def _is_informative(run: Run, name: str) -> bool:
    return bool(run.manifest["schema"].get("dictionary", {}).get(name, {}).get("informative_missing"))
