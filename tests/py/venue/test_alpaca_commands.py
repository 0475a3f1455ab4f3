"""Submit, cancel and replace against the stand-in, through the SDK's HTTP and WebSocket clients."""

from decimal import Decimal

import pytest

from venue.alpaca_market import BITCOIN_ID


def fill_and_expect_one_order(rig, market):
    market.fill(market.last, 100, 10)
    rig.until(lambda: rig.order.state == "filled")
    rig.assert_books("filled", shares=100, available=1000)
    assert len(market.orders) == 1


@pytest.mark.parametrize("answer", ["hang up", "silence", (504, {"message": "gateway timeout"})], ids=str)
def test_a_lost_reply_to_a_submit_is_looked_up_and_not_sent_again(rig, start_alpaca, server, market, answer):
    start_alpaca(timeout_seconds=1 if answer == "silence" else 10)
    market.silent = True
    server.fail_next("POST", answer, acts=True)
    rig.buy()
    rig.drain()
    assert (rig.order.state, rig.order.reserved) == ("accepted", 1000)

    rig.later()
    assert rig.order.venue_order_id == market.last["id"]
    assert server.count("POST") == 1
    market.silent = False
    fill_and_expect_one_order(rig, market)


def test_a_submit_that_never_arrived_is_sent_again(alpaca, server, market):
    server.fail_next("POST", "hang up")
    alpaca.buy()
    alpaca.drain()
    assert market.orders == {}
    alpaca.later()
    fill_and_expect_one_order(alpaca, market)


@pytest.mark.parametrize("buying_power", [10_000, 1000], ids=["422 used id", "403 spent by the first"])
@pytest.mark.parametrize("missed_look_ups", [1, 2])
def test_a_refusal_of_a_repeat_is_not_a_rejection(alpaca, server, market, buying_power, missed_look_ups):
    market.silent, market.buying_power = True, buying_power
    server.fail_next("POST", "hang up", acts=True)
    not_found = (404, {"code": 40410000, "message": "order not found"})
    server.fail_next("GET /v2/orders:by_client_order_id", not_found)
    if missed_look_ups == 2:
        second = not_found if buying_power > 1000 else (500, {"message": "internal error"})
        server.fail_next("GET /v2/orders:by_client_order_id", second)
    alpaca.buy()
    alpaca.drain()
    for _ in range(missed_look_ups):
        alpaca.later()
    assert (server.count("POST"), alpaca.order.state) == (2, "working")
    market.silent = False
    fill_and_expect_one_order(alpaca, market)


@pytest.mark.parametrize(("retry_after", "pause"), [(None, 3), ("20", 20), ("86400", 60)])
def test_a_429_pauses_every_request_and_loses_no_order(alpaca, server, market, retry_after, pause):
    server.retry_after = retry_after
    server.fail_next("POST", (429, {"code": 42910000, "message": "rate limit exceeded"}))
    alpaca.buy()
    alpaca.buy("B", 1)
    alpaca.step()
    alpaca.later(pause - 1)
    assert server.requests[-1][0] == "POST" and server.count("POST") == 1
    alpaca.later(1)
    assert len(market.orders) == 2
    assert [order.state for order in alpaca.earmark.orders("ann")] == ["working", "working"]


@pytest.mark.parametrize(("left", "refusals"), [(0, 1), (2, 0)], ids=["after a 429", "before any"])
def test_requests_wait_for_the_reset_that_alpaca_names(alpaca, server, market, working, left, refusals):
    alpaca.later(7200)  # Alpaca's clock is now two hours ahead of this machine's.
    server.requests.clear()
    server.quota = (left, int(market.now().timestamp()) + 45)
    for order_id in "BCD":
        alpaca.buy(order_id, 1)
    alpaca.drain()
    alpaca.later(20)
    assert len(server.requests) == left + refusals
    alpaca.later(30)
    assert len(market.orders) == 4


