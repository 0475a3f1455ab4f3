"""A replace makes a new order at Alpaca, and may lose the race with a fill."""

import pytest


@pytest.fixture(params=["streamed", "unseen"])
def learn(request, alpaca, market, working):
    """Wait until the books show something: told by the stream, or found with the stream silent."""
    market.silent = request.param == "unseen"

    def learn(condition):
        if market.silent:
            alpaca.later()
            alpaca.later()
        alpaca.until(condition)

    return learn


def amend(rig, amend_id="more", **terms):
    rig.earmark.amend_order("ann", "A", amend_id, **terms)
    rig.drain()


def test_a_fill_during_a_replace_counts_towards_the_new_total(alpaca, market, working, learn):
    market.slow_replaces = True
    amend(alpaca, quantity=150, limit_price=11)
    assert (alpaca.order.quantity, alpaca.order.reserved) == (100, 1650)
    market.fill(working, 40, 10)
    market.finish_replace(market.last)
    market.fill(market.last, 110, 11)
    learn(lambda: alpaca.order.state == "filled")
    alpaca.later()
    alpaca.assert_books("filled", shares=150, available=2000 - 400 - 1210)
    assert (len(market.first_orders), len(market.orders)) == (1, 2)
    assert alpaca.order.venue_order_id == market.last["id"]


def test_an_order_that_fills_first_refuses_the_amendment_and_is_not_rejected(alpaca, market, working, learn):
    market.slow_replaces = True
    amend(alpaca, quantity=150)
    market.fill(working, 100, 10)
    market.finish_replace(market.last)
    learn(lambda: alpaca.order.state == "filled")
    alpaca.assert_books("filled", shares=100, available=1000)
    assert len(market.first_orders) == 1


def test_a_refused_replace_leaves_the_order_working_on_its_old_terms(alpaca, market, working, learn):
    market.slow_replaces = True
    amend(alpaca, limit_price=12)
    market.refuse_replace(market.last)
    learn(lambda: alpaca.order.reserved == 1000)
    alpaca.assert_books("working", shares=0, available=1000, reserved=1000)


def test_a_cancel_after_two_replaces_reaches_the_order_in_force(alpaca, market, working, learn):
    market.fill(working, 20, 10)
    for amend_id, limit in (("first", 11), ("second", 12)):
        amend(alpaca, amend_id, limit_price=limit)
        learn(lambda limit=limit: alpaca.order.limit_price == limit)
    alpaca.earmark.cancel_order("ann", "A")
    alpaca.drain()
    learn(lambda: alpaca.order.state == "cancelled")
    alpaca.assert_books("cancelled", shares=20, available=1800)
    assert [order["status"] for order in market.orders.values()] == ["replaced", "replaced", "canceled"]


def test_a_replace_made_in_the_dashboard_restates_the_order(alpaca, market, working, learn):
    market.replace(working, {"qty": "50", "limit_price": "9"})
    market.fill(market.last, 20, 9)
    learn(lambda: (alpaca.order.quantity, alpaca.order.filled_quantity) == (50, 20))
    alpaca.assert_books("partially_filled", shares=20, available=2000 - 450, reserved=270)


def test_terms_changed_in_place_restate_the_order(alpaca, market, working, learn):
    market.move(working, "new", "restated", qty="200", limit_price="5")
    learn(lambda: alpaca.order.quantity == 200)
    assert alpaca.order.limit_price == 5
    alpaca.later()
    alpaca.assert_books("working", shares=0, available=1000, reserved=1000)


def test_a_lost_reply_to_a_replace_makes_one_replacement(alpaca, server, market, working, learn):
    server.fail_next("PATCH", "hang up", acts=True)
    amend(alpaca, quantity=50)
    learn(lambda: alpaca.order.quantity == 50)
    alpaca.assert_books("working", shares=0, available=1500, reserved=500)
    assert server.count("PATCH") == 1


def test_a_quantity_below_an_unseen_fill_is_refused(alpaca, market, working):
    market.silent = True
    market.fill(working, 60, 10)
    amend(alpaca, quantity=50)
    alpaca.later()
    alpaca.assert_books("partially_filled", shares=60, available=1000, reserved=400)


def test_an_amendment_waits_until_alpaca_has_routed_the_order(alpaca, market, working):
    market.move(working, "accepted")
    amend(alpaca, quantity=50)
    assert alpaca.messages() == [("amend", "Alpaca cannot replace an order that is accepted")]
    market.move(working, "new")
    alpaca.later()
    alpaca.until(lambda: alpaca.order.quantity == 50)


def test_a_fractional_order_can_be_repriced(alpaca):
    alpaca.buy(quantity="1.5", time_in_force="day")
    alpaca.drain()
    amend(alpaca, limit_price=12)
    alpaca.until(lambda: alpaca.order.limit_price == 12)
    alpaca.assert_books("working", shares=0, available=1982, reserved=18)


def test_an_amended_market_buy_keeps_its_cap_and_gains_no_limit(alpaca, market):
    alpaca.earmark.set_price("XYZ", 10)
    alpaca.buy(limit_price=None)
    alpaca.drain()
    amend(alpaca, quantity=50)
    alpaca.until(lambda: alpaca.order.quantity == 50)
    alpaca.later()
    assert (market.last["limit_price"], alpaca.order.limit_price) == ("10.5", None)


def test_a_replacement_that_forgot_earlier_fills_calls_for_a_person(alpaca, market, working):
    market.carries_fills = False
    market.fill(working, 40, 10)
    amend(alpaca, limit_price=11)
    market.fill(market.last, 40, 10)
    market.fill(market.last, 60, 10)
    alpaca.until(lambda: "overfill" in alpaca.incidents())
    assert alpaca.order.filled_quantity == 80
