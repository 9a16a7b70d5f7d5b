"""What differs between sh, cmd.exe and PowerShell: how a word is quoted, and who expands a wildcard.

All three read "double quotes" around a word, and forward slashes in a path, alike. They escape a character in three
ways, so a word that needs an escape gets the form of sh or, on Windows, of cmd.exe.
"""

import glob
import os
import re
import shlex
import sys
from pathlib import PurePath

_IS_WINDOWS = sys.platform == "win32"
_NEEDS_NO_QUOTES = re.compile(r"[\w./-][\w./:=+-]*")
_LIVE_IN_DOUBLE_QUOTES = re.compile(
    r"""
    ["“”„`\n]                 # PowerShell takes curly quotation marks for straight ones
    | \$ (?! [ )\]},./'] )    # a variable, unlike the sign in "Cost ($)"
    | ! (?! [ =] )            # the history of bash and zsh, unlike the sign in "age != 0"
    | \\ (?: [\\$!] | \Z )    # an escape of sh, unlike the backslash in "\d+"
    """,
    re.VERBOSE,
)
# Windows halves the backslashes before a quotation mark, and the end of a word is one.
_BACKSLASHES_BEFORE_QUOTE = re.compile(r'\\+(?="|\Z)')
# PowerShell 5 and 7 pass a quotation mark on differently, so no escaped form serves both.
_ONLY_FOR_CMD = "(in Command Prompt, not PowerShell)"


def command_line(*words: str | PurePath) -> str:
    """A command or an option for the user to paste: text from which a shell gets these words back."""
    texts = [word.as_posix() if isinstance(word, PurePath) else word for word in words]
    line = " ".join(map(_double_quoted, texts))
    if not any(_LIVE_IN_DOUBLE_QUOTES.search(text) for text in texts):
        return line
    return f"{line}  {_ONLY_FOR_CMD}" if _IS_WINDOWS else shlex.join(texts)


def _double_quoted(word: str) -> str:
    """The word in double quotes, if it needs any. Whatever needs an escape gets that of Windows."""
    if _NEEDS_NO_QUOTES.fullmatch(word):
        return word
    # A doubled quotation mark, unlike one after a backslash, does not end the quotation for cmd.exe.
    escaped = _BACKSLASHES_BEFORE_QUOTE.sub(r"\g<0>\g<0>", word).replace('"', '""')
    return f'"{escaped}"'


def arguments() -> list[str]:
    """The program's arguments. Windows leaves it to each program to expand `~/` and `*`.

    Typer would expand more, even within quotation marks, and so read `visit 1.csv` when given `"visit [1].csv"`.
    """
    if not _IS_WINDOWS:
        return sys.argv[1:]
    return [expanded for word in sys.argv[1:] for expanded in _expanded(word)]


def _expanded(word: str) -> list[str]:
    """The paths that a word matches, or else the word."""
    if word.startswith(("~/", "~\\")):
        word = os.path.expanduser(word)  # noqa: PTH111
    if "*" not in word:
        return [word]
    pattern = "*".join(map(glob.escape, word.split("*")))
    return sorted(glob.glob(pattern)) or [word]  # noqa: PTH207
