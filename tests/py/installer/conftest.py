import shutil

import pytest

from earmark.schema import sources


@pytest.fixture
def release(tmp_path):
    """A copy of sql/ that a test turns into another release."""
    return shutil.copytree(sources.ROOT, tmp_path / "sql")
