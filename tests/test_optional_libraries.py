import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
# pandas evaluates the text of both methods with numexpr if that is installed, and numexpr cannot read a text column.
EVALUATED_BY_PANDAS = re.compile(r"(?<!\btree)\.query\(|\b(table|frame|pd)\.eval\(")


def test_nothing_depends_on_whether_numexpr_is_installed():
    files = [path for folder in ("gastudy", "tests", "benchmarks") for path in (ROOT / folder).rglob("*.py")]
    files += (ROOT / "docs").glob("*.md")
    assert [path.name for path in files if EVALUATED_BY_PANDAS.search(path.read_text(encoding="utf-8"))] == []
