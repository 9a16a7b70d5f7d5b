"""Writing a first config, for the user's table or for a bundled example."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.questions import OpenQuestions, Question
from gastudy.data.cohort.settings import DataSettings
from gastudy.data.files.labels import suggestion
from gastudy.data.intake import draft_cohort
from gastudy.errors import InputError
from gastudy.storage import write_new_file
from gastudy.study.config.overrides import apply_overrides
from gastudy.study.config.study import load_config
from gastudy.study.config.template import as_yaml, commented_config
from gastudy.study.config.validation import validate
from gastudy.study.config.yaml_files import Document, read_document

_OPENING_COMMENT = re.compile(r"\A(?:#.*\n)*")
_UNSAFE_IN_FILE_NAME = re.compile(r"[^\w.-]+")


class FirstConfig(NamedTuple):
    """A config that was written for a table, the table as it was read, and the questions that it leaves open."""

    file: Path
    cohort: Cohort
    questions: list[Question]


def examples() -> dict[str, Path]:
    """The bundled configs by name, in an installed package or in a checkout."""
    beside_package = Path(__file__).parents[3]
    installed = beside_package / "gastudy_examples"
    root = installed if installed.is_dir() else beside_package
    return {path.stem: path for path in sorted((root / "configs").glob("*.yaml"))}


def init_example(name: str, overrides: Sequence[str], folder: Path) -> list[Path]:
    """Copy an example's config and table into a folder. Returns the files written, the config first."""
    bundled = examples()
    config = bundled.get(name.removesuffix(".yaml"))
    if config is None:
        raise InputError(f"--example {name}: there is no such example. {suggestion(name, bundled)}")
    table = load_config(config, overrides).data.path
    table_content = table.read_bytes()
    config_copy = folder / config.name
    table_copy = folder / table.name

    write_new_file(config_copy, _example_text(config, table.name, overrides).encode())
    # Two examples may share a table.
    if table_copy.is_file() and table_copy.read_bytes() == table_content:
        return [config_copy]
    try:
        write_new_file(table_copy, table_content)
    except InputError:
        # The config would point to another table, or to none.
        config_copy.unlink()
        raise
    return [config_copy, table_copy]


def init_table(table: Path, targets: Sequence[str], overrides: Sequence[str], folder: Path) -> FirstConfig:
    """Read a table and write a commented config for it into a folder, named after the table or the study."""
    document = Document("config", {"data": {"path": os.path.realpath(table), "target": list(targets)}})
    apply_overrides(document, overrides)
    data, subgroups = _checked_settings(document)
    try:
        cohort, questions = draft_cohort(data, subgroups)
    except OpenQuestions as error:
        # There is no config yet, so the answers are shown as options.
        raise OpenQuestions(error.source, error.questions, section=None) from None
    except InputError as error:
        raise InputError(f"{error} {_advice_on_options(targets)}") from None

    stem = _UNSAFE_IN_FILE_NAME.sub("_", document.values.get("name") or table.stem)
    file = folder / f"{stem}.yaml"
    document.values["data"]["path"] = _path_for_config(table, folder)
    write_new_file(file, commented_config(document.values, cohort, questions, file.name).encode())
    return FirstConfig(file, cohort, questions)


def _example_text(config: Path, table_name: str, overrides: Sequence[str]) -> str:
    """An example's config, for a table beside it. With overrides it is written anew, under its opening comment."""
    text = config.read_text(encoding="utf-8").replace(f"../datasets/{table_name}", table_name)
    if not overrides:
        return text
    document = read_document(config)
    document.set(("data", "path"), table_name)
    apply_overrides(document, overrides)
    (opening_comment,) = _OPENING_COMMENT.findall(text)
    return opening_comment + as_yaml(document.values)


def _checked_settings(document: Document) -> tuple[DataSettings, list[str]]:
    """Check a config, and return what reading its table takes: the `data` section and the subgroups."""
    if document.values.keys() == {"data"}:
        # Checking the default models would import scikit-learn, which takes longer than all the rest.
        return validate(document, ("data",), document.values["data"], DataSettings), []
    config = load_config(document.values)
    return config.data, config.evaluation.subgroups


def _advice_on_options(words_after_target: Sequence[str]) -> str:
    advice = "With init, give a setting as --set data.KEY=VALUE"
    if len(words_after_target) > 1:
        # The shell may have split one name into several.
        return f'{advice}, and put "double quotes" around a name that has spaces.'
    return f"{advice}."


def _path_for_config(table: Path, folder: Path) -> str:
    """The table's path from the config's folder if it lies within that, and otherwise in full."""
    table = table.absolute()
    folder = folder.absolute()
    if table.is_relative_to(folder):
        return table.relative_to(folder).as_posix()
    return table.as_posix()
