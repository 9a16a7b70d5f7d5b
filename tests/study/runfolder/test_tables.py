"""A table is read as it was written, or named in an error."""

import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gastudy import InputError
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.folder import RunFolder
from gastudy.study.runfolder.store import write_table

DAMAGE = {
    "cannot be read": None,
    "is cut short": lambda text: text[:-5],
    "rows, and the run wrote": lambda text: "".join(text.splitlines(keepends=True)[:-1]),
    "lacks the column 'model'": lambda text: text.replace(",", ";"),
    "has text among the numbers of 'auc'": lambda text: text.replace("0.5,", "half,"),
}
NAME = st.text('ab; "\\=,', min_size=1).filter(lambda name: name == name.strip())


def test_damage_is_named_and_never_reads_as_empty(run, config, cli, tmp_path):
    path = run(config()).path
    file = path / tables.SIGNAL.file
    whole = file.read_text()
    for fault, damage in DAMAGE.items():
        file.write_text(damage(whole)) if damage else file.unlink()
        with pytest.raises(InputError, match=f"signal.csv: .*{fault}"):
            RunFolder.open(path).table(tables.SIGNAL)
        for command in (["report", path], ["predict", path, tmp_path / "table.csv"]):
            assert cli(*command).code == 2


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.lists(NAME, max_size=3).map(tuple), min_size=1, max_size=3))
def test_a_panel_comes_back_as_the_same_names(tmp_path_factory, panels):
    folder = tmp_path_factory.mktemp("run")
    write_table(folder, tables.FRONT, [[{"features": panel} for panel in panels]])
    assert tables.FRONT.unpacked(tables.FRONT.read(folder, 2))["features"].tolist() == panels


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs a device that is always full")
def test_output_to_a_full_disk_is_one_message(run, config, tmp_path):
    path = run(config()).path
    for command in (["report", path], ["predict", path, tmp_path / "table.csv"]):
        with open("/dev/full", "w") as full:  # noqa: PTH123
            done = subprocess.run([sys.executable, "-m", "gastudy", *command], stdout=full, stderr=subprocess.PIPE)
        assert done.returncode == 2 and b"No space left" in done.stderr and b"Traceback" not in done.stderr
