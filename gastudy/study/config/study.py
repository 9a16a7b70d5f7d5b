"""A study's config: read, overridden, checked, and written back with every default filled in."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, NonNegativeInt

from gastudy.data.cohort.settings import DataSettings, Names
from gastudy.data.files.labels import suggestion
from gastudy.evaluation.schemes.registry import SCHEME_KEYS, SCHEMES
from gastudy.evaluation.schemes.scheme import Scheme
from gastudy.study.config.evaluation import EVALUATION_KEYS, EvaluationSettings
from gastudy.study.config.recipes import DEFAULT_MODELS, Recipe, baseline, leaves_default_score, read_models
from gastudy.study.config.registry import BASELINES
from gastudy.study.config.validation import as_section, validate
from gastudy.study.config.yaml_files import Document, as_written, parse_overrides, read_document

Overrides = Iterable[str] | Mapping[str, Any] | None
_PATH_KEYS = (("data", "path"), ("evaluation", "test_path"))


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
    # Whether the score is among the models only by default, so that an outcome may do without it.
    has_default_score: bool = field(default=False, compare=False)

    @property
    def recipes(self) -> dict[str, Recipe]:
        """Everything that is fitted: the models, then the baselines."""
        return self.models | self.baselines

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
            "models": json.loads(json.dumps(models)),
        }

    def to_yaml(self, folder: Path) -> str:
        """The text of a config file that gives the same study when it is kept in `folder`."""
        values = self.to_dict()
        for section, key in _PATH_KEYS:
            if key in values[section]:
                values[section][key] = _path_from(folder.resolve(), Path(values[section][key]))
        # Unless it is escaped, a no-break space may be read back as a plain one.
        unescaped = "\xa0" not in json.dumps(values, ensure_ascii=False)
        return yaml.safe_dump(values, sort_keys=False, allow_unicode=unescaped, width=120)

    def sha256(self) -> str:
        """A fingerprint of the settings, apart from where the tables are kept."""
        values = self.to_dict()
        for section, key in _PATH_KEYS:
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
        document, file = Document("config", as_written(config)), Path("study.yaml")
    else:
        file = Path(config)
        document = read_document(file)
    names_models = document.values.get("models") is not None
    apply_overrides(document, overrides)
    top = validate(document, (), document.values, TopLevel)
    sections = {section: as_section(document, (section,), getattr(top, section)) for section, _ in _PATH_KEYS}
    for section, key in _PATH_KEYS:
        if isinstance(path := sections[section].get(key), str):
            table = file.parent / os.path.expanduser(path)  # noqa: PTH111
            # A link keeps its own name: what it points to may have no extension, as in a DVC cache.
            sections[section][key] = str(Path(os.path.realpath(table.parent), table.name))
    for name in top.baselines:
        if name not in BASELINES:
            raise document.error(("baselines",), f"'{name}' is unknown. {suggestion(name, list(BASELINES))}")
    evaluation = as_section(document, ("evaluation",), sections["evaluation"], EVALUATION_KEYS)
    shared = {key: evaluation.pop(key, None) for key in EvaluationSettings.model_fields}
    scheme, models = _read_scheme(document, evaluation), read_models(document, top.models)
    if shared["threshold"] is None and not any(recipe.is_published for recipe in models.values()):
        shared["threshold"] = "prevalence"
    checked = StudyConfig(
        source=document.source,
        name=top.name or file.stem,
        seed=top.seed,
        data=validate(document, ("data",), sections["data"], DataSettings),
        scheme=scheme,
        evaluation=validate(document, ("evaluation",), shared, EvaluationSettings),
        models=models,
        baselines={name: baseline(name) for name in top.baselines},
        remarks=document.remarks,
        has_default_score=not names_models and leaves_default_score(document.values),
    )
    for name in chain(*checked.evaluation.compare):
        if name not in checked.recipes:
            problem = f"'{name}' is none of the models or baselines. {suggestion(name, list(checked.recipes))}"
            raise document.error(("evaluation", "compare"), problem)
    return checked


def _read_scheme(document: Document, section: dict[str, Any]) -> Scheme:
    given = {key: value for key, value in section.items() if value is not None}
    implied = {key: scheme for key in given if (scheme := SCHEME_KEYS.get(key))}
    name = str(given.pop("scheme", next(iter(implied.values()), "cv")))
    if name not in SCHEMES:
        raise document.error(("evaluation", "scheme"), f"'{name}' is unknown. {suggestion(name, SCHEMES)}")
    for key in [key for key in given if key not in SCHEMES[name].model_fields]:
        if key in implied:
            problem = f"`{key}` belongs to `scheme: {implied[key]}`, not {name}. Remove one of the two."
            raise document.error(("evaluation",), problem)
        document.idle(("evaluation", key), f"the scheme is {name}")
        del given[key]
    return validate(document, ("evaluation",), given, SCHEMES[name])


def apply_overrides(document: Document, overrides: Overrides) -> None:
    """Apply `--set` values in order."""
    for keys, value in parse_overrides(overrides):
        if keys[0] == "models" and len(keys) > 1 and document.values.get("models") is None:
            document.values["models"] = deepcopy(DEFAULT_MODELS)
        document.set(keys, value)
        if keys == ("evaluation", "scheme"):
            # Switching the scheme drops what the file says about another one.
            for key, scheme in SCHEME_KEYS.items():
                if scheme not in (None, value) and document.places.get(("evaluation", key)) != "--set":
                    document.values["evaluation"].pop(key, None)


def _path_from(folder: Path, file: Path) -> str:
    """A relative path, which survives moving the whole project, unless the two have no folder in common."""
    if folder.parts[:2] != file.parts[:2]:
        return str(file)
    return Path(os.path.relpath(file, folder)).as_posix()
