"""The stream and the backfill: each fill is booked once, by whichever way it comes."""

from datetime import UTC, datetime, timedelta

import pytest

from earmark.worker.alpaca import AlpacaVenue, Settings
from venue.alpaca_stand_in import KEY_ID, SECRET_KEY
from venue.rig import wait_for


def test_a_fill_in_both_the_stream_and_the_activities_is_booked_once(alpaca, market, working):
    market.fill(working, 30, 10)
    market.fill(working, 30, 10)
    alpaca.until(lambda: alpaca.order.filled_quantity == 60)
    duplicates = alpaca.worker.counters["reports_duplicate"]
    alpaca.later()
    assert alpaca.worker.counters["reports_duplicate"] == duplicates + 2
    alpaca.assert_books("partially_filled", shares=60, available=1000, reserved=400)


def test_a_fill_that_a_healthy_stream_skips_is_backfilled(alpaca, server, market, working):
    market.silent = True
    market.fill(working, 30, 9)
    market.silent = False
    market.fill(working, 70, 10)
    alpaca.until(lambda: alpaca.order.filled_quantity >= 70)
    alpaca.later()
    alpaca.assert_books("filled", shares=100, available=1030)
    assert len(market.orders) == len(server.listeners) == 1


def test_a_dropped_stream_is_connected_again_and_caught_up_at_once(rig, start_alpaca, server, market):
    start_alpaca(backfill_seconds=3600)
    rig.buy()
    rig.drain()
    server.drop_stream()
    market.fill(market.last, 30, 10)
    server.stream_is_down = False
    rig.until(lambda: server.listeners and rig.order.filled_quantity == 30)
    market.fill(market.last, 70, 10, listed=False)
    rig.until(lambda: rig.order.state == "filled")
    rig.assert_books("filled", shares=100, available=1000)
    assert len(market.orders) == 1


@pytest.mark.parametrize("status", ["canceled", "expired"])
def test_an_ending_is_found_with_no_stream_at_all(alpaca, server, market, working, status):
    server.drop_stream()
    market.fill(working, 30, 10)
    market.move(working, status)
    alpaca.later()
    alpaca.assert_books("cancelled", shares=30, available=1700)


def test_a_fill_that_neither_source_shows_keeps_its_money_until_it_is_listed(alpaca, market, working):
    market.silent = True
    activity = market.fill(working, 30, 10, listed=False)["activity"]
    market.move(working, "canceled")
    alpaca.later()
    assert (alpaca.order.reserved, alpaca.incidents()) == (300, ["missing_fills"])
    market.activities.append(activity)
    alpaca.later()
    alpaca.assert_books("cancelled", shares=30, available=1700)


def test_a_fill_older_than_the_overlap_is_found_by_the_orders_total(alpaca, start_alpaca, market, working):
    market.silent = True
    yesterday = datetime.now(UTC) - timedelta(days=1)
    working["created_at"] = yesterday.isoformat()
    market.fill(working, 100, 10)["activity"]["transaction_time"] = (
        yesterday + timedelta(hours=1)
    ).isoformat()
    start_alpaca()
    alpaca.drain()
    alpaca.assert_books("filled", shares=100, available=1000)


def test_a_gap_that_reading_did_not_close_is_searched_again_after_five_minutes(alpaca, market, working):
    market.silent = True
    yesterday = (datetime.now(UTC) - timedelta(days=1)).isoformat()
    working["created_at"] = yesterday
    activity = market.fill(working, 100, 10, listed=False)["activity"]
    alpaca.later()
    market.activities.append(activity | {"transaction_time": yesterday})
    alpaca.later()
    assert alpaca.order.filled_quantity == 0
    alpaca.later(300)
    alpaca.assert_books("filled", shares=100, available=1000)


def test_a_fill_is_matched_though_the_books_never_learned_alpacas_id(alpaca, server, market):
    market.silent = True
    server.fail_next("POST", "hang up", acts=True)
    alpaca.buy()
    alpaca.drain()
    alpaca.earmark.pause_channel("broker")
    market.fill(market.last, 100, 10)
    alpaca.later()
    alpaca.assert_books("filled", shares=100, available=1000)


def test_pages_overlap_where_a_millisecond_is_split(alpaca, server, market, working):
    market.silent = True
    start = datetime.now(UTC).replace(microsecond=0)
    for number in range(125):
        activity = market.fill(working, "0.8", 10)["activity"]
        activity["transaction_time"] = (start + timedelta(milliseconds=number // 3)).isoformat()
    alpaca.later()
    alpaca.assert_books("filled", shares=100, available=1000)
    tokens = [path.partition("page_token=")[2][:17] for _, path in server.requests if "page_token" in path]
    assert tokens == [f"{98:017}"]  # The page ends with fill 99, the first of three in its millisecond.


def test_open_orders_are_compared_a_page_at_a_time(alpaca, server, market, monkeypatch):
    for module in ("api", "backfill"):
        monkeypatch.setattr(f"earmark.worker.alpaca.{module}.ORDERS_PER_PAGE", 3)
    for number in range(7):
        alpaca.buy(f"order {number}", 1)
    alpaca.drain()
    for number, order in enumerate(market.orders.values()):
        order["submitted_at"] = f"2026-07-06T13:34:0{number}.5Z"
    server.requests.clear()
    alpaca.later()
    # Each page begins with the last order of the one before, and the fourth is the first that is not full.
    assert [path.partition("?")[0] for _, path in server.requests].count("/v2/orders") == 4
    assert not any(path.startswith("/v2/orders/") for _, path in server.requests)


def test_a_backfill_that_fails_is_taken_up_again(alpaca, server, market, working):
    market.silent = True
    market.fill(working, 100, 10)
    server.fail_next("GET /v2/account", (429, {"message": "too many requests."}))
    server.fail_next("GET /v2/account", "hang up")
    for _ in range(3):
        alpaca.later()
    assert server.faults == []
    alpaca.assert_books("filled", shares=100, available=1000)


def test_an_order_placed_by_hand_is_held_until_it_is_adopted(alpaca, market):
    terms = {"symbol": "XYZ", "side": "buy", "qty": "10", "type": "limit", "limit_price": "10"}
    market.submit(terms | {"time_in_force": "day"})
    market.fill(market.last, 4, 10)
    alpaca.later()
    wait_for(lambda: alpaca.incidents() == ["unknown_order"], alpaca.step)
    order_id = f"broker:{market.last['id']}"
    assert alpaca.earmark.adopt_order("ann", order_id, "XYZ", "buy", 10, 10).filled_quantity == 4

    alpaca.earmark.cancel_order("ann", order_id)
    alpaca.until(lambda: alpaca.earmark.order("ann", order_id).state == "cancelled")
    assert (alpaca.earmark.account("ann").available, alpaca.incidents()) == (1960, [])


def test_two_workers_that_both_hear_everything_book_it_once(alpaca, server, market, working):
    first, first_connection = alpaca.worker, alpaca.connection
    second = alpaca.start(AlpacaVenue(Settings(KEY_ID, SECRET_KEY, server.url), alpaca.clock))
    alpaca.until(lambda: len(server.listeners) == 2)
    market.fill(working, 30, 10)
    alpaca.earmark.amend_order("ann", "A", "less", 50)
    alpaca.until(lambda: alpaca.order.quantity == 50)
    market.fill(market.last, 20, 10)
    wait_for(lambda: alpaca.order.state == "filled", lambda: first.step(first_connection))
    alpaca.later()
    alpaca.assert_books("filled", shares=50, available=1500)
    assert first.counters["reports_duplicate"] > 0 and second.counters["reports_duplicate"] > 0
