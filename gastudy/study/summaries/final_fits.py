"""The tables that a fit on all rows fills by itself, such as a selector's path or a network's rules."""

from collections import defaultdict

from gastudy.study import fit_record
from gastudy.study.records import Records
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.result_table import ResultTable, Row
from gastudy.study.summaries import Filled


def from_records(records: Records) -> Filled:
    rows: defaultdict[ResultTable, list[Row]] = defaultdict(list)
    for fit, own in records.final(fit_record.TABLES):
        for name, lines in own.items():
            rows[tables.BY_NAME[f"tables/{name}"]] += [fit.key | line for line in lines]
    yield from rows.items()
