import pytest
from typer.testing import CliRunner

from earmark.tools.cli import build_app


@pytest.fixture
def run():
    """A command in this process, which saves starting one. What `main` would print as an error is raised."""
    return lambda *words: CliRunner().invoke(build_app(), list(map(str, words)), catch_exceptions=False)
