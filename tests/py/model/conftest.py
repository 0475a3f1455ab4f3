import pytest

from model.engine import Engine


@pytest.fixture
def engine(conn):
    return Engine(conn)
