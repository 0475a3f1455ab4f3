"""The statuses that end a day or stop an order, and say so in no later event."""

import pytest

from venue.rig import first_then_slow

ENDS_OF_DAY = first_then_slow("done_for_day", "calculated")


@pytest.mark.parametrize("status", ENDS_OF_DAY)
@pytest.mark.parametrize("fill_comes", first_then_slow("last", "first"))
@pytest.mark.parametrize("silent", [False, True], ids=["streamed", "unseen"])
def test_a_day_order_that_is_done_for_the_day_is_cancelled_with_its_total(
    alpaca, server, market, status, fill_comes, silent
):
    alpaca.buy(time_in_force="day")
    alpaca.drain()
    market.silent = True
    fill = market.fill(market.last, 30, 10, listed=silent)
    market.close_for_the_day(status)
    events = [fill, market.event(status, market.last)]
    for event in [] if silent else 2 * (events if fill_comes == "first" else events[::-1]):
        server.publish({"stream": "trade_updates", "data": event})
    if silent:
        alpaca.later()
    alpaca.until(lambda: alpaca.order.reserved == 0)
    assert (alpaca.order.reason, alpaca.order.cancelled_quantity) == (status, 70)

    market.silent = False
    market.move(market.last, "expired")
    alpaca.later()
    alpaca.assert_books("cancelled", shares=30, available=1700)


def test_an_order_for_the_closing_auction_ends_with_its_day(alpaca, market):
    alpaca.buy(venue_options={"time_in_force": "cls"})
    alpaca.drain()
    market.close_for_the_day()
    alpaca.later()
    alpaca.assert_books("cancelled", shares=0, available=2000)


@pytest.mark.parametrize("status", ENDS_OF_DAY)
@pytest.mark.parametrize("then", first_then_slow("filled", "cancelled"))
def test_a_gtc_order_outlives_the_day(alpaca, market, working, status, then):
    market.fill(working, 30, 10)
    market.close_for_the_day(status)
    alpaca.later(3600)
    alpaca.assert_books("partially_filled", shares=30, available=1000, reserved=700)
    if then == "filled":
        market.open_for_the_day()
        market.fill(working, 70, 10)
    else:
        alpaca.earmark.cancel_order("ann", "A")
    alpaca.until(lambda: alpaca.order.state == then)
    assert (alpaca.order.reserved, alpaca.incidents()) == (0, [])


def test_a_calculated_order_that_had_filled_refuses_a_cancel(alpaca, server, market, working):
    market.silent = True
    market.fill(working, 100, 10)
    market.move(working, "calculated")
    alpaca.earmark.cancel_order("ann", "A")
    alpaca.later()
    alpaca.assert_books("filled", shares=100, available=1000)
    assert server.count("DELETE") == 0


def test_a_suspended_order_calls_for_a_person_once_and_can_be_cancelled(alpaca, market, working, learn):
    market.move(working, "suspended")
    learn(alpaca.unreadable)
    alpaca.later()
    [(payload, error)] = alpaca.unreadable()
    assert payload["id"] == working["id"] and "is suspended" in error
    assert (alpaca.order.reserved, alpaca.incidents()) == (1000, ["unreadable_report"])
    alpaca.earmark.cancel_order("ann", "A")
    learn(lambda: alpaca.order.state == "cancelled")


def test_an_unknown_status_calls_for_a_person_and_ends_nothing(alpaca, market, working, learn):
    market.move(working, "a_new_status")
    learn(alpaca.unreadable)
    alpaca.later()
    assert [payload for payload, _ in alpaca.unreadable()] == [working]
    assert (alpaca.order.state, alpaca.order.reserved) == ("working", 1000)


def test_an_adopted_order_for_a_coin_calls_for_a_person(alpaca, market):
    terms = {"symbol": "BTCUSD", "side": "buy", "qty": "1", "type": "limit", "limit_price": "10"}
    market.submit(terms | {"time_in_force": "gtc"})
    alpaca.until(lambda: alpaca.incidents() == ["unknown_order"])
    alpaca.earmark.adopt_order("ann", f"broker:{market.last['id']}", "BTCUSD", "buy", 1, 10)
    alpaca.later()
    [(_, error)] = alpaca.unreadable()
    assert "is of class crypto" in error
