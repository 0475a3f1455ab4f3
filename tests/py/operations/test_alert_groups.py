"""Incidents that share a cause stay one to an order, and page as one."""

import psycopg
import pytest

from earmark import Earmark
from earmark.tools import sweeper
from earmark.worker.webhook import body_of
from operations.scenes import NOON, break_releases, subscribe, wait

OPENED, RESOLVED = "alert.opened", "alert.resolved"


@pytest.fixture(autouse=True)
def _subscribed(shop):
    subscribe(shop)


def go_unanswered(shop, *orders, account="ann"):
    for order in orders:
        shop.place_order(account, order, "AAPL", "buy", 1, 1)
    wait(shop, 300)
    sweeper.drain(shop, 50)


def answer(shop, *orders):
    for order in orders:
        shop.report_accepted("ann", order)


def take(shop, channel="alerts"):
    taken = []
    while messages := shop.claim_messages(channel):
        taken += messages
        for message in messages:
            shop.ack_message(message.message_id)
    return taken


def pages(shop, channel="alerts"):
    return [(message.kind, message.payload["count"]) for message in take(shop, channel)]


@pytest.mark.parametrize("count", [120, pytest.param(3000, marks=pytest.mark.slow)])
def test_a_dead_worker_pages_once_with_a_count_and_its_return_is_told_once(shop, conn, count):
    shop.deposit("ann", "more", count)
    orders = [f"o{number}" for number in range(count)]
    go_unanswered(shop, *orders)
    assert sorted(incident.order_id for incident in shop.open_incidents()) == sorted(orders)
    assert conn.execute("select from earmark.messages where channel = 'alerts'").rowcount == 1

    wait(shop, 30)
    (page,) = take(shop)
    assert (page.kind, page.payload["count"]) == (OPENED, count)
    assert page.payload["detail"].startswith(f"{count} incidents page as this one")
    assert body_of(page)["text"].endswith(f"needs a person, with {count - 1:,} more like it")

    answer(shop, *orders[:-1])
    wait(shop, 60)
    assert pages(shop) == []
    answer(shop, orders[-1])
    (end,) = take(shop)
    assert (end.kind, end.key, end.payload["count"]) == (RESOLVED, page.key, count)
    assert end.payload["resolved_at"].startswith("2026-01-05T12:06:30")


def test_orders_that_go_unanswered_after_the_page_join_it(shop):
    for order in ("o1", "o2", "o3", "o4", "o5"):
        go_unanswered(shop, order)
        wait(shop, 30)
        assert pages(shop) == ([(OPENED, 1)] if order == "o1" else [])
    answer(shop, "o5", "o4", "o3", "o2", "o1")
    assert pages(shop) == [(RESOLVED, 5)]


def test_an_order_that_stays_unanswered_does_not_hide_a_later_outage(shop):
    go_unanswered(shop, "lost")
    wait(shop, 600)
    assert pages(shop) == [(OPENED, 1)]
    go_unanswered(shop, "o1", "o2")
    wait(shop, 30)
    assert pages(shop) == [(OPENED, 2)]


def test_a_group_that_closes_within_the_grace_period_pages_nobody(shop):
    go_unanswered(shop, "o1", "o2", "o3")
    answer(shop, "o2", "o1", "o3")
    wait(shop, 3600)
    assert pages(shop) == []


def test_when_the_first_closes_too_soon_to_page_the_next_pages_in_its_own_time(shop):
    shop.configure("alert_after", "10 minutes")
    go_unanswered(shop, "first")
    go_unanswered(shop, "second")
    answer(shop, "first")
    wait(shop, 599)
    assert pages(shop) == []
    wait(shop, 1)
    assert [page.payload["order_id"] for page in take(shop)] == ["second"]


def test_each_channel_pages_for_itself(shop):
    shop.create_channel("other", "venue")
    shop.open_account("bob", 100, "other")
    go_unanswered(shop, "o1", "o2")
    go_unanswered(shop, "o1", "o2", "o3", account="bob")
    wait(shop, 30)
    assert pages(shop) == [(OPENED, 2), (OPENED, 3)]


@pytest.mark.parametrize("channel", ["pager", "alerts"])
def test_a_new_subscriber_is_paged_for_the_next_incident(shop, channel):
    go_unanswered(shop, "o1")
    if channel == "alerts":
        shop.drop_channel(channel)
    subscribe(shop, channel)
    go_unanswered(shop, "o2")
    wait(shop, 30)
    assert pages(shop, channel) == [(OPENED, 1)]


def test_the_end_is_told_when_the_last_two_close_at_the_same_moment(shop, dsn):
    shop.open_account("bob", 100, "exchange")
    go_unanswered(shop, "o1")
    go_unanswered(shop, "o1", account="bob")
    assert pages(shop) == [(OPENED, 2)]
    with psycopg.connect(dsn) as first, psycopg.connect(dsn) as second:
        Earmark(first).report_accepted("ann", "o1")
        Earmark(second).report_accepted("bob", "o1")
    assert pages(shop) == [(RESOLVED, 2)]


def test_a_group_does_not_end_under_an_incident_that_is_joining_it(shop, dsn):
    shop.open_account("bob", 100, "exchange")
    go_unanswered(shop, "o1")
    shop.place_order("bob", "o1", "AAPL", "buy", 1, 1)
    wait(shop, 300)
    assert pages(shop) == [(OPENED, 1)]
    with psycopg.connect(dsn) as sweeping:
        assert Earmark(sweeping).sweep().done == 1
        answer(shop, "o1")
    assert pages(shop) == []
    shop.report_accepted("bob", "o1")
    assert pages(shop) == [(RESOLVED, 2)]


def test_releases_that_all_fail_page_once(shop, conn):
    for order in ("o1", "o2", "o3"):
        shop.place_order("ann", order, "AAPL", "buy", 1, 1)
        shop.report_cancelled("ann", order, NOON)
    break_releases(conn)
    wait(shop, 30)
    assert [shop.sweep().failed for _ in range(3)] == [3, 3, 3]
    wait(shop, 30)
    assert pages(shop) == [(OPENED, 3)]
