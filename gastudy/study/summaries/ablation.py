"""The held-out AUC of each model without the columns that its result may rest on."""

from collections import Counter
from dataclasses import replace

from gastudy.data.cohort.overview import leakage_columns
from gastudy.study import fit_record
from gastudy.study.records import Records
from gastudy.study.runfolder import tables
from gastudy.study.summaries import Filled


def from_records(records: Records) -> Filled:
    if not (columns := leakage_columns(records.study.cohort.description)):
        return
    done = Counter(fit.model for fit, _ in records.each(fit_record.SCORES_WITHOUT_SUSPECTS))
    roles = {name: "model" for name in records.whole if done[name] == len(records.study.split_numbers)}
    without = replace(records.predictions, lines=records.lines(fit_record.SCORES_WITHOUT_SUSPECTS), roles=roles)
    yield (
        tables.WITHOUT,
        [one.key | {"without": columns, "auc": one.auc.value} | one.auc.to_row() for one in without.tested.values()],
    )
