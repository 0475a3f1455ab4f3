"""The ticket, and what the screens then say. ACME is at 100, and a market buy reserves 5 % more."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connections

from tests.game.world import DESK, Visitor, error_beside, model, text, token


@pytest.mark.parametrize(
    ("fields", "reserves", "can_fill"),
    [
        ({"size": 10}, "1,050.00", "Now"),
        ({"size": 500, "unit": "amount"}, "500.00", "Now"),
        ({"size": 10, "kind": "limit", "limit_price": 90}, "900.00", "Whenever the price meets your limit"),
        ({"size": 10, "kind": "stop", "stop_price": 120}, "1,260.00", "After the price reaches your stop"),
    ],
)
def test_the_preview_says_what_is_reserved_and_when_it_can_fill(world, ann, fields, reserves, can_fill):
    preview = text(ann.preview(**fields))
    assert f"Reserves {reserves}" in preview
    assert f"Can fill {can_fill}" in preview
    assert world.orders_of("ann") == []


@pytest.mark.parametrize(
    ("fields", "field", "words"),
    [
        ({"size": ""}, "size", "Enter a number"),
        ({"size": "1,5"}, "size", "digits and a point"),
        ({"size": "NaN"}, "size", "digits and a point"),
        ({"size": "-1"}, "size", "above 0"),
        ({"size": "1e30"}, "size", "too large"),
        ({"size": 1000}, "size", "Not enough cash is available (105,000.00 needed"),
        ({"size": 1, "side": "sell"}, "size", "Not enough shares"),
        ({"size": 1, "kind": "limit"}, "limit_price", "Enter a price"),
        ({"size": 1, "kind": "limit", "limit_price": "90.001"}, "limit_price", "0.01"),
        ({"size": 1, "side": "sell", "unit": "amount"}, "unit", "Choose Shares"),
        ({"size": 1, "kind": "limit", "limit_price": 90, "unit": "amount"}, "unit", "Choose Shares"),
        ({"size": 1, "take_profit": 110, "stop_loss": 120}, "stop_loss", "below 110"),
        ({"size": 1, "take_profit": 110, "stop_loss": "90.001"}, "stop_loss", "0.01"),
    ],
)
def test_a_mistake_is_explained_beside_its_field_and_nothing_is_placed(world, ann, fields, field, words):
    world.earmark.set_instrument("ACME", tick_size="0.01")
    assert words in error_beside(ann.order(**fields), field)
    assert world.orders_of("ann") == []


def test_what_is_left_in_a_hidden_field_does_not_count(world, ann):
    ann.order(size=10, limit_price=50, stop_price="oops", time_in_force="day")
    [order] = world.orders_of("ann")
    assert (order.state, order.limit_price, order.time_in_force) == ("filled", None, "gtc")


def test_a_ticket_that_is_sent_many_times_at_once_places_its_orders_once(world, ann):
    ticket = {"token": token(), "size": 10, "take_profit": 110, "stop_loss": 90}

    def send(_):
        tab = Visitor()
        tab.cookies = ann.cookies
        page = text(tab.order(**ticket))
        connections.close_all()
        return page

    with ThreadPoolExecutor(4) as pool:
        assert all("Your order" in page for page in pool.map(send, range(4)))
    assert sorted(order.side for order in world.orders_of("ann")) == ["buy", "sell", "sell"]


def test_a_used_ticket_with_other_terms_asks_before_it_places_another_order(world, ann):
    used = token()
    ann.order(token=used, size=10)
    again = ann.order(token=used, size=20)
    assert "has placed an order already" in text(again)
    assert used not in again.text
    assert len(world.orders_of("ann")) == 1


@pytest.mark.parametrize("size", [{"size": 10}, {"size": 1000, "unit": "amount"}])
@pytest.mark.parametrize(
    ("exits", "price", "equity"),
    [
        ({"take_profit": 110, "stop_loss": 90}, 111, "100,110.00"),
        ({"take_profit": 110, "stop_loss": 90}, 88, "99,880.00"),
        ({"take_profit": 110}, 111, "100,110.00"),
        ({"stop_loss": 90}, 88, "99,880.00"),
    ],
)
def test_an_exit_sells_what_was_bought(world, ann, size, exits, price, equity):
    ann.order(**size, **exits)
    world.price("ACME", price)
    page = ann.read("portfolio/")
    assert f"Buying power {equity}" in page
    assert "ACME All sold" in page
    assert "No open orders" in ann.read()


def test_the_exits_speak_of_each_other_by_name_and_warn_that_they_end_together(world, ann):
    page = text(ann.order(size=100, take_profit=110, stop_loss=90))
    assert "10,000.00 paid" in page
    assert "your buy" in page and "your take-profit" in page
    assert page.count("Cancelling it ends its stop-loss too") == 1
    world.price("ACME", 80)
    assert not re.search("[0-9a-f]{32}", page + ann.read(f"orders/{world.orders_of('ann')[0].order_id}/"))


def test_a_stop_buys_for_an_amount_and_can_have_exits(world, ann):
    page = text(
        ann.order(size=500, unit="amount", kind="stop", stop_price=120, take_profit=150, stop_loss=90)
    )
    assert "for 500.00, stop 120.00" in page
    assert "Buying power 99,500.00" in page
    world.price("ACME", 125)
    assert "ACME 4 shares 125.00" in ann.read("portfolio/")
    world.price("ACME", 150)
    assert "Buying power 100,100.00" in ann.read()


def test_a_limit_sale_of_a_holding_can_have_a_stop_loss(world, ann):
    ann.order(size=10)
    ann.order(size=10, side="sell", kind="limit", limit_price=120, stop_loss=90)
    world.price("ACME", 80)
    assert "Buying power 99,800.00" in ann.read()


def test_the_timeline_tells_of_a_changed_calendar_and_of_a_feed_that_lags(world):
    def close_at(hour):
        session = {
            "day": "2026-03-04",
            "opens_at": "2026-03-04T14:00Z",
            "closes_at": f"2026-03-04T{hour}:00Z",
        }
        world.earmark.set_sessions("exchange", [session])

    close_at(21)
    world.earmark.set_instrument("ACME", calendar="exchange")
    terms = {"name": "Autumn", "fills_at": "next_price", "starting_cash": 1000}
    season = model("Season").model.start(world.earmark, "autumn", **terms)
    bob, desk = Visitor().signed_up("bob", season.code), f"/seasons/{season.id}/"
    bob.order(desk=desk, size=10, kind="limit", limit_price=90, time_in_force="day")
    close_at(18)
    world.wait(minutes=20)
    assert "calendar has changed, and the order's deadline with it. 900.00 still reserved" in bob.read(desk)

    world.earmark.set_price("ACME", 99, world.earmark.clock() - timedelta(minutes=15))
    [order] = world.orders_of("bob")
    page = text(bob.post(f"{desk}orders/{order.order_id}/cancel/", follow=True))
    assert "Waiting for the prices from before the cancel. Not cancelled yet." in page


def test_an_open_order_takes_buying_power_and_leaves_equity(ann):
    page = text(ann.order(size=10, kind="limit", limit_price=90))
    assert "Equity 100,000.00" in page
    assert "Buying power 99,100.00" in page


def test_the_watchlist_has_each_price_with_its_change_kind_age_and_holding(world, ann):
    ann.order(size=10)
    world.wait(30)
    page = ann.read()
    assert "ACME 100.00 Live, 30 s ago +2.04% +2.00 10 1,000.00" in page
    assert "GLOBEX 50.00 Close, 1 d ago \N{MINUS SIGN}1.96% \N{MINUS SIGN}1.00" in page
    world.wait(minutes=10)
    assert "Live, 10 min ago out of date" in ann.read()


def test_a_symbol_leaves_the_watchlist_on_request_and_is_back_when_traded(ann):
    ann.post(DESK + "watch/GLOBEX", {"watch": "off"})
    assert "GLOBEX" not in ann.read()
    ann.order("GLOBEX", size=1)
    assert "GLOBEX 50.00" in ann.read()


def test_the_equity_curve_has_a_point_for_each_day(world, ann):
    ann.order(size=100)
    for close in (103, 99):
        world.wait(hours=6)
        world.earmark.set_price("ACME", close, kind="end_of_day")
        world.wait(hours=18)
    world.price("ACME", 110)
    curve = "Start: 100,000.00 4 Mar 2026: 100,300.00 5 Mar 2026: 99,900.00 Now: 101,000.00"
    assert curve in ann.read("portfolio/")


def test_a_long_history_comes_in_pages_and_whole_in_the_csv(world, ann):
    for nth in range(60):
        world.earmark.deposit(world.account_of("ann"), f"gift-{nth}", 1)
    assert [ann.read(f"history/?page={page}").count("Deposit") for page in (1, 2)] in ([50, 10], [49, 11])
    assert ann.get(DESK + "history.csv").text.count(",deposit,") == 60
