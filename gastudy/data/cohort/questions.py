"""What only the user can tell about a table, and the error that asks it all at once."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import yaml

from gastudy.errors import InputError
from gastudy.shell import command_line

# The path to a setting, such as ("columns", "glucose", "scale").
Keys = tuple[str, ...]

_NEVER_WRAP = 10**9


class Answer(NamedTuple):
    """One possible answer to a `Question`.

    Attributes
    ----------
    meaning : str
        When it is the right one, such as "If 0 means not measured".
    keys : tuple of str
        The setting under ``data`` that gives it.
    value : object
        That setting's value; anything that YAML can hold.
    """

    meaning: str
    keys: Keys
    value: object

    @property
    def line(self) -> str:
        """The line to add to a config, such as `columns: {glucose: {scale: 18}}`."""
        setting = self.value
        for key in reversed(self.keys):
            setting = {key: setting}
        # YAML's one-line style puts braces around the outermost mapping too.
        return _in_one_line(setting).removeprefix("{").removesuffix("}")

    @property
    def option(self) -> str:
        """The same on the command line, such as `--set data.columns.glucose.scale=18`."""
        keys = ["data", *self.keys]
        value = self.value
        # A name with a dot or an equals sign cannot be part of a dotted key, so it moves into the value.
        while any(re.search("[.=]", key) for key in keys):
            value = {keys.pop(): value}
        text = value if isinstance(value, str) and value.isidentifier() else _in_one_line(value)
        return command_line("--set", f"{'.'.join(keys)}={text}")


def _in_one_line(value: object) -> str:
    """A value as YAML, whose single quotes sit well inside a shell's double ones."""
    # Within a list, since YAML follows a lone number or text with a line that ends the document.
    text = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, allow_unicode=True, width=_NEVER_WRAP)
    return text.strip().removeprefix("[").removesuffix("]")


class Question(NamedTuple):
    """A column that can be read in several ways, what its values show, and the possible answers.

    The same answers may settle `further_columns` too.
    """

    column: str
    evidence: str
    answers: Sequence[Answer]
    further_columns: Sequence[str] = ()

    @property
    def columns(self) -> list[str]:
        """Every column that is asked about."""
        return [self.column, *self.further_columns]

    def lines(self, *, as_options: bool = False) -> Iterator[str]:
        """The question, then each answer with the config line or the command-line option that gives it."""
        yield ", ".join(f"'{name}'" for name in self.columns) + f": {self.evidence}"
        for answer in self.answers:
            yield f"  {answer.meaning}:"
            yield f"    {answer.option if as_options else answer.line}"


class OpenQuestions(InputError):
    """Every open question about a table. Answers go under a config's `section` or, without one, into ``--set``."""

    def __init__(self, source: str, questions: Sequence[Question], section: str | None = "data") -> None:
        super().__init__(source, questions, section)
        self.source = source
        self.questions = questions
        self.section = section

    def __str__(self) -> str:
        count = "a question" if len(self.questions) == 1 else f"{len(self.questions)} questions"
        how = f"one line for each under `{self.section}:` in the config" if self.section else "one option for each"
        paragraphs = [f"{self.source} leaves {count} that only you can answer. Add {how}."]
        for question in self.questions:
            paragraphs.append("\n".join(question.lines(as_options=not self.section)))
        return "\n\n".join(paragraphs)


@contextmanager
def asking_too(source: str, questions: Sequence[Question]) -> Iterator[None]:
    """Put these questions before whatever stops the reading of a study's table, so that one round settles both."""
    try:
        yield
    except OpenQuestions as error:
        raise OpenQuestions(error.source, [*questions, *error.questions], error.section) from None
    except InputError as error:
        if not questions:
            raise
        raise InputError(f"{OpenQuestions(source, questions)}\n\n{error}") from None
