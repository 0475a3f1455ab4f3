"""Stops and orders by amount, on a channel that leaves them to Alpaca."""

from decimal import Decimal

import pytest


@pytest.fixture(autouse=True)
def _native(rig):
    rig.earmark.set_channel("broker", supports=["stop", "amount"])


def terms(order, *names):
    return tuple(order[name] for name in names)


def buy_for(alpaca, amount):
    alpaca.earmark.place_order("ann", "A", "XYZ", "buy", amount=amount)
    alpaca.drain()


def test_a_stop_sale_rests_at_alpaca_is_moved_there_and_fills_at_its_trigger(alpaca, market):
    alpaca.earmark.deposit_shares("ann", "t", "XYZ", 10, 50)
    alpaca.earmark.place_order("ann", "A", "XYZ", "sell", 10, stop_price=45)
    alpaca.drain()
    assert terms(market.last, "type", "stop_price", "limit_price") == ("stop", "45", None)
    alpaca.earmark.amend_order("ann", "A", "raise", stop_price=48)
    alpaca.until(lambda: alpaca.order.stop_price == 48)
    market.trade_at(49)
    assert terms(market.last, "status", "stop_price") == ("new", "48")
    market.trade_at(47)
    alpaca.until(lambda: alpaca.order.state == "filled")
    alpaca.assert_books("filled", shares=10, available=2470)


def test_a_stop_buy_cannot_cost_more_than_its_cap(alpaca, market):
    alpaca.earmark.place_order("ann", "A", "XYZ", "buy", 10, stop_price=100)
    alpaca.drain()
    assert terms(market.last, "type", "stop_price", "limit_price") == ("stop_limit", "100", "105")


def test_a_second_stop_price_among_the_options_rejects_the_order(alpaca, market):
    alpaca.buy(stop_price=9, venue_options={"stop_price": 8})
    alpaca.drain()
    assert (alpaca.order.state, market.orders) == ("rejected", {})


@pytest.mark.parametrize("silent", [False, True], ids=["streamed", "unseen"])
def test_an_amount_of_all_the_cash_costs_exactly_that(alpaca, market, silent):
    """2000 / 30 is rounded up in its ninth decimal, so that quantity times price is above the amount."""
    buy_for(alpaca, 2000)
    assert terms(market.last, "notional", "qty", "type", "time_in_force") == ("2000", None, "market", "day")
    market.silent = silent
    market.fill(market.last, 60, 30)
    market.fill_notional(market.last, 30)
    alpaca.later()
    alpaca.until(lambda: alpaca.order.state == "filled")
    alpaca.later()
    assert alpaca.order.quantity == Decimal("66.666666667")
    alpaca.assert_books("filled", shares=Decimal("66.666666667"), available=0)


def test_an_amount_is_cut_to_cents_and_a_cancel_frees_what_is_unspent(alpaca, market):
    buy_for(alpaca, "500.009")
    assert market.last["notional"] == "500"
    market.fill(market.last, 5, 40)
    alpaca.earmark.cancel_order("ann", "A")
    alpaca.until(lambda: alpaca.order.state == "cancelled" and alpaca.order.filled_quantity == 5)
    alpaca.assert_books("cancelled", shares=5, available=1800)
