"""What a config does to a table before anything reads it: `recode`, `scale`, bands, `derive` and `where`."""

from collections.abc import Iterable, Mapping

import numpy as np

from gastudy.data.cohort.bands import in_bands, is_band
from gastudy.data.cohort.description import ExclusionStep
from gastudy.data.cohort.expressions import Expression, has_label
from gastudy.data.cohort.settings import ColumnSettings
from gastudy.data.cohort.synonyms import synonyms
from gastudy.data.files.cells import MISSING, NUMBER, QUANTITY, number_text
from gastudy.data.files.columns import Column
from gastudy.data.files.levels import level_key
from gastudy.data.files.table import SourceTable
from gastudy.errors import InputError


class Preparation:
    """A table whose columns are rewritten when they are first needed, so that rows left out earlier raise no error.

    `levels` are those that a study has settled; their plain synonyms are mapped, and `notes` says so.

    Attributes
    ----------
    whole, table : SourceTable
        As the file has it, and as it is by now.
    exclusions : list of dict
        For each condition, the rows that it left out, and how many of these for lack of a value.
    banded : set of str
        The columns whose numbers were put into bands.
    unmet : list of tuple
        Each column and label that a formula compared, and no row had.
    """

    def __init__(
        self,
        table: SourceTable,
        dictionary: Mapping[str, ColumnSettings],
        derive: Mapping[str, str],
        levels: Mapping[str, tuple[str, ...]],
    ) -> None:
        self.whole = self.table = table
        self.notes = list(table.notes)
        self.exclusions: list[ExclusionStep] = []
        self.banded: set[str] = set()
        self.unmet: list[tuple[str, str]] = []
        self.dictionary = {self.spelt(name): entry for name, entry in dictionary.items()}
        self.derive = {self.spelt(name): Expression(text) for name, text in derive.items()}
        self._levels = {self.spelt(name): known for name, known in levels.items()}
        self._done: set[str] = set()

    @property
    def rows(self) -> np.ndarray:
        """Each remaining row's place among the file's data rows, from 1."""
        return np.searchsorted(self.whole.rows, self.table.rows) + 1

    def add_entries(self, entries: Mapping[str, ColumnSettings]) -> None:
        """Add what the user says of this table's columns to the dictionary, key by key."""
        for name, entry in entries.items():
            name = name if self.spelt(name) in self.derive else self.table.resolve(name, "data.columns")
            said = entry.model_dump(exclude_unset=True)
            self.dictionary[self.spelt(name)] = self.dictionary.get(self.spelt(name), entry).model_copy(update=said)

    def spelt(self, name: str) -> str:
        """The table's spelling of a column that it has, or else the name itself."""
        return self.table.find(name) or name

    def has(self, name: str) -> bool:
        """Whether a column is there, or will be derived."""
        return self.table.find(name) is not None or name in self.derive

    def prepare(self, names: Iterable[str], key: str) -> None:
        """Rewrite these columns. `key` says what named them."""
        for name in map(self.spelt, names):
            if name in self._done:
                continue
            self._done.add(name)
            if name in self.derive:
                self._derive(name, self.derive[name])
            self.table.resolve(name, key)
            if name in self.dictionary:
                self._look_up(name, self.dictionary[name])
            if levels := self._levels.get(name):
                self.rename_labels(name, synonyms(self.table.column(name).feature_category(levels).categories, levels))

    def column(self, name: str, key: str) -> Column:
        """A column, rewritten."""
        self.prepare([name], key)
        return self.table.column(self.spelt(name))

    def keep(self, conditions: Iterable[str]) -> None:
        """Keep the rows that meet each condition in turn, and count the others: the steps of the flow of patients."""
        for condition in conditions:
            met = self._values(Expression(condition), "data.where")
            if not (met == 1).any():
                raise InputError(f"{self.table.grid.source}: no row is left that meets `{condition}` (data.where).")
            self.exclusions.append(
                {"condition": condition, "rows": int((met != 1).sum()), "rows_unknown": int(np.isnan(met).sum())}
            )
            self.table = self.table.take(met == 1)

    def keep_labelled(self, labelled: np.ndarray) -> None:
        """Keep the rows that have a target."""
        if not labelled.any():
            raise InputError(
                f"{self.table.grid.source}: no row has a label, so there is nothing to test on. Fill them in."
            )
        self.table = self.table if labelled.all() else self.table.take(labelled)

    def rename_labels(self, name: str, mapping: Mapping[str, str]) -> None:
        """Read some labels as others, and say so."""
        if mapping := {label: new for label, new in mapping.items() if label != new}:
            self._recode(self.spelt(name), mapping)
            read_as = ", ".join(f"'{label}' as '{new}'" for label, new in mapping.items())
            self.notes.append(f"In '{name}', gastudy read {read_as}.")

    def _derive(self, name: str, expression: Expression) -> None:
        if expression.copied:
            column = self.column(expression.copied, "data.derive")
            cells = np.where(column.feature_category().isna(), "", _cells(column))
            self.table = self.table.with_column(name, cells, column.unit)
        else:
            values = self._values(expression, "data.derive")
            self.table = self.table.with_column(name, values)

    def _values(self, expression: Expression, key: str) -> np.ndarray:
        for name, label in expression.terms.values():
            if label is not None and not (has_label(self.column(name, key), label) == 1).any():
                self.unmet.append((name, label))
        return expression.values(lambda name: self.column(name, key))

    def _look_up(self, name: str, entry: ColumnSettings) -> None:
        self._recode(name, dict.fromkeys(entry.missing))
        bands = entry.recode
        if not _are_bands_for(self.table.column(name), bands):
            self._recode(name, entry.recode)
            bands = {level: level for level in entry.levels}
        if entry.scale != 1:
            column = self.table.column(name)
            # Rounding keeps 2.3 x 100 from falling just short of a band's edge.
            scaled = np.array([float(f"{value:.14g}") for value in (column.numbers * entry.scale).tolist()])
            self.table = self.table.with_column(name, scaled, column.unit)
        if _are_bands_for(column := self.table.column(name), bands):
            labels = [bands.get(band) or "" for band in in_bands(column, list(bands))]
            self.table = self.table.with_column(name, np.array(labels, dtype=object))
            self.banded.add(name)

    def _recode(self, name: str, recode: Mapping[str, str | None]) -> None:
        if not recode:
            return
        column, new = self.table.column(name), {level_key(old): label or "" for old, label in recode.items()}
        for code, label in column.value_labels.items():
            if (key := number_text(float(code))) in new:
                new.setdefault(level_key(label), new[key])
        which, texts = column.factorized
        labels = np.array([new.get(level_key(text)) for text in texts], dtype=object)[which]
        if (changed := np.not_equal(labels, None)).any():  # type: ignore[call-overload]
            self.table = self.table.with_column(name, np.where(changed, labels, _cells(column)), column.unit)


def _cells(column: Column) -> np.ndarray:
    """A column's texts, but with the numbers that its file stores as such, whose decimal mark is beyond doubt."""
    is_stored = (column.codes == 0) & (column.kinds == NUMBER)
    return np.where(is_stored, column.grid.numbers[column.rows, column.position].astype(object), column.texts)


def _are_bands_for(column: Column, bands: Mapping[str, str | None]) -> bool:
    """Whether these are bands, and the column has measurements to put into them rather than their labels."""
    if not any(map(is_band, bands)) or column.kinds.max() > QUANTITY:
        return False
    named = {level_key(label) for label in bands if is_band(label)}
    return any(level_key(text) not in named for text in column.distinct(column.kinds > MISSING))
