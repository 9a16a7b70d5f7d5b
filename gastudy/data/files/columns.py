"""One column of a table, read as numbers, as a category or as exact text."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np
import pandas as pd

from gastudy.data.files.cells import (
    BLANK,
    DATE,
    FIGURES,
    MAYBE_LABELS,
    MISSING,
    NEVER_LABELS,
    NUMBER,
    QUANTITY,
    meaning,
    number_text,
)
from gastudy.data.files.decimals import decimal_mark
from gastudy.data.files.grid import Grid
from gastudy.data.files.labels import caseless, in_order, shorten
from gastudy.data.files.levels import are_diagnosis_codes, band_order, canonical, level_key
from gastudy.data.files.settings import Reading
from gastudy.errors import InputError

_MOST_NAMED = 40


@dataclass(frozen=True, eq=False)
class Column:
    """The cells at `position` in these `rows` of a grid. `headed_unit` stands in a units row under its name."""

    name: str
    grid: Grid
    rows: np.ndarray
    position: int
    settings: Reading
    headed_unit: str = ""

    @cached_property
    def unit(self) -> str:
        """The unit that the cells are written with (`80 mg/L`, `60%`), or else the units row; empty if neither."""
        units = self.grid.vocabulary.units[self.codes[self.kinds == QUANTITY]]
        return str(pd.Series(units).mode()[0]) if len(units) else self.headed_unit

    @property
    def value_labels(self) -> Mapping[float, str]:
        """The label of each code, in a statistics file."""
        return self.grid.value_labels.get(self.position, {})

    @cached_property
    def texts(self) -> np.ndarray:
        """The cells as they were written, so that IDs keep their zeros."""
        return self.grid.texts(self.rows, self.position)

    @cached_property
    def factorized(self) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's place among the column's distinct texts, and those texts."""
        if ((self.codes == 0) & (self.kinds == NUMBER)).any():
            return pd.factorize(self.texts)
        which, codes = pd.factorize(self.codes)
        return which, self.grid.vocabulary.texts[codes]

    def distinct(self, where: np.ndarray) -> list[str]:
        """The different texts of the cells under this mask."""
        which, texts = self.factorized
        return texts[np.bincount(which[where], minlength=len(texts)) > 0].tolist()

    @cached_property
    def kinds(self) -> np.ndarray:
        """Each cell's kind, with the words of ``data.missing`` as missing."""
        kinds = self.grid.kinds[:, self.position][self.rows]
        if self._missing_codes:
            words = np.flatnonzero(kinds >= NUMBER)
            which, codes = pd.factorize(self.codes[words])
            named = [caseless(text) in self._missing_codes for text in self.grid.vocabulary.texts[codes]]
            kinds[words[np.array(named, dtype=bool)[which]]] = MISSING
            kinds[(kinds > NUMBER) & np.isin(self._stored, self._missing_numbers)] = MISSING
        return kinds

    @cached_property
    def codes(self) -> np.ndarray:
        """Each cell's place in the grid's vocabulary."""
        return self.grid.codes[:, self.position][self.rows]

    @cached_property
    def kind(self) -> str:
        """What most of the column is: ``number``, ``category``, ``date`` or ``empty``."""
        present = np.count_nonzero(self.kinds > MISSING)
        numbers = np.count_nonzero(self.kinds == NUMBER)
        if not present:
            labels = set(map(caseless, self.factorized[1])) - NEVER_LABELS - {""}
            return "category" if len(labels) > 1 else "empty"
        if self._is_labelled or self._is_banded():
            return "category"
        if numbers == present or np.count_nonzero(~np.isnan(self._stored)) >= present:
            return "category" if self._has_twin_codes() else "number"
        if 2 * np.count_nonzero(self.kinds == DATE) > present:
            return "date"
        vocabulary = self.grid.vocabulary
        quantities = self.codes[self.kinds == QUANTITY]
        distinct = len(self.distinct((self.kinds >= NUMBER) & (self.kinds <= FIGURES)))
        if len(quantities) == present:
            # Stages such as 1a and 2b are labels; 70 kg and 82 kg are numbers.
            units = len({unit.lower() for unit in vocabulary.units[quantities]})
            return "number" if distinct > 4 * units else "category"
        words = len(self.distinct(self.kinds > FIGURES))
        return "number" if 2 * numbers > present or distinct > max(8, 2 * words) else "category"

    @cached_property
    def numbers(self) -> np.ndarray:
        """The column as floats. `<0.5` counts as 0.5 and a value label as its code. Any other word is an error."""
        refuse_stray_words([self])
        vocabulary = self.grid.vocabulary
        values = self._stored.copy()
        written = np.flatnonzero((self.kinds > MISSING) & np.isnan(values))
        point, comma = vocabulary.with_point[self.codes[written]], vocabulary.with_comma[self.codes[written]]
        unclear = np.abs(point - comma) > 0
        if unclear.any() and decimal_mark(self, written, unclear) == "comma":
            point, comma = comma, point
        values[written] = np.where(np.isnan(point), comma, point)
        if self._missing_codes:
            values[np.isin(values, self._missing_numbers) | (self.kinds == MISSING)] = np.nan
        return values

    def category(self, known: tuple[str, ...] = (), missing: frozenset[str] = frozenset()) -> pd.Categorical:
        """The column as labels, `ordered` if they are bands or declared so.

        Spellings of one label take the `known` one, or else the commonest. A code and its value label are spellings.
        """
        which, texts = self.factorized
        absent = {level_key(text) for text in ("", *NEVER_LABELS, *self._missing_codes, *missing)}
        key_of, spell = level_key, canonical
        if are_diagnosis_codes([text for text in (*texts, *known) if level_key(text) not in absent]):
            key_of = spell = lambda label: level_key(label) if level_key(label) in absent else label
        spelling = {key_of(label): label for label in known}
        for code, label in self.value_labels.items():
            pair = key_of(label), key_of(number_text(float(code)))
            if pair[1] in absent:
                absent.add(pair[0])
            for key, other in permutations(pair):
                if other in spelling:
                    spelling.setdefault(key, spelling[other])
        keys = [key_of(text) for text in texts]
        for _, text, key in sorted(zip(-np.bincount(which), texts, keys, strict=True)):
            spelling.setdefault(key, spell(text))
        levels = {spelling[key] for key in keys if key not in absent}
        order = band_order(levels)
        if self._is_labelled and self.position in self.grid.ordinal:
            coded = (spelling.get(key_of(label)) for _, label in sorted(self.value_labels.items()))
            order = [level for level in dict.fromkeys(coded) if level is not None and level in levels]
        code_of = {level: code for code, level in enumerate(order or in_order(levels))}
        codes = np.array([-1 if key in absent else code_of[spelling[key]] for key in keys])
        return pd.Categorical.from_codes(codes[which], list(code_of), ordered=bool(order))

    def feature_category(self, known: tuple[str, ...] = ()) -> pd.Categorical:
        """The column as a feature's labels, where `NA` means missing only if it does so among numbers."""
        markers = MAYBE_LABELS if self.kind in {"number", "empty"} else {"na"} & self.grid.missing_markers
        return self.category(known, frozenset(markers - set(map(caseless, known))))

    @cached_property
    def has_limits(self) -> bool:
        """Whether some cell is written like `<0.5`."""
        return bool(self.grid.vocabulary.is_limit[self.codes[self.codes != 0]].any())

    def error(self, index: int, problem: str, *, private: bool = False) -> InputError:
        """An error that names the cell at this index, and shows it unless it may name a patient."""
        place = self.grid.place(self.rows[index], self.position)
        shown = "the empty cell" if self.kinds[index] == BLANK else f"'{shorten(self.texts[index])}'"
        shown = "the value" if private else shown
        return InputError(f"{self.grid.source}, {place}, column '{self.name}': {shown} {problem}")

    @cached_property
    def _missing_codes(self) -> set[str]:
        missing = () if self.position in self.grid.computed else self.settings.missing
        if isinstance(missing, Mapping):
            missing = [
                code for name, codes in missing.items() if caseless(name) == caseless(self.name) for code in codes
            ]
        return {caseless(code) for code in missing}

    @property
    def _missing_numbers(self) -> list[float]:
        return [meaning(code)[1] for code in self._missing_codes]

    @cached_property
    def _stored(self) -> np.ndarray:
        return self.grid.numbers[:, self.position][self.rows]

    @cached_property
    def _is_labelled(self) -> bool:
        """Whether the cells show the labels of their codes."""
        return bool(self.value_labels) and bool(self.codes.any())

    def _is_banded(self) -> bool:
        if not self.has_limits and not (self.kinds > NUMBER).any():
            return False
        return band_order(self.distinct(self.kinds > MISSING)) is not None

    def _has_twin_codes(self) -> bool:
        """Whether codes such as 250.1 and 250.10 both occur, and not just in two files that were pasted together."""
        if not are_diagnosis_codes(self.grid.vocabulary.texts[self.codes[self.kinds == NUMBER][:50]]):
            return False
        texts = set(self.distinct(self.kinds > MISSING))
        if not (are_diagnosis_codes(texts) and any("." in text and f"{text}0" in texts for text in texts)):
            return False
        lengths = [len(text) for text in self.texts if "." in text]
        return 2 * len(texts) < len(lengths) and int(np.count_nonzero(np.diff(lengths))) > 2

    def _stray(self) -> np.ndarray:
        """Mark the cells that are no number, or have another unit than the rest."""
        stray = ((self.kinds > QUANTITY) & np.isnan(self._stored)) | np.isinf(self._stored)
        if QUANTITY in self.kinds and not self._is_labelled:
            units = np.array([unit.lower() for unit in self.grid.vocabulary.units[self.codes]])
            stray |= (self.kinds > MISSING) & (units != pd.Series(units[self.kinds > MISSING]).mode()[0])
        return stray


