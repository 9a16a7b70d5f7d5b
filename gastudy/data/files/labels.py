"""What the words in a table mean: when two are the same, their order, and which of them says yes or no."""

import difflib
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

MISSING_LEVEL = "(missing)"

YES = {"1", "yes", "y", "true", "positive", "pos", "present", "+", "evet", "var", "да", "是", "有"}
NO = {"0", "no", "n", "false", "absent", "none", "-", "hayir", "yok", "нет", "否", "无"}
_HEALTHY = {"normal", "healthy", "control", "controls", "benign", "negative", "neg"}
_HEALTHY_OR_ALIVE = _HEALTHY | {"alive", "living", "survived", "survivor"}

# Turkish has a dotted and a dotless i. Word processors and phones curl quotation marks and lengthen dashes.
_AS_TYPED = str.maketrans("İı‘’“”–—", "ii''\"\"--")
# Unicode's categories of control and formatting characters.
_INVISIBLE = {"Cc", "Cf"}
# The `1_` of `1_yes`, and the `0 = ` of `0 = no`.
_LEADING_CODE = re.compile(r"^\d+[\W_]+(?=[^\W\d_])")
_LONGEST_IN_A_MESSAGE = 60


def tidy(text: str) -> str:
    """Text without stray spaces, line breaks and invisible characters. Plain text returns early, for speed."""
    if text.isascii() and text.isalnum():
        return text
    text = " ".join(text.split())
    if text.isascii() and text.isprintable():
        return text
    visible = "".join(letter for letter in text if unicodedata.category(letter) not in _INVISIBLE)
    return unicodedata.normalize("NFC", " ".join(visible.split()))


def caseless(text: str) -> str:
    """A key that is the same for `Yes`, `yes` and `YES `, for Turkish `HAYIR` and `hayır`, and for both apostrophes."""
    return tidy(text).translate(_AS_TYPED).casefold()


def in_order(labels: Iterable[str]) -> list[str]:
    """Numbers by value, then words alphabetically, with `stage 2` before `stage 10`."""
    return sorted(labels, key=_natural_sort_key)


def _natural_sort_key(label: str) -> tuple[float, str, str]:
    try:
        value = float(label)
    except ValueError:
        value = math.inf
    if not math.isfinite(value):
        value = math.inf  # `nan` and `-inf` sort as words.
    zero_padded = re.sub(r"\d+", lambda digits: digits[0].zfill(20), caseless(label))
    return value, zero_padded, label


def means_absence(label: str) -> bool:
    """Whether a label says no, none or normal."""
    return caseless(label) in NO or caseless(label) in _HEALTHY


def default_positive(classes: Sequence[str]) -> str | None:
    """The positive class of two: the one that says yes, or whose opposite says normal, alive or no. Else None."""
    if len(classes) != 2:
        return None
    # In a column coded 1 and 2, either may be the disease.
    if "1" in classes and "0" not in classes and "-1" not in classes:
        return None
    first, second = classes
    # The words of `1_yes` and `0 = no` say more than their codes.
    first_word = _LEADING_CODE.sub("", caseless(first))
    second_word = _LEADING_CODE.sub("", caseless(second))
    for is_positive_beside in (_affirms, _is_negated_by):
        if is_positive_beside(first_word, second_word):
            return first
        if is_positive_beside(second_word, first_word):
            return second
    return None


def _affirms(word: str, other: str) -> bool:
    """Whether only `word` says yes, or only `other` says healthy or alive."""
    if word in YES and other not in YES:
        return True
    return other in _HEALTHY_OR_ALIVE and word not in _HEALTHY_OR_ALIVE


def _is_negated_by(word: str, other: str) -> bool:
    """Whether `other` is a negation, as `no event` is beside any word and `non-smoker` is beside `smoker`."""
    if word.startswith("no "):
        return False
    negation = rf"no[ _].+|(?:no|non|not|without)[\W_]?{re.escape(word)}"
    return re.fullmatch(negation, other) is not None


def listing(names: Sequence[str], most: int = 12) -> str:
    """Names in quotes for a message, cut short if there are many."""
    shown = ", ".join(f"'{shorten(name)}'" for name in names[:most])
    if len(names) > most:
        return f"{shown} and {len(names) - most:,} more"
    return shown


def shorten(text: str) -> str:
    """Text that fits into a message."""
    if len(text) <= _LONGEST_IN_A_MESSAGE:
        return text
    return text[: _LONGEST_IN_A_MESSAGE - len("...")] + "..."


def nearest(name: str, known: Collection[str]) -> str | None:
    """The known name that is spelt most like this one, or else the first that contains it."""
    wanted = caseless(name)
    by_key = {caseless(candidate): candidate for candidate in known}
    matches = difflib.get_close_matches(wanted, by_key, n=1)
    if not matches:
        matches = [key for key in by_key if wanted in key]
    return by_key[matches[0]] if matches else None


def suggestion(name: str, known: Collection[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    meant = nearest(name, known)
    if meant is None:
        return f"Choose from {listing(list(known))}."
    return f"Did you mean '{meant}'?"
