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
# Word processors and phones curl quotation marks and lengthen dashes as one types.
_AS_TYPED = str.maketrans("İı‘’“”–—", "ii''\"\"--")


def tidy(text: str) -> str:
    """Text without stray spaces, line breaks and invisible characters."""
    if text.isascii() and text.isalnum():
        return text
    text = " ".join(text.split())
    if text.isascii() and text.isprintable():
        return text
    visible = "".join(letter for letter in text if unicodedata.category(letter) not in {"Cc", "Cf"})
    return unicodedata.normalize("NFC", " ".join(visible.split()))


def caseless(text: str) -> str:
    """A key that is the same for `Yes`, `yes` and `YES `, for Turkish `HAYIR` and `hayır`, and for both apostrophes."""
    return tidy(text).translate(_AS_TYPED).casefold()


def in_order(labels: Iterable[str]) -> list[str]:
    """Numbers by value, then words alphabetically, with `stage 2` before `stage 10`."""

    def rank(label: str) -> tuple[float, str, str]:
        try:
            value = float(label)
        except ValueError:
            value = math.inf
        padded = re.sub(r"\d+", lambda digits: digits[0].zfill(20), caseless(label))
        return (value if math.isfinite(value) else math.inf, padded, label)

    return sorted(labels, key=rank)


def means_absence(label: str) -> bool:
    """Whether a label says no, none or normal."""
    return caseless(label) in NO or caseless(label) in _HEALTHY


def default_positive(classes: Sequence[str]) -> str | None:
    """The one of two classes that says yes, or whose opposite says normal, alive or no; None rather than a guess."""
    if len(classes) != 2:
        return None
    # In a column coded 1 and 2, either may be the disease.
    if "1" in classes and not {"0", "-1"} & set(classes):
        return None
    # The words of `1_yes` and `0 = no` say more than their codes.
    words = [re.sub(r"^\d+[\W_]+(?=[^\W\d_])", "", caseless(label)) for label in classes]
    for word, other, label in zip(words, words[::-1], classes, strict=True):
        if (word in YES and other not in YES) or (_is_well(other) and not _is_well(word)):
            return label
    for word, other, label in zip(words, words[::-1], classes, strict=True):
        if re.fullmatch(rf"no[ _].+|(?:no|non|not|without)[\W_]?{re.escape(word)}", other) and word[:3] != "no ":
            return label
    return None


def _is_well(word: str) -> bool:
    return word in _HEALTHY or word in {"alive", "living", "survived", "survivor"}


def listing(names: Sequence[str], most: int = 12) -> str:
    """Names in quotes for a message, cut short if there are many."""
    shown = ", ".join(f"'{shorten(name)}'" for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def shorten(text: str) -> str:
    """Text that fits into a message."""
    return text if len(text) <= 60 else text[:57] + "..."


def suggestion(name: str, known: Collection[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    by_key = {caseless(candidate): candidate for candidate in known}
    near = difflib.get_close_matches(caseless(name), by_key, n=1) or [key for key in by_key if caseless(name) in key]
    return f"Did you mean '{by_key[near[0]]}'?" if near else f"Choose from {listing(list(known))}."