def test_a_cancel_is_sent_though_other_programs_use_most_of_the_limit(alpaca, server, market, working):
    server.quota = (20, int(market.now().timestamp()) + 110)
    alpaca.later()
    alpaca.earmark.cancel_order("ann", "A")
    alpaca.drain()
    assert working["status"] == "canceled"


def test_a_redirect_is_no_success(alpaca, server, working):
    server.fail_next("DELETE", (302, None))
    alpaca.earmark.cancel_order("ann", "A")
    alpaca.drain()
    assert alpaca.messages() == [("cancel", "Alpaca answered 302: ")]


def test_a_burst_of_orders_stays_within_the_rate_limit(rig, start_alpaca, server, market):
    start_alpaca(requests_per_minute=20)
    for number in range(25):
        rig.buy(f"order {number}", 1)
    rig.drain()
    assert 0 < len(market.orders) <= len(server.requests) <= 20
    assert rig.worker.counters["failed"] == 0
    for _ in range(3):
        server.requests.clear()
        rig.later(61)
        assert len(server.requests) <= 20
    assert len(market.orders) == rig.worker.counters["sent"] == 25


def test_a_refused_order_is_rejected_with_alpacas_reason(alpaca, market):
    market.buying_power = 5
    alpaca.buy()
    alpaca.drain()
    alpaca.assert_books("rejected", shares=0, available=2000)
    assert "insufficient buying power" in alpaca.order.reason


def test_an_order_rejected_after_its_acknowledgement_is_released(alpaca, market, working):
    market.move(working, "rejected")
    alpaca.until(lambda: alpaca.order.state == "rejected")
    alpaca.assert_books("rejected", shares=0, available=2000)


@pytest.mark.parametrize(
    "answer", [(403, {"message": "forbidden."}), (404, "no such page"), (200, None)], ids=str
)
def test_an_answer_that_is_not_alpacas_rejects_nothing(alpaca, server, answer):
    server.fail_next("POST", answer)
    alpaca.buy()
    alpaca.drain()
    assert (alpaca.order.state, alpaca.order.reserved) == ("accepted", 1000)


@pytest.mark.parametrize(("price", "limit"), [("10.01", "10.51"), ("0.5555", "0.5832")])
def test_a_market_buy_goes_as_a_limit_order_at_its_cap(alpaca, market, price, limit):
    alpaca.earmark.set_price("XYZ", price)
    alpaca.buy(limit_price=None)
    alpaca.drain()
    assert (market.last["type"], market.last["limit_price"]) == ("limit", limit)


def test_a_market_sell_goes_as_it_is_with_its_options_and_every_digit(alpaca, market):
    alpaca.earmark.deposit_shares("ann", "gift", "XYZ", 5, 10)
    alpaca.earmark.set_price("XYZ", 10)
    alpaca.earmark.place_order(
        "ann", "A", "XYZ", "sell", "0.000000007", venue_options={"time_in_force": "cls"}
    )
    alpaca.drain()
    sent = [market.last[name] for name in ("type", "side", "qty", "limit_price", "time_in_force")]
    assert sent == ["market", "sell", "0.000000007", None, "cls"]


def test_a_stop_price_makes_a_stop_limit_order(alpaca, market):
    alpaca.buy(venue_options={"stop_price": Decimal("9.90"), "extended_hours": False})
    alpaca.drain()
    assert [market.last[name] for name in ("type", "stop_price", "extended_hours")] == [
        "stop_limit",
        "9.9",
        False,
    ]


@pytest.mark.parametrize(
    ("symbol", "options", "cause"),
    [
        ("XYZ", {"qty": 1000}, "'qty'"),
        ("XYZ", {"order_class": "bracket"}, "'order_class'"),
        ("SPY260918C00640000", None, "options"),
        ("BTC/USD", None, "crypto"),
        ("BTCUSD", None, "is of class crypto"),
        (BITCOIN_ID, None, "is of class crypto"),
        ("NONE", None, "asset not found"),
    ],
)
def test_an_order_whose_books_would_be_wrong_is_not_sent(alpaca, server, symbol, options, cause):
    alpaca.earmark.place_order("ann", "A", symbol, "buy", 1, 10, venue_options=options)
    alpaca.drain()
    alpaca.assert_books("rejected", shares=0, available=2000)
    assert cause in alpaca.order.reason and server.count("POST") == 0


