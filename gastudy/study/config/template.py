"""The text of a first config: the settings, any open questions, hints at other keys, and how each column was read."""

import textwrap
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

import yaml

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.overview import overview, possibly_categorical
from gastudy.data.cohort.questions import Question
from gastudy.data.detection.follow_up_times import FOLLOW_UP, MAYBE_FOLLOW_UP
from gastudy.data.detection.names import hints_at
from gastudy.data.files.labels import shorten
from gastudy.study.config.recipes import DEFAULT_MODELS, can_drop_default_score, models_that_suit

# A config for thousands of genes lists only the first so many.
_MAX_COLUMNS_SHOWN = 300
_INDENT = "  "
# These keep the comments within 120 characters, with their leading marks.
_QUESTION_WIDTH = 110
_COMMENT_WIDTH = 116
# The explanations of hints line up after settings of up to this length.
_SETTING_WIDTH = 24
_NEVER_WRAP = 1_000_000


class _Hint(NamedTuple):
    """A value that a key might take, as YAML, and what the key is for."""

    example: str
    explanation: str


class _ColumnLine(NamedTuple):
    """A line of the list of columns at the end of a config."""

    name: str
    kind: str
    details: str


_DATA_HINTS = {
    "id": _Hint("record_no", "carried into predictions, never a feature"),
    "group": _Hint("patient_no", "rows of one patient stay on one side of every split"),
    "drop": _Hint("[column]", "leave out whatever was not known before the diagnosis"),
    "include": _Hint("[column]", "bring back a column that was left out"),
    "missing": _Hint("[999]", "codes that mean missing"),
    "where": _Hint("[age >= 18]", "the rows to keep"),
    "derive": _Hint("{nlr: neutrophils / lymphocytes}", "new columns, such as a published score"),
}
_EVALUATION_HINTS = {
    "repeats": _Hint("2", "fewer repeats of the cross-validation, for a quick first look"),
    "permutations": _Hint("99", "test against shuffled labels; `check` says how long it takes"),
    "threshold": _Hint("youden", "or a probability, or {sensitivity: 0.9}; by default, the prevalence"),
    "rule_out": _Hint("{sensitivity: 0.98}", "or a risk; `rule_in` takes {specificity: 0.9} or a risk"),
    "subgroups": _Hint("[column]", "also score each level of these columns"),
    "compare": _Hint("[[gabp, logistic]]", "test the first of each pair against the second"),
    "scheme": _Hint("centres", "test on each `centre` in turn instead of by cross-validation"),
    "test_path": _Hint("other.xlsx", "test on another table instead of by cross-validation"),
}
_SCORE_HINTS = {
    "max_items": _Hint("3", "lines on the card; by default, 5"),
    "budget": _Hint("30", "each model has its own; one without is then only for comparison"),
}
_MODEL_HINTS = {
    "published": _Hint("{type: column, column: its_name}", "an existing score; `type: published` takes a formula"),
    "with_marker": _Hint("{type: logistic, features: [its_name, marker]}", "odds ratios; see `compare`"),
}
_SELECT_HINTS = {
    "max_features": _Hint("5", "use at most so many measurements"),
    "n_features": _Hint("5", "or exactly so many"),
    "budget": _Hint("30", "the most that they may cost, at the prices in `costs`"),
    "always": _Hint("[column]", "measurements that must be among them"),
}


class _Dumper(yaml.SafeDumper):
    """Writes lists on one line, and quotes only what gastudy's own reader, which keeps scalars as text, needs."""

    # PyYAML quotes any text that a resolver would read as another type. Only those for `null` and `<<` are kept.
    yaml_implicit_resolvers = {  # noqa: RUF012
        first_character: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first_character, resolvers in yaml.SafeDumper.yaml_implicit_resolvers.items()
    }

    def represent_list(self, data: Iterable[Any]) -> yaml.SequenceNode:
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=True)


_Dumper.add_representer(list, _Dumper.represent_list)


def as_yaml(values: Any) -> str:
    """Settings as a person would write them."""
    return yaml.dump(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=_NEVER_WRAP)


