"""Orders that release 0.1.0 left unfinished go on under today's rules."""

import random

import psycopg
import pytest

from earmark import migrate
from model.calls import ANSWERS, CLIENT, COPIES, MONEY, OPERATOR, OUTBOX, TRADES, Calls
from model.engine import Engine
from model.lockstep import Lockstep
from rules.delivery import CLAIM, Stage, accepted, amend, at, cancel, cancelled, fill, place, status

pytestmark = pytest.mark.slow

SHARES = {"call": "deposit_shares", "transfer_id": "t", "symbol": "XYZ", "quantity": 10, "price": 10}
STORIES = {
    "cancel ahead": [place(), cancelled(72_000)],
    "status ahead": [place(), status(40, 72_000)],
    "unclaimed": [place(), accepted(), amend("m", 150), cancel()],
    "claimed": [place(), accepted(), amend("m", 150), CLAIM, cancel()],
    "unheard": [place(), CLAIM, amend("m", 150), cancel()],
    "one instant": [
        {**SHARES, "acquired_at": at(-5)},
        *(place(10, 20, "sell"), fill("s", 10, 20, 0)),
        *(place(10, 20, order_id="B"), fill("b", 10, 20, 0, order_id="B")),
    ],
}


@pytest.fixture
def old(old_dsn):
    with psycopg.connect(old_dsn, autocommit=True) as conn:
        yield conn


def test_windows_cancels_and_costs_are_carried_over(old):
    def value(query):
        return old.execute(query).fetchone()[0]

    def claim(account):
        return value(
            f"select array(select kind from earmark.claim_messages('broker', 9, '1 hour', '{account}'))"
        )

    stage = Stage(old)
    stage.set_clock(0)
    for account, story in STORIES.items():
        for move in [{"call": "open_account", "cash": 2000, "venue": "broker"}, *story]:
            stage.step([(account, move)])
    old.execute("select earmark.open_account('market', 0, 'broker')")
    old.execute("select earmark.deposit_shares('market', 't', 'XYZ', 1, 1)")
    old.execute("select earmark.place_order('market', 'm', 'XYZ', 'sell', 1)")
    old.execute("select earmark.configure('market_order_deadline', '1 minute')")
    migrate(old)
    assert value("select deadline_after::text from earmark_private.orders where order_id = 'm'") == "00:15:00"
    assert value("select count(*) from earmark.check_invariants()") == 0

    assert [claim(account) for account in ("unclaimed", "claimed", "unheard")] == [["cancel"], [], []]
    stage.step([("unheard", accepted())])
    assert claim("unheard") == ["cancel"]
    stage.set_clock(30)
    assert [claim(account) for account in ("unclaimed", "claimed", "unheard")] == [[], ["cancel"], []]

    old.execute("select earmark.sweep()")
    assert value("select reserved from earmark.accounts where account_id = 'cancel ahead'") == 0
    incidents = old.execute("select account_id, kind from earmark.incidents where resolved_at is null")
    assert incidents.fetchall() == [("status ahead", "missing_fills")]
    stage.step([("one instant", {**SHARES, "transfer_id": "u", "quantity": 5, "acquired_at": at(-9)})])
    # Replayed with the buy first: 25 shares cost 350, so 10 of them bring 60.
    assert value("select realized_pnl from earmark.positions where account_id = 'one instant'") == 60
    assert value("select count(*) from earmark.check_invariants()") == 0


def test_orders_of_the_old_release_can_be_given_a_child_a_stop_and_a_value(old):
    stage = Stage(old)
    stage.set_clock(0)
    buy = [place(), accepted(), fill("f", 40, 10, 0)]
    for account, story in {"buyer": buy, "seller": [SHARES, place(10, 20, "sell"), accepted()]}.items():
        for move in [{"call": "open_account", "cash": 2000, "venue": "broker"}, *story]:
            stage.step([(account, move)])
    migrate(old)
    old.execute("""
        select earmark.place_order('buyer', 'child', 'XYZ', 'sell', null, 12, parent_order_id => 'A');
        select earmark.report_fill('buyer', 'A', 'f', 40, 10, earmark.clock(), value => 400.01);
        select earmark.report_cancelled('buyer', 'A', earmark.clock(), 40);
        select earmark.place_order('seller', 'stop', 'XYZ', 'sell', stop_price => 9, oco_with => 'A');
        select earmark.set_clock(earmark.clock() + '1 second');
        select earmark.set_price('XYZ', 8);
        select earmark.sweep();
        select earmark.report_cancelled('seller', 'A', earmark.clock(), 0);
    """)
    sent = old.execute("select order_id, payload -> 'quantity' from earmark.messages where kind = 'submit'")
    assert {order: int(quantity) for order, quantity in sent} == {"child": 40, "stop": 10}
    assert old.execute("select spent::text from earmark.accounts where account_id = 'buyer'").fetchone() == (
        "400.01",
    )
    assert old.execute("select * from earmark.check_invariants()").fetchall() == []


def test_the_audit_finds_nothing_in_what_the_old_release_wrote(old):
    """The model only suggests the calls here. Each reading of the views asserts the invariants."""
    lockstep = Lockstep(Engine(old))
    calls = Calls(lockstep.books, random.Random(0), orders=2)
    weights = MONEY | CLIENT | TRADES | ANSWERS | COPIES | OUTBOX | OPERATOR | {"set_clock": 2, "sweep": 3}

    def make(call):
        lockstep.engine.run(lockstep.addressed(call))
        lockstep.books.run(call)

    def play(rounds):
        for _ in range(rounds):
            for _ in range(5):
                make(calls.draw(weights))
            lockstep.books.seen = lockstep.engine.views()

    for call in calls.opening():
        make(call)
    play(120)
    migrate(old)
    play(30)
