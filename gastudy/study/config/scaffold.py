"""Writing a first config, for the user's table or for a bundled example."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.questions import OpenQuestions, Question
from gastudy.data.cohort.settings import DataSettings
from gastudy.data.files.labels import suggestion
from gastudy.data.intake import draft_cohort
from gastudy.errors import InputError
from gastudy.study.config.study import apply_overrides, load_config
from gastudy.study.config.template import as_yaml, commented
from gastudy.study.config.validation import validate
from gastudy.study.config.yaml_files import Document, read_document


def examples() -> dict[str, Path]:
    """The bundled configs by name, in an installed package or in a checkout."""
    beside_package = Path(__file__).parents[3]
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
        text = "".join(re.findall(r"\A(?:#.*\n)*", text)) + as_yaml(document.values)
    files = {folder / source.name: text.encode(), folder / table.name: table.read_bytes()}
    # Two examples may share a table.
    if (folder / table.name).is_file() and (folder / table.name).read_bytes() == files[folder / table.name]:
        del files[folder / table.name]
    return _write_new(files)


def init_table(
    table: Path, targets: Sequence[str], overrides: Sequence[str], folder: Path
) -> tuple[Path, Cohort, list[Question]]:
    """Read a table and write a commented config for it into a folder, named after the table or the study."""
    path = os.path.realpath(table)
    document = Document("config", {"data": {"path": path, "target": list(targets)}})
    apply_overrides(document, overrides)
    if document.values.keys() == {"data"}:
        # Checking the default models would import scikit-learn, which takes longer than all the rest.
        data, subgroups = validate(document, ("data",), document.values["data"], DataSettings), []
    else:
        config = load_config(document.values)
        data, subgroups = config.data, config.evaluation.subgroups
    try:
        cohort, questions = draft_cohort(data, subgroups)
    except OpenQuestions as error:
        raise OpenQuestions(error.source, error.questions, section=None) from None
    except InputError as error:
        quotes = ', and put "double quotes" around a name that has spaces' if len(targets) > 1 else ""
        raise InputError(f"{error} With init, give a setting as --set data.KEY=VALUE{quotes}.") from None
    stem = re.sub(r"[^\w.-]+", "_", document.values.get("name") or table.stem)
    file = folder / f"{stem}.yaml"
    document.values["data"]["path"] = _as_typed(table, folder)
    _write_new({file: commented(document.values, cohort, questions, file.name).encode()})
    return file, cohort, questions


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
