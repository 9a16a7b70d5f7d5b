import os
import subprocess
import sys
from importlib.metadata import version

import pytest

from gastudy.cli import COMMANDS


def test_the_version_is_shown(cli):
    assert cli("--version").out == f"gastudy {version('gastudy')}\n"


def test_help_imports_nothing_slow():
    listing = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "gastudy", "--help"], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in listing.stderr.splitlines()}
    assert "typer" in imported and not imported & {"numpy", "pandas", "pydantic", "rich.console", "sklearn"}


@pytest.mark.parametrize("name", [command.__name__.replace("_", "-") for command in COMMANDS])
def test_every_command_shows_its_help(name):
    # In a process of its own, since what other tests have imported can hide a missing import in typer.
    shown = subprocess.run([sys.executable, "-m", "gastudy", name, "--help"], capture_output=True, text=True)
    assert shown.returncode == 0, shown.stderr
    assert f"gastudy {name}" in shown.stdout


def test_a_message_keeps_its_letters_whatever_the_code_page(tmp_path):
    command = [sys.executable, "-m", "gastudy", "run", "Yaş孕周.csv"]
    refused = subprocess.run(
        command, capture_output=True, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert "gastudy init Yaş孕周.csv" in refused.stderr.decode()
