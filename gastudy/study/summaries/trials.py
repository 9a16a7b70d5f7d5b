"""Each tested fit's size, times and errors."""

from collections.abc import Mapping

import numpy as np

from gastudy.data.cohort.cohort import Cohort
from gastudy.study import fit_record
from gastudy.study.records import Records
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.result_table import Row
from gastudy.study.scoring import Scores
from gastudy.study.summaries import Filled


def from_records(records: Records) -> Filled:
    scored, fits, confusion = records.study.scored, [], []
    for fit in (fit for fit in records.planned if not fit.is_final and not fit.permutation):
        if fit not in records.finished:
            fits += [fit.key | {"target": target.name, "status": "failed"} for target in scored.targets]
            continue
        scores = records.read(fit, fit_record.SCORES)
        facts = records.read(fit, fit_record.FACTS)
        own_fits, own_confusion = trial_rows(fit.key, scored, scores, facts)
        fits += own_fits
        confusion += own_confusion
    yield tables.FITS, fits
    yield tables.FIT_DETAILS, [fit for fit in fits if fit["status"] == "ok"]
    yield tables.CONFUSION, confusion


def trial_rows(fit: Row, scored: Cohort, scores: Scores, facts: Mapping[str, Mapping]) -> tuple[list[Row], list[Row]]:
    """One tested fit's rows of fits.csv and of confusion.csv."""
    fits, confusion = [], []
    weights = scored.outcome.row_weights[scores.rows]
    for target, actual, called in zip(scored.targets, scored.y[scores.rows].T, np.array(scores.predicted), strict=True):
        key, counts = fit | {"target": target.name}, np.zeros((len(target.classes),) * 2, dtype=int)
        np.add.at(counts, (actual[actual >= 0], called[actual >= 0]), 1)
        accuracy = np.average(actual == called, weights=weights * (actual >= 0)) if counts.any() else np.nan
        fits.append(key | dict(facts[target.name]) | {"status": "ok", "n_test": counts.sum(), "accuracy": accuracy})
        confusion += [
            key | {"actual": target.classes[was], "predicted": target.classes[said], "count": count}
            for (was, said), count in np.ndenumerate(counts)
        ]
    return fits, confusion
