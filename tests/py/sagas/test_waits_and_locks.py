"""Signals, timers and order steps beside other transactions."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from concurrency.server import is_blocked, multixacts
from earmark import Earmark
from earmark.tools.sweeper import drain
from sagas.helpers import START, advance
from waiting import wait_until

BUY = {"account_id": "ann", "order_id": "o", "symbol": "X", "side": "buy", "quantity": 1, "limit_price": 1}


@pytest.fixture
def other(dsn):
    """The driver on a second connection, whose transaction stays open until the test ends it."""
    with psycopg.connect(dsn) as connection:
        yield Earmark(connection)


@pytest.fixture
def trading(frozen, conn):
    frozen.create_channel("trade", "orders")
    frozen.create_channel("broker", "venue")
    frozen.open_account("ann", 10, venue="broker")
    frozen.define_saga("s", [{"name": "buy", "channel": "trade", "with": BUY}])
    frozen.start_saga("s", "b")
    conn.execute("set statement_timeout = '1min'")
    return frozen


@pytest.fixture
def paying(frozen):
    """A saga whose signal follows a step. Returns that step's message id."""
    frozen.create_channel("p", "participant")
    paid = {"name": "paid", "signal": True, "timeout": 60, "on_timeout": "fail"}
    frozen.define_saga("s", [{"name": "a", "channel": "p"}, paid])
    frozen.start_saga("s", "b")
    return frozen.claim_messages("p")[0].message_id


def test_a_signal_that_overlaps_the_step_before_it_is_taken(frozen, conn, other, paying):
    assert other.signal_saga("s", "b", "paid", "1") == "stored"
    with ThreadPoolExecutor() as pool:
        answered = pool.submit(frozen.reply, paying, "succeeded")
        wait_until(lambda: is_blocked(other.connection, conn))
        other.connection.commit()
        answered.result()
    assert frozen.saga("s", "b").state == "completed"


def test_an_incident_that_closes_while_many_are_resolved_stops_no_other(frozen, conn, other, paying):
    frozen.start_saga("s", "silent")
    frozen.claim_messages("p")
    advance(frozen, 300)
    ids = {each.business_id: each.incident_id for each in frozen.open_incidents()}
    other.reply(paying, "succeeded")
    with ThreadPoolExecutor() as pool:
        resolved = pool.submit(frozen.resolve_incidents, [ids["b"], ids["silent"]], "retry", "it is up again")
        wait_until(lambda: is_blocked(other.connection, conn))
        other.connection.commit()
        assert [each.resolution for each in resolved.result()] == ["cleared", "retry"]


def test_a_snapshot_that_lacks_a_stored_signal_cannot_pass_it_by(frozen, other, paying):
    other.connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
    other.clock()
    frozen.signal_saga("s", "b", "paid", "1")
    with pytest.raises(psycopg.errors.SerializationFailure):
        other.reply(paying, "succeeded")


def test_a_deadline_leaves_alone_a_signal_that_came_in_time_and_commits_late(frozen, other, paying):
    frozen.reply(paying, "succeeded")
    assert other.signal_saga("s", "b", "paid", "1") == "applied"
    advance(frozen, 61)
    other.connection.commit()
    drain(frozen)
    assert frozen.saga("s", "b").state == "completed"


def test_neither_a_fill_nor_the_sweep_waits_for_a_locked_saga(trading, conn, other):
    before = multixacts(conn)
    drain(trading)
    other.connection.execute("select from earmark_private.sagas for update")
    trading.report_fill("ann", "o", "f", 1, 1, START)
    assert (trading.sweep().done, trading.saga("s", "b").state) == (0, "running")
    other.connection.rollback()
    drain(trading)
    assert trading.saga("s", "b").state == "completed"
    assert multixacts(conn) == before


def test_a_cancel_does_not_wait_for_a_locked_account(trading, other):
    drain(trading)
    other.lock_accounts(["ann"])
    assert trading.cancel_saga("s", "b").state == "compensating"
    other.connection.rollback()
    drain(trading)
    assert (trading.order("ann", "o").state, trading.saga("s", "b").state) == ("cancelled", "compensated")
