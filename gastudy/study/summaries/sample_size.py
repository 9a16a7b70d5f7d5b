"""The patients that Riley's criteria ask for: as planned, and at the AUC that each model reached."""

from gastudy.study.records import Records
from gastudy.study.runfolder import tables
from gastudy.study.sample_size import sample_size
from gastudy.study.summaries import Filled


def from_records(records: Records) -> Filled:
    cohort, recipes = records.study.cohort, records.study.config.recipes
    rows = [{"model": ""} | sample_size(cohort, target) for target in cohort.targets]
    rows += [
        one.key | sample_size(cohort, one.target, recipes[one.model].features, one.auc.value)
        for one in records.predictions.tested.values()
        if len(one.target.classes) == 2 and one.auc.interval()[0] > 0.5 and not recipes[one.model].column
    ]
    yield tables.SAMPLE_SIZE, rows
