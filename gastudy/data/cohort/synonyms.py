"""Plain synonyms: the few spellings of yes and no, and of the sexes, that need no asking."""

from collections.abc import Collection

from gastudy.data.files.labels import NO, YES, caseless

_YES = YES | {"t", "checked"}
_NO = NO | {"f", "unchecked", "negative", "neg"}
_TICKS = _YES | {"x", "✓", "✔", "√"}
_PAIRS = ((_NO, _YES), ({"female", "f", "woman", "women", "w"}, {"male", "m", "man", "men"}), (_NO, _TICKS))


def synonyms(labels: Collection[str], levels: Collection[str]) -> dict[str, str]:
    """The level that each of these labels is another word for, where there is no doubt."""
    digits = {label for label in labels if label.isdigit()}
    # 1 is yes beside 0, but may be no beside 2, or the first of three levels.
    doubtful = digits if len(levels) > 2 or ("2" in digits and "0" not in digits) else set()
    for pair in _PAIRS:
        sides = [[level for level in levels if caseless(level) in words] for words in pair]
        if all(len(side) == 1 for side in sides) and not (len(levels) > 2 and "1" in levels):
            return {
                label: level
                for words, (level,) in zip(pair, sides, strict=True)
                for label in labels
                if label not in levels and label not in doubtful and caseless(label) in words
            }
    return {}


def tick_levels(levels: Collection[str]) -> tuple[str, str] | None:
    """For a column whose only label is a tick, such as 1 or x: a word for its blanks, and that label."""
    if len(levels) != 1:
        return None
    (label,) = levels
    return ("0" if label == "1" else "no", label) if caseless(label) in _TICKS else None
