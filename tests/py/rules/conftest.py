import pytest

pytest.register_assert_rewrite("rules.delivery")

from rules.delivery import Stage  # noqa: E402


@pytest.fixture
def stage(conn):
    return Stage(conn)
