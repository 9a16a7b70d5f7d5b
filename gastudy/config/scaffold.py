"""Writing a first config, for the user's table or for a bundled example."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import yaml

from gastudy.cohort.cohort import Cohort
from gastudy.cohort.overview import overview, possibly_categorical
from gastudy.config.recipes import DEFAULT_MODELS
from gastudy.config.study import apply_overrides, load_config
from gastudy.config.yaml_files import Document, read_document
from gastudy.errors import InputError
from gastudy.intake import load_cohort
from gastudy.tables.labels import shorten, suggestion

_MOST_COLUMNS_SHOWN = 300
_DATA_HINTS = {
    "id": ("record_no", "carried into predictions, never a feature"),
    "group": ("patient_no", "rows of one patient stay on one side of every split"),
    "drop": ("[column]", "leave out whatever was not known before the diagnosis"),
    "include": ("[column]", "bring back a column that was left out"),
    "missing": ("[999]", "codes that mean missing"),
}
_EVALUATION_HINTS = {
    "repeats": ("2", "fewer repeats of the cross-validation, for a quick first look"),
    "permutations": ("99", "test against shuffled labels; `check` says how long it takes"),
    "threshold": ("youden", "or a probability, or {sensitivity: 0.9}; by default, the prevalence"),
    "subgroups": ("[column]", "also score each level of these columns"),
    "test_path": ("other.xlsx", "test on another table instead of by cross-validation"),
}
_SELECT_HINTS = {
    "max_features": ("5", "use at most so many measurements"),
    "budget": ("30", "the most that they may cost, at the prices in `costs`"),
    "always": ("[column]", "measurements that must be among them"),
}


def examples() -> dict[str, Path]:
    """The bundled configs by name, in an installed package or in a checkout."""
    beside_package = Path(__file__).parents[2]
    installed = beside_package / "gastudy_examples"
    root = installed if installed.is_dir() else beside_package
    return {path.stem: path for path in sorted((root / "configs").glob("*.yaml"))}


def init_example(name: str, overrides: Sequence[str], folder: Path) -> list[Path]:
    """Copy an example's config and table into a folder. Returns the files written, the config first."""
    bundled = examples()
    if (source := bundled.get(name.removesuffix(".yaml"))) is None:
        raise InputError(f"--example {name}: there is no such example. {suggestion(name, bundled)}")
    table = load_config(source, overrides).data.path
    text = source.read_text(encoding="utf-8").replace(f"../datasets/{table.name}", table.name)
    if overrides:
        document = read_document(source)
        document.set(("data", "path"), table.name)
        apply_overrides(document, overrides)
        text = "".join(re.findall(r"\A(?:#.*\n)*", text)) + _yaml(document.values)
    files = {folder / source.name: text.encode(), folder / table.name: table.read_bytes()}
    # Two examples may share a table.
    if (folder / table.name).is_file() and (folder / table.name).read_bytes() == files[folder / table.name]:
        del files[folder / table.name]
    return _write_new(files)


def init_table(table: Path, targets: Sequence[str], overrides: Sequence[str], folder: Path) -> tuple[Path, Cohort]:
    """Read a table and write a commented config for it into a folder, named after the table or the study."""
    path = os.path.realpath(table)
    document = Document("config", {"data": {"path": path, "target": list(targets)}})
    apply_overrides(document, overrides)
    config = load_config(document.values)
    try:
        cohort = load_cohort(config.data, config.evaluation.subgroups)
    except InputError as error:
        quotes = ', and put "double quotes" around a name that has spaces' if len(targets) > 1 else ""
        raise InputError(f"{error} With init, give a setting as --set data.KEY=VALUE{quotes}.") from None
    stem = re.sub(r"[^\w.-]+", "_", document.values.get("name") or table.stem)
    file = folder / f"{stem}.yaml"
    document.values["data"]["path"] = _as_typed(table, folder)
    _write_new({file: _commented(document.values, cohort, file.name).encode()})
    return file, cohort


def _as_typed(table: Path, folder: Path) -> str:
    whole = table.absolute()
    return (whole.relative_to(folder.absolute()) if whole.is_relative_to(folder.absolute()) else whole).as_posix()


def _write_new(files: dict[Path, bytes]) -> list[Path]:
    for path in files:
        if os.path.lexists(path):
            raise InputError(f"{path}: exists already, and is not overwritten. Rename it, or work in another folder.")
    written: list[Path] = []
    try:
        for path, content in files.items():
            with path.open("xb") as stream:
                written.append(path)
                stream.write(content)
    except OSError as error:
        for unfinished in written:
            unfinished.unlink()
        raise InputError(f"{path}: cannot be written ({error.strerror}). Work in another folder.") from None
    return written


