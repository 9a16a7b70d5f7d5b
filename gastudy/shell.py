"""Commands for the user to paste, in one form that sh, cmd.exe and PowerShell all read alike.

That form is "double quotes" around a word, and forward slashes in a path. cmd.exe knows no single quotes, and the
three shells escape a character in three ways, so a word that needs an escape gets the form of this system's shells.
"""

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
# After `--%`, PowerShell passes the line on as it stands.
_NOTE_FOR_POWERSHELL = "(in PowerShell, type --% and a space before the first quotation mark)"


def command_line(*words: str | PurePath) -> str:
    """A command, or some of its options, as text from which a shell gets these words back."""
    texts = [word.as_posix() if isinstance(word, PurePath) else word for word in words]
    line = " ".join(map(_double_quoted, texts))
    if not any(_LIVE_IN_DOUBLE_QUOTES.search(text) for text in texts):
        return line
    return f"{line}  {_NOTE_FOR_POWERSHELL}" if _IS_WINDOWS else shlex.join(texts)


def _double_quoted(word: str) -> str:
    """The word in double quotes, if it needs any. Whatever needs an escape gets that of Windows."""
    if _NEEDS_NO_QUOTES.fullmatch(word):
        return word
    # A doubled quotation mark, unlike one after a backslash, does not end the quotation for cmd.exe.
    escaped = _BACKSLASHES_BEFORE_QUOTE.sub(r"\g<0>\g<0>", word).replace('"', '""')
    return f'"{escaped}"'
