"""A corporate action is recorded while a call on an account is under way."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from earmark import Earmark
from waiting import wait_until


@pytest.fixture
def broker(earmark):
    earmark.create_channel("broker", "venue")
    earmark.open_account("ann", 1000, "broker")


@pytest.mark.usefixtures("broker")
def test_an_order_that_waited_for_its_account_meets_the_first_split_ever(dsn, conn, earmark):
    with psycopg.connect(dsn, autocommit=True) as placer, ThreadPoolExecutor(1) as pool:
        blockers = f"select pg_blocking_pids({placer.info.backend_pid})"
        with psycopg.connect(dsn) as holder:
            Earmark(holder).lock_accounts(["ann"])
            placing = pool.submit(Earmark(placer).place_order, "ann", "o", "ACME", "buy", 10, 40)
            wait_until(lambda: conn.execute(blockers).fetchone()[0])
            earmark.record_split("split", "ACME", earmark.clock(), 4, 1)
            Earmark(holder).deposit("ann", "brings it up", 1)
        placing.result()
    earmark.sweep()
    order = earmark.order("ann", "o")
    assert (order.state, order.reason) == ("cancelled", "corporate_action")
    assert earmark.check_invariants() == []


@pytest.mark.usefixtures("broker")
@pytest.mark.parametrize("is_swept_first", [False, True])
def test_a_fill_whose_snapshot_misses_a_split_is_split_or_must_be_tried_again(dsn, earmark, is_swept_first):
    earmark.place_order("ann", "o", "ACME", "buy", 10, 40)
    earmark.report_accepted("ann", "o")
    with psycopg.connect(dsn) as venue:
        venue.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        fill = ("ann", "o", "f", 10, 40, Earmark(venue).clock())
        earmark.record_split("split", "ACME", earmark.clock(), 4, 1)
        if is_swept_first:
            earmark.sweep()
            with pytest.raises(psycopg.errors.SerializationFailure):
                Earmark(venue).report_fill(*fill)
            venue.rollback()
        Earmark(venue).report_fill(*fill)
    assert [held.quantity for held in earmark.positions("ann")] == [40]
    earmark.sweep()
    assert [held.quantity for held in earmark.positions("ann")] == [40]
    assert earmark.check_invariants() == []