def commented_config(values: dict[str, Any], cohort: Cohort, questions: Sequence[Question], file_name: str) -> str:
    """The whole text of a config that has these `values`, for the table that gave this cohort and these questions."""
    lines = [
        f"# Try this config with `gastudy check {file_name}`, then run it with `gastudy run {file_name}`.",
        "# A line that starts with # is a comment. To use such a line, remove the # and the space after it.",
        *_data_section(values["data"], cohort, questions),
        "",
        *_evaluation_section(values.get("evaluation") or {}),
        "",
    ]
    if other_settings := _other_settings(values, cohort):
        lines += [_block(other_settings), ""]
    if "models" not in values:
        lines += [*_default_models_section(cohort), ""]
    lines += [f"# {line}".rstrip() for line in _how_it_was_read(cohort)]
    return "\n".join(lines) + "\n"


def _block(settings: dict[str, Any], depth: int = 0) -> str:
    """Some settings as lines of YAML, indented to this depth, without a line break at the end."""
    return textwrap.indent(as_yaml(settings).rstrip(), _INDENT * depth)


def _inline(name: str) -> str:
    """A name as YAML, quoted if it must be so within brackets."""
    return as_yaml([name]).strip().removeprefix("[").removesuffix("]")


def _hint_line(setting: str, explanation: str, depth: int = 1) -> str:
    """A line that works once its `# ` is removed."""
    return f"{_INDENT * depth}# {setting.strip():<{_SETTING_WIDTH}} # {explanation}"


def _hint_lines(hints: dict[str, _Hint], already_set: Collection[str] = (), depth: int = 1) -> list[str]:
    return [
        _hint_line(f"{key}: {hint.example}", hint.explanation, depth)
        for key, hint in hints.items()
        if key not in already_set
    ]


def _one_or_all(items: list[Any]) -> Any:
    """A list of one as its item, which a config accepts in its place."""
    return items[0] if len(items) == 1 else items


def _data_section(given: dict[str, Any], cohort: Cohort, questions: Sequence[Question]) -> list[str]:
    settings = _with_what_was_found(given, cohort)
    lines = ["data:", *_question_lines(questions)]
    for key, value in settings.items():
        first_line, *other_lines = _block({key: value}, depth=1).split("\n")
        if key == "positive" and not other_lines:
            lines.append(f"{first_line}  # check that this is the disease")
        else:
            lines += [first_line, *other_lines]
    if "positive" not in settings:
        lines += _positive_class_hint(cohort)
    lines += _hint_lines(_DATA_HINTS | _hints_with_own_columns(cohort), already_set=settings)
    lines += _categorical_hint(cohort)
    if "costs" not in settings:
        lines += _price_hint(list(cohort.features))
    return lines


def _with_what_was_found(given: dict[str, Any], cohort: Cohort) -> dict[str, Any]:
    """The `data` settings with the choices that reading the table made, so that the user sees them."""
    settings = dict(given)
    settings["target"] = _one_or_all([target.name for target in cohort.targets])
    positives = [target.positive for target in cohort.targets]
    if all(positives):
        are_all_the_same = len(set(positives)) == 1
        settings.setdefault("positive", positives[0] if are_all_the_same else positives)
    if not cohort.description["header"]:
        settings["header"] = "false"
    if cohort.description["sheet"]:
        settings.setdefault("sheet", cohort.description["sheet"])
    return settings


def _question_lines(questions: Sequence[Question]) -> list[str]:
    lines = []
    for number, question in enumerate(questions, start=1):
        text = f"QUESTION {number}. '{question.column}': {question.evidence} Use one of these lines:"
        lines += [f"  ## {line}" for line in textwrap.wrap(text, _QUESTION_WIDTH)]
        lines += [_hint_line(answer.line, answer.meaning) for answer in question.answers]
        lines.append("")
    return lines


def _positive_class_hint(cohort: Cohort) -> list[str]:
    """A guess at the positive class of each target that a threshold decides."""
    guesses = [target.classes[target.thresholded_code] for target in cohort.targets if target.is_binary]
    if not guesses:
        return []
    setting = _block({"positive": _one_or_all(guesses)})
    return [_hint_line(setting, "which class is the disease? Needed for sensitivity and specificity")]


