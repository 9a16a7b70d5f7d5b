"""Suggested commands, as the system's own shell reads them: sh or, on Windows, cmd.exe."""

import json
import subprocess
import sys
from pathlib import Path, PureWindowsPath

import pytest

from gastudy import shell
from gastudy.data.cohort.questions import Answer
from gastudy.shell import command_line
from gastudy.study.config.yaml_files import parse_overrides

USUAL = [
    "my runs",
    "R&D (1)",
    "a[1]",
    "a,b;c",
    "<=20|>50",
    "O'Neil",
    "Cost ($)",
    "EF (%)",
    "a != 0",
    r"^(\d+)",
    "@a",
]
NEEDING_ESCAPES = ['5" & more', "$HOME", "`a`", "a!b", "a\\", "a\\\\b", 'a\\"b']


def read_by_the_shell(line):
    program = command_line(Path(sys.executable), "-c", "import json, sys; print(json.dumps(sys.argv[1:]))")
    return json.loads(subprocess.check_output(f"{program} {line}", shell=True))


@pytest.mark.parametrize("words", [USUAL, NEEDING_ESCAPES])
def test_the_shell_gets_the_words_back(words):
    line = command_line(*words).removesuffix(shell._ONLY_FOR_CMD)
    assert read_by_the_shell(line) == words


@pytest.mark.parametrize("is_windows", [False, True])
def test_usual_words_have_one_form_on_every_system(monkeypatch, is_windows):
    monkeypatch.setattr(shell, "_IS_WINDOWS", is_windows)
    assert command_line(*USUAL) == " ".join(f'"{word}"' for word in USUAL)
    assert command_line("resume", PureWindowsPath(r"C:\my runs\a")) == 'resume "C:/my runs/a"'


def test_an_answer_reaches_its_setting_through_the_shell():
    values = [*USUAL, "007", "a: b", USUAL, {"0.5": "yes"}]
    answers = [Answer("", (f"key {number}",), value) for number, value in enumerate(values)]
    words = read_by_the_shell(" ".join(answer.option for answer in answers))
    assert [override.value for override in parse_overrides(words[1::2])] == values


def test_on_windows_only_stars_and_the_home_folder_are_expanded(tmp_path, monkeypatch):
    for name in ("visit 1.csv", "visit [1].csv", "b_panel", "a_panel"):
        (tmp_path / name).touch()
    as_typed = ["visit [1].csv", "visit ?.csv", "data.derive.c=a * b", "$PATH", "%%", "~$book.xlsx"]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(shell, "_IS_WINDOWS", True)
    monkeypatch.setattr(sys, "argv", ["gastudy", *as_typed, "*_panel", "*[1].csv", "~/table.csv"])
    *words, at_home = shell.arguments()
    assert words == [*as_typed, "a_panel", "b_panel", "visit [1].csv"]
    assert Path(at_home) == Path.home() / "table.csv"
