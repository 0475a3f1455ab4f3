"""What an adapter reads of the books."""

from datetime import UTC, datetime, timedelta

import pytest

from earmark.worker.venue import Books
from rules.test_work_is_bounded import reads
from venue.test_venue_handler import Accepting


class Reading(Accepting):
    def start(self, books: Books):
        self.books = books


@pytest.fixture
def books(rig, conn):
    venue = Reading()
    rig.start(venue).step(conn)
    return venue.books


def test_the_unsettled_orders_are_those_that_the_venue_may_say_more_about(rig, books):
    earmark, now = rig.earmark, datetime.now(UTC)
    earmark.open_account("pat", 100)
    earmark.place_order("pat", "elsewhere", "XYZ", "buy", 1, 1)
    earmark.report_accepted("pat", "elsewhere", "P")
    unsettled = ["working", "awaits late fills", "misses fills", "missed fills", "has a held fill"]
    for order_id in [*unsettled, "filled", "cancelled", "window passed"]:
        rig.buy(order_id, 10, 1)
        earmark.report_accepted("ann", order_id, order_id)
    rig.buy("unacknowledged", 10, 1)
    earmark.report_cancelled("ann", "missed fills", now, 5)
    earmark.report_cancelled("ann", "window passed", now)
    rig.skip(60)
    earmark.sweep(account_id="ann")
    earmark.report_cancelled("ann", "awaits late fills", earmark.clock())
    earmark.report_cancelled("ann", "misses fills", earmark.clock(), 5)
    earmark.report_cancelled("ann", "cancelled", now, 0)
    for order_id, fill_id in [("filled", "f"), ("has a held fill", "f"), ("has a held fill", "g")]:
        earmark.report_fill("ann", order_id, fill_id, 10, 1, now)
    assert [order.order_id for order in books.unsettled()] == unsettled


@pytest.mark.usefixtures("without_autovacuum")
@pytest.mark.parametrize("analysed", [False, True])
def test_finding_them_reads_none_of_the_history(rig, books, conn, analysed):
    rig.buy("working", 1, 1)
    rig.earmark.report_accepted("ann", "working", "V")
    terms = {"call": "place_order", "symbol": "XYZ", "side": "buy", "quantity": 1, "limit_price": 1}
    calls = [terms, {"call": "report_rejected"}]
    rig.earmark.batch({**call, "account_id": "ann", "order_id": str(n)} for n in range(600) for call in calls)
    if analysed:
        conn.execute("analyze")
    assert reads(conn, books.unsettled) < 50


def test_the_last_fill_is_the_venues_newest_that_is_booked(rig, books):
    earmark, now = rig.earmark, datetime.now(UTC)
    earmark.open_account("bob", 100, "broker")
    earmark.open_account("pat", 100)
    earmark.deposit_shares("ann", "shares", "XYZ", 1, 1, now)
    assert books.last_fill_at() is None

    fills = [("ann", "XYZ", 6), ("bob", "ABC", 4), ("bob", "XYZ", 7), ("bob", "ABC", 5), ("pat", "XYZ", 1)]
    for account_id, symbol, hours in [*fills, ("bob", "ABC", 3)]:
        earmark.place_order(account_id, str(hours), symbol, "buy", 1, 1)
        earmark.report_fill(account_id, str(hours), "f", 1, 1, now - timedelta(hours=hours))
    earmark.report_correction("bob", "3", "f", "bust", 0, 0, now)
    assert earmark.report_fill("bob", "4", "too much", 1, 1, now - timedelta(hours=2)) == "held"
    assert books.last_fill_at() == now - timedelta(hours=4)


@pytest.mark.usefixtures("without_autovacuum")
@pytest.mark.parametrize("analysed", [False, True])
def test_finding_it_reads_no_earlier_fill(rig, books, conn, analysed):
    rig.buy("A", 600, 1)
    fill = {"call": "report_fill", "account_id": "ann", "order_id": "A", "quantity": 1, "price": 1}
    rig.earmark.batch({**fill, "fill_id": str(n), "executed_at": datetime.now(UTC)} for n in range(600))
    if analysed:
        conn.execute("analyze")
    assert reads(conn, books.last_fill_at) < 50
