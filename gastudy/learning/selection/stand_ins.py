"""For each feature of a panel, the others that could take its place at almost no loss."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gastudy.learning.reference import Reference
from gastudy.learning.sample import Sample
from gastudy.learning.selection.agreement import Agreement

# With a stand-in, the panel keeps this share of its agreement with the reference.
LEAST_KEPT = 0.95
# It must also tell this share of what only the missing feature told. Otherwise it is merely the next best feature.
LEAST_OVERLAP = 0.5
# Of the reference's search for products: as many as the genetic selector has by default.
GENERATIONS = 8


class StandIn(NamedTuple):
    """A feature of the panel, another that could replace it, and the share of the agreement that the swap keeps."""

    feature: str
    stand_in: str
    kept: float


def stand_ins(sample: Sample, panel: Sequence[str], rng: np.random.Generator) -> Iterator[StandIn]:
    """In the order of the panel, and each feature's best stand-in first."""
    agreement = Agreement(Reference.fit(sample, GENERATIONS, rng), sample)
    names = list(sample.blocks)
    in_panel = np.isin(names, panel)
    of_panel = agreement(in_panel[None])[0]
    added_to_panel = agreement.added(in_panel)

    for feature in panel:
        rest = in_panel.copy()
        rest[names.index(feature)] = False
        of_rest = agreement(rest[None])[0] if rest.any() else 0
        added_to_rest = agreement.added(rest)
        after_swap = of_rest + added_to_rest

        # What another feature adds only once this one is gone is the part that the two have in common.
        in_common = added_to_rest - added_to_panel
        overlaps = in_common > LEAST_OVERLAP * (of_panel - of_rest)
        keeps_enough = after_swap > LEAST_KEPT * of_panel
        others = np.flatnonzero(~in_panel & overlaps & keeps_enough)
        best_first = others[np.argsort(-added_to_rest[others], kind="stable")]
        for other in best_first:
            kept = float(after_swap[other] / of_panel)
            yield StandIn(feature, names[other], min(kept, 1.0))
