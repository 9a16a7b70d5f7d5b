"""For each feature of a panel, the others that could take its place at almost no loss."""

from collections.abc import Iterator, Sequence

import numpy as np

from gastudy.learning.reference import Reference
from gastudy.learning.sample import Sample
from gastudy.learning.selection.agreement import Agreement

# With a stand-in, the panel keeps this share of its agreement with the reference.
LEAST_KEPT = 0.95
# It must also tell this share of what only the missing feature told. Otherwise it is merely the next best feature.
LEAST_OVERLAP = 0.5
GENERATIONS = 8


def stand_ins(sample: Sample, panel: Sequence[str], rng: np.random.Generator) -> Iterator[tuple[str, str, float]]:
    """Yield a feature, a stand-in, and the share of the agreement that the swap keeps; each feature's best first."""
    agreement, names = Agreement(Reference.fit(sample, GENERATIONS, rng), sample), list(sample.blocks)
    mask = np.isin(names, panel)
    whole, beside_all = agreement(mask[None])[0], agreement.added(mask)
    for feature in panel:
        rest = mask & (np.arange(len(names)) != names.index(feature))
        without, added = agreement(rest[None])[0] if rest.any() else 0, agreement.added(rest)
        overlaps = added - beside_all > LEAST_OVERLAP * (whole - without)
        serves = np.flatnonzero(~mask & overlaps & (without + added > LEAST_KEPT * whole))
        for other in serves[np.argsort(-added[serves], kind="stable")]:
            yield feature, names[other], min(float((without + added[other]) / whole), 1.0)
