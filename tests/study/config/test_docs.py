"""docs/config.md is checked against the code. Run this file to rewrite the part that is made from docstrings."""

import inspect
import re
from itertools import pairwise
from pathlib import Path
from pkgutil import resolve_name

import pytest
import yaml

from gastudy.data.cohort.settings import DataSettings
from gastudy.evaluation.schemes.registry import SCHEMES
from gastudy.study.config.evaluation import EvaluationSettings
from gastudy.study.config.recipes import DEFAULT_MODELS, FILLED_IN_BY_STUDY
from gastudy.study.config.registry import BASELINES, MODEL_TYPES, SELECTORS
from gastudy.study.config.study import TopLevel, load_config

PAGE = Path(__file__).parents[3] / "docs" / "config.md"
MARKER = "<!-- The rest is made from the estimators' docstrings by `python tests/study/config/test_docs.py`. -->\n"


def estimator_section(title, estimator):
    summary, parameters = inspect.getdoc(estimator).split("Parameters\n----------\n")
    meanings = {}
    for names, kind, text in re.findall(r"^(\w[\w, ]*) : (.*)\n((?: +.*\n)*)", parameters + "\n", re.MULTILINE):
        choices = ", ".join(f"`{choice}`" for choice in re.findall(r'"(\w+)"', kind))
        lead = "" if not choices else f"{choices}." if kind.startswith("{") else f"A number, or {choices}."
        meanings |= dict.fromkeys(names.split(", "), " ".join(f"{lead} {text}".split()))
    tuned = estimator().settings()
    paper = estimator(preset="paper").settings() | {"preset": "tuned"} if "preset" in tuned else tuned
    lines = [f"\n### {title}\n", summary.strip() + "\n", "| key | default | meaning |", "|---|---|---|"]
    keys = [key for key in tuned if key not in FILLED_IN_BY_STUDY]
    for key_above, key in pairwise([None, *keys]):
        default = shown(tuned[key]) + ("" if paper[key] == tuned[key] else f"; paper: {shown(paper[key])}")
        meaning = "As above." if meanings[key] == meanings.get(key_above) else meanings[key]
        lines.append(f"| `{key}` | {default} | {meaning} |")
    return "\n".join(lines) + "\n"


def shown(value):
    return "none" if value in (None, ()) else f"`{value}`"


def page_as_it_should_be():
    sections = [
        estimator_section(f"`{key}: {name}`", resolve_name(place))
        for key, registry in (("type", MODEL_TYPES), ("method", SELECTORS))
        for name, place in registry.items()
    ]
    return PAGE.read_text(encoding="utf-8").split(MARKER)[0] + MARKER + "".join(sections)


def table_under(heading):
    section = PAGE.read_text(encoding="utf-8").split(f"\n## {heading}\n")[1].split("\n#")[0]
    return dict(re.findall(r"^\| `(\w+)` \| (.*?) \|", section, re.MULTILINE))


def test_the_estimators_keys_are_up_to_date():
    assert PAGE.read_text(encoding="utf-8") == page_as_it_should_be(), "run: python tests/study/config/test_docs.py"


@pytest.mark.parametrize(
    ("heading", "model"), [("Top level", TopLevel), ("`data`", DataSettings), ("`evaluation`", EvaluationSettings)]
)
def test_every_key_is_listed_with_its_default(heading, model):
    listed = table_under(heading)
    schemes = [*SCHEMES.values()][::-1] if model is EvaluationSettings else []
    fields = {key: field for source in [model, *schemes] for key, field in source.model_fields.items()}
    assert listed.pop("scheme", None) == ("`cv`" if schemes else None) and set(listed) == set(fields)
    for key, default in listed.items():
        if re.fullmatch("`[^`]*`", default):
            actual = fields[key].default
            assert yaml.safe_load(default.strip("`")) == (list(actual) if isinstance(actual, tuple) else actual)


def test_the_baselines_and_the_examples_are_the_real_ones():
    assert list(table_under("`baselines`")) == list(BASELINES)
    example, defaults = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL))
    assert list(load_config(example).models) == ["readable", "cheap_panel"]
    assert defaults["models"] == DEFAULT_MODELS


if __name__ == "__main__":
    PAGE.write_text(page_as_it_should_be(), encoding="utf-8")
