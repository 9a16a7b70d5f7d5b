"""Finding the columns that name patients, by how their rows behave, and asking where that cannot be told."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from gastudy.data.cohort.patients import PatientSource, connect, links_between
from gastudy.data.cohort.questions import Answer, Question
from gastudy.data.cohort.settings import DataSettings, GroupPattern
from gastudy.data.detection.candidates import Candidate, are_centres, candidates_of, is_strong, judge
from gastudy.data.detection.identifiers import is_handed_out, is_named_as_patients, plain_numbers
from gastudy.data.detection.names import hints_at
from gastudy.data.detection.resemblance import Resemblance, Witnesses
from gastudy.data.files.cells import MISSING
from gastudy.data.files.columns import Column
from gastudy.data.files.table import SourceTable

_HIGHEST_RESTART = 5
_MOST_STAND_INS = 20
_FEWEST_SETS = 10
_NEARLY_ALL = 0.85


class Patients(NamedTuple):
    """The columns that name patients, those of them that measure nothing, and the columns that are in doubt."""

    sources: list[PatientSource]
    ids: set[str]
    questions: list[Question]


def find_patients(table: SourceTable, settings: DataSettings, y: np.ndarray) -> Patients:
    """The column in ``data.group``, or else those whose rows behave like patients'."""
    if (group := settings.group) is not None:
        if group is False:
            return Patients([], set(), [])
        name, pattern = (group.column, group.pattern) if isinstance(group, GroupPattern) else (group, None)
        source = PatientSource(table.resolve(name, "data.group"), pattern, declared=True)
        source = replace(source, are_centres=are_centres(source, table, settings, y))
        return Patients([replace(source, are_sets=_are_sets(source, table, y))], set(), [])
    as_is = [name for name, entry in settings.columns.items() if entry.as_is]
    spoken_for = [*settings.target, *settings.categorical, *as_is, settings.time, settings.centre]
    taken = {table.find(name) for name in spoken_for if name}
    included = {table.find(name) for name in settings.include}
    record_id = table.find(settings.id) if settings.id else None
    columns = [table.column(name) for name in table.positions if name not in taken | included or name == record_id]
    evident = [
        column.name
        for column in columns
        if column.name == record_id or is_named_as_patients(column) or is_handed_out(column)
    ]
    sources = [PatientSource(name, within=_numbered_afresh(table, name, settings)) for name in evident]
    found = Patients(sources, set(evident), [])
    if candidates := _shortlist([column for column in columns if column.name not in taken], table, evident):
        _add_by_resemblance(found, candidates, table, settings, y)
    found.sources[:] = [replace(one, are_sets=one.are_sets or _are_sets(one, table, y)) for one in found.sources]
    return found


def first_rows(table: SourceTable, sources: list[PatientSource]) -> np.ndarray:
    """The position of each patient's first row."""
    groups = connect(len(table.rows), (links_between(source.keys(table)) for source in sources))
    return np.unique(groups, return_index=True)[1]


def _are_sets(source: PatientSource, table: SourceTable, y: np.ndarray) -> bool:
    """Whether each group has just one row of some class, or goes by the ID of one of its rows in another column."""
    keys = source.keys(table)
    codes, names = pd.factorize(keys)
    known = codes >= 0
    shared = np.bincount(codes[known]) > 1
    if shared.sum() < max(_FEWEST_SETS, len(names) / 2):
        return False
    marks = [] if hints_at(source.column, "patient") else [y[:, 0] == code for code in np.unique(y[:, 0])]
    ids = (name for name in table.positions if name != source.column and is_named_as_patients(table.column(name)))
    marks += [PatientSource(name).keys(table) == keys for name in ids]
    return any(np.mean(np.bincount(codes[known], mark[known])[shared] == 1) > _NEARLY_ALL for mark in marks)


