"""What an adapter reads of the books."""

from datetime import UTC, datetime

import pytest

from earmark.venue import Books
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
