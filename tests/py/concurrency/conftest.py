"""The scripted tests share a database and its connections, and each has accounts of its own."""

import itertools
from datetime import UTC, datetime

import psycopg
import pytest
from psycopg import IsolationLevel

from concurrency.duel import Duel
from concurrency.server import multixacts
from earmark import Earmark

LEVELS = [IsolationLevel.READ_COMMITTED, IsolationLevel.REPEATABLE_READ, IsolationLevel.SERIALIZABLE]
_numbers = itertools.count(1)


@pytest.fixture(scope="module")
def connections(cluster, template):
    name = f"duels_{next(_numbers)}"
    dsn = cluster.create_database(name, template=template)
    with psycopg.connect(dsn, autocommit=True) as observer, psycopg.connect(dsn) as first:
        Earmark(observer).create_channel("exchange", "venue")
        Earmark(observer).configure("allow_set_clock", True)
        with psycopg.connect(dsn) as second:
            yield observer, first, second
    cluster.drop_database(name)


@pytest.fixture
def now():
    return datetime(2026, 3, 2, 15, tzinfo=UTC)


@pytest.fixture(params=LEVELS, ids=lambda level: level.name.lower())
def duel(request, connections, now):
    duel = Duel(*connections, request.param)
    duel.earmark.set_clock(now)
    yield duel
    for connection in connections[1:]:
        connection.rollback()


@pytest.fixture(params=["commit", "rollback"])
def ending(request):
    """What becomes of the first transaction."""
    return request.param


@pytest.fixture
def name():
    """An id that no other test uses."""
    return f"N{next(_numbers)}"


@pytest.fixture
def open_account(duel):
    """Open accounts whose invariants are checked after the test."""
    opened = []

    def open_one(cash=10_000):
        opened.append(duel.earmark.open_account(f"account-{next(_numbers):05}", cash, "exchange").account_id)
        return opened[-1]

    yield open_one
    for account in opened:
        assert duel.earmark.check_invariants(account) == []


@pytest.fixture
def account(open_account):
    return open_account()


@pytest.fixture
def no_multixact(duel):
    before = multixacts(duel.earmark.connection)
    yield
    assert multixacts(duel.earmark.connection) == before
