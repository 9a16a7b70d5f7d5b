"""A study's config: read, overridden, checked, and written back with every default filled in."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, NonNegativeInt

from gastudy.data.cohort.settings import ColumnSettings, DataSettings, Names, TableSettings
from gastudy.data.files.labels import suggestion
from gastudy.errors import InputError
from gastudy.evaluation.schemes.registry import SCHEME_KEYS, SCHEMES
from gastudy.evaluation.schemes.scheme import Scheme
from gastudy.study.config.evaluation import EVALUATION_KEYS, EvaluationSettings
from gastudy.study.config.overrides import apply_overrides, with_backticks
from gastudy.study.config.recipes import (
    Recipe,
    baseline,
    can_drop_default_score,
    read_models,
    references,
)
from gastudy.study.config.registry import BASELINES
from gastudy.study.config.validation import as_section, refuse_unknown_keys, validate
from gastudy.study.config.yaml_files import Document, Overrides, as_written, parse_overrides, read_document

# The sections that name a table, and the key under which each does.
_PATH_KEYS = {"data": "path", "evaluation": "test_path"}
_DEFAULT_SCHEME = "cv"
# Keys of `data` that shape a model, rather than say how a table is read.
_SETTLED_BY_MODEL = DataSettings.model_fields.keys() - TableSettings.model_fields.keys()


class TopLevel(BaseModel):
    """A config's own keys; the three sections are checked by their own models."""

    name: str | None = None
    seed: NonNegativeInt = 0
    data: Any = None
    evaluation: Any = None
    baselines: Names = ["majority", "logistic"]
    models: Any = None


@dataclass(frozen=True)
class StudyConfig:
    """A checked config. Its paths are absolute; `source` names its file, and `remarks` the keys without effect."""

    source: str
    name: str
    seed: int
    data: DataSettings
    scheme: Scheme
    evaluation: EvaluationSettings
    baselines: dict[str, Recipe]
    models: dict[str, Recipe]
    remarks: list[str] = field(compare=False)
    # Whether the points score is among the models only by default. It is then dropped if there are over two classes.
    has_default_score: bool = field(default=False, compare=False)

    @property
    def columns_named_by_models(self) -> set[str]:
        """The columns that any model asks for by name."""
        return {name for recipe in self.models.values() for name in recipe.named_columns}

    @property
    def recipes(self) -> dict[str, Recipe]:
        """Everything that is fitted: the models, then the baselines."""
        return self.models | self.baselines

    @property
    def primary_model(self) -> str:
        """The model that the study is about: the first of the first compared pair, or else the first eligible one.

        A baseline or a score's column is never saved as a model, so a pair that starts with one does not count.
        """
        for first, _ in self.evaluation.compare[:1]:
            if first in self.models and self.models[first].classifier.name != "column":
                return first
        for_comparison = references(self.models)
        eligible = [name for name in self.models if name not in for_comparison]
        return (eligible or list(self.models))[0]

    def to_dict(self) -> dict[str, Any]:
        """Every setting, as plain values."""
        models = {name: recipe.to_dict() for name, recipe in self.models.items()}
        scheme = self.scheme.model_dump(mode="json", exclude_none=True)
        return {
            "name": self.name,
            "seed": self.seed,
            "data": self.data.model_dump(mode="json"),
            "evaluation": {"scheme": self.scheme.name} | scheme | self.evaluation.model_dump(mode="json"),
            "baselines": list(self.baselines),
            # The round trip turns tuples into lists.
            "models": json.loads(json.dumps(models)),
        }

    def to_yaml(self, folder: Path) -> str:
        """The text of a config file that gives the same study when it is kept in `folder`."""
        values = self.to_dict()
        for section, key in _PATH_KEYS.items():
            if key in values[section]:
                values[section][key] = _path_from(folder.resolve(), Path(values[section][key]))
        # Unless it is escaped, a no-break space may be read back as a plain one.
        has_no_break_space = "\xa0" in json.dumps(values, ensure_ascii=False)
        return yaml.safe_dump(values, sort_keys=False, allow_unicode=not has_no_break_space, width=120)

    def sha256(self) -> str:
        """A fingerprint of the settings, apart from where the tables are kept."""
        values = self.to_dict()
        for section, key in _PATH_KEYS.items():
            values[section].pop(key, None)
        return hashlib.sha256(json.dumps(values).encode()).hexdigest()


def load_config(config: str | Path | Mapping[str, Any], overrides: Overrides = None) -> StudyConfig:
    """Read and check a config.

    Parameters
    ----------
    config : path or mapping
        A YAML file, or the same keys as a mapping, whose paths are relative to the current folder.
    overrides : list of str, or mapping, optional
        `KEY=VALUE` texts as `--set` takes them, or values by dotted key.
    """
    if isinstance(config, Mapping):
        # As if it were a file of this name in the current folder.
        file = Path("study.yaml")
        document = Document("config", as_written(config))
    else:
        file = Path(config)
        document = read_document(file)
    names_its_models = document.values.get("models") is not None
    dropped = apply_overrides(document, overrides)

    top = validate(document, (), document.values, TopLevel)
    data_section = _with_absolute_path(document, "data", file.parent)
    evaluation_section = _with_absolute_path(document, "evaluation", file.parent)
    baselines = _read_baselines(document, top.baselines)
    refuse_unknown_keys(document, ("evaluation",), evaluation_section, EVALUATION_KEYS)
    scheme = _read_scheme(document, evaluation_section)
    models = {name: recipe.without(dropped) for name, recipe in read_models(document, top.models, baselines).items()}
    checked = StudyConfig(
        source=document.source,
        name=top.name or file.stem,
        seed=top.seed,
        data=validate(document, ("data",), data_section, DataSettings),
        scheme=scheme,
        evaluation=_read_evaluation(document, evaluation_section, models),
        models=models,
        baselines=baselines,
        remarks=document.remarks,
        has_default_score=not names_its_models and can_drop_default_score(document.values),
    )
    _check_comparisons(document, checked)
    return checked


