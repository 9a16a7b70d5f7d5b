import pytest

from gastudy.cohort.settings import ReadingSettings
from gastudy.tables.table import read_table


@pytest.fixture
def table_of(save):
    """Read a path, or anything that `save` takes, as a table and no further."""

    def read(content, **settings):
        return read_table(content if hasattr(content, "is_file") else save(content), ReadingSettings(**settings), [])

    return read