def _hints_with_own_columns(cohort: Cohort) -> dict[str, _Hint]:
    """Hints that name the table's own columns where it seems to have them."""
    schema = cohort.schema
    times = [name for name, reason in schema.left_out.items() if reason in (FOLLOW_UP, MAYBE_FOLLOW_UP)]
    # A `site` may be a tumour's, so it is never taken for the centre, but it is worth offering.
    centres = [name for name in schema.columns if hints_at(name, "centre") or name.lower() == "site"]
    time = _inline(times[0]) if times else "followup_days"
    centre = _inline(centres[0]) if centres else "hospital"
    first_feature = _inline(next(iter(schema.features)))
    return {
        "time": _Hint(time, "with `horizon`, predict an event by then, allowing for shorter follow-up"),
        "horizon": _Hint("365", "in the unit of `time`; or several, as [365, 1095]"),
        "competing": _Hint("transplant", "a class of the target that ends follow-up and rules the event out"),
        "centre": _Hint(centre, "hospitals or sites: never a feature, and each gets its own figures"),
        "columns": _Hint(
            "{" + first_feature + ": {label: Its name}}", "also unit, levels, recode, level_labels: {0: 'no', 1: 'yes'}"
        ),
    }


def _categorical_hint(cohort: Cohort) -> list[str]:
    names = possibly_categorical(cohort)[:_MAX_COLUMNS_SHOWN]
    if not names:
        return []
    return [
        "  # These have a few whole values. List those that are codes rather than amounts or grades:",
        f"  # {_block({'categorical': names})}",
    ]


def _price_hint(features: list[str]) -> list[str]:
    """An example of `costs`, with a price for the first feature and a bundle of the next two."""
    prices: dict[str, Any] = {features[0]: "5"}
    if bundled := features[1:3]:
        prices["a_bundle"] = {"cost": "20", "columns": bundled}
    lines = ["  # Prices, for `budget` below. A bundle is paid once; a column without a price is free:"]
    lines += [f"  # {line}" for line in _block({"costs": prices}).splitlines()]
    return lines


def _evaluation_section(settings: dict[str, Any]) -> list[str]:
    written = _block({"evaluation": settings}) if settings else "evaluation:"
    return [written, *_hint_lines(_EVALUATION_HINTS, already_set=settings)]


def _other_settings(values: dict[str, Any], cohort: Cohort) -> dict[str, Any]:
    """What was set outside `data` and `evaluation`, less a default score that does not suit the outcome."""
    settings = {key: value for key, value in values.items() if key not in ("data", "evaluation")}
    if "models" in settings and can_drop_default_score(values):
        settings["models"] = models_that_suit(settings["models"], cohort.targets)
    return settings


def _default_models_section(cohort: Cohort) -> list[str]:
    lines = ["models:  # the verdict is about the first"]
    for name, model in models_that_suit(DEFAULT_MODELS, cohort.targets).items():
        lines.append(_block({name: model}, depth=1))
        # The hints continue the section in which the model ends.
        if "select" in model:
            lines += _hint_lines(_SELECT_HINTS, depth=3)
        if name == "score":
            lines += _hint_lines(_SCORE_HINTS, depth=2)
    return lines + _hint_lines(_MODEL_HINTS)


def _how_it_was_read(cohort: Cohort) -> list[str]:
    """A line for each target, feature and column left out, and then how the patients were found."""
    shown = _column_lines(cohort)
    name_width = max(len(shorten(column.name)) for column in shown)
    lines = ["How each column was read:"]
    for column in shown:
        lines.append(f"  {shorten(column.name):<{name_width}}  {column.kind:<8}  {column.details}")
    n_columns = len(cohort.targets) + cohort.features.shape[1] + len(cohort.schema.left_out)
    if n_columns > len(shown):
        lines.append(f"  and {n_columns - len(shown):,} more")
    patients = cohort.description["group_source"] or "Each row counts as one patient."
    return lines + textwrap.wrap(patients, _COMMENT_WIDTH)


def _column_lines(cohort: Cohort) -> list[_ColumnLine]:
    lines = [_ColumnLine(target.name, "target", ", ".join(target.classes)) for target in cohort.targets]
    for feature in overview(cohort, _MAX_COLUMNS_SHOWN):
        details = [feature.values] if feature.values else []
        if feature.missing:
            details.append(f"{feature.missing:,} missing")
        lines.append(_ColumnLine(feature.name, feature.kind, "; ".join(details)))
    for name, reason in islice(cohort.schema.left_out.items(), _MAX_COLUMNS_SHOWN):
        lines.append(_ColumnLine(name, "left out", reason))
    return lines
