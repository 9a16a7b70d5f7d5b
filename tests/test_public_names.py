"""The package's public names are loaded lazily, and declared a second time for type checkers."""

import ast
from pathlib import Path

import gastudy


def test_type_checkers_see_the_very_names_that_are_loaded():
    source = ast.parse(Path(gastudy.__file__).read_text(encoding="utf-8"))
    (for_type_checkers,) = [statement for statement in source.body if isinstance(statement, ast.If)]
    declared = {name.asname: statement.module for statement in for_type_checkers.body for name in statement.names}
    assert declared == {name: getattr(gastudy, name).__module__ for name in gastudy.__all__}