def table_settings(overrides: Overrides) -> TableSettings:
    """What `--set data.KEY=VALUE` says of a table that is read with a saved model, and so has no config."""
    document = Document("The table's settings", {})
    for keys, value, adds in parse_overrides(overrides):
        is_settled = len(keys) > 1 and keys[1] in _SETTLED_BY_MODEL
        if keys[0] != "data" or is_settled:
            raise InputError(
                f"--set {'.'.join(keys)}: the model has settled this. Only the reading of the table can be set, by "
                f"data.KEY with one of: {', '.join(TableSettings.model_fields)}."
            )
        if adds:
            raise InputError(
                "--set data.where+=: this table's conditions take the place of the study's. Give them all, as "
                "data.where=[first, second]."
            )
        document.set(keys, with_backticks(value) if keys == ("data", "where") else value)
    return validate(document, ("data",), document.values.get("data"), TableSettings)


def column_labels(file: Path | None, overrides: Overrides) -> dict[str, ColumnSettings]:
    """The `data.columns` of a config, or of a file that has nothing else, with those of `--set` on top."""
    document = read_document(file) if file else Document("The calculator's labels", {})
    for keys, value, _ in parse_overrides(overrides):
        if keys[:2] != ("data", "columns") or keys[3:4] not in [(), ("label",), ("unit",), ("level_labels",)]:
            raise InputError(f"--set {'.'.join(keys)}: only a column's label, unit and level_labels can be set here.")
        document.set(keys, value)
    columns = as_section(document, ("data",), document.values.get("data")).get("columns") or {}
    return validate(document, ("data",), {"columns": columns}, TableSettings).columns


def _with_absolute_path(document: Document, section_name: str, folder: Path) -> dict[str, Any]:
    """A copy of a section, in which the path of its table no longer depends on the config's `folder`."""
    section = as_section(document, (section_name,), document.values.get(section_name))
    key = _PATH_KEYS[section_name]
    if isinstance(section.get(key), str):
        # Unlike pathlib's, this `expanduser` leaves a name such as `~$book.xlsx` as it is.
        table = folder / os.path.expanduser(section[key])  # noqa: PTH111
        # A link keeps its own name: what it points to may have no extension, as in a DVC cache.
        section[key] = str(Path(os.path.realpath(table.parent), table.name))
    return section


def _read_baselines(document: Document, names: list[str]) -> dict[str, Recipe]:
    for name in names:
        if name not in BASELINES:
            raise document.error(("baselines",), f"'{name}' is unknown. {suggestion(name, list(BASELINES))}")
    return {name: baseline(name) for name in names}


def _read_scheme(document: Document, section: dict[str, Any]) -> Scheme:
    """The scheme that the `evaluation:` section names or, by a key that only one scheme has, implies."""
    shared_keys = EvaluationSettings.model_fields
    given = {key: value for key, value in section.items() if value is not None and key not in shared_keys}
    owners = {key: SCHEME_KEYS[key] for key in given if SCHEME_KEYS.get(key)}
    implied_name = next(iter(owners.values()), _DEFAULT_SCHEME)
    name = str(given.pop("scheme", implied_name))
    if name not in SCHEMES:
        raise document.error(("evaluation", "scheme"), f"'{name}' is unknown. {suggestion(name, SCHEMES)}")

    settings = {}
    for key, value in given.items():
        if key in SCHEMES[name].model_fields:
            settings[key] = value
        elif key in owners:
            problem = f"`{key}` belongs to `scheme: {owners[key]}`, not {name}. Remove one of the two."
            raise document.error(("evaluation",), problem)
        else:
            document.note_no_effect(("evaluation", key), f"the scheme is {name}")
    return validate(document, ("evaluation",), settings, SCHEMES[name])


def _read_evaluation(document: Document, section: dict[str, Any], models: dict[str, Recipe]) -> EvaluationSettings:
    """The keys of the `evaluation:` section that every scheme shares."""
    shared = {key: section.get(key) for key in EvaluationSettings.model_fields}
    # The default is spelt out, unless a model that follows a paper has a default of its own.
    if shared["threshold"] is None and not any(recipe.follows_paper for recipe in models.values()):
        shared["threshold"] = "prevalence"
    return validate(document, ("evaluation",), shared, EvaluationSettings)


def _check_comparisons(document: Document, config: StudyConfig) -> None:
    for pair in config.evaluation.compare:
        if pair[0] == pair[1]:
            raise document.error(("evaluation", "compare"), f"compares '{pair[0]}' with itself. Name two models.")
        for name in pair:
            if name not in config.recipes:
                problem = f"'{name}' is none of the models or baselines. {suggestion(name, list(config.recipes))}"
                raise document.error(("evaluation", "compare"), problem)


def _path_from(folder: Path, file: Path) -> str:
    """A relative path, which survives moving the whole project, unless the two have no folder in common."""
    # The first part is the root or the drive, and the second is the top folder.
    if folder.parts[:2] != file.parts[:2]:
        return str(file)
    return Path(os.path.relpath(file, folder)).as_posix()