class _Dumper(yaml.SafeDumper):
    """Writes lists on one line, and quotes only what gastudy's own reader, which keeps scalars as text, needs."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        start: [resolver for resolver in resolvers if resolver[0].endswith((":null", ":merge"))]
        for start, resolvers in yaml.SafeDumper.yaml_implicit_resolvers.items()
    }


_Dumper.add_representer(list, lambda dumper, items: dumper.represent_sequence("tag:yaml.org,2002:seq", items, True))


def _yaml(values: dict[str, Any]) -> str:
    return yaml.dump(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1_000_000)


def _hint(setting: str, why: str, depth: int = 1) -> str:
    """A line that works once its `# ` is removed."""
    return f"{'  ' * depth}# {setting.strip():<24} # {why}"


def _hints(hints: dict[str, tuple[str, str]], taken: Collection[str], depth: int = 1) -> list[str]:
    return [_hint(f"{key}: {example}", why, depth) for key, (example, why) in hints.items() if key not in taken]


def _price_hints(features: list[str]) -> list[str]:
    prices: dict[str, Any] = {features[0]: "5"}
    if bundled := features[1:3]:
        prices["a_bundle"] = {"cost": "20", "columns": bundled}
    return [
        "  # Prices, for `budget` below. A bundle is paid once; a column without a price is free:",
        *(f"  # {line}" for line in _yaml({"costs": prices}).splitlines()),
    ]


def _commented(values: dict[str, Any], cohort: Cohort, file_name: str) -> str:
    data, names = dict(values["data"]), [target.name for target in cohort.targets]
    data["target"] = names[0] if len(names) == 1 else names
    positives = [target.positive for target in cohort.targets]
    if all(positives):
        data.setdefault("positive", positives[0] if len(set(positives)) == 1 else positives)
    if not cohort.description["header"]:
        data["header"] = "false"
    if cohort.description["sheet"]:
        data.setdefault("sheet", cohort.description["sheet"])
    lines = [
        f"# Try this config with `gastudy check {file_name}`, then run it with `gastudy run {file_name}`.",
        "# A line that starts with # is a comment. To use such a line, remove the # and the space after it.",
        re.sub(r"(?m)^  positive: .*", r"\g<0>  # check that this is the disease", _yaml({"data": data})).rstrip(),
    ]
    if "positive" not in data and all(len(target.classes) == 2 for target in cohort.targets):
        guess = [target.positive or target.classes[1] for target in cohort.targets]
        setting = _yaml({"positive": guess[0] if len(guess) == 1 else guess})
        lines.append(_hint(setting, "which class is the disease? Needed for sensitivity and specificity"))
    lines += _hints(_DATA_HINTS, data)
    if coded := possibly_categorical(cohort)[:_MOST_COLUMNS_SHOWN]:
        lines.append("  # These have a few whole values. List those that are codes rather than amounts or grades:")
        lines.append(f"  # {_yaml({'categorical': coded}).strip()}")
    if "costs" not in data:
        lines += _price_hints(list(cohort.features))
    evaluation = values.get("evaluation") or {}
    lines += ["", _yaml({"evaluation": evaluation}).rstrip() if evaluation else "evaluation:"]
    lines += _hints(_EVALUATION_HINTS, evaluation)
    if others := {key: value for key, value in values.items() if key not in ("data", "evaluation")}:
        lines += ["", _yaml(others).rstrip()]
    if "models" not in values:
        # The last default model ends in its `select` section, which the hints continue.
        lines += ["", _yaml({"models": DEFAULT_MODELS}).rstrip(), *_hints(_SELECT_HINTS, (), depth=3)]
    return "\n".join([*lines, "", *(f"# {line}".rstrip() for line in _how_it_was_read(cohort)), ""])


def _how_it_was_read(cohort: Cohort) -> list[str]:
    rows = [(target.name, "target", "", ", ".join(target.classes)) for target in cohort.targets]
    rows += [
        (column.name, column.kind, f"{column.missing:,} missing" if column.missing else "", column.values)
        for column in overview(cohort.features.iloc[:, :_MOST_COLUMNS_SHOWN])
    ]
    left_out = cohort.description["left_out"]
    rows += [(entry["column"], "left out", "", entry["reason"]) for entry in left_out[:_MOST_COLUMNS_SHOWN]]
    width = max(len(shorten(row[0])) for row in rows)
    lines = ["How each column was read:"]
    for name, kind, missing, values in rows:
        lines.append(f"  {shorten(name):<{width}}  {kind:<8}  {'; '.join(filter(None, [values, missing]))}")
    if more := len(cohort.targets) + cohort.features.shape[1] + len(left_out) - len(rows):
        lines.append(f"  and {more:,} more")
    return lines
