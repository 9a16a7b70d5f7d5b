"""The text of a first config: the settings, any open questions, hints at other keys, and how each column was read."""

import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from textwrap import indent
from typing import Any

import yaml

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.overview import overview, possibly_categorical
from gastudy.data.cohort.questions import Question
from gastudy.data.detection.follow_up_times import FOLLOW_UP, MAYBE_FOLLOW_UP
from gastudy.data.detection.names import hints_at
from gastudy.data.files.labels import shorten
from gastudy.study.config.recipes import DEFAULT_MODELS, leaves_default_score, suited

_MOST_COLUMNS_SHOWN = 300
_DATA_HINTS = {
    "id": ("record_no", "carried into predictions, never a feature"),
    "group": ("patient_no", "rows of one patient stay on one side of every split"),
    "drop": ("[column]", "leave out whatever was not known before the diagnosis"),
    "include": ("[column]", "bring back a column that was left out"),
    "missing": ("[999]", "codes that mean missing"),
    "where": ("[age >= 18]", "the rows to keep"),
    "derive": ("{nlr: neutrophils / lymphocytes}", "new columns, such as a published score"),
}
_EVALUATION_HINTS = {
    "repeats": ("2", "fewer repeats of the cross-validation, for a quick first look"),
    "permutations": ("99", "test against shuffled labels; `check` says how long it takes"),
    "threshold": ("youden", "or a probability, or {sensitivity: 0.9}; by default, the prevalence"),
    "subgroups": ("[column]", "also score each level of these columns"),
    "compare": ("[[gabp, logistic]]", "test the first of each pair against the second"),
    "scheme": ("centres", "test on each `centre` in turn instead of by cross-validation"),
    "test_path": ("other.xlsx", "test on another table instead of by cross-validation"),
}
_SCORE_HINTS = {
    "max_items": ("3", "lines on the card; by default, 5"),
    "budget": ("30", "each model has its own; one without is then only for comparison"),
}
_MODEL_HINTS = {
    "published": ("{type: column, column: its_name}", "an existing score, tested as it stands"),
    "with_marker": ("{type: logistic, features: [its_name, marker]}", "odds ratios; see `compare`"),
}
_SELECT_HINTS = {
    "max_features": ("5", "use at most so many measurements"),
    "n_features": ("5", "or exactly so many"),
    "budget": ("30", "the most that they may cost, at the prices in `costs`"),
    "always": ("[column]", "measurements that must be among them"),
}


class _Dumper(yaml.SafeDumper):
    """Writes lists on one line, and quotes only what gastudy's own reader, which keeps scalars as text, needs."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        start: [resolver for resolver in resolvers if resolver[0].endswith((":null", ":merge"))]
        for start, resolvers in yaml.SafeDumper.yaml_implicit_resolvers.items()
    }


_Dumper.add_representer(list, lambda dumper, items: dumper.represent_sequence("tag:yaml.org,2002:seq", items, True))


def as_yaml(values: Any) -> str:
    """Settings as a person would write them."""
    return yaml.dump(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1_000_000)


def _hint(setting: str, why: str, depth: int = 1) -> str:
    """A line that works once its `# ` is removed."""
    return f"{'  ' * depth}# {setting.strip():<24} # {why}"


def _hints(hints: dict[str, tuple[str, str]], taken: Collection[str], depth: int = 1) -> list[str]:
    return [_hint(f"{key}: {example}", why, depth) for key, (example, why) in hints.items() if key not in taken]


def _hints_with_names(cohort: Cohort) -> dict[str, tuple[str, str]]:
    """Hints that name the table's own columns where it seems to have them."""
    schema = cohort.schema
    times = (name for name, reason in schema.left_out.items() if reason in (FOLLOW_UP, MAYBE_FOLLOW_UP))
    time = next(times, "followup_days")
    # A `site` may be a tumour's, so it is never taken for the centre, but it is worth offering.
    centre = next((name for name in schema.columns if hints_at(name, "centre") or name.lower() == "site"), "hospital")
    return {
        "time": (_scalar(time), "with `horizon`, predict an event by then, allowing for shorter follow-up"),
        "horizon": ("365", "in the unit of `time`"),
        "competing": ("transplant", "a class of the target that ends follow-up and rules the event out"),
        "centre": (_scalar(centre), "hospitals or sites: never a feature, and each gets its own figures"),
        "columns": (f"{{{_scalar(next(iter(schema.features)))}: {{label: Its name}}}}", "also unit, levels, recode"),
    }


def _scalar(name: str) -> str:
    return as_yaml([name]).strip()[1:-1]


