"""Busts and corrections, heard in the stream or found in the history of activity events."""

from datetime import timedelta

import pytest

from venue.alpaca_stand_in import EventStream
from venue.rig import first_then_slow

HISTORY = "GET /v2beta1/events/activities"


def test_a_bust_returns_the_money_and_leaves_the_order_finished(alpaca, market, working):
    market.fill(working, 60, 10)
    busted = market.fill(working, 40, 10)
    market.move(working, "filled", "calculated")
    market.event("trade_bust", working, previous_execution_id=busted["execution_id"], qty="-40")
    alpaca.until(lambda: alpaca.order.state == "cancelled")
    alpaca.later()
    alpaca.assert_books("cancelled", shares=60, available=1400)


def test_the_last_of_a_chain_of_corrections_counts(alpaca, market, working):
    event = market.fill(working, 100, 10)
    for price in ("9.5", "9"):
        previous = event["execution_id"]
        event = market.event("trade_correct", working, previous_execution_id=previous, qty="100", price=price)
    alpaca.until(lambda: alpaca.order.spent == 900)
    alpaca.later()
    alpaca.assert_books("filled", shares=100, available=1100)


def test_a_bust_of_an_execution_that_nobody_remembers_calls_for_a_person(alpaca, market, working):
    market.event("trade_bust", working, previous_execution_id="from-before-the-restart", qty="-1")
    alpaca.until(lambda: alpaca.skip(10) or alpaca.incidents() == ["unknown_fill"])


def wait_for_the_history(rig):
    rig.later(301)
    rig.later(10)


@pytest.mark.parametrize("silent", [False, True], ids=["both sources", "only the history"])
@pytest.mark.parametrize("ending", first_then_slow("filled", "canceled", None))
def test_a_bust_and_a_correction_are_booked_once(alpaca, start_alpaca, market, working, silent, ending):
    first, second = market.fill(working, 30, 10), market.fill(working, 70 if ending == "filled" else 20, 10)
    if ending == "canceled":
        market.move(working, "canceled")
    alpaca.later()
    market.silent = silent
    market.correct(market.correct(first, 30, 8), 25, 9)
    market.correct(second, 0)
    for _ in range(2):
        wait_for_the_history(alpaca)
        if ending:
            alpaca.assert_books("cancelled", shares=25, available=1775)
        else:
            alpaca.assert_books("partially_filled", shares=25, available=1000, reserved=775)
        start_alpaca()


def test_a_bust_made_while_no_worker_ran_is_found_behind_later_fills(alpaca, start_alpaca, market, working):
    busted = market.fill(working, 100, 10)
    alpaca.buy("B", 10)
    alpaca.later()
    market.silent = True
    market.correct(busted, 0)
    alpaca.skip(86400)
    market.fill(market.last, 10, 10)
    start_alpaca()
    alpaca.drain()
    assert (alpaca.order.state, alpaca.earmark.order("ann", "B").state) == ("filled", "filled")
    start_alpaca()
    alpaca.later(10)
    alpaca.assert_books("cancelled", shares=0, available=1900)


@pytest.mark.parametrize("silent", first_then_slow(False, True), ids=["streamed", "unseen"])
def test_the_fill_that_a_correction_names_is_searched_for(alpaca, start_alpaca, market, working, silent):
    old = market.fill(working, 30, 10)
    alpaca.later(10 * 86400)
    market.fill(working, 70, 10)
    alpaca.later()
    start_alpaca()
    market.silent = silent
    market.correct(old, 30, 9)
    alpaca.until(lambda: alpaca.skip(10) or alpaca.order.spent == 970)
    wait_for_the_history(alpaca)
    alpaca.assert_books("filled", shares=100, available=1030)


