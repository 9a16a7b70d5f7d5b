"""What only the user can tell about a table, and the error that asks it all at once."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import yaml

from gastudy.errors import InputError

Keys = tuple[str, ...]


class Answer(NamedTuple):
    """One possible answer, such as "if 0 means not measured", and the setting under ``data`` that gives it."""

    meaning: str
    keys: Keys
    value: Any

    @property
    def line(self) -> str:
        """The line to add to a config."""
        value = self.value
        for key in reversed(self.keys):
            value = {key: value}
        return _flow(value)[1:-1]

    @property
    def option(self) -> str:
        """The same on the command line."""
        keys, value = ["data", *self.keys], self.value
        # A name with a dot or an equals sign cannot be part of a dotted key.
        while any(re.search("[.=]", key) for key in keys):
            value = {keys.pop(): value}
        # JSON is YAML too, and its double quotes sit well inside the shell's single ones.
        text = value if isinstance(value, str) and value.isidentifier() else json.dumps(value, ensure_ascii=False)
        return "--set " + shlex.quote(f"{'.'.join(keys)}={text}")


class Question(NamedTuple):
    """A column that can be read in several ways, what its values show, and the possible answers."""

    column: str
    evidence: str
    answers: Sequence[Answer]

    def lines(self, *, as_options: bool = False) -> Iterator[str]:
        """The question, then each answer with the line or the option that gives it."""
        yield f"'{self.column}': {self.evidence}"
        for answer in self.answers:
            yield f"  {answer.meaning}:"
            yield f"    {answer.option if as_options else answer.line}"


class OpenQuestions(InputError):
    """Every open question about a table. Answers go under a config's `section` or, without one, into ``--set``."""

    def __init__(self, source: str, questions: Sequence[Question], section: str | None = "data") -> None:
        super().__init__(source, questions, section)
        self.source, self.questions, self.section = source, questions, section

    def __str__(self) -> str:
        count = "a question" if len(self.questions) == 1 else f"{len(self.questions)} questions"
        how = f"one line for each under `{self.section}:` in the config" if self.section else "one option for each"
        asked = ("\n".join(question.lines(as_options=not self.section)) for question in self.questions)
        return "\n\n".join([f"{self.source} leaves {count} that only you can answer. Add {how}.", *asked])


def _flow(value: Any) -> str:
    return yaml.safe_dump(value, default_flow_style=True, sort_keys=False, allow_unicode=True, width=10**9).strip()
