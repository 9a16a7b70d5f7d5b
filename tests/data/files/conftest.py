import pytest

from gastudy.data.cohort.settings import ReadingSettings
from gastudy.data.files.table import read_table


@pytest.fixture
def table_of(save):
    """Read a path, or anything that `save` takes, as a table and no further."""

    def read(content, **settings):
        return read_table(content if hasattr(content, "is_file") else save(content), ReadingSettings(**settings), [])

    return read
