"""The example, with its payments in a second database."""

import importlib
import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import psycopg
import pytest

from concurrency.server import is_blocked
from earmark.worker import Worker
from examples.checkout import carrier
from sagas.helpers import Crash, advance, column, serve
from waiting import wait_until

REPOSITORY = Path(__file__).resolve().parents[3]
LAMP = {"sku": "lamp", "units": 1}
CART = {"lines": [LAMP], "amount": 40, "address": "1 High Street"}
TWO_LAMPS = [LAMP | {"units": 2}]


class Shop:
    def __init__(self, style, earmark, bank, shipments):
        self.shipments = shipments
        self.style, self.earmark, self.conn, self.bank = style, earmark, earmark.connection, bank
        self.handlers = {channel: service.handler() for channel, service in style.SERVICES.items()}
        importlib.import_module("examples.checkout.__main__").create_tables(self.conn, bank)
        self.conn.execute("insert into shop.stock values ('lamp', 1)")
        style.set_up(earmark)

    def check_out(self, order_id="o1", paid=True, **changes):
        """The bank's webhook comes before its step is reached."""
        self.style.check_out(self.earmark, order_id, CART | changes)
        if paid and hasattr(self.style, "payment_webhook"):
            self.webhook(order_id)

    def webhook(self, order_id="o1", confirmed=True):
        post = {"id": f"payment of {order_id}", "order_id": order_id, "confirmed": confirmed}
        return self.style.payment_webhook(self.earmark, json.dumps(post).encode())

    def serve(self, but=None):
        serve(self.conn, *(Worker(name, handler) for name, handler in self.handlers.items() if name != but))

    def books(self):
        return (
            column(self.conn, "select state from shop.orders order by 1"),
            column(self.bank, "select state from payments order by 1"),
            *column(self.conn, "select units from shop.stock order by sku"),
        )

    def saga(self):
        return self.earmark.saga("checkout", "o1")

    def story(self):
        return [(step.kind, step.state) for step in self.earmark.saga_steps(self.saga().saga_id)]


@pytest.fixture
def shop(request, frozen, inbox, empty_dsn, monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY)
    style = importlib.import_module(f"examples.checkout.{getattr(request, 'param', 'orchestrated')}")
    monkeypatch.setattr(style.payments, "database", empty_dsn)
    with carrier.serving() as server:
        monkeypatch.setenv("CARRIER_URL", server.url)
        opened = Shop(style, frozen, inbox, server.shipments)
        yield opened
    for handler in opened.handlers.values():
        handler.close()


both_styles = pytest.mark.parametrize("shop", ["orchestrated", "choreographed"], indirect=True)


def refuse(conn, table, condition):
    conn.execute(f"alter table {table} add constraint broken check (not ({condition})) not valid")


@both_styles
def test_only_a_checkout_that_passes_every_step_keeps_stock_and_money(shop):
    for order_id, changes in {
        "a": {"amount": 5000, "paid": False},
        "b": {"address": ""},
        "c": {"lines": TWO_LAMPS},
        "d": {},
    }.items():
        shop.check_out(order_id, **changes)
        shop.serve()
    assert shop.books() == (["cancelled"] * 3 + ["confirmed"], ["authorised", "voided", "voided"], 0)
    assert column(shop.conn, "select kind from earmark.messages") == []
    assert list(shop.shipments.values()) == [{"address": "1 High Street", "value": 40}]


@both_styles
def test_a_line_that_is_out_of_stock_gives_back_the_other_lines(shop):
    shop.conn.execute("insert into shop.stock values ('bulb', 5)")
    shop.check_out(lines=[{"sku": "bulb", "units": 3}, *TWO_LAMPS])
    shop.serve()
    assert shop.books() == (["cancelled"], ["voided"], 5, 1)


def test_a_checkout_waits_for_its_webhook_and_takes_it_once(shop):
    shop.check_out(paid=False)
    shop.serve()
    advance(shop.earmark, 14 * 60)
    assert (shop.books(), shop.earmark.open_incidents()) == ((["pending"], ["authorised"], 1), [])
    assert (shop.webhook(), shop.webhook()) == ("applied", "duplicate")
    shop.serve()
    assert shop.books() == (["confirmed"], ["authorised"], 0)


def test_a_payment_that_is_not_confirmed_is_voided(shop):
    shop.check_out(paid=False)
    shop.serve()
    shop.webhook(confirmed=False)
    shop.serve()
    assert shop.books() == (["cancelled"], ["voided"], 1)


def test_after_the_deadline_the_payment_is_voided_and_a_late_webhook_calls_a_person(shop):
    shop.check_out(paid=False)
    shop.serve()
    advance(shop.earmark, 15 * 60)
    shop.serve()
    assert (shop.saga().reason, shop.books()) == ("timeout", (["cancelled"], ["voided"], 1))
    shop.webhook()
    assert [incident.kind for incident in shop.earmark.open_incidents()] == ["late_success"]


def test_a_worker_that_dies_after_calling_the_carrier_ships_once_with_the_exact_value(shop, monkeypatch):
    def die(*_):
        raise Crash

    shop.check_out(amount=Decimal("39.90"))
    shop.serve(but="shipping")
    with monkeypatch.context() as patch:
        patch.setattr(shop.style.shipping, "send", die)
        with pytest.raises(Crash):
            Worker("shipping", shop.style.shipping.handler()).step(shop.conn)
    advance(shop.earmark, 10)
    shop.serve()
    assert shop.saga().state == "completed"
    assert list(shop.shipments.values()) == [{"address": "1 High Street", "value": Decimal("39.90")}]


