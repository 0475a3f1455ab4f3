import psycopg
import pytest

from earmark.schema import sources
from sagas.helpers import freeze


@pytest.fixture
def frozen(earmark):
    """The driver, with the clock frozen."""
    return freeze(earmark)


@pytest.fixture
def inbox(empty_dsn):
    """A connection to a second database, which has the inbox and nothing else."""
    with psycopg.connect(empty_dsn, autocommit=True) as connection:
        connection.execute(sources.read(sources.INBOX))
        yield connection