@pytest.mark.parametrize("has_history", [False, True])
def test_a_correction_with_no_price_is_never_guessed(alpaca, server, market, working, has_history):
    server.has_activity_events = has_history
    event = market.correct(market.fill(working, 100, 10), 100, 9, with_price=False)
    alpaca.until(alpaca.unreadable)
    [(payload, error)] = alpaca.unreadable()
    assert payload == event and f"fill {working['id']}@100 has no price" in error
    alpaca.later(10)
    assert (alpaca.order.spent, set(alpaca.incidents())) == (
        900 if has_history else 1000,
        {"unreadable_report"},
    )


@pytest.mark.parametrize(
    "answer",
    first_then_slow(
        (200, EventStream(": you are reading too slowly, dropped 10000 messages\n\n")),
        (200, EventStream(": internal server error\n\n")),
        (200, EventStream('data: {"activity_type":')),
        (200, []),
        "hang up",
    ),
    ids=str,
)
def test_a_history_that_may_have_a_gap_is_read_again(alpaca, server, market, working, answer):
    fill = market.fill(working, 100, 10)
    alpaca.later()
    market.silent = True
    market.correct(fill, 0)
    server.fail_next(HISTORY, answer)
    alpaca.later(3600)
    assert (server.faults, alpaca.order.state) == ([], "filled")
    alpaca.later()
    alpaca.assert_books("cancelled", shares=0, available=2000)


@pytest.mark.slow
def test_a_history_that_keeps_failing_calls_for_a_person_and_is_read_later(alpaca, server, market, working):
    market.silent = True
    market.correct(market.fill(working, 100, 10), 100, 9)
    alpaca.later()
    for _ in range(5):
        server.fail_next(HISTORY, (500, {"message": "internal error"}))
    alpaca.until(lambda: alpaca.skip(100) or not server.faults)
    assert "cannot be read for now" in alpaca.unreadable()[0][1]
    alpaca.later(3600)
    assert alpaca.order.spent == 900


@pytest.mark.slow
def test_a_long_history_is_read_in_steps(alpaca, server, market, working, monkeypatch):
    monkeypatch.setattr("earmark.worker.alpaca.replay._EVENTS_A_STEP", 4)
    market.silent = True
    fill = market.fill(working, 100, 10)
    for hours in range(12, 0, -1):
        at = (market.now() - timedelta(hours=hours)).isoformat()
        market.activity_events.insert(-1, {"activity_type": "FEE", "at": at})
    market.correct(fill, 0)
    alpaca.until(lambda: alpaca.skip(20) or alpaca.order.state == "cancelled")
    assert sum("/events/" in path for _, path in server.requests) >= 4
    alpaca.assert_books("cancelled", shares=0, available=2000)


def test_an_account_with_no_history_is_told_so_once(alpaca, start_alpaca, server, market, working):
    server.has_activity_events = False
    market.fill(working, 100, 10)
    alpaca.later()
    wait_for_the_history(alpaca)
    [incident] = alpaca.earmark.open_incidents()
    assert "does not serve /v2beta1/events/activities" in incident.detail
    alpaca.earmark.resolve_incident(incident.incident_id, "dismiss", "We compare the statements.")
    start_alpaca()
    wait_for_the_history(alpaca)
    alpaca.assert_books("filled", shares=100, available=1000)
    assert sum("/events/" in path for _, path in server.requests) == 2


def test_a_fill_that_reuses_a_busted_ones_running_total_calls_for_a_person(alpaca, market, working):
    market.correct(market.fill(working, 30, 10), 0)
    market.fill(working, 30, 10)
    alpaca.later()
    alpaca.later()
    assert (alpaca.order.reserved, alpaca.incidents()) == (1000, ["missing_fills"])


def test_books_that_stay_ahead_of_alpaca_call_for_a_person(alpaca, market, working):
    fill = market.fill(working, 30, 10)
    alpaca.later()
    market.silent = True
    market.correct(fill, 0)
    market.activity_events.clear()
    alpaca.later()
    assert alpaca.incidents() == []
    alpaca.later(301)
    [(_, error)] = alpaca.unreadable()
    assert "has 0 filled, and the books have 30" in error