def _numbered_afresh(table: SourceTable, name: str, settings: DataSettings) -> str | None:
    """The column of centres, if the table gives one centre after another and each counts its patients from 1."""
    if (numbers := plain_numbers(table.column(name))) is None:
        return None
    restarts = np.flatnonzero(np.diff(numbers) < 0) + 1
    if not len(restarts) or (numbers[restarts] > _HIGHEST_RESTART).any():
        return None
    # Visits and body sites restart the numbers too, so the column must be known to hold centres.
    names = [settings.centre] if settings.centre else [other for other in table.positions if hints_at(other, "centre")]
    for other in filter(None, map(table.find, names)):
        codes = table.column(other).factorized[0]
        if codes.max() == len(restarts) and np.array_equal(np.flatnonzero(np.diff(codes)) + 1, restarts):
            return other
    return None


def _shortlist(columns: list[Column], table: SourceTable, evident: list[str]) -> list[Candidate]:
    """The groupings to test: all that look like IDs, and the first few measurements that could stand for one."""
    ids: list[Candidate] = []
    stand_ins: list[Candidate] = []
    for column in columns:
        for one in candidates_of(column, table, whole=column.name not in evident):
            if one.is_worth_testing and one.looks_like_an_id:
                ids.append(one)
            elif len(stand_ins) < _MOST_STAND_INS and one.is_worth_testing and one.could_stand_for_an_id:
                stand_ins.append(one)
    return ids + stand_ins


def _add_by_resemblance(
    found: Patients, candidates: list[Candidate], table: SourceTable, settings: DataSettings, y: np.ndarray
) -> None:
    """Accept the best candidate, then judge the rest on one row a patient, until none is left that passes."""
    witnesses = Witnesses.of(table, settings.target, y)
    n_tried = len(candidates)
    while True:
        is_first = np.zeros(len(y), dtype=bool)
        is_first[first_rows(table, found.sources)] = True
        candidates = [replace(one, codes=np.where(is_first, one.codes, -1)) for one in candidates]
        # Once patients are known, a measurement that some of them share is nothing more.
        candidates = [one for one in candidates if one.is_worth_testing and (is_first.all() or one.looks_like_an_id)]
        judged = [(*judge(one, witnesses, n_tried), one) for one in candidates]
        judged.sort(key=lambda entry: (entry[2].looks_like_an_id, entry[1].measurements), reverse=True)
        if not (accepted := [(one, alike) for verdict, alike, one in judged if verdict == "patients"]):
            break
        best, alike = accepted[0]
        # Pairs and families are laid out as patients are, and are a little alike too.
        source = replace(best.source, are_sets=best.looks_like_an_id and not is_strong(best, alike))
        candidates.remove(best)
        found.sources[:] = [*(other for other in found.sources if other.column != source.column), source]
        if best.looks_like_an_id:
            found.ids.add(best.column.name)
    unclear = {one.column.name: (one, alike) for verdict, alike, one in reversed(judged) if verdict == "unclear"}
    found.questions.extend(_question(*unclear[name], settings) for name in table.positions if name in unclear)


def _question(one: Candidate, alike: Resemblance, settings: DataSettings) -> Question:
    """Values are never quoted, as they may be patients' names."""
    name, pattern, sizes = one.column.name, one.source.pattern, one.sizes
    ways = " and ".join(way for way, share in zip(("outcome", "measurements"), alike, strict=False) if share)
    span = f"{sizes.min():,} to {sizes.max():,}" if np.ptp(sizes) else f"{sizes[0]:,}"
    evidence = (
        f"its {'stems' if pattern else 'values'} make {len(sizes):,} groups of {span} rows, and the rows of a group "
        f"resemble each other in {ways or 'measurements'} beyond chance. If a group is one patient, treating its "
        "rows as different patients would flatter every result."
    )
    is_complete = (one.column.kinds > MISSING).all()
    if pattern and not all(re.search(pattern, text) for text in one.column.factorized[1]):
        # In data.group, a pattern must match every row.
        pattern += "|."
    # Unlike data.group, data.id allows blanks.
    key = "group" if is_complete or settings.id or pattern else "id"
    answers = [
        Answer("if each group is one patient", (key,), {"column": name, "pattern": pattern} if pattern else name)
    ]
    if is_complete and not pattern and not settings.centre:
        answers.append(Answer("if each is a hospital or another centre", ("centre",), name))
    answers.append(Answer("if it is something else, such as a diagnosis", ("columns", name, "as_is"), True))
    return Question(name, evidence, answers)