def test_an_assets_class_is_asked_for_once_and_never_guessed(alpaca, server, market):
    server.fail_next("GET /v2/assets", (404, "no such page"))
    for order_id in "ABC":
        alpaca.earmark.place_order("ann", order_id, "GBTC", "buy", 1, 10)
    alpaca.drain()
    assert len(market.orders) == 2
    alpaca.later()
    assert len(market.orders) == 3
    assert server.requests.count(("GET", "/v2/assets/GBTC")) == 2


def test_a_market_sale_beside_anothers_open_buy_is_rejected_with_the_cause(alpaca, market, working):
    earmark = alpaca.earmark
    earmark.open_account("bob", 0, "broker")
    earmark.deposit_shares("bob", "gift", "XYZ", 10, 10)
    earmark.place_order("bob", "market", "XYZ", "sell", 5)
    earmark.place_order("bob", "limit", "XYZ", "sell", 5, 11)
    alpaca.drain()
    refused = earmark.order("bob", "market")
    assert (refused.state, refused.reserved_quantity) == ("rejected", 0)
    assert refused.reason.startswith("A buy of XYZ is open in the same Alpaca account, whoever placed it")
    assert earmark.order("bob", "limit").state == "working"

    earmark.amend_order("ann", "A", "crossing", limit_price=11)
    alpaca.drain()
    assert "A sale of XYZ is open" in earmark.timeline("ann", "A")[-1].summary
    alpaca.assert_books("working", shares=0, available=1000, reserved=1000)


def test_a_cancel_pending_for_hours_holds_the_money_and_is_sent_once(alpaca, server, market, working):
    market.slow_cancels = True
    alpaca.earmark.cancel_order("ann", "A")
    for _ in range(16):
        alpaca.later(3600)
        assert (alpaca.order.state, alpaca.order.reserved) == ("cancel_requested", 1000)
    assert alpaca.incidents() == ["unanswered"]

    market.fill(working, 30, 10)
    market.move(working, "canceled")
    alpaca.until(lambda: alpaca.order.state == "cancelled")
    alpaca.assert_books("cancelled", shares=30, available=1700)
    assert (len(market.orders), server.count("DELETE")) == (1, 1)


def test_a_lost_reply_to_a_cancel_ends_cancelled(alpaca, server, market, working):
    market.silent = True
    server.fail_next("DELETE", "hang up", acts=True)
    alpaca.earmark.cancel_order("ann", "A")
    alpaca.drain()
    alpaca.later()
    alpaca.assert_books("cancelled", shares=0, available=2000)


def test_a_cancel_that_comes_after_an_unseen_fill_releases_nothing(alpaca, market, working):
    market.silent = True
    market.fill(working, 100, 10)
    alpaca.earmark.cancel_order("ann", "A")
    alpaca.step()
    assert (alpaca.order.state, alpaca.order.reserved) == ("working", 1000)
    alpaca.later()
    alpaca.assert_books("filled", shares=100, available=1000)


def test_each_refusal_answers_its_own_cancel(alpaca, server, market, working):
    server.fail_next("DELETE", (422, {"code": 42210000, "message": "order is not cancelable"}))
    alpaca.earmark.cancel_order("ann", "A")
    alpaca.drain()
    assert alpaca.order.state == "working"

    market.slow_cancels = True
    alpaca.earmark.cancel_order("ann", "A")
    alpaca.drain()
    assert alpaca.order.state == "cancel_requested"
    market.move(working, "new", "order_cancel_rejected")
    alpaca.until(lambda: alpaca.order.state == "working")
    alpaca.assert_books("working", shares=0, available=1000, reserved=1000)
