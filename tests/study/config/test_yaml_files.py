"""Answers to several questions add up, in a file and on the command line."""

import pytest

from gastudy.errors import InputError
from gastudy.study.config.study import apply_overrides
from gastudy.study.config.yaml_files import read_document

START = "data:\n  drop: a\n  columns:\n    x: {unit: mg}\n"


def test_pasted_lines_add_to_what_is_there(save):
    pasted = "  columns: {x: {missing: [0]}}\n  columns: {y: {as_is: true}}\n  drop: [a, b]\n  drop: [a, c]\n"
    assert read_document(save(START + pasted, "s.yaml")).values["data"] == {
        "drop": ["a", "b", "c"],
        "columns": {"x": {"unit": "mg", "missing": ["0"]}, "y": {"as_is": "true"}},
    }


def test_lines_that_disagree_are_refused(save):
    with pytest.raises(InputError, match=r"line 5: data\.columns\.x\.unit is given twice"):
        read_document(save(START + "  columns: {x: {unit: g}}\n", "s.yaml"))


def test_options_add_to_the_dictionary(save):
    document = read_document(save(START, "s.yaml"))
    apply_overrides(document, ["data.columns.x.scale=2", "data.columns={a.b: {scale: 3}}", "data.columns={c.d: {}}"])
    assert document.values["data"]["columns"] == {"x": {"unit": "mg", "scale": "2"}, "a.b": {"scale": "3"}, "c.d": {}}
