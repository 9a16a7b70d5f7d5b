"""How a points score did on held-out rows: the risk that was seen at each total, and what the card costs in AUC."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np
from scipy.special import logit

from gastudy.evidence.comparisons import paired_difference
from gastudy.evidence.held_out import HeldOut
from gastudy.runfolder import tables
from gastudy.runfolder.result_table import Row
from gastudy.study.records import Records
from gastudy.study.summaries import Filled

# Neighbouring totals are joined until they hold this many patients in an average repeat.
PATIENTS_PER_GROUP = 15


def from_records(records: Records) -> Filled:
    tested, by_total, losses = records.predictions.tested, [], []
    for fit, own in records.final("tables"):
        for target in records.study.cohort.targets:
            risks = [line for line in own.get("score_risks", ()) if line["target"] == target.name]
            if risks and (score := tested.get((fit.model, target.name))):
                held_out = score.held_out.against_rest(target.classes.index(risks[0]["class"]))
                by_total += [
                    score.key | {"class": risks[0]["class"]} | row for row in observed_by_total(held_out, risks)
                ]
                losses += [
                    score.key | {"against": other.model} | asdict(paired_difference(score.auc, other.auc))
                    for other in tested.values()
                    if other.target == target and other.model not in (fit.model, "majority")
                ]
    yield tables.SCORE_TOTALS, by_total
    yield tables.SCORE_DIFFERENCES, losses


def observed_by_total(held_out: HeldOut, risks: list[Row]) -> Iterator[Row]:
    """Each split has a card of its own, so a prediction counts under the final card's total of the nearest risk.

    The final card, which has seen these patients, thus gives only the groups' edges and scores no one.
    """
    predicted, totals = held_out.probabilities[:, 1], [line["total"] for line in risks]
    log_odds = logit(np.clip([line["risk"] for line in risks], 1e-12, 1 - 1e-12))
    place = np.searchsorted((log_odds[1:] + log_odds[:-1]) / 2, logit(predicted))

    def is_enough(among: np.ndarray) -> bool:
        return bool(held_out.size(among)[0] >= PATIENTS_PER_GROUP)

    first = 0
    for last in range(len(totals)):
        group = (first <= place) & (place <= last)
        if is_enough(group) and (last == len(totals) - 1 or is_enough(place > last)):
            observed = held_out.mean(held_out.actual, group)
            yield (
                {"first_total": totals[first], "last_total": totals[last], "n": group.sum() / held_out.n_repeats}
                | {"predicted": held_out.mean(predicted, group).value, "observed": observed.value}
                | observed.to_row()
            )
            first = last + 1