def test_out_of_stock_voids_the_payment_and_then_cancels_the_order(shop):
    shop.check_out(lines=TWO_LAMPS)
    shop.serve()
    assert shop.books() == (["cancelled"], ["voided"], 1)
    assert (shop.saga().state, shop.saga().error) == ("compensated", "out of stock")
    assert shop.story() == [
        ("create_order", "succeeded"),
        ("authorise_payment", "succeeded"),
        ("await_payment", "succeeded"),
        ("reserve_stock", "failed"),
        ("void_payment", "succeeded"),
        ("cancel_order", "succeeded"),
    ]


def test_silent_stock_compensates_nothing_and_its_late_answer_counts(shop):
    shop.check_out()
    shop.serve(but="stock")
    [first] = shop.earmark.claim_messages("stock")
    advance(shop.earmark, 10)
    assert shop.saga().state == "waiting"
    [second] = shop.earmark.claim_messages("stock")
    assert (second.message_id, second.attempt) == (first.message_id, 2)

    advance(shop.earmark, 290)
    shop.serve(but="stock")
    assert [incident.kind for incident in shop.earmark.open_incidents()] == ["unanswered"]
    assert shop.books() == (["pending"], ["authorised"], 1)

    assert shop.earmark.reply(first.message_id, "succeeded") == "applied"
    shop.serve()
    assert (shop.saga().state, shop.earmark.open_incidents()) == ("completed", [])


@pytest.mark.parametrize(("action", "payment"), [("retry", "voided"), ("skip", "authorised")])
def test_an_operator_ends_a_void_that_keeps_failing(shop, action, payment):
    shop.check_out(lines=TWO_LAMPS)
    shop.serve(but="stock")
    shop.serve(but="payments")
    for _ in range(5):
        [void] = shop.earmark.claim_messages("payments")
        shop.earmark.reply(void.message_id, "failed", error="the bank says no")
        advance(shop.earmark, 20)
    [incident] = shop.earmark.open_incidents()
    assert (shop.saga().state, incident.kind) == ("compensating", "compensation_failing")
    assert all(word in incident.detail for word in ("o1", "void_payment", "payments", "the bank says no"))
    assert shop.earmark.saga_payloads(incident.saga_id).input["amount"] == 40

    shop.earmark.resolve_incident(incident.incident_id, action, "spoke to the bank")
    shop.serve()
    assert (shop.saga().state, shop.books()) == ("compensated", (["cancelled"], [payment], 1))


@pytest.mark.parametrize(("action", "payment"), [("retry", "voided"), ("skip", "authorised")])
def test_an_operator_ends_a_void_that_keeps_raising(shop, action, payment):
    refuse(shop.bank, "payments", "state = 'voided'")
    shop.check_out(lines=TWO_LAMPS)
    for _ in range(3):
        shop.serve()
        advance(shop.earmark, 100)
    [incident] = shop.earmark.open_incidents()
    assert (shop.saga().state, incident.saga_id) == ("compensating", shop.saga().saga_id)
    assert all(word in incident.detail for word in ("void_payment", "payments", '"broken"'))

    shop.bank.execute("alter table payments drop constraint broken")
    shop.earmark.resolve_incident(incident.incident_id, action, "spoke to the bank")
    shop.serve()
    assert (shop.saga().state, shop.books()) == ("compensated", (["cancelled"], [payment], 1))


def test_after_shipping_a_broken_confirmation_undoes_nothing(shop):
    refuse(shop.conn, "shop.orders", "state = 'confirmed'")
    shop.check_out()
    for _ in range(3):
        shop.serve()
        shop.earmark.cancel_saga("checkout", "o1")
        advance(shop.earmark, 600)
    assert shop.books() == (["pending"], ["authorised"], 0)
    shop.conn.execute("alter table shop.orders drop constraint broken")
    shop.serve()
    assert shop.books() == (["confirmed"], ["authorised"], 0)


@both_styles
def test_of_two_checkouts_for_the_last_unit_exactly_one_completes(shop, dsn):
    shop.check_out("o1")
    shop.check_out("o2")
    shop.serve(but="stock")
    with (
        psycopg.connect(dsn, autocommit=True) as one,
        psycopg.connect(dsn, autocommit=True) as other,
        ThreadPoolExecutor(2) as threads,
        shop.conn.transaction(),
    ):
        shop.conn.execute("update shop.stock set units = units")
        for conn in (one, other):
            threads.submit(Worker("stock", shop.style.stock.handler(), batch_size=1).step, conn)
            wait_until(lambda conn=conn: is_blocked(shop.conn, conn))
    shop.serve()
    assert shop.books() == (["cancelled", "confirmed"], ["authorised", "voided"], 0)


def test_the_worker_command_runs_a_participant(shop, dsn, empty_dsn, monkeypatch):
    monkeypatch.setenv("PAYMENTS_DSN", empty_dsn)
    shop.check_out()
    shop.serve(but="payments")
    target = "examples.checkout.orchestrated:payments"
    command = [sys.executable, "-m", "earmark", "worker", "payments", target, "--dsn", dsn]
    with subprocess.Popen(command, cwd=REPOSITORY) as worker:
        try:
            wait_until(lambda: shop.saga().current_step.startswith("reserve_stock"))
        finally:
            worker.send_signal(signal.SIGTERM)
    assert (worker.returncode, shop.books()[1]) == (0, ["authorised"])


@pytest.mark.slow
def test_the_example_runs_as_a_program():
    command = [sys.executable, "-m", "examples.checkout"]
    printed = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, check=True).stdout
    assert printed.count("out of stock: order cancelled, payment voided") == 2
    assert printed.count("never paid: order cancelled, payment voided") == 1
    assert printed.count("4 of 5 lamps are left") == 2
