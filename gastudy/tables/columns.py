"""One column of a table, read as numbers, as a category or as exact text."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gastudy.cohort.settings import ReadingSettings
from gastudy.errors import InputError
from gastudy.tables.cells import (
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
from gastudy.tables.grid import Grid
from gastudy.tables.labels import caseless, in_order, shorten


@dataclass(frozen=True, eq=False)
class Column:
    """The cells at `position` in these `rows` of a grid."""

    name: str
    grid: Grid
    rows: np.ndarray
    position: int
    settings: ReadingSettings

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
        if numbers == present:
            return "category" if self._is_banded() else "number"
        if 2 * np.count_nonzero(self.kinds == DATE) > present:
            return "date"
        vocabulary = self.grid.vocabulary
        quantities = self.codes[self.kinds == QUANTITY]
        distinct = len(self.distinct((self.kinds >= NUMBER) & (self.kinds <= FIGURES)))
        if len(quantities) == present:
            # Stages such as 1a and 2b are labels; 70 kg and 82 kg are numbers.
            units = len(set(vocabulary.units[quantities]))
            return "number" if distinct > 4 * units and not self._is_banded() else "category"
        words = len(self.distinct(self.kinds > FIGURES))
        return "number" if 2 * numbers > present or distinct > max(8, 2 * words) else "category"

    @cached_property
    def numbers(self) -> np.ndarray:
        """The column as floats. A limit such as `<0.5` counts as the limit itself. Any other word is an error."""
        self.refuse_stray_words()
        vocabulary = self.grid.vocabulary
        values = self.grid.numbers[:, self.position][self.rows]
        written = np.flatnonzero((self.kinds > MISSING) & np.isnan(values))
        point, comma = vocabulary.with_point[self.codes[written]], vocabulary.with_comma[self.codes[written]]
        unclear = np.abs(point - comma) > 0
        if unclear.any() and self._decimal_mark(written, unclear) == "comma":
            point, comma = comma, point
        values[written] = np.where(np.isnan(point), comma, point)
        if self._missing_codes:
            values[np.isin(values, [meaning(code)[1] for code in self._missing_codes])] = np.nan
        return values

    def refuse_stray_words(self) -> None:
        """Raise an error that names the first cell that is no number, or has another unit than the rest."""
        stray = (self.kinds > QUANTITY) | np.isinf(self.grid.numbers[:, self.position])[self.rows]
        if QUANTITY in self.kinds:
            units = self.grid.vocabulary.units[self.codes]
            stray |= (self.kinds > MISSING) & (units != pd.Series(units[self.kinds > MISSING]).mode()[0])
        if stray.any():
            first = int(np.argmax(stray))
            if self.kinds[first] == FIGURES and re.search(r"\d ?[/+] ?\d", self.texts[first]):
                raise self.error(first, "is two numbers. Give each a column of its own, or list this one in data.drop.")
            raise self.error(
                first,
                "is not a number like the rest of the column. Correct the cell; or list the value in data.missing "
                "if it means missing, or the column in data.categorical or data.drop.",
            )

    def category(self, known: tuple[str, ...] = (), missing: frozenset[str] = frozenset()) -> pd.Categorical:
        """The column as labels. Spellings of one label take the `known` one, or else the commonest."""
        which, texts = self.factorized
        absent = {level_key(text) for text in ("", *NEVER_LABELS, *self._missing_codes, *missing)}
        spelling = {level_key(label): label for label in known}
        keys = [level_key(text) for text in texts]
        for _, text, key in sorted(zip(-np.bincount(which), texts, keys, strict=True)):
            spelling.setdefault(key, _canonical(text))
        levels = in_order({spelling[key] for key in keys if key not in absent})
        code_of = {level: code for code, level in enumerate(levels)}
        codes = np.array([-1 if key in absent else code_of[spelling[key]] for key in keys])
        return pd.Categorical.from_codes(codes[which], levels)

    def feature_category(self, known: tuple[str, ...] = ()) -> pd.Categorical:
        """The column as a feature's labels, where `NA` means missing only if it does so among numbers."""
        markers = MAYBE_LABELS if self.kind in {"number", "empty"} else {"na"} & self.grid.missing_markers
        return self.category(known, frozenset(markers - set(map(caseless, known))))

    @cached_property
    def has_limits(self) -> bool:
        """Whether some cell is written like `<0.5`."""
        return bool(self.grid.vocabulary.is_limit[self.codes[self.codes != 0]].any())

    def error(self, index: int, problem: str) -> InputError:
        """An error that names the cell at this index, and shows it."""
        place = self.grid.place(self.rows[index], self.position)
        shown = "the empty cell" if self.kinds[index] == BLANK else f"'{shorten(self.texts[index])}'"
        return InputError(f"{self.grid.source}, {place}, column '{self.name}': {shown} {problem}")

    @cached_property
    def _missing_codes(self) -> set[str]:
        missing = self.settings.missing
        if isinstance(missing, dict):
            missing = [
                code for name, codes in missing.items() if caseless(name) == caseless(self.name) for code in codes
            ]
        return {caseless(code) for code in missing}

    def _is_banded(self) -> bool:
        """Whether limits name a few bands (`<65`, `>=65`; `0`, `1`, `2`, `>2`) that numbers would merge."""
        if not self.has_limits:
            return False
        distinct = self.distinct(self.kinds > MISSING)
        return len(distinct) <= 6 and len({meaning(text.replace(",", "."))[1] for text in distinct}) < len(distinct)

    def _decimal_mark(self, written: np.ndarray, unclear: np.ndarray) -> str:
        """Settle values such as `1,234`: by the column, the config, then the rest of the file. Never by a guess."""
        vocabulary, codes = self.grid.vocabulary, self.codes[written]
        proved = vocabulary.decimal_marks(codes)
        if len(proved) == 1:
            return proved.pop()
        if self.settings.decimal:
            return self.settings.decimal
        point, comma = vocabulary.with_point[codes], vocabulary.with_comma[codes]
        shown = {"point" if small else "comma" for small in np.abs(point[unclear]) < np.abs(comma[unclear])}
        in_file = self.grid.decimal_marks or ({"point"} if self.grid.delimiter == "," and shown == {"point"} else set())
        if not proved and len(shown) == 1:
            other = "comma" if shown == {"point"} else "point"
            if in_file == shown:
                return shown.pop()
            if _are_thousands(np.fmin(np.abs(point), np.abs(comma)), unclear):
                return other
            if other == "point" and in_file == {"point"} and self.grid.delimiter == ",":
                return "point"
            if other == "comma" and not in_file:
                return "point"
        first = int(np.argmax(unclear))
        raise self.error(
            int(written[first]),
            f"is {number_text(point[first])} with a decimal point and {number_text(comma[first])} with a decimal "
            "comma, and the file does not show which is meant. Set data.decimal to point or comma, or save the table "
            "as xlsx.",
        )


def _are_thousands(as_decimals: np.ndarray, unclear: np.ndarray) -> bool:
    """Whether values such as `1.200` continue a run of whole numbers such as `950`."""
    whole = as_decimals[~unclear]
    return len(whole) > 0 and 100 <= whole.max() < 1000 and 10 * np.median(as_decimals[unclear]) < whole.max()


def _canonical(label: str) -> str:
    """`1` for `1.0` and `0.5` for `0,50`, as a workbook would hold them. Codes such as `01` stay."""
    if re.fullmatch(r"-?(?:0|[1-9]\d{0,14})[.,](?:\d\d?|0+|\d{4,})", label, re.ASCII):
        return number_text(float(label.replace(",", ".")))
    return label


def level_key(label: str) -> str:
    """A key that is the same for all spellings of one label."""
    key = caseless(_canonical(unicodedata.normalize("NFKC", label)))
    key = key.removesuffix(".") or key
    # Case is all that tells the genotypes AA, Aa and aa apart.
    return label if len(key) == 2 and key[0] == key[1] and key.isalpha() else key
