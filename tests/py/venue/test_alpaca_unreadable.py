"""What the adapter cannot read is kept whole for a person, and stops nothing else."""

import pytest

from venue.alpaca_stand_in import SECRET_KEY, EventStream


def payloads(rig):
    return [payload for payload, _ in rig.unreadable()]


def test_broken_events_are_kept_whole_and_stop_nothing(alpaca, server, market, working):
    market.event("a_new_event", working)
    broken = [
        market.event("fill", working, qty="many", price="10"),
        market.event("fill", working | {"filled_qty": "1e999999999"}, qty="1", price="10"),
        market.event("fill", working | {"id": "x" * 500, "client_order_id": None}, qty="1", price="10"),
        market.event("a_new_kind_of_trade", working, qty="1", price="10"),
        market.event("trade_correct", working, previous_execution_id="e", qty="-1", price="10"),
        market.event("trade_bust", working),
    ]
    for data in ({"event": "no_order_in_this_one"}, ["no event"]):
        server.publish({"stream": "trade_updates", "data": data})
        broken.append(data)
    market.fill(working, 100, 10)
    alpaca.until(lambda: alpaca.order.state == "filled")
    alpaca.later()
    assert payloads(alpaca) == broken
    assert (alpaca.order.spent, alpaca.incidents()) == (1000, ["unreadable_report"] * len(broken))


def test_frames_that_hold_no_event_are_kept_without_the_keys(alpaca, server, market, working):
    server.publish({"action": "error", "data": {"error_message": "internal server error"}})
    server.publish({"stream": "a_new_stream", "data": SECRET_KEY})
    server.publish(b'{"stream": "trade_upd\xff')
    market.fill(working, 100, 10)
    alpaca.until(lambda: alpaca.order.state == "filled")
    assert payloads(alpaca) == [
        '{"stream": "a_new_stream", "data": "[secret key]"}',
        '{"stream": "trade_upd\\xff',
    ]


def test_broken_activities_are_kept_once_and_hide_no_page(alpaca, server, market, working):
    market.silent = True
    for _ in range(125):
        good = market.fill(working, "0.8", 10)["activity"]
    broken = [{"id": "1"}, good | {"type": "a_new_type"}, good | {"transaction_time": "noon"}, "no activity"]
    for _ in range(2):
        server.fail_next("GET /v2/account/activities", (200, broken + market.activities[:96]))
        alpaca.later()
    assert payloads(alpaca) == broken
    assert alpaca.order.state == "filled"


def test_broken_activity_events_are_kept_and_hide_no_bust(alpaca, server, market, working):
    market.silent = True
    market.correct(market.fill(working, 100, 10), 0)
    alpaca.later()
    fill, bust = market.activity_events
    odd = bust | {"ref_id": "another", "details": bust["details"] | {"execution_type": "a_new_type"}}
    body = "data: no JSON\n\n" + EventStream.of([{"at": "noon"}, odd, [fill, bust]])
    server.fail_next("GET /v2beta1", (200, EventStream(body)))
    alpaca.later(301)
    assert payloads(alpaca) == [" no JSON", {"at": "noon"}, odd]
    assert alpaca.order.filled_quantity == 0


def test_a_broken_reply_to_a_submit_is_kept_and_the_order_is_looked_up(alpaca, server, market):
    market.silent = True
    server.fail_next("POST", (200, {"status": "new"}), acts=True)
    alpaca.buy()
    alpaca.drain()
    assert payloads(alpaca) == [{"status": "new"}]
    alpaca.later()
    assert (alpaca.order.venue_order_id, server.count("POST")) == (market.last["id"], 1)


def test_a_fill_of_an_order_that_alpaca_denies_is_kept(alpaca, market, working):
    market.silent = True
    activity = market.fill(working, 1, 10, listed=False)["activity"] | {"order_id": "never-heard-of"}
    market.activities.append(activity)
    alpaca.later()
    assert payloads(alpaca) == []
    for _ in range(2):
        alpaca.later(4)
    assert payloads(alpaca) == [{"activities": [activity]}]


def test_an_order_that_cannot_be_fetched_calls_for_a_person_and_frees_the_backfill(
    alpaca, server, market, working
):
    alpaca.buy("B", 10)
    alpaca.drain()
    market.silent = True
    market.move(working, "canceled")
    for _ in range(100):
        server.fail_next(f"GET /v2/orders/{working['id']}", (500, {"message": "internal error"}))
    alpaca.later()
    market.fill(market.last, 10, 10)
    for _ in range(10):
        alpaca.later(40)
    [payload] = payloads(alpaca)
    assert payload.startswith(f"order {working['id']}, unread since")
    assert alpaca.earmark.order("ann", "B").state == "filled"


@pytest.mark.slow
def test_each_outage_opens_one_incident(alpaca, server):
    for outages in (1, 2):
        for _ in range(100):
            server.fail_next("GET /v2/account", (503, {"message": "service unavailable"}))
        for _ in range(25):
            alpaca.later(40)
        assert len(payloads(alpaca)) == outages
        server.faults.clear()
        alpaca.later()
