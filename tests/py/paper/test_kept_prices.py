"""A live price is kept until every order has tried it, whatever commits when, and no longer."""

from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from earmark import Earmark
from earmark.tools.sweeper import drain

NOW = datetime(2025, 3, 4, 15, tzinfo=UTC)
SECOND = timedelta(seconds=1)


@pytest.fixture(autouse=True)
def market(earmark, conn):
    conn.execute("set lock_timeout = '5s'")
    earmark.configure("allow_set_clock", "on")
    earmark.set_clock(NOW)
    hours = {"opens_at": NOW - 3600 * SECOND, "closes_at": NOW + 3600 * SECOND}
    earmark.set_sessions("C", [{"day": NOW.date()} | hours])
    earmark.set_instrument("X", "C")
    earmark.create_channel("broker", "venue")
    earmark.create_paper_venue("next", "next_price")
    for venue in ("broker", "next"):
        earmark.open_account(venue, 1000, venue)
        earmark.deposit_shares(venue, "shares", "X", 100, 50)


@pytest.fixture
def other(dsn):
    with psycopg.connect(dsn) as connection:
        yield connection


def dip(earmark):
    """The price touches 45 a second from now, and is replaced so often that a pass will prune."""
    earmark.set_clock(NOW + 30 * SECOND)
    for seconds, price in enumerate([45] + [50] * 20, 1):
        earmark.set_price("X", price, NOW + seconds * SECOND)


def kept(conn):
    return conn.execute("select count(*) from earmark_private.live_prices").fetchone()[0]


def test_prices_that_no_order_wants_are_pruned(earmark, conn):
    dip(earmark)
    earmark.sweep()
    assert kept(conn) == 0


@pytest.mark.parametrize("venue", ["broker", "next"])
def test_prices_that_reach_no_stop_are_pruned(earmark, conn, venue):
    earmark.place_order(venue, "stop", "X", "sell", 1, stop_price=40)
    drain(earmark)
    dip(earmark)
    earmark.sweep()
    assert kept(conn) == 0


@pytest.mark.parametrize("venue", ["broker", "next"])
@pytest.mark.parametrize("stepped", [False, True])
def test_a_stop_that_commits_after_the_sweep_has_seen_its_price(earmark, other, venue, stepped):
    Earmark(other).place_order(venue, "stop", "X", "sell", 1, stop_price=45)
    if stepped:
        Earmark(other).paper_step(venue)
    dip(earmark)
    drain(earmark)
    other.commit()
    drain(earmark)
    assert earmark.order(venue, "stop").triggered_at == NOW + SECOND


@pytest.mark.parametrize("venue", ["broker", "next"])
def test_a_price_that_commits_after_the_sweep_has_seen_the_stop(earmark, other, venue):
    earmark.set_clock(NOW + SECOND)
    Earmark(other).set_price("X", 45)
    earmark.set_clock(NOW)
    earmark.place_order(venue, "stop", "X", "sell", 1, stop_price=45)
    earmark.set_clock(NOW + SECOND)
    drain(earmark)
    other.commit()
    drain(earmark)
    assert earmark.order(venue, "stop").triggered_at == NOW + SECOND


@pytest.mark.parametrize("venue", ["broker", "next"])
def test_a_price_neither_waits_for_a_locked_account_nor_is_lost_on_it(earmark, other, venue):
    earmark.place_order(venue, "stop", "X", "sell", 1, stop_price=45)
    drain(earmark)
    Earmark(other).lock_accounts([venue])
    dip(earmark)
    assert earmark.paper_step() == 0
    other.commit()
    drain(earmark)
    assert earmark.order(venue, "stop").triggered_at == NOW + SECOND


def test_a_sweep_whose_snapshot_is_older_than_the_stop_keeps_the_price(earmark, dsn, other):
    Earmark(other).place_order("broker", "stop", "X", "sell", 1, stop_price=45)
    dip(earmark)
    with psycopg.connect(dsn) as old:
        old.execute("set transaction isolation level repeatable read")
        old.execute("select from earmark.accounts")
        other.commit()
        Earmark(old).sweep()
    drain(earmark)
    assert earmark.order("broker", "stop").triggered_at == NOW + SECOND


def test_a_stop_sees_the_prices_since_its_parents_end_when_that_is_reported_late(earmark):
    earmark.place_order("broker", "parent", "X", "buy", 10, 50)
    earmark.place_order("broker", "stop", "X", "sell", 10, stop_price=45, parent_order_id="parent")
    dip(earmark)
    drain(earmark)
    earmark.report_fill("broker", "parent", "fill", 10, 50, NOW + SECOND / 2)
    drain(earmark)
    assert earmark.order("broker", "stop").triggered_at == NOW + SECOND


def test_a_parent_that_rests_keeps_only_the_lows_after_a_day(earmark, conn):
    earmark.place_order("broker", "parent", "X", "buy", 10, 50)
    earmark.place_order("broker", "stop", "X", "sell", 10, stop_price=45, parent_order_id="parent")
    dip(earmark)
    earmark.set_clock(NOW + timedelta(days=1, minutes=1))
    earmark.set_price("X", 50)
    drain(earmark)
    prices = conn.execute("select price from earmark_private.live_prices order by as_of").fetchall()
    assert prices == [(45,), (50,), (50,)]


def test_a_paused_next_price_venue_misses_no_price(earmark):
    earmark.place_order("next", "low", "X", "buy", 1, 45)
    drain(earmark)
    earmark.pause_channel("next")
    dip(earmark)
    drain(earmark)
    earmark.set_price("X", 51)
    drain(earmark)
    earmark.resume_channel("next")
    drain(earmark)
    assert earmark.order("next", "low").average_price == 45


@pytest.mark.parametrize("venue", ["broker", "next"])
def test_a_stop_whose_turn_fails_stops_no_other_and_keeps_its_price(earmark, conn, venue):
    for order_id in ("bad", "good"):
        earmark.place_order(venue, order_id, "X", "sell", 1, stop_price=45)
    drain(earmark)
    conn.execute(
        "alter table earmark_private.steps add constraint refuses check (order_id <> 'bad') not valid"
    )
    dip(earmark)
    for _ in range(4):
        earmark.sweep()
        earmark.set_price("X", 51)
    assert conn.execute("select order_id from earmark_paper.failing_orders").fetchall() == [("bad",)]
    assert earmark.order(venue, "good").triggered_at == NOW + SECOND
    conn.execute("alter table earmark_private.steps drop constraint refuses")
    earmark.set_clock(NOW + 600 * SECOND)
    drain(earmark)
    assert earmark.order(venue, "bad").triggered_at == NOW + SECOND
