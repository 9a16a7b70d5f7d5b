"""The document that `gastudy rank-features` prints."""

from collections.abc import Iterator

import pandas as pd

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.overview import leakage_warnings
from gastudy.outcome.target import Target
from gastudy.report.document import ABSENT, Block, Bullets, Cell, Heading, Number, Paragraph, Table
from gastudy.report.wording import sample_in_words

# Each method's measure: its heading, its format and what it means.
MEASURES = {
    "divergence": (
        "Divergence",
        ".3f",
        "how far apart the classes lie on this feature and all that rank above it. Each step adds the feature that "
        "raises it most, so a feature that repeats an earlier one ranks low. Features past the last step rank by what "
        "they would add next.",
    ),
    "sensitivity": (
        "Sensitivity",
        ".3f",
        "how far a network's probability moves for each standard deviation of the feature. The weakest inputs are cut "
        "and the network is trained again, so inputs rank by how long they last; each value is from its last network.",
    ),
    "genetic": ("Chosen", ".0%", "how often the genetic search chose the feature, on all rows and in the resamples."),
}
OTHER_MEASURE = ("Importance", ".3f", "the method's own score.")


def ranking_document(
    ranks: pd.DataFrame, cohort: Cohort, *, origin: str, note: str | None, resamples: int, top: int | None
) -> list[Block]:
    """Lay out the result of `study.ranking.rank_features`, at most `top` features a target."""
    data = cohort.description
    blocks: list[Block] = [
        Heading(f"Features of {data['file']}, ranked", 1),
        Paragraph(f"{origin} {sample_in_words(data)}, {cohort.features.shape[1]:,} features.".strip()),
    ]
    if note:
        blocks.append(Paragraph(note, "note"))
    blocks += [Paragraph(text, "warning", lead) for lead, text in leakage_warnings(data)]
    blocks += [_table(ranks[ranks["target"] == target.name], target, top) for target in cohort.targets]
    blocks.append(Bullets(list(_legend(list(ranks["method"].unique()), resamples))))
    warning = (
        "It comes from all rows, so it is no input for a later evaluation: testing its top features on these patients "
        "would flatter the result. For a fair test, set a model's “select” key: a run then ranks in each training set."
    )
    return [*blocks, Paragraph(warning, "warning", lead="This ranking describes the data.")]


def _table(ranks: pd.DataFrame, target: Target, top: int | None) -> Table:
    order = ranks.groupby("feature", sort=False)["rank"].mean().sort_values(kind="stable").index
    shown = order[:top]
    by_method = {str(name): part.set_index("feature").loc[shown] for name, part in ranks.groupby("method", sort=False)}
    columns: list[tuple[str, list[Cell]]] = [("Feature", list(shown))]
    for method, part in by_method.items():
        heading, spec, _ = MEASURES.get(method, OTHER_MEASURE)
        places = part[["rank", "rank_low", "rank_high"]].to_numpy().tolist()
        rank_heading = "Rank" if len(by_method) == 1 else f"{method.capitalize()} rank"
        columns.append((rank_heading, [Number(int(rank), ".0f", low, high) for rank, low, high in places]))
        columns.append((heading, [Number(value, spec) for value in part["value"]]))
    columns.append(("Direction", [direction or ABSENT for direction in part["direction"]]))
    headings, cells = zip(*columns, strict=True)
    positive = f" (positive class: {target.positive})" if target.positive else ""
    caption = f"Features for {target.name}{positive}, by {'mean rank' if len(by_method) > 1 else method}"
    note = f"The first {len(shown):,} of {len(order):,}; --top shows more." if len(shown) < len(order) else ""
    return Table("ranking", caption, headings, list(zip(*cells, strict=True)), note)


def _legend(methods: list[str], resamples: int) -> Iterator[str]:
    if resamples:
        yield (
            f"Rank: in brackets, the range that held it in at least 80% of {resamples:,} bootstrap resamples of the "
            "patients. A wide range means that other patients could well give another order."
        )
    for method in methods:
        heading, _, meaning = MEASURES.get(method, OTHER_MEASURE)
        yield f"{heading}: {meaning}"
    yield (
        "Direction: of the feature taken alone, given only where the difference between classes has p < 0.05. "
        "It is an association, not a cause; among many features, some pass by chance."
    )