def refuse_stray_words(columns: Iterable[Column]) -> None:
    """Raise one error that names every cell of these columns that keeps its column from being numbers."""
    lines = [line for column in columns for line in _stray_words(column)]
    if lines:
        more = [f"There are {len(lines) - _MOST_NAMED:,} more such values."] if len(lines) > _MOST_NAMED else []
        advice = "A column of labels belongs in data.categorical, and one that the study does not need in data.drop."
        raise InputError("\n".join([*lines[:_MOST_NAMED], *more, advice]))


def _stray_words(column: Column) -> Iterator[str]:
    """A line for each different text. Only a word is offered to data.missing, since digits hold a measurement."""
    stray = np.flatnonzero(column._stray())
    for text, places in pd.Series(stray).groupby(column.texts[stray], sort=False) if len(stray) else ():
        first, *others = places
        if re.fullmatch(r"\d+ ?[/+] ?\d+", text):
            yield str(column.error(first, "is two numbers. Give each of them a column of its own."))
            return
        also = f" (also {column.grid.places(column.rows[others])})" if others else ""
        fix = "Correct the cell" if re.search(r"\d", text) else "Write the number that it stands for"
        if not re.search(r"\d", text):
            fix += "; or, only if it means that no value is known, add the word to data.missing"
        yield str(column.error(first, f"is not a number like the rest of the column{also}. {fix}."))
