"""The kit carries the newer orders and figures, and keeps them from whoever would misread them."""

import os
import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from earmark import EarmarkError
from earmark.worker.venue import Accepted, Amended, AmendStop, Correction, Fill, SubmitAmount, SubmitStop


class Recording:
    """An adapter that knows only plain orders."""

    def __init__(self):
        self.sent, self.news = [], []

    def send(self, command):
        self.sent.append(command)
        return [Accepted(command.ref)]

    def look_up(self, command):
        return None

    def poll(self):
        while self.news:
            yield self.news.pop(0)


class Native(Recording):
    supports = frozenset({"stop", "amount"})


@pytest.fixture
def placed(rig):
    """A stop sale, A, and a buy by amount, B, both for the venue to handle."""
    rig.earmark.set_channel("broker", supports=["stop", "amount"])
    rig.earmark.deposit_shares("ann", "t", "XYZ", 10, 50)
    rig.earmark.place_order("ann", "A", "XYZ", "sell", 10, stop_price=45)
    rig.earmark.place_order("ann", "B", "ABC", "buy", amount=500)


def serve(rig, venue):
    rig.start(venue)
    rig.drain()
    return venue


def test_an_adapter_that_supports_them_gets_stops_and_amounts(rig, placed):
    venue = serve(rig, Native())
    rig.earmark.amend_order("ann", "A", "raise", stop_price=48)
    rig.drain()
    stop, amount, amendment = venue.sent
    assert (type(stop), stop.quantity, stop.stop_price) == (SubmitStop, 10, 45)
    assert (type(amount), amount.quantity, amount.amount) == (SubmitAmount, None, 500)
    assert (type(amendment), amendment.quantity, amendment.stop_price) == (AmendStop, 10, 48)
    now, bought = datetime.now(UTC), Decimal("12.5")
    venue.news += [
        Fill(amount.ref, "f", bought, 40, now),
        Amended(amount.ref, now, bought, amend_id="quantity"),
    ]
    rig.drain()
    assert (rig.earmark.order("ann", "B").state, rig.earmark.account("ann").available) == ("filled", 1500)


def test_an_adapter_for_plain_orders_never_sees_them_and_they_are_rejected(rig, placed):
    assert serve(rig, Recording()).sent == []
    for order in rig.earmark.orders("ann"):
        assert order.state == "rejected" and order.reason.startswith("unsupported")


def test_one_that_another_worker_may_have_sent_is_not_rejected(rig, placed):
    rig.earmark.claim_messages("broker")
    rig.skip(3600)
    assert serve(rig, Recording()).sent == []
    assert rig.order.state == "accepted" and rig.earmark.account("ann").reserved == 500
    assert "another worker may have sent" in dict(rig.messages())["submit"]


def test_its_amendment_of_a_stop_is_refused(rig, placed):
    serve(rig, Native())
    rig.earmark.amend_order("ann", "A", "raise", stop_price=48)
    assert serve(rig, Recording()).sent == []
    assert (rig.order.stop_price, rig.order.pending_amend_id, rig.messages()) == (45, None, [])


FIRST_RELEASE = """
import sys, psycopg, earmark
from earmark.venue import Accepted, VenueHandler
from earmark.worker import Worker

class Printing:
    def send(self, command):
        print(type(command).__name__, command.order_id)
        return [Accepted(command.ref)]
    def look_up(self, command): pass
    def poll(self): return []

print(earmark.__version__)
with psycopg.connect(sys.argv[1], autocommit=True) as conn:
    worker = Worker("broker", VenueHandler(Printing()))
    while worker.step(conn): pass
"""


def test_a_worker_of_the_first_release_sends_no_stop_and_no_amount(rig, placed, baseline):
    serve(rig, Native())
    rig.earmark.amend_order("ann", "A", "raise", stop_price=48)
    rig.buy("stop", 1, None, stop_price=60)
    rig.earmark.place_order("ann", "amount", "ABC", "buy", amount=100)
    rig.buy("plain", 1)
    environment = os.environ | {"PYTHONPATH": str(baseline / "driver")}
    command = [sys.executable, "-c", FIRST_RELEASE, rig.dsn]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.stdout.splitlines() == ["0.1.0", "Submit plain"], done.stderr
    refused = sorted(error.rpartition("got ")[2] for _, error in rig.messages())
    assert refused == ["'amend_stop'", "'submit_amount'", "'submit_stop'"]


def test_a_billed_value_and_a_fee_in_kind_survive_a_wait_and_a_new_worker(rig, conn):
    rig.buy(quantity=3, limit_price=34)
    venue = serve(rig, Recording())
    ref, price, now = venue.sent[0].ref, Decimal("33.333"), datetime.now(UTC)
    venue.news.append(Fill(ref, "f", 3, price, now, value=100, fee_quantity=Decimal("0.003")))
    with conn.transaction():
        rig.earmark.lock_accounts(["ann"])
        rig.step()
    venue = serve(rig, Recording())

    def books():
        return rig.earmark.account("ann").spent, rig.earmark.positions("ann")[0].quantity

    assert books() == (100, Decimal("2.997"))
    venue.news.append(Correction(ref, "f", "c", 3, price, now, 0, Decimal("99.99"), Decimal("0.001")))
    rig.drain()
    assert books() == (Decimal("99.99"), Decimal("2.999"))


def test_no_adapter_claims_from_any_paper_venue(rig):
    rig.earmark.create_paper_venue("season")
    rig.earmark.open_account("pat", 100, "season")
    rig.earmark.place_order("pat", "A", "XYZ", "buy", 1, 10)
    rig.start(Recording(), channel="season")
    with pytest.raises(EarmarkError, match="built-in paper venue"):
        rig.step()
    assert rig.worker.counters["claimed"] == 0
