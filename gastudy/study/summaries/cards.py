"""How a points score did on held-out rows: the risk that was seen at each total, and what the card costs in AUC."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import groupby
from operator import itemgetter

import numpy as np
from scipy.special import logit

from gastudy.evaluation.comparisons import paired_difference
from gastudy.study import fit_record
from gastudy.study.records import Records
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.result_table import Row
from gastudy.study.scoring import Tested
from gastudy.study.summaries import Filled

# Neighbouring totals are joined until they hold this many patients in an average repeat.
PATIENTS_PER_GROUP = 15


def from_records(records: Records) -> Filled:
    tested, differences = records.predictions.tested, []
    by_total: list[Row] = []
    for fit, own in records.final(fit_record.TABLES):
        for target, risks in groupby(own.get("score_risks", ()), itemgetter("target")):
            if score := tested.get((fit.model, target)):
                by_total += observed_by_total(score, list(risks))
                differences += [
                    score.key | {"against": other.model} | asdict(paired_difference(score.auc, other.auc))
                    for other in tested.values()
                    if other.target == score.target and other.model not in (fit.model, "majority")
                ]
    yield tables.SCORE_TOTALS, by_total
    yield tables.SCORE_DIFFERENCES, differences


def observed_by_total(score: Tested, risks: list[Row]) -> Iterator[Row]:
    """Each split has a card of its own, so a prediction counts under the final card's total of the nearest risk.

    The final card, which has seen these patients, thus gives only the groups' edges and scores no one.
    """
    held_out = score.held_out.against_rest(score.target.classes.index(risks[0]["class"]))
    predicted, totals = held_out.probabilities[:, 1], [line["total"] for line in risks]
    own, on_card = (logit(np.clip(risk, 1e-12, 1 - 1e-12)) for risk in (predicted, [line["risk"] for line in risks]))
    place = np.abs(own[:, None] - on_card).argmin(axis=1)

    def is_enough(among: np.ndarray) -> bool:
        return bool(held_out.size(among)[0] >= PATIENTS_PER_GROUP)

    first = 0
    for last in range(len(totals)):
        group = (first <= place) & (place <= last)
        if is_enough(group) and (last == len(totals) - 1 or is_enough(place > last)):
            observed = held_out.mean(held_out.actual, group)
            yield (
                score.key
                | {"class": risks[0]["class"]}
                | {"first_total": totals[first], "last_total": totals[last], "n": group.sum() / held_out.n_repeats}
                | {"predicted": held_out.mean(predicted, group).value, "observed": observed.value}
                | observed.to_row()
            )
            first = last + 1
