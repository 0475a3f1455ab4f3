import psycopg
import pytest

from earmark.schema import sources
from sagas.helpers import START


@pytest.fixture
def frozen(earmark):
    """The driver, with the clock frozen."""
    earmark.configure("allow_set_clock", True)
    earmark.set_clock(START)
    return earmark


@pytest.fixture
def inbox(empty_dsn):
    """A connection to a second database, which has the inbox and nothing else."""
    with psycopg.connect(empty_dsn, autocommit=True) as connection:
        connection.execute(sources.read(sources.INBOX))
        yield connection
