import subprocess
import sys
from importlib.metadata import version


def test_the_version_is_shown(cli):
    assert cli("--version").out == f"gastudy {version('gastudy')}\n"


def test_help_imports_nothing_slow():
    listing = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "gastudy", "--help"], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in listing.stderr.splitlines()}
    assert "typer" in imported and not imported & {"numpy", "pandas", "pydantic", "rich.console", "sklearn"}
