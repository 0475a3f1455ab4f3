"""A replace makes a new order at Alpaca, and may lose the race with a fill."""

import pytest

from venue.rig import first_then_slow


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


def test_an_amendment_waits_a_moment_for_alpaca_to_route_the_order(alpaca, market, working):
    market.move(working, "pending_new")
    amend(alpaca, quantity=50)
    assert alpaca.messages() == [("amend", "Alpaca cannot replace an order that is pending_new")]
    market.move(working, "new")
    alpaca.later()
    alpaca.until(lambda: alpaca.order.quantity == 50)


def test_an_amendment_does_not_wait_long_for_the_routing(alpaca, market, working):
    market.move(working, "pending_new")
    amend(alpaca, limit_price=12)
    for _ in range(5):
        alpaca.later()
    alpaca.assert_books("working", shares=0, available=1000, reserved=1000)


@pytest.mark.parametrize("cancels", ["before the claim", "after the claim"])
def test_at_night_an_amendment_is_refused_and_a_cancel_is_sent(alpaca, server, market, cancels):
    market.is_night = True
    alpaca.buy()
    alpaca.drain()
    alpaca.earmark.amend_order("ann", "A", "cheaper", limit_price=9)
    if cancels == "after the claim":
        alpaca.drain()
        assert (alpaca.order.pending_amend_id, alpaca.order.limit_price) == (None, 10)
        assert "outside trading hours" in alpaca.earmark.timeline("ann", "A")[-1].summary
    alpaca.earmark.cancel_order("ann", "A")
    alpaca.until(lambda: alpaca.order.state == "cancelled")
    alpaca.assert_books("cancelled", shares=0, available=2000)
    assert (market.last["status"], server.count("PATCH")) == ("canceled", 0)


def test_an_amendment_that_never_left_does_not_keep_a_filled_order_open(alpaca, server, market, working):
    server.fail_next("PATCH", "hang up")
    amend(alpaca, quantity=150)
    alpaca.earmark.cancel_order("ann", "A")
    market.fill(working, 100, 10)
    alpaca.later()
    alpaca.later()
    alpaca.assert_books("filled", shares=100, available=1000)


def test_a_cancel_reaches_a_replacement_whose_reply_was_lost(alpaca, server, market, working):
    market.silent = True
    server.fail_next("PATCH", "hang up", acts=True)
    amend(alpaca, quantity=150)
    alpaca.earmark.cancel_order("ann", "A")
    for _ in range(3):
        alpaca.later()
    alpaca.assert_books("cancelled", shares=0, available=2000)
    assert [order["status"] for order in market.orders.values()] == ["replaced", "canceled"]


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


def assert_stopped(rig, market, shares):
    """The replacement is cancelled, every fill is booked, and one incident says why."""
    rig.later()
    rig.later(400)
    assert market.last["status"] == "canceled"
    assert (rig.order.filled_quantity, rig.order.reserved, rig.order.open_quantity) == (shares, 0, 0)
    assert rig.incidents() == ["unreadable_report"]
    [(payload, error)] = rig.unreadable()
    assert payload["id"] == market.last["id"] and "with 40 filled, and started again at 0" in error
    assert rig.messages() == rig.earmark.check_invariants() == []


@pytest.mark.parametrize("by", first_then_slow("earmark", "the dashboard"))
def test_a_replacement_that_starts_again_at_0_is_cancelled(alpaca, market, working, learn, by):
    market.carries_fills = False
    market.fill(working, 40, 10)
    if by == "earmark":
        amend(alpaca, limit_price=11)
    else:
        market.replace(working, {"limit_price": "11"})
    learn(lambda: alpaca.order.state == "cancelled")
    assert_stopped(alpaca, market, 40)


@pytest.mark.parametrize("fills", first_then_slow([20, 40], [10], [40]), ids=str)
def test_a_replacement_that_started_again_is_known_by_its_fills(alpaca, market, working, learn, fills):
    market.carries_fills, market.slow_replaces = False, True
    amend(alpaca, limit_price=11)
    market.fill(working, 40, 10)
    market.finish_replace(market.last)
    for quantity in fills:
        market.fill(market.last, quantity, 10)
    learn(lambda: market.last["status"] == "canceled")
    assert_stopped(alpaca, market, 40 + sum(fills))


def test_a_new_worker_stops_a_replacement_that_the_last_one_could_not(
    alpaca, start_alpaca, server, market, working
):
    market.carries_fills, market.slow_replaces = False, True
    amend(alpaca, limit_price=11)
    market.fill(working, 40, 10)
    market.finish_replace(market.last)
    market.fill(market.last, 60, 10)
    server.fail_next("DELETE", "hang up")
    alpaca.until(lambda: not server.faults and alpaca.order.state == "filled")
    market.activities.clear()  # Only the books still show where its running total began.
    start_alpaca()
    assert_stopped(alpaca, market, 100)


def test_the_cancel_follows_a_replacement_that_is_replaced_in_turn(alpaca, server, market, working):
    market.carries_fills = False
    market.fill(working, 40, 10)
    server.fail_next("DELETE", "hang up")
    amend(alpaca, limit_price=11)
    alpaca.until(lambda: not server.faults)
    market.silent = market.slow_replaces = True
    market.replace(market.last, {"limit_price": "9"})
    for _ in range(4):
        alpaca.later(4)
    market.finish_replace(market.last)
    alpaca.later(4)
    assert market.last["status"] == "canceled"


def test_a_start_at_0_is_found_behind_a_further_replacement(alpaca, market, working):
    market.carries_fills, market.silent = False, True
    market.fill(working, 40, 10)
    for limit_price in ("9", "8"):
        market.replace(market.last, {"limit_price": limit_price})
    market.fill(market.last, 5, 8)
    assert_stopped(alpaca, market, 45)


def test_a_replacement_of_someone_elses_order_is_left_alone(alpaca, server, market):
    market.carries_fills = False
    market.submit({"symbol": "XYZ", "side": "buy", "qty": "10", "type": "limit", "time_in_force": "day"})
    market.fill(market.last, 4, 10)
    market.replace(market.last, {"qty": "9"})
    alpaca.later()
    alpaca.later()
    assert (set(alpaca.incidents()), server.count("DELETE")) == ({"unknown_order"}, 0)


@pytest.mark.parametrize("by", first_then_slow("earmark", "the dashboard"))
def test_a_successor_is_found_though_the_order_does_not_name_it(alpaca, market, working, learn, by):
    market.names_successors, market.slow_replaces = False, True
    market.replace(working, {"qty": "70"})
    market.refuse_replace(market.last)
    market.slow_replaces = False
    if by == "earmark":
        amend(alpaca, quantity=50)
    else:
        market.replace(working, {"qty": "50"})
    alpaca.earmark.cancel_order("ann", "A")
    learn(lambda: alpaca.order.state == "cancelled")
    alpaca.assert_books("cancelled", shares=0, available=2000)
    assert (alpaca.order.quantity, market.last["status"]) == (50, "canceled")


@pytest.mark.parametrize("successor", ["none", "itself"])
def test_an_order_replaced_by_nothing_calls_for_a_person(alpaca, market, working, successor):
    market.silent = True
    market.move(working, "replaced", replaced_by=working["id"] if successor == "itself" else None)
    alpaca.earmark.cancel_order("ann", "A")
    for _ in range(3):
        alpaca.later()
    [(payload, _)] = alpaca.unreadable()
    assert payload["id"] == working["id"] and "unreadable_report" in alpaca.incidents()
    assert (alpaca.order.state, alpaca.order.reserved) == ("cancel_requested", 1000)
    assert alpaca.worker.counters["failed"] == 0
