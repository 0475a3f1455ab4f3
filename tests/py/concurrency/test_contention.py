"""Many clients on three accounts meet no deadlock and no error, and the server makes no multixact."""

import psycopg
import pytest

from concurrency.server import multixacts
from concurrency.traffic import Traffic, open_accounts


@pytest.mark.parametrize("calls", [1000, pytest.param(10_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("batches", [0, 0.6], ids=["single_calls", "batches_too"])
def test_clients_that_repeat_each_other_end_with_exact_books(dsn, conn, earmark, batches, calls):
    open_accounts(earmark)
    before = multixacts(conn)

    with Traffic(dsn, clients=3, batches=batches, echo=True).running() as traffic:
        traffic.wait_for(calls)
    while earmark.sweep().done:
        pass

    traffic.assert_books(earmark)
    assert multixacts(conn) == before


def test_the_multixact_counter_counts(dsn, conn):
    conn.execute("create table shared as select 1 as id")
    before = multixacts(conn)
    with psycopg.connect(dsn) as one, psycopg.connect(dsn) as other:
        one.execute("select from shared for share")
        other.execute("select from shared for share")
    assert multixacts(conn) == before + 1
