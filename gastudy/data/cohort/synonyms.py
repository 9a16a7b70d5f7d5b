"""Plain synonyms: the few spellings of yes and no, and of the sexes, that need no asking."""

from collections.abc import Collection

from gastudy.data.files.labels import NO, YES, caseless

_YES = YES | {"t", "checked"}
_NO = NO | {"f", "unchecked", "negative", "neg"}
_TICKS = _YES | {"x", "✓", "✔", "√"}
_FEMALE = {"female", "f", "woman", "women", "w"}
_MALE = {"male", "m", "man", "men"}
# Tried in this order. `f` is false beside a word for yes, and female beside a word for male.
_OPPOSITES = ((_NO, _YES), (_FEMALE, _MALE), (_NO, _TICKS))


def synonyms(labels: Collection[str], levels: Collection[str]) -> dict[str, str]:
    """For each of these labels that is, beyond doubt, another word for one of the levels: that level."""
    # Among three or more levels, 1 is a grade and not a yes.
    if len(levels) > 2 and "1" in levels:
        return {}
    doubtful = _doubtful_digits(labels, levels)
    candidates = [label for label in labels if label not in levels and label not in doubtful]
    for first_words, second_words in _OPPOSITES:
        first_levels = _among(levels, first_words)
        second_levels = _among(levels, second_words)
        if len(first_levels) == 1 and len(second_levels) == 1:
            level_of = dict.fromkeys(_among(candidates, first_words), first_levels[0])
            level_of |= dict.fromkeys(_among(candidates, second_words), second_levels[0])
            return level_of
    return {}


def distinct_levels(labels: Collection[str]) -> list[str]:
    """The levels of a column that may spell one thing in several ways, against which to seek its `synonyms`.

    Each side of a pair of opposites keeps its longest spelling. That takes evidence, since F, M and W may be days of
    the week, and `no` beside `negative` may mean that there was no test. Either both sides have equally many spellings
    and one is a whole word, as when two sources were pasted together, or each extra spelling is an abbreviation.
    """
    for opposites in (_NO, _YES), (_FEMALE, _MALE):
        first, second = (sorted(_among(labels, words), key=len, reverse=True) for words in opposites)
        extra = [*first[1:], *second[1:]]
        kept = [label for label in labels if label not in extra]
        are_paired = len(first) == len(second) and any(len(label) > 1 for label in (*first, *second))
        are_abbreviated = all(_completions(label, kept) == side[:1] for side in (first, second) for label in side[1:])
        if extra and (are_paired or are_abbreviated):
            # `synonyms` needs a level on each side, and a column may have only women.
            lacking = [max(words) for words, side in zip(opposites, (first, second), strict=True) if not side]
            return [*kept, *lacking]
    return list(labels)


def _completions(start: str, labels: Collection[str]) -> list[str]:
    return [label for label in labels if caseless(label).startswith(caseless(start))]


def tick_levels(levels: Collection[str]) -> tuple[str, str] | None:
    """For a column whose only label is a tick, such as 1 or x: a word for its blanks, and that label."""
    if len(levels) != 1:
        return None
    (label,) = levels
    if caseless(label) not in _TICKS:
        return None
    word_for_blanks = "0" if label == "1" else "no"
    return word_for_blanks, label


def _doubtful_digits(labels: Collection[str], levels: Collection[str]) -> set[str]:
    """The labels in digits whose meaning is in doubt. 1 is yes beside 0, but may be no beside 2, or one of three."""
    digits = {label for label in labels if label.isdigit()}
    is_coded_one_and_two = "2" in digits and "0" not in digits
    return digits if len(levels) > 2 or is_coded_one_and_two else set()


def _among(labels: Collection[str], words: set[str]) -> list[str]:
    """The labels that are one of these words, whatever their case."""
    return [label for label in labels if caseless(label) in words]
