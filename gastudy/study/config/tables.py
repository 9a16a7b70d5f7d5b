"""`--set data.KEY=VALUE` for a table that is read with a saved model, and so has no config."""

from collections.abc import Iterable, Mapping
from typing import Any

from gastudy.data.cohort.settings import DataSettings, TableSettings
from gastudy.errors import InputError
from gastudy.study.config.validation import validate
from gastudy.study.config.yaml_files import Document, parse_overrides

_SETTLED = DataSettings.model_fields.keys() - TableSettings.model_fields.keys()


def table_settings(overrides: Iterable[str] | Mapping[str, Any] | None) -> TableSettings:
    """What these overrides say of the table."""
    document = Document("The table's settings", {})
    for keys, value in parse_overrides(overrides):
        if keys[0] != "data" or not _SETTLED.isdisjoint(keys[1:2]):
            raise InputError(
                f"--set {'.'.join(keys)}: the model has settled this. Only the reading of the table can be set, by "
                f"data.KEY with one of: {', '.join(TableSettings.model_fields)}."
            )
        document.set(keys, value)
    return validate(document, ("data",), document.values.get("data"), TableSettings)
