"""The schema of a study."""

import json

import numpy as np

from gastudy.data.cohort.schema import ColumnSchema, Schema


def test_a_schema_says_what_each_column_is_and_survives_json(clinic, load):
    schema = load(clinic().assign(mrn=np.arange(30) // 2 + 500), group="mrn", missing=["-9"]).schema
    assert schema.columns["sex"] == ColumnSchema("feature", "category", ("female", "male"))
    assert [schema.columns[name].role for name in ("glucose", "dx", "mrn")] == ["feature", "target", "patient"]
    assert Schema.from_dict(json.loads(json.dumps(schema.to_dict()))) == schema
