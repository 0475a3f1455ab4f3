"""Real frames, replies and activities, served by the stand-in to the real clients."""

import json
from collections import defaultdict
from datetime import datetime
from decimal import Decimal

import pytest

from earmark.worker.alpaca.documents import fill_of_activity

DUPLICATE = "duplicate_id_and_time_in_force.json"


@pytest.fixture
def capture(shared_data):
    return lambda name: json.loads((shared_data / "alpaca" / name).read_bytes())


@pytest.fixture
def replay(alpaca, server, market):
    """Place an order for each captured one, and play the frames with Earmark's refs put in."""
    earmark = alpaca.earmark
    earmark.set_clock(datetime.fromisoformat("2026-07-06T08:00:00Z"))

    def replay(records):
        frames = [record["frame"] for record in records]
        events = [frame["data"] for frame in frames if frame["stream"] == "trade_updates"]
        earmark.pause_channel("broker")
        for order in {event["order"]["id"]: event["order"] for event in events}.values():
            earmark.deposit_shares("ann", order["id"], order["symbol"], order["qty"], 10)
            terms = (order["symbol"], order["side"], order["qty"], order["limit_price"])
            earmark.place_order("ann", order["id"], *terms)
        refs = dict(earmark.connection.execute("select order_id, ref from earmark.order_refs").fetchall())
        for event in events:
            event["order"]["client_order_id"] = refs[event["order"]["id"]]
        for frame in frames:
            server.publish(frame)
        alpaca.until(lambda: all(order.open_quantity == 0 for order in earmark.orders("ann")))
        assert alpaca.worker.counters["reports_held"] == alpaca.worker.counters["reports_refused"] == 0
        assert all(order.venue_order_id == order.order_id for order in earmark.orders("ann"))
        return events

    return replay


def test_captured_fills_are_booked_at_their_own_price_and_time(alpaca, capture, replay):
    events = replay(capture("stream_1.json"))
    fills = alpaca.earmark.fills("ann")
    captured = [event for event in events if event["event"] == "fill"]
    assert len(fills) == 6
    assert [(fill.order_id, fill.quantity, fill.price) for fill in fills] == [
        (event["order"]["id"], 1, Decimal(event["order"]["filled_avg_price"])) for event in captured
    ]
    assert fills[0].executed_at == datetime.fromisoformat("2026-07-06T08:41:44.329758Z")


@pytest.mark.parametrize("name", ["stream_2.json", DUPLICATE])
def test_an_execution_id_on_a_new_or_cancelled_order_is_no_fill(alpaca, capture, replay, name):
    replay(capture(name)["stream_events"] if name == DUPLICATE else capture(name))
    assert {order.state for order in alpaca.earmark.orders("ann")} == {"cancelled"}
    assert (alpaca.earmark.fills("ann"), alpaca.earmark.account("ann").available) == ([], 2000)


def test_the_captured_answer_to_a_used_id_is_an_acceptance(alpaca, server, market, capture):
    answers = capture(DUPLICATE)["coid_reuse"]
    alpaca.buy(quantity=1, limit_price=5)
    [(ref,)] = alpaca.earmark.connection.execute("select ref from earmark.order_refs")
    first = answers["first"][1] | {"client_order_id": ref}
    market.orders[first["id"]] = first
    server.fail_next("POST", answers["second"])
    alpaca.drain()
    assert (alpaca.order.state, alpaca.order.venue_order_id) == ("working", first["id"])


def test_the_captured_refusal_of_a_time_in_force_is_a_rejection(alpaca, server, capture):
    answer = capture(DUPLICATE)["tif"]["ioc"]
    server.fail_next("POST", (answer["status"], answer["resp"]))
    alpaca.buy(time_in_force="ioc")
    alpaca.drain()
    alpaca.assert_books("rejected", shares=0, available=2000)
    assert "only accepted during market hours" in alpaca.order.reason


def test_captured_activities_are_backfilled_once(alpaca, server, capture):
    activities, earmark = capture("activities.json"), alpaca.earmark
    earmark.deposit("ann", "more", 10**8)
    totals = defaultdict(Decimal)
    for activity in activities:
        totals[activity["order_id"], activity["symbol"], activity["side"]] += Decimal(activity["qty"])
    for (order_id, symbol, side), total in totals.items():
        earmark.deposit_shares("ann", order_id, symbol, total, 10)
        earmark.place_order("ann", order_id, symbol, side, total, 1000 if side == "buy" else 1)
        earmark.report_accepted("ann", order_id, order_id)
    for _ in range(2):
        server.fail_next("GET /v2/account/activities/FILL", (200, activities))
        alpaca.later()
    assert {order.state for order in earmark.orders("ann")} == {"filled"}
    assert len(earmark.fills("ann")) == alpaca.worker.counters["reports_duplicate"] == len(activities)
    signs = {"buy": 1, "sell": -1}
    paid = sum(signs[each["side"]] * Decimal(each["qty"]) * Decimal(each["price"]) for each in activities)
    assert earmark.account("ann").spent == paid
    assert fill_of_activity("ref", activities[0]).fill_id == "b48a6dd1-0100-458e-8a30-463a9cf6aaf7@26"