def _questions(questions: Sequence[Question]) -> Iterator[str]:
    for number, question in enumerate(questions, start=1):
        text = f"QUESTION {number}. '{question.column}': {question.evidence} Use one of these lines:"
        yield from (f"  ## {line}" for line in textwrap.wrap(text, 110))
        yield from (_hint(answer.line, answer.meaning) for answer in question.answers)
        yield ""


def _price_hints(features: list[str]) -> list[str]:
    prices: dict[str, Any] = {features[0]: "5"}
    if bundled := features[1:3]:
        prices["a_bundle"] = {"cost": "20", "columns": bundled}
    return [
        "  # Prices, for `budget` below. A bundle is paid once; a column without a price is free:",
        *(f"  # {line}" for line in as_yaml({"costs": prices}).splitlines()),
    ]


def commented(values: dict[str, Any], cohort: Cohort, questions: Sequence[Question], file_name: str) -> str:
    """The whole file."""
    data, names = dict(values["data"]), [target.name for target in cohort.targets]
    data["target"] = names[0] if len(names) == 1 else names
    positives = [target.positive for target in cohort.targets]
    if all(positives):
        data.setdefault("positive", positives[0] if len(set(positives)) == 1 else positives)
    if not cohort.description["header"]:
        data["header"] = "false"
    if cohort.description["sheet"]:
        data.setdefault("sheet", cohort.description["sheet"])
    settings = as_yaml({"data": data}).removeprefix("data:\n")
    lines = [
        f"# Try this config with `gastudy check {file_name}`, then run it with `gastudy run {file_name}`.",
        "# A line that starts with # is a comment. To use such a line, remove the # and the space after it.",
        "data:",
        *_questions(questions),
        re.sub(r"(?m)^  positive: .*", r"\g<0>  # check that this is the disease", settings).rstrip(),
    ]
    if "positive" not in data and all(len(target.classes) == 2 for target in cohort.targets):
        guess = [target.positive or target.classes[1] for target in cohort.targets]
        setting = as_yaml({"positive": guess[0] if len(guess) == 1 else guess})
        lines.append(_hint(setting, "which class is the disease? Needed for sensitivity and specificity"))
    lines += _hints(_DATA_HINTS | _hints_with_names(cohort), data)
    if coded := possibly_categorical(cohort)[:_MOST_COLUMNS_SHOWN]:
        lines.append("  # These have a few whole values. List those that are codes rather than amounts or grades:")
        lines.append(f"  # {as_yaml({'categorical': coded}).strip()}")
    if "costs" not in data:
        lines += _price_hints(list(cohort.features))
    evaluation = values.get("evaluation") or {}
    lines += ["", as_yaml({"evaluation": evaluation}).rstrip() if evaluation else "evaluation:"]
    lines += _hints(_EVALUATION_HINTS, evaluation)
    if "models" in values and leaves_default_score(values):
        values = values | {"models": suited(values["models"], cohort.targets)}
    if others := {key: value for key, value in values.items() if key not in ("data", "evaluation")}:
        lines += ["", as_yaml(others).rstrip()]
    if "models" not in values:
        lines += ["", "models:"]
        for name, model in suited(DEFAULT_MODELS, cohort.targets).items():
            lines.append(indent(as_yaml({name: model}).rstrip(), "  "))
            # The hints continue the section in which the model ends.
            lines += _hints(_SELECT_HINTS, (), depth=3) if "select" in model else []
            lines += _hints(_SCORE_HINTS, (), depth=2) if name == "score" else []
        lines += _hints(_MODEL_HINTS, ())
    return "\n".join([*lines, "", *(f"# {line}".rstrip() for line in _how_it_was_read(cohort)), ""])


def _how_it_was_read(cohort: Cohort) -> list[str]:
    rows = [(target.name, "target", "", ", ".join(target.classes)) for target in cohort.targets]
    rows += [
        (column.name, column.kind, f"{column.missing:,} missing" if column.missing else "", column.values)
        for column in overview(cohort, _MOST_COLUMNS_SHOWN)
    ]
    left_out = list(cohort.schema.left_out.items())
    rows += [(name, "left out", "", reason) for name, reason in left_out[:_MOST_COLUMNS_SHOWN]]
    width = max(len(shorten(row[0])) for row in rows)
    lines = ["How each column was read:"]
    for name, kind, missing, values in rows:
        lines.append(f"  {shorten(name):<{width}}  {kind:<8}  {'; '.join(filter(None, [values, missing]))}")
    if more := len(cohort.targets) + cohort.features.shape[1] + len(left_out) - len(rows):
        lines.append(f"  and {more:,} more")
    return lines + textwrap.wrap(cohort.description["group_source"] or "Each row counts as one patient.", 116)
